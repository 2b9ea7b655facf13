"""The ops Softmax and LogSoftmax, and their gradients."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops.nn.softmax import forms
from tfgrads._ops.nn.softmax.reference import (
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
    return by_rows("softmax", probabilities, logits, forms=forms.SOFTMAX)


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
        forms=forms.SOFTMAX_BACKWARD,
        reads=2,
    )


@builtin_op("LogSoftmax")
def log_softmax_op(logits: jax.Array) -> jax.Array:
    """logits - log Σ exp(logits) over the last axis.

    A logit of -inf gets -inf. A row that holds NaN or +inf, or only -inf, is all NaN.
    """
    _check(logits)
    return by_rows("log_softmax", _log_softmax, logits, forms=forms.LOG_SOFTMAX)


@gradient_of("LogSoftmax")
def _log_softmax_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return by_rows(
        "log_softmax_backward",
        _log_softmax_backward,
        grad,
        op.inputs[0],
        forms=forms.LOG_SOFTMAX_BACKWARD,
    )
