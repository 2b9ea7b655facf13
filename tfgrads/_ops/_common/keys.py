"""Where a draw gets its key: from `key=`, from `seed=`, or in eager code from the process."""

import collections
import itertools
import secrets
from typing import Any

import jax
import numpy as np

from tfgrads._core import checks, tracing
from tfgrads._core.arguments import as_array
from tfgrads._ops._common.shapes import integer

_RAW_KEYS = {(2,): "threefry2x32", (4,): "rbg"}  # Those of `jax.random.PRNGKey`, by their shape.
_global_seed: int | None = None
_draws: dict[Any, Any] = collections.defaultdict(itertools.count)


@checks.public
def set_seed(seed: int | None) -> None:
    """Makes the eager draws that have no `key=` repeat from run to run. None makes them fresh.

    As in TensorFlow, it also changes the regions that `seed=` gives a fractional pool.
    """
    global _global_seed
    _global_seed = None if seed is None else integer("seed", seed)
    _draws.clear()


def tensorflow_seeds(seed: int) -> tuple[int, int]:
    """The two seeds that TensorFlow makes of an op's own, and of `set_seed`'s or its default."""
    first = 87654321 if _global_seed is None else _global_seed
    seeds = first % (2**31 - 1), seed % (2**31 - 1)
    return seeds if any(seeds) else (0, 2**31 - 1)


def seeded(key: Any, *seeds: Any) -> jax.Array:
    """`key` as a typed key, with each seed that is not None folded into it."""
    key = as_array("key", key)
    if key.dtype == np.uint32 and key.shape in _RAW_KEYS:
        key = jax.random.wrap_key_data(key, impl=_RAW_KEYS[key.shape])
    if not jax.dtypes.issubdtype(key.dtype, jax.dtypes.prng_key) or key.shape:
        raise checks.BadType(f"key must be one key from jax.random.key, got {jax.typeof(key)}.")
    for seed in seeds:
        key = key if seed is None else jax.random.fold_in(key, integer("seed", seed) % 2**32)
    return key


def next_key(seed: Any = None) -> np.ndarray:
    """A new raw key for an eager call. With a seed, their sequence repeats from run to run."""
    if tracing.is_compiling():
        raise checks.BadValue(
            "key is needed under jit, scan or checkpoint, where a draw made now would repeat on "
            "every call. Pass key=, such as jax.random.fold_in(base_key, step)."
        )
    entropy = [secrets.randbits(64)]
    if seed is not None or _global_seed is not None:
        seed = None if seed is None else integer("seed", seed)
        entropy = [*tensorflow_seeds(seed or 0), int(seed is None), next(_draws[seed])]
    return np.random.SeedSequence(entropy).generate_state(2)
