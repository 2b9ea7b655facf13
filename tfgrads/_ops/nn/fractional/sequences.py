"""Where fractional pooling cuts an axis. A seed gives TensorFlow's cuts, bit for bit."""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._ops._common.philox import philox


def pooled_size(size: int, ratio: float) -> int:
    """TensorFlow divides in float32, which gives 30 for 33 / 1.1 where float64 gives 29."""
    return math.floor(np.float32(size) / np.float32(ratio))


@functools.lru_cache(maxsize=256)
def from_seeds(
    sizes: tuple[tuple[int, int], ...], pseudo_random: bool, seed: int, seed2: int
) -> list[np.ndarray]:
    """A sequence of boundaries for each (size, pooled size), drawn from one Philox stream."""
    sequences, next_block = [], 0
    for n, m in sizes:
        blocks = 1 if pseudo_random else -(-m // 4)
        words = _words(range(next_block, next_block + blocks), seed, seed2)
        sequences.append(_evenly_spaced(n, m, words) if pseudo_random else _shuffled(n, m, words))
        next_block += blocks
    return sequences


def _words(blocks: range, seed: int, seed2: int) -> list[int]:
    halves = [[(s >> shift) % 2**32] for s in (seed, seed2) for shift in (0, 32)]
    block, seeds = np.array(blocks, np.uint32), np.array(halves, np.uint32)
    return np.stack(philox((block, 0 * block, *seeds[2:]), [*seeds[:2]]), 1).ravel().tolist()


def _widths(n: int, m: int) -> np.ndarray:
    return n // m + (np.arange(m) < n % m)


def _shuffled(n: int, m: int, words: list[int]) -> np.ndarray:
    widths = _widths(n, m).tolist()
    for i in range(m - 1):
        j = i + words[i] % (m - i)
        widths[i], widths[j] = widths[j], widths[i]
    return np.cumsum([0, *widths])


def _evenly_spaced(n: int, m: int, words: list[int]) -> np.ndarray:
    uniform = ((words[0] % 2**20) * 2**32 + words[1]) / 2**52
    k, alpha = n // m, n / m
    u = uniform * min((k + 2) / alpha - 1, (n + 1 - k) / alpha - (m - 1))
    inner = np.ceil(alpha * (np.arange(1, m) + u)) - 1
    return np.array([0, *inner, n], np.int64)


def from_key(
    sizes: tuple[tuple[int, int], ...], pseudo_random: bool, key: jax.Array
) -> list[jax.Array]:
    """Sequences from the same distributions, drawn inside the compiled program."""
    draw = _evenly_spaced_by_key if pseudo_random else _shuffled_by_key
    return [draw(n, m, subkey) for (n, m), subkey in zip(sizes, jax.random.split(key, len(sizes)))]


def _shuffled_by_key(n: int, m: int, key: jax.Array) -> jax.Array:
    widths = jax.random.permutation(key, _widths(n, m).astype(np.int32))
    return jnp.cumulative_sum(widths, include_initial=True)


def _evenly_spaced_by_key(n: int, m: int, key: jax.Array) -> jax.Array:
    # With t = ceil(n * u) - 1, the boundary ceil(n / m * (i + u)) - 1 is (n * i + t) // m: exact,
    # with no float64. Dividing n * i on the host keeps the rest within int32.
    k = n // m
    t = jax.random.randint(key, (), 0, min((k + 2) * m - n, n - (k - 1) * m), np.int32)
    whole, rest = (part.astype(np.int32) for part in np.divmod(n * np.arange(1, m), m))
    return jnp.pad(whole + (rest + t) // m, 1, constant_values=(0, n))
