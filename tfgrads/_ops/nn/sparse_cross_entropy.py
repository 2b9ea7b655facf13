"""Softmax cross-entropy against integer labels.

A row is summarised by its largest logit and by two sums of exp(logit - largest): the label's own
term, and all the others. Keeping those apart is what preserves a tiny loss and gradient.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native
from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike, shape_of
from tfgrads._core.op import WithSaved, builtin_op, first_output
from tfgrads._core.operation import Operation, saved_by
from tfgrads._core.registry import gradient_of
from tfgrads._ops.numerics import exp_difference, widened


def _check_concrete_labels(arguments: dict[str, Any]) -> None:
    shape = shape_of(arguments["features"])
    if shape and shape[-1] != 0:
        checks.indices_in_range("labels", arguments["labels"], shape[-1])


@builtin_op(
    "SparseSoftmaxCrossEntropyWithLogits",
    outputs=("loss", "backprop"),
    own_dtype=("labels",),
    prepare=_check_concrete_labels,
)
def sparse_cross_entropy_op(features: jax.Array, labels: jax.Array) -> WithSaved:
    """Returns the loss of each row of logits, and its gradient: softmax minus the one-hot label."""
    checks.floating("features (the logits)", features)
    checks.min_rank("features (the logits)", features, 1)
    if features.shape[-1] == 0:
        raise checks.BadValue(f"features (the logits) must have a class, got {features.shape}.")
    if labels.size:  # An empty list has no dtype to speak of.
        checks.integer("labels", labels)
    reason = f"that of the logits {features.shape} without the classes"
    checks.shape("labels", labels, features.shape[:-1], reason)
    labels = _narrowed(labels, features.shape[-1])

    sizes = (labels.size, features.shape[-1])
    loss, *sums = _native.accelerated(
        "cross_entropy", _loss_and_sums, features, labels, sizes=sizes
    )
    rows = labels, *sums
    backprop = _scaled_backprop(jnp.ones_like(loss), features, *rows)
    return WithSaved((loss.astype(features.dtype), backprop), rows)


def _narrowed(labels: jax.Array, classes: int) -> jax.Array:
    """The labels as int32, where a bad one stays bad."""
    if labels.dtype.itemsize > 4:
        labels = jnp.where((labels < 0) | (labels >= classes), classes, labels)
    return labels.astype(np.int32)


def _is_label(logits: jax.Array, labels: jax.Array) -> jax.Array:
    classes = jnp.arange(logits.shape[-1], dtype=np.int32)
    return jnp.expand_dims(classes, range(labels.ndim)) == labels[..., None]


def _loss_and_sums(logits: jax.Array, labels: jax.Array) -> tuple[jax.Array, ...]:
    logits, is_label = widened(logits), _is_label(logits, labels)
    largest = logits.max(-1)
    if jax.typeof(logits).sharding.spec[-1] is None:
        at_label = jnp.take_along_axis(logits, labels[..., None], -1, mode="clip")[..., 0]
    else:  # JAX does not gather along an explicitly sharded axis.
        at_label = jnp.where(is_label, logits, 0).sum(-1)
    others = jnp.where(is_label, 0, exp_difference(logits, largest[..., None])).sum(-1)
    valid = (labels >= 0) & (labels < logits.shape[-1])
    others = jnp.where(valid, others, jnp.nan)
    gap, own = largest - at_label, exp_difference(at_label, largest)
    loss = gap + jnp.log1p(jnp.where(gap == 0, others, (others - 1) + own))
    return loss, largest, others, others + own


@gradient_of("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy_gradient(
    op: Operation, loss_grad: jax.Array | None, backprop_grad: jax.Array | None
) -> tuple[Any, None]:
    logits, rows = op.inputs[0], saved_by(op)
    terms = []
    if loss_grad is not None:
        terms.append(_backward(loss_grad, logits, *rows))
    if backprop_grad is not None:
        terms.append(_curvature(backprop_grad, logits, *rows)[1])
    return sum(terms[1:], terms[0]), None


def _scaled_backprop(
    grad: jax.Array,
    logits: jax.Array,
    labels: jax.Array,
    largest: jax.Array,
    others: jax.Array,
    total: jax.Array,
) -> jax.Array:
    """grad * (softmax - one-hot), with the exponentials computed again rather than kept."""

    def definition(
        logits: jax.Array,
        labels: jax.Array,
        largest: jax.Array,
        others: jax.Array,
        total: jax.Array,
        grad: jax.Array,
    ) -> jax.Array:
        largest = jax.lax.optimization_barrier(largest)  # Or XLA keeps the forward pass's terms.
        terms = exp_difference(widened(logits), largest[..., None])
        terms = jnp.where(_is_label(logits, labels), -others[..., None], terms)
        return ((grad / total)[..., None] * terms).astype(logits.dtype)

    arrays = logits, labels, largest, others, total, widened(grad)
    sizes = (labels.size, logits.shape[-1])
    return _native.accelerated("cross_entropy_backward", definition, *arrays, sizes=sizes)


_backward = builtin_op("_SparseCrossEntropyBackward", listed=False)(_scaled_backprop)


@gradient_of("_SparseCrossEntropyBackward")
def _backward_gradient(op: Operation, v: jax.Array) -> tuple[Any, ...]:
    slope, curvature = _curvature(v, *op.inputs[1:])
    return slope, op.inputs[0][..., None] * curvature, None, None, None, None


def _curvature(
    v: jax.Array,
    logits: jax.Array,
    labels: jax.Array,
    largest: jax.Array,
    others: jax.Array,
    total: jax.Array,
) -> tuple[jax.Array, jax.Array]:
    """The loss's gradient dotted with v, and its Hessian times v.

    The softmax is a function of the logits here, so that JAX's derivatives give the higher orders.
    """
    terms = exp_difference(widened(logits), largest[..., None]) / total[..., None]
    p = terms / terms.sum(-1, keepdims=True)
    # Measured from its value at the label, v leaves no cancellation when p is nearly one-hot.
    v = widened(v)
    v = v - jnp.where(_is_label(logits, labels), v, 0).sum(-1, keepdims=True)
    slope = (p * v).sum(-1)
    return slope, p * (v - slope[..., None])


_loss_alone = first_output(sparse_cross_entropy_op)


def sparse_softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, name: str | None = None
) -> jax.Array:
    """The cross-entropy between softmax(logits) and one class per row.

    Args:
        labels: Integers in [0, classes), of any shape. One outside that range raises if it is
            concrete; if it is traced, that row's loss and gradient are NaN.
        logits: Floats of shape `labels.shape + (classes,)`. A logit of -inf masks its class.
        name: A named scope for the op.

    Returns:
        The losses, shaped like `labels`.
    """
    return _loss_alone(logits, labels, name=name)


def sparse_softmax_cross_entropy_with_logits_v1(
    labels: TensorLike | None = None, logits: TensorLike | None = None, name: str | None = None
) -> jax.Array:
    """As `nn.sparse_softmax_cross_entropy_with_logits`."""
    return _loss_alone(logits, labels, name=name)
