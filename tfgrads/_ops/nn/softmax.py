"""Softmax and its logarithm, with the digits of tiny values and gradients kept."""

import functools

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike, as_array, either, freeze
from tfgrads._core.op import OpFunction, builtin_op
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops.nn import softmax_forms
from tfgrads._ops.nn.softmax_rows import (
    DOMINANT,
    Exponentials,
    by_rows,
    probabilities,
    row_sum,
    softmax_backward,
)


def _check(logits: jax.Array) -> None:
    checks.floating("logits", logits)
    checks.min_rank("logits", logits, 1)


def _log_softmax(logits: jax.Array) -> jax.Array:
    return Exponentials.of(logits).log_probabilities.astype(logits.dtype)


def _log_softmax_backward(grad: jax.Array, logits: jax.Array) -> jax.Array:
    """grad - p Σ grad. Each row sums to zero, which gives a dominant class its entry."""
    grad, p = widened(grad), softmax_op(widened(logits))  # exp(output) would lose digits.
    others = jnp.where(p > DOMINANT, 0, grad - p * row_sum(grad))
    return jnp.where(p > DOMINANT, -row_sum(others), others).astype(logits.dtype)


@builtin_op("Softmax")
def softmax_op(logits: jax.Array) -> jax.Array:
    """exp(logits) / Σ exp(logits) over the last axis.

    A logit of -inf gets 0. A row that holds NaN or +inf, or only -inf, is all NaN.
    """
    _check(logits)
    return by_rows("softmax", probabilities, logits, forms=softmax_forms.SOFTMAX)


@gradient_of("Softmax")
def _softmax_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    rounded = grad.dtype != accumulator(grad.dtype)
    p = softmax_op(widened(op.inputs[0])) if rounded else op.outputs[0]
    return by_rows(
        "softmax_backward",
        lambda grad, p, _: softmax_backward(grad, p),
        widened(grad),
        p,
        op.inputs[0],
        forms=softmax_forms.SOFTMAX_BACKWARD,
        reads=2,
    )


@builtin_op("LogSoftmax")
def log_softmax_op(logits: jax.Array) -> jax.Array:
    """logits - log Σ exp(logits) over the last axis.

    A logit of -inf gets -inf. A row that holds NaN or +inf, or only -inf, is all NaN.
    """
    _check(logits)
    return by_rows("log_softmax", _log_softmax, logits, forms=softmax_forms.LOG_SOFTMAX)


@gradient_of("LogSoftmax")
def _log_softmax_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    forms = softmax_forms.LOG_SOFTMAX_BACKWARD
    return by_rows("log_softmax_backward", _log_softmax_backward, grad, op.inputs[0], forms=forms)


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
    """exp(logits) / Σ exp(logits) along `axis`, by default the last. Mask a class with -inf."""
    return _along(softmax_op, logits, axis)


@checks.public
def log_softmax(logits: TensorLike, axis: int | None = None, name: str | None = None) -> jax.Array:
    """logits - log Σ exp(logits) along `axis`, by default the last. Mask a class with -inf."""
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
