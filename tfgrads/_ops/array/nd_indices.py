"""Reading and writing slices at index vectors, the same way on every run and platform.

The indexed axes are flattened into the rows of a table. Row -1 stands for an index out of range.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._forms import GPU, TPU, Form, in_best_form
from tfgrads._jax.tracing import has_gradient, spec_of
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.rows import nan_if_lost, scattered, take_rows
from tfgrads._ops._common.shapes import leading
from tfgrads._ops._common.sharding import left_to_xla


def ignores_bad_indices(policy: Any) -> bool:
    checks.one_of("bad_indices_policy", policy, ("", "DEFAULT", "ERROR", "IGNORE"))
    return policy == "IGNORE"


def check_concrete_vectors(indices: Any, shape: Sequence[int]) -> None:
    """Raises for a concrete index vector that lies outside `shape`."""
    values = checks.concrete(indices)
    if values is not None and values.ndim and values.shape[-1] <= len(shape):
        for axis in range(values.shape[-1]):
            checks.indices_in_range(f"indices[..., {axis}]", values[..., axis], shape[axis])


def slices_shape(indices: jax.Array, owner: str, shape: Sequence[int]) -> tuple[int, ...]:
    """The shape of the slices that `indices` picks out of an array of this shape."""
    checks.min_rank("indices", indices, 1)
    if indices.shape[-1] > len(shape):
        raise checks.BadValue(
            f"the last axis of indices must be no longer than the rank of {owner} {tuple(shape)}, "
            f"got shape {indices.shape}."
        )
    return (*indices.shape[:-1], *shape[indices.shape[-1] :])


def rows_at(indices: jax.Array, shape: Sequence[int]) -> jax.Array:
    """The row of each index vector."""
    indices = as_indices("indices", indices)
    sizes = shape[: indices.shape[-1]]
    count = math.prod(sizes)
    dtype = index_dtype() if isinstance(count, int) and count >= 2**31 else np.dtype(np.int32)
    if isinstance(count, int) and count > np.iinfo(dtype).max:
        raise checks.BadValue(f"indexing axes of sizes {tuple(sizes)} needs JAX's x64 mode.")
    if indices.dtype.itemsize < dtype.itemsize:
        indices = indices.astype(dtype)
    rows = jnp.sum(indices[..., :0], -1, dtype)  # Zeros, sharded as the indices are.
    inside = rows == 0
    for axis, size in enumerate(sizes):
        inside &= (indices[..., axis] >= 0) & (indices[..., axis] < size)
        rows = rows * size + indices[..., axis].astype(dtype)
    return jnp.where(inside, rows, -1)


def slices_where(keep: jax.Array, slices: jax.Array) -> jax.Array:
    """Zeroes the slices that `keep`, which covers their leading axes, leaves out."""
    return jnp.where(leading(keep, slices.ndim), slices, np.zeros((), slices.dtype))


def _as_table(x: jax.Array, depth: int) -> jax.Array:
    return x.reshape(math.prod(x.shape[:depth]), *x.shape[depth:])


def read_slices(x: jax.Array, indices: jax.Array, ignore: bool) -> jax.Array:
    """The slices of `x` at `indices`. One out of range is NaN, or 0 with `ignore`."""
    table, rows = _as_table(x, indices.shape[-1]), rows_at(indices, x.shape)
    if ignore:
        return slices_where(rows >= 0, take_rows(table, jnp.maximum(rows, 0)))
    return take_rows(table, rows)


def write_slices(
    x: jax.Array, indices: jax.Array, slices: jax.Array, method: str, ignore: bool
) -> jax.Array:
    """`x` with `slices` combined into it by a method of `x.at`: set, add, max or min.

    A slice out of range is dropped. Unless `ignore`, the first slice of a float result then becomes
    NaN. Marking all of them would cost every update in place a pass over the whole array.
    """

    def write(x: jax.Array, indices: jax.Array, slices: jax.Array) -> jax.Array:
        table, rows = _as_table(x, indices.shape[-1]), rows_at(indices, x.shape).ravel()
        if x.size == 0 or rows.size == 0:
            return x
        slices = jnp.broadcast_to(slices, (*indices.shape[:-1], *table.shape[1:]))
        table = _write_rows(table, rows, slices.reshape(rows.size, *table.shape[1:]), method)
        if has_gradient(x) and not ignore:
            table = scattered(table, jnp.where((rows < 0).any(), 0, -1), np.nan, "set")
        return table.reshape(x.shape)

    return left_to_xla(jax.P(*spec_of(x)), write, x, indices, slices)


def write_into_zeros(
    shape: Sequence[int], indices: jax.Array, slices: jax.Array, method: str, ignore: bool
) -> jax.Array:
    """`write_slices` on zeros. Here a slice out of range makes all NaN, unless it adds zeros."""
    x = jnp.zeros(shape, slices.dtype)
    if has_gradient(slices) and not ignore:
        is_inside = rows_at(indices, shape) >= 0
        if method == "add":
            x += nan_if_lost(slices, is_inside)
        else:
            x = jnp.where(is_inside.all(), x, np.nan)
            slices = jnp.where(is_inside.all(), slices, np.nan) if method == "set" else slices
    return write_slices(x, indices, slices, method, ignore=True)


def is_overwritten(indices: jax.Array, shape: Sequence[int]) -> jax.Array:
    """For each index vector in range, whether the same one comes again later."""

    def find(rows: jax.Array) -> jax.Array:
        order = jnp.arange(rows.size).reshape(rows.shape)
        last = jnp.zeros(math.prod(shape[: indices.shape[-1]]) + 1, order.dtype)
        return (rows >= 0) & (order < scattered(last, rows, order, "max")[rows])

    rows = rows_at(indices, shape)
    return left_to_xla(jax.P(*spec_of(rows)), find, rows)


def _write_rows(table: jax.Array, rows: jax.Array, values: jax.Array, method: str) -> jax.Array:
    def in_order(table: jax.Array, rows: jax.Array, values: jax.Array) -> jax.Array:
        if method != "add":
            return scattered(table, rows, values, method)
        how = "max" if table.dtype == np.bool_ else method
        return scattered(widened(table), rows, widened(values), how).astype(table.dtype)

    order_matters = method == "set" or (method == "add" and has_gradient(table))
    if not order_matters or rows.size == 1:
        return in_order(table, rows, values)
    # Only on CPU does XLA write one row after another.
    merged = Form("merged", [GPU, TPU], functools.partial(scatter_merged, method=method))
    return in_best_form(in_order, table, rows, values, forms=[merged])


def scatter_merged(table: jax.Array, rows: jax.Array, values: jax.Array, method: str) -> jax.Array:
    """Sets or adds with one write to each row, so that parallel writes cannot race."""
    position = jnp.arange(rows.size)
    rows, order = jax.lax.sort_key_val(rows, position)
    values = values[order]

    def repeats(distance: jax.Array) -> jax.Array:
        return (position >= distance) & (rows == jnp.roll(rows, distance))

    def add_earlier(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        distance, sums = state
        return 2 * distance, sums + slices_where(repeats(distance), jnp.roll(sums, distance, 0))

    if method == "add":  # Running sums within each run of equal rows, by doubling.
        start = (jnp.ones_like(rows, shape=()), widened(values))
        _, values = jax.lax.while_loop(lambda state: repeats(state[0]).any(), add_earlier, start)
        if values.dtype != table.dtype:  # Only the rows that change are widened.
            old = table.at[rows].get(mode="clip", wrap_negative_indices=False)
            values, method = (old + values).astype(table.dtype), "set"
    ends_run = (position == rows.size - 1) | (rows != jnp.roll(rows, -1))
    return scattered(table, jnp.where(ends_run, rows, -1), values, method)
