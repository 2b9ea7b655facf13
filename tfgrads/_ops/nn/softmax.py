"""Softmax and its logarithm, with the digits of tiny values and gradients kept."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike, as_array, freeze
from tfgrads._core.op import OpFunction, builtin_op
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._ops.numerics import accumulator, exp_difference, widened
from tfgrads._ops.renamed import either

# Above this probability 1 - p starts to cancel. No two classes can both round to more.
DOMINANT = 0.6


def row_sum(x: jax.Array) -> jax.Array:
    return jnp.sum(x, -1, keepdims=True)


def _row_max(x: jax.Array) -> jax.Array:
    return jnp.max(x, -1, keepdims=True, initial=-jnp.inf)


def by_rows(kernel: str, definition: Callable[..., Any], *arrays: jax.Array) -> Any:
    """Returns `definition(*arrays)`, by a kernel if nothing broadcasts."""
    *rows, classes = shape = arrays[0].shape
    alike = all(x.shape == shape and x.dtype == arrays[0].dtype for x in arrays)
    return _native.accelerated(
        kernel, definition, *arrays, sizes=(math.prod(rows), classes), when=alike
    )


class Exponentials(NamedTuple):
    """The parts of a softmax over the last axis, in float32 or better.

    Attributes:
        shifted: The logits minus the largest in their row.
        values: exp(shifted).
        excess: Each row's sum of `values`, less the 1 of its largest logit, which is never added.
    """

    shifted: jax.Array
    values: jax.Array
    excess: jax.Array

    @classmethod
    def of(cls, logits: jax.Array) -> "Exponentials":
        x = widened(logits)
        largest = _row_max(x)
        # Selected, since x - largest need not be 0 there once it is fused with a multiplication.
        top = (x == largest) & jnp.isfinite(largest)
        values = exp_difference(x, largest)
        excess = row_sum(jnp.where(top, 0, values)) + (row_sum(top.astype(x.dtype)) - 1)
        return cls(jnp.where(top, 0, x - largest), values, excess)

    @property
    def log_probabilities(self) -> jax.Array:
        return self.shifted - jnp.log1p(self.excess)


def _check(logits: jax.Array) -> None:
    checks.floating("logits", logits)
    checks.min_rank("logits", logits, 1)


def _softmax(logits: jax.Array) -> jax.Array:
    x = widened(logits)
    values = exp_difference(x, _row_max(x))
    return (values / row_sum(values)).astype(logits.dtype)


def softmax_backward(grad: jax.Array, p: jax.Array) -> jax.Array:
    """p (grad - Σ p grad). A constant added to `grad` changes nothing, so pick one that helps."""
    grad = grad - row_sum(jnp.where(p > DOMINANT, grad, 0))
    return p * (grad - row_sum(p * grad))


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
    return by_rows("softmax", _softmax, logits)


@gradient_of("Softmax")
def _softmax_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    rounded = grad.dtype != accumulator(grad.dtype)
    p = softmax_op(widened(op.inputs[0])) if rounded else op.outputs[0]
    return by_rows("softmax_backward", softmax_backward, widened(grad), p)


@builtin_op("LogSoftmax")
def log_softmax_op(logits: jax.Array) -> jax.Array:
    """logits - log Σ exp(logits) over the last axis.

    A logit of -inf gets -inf. A row that holds NaN or +inf, or only -inf, is all NaN.
    """
    _check(logits)
    return by_rows("log_softmax", _log_softmax, logits)


@gradient_of("LogSoftmax")
def _log_softmax_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return by_rows("log_softmax_backward", _log_softmax_backward, grad, op.inputs[0])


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
