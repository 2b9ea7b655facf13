"""Static integers, axes and shapes as arguments, and broadcasting."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks, freeze


def reduction_axes(argument: str, value: Any, rank: int) -> tuple[int, ...]:
    """One axis, several, or None for all, as distinct axes counted from the front."""
    if value is None:
        return tuple(range(rank))
    given = freeze(argument, value)
    listed = given if isinstance(given, tuple) else (given,)
    axes = tuple(checks.axis(argument, axis, rank) for axis in listed)
    if len(set(axes)) < len(axes):
        raise checks.BadValue(f"{argument} must not name an axis twice, got {given}.")
    return axes


Sizes = Sequence[int]


Pairs = Sequence[Sequence[int]]


def integer(argument: str, value: Any, least: float = -math.inf) -> Any:
    """A static integer, which may be symbolic, or come in a list of one as TensorFlow allows."""
    value = freeze(argument, value)
    if isinstance(value, tuple) and len(value) == 1:
        return integer(argument, value[0], least)
    if not jax.export.is_symbolic_dim(value):
        checks.whole_number(argument, value, least)
    return value


def integers(argument: str, value: Any, least: float = -math.inf) -> tuple[Any, ...]:
    """A frozen input as a tuple of integers. Symbolic and traced entries pass unchecked."""
    entries = value if isinstance(value, tuple) else (value,)
    for entry in entries:
        if not isinstance(entry, jax.Array) and not jax.export.is_symbolic_dim(entry):
            checks.whole_number(f"each entry of {argument}", entry, least)
    return entries


def integer_list(argument: str, value: Any, length: int, least: int, reason: str) -> tuple:
    """`integers`, of which there must be so many. `reason` says where the length comes from."""
    if not isinstance(value, tuple) or len(value) != length:
        shown = list(value) if isinstance(value, tuple) else value
        raise checks.BadValue(f"{argument} must have {length} entries, {reason}, got {shown!r}.")
    return integers(argument, value, least)


def as_shape(argument: str, value: Any) -> tuple[int, ...]:
    sizes = freeze(argument, value)
    if not isinstance(sizes, tuple):
        raise checks.BadValue(f"{argument} must be a list of sizes, got {value!r}.")
    return integers(argument, sizes, 0)


def check_length(argument: str, entries: Sequence[Any], count: int, per: str) -> None:
    if len(entries) != count:
        raise checks.BadValue(
            f"{argument} must have one entry for each {per}, so {count}, got {len(entries)}."
        )


def pairs(argument: str, value: Any, count: int, per: str) -> tuple[tuple[int, ...], ...]:
    """A frozen input as `count` pairs of sizes, such as the padding before and after each axis."""
    if not isinstance(value, tuple) or any(
        not isinstance(pair, tuple) or len(pair) != 2 for pair in value
    ):
        raise checks.BadValue(f"{argument} must be a list of [before, after] pairs, got {value}.")
    check_length(argument, value, count, per)
    return tuple(integers(argument, pair, 0) for pair in value)


def common_shape(**shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that all of these broadcast to."""
    try:
        return jnp.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = " and ".join(f"{argument} {tuple(shape)}" for argument, shape in shapes.items())
        raise checks.BadValue(
            f"the shapes must broadcast together, each axis equal or 1, got {listed}."
        ) from None


def summed_to(grad: jax.Array, shape: Sequence[int]) -> jax.Array:
    """Sums the gradient of a broadcast result back to an input's shape, in `grad`'s dtype."""
    added = tuple(range(grad.ndim - len(shape)))
    stretched = [axis for axis, size in enumerate(shape, len(added)) if size != grad.shape[axis]]
    if not added and not stretched:
        return grad
    return jnp.squeeze(jnp.sum(grad, (*added, *stretched), grad.dtype, keepdims=True), added)


def has_entries(x: jax.Array) -> bool:
    """Whether its size is known, and not 0."""
    return isinstance(x.size, int) and x.size > 0


def positions(shape: Sequence[int]) -> jax.Array:
    """Each entry's place in reading order, as uint32. No reshape keeps XLA from splitting it."""
    place = jnp.zeros(shape, np.uint32)
    for axis, size in enumerate(shape):
        place = place * jnp.uint32(size) + jax.lax.broadcasted_iota(np.uint32, shape, axis)
    return place


def along(vector: Any, axis: int, rank: int) -> jax.Array:
    """A vector shaped to broadcast along one axis."""
    return jnp.expand_dims(vector, [other for other in range(rank) if other != axis])


def leading(x: Any, rank: int) -> jax.Array:
    """`x` shaped to broadcast over the first axes of an array of this rank."""
    return jnp.expand_dims(x, range(x.ndim, rank))


def padded(x: jax.Array, widths: Pairs, value: Any = 0) -> jax.Array:
    """Pads the last axes of `x`, one for each pair. A negative width crops."""
    unchanged = [(0, 0, 0)] * (x.ndim - len(widths))
    config = unchanged + [(before, after, 0) for before, after in widths]
    return jax.lax.pad(x, jnp.asarray(value, x.dtype), config)
