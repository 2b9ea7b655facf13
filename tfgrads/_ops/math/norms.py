"""Vector and matrix norms, with no overflow on the way and a gradient of zero at zero."""

from __future__ import annotations

import numbers
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, dispatched, gradient_of, one_step, registry
from tfgrads._core.arguments import TensorLike, as_array, checks, either, freeze
from tfgrads._ops._common.numerics import shrink_factor, shrunk, widened
from tfgrads._ops._common.shapes import reduction_axes
from tfgrads._ops._common.squares import shrunk_squares
from tfgrads._ops.math import reductions
from tfgrads._ops.math.division import realdiv
from tfgrads._ops.math.reductions import Axes, max_op, sum_op

_Order = str | float
_EUCLIDEAN = ("euclidean", "fro", 2)


def _integer_norm(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    """Rounds a float estimate down or up, as the exact sum of squares decides."""
    exact = reductions.wrapping_integers(x)
    estimate = jnp.sqrt(jnp.sum(jnp.square(x.astype(float)), axes, keepdims=True))
    nearest = jnp.round(estimate).astype(exact.dtype)
    return nearest - (jnp.sum(exact**2, axes, exact.dtype, keepdims=True) - nearest**2 < 0)


@reductions.reduction_op("EuclideanNorm")
def euclidean_norm_op(input: jax.Array, axis: Axes, *, keep_dims: bool = False) -> jax.Array:
    """sqrt(Σ |x|²) along the axes, in the input's dtype. That of integers is rounded down."""
    checks.numeric("input", input)
    axes = reductions.checked_axes(input, axis, keep_dims)
    if jnp.issubdtype(input.dtype, jnp.integer):
        length = _integer_norm(input, axes)
    else:
        squares, shrink = shrunk_squares([widened(input)], axes=axes)
        length = jnp.sqrt(squares) / shrink
    return (length if keep_dims else length.squeeze(axes)).astype(input.dtype)


@gradient_of("EuclideanNorm")
def _euclidean_norm_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    x = widened(op.inputs[0])
    squares, shrink = shrunk_squares([x], axes=reductions.axes_of(op))
    g = widened(reductions.with_kept_axes(op, grad)).real  # The output's imaginary part is 0.
    is_zero = squares == 0
    scale = jnp.where(is_zero, 0, g / jnp.sqrt(jnp.where(is_zero, 1, squares)))
    return shrunk(x, shrink) * scale, None


def _magnitude(x: jax.Array) -> jax.Array:
    return jnp.where(x == 0, 0, jnp.abs(x))  # JAX gives abs a slope of 1 at zero.


def _power(x: jax.Array, exponent: float) -> jax.Array:
    return jnp.where(x == 0, 0, jnp.where(x == 0, 1, x) ** exponent)


def _p_norm(x: jax.Array, p: float, axes: tuple[int, ...]) -> jax.Array:
    size = _magnitude(x)
    largest = jnp.max(jax.lax.stop_gradient(size), axes, keepdims=True, initial=0)
    unit = jnp.where(jnp.isfinite(largest) & (largest > 0), largest, 1)
    return unit * _power(jnp.sum(_power(_ratio(size, unit), p), axes, keepdims=True), 1 / p)


def _ratio(x: jax.Array, divisor: jax.Array) -> jax.Array:
    """x / divisor, whose gradient would square a divisor that was not shrunk first."""
    shrink = shrink_factor(jnp.abs(divisor))
    return (x * shrink) / (divisor * shrink)


def _measure(x: jax.Array, ord: Any, axes: tuple[int, ...], of_matrix: bool) -> jax.Array:
    """The norm, with the measured axes kept."""
    if of_matrix and ord == 2:
        svd = registry.OPS["Svd"]  # By name, as its family is built on this one.
        singular = svd(jnp.moveaxis(x, axes, (-2, -1)), compute_uv=False).s.real
        return jnp.expand_dims(_largest(_magnitude(singular), (-1,)).squeeze(-1), axes)
    if ord in _EUCLIDEAN:
        return euclidean_norm_op(x, axes, keep_dims=True)
    if ord not in (1, np.inf):
        return _p_norm(x, ord, axes)
    if of_matrix:
        summed, compared = axes if ord == 1 else axes[::-1]
        return _largest(sum_op(_magnitude(x), summed, keep_dims=True), (compared,))
    if ord == 1:
        return sum_op(_magnitude(x), axes, keep_dims=True)
    return _largest(_magnitude(x), axes)


def _largest(sizes: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    largest = max_op(sizes, axes, keep_dims=True)
    return jnp.zeros_like(largest) if sizes.size == 0 else largest


def _checked(tensor: TensorLike, ord: _Order, axis: Any) -> tuple[Any, ...]:
    """The arguments of `_measure`."""
    x, given, order = as_array("tensor", tensor), freeze("axis", axis), freeze("ord", ord)
    of_matrix = isinstance(given, tuple)
    if isinstance(given, tuple) and len(given) != 2:
        raise checks.BadValue(f"axis must be None, one axis or a pair of axes, got {given}.")
    if of_matrix:
        checks.one_of("the ord of a matrix norm", order, (*_EUCLIDEAN, 1, np.inf))
    elif order != "euclidean" and not (isinstance(order, numbers.Real) and float(order) > 0):
        raise checks.BadValue(
            f"the ord of a vector norm must be 'euclidean' or a positive number, got {order!r}."
        )
    (checks.numeric if order in (1, np.inf) else checks.inexact)("tensor", x)
    return x, order, reduction_axes("axis", given, x.ndim), of_matrix


@jax.jit(static_argnums=(1, 2, 3, 4))
@one_step
def _norm(x: jax.Array, ord: Any, axes: tuple[int, ...], of_matrix: bool, keepdims: bool) -> Any:
    length = _measure(widened(x), ord, axes, of_matrix)
    length = length if jnp.iscomplexobj(x) else length.astype(x.dtype)
    return length if keepdims else length.squeeze(axes)


@dispatched("tensor")
@checks.public
def norm(
    tensor: TensorLike,
    ord: _Order = "euclidean",
    axis: Axes | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
) -> jax.Array:
    """The norm of vectors or matrices. Entries that are zero get no gradient from a vector norm.

    Args:
        tensor: Floats or complex numbers; also integers if `ord` is 1 or inf.
        ord: For vectors, "euclidean" or any positive number up to inf. For matrices, "euclidean" or
            "fro" for the norm of the entries, or 1, 2 or inf for an induced norm.
        axis: One axis for vectors, or a pair for matrices. None takes all entries as one vector.
        keepdims: Whether the measured axes stay, with size 1.

    Returns:
        As in TensorFlow, a Euclidean norm of complex numbers is complex, and any other is real.
    """
    checks.flags(keepdims=keepdims or False)
    return _norm(*_checked(tensor, ord, axis), bool(keepdims))


@checks.public
def norm_v1(
    tensor: TensorLike,
    ord: _Order = "euclidean",
    axis: Axes | None = None,
    keepdims: bool | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
) -> jax.Array:
    """`norm`, with `keep_dims` as an old name for `keepdims`."""
    return norm(tensor, ord, axis, either(keepdims=keepdims, keep_dims=keep_dims))


@jax.jit(static_argnums=(1, 2, 3))
@one_step
def _normalize(x: jax.Array, ord: Any, axes: tuple[int, ...], of_matrix: bool) -> Any:
    wide = widened(x)
    length = _measure(wide, ord, axes, of_matrix)
    shrink = shrink_factor(length.real)
    # Unlike `/`, the op keeps the gradient of a masked result at 0 where the length is.
    unit = realdiv(wide * shrink, (length.real * shrink).astype(wide.dtype))
    return unit.astype(x.dtype), length.astype(x.dtype)


@checks.public
def normalize(
    tensor: TensorLike, ord: _Order = "euclidean", axis: Axes | None = None, name: str | None = None
) -> tuple[jax.Array, jax.Array]:
    """`tensor` divided by its `norm`, and that norm with its axes kept. All zeros give NaN.

    Args:
        tensor, ord, axis: As for `norm`.

    Returns:
        The divided array and the norm.
    """
    x, *options = _checked(tensor, ord, axis)
    checks.inexact("tensor", x)
    return _normalize(x, *options)
