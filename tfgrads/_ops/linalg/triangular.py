"""Triangular systems, and the Cholesky decomposition."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import TensorLike, as_arrays, checks
from tfgrads._forms import after
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops._common.small_products import matmul
from tfgrads._ops.linalg.definition import check_matrices, matrix_op
from tfgrads._ops.linalg.elimination import cholesky_factor, substituted
from tfgrads._ops.linalg.matrices import (
    Pair,
    as_columns,
    check_system,
    dagger,
    has_pivots,
    hermitian_from_lower,
    or_identity,
    summed_outer,
)


def after_forward(op: Operation, grad: jax.Array) -> jax.Array:
    """A batch in LAPACK blocks a thread of XLA's. Two at once would deadlock two cores."""
    return after(op.outputs[0], grad) if op.inputs[0].ndim > 2 else grad


@matrix_op("MatrixTriangularSolve", needs="invertible", linear_in=["rhs"])
def triangular_solve_op(
    matrix: jax.Array, rhs: jax.Array, *, lower: bool = True, adjoint: bool = False
) -> jax.Array:
    """Solves `matrix @ x = rhs`, or the adjoint system, reading one triangle of `matrix`."""
    checks.flags(lower=lower, adjoint=adjoint)
    check_system("matrix", matrix, matrix.shape[-1], rhs)
    columns, restored = as_columns(rhs, matrix.shape[:-2])
    x = substituted(matrix, columns, bool(lower), bool(adjoint))
    return restored(jnp.where(has_pivots(matrix), x, jnp.nan))


@gradient_of("MatrixTriangularSolve")
def _triangular_solve_gradient(op: Operation, grad: jax.Array) -> Pair:
    """Giles, "An extended collection of matrix derivative results" (2008), on one triangle."""
    (matrix, rhs), lower, adjoint = op.inputs, op.attrs["lower"], op.attrs["adjoint"]
    valid = has_pivots(matrix)
    x = jnp.where(valid, op.outputs[0], 0)
    grad = after_forward(op, spoiled(grad, valid))
    y = triangular_solve_op(or_identity(valid, matrix), grad, lower=lower, adjoint=not adjoint)
    left, right = (x, -y) if adjoint else (-y, x)
    outer = summed_outer(left, right, matrix.shape[:-2])
    return jnp.tril(outer) if lower else jnp.triu(outer), summed_to(y, rhs.shape)


@matrix_op("Cholesky", needs="positive definite")
def cholesky_op(input: jax.Array) -> jax.Array:
    """The lower triangular L with L Lᴴ = `input`, of which only the lower triangle is read."""
    factor = cholesky_factor(hermitian_from_lower(input))
    return jnp.where(has_pivots(factor), factor, jnp.nan)


@gradient_of("Cholesky")
def _cholesky_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    valid = has_pivots(op.outputs[0])
    return cholesky_grad_op(or_identity(valid, op.outputs[0]), spoiled(grad, valid))


@matrix_op("CholeskyGrad", gradient="derived", linear_in=["grad"])
def cholesky_grad_op(l: jax.Array, grad: jax.Array) -> jax.Array:  # noqa: E741
    """The Hermitian gradient of the matrix whose Cholesky factor `l` has the gradient `grad`.

    See Murray, "Differentiation of the Cholesky decomposition" (2016).
    """
    checks.shape("grad", grad, l.shape, "like l")
    middle = hermitian_from_lower(matmul(dagger(jnp.tril(l)), jnp.tril(grad)))
    half = triangular_solve_op(l, middle, adjoint=True)
    whole = triangular_solve_op(l, dagger(half), adjoint=True)
    return (whole + dagger(whole)) / 4


def cholesky(input: TensorLike, name: str | None = None) -> jax.Array:
    """The lower triangular L with L Lᴴ = `input`, of which only the lower triangle is read.

    The gradient is Hermitian, as in TensorFlow. A matrix that is not positive definite raises, or
    gives NaN if it is traced.

    Args:
        input: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        Matrices like `input`.
    """
    return cholesky_op(input, name=name)


def triangular_solve(
    matrix: TensorLike,
    rhs: TensorLike,
    lower: bool = True,
    adjoint: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Solves `matrix @ x = rhs`, reading only one triangle of `matrix`.

    Args:
        matrix: Square matrices of floats or complex numbers, [..., M, M].
        rhs: The right-hand sides, [..., M, K]. Its batch axes broadcast with those of the matrices.
        lower: Whether to read the lower triangle, or else the upper.
        adjoint: Uses the conjugate transpose of each matrix in its place.

    Returns:
        The solutions x, [..., M, K].
    """
    return triangular_solve_op(matrix, rhs, lower=lower, adjoint=adjoint, name=name)


@checks.public
def cholesky_solve(chol: TensorLike, rhs: TensorLike, name: str | None = None) -> jax.Array:
    """Solves `a @ x = rhs`, given `chol = cholesky(a)`.

    Args:
        chol: What `cholesky` returned.
        rhs: The right-hand sides, [..., M, K]. Its batch axes broadcast with those of the matrices.

    Returns:
        The solutions x, [..., M, K].
    """
    factor, b = as_arrays(chol=chol, rhs=rhs)
    check_matrices(True, chol=factor, rhs=b)
    check_system("chol", factor, factor.shape[-1], b)
    factor = widened(factor)
    half = triangular_solve_op(factor, widened(b))
    return triangular_solve_op(factor, half, adjoint=True).astype(b.dtype)
