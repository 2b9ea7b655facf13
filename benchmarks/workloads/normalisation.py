"""Batch norm, the bias gradient and LRN."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from benchmarks.workload import Shape, Workload, constant_in_torch, dimensions
from tfgrads import nn, raw_ops

_SHAPES = [
    (32, 56, 56, 64),
    (32, 28, 28, 128),
    (32, 14, 14, 256),
    (32, 7, 7, 512),
    (24, 60, 60, 72),
    (32, 64, 64, 3),
    (32, 28, 28, 17),
    (1, 56, 56, 64),
]


def flax_batch_norm(
    x: Any, scale: Any, offset: Any, is_training: bool = True, axis: int = -1
) -> Any:
    from flax import linen

    layer = linen.BatchNorm(not is_training, axis, epsilon=1e-3, dtype=x.dtype)
    moving = {
        "mean": np.full(scale.shape, 0.5, np.float32),
        "var": np.full(scale.shape, 2, np.float32),
    }
    variables = {"params": {"scale": scale, "bias": offset}, "batch_stats": moving}
    return layer.apply(variables, x, mutable=["batch_stats"])[0]


def batch_norm(shape: Shape, is_training: bool = True) -> Workload:
    mean, variance = np.full(shape[-1], 0.5, np.float32), np.full(shape[-1], 2, np.float32)
    tensors = [constant_in_torch(v) for v in (mean, variance)]

    def in_torch(torch: Any, x: Any, scale: Any, offset: Any) -> Any:
        moving = [None if is_training else tensor(torch) for tensor in tensors]
        return torch.nn.functional.batch_norm(x, *moving, scale, offset, is_training, eps=1e-3)

    def fused(module: Any, *arguments: Any) -> Any:
        return module.fused_batch_norm(*arguments, mean, variance, is_training=is_training)[0]

    return Workload(
        "Batch norm" if is_training else "Batch norm, freeze",
        dimensions(shape),
        [shape, shape[-1:], shape[-1:]],
        ours=lambda *arguments: fused(nn, *arguments),
        plain=lambda x, scale, offset: flax_batch_norm(x, scale, offset, is_training),
        tensorflow=lambda tf, *arguments: fused(tf.compat.v1.nn, *arguments),
        torch=in_torch,
        passes=8 if is_training else 5,
    )


def bias_gradient(shape: Shape) -> Workload:
    return Workload(
        "Bias gradient",
        dimensions(shape),
        [shape],
        ours=raw_ops.BiasAddGrad,
        plain=lambda x: x.sum((0, 1, 2)),
        tensorflow=lambda tf, x: tf.raw_ops.BiasAddGrad(out_backprop=x),
        torch=lambda torch, x: x.sum((0, 2, 3)),
        passes=1,
        backward=False,
    )


def lrn(shape: Shape) -> Workload:
    def plain(x: jax.Array) -> jax.Array:
        sums = jax.lax.reduce_window(x * x, 0.0, jax.lax.add, (1, 1, 1, 5), (1, 1, 1, 1), "SAME")
        return x * (2 + 1e-4 * sums) ** -0.75

    return Workload(
        "LRN",
        dimensions(shape),
        [shape],
        ours=lambda x: nn.lrn(x, 2, 2.0, 1e-4, 0.75),
        plain=plain,
        tensorflow=lambda tf, x: tf.nn.lrn(x, 2, 2.0, 1e-4, 0.75),
        torch=lambda torch, x: torch.nn.functional.local_response_norm(x, 5, 5e-4, 0.75, 2.0),
        passes=5,
    )


def workloads() -> Iterator[Workload]:
    yield from map(batch_norm, _SHAPES)
    yield from (batch_norm(shape, is_training=False) for shape in _SHAPES[::2])
    yield from map(bias_gradient, _SHAPES[::2])
    yield from map(lrn, [(32, 28, 28, 64), (16, 27, 27, 256), (32, 28, 28, 17), (1, 55, 55, 96)])
