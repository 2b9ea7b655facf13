"""Reductions made of several steps: log-sum-exp, variance and standard deviation."""

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.numerics import exp_difference, widened
from tfgrads._ops._common.shapes import reduction_axes
from tfgrads._ops.math.norms import euclidean_norm_op
from tfgrads._ops.math.reductions import Axes

_Statistic = Callable[[jax.Array, tuple[int, ...]], jax.Array]  # Keeps the reduced axes.


@jax.jit(static_argnums=(0, 2, 3))
@one_step
def _rounded(statistic: _Statistic, x: jax.Array, axes: tuple[int, ...], keepdims: bool) -> Any:
    result = statistic(widened(x), axes).astype(jnp.finfo(x.dtype).dtype)
    return result if keepdims else result.squeeze(axes)


def _reduce(
    statistic: _Statistic, check: Callable[..., None], values: TensorLike, axis: Any, keepdims: Any
) -> jax.Array:
    x = as_array("input_tensor", values)
    check("input_tensor", x)
    checks.flags(keepdims=keepdims or False)
    return _rounded(statistic, x, reduction_axes("axis", axis, x.ndim), bool(keepdims))


def _logsumexp(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    largest = jnp.max(jax.lax.stop_gradient(x), axes, keepdims=True, initial=-jnp.inf)
    shift = jnp.where(jnp.isfinite(largest), largest, 0)
    # The largest term is 1. Summed apart from the others, it cannot swamp them.
    ones = (x == shift).astype(x.dtype)
    rest = jnp.sum(exp_difference(x, shift) - ones, axes, keepdims=True)
    rest += jnp.sum(ones, axes, keepdims=True) - 1
    is_empty = (largest == -jnp.inf) & ~jnp.isnan(rest)  # On a CPU, the maximum may skip a NaN.
    return largest + jnp.log1p(jnp.where(is_empty, 0, rest))


@functools.partial(jax.jit, static_argnums=(1, 2))
@one_step
def mean_and_variance(
    values: jax.Array, axes: tuple[int, ...], keepdims: bool
) -> tuple[jax.Array, ...]:
    x = widened(values)
    count = jnp.asarray(math.prod(x.shape[axis] for axis in axes), x.dtype)
    total = functools.partial(jnp.sum, axis=axes, keepdims=True)
    # A rough mean takes out any large offset, and a second pass finds what it missed. Dividing
    # before summing keeps the sums in range.
    rough = jax.lax.stop_gradient(total(x / count))
    rough = jnp.where(jnp.isfinite(rough), rough, 0)
    missed = total(x - rough) / count
    centred = (x - rough) - missed
    variance = jnp.where(count > 0, total(centred / count * centred), jnp.nan)
    results = (rough + missed, variance)
    return tuple((y if keepdims else y.squeeze(axes)).astype(values.dtype) for y in results)


def _variance(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    if jnp.iscomplexobj(x):
        return _variance(x.real, axes) + _variance(x.imag, axes)
    return mean_and_variance(x, axes, True)[1]


def _deviation(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    """Not the root of the variance, which overflows sooner and has no slope at zero."""
    count = jnp.asarray(math.prod(x.shape[axis] for axis in axes), x.real.dtype)
    x -= jax.lax.stop_gradient(jnp.sum(x / count, axes, keepdims=True))
    x -= jnp.mean(x, axes, keepdims=True)  # What rounding left of a large offset.
    return euclidean_norm_op(x, axes, keep_dims=True).real / jnp.sqrt(count)


@checks.public
def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """log Σ exp(x) along the axes, by default all, without overflow. -inf gets no gradient."""
    return _reduce(_logsumexp, checks.floating, input_tensor, axis, keepdims)


@checks.public
def reduce_variance(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The mean of |x - mean(x)|² along the axes, by default all. It is real for complex input."""
    return _reduce(_variance, checks.inexact, input_tensor, axis, keepdims)


@checks.public
def reduce_std(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The square root of `reduce_variance`. Where that is 0, so is the gradient."""
    return _reduce(_deviation, checks.inexact, input_tensor, axis, keepdims)
