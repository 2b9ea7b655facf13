"""Shapes and permutations, as NumPy arrays that stay concrete under `jax.jit`."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import OpFunction, builtin_op, output_tuple
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze, shape_of
from tfgrads._ops._common.dtypes import host_dtype
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.shapes import as_shape, common_shape, integers
from tfgrads._ops.array.joining import joined_axis


def _host_op(function: Callable[..., Any]) -> OpFunction:
    return builtin_op(function.__name__, on_host=True, gradient="none")(function)


def _on_host(sizes: Any, out_type: Any) -> np.ndarray:
    """Sizes as an array; one of objects if it has to hold a symbolic size of `jax.export`."""
    dtype = host_dtype("out_type", out_type)
    if dtype.kind not in "iu":
        raise checks.BadType(f"out_type must be an integer dtype, got {dtype}.")
    entries = jax.tree.leaves(sizes)
    if any(map(jax.export.is_symbolic_dim, entries)):
        return np.array(sizes, object)
    if max(entries, default=0) > np.iinfo(dtype).max:
        raise checks.BadValue(f"out_type must be wide enough for {sizes}, got {dtype}.")
    return np.array(sizes, dtype)


def _dtype_like(value: Any) -> type:
    return np.int64 if getattr(value, "dtype", None) == np.int64 else np.int32


def _shape(argument: str, value: Any) -> tuple[int, ...]:
    return shape_of(value if hasattr(value, "shape") else as_array(argument, value))


def _sizes(argument: str, value: Any) -> tuple[int, ...]:
    return integers(argument, freeze(argument, value), least=0)


def _nonempty_list(argument: str, values: Any) -> None:
    if not isinstance(values, list | tuple | np.ndarray) or not len(values):
        raise checks.BadType(f"{argument} must be a list of one or more, got {values!r:.80}.")


@_host_op
def Shape(input: TensorLike, *, out_type: Any = np.int32, name: str | None = None) -> np.ndarray:
    """The shape of `input`, as a NumPy vector."""
    return _on_host(_shape("input", input), out_type)


@_host_op
def ShapeN(
    input: Sequence[TensorLike], *, out_type: Any = np.int32, name: str | None = None
) -> list[np.ndarray]:
    """The shape of each array in a list, as NumPy vectors."""
    _nonempty_list("input", input)
    return [_on_host(_shape(f"input[{i}]", x), out_type) for i, x in enumerate(input)]


@_host_op
def Size(input: TensorLike, *, out_type: Any = np.int32, name: str | None = None) -> np.ndarray:
    """The number of elements of `input`, as a NumPy array of rank 0."""
    return _on_host(math.prod(_shape("input", input)), out_type)


@_host_op
def Rank(input: TensorLike, *, name: str | None = None) -> np.ndarray:
    """The number of axes of `input`, as a NumPy array of rank 0."""
    return _on_host(len(_shape("input", input)), np.int32)


@_host_op
def BroadcastArgs(s0: TensorLike, s1: TensorLike, *, name: str | None = None) -> np.ndarray:
    """The shape that two concrete shapes broadcast to, as a NumPy vector."""
    return _on_host(common_shape(s0=_sizes("s0", s0), s1=_sizes("s1", s1)), _dtype_like(s0))


@_host_op
def BroadcastGradientArgs(s0: Any, s1: Any, *, name: str | None = None) -> tuple[Any, Any]:
    """The axes over which to sum a gradient, for each of two shapes that were broadcast together.

    Equal shapes give no axes. Otherwise both are padded with leading ones to one rank, and each
    result lists all the axes where its shape has size 1. The shapes must be concrete. The results
    are NumPy arrays even under `jax.jit`, so they can be passed as `axis`.
    """
    shapes = as_shape("s0", s0), as_shape("s1", s1)
    rank = len(common_shape(s0=shapes[0], s1=shapes[1]))

    def axes(shape: tuple[int, ...]) -> np.ndarray:
        padded = () if shapes[0] == shapes[1] else (1,) * (rank - len(shape)) + shape
        return np.array([axis for axis, size in enumerate(padded) if size == 1], _dtype_like(s0))

    return output_tuple("r0", "r1")(*map(axes, shapes))


@_host_op
def ConcatOffset(
    concat_dim: int, shape: Sequence[TensorLike], *, name: str | None = None
) -> list[np.ndarray]:
    """Where arrays of these concrete shapes start in their concatenation, as NumPy vectors."""
    _nonempty_list("shape", shape)
    shapes = [_sizes(f"shape[{i}]", sizes) for i, sizes in enumerate(shape)]
    axis = joined_axis("concat_dim", concat_dim, "shape", shapes)
    starts = itertools.accumulate((sizes[axis] for sizes in shapes[:-1]), initial=0)
    axes, dtype = range(len(shapes[0])), _dtype_like(shape[0])
    return [_on_host([start if a == axis else 0 for a in axes], dtype) for start in starts]


@_host_op
def InvertPermutation(x: TensorLike, *, name: str | None = None) -> Any:
    """The permutation that undoes `x`; see `math.invert_permutation`."""
    if len(shape_of(x)) != 1:
        raise checks.BadValue(f"x must have rank 1, got shape {shape_of(x)}.")
    if checks.are_unknown(x):
        traced = as_array("x", x)
        checks.integer("x", traced)
        places = jnp.arange(traced.size, dtype=np.int32)
        order = scattered(jnp.full_like(places, -1), as_indices("x", traced), places, "max")
        return jnp.where((order >= 0).all(), order, -1).astype(traced.dtype)
    entries = _sizes("x", x)
    if sorted(entries) != list(range(len(entries))):
        raise checks.BadValue(
            f"x must hold each number in [0, {len(entries)}) once, got {entries!r:.80}."
        )
    return np.argsort(entries).astype(_dtype_like(x))


def shape(input: TensorLike, out_type: Any = None, name: str | None = None) -> np.ndarray:
    """The size of each axis of an array.

    Args:
        input: An array of any dtype.
        out_type: The result's integer dtype, by default int32.

    Returns:
        A NumPy vector, even under `jax.jit`, so it can serve as another op's shape.
    """
    return Shape(input, out_type=np.int32 if out_type is None else out_type, name=name)


def shape_v1(input: TensorLike, name: str | None = None, out_type: Any = None) -> np.ndarray:
    """As `shape`, with TensorFlow 1's order of arguments."""
    return shape(input, out_type, name)


def shape_n(
    input: Sequence[TensorLike], out_type: Any = np.int32, name: str | None = None
) -> list[np.ndarray]:
    """The shape of each array in a list.

    Args:
        input: A list of arrays.
        out_type: The result's integer dtype, by default int32.

    Returns:
        A list of NumPy vectors, even under `jax.jit`.
    """
    return ShapeN(input, out_type=out_type, name=name)


def size(input: TensorLike, out_type: Any = None, name: str | None = None) -> np.ndarray:
    """The number of elements of an array.

    Args:
        input: An array of any dtype.
        out_type: The result's integer dtype, by default int32.

    Returns:
        A NumPy scalar, even under `jax.jit`.
    """
    return Size(input, out_type=np.int32 if out_type is None else out_type, name=name)


def size_v1(input: TensorLike, name: str | None = None, out_type: Any = None) -> np.ndarray:
    """As `size`, with TensorFlow 1's order of arguments."""
    return size(input, out_type, name)


def rank(input: TensorLike, name: str | None = None) -> np.ndarray:
    """The number of axes of an array.

    Args:
        input: An array of any dtype.

    Returns:
        A NumPy scalar, even under `jax.jit`.
    """
    return Rank(input, name=name)


def broadcast_dynamic_shape(shape_x: TensorLike, shape_y: TensorLike) -> np.ndarray:
    """The shape that two concrete shapes broadcast to.

    Args:
        shape_x, shape_y: Vectors of sizes.

    Returns:
        A NumPy vector of sizes.
    """
    return BroadcastArgs(shape_x, shape_y)


@checks.public
def broadcast_static_shape(shape_x: Any, shape_y: Any) -> tuple[int | None, ...] | None:
    """The shape that two shapes broadcast to, where some sizes may be unknown.

    Args:
        shape_x, shape_y: Sequences of sizes. None stands for an unknown size, or for a shape of
            unknown rank.

    Returns:
        A tuple of sizes, or None if a rank is unknown.
    """
    if shape_x is None or shape_y is None:
        return None
    sizes = []
    for pair in itertools.zip_longest([*shape_x][::-1], [*shape_y][::-1], fillvalue=1):
        if len(known := {*pair} - {1, None}) > 1:
            raise checks.BadValue(f"shape_x {shape_x} and shape_y {shape_y} do not broadcast.")
        sizes.append(known.pop() if known else None if None in pair else 1)
    return (*sizes[::-1],)


def invert_permutation(x: TensorLike, name: str | None = None) -> Any:
    """The permutation `y` with `y[x[i]] == i`.

    A concrete `x` gives a NumPy vector even under `jax.jit`, and raises if it is no permutation. A
    traced one that is none gives -1 throughout.

    Args:
        x: A vector that holds each of the integers below its length once.

    Returns:
        A vector like `x`.
    """
    return InvertPermutation(x, name=name)
