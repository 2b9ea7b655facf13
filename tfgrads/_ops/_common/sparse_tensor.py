"""`SparseTensor`: an array given by the coordinates and the values of its entries."""

from __future__ import annotations

import functools
import itertools
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import registry
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.indexing import nan_unless
from tfgrads._ops._common.opaque_indices import (
    Indexed,
    flattened,
    register_for_export,
    unflattened,
    with_values,
)
from tfgrads._ops._common.shapes import as_shape

Shape = tuple[int, ...]


@jax.tree_util.register_pytree_with_keys_class
class SparseTensor(Indexed):
    """An array that is zero except for `values[i]` at `indices[i]`.

    It passes through jit, vmap and scan. Entries may come in any order, and duplicates add up. As
    in JAX's BCOO, an entry whose index equals `dense_shape` is padding, which every op ignores.

    As a pytree's leaf, the indices have the opaque dtype `key<fry>`, so arithmetic on every leaf
    raises. Use `sparse.add`, `sparse.map_values` or `*`.

    For a gradient, use `jax.grad(lambda values: f(x.with_values(values)))(x.values)`.

    Args:
        indices: Integers of shape [entries, rank].
        values: A vector with a value for each entry.
        dense_shape: The whole array's shape, which must be concrete.

    Example:
        >>> x = tfgrads.SparseTensor([[0, 1], [1, 0]], [5.0, 7.0], dense_shape=(2, 2))
        >>> tfgrads.sparse.to_dense(x).tolist()
        [[0.0, 5.0], [7.0, 0.0]]
    """

    dense_shape: Shape
    __array_ufunc__ = None  # So that a NumPy array leaves `*` to us.

    def __init__(self, indices: TensorLike, values: TensorLike, dense_shape: TensorLike) -> None:
        with checks.errors_named("SparseTensor"):
            self.dense_shape = as_dense_shape("dense_shape", dense_shape)
            check_inside("indices", indices, self.dense_shape)
            self.indices = as_coordinates("indices", _kept_concrete(indices), self.dense_shape)
            self.values = as_array("values", values)
            checks.shape("values", self.values, self.indices.shape[:1], "one per row of indices")

    @property
    def shape(self) -> Shape:
        return self.dense_shape

    @property
    def dtype(self) -> np.dtype:
        return self.values.dtype

    def get_shape(self) -> Shape:
        return self.dense_shape

    def with_values(self, new_values: TensorLike) -> SparseTensor:
        """The same entries with other values, of any dtype."""
        with checks.errors_named("SparseTensor.with_values"):
            values = as_array("new_values", new_values)
            checks.shape("new_values", values, self.values.shape, "like the values")
        return with_values(self, values)

    @classmethod
    def from_bcoo(cls, matrix: Any) -> SparseTensor:
        """The entries of a `jax.experimental.sparse.BCOO`, of any layout."""
        from jax.experimental.sparse import BCOO

        if not isinstance(matrix, BCOO):
            raise TypeError(f"SparseTensor.from_bcoo: matrix must be a BCOO, got {matrix!r:.80}.")
        with checks.errors_named("SparseTensor.from_bcoo"):
            shape = as_dense_shape("matrix's shape", matrix.shape)
        indices = matrix.indices.astype(index_dtype())
        flat = BCOO((matrix.data, indices), shape=shape).update_layout(n_batch=0, n_dense=0)
        limits = padding_index(shape)
        is_spare = (flat.indices >= limits).any(1, keepdims=True)  # One axis is enough for BCOO.
        return cls(jnp.where(is_spare, limits, flat.indices), flat.data, shape)

    def to_bcoo(self) -> Any:
        """The same entries as a `jax.experimental.sparse.BCOO`."""
        from jax.experimental.sparse import BCOO

        inside, padding = is_inside(self.indices, self.shape), is_padding(self.indices, self.shape)
        # BCOO would wrap a bad index round, or drop it.
        indices = jnp.where((inside | padding)[:, None], self.indices, 0)
        values = nan_unless(inside | padding, self.values)
        return BCOO((jnp.where(padding, jnp.zeros_like(values), values), indices), shape=self.shape)

    def __mul__(self, other: TensorLike) -> SparseTensor:
        return self._with_dense("SparseDenseCwiseMul", other)

    __rmul__ = __mul__

    def __truediv__(self, other: TensorLike) -> SparseTensor:
        is_integer = jnp.issubdtype(self.dtype, jnp.integer)
        if is_integer and not isinstance(other, SparseTensor):  # As `/` does for arrays.
            dtype = jnp.result_type(float) if self.dtype.itemsize > 2 else np.float32
            other = as_array("the divisor", other).astype(dtype)
            return self.with_values(self.values.astype(dtype)) / other
        return self._with_dense("SparseDenseCwiseDiv", other)

    def __neg__(self) -> SparseTensor:
        return self.with_values(-self.values)

    def _with_dense(self, op_type: str, dense: TensorLike) -> SparseTensor:
        return self.with_values(registry.OPS[op_type](self.indices, self.values, self.shape, dense))

    def __repr__(self) -> str:
        return f"SparseTensor({self.indices!r}, {self.values!r}, dense_shape={self.dense_shape})"

    def tree_flatten_with_keys(self) -> tuple[list[tuple[Any, Any]], Any]:
        return flattened(self, ("indices", "values"))

    @classmethod
    def tree_unflatten(cls, dense_shape: Any, leaves: Sequence[Any]) -> SparseTensor:
        indices, values = leaves
        return unflattened(cls, dense_shape, values, indices)


register_for_export(SparseTensor)


def assembled(indices: jax.Array, values: jax.Array, dense_shape: Sequence[int]) -> SparseTensor:
    """A SparseTensor of parts that need no checks, such as an op's results."""
    return SparseTensor.tree_unflatten(tuple(dense_shape), (indices, values))


def check_sparse(argument: str, x: Any) -> None:
    if not isinstance(x, SparseTensor):
        raise checks.BadType(f"{argument} must be a SparseTensor, got {x!r:.80}.")


def as_dense_shape(argument: str, value: Any) -> Shape:
    """Each size must fit in an index, since padding holds it. Their product need not."""
    shape, dtype = as_shape(argument, value), index_dtype()
    if not shape:
        raise checks.BadValue(f"{argument} must have one axis or more, got a scalar's shape.")
    if any(isinstance(size, int) and size > np.iinfo(dtype).max for size in shape):
        advice = "" if jax.enable_x64.value else " without JAX's x64 mode"
        raise checks.BadValue(f"each size in {argument} must fit in {dtype}{advice}, got {shape}.")
    return shape


def as_coordinates(argument: str, indices: jax.Array, shape: Shape) -> jax.Array:
    """A matrix with a column for each axis."""
    if indices.shape == (0,):  # An empty list has no dtype or columns to speak of.
        return jnp.zeros((0, len(shape)), index_dtype())
    if indices.size:
        checks.integer(argument, indices)
    checks.rank(argument, indices, 2)
    checks.shape(argument, indices, (indices.shape[0], len(shape)), f"for the shape {shape}")
    return indices if indices.dtype == index_dtype() else indices.astype(index_dtype())


def check_inside(argument: str, indices: Any, shape: Shape) -> None:
    """Raises for a concrete index that is neither inside nor padding."""
    try:
        rows = checks.concrete(indices)
    except ValueError:
        raise checks.BadType(f"{argument} must be a matrix of integers.") from None
    if rows is None or rows.dtype.kind not in "iu" or rows.shape[1:] != (len(shape),):
        return
    if all(isinstance(size, int) for size in shape):
        if all(c.min(initial=0) >= 0 and c.max(initial=0) < n for c, n in zip(rows.T, shape)):
            return
        is_bad = ((rows < 0) | (rows >= shape)).any(1) & (rows != shape).any(1)
        if is_bad.any():
            at = is_bad.argmax()
            raise checks.BadValue(
                f"{argument} must be inside the shape {shape}, got {rows[at].tolist()} at row {at}."
            )


def padding_index(shape: Shape) -> jax.Array:
    """The index of a padding entry, as a matrix of one row."""
    return jnp.array([shape], index_dtype())


def _in_every_column(holds: Callable[..., jax.Array], *matrices: jax.Array) -> jax.Array:
    """`holds(*matrices).all(1)`. XLA would not fill its vectors in a reduction of short rows."""
    columns = ([x[:, i] for x in matrices] for i in range(matrices[0].shape[1]))
    return functools.reduce(operator.and_, itertools.starmap(holds, columns))


def is_inside(indices: jax.Array, shape: Shape) -> jax.Array:
    """For each entry, whether it is neither padding nor a mistake."""
    return _in_every_column(lambda at, size: (at >= 0) & (at < size), indices, padding_index(shape))


def is_padding(indices: jax.Array, shape: Shape) -> jax.Array:
    return _in_every_column(operator.eq, indices, padding_index(shape))


def _kept_concrete(indices: TensorLike) -> jax.Array:
    """Constant indices stay constants under jit, where they are checked and counted."""
    with jax.ensure_compile_time_eval():
        array = as_array("indices", indices)
        is_integer = jnp.issubdtype(array.dtype, jnp.integer)
        return array.astype(index_dtype()) if is_integer else array
