"""The op SparseSoftmaxCrossEntropyWithLogits, and its gradients."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._core import Operation, WithSaved, builtin_op, gradient_of, saved_by
from tfgrads._core.arguments import checks, shape_of
from tfgrads._core.debugging import show_indices
from tfgrads._forms import GPU, LARGE, TPU, Form, in_best_form
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.numerics import exp_difference, widened
from tfgrads._ops.nn.sparse_cross_entropy.forms import in_one_pass
from tfgrads._ops.nn.sparse_cross_entropy.objective import check_concrete_labels
from tfgrads._ops.nn.sparse_cross_entropy.reference import (
    has_valid_label,
    is_label,
    loss_and_sums,
    narrowed,
    slope_and_curvature,
)


def _check_concrete_labels(arguments: dict[str, Any]) -> None:
    if shape := shape_of(arguments["features"]):
        check_concrete_labels(arguments["labels"], shape[-1], ignore_index=None)


def check_logits_and_labels(features: jax.Array, labels: jax.Array) -> None:
    checks.floating("features (the logits)", features)
    checks.min_rank("features (the logits)", features, 1)
    if features.shape[-1] == 0:
        raise checks.BadValue(f"features (the logits) must have a class, got {features.shape}.")
    if labels.size:  # An empty list has no dtype to speak of.
        checks.integer("labels", labels)
    reason = f"that of the logits {features.shape} without the classes"
    checks.shape("labels", labels, features.shape[:-1], reason)


@builtin_op(
    "SparseSoftmaxCrossEntropyWithLogits",
    outputs=("loss", "backprop"),
    own_dtype=("labels",),
    prepare=_check_concrete_labels,
)
def sparse_cross_entropy_op(features: jax.Array, labels: jax.Array) -> WithSaved:
    """Returns the loss of each row of logits, and its gradient: softmax minus the one-hot label."""
    check_logits_and_labels(features, labels)
    labels = narrowed(labels, features.shape[-1])
    show_indices(labels, features.shape[-1])

    forms = _native.kernel_forms("cross_entropy", _native.rows_of(features))
    forms.append(Form("one_pass", [GPU, TPU], in_one_pass, least_size=LARGE))
    loss, *sums = in_best_form(loss_and_sums, features, labels, forms=forms)
    rows = labels, *sums
    backprop = _scaled_backprop(jnp.ones_like(loss), features, *rows)
    return WithSaved((loss.astype(features.dtype), backprop), rows)


@gradient_of("SparseSoftmaxCrossEntropyWithLogits")
def _sparse_cross_entropy_gradient(
    op: Operation, loss_grad: jax.Array | None, backprop_grad: jax.Array | None
) -> tuple[Any, None]:
    logits, rows = op.inputs[0], saved_by(op)
    terms = []
    if loss_grad is not None:
        terms.append(_backward(loss_grad, logits, *rows))
    if backprop_grad is not None:
        v = spoiled(backprop_grad, has_valid_label(logits, rows[0])[..., None])
        terms.append(slope_and_curvature(v, logits, *rows)[1])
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
        is_masked = ~has_valid_label(logits, labels) & (grad == 0)
        largest, total = jnp.where(is_masked, jnp.inf, largest), jnp.where(is_masked, 1, total)
        largest = jax.lax.optimization_barrier(largest)  # Or XLA keeps the forward pass's terms.
        terms = exp_difference(widened(logits), largest[..., None])
        terms = jnp.where(is_label(logits, labels), -others[..., None], terms)
        return ((grad / total)[..., None] * terms).astype(logits.dtype)

    arrays = logits, labels, largest, others, total, widened(grad)
    forms = _native.kernel_forms("cross_entropy_backward", _native.rows_of(logits))
    return in_best_form(definition, *arrays, forms=forms)


_backward = builtin_op("_SparseCrossEntropyBackward", listed=False, linear_in=["grad"])(
    _scaled_backprop
)


@gradient_of("_SparseCrossEntropyBackward")
def _backward_gradient(op: Operation, v: jax.Array) -> tuple[Any, ...]:
    slope, curvature = slope_and_curvature(v, *op.inputs[1:])
    is_valid = has_valid_label(*op.inputs[1:3])
    grad = spoiled(op.inputs[0], is_valid)
    return spoiled(slope, is_valid), grad[..., None] * curvature, None, None, None, None
