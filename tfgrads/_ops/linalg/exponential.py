"""The matrix exponential, with derivatives of every order that need no eigenvectors."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._forms import guarded
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.linalg.definition import check_matrices, helper_op
from tfgrads._ops.linalg.matrices import dagger, identity_like, largest, symmetric_gradients
from tfgrads._ops.linalg.slow_rates import squared_carefully

# By the bits of a real number: how many terms of the series, and the size up to which they suffice.
_SERIES = {32: (16, 2.0), 64: (20, 1.25)}
_PLAIN_SQUARINGS = 4  # Each costs a bit of a slow rate.


def _series(x: jax.Array, terms: int) -> jax.Array:
    """exp(x) - I by Horner's rule in x⁴. A Padé approximant needs a solve, which would pivot."""
    square = x @ x
    powers, fourth = [identity_like(x), x, square, square @ x], square @ square
    blocks = [
        sum(powers[k] * (1 / math.factorial(start + k)) for k in (3, 2, 1, 0) if start + k)
        for start in range(terms - 4, -1, -4)
    ]
    return jnp.asarray(functools.reduce(lambda total, block: block + total @ fourth, blocks))


def _size(matrix: jax.Array) -> jax.Array:
    """A bound on ‖Aᵏ‖^(1/k) for large k. It may be far below ‖A‖, and each halving costs a bit.

    See Al-Mohy and Higham, "A new scaling and squaring algorithm" (2009). Taken of the entries'
    magnitudes, it bounds the rounding of the powers too.
    """
    sizes = jnp.abs(jax.lax.stop_gradient(matrix))
    norm = largest(sizes.sum(-2, keepdims=True))
    sizes /= jnp.where(norm == 0, 1, norm)
    fourth = sizes.sum(-2, keepdims=True) @ sizes @ sizes @ sizes
    fifth = jnp.maximum(largest(fourth @ sizes), jnp.finfo(sizes.dtype).tiny ** 0.75)
    return norm * jnp.maximum(largest(fourth) ** (1 / 4), fifth ** (1 / 5))


def _exponential(matrix: jax.Array) -> jax.Array:
    """Halves the matrix until the series suffices, and squares the sum as many times."""
    terms, reach = _SERIES[jnp.finfo(matrix.dtype).bits]
    norm = _size(matrix)
    halvings = jnp.where(jnp.isfinite(norm), jnp.frexp(norm / reach)[1].clip(0), 0)
    scale = jnp.where(jnp.isfinite(norm), jnp.ldexp(jnp.ones_like(norm), -halvings), jnp.nan)
    x, is_stiff = matrix * scale, halvings > _PLAIN_SQUARINGS
    rest = _series(x, terms)
    quick = jax.lax.fori_loop(
        np.int32(0),
        jnp.max(halvings, initial=0, where=~is_stiff),
        lambda count, y: jnp.where(count < halvings, y @ y, y),
        identity_like(rest) + rest,
    )
    careful = functools.partial(squared_carefully, terms=terms)
    return guarded(~is_stiff, quick, careful, x, rest, halvings)


@helper_op("_Expm")
def _expm(matrix: jax.Array) -> jax.Array:
    return _exponential(matrix)


@gradient_of("_Expm")
def _expm_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    """The adjoint of the derivative at A is the derivative at Aᴴ."""
    return _expm_derivative(grad, [dagger(op.inputs[0])])


def _along(function: Callable[..., Any], direction: jax.Array) -> Callable[..., Any]:
    return lambda x: jax.jvp(function, (x,), (direction,))[1]


@helper_op("_ExpmDerivative", list_inputs=["others"], linear_in=["direction"])
def _expm_derivative(direction: jax.Array, others: list[jax.Array]) -> jax.Array:
    """The derivative at `others[0]`, along `direction` and along each of the rest."""
    function = _exponential
    for step in (direction, *others[1:]):
        function = _along(function, step)
    is_masked = (direction == 0).all((-2, -1), keepdims=True)  # Even if the exponential overflows.
    return jnp.where(is_masked, 0, function(others[0]))


@gradient_of("_ExpmDerivative")
def _expm_derivative_gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
    """Paired with `grad`, it is a derivative of tr exp(A), which is symmetric in its directions."""
    first, matrix, *rest = map(dagger, op.inputs)
    return symmetric_gradients(_expm_derivative, grad, matrix, [first, *rest])


@checks.public
def expm(input: TensorLike, name: str | None = None) -> jax.Array:
    """The exponential I + A + A²/2 + ... of each matrix. One that is not finite gives NaN.

    Args:
        input: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        Matrices like `input`.
    """
    matrix = as_array("input", input)
    check_matrices(True, input=matrix)
    return _expm(widened(matrix)).astype(matrix.dtype)
