"""The error function, its complement, and their inverses."""

from __future__ import annotations

import math
import statistics
from decimal import Decimal

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.approximation import ASYMPTOTIC, exact_pi, fitted, horner, hypergeometric
from tfgrads._ops._common.numerics import split, widened
from tfgrads._ops.math.special import special_op


def _exact_erfcx(x: Decimal) -> Decimal:
    """exp(x²) erfc(x)."""
    if x * x > ASYMPTOTIC:
        return hypergeometric([1, 0.5], [], -1 / (x * x)) / (x * exact_pi().sqrt())
    return (x * x).exp() - 2 * x * hypergeometric([1], [1.5], x * x) / exact_pi().sqrt()


def _exact_inverse_ratio(w: Decimal) -> Decimal:
    """erfinv(x) / x at w = -log(1 - x²), by one Newton step from float64."""
    x = (1 - (-w).exp()).sqrt()
    tail = (-w).exp() / (1 + x)
    y = Decimal(-statistics.NormalDist().inv_cdf(float(tail / 2)) / math.sqrt(2))
    return (y + (_exact_erfcx(y) - tail * (y * y).exp()) * exact_pi().sqrt() / 2) / x


_EXPONENTIAL = [1 / math.factorial(k) for k in range(6)]  # Enough for what a rounding leaves.
_ERFCX = fitted(lambda t: _exact_erfcx(1 / t - 2) / t, 0, 0.5)  # At t = 1 / (x + 2).
_INVERSE_CENTRE = fitted(_exact_inverse_ratio, 0, 4)
_INVERSE_TAIL = fitted(lambda t: _exact_inverse_ratio(1 / t**2) * t, 77 / 2048, 3 / 16, 0.5)


def _erfcx(x: jax.Array) -> jax.Array:
    """exp(x²) erfc(x), for x >= 0."""
    return _ERFCX(1 / (x + 2)) / (x + 2)


def _gaussian(x: jax.Array) -> jax.Array:
    """exp(-x²), without the rounding of x² that the exponential would magnify."""
    x = jnp.where(jnp.abs(x) > 30, 30, x)
    high, low = split(x)
    return jnp.exp(-high * high) * horner(_EXPONENTIAL, -low * (x + high))


def _inverse(x: jax.Array, tail: jax.Array) -> jax.Array:
    """erfinv(x), given also 1 - |x| with all its digits."""
    w = -jnp.log(tail * (2 - tail))
    root = jnp.sqrt(w)
    ratio = jnp.where(w < 4, _INVERSE_CENTRE(w), _INVERSE_TAIL(1 / root) * root)
    return x * jnp.where(tail == 0, jnp.inf, ratio)


def _inverse_slope(y: jax.Array, tail: jax.Array) -> jax.Array:
    """The slope of erfinv where it is y. The tail, erfc(|y|), corrects for the rounding of y."""
    growth = jnp.exp(y * y)
    correction = jax.lax.stop_gradient(_erfcx(jnp.abs(y)) / (tail * growth))
    return math.sqrt(math.pi) / 2 * jnp.where((tail > 0) & (tail < 0.1), correction, 1) * growth


@special_op("Erf")
def erf(x: jax.Array) -> jax.Array:
    """The error function: 2/√π times the integral of exp(-t²) from 0 to x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.erf(x)


@gradient_of("Erf")
def _erf_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * (2 / math.sqrt(math.pi) * _gaussian(op.inputs[0]))


@special_op("Erfc")
def erfc(x: jax.Array) -> jax.Array:
    """1 - erf(x), with all its digits even when it is tiny.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    tail = jnp.where(x == 0, 1, _erfcx(jnp.abs(x)) * _gaussian(x))
    return jnp.where(x < 0, 2 - tail, tail)


@gradient_of("Erfc")
def _erfc_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * (-2 / math.sqrt(math.pi) * _gaussian(op.inputs[0]))


@special_op("Erfinv")
def erfinv(x: jax.Array) -> jax.Array:
    """The inverse of the error function. NaN outside [-1, 1].

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _inverse(x, 1 - jnp.abs(x))


@gradient_of("Erfinv")
def _erfinv_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * _inverse_slope(erfinv(x), 1 - jnp.abs(x))


@special_op("Ndtri")
def ndtri(x: jax.Array) -> jax.Array:
    """The quantile of the standard normal distribution at probability x. NaN outside [0, 1].

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return math.sqrt(2) * _inverse(2 * x - 1, 2 * jnp.minimum(x, 1 - x))


@gradient_of("Ndtri")
def _ndtri_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    tail = 2 * jnp.minimum(x, 1 - x)
    return grad * (math.sqrt(8) * _inverse_slope(ndtri(x) / math.sqrt(2), tail))


@checks.public
def erfcinv(x: TensorLike, name: str | None = None) -> jax.Array:
    """The inverse of `erfc`. NaN outside [0, 2].

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    x = as_array("x", x)
    checks.floating("x", x)
    return (-math.sqrt(0.5) * ndtri(widened(x) / 2)).astype(x.dtype)
