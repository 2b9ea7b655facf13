"""Sparse cross-entropy of stored logits, with label smoothing or a z-loss."""

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.op import builtin_op
from tfgrads._core.operation import Operation, saved_by
from tfgrads._core.registry import gradient_of
from tfgrads._core.specialised import WithSaved
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.nn.sparse_cross_entropy.objective import Labels, Objective, Sums
from tfgrads._ops.nn.sparse_cross_entropy.reference import is_label


def _live(logits: jax.Array, labels: Labels) -> jax.Array:
    return jnp.where(labels.is_live[..., None], widened(logits), 0)


def _sums(logits: jax.Array, labels: Labels) -> Sums:
    return Sums.of(_live(logits, labels), is_label(logits, labels.ids))


@builtin_op("_PenalisedCrossEntropy", own_dtype=("labels",), listed=False)
def penalised_op(logits: jax.Array, labels: jax.Array, *, objective: Objective) -> WithSaved:
    known = objective.labels(labels, logits.shape[-1])
    sums = _sums(logits, known)
    return WithSaved(objective.loss(sums, known).astype(logits.dtype), sums)


@gradient_of("_PenalisedCrossEntropy")
def _penalised_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return _backward(grad, *op.inputs, saved_by(op), **op.attrs), None


def _backprop(
    grad: jax.Array, logits: jax.Array, labels: Labels, sums: Sums, objective: Objective
) -> jax.Array:
    slopes = objective.slopes(sums, labels, widened(grad))
    return slopes.at(_live(logits, labels), is_label(logits, labels.ids)).astype(logits.dtype)


@builtin_op(
    "_PenalisedCrossEntropyBackward",
    list_inputs=["sums"],
    own_dtype=["labels"],
    listed=False,
    linear_in=["grad"],
)
def _backward(
    grad: jax.Array, logits: jax.Array, labels: jax.Array, sums: list, *, objective: Objective
) -> jax.Array:
    # Or XLA keeps the forward pass's terms.
    kept = Sums(jax.lax.optimization_barrier(sums[0]), *sums[1:])
    return _backprop(grad, logits, objective.labels(labels, logits.shape[-1]), kept, objective)


@gradient_of("_PenalisedCrossEntropyBackward")
def _backward_gradient(op: Operation, v: jax.Array) -> list[Any]:
    (grad, logits, labels, *sums), objective = op.inputs, op.attrs["objective"]
    known = objective.labels(labels, logits.shape[-1])

    def from_scratch(grad: jax.Array, logits: jax.Array) -> jax.Array:
        return _backprop(grad, logits, known, _sums(logits, known), objective)

    return [*jax.vjp(from_scratch, grad, logits)[1](v), None, *[None] * len(sums)]
