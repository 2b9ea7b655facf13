"""Running sums, products and log-sum-exps along an axis."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, dispatched, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._forms import CPU, Form, guarded, in_best_form
from tfgrads._ops._common.numerics import exp_difference, widened
from tfgrads._ops._common.shapes import has_entries, padded


def shifted(x: jax.Array, axis: int, fill: float, reverse: bool) -> jax.Array:
    """Moves each entry one place along the axis, and fills the gap."""
    step = (-1, 1) if reverse else (1, -1)
    return padded(x, [step, *[(0, 0)] * (x.ndim - 1 - axis)], fill)


def _running(combine: Any, x: jax.Array, axis: int, reverse: bool) -> jax.Array:
    return jax.lax.associative_scan(combine, x, reverse, axis)


def _scan(
    scan: Callable[..., jax.Array],
    combine: Callable[..., jax.Array],
    identity: float,
    x: jax.Array,
    axis: int,
    exclusive: bool,
    reverse: bool,
) -> jax.Array:
    checks.numeric("x", x)
    checks.flags(exclusive=exclusive, reverse=reverse)
    axis = checks.axis("axis", axis, x.ndim)
    terms = shifted(x, axis, identity, reverse) if exclusive else x

    def serves(x: jax.Array) -> bool:
        """XLA's own scan fills its vectors only in a sum along rows."""
        return has_entries(x) and (combine is not jnp.add or axis < x.ndim - 1)

    by_pairs = functools.partial(_running, combine, axis=axis, reverse=reverse)
    form = Form("pairs", [CPU], by_pairs, serves, least_size=2**12)
    result = in_best_form(lambda x: scan(x, axis, reverse), widened(terms), forms=[form])
    return result.astype(x.dtype)


@builtin_op("Cumsum", static_inputs=("axis",), linear_in=["x"])
def cumsum_op(
    x: jax.Array, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> jax.Array:
    """The running sum along an axis; see `cumsum`."""
    return _scan(jax.lax.cumsum, jnp.add, 0, x, axis, exclusive, reverse)


@gradient_of("Cumsum")
def _cumsum_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    exclusive, reverse = op.attrs["exclusive"], op.attrs["reverse"]
    return cumsum_op(grad, op.inputs[1], exclusive=exclusive, reverse=not reverse), None


@builtin_op("Cumprod", static_inputs=("axis",), gradient="derived")
def cumprod_op(
    x: jax.Array, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> jax.Array:
    """The running product along an axis. Its gradient never divides, so it is right at zeros."""
    return _scan(jax.lax.cumprod, jnp.multiply, 1, x, axis, exclusive, reverse)


@builtin_op("CumulativeLogsumexp", static_inputs=("axis",))
def cumulative_logsumexp_op(
    x: jax.Array, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> jax.Array:
    """The running log Σ exp(x) along an axis, without overflow."""
    checks.floating("x", x)
    return _scan(jax.lax.cumlogsumexp, jnp.logaddexp, -jnp.inf, x, axis, exclusive, reverse)


def _fading_sum(terms: jax.Array, levels: jax.Array, axis: int, reverse: bool) -> jax.Array:
    """The running sum of terms[j] * exp(-|levels[i] - levels[j]|), for monotonic levels."""

    def combine(before: Any, after: Any) -> tuple[jax.Array, jax.Array]:
        return before[0] * jnp.exp(-jnp.abs(after[1] - before[1])) + after[0], after[1]

    return jax.lax.associative_scan(combine, (terms, levels), reverse, axis)[0]


@gradient_of("CumulativeLogsumexp")
def _cumulative_logsumexp_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    """Σ grad[i] * exp(x[j] - y[i]), without the rounded y, which a large offset would ruin."""
    x, axis = widened(op.inputs[0]), int(op.inputs[1]) % grad.ndim
    exclusive, reverse = op.attrs["exclusive"], op.attrs["reverse"]
    x = shifted(x, axis, -jnp.inf, reverse) if exclusive else x
    finite = jnp.finfo(x.dtype)

    def pulled(grad: jax.Array, weights: jax.Array, running_sum: Callable[..., Any]) -> jax.Array:
        totals = running_sum(weights, reverse=reverse)
        return weights * running_sum(grad / jnp.where(totals == 0, 1, totals), reverse=not reverse)

    def by_levels(x: jax.Array, grad: jax.Array) -> jax.Array:
        levels = jax.lax.cummax(jax.lax.stop_gradient(x), axis, reverse).clip(
            finite.min, finite.max
        )
        running_sum = functools.partial(_fading_sum, levels=levels, axis=axis)
        return pulled(grad, exp_difference(x, levels), running_sum)

    def at_one_level(x: jax.Array, grad: jax.Array) -> jax.Array:
        weights = exp_difference(x, x.max(axis, keepdims=True))
        quick = pulled(grad, weights, functools.partial(_running, jnp.add, axis=axis))
        is_safe = ((weights > 1e-16) | (x == -jnp.inf)) & jnp.isfinite(quick)
        return guarded(is_safe, quick, by_levels, x, grad)

    form = Form("one_level", [CPU], at_one_level, lambda x, _: has_entries(x), least_size=2**10)
    x_grad = in_best_form(by_levels, x, widened(grad), forms=[form])
    return shifted(x_grad, axis, 0, not reverse) if exclusive else x_grad, None


@dispatched("x")
def cumsum(
    x: TensorLike,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The running sum along an axis.

    Args:
        x: Numbers of rank 1 or more.
        axis: A concrete axis.
        exclusive: Whether each result leaves out the entry at its own position.
        reverse: Whether to run from the end.

    Returns:
        An array like `x`.
    """
    return cumsum_op(x, axis, exclusive=exclusive, reverse=reverse, name=name)


@dispatched("x")
def cumprod(
    x: TensorLike,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The running product along an axis.

    Args:
        x, axis, exclusive, reverse: As for `cumsum`.

    Returns:
        An array like `x`.
    """
    return cumprod_op(x, axis, exclusive=exclusive, reverse=reverse, name=name)


def cumulative_logsumexp(
    x: TensorLike,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The running log Σ exp(x) along an axis.

    Args:
        x: Floats of rank 1 or more.
        axis, exclusive, reverse: As for `cumsum`.

    Returns:
        An array like `x`.
    """
    return cumulative_logsumexp_op(x, axis, exclusive=exclusive, reverse=reverse, name=name)
