"""The functions of `sparse` that change where the entries are, or which there are."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import default_modes
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._core.constants import at_once, is_static
from tfgrads._ops._common.containers import IndexedSlices
from tfgrads._ops._common.elementwise import check_boolean
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.shapes import check_length, integer, integers, reduction_axes
from tfgrads._ops._common.sparse_tensor import (
    Shape,
    SparseTensor,
    as_dense_shape,
    check_sparse,
    is_inside,
    is_padding,
    padding_index,
)
from tfgrads._ops.array.gather import gather
from tfgrads._ops.sparse.definitions import parts_of, tensor_of
from tfgrads._ops.sparse.entries import masked
from tfgrads._ops.sparse.layout import concat_op, fill_empty_rows_op, reorder_op, slice_op
from tfgrads._ops.sparse.reshaping import SparseReshape
from tfgrads._ops.sparse.splitting import pieces


def relabelled(
    x: SparseTensor, shape: Shape, axes: Sequence[int | None], *more: jax.Array
) -> SparseTensor:
    """x at new coordinates: its own along `axes`, or 0 for None, and then `more`."""
    indices = at_once(_relabelled, x.indices, x.shape, shape, tuple(axes), more)
    return tensor_of(indices, x.values, shape)


@jax.jit(static_argnums=(1, 2, 3), inline=True)
@default_modes()
def _relabelled(indices: jax.Array, old: Shape, new: Shape, axes: tuple, more: tuple) -> jax.Array:
    columns = [0 * indices[:, 0] if axis is None else indices[:, axis] for axis in axes]
    moved = jnp.stack([*columns, *(column.astype(indices.dtype) for column in more)], 1)
    outside = jnp.where(is_padding(indices, old)[:, None], padding_index(new), -1)
    return jnp.where((is_inside(indices, old) & is_inside(moved, new))[:, None], moved, outside)


@checks.public
def reorder(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """The same entries in row-major order, which no function here depends on.

    Args:
        sp_input: A `SparseTensor`.

    Returns:
        A `SparseTensor` of the same shape.
    """
    indices, values = reorder_op(*parts_of("sp_input", sp_input))
    return tensor_of(indices, values, sp_input.shape)


@checks.public
def reshape(sp_input: SparseTensor, shape: TensorLike, name: str | None = None) -> SparseTensor:
    """The same elements, in row-major order, in another shape.

    Args:
        sp_input: A `SparseTensor`.
        shape: The concrete new shape. One size may be -1, which is then inferred.

    Returns:
        A `SparseTensor` of that shape.
    """
    check_sparse("sp_input", sp_input)
    indices, new_shape = SparseReshape(sp_input.indices, sp_input.shape, shape)
    return tensor_of(indices, sp_input.values, new_shape)


@checks.public
def transpose(
    sp_input: SparseTensor, perm: TensorLike | None = None, name: str | None = None
) -> SparseTensor:
    """Puts the axes of a sparse tensor in another order.

    Args:
        sp_input: A `SparseTensor`.
        perm: A concrete permutation of the axes. By default they are reversed.

    Returns:
        A `SparseTensor` in row-major order.
    """
    check_sparse("sp_input", sp_input)
    rank = len(sp_input.shape)
    axes = reduction_axes("perm", range(rank)[::-1] if perm is None else perm, rank)
    check_length("perm", axes, rank, "axis")
    return reorder(relabelled(sp_input, tuple(sp_input.shape[axis] for axis in axes), axes))


@checks.public
def expand_dims(
    sp_input: SparseTensor, axis: int | None = None, name: str | None = None
) -> SparseTensor:
    """Inserts an axis of size 1.

    Args:
        sp_input: A `SparseTensor`.
        axis: The position of the new axis, by default last.

    Returns:
        A `SparseTensor` with one more axis.
    """
    check_sparse("sp_input", sp_input)
    shape, rank = sp_input.shape, len(sp_input.shape)
    at = checks.axis("axis", integer("axis", -1 if axis is None else axis), rank + 1)
    axes = [*range(at), None, *range(at, rank)]
    return relabelled(sp_input, (*shape[:at], 1, *shape[at:]), axes)


@checks.public
def reset_shape(sp_input: SparseTensor, new_shape: TensorLike | None = None) -> SparseTensor:
    """The same entries, at the same indices, in another shape.

    Args:
        sp_input: A `SparseTensor`.
        new_shape: A concrete shape that is at least as large. By default, the smallest that holds
            the entries.

    Returns:
        A `SparseTensor` of the new shape.
    """
    indices, _, old = parts_of("sp_input", sp_input)
    if new_shape is not None:
        new = as_dense_shape("new_shape", new_shape)
        if len(new) != len(old) or any(is_static((n, m)) and n < m for n, m in zip(new, old)):
            raise checks.BadValue(f"new_shape must be {old} or larger on each axis, got {new}.")
    elif (known := checks.concrete(indices)) is not None:
        new = tuple((known[(known != old).any(1)].max(0, initial=-1) + 1).tolist())
    else:
        raise checks.BadType("the indices are traced, so their bounds are unknown. Pass new_shape.")
    return relabelled(sp_input, new, range(len(old)))


@checks.public
def concat(
    axis: int,
    sp_inputs: Sequence[SparseTensor],
    expand_nonconcat_dims: bool = False,
    name: str | None = None,
) -> SparseTensor:
    """Joins sparse tensors along an axis.

    Args:
        axis: The axis to join along.
        sp_inputs: A list of sparse tensors of one dtype.
        expand_nonconcat_dims: Lets each other axis grow to the largest size. Otherwise they must
            agree.

    Returns:
        A `SparseTensor` in row-major order.
    """
    if not isinstance(sp_inputs, list | tuple) or not sp_inputs:
        raise checks.BadType(f"sp_inputs must be a list of SparseTensors, got {sp_inputs!r:.80}.")
    shapes = [parts_of("each of sp_inputs", x)[2] for x in sp_inputs]
    axis = checks.axis("axis", integer("axis", axis), len(shapes[0]))
    if len(sp_inputs) == 1:
        return sp_inputs[0]
    if expand_nonconcat_dims and len(set(map(len, shapes))) == 1:
        most = [max(sizes) for sizes in zip(*shapes)]
        sp_inputs = [
            reset_shape(x, [*most[:axis], x.shape[axis], *most[axis + 1 :]]) for x in sp_inputs
        ]
    parts = zip(*(parts_of("each of sp_inputs", x) for x in sp_inputs))
    return tensor_of(*concat_op(*map(list, parts), concat_dim=axis))


@checks.public
def slice(
    sp_input: SparseTensor,
    start: TensorLike,
    size: TensorLike,
    name: str | None = None,
    *,
    num_entries: int | None = None,
) -> SparseTensor:
    """The entries within a box, which is cut off where the tensor ends.

    Args:
        sp_input: A `SparseTensor`.
        start, size: The box's first position and its length along each axis. They must be concrete.
        num_entries: The length of the result, as for `add`.

    Returns:
        A `SparseTensor` whose indices count from `start`.
    """
    parts = parts_of("sp_input", sp_input)
    return tensor_of(*slice_op(*parts, start, size, num_entries=num_entries))


@checks.public
def split(
    sp_input: Any = None,
    num_split: int | None = None,
    axis: int | None = None,
    name: str | None = None,
    *,
    num_entries: int | None = None,
) -> list[SparseTensor]:
    """Cuts a sparse tensor into pieces along an axis. If that is uneven, the first are longer.

    Args:
        sp_input: A `SparseTensor`.
        num_split: The number of pieces.
        axis: The axis to cut.
        num_entries: The length of each piece, as for `add`.

    Returns:
        A list of sparse tensors.
    """
    check_sparse("sp_input", sp_input)
    return [tensor_of(*piece) for piece in pieces(sp_input, num_split, axis, num_entries)]


@checks.public
def retain(
    sp_input: SparseTensor, to_retain: TensorLike, *, num_entries: int | None = None
) -> SparseTensor:
    """Keeps some of the entries of a sparse tensor.

    Args:
        sp_input: A `SparseTensor`.
        to_retain: A boolean for each entry.
        num_entries: The length of the result, as for `add`.

    Returns:
        A `SparseTensor` of the same shape.
    """
    indices, values, shape = parts_of("sp_input", sp_input)
    keep = at_once(as_array, "to_retain", to_retain)
    check_boolean("to_retain", keep)
    checks.shape("to_retain", keep, values.shape, "one per entry")
    kept = at_once(_padding_unless, keep, indices, shape)
    origin = (0,) * len(shape)
    return tensor_of(*slice_op(kept, values, shape, origin, shape, num_entries=num_entries))


@jax.jit(static_argnums=2, inline=True)
def _padding_unless(keep: jax.Array, indices: jax.Array, shape: Shape) -> jax.Array:
    return jnp.where(keep[:, None], indices, padding_index(shape))


@checks.public
def fill_empty_rows(
    sp_input: SparseTensor,
    default_value: TensorLike,
    name: str | None = None,
    *,
    num_entries: int | None = None,
) -> tuple[SparseTensor, jax.Array]:
    """Gives each row that has no entry one at its start.

    Args:
        sp_input: A `SparseTensor`.
        default_value: The scalar value of the new entries.
        num_entries: The length of the result, as for `add`.

    Returns:
        A `SparseTensor` that is sorted by row, and a boolean for each row that says whether it was
        empty.
    """
    parts = parts_of("sp_input", sp_input)
    indices, values, is_empty, _ = fill_empty_rows_op(
        *parts, default_value, num_entries=num_entries
    )
    return tensor_of(indices, values, sp_input.shape), jnp.asarray(is_empty)


@checks.public
def mask(a: IndexedSlices, mask_indices: TensorLike, name: str | None = None) -> IndexedSlices:
    """Removes some rows from a sparse gradient.

    Args:
        a: `IndexedSlices`.
        mask_indices: A vector of the rows to remove.

    Returns:
        `IndexedSlices` without those rows. If any index is traced, they stay as padding.
    """
    if not isinstance(a, IndexedSlices):
        raise checks.BadType(f"a must be IndexedSlices, got {a!r:.80}.")
    indices, unwanted = checks.concrete(a.indices), checks.concrete(mask_indices)
    if indices is None or unwanted is None:
        rows = as_indices("mask_indices", as_array("mask_indices", mask_indices))
        is_kept = ~jnp.isin(a.indices, rows, method="sort")
        return IndexedSlices(
            masked(is_kept, a.values), jnp.where(is_kept, a.indices, -1), a.dense_shape
        )
    (kept,) = np.isin(
        indices, integers("mask_indices", freeze("mask_indices", unwanted)), invert=True
    ).nonzero()
    return IndexedSlices(gather(a.values, kept), indices[kept], a.dense_shape)
