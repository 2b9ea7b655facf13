"""Interleaving the slices of several arrays into one."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks, freeze
from tfgrads._core.arguments.conversion import spread_lists
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.shapes import integer
from tfgrads._ops.array.nd_indices import write_into_zeros
from tfgrads._ops.array.scatter import last_writes_gradient


def _find_size(arguments: dict[str, Any]) -> None:
    parts = spread_lists({"indices": arguments["indices"]}, ("indices",))
    size: Any = freeze("size", arguments["size"])
    if size is None:
        known = [values for values in map(checks.concrete, parts.values()) if values is not None]
        if len(known) < len(parts):
            raise checks.BadType(
                "the result's length depends on indices, which are traced. Pass it as `size=`."
            )
        size = max((int(x.max()) + 1 for x in known if x.size and x.dtype.kind in "iu"), default=0)
        size = max(size, 0)
    size = integer("size", size, least=0)
    for argument, part in parts.items():
        checks.indices_in_range(argument, part, size)
    arguments["size"] = size


def _joined(indices: Sequence[jax.Array]) -> jax.Array:
    """All the indices, as a column."""
    flat = [as_indices(f"indices[{i}]", part).ravel() for i, part in enumerate(indices)]
    return jnp.concatenate(flat)[:, None]


def _stitched(indices: list[jax.Array], data: list[jax.Array], *, size: Any = None) -> jax.Array:
    """An array whose row `indices[m][i]` is `data[m][i]`; see `dynamic_stitch`."""
    if len(data) != len(indices):
        raise checks.BadValue(
            f"data must have as many arrays as indices, {len(indices)}, got {len(data)}."
        )
    checks.same_dtype(**{f"data[{i}]": part for i, part in enumerate(data)})
    row = data[0].shape[indices[0].ndim :]
    for i, (where, part) in enumerate(zip(indices, data)):
        checks.shape(f"data[{i}]", part, where.shape + row, f"a row for each of indices[{i}]")
    rows = jnp.concatenate([part.reshape(where.size, *row) for where, part in zip(indices, data)])
    return write_into_zeros((size, *row), _joined(indices), rows, "set", ignore=False)


_stitch_op = functools.partial(
    builtin_op,
    own_dtype=("indices",),
    list_inputs=("indices", "data"),
    prepare=_find_size,
    sized_by="size",
)
_dynamic_stitch = _stitch_op("DynamicStitch")(_stitched)
_stitch_op("ParallelDynamicStitch")(_stitched)


@gradient_of("DynamicStitch", "ParallelDynamicStitch")
def _dynamic_stitch_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    count = len(op.inputs) // 2
    indices, data = op.inputs[:count], op.inputs[count:]
    ends = list(itertools.accumulate(where.size for where in indices))
    parts = jnp.split(last_writes_gradient(grad, _joined(indices)), ends[:-1])
    return [*[None] * count, *(part.reshape(x.shape) for part, x in zip(parts, data))]


def dynamic_stitch(
    indices: Sequence[TensorLike],
    data: Sequence[TensorLike],
    name: str | None = None,
    *,
    size: int | None = None,
) -> jax.Array:
    """Builds an array whose row `indices[m][i]` is `data[m][i]`.

    Of rows with the same index the last one stays, and only that one gets a gradient. A row that no
    index names is zero.

    Args:
        indices: Arrays of integers in [0, size). One outside that range raises if it is concrete;
            if it is traced, the result is NaN.
        data: For each array of indices, one with a row for each index.
        size: How many rows the result has. By default one more than the largest index, so it is
            needed when the indices are traced.

    Returns:
        An array of `size` rows.
    """
    return _dynamic_stitch(indices, data, size=size, name=name)
