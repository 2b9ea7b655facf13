"""Dawson's, Fresnel's and Spence's integrals, and the exponential integral."""

from __future__ import annotations

import functools
import math
from decimal import Decimal

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._ops._common.approximation import (
    ASYMPTOTIC,
    bernoulli,
    distance_from,
    exact_pi,
    fitted,
    gaussian_mean,
    hypergeometric,
    power_series,
    root,
    sin_cos_pi,
)
from tfgrads._ops._common.numerics import split, times_exp
from tfgrads._ops.math.special import special_op
from tfgrads._ops.math.special.gamma import exact_digamma


def _exact_dawson_ratio(square: Decimal) -> Decimal:
    """D(x) / x, from x²."""
    if square > ASYMPTOTIC:
        return hypergeometric([1, 0.5], [], 1 / square) / (2 * square)
    return hypergeometric([1], [1.5], -square)


_DAWSON_NEAR = fitted(_exact_dawson_ratio, 0, 2.25)
# The p in D(x) = (1 + p / x²) / 2x, at w = 1 / |x|.
_DAWSON_EXCESS = fitted(
    lambda w: (2 * _exact_dawson_ratio(1 / w**2) / w**2 - 1) / w**2, 0, 3 / 16, 3 / 8, 11 / 16
)


def _dawson_excess(x: jax.Array) -> jax.Array:
    """2x D(x) - 1, for |x| >= 1.5."""
    w = 1 / jnp.abs(x)
    return _DAWSON_EXCESS(w) * w * w


@special_op("Dawsn")
def dawsn(x: jax.Array) -> jax.Array:
    """Dawson's integral: exp(-x²) times the integral of exp(t²) from 0 to x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jnp.where(jnp.abs(x) < 1.5, x * _DAWSON_NEAR(x * x), (1 + _dawson_excess(x)) / 2 / x)


@gradient_of("Dawsn")
def _dawsn_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    near = jnp.abs(x) < 1.5
    return grad * jnp.where(near, 1 - 2 * x * dawsn(x), -_dawson_excess(jnp.where(near, 2, x)))


def _ei_series(x: Decimal) -> Decimal:
    return x * hypergeometric([1, 1], [2, 2], x)


def _exact_ei(x: Decimal) -> Decimal:
    if x > ASYMPTOTIC:
        return hypergeometric([1, 1], [], 1 / x) * x.exp() / x
    return x.ln() - exact_digamma(Decimal(1)) + _ei_series(x)


_ei_zero = functools.partial(root, _exact_ei, 0.37)
_EI_NEAR = fitted(lambda x: (_ei_series(x) - _ei_series(_ei_zero())) / (x - _ei_zero()), 0, 4)
_EI_FAR = fitted(lambda w: _exact_ei(1 / w) * (-1 / w).exp() / w, 0, 1 / 32, 3 / 32, 1 / 4)


@special_op("Expint")
def expint(x: jax.Array) -> jax.Array:
    """The exponential integral Ei: that of exp(t) / t up to x. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    zero, distance = float(_ei_zero()), distance_from(x, _ei_zero())
    log_ratio = jnp.where(x < zero / 2, jnp.log(x / zero), jnp.log1p(distance / zero))
    far = jnp.where(x == jnp.inf, x, times_exp(_EI_FAR(1 / x) / x, x))
    return jnp.where(x < 4, log_ratio + distance * _EI_NEAR(x), far)


@gradient_of("Expint")
def _expint_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * jnp.where(x == jnp.inf, x, times_exp(1 / x, x))


def _exact_auxiliary(power: int, w: Decimal) -> Decimal:
    """x f(x) or x³ g(x), for the auxiliary functions of Fresnel's integrals, at w = 1/x."""
    scale = 2 / exact_pi()
    return gaussian_mean(lambda t: (scale * t if power else 1) / (1 + (scale * t * w * w) ** 2))


_AUXILIARY = [fitted(functools.partial(_exact_auxiliary, n), 0, 0.375, 1) for n in (0, 1)]


def _chirp(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """sin and cos of πx²/2, with the whole turns taken out of x² before it is rounded."""
    high, low = split(jnp.where(jnp.abs(x) > 2 / jnp.finfo(x.dtype).eps, 0, x))  # Those are even.
    parts = [
        part - 2 * jnp.round(part / 2) for part in (high * high / 2, high * low, low * low / 2)
    ]
    return sin_cos_pi(parts[0] + parts[1] + parts[2])


def _fresnel(x: jax.Array, sine: bool) -> jax.Array:
    def coefficient(k: int) -> float:
        n = 2 * k + sine
        return (-1) ** k * (math.pi / 2) ** n / (math.factorial(n) * (2 * n + 1))

    near = x ** (1 + 2 * sine) * power_series(coefficient, x**4, 1)
    w = 1 / jnp.abs(x)
    f, g = _AUXILIARY[0](w), _AUXILIARY[1](w) * w * w
    sin, cos = _chirp(x)
    wave = -f * cos - g * sin if sine else f * sin - g * cos
    return jnp.where(jnp.abs(x) < 1, near, jnp.sign(x) * (0.5 + wave * w / math.pi))


@special_op("FresnelCos")
def fresnel_cos(x: jax.Array) -> jax.Array:
    """The integral of cos(πt²/2) from 0 to x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _fresnel(x, sine=False)


@gradient_of("FresnelCos")
def _fresnel_cos_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * jnp.where(jnp.isinf(x), jnp.nan, _chirp(x)[1])


@special_op("FresnelSin")
def fresnel_sin(x: jax.Array) -> jax.Array:
    """The integral of sin(πt²/2) from 0 to x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _fresnel(x, sine=True)


@gradient_of("FresnelSin")
def _fresnel_sin_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * jnp.where(jnp.isinf(x), jnp.nan, _chirp(x)[0])


def _even_bernoulli_series(u: jax.Array, shift: int) -> jax.Array:
    """The sum of B(n) u^n / (n + shift)! over even n, for |u| <= 2."""
    return power_series(lambda k: bernoulli(2 * k) / math.factorial(2 * k + shift), u * u, 4)


@special_op("Spence")
def spence(x: jax.Array) -> jax.Array:
    """Spence's integral of log(t) / (1 - t) from 1 to x: the dilogarithm of 1 - x.

    NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    log = jnp.log(x)
    near = jnp.abs(log) < 2
    u = jnp.where(near, -log, -jnp.log1p(-jnp.minimum(x, 1 / x)))
    series = u * (_even_bernoulli_series(u, 1) - u / 4)  # The dilogarithm of 1 - exp(-u).
    reflected = math.pi**2 / 6 - jnp.where(u == 0, 0, jnp.abs(log) * u) - series
    far = jnp.where(x > 1, -log * log / 2 - reflected, reflected)
    return jnp.where(near, series, jnp.where(x == 0, math.pi**2 / 6, far))


@gradient_of("Spence")
def _spence_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    log = jnp.log(x)
    near = jnp.abs(log) < 1
    series = log / 2 - _even_bernoulli_series(jnp.where(near, log, 0), 0)
    far = jnp.where(x == jnp.inf, 0, log / jnp.where(near, 1, 1 - x))
    return grad * jnp.where(near, series, far)
