"""TensorFlow's backward kernels, for gradient functions and stored graphs that call them.

They are linear. The first two have no shape to tell padding by, so its gradient must come in as 0.
"""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks, shape_of
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.indexing import as_indices, nan_unless
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.sparse.definitions import Arguments, sparse_op
from tfgrads._ops.sparse.entries import masked, read, totals, values_at


def _checked(grad: jax.Array, **matrices: jax.Array) -> list[jax.Array]:
    """Matrices of indices with the columns of the first, which has a row for each gradient."""
    checks.numeric("backprop_val_grad", grad)
    first, like = next(iter(matrices.items()))
    for argument, x in matrices.items():
        checks.integer(argument, x)
        checks.rank(argument, x, 2)
        checks.shape(argument, x, (x.shape[0], like.shape[1]), f"with the columns of {first}")
    checks.shape("backprop_val_grad", grad, like.shape[:1], f"one per row of {first}")
    return [x.astype(index_dtype()) for x in matrices.values()]


@sparse_op(
    "SparseAddGrad",
    outputs=("a_val_grad", "b_val_grad"),
    own_dtype=("a_indices", "b_indices", "sum_indices"),
    gradient="transpose",
    linear_in=["backprop_val_grad"],
)
def _add_grad(
    backprop_val_grad: jax.Array, a_indices: jax.Array, b_indices: jax.Array, sum_indices: jax.Array
) -> list[jax.Array]:
    """For each entry of a and of b, the gradient of the sum's entry there, or 0 if it has none."""
    grad = backprop_val_grad
    given, a, b = _checked(grad, sum_indices=sum_indices, a_indices=a_indices, b_indices=b_indices)
    both = values_at(jnp.concatenate([a, b]), given, widened(grad)).astype(grad.dtype)
    return [both[: a.shape[0]], both[a.shape[0] :]]


@sparse_op(
    "SparseSliceGrad",
    own_dtype=("input_indices", "input_start", "output_indices"),
    gradient="transpose",
    linear_in=["backprop_val_grad"],
)
def _slice_grad(
    backprop_val_grad: jax.Array,
    input_indices: jax.Array,
    input_start: jax.Array,
    output_indices: jax.Array,
) -> jax.Array:
    """For each entry, the gradient of the slice's entry that it became, or 0."""
    grad = backprop_val_grad
    given, wanted = _checked(grad, output_indices=output_indices, input_indices=input_indices)
    checks.integer("input_start", input_start)
    checks.shape("input_start", input_start, given.shape[1:], "one per axis")
    moved = wanted - input_start.astype(wanted.dtype)
    return values_at(moved, given, widened(grad)).astype(grad.dtype)


def _check_places(arguments: Arguments) -> None:
    places: Any = checks.concrete(arguments["reverse_index_map"])
    if places is not None and (shape := shape_of(arguments["grad_values"])):
        checks.indices_in_range("reverse_index_map", places[places != -1], shape[0])


@sparse_op(
    "SparseFillEmptyRowsGrad",
    outputs=("d_values", "d_default_value"),
    own_dtype=("reverse_index_map",),
    prepare=_check_places,
    gradient="transpose",
    linear_in=["grad_values"],
)
def _fill_empty_rows_grad(reverse_index_map: jax.Array, grad_values: jax.Array) -> list[jax.Array]:
    """The gradient at each place that an entry went to, and the sum of it over the other places."""
    checks.numeric("grad_values", grad_values)
    checks.rank("grad_values", grad_values, 1)
    checks.rank("reverse_index_map", reverse_index_map, 1)
    places, grad = as_indices("reverse_index_map", reverse_index_map), widened(grad_values)
    is_filler = totals(grad.shape, jnp.ones_like(places), places) == 0
    values_grad = nan_unless((places >= -1) & (places < grad.shape[0]), read(grad, places))
    return [x.astype(grad_values.dtype) for x in (values_grad, masked(is_filler, grad).sum())]
