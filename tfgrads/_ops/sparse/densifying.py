"""From entries to a dense array. Both ops are linear, so their gradients read the entries back."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks, shape_of
from tfgrads._ops._common.indexing import as_indices, nan_unless
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.sparse_tensor import Shape, as_coordinates, as_dense_shape, check_inside
from tfgrads._ops.sparse.definitions import Arguments, sparse_op
from tfgrads._ops.sparse.entries import is_allowed, places, read


def _check_concrete(arguments: Arguments) -> None:
    shape = arguments["output_shape"] = as_dense_shape("output_shape", arguments["output_shape"])
    check_inside("sparse_indices", arguments["sparse_indices"], shape)
    if len(shape_of(arguments["sparse_indices"])) < 2:
        checks.indices_in_range("sparse_indices", arguments["sparse_indices"], shape[0])


@sparse_op(
    "SparseToDense",
    static_inputs=("output_shape",),
    own_dtype=("sparse_indices",),
    prepare=_check_concrete,
    gradient="transpose",
    linear_in=["sparse_values"],
)
def sparse_to_dense_op(
    sparse_indices: jax.Array,
    output_shape: Shape,
    sparse_values: jax.Array,
    default_value: jax.Array,
    *,
    validate_indices: bool = True,
) -> jax.Array:
    """An array of `default_value`, with a value, or the same one, at each index.

    Indices may come in any order. Duplicates add up, but without `validate_indices` the last stays.
    """
    checks.flags(validate_indices=validate_indices)
    checks.same_dtype(sparse_values=sparse_values, default_value=default_value)
    checks.rank("default_value", default_value, 0)
    indices, values = sparse_indices, widened(sparse_values)
    if indices.ndim < 2 and indices.size:  # These are no SparseTensor's, so they have no padding.
        indices = as_indices("sparse_indices", indices).reshape(-1, 1)
        indices = jnp.where(indices == output_shape[0], -1, indices)
    indices = as_coordinates("sparse_indices", indices, output_shape)
    if values.ndim:
        checks.shape("sparse_values", values, indices.shape[:1], "one per index, or be a scalar")
    values = jnp.broadcast_to(values, indices.shape[:1])
    valid, at = is_allowed(indices, output_shape).all(), tuple(indices.T)
    values, default = nan_unless(valid, values), nan_unless(valid, widened(default_value))
    if validate_indices:
        cleared = scattered(jnp.full(output_shape, default), at, jnp.zeros_like(default), "set")
        dense = scattered(cleared, at, values, "max" if values.dtype == bool else "add")
    else:
        last = scattered(jnp.full(output_shape, -1, jnp.int32), at, places(indices), "max")
        dense = jnp.where(last < 0, default, read(values, last))
    return dense.astype(sparse_values.dtype)


@sparse_op("SparseTensorDenseAdd", "a_indices a_values a_shape", gradient="transpose")
def dense_add_op(
    a_indices: jax.Array, a_values: jax.Array, a_shape: Shape, b: jax.Array
) -> jax.Array:
    """The dense sum of a sparse tensor and an array of its shape."""
    checks.numeric("a_values", a_values)
    checks.same_dtype(a_values=a_values, b=b)
    checks.shape("b", b, a_shape, "which is a_shape")
    total = scattered(widened(b), tuple(a_indices.T), widened(a_values), "add")
    return nan_unless(is_allowed(a_indices, a_shape).all(), total.astype(b.dtype))
