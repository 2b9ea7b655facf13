"""Determinants. Their first two derivatives are right at singular matrices too."""

import jax
import jax.numpy as jnp

from tfgrads._core import forms
from tfgrads._core.arguments import TensorLike
from tfgrads._core.operation import Operation, conjugate
from tfgrads._core.registry import gradient_of
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops.linalg.definition import helper_op, matrix_op
from tfgrads._ops.linalg.lu import inverse_op, inverted
from tfgrads._ops.linalg.matrices import (
    Pair,
    dagger,
    diagonal,
    diagonal_matrix,
    is_finite,
    or_identity,
)
from tfgrads._ops.linalg.svd import decomposed


def _factors(matrix: jax.Array) -> jax.Array:
    """Numbers whose product is the determinant: the pivots, negated where rows were swapped."""
    packed, swaps, _ = jax.lax.linalg.lu(matrix)
    return jnp.where(swaps == jnp.arange(swaps.shape[-1]), 1, -1) * diagonal(packed)


def _sign_and_log(factors: jax.Array) -> Pair:
    is_singular = (factors == 0).any(-1) & ~jnp.isnan(factors).any(-1)
    sign = jnp.where(is_singular, 0, jnp.sign(jnp.prod(jnp.sign(factors), -1)))
    return sign, jnp.sum(jnp.log(jnp.abs(factors)), -1)


def _determinant(matrix: jax.Array) -> jax.Array:
    factors = _factors(matrix)
    product, (sign, log) = jnp.prod(factors, -1), _sign_and_log(factors)
    # The product keeps more digits, unless it leaves the dtype's range on the way.
    return jnp.where(jnp.isfinite(product) & (product != 0), product, sign * jnp.exp(log))


@matrix_op("MatrixDeterminant")
def determinant_op(input: jax.Array) -> jax.Array:
    """The determinant of each matrix."""
    return _determinant(input)


@gradient_of("MatrixDeterminant")
def _determinant_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    """Jacobi's formula."""
    return grad[..., None, None] * conjugate(_cofactors(op.inputs[0]))


def _products_of_others(x: jax.Array) -> jax.Array:
    one, axis = jnp.ones_like(x[..., :1]), x.ndim - 1
    before = jax.lax.cumprod(jnp.concatenate([one, x[..., :-1]], -1), axis)
    return before * jax.lax.cumprod(jnp.concatenate([x[..., 1:], one], -1), axis, reverse=True)


def _from_singular_basis(u: jax.Array, cofactors: jax.Array, v: jax.Array) -> jax.Array:
    """The cofactors of U S Vᴴ, given those of S."""
    phase = _sign_and_log(_factors(u @ dagger(v)))[0]
    return phase[..., None, None] * (conjugate(u) @ cofactors @ v.mT)


@helper_op("_Cofactors")
def _cofactors(matrix: jax.Array) -> jax.Array:
    """det(A) A⁻ᵀ, or its limit. See Stewart, "On the adjugate matrix" (1998)."""
    determinant = _determinant(matrix)[..., None, None]
    quick = determinant * inverted(matrix).mT
    is_safe = is_finite(quick) & (determinant != 0)

    def careful(matrix: jax.Array, quick: jax.Array, is_safe: jax.Array) -> jax.Array:
        s, u, v = decomposed(matrix)
        limit = _from_singular_basis(u, diagonal_matrix(_products_of_others(s)), v)
        return jnp.where(is_safe, quick, limit)

    return forms.guarded(is_safe, quick, careful, matrix, quick, is_safe)


@gradient_of("_Cofactors")
def _cofactors_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    """The derivative is the determinant's Hessian, so it is its own transpose."""
    return conjugate(_cofactors_slope(op.inputs[0], conjugate(grad)))


@helper_op("_CofactorsSlope", linear_in=["direction"])
def _cofactors_slope(matrix: jax.Array, direction: jax.Array) -> jax.Array:
    """The derivative of the cofactors along a direction. Nothing is divided, so nothing cancels."""
    s, u, v = decomposed(matrix)
    same, step = jnp.eye(s.shape[-1], dtype=bool), dagger(u) @ direction @ v
    minors = jnp.where(same, 0, _products_of_others(jnp.where(same, 1, s[..., None, :])))
    slope = diagonal_matrix(jnp.sum(minors * diagonal(step)[..., None, :], -1)) - minors * step.mT
    return _from_singular_basis(u, slope, v)


@gradient_of("_CofactorsSlope")
def _cofactors_slope_gradient(op: Operation, grad: jax.Array) -> Pair:
    matrix, direction = op.inputs

    def slope(matrix: jax.Array) -> jax.Array:  # Only for an invertible matrix.
        inverse = inverse_op(matrix)
        step = inverse @ direction
        trace = diagonal(step).sum(-1)[..., None, None]
        return determinant_op(matrix)[..., None, None] * (trace * inverse - step @ inverse).mT

    (curvature,) = jax.vjp(slope, matrix)[1](conjugate(grad))
    return conjugate(curvature), conjugate(_cofactors_slope(matrix, conjugate(grad)))


@matrix_op("LogMatrixDeterminant", outputs=("sign", "log_abs_determinant"))
def log_determinant_op(input: jax.Array) -> Pair:
    """The sign and the log of the magnitude of each determinant: 0 and -inf if it is singular."""
    sign, log = _sign_and_log(_factors(input))
    return sign, log.astype(input.dtype)


@gradient_of("LogMatrixDeterminant")
def _log_determinant_gradient(
    op: Operation, sign_grad: jax.Array | None, log_grad: jax.Array | None
) -> jax.Array | None:
    """d log det A = tr(A⁻¹ dA). Its real part moves the log, and the rest turns the sign."""
    (matrix,), sign = op.inputs, op.outputs[0]
    parts = [] if log_grad is None else [log_grad.real]
    if sign_grad is not None and jnp.iscomplexobj(sign):
        parts.append(1j * (conjugate(sign) * sign_grad).imag)
    if not parts:
        return None
    valid = jnp.abs(sign)[..., None, None] > 0
    weight = spoiled(jnp.asarray(sum(parts))[..., None, None], valid)
    return weight * dagger(inverse_op(or_identity(valid, matrix)))


def det(input: TensorLike, name: str | None = None) -> jax.Array:
    """The determinant of each matrix. Its gradient is the cofactors, even if it is singular."""
    return determinant_op(input, name=name)


def slogdet(input: TensorLike, name: str | None = None) -> Pair:
    """The sign and the log of the magnitude of each determinant: 0 and -inf if it is singular."""
    return log_determinant_op(input, name=name)


def logdet(matrix: TensorLike, name: str | None = None) -> jax.Array:
    """The log of the magnitude of each determinant. The matrices need not be positive definite."""
    return log_determinant_op(matrix, name=name)[1]
