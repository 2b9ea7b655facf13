"""The pools."""

from collections.abc import Iterator
from typing import Any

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


def workloads() -> Iterator[Workload]:
    yield from (fractional(kind, shape) for kind in ("max", "avg") for shape in _SHAPES)
