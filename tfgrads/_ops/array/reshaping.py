"""Ops that keep every element, and change at most the shape or the order of the axes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, as_function, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks, either
from tfgrads._ops._common.linear import layout_op
from tfgrads._ops._common.shapes import Sizes, check_length, integer, integers, reduction_axes


@as_function
@layout_op("Reshape", "shape")
def reshape(tensor: jax.Array, shape: Sizes) -> jax.Array:
    """The elements of `tensor`, in row-major order, in a new shape.

    Args:
        tensor: An array of any dtype.
        shape: The concrete new shape. One size may be -1, which is then inferred.

    Returns:
        An array of that shape.
    """
    sizes = list(integers("shape", shape, least=-1))
    if sizes.count(-1) > 1:
        raise checks.BadValue(f"shape may have only one size of -1, got {shape}.")
    if -1 in sizes:
        # Beside a 0 any size would fit. TensorFlow leaves the zeros out on both sides.
        whole = math.prod(n for n in tensor.shape if n != 0 or 0 not in sizes)
        sizes[sizes.index(-1)] = whole // math.prod(n for n in sizes if n not in (0, -1))
    if math.prod(sizes) != tensor.size:
        raise checks.BadValue(
            f"shape must hold the {tensor.size} elements of tensor {tensor.shape}, got {shape}."
        )
    return tensor.reshape(sizes)


@as_function
@layout_op("ExpandDims", "axis")
def expand_dims(input: jax.Array, axis: int) -> jax.Array:
    """Inserts an axis of size 1, which becomes axis `axis` of the result.

    Args:
        input: An array of any dtype.
        axis: The position of the new axis. A negative one counts from the end of the result.

    Returns:
        The same elements, with one more axis.
    """
    return jnp.expand_dims(input, checks.axis("axis", integer("axis", axis), input.ndim + 1))


@layout_op("Squeeze")
def _squeeze(input: jax.Array, *, axis: Sizes = ()) -> jax.Array:
    """Removes the listed axes, which must have size 1, or if none is listed all those that do."""
    axes = {checks.axis("axis", a, input.ndim) for a in integers("axis", axis)}
    if any(input.shape[a] != 1 for a in axes):
        raise checks.BadValue(f"axis must name axes of size 1 in input {input.shape}, got {axis}.")
    return jnp.squeeze(input, sorted(axes) or [a for a, n in enumerate(input.shape) if n == 1])


def _permuted(x: jax.Array, perm: Sizes) -> jax.Array:
    axes = integers("perm", perm)
    check_length("perm", axes, x.ndim, f"axis of x {x.shape}")
    return x.transpose(reduction_axes("perm", axes, x.ndim))


@layout_op("Transpose", "perm")
def _transpose(x: jax.Array, perm: Sizes) -> jax.Array:
    """Permutes the axes: axis `i` of the result is axis `perm[i]` of `x`."""
    return _permuted(x, perm)


@layout_op("ConjugateTranspose", "perm")
def _conjugate_transpose(x: jax.Array, perm: Sizes) -> jax.Array:
    """Permutes the axes as Transpose does, and takes the complex conjugate."""
    return _permuted(jnp.conj(x) if jnp.iscomplexobj(x) else x, perm)


@layout_op("EnsureShape")
def _ensure_shape(input: jax.Array, *, shape: Sequence[int | None] | None) -> jax.Array:
    """Returns `input` if it has this shape. None or -1 matches any size, and None any shape."""
    if shape is None:
        return input
    if not isinstance(shape, tuple):
        raise checks.BadType(f"shape must be a list of sizes or None, got {shape!r}.")
    if len(shape) != input.ndim or any(n not in (None, -1, m) for n, m in zip(shape, input.shape)):
        raise checks.BadValue(f"input must have shape {shape}, got {input.shape}.")
    return input


@layout_op("Snapshot")
def _snapshot(input: jax.Array) -> jax.Array:
    """Returns `input`. JAX's arrays never change, so there is nothing to copy."""
    return input


@builtin_op("IdentityN", list_inputs=("input",), own_dtype=("input",), list_output=True)
def _identity_n(input: list[jax.Array]) -> list[jax.Array]:
    """Returns a list of arrays as it is."""
    return input


def identity_n(input: Sequence[TensorLike], name: str | None = None) -> list[jax.Array]:
    """Returns a list of arrays as it is. An override on it sees all their gradients at once.

    Args:
        input: A list of arrays.

    Returns:
        A list of the same values.
    """
    return _identity_n(input, name=name)


@gradient_of("IdentityN")
def _identity_n_gradient(op: Operation, *grads: Any) -> tuple[Any, ...]:
    return grads


@checks.public
def expand_dims_v1(
    input: TensorLike, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> jax.Array:
    """As `expand_dims`, where `dim` is an old name for `axis`."""
    return expand_dims(input, either(axis=axis, dim=dim))


def squeeze(
    input: TensorLike, axis: TensorLike | None = None, name: str | None = None
) -> jax.Array:
    """Removes axes of size 1.

    Args:
        input: An array of any dtype.
        axis: An axis or a list of them, each of size 1. By default, all that have size 1.

    Returns:
        The same elements, with fewer axes.
    """
    return _squeeze(input, axis=() if axis is None else axis, name=name)


@checks.public
def squeeze_v1(
    input: TensorLike,
    axis: TensorLike | None = None,
    name: str | None = None,
    squeeze_dims: TensorLike | None = None,
) -> jax.Array:
    """As `squeeze`, where `squeeze_dims` is an old name for `axis`."""
    return squeeze(input, either(axis=axis, squeeze_dims=squeeze_dims))


@checks.public
def transpose(
    a: TensorLike,
    perm: TensorLike | None = None,
    conjugate: bool = False,
    name: str | None = "transpose",
) -> jax.Array:
    """Puts the axes of an array in another order.

    Args:
        a: An array of any dtype.
        perm: A concrete permutation of the axes. By default they are reversed.
        conjugate: Whether to conjugate complex numbers too.

    Returns:
        An array whose axis `i` is axis `perm[i]` of `a`.
    """
    checks.flags(conjugate=conjugate)
    x = as_array("a", a)
    op = _conjugate_transpose if conjugate and jnp.iscomplexobj(x) else _transpose
    return op(x, tuple(range(x.ndim))[::-1] if perm is None else perm)


def transpose_v1(
    a: TensorLike,
    perm: TensorLike | None = None,
    name: str | None = "transpose",
    conjugate: bool = False,
) -> jax.Array:
    """As `transpose`, with TensorFlow 1's order of arguments."""
    return transpose(a, perm, conjugate, name)


def _swap_last_axes(argument: str, value: TensorLike, conjugate: bool) -> jax.Array:
    x = as_array(argument, value)
    checks.min_rank(argument, x, 2)
    return transpose(x, (*range(x.ndim - 2), x.ndim - 1, x.ndim - 2), conjugate, None)


@checks.public
def matrix_transpose(
    a: TensorLike, name: str | None = "matrix_transpose", conjugate: bool = False
) -> jax.Array:
    """Swaps the last two axes of `a`, and conjugates it if asked.

    Args:
        a: An array with two axes or more.
        conjugate: Whether to conjugate complex numbers too.

    Returns:
        The transpose of each matrix.
    """
    return _swap_last_axes("a", a, conjugate)


@checks.public
def adjoint(matrix: TensorLike, name: str | None = None) -> jax.Array:
    """The conjugate transpose of each matrix in the last two axes.

    Args:
        matrix: An array with two axes or more.

    Returns:
        An array with the last two axes swapped.
    """
    return _swap_last_axes("matrix", matrix, conjugate=True)


def ensure_shape(
    x: TensorLike, shape: Sequence[int | None] | None, name: str | None = None
) -> jax.Array:
    """Returns `x`, and raises a ValueError unless it has this shape.

    Args:
        x: An array of any dtype.
        shape: A size for each axis. None matches any size.

    Returns:
        `x`, unchanged.
    """
    return _ensure_shape(x, shape=shape, name=name)
