"""The circular and hyperbolic functions, and their inverses. Tanh is with the exponentials."""

from __future__ import annotations

import math

import jax
import jax.numpy as jnp
from jax import lax

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common import angles
from tfgrads._ops._common.elementwise import Formula, Pair, elementwise
from tfgrads._ops._common.numerics import inverse_root


@elementwise("Sin")
def sin(x: jax.Array) -> jax.Array:
    """The sine of x, in radians.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return angles.sin(x)


@gradient_of("Sin")
def _sin_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * angles.cos(op.inputs[0])


@elementwise("Cos")
def cos(x: jax.Array) -> jax.Array:
    """The cosine of x, in radians.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return angles.cos(x)


@gradient_of("Cos")
def _cos_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * -angles.sin(op.inputs[0])


@elementwise("Tan")
def tan(x: jax.Array) -> jax.Array:
    """The tangent of x, in radians.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return angles.tan(x)


@gradient_of("Tan")
def _tan_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * lax.square(1 / angles.cos(op.inputs[0]))


def _without_overflow(x: jax.Array, exponential: Formula, formula: Formula) -> jax.Array:
    """`formula(exponential(|x|))` for a function that tends to exp(|x|) / 2.

    XLA's own sinh and cosh add log(1 / 2) to x, and lose digits when that sum is rounded.
    Subtracting 1 is exact.
    """
    size = jnp.abs(x)
    is_far = size > 40
    grown = exponential(jnp.where(is_far, size - 1, size))
    return jnp.where(is_far, grown * (math.e / 2), formula(grown))


@elementwise("Sinh")
def sinh(x: jax.Array) -> jax.Array:
    """The hyperbolic sine.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    if jnp.iscomplexobj(x):
        return lax.sinh(x)
    return jnp.copysign(_without_overflow(x, lax.expm1, lambda t: (t + t / (t + 1)) / 2), x)


@gradient_of("Sinh")
def _sinh_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * cosh(op.inputs[0])


@elementwise("Cosh")
def cosh(x: jax.Array) -> jax.Array:
    """The hyperbolic cosine.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    if jnp.iscomplexobj(x):
        return lax.cosh(x)
    return _without_overflow(x, lax.exp, lambda t: (t + 1 / t) / 2)


@gradient_of("Cosh")
def _cosh_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * sinh(op.inputs[0])


def _one_minus_square(x: jax.Array) -> jax.Array:
    return (1 - x) * (1 + x)  # 1 - x * x cancels near 1.


@elementwise("Asin")
def asin(x: jax.Array) -> jax.Array:
    """The inverse sine, in [-π/2, π/2] for real x.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return angles.asin(x)


@gradient_of("Asin")
def _asin_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * inverse_root(_one_minus_square(op.inputs[0]))


@elementwise("Acos")
def acos(x: jax.Array) -> jax.Array:
    """The inverse cosine, in [0, π] for real x.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return angles.acos(x)


@gradient_of("Acos")
def _acos_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * -inverse_root(_one_minus_square(op.inputs[0]))


@elementwise("Atan")
def atan(x: jax.Array) -> jax.Array:
    """The inverse tangent, in [-π/2, π/2] for real x.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return angles.atan(x)


@gradient_of("Atan")
def _atan_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad / (1 + x * x)


def _scale_of(x: jax.Array, y: jax.Array | float) -> jax.Array:
    """A constant to divide x and y by, so that their squares neither overflow nor vanish."""
    larger = jnp.maximum(jnp.abs(x), jnp.abs(y))
    return lax.stop_gradient(jnp.minimum(larger, jnp.finfo(larger.dtype).max))


@elementwise("Asinh")
def asinh(x: jax.Array) -> jax.Array:
    """The inverse hyperbolic sine.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return lax.asinh(x)


@gradient_of("Asinh")
def _asinh_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    scale = _scale_of(x, 1.0)
    return grad * (inverse_root(lax.square(x / scale) + lax.square(1 / scale)) / scale)


@elementwise("Acosh")
def acosh(x: jax.Array) -> jax.Array:
    """The inverse hyperbolic cosine.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return lax.acosh(x)


@gradient_of("Acosh")
def _acosh_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * (inverse_root(x - 1) * inverse_root(x + 1))


@elementwise("Atanh")
def atanh(x: jax.Array) -> jax.Array:
    """The inverse hyperbolic tangent.

    Args:
        x: Floats or complex numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return lax.atanh(x)


@gradient_of("Atanh")
def _atanh_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad / _one_minus_square(op.inputs[0])


@elementwise("Atan2", check=checks.floating)
def atan2(y: jax.Array, x: jax.Array) -> jax.Array:
    """The angle of the point (x, y), in [-π, π], with broadcasting.

    Args:
        y, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return angles.atan2(y, x)


@gradient_of("Atan2")
def _atan2_gradient(op: Operation, grad: jax.Array) -> Pair:
    by_y, by_x = atan2_slopes(*op.inputs)
    return grad * by_y, grad * by_x


def atan2_slopes(y: jax.Array, x: jax.Array) -> Pair:
    scale = _scale_of(x, y)
    x, y = x / scale, y / scale
    shared = 1 / (scale * (x * x + y * y))
    return shared * x, -shared * y
