"""Reductions made of several steps: log-sum-exp, variance and standard deviation."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, dispatched, gradient_of, one_step
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._forms import CPU, Form, guarded, in_best_form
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


def _logsumexp_by_parts(x: jax.Array, axes: tuple[int, ...]) -> tuple[jax.Array, ...]:
    largest = jnp.max(x, axes, keepdims=True, initial=-jnp.inf)
    shift = jnp.where(jnp.isfinite(largest), largest, 0)
    # The largest term is 1. Summed apart from the others, it cannot swamp them.
    ones = (x == shift).astype(x.dtype)
    rest = jnp.sum(exp_difference(x, shift) - ones, axes, keepdims=True)
    rest += jnp.sum(ones, axes, keepdims=True) - 1
    is_empty = (largest == -jnp.inf) & ~jnp.isnan(rest)  # On a CPU, the maximum may skip a NaN.
    rest = jnp.where(is_empty, 0, rest)
    return largest + jnp.log1p(rest), shift, 1 + rest


@builtin_op("_LogSumExp", listed=False, outputs=("result", "shift", "total"))
def _logsumexp_op(x: jax.Array, *, axes: tuple[int, ...]) -> tuple[jax.Array, ...]:
    """With a constant `shift`, and Σ exp(x - shift), or 1 where there is no term."""
    reference = functools.partial(_logsumexp_by_parts, axes=axes)

    def plainly(x: jax.Array) -> tuple[jax.Array, ...]:
        """Only a small result needs the digits that the largest term swamps."""
        largest = jnp.max(x, axes, keepdims=True, initial=-jnp.inf)
        total = jnp.sum(jnp.exp(x - largest), axes, keepdims=True)
        result = largest + jnp.log(total)
        return guarded(jnp.abs(result) > 2, (result, largest, total), reference, x)

    return in_best_form(reference, x, forms=[Form("one_pass", [CPU], plainly, least_size=2**12)])


@gradient_of("_LogSumExp")
def _logsumexp_gradient(op: Operation, grad: Any, _: Any, total_grad: Any) -> Any:
    (x,), (_, shift, total) = op.inputs, op.outputs
    slopes = [g / by for g, by in ((grad, total), (total_grad, 1)) if g is not None]
    return exp_difference(x, jax.lax.stop_gradient(shift)) * sum(slopes) if slopes else None


def _logsumexp(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    return _logsumexp_op(x, axes=axes)[0]


def _count(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    return jnp.asarray(math.prod(x.shape[axis] for axis in axes), x.real.dtype)


@builtin_op("_Moments", listed=False, outputs=("rough", "missed", "variance"))
def centred_moments(x: jax.Array, *, axes: tuple[int, ...]) -> tuple[jax.Array, ...]:
    """A rough mean that counts as a constant, what it misses of the mean, and the variance.

    Taking out the first and then the second leaves nothing of a large offset.
    """
    total = functools.partial(jnp.sum, axis=axes, keepdims=True)

    def reference(x: jax.Array) -> tuple[jax.Array, ...]:
        count = _count(x, axes)
        rough = total(x / count)  # Dividing before summing keeps the sums in range.
        rough = jnp.where(jnp.isfinite(rough), rough, 0)
        missed = total(x - rough) / count
        centred = (x - rough) - missed
        return rough, missed, jnp.where(count > 0, total(centred / count * centred), jnp.nan)

    def plainly(x: jax.Array) -> tuple[jax.Array, ...]:
        """In two passes, unless the offset dwarfs the deviation or a sum overflows."""
        mean = jnp.mean(x, axes, keepdims=True)
        variance = jnp.mean(jnp.square(x - mean), axes, keepdims=True)
        is_safe = (mean * mean < 16 * variance) & (variance < jnp.inf)
        return guarded(is_safe, (mean, jnp.zeros_like(mean), variance), reference, x)

    form = Form("two_passes", [CPU], plainly, lambda x: isinstance(x.size, int), least_size=2**12)
    return in_best_form(reference, x, forms=[form])


@gradient_of("_Moments")
def _moments_gradient(op: Operation, _: Any, mean_grad: Any, variance_grad: Any) -> jax.Array:
    (x,), (rough, missed, _), count = op.inputs, op.outputs, _count(op.inputs[0], op.attrs["axes"])
    grad = jnp.zeros_like(x) if mean_grad is None else jnp.broadcast_to(mean_grad / count, x.shape)
    if variance_grad is None:
        return grad
    return grad + ((x - jax.lax.stop_gradient(rough)) - missed) * (2 * variance_grad / count)


@functools.partial(jax.jit, static_argnums=(1, 2))
@one_step
def mean_and_variance(
    values: jax.Array, axes: tuple[int, ...], keepdims: bool
) -> tuple[jax.Array, ...]:
    rough, missed, variance = centred_moments(widened(values), axes=axes)
    results = (rough + missed, variance)
    return tuple((y if keepdims else y.squeeze(axes)).astype(values.dtype) for y in results)


def _variance(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    if jnp.iscomplexobj(x):
        return _variance(x.real, axes) + _variance(x.imag, axes)
    return mean_and_variance(x, axes, True)[1]


def _deviation(x: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    """Not the root of the variance, which overflows sooner and has no slope at zero."""
    count = _count(x, axes)
    x -= jax.lax.stop_gradient(jnp.sum(x / count, axes, keepdims=True))
    x -= jnp.mean(x, axes, keepdims=True)  # What rounding left of a large offset.
    return euclidean_norm_op(x, axes, keep_dims=True).real / jnp.sqrt(count)


@dispatched("input_tensor")
@checks.public
def reduce_logsumexp(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """log Σ exp(x) along the axes, by default all, without overflow. -inf gets no gradient.

    Args:
        input_tensor: Floats of any shape.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        An array of the input's dtype, in its shape without those axes.
    """
    return _reduce(_logsumexp, checks.floating, input_tensor, axis, keepdims)


@dispatched("input_tensor")
@checks.public
def reduce_variance(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The mean of |x - mean(x)|² along the axes, by default all. It is real for complex input.

    Args:
        input_tensor: Floats or complex numbers.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        Real numbers in the shape of the input, without those axes.
    """
    return _reduce(_variance, checks.inexact, input_tensor, axis, keepdims)


@dispatched("input_tensor")
@checks.public
def reduce_std(
    input_tensor: TensorLike,
    axis: Axes | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The square root of `reduce_variance`. Where that is 0, so is the gradient.

    Args:
        input_tensor: Floats or complex numbers.
        axis: The concrete axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.

    Returns:
        Real numbers in the shape of the input, without those axes.
    """
    return _reduce(_deviation, checks.inexact, input_tensor, axis, keepdims)
