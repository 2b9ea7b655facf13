"""`IndexedSlices`: a sparse gradient, as some rows of a table."""

import dataclasses
import json
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike, as_array, freeze
from tfgrads._ops._common.index_bits import from_bits, is_mapped_by_optax, to_bits
from tfgrads._ops._common.indexing import as_indices, spoiled
from tfgrads._ops._common.shapes import leading


@dataclasses.dataclass(frozen=True)
class _AsBits:
    """The static part of slices whose indices were handed to optax as bits."""

    dense_shape: tuple[int, ...] | None
    bits_shape: tuple[int, ...]
    dtype: np.dtype


@jax.tree_util.register_pytree_with_keys_class
class IndexedSlices:
    """A table that is zero except for `values[i]` added at row `indices[i]`. Duplicates add up.

    It is a pytree of `values` and `indices`, so it passes through jit, vmap and scan. Adding it to
    an array, as `optax.apply_updates` does, touches only its rows.

    Args:
        values: The rows, of shape [n, ...].
        indices: A vector of n integers.
        dense_shape: The whole table's shape, which must be concrete. It is needed to make it dense.
    """

    values: jax.Array
    indices: jax.Array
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
                checks.indices_in_range("indices", indices, shape[0])
            self.dense_shape = shape

    @property
    def shape(self) -> tuple[int, ...] | None:
        return self.dense_shape

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def __neg__(self) -> "IndexedSlices":
        return with_values(self, -self.values)

    def __add__(self, other: Any) -> Any:
        with checks.errors_named("IndexedSlices"):
            if is_sparse(other):
                return joined([self, other])
            table = as_array("the other term", other)
            shape = self.dense_shape or (*table.shape[:1], *self.values.shape[1:])
            checks.shape("the other term", table, shape, "like the slices")
            checks.indices_in_range("indices", self.indices, shape[0])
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
        key = jax.tree_util.GetAttrKey
        indices: jax.Array = self.indices
        static: Any = self.dense_shape
        if isinstance(indices, jax.Array | np.ndarray) and indices.ndim and is_mapped_by_optax():
            numbers = jnp.asarray(indices)
            indices = to_bits(numbers)
            static = _AsBits(self.dense_shape, indices.shape, numbers.dtype)
        return [(key("values"), self.values), (key("indices"), indices)], static

    @classmethod
    def tree_unflatten(cls, dense_shape: Any, leaves: Sequence[Any]) -> "IndexedSlices":
        # JAX puts placeholders and batches here, so nothing is checked.
        slices = object.__new__(cls)
        slices.values, slices.indices = leaves
        if isinstance(dense_shape, _AsBits):
            if getattr(slices.indices, "shape", None) == dense_shape.bits_shape:
                slices.indices = from_bits(slices.indices).astype(dense_shape.dtype)
            dense_shape = dense_shape.dense_shape
        slices.dense_shape = dense_shape
        return slices


jax.export.register_pytree_node_serialization(
    IndexedSlices,
    serialized_name="tfgrads.IndexedSlices",
    serialize_auxdata=lambda shape: json.dumps(shape).encode(),
    deserialize_auxdata=lambda text: freeze("dense_shape", json.loads(text)),
)


def is_sparse(x: Any) -> bool:
    return isinstance(x, IndexedSlices)


def with_values(slices: IndexedSlices, values: jax.Array) -> IndexedSlices:
    return IndexedSlices.tree_unflatten(slices.dense_shape, (values, slices.indices))


def joined(terms: Sequence[IndexedSlices]) -> IndexedSlices:
    """The sum, which keeps every term's rows."""
    checks.same_dtype(**{f"inputs[{i}]": term.values for i, term in enumerate(terms)})
    shapes = {term.dense_shape for term in terms} - {None}
    if len(shapes) > 1 or len({term.values.shape[1:] for term in terms}) > 1:
        described = [term.dense_shape or f"rows of {term.values.shape[1:]}" for term in terms]
        raise checks.BadValue(f"inputs must all have one shape, got {described}.")
    leaves = [jnp.concatenate(parts) for parts in zip(*((t.values, t.indices) for t in terms))]
    return IndexedSlices.tree_unflatten(next(iter(shapes), None), leaves)
