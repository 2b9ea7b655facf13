"""The pools against `jax.lax.reduce_window`."""

import math

import jax
import jax.numpy as jnp

from benchmarks.spellings.pair import Pair
from tfgrads import nn

_NO_OVERFLOW = "Means do not overflow: a scaled sum stands by, and needs a copy of the input."


def _pair(
    kind: str,
    shape: tuple[int, ...],
    size: int,
    stride: int,
    padding: str,
    data_format: str | None = None,
    price: str = "",
) -> Pair:
    def every_axis(entry: int) -> tuple[int, ...]:
        spatial = (entry,) * (len(shape) - 2)
        return (1, 1, *spatial) if data_format else (1, *spatial, 1)

    window = (every_axis(size), every_axis(stride), padding)

    def ours(x: jax.Array) -> jax.Array:
        return getattr(nn, f"{kind}_pool")(x, size, stride, padding, data_format)

    def plain(x: jax.Array) -> jax.Array:
        if kind == "max":
            return jax.lax.reduce_window(x, -jnp.inf, jax.lax.max, *window)
        sums = jax.lax.reduce_window(x, 0.0, jax.lax.add, *window)
        if padding == "VALID":
            return sums / math.prod(window[0])
        ones = jnp.ones([n if entry > 1 else 1 for n, entry in zip(shape, window[0])])
        return sums / jax.lax.reduce_window(ones, 0.0, jax.lax.add, *window)

    name = f"{kind}_pool {shape}, size {size}, stride {stride}, {padding} {data_format or ''}"
    return Pair(name.strip(), [shape], ours, plain, price)


def _plain_dilation(x: jax.Array, filters: jax.Array) -> jax.Array:
    _, height, width, _ = x.shape
    x = jnp.pad(x, [(0, 0), (1, 1), (1, 1), (0, 0)], constant_values=-jnp.inf)
    shifted = [
        x[:, i : i + height, j : j + width] + filters[i, j] for i in range(3) for j in range(3)
    ]
    return jnp.stack(shifted).max(0)


_IMAGES = (16, 56, 56, 64)

PAIRS = [
    _pair("max", _IMAGES, 2, 2, "VALID"),
    _pair("max", _IMAGES, 3, 2, "SAME"),
    _pair("max", (16, 64, 56, 56), 3, 2, "SAME", "NCHW"),
    _pair("max", (16, 28, 28, 64), 3, 1, "SAME"),
    _pair("max", (4, 20, 20, 64), 9, 1, "SAME"),
    _pair("max", _IMAGES, 56, 1, "VALID"),
    _pair("max", (4, 16, 28, 28, 32), 2, 2, "VALID"),
    _pair("avg", _IMAGES, 2, 2, "VALID"),
    _pair("avg", (16, 28, 28, 64), 3, 1, "SAME", price=_NO_OVERFLOW),
    _pair("avg", (16, 64, 56, 56), 3, 2, "SAME", "NCHW", _NO_OVERFLOW),
    _pair("avg", (4, 20, 20, 64), 9, 1, "SAME", price=_NO_OVERFLOW),
    _pair("avg", (32, 7, 7, 2048), 7, 1, "VALID", price=_NO_OVERFLOW),
    _pair("avg", (4, 16, 28, 28, 32), 2, 2, "VALID"),
    Pair(
        "dilation2d 3x3",
        [(8, 56, 56, 32), (3, 3, 32)],
        lambda x, filters: nn.dilation2d(x, filters, [1] * 4, "SAME", "NHWC", [1] * 4),
        _plain_dilation,
    ),
]
