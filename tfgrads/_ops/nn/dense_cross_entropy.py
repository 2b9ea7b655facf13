"""Softmax cross-entropy against a distribution over the classes."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, as_arrays, checks, either, freeze
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.shapes import common_shape, summed_to
from tfgrads._ops.array.identity import stop_gradient
from tfgrads._ops.nn.softmax.ops import log_softmax_op, softmax_op
from tfgrads._ops.nn.softmax.reference import DOMINANT, Exponentials, by_rows, softmax_backward


def _with_all_classes(features: jax.Array, labels: jax.Array) -> jax.Array:
    """Broadcasts the class axis alone: rows that are shared need only one softmax."""
    classes = common_shape(features=features.shape, labels=labels.shape)[-1]
    return jnp.broadcast_to(features, (*features.shape[:-1], classes))


def _loss_and_backprop(features: jax.Array, labels: jax.Array) -> tuple[jax.Array, jax.Array]:
    exponentials, target = Exponentials.of(features), widened(labels)
    log_p, total = exponentials.log_probabilities, 1 + exponentials.excess
    masked = (target == 0) & (log_p == -jnp.inf)
    loss = jnp.sum(jnp.where(masked, 0, target * -log_p), -1)
    p, others = exponentials.values / total, exponentials.excess / total
    backprop = jnp.where(p > DOMINANT, (jnp.ones_like(p) - target) - others, p - target)
    return loss.astype(features.dtype), backprop.astype(features.dtype)


@builtin_op("SoftmaxCrossEntropyWithLogits", outputs=("loss", "backprop"), linear_in=["labels"])
def cross_entropy_op(features: jax.Array, labels: jax.Array) -> tuple[jax.Array, jax.Array]:
    """-Σ labels log softmax(features) over the last axis, and softmax(features) - labels.

    The inputs broadcast. A class with logit -inf and label 0 adds nothing. The second output is
    the loss's gradient, which is its true derivative only for labels that sum to 1.
    """
    checks.floating("features", features)
    checks.same_dtype(features=features, labels=labels)
    checks.min_rank("features", features if features.ndim else labels, 1)
    logits = _with_all_classes(features, labels)
    return by_rows("dense_cross_entropy", _loss_and_backprop, logits, labels)


@gradient_of("SoftmaxCrossEntropyWithLogits")
def _cross_entropy_gradient(
    op: Operation, loss_grad: jax.Array | None, backprop_grad: jax.Array | None
) -> list[jax.Array]:
    features, labels = map(widened, op.inputs)
    logits = _with_all_classes(features, labels)
    terms = []  # The gradients of features and labels, through each output that is used.
    if loss_grad is not None:
        rounded = loss_grad.dtype != features.dtype
        _, backprop = cross_entropy_op(logits, labels) if rounded else op.outputs
        weight = widened(loss_grad)[..., None]
        terms.append((weight * backprop, -weight * log_softmax_op(logits)))
    if backprop_grad is not None:
        grad = widened(backprop_grad)
        terms.append((softmax_backward(grad, softmax_op(logits)), -grad))
    return [
        summed_to(functools.reduce(jnp.add, parts), x.shape)
        for parts, x in zip(zip(*terms), op.inputs)
    ]


@functools.partial(jax.jit, static_argnums=2, inline=True)
def _loss(labels: jax.Array, logits: jax.Array, axis: int) -> jax.Array:
    rank = max(labels.ndim, logits.ndim)
    dtype = logits.dtype if labels.dtype == logits.dtype else accumulator(logits.dtype)

    def classes_last(x: jax.Array) -> jax.Array:
        return jnp.moveaxis(jnp.expand_dims(x, range(rank - x.ndim)), axis, -1).astype(dtype)

    return cross_entropy_op(classes_last(logits), classes_last(labels)).loss.astype(logits.dtype)


@checks.public
def softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, axis: int = -1, name: str | None = None
) -> jax.Array:
    """-Σ labels log softmax(logits) along `axis`. Gradients reach both logits and labels.

    As in TensorFlow, the gradient of the logits is softmax(logits) - labels even if the labels do
    not sum to 1.

    Args:
        labels: A distribution over the classes for each example. It broadcasts against `logits`.
        logits: Unnormalised log-probabilities. Mask a class with -inf and a label of 0.
        axis: The class axis.

    Returns:
        A loss per example, in the dtype of `logits`.
    """
    scores, target = as_arrays(logits=logits, labels=labels)
    checks.floating("logits", scores)
    rank = len(common_shape(labels=target.shape, logits=scores.shape))
    return _loss(target, scores, checks.axis("axis", freeze("axis", axis), rank))


@checks.public
def softmax_cross_entropy_with_logits_v2(
    labels: TensorLike,
    logits: TensorLike,
    axis: int | None = None,
    name: str | None = None,
    dim: int | None = None,
) -> jax.Array:
    """`nn.softmax_cross_entropy_with_logits`, with `dim` as an old name for `axis`."""
    axis = either(axis=axis, dim=dim)
    return softmax_cross_entropy_with_logits(labels, logits, -1 if axis is None else axis)


@checks.public
def softmax_cross_entropy_with_logits_v1(
    labels: TensorLike | None = None,
    logits: TensorLike | None = None,
    dim: int = -1,
    name: str | None = None,
    axis: int | None = None,
) -> jax.Array:
    """`nn.softmax_cross_entropy_with_logits`, except that no gradient reaches the labels.

    `dim` is an old name for `axis`.
    """
    scores, target = as_arrays(logits=logits, labels=labels)
    axis = either(axis=axis, dim=None if dim == -1 else dim)
    return softmax_cross_entropy_with_logits_v2(stop_gradient(target), scores, axis)
