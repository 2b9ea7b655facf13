"""Prints the temporary memory that a compiler plans for linear cross-entropy with its gradients.

Its argument is cpu, or h100 or v5e when `.ci/gpu` or `.ci/tpu` runs it.
"""

import itertools
import sys
from typing import Any

import jax
import numpy as np

from benchmarks.compiled.program import Program
from tfgrads import nn

_SIZES = [(8192, 768, 50257), (65536, 768, 50257), (16384, 4096, 128256)]
_OPTIONS: Any = {"ignore_index": -100, "label_smoothing": 0.1, "z_loss": 1e-4, "soft_cap": 30}


def share_of_logits(chip: str, size: tuple[int, int, int], dtype: str, reduction: str) -> float:
    def loss(inputs: Any, weights: Any, biases: Any, labels: Any) -> jax.Array:
        losses = nn.linear_cross_entropy(
            labels, inputs, weights, biases, reduction=reduction, **_OPTIONS
        )
        return losses.sum()

    tokens, features, classes = size
    shapes = [(tokens, features), (classes, features), (classes,)]
    arrays = [jax.ShapeDtypeStruct(shape, jax.numpy.dtype(dtype)) for shape in shapes]
    arrays.append(jax.ShapeDtypeStruct((tokens,), np.int32))
    step = jax.value_and_grad(loss, (0, 1, 2))
    lowered = (
        jax.jit(step).lower(*arrays)
        if chip == "cpu"
        else Program(step, arrays, [None] * 4).lowered(chip)
    )
    memory: Any = lowered.compile().memory_analysis()
    return memory.temp_size_in_bytes / (tokens * classes * arrays[0].dtype.itemsize)


if __name__ == "__main__":
    for size, dtype in itertools.product(_SIZES, ("float32", "bfloat16")):
        shares = (
            share_of_logits(sys.argv[1], size, dtype, reduction) for reduction in ("none", "mean")
        )
        print(size, dtype, " / ".join(f"{share:.1%}" for share in shares), flush=True)
