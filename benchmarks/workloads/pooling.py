"""The pools."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from benchmarks.workload import Shape, Workload, dimensions
from tfgrads import nn

_SHAPES = [
    (32, 56, 56, 64),
    (32, 28, 28, 128),
    (24, 60, 60, 72),
    (32, 7, 7, 512),
    (32, 64, 64, 3),
    (32, 28, 28, 17),
    (1, 56, 56, 64),
]


def fractional(kind: str, shape: Shape, ratio: float = 1.44) -> Workload:
    def pool(module: Any, x: Any) -> Any:
        function = getattr(module, f"fractional_{kind}_pool")
        return function(x, [1, ratio, ratio, 1], overlapping=True, seed=1)[0]

    def in_torch(torch: Any, x: Any) -> Any:  # Its windows are all 2x2, which is less work.
        return torch.nn.functional.fractional_max_pool2d(x, 2, int(shape[1] / ratio))

    return Workload(
        "Fractional max pool" if kind == "max" else "Fractional average pool",
        dimensions(shape),
        [shape],
        ours=lambda x: pool(nn, x),
        tensorflow=lambda tf, x: pool(tf.nn, x),
        torch=in_torch if kind == "max" else None,
        torch_differs=True,
        passes=2 + 2 / ratio**2,
    )


def plain_pool(
    kind: str, x: Any, size: int, stride: int, channels_first: bool = False, padding: str = "VALID"
) -> Any:
    window: Any = [(1, 1, n, n) if channels_first else (1, n, n, 1) for n in (size, stride)]
    window.append(padding)
    if kind == "max":
        return jax.lax.reduce_window(x, -np.inf, jax.lax.max, *window)
    return jax.lax.reduce_window(x, 0.0, jax.lax.add, *window) / size**2


def regular(kind: str, shape: Shape, size: int, stride: int) -> Workload:
    return Workload(
        "Max pool" if kind == "max" else "Average pool",
        f"{dimensions(shape)}, {size}x{size} / {stride}",
        [shape],
        ours=lambda x: getattr(nn, f"{kind}_pool2d")(x, size, stride, "VALID"),
        plain=lambda x: plain_pool(kind, x, size, stride),
        tensorflow=lambda tf, x: getattr(tf.nn, f"{kind}_pool2d")(x, size, stride, "VALID"),
        torch=lambda torch, x: getattr(torch.nn.functional, f"{kind}_pool2d")(x, size, stride),
        passes=2 + 2 * ((shape[1] - size) // stride + 1) ** 2 / shape[1] ** 2,
    )


def workloads() -> Iterator[Workload]:
    yield from (fractional(kind, shape) for kind in ("max", "avg") for shape in _SHAPES)
    windows = [(3, 2), (2, 2), (3, 1), (7, 1), (2, 2), (3, 2), (3, 2)]
    shapes = [*_SHAPES[:2], (32, 14, 14, 256), *_SHAPES[3:]]
    for kind in ("max", "avg"):
        yield from (regular(kind, shape, *window) for shape, window in zip(shapes, windows))
