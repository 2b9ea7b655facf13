"""Powers, roots and reciprocals."""

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._ops._common.elementwise import (
    Pair,
    binary,
    concrete_integer_y,
    partials_of,
    unary,
    wide_output,
)
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.math.output_gradients import reciprocal_grad, rsqrt_grad, sqrt_grad


@unary("Square", check=checks.numeric, slope=lambda x: 2 * x)
def square(x: jax.Array) -> jax.Array:
    """x * x."""
    return x * x


@unary("Sqrt")
def sqrt(x: jax.Array) -> jax.Array:
    """The square root. An incoming gradient of 0 stays 0, even at 0 and below."""
    return jax.lax.sqrt(x)


@gradient_of("Sqrt")
def _sqrt_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return sqrt_grad(wide_output(op, sqrt), widened(grad))


@unary("Rsqrt")
def rsqrt(x: jax.Array) -> jax.Array:
    """1 / sqrt(x). An incoming gradient of 0 stays 0, even at 0 and below."""
    return jax.lax.rsqrt(x)


@gradient_of("Rsqrt")
def _rsqrt_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return rsqrt_grad(wide_output(op, rsqrt), widened(grad))


@unary("Reciprocal", "Inv")
def reciprocal(x: jax.Array) -> jax.Array:
    """1 / x. An incoming gradient of 0 stays 0, even at 0."""
    return 1 / x


@gradient_of("Reciprocal", "Inv")
def _reciprocal_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return reciprocal_grad(wide_output(op, reciprocal), widened(grad))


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


@binary("Pow", prepare=_check_exponent)
def pow(x: jax.Array, y: jax.Array) -> jax.Array:
    """x to the power y, with broadcasting. The gradient of y is 0 unless a real x is positive."""
    return _integer_power(x, y) if jnp.issubdtype(x.dtype, jnp.integer) else jnp.power(x, y)


@partials_of("Pow")
def _pow_partials(x: jax.Array, y: jax.Array, grad: jax.Array) -> Pair:
    base = jnp.where((x == 0) & (y == 0), 1, x)  # The slope of x⁰ is 0, not 0 times infinity.
    has_log = x != 0 if jnp.iscomplexobj(x) else x > 0
    return grad * y * pow(base, y - 1), grad * pow(x, y) * jnp.log(jnp.where(has_log, x, 1))
