"""Dealing the rows of an array into several."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, checks, freeze
from tfgrads._ops._common.data_sizes import settled_size
from tfgrads._ops._common.indexing import as_indices, nan_unless
from tfgrads._ops._common.ranking import stable_order
from tfgrads._ops._common.rows import scattered, take_rows
from tfgrads._ops._common.shapes import check_length, integer, padded


def _settle_sizes(arguments: dict[str, Any]) -> None:
    number = arguments["num_partitions"] = integer("num_partitions", arguments["num_partitions"], 1)
    size = freeze("size", arguments["size"])
    sizes = size if isinstance(size, tuple) else (size,) * number
    check_length("size", sizes, number, "partition")
    counts: list[Any] = [None] * number
    if (ids := checks.concrete(arguments["partitions"])) is not None:
        if ids.size:
            checks.integer("partitions", ids)
        checks.indices_in_range("partitions", ids, number)
        counts = np.bincount(ids.ravel().astype(int), minlength=number).tolist()
    arguments["size"] = [settled_size(*pair, "partitions") for pair in zip(sizes, counts)]


@builtin_op(
    "DynamicPartition",
    own_dtype=("partitions",),
    list_output=True,
    prepare=_settle_sizes,
    sized_by="size",
    gradient="transpose",
)
def _dynamic_partition(
    data: jax.Array, partitions: jax.Array, *, num_partitions: int, size: Any = None
) -> list[jax.Array]:
    """For each partition, the rows of `data` that belong to it; see `dynamic_partition`."""
    checks.shape("partitions", partitions, data.shape[: partitions.ndim], "the start of data's")
    ids = jnp.ravel(as_indices("partitions", partitions))
    rows = data.reshape(ids.size, *data.shape[partitions.ndim :])
    counts = scattered(jnp.zeros(num_partitions, np.int32), ids, 1, "add")
    order, starts = stable_order(ids), jnp.cumsum(counts) - counts
    fits = (counts.sum() == ids.size) & (counts <= jnp.array(size)).all()
    # Spare places read a last row of zeros.
    rows = padded(rows, [(0, 1)] + [(0, 0)] * (rows.ndim - 1))
    order = padded(order, [(0, 1)], ids.size)
    places = [
        jnp.where(jnp.arange(n) < counts[i], starts[i] + jnp.arange(n), ids.size)
        for i, n in enumerate(size)
    ]
    dealt = nan_unless(fits, take_rows(rows, order[jnp.concatenate(places)]))
    return jnp.split(dealt, list(itertools.accumulate(size))[:-1])


def dynamic_partition(
    data: TensorLike,
    partitions: TensorLike,
    num_partitions: int,
    name: str | None = None,
    *,
    size: int | Sequence[int] | None = None,
) -> list[jax.Array]:
    """A list of arrays, of which number `partitions[i]` gets row `data[i]`. Rows keep their order.

    Args:
        data: Its shape starts with that of `partitions`.
        partitions: Integers in [0, num_partitions).
        num_partitions: The length of the list.
        size: How many rows each array has, as one number or a list. It is needed if `partitions` is
            traced, and zeros fill it out. Too few rows, or a partition out of range, raise if
            `partitions` is concrete. If it is traced, all is NaN, or 0 for integers.

    Returns:
        A list of `num_partitions` arrays.
    """
    return _dynamic_partition(data, partitions, num_partitions=num_partitions, size=size, name=name)
