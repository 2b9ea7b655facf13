"""`IndexedSlices`: a sparse gradient, as some rows of a table."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.indexing import as_indices, spoiled
from tfgrads._ops._common.opaque_indices import (
    Indexed,
    flattened,
    register_for_export,
    unflattened,
    with_values,
)
from tfgrads._ops._common.shapes import leading


@jax.tree_util.register_pytree_with_keys_class
class IndexedSlices(Indexed):
    """A table that is zero except for `values[i]` added at row `indices[i]`. Duplicates add up.

    It passes through jit, vmap and scan. Adding it to an array, as `optax.apply_updates` does,
    touches only its rows.

    As a pytree's leaf, the indices have the opaque dtype `key<fry>`, so arithmetic on every leaf
    raises. Use `+`, `scalar_mul` and `clip_by_global_norm`, or `convert_to_tensor` first.

    Args:
        values: The rows, of shape [n, ...].
        indices: A vector of n integers. -1 beside a row of zeros is padding.
        dense_shape: The whole table's shape, which must be concrete. It is needed to make it dense.

    Example:
        >>> rows = tfgrads.IndexedSlices(jnp.ones((2, 1)), jnp.array([2, 2]), (3, 1))
        >>> print(tfgrads.convert_to_tensor(rows).ravel())
        [0. 0. 2.]
    """

    dense_shape: tuple[int, ...] | None
    __array_ufunc__ = None  # So that a NumPy array leaves `+` to us.

    def __init__(
        self, values: TensorLike, indices: TensorLike, dense_shape: TensorLike | None = None
    ) -> None:
        with checks.errors_named("IndexedSlices"):
            self.values = as_array("values", values)
            self.indices = as_indices("indices", as_array("indices", indices))
            checks.min_rank("values", self.values, 1)
            checks.shape("indices", self.indices, self.values.shape[:1], "one per row of values")
            shape: Any = freeze("dense_shape", dense_shape)
            if shape is not None:
                if not (isinstance(shape, tuple) and shape and shape[1:] == self.values.shape[1:]):
                    raise checks.BadValue(
                        f"dense_shape must have rows like those of values {self.values.shape}, "
                        f"got {shape}."
                    )
                _check_rows(indices, self.values, shape[0])
            self.dense_shape = shape

    @property
    def shape(self) -> tuple[int, ...] | None:
        return self.dense_shape

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def __neg__(self) -> IndexedSlices:
        return with_values(self, -self.values)

    def __add__(self, other: Any) -> Any:
        with checks.errors_named("IndexedSlices"):
            if is_sparse(other):
                return joined([self, other])
            table = as_array("the other term", other)
            shape = self.dense_shape or (*table.shape[:1], *self.values.shape[1:])
            checks.shape("the other term", table, shape, "like the slices")
            _check_rows(self.indices, self.values, shape[0])
        values = self.values.astype(jnp.result_type(table, self.values))
        if jnp.issubdtype(values.dtype, jnp.inexact):  # A bad index spoils the nearest row.
            is_valid = (self.indices >= 0) & (self.indices < shape[0])
            values = spoiled(values, leading(is_valid, values.ndim))
        mode = "clip" if jnp.issubdtype(values.dtype, jnp.inexact) else "drop"
        rows = table.astype(values.dtype).at[self.indices]
        return rows.add(values, mode=mode, wrap_negative_indices=False)

    __radd__ = __add__

    def __rsub__(self, other: Any) -> jax.Array:
        return -self + other

    def __repr__(self) -> str:
        return f"IndexedSlices({self.values!r}, {self.indices!r}, dense_shape={self.dense_shape})"

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], Any]:
        return flattened(self, ("values", "indices"))

    @classmethod
    def tree_unflatten(cls, dense_shape: Any, leaves: Sequence[Any]) -> IndexedSlices:
        return unflattened(cls, dense_shape, *leaves)


register_for_export(IndexedSlices)


def _check_rows(indices: Any, values: jax.Array, rows: int) -> None:
    known = checks.concrete(indices)
    if known is not None and (is_padding := known == -1).any():
        numbers = checks.concrete(values)
        if numbers is None or not numbers[is_padding].any():
            known = np.where(is_padding, 0, known)
    checks.indices_in_range("indices", known, rows)


def is_sparse(x: Any) -> bool:
    return isinstance(x, IndexedSlices)


def joined(terms: Sequence[IndexedSlices]) -> IndexedSlices:
    """The sum, which keeps every term's rows."""
    checks.same_dtype(**{f"inputs[{i}]": term.values for i, term in enumerate(terms)})
    shapes = {term.dense_shape for term in terms} - {None}
    if len(shapes) > 1 or len({term.values.shape[1:] for term in terms}) > 1:
        described = [term.dense_shape or f"rows of {term.values.shape[1:]}" for term in terms]
        raise checks.BadValue(f"inputs must all have one shape, got {described}.")
    leaves = [jnp.concatenate(parts) for parts in zip(*((t.values, t.indices) for t in terms))]
    return IndexedSlices.tree_unflatten(next(iter(shapes), None), leaves)
