"""The arithmetic that keeps a sparse gradient sparse, and making one dense."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks, either
from tfgrads._ops._common.containers import IndexedSlices, is_sparse, joined
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.opaque_indices import with_values
from tfgrads._ops._common.rows import add_rows
from tfgrads._ops.math.arithmetic import add_n_op, check_terms


def merged_rows(slices: IndexedSlices) -> tuple[jax.Array, jax.Array]:
    """The distinct rows in float32 or wider, padded with zeros, and where each slice went."""
    count = len(slices.indices)
    if not count:
        return widened(slices.values), slices.indices
    _, positions = jnp.unique(slices.indices, return_inverse=True, size=count)
    return add_rows(widened(slices.values), positions, count), positions


@checks.public
def convert_to_tensor(
    value: TensorLike | IndexedSlices,
    dtype: Any = None,
    dtype_hint: Any = None,
    name: str | None = None,
) -> jax.Array:
    """Returns `value` as a dense array, adding up the duplicate rows of `IndexedSlices`.

    Args:
        value: An array, number, list or `IndexedSlices` with a `dense_shape`.
        dtype: The result's dtype.
        dtype_hint: The dtype for Python numbers, if it can hold their kind.

    Returns:
        An array.
    """
    if isinstance(value, IndexedSlices):
        if value.dense_shape is None:
            raise checks.BadValue("value needs a dense_shape to be made dense.")
        value = add_rows(value.values, value.indices, value.dense_shape[0])
    if dtype is None and dtype_hint is not None:
        return as_arrays(hint=np.zeros((), jax_dtype("dtype_hint", dtype_hint)), value=value)[1]
    return as_array("value", value, None if dtype is None else jax_dtype("dtype", dtype))


@checks.public
def convert_to_tensor_v1(
    value: TensorLike | IndexedSlices,
    dtype: Any = None,
    name: str | None = None,
    preferred_dtype: Any = None,
    dtype_hint: Any = None,
) -> jax.Array:
    """As `convert_to_tensor`, where `preferred_dtype` is an old name for `dtype_hint`."""
    hint = either(dtype_hint=dtype_hint, preferred_dtype=preferred_dtype)
    return convert_to_tensor(value, dtype, hint)


@checks.public
def scalar_mul(scalar: TensorLike, x: TensorLike | IndexedSlices, name: str | None = None) -> Any:
    """Multiplies by a scalar, and keeps a sparse gradient sparse.

    Args:
        scalar: A number, which takes the dtype of `x`.
        x: An array or `IndexedSlices`.

    Returns:
        An array or `IndexedSlices` like `x`.
    """
    if isinstance(x, IndexedSlices):
        return with_values(x, scalar_mul(scalar, x.values))
    x = as_array("x", x)
    factor = as_arrays(x=x, scalar=scalar)[1]
    checks.rank("scalar", factor, 0)
    if jnp.issubdtype(factor.dtype, jnp.inexact) and not jnp.issubdtype(x.dtype, jnp.inexact):
        checks.same_dtype(x=x, scalar=factor)
    if jnp.iscomplexobj(factor):
        checks.same_dtype(x=x, scalar=factor)
    wide = widened(x)  # Rounded to half precision, the scalar could overflow or vanish.
    return (as_array("scalar", scalar, wide.dtype) * wide).astype(x.dtype)


@checks.public
def add_n(inputs: Iterable[Any], name: str | None = None) -> Any:
    """The sum of a list of arrays.

    Args:
        inputs: Arrays or `IndexedSlices`, of one shape and dtype.

    Returns:
        An array, or `IndexedSlices` if all the inputs are.
    """
    terms = list(inputs) if isinstance(inputs, Iterable) else []
    if not terms:
        raise checks.BadValue(f"inputs must be a list of one or more arrays, got {inputs!r}.")
    named = {f"inputs[{i}]": term for i, term in enumerate(terms)}
    if all(map(is_sparse, terms)):
        return joined(terms)
    arrays = as_arrays(**{k: convert_to_tensor(v) if is_sparse(v) else v for k, v in named.items()})
    check_terms(arrays)
    return add_n_op(arrays)
