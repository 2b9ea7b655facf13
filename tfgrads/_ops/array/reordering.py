"""Reversing and rolling the elements along axes."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, as_function, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks, either, freeze, shape_of
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.indexing import as_indices, nan_unless, spoiled
from tfgrads._ops._common.linear import layout_op, partly_traced_op
from tfgrads._ops._common.shapes import Sizes, along, check_length, integers, reduction_axes


@layout_op("Reverse", "dims")
def _reverse(tensor: jax.Array, dims: Sequence[bool]) -> jax.Array:
    """Reverses each axis whose entry in `dims` is True."""
    flags = dims if isinstance(dims, tuple) else (dims,)
    check_length("dims", flags, tensor.ndim, f"axis of tensor {tensor.shape}")
    checks.flags(**{f"dims[{axis}]": flag for axis, flag in enumerate(flags)})
    return jnp.flip(tensor, [axis for axis, flag in enumerate(flags) if flag])


@as_function
@layout_op("ReverseV2", "axis")
def reverse(tensor: jax.Array, axis: Sizes) -> jax.Array:
    """Reverses the listed axes.

    Args:
        tensor: An array of any dtype.
        axis: A list of the axes to reverse.

    Returns:
        An array like `tensor`.
    """
    return jnp.flip(tensor, reduction_axes("axis", integers("axis", axis), tensor.ndim))


def _check_concrete_lengths(arguments: dict[str, Any]) -> None:
    if shape := shape_of(arguments["input"]):
        axis = checks.axis("seq_dim", freeze("seq_dim", arguments["seq_dim"]), len(shape))
        checks.indices_in_range("seq_lengths", arguments["seq_lengths"], shape[axis] + 1)


@builtin_op("ReverseSequence", own_dtype=("seq_lengths",), prepare=_check_concrete_lengths)
def _reverse_sequence(
    input: jax.Array, seq_lengths: jax.Array, *, seq_dim: int, batch_dim: int = 0
) -> jax.Array:
    """Reverses the first `seq_lengths[i]` steps along `seq_dim` of each example `i`."""
    checks.min_rank("input", input, 2)
    time = checks.axis("seq_dim", seq_dim, input.ndim)
    batch = checks.axis("batch_dim", batch_dim, input.ndim)
    if time == batch:
        raise checks.BadValue(f"seq_dim and batch_dim must differ, got axis {time} for both.")
    checks.shape("seq_lengths", seq_lengths, (input.shape[batch],), "one for each example")

    lengths = along(as_indices("seq_lengths", seq_lengths), batch, input.ndim)
    if input.size == 0:
        return input
    steps = along(jnp.arange(input.shape[time], dtype=lengths.dtype), time, input.ndim)
    sources = jnp.where(steps < lengths, lengths - 1 - steps, steps)
    valid = (lengths >= 0) & (lengths <= input.shape[time])
    return nan_unless(valid, jnp.take_along_axis(input, sources, time, mode="clip"))


@gradient_of("ReverseSequence")
def _reverse_sequence_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    lengths, batch = as_indices("seq_lengths", op.inputs[1]), op.attrs["batch_dim"] % grad.ndim
    valid = (lengths >= 0) & (lengths <= grad.shape[op.attrs["seq_dim"]])
    reversed_grad = _reverse_sequence(grad, jnp.where(valid, lengths, 0), **op.attrs)
    others = [axis for axis in range(grad.ndim) if axis != batch]
    return spoiled(reversed_grad, jnp.expand_dims(valid, others)), None


def _rolled_by_blocks(x: jax.Array, places: dict[int, int]) -> jax.Array:
    """Each axis has a head and a tail, which change places. Every block is copied once."""
    result = jnp.zeros_like(x)
    for are_tails in itertools.product((False, True), repeat=len(places)):
        source, target = [slice(None)] * x.ndim, [0] * x.ndim
        for (axis, count), is_tail in zip(places.items(), are_tails):
            cut = -count % x.shape[axis]
            source[axis] = slice(cut, None) if is_tail else slice(cut)
            target[axis] = 0 if is_tail else x.shape[axis] - cut
        result = jax.lax.dynamic_update_slice(result, x[tuple(source)], target)
    return result


@builtin_op("_RollBy", listed=False, linear_in=["x"])
def roll_by(x: jax.Array, *, shifts: Sequence[int], axes: Sequence[int]) -> jax.Array:
    """A roll by known shifts, along distinct axes that are counted from the front."""
    by_blocks = functools.partial(_rolled_by_blocks, places=dict(zip(axes, shifts)))
    form = Form(
        "block_copies",
        [CPU],
        by_blocks,
        lambda x: 2 <= len(axes) <= 3 and x.size > 0,
        least_size=2**16,
    )
    return in_best_form(lambda x: jnp.roll(x, shifts, axes) if axes else x, x, forms=[form])


@gradient_of("_RollBy")
def _roll_by_gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
    return [roll_by(grad, shifts=[-shift for shift in op.attrs["shifts"]], axes=op.attrs["axes"])]


@partly_traced_op("Roll", "axis", traceable=("shift",))
def _roll(input: jax.Array, shift: Sizes, axis: Sizes) -> jax.Array:
    """Moves the elements `shift[i]` places along `axis[i]`, wrapping round at the end."""
    checks.min_rank("input", input, 1)
    shifts, axes = integers("shift", shift), integers("axis", axis)
    check_length("shift", shifts, len(axes), "entry of axis")
    rolled = [checks.axis("axis", each, input.ndim) for each in axes]
    if len(set(rolled)) == len(rolled) and all(isinstance(n, int) for n in (*shifts, *input.shape)):
        return roll_by(input, shifts=shifts, axes=rolled)
    for places, each in zip(shifts, rolled):
        input = jnp.roll(input, places, each)
    return input


def reverse_sequence(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
) -> jax.Array:
    """Reverses the start of each sequence in a batch, and leaves its padding in place.

    Args:
        input: The batch.
        seq_lengths: How many steps to reverse in each example. A length that does not fit raises if
            it is concrete; if it is traced, that example and its gradient are NaN.
        seq_axis: The axis of the steps, which must be given.
        batch_axis: The axis of the examples, by default 0.

    Returns:
        An array like `input`.
    """
    batch_dim = 0 if batch_axis is None else batch_axis
    return _reverse_sequence(input, seq_lengths, seq_dim=seq_axis, batch_dim=batch_dim, name=name)


@checks.public
def reverse_sequence_v1(
    input: TensorLike,
    seq_lengths: TensorLike,
    seq_axis: int | None = None,
    batch_axis: int | None = None,
    name: str | None = None,
    seq_dim: int | None = None,
    batch_dim: int | None = None,
) -> jax.Array:
    """As `reverse_sequence`, where `seq_dim` and `batch_dim` are old names for the axes."""
    time = either(seq_axis=seq_axis, seq_dim=seq_dim)
    batch = either(batch_axis=batch_axis, batch_dim=batch_dim)
    return reverse_sequence(input, seq_lengths, time, batch)


def roll(
    input: TensorLike, shift: TensorLike, axis: TensorLike, name: str | None = None
) -> jax.Array:
    """Moves the elements along one axis or several. Those that leave one end come in at the other.

    Args:
        input: An array of any dtype.
        shift: How far to move, towards higher indices. It is one integer for each axis, and may be
            traced.
        axis: An axis, or a list of them.

    Returns:
        An array like `input`.
    """
    return _roll(input, shift, axis, name=name)
