"""Pools and morphology, of each rank and layout."""

from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from benchmarks.breadth.inputs import Sized, many, normal
from benchmarks.breadth.row import Row, call

_BATCH, _SIDE = many(16), Sized(14, 56)
_LENGTHS = {"N": _BATCH, "C": 64, "H": _SIDE, "W": 56}
_VOLUME_LENGTHS = {"N": many(4), "C": 32, "D": Sized(4, 16), "H": Sized(8, 32), "W": 32}
_MAPS = normal(_BATCH, _SIDE, 56, 64)


def _pool(function: str, layout: str, size: int, stride: int, padding: str) -> Row:
    lengths: Any = _VOLUME_LENGTHS if "D" in layout else _LENGTHS
    lengths = lengths if "H" in layout else lengths | {"W": Sized(256, 2048)}
    sizes, strides = ([1 if axis in "NC" else n for axis in layout] for n in (size, stride))

    def plain(x: jax.Array) -> Any:
        if function.startswith("max"):
            return lax.reduce_window(x, -jnp.inf, lax.max, sizes, strides, padding)
        ones = jnp.ones([1 if axis in "NC" else n for axis, n in zip(layout, x.shape)])
        sums, counts = (
            lax.reduce_window(y, 0.0, lax.add, sizes, strides, padding) for y in (x, ones)
        )
        return sums / counts

    return Row(
        f"{function}, {layout}, {size} by {stride}",
        [normal(*(lengths[axis] for axis in layout))],
        call(f"nn.{function}", size, stride, padding, layout),
        plain,
    )


ROWS = [
    *(
        _pool(f"{kind}_{function}", layout, size, stride, padding)
        for kind in ("max", "avg")
        for function, layout, size, stride, padding in [
            ("pool1d", "NWC", 2, 2, "VALID"),
            ("pool1d", "NCW", 3, 2, "SAME"),
            ("pool", "NHWC", 2, 2, "VALID"),
            ("pool2d", "NHWC", 3, 2, "SAME"),
            ("pool2d", "NCHW", 3, 2, "SAME"),
            ("pool3d", "NDHWC", 2, 2, "VALID"),
            ("pool3d", "NDHWC", 3, 2, "SAME"),
            ("pool3d", "NCDHW", 2, 2, "VALID"),
        ]
    ),
    Row(
        "pool, dilated",
        [_MAPS],
        call("nn.pool", [3, 3], "MAX", padding="VALID", dilations=[2, 2]),
    ),
    Row(
        "max_pool_with_argmax", [_MAPS], lambda m, x: m.nn.max_pool_with_argmax(x, 2, 2, "VALID")[0]
    ),
    *(
        Row(
            name,
            [_MAPS],
            lambda m, x, name=name: getattr(m.nn, name)(x, [1, 1.44, 1.44, 1], seed=1)[0],
        )
        for name in ("fractional_max_pool", "fractional_avg_pool")
    ),
    *(
        Row(
            name,
            [normal(many(4), Sized(16, 64), 64, 16), normal(5, 5, 16)],
            call(f"nn.{name}", [1] * 4, "SAME", "NHWC", [1] * 4),
        )
        for name in ("dilation2d", "erosion2d")
    ),
]
