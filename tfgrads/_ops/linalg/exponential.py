"""The matrix exponential, with derivatives of every order that need no eigenvectors."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike, as_array
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.linalg.definition import check_matrices, helper_op
from tfgrads._ops.linalg.matrices import dagger, identity_like

# By the bits of a real number: the approximant's degree, and the 1-norm up to which it is exact.
_PADE = {32: (7, 3.92), 64: (13, 5.37)}


def _pade(x: jax.Array, degree: int) -> jax.Array:
    weights = [math.comb(degree, k) / math.perm(2 * degree, k) for k in range(degree + 1)]
    powers = [identity_like(x), x @ x]
    while len(powers) <= degree // 2:
        powers.append(powers[-1] @ powers[1])
    even = sum(w * power for w, power in zip(weights[::2], powers))
    odd = x @ sum(w * power for w, power in zip(weights[1::2], powers))
    return jnp.linalg.solve(even - odd, even + odd)


def _exponential(matrix: jax.Array) -> jax.Array:
    """Higham, "The scaling and squaring method for the matrix exponential revisited" (2005)."""
    degree, reach = _PADE[jnp.finfo(matrix.dtype).bits]
    sums = jnp.abs(jax.lax.stop_gradient(matrix)).sum(-2, keepdims=True)
    norm = jnp.max(sums, -1, keepdims=True, initial=0)
    halvings = jnp.where(jnp.isfinite(norm), jnp.frexp(norm / reach)[1].clip(0), 0)
    scale = jnp.where(jnp.isfinite(norm), jnp.ldexp(jnp.ones_like(norm), -halvings), jnp.nan)
    return jax.lax.fori_loop(
        np.int32(0),
        jnp.max(halvings, initial=0),
        lambda count, y: jnp.where(count < halvings, y @ y, y),
        _pade(matrix * scale, degree),
    )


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
    return function(others[0])


@gradient_of("_ExpmDerivative")
def _expm_derivative_gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
    """Paired with `grad`, it is a derivative of tr exp(A), which is symmetric in its directions."""
    first, matrix, *rest = map(dagger, op.inputs)
    steps = [first, *rest]
    by_step = [
        _expm_derivative(grad, [matrix, *steps[:i], *steps[i + 1 :]]) for i in range(len(steps))
    ]
    return [by_step[0], _expm_derivative(grad, [matrix, *steps]), *by_step[1:]]


@checks.public
def expm(input: TensorLike, name: str | None = None) -> jax.Array:
    """The exponential I + A + A²/2 + ... of each matrix. One that is not finite gives NaN."""
    matrix = as_array("input", input)
    check_matrices(True, input=matrix)
    return _expm(widened(matrix)).astype(matrix.dtype)
