"""Joining arrays along an axis, and taking them apart again."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze, shape_of
from tfgrads._jax import tracing
from tfgrads._jax.tracing import any_traced
from tfgrads._ops._common.linear import layout_op
from tfgrads._ops._common.shapes import Sizes, check_length, integer, integers
from tfgrads._ops.array.identity import identity


def joined_axis(argument: str, axis: Any, owner: str, shapes: Sequence[Sizes]) -> int:
    """The axis, counted from the front, once the shapes are seen to differ in no other."""
    first = tuple(shapes[0])
    if not first:
        raise checks.BadValue(f"{owner}[0] must have rank 1 or more, got shape (). Use stack.")
    along = checks.axis(argument, integer(argument, axis), len(first))
    for i, shape in enumerate(shapes):
        if len(shape) != len(first) or (*shape[:along], first[along], *shape[along + 1 :]) != first:
            raise checks.BadValue(
                f"{owner}[{i}] must match {owner}[0] {first} except in axis {along}, got {shape}."
            )
    return along


def _check_dtypes(values: Sequence[jax.Array]) -> None:
    checks.same_dtype(**{f"values[{i}]": x for i, x in enumerate(values)})


def _concatenated(values: list[jax.Array], argument: str, axis: int) -> jax.Array:
    _check_dtypes(values)
    return jnp.concatenate(values, joined_axis(argument, axis, "values", [x.shape for x in values]))


@layout_op("Concat", "concat_dim", list_inputs=("values",))
def _concat(concat_dim: int, values: list[jax.Array]) -> jax.Array:
    """Joins arrays along an axis that they already have."""
    return _concatenated(values, "concat_dim", concat_dim)


@layout_op("ConcatV2", "axis", list_inputs=("values",))
def _concat_v2(values: list[jax.Array], axis: int) -> jax.Array:
    """Joins arrays along an axis that they already have."""
    return _concatenated(values, "axis", axis)


@layout_op("Pack", list_inputs=("values",))
def _pack(values: list[jax.Array], *, axis: int = 0) -> jax.Array:
    """Stacks arrays of one shape along a new axis."""
    _check_dtypes(values)
    for i, x in enumerate(values):
        checks.shape(f"values[{i}]", x, values[0].shape, "like values[0]")
    return jnp.stack(values, checks.axis("axis", axis, values[0].ndim + 1))


def _axis_of(value: jax.Array, axis: Any) -> int:
    checks.min_rank("value", value, 1)
    return checks.axis("axis", integer("axis", axis), value.ndim)


@layout_op("Unpack", list_output=True)
def _unpack(value: jax.Array, *, num: int, axis: int = 0) -> tuple[jax.Array, ...]:
    """The `num` slices of `value` along an axis, each without that axis."""
    axis = _axis_of(value, axis)
    checks.whole_number("num", num, 0)
    if num != value.shape[axis]:
        raise checks.BadValue(
            f"num must be the size of axis {axis} of value {value.shape}, got {num}."
        )
    return jnp.unstack(value, axis=axis) if num else ()


@layout_op("Split", "axis", list_output=True)
def _split(axis: int, value: jax.Array, *, num_split: int) -> Sequence[jax.Array]:
    """Cuts `value` into `num_split` equal parts along an axis."""
    axis = _axis_of(value, axis)
    checks.whole_number("num_split", num_split, 1)
    if value.shape[axis] % num_split != 0:
        raise checks.BadValue(
            f"num_split must divide axis {axis} of value {value.shape}, got {num_split}."
        )
    return jax.lax.split(value, [value.shape[axis] // num_split] * num_split, axis)


@layout_op("SplitV", "size_splits", "axis", list_output=True)
def _split_v(
    value: jax.Array, size_splits: Sizes, axis: int, *, num_split: int
) -> Sequence[jax.Array]:
    """Cuts `value` into parts of the given sizes along an axis. One may be -1, for the rest."""
    axis = _axis_of(value, axis)
    checks.whole_number("num_split", num_split, 1)
    sizes = list(integers("size_splits", size_splits, least=-1))
    check_length("size_splits", sizes, num_split, "of the num_split parts")
    rest = value.shape[axis] - sum(n for n in sizes if n != -1)
    if sizes.count(-1) > 1 or (rest < 0 if -1 in sizes else rest != 0):
        raise checks.BadValue(
            f"size_splits must add up to axis {axis} of value {value.shape}, with at most one -1 "
            f"for the rest, got {size_splits}."
        )
    return jax.lax.split(value, [rest if n == -1 else n for n in sizes], axis)


def _as_shape(parts: Any, rank: int, axis: Any) -> Any:
    """The NumPy vector that these pieces of a shape make, if jit would trace it; or else None."""

    def holds_sizes(x: Any) -> bool:
        if isinstance(x, np.ndarray | np.generic):
            return x.dtype in (np.int32, np.int64, object)
        return type(x) is int or jax.export.is_symbolic_dim(x)

    leaves = jax.tree.leaves(parts)
    if not (leaves and isinstance(parts, list | tuple) and all(map(holds_sizes, leaves))):
        return None
    if any(len(shape_of(x)) != rank for x in parts) or any_traced(axis) or axis not in (0, -1):
        return None
    if not tracing.is_compiling():
        return None
    joined = np.hstack([np.asarray(x) for x in parts])
    wide = any(getattr(x, "dtype", None) == np.int64 for x in leaves)
    return joined if joined.dtype == object or wide else joined.astype(np.int32)


def concat(values: Sequence[TensorLike], axis: int, name: str | None = "concat") -> jax.Array:
    """Joins arrays along an axis that they already have.

    Under `jax.jit`, Python or NumPy vectors of integers give a NumPy vector, so that
    `concat([shape(x)[:-1], [2, -1]], 0)` can serve as a shape.

    Args:
        values: A list of arrays of one dtype. Their shapes may differ only along `axis`.
        axis: The concrete axis to join along.

    Returns:
        One array, whose size along `axis` is the sum of theirs.
    """
    if not isinstance(values, list | tuple):
        return identity(values, name=name)
    # An empty list has no dtype to match the others'.
    parts = [x for x in values if not isinstance(x, list | tuple) or x] or values
    shape = _as_shape(parts, 1, axis)
    return _concat_v2(parts, axis, name=name) if shape is None else shape


def stack(values: Sequence[TensorLike], axis: int = 0, name: str | None = "stack") -> jax.Array:
    """Stacks arrays of one shape along a new axis. Like `concat`, it can make a shape under jit.

    Args:
        values: A list of arrays of one shape and dtype.
        axis: The position of the new axis in the result.

    Returns:
        An array with one more axis, of size `len(values)`.
    """
    shape = _as_shape(values, 0, axis)
    return _pack(values, axis=axis, name=name) if shape is None else shape


def parallel_stack(values: Sequence[TensorLike], name: str | None = "parallel_stack") -> jax.Array:
    """Stacks arrays of one shape along a new first axis.

    Args:
        values: A list of arrays of one shape and dtype.

    Returns:
        An array of shape [len(values), ...].
    """
    return stack(values, 0, name)


@checks.public
def unstack(
    value: TensorLike, num: int | None = None, axis: int = 0, name: str | None = "unstack"
) -> list[jax.Array]:
    """The slices of `value` along an axis, each without that axis.

    Args:
        value: An array with one axis or more.
        num: The size of that axis, which is only checked.
        axis: The axis to take apart.

    Returns:
        A list with an array for each position along `axis`.
    """
    x = as_array("value", value)
    return _unpack(x, num=x.shape[_axis_of(x, axis)] if num is None else num, axis=axis)


@checks.public
def split(
    value: TensorLike,
    num_or_size_splits: TensorLike,
    axis: int = 0,
    num: int | None = None,
    name: str | None = "split",
) -> list[jax.Array]:
    """Cuts `value` into parts along an axis.

    Args:
        value: The array to cut.
        num_or_size_splits: A number of equal parts, or a list of their sizes, where one may be -1
            for the rest.
        axis: The axis to cut.
        num: The length of that list, which is only checked.

    Returns:
        A list of the parts.
    """
    parts = freeze("num_or_size_splits", num_or_size_splits)
    if isinstance(parts, tuple):
        return _split_v(value, parts, axis, num_split=len(parts) if num is None else num)
    return _split(axis, value, num_split=parts)
