"""Logic and shifts on the bits of integers."""

from __future__ import annotations

import functools

import jax

from tfgrads._core import builtin_op
from tfgrads._core.arguments import checks
from tfgrads._ops._common.elementwise import elementwise

_bitwise = functools.partial(elementwise, check=checks.integer, gradient="none")


@_bitwise("BitwiseAnd")
def bitwise_and(x: jax.Array, y: jax.Array) -> jax.Array:
    """x & y, with broadcasting.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x & y


@_bitwise("BitwiseOr")
def bitwise_or(x: jax.Array, y: jax.Array) -> jax.Array:
    """x | y, with broadcasting.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x | y


@_bitwise("BitwiseXor")
def bitwise_xor(x: jax.Array, y: jax.Array) -> jax.Array:
    """x ^ y, with broadcasting.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x ^ y


@_bitwise("Invert")
def invert(x: jax.Array) -> jax.Array:
    """~x: every bit flipped.

    Args:
        x: Integers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return ~x


@_bitwise("LeftShift")
def left_shift(x: jax.Array, y: jax.Array) -> jax.Array:
    """x << y, with broadcasting. A y below 0 or beyond the width shifts every bit out.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x << y


@_bitwise("RightShift")
def right_shift(x: jax.Array, y: jax.Array) -> jax.Array:
    """x >> y, with broadcasting, keeping any sign. A y out of range shifts every bit out.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x >> y


@builtin_op("PopulationCount", gradient="none")
def _population_count(x: jax.Array) -> jax.Array:
    """How many bits are set, as uint8."""
    checks.integer("x", x)
    return jax.lax.population_count(x).astype("uint8")
