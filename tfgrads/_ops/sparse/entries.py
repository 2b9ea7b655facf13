"""Reading, sorting and merging entries by their coordinates.

Coordinates are never flattened, since a sparse tensor can have more elements than an index holds.
An entry is inside its shape, or is padding, or is a mistake, which only a traced index can be.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import CPU, Form, guarded, in_best_form, quick_if
from tfgrads._ops._common.indexing import nan_unless
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.scalar_loops import (
    is_long,
    merged_slots,
    radix_order,
    scalar_form,
    true_places,
)
from tfgrads._ops._common.shapes import has_entries, leading
from tfgrads._ops._common.sparse_tensor import Shape, is_inside, is_padding, padding_index

Entries = tuple[jax.Array, jax.Array]  # Indices and values.


def is_allowed(indices: jax.Array, shape: Shape) -> jax.Array:
    """For each entry, whether it is not a mistake."""
    return is_inside(indices, shape) | is_padding(indices, shape)


def spoiled_unless(valid: jax.Array, indices: jax.Array, values: jax.Array) -> Entries:
    """Integers have no NaN, so the indices pass a mistake on too."""
    return jnp.where(valid, indices, -1), nan_unless(valid, values)


def masked(keep: jax.Array, x: jax.Array, fill: Any = 0) -> jax.Array:
    return jnp.where(leading(keep, x.ndim), x, jnp.asarray(fill, x.dtype))


def read(table: jax.Array, *coordinates: jax.Array) -> jax.Array:
    """`table[coordinates]`, with 0 outside the table."""
    if any(size == 0 for size in table.shape):  # XLA cannot gather from nothing.
        shape = coordinates[0].shape + table.shape[len(coordinates) :]
        return jnp.zeros(shape, table.dtype)
    return table.at[coordinates].get(mode="fill", fill_value=0, wrap_negative_indices=False)


def totals(shape: Shape, values: jax.Array, *coordinates: jax.Array) -> jax.Array:
    """The transpose of `read`. Bools add up by `or`."""
    how = "max" if values.dtype == bool else "add"
    return scattered(jnp.zeros(shape, values.dtype), coordinates, values, how)


def places(x: jax.Array) -> jax.Array:
    return jnp.arange(x.shape[0], dtype=jnp.int32)


def _keys(indices: jax.Array) -> tuple[jax.Array, jax.Array]:
    """An int64 for each entry, in row-major order, and whether its place would fit beside it."""
    low, high = indices.min(0).astype(np.int64), indices.max(0).astype(np.int64)
    keys = jnp.zeros(len(indices), np.int64)
    for column, least, most in zip(indices.T, low, high):
        keys = keys * (most - least + 1) + (column - least)
    room = 2.0 ** (62 - len(indices).bit_length())
    return keys, jnp.prod(high.astype(np.float64) - low + 1) < room


def _are_many(*indices: jax.Array) -> bool:
    return all(map(has_entries, indices)) and is_long(sum(map(len, indices)))


def row_major_order(indices: jax.Array) -> jax.Array:
    """The stable permutation that sorts entries. Padding comes last."""

    def by_columns(indices: jax.Array) -> jax.Array:
        return jax.lax.sort((*indices.T, places(indices)), num_keys=indices.shape[1])[-1]

    def by_keys(order_of: Callable[[jax.Array], jax.Array], indices: jax.Array) -> jax.Array:
        """Entries often come in order."""
        keys, fits = _keys(indices)

        def unordered(indices: jax.Array) -> jax.Array:
            return quick_if(fits, lambda _: order_of(keys), by_columns, indices)

        return guarded(fits & (keys[1:] >= keys[:-1]), places(indices), unordered, indices)

    def packed(keys: jax.Array) -> jax.Array:
        """XLA sorts one array of integers far sooner."""
        bits = len(keys).bit_length()
        marked = jax.lax.sort(keys << bits | places(keys), is_stable=False)
        return (marked & 2**bits - 1).astype(np.int32)

    by_digits = functools.partial(by_keys, lambda keys: radix_order(keys.astype(np.uint64)))
    forms = [
        scalar_form("radix", by_digits, _are_many, needs_x64=True),
        Form(
            "packed",
            [CPU],
            functools.partial(by_keys, packed),
            lambda indices: has_entries(indices) and len(indices) > 1,
            least_size=2048,
            needs_x64=True,
        ),
    ]
    return in_best_form(by_columns, indices, forms=forms)


def run_numbers(ordered: jax.Array) -> jax.Array:
    """Numbers the runs of equal indices from 0."""
    differs = (ordered != jnp.roll(ordered, 1, 0)).any(1) & (places(ordered) > 0)
    return jnp.cumsum(differs, dtype=jnp.int32)


def slots_of(indices: jax.Array) -> jax.Array:
    """For each entry, the place of its index among the sorted distinct ones."""
    order = row_major_order(indices)
    return totals(order.shape, run_numbers(read(indices, order)), order)


def shared_slots(a: jax.Array, b: jax.Array) -> jax.Array:
    """`slots_of` the entries of a and then those of b."""

    def by_sorting(a: jax.Array, b: jax.Array) -> jax.Array:
        return slots_of(jnp.concatenate([a, b]))

    def by_merging(a: jax.Array, b: jax.Array) -> jax.Array:
        keys, fits = _keys(jnp.concatenate([a, b]))
        in_order = (keys[1:] >= keys[:-1]) | (places(keys[1:]) == len(a) - 1)
        return quick_if(
            fits & in_order, lambda *_: merged_slots(*jnp.split(keys, [len(a)])), by_sorting, a, b
        )

    form = scalar_form("merging", by_merging, _are_many, needs_x64=True)
    return in_best_form(by_sorting, a, b, forms=[form])


def placed(slots: jax.Array, indices: jax.Array, shape: Shape) -> jax.Array:
    """Each index at its slot, and padding at the other slots."""
    return scattered(jnp.broadcast_to(padding_index(shape), indices.shape), slots, indices, "set")


def compacted(keep: jax.Array, indices: jax.Array, values: jax.Array, shape: Shape) -> Entries:
    """The entries to keep, in their order, and then padding."""
    kept, _ = true_places(keep, keep.shape[0])
    indices = jnp.where(kept[:, None] < 0, padding_index(shape), read(indices, kept))
    return indices, read(values, kept)


def values_at(wanted: jax.Array, indices: jax.Array, values: jax.Array) -> jax.Array:
    """The values at the wanted indices, or 0. Duplicates pair off in order, and share the last."""
    both = jnp.concatenate([indices, wanted])
    order = row_major_order(both)
    run, is_given = run_numbers(read(both, order)), order < indices.shape[0]
    # A run holds the given entries and then the wanted ones, since the sort is stable.
    count = read(totals(run.shape, is_given.astype(jnp.int32), run), run)
    start = read(scattered(jnp.full_like(run, run.shape[0]), run, places(run), "min"), run)
    partner = read(order, jnp.minimum(places(run) - count, start + count - 1))
    sources = totals(order.shape, jnp.where(count > 0, partner, -1), order)
    return read(values, sources[indices.shape[0] :])
