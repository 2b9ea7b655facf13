"""The `reduce_*` functions, `argmax`, `argmin` and `count_nonzero`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import dispatched
from tfgrads._core.arguments import TensorLike, as_array, checks, either, shape_of
from tfgrads._ops._common.dtypes import numeric_dtype
from tfgrads._ops._common.shapes import reduction_axes
from tfgrads._ops.math import reductions
from tfgrads._ops.math.norms import euclidean_norm_op
from tfgrads._ops.math.reductions import Axes
from tfgrads._ops.math.statistics import reduce_logsumexp


def _reduce(op: Callable[..., Any], x: Any, axis: Any, keepdims: Any, name: str | None) -> Any:
    if axis is None:
        axis = range(len(shape_of(x)))
    axis = tuple(axis) if isinstance(axis, range) else axis
    return op(x, axis, keep_dims=keepdims or False, name=name)


@dispatched("input_tensor")
def reduce_sum(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The sum along the axes, by default all.

    Args:
        input_tensor: Numbers of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        An array of the input's dtype, in its shape without those axes.
    """
    return _reduce(reductions.sum_op, input_tensor, axis, keepdims, name)


@dispatched("input_tensor")
def reduce_mean(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The mean along the axes, by default all. That of integers is rounded towards zero.

    Args:
        input_tensor: Numbers of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        An array of the input's dtype, in its shape without those axes.
    """
    return _reduce(reductions.mean_op, input_tensor, axis, keepdims, name)


@dispatched("input_tensor")
def reduce_prod(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The product along the axes, by default all.

    Args:
        input_tensor: Numbers of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        An array of the input's dtype, in its shape without those axes.
    """
    return _reduce(reductions.prod_op, input_tensor, axis, keepdims, name)


@dispatched("input_tensor")
def reduce_max(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The largest entry along the axes, by default all. Ties share the gradient.

    Args:
        input_tensor: Real numbers of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        An array of the input's dtype, in its shape without those axes.
    """
    return _reduce(reductions.max_op, input_tensor, axis, keepdims, name)


@dispatched("input_tensor")
def reduce_min(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The smallest entry along the axes, by default all. Ties share the gradient.

    Args:
        input_tensor: Real numbers of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        An array of the input's dtype, in its shape without those axes.
    """
    return _reduce(reductions.min_op, input_tensor, axis, keepdims, name)


@dispatched("input_tensor")
def reduce_all(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Whether every boolean along the axes, by default all, is true.

    Args:
        input_tensor: Booleans of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        Booleans in the shape of the input, without those axes.
    """
    return _reduce(reductions.all_op, input_tensor, axis, keepdims, name)


@dispatched("input_tensor")
def reduce_any(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Whether some boolean along the axes, by default all, is true.

    Args:
        input_tensor: Booleans of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        Booleans in the shape of the input, without those axes.
    """
    return _reduce(reductions.any_op, input_tensor, axis, keepdims, name)


def reduce_euclidean_norm(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """sqrt(Σ |x|²) along the axes, by default all, without overflow. Its gradient at 0 is 0.

    Args:
        input_tensor: Numbers of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        An array of the input's dtype, in its shape without those axes.
    """
    return _reduce(euclidean_norm_op, input_tensor, axis, keepdims, name)


def _with_old_names(reduce: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    def reduce_v1(
        input_tensor: TensorLike,
        axis: Axes | None = None,
        keepdims: bool | None = None,
        name: str | None = None,
        reduction_indices: Axes | None = None,
        keep_dims: bool | None = None,
    ) -> jax.Array:
        axis = either(axis=axis, reduction_indices=reduction_indices)
        return reduce(input_tensor, axis, either(keepdims=keepdims, keep_dims=keep_dims))

    reduce_v1.__name__ = reduce.__name__
    reduce_v1.__doc__ = (
        f"`{reduce.__name__}`, with `reduction_indices` and `keep_dims` as old names for `axis` "
        "and `keepdims`."
    )
    return checks.public(reduce_v1)


reduce_sum_v1 = _with_old_names(reduce_sum)
reduce_mean_v1 = _with_old_names(reduce_mean)
reduce_prod_v1 = _with_old_names(reduce_prod)
reduce_max_v1 = _with_old_names(reduce_max)
reduce_min_v1 = _with_old_names(reduce_min)
reduce_all_v1 = _with_old_names(reduce_all)
reduce_any_v1 = _with_old_names(reduce_any)
reduce_logsumexp_v1 = _with_old_names(reduce_logsumexp)


@dispatched("input")
def argmax(
    input: TensorLike, axis: int | None = None, output_type: Any = np.int64, name: str | None = None
) -> jax.Array:
    """The first position of the largest entry, or of a NaN, along an axis, by default 0.

    Args:
        input: The values to search.
        axis: The concrete axis to search along.
        output_type: The integer dtype of the positions.

    Returns:
        Integers in the shape of `input`, without that axis.
    """
    axis = 0 if axis is None else axis
    return reductions.arg_max_op(input, axis, output_type=output_type, name=name)


@checks.public
def argmax_v1(
    input: TensorLike,
    axis: int | None = None,
    name: str | None = None,
    dimension: int | None = None,
    output_type: Any = np.int64,
) -> jax.Array:
    """`argmax`, with `dimension` as an old name for `axis`."""
    return argmax(input, either(axis=axis, dimension=dimension), output_type)


@dispatched("input")
def argmin(
    input: TensorLike, axis: int | None = None, output_type: Any = np.int64, name: str | None = None
) -> jax.Array:
    """The first position of the smallest entry, or of a NaN, along an axis, by default 0.

    Args:
        input: The values to search.
        axis: The concrete axis to search along.
        output_type: The integer dtype of the positions.

    Returns:
        Integers in the shape of `input`, without that axis.
    """
    axis = 0 if axis is None else axis
    return reductions.arg_min_op(input, axis, output_type=output_type, name=name)


@checks.public
def argmin_v1(
    input: TensorLike,
    axis: int | None = None,
    name: str | None = None,
    dimension: int | None = None,
    output_type: Any = np.int64,
) -> jax.Array:
    """`argmin`, with `dimension` as an old name for `axis`."""
    return argmin(input, either(axis=axis, dimension=dimension), output_type)


@dispatched("input")
@checks.public
def count_nonzero(
    input: TensorLike,
    axis: Axes | None = None,
    keepdims: bool | None = None,
    dtype: Any = np.int64,
    name: str | None = None,
) -> jax.Array:
    """How many entries along the axes, by default all, are neither zero nor false.

    Args:
        input: Numbers or booleans.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.
        dtype: The dtype of the counts.

    Returns:
        The counts, in the shape of `input` without those axes.
    """
    x, dtype = as_array("input", input), numeric_dtype("dtype", dtype)
    checks.flags(keepdims=keepdims or False)
    axes = reduction_axes("axis", axis, x.ndim)
    return jnp.count_nonzero(x, axes, bool(keepdims)).astype(dtype)


@checks.public
def count_nonzero_v1(
    input_tensor: TensorLike | None = None,
    axis: Axes | None = None,
    keepdims: bool | None = None,
    dtype: Any = np.int64,
    name: str | None = None,
    reduction_indices: Axes | None = None,
    keep_dims: bool | None = None,
    input: TensorLike | None = None,
) -> jax.Array:
    """`math.count_nonzero`, with the old names `input_tensor`, `reduction_indices`, `keep_dims`."""
    return count_nonzero(
        either(input=input, input_tensor=input_tensor),
        either(axis=axis, reduction_indices=reduction_indices),
        either(keepdims=keepdims, keep_dims=keep_dims),
        dtype,
    )
