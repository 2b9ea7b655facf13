"""The op LinearCrossEntropy, and its gradients."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Hashable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, WithSaved, builtin_op, gradient_of, saved_by
from tfgrads._core.arguments import checks, freeze, shape_of
from tfgrads._jax.tracing import vary_together
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops.nn.linear_cross_entropy import forms
from tfgrads._ops.nn.linear_cross_entropy.reference import Head, Layer
from tfgrads._ops.nn.linear_cross_entropy.split import check_split
from tfgrads._ops.nn.sparse_cross_entropy.objective import (
    Labels,
    Objective,
    Sums,
    check_concrete_labels,
)


def check_arguments(arguments: dict[str, Any]) -> None:
    shape, axis_name = shape_of(arguments["weights"]), arguments["axis_name"]
    if axis_name is not None:
        check_split(freeze("axis_name", axis_name), arguments)
    if len(shape) == 2:
        classes = shape[0] * (1 if axis_name is None else jax.lax.axis_size(axis_name))
        check_concrete_labels(arguments["labels"], classes, arguments["ignore_index"])


def check_shapes(layer: Layer, labels: jax.Array, has_biases: bool) -> None:
    for argument, x in layer._asdict().items():
        checks.floating(argument, x)
    inputs, weights, biases = layer
    checks.min_rank("inputs", inputs, 1)
    if weights.ndim != 2 or weights.shape[0] == 0 or weights.shape[1] != inputs.shape[-1]:
        raise checks.BadValue(
            f"weights must have shape (classes, {inputs.shape[-1]}) for inputs {inputs.shape}, "
            f"with a class or more, got {weights.shape}."
        )
    if has_biases:
        checks.shape("biases", biases, weights.shape[:1], f"one per row of weights {weights.shape}")
    reason = f"that of inputs {inputs.shape} without the features"
    checks.shape("labels", labels, inputs.shape[:-1], reason)


def checked_head(soft_cap: Any, axis_name: Any, reduction: Any, **objective: Any) -> Head:
    checks.one_of("reduction", reduction, ("none", "sum", "mean"))
    if soft_cap is not None:
        checks.number("soft_cap", soft_cap)
        if not 0 < soft_cap < math.inf:
            raise checks.BadValue(f"soft_cap must be positive and finite, got {soft_cap}.")
    return Head(Objective(**objective), soft_cap, axis_name)


def _is_early(layer: Layer, reduction: str) -> bool:
    """Whether the forward pass makes the gradients, which then only need scaling.

    That saves computing the logits again. In half precision it would round the gradients twice.
    """
    return reduction != "none" and min(x.itemsize for x in layer if x.shape != (0,)) >= 4


def share_of_each(reduction: str, is_ignored: jax.Array, dtype: Any, axes: Any = None) -> Any:
    return (
        1 / jnp.maximum(jnp.sum(~is_ignored, axes), 1).astype(dtype) if reduction == "mean" else 1
    )


def _forward(early: Callable[..., Any], *arrays: jax.Array, **attrs: Any) -> WithSaved:
    head, reduction = checked_head(**attrs), attrs["reduction"]
    layer, labels = Layer(*arrays[:3]), arrays[3]
    check_shapes(layer, labels, has_biases=layer.biases.shape != (0,))
    known = head.labels(layer, as_indices("labels", labels))
    saved: Any
    if _is_early(layer, reduction):
        sums, saved = early(head, layer, known)
    else:
        sums = saved = forms.sums(head, layer, known)
    loss = head.objective.loss(sums, known)
    if reduction != "none":
        loss = loss.sum() * share_of_each(reduction, known.is_ignored, loss.dtype)
    # Each device along `axis_name` gets a copy of its own, so the rule sums their gradients.
    return WithSaved(vary_together([loss, layer.weights], [True, False])[0], saved)


@builtin_op(
    "LinearCrossEntropy",
    own_dtype=("biases", "labels"),
    prepare=check_arguments,
    before_gradient=functools.partial(_forward, forms.sums_with_gradients),
)
def linear_cross_entropy_op(
    inputs: jax.Array,
    weights: jax.Array,
    biases: jax.Array,
    labels: jax.Array,
    *,
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    z_loss: float = 0.0,
    soft_cap: float | None = None,
    reduction: str = "none",
    axis_name: Hashable | None = None,
) -> WithSaved:
    """Sparse cross-entropy of `inputs @ weights.T + biases`; see `nn.linear_cross_entropy`.

    TensorFlow has no such op. Empty `biases` stand for none.
    """
    options = dict(ignore_index=ignore_index, label_smoothing=label_smoothing, z_loss=z_loss)
    attrs = dict(options, soft_cap=soft_cap, reduction=reduction, axis_name=axis_name)
    return _forward(forms.sums_then_gradients, inputs, weights, biases, labels, **attrs)


@gradient_of("LinearCrossEntropy")
def _linear_cross_entropy_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    if op.attrs["axis_name"] is not None:
        grad = jax.lax.psum(grad, op.attrs["axis_name"])
    return [*_backward(grad, *op.inputs, saved_by(op), attrs=tuple(op.attrs.items())), None]


def _backprop(
    head: Head, reduction: str, grad: jax.Array, layer: Layer, labels: Labels, sums: Sums
) -> Layer:
    grad = grad * share_of_each(reduction, labels.is_ignored, grad.dtype)
    return forms.gradients(head, layer, labels, head.objective.slopes(sums, labels, grad))


@builtin_op(
    "_LinearCrossEntropyBackward",
    list_inputs=["saved"],
    own_dtype=["labels"],
    listed=False,
    linear_in=["grad"],
)
def _backward(
    grad: jax.Array,
    inputs: jax.Array,
    weights: jax.Array,
    biases: jax.Array,
    labels: jax.Array,
    saved: list[jax.Array],
    *,
    attrs: Any,
) -> Layer:
    head, reduction = checked_head(**dict(attrs)), dict(attrs)["reduction"]
    layer = Layer(inputs, weights, biases)
    known = head.labels(layer, as_indices("labels", labels))
    if _is_early(layer, reduction):
        grad = grad * share_of_each(reduction, known.is_ignored, grad.dtype)
        return Layer(*((grad * unit).astype(unit.dtype) for unit in saved))
    return _backprop(head, reduction, grad, layer, known, Sums(*saved))


@gradient_of("_LinearCrossEntropyBackward")
def _backward_gradient(op: Operation, *grads: jax.Array | None) -> list[Any]:
    """What was saved counts as constant, so this starts again from the inputs."""
    attrs, (grad, *arrays), labels = dict(op.attrs["attrs"]), op.inputs[:4], op.inputs[4]
    head = checked_head(**attrs)
    known = head.labels(Layer(*arrays), as_indices("labels", labels))

    def used_outputs(grad: jax.Array, *arrays: jax.Array) -> list[jax.Array]:
        layer = Layer(*arrays)
        found = _backprop(
            head, attrs["reduction"], grad, layer, known, forms.sums(head, layer, known)
        )
        return [y for y, v in zip(found, grads) if v is not None]

    pulled = jax.vjp(used_outputs, grad, *arrays)[1]([v for v in grads if v is not None])
    return [*pulled, *[None] * (len(op.inputs) - 4)]
