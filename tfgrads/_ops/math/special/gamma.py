"""The logarithms of the gamma and beta functions, and the gamma function's derivatives."""

from __future__ import annotations

import functools
import math
from decimal import Decimal
from fractions import Fraction

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.approximation import (
    bernoulli,
    distance_from,
    exact_pi,
    fitted,
    horner,
    root,
    sin_cos_pi,
)
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.math.special import special_op
from tfgrads._ops.math.special.zeta import hurwitz_zeta, zeta

STIRLING = 8  # From here on, Stirling's series reaches the digits of float64.
_SHIFT = 40  # And from here, those that the fits need.


def _stirling_coefficient(k: int) -> Fraction:
    """That of x^(1 - 2k) in log Γ(x)."""
    return bernoulli(2 * k) / (2 * k * (2 * k - 1))


def _stirling_coefficients(x: jax.Array) -> list[float]:
    return [float(_stirling_coefficient(k)) for k in range(1, 12 if x.dtype.itemsize > 4 else 5)]


def _exact_stirling_terms(z: Decimal) -> list[Decimal]:
    coefficients = enumerate(map(_stirling_coefficient, range(1, 20)))
    return [c.numerator / z ** (2 * k + 1) / c.denominator for k, c in coefficients]


def _exact_lgamma(x: Decimal) -> Decimal:
    z = x + _SHIFT
    rest = (2 * exact_pi() / z).sqrt() / math.prod(x + k for k in range(_SHIFT))
    return z * (z.ln() - 1) + rest.ln() + sum(_exact_stirling_terms(z))


def exact_digamma(x: Decimal) -> Decimal:
    z = x + _SHIFT
    series = sum((2 * k + 1) * term for k, term in enumerate(_exact_stirling_terms(z)))
    return z.ln() - (Decimal("0.5") + series) / z - sum(1 / (x + k) for k in range(_SHIFT))


# Both fits leave out the zeros, so that the results keep their digits beside them.
_digamma_zero = functools.partial(root, exact_digamma, 1.46)
_DIGAMMA = fitted(lambda x: x * exact_digamma(x) / (x - _digamma_zero()), 0, 2, STIRLING)
_LGAMMA = fitted(lambda x: _exact_lgamma(1 + x) / (x * (x - 1)), -0.5, 1.5, STIRLING - 1)


def log_factorial(x: jax.Array) -> jax.Array:
    """log Γ(1 + x), for x in [-0.5, 7]."""
    return x * (x - 1) * _LGAMMA(x)


def stirling_remainder(x: jax.Array) -> jax.Array:
    """log Γ(x) less (x - 1/2) log(x) - x + log(2π) / 2, for x >= STIRLING."""
    w = 1 / x
    return w * horner(_stirling_coefficients(x), w * w)


def log_rising_ratio(x: jax.Array, step: jax.Array) -> jax.Array:
    """log(Γ(x + step) / Γ(x)) - step log(x + step), for x >= STIRLING and a step however small."""
    u, v = 1 / x, 1 / (x + step)
    at_u = divided = jnp.zeros_like(v)  # The remainder's series in u², and its divided difference.
    for c in _stirling_coefficients(x)[::-1]:
        at_u, divided = at_u * (u * u) + c, divided * (v * v) + at_u
    change = -step * u * v * (at_u + v * (u + v) * divided)
    return (x - 0.5) * jnp.log1p(step * u) - step + change


@special_op("Lgamma")
def lgamma(x: jax.Array) -> jax.Array:
    """log |Γ(x)|, which is infinite at 0 and at the negative integers.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    size = jnp.abs(x)
    log, tiny = jnp.log(size), size < 0.5
    near = log_factorial(jnp.where(tiny, x, size - 1)) - jnp.where(tiny, log, 0)
    far = (size - 0.5) * (log - 1) + (stirling_remainder(size) + (math.log(2 * math.pi) - 1) / 2)
    value = jnp.where(size < STIRLING, jnp.where(size == 1, 0, near), far)  # Not -0.
    reflected = -jnp.log(jnp.abs(x * sin_cos_pi(x)[0]) / math.pi) - value
    pole = (x <= 0) & (x == jnp.floor(x))
    return jnp.where(pole, jnp.inf, jnp.where(x <= -0.5, reflected, value))


@gradient_of("Lgamma")
def _lgamma_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * digamma(op.inputs[0])


@special_op("Digamma")
def digamma(x: jax.Array) -> jax.Array:
    """ψ(x), the derivative of `lgamma`. It is -inf at 0, and NaN at the negative integers.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    z = jnp.where(x < 0, 1 - x, jnp.abs(x))
    w = 1 / z
    series = horner([(2 * k + 1) * c for k, c in enumerate(_stirling_coefficients(x))], w * w)
    near = distance_from(z, _digamma_zero()) * _DIGAMMA(z) / z
    value = jnp.where(z < STIRLING, near, jnp.log(z) - w * (0.5 + w * series))
    sin, cos = sin_cos_pi(x)
    return jnp.where(x < 0, jnp.where(sin == 0, jnp.nan, value - math.pi * cos / sin), value)


@gradient_of("Digamma")
def _digamma_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * zeta(2, op.inputs[0])


@special_op("Polygamma")
def polygamma(a: jax.Array, x: jax.Array) -> jax.Array:
    """The a-th derivative of `digamma` at x, with broadcasting. NaN unless a is 0, 1, 2 and so on.

    As in TensorFlow, `a` gets no gradient.

    Args:
        a, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    # a! goes inside the powers as their unit: it may overflow where the sum underflows.
    unit = jnp.exp(lgamma(a + 1) / (a + 1))
    value = jnp.where(a % 2 == 1, 1, -1) * hurwitz_zeta(a + 1, x, unit)
    return jnp.where((a < 0) | (a % 1 != 0), jnp.nan, jnp.where(a == 0, digamma(x), value))


@gradient_of("Polygamma")
def _polygamma_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array]:
    a, x = op.inputs
    return None, grad * polygamma(a + 1, x)


@checks.public
def lbeta(x: TensorLike, name: str | None = None) -> jax.Array:
    """log |B(x)| over the last axis: the sum of `lgamma(x)`, less `lgamma` of the sum.

    Args:
        x: Floats with one axis or more.

    Returns:
        An array like `x`, without its last axis.
    """
    x = as_array("x", x)
    checks.floating("x", x)
    checks.min_rank("x", x, 1)
    if x.shape[-1] == 0:
        return jnp.sum(x, -1) - jnp.inf
    wide = widened(x)
    top = jnp.arange(x.shape[-1]) == jnp.argmax(wide, -1, keepdims=True)
    largest, rest = jnp.sum(wide, -1, where=top), jnp.sum(wide, -1, where=~top)
    # The terms of the largest entry and of the sum cancel, so they are taken together.
    far = (largest >= STIRLING) & (rest >= 0)
    start, step = jnp.where(far, largest, STIRLING), jnp.where(far, rest, 0)
    terms = jnp.where(top & far[..., None], 0, lgamma(wide))
    rise = log_rising_ratio(start, step) + step * jnp.log(start + step)
    return (jnp.sum(terms, -1) - jnp.where(far, rise, lgamma(largest + rest))).astype(x.dtype)
