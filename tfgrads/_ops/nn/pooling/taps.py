"""Moves values between an input and its windows with slices, which XLA fuses into one loop.

A tap is one element of the window, numbered in row-major order. That number is its offset.
"""

import dataclasses
import functools
import itertools
import math
import operator
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._ops._common.shapes import along
from tfgrads._ops._common.sharding import regrouped
from tfgrads._ops._common.windows import Windows, padded_spatially

MOST_UNROLLED = 32  # More terms than this compile slowly, so they take another route.


def tap_count(windows: Windows) -> int:
    return math.prod(windows.sizes)


def window_starts(windows: Windows, rank: int) -> list[jax.Array]:
    """For each spatial axis, where its windows begin in the input: negative in the padding."""
    axes = zip(windows.layout.spatial_axes, windows.output_sizes, windows.strides, windows.pads)
    return [
        along(jnp.arange(count, dtype=jnp.int32) * stride - before, axis, rank)
        for axis, count, stride, (before, _) in axes
    ]


def unravel(flat: Any, sizes: Sequence[int]) -> list[Any]:
    """The coordinates of a row-major index, which is an integer or an array of them."""
    coordinates: list[Any] = []
    for size in reversed(sizes[1:]):
        if isinstance(flat, int):
            coordinates.append(flat % size)
            flat //= size
        else:  # Nothing is negative, so this spares the corrections of floor division.
            divisor = np.array(size, flat.dtype)
            coordinates.append(jax.lax.rem(flat, divisor))
            flat = jax.lax.div(flat, divisor)
    return [flat, *reversed(coordinates)]


def ravel(coordinates: Iterable[Any], sizes: Sequence[int]) -> Any:
    flat = 0
    for coordinate, size in zip(coordinates, sizes, strict=True):
        flat = flat * size + coordinate
    return flat


def past_padding(offsets: jax.Array, is_tied: jax.Array, windows: Windows) -> jax.Array:
    """`offsets`, with the first tap inside the input where padding ties for the maximum."""
    if not any(before for before, _ in windows.pads):
        return offsets
    skipped = [jnp.maximum(-start, 0) for start in window_starts(windows, offsets.ndim)]
    return jnp.where(is_tied, ravel(skipped, windows.sizes).astype(offsets.dtype), offsets)


def coordinates_of(offset: Any, windows: Windows, rank: int) -> list[jax.Array]:
    """For each spatial axis, where this tap of every window lies in the input."""
    axes = zip(window_starts(windows, rank), unravel(offset, windows.sizes), windows.dilations)
    return [start + step * gap for start, step, gap in axes]


def is_inside(coordinates: Sequence[jax.Array], windows: Windows) -> jax.Array:
    inside = [(at >= 0) & (at < size) for at, size in zip(coordinates, windows.input_sizes)]
    return functools.reduce(operator.and_, inside)


def tap(x: jax.Array, offset: int | jax.Array, windows: Windows, fill: Any) -> jax.Array:
    """The element at this offset in every window, or `fill` where that is padding."""
    x = padded_spatially(x, windows, windows.pads, fill)
    steps = unravel(offset, windows.sizes)
    axes = zip(windows.layout.spatial_axes, steps, windows.dilations, windows.output_sizes)
    for (axis, step, gap, count), stride in zip(axes, windows.strides):
        start, span = step * gap, (count - 1) * stride + 1
        if not isinstance(start, int):
            x = jax.lax.dynamic_slice_in_dim(x, start, span, axis, allow_negative_indices=False)
            start = 0
        x = jax.lax.slice_in_dim(x, start, start + span, stride, axis)
    return x


def fold(windows: Windows, step: Callable[[Any, jax.Array], jax.Array], first: jax.Array) -> Any:
    """Applies `step(offset, result)` from the last tap to the first, which so has the last word."""
    count = tap_count(windows)
    if count <= MOST_UNROLLED:
        return functools.reduce(lambda result, i: step(i, result), reversed(range(count)), first)
    offsets = jnp.arange(count, dtype=jnp.int32)
    return jax.lax.scan(lambda result, i: (step(i, result), None), first, offsets, reverse=True)[0]


def tiled(windows: Windows) -> Windows:
    """The same windows, with the stride of a lone one set to its extent so that it is one tile."""
    axes = zip(windows.strides, windows.extents, windows.output_sizes)
    strides = tuple(extent if count == 1 else stride for stride, extent, count in axes)
    pads = windows.reached_pads
    return dataclasses.replace(windows, strides=strides, pads=pads)


def _tiles(windows: Windows) -> list[dict[int, np.ndarray]]:
    """Cuts a window into tiles one stride long, along each axis, and drops those without a tap.

    A tile holds each element's step within the window, or -1 if the window skips that element.
    """
    tiles = []
    for size, gap, stride, extent in zip(
        windows.sizes, windows.dilations, windows.strides, windows.extents
    ):
        steps = np.full(-(-extent // stride) * stride, -1, np.int32)
        steps[:extent:gap] = np.arange(size)
        tiles.append({i: t for i, t in enumerate(steps.reshape(-1, stride)) if t.max() >= 0})
    return tiles


def overlap(windows: Windows) -> int:
    """How many terms `spread` adds up."""
    return math.prod(map(len, _tiles(tiled(windows))))


def spread(windows: Windows, values: jax.Array, offsets: jax.Array | None = None) -> jax.Array:
    """Adds each window's value to all its taps in the input, or only to the one at its offset.

    Each element of the input collects from the few windows that cover it, so nothing is scattered.
    """
    windows = tiled(windows)
    tiles = _tiles(windows)
    inner_axes = [axis + i + 1 for i, axis in enumerate(windows.layout.spatial_axes)]
    rank = values.ndim + len(inner_axes)

    reaches = [max(tile) for tile in tiles]
    if offsets is not None:  # XLA stores an array that is padded once, and so computes it once.
        offsets = padded_spatially(offsets, windows, zip(reaches, reaches), 0)

    def term(shifts: tuple[int, ...]) -> jax.Array:
        def shifted(y: jax.Array, pads: Iterable[tuple[int, int]]) -> jax.Array:
            return jnp.expand_dims(padded_spatially(y, windows, pads, 0), inner_axes)

        pads = [(shift, reach - shift) for shift, reach in zip(shifts, reaches)]
        steps = [along(t[shift], axis, rank) for t, shift, axis in zip(tiles, shifts, inner_axes)]
        taken = functools.reduce(operator.and_, [step >= 0 for step in steps])
        if offsets is not None:
            winners = shifted(offsets, [(-after, -before) for before, after in pads])
            taken &= winners == ravel(steps, windows.sizes).astype(offsets.dtype)
        return jnp.where(taken, shifted(values, pads), 0)

    total = functools.reduce(operator.add, map(term, itertools.product(*tiles)))
    axes = zip(windows.output_sizes, tiles, windows.strides)
    lengths = [(count + max(tile)) * stride for count, tile, stride in axes]
    total = regrouped(total, inner_axes[0] - 1, inner_axes[-1] + 1, lengths)
    ends = zip(windows.pads, windows.input_sizes, lengths)
    crops = [(-before, size + before - length) for (before, _), size, length in ends]
    return padded_spatially(total, windows, crops, 0)
