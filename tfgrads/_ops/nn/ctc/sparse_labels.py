"""From the entries of a sparse matrix of labels to padded rows."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._ops._common.shapes import padded


class Rows(NamedTuple):
    labels: jax.Array  # [batch, width]. What does not fit is left out.
    lengths: jax.Array
    entries: jax.Array  # How many each example had, before any were dropped.
    is_valid: jax.Array


def as_rows(
    indices: jax.Array, values: jax.Array, batch: int, width: int, collapse: bool, end: int | None
) -> Rows:
    """Each example's labels in the order of their columns, without gaps.

    `collapse` drops a label that repeats the one before it. Labels from `end` up only fill a row,
    and no real one may follow them.
    """
    is_inside = (indices[:, 0] >= 0) & (indices[:, 0] < batch) & (indices[:, 1] >= 0)
    last = jnp.max(indices[:, 1], where=is_inside, initial=-1)
    is_padding = (indices[:, 0] == batch) & (indices[:, 1] > last)
    rows, columns, values = jax.lax.sort(
        (jnp.where(is_inside, indices[:, 0], batch), indices[:, 1], values), num_keys=2
    )

    def previous(x: jax.Array) -> jax.Array:
        return padded(x, [(1, 0)], 0)[:-1]

    def count(flags: jax.Array) -> jax.Array:
        return jnp.zeros(batch + 1, jnp.int32).at[rows].add(flags.astype(jnp.int32))

    follows = previous(rows + 1) == rows + 1
    is_filler = jnp.zeros_like(follows) if end is None else values >= end
    is_fault = follows & ((columns == previous(columns)) | (previous(is_filler) & ~is_filler))
    is_kept = ~is_filler & ~(collapse & follows & (values == previous(values)))
    lengths = count(is_kept)
    places = jnp.cumsum(is_kept) - 1 - (jnp.cumsum(lengths) - lengths)[rows]
    labels = jnp.zeros((batch, width), values.dtype)
    labels = labels.at[rows, jnp.where(is_kept, places, width)].set(values, mode="drop")
    is_valid = (count(is_fault) == 0) & (is_inside | is_padding).all()
    return Rows(labels, lengths[:-1], count(jnp.ones_like(is_kept))[:-1], is_valid[:-1])
