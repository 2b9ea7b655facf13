"""The principal square root of a matrix, and the Sylvester equation that is its derivative.

Both follow chapter 6 of Higham's "Functions of matrices". The reference works in the Schur form. A
form first tries Newton's iteration, which needs only inverses and products.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import TensorLike
from tfgrads._forms import CPU, GPU, TPU, Form, choice, mended
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.numerics import shrink_factor
from tfgrads._ops._common.small_products import matmul
from tfgrads._ops.linalg.balancing import balancing_ratios
from tfgrads._ops.linalg.definition import helper_op, matrix_op, precisely
from tfgrads._ops.linalg.elimination import substituted, suits_side_by_side
from tfgrads._ops.linalg.lu import inverted
from tfgrads._ops.linalg.matrices import (
    Pair,
    column_norms,
    combined_norms,
    dagger,
    diagonal,
    epsilon,
    frobenius,
    identity_like,
    is_finite,
    largest,
    on_diagonal,
    or_identity,
)
from tfgrads._ops.linalg.schur import schur

_NEWTON_STEPS = 24


def _rounding(x: jax.Array) -> jax.Array:
    """The relative error of a decomposition of x."""
    return 4 * epsilon(x) * jnp.sqrt(jnp.asarray(x.shape[-1], x.real.dtype))


def _value_errors(x: jax.Array, t: jax.Array, z: jax.Array) -> jax.Array:
    """How far rounding may have moved each eigenvalue: in x's entries, and in its Schur form."""
    return (8 * epsilon(x) * combined_norms(x, z) + 2 * column_norms(x @ z - z @ t))[..., 0, :]


def _like(x: jax.Array, result: jax.Array) -> jax.Array:
    return result if jnp.iscomplexobj(x) else result.real


def _shifted_solve(t: jax.Array, sums: jax.Array, least: Any, rhs: jax.Array) -> jax.Array:
    """Solves with the triangle t, whose diagonal is `sums`. An unknown with none is about 0."""
    sums = jnp.where(jnp.abs(sums[..., None]) <= least, epsilon(t) ** -2, sums[..., None])
    return substituted(jnp.where(on_diagonal(t), sums, t), rhs[..., None], lower=False)[..., 0]


def _root_by_schur(matrix: jax.Array) -> jax.Array:
    t, z = schur(matrix)
    values, noise = diagonal(t), _value_errors(matrix, t, z) + epsilon(t) * largest(t)[..., 0]
    # Rounding must not choose the side of the cut.
    is_negative = (values.real < 0) & (jnp.abs(values.imag) <= noise)
    roots = jnp.where(is_negative, 1j * jnp.sqrt(-values), jnp.sqrt(values))
    index = jnp.arange(t.shape[-1])

    def with_column(j: Any, u: jax.Array) -> jax.Array:
        own = roots[..., j, None]
        above = _shifted_solve(u, roots + own, 0, jnp.where(index < j, t[..., j], 0))
        return u.at[..., j].set(jnp.where(index == j, own, above))

    root = z @ jax.lax.fori_loop(0, t.shape[-1], with_column, jnp.zeros_like(t)) @ dagger(z)
    result = _like(matrix, root)
    products = largest(column_norms(result)) * largest(column_norms(result.mT))
    allowed = 8 * largest(noise[..., None]) + 64 * epsilon(t) * products
    valid = jnp.maximum(largest(result @ result - matrix), largest(root - result) ** 2) <= allowed
    if not jnp.iscomplexobj(matrix):
        valid &= ~(is_negative & (values.real < -noise)).any(-1)[..., None, None]
    return jnp.where(valid, result, jnp.nan)


def _iterated(step: Callable[..., Any], first: jax.Array, second: jax.Array) -> Any:
    """Repeats a step until the third array that it returns is near the identity."""
    near = epsilon(first) ** 0.5  # The step squares the error.

    def advanced(state: Any) -> Any:
        *pair, almost_identity = step(*state[:2])
        error = largest(column_norms(almost_identity - identity_like(first)))
        # A matrix that is done stays as it is, however many steps its neighbours need.
        kept = (jnp.where(state[2] > near, new, old) for new, old in zip((*pair, error), state))
        return *kept, state[3] + 1

    *pair, error, _ = jax.lax.while_loop(
        lambda state: (state[2] > near).any() & (state[3] < _NEWTON_STEPS),
        advanced,
        (first, second, jnp.ones_like(largest(first)), 0),
    )
    return *pair, error <= near


def _root_by_newton(matrix: jax.Array) -> jax.Array:
    """Denman and Beavers' iteration, whose pair tends to the root and its inverse."""

    def step(y: jax.Array, z: jax.Array) -> Any:
        return (y + inverted(z)) / 2, (z + inverted(y)) / 2, matmul(y, z)

    root, _, has_converged = _iterated(step, matrix, identity_like(matrix))
    is_close = frobenius(matmul(root, root) - matrix) <= 2 * _rounding(matrix) * frobenius(matrix)
    return mended(has_converged & is_close, root, _root_by_schur, matrix)


def _in_best_form(reference: Any, newton: Any, *arrays: jax.Array) -> jax.Array:
    run, is_small = precisely(newton), suits_side_by_side(arrays[0])
    # A step's two inverses, as batches in LAPACK, would deadlock two cores.
    on_cpu = Form(
        "newton",
        [CPU],
        run,
        lambda x, *_: is_small or math.prod(x.shape[:-2]) == 1,
        "one matrix, or real ones of up to 4 rows",
        under_vmap=is_small,
    )
    return choice.in_best_form(reference, *arrays, forms=[on_cpu, Form("newton", [GPU, TPU], run)])


@matrix_op("MatrixSquareRoot", needs="a matrix with a principal square root of its own dtype")
def square_root_op(input: jax.Array) -> jax.Array:
    """The X with `X @ X = input` whose eigenvalues have no negative real part."""
    if input.size == 0:
        return input
    valid = is_finite(input)
    matrix = or_identity(valid, input)
    ratios = balancing_ratios(matrix)
    shrink = shrink_factor(jnp.sqrt(largest(matrix * ratios)))
    root = _in_best_form(_root_by_schur, _root_by_newton, matrix * ratios * shrink * shrink)
    return jnp.where(valid, root / shrink / ratios, jnp.nan)


@gradient_of("MatrixSquareRoot")
def _square_root_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    """From X dX + dX X = dA."""
    valid = is_finite(op.outputs[0])
    return _sylvester(dagger(or_identity(valid, op.outputs[0])), spoiled(grad, valid))


def _sylvester_by_schur(x: jax.Array, rhs: jax.Array) -> jax.Array:
    """Bartels and Stewart's method. Where two eigenvalues of x are 0, the solution gets no part."""
    t, z = schur(x)
    values, turned, noise = diagonal(t), dagger(z) @ rhs @ z, _value_errors(x, t, z)

    def with_column(j: Any, y: jax.Array) -> jax.Array:
        rest = turned[..., j] - (y @ t[..., j, None])[..., 0]
        least = (noise + noise[..., j, None])[..., None]
        return y.at[..., j].set(_shifted_solve(t, values + values[..., j, None], least, rest))

    y = jax.lax.fori_loop(0, t.shape[-1], with_column, jnp.zeros_like(turned))
    return _like(x, z @ y @ dagger(z))


def _sylvester_by_newton(x: jax.Array, rhs: jax.Array) -> jax.Array:
    """Roberts' iteration for the sign of [[x, rhs], [0, -x]]. Its corner is twice the answer."""

    def step(x: jax.Array, corner: jax.Array) -> Any:
        inverse = inverted(x)
        return (x + inverse) / 2, (corner + matmul(matmul(inverse, corner), inverse)) / 2, x

    _, corner, has_converged = _iterated(step, x, rhs)
    y = corner / 2
    residual = matmul(x, y) + matmul(y, x) - rhs
    is_close = largest(residual) <= 4 * _rounding(x) * frobenius(x) * largest(y)
    return mended(has_converged & is_close, y, _sylvester_by_schur, x, rhs)


@helper_op("_Sylvester", linear_in=["rhs"])
def _sylvester(x: jax.Array, rhs: jax.Array) -> jax.Array:
    """The Y with x Y + Y x = rhs."""
    if x.size == 0:
        return rhs
    ratios = balancing_ratios(x)
    shrink = shrink_factor(largest(x * ratios))
    y = _in_best_form(_sylvester_by_schur, _sylvester_by_newton, x * ratios * shrink, rhs * ratios)
    return y * shrink / ratios


@gradient_of("_Sylvester")
def _sylvester_gradient(op: Operation, grad: jax.Array) -> Pair:
    w, y = _sylvester(dagger(op.inputs[0]), grad), dagger(op.outputs[0])
    return -(w @ y + y @ w), w


def sqrtm(input: TensorLike, name: str | None = None) -> jax.Array:
    """The principal root: the X with `X @ X = input` and eigenvalues in the right half-plane.

    A matrix that has none, such as a real one with a negative eigenvalue, raises, or gives NaN if
    it is traced. A negative eigenvalue that is only rounding counts as 0.

    Args:
        input: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        Matrices like `input`.
    """
    return square_root_op(input, name=name)
