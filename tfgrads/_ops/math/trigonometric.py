"""The circular and hyperbolic functions, and their inverses. Tanh is with the exponentials."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike
from tfgrads._core.op import builtin_op
from tfgrads._ops._common.elementwise import Formula, Pair, check_operands, partials_of, unary
from tfgrads._ops._common.numerics import widened


@unary("Sin", slope=lax.cos)
def sin(x: jax.Array) -> jax.Array:
    """The sine of x, in radians."""
    return lax.sin(x)


@unary("Cos", slope=lambda x: -lax.sin(x))
def cos(x: jax.Array) -> jax.Array:
    """The cosine of x, in radians."""
    return lax.cos(x)


@unary("Tan", slope=lambda x: lax.square(1 / lax.cos(x)))
def tan(x: jax.Array) -> jax.Array:
    """The tangent of x, in radians."""
    return lax.tan(x)


def _without_overflow(x: jax.Array, exponential: Formula, formula: Formula) -> jax.Array:
    """`formula(exponential(|x|))` for a function that tends to exp(|x|) / 2.

    XLA's own sinh and cosh add log(1 / 2) to x, and lose digits when that sum is rounded.
    Subtracting 1 is exact.
    """
    size = jnp.abs(x)
    is_far = size > 40
    grown = exponential(jnp.where(is_far, size - 1, size))
    return jnp.where(is_far, grown * (math.e / 2), formula(grown))


def _sinh_slope(x: jax.Array) -> jax.Array:
    return cosh(x)


@unary("Sinh", slope=_sinh_slope)
def sinh(x: jax.Array) -> jax.Array:
    """The hyperbolic sine."""
    if jnp.iscomplexobj(x):
        return lax.sinh(x)
    return jnp.copysign(_without_overflow(x, lax.expm1, lambda t: (t + t / (t + 1)) / 2), x)


@unary("Cosh", slope=sinh)
def cosh(x: jax.Array) -> jax.Array:
    """The hyperbolic cosine."""
    if jnp.iscomplexobj(x):
        return lax.cosh(x)
    return _without_overflow(x, lax.exp, lambda t: (t + 1 / t) / 2)


def _one_minus_square(x: jax.Array) -> jax.Array:
    return (1 - x) * (1 + x)  # 1 - x * x cancels near 1.


@unary("Asin", slope=lambda x: lax.rsqrt(_one_minus_square(x)))
def asin(x: jax.Array) -> jax.Array:
    """The inverse sine, in [-π/2, π/2] for real x."""
    return lax.asin(x)


@unary("Acos", slope=lambda x: -lax.rsqrt(_one_minus_square(x)))
def acos(x: jax.Array) -> jax.Array:
    """The inverse cosine, in [0, π] for real x."""
    return lax.acos(x)


@unary("Atan", slope=lambda x: 1 / (1 + x * x))
def atan(x: jax.Array) -> jax.Array:
    """The inverse tangent, in [-π/2, π/2] for real x."""
    return lax.atan(x)


def _scale_of(x: jax.Array, y: jax.Array | float) -> jax.Array:
    """A constant to divide x and y by, so that their squares neither overflow nor vanish."""
    larger = jnp.maximum(jnp.abs(x), jnp.abs(y))
    return lax.stop_gradient(jnp.minimum(larger, jnp.finfo(larger.dtype).max))


def _asinh_slope(x: jax.Array) -> jax.Array:
    scale = _scale_of(x, 1.0)
    return lax.rsqrt(lax.square(x / scale) + lax.square(1 / scale)) / scale


@unary("Asinh", slope=_asinh_slope)
def asinh(x: jax.Array) -> jax.Array:
    """The inverse hyperbolic sine."""
    return lax.asinh(x)


@unary("Acosh", slope=lambda x: lax.rsqrt(x - 1) * lax.rsqrt(x + 1))
def acosh(x: jax.Array) -> jax.Array:
    """The inverse hyperbolic cosine."""
    return lax.acosh(x)


@unary("Atanh", slope=lambda x: 1 / _one_minus_square(x))
def atanh(x: jax.Array) -> jax.Array:
    """The inverse hyperbolic tangent."""
    return lax.atanh(x)


@builtin_op("Atan2")
def atan2_op(y: jax.Array, x: jax.Array) -> jax.Array:
    """The angle of the point (x, y), in [-π, π], with broadcasting."""
    check_operands(checks.floating, y=y, x=x)
    return jnp.arctan2(widened(y), widened(x)).astype(y.dtype)


@partials_of("Atan2")
def atan2_partials(y: jax.Array, x: jax.Array, grad: jax.Array) -> Pair:
    scale = _scale_of(x, y)
    x, y = x / scale, y / scale
    shared = grad / (scale * (x * x + y * y))
    return shared * x, -shared * y


def atan2(y: TensorLike, x: TensorLike, name: str | None = None) -> jax.Array:
    """The angle of the point (x, y), in [-π, π], with broadcasting."""
    return atan2_op(y, x, name=name)
