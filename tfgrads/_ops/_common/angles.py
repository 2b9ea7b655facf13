"""The circular functions and their inverses, with a form for float32 on a CPU.

There XLA calls the C library for one element at a time. These polynomials fill its vectors, and in
float64 they round as well as that does.
"""

import decimal
import functools
import math
from collections.abc import Callable
from fractions import Fraction

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.approximation import CONTEXT, exact_pi, horner

Function = Callable[..., jax.Array]
_SINE = [(-1) ** k * math.tau ** (2 * k + 1) / math.factorial(2 * k + 1) for k in range(7)]
_ARCSINE = [math.comb(2 * k, k) / 4**k / (2 * k + 1) for k in range(12)]
_ARCTANGENT = [(-1) ** k / (2 * k + 1) for k in range(10)]


@functools.cache
def _turns_per_radian() -> list[float]:
    """1 / 2π as parts of 29 bits, whose products with a float32 are exact, and then the rest."""
    with decimal.localcontext(CONTEXT):
        rest, parts = 1 / (2 * Fraction(exact_pi())), []
    for bits in range(31, 148, 29):
        parts.append(Fraction(math.floor(rest * 2**bits), 2**bits))
        rest -= parts[-1]
    return [*map(float, (*parts, rest))]


def _sine(x: jax.Array, phase: float) -> jax.Array:
    """sin(x + 2π phase), with all its digits however large x is."""
    *parts, rest = (x * part for part in _turns_per_radian())
    turns = [*(part - jnp.rint(part) for part in parts), rest]
    halves = jnp.rint(2 * sum(turns, phase)) / 2
    near = sum(turns, phase - halves)  # What cancels does so exactly.
    return jnp.where(halves == jnp.floor(halves), near, -near) * horner(_SINE, near * near)


def _sin(x: jax.Array) -> jax.Array:
    return jnp.where(x == 0, x, _sine(x, 0))


def _cos(x: jax.Array) -> jax.Array:
    return _sine(x, 0.25)


def _atan2(y: jax.Array, x: jax.Array) -> jax.Array:
    rise, run = (jnp.minimum(jnp.abs(side), 1e200) for side in (y, x))
    short, long = jnp.minimum(rise, run), jnp.maximum(jnp.maximum(rise, run), 1e-200)
    is_steep = short > math.tan(math.pi / 8) * long  # Then it is measured from the diagonal.
    slope = jnp.where(is_steep, short - long, short) / jnp.where(is_steep, short + long, long)
    angle = slope * horner(_ARCTANGENT, slope * slope) + jnp.where(is_steep, math.pi / 4, 0)
    angle = jnp.where(rise > run, math.pi / 2 - angle, angle)
    return jnp.copysign(jnp.where(jnp.signbit(x), math.pi - angle, angle), y)


def _arcsine_and_arccosine(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Beyond a half, the series is that of half the angle that is left."""
    is_far = jnp.abs(x) > 0.5
    square = jnp.where(is_far, (1 - jnp.abs(x)) / 2, x * x)
    part = jnp.where(is_far, jnp.copysign(2 * jnp.sqrt(square), x), x) * horner(_ARCSINE, square)
    asin = part * jnp.where(is_far, -1, 1) + jnp.where(is_far, jnp.copysign(math.pi / 2, x), -0.0)
    far_start = jnp.where(x < 0, math.pi, 0)
    return asin, part * jnp.where(is_far, 1, -1) + jnp.where(is_far, far_start, math.pi / 2)


def _with_polynomial(reference: Function, formula: Function) -> Function:
    def run(*inputs: jax.Array) -> jax.Array:
        return formula(*(x.astype(np.float64) for x in inputs)).astype(np.float32)

    def serves(*inputs: jax.Array) -> bool:
        return all(x.dtype == np.float32 for x in inputs)

    form = Form("polynomial", [CPU], run, serves, "float32", least_size=1024, needs_x64=True)
    return lambda *inputs: in_best_form(reference, *inputs, forms=[form])


sin = _with_polynomial(lax.sin, _sin)
cos = _with_polynomial(lax.cos, _cos)
tan = _with_polynomial(lax.tan, lambda x: _sin(x) / _cos(x))
asin = _with_polynomial(lax.asin, lambda x: _arcsine_and_arccosine(x)[0])
acos = _with_polynomial(lax.acos, lambda x: _arcsine_and_arccosine(x)[1])
atan = _with_polynomial(lax.atan, lambda x: _atan2(x, jnp.ones_like(x)))
atan2 = _with_polynomial(jnp.arctan2, _atan2)
