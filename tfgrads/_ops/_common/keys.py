"""Where a draw gets its key: from `key=`, from `seed=`, or in eager code from the process."""

from __future__ import annotations

import collections
import functools
import inspect
import itertools
import secrets
from collections.abc import Callable, Iterable
from typing import Any, ParamSpec, TypeVar

import jax
import numpy as np

from tfgrads._core.arguments import as_array, checks
from tfgrads._jax import tracing
from tfgrads._ops._common.shapes import integer

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")

_RAW_KEYS = {(2,): "threefry2x32", (4,): "rbg"}  # Those of `jax.random.PRNGKey`, by their shape.
_WHEN_COMPILING = (
    "key is needed under jit, scan, checkpoint, pmap or shard_map, where a draw made now would "
    "repeat on every call or device, with or without a seed. Pass key=, such as "
    "jax.random.fold_in(base_key, step)."
)
_WHEN_MAPPED = (
    "key is needed under vmap, where all examples would share one draw, with or without a seed. "
    "Pass key=, and map over jax.random.split(base_key, examples). jacfwd and hessian use vmap "
    "too, and need just one key."
)
_global_seed: int | None = None
_draws: dict[Any, Any] = collections.defaultdict(itertools.count)


@checks.public
def set_seed(seed: int | None) -> None:
    """Makes the eager draws that have no `key=` repeat from run to run. None makes them fresh.

    As in TensorFlow, it also changes the regions that `seed=` gives a fractional pool.

    Args:
        seed: An integer, or None.
    """
    global _global_seed
    check_no_stray_key([("seed", seed)])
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
    if not _is_typed_key(key) or key.shape:
        raise checks.BadType(f"key must be one key from jax.random.key, got {jax.typeof(key)}.")
    for seed in seeds:
        key = key if seed is None else jax.random.fold_in(key, integer("seed", seed) % 2**32)
    return key


def next_key(seed: Any = None) -> np.ndarray:
    """A new raw key for an eager call. With a seed, their sequence repeats from run to run."""
    if tracing.is_run_for_many():
        raise checks.BadValue(_WHEN_COMPILING if tracing.is_compiling() else _WHEN_MAPPED)
    entropy = [secrets.randbits(64)]
    if seed is not None or _global_seed is not None:
        seed = None if seed is None else integer("seed", seed)
        entropy = [*tensorflow_seeds(seed or 0), int(seed is None), next(_draws[seed])]
    return np.random.SeedSequence(entropy).generate_state(2)


def key_of(key: Any, seed: Any) -> jax.Array:
    """The key of a draw that has these two arguments."""
    return seeded(next_key(seed)) if key is None else seeded(key, seed)


def drawing(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """`checks.public` for a function that draws. It refuses a key in another argument's place."""
    checked, parameters = checks.public(function), inspect.signature(function).parameters
    pair = "value" if "key" in parameters else "seed"  # Two rows to shuffle, or a stateless seed.

    @functools.wraps(function)
    def wrapper(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        try:
            check_no_stray_key([*zip(parameters, args), *kwargs.items()], pair)
        except checks.BadType as error:
            raise checks.named_error(function.__name__, error) from None
        return checked(*args, **kwargs)

    return wrapper


def check_no_stray_key(arguments: Iterable[tuple[str, Any]], pair: str | None = None) -> None:
    """JAX's draws take their key by position, where TensorFlow's take something else.

    A raw key is only two uint32s, which the argument named by `pair` may rightly be.
    """
    for argument, value in arguments:
        if argument == "key" or not isinstance(value, jax.Array):
            continue
        is_raw = value.shape == (2,) and value.dtype == np.uint32 and argument != pair
        if is_raw or _is_typed_key(value):
            advice = (
                "This draw takes two integers as seed." if pair == "seed" else "Pass it as key=."
            )
            raise checks.BadType(f"{argument} must not be a random key. {advice}")


def _is_typed_key(x: jax.Array) -> bool:
    return jax.dtypes.issubdtype(x.dtype, jax.dtypes.prng_key)
