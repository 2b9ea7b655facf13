"""AvgPool and AvgPool3D. Each is linear, so it and its Grad op are each other's gradient."""

import functools
import math
import operator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks
from tfgrads._core.op import builtin_op
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._ops.nn.pooling import kernels, taps
from tfgrads._ops.nn.windows import Windows, integers
from tfgrads._ops.numerics import widened

Sizes = tuple[int, ...]


def average(x: jax.Array, windows: Windows) -> jax.Array:
    """The mean of each window, without its padding."""
    if taps.is_empty(windows):
        return jnp.zeros_like(x, shape=taps.pooled_shape(windows, x.shape))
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
    if taps.is_empty(windows):
        return jnp.zeros_like(grad, shape=taps.per_axis(windows, windows.input_sizes, grad.shape))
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
        return taps.regrouped(x, axis, axis + 1, [x.shape[axis] // size, size]).sum(axis + 1)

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


def _pool(argument: str, x: jax.Array, spatial_rank: int, **attrs: Any) -> jax.Array:
    checks.inexact(argument, x)
    checks.rank(argument, x, spatial_rank + 2)
    windows = taps.pool_windows(x.shape, spatial_rank, **attrs)
    return kernels.pooled("average_pool", lambda x: average(x, windows), windows, x)


def _grad(shape: Sizes, grad: jax.Array, spatial_rank: int, **attrs: Any) -> jax.Array:
    checks.inexact("grad", grad)
    known = shape
    if isinstance(shape, tuple):
        known = tuple(1 if jax.export.is_symbolic_dim(size) else size for size in shape)
    integers("orig_input_shape", known, spatial_rank + 2, 0, "one per axis of the input")
    windows = taps.pool_windows(shape, spatial_rank, **attrs)
    taps.check_pooled("grad", grad, windows, shape)
    return kernels.pooled("average_pool_backward", lambda g: share_out(g, windows), windows, grad)


@builtin_op("AvgPool")
def avg_pool_op(
    value: jax.Array, *, ksize: Sizes, strides: Sizes, padding: str, data_format: str = "NHWC"
) -> jax.Array:
    """The mean of each window of a batch of images. Padding does not count towards it.

    `ksize` and `strides` have one entry per axis, and `padding` is "SAME" or "VALID".
    """
    attrs = dict(ksize=ksize, strides=strides, padding=padding, data_format=data_format)
    return _pool("value", value, 2, **attrs)


@gradient_of("AvgPool")
def _avg_pool_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return avg_pool_grad(op.inputs[0].shape, grad, **op.attrs)


@builtin_op("AvgPoolGrad", static_inputs=["orig_input_shape"])
def avg_pool_grad(
    orig_input_shape: Sizes,
    grad: jax.Array,
    *,
    ksize: Sizes,
    strides: Sizes,
    padding: str,
    data_format: str = "NHWC",
) -> jax.Array:
    """The gradient of AvgPool: shares each entry of `grad` equally among its window's elements."""
    attrs = dict(ksize=ksize, strides=strides, padding=padding, data_format=data_format)
    return _grad(orig_input_shape, grad, 2, **attrs)


@gradient_of("AvgPoolGrad")
def _avg_pool_grad_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array]:
    return None, avg_pool_op(grad, **op.attrs)


@builtin_op("AvgPool3D")
def avg_pool_3d_op(
    input: jax.Array, *, ksize: Sizes, strides: Sizes, padding: str, data_format: str = "NDHWC"
) -> jax.Array:
    """The mean of each window of a batch of volumes. Padding does not count towards it."""
    attrs = dict(ksize=ksize, strides=strides, padding=padding, data_format=data_format)
    return _pool("input", input, 3, **attrs)


@gradient_of("AvgPool3D")
def _avg_pool_3d_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return avg_pool_3d_grad(op.inputs[0].shape, grad, **op.attrs)


@builtin_op("AvgPool3DGrad", static_inputs=["orig_input_shape"])
def avg_pool_3d_grad(
    orig_input_shape: Sizes,
    grad: jax.Array,
    *,
    ksize: Sizes,
    strides: Sizes,
    padding: str,
    data_format: str = "NDHWC",
) -> jax.Array:
    """The gradient of AvgPool3D: shares each entry of `grad` equally within its window."""
    attrs = dict(ksize=ksize, strides=strides, padding=padding, data_format=data_format)
    return _grad(orig_input_shape, grad, 3, **attrs)


@gradient_of("AvgPool3DGrad")
def _avg_pool_3d_grad_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array]:
    return None, avg_pool_3d_op(grad, **op.attrs)
