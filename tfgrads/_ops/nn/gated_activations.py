"""Activations that multiply their input by a smooth gate between 0 and 1.

Their slopes are written out, so that the backward pass is one loop over the input.
"""

from __future__ import annotations

import functools
import math

import jax
import jax.numpy as jnp

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._forms import anew
from tfgrads._ops._common.numerics import accumulator, rounded_once, sigmoid_and_slope, widened
from tfgrads._ops._common.shapes import common_shape

_SATURATED = 1000.0  # Beyond this every gate is exactly 0 or 1, in float64 too.
_LINEAR, _CUBIC = math.sqrt(8 / math.pi), math.sqrt(8 / math.pi) * 0.044715


def _bounded(x: jax.Array) -> jax.Array:
    """Keeps a closed gate, or its vanishing slope, from meeting an infinity."""
    return jnp.clip(x, -_SATURATED, _SATURATED)


def _normal_cdf(x: jax.Array) -> jax.Array:
    return jax.lax.erfc(-x * math.sqrt(0.5)) / 2


def _normal_logit(x: jax.Array) -> jax.Array:
    """Its sigmoid is the tanh approximation of `_normal_cdf`, without the cancellation."""
    return x * (_LINEAR + _CUBIC * x * x)


@functools.partial(jax.custom_jvp, nondiff_argnums=(0,))
def _wide_gelu(approximate: bool, x: jax.Array) -> jax.Array:
    x = widened(x)
    gate = jax.lax.logistic(_normal_logit(x)) if approximate else _normal_cdf(_bounded(x))
    return jnp.maximum(x, -_SATURATED) * gate


@_wide_gelu.defjvp
def _gelu_jvp(
    approximate: bool, inputs: tuple[jax.Array], tangents: tuple[jax.Array]
) -> tuple[jax.Array, jax.Array]:
    x = _bounded(widened(anew(*inputs)))
    if approximate:
        gate, slope = sigmoid_and_slope(_normal_logit(x))
        slope = slope * (_LINEAR + 3 * _CUBIC * x * x)
    else:
        gate, slope = _normal_cdf(x), jnp.exp(-x * x / 2) / math.sqrt(2 * math.pi)
    return _wide_gelu(approximate, *inputs), widened(tangents[0]) * (gate + x * slope)


@functools.partial(jax.jit, static_argnums=1)
@one_step
def _gelu(features: jax.Array, approximate: bool) -> jax.Array:
    return rounded_once(functools.partial(_wide_gelu, approximate), features)


@checks.public
def gelu(features: TensorLike, approximate: bool = False, name: str | None = None) -> jax.Array:
    """`features` times the standard normal distribution function at `features`.

    Args:
        features: Floats.
        approximate: Whether to use the tanh approximation. Unlike `jax.nn.gelu`, the default is the
            exact form.

    Returns:
        Floats in the shape of `features`.
    """
    x = as_array("features", features)
    checks.floating("features", x)
    checks.flags(approximate=approximate)
    return _gelu(x, bool(approximate))


@jax.custom_jvp
def _wide_silu(x: jax.Array, beta: jax.Array) -> jax.Array:
    logit = beta * x
    return jnp.where(logit < -_SATURATED, 0, x) * jax.lax.logistic(logit)


@_wide_silu.defjvp
def _silu_jvp(
    inputs: tuple[jax.Array, ...], tangents: tuple[jax.Array, ...]
) -> tuple[jax.Array, jax.Array]:
    (x, beta), (x_tangent, beta_tangent) = inputs, tangents
    logit = _bounded(beta * x)
    gate, slope = sigmoid_and_slope(logit)
    finite = jnp.where(jnp.isinf(x), 0, x)
    tangent = x_tangent * (gate + logit * slope) + beta_tangent * (finite * slope * finite)
    return _wide_silu(x, beta), tangent


@jax.jit
@one_step
def _silu(features: jax.Array, beta: jax.Array) -> jax.Array:
    return rounded_once(lambda x, beta: _wide_silu(widened(x), beta), features, beta)


@checks.public
def silu(features: TensorLike, beta: TensorLike = 1.0) -> jax.Array:
    """features * sigmoid(beta * features), also called swish.

    Args:
        features: Floats.
        beta: The sharpness of the gate. It broadcasts against `features`, and may be trained.

    Returns:
        Floats in the shape of `features`.
    """
    x = as_array("features", features)
    checks.floating("features", x)
    sharpness = as_array("beta", beta, accumulator(x.dtype))
    common_shape(features=x.shape, beta=sharpness.shape)
    return _silu(x, sharpness)
