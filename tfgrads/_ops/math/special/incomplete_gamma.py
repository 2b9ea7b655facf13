"""The regularised incomplete gamma functions P and Q, and all their derivatives by a."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from fractions import Fraction
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, gradient_of
from tfgrads._ops._common.approximation import Elementwise, horner
from tfgrads._ops._common.elementwise import Pair
from tfgrads._ops._common.numerics import times_exp
from tfgrads._ops.math.special import special_op
from tfgrads._ops.math.special.error_function import erfc
from tfgrads._ops.math.special.gamma import STIRLING, lgamma, log_factorial, stirling_remainder

_UNIFORM = 16  # From this a on, Temme's expansion serves near the mean.


def count_down(count: int, step: Callable[[jax.Array, Any], Any], start: Any) -> Any:
    """Runs `step` for k = count, ..., 1. Unrolled, higher derivatives take minutes to compile."""
    ks: Any = np.arange(count, 0, -1, dtype=jax.tree.leaves(start)[0].dtype)
    return jax.lax.scan(lambda state, k: (step(k, state), None), start, ks)[0]


def _log1p_deficit(u: jax.Array) -> jax.Array:
    """(u - log(1 + u)) / u², for u in [-2/3, 2], from the series of atanh."""
    w = 1 / (2 + u)
    r, terms = u * w, 26 if u.dtype.itemsize > 4 else 11
    series = count_down(terms, lambda k, total: 1 / (2 * k + 1) + r * r * total, jnp.zeros_like(r))
    return w * (1 - 2 * r * w * series)


def poisson_term(a: jax.Array, x: jax.Array, excess: jax.Array, drop: int = 0) -> jax.Array:
    """x^(a - drop) exp(-x) / Γ(a + 1), given also x - a. It can be differentiated."""
    small = a < STIRLING
    power = jnp.where(small, a, 1) - drop
    # Keeps 0 * inf out of the value where exp(-x) is 0, and out of the slope of x^0 at 0.
    base = jnp.where((x > 2000) | ((x == 0) & (power == 0)), 1, x)
    direct = times_exp(base**power, -x) * jnp.exp(-lgamma(jnp.where(small, a, 1) + 1))

    # Round the peak at x = a, where the large logarithms cancel on paper.
    vanishes = (x == 0) | (x == jnp.inf)
    a, x = (jnp.where(small | vanishes, STIRLING, z) for z in (a, x))
    near = (x > a / 3) & (x / 3 < a)
    excess = jnp.where(small | vanishes, 0, excess)
    u = jnp.where(near, excess, 0) / a
    fall = jnp.where(near, excess * u * _log1p_deficit(u), excess - a * jnp.log(x / a))
    peaked = jnp.exp(-fall - stirling_remainder(a)) / (math.sqrt(2 * math.pi) * jnp.sqrt(a))
    return jnp.where(small, direct, jnp.where(vanishes, 0, peaked / x**drop))


def _series(a: jax.Array, x: jax.Array) -> jax.Array:
    """P over the Poisson term, for x below the mean."""
    terms = 48 if x.dtype.itemsize > 4 else 28
    return count_down(terms, lambda k, total: 1 + total * x / (a + k), jnp.ones_like(x))


def _continued_fraction(a: jax.Array, x: jax.Array) -> jax.Array:
    """Q over the Poisson term, for x above the mean and 1: Legendre's fraction, from its end."""
    terms = 112 if x.dtype.itemsize > 4 else 28

    def step(k: jax.Array, tail: jax.Array) -> jax.Array:
        return k * ((a - k) / ((x - a) + (2 * k + 1) + tail))

    return a / ((x - a) + 1 + count_down(terms, step, jnp.zeros_like(x)))


@functools.cache
def _temme_coefficients(count: int) -> list[float]:
    """The Taylor series of η / u, where η² / 2 = u - log(1 + u)."""
    u = [Fraction(0), Fraction(1)]
    for n in range(2, count + 1):  # From u u' = η (1 + u).
        u.append((u[n - 1] - sum(k * u[k] * u[n + 1 - k] for k in range(2, n))) / (n + 1))
    reciprocal = [Fraction(1)]
    for n in range(1, count):
        reciprocal.append(-sum((u[k + 1] * reciprocal[n - k] for k in range(1, n + 1)), u[0]))
    return list(map(float, reciprocal))


def _uniform(a: jax.Array, x: jax.Array, sign: jax.Array, term: jax.Array) -> jax.Array:
    """Q (sign 1) or P (sign -1) by Temme's expansion, for large a and x near it."""
    u = (x - a) / a
    eta = u * jnp.sqrt(2 * _log1p_deficit(u))
    taylor, w = jnp.array(_temme_coefficients(30 if x.dtype.itemsize > 4 else 14), x.dtype), 1 / a

    def step(m: jax.Array, state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        total, last, before_last = state
        coefficient = taylor[m.astype(np.int32)] + (m + 1) * w * before_last
        return total * eta + coefficient, coefficient, last

    series = count_down(taylor.size - 1, step, (jnp.zeros_like(eta),) * 3)[0]
    return erfc(sign * eta * jnp.sqrt(a / 2)) / 2 + sign * term * series


def _is_upper(a: jax.Array, x: jax.Array) -> jax.Array:
    return x >= jnp.maximum(a, 1)


def _tail(a: jax.Array, x: jax.Array) -> jax.Array:
    """Q where `_is_upper`, and otherwise P. It has forward derivatives by a."""
    upper, term = _is_upper(a, x), poisson_term(a, x, x - a)
    summed = term * jnp.where(upper, _continued_fraction(a, x), _series(a, x))
    central = (a >= _UNIFORM) & (x > 0.4 * a) & (x / 2.2 < a)
    tail = jnp.where(central, _uniform(a, x, jnp.where(upper, 1, -1), term), summed)
    return jnp.where((x == 0) | jnp.isinf(x) | jnp.isinf(a), 0, tail)


def _in_domain(a: jax.Array, x: jax.Array, value: jax.Array) -> jax.Array:
    return jnp.where((a > 0) & (x >= 0), value, jnp.nan)


def _by_a(f: Elementwise, a: jax.Array, order: int) -> jax.Array:
    if not order:
        return f(a)
    return jax.jvp(lambda a: _by_a(f, a, order - 1), (a,), (jnp.ones_like(a),))[1]


@special_op("Igamma")
def igamma(a: jax.Array, x: jax.Array) -> jax.Array:
    """P(a, x): the integral of t^(a-1) exp(-t) / Γ(a) from 0 to x. NaN unless a > 0 and x >= 0.

    Args:
        a, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    tail = jnp.minimum(_tail(a, x), 1)
    return _in_domain(a, x, jnp.where(_is_upper(a, x), 1 - tail, tail))


@special_op("Igammac")
def igammac(a: jax.Array, x: jax.Array) -> jax.Array:
    """Q(a, x) = 1 - P(a, x), with all its digits. NaN unless a > 0 and x >= 0.

    Args:
        a, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    tail = _tail(a, x)
    # For a small a, P is close to 1 even below x = 1, so its first term is taken off by expm1.
    first = a * jnp.log(x) - log_factorial(a)
    terms = range(1, 20 if x.dtype.itemsize > 4 else 12)
    others = horner([0, *(1 / math.factorial(k) / (a + k) for k in terms)], -x)
    lower = jnp.where(a < 1, -jnp.expm1(first) - a * jnp.exp(first) * others, 1 - tail)
    return _in_domain(a, x, jnp.where(_is_upper(a, x), tail, lower))


@special_op("_IgammaDerivative", listed=False)
def _derivative_op(a: jax.Array, x: jax.Array, *, order: int) -> jax.Array:
    """The derivative of P(a, x) by a, of this order."""
    derivative = _by_a(lambda a: _tail(a, x), a, order)
    return _in_domain(a, x, jnp.where(_is_upper(a, x), -derivative, derivative))


@special_op("IgammaGradA")
def igamma_grad_a(a: jax.Array, x: jax.Array) -> jax.Array:
    """The derivative of `Igamma` by a."""
    return _derivative_op(a, x, order=1)


@gradient_of("Igamma", "Igammac", "IgammaGradA", "_IgammaDerivative")
def _igamma_gradient(op: Operation, grad: jax.Array) -> Pair:
    a, x = op.inputs
    order = op.attrs.get("order", int(op.type == "IgammaGradA"))
    grad = -grad if op.type == "Igammac" else grad
    density = _by_a(lambda a: a * poisson_term(a, x, x - a, drop=1), a, order)
    return grad * _derivative_op(a, x, order=order + 1), grad * _in_domain(a, x, density)
