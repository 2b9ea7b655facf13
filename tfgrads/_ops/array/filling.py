"""Arrays made of one or two values."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks, limits
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.linear import layout_op
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import Sizes, along, as_shape, integer, integers


@layout_op("Fill", "dims", sums=True)
def _fill(dims: Sizes, value: jax.Array) -> jax.Array:
    """An array of shape `dims` that holds the scalar `value` everywhere."""
    value = value[0] if value.shape == (1,) else value
    checks.rank("value", value, 0)
    return jnp.broadcast_to(value, integers("dims", dims, least=0))


@builtin_op("ZerosLike", gradient="none")
def _zeros_like(x: jax.Array) -> jax.Array:
    """Zeros of the shape and dtype of `x`."""
    return jnp.zeros_like(x)


@builtin_op("OnesLike", gradient="none")
def _ones_like(x: jax.Array) -> jax.Array:
    """Ones of the shape and dtype of `x`."""
    return jnp.ones_like(x)


@layout_op("OneHot", "depth", sums=True, own_dtype=("indices",))
def _one_hot(
    indices: jax.Array, depth: int, on_value: jax.Array, off_value: jax.Array, *, axis: int = -1
) -> jax.Array:
    """`on_value` at each index along a new axis of size `depth`, and `off_value` elsewhere."""
    checks.rank("on_value", on_value, 0)
    checks.rank("off_value", off_value, 0)
    checks.same_dtype(on_value=on_value, off_value=off_value)
    axis = checks.axis("axis", axis, indices.ndim + 1)
    indices = jnp.expand_dims(as_indices("indices", indices), axis)
    positions = jnp.arange(integer("depth", depth, least=0), dtype=indices.dtype)
    return jnp.where(indices == along(positions, axis, indices.ndim), on_value, off_value)


def _check_no_layout(layout: object) -> None:
    if layout is not None:
        raise checks.BadValue(f"layout must be None, got {layout!r}. Use JAX's shardings instead.")


def _template(argument: str, value: TensorLike, dtype: Any) -> jax.Array:
    x = as_array(argument, value)
    if dtype is None or x.dtype == jax_dtype("dtype", dtype):
        return x
    return jnp.zeros_like(x, jax_dtype("dtype", dtype))  # Only its shape and sharding matter.


@checks.public
def fill(
    dims: TensorLike, value: TensorLike, name: str | None = None, layout: None = None
) -> jax.Array:
    """An array of shape `dims` that holds the scalar `value` everywhere.

    Args:
        dims: The result's shape, which must be concrete.
        value: A scalar. Its gradient is the sum of the result's.
        layout: It must be None. Place an array with JAX's shardings instead.

    Returns:
        An array with the dtype of `value`.
    """
    _check_no_layout(layout)
    return _fill(dims, value)


@checks.public
def zeros(
    shape: TensorLike, dtype: Any = np.float32, name: str | None = None, layout: None = None
) -> jax.Array:
    """An array of zeros.

    Args:
        shape: The result's shape, which must be concrete.
        dtype: The result's dtype.
        layout: It must be None. Place an array with JAX's shardings instead.

    Returns:
        An array of that shape and dtype.
    """
    return fill(shape, np.zeros((), jax_dtype("dtype", dtype)), layout=layout)


@checks.public
def ones(
    shape: TensorLike, dtype: Any = np.float32, name: str | None = None, layout: None = None
) -> jax.Array:
    """An array of ones.

    Args:
        shape: The result's shape, which must be concrete.
        dtype: The result's dtype.
        layout: It must be None. Place an array with JAX's shardings instead.

    Returns:
        An array of that shape and dtype.
    """
    return fill(shape, np.ones((), jax_dtype("dtype", dtype)), layout=layout)


@checks.public
def zeros_like(
    input: TensorLike, dtype: Any = None, name: str | None = None, layout: None = None
) -> jax.Array:
    """Zeros of the shape of `input`, and by default of its dtype.

    Args:
        input: An array of any dtype.
        dtype: The result's dtype, by default that of `input`.
        layout: It must be None. Place an array with JAX's shardings instead.

    Returns:
        An array in the shape of `input`, which passes it no gradient.
    """
    _check_no_layout(layout)
    return _zeros_like(_template("input", input, dtype))


@checks.public
def ones_like(
    input: TensorLike, dtype: Any = None, name: str | None = None, layout: None = None
) -> jax.Array:
    """Ones of the shape of `input`, and by default of its dtype.

    Args:
        input: An array of any dtype.
        dtype: The result's dtype, by default that of `input`.
        layout: It must be None. Place an array with JAX's shardings instead.

    Returns:
        An array in the shape of `input`, which passes it no gradient.
    """
    _check_no_layout(layout)
    return _ones_like(_template("input", input, dtype))


def zeros_like_v1(
    tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> jax.Array:
    """As `zeros_like`, with `tensor` as its input. `optimize` is ignored."""
    return zeros_like(tensor, dtype, name)


def ones_like_v1(
    tensor: TensorLike, dtype: Any = None, name: str | None = None, optimize: bool = True
) -> jax.Array:
    """As `ones_like`, with `tensor` as its input. `optimize` is ignored."""
    return ones_like(tensor, dtype, name)


@checks.public
def eye(
    num_rows: int,
    num_columns: int | None = None,
    batch_shape: TensorLike | None = None,
    dtype: Any = np.float32,
    name: str | None = None,
) -> jax.Array:
    """A matrix with ones on its diagonal, by default square, or a batch of them.

    Args:
        num_rows, num_columns: The size of a matrix. By default it is square.
        batch_shape: The sizes of any leading axes.
        dtype: The result's dtype.

    Returns:
        An array of shape [*batch_shape, num_rows, num_columns].
    """
    rows = integer("num_rows", num_rows, least=0)
    columns = rows if num_columns is None else integer("num_columns", num_columns, least=0)
    batch = () if batch_shape is None else as_shape("batch_shape", batch_shape)
    shape = (*batch, rows, columns)
    limits.check("the size of the result", [math.prod(shape), *shape], limits.ELEMENTS)
    return jnp.broadcast_to(jnp.eye(rows, columns, dtype=jax_dtype("dtype", dtype)), shape)


@checks.public
def one_hot(
    indices: TensorLike,
    depth: int,
    on_value: TensorLike | None = None,
    off_value: TensorLike | None = None,
    axis: int | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> jax.Array:
    """Marks each index along a new axis.

    Args:
        indices: Integers of any shape. One outside [0, depth) marks nothing, as in TensorFlow.
        depth: The size of the new axis.
        on_value: The mark, by default 1.
        off_value: What stands elsewhere, by default 0.
        axis: Where the new axis goes, by default last.
        dtype: By default that of the two values, or float32 if neither is given.

    Returns:
        An array with the axes of `indices`, and one more of size `depth`.
    """
    values = {"on_value": on_value, "off_value": off_value}
    given = {argument: value for argument, value in values.items() if value is not None}
    if dtype is not None or not given:
        given = {
            "dtype": np.zeros((), jax_dtype("dtype", np.float32 if dtype is None else dtype))
        } | given
    arrays = dict(zip(given, as_arrays(**given)))
    checks.same_dtype(**arrays)
    common = next(iter(arrays.values())).dtype
    on = arrays.get("on_value", np.ones((), common))
    off = arrays.get("off_value", np.zeros((), common))
    return _one_hot(indices, depth, on, off, axis=-1 if axis is None else axis)


@checks.public
def sequence_mask(
    lengths: TensorLike, maxlen: int | None = None, dtype: Any = np.bool_, name: str | None = None
) -> jax.Array:
    """Marks the first `lengths[...]` of `maxlen` positions along a new last axis.

    Args:
        lengths: Integers of any shape.
        maxlen: The size of the new axis. By default it is the longest length, so it is needed if
            `lengths` is traced.
        dtype: The result's dtype.

    Returns:
        An array of shape [*lengths.shape, maxlen], which is true or 1 within each length.
    """
    x = as_array("lengths", lengths)
    checks.real("lengths", x)
    if maxlen is None:
        known = checks.concrete(lengths)
        if known is None:
            raise checks.BadType("lengths is traced, so pass maxlen=, or make it concrete.")
        maxlen = math.ceil(known.max(initial=0))
    positions = jnp.arange(integer("maxlen", maxlen, least=0), dtype=np.int32)
    return (positions < widened(x)[..., None]).astype(jax_dtype("dtype", dtype))
