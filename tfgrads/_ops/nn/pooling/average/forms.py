"""The mean of each window, and its transpose."""

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import GPU, TPU, Form, in_best_form
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.sharding import regrouped
from tfgrads._ops._common.windows import Windows, is_empty, per_axis
from tfgrads._ops.nn.pooling import taps
from tfgrads._ops.nn.pooling.geometry import pooled_shape


def average(x: jax.Array, windows: Windows) -> jax.Array:
    """The mean of each window, without its padding."""
    if is_empty(windows):
        return jnp.zeros_like(x, shape=pooled_shape(windows, x.shape))
    return _by_platform(_average_by_slices, _average_by_reduction, [GPU, TPU], x, windows)


def _by_platform(
    by_slices: Callable[..., Any],
    by_reduction: Callable[..., Any],
    platforms: Sequence[str],
    x: jax.Array,
    windows: Windows,
) -> jax.Array:
    """Those platforms would write out each slice, but unlike a CPU they reduce windows quickly."""
    if taps.tap_count(windows) > taps.MOST_UNROLLED:
        return by_slices(x, windows)
    form = Form("reduce_window", platforms, lambda x: by_reduction(x, windows))
    return in_best_form(lambda x: by_slices(x, windows), x, forms=[form])


def _reduced(x: jax.Array, windows: Windows, strides: Any, pads: Any, spacing: Any) -> jax.Array:
    sizes, strides, spacing = (
        per_axis(windows, v, (1,) * x.ndim) for v in (windows.sizes, strides, spacing)
    )
    pads = per_axis(windows, pads, [(0, 0)] * x.ndim)
    return jax.lax.reduce_window(
        x, np.zeros((), x.dtype), jax.lax.add, sizes, strides, pads, spacing
    )


def _average_by_reduction(x: jax.Array, windows: Windows) -> jax.Array:
    # A power of two changes no digits and keeps the sums in range. XLA must not see through it.
    wide, ones = widened(x), [1] * len(windows.sizes)
    shrink = jax.lax.optimization_barrier(np.float32(0.5 ** taps.tap_count(windows).bit_length()))
    sums = _reduced(wide * shrink, windows, windows.strides, windows.pads, ones)
    return (sums / (_counts(windows, wide) * shrink)).astype(x.dtype)


def _share_by_reduction(grad: jax.Array, windows: Windows) -> jax.Array:
    shares, ones = widened(grad) / _counts(windows, widened(grad)), [1] * len(windows.sizes)
    pads = [
        (size - 1 - a, size - 1 - b) for size, (a, b) in zip(windows.sizes, windows.reached_pads)
    ]
    return _reduced(shares, windows, ones, pads, windows.strides).astype(grad.dtype)


def _average_by_slices(x: jax.Array, windows: Windows) -> jax.Array:
    wide = widened(x)
    counts = _counts(windows, wide)
    means = _window_sums(wide, windows) / counts
    if x.dtype == jnp.float16:  # Its sums cannot overflow float32.
        return means.astype(x.dtype)

    def mended() -> jax.Array:
        scale = 0.75 / 2 ** taps.tap_count(windows).bit_length()  # XLA factors out powers of two.
        scaled = _window_sums(wide, windows, scale) / (counts * scale)
        return jnp.where(jnp.isfinite(means), means, scaled)

    if taps.tap_count(windows) <= taps.MOST_UNROLLED:  # Both sums share one loop over the input.
        return mended().astype(x.dtype)
    return jax.lax.cond(jnp.isfinite(means).all(), lambda: means, mended).astype(x.dtype)


def share_out(grad: jax.Array, windows: Windows) -> jax.Array:
    """The transpose of `average`: gives each element of a window an equal share of its `grad`."""
    if is_empty(windows):
        return jnp.zeros_like(grad, shape=per_axis(windows, windows.input_sizes, grad.shape))
    return _by_platform(_share_by_slices, _share_by_reduction, [TPU], grad, windows)


def _share_by_slices(grad: jax.Array, windows: Windows) -> jax.Array:
    shares = widened(grad) / _counts(windows, widened(grad))
    if taps.overlap(windows) <= taps.MOST_UNROLLED:
        return taps.spread(windows, shares).astype(grad.dtype)
    axes = zip(windows.layout.spatial_axes, windows.sizes, windows.strides, windows.reached_pads)
    for axis, size, stride, (before, after) in axes:
        shares = _pad_axis(shares, axis, size - 1 - before, size - 1 - after, stride - 1)
        shares = _sliding_sums(shares, axis, size, 1)
    return shares.astype(grad.dtype)


def _counts(windows: Windows, like: jax.Array) -> Any:
    """How many elements of each window are not padding."""
    if not any(map(any, windows.pads)):
        return taps.tap_count(windows)
    axes = zip(taps.window_starts(windows, like.ndim), windows.sizes, windows.input_sizes)
    lengths = [jnp.minimum(at + size, end) - jnp.maximum(at, 0) for at, size, end in axes]
    return functools.reduce(operator.mul, lengths).astype(like.real.dtype)


def _window_sums(x: jax.Array, windows: Windows, scale: float = 1) -> jax.Array:
    count = taps.tap_count(windows)
    if count <= taps.MOST_UNROLLED:
        terms = [taps.tap(x, offset, windows, 0) * scale for offset in range(count)]
        return functools.reduce(operator.add, terms)
    x, windows = x * scale, taps.tiled(windows)
    axes = zip(windows.layout.spatial_axes, windows.sizes, windows.strides, windows.pads)
    for axis, size, stride, pads in axes:
        x = _sliding_sums(_pad_axis(x, axis, *pads), axis, size, stride)
    return x


def _pad_axis(x: jax.Array, axis: int, before: int, after: int, between: int = 0) -> jax.Array:
    amounts = [(before, after, between) if i == axis else (0, 0, 0) for i in range(x.ndim)]
    return jax.lax.pad(x, np.zeros((), x.dtype), amounts)


def _sliding_sums(x: jax.Array, axis: int, size: int, stride: int) -> jax.Array:
    """Sums the windows along one axis, which they cover exactly. Long ones are summed in blocks."""
    if size == stride:
        return regrouped(x, axis, axis + 1, [x.shape[axis] // size, size]).sum(axis + 1)

    def sums(x: jax.Array, size: int, stride: int, gap: int = 1) -> jax.Array:
        sizes, strides, gaps = (
            [entry if i == axis else 1 for i in range(x.ndim)] for entry in (size, stride, gap)
        )
        zero = np.zeros((), x.dtype)
        return jax.lax.reduce_window(x, zero, jax.lax.add, sizes, strides, "VALID", None, gaps)

    if size <= taps.MOST_UNROLLED:
        return sums(x, size, stride)
    block = math.isqrt(size)
    blocks, rest = divmod(size, block)
    total = sums(sums(_pad_axis(x, axis, 0, -rest), block, 1), blocks, stride, block)
    return total + sums(_pad_axis(x, axis, rest - size, 0), rest, stride) if rest else total
