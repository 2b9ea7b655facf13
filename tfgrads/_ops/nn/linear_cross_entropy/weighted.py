"""A weighted sum of the tokens' losses, whose logits are computed once and never stored."""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._jax.calls import with_batch_rule
from tfgrads._jax.tracing import vary_together
from tfgrads._ops.nn.linear_cross_entropy import forms, ops
from tfgrads._ops.nn.linear_cross_entropy.reference import Layer

_OPTIONS: dict[str, Any] = dict(
    ignore_index=-1,
    label_smoothing=0.0,
    z_loss=0.0,
    soft_cap=None,
    reduction="none",
    axis_name=None,
)


def weighted(losses: jax.Array, shares: jax.Array) -> jax.Array:
    """Boolean shares pick their losses, so they drop even one that is NaN."""
    return jnp.where(shares, losses, 0) if shares.dtype == bool else shares * losses


def weighted_loss(layer: Layer, labels: jax.Array, shares: jax.Array) -> jax.Array:
    """For a float32 layer. A label of -1 is ignored."""
    arrays = vary_together([*layer, labels, shares], [True] * 5)

    def as_more_tokens(*arrays: jax.Array) -> jax.Array:
        losses = weighted(_losses(Layer(*arrays[:3]), arrays[3]), arrays[4])
        return losses.sum(range(losses.ndim - labels.ndim, losses.ndim))

    def run(*arrays: jax.Array) -> jax.Array:
        return _weighted_loss(Layer(*arrays[:3]), *arrays[3:])

    return with_batch_rule("weighted_loss", run, *arrays, mapped=(0, 3, 4), rule=as_more_tokens)


@jax.custom_jvp
def _weighted_loss(layer: Layer, labels: jax.Array, shares: jax.Array) -> jax.Array:
    return weighted(_losses(layer, labels), shares).sum()


@_weighted_loss.defjvp
def _weighted_loss_jvp(primals: Any, tangents: Any) -> Any:
    shares, (losses, grads) = primals[2], _with_gradients(*primals)
    pushed = sum(jnp.sum(grad * tangent) for grad, tangent in zip(grads, tangents[0]))
    if shares.dtype != bool:
        pushed += jnp.sum(losses * tangents[2])
    return weighted(losses, shares).sum(), pushed


def _losses(layer: Layer, labels: jax.Array) -> jax.Array:
    return ops.linear_cross_entropy_op(*layer, labels, **_OPTIONS)


@jax.custom_jvp
def _with_gradients(layer: Layer, labels: jax.Array, shares: jax.Array) -> tuple[jax.Array, Layer]:
    head = ops.checked_head(**_OPTIONS)
    known = head.labels(layer, labels)
    sums, grads = forms.sums_with_gradients(head, layer, known, shares.astype(layer.wide))
    return head.objective.loss(sums, known), grads


@_with_gradients.defjvp
def _with_gradients_jvp(primals: Any, tangents: Any) -> Any:
    def in_two_passes(layer: Layer, labels: jax.Array, shares: jax.Array) -> Any:
        losses, pullback = jax.vjp(functools.partial(_losses, labels=labels), layer)
        return losses, *pullback(shares.astype(layer.wide))

    return jax.jvp(in_two_passes, primals, tangents)
