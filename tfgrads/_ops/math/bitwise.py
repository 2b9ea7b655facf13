"""Logic and shifts on the bits of integers."""

import functools

import jax

from tfgrads._core import checks
from tfgrads._ops._common.elementwise import elementwise

_bitwise = functools.partial(elementwise, check=checks.integer, differentiable=False)


@_bitwise("BitwiseAnd")
def _and(x: jax.Array, y: jax.Array) -> jax.Array:
    """x & y, with broadcasting."""
    return x & y


@_bitwise("BitwiseOr")
def _or(x: jax.Array, y: jax.Array) -> jax.Array:
    """x | y, with broadcasting."""
    return x | y


@_bitwise("BitwiseXor")
def _xor(x: jax.Array, y: jax.Array) -> jax.Array:
    """x ^ y, with broadcasting."""
    return x ^ y


@_bitwise("LeftShift")
def _left_shift(x: jax.Array, y: jax.Array) -> jax.Array:
    """x << y, with broadcasting. A y below 0 or beyond the width shifts every bit out."""
    return x << y


@_bitwise("RightShift")
def _right_shift(x: jax.Array, y: jax.Array) -> jax.Array:
    """x >> y, with broadcasting, keeping any sign. A y out of range shifts every bit out."""
    return x >> y
