"""Slices, with strides or without, from a start that may be traced."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core import taking
from tfgrads._core.arguments import TensorLike, checks, shape_of
from tfgrads._ops._common.linear import partly_traced_op
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import Sizes, integers
from tfgrads._ops.array.regions import box_region, strided_region


@partly_traced_op("Slice", "size", traceable=("begin",))
def _slice(input: jax.Array, begin: Sizes, size: Sizes) -> jax.Array:
    """The box of shape `size` that starts at `begin`; see `slice`."""
    return box_region(input.shape, begin, size).read(input)


class _Masks(NamedTuple):
    begin_mask: int = 0
    end_mask: int = 0
    ellipsis_mask: int = 0
    new_axis_mask: int = 0
    shrink_axis_mask: int = 0


@partly_traced_op("StridedSlice", "strides", traceable=("begin", "end"))
@taking(_Masks)
def _strided_slice(
    input: jax.Array, begin: Sizes, end: Sizes, strides: Sizes, **masks: int
) -> jax.Array:
    """Python's basic indexing, spelled as lists and bit masks; see `strided_slice`."""
    return strided_region(input.shape, begin, end, strides, **masks).read(input)


@partly_traced_op("StridedSliceGrad", "shape", "strides", traceable=("begin", "end"))
@taking(_Masks)
def _strided_slice_grad(
    shape: Sizes, begin: Sizes, end: Sizes, strides: Sizes, dy: jax.Array, **masks: int
) -> jax.Array:
    """The gradient of StridedSlice: zeros of the given shape, with `dy` in the slice."""
    region = strided_region(integers("shape", shape, least=0), begin, end, strides, **masks)
    checks.shape("dy", dy, region.shape, "like the slice")
    return region.among_zeros(dy)


@partly_traced_op("TensorStridedSliceUpdate", "strides", traceable=("begin", "end"))
@taking(_Masks)
def _strided_slice_update(
    input: jax.Array, begin: Sizes, end: Sizes, strides: Sizes, value: jax.Array, **masks: int
) -> jax.Array:
    """`input` with the slice that StridedSlice would take replaced by `value`, which broadcasts."""
    region = strided_region(input.shape, begin, end, strides, **masks)
    checks.same_dtype(input=input, value=value)
    while value.ndim > len(region.shape) and value.shape[0] == 1:
        value = value[0]
    checks.broadcasts_to("value", value, "the slice", tuple(region.shape))
    # Widened, so that the gradient of the broadcast is summed in float32.
    return region.write(input, jnp.broadcast_to(widened(value), region.shape).astype(input.dtype))


def slice(
    input_: TensorLike, begin: TensorLike, size: TensorLike, name: str | None = None
) -> jax.Array:
    """The box of shape `size` that starts at `begin`.

    Args:
        input_: An array of any dtype.
        begin: The first position along each axis. It may be traced where `size` is not -1. If the
            box then leaves the array, it is NaN, and so is its gradient.
        size: The concrete length along each axis. -1 reaches the end of its axis.

    Returns:
        An array with as many axes as `input_`.
    """
    return _slice(input_, begin, size, name=name)


def strided_slice(
    input_: TensorLike,
    begin: TensorLike,
    end: TensorLike,
    strides: TensorLike | None = None,
    begin_mask: int = 0,
    end_mask: int = 0,
    ellipsis_mask: int = 0,
    new_axis_mask: int = 0,
    shrink_axis_mask: int = 0,
    var: object = None,
    name: str | None = None,
) -> jax.Array:
    """Python's basic indexing, where index `i` is `begin[i]:end[i]:strides[i]`.

    Entries of `begin` and `end` that do not decide the result's shape may be traced. A traced
    position outside its axis gives NaN.

    Args:
        input_: The array to index.
        begin: Where each range starts.
        end: Where it stops.
        strides: Its step, by default 1.
        begin_mask: Bit `i` leaves out `begin[i]`, as in `:end`.
        end_mask: Bit `i` leaves out `end[i]`, as in `begin:`.
        ellipsis_mask: Bit `i` makes index `i` an ellipsis.
        new_axis_mask: Bit `i` makes it None, a new axis.
        shrink_axis_mask: Bit `i` makes it the single position `begin[i]`, which drops the axis.
        var: Ignored: there are no variables to assign to.

    Returns:
        The selected part of `input_`.
    """
    return _strided_slice(
        input_,
        begin,
        end,
        (1,) * (*shape_of(begin), 1)[0] if strides is None else strides,
        begin_mask=begin_mask,
        end_mask=end_mask,
        ellipsis_mask=ellipsis_mask,
        new_axis_mask=new_axis_mask,
        shrink_axis_mask=shrink_axis_mask,
        name=name,
    )
