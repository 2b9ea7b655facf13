"""Rounding to whole numbers, and stepping to the next float."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, as_function, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.elementwise import Pair, check_operands, elementwise
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import summed_to


@elementwise("Floor", check=checks.real, gradient="none")
def floor(x: jax.Array) -> jax.Array:
    """The largest whole number that is not above x. It has no gradient.

    Args:
        x: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jnp.floor(x)


@elementwise("Ceil", check=checks.real, gradient="none")
def ceil(x: jax.Array) -> jax.Array:
    """The smallest whole number that is not below x. It has no gradient.

    Args:
        x: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jnp.ceil(x)


@elementwise("Round", check=checks.real, gradient="none")
def round(x: jax.Array) -> jax.Array:
    """The nearest whole number, and the even one at a tie. It has no gradient.

    Args:
        x: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jnp.round(x)


@elementwise("Rint", check=checks.floating, gradient="none")
def rint(x: jax.Array) -> jax.Array:
    """As `round`, for floats only.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jnp.rint(x)


@as_function
@builtin_op("NextAfter")
def nextafter(x1: jax.Array, x2: jax.Array) -> jax.Array:
    """The float next to x1 in the direction of x2, with broadcasting. x1 takes the gradient.

    Args:
        x1, x2: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    check_operands(checks.floating, x1=x1, x2=x2)
    return jnp.nextafter(x1, x2)


@gradient_of("NextAfter")
def _next_after_gradient(op: Operation, grad: jax.Array) -> Pair:
    x1, x2 = op.inputs
    return summed_to(widened(grad), x1.shape), jnp.zeros_like(x2)
