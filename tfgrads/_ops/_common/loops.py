"""Loops under `shard_map`."""

from typing import Any

import jax

from tfgrads._jax import tracing


def varying_like(start: Any, *read: Any) -> Any:
    """A loop's first state, typed to differ between shards wherever what the loop reads does."""
    types = map(jax.typeof, jax.tree.leaves((start, read)))
    axes = frozenset().union(*map(tracing.varying_axes, types))
    return jax.tree.map(lambda x: tracing.vary_over(x, axes), start)
