"""The ops that reduce along axes: sums, products, extremes and their positions, all and any."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._core.operation import derived_gradient, linear_gradient
from tfgrads._ops._common.dtypes import bounds, jax_dtype
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.ranking import first_extreme
from tfgrads._ops._common.shapes import reduction_axes

Axes = int | Sequence[int]

reduction_op = functools.partial(builtin_op, static_inputs=("axis",))


def checked_axes(input: jax.Array, axis: Axes, keep_dims: bool) -> tuple[int, ...]:
    """The axes of a raw op, which may come as an array of any rank."""
    checks.flags(keep_dims=keep_dims)
    return reduction_axes("axis", np.array(axis, object).ravel().tolist(), input.ndim)


def axes_of(op: Operation) -> tuple[int, ...]:
    return checked_axes(op.inputs[0], op.inputs[1], op.attrs["keep_dims"])


def with_kept_axes(op: Operation, reduced: jax.Array) -> jax.Array:
    """The op's output, or its gradient, in a shape that broadcasts against the input."""
    return reduced if op.attrs["keep_dims"] else jnp.expand_dims(reduced, axes_of(op))


def wrapping_integers(x: jax.Array) -> jax.Array:
    """Signed integers of 32 bits or more, equal to `x` modulo their range."""
    return x.astype(np.int64 if x.dtype.itemsize == 8 else np.int32)


def integer_mean(x: jax.Array, total: Callable[[jax.Array], jax.Array], count: Any) -> jax.Array:
    """`total(x) / count` rounded towards zero, even where the total overflows.

    A float estimate is so close that its error survives arithmetic that wraps round.
    """
    estimate = (total(x.astype(np.float32)) / count).astype(x.dtype)
    error = total(wrapping_integers(x)) - wrapping_integers(estimate) * count
    floor = estimate + (error // count).astype(x.dtype)
    return floor + ((floor < 0) & (error % count != 0)).astype(x.dtype)


@reduction_op("Sum")
def sum_op(input: jax.Array, axis: Axes, *, keep_dims: bool = False) -> jax.Array:
    """The sum along the axes."""
    checks.numeric("input", input)
    axes, dtype = checked_axes(input, axis, keep_dims), accumulator(input.dtype)
    return jnp.sum(input, axes, dtype, keepdims=keep_dims).astype(input.dtype)


@reduction_op("Mean")
def mean_op(input: jax.Array, axis: Axes, *, keep_dims: bool = False) -> jax.Array:
    """The mean along the axes. That of integers is rounded towards zero."""
    checks.numeric("input", input)
    axes = checked_axes(input, axis, keep_dims)
    if jnp.issubdtype(input.dtype, jnp.inexact):
        return jnp.mean(widened(input), axes, keepdims=keep_dims).astype(input.dtype)
    count = jnp.maximum(math.prod(input.shape[axis] for axis in axes), 1)
    return integer_mean(input, lambda x: jnp.sum(x, axes, x.dtype, keepdims=keep_dims), count)


@gradient_of("Sum", "Mean")
def _sum_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return linear_gradient(op, grad)[0], None  # An empty `axis` would pass for a float input.


@reduction_op("Prod")
def prod_op(input: jax.Array, axis: Axes, *, keep_dims: bool = False) -> jax.Array:
    """The product along the axes. Its gradient never divides, so it is right at zeros."""
    checks.numeric("input", input)
    axes, dtype = checked_axes(input, axis, keep_dims), accumulator(input.dtype)
    return jnp.prod(input, axes, dtype, keepdims=keep_dims).astype(input.dtype)


@gradient_of("Prod")
def _prod_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return derived_gradient(op, grad)[0], None


def _extreme(reduce: Callable[..., Any], x: jax.Array, axes: Any, keep: bool, start: Any) -> Any:
    """On a CPU, XLA's maximum and minimum skip NaN once an array is large. Its sum does not."""
    result = reduce(x, axes, keepdims=keep, initial=start)
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return result
    return jnp.where(jnp.isnan((x * x).sum(axes, keepdims=keep)), jnp.nan, result)


@reduction_op("Max")
def max_op(input: jax.Array, axis: Axes, *, keep_dims: bool = False) -> jax.Array:
    """The largest entry along the axes, or NaN if there is one. Ties share the gradient."""
    checks.real("input", input)
    axes = checked_axes(input, axis, keep_dims)
    return _extreme(jnp.max, input, axes, keep_dims, bounds(input.dtype)[0])


@reduction_op("Min")
def min_op(input: jax.Array, axis: Axes, *, keep_dims: bool = False) -> jax.Array:
    """The smallest entry along the axes, or NaN if there is one. Ties share the gradient."""
    checks.real("input", input)
    axes = checked_axes(input, axis, keep_dims)
    return _extreme(jnp.min, input, axes, keep_dims, bounds(input.dtype)[1])


@gradient_of("Max", "Min")
def _extreme_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    x, g = op.inputs[0], widened(with_kept_axes(op, grad))
    winners = (x == with_kept_axes(op, op.outputs[0])) | jnp.isnan(x)
    count = jnp.sum(winners, axes_of(op), g.dtype, keepdims=True)
    return jnp.where(winners, g / jnp.maximum(count, 1), 0), None


def _booleans(input: jax.Array) -> jax.Array:
    if input.dtype != np.bool_ and input.size != 0:  # An empty list has no dtype to speak of.
        raise checks.BadType(f"input must have dtype bool, got {input.dtype}.")
    return input


@reduction_op("All", gradient="none")
def all_op(input: jax.Array, axis: Axes, *, keep_dims: bool = False) -> jax.Array:
    """Whether every entry along the axes is true."""
    return jnp.all(_booleans(input), checked_axes(input, axis, keep_dims), keepdims=keep_dims)


@reduction_op("Any", gradient="none")
def any_op(input: jax.Array, axis: Axes, *, keep_dims: bool = False) -> jax.Array:
    """Whether some entry along the axes is true."""
    return jnp.any(_booleans(input), checked_axes(input, axis, keep_dims), keepdims=keep_dims)


def _position(is_largest: bool, input: jax.Array, dimension: Any, output_type: Any) -> Any:
    if input.dtype != np.bool_:
        checks.real("input", input)
    if isinstance(dimension, tuple) and len(dimension) == 1:
        (dimension,) = dimension
    axis = checks.axis("dimension", dimension, input.ndim)
    dtype = jax_dtype("output_type", output_type, "int16", "uint16", "int32", "int64")
    size = input.shape[axis]
    if isinstance(size, int) and not 0 < size <= jnp.iinfo(dtype).max + 1:
        raise checks.BadValue(
            f"axis {axis} of input must have from 1 to {jnp.iinfo(dtype).max + 1} entries for "
            f"output_type {dtype}, got shape {input.shape}."
        )
    return first_extreme(input, axis, is_largest).astype(dtype)


@builtin_op("ArgMax", static_inputs=("dimension",), gradient="none")
def arg_max_op(input: jax.Array, dimension: int, *, output_type: Any = np.int64) -> jax.Array:
    """The first position of the largest entry along an axis, or of a NaN."""
    return _position(True, input, dimension, output_type)


@builtin_op("ArgMin", static_inputs=("dimension",), gradient="none")
def arg_min_op(input: jax.Array, dimension: int, *, output_type: Any = np.int64) -> jax.Array:
    """The first position of the smallest entry along an axis, or of a NaN."""
    return _position(False, input, dimension, output_type)
