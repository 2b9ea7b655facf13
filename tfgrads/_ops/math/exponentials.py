"""Exponentials, logarithms, and the sigmoid and tanh that are made of them."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._ops._common.elementwise import Pair, elementwise
from tfgrads._ops._common.numerics import sigmoid_and_slope
from tfgrads._ops._common.poles import over, times
from tfgrads._ops.math.division import divisor_of


@elementwise("Exp", keeps_zeros=True)
def exp(x: jax.Array) -> jax.Array:
    """e to the power x.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.exp(x)


@gradient_of("Exp")
def _exp_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return times(grad, op.outputs[0])


@elementwise("Expm1")
def expm1(x: jax.Array) -> jax.Array:
    """exp(x) - 1, which keeps its digits near 0.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.expm1(x)


@gradient_of("Expm1")
def _expm1_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * jax.lax.exp(op.inputs[0])


@elementwise("Log", keeps_zeros=True)
def log(x: jax.Array) -> jax.Array:
    """The natural logarithm.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.log(x)


@gradient_of("Log")
def _log_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return over(grad, op.inputs[0])


@elementwise("Log1p")
def log1p(x: jax.Array) -> jax.Array:
    """log(1 + x), which keeps its digits near 0.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.log1p(x)


@gradient_of("Log1p")
def _log1p_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad / (1 + op.inputs[0])


@elementwise("Xlogy", linear_in=["x"])
def xlogy(x: jax.Array, y: jax.Array) -> jax.Array:
    """x * log(y), with broadcasting, but 0 wherever x is 0. There the gradient of y is 0 too.

    Args:
        x, y: Floats or complex numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return jnp.where(x == 0, 0, x * jax.lax.log(y))


@gradient_of("Xlogy")
def _xlogy_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return grad * jax.lax.log(y), grad * (x / divisor_of(x, y))


@elementwise("Xlog1py", linear_in=["x"])
def xlog1py(x: jax.Array, y: jax.Array) -> jax.Array:
    """x * log1p(y), with broadcasting, but 0 wherever x is 0. There the gradient of y is 0 too.

    Args:
        x, y: Floats or complex numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return jnp.where(x == 0, 0, x * jax.lax.log1p(y))


@gradient_of("Xlog1py")
def _xlog1py_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return grad * jax.lax.log1p(y), grad * (x / divisor_of(x, 1 + y))


# These two gradients work from the input, because a saturated output has no digits left for them.
@elementwise("Sigmoid")
def sigmoid(x: jax.Array) -> jax.Array:
    """1 / (1 + exp(-x)). The gradient keeps its digits in both tails.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.logistic(x)


@gradient_of("Sigmoid")
def _sigmoid_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * sigmoid_and_slope(op.inputs[0])[1]


@elementwise("Tanh")
def tanh(x: jax.Array) -> jax.Array:
    """The hyperbolic tangent. The gradient keeps its digits in both tails.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.tanh(x)


@gradient_of("Tanh")
def _tanh_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * (4 * sigmoid_and_slope(2 * op.inputs[0])[1])
