"""Dropout, with its randomness from a JAX key."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.keys import drawing, key_of
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.threefry import drawn


def _mask_shape(noise_shape: Any, shape: tuple[int, ...]) -> tuple[int, ...]:
    if noise_shape is None:
        return shape
    given = freeze("noise_shape", noise_shape)
    if isinstance(given, tuple) and len(given) <= len(shape):
        pairs = list(zip(given, shape[len(shape) - len(given) :]))
        if all(size in (None, 1, full) for size, full in pairs):
            return tuple(1 if size == 1 else full for size, full in pairs)
    raise checks.BadValue(f"noise_shape must broadcast to the shape of x, {shape}, got {given}.")


@functools.partial(jax.jit, static_argnums=3)
@one_step
def _dropout(x: jax.Array, rate: jax.Array, key: jax.Array, shape: tuple[int, ...]) -> jax.Array:
    valid = (rate >= 0) & (rate < 1)
    noise = drawn(jax.random.uniform, key, shape=shape, dtype=jnp.float32)
    dropped = noise < jnp.where(valid, rate, 0)
    kept_share = (1 - rate) * jnp.where(valid, 1, jnp.nan)
    return jnp.where(dropped, 0, widened(x) / kept_share).astype(x.dtype)


@drawing
def dropout(
    x: TensorLike,
    rate: TensorLike,
    noise_shape: Sequence[int | None] | None = None,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """Sets each element to 0 with probability `rate`, and divides the others by 1 - rate.

    Without `key`, an eager call draws a new mask. Under jit or vmap it raises, since every call or
    example would get the same one.

    Args:
        x: Floats.
        rate: A scalar in [0, 1). A traced one outside that range makes the result NaN.
        noise_shape: The shape of the mask, which broadcasts to `x`: an axis of size 1 is kept or
            dropped as a whole. None stands for the size in `x`.
        seed: It is folded into `key`. Without that, it makes the eager calls' sequence repeat.
        key: A JAX random key. Training needs a new one at each step.

    Returns:
        An array like `x`.
    """
    values = as_array("x", x)
    checks.floating("x", values)
    share = as_array("rate", rate, accumulator(values.dtype))
    checks.rank("rate", share, 0)
    shape = _mask_shape(noise_shape, values.shape)
    known = checks.concrete(rate)
    if known is not None and not 0 <= known < 1:
        raise checks.BadValue(f"rate must be in [0, 1), got {known}.")
    if known is not None and known == 0:
        return values
    return _dropout(values, share, key_of(key, seed), shape)


@drawing
def dropout_v1(
    x: TensorLike,
    keep_prob: Any = None,
    noise_shape: Sequence[int | None] | None = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """`nn.dropout`, but the second argument is `keep_prob`, which is 1 - rate."""
    if (keep_prob is None) == (rate is None):
        raise checks.BadValue(f"give either keep_prob or rate, got {keep_prob} and {rate}.")
    return dropout(x, 1 - keep_prob if rate is None else rate, noise_shape, seed, key=key)
