"""TensorFlow's stateless stream, and the numbers that its CPU kernels make of it."""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.approximation import sin_cos_pi
from tfgrads._ops._common.loops import varying_like
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops._common.philox import halves, philox
from tfgrads._ops._common.shapes import positions

Shape = tuple[int, ...]
Words = Sequence[jax.Array]
PHILOX, AUTO_SELECT = 1, 3  # The values of an op's `alg` that mean this stream.
_CANDIDATES = 16  # For each four truncated normals. Too few pass once in 10¹⁴ times.


class Stream(NamedTuple):
    """Philox's key as two uint32s, and its counter as four, or as two above two zeros."""

    key: jax.Array
    counter: jax.Array

    @property
    def jax_key(self) -> jax.Array:
        data = functools.reduce(jnp.bitwise_xor, self.counter.reshape(-1, 2), self.key)
        return jax.random.wrap_key_data(data, impl="threefry2x32")

    def words(self, blocks: Any, high: Any = 0) -> Words:
        """Four arrays of uint32, with an entry for each block. `high` counts 2³² blocks."""
        counter = [blocks, jnp.asarray(high, np.uint32), *self.counter]
        if len(self.counter) == 4:
            carry, steps, counter = np.uint32(0), [*counter[:2], np.uint32(0), np.uint32(0)], []
            for word, step in zip(self.counter, steps):
                counter.append(total := word + step + carry)
                carry = ((total < word) | ((total == word) & (carry > 0))).astype(np.uint32)
        return philox(jnp.broadcast_arrays(*counter), [*self.key])

    def items(self, numbers: jax.Array, width: int, start: Any = (0, 0)) -> Words:
        """The words of these items, if each takes the next one, two or four from block `start`.

        Each entry works out its whole block, which is quicker than XLA interleaves arrays.
        """
        per_block = 4 // width
        words = self.words(start[0] + numbers // per_block, start[1])
        return item_of(words, jnp.broadcast_to(numbers % per_block, words[0].shape), width)


def item_of(words: Words, which: jax.Array, width: int) -> Words:
    return [jax.lax.select_n(which.astype(np.int32), *words[i::width]) for i in range(width)]


def checked_seed(seed: TensorLike) -> jax.Array:
    pair = as_array("seed", seed)
    checks.integer("seed", pair)
    checks.shape("seed", pair, (2,), "two integers")
    return pair if pair.dtype.itemsize >= 4 else pair.astype(np.int32)


@jax.jit
def stream_of(seed: jax.Array) -> Stream:
    """TensorFlow scrambles the two 64-bit seeds with one block under a fixed key."""

    def scrambled(seed: jax.Array) -> jax.Array:
        low, high = halves(seed)
        key = jnp.uint32([0x3EC8F720, 0x02461E29])
        return jnp.stack(philox((low[0], high[0], low[1], high[1]), key))

    def apart(seed: jax.Array) -> jax.Array:
        """Without the loop, XLA would fuse these rounds into each entry of a draw."""
        start = jnp.zeros(4, np.uint32), seed[0] != seed[0]
        return jax.lax.while_loop(lambda s: ~s[1], lambda s: (scrambled(seed), ~s[1]), start)[0]

    mixed = in_best_form(scrambled, seed, forms=[Form("apart", [CPU], apart)], op="")
    return Stream(mixed[:2], mixed[2:])


def _words_each(dtype: np.dtype) -> int:
    return 2 if dtype.itemsize == 8 else 1


def _joined(high: jax.Array, low: jax.Array) -> jax.Array:
    return high.astype(np.uint64) << 32 | low


def _fraction(words: Words, dtype: np.dtype) -> jax.Array:
    """A float in [0, 1), whose mantissa is the low bits of one word or of two."""
    whole, bits = _joined(*words) if dtype.itemsize == 8 else words[0], int(jnp.finfo(dtype).nmant)
    mantissa = (whole & (2**bits - 1)).astype(f"int{8 * whole.itemsize}")
    return (mantissa.astype(accumulator(dtype)) * 2.0**-bits).astype(dtype)


def fraction_and_rest(words: Words, dtype: np.dtype) -> list[jax.Array]:
    """u and 1 - u for float64's `_fraction`, each with all its digits in any dtype."""
    return [
        ((high & 2**20 - 1).astype(dtype) + (low.astype(dtype) + carry) / 2.0**32) / 2**20
        for high, low, carry in ((words[0], words[1], 0), (~words[0], ~words[1], 1))
    ]


def logs_of(u: jax.Array, rest: jax.Array) -> list[jax.Array]:
    return [jnp.where(x < 0.5, jnp.log(x), jnp.log1p(-y)) for x, y in ((u, rest), (rest, u))]


def log_fractions(words: Words, dtype: np.dtype) -> list[jax.Array]:
    return logs_of(*fraction_and_rest(words, dtype))


def _normals(stream: Stream, numbers: jax.Array, dtype: np.dtype, start: Any = (0, 0)) -> jax.Array:
    """The Box-Muller transform makes two of them from two fractions."""
    each = _words_each(dtype)
    words = stream.items(numbers // 2, 2 * each, start)
    u, turns = (_fraction(part, accumulator(dtype)) for part in (words[:each], words[each:]))
    sin, cos = sin_cos_pi(2 * turns)
    return jnp.sqrt(-2 * jnp.log(jnp.maximum(u, 1e-7))) * jnp.where(numbers % 2, cos, sin)


@jax.jit(static_argnums=(1, 2))
def uniform(stream: Stream, shape: Shape, dtype: np.dtype) -> jax.Array:
    return _fraction(stream.items(positions(shape), _words_each(dtype)), dtype)


@jax.jit(static_argnums=(1, 2))
def normal(stream: Stream, shape: Shape, dtype: np.dtype) -> jax.Array:
    return _normals(stream, positions(shape), dtype).astype(dtype)


@jax.jit(static_argnums=(1, 2))
def truncated_normal(stream: Stream, shape: Shape, dtype: np.dtype) -> jax.Array:
    """Each group of results is the first candidates within ±2 from its own part of the stream."""
    size, group = math.prod(shape), 4 // _words_each(dtype)
    groups, places = -(-size // group), np.arange(group, dtype=np.int32)[:, None]

    def take(state: tuple, candidate: jax.Array) -> tuple:
        (count, kept), is_inside = state, jnp.abs(candidate) < 2
        return (count + is_inside, jnp.where(is_inside & (count == places), candidate, kept)), None

    def draw(key: jax.Array, counter: jax.Array, step_by_step: bool = False) -> jax.Array:
        """A CPU would compute a candidate again for each step that it is fused with."""
        numbers, blocks = jnp.arange(groups, dtype=np.uint32), np.uint32(64 * group)
        starts = numbers * blocks, jax.lax.mulhi(numbers, blocks)

        def take_a_block(state: tuple) -> tuple:
            drawn = _normals(Stream(key, counter), state[0] + np.uint32(places), dtype, starts)
            return state[0] + group, *jax.lax.scan(take, state[1:], drawn, unroll=not step_by_step)[
                0
            ]

        def goes_on(state: tuple) -> jax.Array:
            return (state[1] < group).any() if step_by_step else state[0] < _CANDIDATES

        blank = jnp.zeros((group, groups), accumulator(dtype))
        start = varying_like((np.uint32(0), jnp.zeros(groups, np.int32), blank), key, counter)
        return jax.lax.while_loop(goes_on, take_a_block, start)[2]

    form = Form("step_by_step", [CPU], functools.partial(draw, step_by_step=True))
    kept = in_best_form(draw, *stream, forms=[form], op="")
    return kept.T.ravel()[:size].reshape(shape).astype(dtype)


@jax.jit(static_argnums=(1, 2))
def bits(stream: Stream, shape: Shape, dtype: np.dtype) -> jax.Array:
    words = stream.items(positions(shape), _words_each(dtype))
    return (_joined(*words[::-1]) if dtype.itemsize == 8 else words[0]).astype(dtype)


@jax.jit(static_argnums=1)
def integers(stream: Stream, shape: Shape, low: jax.Array, high: jax.Array) -> jax.Array:
    unsigned = np.dtype(f"uint{8 * low.dtype.itemsize}")
    span = (high - low).astype(unsigned)
    return low + (bits(stream, shape, unsigned) % span).astype(low.dtype)
