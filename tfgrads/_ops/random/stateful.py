"""The draws that TensorFlow takes from a hidden state. Here they take a JAX key."""

from __future__ import annotations

import functools
from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, shape_of
from tfgrads._ops._common.keys import drawing, key_of
from tfgrads._ops._common.threefry import drawn
from tfgrads._ops.random import distributions
from tfgrads._ops.random.gamma import random_gamma


@drawing
def uniform(
    shape: TensorLike,
    minval: TensorLike | None = 0,
    maxval: TensorLike | None = None,
    dtype: Any = np.float32,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """Numbers spread evenly over [minval, maxval).

    Args:
        shape: The concrete shape of the result.
        minval: The least value. For floats it broadcasts; for integers it is a scalar.
        maxval: Likewise, the bound. It is 1 by default for floats, and needed for integers.
        dtype: A float, or an integer of 32 or 64 bits.
        seed: It is folded into `key`. Without that, it makes the eager calls' sequence repeat.
        key: A JAX random key. An eager call outside `vmap` can do without, and draws afresh.

    Returns:
        An array of that shape and dtype.
    """
    return distributions.uniform(key_of(key, seed), shape, minval, maxval, dtype)


@drawing
def normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = np.float32,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """Draws from a normal distribution.

    Args:
        shape: The concrete shape of the result.
        mean, stddev: The mean and the standard deviation, which broadcast to `shape`.
        dtype: The result's dtype.
        seed, key: As for `uniform`.

    Returns:
        An array of that shape and dtype.
    """
    return distributions.normal(key_of(key, seed), shape, mean, stddev, dtype, cut=False)


@drawing
def truncated_normal(
    shape: TensorLike,
    mean: TensorLike = 0.0,
    stddev: TensorLike = 1.0,
    dtype: Any = np.float32,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """As `normal`, but within two `stddev` of the mean. Their own deviation is 0.88 `stddev`.

    Args:
        shape: The concrete shape of the result.
        mean, stddev: The mean and the standard deviation, which broadcast to `shape`.
        dtype: The result's dtype.
        seed, key: As for `uniform`.

    Returns:
        An array of that shape and dtype.
    """
    return distributions.normal(key_of(key, seed), shape, mean, stddev, dtype, cut=True)


@drawing
def categorical(
    logits: TensorLike,
    num_samples: int,
    dtype: Any = None,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """`num_samples` classes for each row of `logits`, with the probabilities of its softmax.

    As in TensorFlow, only finite logits count, and a row without any gives the number of classes.

    Args:
        logits: Unnormalised log-probabilities, [batch, classes].
        num_samples: How many classes to draw for each row.
        dtype: The result's dtype.
        seed, key: As for `uniform`.

    Returns:
        Integers of shape [batch, num_samples].
    """
    dtype = np.int64 if dtype is None else dtype
    return distributions.categorical(key_of(key, seed), logits, num_samples, dtype)


@drawing
def multinomial(
    logits: TensorLike,
    num_samples: int,
    seed: int | None = None,
    name: str | None = None,
    output_dtype: Any = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """The old name for `categorical`, with `output_dtype` as its `dtype`."""
    return categorical(logits, num_samples, output_dtype, seed, key=key)


@drawing
def gamma(
    shape: TensorLike,
    alpha: TensorLike,
    beta: TensorLike | None = None,
    dtype: Any = np.float32,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """Draws from gamma distributions.

    Args:
        shape: How many to draw from each distribution, as a concrete shape.
        alpha: The concentrations.
        beta: The rates, by default 1. They broadcast with `alpha`.
        dtype: The result's dtype.
        seed, key: As for `uniform`.

    Returns:
        An array whose shape is `shape`, followed by that of the parameters.
    """
    draw = functools.partial(random_gamma, distributions.sizes_of(shape), key=key_of(key, seed))
    return distributions.gamma(draw, alpha, beta, dtype)


@drawing
def poisson(
    shape: TensorLike,
    lam: TensorLike,
    dtype: Any = np.float32,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """Draws counts from Poisson distributions.

    Args:
        shape: How many to draw from each distribution, as a concrete shape.
        lam: The rates.
        dtype: The result's dtype.
        seed, key: As for `uniform`.

    Returns:
        An array whose shape is `shape`, followed by that of `lam`.
    """
    shape = distributions.sizes_of(shape) + shape_of(lam)
    return distributions.poisson(key_of(key, seed), shape, lam, dtype)


@drawing
def poisson_v1(
    lam: TensorLike,
    shape: TensorLike,
    dtype: Any = np.float32,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """As `poisson`, with TensorFlow 1's order of arguments."""
    return poisson(shape, lam, dtype, seed, key=key)


@drawing
def shuffle(
    value: TensorLike,
    seed: int | None = None,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> jax.Array:
    """`value` with its rows in a random order.

    Args:
        value: An array. Its first axis is shuffled.
        seed, key: As for `uniform`.

    Returns:
        An array like `value`.
    """
    x = as_array("value", value)
    return drawn(jax.random.permutation, key_of(key, seed), x) if x.ndim else x
