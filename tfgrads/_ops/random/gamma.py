"""Gamma draws, with the implicit gradient of Figurnov, Mohamed and Mnih (2018).

A sample x keeps its quantile P(alpha, x) as alpha moves, so dx/dalpha = -(dP/dalpha) / (dP/dx).
"""

from __future__ import annotations

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.approximation import sin_cos_pi
from tfgrads._ops._common.elementwise import check_operands
from tfgrads._ops._common.loops import varying_like
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.philox import halves
from tfgrads._ops._common.shapes import Sizes, integer, summed_to
from tfgrads._ops.math.special.incomplete_gamma import igamma_grad_a, poisson_term
from tfgrads._ops.random import distributions, stream
from tfgrads._ops.random.stream import Stream


def _advanced(place: jax.Array, free: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The next place to read, and the next free block. A block has two places, read backwards."""
    has_more = place % 2 == 1
    return jnp.where(has_more, place - 1, 2 * free + 1), free + ~has_more


@jax.jit
def _draw(source: Stream, skipped: jax.Array, alpha: jax.Array, numbers: jax.Array) -> jax.Array:
    """Marsaglia and Tsang's method (2000), reading each number's 256 blocks as TensorFlow does."""
    is_valid = (alpha > 0) & (alpha < jnp.inf)
    d = jnp.where(is_valid, alpha + jnp.where(alpha < 1, 2 / 3, -1 / 3), 1)

    logs = functools.partial(stream.log_fractions, dtype=d.dtype)

    def block(place: jax.Array) -> stream.Words:
        low = skipped[0] + (numbers << 8) + place // 2
        return source.words(low, skipped[1] + (numbers >> 24) + (low < skipped[0]))

    def attempt(state: tuple) -> tuple:
        is_done, result, free, at_normal, at_uniform = state
        at_normal, free = _advanced(at_normal, free)
        at_test, after_test = _advanced(at_uniform, free)
        words = block(at_normal)
        (log_u, _), (log_turns, log_rest) = logs(words[:2]), logs(words[2:])
        radius = jnp.sqrt(-2 * jnp.maximum(log_u, math.log(1e-7)))
        sin, cos = sin_cos_pi(2 * jnp.exp(log_turns))
        t = radius * jnp.where(at_normal % 2, cos, sin) / (3 * jnp.sqrt(d))
        log_u, log_boost = (
            logs(stream.item_of(block(place), place % 2, 2))[0]
            for place in (at_test, _advanced(at_test, after_test)[0])
        )
        # Their bound x²/2 + d (1 - v + log v), for v = (1 + t)³, without the terms that cancel.
        rest = jnp.log1p(t) - t + t**2 / 2 - t**3 / 3
        bound = 3 * d * jnp.where(jnp.abs(t) < 0.01, t**4 * (t / 5 - 1 / 4), rest)
        drawn = d * (1 + t) ** 3 * jnp.where(alpha < 1, jnp.exp(log_boost / alpha), 1)
        drawn = jnp.where(alpha == 1, -log_rest, drawn)
        return (
            is_done | (t > -1) & (log_u < bound) | (alpha == 1),
            jnp.where(is_done, result, drawn),
            jnp.where(t > -1, after_test, free),
            at_normal,
            jnp.where(t > -1, at_test, at_uniform),
        )

    zeros = jnp.zeros_like(numbers)
    start = varying_like(
        (zeros != 0, zeros.astype(d.dtype), zeros, zeros, zeros), source, skipped, alpha
    )
    result = jax.lax.while_loop(lambda state: ~state[0].all(), attempt, start)[1]
    return jnp.where(is_valid, result, jnp.nan)


def _samples(source: Stream, shape: Sizes, alpha: jax.Array, skipped: Any = (0, 0)) -> jax.Array:
    checks.floating("alpha", alpha)
    shape = distributions.sizes_of(shape)
    batch = shape[: len(shape) - alpha.ndim]
    checks.shape("alpha", alpha, shape[len(batch) :], f"the end of shape {shape}")
    # TensorFlow numbers all the samples of one alpha before those of the next.
    numbers = jnp.arange(math.prod(shape), dtype=np.uint32).reshape(alpha.size, math.prod(batch))
    drawn = _draw(source, jnp.asarray(skipped, np.uint32), widened(alpha), numbers.T.reshape(shape))
    return drawn.astype(alpha.dtype)


def _check_alpha(arguments: dict[str, Any]) -> None:
    if "seed2" in arguments:
        distributions.supply_key(arguments)
    distributions.check_positive("alpha", arguments["alpha"])


_gamma_op = functools.partial(builtin_op, static_inputs=("shape",), prepare=_check_alpha)


@_gamma_op("RandomGamma", random=True)
def random_gamma(
    shape: Sizes, alpha: jax.Array, *, seed: int = 0, seed2: int = 0, key: Any = None
) -> jax.Array:
    """Gamma numbers of each concentration. The shape of `alpha` follows `shape`."""
    words = jax.random.key_data(key)
    return _samples(
        Stream(words[:2], words[-2:]), distributions.sizes_of(shape) + alpha.shape, alpha
    )


@_gamma_op("StatelessRandomGammaV2", own_dtype=("seed",))
def stateless_v2(shape: Sizes, seed: jax.Array, alpha: jax.Array) -> jax.Array:
    """TensorFlow's gamma numbers for this seed, up to rounding. `shape` ends with alpha's."""
    return _samples(stream.stream_of(stream.checked_seed(seed)), shape, alpha)


@_gamma_op("StatelessRandomGammaV3", static_inputs=("shape", "alg"), own_dtype=("counter",))
def _stateless_v3(
    shape: Sizes, key: jax.Array, counter: jax.Array, alg: int, alpha: jax.Array
) -> jax.Array:
    """As StatelessRandomGammaV2, from Philox's key of one uint64 and its counter of two."""
    checks.one_of("alg", integer("alg", alg), (stream.PHILOX, stream.AUTO_SELECT))
    checks.integer("key", key)
    checks.integer("counter", counter)
    checks.shape("counter", counter, (2,), "two integers")
    if key.shape == (2,) and key.dtype == np.uint32:  # As the importer holds them.
        return _samples(Stream(key, counter), shape, alpha)
    checks.shape("key", key, (1,), "one integer")
    (key,), (skipped, counter) = (jnp.stack(halves(x), -1) for x in (key, counter))
    return _samples(Stream(key, counter), shape, alpha, skipped)


@builtin_op("RandomGammaGrad", gradient="derived")
def _slope(alpha: jax.Array, sample: jax.Array) -> jax.Array:
    """The derivative of a gamma sample by its concentration."""
    check_operands(checks.floating, alpha=alpha, sample=sample)
    is_zero = widened(sample) == 0
    a, x = jnp.broadcast_arrays(widened(alpha), jnp.where(is_zero, 1, widened(sample)))
    slope = -x * (igamma_grad_a(a, x) / (a * poisson_term(a, x, x - a)))
    return jnp.where(is_zero, 0, slope).astype(alpha.dtype)


@gradient_of("RandomGamma", "StatelessRandomGammaV2", "StatelessRandomGammaV3")
def _gamma_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    *others, alpha = op.inputs
    slopes = _slope(widened(alpha), widened(op.outputs[0]))
    return [*[None] * len(others), summed_to(widened(grad) * slopes, alpha.shape)]
