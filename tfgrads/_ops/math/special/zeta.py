"""Hurwitz's zeta function."""

from __future__ import annotations

import math

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._ops._common.approximation import bernoulli
from tfgrads._ops.math.special import special_op


def _euler_maclaurin(s: jax.Array, q: jax.Array, unit: jax.Array | float) -> jax.Array:
    """The sum for q > 0: a few terms, then the integral of the others and its corrections."""
    terms, corrections = (9, 11) if q.dtype.itemsize > 4 else (4, 5)
    start = q + terms
    w = 1 / start
    series = jnp.zeros_like(w)
    for n in range(2 * corrections, 0, -2):
        coefficient = float(bernoulli(n) / math.factorial(n))
        series = coefficient + series * ((s + (n - 1)) * w) * ((s + n) * w)
    power = (start / unit) ** (1 - s)
    total = jnp.where(power == 0, 0, power * unit * (1 / (s - 1) + w * (0.5 + s * w * series)))
    for k in reversed(range(terms)):
        total += ((q + k) / unit) ** -s
    return total


def hurwitz_zeta(s: jax.Array, q: jax.Array, unit: jax.Array | float = 1) -> jax.Array:
    """The sum of ((q + k) / unit)^-s over k = 0, 1, 2 and so on, for s > 1."""
    negative, even = q < 0, s % 2 == 0
    value = _euler_maclaurin(s, jnp.where(negative, q - jnp.floor(q), q), unit)

    def with_negative_terms() -> jax.Array:
        nearest, beyond = _euler_maclaurin(s, jnp.stack([jnp.ceil(q) - q, 1 - q]), unit)
        total = jnp.where(even, value + nearest - beyond, value - nearest + beyond)
        return jnp.where(negative, jnp.where(s % 1 == 0, total, jnp.nan), value)

    value = jax.lax.cond(jnp.any(negative), with_negative_terms, lambda: value)
    return jnp.where((q <= 0) & (q == jnp.floor(q)), jnp.where(even, jnp.inf, jnp.nan), value)


@special_op("Zeta")
def zeta(x: jax.Array, q: jax.Array) -> jax.Array:
    """Hurwitz's zeta function: the sum of (q + k)^-x over k = 0, 1, 2 and so on.

    NaN for x < 1, and for a negative q unless x is whole. As in TensorFlow, x gets no gradient.

    Args:
        x, q: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    pole = (x == 1) & ~jnp.isnan(q)
    return jnp.where(pole, jnp.inf, jnp.where(x > 1, hurwitz_zeta(x, q), jnp.nan))


@gradient_of("Zeta")
def _zeta_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array]:
    x, q = op.inputs
    return None, grad * (-x * zeta(x + 1, q))
