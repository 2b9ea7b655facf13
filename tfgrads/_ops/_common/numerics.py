"""Arithmetic that keeps its digits, shared by the op families."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import CPU, Form, in_best_form


def accumulator(dtype: Any) -> np.dtype:
    """The dtype to compute in: float32 for half precision, otherwise the same."""
    dtype = np.dtype(dtype)
    return (
        np.dtype(np.float32)
        if jnp.issubdtype(dtype, jnp.floating) and dtype.itemsize < 4
        else dtype
    )


def widened(x: jax.Array) -> jax.Array:
    return x.astype(accumulator(x.dtype))


def rounded_once(function: Callable[..., jax.Array], x: jax.Array, *others: Any) -> jax.Array:
    """`function`, which widens x, in the dtype of x. Its gradient keeps no widened array."""
    if x.dtype != accumulator(x.dtype):
        function = jax.checkpoint(function, prevent_cse=False)
    return function(x, *others).astype(x.dtype)


def exp_difference(x: jax.Array, largest: jax.Array) -> jax.Array:
    """exp(x - largest), corrected for the rounding of the difference.

    The exponential magnifies that rounding: uncorrected, a gap of 50 costs up to 32 units in the
    last place.
    """
    difference = x - largest
    from_x = difference + largest
    lost = (x - from_x) + ((from_x - difference) - largest)
    lost = jax.lax.stop_gradient(jnp.where(jnp.abs(lost) < 1, lost, 0))  # NaN at infinities.
    return jnp.exp(difference) * (1 + lost)


def sigmoid_and_slope(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The usual slope s (1 - s) cancels above zero; this keeps its digits in both tails."""
    decay = jnp.exp(jnp.where(x < 0, x, -x))
    larger = 1 / (1 + decay)
    return jnp.where(x < 0, decay, 1) * larger, decay * larger * larger


def inverse_root(x: jax.Array) -> jax.Array:
    """1 / √x. On a CPU, XLA's own takes one entry at a time. The signs hide a quotient from it."""
    form = Form("dividing", [CPU], lambda x: -1 / -jnp.sqrt(x), lambda x: x.dtype == np.float32)
    return in_best_form(jax.lax.rsqrt, x, forms=[form], op="")


def shrink_factor(largest: jax.Array) -> jax.Array:
    """The power of two that brings `largest` near 1. It is a constant, and scales exactly."""
    info, size = jnp.finfo(largest.dtype), jnp.abs(jax.lax.stop_gradient(largest))
    limit, bias = info.maxexp - 2, info.maxexp - 1
    # `ldexp` would call `pow` for each entry.
    exponent = (size.view(f"int{info.bits}") >> info.nmant) - (bias - 1)
    exponent = jnp.where((size > 0) & (size < jnp.inf), exponent.clip(-limit, limit), 0)
    return (bias - exponent << info.nmant).view(largest.dtype)


def shrunk(x: jax.Array, shrink: jax.Array) -> jax.Array:
    """x * shrink, to be squared. Given a plain product, XLA would square a constant x first."""
    return jnp.where(shrink == 1, x, x * shrink)


def split(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Two parts that sum to x, each so short that their squares and product are exact."""
    info = jnp.finfo(x.dtype)
    high = jax.lax.reduce_precision(jax.lax.stop_gradient(x), info.nexp, (info.nmant - 1) // 2)
    return high, x - high


def times_exp(factor: jax.Array, x: jax.Array) -> jax.Array:
    """factor * exp(x), also where exp(x) alone is out of range."""
    half = jnp.exp(x / 2)
    return (factor * half) * half
