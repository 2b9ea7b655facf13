"""TensorFlow's stateless stream, and the numbers that its CPU kernels make of it."""

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops._common.philox import halves, philox

Shape = tuple[int, ...]
PHILOX, AUTO_SELECT = 1, 3  # The values of an op's `alg` that mean this stream.
_CANDIDATES = 16  # For each four truncated normals. Too few pass once in 10¹⁴ times.


class Stream(NamedTuple):
    """Philox's key, and the high half of its counter. Each is two uint32s."""

    key: jax.Array
    counter: jax.Array

    @property
    def jax_key(self) -> jax.Array:
        return jax.random.wrap_key_data(self.key ^ self.counter, impl="threefry2x32")

    def words(self, blocks: Any, high: Any = 0) -> jax.Array:
        """Four uint32s for each block, along a new last axis. `high` counts 2³² blocks."""
        counter = jnp.broadcast_arrays(blocks, jnp.asarray(high, np.uint32), *self.counter)
        return jnp.stack(philox(counter, [*self.key]), -1)

    def first_words(self, count: int) -> jax.Array:
        return self.words(jnp.arange(-(-count // 4), dtype=np.uint32)).ravel()[:count]


def checked_seed(seed: TensorLike) -> jax.Array:
    pair = as_array("seed", seed)
    checks.integer("seed", pair)
    checks.shape("seed", pair, (2,), "two integers")
    return pair if pair.dtype.itemsize >= 4 else pair.astype(np.int32)


@jax.jit
def stream_of(seed: jax.Array) -> Stream:
    """TensorFlow scrambles the two 64-bit seeds with one block under a fixed key."""
    low, high = halves(seed)
    mixed = philox((low[0], high[0], low[1], high[1]), jnp.uint32([0x3EC8F720, 0x02461E29]))
    return Stream(jnp.stack(mixed[:2]), jnp.stack(mixed[2:]))


def _words_each(dtype: np.dtype) -> int:
    return 2 if dtype.itemsize == 8 else 1


def _fractions(words: jax.Array, dtype: np.dtype) -> jax.Array:
    """Floats in [0, 1), whose mantissas are the low bits of a word or two on the last axis."""
    if dtype.itemsize == 8:
        words = words[..., ::2].astype(np.uint64) << 32 | words[..., 1::2]
    bits = int(jnp.finfo(dtype).nmant)
    return ((words & (2**bits - 1)).astype(accumulator(dtype)) * 2.0**-bits).astype(dtype)


def log_fractions(words: jax.Array, dtype: np.dtype) -> list[jax.Array]:
    """log u and log(1 - u) for float64's `_fractions`, with all their digits in any dtype."""
    u, rest = (
        ((x[..., ::2] & 2**20 - 1).astype(dtype) + (x[..., 1::2].astype(dtype) + carry) / 2.0**32)
        / 2**20
        for x, carry in ((words, 0), (~words, 1))
    )
    return [jnp.where(x < 0.5, jnp.log(x), jnp.log1p(-y)) for x, y in ((u, rest), (rest, u))]


def _normals(words: jax.Array, dtype: np.dtype) -> jax.Array:
    """The Box-Muller transform of each two fractions."""
    u = _fractions(words, accumulator(dtype))
    radius = jnp.sqrt(-2 * jnp.log(jnp.maximum(u[..., ::2], 1e-7)))
    angle = 2 * math.pi * u[..., 1::2]
    return jnp.stack([radius * jnp.sin(angle), radius * jnp.cos(angle)], -1).reshape(u.shape)


@jax.jit(static_argnums=(1, 2))
def uniform(stream: Stream, shape: Shape, dtype: np.dtype) -> jax.Array:
    words = stream.first_words(math.prod(shape) * _words_each(dtype))
    return _fractions(words, dtype).reshape(shape)


@jax.jit(static_argnums=(1, 2))
def normal(stream: Stream, shape: Shape, dtype: np.dtype) -> jax.Array:
    size = math.prod(shape)
    words = stream.first_words((size + 1) // 2 * 2 * _words_each(dtype))
    return _normals(words, dtype)[:size].reshape(shape).astype(dtype)


@jax.jit(static_argnums=(1, 2))
def truncated_normal(stream: Stream, shape: Shape, dtype: np.dtype) -> jax.Array:
    """Each group of results is the first candidates within ±2 from its own part of the stream."""
    size, group = math.prod(shape), 4 // _words_each(dtype)
    starts = jnp.arange(-(-size // group), dtype=np.uint32) * (64 * group)
    words = stream.words(starts[:, None] + np.arange(_CANDIDATES // group, dtype=np.uint32)[None])
    candidates = _normals(words, dtype).reshape(starts.size, _CANDIDATES)
    is_inside = jnp.abs(candidates) < 2
    places = jnp.where(is_inside, jnp.cumsum(is_inside.astype(np.int32), 1) - 1, -1)
    kept = [jnp.where(places == place, candidates, 0).sum(1) for place in range(group)]
    return jnp.stack(kept, 1).ravel()[:size].reshape(shape).astype(dtype)


@jax.jit(static_argnums=(1, 2))
def bits(stream: Stream, shape: Shape, dtype: np.dtype) -> jax.Array:
    words = stream.first_words(math.prod(shape) * _words_each(dtype))
    if dtype.itemsize == 8:
        words = words[1::2].astype(np.uint64) << 32 | words[::2]
    return words.astype(dtype).reshape(shape)


@jax.jit(static_argnums=1)
def integers(stream: Stream, shape: Shape, low: jax.Array, high: jax.Array) -> jax.Array:
    unsigned = np.dtype(f"uint{8 * low.dtype.itemsize}")
    span = (high - low).astype(unsigned)
    return low + (bits(stream, shape, unsigned) % span).astype(low.dtype)
