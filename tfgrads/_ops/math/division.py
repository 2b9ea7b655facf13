"""Quotients and remainders."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, dispatched, gradient_of
from tfgrads._core.arguments import TensorLike, as_arrays, checks
from tfgrads._ops._common.elementwise import Pair, check_operands, concrete_integer_y, elementwise
from tfgrads._ops._common.poles import over, times
from tfgrads._ops.math.casts import cast


def _check_divisor(arguments: dict[str, Any]) -> None:
    y = concrete_integer_y(arguments)
    if y is not None and not y.all():
        raise checks.BadValue("y must not hold 0, because integers cannot be divided by it.")


def _is_integer(x: jax.Array) -> bool:
    return jnp.issubdtype(x.dtype, jnp.integer)


def _quotient(x: jax.Array, y: jax.Array) -> jax.Array:
    return jax.lax.div(*jnp.broadcast_arrays(x, y))


def _exact_quotient(x: jax.Array, y: jax.Array) -> jax.Array:
    """XLA multiplies by the reciprocal of a constant divisor, which leaves 41 / 41 short of 1."""
    return x / jnp.where(jnp.isnan(x), x, y)


@elementwise("RealDiv", "Div", check=checks.numeric, prepare=_check_divisor, keeps_zeros=True)
def realdiv(x: jax.Array, y: jax.Array) -> jax.Array:
    """x / y, with broadcasting. A quotient of integers is rounded towards zero.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return _quotient(x, y)


@gradient_of("RealDiv", "Div")
def _divide_gradient(op: Operation, grad: jax.Array) -> Pair:
    return _quotient_partials(grad, *op.inputs)


def _quotient_partials(grad: jax.Array, x: jax.Array, y: jax.Array) -> Pair:
    x_grad = over(grad, y)
    return x_grad, -times(x_grad, over(x, y))  # y² could overflow.


@elementwise("DivNoNan", keeps_zeros=True)
def _div_no_nan(x: jax.Array, y: jax.Array) -> jax.Array:
    """x / y, with broadcasting, but 0 wherever y is 0. There both gradients are 0 too."""
    # The gradient has x / y too, and XLA would store a quotient that they shared.
    return jnp.where(y == 0, 0, x / jnp.where(y == 0, 1, y))


@gradient_of("DivNoNan")
def _div_no_nan_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return _quotient_partials(jnp.where(y == 0, 0, grad), x, y)


def divisor_of(x: jax.Array, y: jax.Array) -> jax.Array:
    """y, but 1 where x is 0 and x / y would be NaN."""
    return jnp.where((x == 0) & ((y == 0) | jnp.isnan(y)), 1, y)


@elementwise("Xdivy", linear_in=["x"], keeps_zeros=True)
def xdivy(x: jax.Array, y: jax.Array) -> jax.Array:
    """x / y, with broadcasting, but 0 wherever x is 0. There both gradients are 0 too.

    Args:
        x, y: Floats or complex numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return jnp.where(x == 0, 0, x / jnp.where(x == 0, 1, y))


@gradient_of("Xdivy")
def _xdivy_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    x_grad, y_grad = _quotient_partials(grad, x, divisor_of(x, y))
    return jnp.where(x == 0, 0, x_grad), y_grad


@elementwise("FloorDiv", check=checks.real, prepare=_check_divisor, gradient="none")
def floordiv(x: jax.Array, y: jax.Array) -> jax.Array:
    """x / y rounded down, with broadcasting. It has no gradient.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x // y if _is_integer(x) else jnp.floor(_exact_quotient(x, y))


@elementwise("TruncateDiv", check=checks.real, prepare=_check_divisor, gradient="none")
def truncatediv(x: jax.Array, y: jax.Array) -> jax.Array:
    """x / y rounded towards zero, with broadcasting. It has no gradient.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return _quotient(x, y) if _is_integer(x) else jnp.trunc(_exact_quotient(x, y))


@elementwise("FloorMod", check=checks.real, prepare=_check_divisor)
def floormod(x: jax.Array, y: jax.Array) -> jax.Array:
    """The remainder of x / y that has the sign of y, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return jnp.mod(x, y)


@gradient_of("FloorMod")
def _floormod_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return grad, -grad * floordiv(x, y)


@elementwise("TruncateMod", "Mod", check=checks.real, prepare=_check_divisor)
def truncatemod(x: jax.Array, y: jax.Array) -> jax.Array:
    """The remainder of x / y that has the sign of x, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return jnp.fmod(x, y)


@gradient_of("TruncateMod", "Mod")
def _truncatemod_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return grad, -grad * truncatediv(x, y)


def _as_inexact(x: TensorLike, y: TensorLike) -> Pair:
    x, y = as_arrays(x=x, y=y)
    check_operands(checks.numeric, x=x, y=y)
    if not _is_integer(x):
        return x, y
    dtype = np.float32 if x.dtype.itemsize < 4 else np.float64
    return cast(x, dtype), cast(y, dtype)


@dispatched("x", "y")
@checks.public
def truediv(x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array:
    """x / y, with broadcasting.

    Integers become floats first: float32 up to 16 bits, and beyond that float64 in JAX's x64 mode.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        Floats or complex numbers, in the shape that `x` and `y` broadcast to.
    """
    return realdiv(*_as_inexact(x, y))


@dispatched("x", "y")
def divide(x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array:
    """x / y, with broadcasting. Integers become floats, as in `truediv`.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        Floats or complex numbers, in the shape that `x` and `y` broadcast to.
    """
    return truediv(x, y, name)


@dispatched("x", "y")
@checks.public
def divide_no_nan(x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array:
    """As `divide`, but 0 wherever y is 0. There both gradients are 0 too.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        Floats or complex numbers, in the shape that `x` and `y` broadcast to.
    """
    return _div_no_nan(*_as_inexact(x, y))


def reciprocal_no_nan(x: TensorLike, name: str | None = None) -> jax.Array:
    """1 / x, but 0 wherever x is 0. There the gradient is 0 too.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _div_no_nan(1, x, name)


@checks.public
def div(x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array:
    """x / y as in Python 2: a quotient of integers is rounded down.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return (floordiv if _is_integer(as_arrays(x=x, y=y)[0]) else realdiv)(x, y)
