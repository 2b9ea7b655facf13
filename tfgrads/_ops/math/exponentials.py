"""Exponentials, logarithms, and the sigmoid and tanh that are made of them."""

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.operation import Operation, conjugate
from tfgrads._core.registry import gradient_of
from tfgrads._ops._common.elementwise import Pair, binary, partials_of, unary, wide_output
from tfgrads._ops._common.numerics import sigmoid_and_slope, widened
from tfgrads._ops.math.division import divisor_of


@unary("Exp")
def exp(x: jax.Array) -> jax.Array:
    """e to the power x."""
    return jax.lax.exp(x)


@gradient_of("Exp")
def _exp_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return widened(grad) * conjugate(wide_output(op, exp))


@unary("Expm1", slope=jax.lax.exp)
def expm1(x: jax.Array) -> jax.Array:
    """exp(x) - 1, which keeps its digits near 0."""
    return jax.lax.expm1(x)


@unary("Log", slope=lambda x: 1 / x)
def log(x: jax.Array) -> jax.Array:
    """The natural logarithm."""
    return jax.lax.log(x)


@unary("Log1p", slope=lambda x: 1 / (1 + x))
def log1p(x: jax.Array) -> jax.Array:
    """log(1 + x), which keeps its digits near 0."""
    return jax.lax.log1p(x)


@binary("Xlogy", check=checks.inexact, linear_in=["x"])
def xlogy(x: jax.Array, y: jax.Array) -> jax.Array:
    """x * log(y), with broadcasting, but 0 wherever x is 0. There the gradient of y is 0 too."""
    return jnp.where(x == 0, 0, x * jax.lax.log(y))


@partials_of("Xlogy")
def _xlogy_partials(x: jax.Array, y: jax.Array, grad: jax.Array) -> Pair:
    return grad * jax.lax.log(y), grad * (x / divisor_of(x, y))


@binary("Xlog1py", check=checks.inexact, linear_in=["x"])
def xlog1py(x: jax.Array, y: jax.Array) -> jax.Array:
    """x * log1p(y), with broadcasting, but 0 wherever x is 0. There the gradient of y is 0 too."""
    return jnp.where(x == 0, 0, x * jax.lax.log1p(y))


@partials_of("Xlog1py")
def _xlog1py_partials(x: jax.Array, y: jax.Array, grad: jax.Array) -> Pair:
    return grad * jax.lax.log1p(y), grad * (x / divisor_of(x, 1 + y))


# These two slopes work from the input, because a saturated output has no digits left for them.
@unary("Sigmoid", slope=lambda x: sigmoid_and_slope(x)[1])
def sigmoid(x: jax.Array) -> jax.Array:
    """1 / (1 + exp(-x)). The gradient keeps its digits in both tails."""
    return jax.lax.logistic(x)


@unary("Tanh", slope=lambda x: 4 * sigmoid_and_slope(2 * x)[1])
def tanh(x: jax.Array) -> jax.Array:
    """The hyperbolic tangent. The gradient keeps its digits in both tails."""
    return jax.lax.tanh(x)
