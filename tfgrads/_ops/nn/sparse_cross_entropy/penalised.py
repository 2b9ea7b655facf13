"""Sparse cross-entropy of stored logits, with ignored rows, label smoothing or a z-loss."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._core import Operation, WithSaved, builtin_op, gradient_of, saved_by
from tfgrads._forms import GPU, LARGE, TPU, Form, in_best_form
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.nn.sparse_cross_entropy.forms import in_one_pass
from tfgrads._ops.nn.sparse_cross_entropy.objective import Labels, Objective, Slopes, Sums
from tfgrads._ops.nn.sparse_cross_entropy.reference import is_label, logit_at_label


def _live(logits: jax.Array, ids: jax.Array) -> jax.Array:
    return jnp.where(ids[..., None] >= 0, widened(logits), 0)


def _sums(logits: jax.Array, ids: jax.Array) -> Sums:
    return Sums.of(_live(logits, ids), is_label(logits, ids))


def _from_parts(logits: jax.Array, ids: jax.Array, largest: Any, others: Any, drop: Any) -> Sums:
    found = largest, others, logit_at_label(logits, ids), drop
    return Sums._make(
        [*(jnp.where(ids >= 0, x, 1) for x in found), jnp.full_like(drop, logits.shape[-1])]
    )


def _sums_by_kernel(kernel: Any, logits: jax.Array, ids: jax.Array, results: Any) -> Sums:
    _, largest, others, _, drop = kernel(logits, ids, results=results)
    return _from_parts(logits, ids, largest, others, drop)


def _sums_in_one_pass(logits: jax.Array, ids: jax.Array) -> Sums:
    """Without the drop, which only smoothing reads. Another point stands in for the largest."""
    _, largest, others, _ = in_one_pass(logits, ids)
    return _from_parts(logits, ids, largest, others, jnp.zeros_like(others))


def _kernels(name: str, logits: jax.Array) -> list[Form]:
    return _native.kernel_forms(name, _native.rows_of(logits))


@builtin_op("_PenalisedCrossEntropy", own_dtype=("labels",), listed=False)
def penalised_op(logits: jax.Array, labels: jax.Array, *, objective: Objective) -> WithSaved:
    known = objective.labels(labels, logits.shape[-1], logits)
    forms = [
        form.wrapped(lambda kernel: functools.partial(_sums_by_kernel, kernel))
        for form in _kernels("cross_entropy", logits)
    ]
    if not objective.label_smoothing:
        forms.append(Form("one_pass", [GPU, TPU], _sums_in_one_pass, least_size=LARGE))
    sums = in_best_form(_sums, logits, known.ids, forms=forms)
    return WithSaved(objective.loss(sums, known).astype(logits.dtype), sums)


@gradient_of("_PenalisedCrossEntropy")
def _penalised_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return _backward(grad, *op.inputs, saved_by(op), **op.attrs), None


def _backprop(
    grad: jax.Array, logits: jax.Array, labels: Labels, sums: Sums, objective: Objective
) -> jax.Array:
    def definition(logits: jax.Array, ids: jax.Array, *slopes: jax.Array) -> jax.Array:
        return Slopes(*slopes).at(_live(logits, ids), is_label(logits, ids)).astype(logits.dtype)

    slopes, forms = (
        objective.slopes(sums, labels, widened(grad)),
        _kernels("penalised_backward", logits),
    )
    return in_best_form(definition, logits, labels.ids, *slopes, forms=forms)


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
    return _backprop(
        grad, logits, objective.labels(labels, logits.shape[-1], logits), kept, objective
    )


@gradient_of("_PenalisedCrossEntropyBackward")
def _backward_gradient(op: Operation, v: jax.Array) -> list[Any]:
    (grad, logits, labels, *sums), objective = op.inputs, op.attrs["objective"]
    known = objective.labels(labels, logits.shape[-1], logits)

    def from_scratch(grad: jax.Array, logits: jax.Array) -> jax.Array:
        return _backprop(grad, logits, known, _sums(logits, known.ids), objective)

    return [*jax.vjp(from_scratch, grad, logits)[1](v), None, *[None] * len(sums)]
