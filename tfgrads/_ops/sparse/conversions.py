"""The functions that make a sparse tensor, or make one dense."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import default_modes
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._core.constants import at_once
from tfgrads._jax.tracing import min_dim
from tfgrads._ops._common.dtypes import index_dtype, jax_dtype
from tfgrads._ops._common.scalar_loops import true_coordinates
from tfgrads._ops._common.shapes import integer
from tfgrads._ops._common.sparse_tensor import (
    Shape,
    SparseTensor,
    as_dense_shape,
    check_sparse,
    padding_index,
)
from tfgrads._ops.sparse.definitions import parts_of, replicated, tensor_of
from tfgrads._ops.sparse.densifying import sparse_to_dense_op
from tfgrads._ops.sparse.entries import Entries, read, spoiled_unless
from tfgrads._ops.sparse.layout_functions import relabelled, reorder


@checks.public
def from_dense(
    tensor: TensorLike, name: str | None = None, *, num_entries: int | None = None
) -> SparseTensor:
    """The elements that are not zero, in row-major order.

    Args:
        tensor: An array with one axis or more.
        num_entries: The length of the result, which is needed under jit. Spare entries are padding.
            Too few raise, or give NaN if `tensor` is traced.

    Returns:
        A `SparseTensor` in the shape of `tensor`.
    """
    dense = at_once(as_array, "tensor", tensor)
    shape = as_dense_shape("tensor's shape", dense.shape)
    try:  # Outside jit, jax.grad traces values that are known all the same.
        count = int(at_once(jnp.count_nonzero, dense))
    except jax.errors.ConcretizationTypeError:
        if num_entries is None:
            raise checks.BadType(
                "the number of entries depends on tensor, which is traced. "
                "Pass num_entries=, the most that there can be."
            ) from None
        count = 0
    length = count if num_entries is None else integer("num_entries", num_entries, least=count)
    indices, values = at_once(_nonzero, dense, length)
    return tensor_of(indices, values, shape)


@jax.jit(static_argnums=1, inline=True)
@default_modes()
def _nonzero(dense: jax.Array, length: int) -> Entries:
    def entries(dense: jax.Array) -> Entries:
        found, count = true_coordinates(dense != 0, length)
        indices = jnp.where(found < 0, padding_index(dense.shape), found.astype(index_dtype()))
        return spoiled_unless(count <= length, indices, read(dense, *indices.T))

    return replicated(entries, dense=dense)


@checks.public
def to_dense(
    sp_input: SparseTensor,
    default_value: TensorLike | None = None,
    validate_indices: bool = True,
    name: str | None = None,
) -> jax.Array:
    """The whole array that a sparse tensor stands for. Its entries may come in any order.

    Args:
        sp_input: A `SparseTensor`.
        default_value: The scalar that stands where there is no entry, by default 0.
        validate_indices: With True, duplicates add up. With False, the last of them stays.

    Returns:
        An array of shape `sp_input.dense_shape`.
    """
    indices, values, shape = parts_of("sp_input", sp_input)
    default = np.zeros((), values.dtype) if default_value is None else default_value
    return sparse_to_dense_op(indices, shape, values, default, validate_indices=validate_indices)


@checks.public
def sparse_to_dense(
    sparse_indices: TensorLike,
    output_shape: TensorLike,
    sparse_values: TensorLike,
    default_value: TensorLike = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> jax.Array:
    """As `sparse.to_dense`, given the parts of a sparse tensor.

    Args:
        sparse_indices: A matrix with a row for each entry, or a vector if the result is one.
        output_shape: The concrete shape of the result.
        sparse_values: A value for each entry, or one scalar for all.
        default_value, validate_indices: As for `sparse.to_dense`.

    Returns:
        An array of shape `output_shape`.
    """
    inputs = sparse_indices, output_shape, sparse_values, default_value
    return sparse_to_dense_op(*inputs, validate_indices=validate_indices)


@checks.public
def eye(
    num_rows: int, num_columns: int | None = None, dtype: Any = np.float32, name: str | None = None
) -> SparseTensor:
    """A matrix with ones on its diagonal.

    Args:
        num_rows, num_columns: The size of the matrix. By default it is square.
        dtype: The dtype of its values.

    Returns:
        A `SparseTensor`.
    """
    rows = integer("num_rows", num_rows, least=0)
    columns = rows if num_columns is None else integer("num_columns", num_columns, least=0)
    shape, count = as_dense_shape("the shape", (rows, columns)), min_dim(rows, columns)
    indices = at_once(jax.lax.broadcasted_iota, index_dtype(), (count, 2), 0)
    return tensor_of(indices, jnp.ones(count, jax_dtype("dtype", dtype)), shape)


def _at_ids(argument: str, ids: Sequence[SparseTensor], sizes: Shape) -> SparseTensor:
    """The first tensor, with the values of each as coordinates in place of its last."""
    for x, size in zip(ids, sizes, strict=True):
        indices, values, shape = parts_of(argument, x)
        checks.integer(argument, values)
        checks.shape(argument, values, ids[0].values.shape, "with the same entries in each")
        known, known_ids = checks.concrete(indices), checks.concrete(values)
        if known is not None and known_ids is not None:
            checks.indices_in_range(argument, known_ids[(known != shape).any(1)], size)
    kept = ids[0].shape[:-1]
    return relabelled(ids[0], (*kept, *sizes), range(len(kept)), *(x.values for x in ids))


@checks.public
def to_indicator(sp_input: SparseTensor, vocab_size: int, name: str | None = None) -> jax.Array:
    """Bools that say which ids each innermost row holds, along a last axis of `vocab_size`.

    Args:
        sp_input: A `SparseTensor` of integers in [0, vocab_size).
        vocab_size: The number of different ids.

    Returns:
        Booleans in the shape of `sp_input`, with `vocab_size` as the last size.
    """
    sizes = as_dense_shape("vocab_size", [integer("vocab_size", vocab_size)])
    x = _at_ids("sp_input", [sp_input], sizes)
    return sparse_to_dense_op(x.indices, x.shape, True, False, validate_indices=False)


@checks.public
def merge(
    sp_ids: SparseTensor | Sequence[SparseTensor],
    sp_values: SparseTensor,
    vocab_size: int | Sequence[int],
    name: str | None = None,
    already_sorted: bool = False,
) -> SparseTensor:
    """Puts each value at its id, along a last axis of `vocab_size`; a list of ids gives several.

    Args:
        sp_ids: A `SparseTensor` of integers, or a list of them.
        sp_values: A `SparseTensor` with the same indices.
        vocab_size: The size of the new last axis, or a list with one for each tensor of ids.
        already_sorted: True skips putting the result in row-major order.

    Returns:
        A `SparseTensor` with the values of `sp_values`.
    """
    check_sparse("sp_values", sp_values)
    ids: Any = sp_ids if isinstance(sp_ids, list | tuple) else [sp_ids]
    sizes = as_dense_shape("vocab_size", vocab_size if ids is sp_ids else [vocab_size])
    if len(sizes) != len(ids):
        raise checks.BadValue(f"vocab_size must have a size for each of sp_ids, got {sizes}.")
    merged = _at_ids("sp_ids", ids, sizes)
    checks.shape("sp_values", sp_values.values, merged.values.shape, "with the entries of sp_ids")
    merged = merged.with_values(sp_values.values)
    return merged if already_sorted else reorder(merged)
