"""Looking up and combining the embeddings of a sparse tensor of ids."""

from __future__ import annotations

from typing import Any

import jax

from tfgrads._core.arguments import checks, freeze, shape_of
from tfgrads._ops._common.sparse_tensor import SparseTensor, check_sparse
from tfgrads._ops.sparse.bags import combined_embeddings
from tfgrads._ops.sparse.functions import values_like
from tfgrads._tools.sparse_gradients.embedding import _lookup


def _combined(
    params: Any,
    ids: SparseTensor,
    weights: Any,
    strategy: Any,
    max_norm: Any,
    combiner: Any,
    is_safe: bool = False,
    default_id: Any = None,
) -> jax.Array:
    prefix = "sparse" if is_safe else "sp"
    check_sparse(f"{prefix}_ids", ids)
    values = None if weights is None else values_like(f"{prefix}_weights", weights, ids)
    is_list = isinstance(params, list | tuple) and all(hasattr(shard, "shape") for shard in params)
    vocabulary = sum(n for shard in (params if is_list else [params]) for n in shape_of(shard)[:1])
    if vocabulary == 0:
        raise checks.BadValue(f"the embeddings must be a table with rows, got {params!r:.80}.")

    def look_up(ids: Any) -> jax.Array:
        return _lookup(params, ids, freeze("partition_strategy", strategy), max_norm)

    return combined_embeddings(look_up, vocabulary, ids, values, combiner, is_safe, default_id)


@checks.public
def embedding_lookup_sparse(
    params: Any,
    sp_ids: SparseTensor,
    sp_weights: SparseTensor | None,
    combiner: str | None = None,
    max_norm: Any = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> jax.Array:
    """For each row of `sp_ids`, the embeddings of its ids combined; zeros if it has none.

    `gradients` gives the table a sparse gradient.

    Args:
        params: A table, or a list of its shards, each holding the next run of rows.
        sp_ids: The ids, in any order. A bad one raises, or if it is traced makes its row NaN.
        sp_weights: A weight for each id, at the same indices. None stands for ones.
        combiner: "sum" gives the weighted sum. "mean", the default, divides that by the sum of the
            weights, and "sqrtn" by the root of the sum of their squares.
        max_norm: If given, each embedding is first clipped to this norm.
        allow_fast_lookup: Ignored.

    Returns:
        An array with an embedding for each row of `sp_ids`.
    """
    return _combined(params, sp_ids, sp_weights, "div", max_norm, combiner)


@checks.public
def embedding_lookup_sparse_v1(
    params: Any,
    sp_ids: SparseTensor,
    sp_weights: SparseTensor | None,
    partition_strategy: str = "mod",
    name: str | None = None,
    combiner: str | None = None,
    max_norm: Any = None,
    allow_fast_lookup: bool = False,
) -> jax.Array:
    """As `nn.embedding_lookup_sparse`, with a choice of how rows are dealt to shards.

    Args:
        partition_strategy: "mod" deals the rows to the shards in turn, and "div" in runs.
    """
    return _combined(params, sp_ids, sp_weights, partition_strategy, max_norm, combiner)


@checks.public
def safe_embedding_lookup_sparse(
    embedding_weights: Any,
    sparse_ids: SparseTensor,
    sparse_weights: SparseTensor | None = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    max_norm: Any = None,
    name: str | None = None,
    allow_fast_lookup: bool = False,
) -> jax.Array:
    """As `embedding_lookup_sparse`, but it leaves out ids and weights that are not valid.

    Args:
        embedding_weights: A table, or a list of its shards.
        sparse_ids: A `SparseTensor` of ids, combined along its last axis. Negative ids are left
            out.
        sparse_weights: A weight for each id. Unless the combiner is "sum", one of 0 or less leaves
            its id out.
        combiner, max_norm, allow_fast_lookup: As for `embedding_lookup_sparse`.
        default_id: A row that is left with no id gives this one's embedding, or by default zeros.

    Returns:
        An array with an embedding in place of the last axis of `sparse_ids`.
    """
    inputs = embedding_weights, sparse_ids, sparse_weights
    return _combined(*inputs, "div", max_norm, combiner, True, default_id)


@checks.public
def safe_embedding_lookup_sparse_v1(
    embedding_weights: Any,
    sparse_ids: SparseTensor,
    sparse_weights: SparseTensor | None = None,
    combiner: str | None = "mean",
    default_id: int | None = None,
    name: str | None = None,
    partition_strategy: str = "div",
    max_norm: Any = None,
    allow_fast_lookup: bool = False,
) -> jax.Array:
    """As `nn.safe_embedding_lookup_sparse`, with a choice of how rows are dealt to shards.

    Args:
        partition_strategy: "mod" deals the rows to the shards in turn, and "div" in runs.
    """
    inputs = embedding_weights, sparse_ids, sparse_weights
    return _combined(*inputs, partition_strategy, max_norm, combiner, True, default_id)
