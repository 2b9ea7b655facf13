"""Grayscale dilation: a max pool that adds a filter to each window first."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, WithSaved, builtin_op, gradient_of, saved_by, taking
from tfgrads._core.arguments import checks
from tfgrads._ops._common.dtypes import bounds
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.windows import Layout, Windows, is_empty
from tfgrads._ops.nn.pooling import taps
from tfgrads._ops.nn.pooling.geometry import check_pooled
from tfgrads._ops.nn.pooling.max import winners

Sizes = tuple[int, ...]


def _windows(
    x: jax.Array, filter: jax.Array, strides: Sizes, rates: Sizes, padding: str
) -> Windows:
    checks.real("input", x)
    checks.same_dtype(input=x, filter=filter)
    checks.rank("input", x, 4)
    checks.rank("filter", filter, 3)
    sizes = filter.shape[:2]
    checks.shape("filter", filter, (*sizes, x.shape[3]), f"with the channels of input {x.shape}")
    if 0 in sizes:
        raise checks.BadValue(f"filter must be at least 1 by 1, got shape {filter.shape}.")
    attrs: dict[str, Any] = dict(strides=strides, padding=padding, dilations=rates)
    return Windows.of(Layout(2), x.shape, sizes, dilations_name="rates", **attrs)


def _is_inside(offset: Any, windows: Windows) -> jax.Array:
    return taps.is_inside(taps.coordinates_of(offset, windows, 4), windows)


def _filter_tap(filter: jax.Array, offset: Any, windows: Windows) -> jax.Array:
    return filter.reshape(taps.tap_count(windows), 1, 1, 1, filter.shape[2])[offset]


def dilate(x: jax.Array, filter: jax.Array, windows: Windows) -> tuple[jax.Array, jax.Array]:
    """The maximum of each window plus the filter, and its offset."""
    if is_empty(windows):
        return winners.find_winners(x, windows)
    wide, filter, dtype = widened(x), widened(filter), winners.offset_dtype(windows)

    def candidate(offset: Any) -> jax.Array:
        return taps.tap(wide, offset, windows, 0) + _filter_tap(filter, offset, windows)

    def keep_larger(offset: Any, best: jax.Array) -> jax.Array:
        low = bounds(wide.dtype)[0]
        return jnp.maximum(best, jnp.where(_is_inside(offset, windows), candidate(offset), low))

    def keep_earlier(offset: Any, later: jax.Array) -> jax.Array:
        value = candidate(offset)
        wins = _is_inside(offset, windows) & ((value == maxima) | jnp.isnan(value))
        return jnp.where(wins, jnp.asarray(offset, dtype), later)

    nothing = jnp.full_like(candidate(0), bounds(wide.dtype)[0])
    maxima = taps.fold(windows, keep_larger, nothing)
    offsets = taps.fold(windows, keep_earlier, jnp.zeros_like(maxima, dtype))
    return maxima.astype(x.dtype), winners.stored(offsets)


def _won_by(offset: Any, offsets: jax.Array, windows: Windows) -> jax.Array:
    """Where this tap won. A dilated window can be all padding, and then none did."""
    return (offsets == jnp.asarray(offset, offsets.dtype)) & _is_inside(offset, windows)


def sum_by_tap(grad: jax.Array, offsets: jax.Array, windows: Windows) -> jax.Array:
    """What `to_filter` computes."""

    def total(offset: jax.Array) -> jax.Array:
        won = widened(jnp.where(_won_by(offset, offsets, windows), grad, 0))
        return won.sum((0, 1, 2), won.dtype)

    totals = jax.lax.map(total, jnp.arange(taps.tap_count(windows), dtype=jnp.int32))
    return totals.reshape(*windows.sizes, grad.shape[3]).astype(grad.dtype)


@builtin_op("_ToFilter", own_dtype=["offsets"], listed=False, linear_in=["grad"])
def to_filter(grad: jax.Array, offsets: jax.Array, *, windows: Windows) -> jax.Array:
    """Adds each window's entry of `grad` to the tap of the filter that won there."""
    return sum_by_tap(grad, offsets, windows)


@gradient_of("_ToFilter")
def _to_filter_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return at_filter(grad, op.inputs[1], **op.attrs), None


@builtin_op("_AtFilter", own_dtype=["offsets"], listed=False, linear_in=["values"])
def at_filter(values: jax.Array, offsets: jax.Array, *, windows: Windows) -> jax.Array:
    """Reads `values`, which is shaped like the filter, at the tap that won each window."""

    def read(offset: Any, others: jax.Array) -> jax.Array:
        won = _won_by(offset, offsets, windows)
        return jnp.where(won, _filter_tap(values, offset, windows), others)

    return taps.fold(windows, read, jnp.zeros_like(offsets, values.dtype))


@gradient_of("_AtFilter")
def _at_filter_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return to_filter(grad, op.inputs[1], **op.attrs), None


class _Attributes(NamedTuple):
    strides: Sizes
    rates: Sizes
    padding: str


@builtin_op("Dilation2D")
@taking(_Attributes)
def dilation_2d_op(input: jax.Array, filter: jax.Array, **attrs: Any) -> WithSaved:
    """The maximum of `input + filter` over each window of NHWC images, channel by channel.

    `filter` is [height, width, channels], and `rates` spaces its taps out. NaN counts as the
    largest value. The gradient goes to the first maximum in row-major order, and never to padding.
    """
    maxima, offsets = dilate(input, filter, _windows(input, filter, **attrs))
    return WithSaved(maxima, [offsets])


@gradient_of("Dilation2D")
def _dilation_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    (offsets,), windows = saved_by(op), _windows(*op.inputs, **op.attrs)
    return (
        winners.to_winners(grad, offsets, windows=windows),
        to_filter(grad, offsets, windows=windows),
    )


def _find_again(x: jax.Array, filter: jax.Array, grad: jax.Array, windows: Windows) -> jax.Array:
    checks.same_dtype(input=x, out_backprop=grad)
    check_pooled("out_backprop", grad, windows, x.shape)
    return dilate(x, filter, windows)[1]


@builtin_op("Dilation2DBackpropInput", linear_in=["out_backprop"])
@taking(_Attributes)
def dilation_2d_backprop_input(
    input: jax.Array, filter: jax.Array, out_backprop: jax.Array, **attrs: Any
) -> WithSaved:
    """The gradient of Dilation2D's input: adds `out_backprop` to the winner of each window."""
    windows = _windows(input, filter, **attrs)
    offsets = _find_again(input, filter, out_backprop, windows)
    return WithSaved(winners.route(out_backprop, offsets, windows), [offsets])


@gradient_of("Dilation2DBackpropInput")
def _backprop_input_gradient(op: Operation, grad: jax.Array) -> tuple[None, None, jax.Array]:
    windows = _windows(*op.inputs[:2], **op.attrs)
    return None, None, winners.at_winners(grad, *saved_by(op), windows=windows)


@builtin_op("Dilation2DBackpropFilter", linear_in=["out_backprop"])
@taking(_Attributes)
def dilation_2d_backprop_filter(
    input: jax.Array, filter: jax.Array, out_backprop: jax.Array, **attrs: Any
) -> WithSaved:
    """The gradient of Dilation2D's filter: sums `out_backprop` by the tap that won each window."""
    windows = _windows(input, filter, **attrs)
    offsets = _find_again(input, filter, out_backprop, windows)
    return WithSaved(sum_by_tap(out_backprop, offsets, windows), [offsets])


@gradient_of("Dilation2DBackpropFilter")
def _backprop_filter_gradient(op: Operation, grad: jax.Array) -> tuple[None, None, jax.Array]:
    windows = _windows(*op.inputs[:2], **op.attrs)
    return None, None, at_filter(grad, *saved_by(op), windows=windows)
