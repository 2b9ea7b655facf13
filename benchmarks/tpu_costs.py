"""Compiles forward plus backward for a TPU v5e, and prints the compiler's estimates. Nothing runs.

Start it with `make tpu-costs`, which isolates the compiler.
"""

import re
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from benchmarks import report, tpu
from benchmarks.workload import Workload
from benchmarks.workloads import losses, normalisation, pooling

# Too large to be kept in the chip's own memory, whose copies would count as traffic.
_IMAGE, _LOGITS = (256, 56, 56, 256), (8192, 32000)
_WORKS = [
    normalisation.batch_norm(_IMAGE),
    normalisation.batch_norm(_IMAGE, is_training=False),
    normalisation.bias_gradient(_IMAGE),
    losses.sparse_cross_entropy(_LOGITS),
    pooling.fractional("max", _IMAGE),
    pooling.fractional("avg", _IMAGE),
    pooling.regular("max", _IMAGE, 3, 2),
    pooling.regular("max", _IMAGE, 2, 2),
    pooling.regular("avg", _IMAGE, 3, 2),
    losses.top_k(16, _LOGITS),
    losses.top_k(2, (2**20, 128)),
]


def _costs(work: Workload, function: Callable[..., Any], sharding: Any) -> list[str]:
    def step(arguments: list[jax.Array], grad: jax.Array) -> Any:
        y, pullback = jax.vjp(function, *arguments)
        return (y, pullback(grad)) if work.backward else y

    arguments = [jax.ShapeDtypeStruct(s, np.float32, sharding=sharding) for s in work.shapes]
    grad = jax.ShapeDtypeStruct(
        jax.eval_shape(function, *arguments).shape, np.float32, sharding=sharding
    )
    compiled: Any = jax.jit(step).lower(arguments, grad).compile()
    size = 4 * arguments[0].size
    slow = sorted(set(re.findall(r" (scatter|select-and-scatter|while)\(", compiled.as_text())))
    return [
        f"{compiled.cost_analysis()['bytes accessed'] / size:.2f}",
        f"{compiled.memory_analysis().temp_size_in_bytes / size:.2f}",
        ", ".join(slow) or "none",
    ]


def main() -> None:
    sharding, rows = jax.sharding.SingleDeviceSharding(tpu.devices()[0]), []
    for work in _WORKS:
        costs = [_costs(work, f, sharding) for f in (work.ours, work.plain) if f]
        rows.append([work.family, work.size, *(" / ".join(pair) for pair in zip(*costs))])
    header = ["Work", "Size", "Bytes moved, ours / plain", "Temporary memory", "Scatters and loops"]
    print(report.markdown(header, rows))


if __name__ == "__main__":
    main()
