"""Comparisons, tests and logic. They give bools, and so have no gradient."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._ops._common.elementwise import check_boolean, elementwise
from tfgrads._ops._common.shapes import common_shape

_ordering = functools.partial(elementwise, check=checks.real, gradient="none")
_float_test = functools.partial(elementwise, check=checks.floating, gradient="none")
_connective = functools.partial(elementwise, check=check_boolean, gradient="none")


def _equal(x: jax.Array, y: jax.Array, incompatible_shape_error: bool) -> jax.Array:
    checks.same_dtype(x=x, y=y)
    checks.flags(incompatible_shape_error=incompatible_shape_error)
    try:
        common_shape(x=x.shape, y=y.shape)
    except checks.BadValue:
        if incompatible_shape_error:
            raise
        return jnp.asarray(False)
    return x == y


@builtin_op("Equal", gradient="none")
def equal_op(x: jax.Array, y: jax.Array, *, incompatible_shape_error: bool = True) -> jax.Array:
    """x == y, with broadcasting. Shapes that do not fit raise, or else give one False."""
    return _equal(x, y, incompatible_shape_error)


@builtin_op("NotEqual", gradient="none")
def not_equal_op(x: jax.Array, y: jax.Array, *, incompatible_shape_error: bool = True) -> jax.Array:
    """x != y, with broadcasting. Shapes that do not fit raise, or else give one True."""
    return ~_equal(x, y, incompatible_shape_error)


def equal(x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array:
    """x == y, with broadcasting.

    Args:
        x, y: Numbers or booleans of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return equal_op(x, y, name=name)


def not_equal(x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array:
    """x != y, with broadcasting.

    Args:
        x, y: Numbers or booleans of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return not_equal_op(x, y, name=name)


@_ordering("Less")
def less(x: jax.Array, y: jax.Array) -> jax.Array:
    """x < y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return x < y


@_ordering("LessEqual")
def less_equal(x: jax.Array, y: jax.Array) -> jax.Array:
    """x <= y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return x <= y


@_ordering("Greater")
def greater(x: jax.Array, y: jax.Array) -> jax.Array:
    """x > y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return x > y


@_ordering("GreaterEqual")
def greater_equal(x: jax.Array, y: jax.Array) -> jax.Array:
    """x >= y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return x >= y


@_float_test("IsNan")
def is_nan(x: jax.Array) -> jax.Array:
    """Whether x is NaN.

    Args:
        x: Floats of any shape.

    Returns:
        Booleans in the shape of `x`.
    """
    return jnp.isnan(x)


@_float_test("IsInf")
def is_inf(x: jax.Array) -> jax.Array:
    """Whether x is infinite, of either sign.

    Args:
        x: Floats of any shape.

    Returns:
        Booleans in the shape of `x`.
    """
    return jnp.isinf(x)


@_float_test("IsFinite")
def is_finite(x: jax.Array) -> jax.Array:
    """Whether x is neither infinite nor NaN.

    Args:
        x: Floats of any shape.

    Returns:
        Booleans in the shape of `x`.
    """
    return jnp.isfinite(x)


@elementwise("LogicalNot", check=check_boolean, gradient="none")
def logical_not(x: jax.Array) -> jax.Array:
    """Whether x is false.

    Args:
        x: Booleans of any shape.

    Returns:
        Booleans in the shape of `x`.
    """
    return ~x


@_connective("LogicalAnd")
def logical_and(x: jax.Array, y: jax.Array) -> jax.Array:
    """Whether both x and y are true, with broadcasting.

    Args:
        x, y: Booleans that broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return x & y


@_connective("LogicalOr")
def logical_or(x: jax.Array, y: jax.Array) -> jax.Array:
    """Whether x or y or both are true, with broadcasting.

    Args:
        x, y: Booleans that broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return x | y


@checks.public
def logical_xor(x: TensorLike, y: TensorLike, name: str | None = "LogicalXor") -> jax.Array:
    """Whether just one of x and y is true, with broadcasting.

    Args:
        x, y: Booleans that broadcast together.

    Returns:
        Booleans in the shape that they broadcast to.
    """
    return logical_and(logical_or(x, y), not_equal(x, y))
