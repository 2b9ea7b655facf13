"""Activations that multiply their input by a smooth gate between 0 and 1."""

import functools
import math

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike, as_array
from tfgrads._ops.math.broadcasting import common_shape
from tfgrads._ops.numerics import accumulator, widened

_GELU_SATURATES = 40  # Beyond this the gate is exactly 0 or 1, in float64 too.


def _sigmoid(x: jax.Array) -> jax.Array:
    """Unlike `lax.logistic`, whose slope s (1 - s) cancels, this keeps its digits in both tails."""
    decay = jnp.exp(jnp.where(x < 0, x, -x))
    return jnp.where(x < 0, decay, 1) / (1 + decay)


@functools.partial(jax.jit, static_argnums=1)
def _gelu(features: jax.Array, approximate: bool) -> jax.Array:
    wide = widened(features)
    saturated = jnp.abs(wide) > _GELU_SATURATES
    x = jnp.where(saturated, 0, wide)
    if approximate:  # (1 + tanh(u)) / 2 is sigmoid(2u), which does not cancel below zero.
        gate = jax.lax.logistic(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
    else:
        gate = jax.lax.erfc(-x * math.sqrt(0.5)) / 2
    return jnp.where(saturated, jnp.maximum(wide, 0), x * gate).astype(features.dtype)


@checks.public
def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> jax.Array:
    """`features` times the standard normal distribution function at `features`.

    Args:
        features: Floats.
        approximate: Whether to use the tanh approximation. Unlike `jax.nn.gelu`, the default is
            the exact form.
        name: A named scope for the op.
    """
    x = as_array("features", features)
    checks.floating("features", x)
    checks.flags(approximate=approximate)
    return _gelu(x, bool(approximate))


@jax.jit
def _silu(features: jax.Array, beta: jax.Array) -> jax.Array:
    wide = widened(features)
    infinite = jnp.isinf(wide)
    x = jnp.where(infinite, 0, wide)
    limit = jnp.where(beta * wide < 0, 0, wide)
    return jnp.where(infinite, limit, x * _sigmoid(beta * x)).astype(features.dtype)


@checks.public
def silu(features: TensorLike, beta: TensorLike = 1.0) -> jax.Array:
    """features * sigmoid(beta * features), also called swish.

    Args:
        features: Floats.
        beta: The sharpness of the gate. It broadcasts against `features`, and may be trained.
    """
    x = as_array("features", features)
    checks.floating("features", x)
    sharpness = as_array("beta", beta, accumulator(x.dtype))
    common_shape(features=x.shape, beta=sharpness.shape)
    return _silu(x, sharpness)
