"""Sums and maxima of the stored entries over some axes, as dense or sparse results.

A sum's gradient is its transpose. A maximum's is shared among ties, as `reduce_max`'s is.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import OpFunction
from tfgrads._core.arguments import checks
from tfgrads._jax.tracing import has_gradient
from tfgrads._ops._common.dtypes import bounds
from tfgrads._ops._common.indexing import nan_unless
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.shapes import reduction_axes as axes_of
from tfgrads._ops._common.sparse_tensor import Shape, is_inside, padding_index
from tfgrads._ops.sparse.definitions import Arguments, rearranging_op, sparse_op
from tfgrads._ops.sparse.entries import (
    Entries,
    is_allowed,
    masked,
    placed,
    read,
    slots_of,
    spoiled_unless,
    totals,
)

_TENSOR = "input_indices input_values input_shape"


def _sums(shape: Shape, values: jax.Array, *at: jax.Array) -> jax.Array:
    checks.numeric("input_values", values)
    if all(size == 1 for size in shape):  # A tree of sums keeps more digits than a scatter.
        return masked(at[0] == 0, values).sum(dtype=values.dtype) * jnp.ones(shape, values.dtype)
    return totals(shape, values, *at)


def _maxima(shape: Shape, values: jax.Array, *at: jax.Array) -> jax.Array:
    """0 where there is no entry."""
    checks.real("input_values", values)
    fixed = jax.lax.stop_gradient(values)
    largest = scattered(jnp.full(shape, bounds(values.dtype)[0]), at, fixed, "max")
    wins = (fixed == read(largest, *at)) | jnp.isnan(fixed)
    ties = totals(shape, wins.astype(jnp.int32), *at)
    largest = masked(ties > 0, largest)
    if not has_gradient(values):
        return largest
    return _with_slope(largest, totals(shape, masked(wins, values), *at) / jnp.maximum(ties, 1))


@jax.custom_jvp
def _with_slope(value: jax.Array, slope_of: jax.Array) -> jax.Array:
    return value


_with_slope.defjvp(lambda inputs, tangents: (_with_slope(*inputs), tangents[1]))


def _reduced_shape(shape: Shape, axes: Any, keep_dims: bool) -> Shape:
    checks.flags(keep_dims=keep_dims)
    axes = axes_of("reduction_axes", axes, len(shape))
    return tuple(1 if i in axes else n for i, n in enumerate(shape) if keep_dims or i not in axes)


def _sparse_shape(arguments: Arguments) -> Shape:
    names = ("input_shape", "reduction_axes", "keep_dims")
    if shape := _reduced_shape(*map(arguments.get, names)):  # type: ignore[arg-type]
        return shape
    raise checks.BadValue("a sparse result needs an axis. Keep the axes, or ask for a dense one.")


def _projected(indices: jax.Array, shape: Shape, axes: Any, keep_dims: bool) -> jax.Array:
    """Where each entry goes in the result."""
    axes = axes_of("reduction_axes", axes, len(shape))
    kept = [
        0 * c if i in axes else c for i, c in enumerate(indices.T) if keep_dims or i not in axes
    ]
    padding = padding_index(_reduced_shape(shape, axes, keep_dims))
    return jnp.where(is_inside(indices, shape)[:, None], jnp.stack(kept, 1), padding)


def _define(kind: str, reduce: Callable[..., jax.Array], **facts: Any) -> tuple[OpFunction, ...]:
    def dense(
        input_indices: jax.Array,
        input_values: jax.Array,
        input_shape: Shape,
        reduction_axes: Any,
        *,
        keep_dims: bool = False,
    ) -> jax.Array:
        at = _projected(input_indices, input_shape, reduction_axes, True)
        kept = _reduced_shape(input_shape, reduction_axes, True)
        table = reduce(kept, widened(input_values), *at.T).astype(input_values.dtype)
        table = table.reshape(_reduced_shape(input_shape, reduction_axes, keep_dims))
        return nan_unless(is_allowed(input_indices, input_shape).all(), table)

    def sparse(
        input_indices: jax.Array,
        input_values: jax.Array,
        input_shape: Shape,
        reduction_axes: Any,
        *,
        keep_dims: bool = False,
    ) -> Entries:
        shape = _sparse_shape(locals())
        at = _projected(input_indices, input_shape, reduction_axes, keep_dims)
        slots = jnp.where(is_inside(at, shape), slots_of(at), -1)
        values = reduce(slots.shape, widened(input_values), slots).astype(input_values.dtype)
        valid = is_allowed(input_indices, input_shape).all()
        return spoiled_unless(valid, placed(slots, at, shape), values)

    dense.__doc__ = (
        f"The {kind.lower()} of the stored values over some axes, or 0 if there is none."
    )
    sparse.__doc__ = f"SparseReduce{kind} as a sparse tensor, in row-major order."
    facts["static_inputs"] = ("reduction_axes",)
    outputs = ("output_indices", "output_values", "output_shape")
    return sparse_op(f"SparseReduce{kind}", _TENSOR, **facts)(dense), rearranging_op(
        f"SparseReduce{kind}Sparse", _TENSOR, outputs=outputs, shape=_sparse_shape, **facts
    )(sparse)


sum_ops = _define("Sum", _sums, gradient="transpose", linear_in=["input_values"])
max_ops = _define("Max", _maxima, gradient="derived")
