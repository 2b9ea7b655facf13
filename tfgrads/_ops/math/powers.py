"""Powers, roots and reciprocals."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, conjugate, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.elementwise import Pair, concrete_integer_y, elementwise
from tfgrads._ops._common.numerics import inverse_root
from tfgrads._ops._common.poles import times
from tfgrads._ops.math.output_gradients import reciprocal_grad, rsqrt_grad, sqrt_grad


@elementwise("Square", check=checks.numeric)
def square(x: jax.Array) -> jax.Array:
    """The square of each entry, x * x.

    Args:
        x: Numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return x * x


@gradient_of("Square")
def _square_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * (2 * op.inputs[0])


@elementwise("Sqrt", keeps_zeros=True)
def sqrt(x: jax.Array) -> jax.Array:
    """The square root. An incoming gradient of 0 stays 0, even at 0 and below.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.sqrt(x)


# These Grad ops conjugate the output, so it is handed to them conjugated.
@gradient_of("Sqrt")
def _sqrt_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return sqrt_grad(conjugate(op.outputs[0]), grad)


@elementwise("Rsqrt", keeps_zeros=True)
def rsqrt(x: jax.Array) -> jax.Array:
    """1 / sqrt(x). An incoming gradient of 0 stays 0, even at 0 and below.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return inverse_root(x)


@gradient_of("Rsqrt")
def _rsqrt_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return rsqrt_grad(conjugate(op.outputs[0]), grad)


@elementwise("Reciprocal", "Inv", keeps_zeros=True)
def reciprocal(x: jax.Array) -> jax.Array:
    """1 / x. An incoming gradient of 0 stays 0, even at 0.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return 1 / x


@gradient_of("Reciprocal", "Inv")
def _reciprocal_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return reciprocal_grad(conjugate(op.outputs[0]), grad)


def _check_exponent(arguments: dict[str, Any]) -> None:
    y = concrete_integer_y(arguments)
    if y is not None and (y < 0).any():
        raise checks.BadValue(f"y must be at least 0 in a power of integers, got {y.min()}.")


def _integer_power(x: jax.Array, y: jax.Array) -> jax.Array:
    """Squares and multiplies over all the bits of y, of which `jnp.power` reads only six."""
    result = jnp.where((y < 0) & (jnp.abs(x) != 1), 0, jnp.ones_like(x))
    for bit in range(jnp.iinfo(y.dtype).bits):
        result, x = jnp.where((y >> bit) & 1 == 1, result * x, result), x * x
    return result


@elementwise("Pow", check=checks.numeric, prepare=_check_exponent)
def pow(x: jax.Array, y: jax.Array) -> jax.Array:
    """x to the power y, with broadcasting. The gradient of y is 0 unless a real x is positive.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return _integer_power(x, y) if jnp.issubdtype(x.dtype, jnp.integer) else jnp.power(x, y)


@gradient_of("Pow")
def _pow_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    base = jnp.where((x == 0) & (y == 0), 1, x)  # The slope of x⁰ is 0, not 0 times infinity.
    has_log = x != 0 if jnp.iscomplexobj(x) else x > 0
    return grad * y * pow(base, y - 1), grad * pow(x, y) * jnp.log(jnp.where(has_log, x, 1))


@elementwise("SquaredDifference", check=checks.numeric, keeps_zeros=True)
def squared_difference(x: jax.Array, y: jax.Array) -> jax.Array:
    """|x - y|², with broadcasting, in the dtype of the inputs.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return ((x - y) * jnp.conj(x - y)).real


@gradient_of("SquaredDifference")
def _squared_difference_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    x_grad = times(grad.real, 2 * jnp.conj(x - y))  # The output's imaginary part is always 0.
    return x_grad, -x_grad
