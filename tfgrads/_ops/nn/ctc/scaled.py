"""Positive numbers with an exponent of their own, for products of thousands of probabilities.

A logarithm has the range too, but at -5000 float32 leaves it three digits. These keep all of
theirs, and adding two takes no exp or log.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp

LOG_ZERO = -1e30  # Finite, so that two zeros have a ratio.
_LN2_HIGH = 355 / 512  # So short that its product with an exponent is exact.
_LN2_LOW = math.log(2) - _LN2_HIGH


class Scaled(NamedTuple):
    """fraction * 2 ** exponent. The fraction is near 1, and carries all of the derivative."""

    fraction: jax.Array
    exponent: jax.Array  # A whole number, in a float so that it cannot wrap round.

    @classmethod
    def exp(cls, x: jax.Array) -> "Scaled":
        """x must be at least `LOG_ZERO`."""
        exponent = jnp.floor(jax.lax.stop_gradient(x) * (1 / math.log(2)))
        rest = (x - exponent * _LN2_HIGH) - exponent * _LN2_LOW
        return cls(jnp.exp(jnp.where(jnp.abs(rest) < 1, rest, 0)), exponent)

    def log(self) -> jax.Array:
        log = self.exponent * _LN2_HIGH + (self.exponent * _LN2_LOW + jnp.log(self.fraction))
        return jnp.where(self.exponent < LOG_ZERO / 2, -jnp.inf, log)

    def in_units_of(self, exponent: jax.Array) -> jax.Array:
        """The number divided by 2 ** exponent, which must be at least its own."""
        return self.fraction * _power_of_two(self.exponent - exponent)

    def plus(self, other: "Scaled") -> tuple["Scaled", jax.Array]:
        """The sum, and this number's share of it."""
        exponent = jnp.maximum(self.exponent, other.exponent)
        own = self.in_units_of(exponent)
        total = own + other.in_units_of(exponent)
        return Scaled(total, exponent), own / total

    def times(self, other: "Scaled") -> "Scaled":
        """The product. This fraction is first brought into [1, 2), so that it cannot drift."""
        excess = _floor_log2(jax.lax.stop_gradient(self.fraction))
        fraction = self.fraction * _power_of_two(-excess) * other.fraction
        return Scaled(fraction, self.exponent + excess + other.exponent)


def _power_of_two(n: jax.Array) -> jax.Array:
    """Exact, unlike exp2, and 0 below the normal range."""
    info = jnp.finfo(n.dtype)
    bias = info.maxexp - 1
    # The sum's lowest bits hold the biased exponent. A cast would not be vectorised on a CPU.
    lowest = jnp.where(n > -bias, n, -bias) + float(2**info.nmant + bias)
    bits = jax.lax.bitcast_convert_type(lowest, f"int{info.bits}")
    return jax.lax.bitcast_convert_type(bits << info.nmant, n.dtype)


def _floor_log2(x: jax.Array) -> jax.Array:
    info = jnp.finfo(x.dtype)
    biased = jax.lax.bitcast_convert_type(x, f"int{info.bits}") >> info.nmant
    return (biased - (info.maxexp - 1)).astype(x.dtype)
