"""Ops that move, drop or add entries. They are linear, so each gradient moves the values back."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks, freeze
from tfgrads._jax.tracing import max_dim, min_dim
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.shapes import as_shape, check_length
from tfgrads._ops._common.sparse_tensor import (
    Shape,
    as_coordinates,
    as_dense_shape,
    check_inside,
    is_inside,
    padding_index,
)
from tfgrads._ops.sparse.definitions import Arguments, rearranging_op
from tfgrads._ops.sparse.entries import (
    Entries,
    compacted,
    is_allowed,
    masked,
    places,
    read,
    row_major_order,
    spoiled_unless,
    totals,
)

_OUTPUTS = ("output_indices", "output_values", "output_shape")


def _in_order(indices: jax.Array, values: jax.Array, shape: Shape, valid: jax.Array) -> Entries:
    order = row_major_order(indices)
    values = masked(is_inside(indices, shape), values)
    return spoiled_unless(valid, read(indices, order), read(values, order))


@rearranging_op(
    "SparseReorder",
    "input_indices input_values input_shape",
    outputs=_OUTPUTS[:2],
    shape=lambda arguments: arguments["input_shape"],
    counted=False,
    gradient="transpose",
    linear_in=["input_values"],
)
def reorder_op(input_indices: jax.Array, input_values: jax.Array, input_shape: Shape) -> Entries:
    """The entries in row-major order. Duplicates keep their order, and padding comes last."""
    valid = is_allowed(input_indices, input_shape).all()
    return _in_order(input_indices, input_values, input_shape, valid)


def _slice_shape(arguments: Arguments) -> Shape:
    shape = arguments["shape"]
    start, size = (as_shape(name, arguments[name]) for name in ("start", "size"))
    check_length("start", start, len(shape), "axis")
    check_length("size", size, len(shape), "axis")
    return tuple(
        min_dim(max_dim(n - first, 0), count) for n, first, count in zip(shape, start, size)
    )


@rearranging_op(
    "SparseSlice",
    "indices values shape",
    outputs=_OUTPUTS,
    shape=_slice_shape,
    static_inputs=("start", "size"),
    gradient="transpose",
    linear_in=["values"],
)
def slice_op(
    indices: jax.Array, values: jax.Array, shape: Shape, start: Shape, size: Shape
) -> Entries:
    """The entries of a box, in their order. The box is cut off where the tensor ends."""
    box = _slice_shape(locals())
    moved = indices - padding_index(tuple(map(min_dim, start, shape)))
    valid = is_allowed(indices, shape).all()
    return spoiled_unless(valid, *compacted(is_inside(moved, box), moved, values, box))


def _check_parts(arguments: Arguments) -> None:
    shapes = freeze("shapes", arguments["shapes"])
    if not isinstance(shapes, tuple) or not isinstance(arguments["indices"], list | tuple):
        raise checks.BadType("indices and shapes must be lists, with an item for each tensor.")
    arguments["shapes"] = tuple(as_dense_shape("shapes", shape) for shape in shapes)
    for indices, shape in zip(arguments["indices"], arguments["shapes"]):
        check_inside("indices", indices, shape)


def _joined_shape(arguments: Arguments) -> Shape:
    shapes = arguments["shapes"]
    check_length("shapes", shapes, len(arguments["indices"]), "tensor")
    axis = checks.axis("concat_dim", freeze("concat_dim", arguments["concat_dim"]), len(shapes[0]))
    if len({(len(shape), shape[:axis], shape[axis + 1 :]) for shape in shapes}) > 1:
        raise checks.BadValue(f"shapes must agree except along axis {axis}, got {shapes}.")
    joined = (*shapes[0][:axis], sum(shape[axis] for shape in shapes), *shapes[0][axis + 1 :])
    return as_dense_shape("the joined shape", joined)


@rearranging_op(
    "SparseConcat",
    outputs=_OUTPUTS,
    shape=_joined_shape,
    counted=False,
    list_inputs=("indices", "values"),
    static_inputs=("shapes",),
    own_dtype=("indices",),
    prepare=_check_parts,
    gradient="transpose",
)
def concat_op(
    indices: list[jax.Array], values: list[jax.Array], shapes: Any, *, concat_dim: int
) -> Entries:
    """Joins sparse tensors along an axis. The result is in row-major order."""
    joined = _joined_shape(locals())
    check_length("values", values, len(indices), "tensor")
    checks.same_dtype(**{f"values[{i}]": part for i, part in enumerate(values)})
    moved, allowed, offset = [], [], 0
    for i, shape in enumerate(shapes):
        part = as_coordinates(f"indices[{i}]", indices[i], shape)
        checks.shape(f"values[{i}]", values[i], part.shape[:1], "one per index")
        shifted = part.at[:, concat_dim].add(offset)
        moved.append(jnp.where(is_inside(part, shape)[:, None], shifted, padding_index(joined)))
        allowed.append(is_allowed(part, shape))
        offset += shape[concat_dim]
    valid = jnp.concatenate(allowed).all()
    return _in_order(jnp.concatenate(moved), jnp.concatenate(values), joined, valid)


@rearranging_op(
    "SparseFillEmptyRows",
    "indices values dense_shape",
    outputs=(*_OUTPUTS[:2], "empty_row_indicator", "reverse_index_map"),
    shape=lambda arguments: arguments["dense_shape"],
    gradient="transpose",
)
def fill_empty_rows_op(
    indices: jax.Array, values: jax.Array, dense_shape: Shape, default_value: jax.Array
) -> tuple[jax.Array, ...]:
    """Gives each row with no entry `default_value` at its start, and sorts the entries by row.

    Also says which rows those were, and where each given entry went, which is -1 for padding.
    """
    checks.same_dtype(values=values, default_value=default_value)
    checks.rank("default_value", default_value, 0)
    rows, padding = dense_shape[0], padding_index(dense_shape)
    if rows != 0 and 0 in dense_shape:
        raise checks.BadValue(f"dense_shape must have rows that hold an entry, got {dense_shape}.")
    is_empty = scattered(jnp.ones(rows, bool), indices[:, 0], False, "set")
    starts = jnp.zeros((rows, len(dense_shape)), indices.dtype).at[:, 0].set(places(is_empty))
    both = jnp.concatenate([indices, jnp.where(is_empty[:, None], starts, padding)])
    filled = jnp.concatenate([widened(values), jnp.broadcast_to(widened(default_value), (rows,))])
    filled = masked(is_inside(both, dense_shape), filled).astype(values.dtype)
    order = row_major_order(both[:, :1])
    went = totals(order.shape, places(order), order)[: indices.shape[0]].astype(indices.dtype)
    valid = is_allowed(indices, dense_shape).all()
    entries = spoiled_unless(valid, read(both, order), read(filled, order))
    return *entries, is_empty, masked(is_inside(indices, dense_shape), went, -1)
