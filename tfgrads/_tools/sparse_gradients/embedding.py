"""Looking up embeddings, in one table or in a table split into shards."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._jax.tracing import has_gradient
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.shapes import leading
from tfgrads._ops.array.gather import gather
from tfgrads._tools.sparse_gradients.clipping import clip_by_norm


@checks.public
def embedding_lookup(
    params: TensorLike, ids: TensorLike, max_norm: Any = None, name: str | None = None
) -> jax.Array:
    """The rows of a table at `ids`. `gradients` gives the table a sparse gradient.

    Args:
        params: A table, or a list of its shards, each holding the next run of rows.
        ids: Integers of any shape. A bad one is treated as in `gather`.
        max_norm: If given, each row that is read is clipped to this norm.

    Returns:
        An array with the axes of `ids`, followed by those of one row.

    Example:
        >>> print(nn.embedding_lookup(jnp.array([[1.0], [2.0], [3.0]]), [2, 0]).ravel())
        [3. 1.]
    """
    return _lookup(params, ids, "div", max_norm)


@checks.public
def embedding_lookup_v1(
    params: TensorLike,
    ids: TensorLike,
    partition_strategy: str = "mod",
    name: str | None = None,
    validate_indices: bool = True,
    max_norm: Any = None,
) -> jax.Array:
    """As `nn.embedding_lookup`, with a choice of how rows are dealt to shards.

    Args:
        partition_strategy: "mod" deals the rows to the shards in turn, and "div" in runs.
        validate_indices: It is ignored, since they always are.
    """
    return _lookup(params, ids, freeze("partition_strategy", partition_strategy), max_norm)


def _lookup(params: Any, ids: TensorLike, strategy: Any, max_norm: Any) -> jax.Array:
    checks.one_of("partition_strategy", strategy, ("mod", "div"))
    is_list = isinstance(params, list | tuple) and all(hasattr(shard, "shape") for shard in params)
    shards = [as_array("params", shard) for shard in (params if is_list else [params])]
    if not shards or any(s.ndim == 0 or s.shape[1:] != shards[0].shape[1:] for s in shards):
        shapes = [shard.shape for shard in shards]
        raise checks.BadValue(f"params must be tables with rows of one shape, got {shapes}.")
    checks.indices_in_range("ids", ids, sum(map(len, shards)))
    indices = as_indices("ids", as_array("ids", ids))
    rows = (
        gather(shards[0], indices) if len(shards) == 1 else _from_shards(shards, indices, strategy)
    )
    if max_norm is None:
        return rows
    axes = list(range(indices.ndim, rows.ndim))
    # The NaN of a bad id goes round the clip, which would pass it to a masked row's gradient.
    is_valid = jnp.expand_dims((indices >= 0) & (indices < sum(map(len, shards))), axes)
    return jnp.where(is_valid, clip_by_norm(jnp.where(is_valid, rows, 0), max_norm, axes), rows)


@jax.jit(static_argnums=2, inline=True)
def _from_shards(shards: Sequence[jax.Array], ids: jax.Array, strategy: str) -> jax.Array:
    """Every shard is read at every id, since shapes cannot depend on which shard owns one."""
    count, total = len(shards), sum(map(len, shards))
    sizes = [total // count + (i < total % count) for i in range(count)]
    if sizes != [len(shard) for shard in shards] or 0 in sizes:
        raise checks.BadValue(
            f"params must split {total} rows as {sizes}, none empty, got {[*map(len, shards)]}."
        )
    result: Any = jnp.nan if has_gradient(shards[0]) else 0
    for i, shard in enumerate(shards):
        row = ids // count if strategy == "mod" else ids - sum(sizes[:i])
        owned = (row >= 0) & (row < len(shard)) & (strategy == "div" or ids % count == i)
        # The other ids repeat one of its rows, or else pad, so that an optimizer moves no other.
        row = row.astype(np.int32 if len(shard) < 2**31 else np.int64)
        taken = gather(shard, jnp.where(owned, row, jnp.where(owned, row, -1).max(initial=-1)))
        result = jnp.where(leading(owned, taken.ndim), taken, result)
    return result
