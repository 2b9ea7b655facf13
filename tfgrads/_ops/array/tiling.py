"""Ops that copy their input: broadcasts, tiles, repeats and grids."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import as_function
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks, freeze, shape_of
from tfgrads._ops._common.indexing import as_indices, nan_unless
from tfgrads._ops._common.linear import layout_op
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import Sizes, check_length, integers


@as_function
@layout_op("BroadcastTo", "shape", sums=True)
def broadcast_to(input: jax.Array, shape: Sizes) -> jax.Array:
    """Copies `input` along new leading axes, and along its axes of size 1, to fill `shape`.

    Args:
        input: An array of any dtype.
        shape: The result's shape, which must be concrete.

    Returns:
        An array of that shape.
    """
    sizes = integers("shape", shape, least=0)
    checks.broadcasts_to("input", input, "shape", sizes)
    return jnp.broadcast_to(input, sizes)


@as_function
@layout_op("Tile", "multiples", sums=True)
def tile(input: jax.Array, multiples: Sizes) -> jax.Array:
    """Lays `multiples[i]` copies of `input` end to end along each axis `i`.

    Args:
        input: An array of any dtype.
        multiples: A concrete count for each axis.

    Returns:
        An array whose axis `i` is `multiples[i]` times as long.
    """
    counts = integers("multiples", multiples, least=0)
    check_length("multiples", counts, input.ndim, f"axis of input {input.shape}")
    return jnp.tile(input, counts)


@checks.public
def repeat(
    input: TensorLike,
    repeats: TensorLike,
    axis: int | None = None,
    name: str | None = None,
    *,
    size: int | None = None,
) -> jax.Array:
    """Repeats each slice of `input` along an axis.

    Args:
        input: The array to repeat.
        repeats: How many copies to make: one number for all slices, or one for each.
        axis: By default, `input` is flattened.
        size: The total number of copies, needed when `repeats` is traced. If it is then wrong, or a
            count is negative, the result is NaN.

    Returns:
        An array in which each slice is followed by its copies.
    """
    x = jnp.atleast_1d(as_array("input", input))
    x, along = (
        (x.ravel(), 0) if axis is None else (x, checks.axis("axis", freeze("axis", axis), x.ndim))
    )
    length = x.shape[along]
    if shape_of(repeats) not in ((), (1,), (length,)):
        raise checks.BadValue(
            f"repeats must be one number, or one for each of {length} slices, got shape "
            f"{shape_of(repeats)}."
        )
    if checks.are_unknown(repeats):
        return _repeat_traced(x, as_indices("repeats", as_array("repeats", repeats)), along, size)
    counts = integers("repeats", freeze("repeats", repeats), least=0)
    total = counts[0] * length if len(counts) == 1 else sum(counts)
    if size not in (None, total):
        raise checks.BadValue(f"size must be the total number of copies, {total}, got {size}.")
    if len(counts) != 1:
        return _taken(x, np.repeat(np.arange(length), np.array(counts, int)), along)
    before, after = x.shape[:along], x.shape[along + 1 :]
    copies = broadcast_to(jnp.expand_dims(x, along + 1), (*before, length, *counts, *after))
    return copies.reshape(*before, total, *after)


def _taken(x: jax.Array, sources: Any, axis: int) -> jax.Array:
    return jnp.take(widened(x), sources, axis, mode="clip", indices_are_sorted=True).astype(x.dtype)


def _repeat_traced(x: jax.Array, counts: jax.Array, axis: int, size: int | None) -> jax.Array:
    if size is None:
        raise checks.BadType("repeats is traced, so pass its total as size=, or make it concrete.")
    checks.whole_number("size", size, 0)
    if size and x.shape[axis] == 0:
        raise checks.BadValue(f"size must be 0 when there is nothing to repeat, got {size}.")
    counts = jnp.broadcast_to(counts, x.shape[axis])
    sources = jnp.repeat(jnp.arange(len(counts)), jnp.maximum(counts, 0), total_repeat_length=size)
    return nan_unless((counts >= 0).all() & (counts.sum() == size), _taken(x, sources, axis))


@checks.public
def meshgrid(*args: TensorLike, **kwargs: Any) -> list[jax.Array]:
    """For N vectors, N arrays of rank N that together hold every combination of their elements.

    Args:
        *args: The vectors, of one dtype. Other shapes are flattened.
        **kwargs: `indexing="ij"` gives the vectors an axis each, in order. The default, "xy", swaps
            the first two axes. `name` is a named scope.

    Returns:
        A list of the N arrays.
    """
    for argument in kwargs:
        checks.one_of("each keyword", argument, ("indexing", "name"))
    indexing = kwargs.get("indexing", "xy")
    checks.one_of("indexing", indexing, ("xy", "ij"))
    named = {f"args[{i}]": x for i, x in enumerate(args)}
    vectors = [x.ravel() for x in as_arrays(**named)]
    lines = jnp.meshgrid(*vectors, indexing=indexing, sparse=True)
    shape = jnp.broadcast_shapes(*(x.shape for x in lines))
    return [broadcast_to(x, shape, name=kwargs.get("name")) for x in lines]
