"""Random ops. Stateful ones draw from the caller's key; stateless ones, from their seed."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._importer.run.interpreter import Frame, handles
from tfgrads._ops.random import distributions
from tfgrads._ops.random.stateful import shuffle
from tfgrads._ops.random.stream import PHILOX, Stream, stream_of


def _keyed(key: Any, counter: Any) -> Stream:
    """Those that a seed gave are in words already. A Generator's have 64 bits."""
    return Stream(*(jnp.asarray(x).view(np.uint32) for x in (key, counter)))


def _handle_draw(draw: Callable[..., jax.Array], stateful_op: str, stateless_op: str) -> None:
    @handles(stateful_op)
    def stateful(frame: Frame, shape: Any, *, dtype: Any, seed: int, seed2: int) -> jax.Array:
        return draw(frame.next_key(), shape, 0, 1, dtype)

    @handles(f"{stateless_op}V2")
    def keyed(frame: Frame, shape: Any, key: Any, counter: Any, alg: Any, *, dtype: Any) -> Any:
        return draw(_keyed(key, counter), shape, 0, 1, dtype)

    @handles(stateless_op)
    def seeded(frame: Frame, shape: Any, seed: Any, *, dtype: Any) -> jax.Array:
        return draw(_stream(frame, seed), shape, 0, 1, dtype)


_normal, _truncated = (functools.partial(distributions.normal, cut=cut) for cut in (False, True))
_handle_draw(distributions.uniform, "RandomUniform", "StatelessRandomUniform")
_handle_draw(_normal, "RandomStandardNormal", "StatelessRandomNormal")
_handle_draw(_truncated, "TruncatedNormal", "StatelessTruncatedNormal")


@handles("RandomUniformInt")
def _integers(frame: Frame, shape: Any, low: Any, high: Any, *, seed: int, seed2: int) -> jax.Array:
    return distributions.uniform(frame.next_key(), shape, low, high, low.dtype)


@handles("StatelessRandomUniformIntV2")
def _keyed_integers(
    frame: Frame, shape: Any, key: Any, counter: Any, alg: Any, low: Any, high: Any
) -> jax.Array:
    return distributions.uniform(_keyed(key, counter), shape, low, high, low.dtype)


@handles("StatelessRandomUniformInt")
def _seeded_integers(frame: Frame, shape: Any, seed: Any, low: Any, high: Any) -> jax.Array:
    return distributions.uniform(_stream(frame, seed), shape, low, high, low.dtype)


@handles("StatelessRandomUniformFullIntV2")
def _keyed_bits(
    frame: Frame, shape: Any, key: Any, counter: Any, alg: Any, *, dtype: Any
) -> jax.Array:
    return distributions.uniform(_keyed(key, counter), shape, None, None, dtype)


@handles("StatelessRandomUniformFullInt")
def _seeded_bits(frame: Frame, shape: Any, seed: Any, *, dtype: Any) -> jax.Array:
    return distributions.uniform(_stream(frame, seed), shape, None, None, dtype)


@handles("StatelessRandomPoisson")
def _seeded_counts(frame: Frame, shape: Any, seed: Any, lam: Any, *, dtype: Any) -> jax.Array:
    return distributions.poisson(_stream(frame, seed).jax_key, shape, lam, dtype)


@handles("StatelessMultinomial")
def _seeded_categorical(
    frame: Frame, logits: Any, num_samples: Any, seed: Any, *, output_dtype: Any
) -> jax.Array:
    key = _stream(frame, seed).jax_key
    return distributions.categorical(key, logits, num_samples, output_dtype)


@handles("RandomShuffle")
def _shuffle(frame: Frame, value: Any, *, seed: int, seed2: int) -> jax.Array:
    return shuffle(value, key=frame.next_key())


@handles("Multinomial")
def _categorical(
    frame: Frame, logits: Any, num_samples: Any, *, seed: int, seed2: int, output_dtype: Any
) -> jax.Array:
    return distributions.categorical(frame.next_key(), logits, num_samples, output_dtype)


@handles("StatelessRandomGetKeyCounter")
def _stream(frame: Frame, seed: Any) -> Stream:
    return stream_of(jnp.asarray(seed))


@handles("StatelessRandomGetAlg")
def _algorithm(frame: Frame) -> np.ndarray:
    return np.array(PHILOX, np.int32)


@handles("StatelessRandomGetKeyCounterAlg")
def _stream_and_algorithm(frame: Frame, seed: Any) -> tuple[Any, ...]:
    return *_stream(frame, seed), _algorithm(frame)
