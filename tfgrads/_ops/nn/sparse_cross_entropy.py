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
from tfgrads._core.debugging import show_indices
from tfgrads._core.forms import GPU, LARGE, TPU, Form, guarded, in_best_form
from tfgrads._core.op import builtin_op, first_output
from tfgrads._core.operation import Operation, saved_by
from tfgrads._core.registry import gradient_of
from tfgrads._core.specialised import WithSaved
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.numerics import exp_difference, widened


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
    show_indices(labels, features.shape[-1])

    forms = _native.kernel_forms("cross_entropy", sizes=(labels.size, features.shape[-1]))
    forms.append(Form("one_pass", [GPU, TPU], _in_one_pass, least_size=LARGE))
    loss, *sums = in_best_form(_loss_and_sums, features, labels, forms=forms)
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


def _at_label(logits: jax.Array, labels: jax.Array) -> jax.Array:
    if jax.typeof(logits).sharding.spec[-1] is None:
        return widened(jnp.take_along_axis(logits, labels[..., None], -1, mode="clip")[..., 0])
    # JAX does not gather along an explicitly sharded axis.
    return jnp.where(_is_label(logits, labels), widened(logits), 0).sum(-1)


def _is_valid(logits: jax.Array, labels: jax.Array) -> jax.Array:
    return (labels >= 0) & (labels < logits.shape[-1])


def _others(logits: jax.Array, labels: jax.Array, pivot: jax.Array) -> jax.Array:
    """Σ exp(logit - pivot) over all classes but the label's; NaN for a bad label."""
    terms = exp_difference(widened(logits), pivot[..., None])
    others = jnp.where(_is_label(logits, labels), 0, terms).sum(-1)
    return jnp.where(_is_valid(logits, labels), others, jnp.nan)


def _loss_and_sums(logits: jax.Array, labels: jax.Array) -> tuple[jax.Array, ...]:
    largest, at_label = widened(logits).max(-1), _at_label(logits, labels)
    others = _others(logits, labels, largest)
    gap, own = largest - at_label, exp_difference(at_label, largest)
    loss = gap + jnp.log1p(jnp.where(gap == 0, others, (others - 1) + own))
    return loss, largest, others, others + own


def _in_one_pass(logits: jax.Array, labels: jax.Array) -> tuple[jax.Array, ...]:
    """Measures from the label's logit, which needs no search. That overflows for a loss over 60."""
    at_label = _at_label(logits, labels)
    others = _others(logits, labels, at_label)
    loss = jnp.log1p(others)
    # The log-sum-exp stands in for the largest logit where the sums would dwarf a small gradient.
    largest = jnp.where(loss > 20, at_label + loss, at_label)
    own = exp_difference(at_label, largest)
    # Stacked, since XLA gathers one of a conditional's results from all GPUs if it has several.
    quick = jnp.stack([loss, largest, others * own, (others + 1) * own])
    is_safe = ((loss < 60) & jnp.isfinite(at_label)) | ~_is_valid(logits, labels)
    return tuple(guarded(is_safe, quick, lambda *a: jnp.stack(_loss_and_sums(*a)), logits, labels))


@gradient_of("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy_gradient(
    op: Operation, loss_grad: jax.Array | None, backprop_grad: jax.Array | None
) -> tuple[Any, None]:
    logits, rows = op.inputs[0], saved_by(op)
    terms = []
    if loss_grad is not None:
        terms.append(_backward(loss_grad, logits, *rows))
    if backprop_grad is not None:
        v = spoiled(backprop_grad, _is_valid(logits, rows[0])[..., None])
        terms.append(_curvature(v, logits, *rows)[1])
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
        # Mended row by row, so that the pass over the logits knows nothing of masks.
        is_masked = ~_is_valid(logits, labels) & (grad == 0)
        largest, total = jnp.where(is_masked, jnp.inf, largest), jnp.where(is_masked, 1, total)
        largest = jax.lax.optimization_barrier(largest)  # Or XLA keeps the forward pass's terms.
        terms = exp_difference(widened(logits), largest[..., None])
        terms = jnp.where(_is_label(logits, labels), -others[..., None], terms)
        return ((grad / total)[..., None] * terms).astype(logits.dtype)

    arrays = logits, labels, largest, others, total, widened(grad)
    forms = _native.kernel_forms("cross_entropy_backward", sizes=(labels.size, logits.shape[-1]))
    return in_best_form(definition, *arrays, forms=forms)


_backward = builtin_op("_SparseCrossEntropyBackward", listed=False, linear_in=["grad"])(
    _scaled_backprop
)


@gradient_of("_SparseCrossEntropyBackward")
def _backward_gradient(op: Operation, v: jax.Array) -> tuple[Any, ...]:
    slope, curvature = _curvature(v, *op.inputs[1:])
    is_valid = _is_valid(*op.inputs[1:3])
    grad = spoiled(op.inputs[0], is_valid)
    return spoiled(slope, is_valid), grad[..., None] * curvature, None, None, None, None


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
    A row with a bad label gets finite numbers, for the caller to spoil.
    """
    is_valid = _is_valid(logits, labels)[..., None]
    x, largest = (jnp.where(is_valid, a, 0) for a in (widened(logits), largest[..., None]))
    terms = exp_difference(x, largest) / jnp.where(is_valid, total[..., None], 1)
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
            concrete; if it is traced, that row's loss is NaN, and so is its gradient unless the
            loss is masked with `jnp.where`.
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
