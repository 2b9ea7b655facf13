"""Random ops. Stateful ones draw from the caller's key; stateless ones, from their seed."""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import freeze
from tfgrads._importer.frame import Frame, handles

_Words = tuple[Any, ...]  # Of uint32. They stand for TensorFlow's uint64s, which JAX may lack.
_DRAWS: dict[str, Callable[..., jax.Array]] = {
    "Uniform": jax.random.uniform,
    "Normal": jax.random.normal,
    "TruncatedNormal": lambda key, *form: jax.random.truncated_normal(key, -2, 2, *form),
}


def _form(shape: Any, dtype: Any) -> tuple[Any, np.dtype]:
    return freeze("shape", shape), jax.dtypes.canonicalize_dtype(dtype)


def _handle_draw(kind: str, stateful_op: str, stateless_op: str) -> None:
    @handles(stateful_op)
    def stateful(frame: Frame, shape: Any, *, dtype: Any, seed: int, seed2: int) -> jax.Array:
        return _DRAWS[kind](frame.next_key(), *_form(shape, dtype))

    @handles(f"{stateless_op}V2")
    def keyed(frame: Frame, shape: Any, key: Any, counter: Any, alg: Any, *, dtype: Any) -> Any:
        if kind == "Uniform" and dtype == np.float32:
            return _tensorflows_uniform(freeze("shape", shape), key, counter)
        return _DRAWS[kind](_jax_key(key, counter), *_form(shape, dtype))

    @handles(stateless_op)
    def seeded(frame: Frame, shape: Any, seed: Any, *, dtype: Any) -> jax.Array:
        return keyed(frame, shape, *_key_and_counter(frame, seed), None, dtype=dtype)


_handle_draw("Uniform", "RandomUniform", "StatelessRandomUniform")
_handle_draw("Normal", "RandomStandardNormal", "StatelessRandomNormal")
_handle_draw("TruncatedNormal", "TruncatedNormal", "StatelessTruncatedNormal")


@handles("RandomUniformInt")
def _integers(frame: Frame, shape: Any, low: Any, high: Any, *, seed: int, seed2: int) -> jax.Array:
    shape, dtype = _form(shape, low.dtype)
    return jax.random.randint(frame.next_key(), shape, low, high, dtype)


@handles("StatelessRandomUniformIntV2")
def _keyed_integers(
    frame: Frame, shape: Any, key: Any, counter: Any, alg: Any, low: Any, high: Any
) -> jax.Array:
    shape, dtype = _form(shape, low.dtype)
    return jax.random.randint(_jax_key(key, counter), shape, low, high, dtype)


@handles("RandomShuffle")
def _shuffle(frame: Frame, value: Any, *, seed: int, seed2: int) -> jax.Array:
    return jax.random.permutation(frame.next_key(), value) if value.ndim else value


@handles("Multinomial")
def _categorical(
    frame: Frame, logits: Any, num_samples: Any, *, seed: int, seed2: int, output_dtype: Any
) -> jax.Array:
    count, dtype = _form(num_samples, output_dtype)
    shape = (len(logits), count)
    return jax.random.categorical(frame.next_key(), logits[:, None], shape=shape).astype(dtype)


@handles("StatelessRandomGetKeyCounter")
def _key_and_counter(frame: Frame, seed: Any) -> tuple[jax.Array, jax.Array]:
    """TensorFlow scrambles the two 64-bit seeds with one block under a fixed key."""
    seed = jnp.asarray(seed)
    low, high = seed.astype(np.uint32), ((seed >> 16) >> 16).astype(np.uint32)
    fixed = np.uint32(0x3EC8F720), np.uint32(0x02461E29)
    mixed = _philox((low[0], high[0], low[1], high[1]), fixed)
    return jnp.stack(mixed[:2]), jnp.stack(mixed[2:])


def _jax_key(key: jax.Array, counter: jax.Array) -> jax.Array:
    return jax.random.wrap_key_data(key ^ counter, impl="threefry2x32")


def _tensorflows_uniform(shape: Any, key: jax.Array, counter: jax.Array) -> jax.Array:
    """The very numbers of its CPU kernel, so that Keras 3's dropout drops the same units."""
    size = math.prod(shape)
    blocks = jnp.arange(-(-size // 4), dtype=np.uint32)
    words = jnp.stack(_philox((blocks, jnp.zeros_like(blocks), *counter), (*key,)), -1)
    fractions = (words.ravel()[:size] & 0x7FFFFF).astype(np.float32) * 2.0**-23
    return fractions.reshape(shape)


@jax.jit
def _philox(counter: _Words, key: _Words) -> _Words:
    """Philox4x32-10."""
    c0, c1, c2, c3 = jnp.broadcast_arrays(*counter)
    k0, k1 = key
    for _ in range(10):
        (p_high, p_low), (q_high, q_low) = _product(0xD2511F53, c0), _product(0xCD9E8D57, c2)
        c0, c1, c2, c3 = q_high ^ c1 ^ k0, q_low, p_high ^ c3 ^ k1, p_low
        k0, k1 = k0 + np.uint32(0x9E3779B9), k1 + np.uint32(0xBB67AE85)
    return c0, c1, c2, c3


def _product(factor: int, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The high and low words of a 64-bit product, from 16-bit halves."""
    (a, b), (c, d) = map(np.uint32, divmod(factor, 1 << 16)), (x >> 16, x & 0xFFFF)
    middle = a * d + ((b * d) >> 16)
    return a * c + (middle >> 16) + ((b * c + (middle & 0xFFFF)) >> 16), np.uint32(factor) * x
