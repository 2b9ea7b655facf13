"""The LU decomposition with partial pivoting, and the solver and inverse built on it."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, WithSaved, gradient_of, saved_by
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.indexing import as_indices, nan_unless, spoiled
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops._common.small_products import matmul
from tfgrads._ops.linalg.definition import check_matrices, helper_op, matrix_op
from tfgrads._ops.linalg.elimination import lu_factors, substituted
from tfgrads._ops.linalg.matrices import (
    Pair,
    as_columns,
    check_system,
    dagger,
    has_pivots,
    identity_like,
    or_identity,
    summed_outer,
)
from tfgrads._ops.linalg.triangular import after_forward, triangular_solve_op


def _unit_lower(packed: jax.Array) -> jax.Array:
    return jnp.tril(packed, -1) + identity_like(packed)


def _rows(x: jax.Array, order: jax.Array) -> jax.Array:
    return jnp.take_along_axis(x, order[..., None], -2, mode="clip")


def _undoing(order: jax.Array) -> jax.Array:
    """The inverse of each permutation."""
    size = order.shape[-1]

    def by_search(order: jax.Array) -> jax.Array:
        places = jnp.broadcast_to(jnp.arange(size, dtype=order.dtype), order.shape)
        return sum((jnp.where(order[..., i, None] == places, i, 0) for i in range(size)), 0 * order)

    form = Form("side_by_side", [CPU], by_search, lambda _: size in range(1, 9))
    return in_best_form(lambda order: jnp.argsort(order).astype(order.dtype), order, forms=[form])


@matrix_op("Lu", needs="invertible", outputs=("lu", "p"))
def lu_op(input: jax.Array, *, output_idx_type: Any = np.int32) -> Pair:
    """L and U in one matrix, without L's diagonal of ones, and the p with `input[p] = L @ U`."""
    dtype = jax_dtype("output_idx_type", output_idx_type, "int32", "int64")
    packed, _, order = lu_factors(input)
    return jnp.where(has_pivots(packed), packed, jnp.nan), order.astype(dtype)


@gradient_of("Lu")
def _lu_gradient(op: Operation, grad: jax.Array, _: None) -> jax.Array:
    """De Hoog, Anderssen and Lukas, "Differentiation of matrix functionals" (2011)."""
    packed, order = op.outputs
    valid = has_pivots(packed)
    packed, grad = or_identity(valid, packed), spoiled(grad, valid)
    lower, upper = _unit_lower(packed), jnp.triu(packed)
    middle = jnp.tril(dagger(lower) @ grad, -1) + jnp.triu(grad @ dagger(upper))
    half = triangular_solve_op(lower, middle, adjoint=True)
    return _rows(dagger(triangular_solve_op(upper, dagger(half), lower=False)), _undoing(order))


def solved(packed: jax.Array, order: jax.Array, rhs: jax.Array, adjoint: bool = False) -> jax.Array:
    """A solve with LU factors, in plain JAX. A singular matrix gives NaN."""
    x, restored = as_columns(rhs, packed.shape[:-2])
    if adjoint:
        x = substituted(packed, x, lower=False, adjoint=True)
        x = _rows(substituted(packed, x, lower=True, adjoint=True, unit=True), _undoing(order))
    else:
        x = substituted(packed, _rows(x, order), lower=True, unit=True)
        x = substituted(packed, x, lower=False)
    return restored(jnp.where(has_pivots(packed), x, jnp.nan))


@matrix_op("MatrixSolve", needs="invertible", linear_in=["rhs"])
def solve_op(matrix: jax.Array, rhs: jax.Array, *, adjoint: bool = False) -> WithSaved:
    """Solves `matrix @ x = rhs`, or the adjoint system."""
    checks.flags(adjoint=adjoint)
    check_system("matrix", matrix, matrix.shape[-1], rhs)
    packed, _, order = lu_factors(matrix)
    return WithSaved(solved(packed, order, rhs, adjoint), (packed, order))


@helper_op("_SolveAgain", own_dtype=("order",), linear_in=["rhs"])
def _solve_again(
    matrix: jax.Array, rhs: jax.Array, packed: jax.Array, order: jax.Array, *, adjoint: bool
) -> jax.Array:
    """MatrixSolve with the factors at hand. They count as constants: `matrix` gets the gradient."""
    return solved(packed, order, rhs, adjoint)


@gradient_of("MatrixSolve", "_SolveAgain")
def _solve_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    """Giles, "An extended collection of matrix derivative results" (2008)."""
    (matrix, rhs, *factors), adjoint = op.inputs, op.attrs["adjoint"]
    packed, order = factors or saved_by(op)
    valid = has_pivots(packed)
    x = jnp.where(valid, op.outputs[0], 0)
    grad = after_forward(op, spoiled(grad, valid))
    y = _solve_again(matrix, grad, or_identity(valid, packed), order, adjoint=not adjoint)
    left, right = (x, -y) if adjoint else (-y, x)
    outer = summed_outer(left, right, matrix.shape[:-2])
    return [outer, summed_to(y, rhs.shape), *[None] * len(factors)]


def inverted(matrix: jax.Array, adjoint: bool = False) -> jax.Array:
    """The inverse in plain JAX."""
    packed, _, order = lu_factors(matrix)
    return solved(packed, order, identity_like(matrix), adjoint)


@matrix_op("MatrixInverse", needs="invertible")
def inverse_op(input: jax.Array, *, adjoint: bool = False) -> jax.Array:
    """The inverse of each matrix, or of its adjoint."""
    checks.flags(adjoint=adjoint)
    return inverted(input, adjoint)


@gradient_of("MatrixInverse")
def _inverse_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    """From d(A⁻¹) = -A⁻¹ dA A⁻¹."""
    valid = ~jnp.isnan(op.outputs[0]).any((-2, -1), keepdims=True)
    flipped = dagger(or_identity(valid, op.outputs[0]))
    product = -matmul(matmul(flipped, spoiled(grad, valid)), flipped)
    return dagger(product) if op.attrs["adjoint"] else product


def lu(input: TensorLike, output_idx_type: Any = np.int32, name: str | None = None) -> Pair:
    """Factors each matrix into a lower and an upper triangle, so that `input[p] = L @ U`.

    Args:
        input: Square matrices of floats or complex numbers, [..., M, M].
        output_idx_type: The dtype of `p`, int32 or int64.

    Returns:
        A named tuple of `lu`, which holds L and U without L's diagonal of ones, and the order of
        the rows, `p`.
    """
    return lu_op(input, output_idx_type=output_idx_type, name=name)


def solve(
    matrix: TensorLike, rhs: TensorLike, adjoint: bool = False, name: str | None = None
) -> jax.Array:
    """Solves `matrix @ x = rhs`. A singular matrix raises, or gives NaN if it is traced.

    Args:
        matrix: Square matrices of floats or complex numbers, [..., M, M].
        rhs: The right-hand sides, [..., M, K]. Its batch axes broadcast with those of the matrices.
        adjoint: Uses the conjugate transpose of each matrix in its place.

    Returns:
        The solutions x, [..., M, K].
    """
    return solve_op(matrix, rhs, adjoint=adjoint, name=name)


def inv(input: TensorLike, adjoint: bool = False, name: str | None = None) -> jax.Array:
    """The inverse of each matrix, or of its adjoint. A singular one raises, or is NaN if traced.

    Args:
        input: Square matrices of floats or complex numbers, [..., M, M].
        adjoint: Uses the conjugate transpose of each matrix in its place.

    Returns:
        Matrices like `input`.
    """
    return inverse_op(input, adjoint=adjoint, name=name)


def _checked_order(perm: TensorLike, packed: jax.Array) -> tuple[jax.Array, Any]:
    """`perm` as an array, and whether each of its rows is a permutation."""
    check_matrices(True, lower_upper=packed)
    order, size = as_indices("perm", as_array("perm", perm)), packed.shape[-1]
    checks.shape("perm", order, packed.shape[:-1], "one entry for each row of lower_upper")
    if (known := checks.concrete(perm)) is None:
        in_turn = jnp.broadcast_to(jnp.arange(size, dtype=order.dtype), order.shape)
        return order, (jnp.sort(order) == in_turn).all(-1)[..., None, None]
    if (np.sort(known) != np.arange(size)).any():
        raise checks.BadValue(f"perm must hold permutations of range({size}), got {known}.")
    return order, True


@checks.public
def lu_solve(
    lower_upper: TensorLike,
    perm: TensorLike,
    rhs: TensorLike,
    validate_args: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Solves `a @ x = rhs`, given `lower_upper, perm = lu(a)`.

    Args:
        lower_upper, perm: What `lu` returned.
        rhs: The right-hand sides, [..., M, K]. Its batch axes broadcast with those of the matrices.
        validate_args: It is ignored, since arguments are always validated.

    Returns:
        The solutions x, [..., M, K].
    """
    packed, b = as_arrays(lower_upper=lower_upper, rhs=rhs)
    order, valid = _checked_order(perm, packed)
    check_matrices(True, lower_upper=packed, rhs=b)
    check_system("lower_upper", packed, packed.shape[-1], b)
    packed, (x, restored) = widened(packed), as_columns(widened(b), packed.shape[:-2])
    x = triangular_solve_op(_unit_lower(packed), _rows(x, order))
    x = triangular_solve_op(packed, x, lower=False)
    return restored(nan_unless(valid, x)).astype(b.dtype)


@checks.public
def lu_matrix_inverse(
    lower_upper: TensorLike, perm: TensorLike, validate_args: bool = False, name: str | None = None
) -> jax.Array:
    """The inverse of `a`, given `lower_upper, perm = lu(a)`.

    Args:
        lower_upper, perm: What `lu` returned.
        validate_args: It is ignored, since arguments are always validated.

    Returns:
        Matrices like `lower_upper`.
    """
    packed = as_array("lower_upper", lower_upper)
    check_matrices(True, lower_upper=packed)
    return lu_solve(packed, perm, identity_like(packed))


@checks.public
def lu_reconstruct(
    lower_upper: TensorLike, perm: TensorLike, validate_args: bool = False, name: str | None = None
) -> jax.Array:
    """The matrix `a`, given `lower_upper, perm = lu(a)`.

    Args:
        lower_upper, perm: What `lu` returned.
        validate_args: It is ignored, since arguments are always validated.

    Returns:
        Matrices like `lower_upper`.
    """
    packed = as_array("lower_upper", lower_upper)
    order, valid = _checked_order(perm, packed)
    wide = widened(packed)
    product = jnp.matmul(_unit_lower(wide), jnp.triu(wide), precision="highest")
    return nan_unless(valid, _rows(product, _undoing(order))).astype(packed.dtype)
