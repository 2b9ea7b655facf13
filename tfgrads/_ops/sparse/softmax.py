"""Softmax over the stored entries of each innermost row."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._core.constants import is_static
from tfgrads._ops._common.indexing import nan_unless, spoiled
from tfgrads._ops._common.numerics import exp_difference, widened
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.sparse_tensor import Shape, as_coordinates, is_inside
from tfgrads._ops.sparse.definitions import replicated, sparse_op
from tfgrads._ops.sparse.entries import is_allowed, masked, read, slots_of, totals


def _rows_of(indices: jax.Array, shape: Shape) -> jax.Array:
    """For each entry a number for its row, below the number of entries; -1 for padding."""
    count, rows = indices.shape[0], math.prod(shape[:-1])
    if len(shape) == 1 or (is_static((count, rows)) and rows <= count):  # This needs no sort.
        numbers: Any = 0
        for column, size in zip(indices.T, shape[:-1]):
            numbers = numbers * size + column
    else:
        numbers = slots_of(indices[:, :-1])
    return jnp.where(is_inside(indices, shape), numbers, -1)


def _row_sums(x: jax.Array, rows: jax.Array) -> jax.Array:
    return read(totals(x.shape, x, rows), rows)


def _softmax(values: jax.Array, rows: jax.Array) -> jax.Array:
    x = masked(rows >= 0, widened(values))
    largest = scattered(jnp.full_like(x, -jnp.inf), rows, jax.lax.stop_gradient(x), "max")
    powers = masked(rows >= 0, exp_difference(x, read(largest, rows)))
    return powers / masked(rows >= 0, _row_sums(powers, rows), 1)


@sparse_op("SparseSoftmax", "sp_indices sp_values sp_shape")
def softmax_op(sp_indices: jax.Array, sp_values: jax.Array, sp_shape: Shape) -> jax.Array:
    """The softmax of the values along the last axis. Elements with no entry take no part."""
    checks.floating("sp_values", sp_values)
    y = _softmax(sp_values, _rows_of(sp_indices, sp_shape)).astype(sp_values.dtype)
    return nan_unless(is_allowed(sp_indices, sp_shape).all(), y)


@gradient_of("SparseSoftmax")
def _softmax_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    """y (g - Σ g y) over each row, as in TensorFlow's sparse_grad.py."""
    shape = tuple(op.inputs[2].tolist())

    def rule(indices: jax.Array, values: jax.Array, grad: jax.Array) -> jax.Array:
        indices = as_coordinates("sp_indices", indices, shape)
        rows = _rows_of(indices, shape)
        y = _softmax(values, rows)
        g = masked(rows >= 0, spoiled(widened(grad), is_allowed(indices, shape).all()))
        g -= _row_sums(masked(y > 0.5, g), rows)  # Any shift will do; this one avoids cancelling.
        return y * (g - _row_sums(g * y, rows))

    return [None, replicated(rule, indices=op.inputs[0], values=op.inputs[1], grad=grad), None]
