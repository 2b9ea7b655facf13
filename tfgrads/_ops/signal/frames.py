"""Cuts a signal into overlapping frames, and adds them up again.

With the signal in blocks of one step, block j of frame i is block i + j. So both jobs shift
each row of a matrix of blocks by one more than the last, and neither needs a gather or a scatter.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import builtin_op, one_step
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks, freeze, limits
from tfgrads._core.op import transposes
from tfgrads._jax.tracing import max_dim
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import padded
from tfgrads._ops._common.sharding import regrouped
from tfgrads._ops.signal.transforms import resized

_MOST_UNROLLED = 16  # Rows that are added one by one, which runs faster but compiles slower.


def fixed_size(argument: str, value: Any, least: int = 1) -> int:
    """A static integer that is not symbolic."""
    size: Any = freeze(argument, value)
    checks.whole_number(argument, size, least)
    return size


def _rewrapped(blocks: jax.Array, width: int) -> jax.Array:
    """[..., rows, any width, step], read on from row to row as [..., rows, width, step].

    A width that differs by one shifts all the rows at once.
    """
    at = blocks.ndim - 3
    rows, old_width, _ = blocks.shape[at:]
    flat = resized(regrouped(blocks, at, at + 2, [rows * old_width]), [rows * width], [at])
    return regrouped(flat, at, at + 1, [rows, width])


@builtin_op("_ShiftedCopies", listed=False)
def _shifted_copies(row: jax.Array, *, rows: int) -> jax.Array:
    """[..., 1, rows + width - 1, step] to [..., rows, width, step], with row i from block i on."""
    total = row.shape[-2]
    copies = jnp.broadcast_to(row, (*row.shape[:-3], rows, *row.shape[-2:]))
    return resized(_rewrapped(copies, total + 1), [total - rows + 1], [-2])


@builtin_op("_ShiftedSum", listed=False)
def _shifted_sum(blocks: jax.Array, *, rows: int) -> jax.Array:
    if rows <= _MOST_UNROLLED:
        each = enumerate(jnp.split(blocks, rows, -3))
        return functools.reduce(jnp.add, [padded(x, [(i, rows - 1 - i), (0, 0)]) for i, x in each])
    total = rows + blocks.shape[-2] - 1
    blocks = _rewrapped(resized(blocks, [total + 1], [-2]), total)
    return blocks.sum(-3, blocks.dtype, keepdims=True)


transposes(_shifted_copies, _shifted_sum)


def _has_few(count: int, span: int) -> bool:
    """Whether the frames are fewer than their blocks. The fewer make the rows, to save memory."""
    return not jax.export.is_symbolic_dim(count) and count < span


def _count(samples: int, length: int, step: int, pad_end: bool) -> int:
    return -(-samples // step) if pad_end else max_dim((samples - length) // step + 1, 0)


def _covered(count: int, length: int, step: int) -> int:
    return max_dim((count - 1) * step + length, 0)


def framed(x: jax.Array, length: int, step: int, fill: jax.Array | None = None) -> jax.Array:
    """[..., samples] as [..., frames, length]. With a `fill`, frames may run past the end."""
    count = _count(x.shape[-1], length, step, fill is not None)
    if fill is not None:
        x = padded(x, [(0, length)], fill)
    if count in (0, 1) or length == 0:
        return regrouped(resized(x, [count * length]), x.ndim - 1, x.ndim, [count, length])
    span, at = -(-length // step), x.ndim - 1
    total = count + span - 1
    blocks = regrouped(resized(x, [total * step]), at, at + 1, [1, total, step])
    blocks = _shifted_copies(blocks, rows=count if _has_few(count, span) else span)
    blocks = blocks if _has_few(count, span) else blocks.swapaxes(-3, -2)
    return resized(regrouped(blocks, at + 1, at + 3, [span * step]), [length])


def _overlapped(frames: jax.Array, step: int) -> jax.Array:
    """The transpose of `framed`."""
    at, (count, length) = frames.ndim - 2, frames.shape[-2:]
    if count not in (0, 1) and length != 0:
        span = -(-length // step)
        blocks = regrouped(resized(frames, [span * step]), at + 1, at + 2, [span, step])
        blocks = blocks if _has_few(count, span) else blocks.swapaxes(-3, -2)
        frames = _shifted_sum(blocks, rows=blocks.shape[-3]).squeeze(-3)
    samples = regrouped(frames, at, at + 2, [math.prod(frames.shape[-2:])])
    return resized(samples, [_covered(count, length, step)])


@functools.partial(jax.jit, static_argnums=(2, 3, 4))
@one_step
def _frame(x: jax.Array, fill: jax.Array | None, length: int, step: int, axis: int) -> jax.Array:
    wide = widened(x)  # For the gradient, which sums.
    frames = framed(jnp.moveaxis(wide, axis, -1), length, step, fill)
    return jnp.moveaxis(frames, (-2, -1), (axis, axis + 1)).astype(x.dtype)


@checks.public
def frame(
    signal: TensorLike,
    frame_length: int,
    frame_step: int,
    pad_end: bool = False,
    pad_value: TensorLike = 0,
    axis: int = -1,
    name: str | None = None,
) -> jax.Array:
    """Replaces an axis of samples by two: the frames, and the samples of each.

    Args:
        signal: An array of any dtype.
        frame_length: The samples in a frame.
        frame_step: The samples from one frame's start to the next's.
        pad_end: Whether to keep the frames that run past the end.
        pad_value: The scalar that they are filled with.
        axis: The axis of samples.

    Returns:
        An array with the axes [frames, frame_length] in place of `axis`.
    """
    x, fill = as_array("signal", signal), None
    checks.min_rank("signal", x, 1)
    length, step = fixed_size("frame_length", frame_length, 0), fixed_size("frame_step", frame_step)
    axis = checks.axis("axis", freeze("axis", axis), x.ndim)
    checks.flags(pad_end=freeze("pad_end", pad_end))
    if pad_end:
        fill = as_arrays(signal=x, pad_value=pad_value)[1]
        checks.rank("pad_value", fill, 0)
        if x.dtype != bool:  # Which the default of 0 must suit too.
            checks.same_dtype(signal=x, pad_value=fill)
    count = _count(x.shape[axis], length, step, pad_end)
    sizes = [length, math.prod((*x.shape[:axis], count, length, *x.shape[axis + 1 :]))]
    limits.check("frame_length, and the size of the result,", sizes, limits.ELEMENTS)
    return _frame(x, fill, length, step, axis)


@functools.partial(jax.jit, static_argnums=1)
@one_step
def _overlap_and_add(frames: jax.Array, step: int) -> jax.Array:
    return _overlapped(widened(frames), step).astype(frames.dtype)


@checks.public
def overlap_and_add(signal: TensorLike, frame_step: int, name: str | None = None) -> jax.Array:
    """Joins frames into one signal, and adds up the samples where they overlap.

    Args:
        signal: Frames of shape [..., frames, frame_length].
        frame_step: The samples from one frame's start to the next's.

    Returns:
        A signal of (frames - 1) * frame_step + frame_length samples.
    """
    frames, step = as_array("signal", signal), fixed_size("frame_step", frame_step)
    checks.numeric("signal", frames)
    checks.min_rank("signal", frames, 2)
    *batch, count, length = frames.shape
    size = math.prod(batch) * _covered(count, length, step)
    limits.check("the size of the result, which follows from frame_step,", [size], limits.ELEMENTS)
    return _overlap_and_add(frames, step)
