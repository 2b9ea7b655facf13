"""Linear least squares, by QR rather than the normal equations, which lose half the digits."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, conjugate, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._forms import guarded
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops.linalg.definition import helper_op, matrix_op
from tfgrads._ops.linalg.elimination import substituted
from tfgrads._ops.linalg.matrices import (
    Pair,
    as_columns,
    check_system,
    column_norms,
    combined_norms,
    dagger,
    diagonal,
    epsilon,
    has_pivots,
    identity_like,
    is_tall,
    or_identity,
)
from tfgrads._ops.linalg.pseudo_inverse import pseudo_inverse
from tfgrads._ops.linalg.qr import factored
from tfgrads._ops.linalg.triangular import cholesky_grad_op, cholesky_solve


def _rounding(matrix: jax.Array) -> jax.Array:
    """The most that QR leaves of a column that depends on the others, relative to its length."""
    short, long = jnp.minimum(*matrix.shape[-2:]), jnp.maximum(*matrix.shape[-2:])
    return epsilon(matrix) * jnp.maximum(short, 2 * jnp.sqrt(long))


def _refined_qr(tall: jax.Array, q: jax.Array, r: jax.Array, is_sure: jax.Array) -> Pair:
    """A second pass takes out the rounding of long sums, and leaves only that of the entries."""
    inverse = substituted(r, identity_like(r), lower=False)
    again, correction = factored(tall @ inverse)
    left = jnp.abs(diagonal(correction))[..., None, :]
    valid = (left > 8 * epsilon(r) * combined_norms(r, inverse)).all(-1, keepdims=True)
    refined = jnp.where(valid, correction @ r, jnp.nan)
    return jnp.where(is_sure, q, again), jnp.where(is_sure, r, refined)


def _regularised_qr(tall: jax.Array, weight: jax.Array) -> Pair:
    """q and r with `tall = q r` and rᴴ r = tallᴴ tall + weight I. r is NaN if it is singular."""
    rows, columns = tall.shape[-2:]
    ridge = jnp.sqrt(weight) * identity_like(tall[..., :columns, :])
    stacked = jnp.concatenate([tall, ridge], -2)
    q, r = factored(stacked)
    least = jnp.where(weight > 0, 0, _rounding(tall)) * column_norms(r)
    is_sure = (jnp.abs(diagonal(r))[..., None, :] > least).all(-1, keepdims=True)
    q, r = guarded(is_sure, (q, r), _refined_qr, stacked, q, r, is_sure)
    return q[..., :rows, :], r


@helper_op("_GramFactor", own_dtype=("weight",))
def _gram_factor(tall: jax.Array, weight: jax.Array) -> jax.Array:
    """A Cholesky factor of tallᴴ tall + weight I, but for the signs of its columns."""
    return dagger(_regularised_qr(tall, weight)[1])


@gradient_of("_GramFactor")
def _gram_factor_gradient(op: Operation, grad: jax.Array) -> Pair:
    valid = has_pivots(op.outputs[0])
    gram_grad = cholesky_grad_op(or_identity(valid, op.outputs[0]), spoiled(grad, valid))
    return 2 * op.inputs[0] @ gram_grad, diagonal(gram_grad).real.sum()


def _check_regularizer(arguments: dict[str, Any]) -> None:
    weight = checks.concrete(arguments["l2_regularizer"])
    if weight is not None and weight.dtype.kind in "iuf" and not (weight >= 0).all():
        raise checks.BadValue(f"l2_regularizer must be at least 0, got {weight}.")


def _least_norm(matrix: jax.Array, columns: jax.Array) -> jax.Array:
    return pseudo_inverse(matrix, None, slack=1) @ columns


@matrix_op(
    "MatrixSolveLs",
    square=False,
    needs="of full rank (unless there is an l2_regularizer, or fast is False)",
    own_dtype=("l2_regularizer",),
    linear_in=["rhs"],
    prepare=_check_regularizer,
)
def least_squares_op(
    matrix: jax.Array, rhs: jax.Array, l2_regularizer: jax.Array, *, fast: bool = True
) -> jax.Array:
    """The shortest x that minimises |matrix @ x - rhs|² + l2_regularizer |x|².

    `fast=False` takes a matrix of any rank, and ignores the regularizer.
    """
    checks.flags(fast=fast)
    checks.real("l2_regularizer", l2_regularizer)
    checks.rank("l2_regularizer", l2_regularizer, 0)
    check_system("matrix", matrix, matrix.shape[-2], rhs)
    b, restored = as_columns(rhs, matrix.shape[:-2])
    if not fast:
        return restored(_least_norm(matrix, b))
    weight = l2_regularizer.astype(matrix.real.dtype)
    q, r = _regularised_qr(matrix if is_tall(matrix) else dagger(matrix), weight)
    if is_tall(matrix):
        x = substituted(r, dagger(q) @ b, lower=False)
    else:
        x = q @ substituted(r, b, lower=False, adjoint=True)
    return restored(jnp.where(has_pivots(r), x, jnp.nan))


@gradient_of("MatrixSolveLs")
def _least_squares_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    """From (AᴴA + λI) x = Aᴴ b if A is tall, and from x = Aᴴ y with (AAᴴ + λI) y = b if wide."""
    a, rhs, weight = op.inputs
    (b, restored), (x, _), (g, _) = (as_columns(y, a.shape[:-2]) for y in (rhs, *op.outputs, grad))
    if not op.attrs["fast"]:
        a_grad, b_grad = map(conjugate, jax.vjp(_least_norm, a, b)[1](conjugate(g)))
        return [a_grad, summed_to(restored(b_grad), rhs.shape), None]
    factor = _gram_factor(a if is_tall(a) else dagger(a), weight.astype(a.real.dtype))
    valid = has_pivots(factor)
    factor, x, g = or_identity(valid, factor), jnp.where(valid, x, 0), spoiled(g, valid)
    if is_tall(a):
        z = cholesky_solve(factor, g)
        b_grad = a @ z
        a_grad, weight_grad = (b - a @ x) @ dagger(z) - b_grad @ dagger(x), conjugate(z) * x
    else:
        y, b_grad = cholesky_solve(factor, b), cholesky_solve(factor, a @ g)
        a_grad = y @ dagger(g - dagger(a) @ b_grad) - b_grad @ dagger(x)
        weight_grad = conjugate(b_grad) * y
    return [a_grad, summed_to(restored(b_grad), rhs.shape), -weight_grad.real.sum()]


def lstsq(
    matrix: TensorLike,
    rhs: TensorLike,
    l2_regularizer: TensorLike = 0.0,
    fast: bool = True,
    name: str | None = None,
) -> jax.Array:
    """The shortest x that minimises |matrix @ x - rhs|² + l2_regularizer |x|².

    Args:
        matrix, rhs: Matrices with the same number of rows, whose batch axes broadcast.
        l2_regularizer: A number, at least 0. It may be traced, and has a gradient.
        fast: Solves by QR, which needs full rank or a regularizer: otherwise it raises, or gives
            NaN if traced. False solves by SVD at any rank, and ignores the regularizer.

    Returns:
        For a matrix [..., M, N] and right-hand sides [..., M, K], the solutions [..., N, K].
    """
    return least_squares_op(matrix, rhs, l2_regularizer, fast=fast, name=name)
