"""`nn.softmax` and `nn.log_softmax`, along any axis."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp

from tfgrads._core import OpFunction
from tfgrads._core.arguments import TensorLike, as_array, checks, either, freeze
from tfgrads._ops.nn.softmax.ops import log_softmax_op, softmax_op


@functools.partial(jax.jit, static_argnums=(0, 2), inline=True)
def _along_inner_axis(op: OpFunction, logits: jax.Array, axis: int) -> jax.Array:
    return jnp.moveaxis(op(jnp.moveaxis(logits, axis, -1)), -1, axis)


def _along(op: OpFunction, logits: TensorLike, axis: int | None) -> jax.Array:
    if axis is None:
        return op(logits)
    x = as_array("logits", logits)
    axis = checks.axis("axis", freeze("axis", axis), x.ndim)
    return op(x) if axis == x.ndim - 1 else _along_inner_axis(op, x, axis)


@checks.public
def softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> jax.Array:
    """Turns scores into probabilities: exp(logits) / Σ exp(logits).

    Args:
        logits: Floats with one axis or more. Mask a class with -inf.
        axis: The axis of the classes, by default the last.

    Returns:
        An array like `logits`.
    """
    return _along(softmax_op, logits, axis)


@checks.public
def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> jax.Array:
    """The logarithm of `softmax`: logits - log Σ exp(logits).

    Args:
        logits: Floats with one axis or more. Mask a class with -inf.
        axis: The axis of the classes, by default the last.

    Returns:
        An array like `logits`.
    """
    return _along(log_softmax_op, logits, axis)


@checks.public
def softmax_v1(
    logits: TensorLike, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> jax.Array:
    """`nn.softmax`, with `dim` as an old name for `axis`."""
    return softmax(logits, either(axis=axis, dim=dim))


@checks.public
def log_softmax_v1(
    logits: TensorLike, axis: int | None = None, name: str | None = None, dim: int | None = None
) -> jax.Array:
    """`nn.log_softmax`, with `dim` as an old name for `axis`."""
    return log_softmax(logits, either(axis=axis, dim=dim))
