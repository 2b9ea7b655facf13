"""The regularised incomplete beta function."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._ops.math.special import special_op
from tfgrads._ops.math.special.gamma import STIRLING, log_factorial, log_rising_ratio
from tfgrads._ops.math.special.incomplete_gamma import count_down, poisson_term

_MOST_TERMS = 100_000  # At the mean, the fraction's length grows as the cube root of min(a, b).
_State = tuple[jax.Array, jax.Array, jax.Array, jax.Array]


def _excess(a: jax.Array, b: jax.Array, x: jax.Array) -> jax.Array:
    """(a + b) x - a, which is 0 at the mean."""
    return b * x - a * (1 - x)


def _powers(a: jax.Array, b: jax.Array, x: jax.Array, drop: int) -> jax.Array:
    """x^(a - drop) (1 - x)^(b - drop) / B(a, b), from Poisson terms, which do not overflow."""
    total, excess = a + b, _excess(a, b, x)
    rate = jnp.where(total < 1, 1, total)  # Any rate gives the same; this one never shrinks x.
    left = poisson_term(a, rate * x, excess, drop) * rate**drop
    right = poisson_term(b, rate * (1 - x), -excess, drop) * rate**drop
    product_over_sum = jnp.minimum(a, b) * (jnp.maximum(a, b) / total)
    return left / poisson_term(total, rate, jnp.zeros_like(rate)) * product_over_sum * right


def _continued_fraction(a: jax.Array, b: jax.Array, x: jax.Array, gap: jax.Array) -> jax.Array:
    """x^a (1 - x)^b / B(a, b) over the function, for x below the mean, by Steed's method.

    This is the even part of the usual fraction. Written with gap = a - (a + b) x, its terms do not
    cancel.
    """

    def terms(m: jax.Array) -> tuple[jax.Array, jax.Array]:
        width = a + (2 * m - 1)
        shared = m * ((b - m) * x / width)
        numerator = shared * ((a + (m - 1)) / width) * ((a + b + (m - 1)) * x)
        return numerator, m + shared + (a + m) / (width + 2) * (gap + 1 + m * (2 - x))

    def unsettled(state: _State) -> jax.Array:
        _, total, change, _ = state
        return jnp.abs(change) > jnp.finfo(x.dtype).eps / 8 * jnp.abs(total)

    def step(state: _State) -> _State:
        m, total, change, ratio = state
        numerator, denominator = terms(m)
        next_ratio = 1 / (denominator + numerator * ratio)
        # A settled entry stays as it is, so that it does not depend on its neighbours.
        change = jnp.where(unsettled(state), -numerator * ratio * next_ratio * change, 0)
        return m + 1, total + change, change, next_ratio

    one = jnp.ones((), x.dtype)
    numerator, denominator = terms(one)
    change = numerator / denominator
    state = jax.lax.while_loop(
        lambda state: jnp.any(unsettled(state)) & (state[0] < _MOST_TERMS),
        step,
        (one + 1, a / (a + 1) * (gap + 1) + change, change, 1 / denominator),
    )
    return jnp.where(unsettled(state), jnp.nan, state[1])


def _complement(a: jax.Array, b: jax.Array, x: jax.Array) -> jax.Array:
    """1 less the function, for a < 1 and x < (a + 1) / (a + b + 2), where it may be close to 1."""
    terms = 80 if x.dtype.itemsize > 4 else 36

    def step(k: jax.Array, total: jax.Array) -> jax.Array:
        return (k - b) * x / k * (1 / (a + k) + total)

    others = count_down(terms, step, jnp.zeros_like(x))
    growth = jnp.zeros_like(x)  # The product of 1 + a / (b + k), less 1.
    for k in range(STIRLING):
        growth += a / (b + k) * (1 + growth)
    rise = log_rising_ratio(b + STIRLING, a) - jnp.log1p(growth)
    first = a * jnp.log(x * (a + b + STIRLING)) + rise - log_factorial(a)  # log(x^a / aB(a, b))
    return -jnp.expm1(first) - a * jnp.exp(first) * others


def _in_domain(a: jax.Array, b: jax.Array, x: jax.Array, value: jax.Array) -> jax.Array:
    valid = (a >= 0) & (b >= 0) & (a + b > 0) & (x >= 0) & (x <= 1)
    return jnp.where(valid & ~(jnp.isinf(a) & jnp.isinf(b)), value, jnp.nan)


@special_op("Betainc")
def betainc(a: jax.Array, b: jax.Array, x: jax.Array) -> jax.Array:
    """The integral of t^(a-1) (1 - t)^(b-1) / B(a, b) from 0 to x, with broadcasting.

    NaN for a negative a or b, or x outside [0, 1]. As in TensorFlow, only x gets a gradient.

    Args:
        a, b, x: Floats of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    x = _in_domain(a, b, x, x)  # NaN settles at once.
    excess = _excess(a, b, x)
    mirrored = excess > 1 - 2 * x
    p, q, z = (jnp.where(mirrored, *pair) for pair in ((b, a), (a, b), (1 - x, x)))
    fraction = _continued_fraction(p, q, z, jnp.where(mirrored, excess, -excess))
    powers = _powers(a, b, x, 0)
    tail = jnp.where(powers == 0, 0, powers / fraction)
    value = jnp.where(mirrored, jnp.where(p < 1, _complement(p, q, z), 1 - tail), tail)
    ones, zeros = (x == 1) | (jnp.isinf(b) & (x > 0)), (x == 0) | jnp.isinf(a)
    value = jnp.select([a == 0, b == 0, ones, zeros], [1, 0, 1, 0], jnp.minimum(value, 1))
    return jnp.where(jnp.isnan(x), x, value)


@gradient_of("Betainc")
def _betainc_gradient(op: Operation, grad: jax.Array) -> tuple[None, None, jax.Array]:
    a, b, x = op.inputs
    return None, None, grad * _in_domain(a, b, x, _powers(a, b, x, 1))
