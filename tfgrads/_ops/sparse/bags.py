"""Combining the embeddings of the ids in each row of a sparse tensor, given a way to look up."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import default_modes
from tfgrads._core.arguments import checks, freeze
from tfgrads._core.constants import at_once
from tfgrads._ops._common.indexing import as_indices, nan_unless
from tfgrads._ops._common.numerics import shrink_factor, shrunk, widened
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.shapes import integer, leading
from tfgrads._ops._common.sparse_tensor import Shape, SparseTensor, is_inside
from tfgrads._ops.sparse.definitions import replicated
from tfgrads._ops.sparse.entries import is_allowed, masked, read, totals


def combined_embeddings(
    look_up: Callable[[Any], jax.Array],
    vocabulary: int,
    ids: SparseTensor,
    weights: jax.Array | None,
    combiner: Any,
    is_safe: bool,
    default_id: Any = None,
) -> jax.Array:
    """An embedding for each bag: a row of `ids`, or if `is_safe`, an innermost row.

    `is_safe` also leaves out negative ids and, except from a sum, weights that are not positive.
    """
    combiner = "mean" if combiner is None else freeze("combiner", combiner)
    checks.one_of("combiner", combiner, ("mean", "sqrtn", "sum"))
    checks.integer("the ids", ids.values)
    if weights is not None:
        checks.real("the weights", weights)
    pruning = weights if is_safe and combiner != "sum" else None
    wanted, is_used, is_bad = at_once(_chosen, ids, pruning, vocabulary, is_safe)
    if (bad := checks.concrete(is_bad)) is not None and bad.any():
        got = f"{checks.concrete(ids.values)[bad][0]} at entry {bad.argmax()}"  # type: ignore[index]
        raise checks.BadValue(f"the ids must be in [0, {vocabulary}), got {got}.")
    rows, default = look_up(wanted), None
    is_plain_sum = combiner == "sum" and weights is None
    (checks.numeric if is_plain_sum else checks.inexact)("the embeddings", rows)
    if default_id is not None:
        checks.indices_in_range("default_id", integer("default_id", default_id), vocabulary)
        default = look_up(integer("default_id", default_id))
    bags = ids.shape[:-1] if is_safe else ids.shape[:1]
    return _combined(ids, (rows, weights, default, is_used, is_bad), bags, combiner)


@jax.jit(static_argnums=(2, 3), inline=True)
@default_modes()
def _chosen(x: SparseTensor, weights: Any, vocabulary: int, is_safe: bool) -> tuple[jax.Array, ...]:
    """The ids to look up, which entries count, and which of those have a bad id."""
    ids, is_used = as_indices("the ids", x.values), is_inside(x.indices, x.shape)
    if is_safe:
        is_used &= ids >= 0
    if weights is not None:
        is_used &= ~(weights <= 0)
    is_good = is_used & (ids >= 0) & (ids < vocabulary)
    # The others repeat a good id, so that a sparse gradient names no row that was not read.
    spare = masked(is_good, ids).max(initial=0)
    return jnp.where(is_good, ids, spare), is_used, is_used & ~is_good


def _near_one(weights: jax.Array, bags: Shape, at: tuple[jax.Array, ...]) -> jax.Array:
    """Only the ratios within a bag matter, so each is scaled to keep its squares in range."""
    sizes = jnp.abs(jax.lax.stop_gradient(weights))
    largest = scattered(jnp.zeros(bags, sizes.dtype), at, sizes, "max")
    return shrunk(weights, read(shrink_factor(largest), *at))


@jax.jit(static_argnums=(2, 3), inline=True)
@default_modes()
def _combined(x: SparseTensor, arrays: tuple, bags: Shape, combiner: str) -> jax.Array:
    def combine(indices: jax.Array, arrays: list) -> jax.Array:
        rows, weights, default, is_used, is_bad = arrays
        at, wide = (0 * indices[:, 0], *indices.T[: len(bags)]), masked(is_used, widened(rows))

        def per_bag(terms: jax.Array) -> jax.Array:
            return leading(totals((1, *bags, *terms.shape[1:]), terms, *at)[0], rank)

        rank, is_weighted = len(bags) + rows.ndim - 1, weights is not None
        weights = masked(is_used, (is_used if weights is None else weights).astype(wide.dtype))
        if is_weighted and combiner != "sum":
            weights = _near_one(weights, (1, *bags), at)
        result = per_bag(leading(weights, wide.ndim) * wide)
        if combiner != "sum":
            total = per_bag(weights if combiner == "mean" else weights * weights)
            divisor = jnp.where(total == 0, 1, total)
            result = result / (divisor if combiner == "mean" else jnp.sqrt(divisor))
            result = jnp.where(total == 0, 0, result)
        if default is not None:
            result = jnp.where(per_bag(is_used.astype(jnp.int32)) > 0, result, widened(default))
        valid = (per_bag(is_bad.astype(jnp.int32)) == 0) & is_allowed(indices, x.shape).all()
        return nan_unless(valid, result.astype(rows.dtype))

    return replicated(combine, indices=x.indices, arrays=list(arrays))
