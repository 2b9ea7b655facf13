"""Determinants. The derivatives of every order are right at singular matrices too."""

from __future__ import annotations

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, conjugate, gradient_of
from tfgrads._core.arguments import TensorLike
from tfgrads._forms import mended
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.poles import times
from tfgrads._ops.linalg.definition import helper_op, matrix_op
from tfgrads._ops.linalg.elimination import lu_factors
from tfgrads._ops.linalg.lu import inverse_op, inverted
from tfgrads._ops.linalg.matrices import (
    Pair,
    dagger,
    diagonal,
    diagonal_matrix,
    identity_like,
    is_finite,
    or_identity,
    symmetric_gradients,
)
from tfgrads._ops.linalg.svd import decomposed


def _factors(matrix: jax.Array) -> jax.Array:
    """Numbers whose product is the determinant: the pivots, negated where rows were swapped."""
    packed, swaps, _ = lu_factors(matrix)
    return jnp.where(swaps == jnp.arange(swaps.shape[-1]), 1, -1) * diagonal(packed)


def _sign_and_log(factors: jax.Array) -> Pair:
    is_singular = (factors == 0).any(-1) & ~jnp.isnan(factors).any(-1)
    sign = jnp.where(is_singular, 0, jnp.sign(jnp.prod(jnp.sign(factors), -1)))
    return sign, jnp.sum(jnp.log(jnp.abs(factors)), -1)


def _product(factors: jax.Array) -> jax.Array:
    product, (sign, log) = jnp.prod(factors, -1), _sign_and_log(factors)
    # The product keeps more digits, unless it leaves the dtype's range on the way.
    return jnp.where(jnp.isfinite(product) & (product != 0), product, sign * jnp.exp(log))


@matrix_op("MatrixDeterminant")
def determinant_op(input: jax.Array) -> jax.Array:
    """The determinant of each matrix."""
    return _product(_factors(input))


@gradient_of("MatrixDeterminant")
def _determinant_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    """Jacobi's formula."""
    return times(grad[..., None, None], conjugate(_cofactors(op.inputs[0])))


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
    determinant = _product(_factors(matrix))[..., None, None]
    quick = determinant * inverted(matrix).mT
    is_safe = is_finite(quick) & (determinant != 0)

    def limit(matrix: jax.Array) -> jax.Array:
        s, u, v = decomposed(matrix)
        return _from_singular_basis(u, diagonal_matrix(_products_of_others(s)), v)

    return mended(is_safe, quick, limit, matrix)


@gradient_of("_Cofactors")
def _cofactors_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    """The derivative is the determinant's Hessian, so it is its own transpose."""
    return conjugate(_cofactors_derivative(conjugate(grad), [op.inputs[0]]))


def _first_derivative(s: jax.Array, step: jax.Array) -> jax.Array:
    """That of the cofactors of diag(s). Nothing is divided, so nothing cancels."""
    same = jnp.eye(s.shape[-1], dtype=bool)
    minors = jnp.where(same, 0, _products_of_others(jnp.where(same, 1, s[..., None, :])))
    return diagonal_matrix(jnp.sum(minors * diagonal(step)[..., None, :], -1)) - minors * step.mT


def _adjugate_derivative(steps: list[jax.Array]) -> jax.Array:
    """That at the identity along each of the steps, by Faddeev and LeVerrier's recurrence."""
    total = sum(
        step @ _adjugate_derivative(rest) if (rest := steps[:i] + steps[i + 1 :]) else step
        for i, step in enumerate(steps)
    )
    trace = diagonal(jnp.asarray(total)).sum(-1)[..., None, None]
    return trace / len(steps) * identity_like(steps[0]) - total


def _higher_derivative(s: jax.Array, steps: list[jax.Array]) -> jax.Array:
    """That of the cofactors of diag(s), along two steps or more.

    The formula in the inverse would cancel at the smallest values. But the result is linear in
    each of them, so it is interpolated from where they are as large as `unit`, of either sign.
    """
    order = len(steps) + 1
    if s.shape[-1] < order:
        return jnp.zeros_like(steps[0])
    large, small = s[..., :-order], s[..., -order:]
    unit = small[..., :1]
    signs = np.array(list(itertools.product((1, -1), repeat=order)), s.dtype)
    signs = signs.reshape(-1, *[1] * (s.ndim - 1), order) + jnp.zeros_like(small)
    weights = jnp.prod((signs + small / jnp.where(unit == 0, 1, unit)) / 2, -1)
    ratios = unit / jnp.where(large == 0, 1, large) + jnp.zeros_like(signs[..., :1])
    inverse = jnp.concatenate([ratios, signs], -1)
    adjugates = _adjugate_derivative([inverse[..., None] * step for step in steps])
    total = jnp.sum(weights[..., None, None] * adjugates * inverse[..., None, :], 0)
    return _product(large)[..., None, None] * total.mT


@helper_op("_CofactorsDerivative", list_inputs=["others"], linear_in=["direction"])
def _cofactors_derivative(direction: jax.Array, others: list[jax.Array]) -> jax.Array:
    """The derivative at `others[0]`, along `direction` and along each of the rest."""
    s, u, v = decomposed(others[0])
    steps = [dagger(u) @ step @ v for step in (direction, *others[1:])]
    derivative = _higher_derivative(s, steps) if others[1:] else _first_derivative(s, *steps)
    return _from_singular_basis(u, derivative, v)


@gradient_of("_CofactorsDerivative")
def _cofactors_derivative_gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
    """Paired with `grad`, it is a derivative of det A, which is symmetric in its directions."""
    first, matrix, *rest = map(conjugate, op.inputs)
    return symmetric_gradients(_cofactors_derivative, grad, matrix, [first, *rest])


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
    """The determinant of each matrix. Its gradient is the cofactors, even if it is singular.

    Args:
        input: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        A number for each matrix.
    """
    return determinant_op(input, name=name)


def slogdet(input: TensorLike, name: str | None = None) -> Pair:
    """The sign and the log of the magnitude of each determinant: 0 and -inf if it is singular.

    Args:
        input: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        A named tuple of `sign` and `log_abs_determinant`, each with a number for each matrix.
    """
    return log_determinant_op(input, name=name)


def logdet(matrix: TensorLike, name: str | None = None) -> jax.Array:
    """The log of the magnitude of each determinant. The matrices need not be positive definite.

    Args:
        matrix: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        A number for each matrix.
    """
    return log_determinant_op(matrix, name=name)[1]
