"""Running sums, products and log-sum-exps along an axis."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._ops._common.numerics import exp_difference, widened
from tfgrads._ops._common.shapes import padded


def shifted(x: jax.Array, axis: int, fill: float, reverse: bool) -> jax.Array:
    """Moves each entry one place along the axis, and fills the gap."""
    step = (-1, 1) if reverse else (1, -1)
    return padded(x, [step, *[(0, 0)] * (x.ndim - 1 - axis)], fill)


def _scan(
    scan: Callable[..., jax.Array],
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
    return scan(widened(terms), axis, reverse).astype(x.dtype)


@builtin_op("Cumsum", static_inputs=("axis",), gradient="transpose")
def cumsum_op(
    x: jax.Array, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> jax.Array:
    """The running sum along an axis; see `cumsum`."""
    return _scan(jax.lax.cumsum, 0, x, axis, exclusive, reverse)


@builtin_op("Cumprod", static_inputs=("axis",), gradient="derived")
def cumprod_op(
    x: jax.Array, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> jax.Array:
    """The running product along an axis. Its gradient never divides, so it is right at zeros."""
    return _scan(jax.lax.cumprod, 1, x, axis, exclusive, reverse)


@builtin_op("CumulativeLogsumexp", static_inputs=("axis",))
def cumulative_logsumexp_op(
    x: jax.Array, axis: int, *, exclusive: bool = False, reverse: bool = False
) -> jax.Array:
    """The running log Σ exp(x) along an axis, without overflow."""
    checks.floating("x", x)
    return _scan(jax.lax.cumlogsumexp, -jnp.inf, x, axis, exclusive, reverse)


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
    largest = jax.lax.cummax(jax.lax.stop_gradient(x), axis, reverse).clip(finite.min, finite.max)
    weights = exp_difference(x, largest)
    totals = _fading_sum(weights, largest, axis, reverse)
    shares = widened(grad) / jnp.where(totals == 0, 1, totals)
    x_grad = weights * _fading_sum(shares, largest, axis, not reverse)
    return shifted(x_grad, axis, 0, not reverse) if exclusive else x_grad, None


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
        name: A named scope for the op.
    """
    return cumsum_op(x, axis, exclusive=exclusive, reverse=reverse, name=name)


def cumprod(
    x: TensorLike,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The running product along an axis. The arguments are those of `cumsum`."""
    return cumprod_op(x, axis, exclusive=exclusive, reverse=reverse, name=name)


def cumulative_logsumexp(
    x: TensorLike,
    axis: int = 0,
    exclusive: bool = False,
    reverse: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The running log Σ exp(x) of floats along an axis. The arguments are those of `cumsum`."""
    return cumulative_logsumexp_op(x, axis, exclusive=exclusive, reverse=reverse, name=name)
