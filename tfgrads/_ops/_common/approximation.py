"""Polynomials for the special functions, derived when first traced and cut to the dtype's digits.

A slow definition in `Decimal` arithmetic is the source of each, so there are no tables.
"""

import decimal
import functools
import itertools
import math
from collections.abc import Callable, Sequence
from decimal import Decimal
from fractions import Fraction
from typing import Any

import jax
import jax.numpy as jnp

Exact = Callable[[Decimal], Decimal]
Elementwise = Callable[[jax.Array], jax.Array]

ASYMPTOTIC = 60  # From here on, a series that diverges after e^-x has more digits than float64.
CONTEXT = decimal.Context(prec=70, rounding=decimal.ROUND_HALF_EVEN, traps=[])
_NODES = 44


def horner(coefficients: Sequence[Any], x: jax.Array) -> jax.Array:
    """The polynomial with these coefficients, the constant first."""
    return functools.reduce(
        lambda total, c: total * x + c, coefficients[-2::-1], jnp.full_like(x, coefficients[-1])
    )


def power_series(coefficient: Callable[[int], Any], x: jax.Array, radius: float) -> jax.Array:
    """The sum of coefficient(k) x^k, with all the terms that matter where |x| <= radius."""
    coefficients = [float(coefficient(0))]
    negligible = _tolerance(x) * abs(coefficients[0])
    while (
        abs(c := float(coefficient(len(coefficients)))) * radius ** len(coefficients) > negligible
    ):
        coefficients.append(c)
    return horner(coefficients, x)


def fitted(exact: Exact, *edges: float) -> Elementwise:
    """`exact` as a polynomial between each two edges. It must be smooth there, and never 0."""
    interpolant = functools.cache(functools.partial(_interpolant, exact))

    @functools.cache
    def coefficients(low: float, high: float, tolerance: float) -> list[float]:
        with decimal.localcontext(CONTEXT):
            polynomial, smallest = interpolant(low, high)
            shortened = _economised(polynomial, smallest * Decimal(tolerance))
            return [float(c / Decimal((high - low) / 2) ** k) for k, c in enumerate(shortened)]

    def evaluate(x: jax.Array) -> jax.Array:
        result = None
        for low, high in itertools.pairwise(edges):
            piece = horner(coefficients(low, high, _tolerance(x)), x - (low + high) / 2)
            result = piece if result is None else jnp.where(x < low, result, piece)
        assert result is not None
        return result

    return evaluate


def _tolerance(x: jax.Array) -> float:
    return float(jnp.finfo(x.dtype).eps) / 8


def _interpolant(exact: Exact, low: float, high: float) -> tuple[list[Decimal], Decimal]:
    """Newton's polynomial through Chebyshev's nodes, over [-1, 1], and its smallest value."""
    nodes = [Decimal(math.cos(math.pi * (k + 0.5) / _NODES)) for k in range(_NODES)]
    values = [exact(Decimal((low + high) / 2) + Decimal((high - low) / 2) * t) for t in nodes]
    smallest = min(map(abs, values))
    for k in range(1, _NODES):
        values[k:] = [
            (values[i] - values[i - 1]) / (nodes[i] - nodes[i - k]) for i in range(k, _NODES)
        ]
    polynomial: list[Decimal] = []
    for node, difference in zip(nodes[::-1], values[::-1]):
        shifted, padded = [difference, *polynomial], [*polynomial, Decimal(0)]
        polynomial = [p - node * q for p, q in zip(shifted, padded)]
    return polynomial, smallest


def _economised(polynomial: list[Decimal], budget: Decimal) -> list[Decimal]:
    """Subtracts Chebyshev polynomials from the top, until that would cost more than `budget`."""
    chebyshev = [[1], [0, 1]]
    while len(chebyshev) < len(polynomial):
        chebyshev.append([2 * p - q for p, q in zip([0, *chebyshev[-1]], [*chebyshev[-2], 0, 0])])
    for top in chebyshev[:0:-1]:
        weight = polynomial[-1] / top[-1]
        if (budget := budget - abs(weight)) < 0:
            break
        polynomial = [p - weight * t for p, t in zip(polynomial, top[:-1])]
    assert len(polynomial) < _NODES - 1, "The interval is too wide."
    return polynomial


def hypergeometric(upper: Sequence[float], lower: Sequence[float], z: Decimal) -> Decimal:
    """The series pFq(upper; lower; z). A divergent one stops at its smallest term."""
    total = term = Decimal(1)
    diverges = len(upper) > len(lower) + 1
    for k in itertools.count():
        ratio = z * Decimal(math.prod(a + k for a in upper))
        ratio /= Decimal(math.prod(b + k for b in (*lower, 1)))
        if total + term == total or (diverges and abs(ratio) > 1):
            break
        term *= ratio
        total += term
    return total


def gaussian_mean(f: Exact) -> Decimal:
    """The mean of f(u²) under the weight exp(-u²), by the trapezoidal rule."""
    return sum((weight * f(square) for square, weight in _gaussian_rule()), Decimal(0))


@functools.cache
def _gaussian_rule() -> list[tuple[Decimal, Decimal]]:
    squares = [(Decimal(k) / 10) ** 2 for k in range(76)]
    return [(s, (-s).exp() / (5 if s else 10) / exact_pi().sqrt()) for s in squares]


@functools.cache
def exact_pi() -> Decimal:
    return 2 * hypergeometric([1, 1], [1.5], Decimal("0.5"))


@functools.cache
def bernoulli(n: int) -> Fraction:
    earlier = sum((math.comb(n + 1, k) * bernoulli(k) for k in range(n)), Fraction(0))
    return -earlier / (n + 1) if n else Fraction(1)


@functools.cache
def root(exact: Exact, guess: float) -> Decimal:
    """The zero of `exact` near `guess`, by secants."""
    with decimal.localcontext(CONTEXT):
        previous, x = Decimal(guess) * Decimal("1.01"), Decimal(guess)
        while abs(x - previous) > Decimal("1e-30"):
            previous, x = x, x - (x - previous) / (1 - exact(previous) / exact(x))
        return x


def distance_from(x: jax.Array, point: Decimal) -> jax.Array:
    """x - point, accurate even where they agree in all the digits of x."""
    rounded = float(x.dtype.type(float(point)))
    # XLA would fold two constants into one, so the second is made a multiple of x.
    return (x - rounded) - x * float(Fraction(point) / Fraction(rounded) - 1)


def sin_cos_pi(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """sin(πx) and cos(πx), with exact zeros."""
    quarters = jnp.round(2 * x)
    angle = math.pi * (x - quarters / 2)
    sin = angle * power_series(lambda k: 1 / math.factorial(2 * k + 1), -angle * angle, 0.62)
    cos = power_series(lambda k: 1 / math.factorial(2 * k), -angle * angle, 0.62)
    quadrant = quarters - 4 * jnp.floor(quarters / 4)
    odd, sign = (quadrant == 1) | (quadrant == 3), jnp.where(quadrant < 2, 1, -1)
    return sign * jnp.where(odd, cos, sin), sign * jnp.where(odd, -sin, cos)
