"""The arithmetic of sparse cross-entropy along a row of logits."""

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._ops._common.numerics import exp_difference, widened


def is_label(logits: jax.Array, labels: jax.Array) -> jax.Array:
    classes = jnp.arange(logits.shape[-1], dtype=np.int32)
    return jnp.expand_dims(classes, range(labels.ndim)) == labels[..., None]


def logit_at_label(logits: jax.Array, labels: jax.Array) -> jax.Array:
    if jax.typeof(logits).sharding.spec[-1] is None:
        return widened(jnp.take_along_axis(logits, labels[..., None], -1, mode="clip")[..., 0])
    # JAX does not gather along an explicitly sharded axis.
    return jnp.where(is_label(logits, labels), widened(logits), 0).sum(-1)


def has_valid_label(logits: jax.Array, labels: jax.Array) -> jax.Array:
    return (labels >= 0) & (labels < logits.shape[-1])


def sum_of_others(logits: jax.Array, labels: jax.Array, pivot: jax.Array) -> jax.Array:
    """Σ exp(logit - pivot) over all classes but the label's; NaN for a bad label."""
    terms = exp_difference(widened(logits), pivot[..., None])
    others = jnp.where(is_label(logits, labels), 0, terms).sum(-1)
    return jnp.where(has_valid_label(logits, labels), others, jnp.nan)


def loss_and_sums(logits: jax.Array, labels: jax.Array) -> tuple[jax.Array, ...]:
    largest, at_label = widened(logits).max(-1), logit_at_label(logits, labels)
    others = sum_of_others(logits, labels, largest)
    gap, own = largest - at_label, exp_difference(at_label, largest)
    loss = gap + jnp.log1p(jnp.where(gap == 0, others, (others - 1) + own))
    return loss, largest, others, others + own


def slope_and_curvature(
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
    is_valid = has_valid_label(logits, labels)[..., None]
    x, largest = (jnp.where(is_valid, a, 0) for a in (widened(logits), largest[..., None]))
    terms = exp_difference(x, largest) / jnp.where(is_valid, total[..., None], 1)
    p = terms / terms.sum(-1, keepdims=True)
    # Measured from its value at the label, v leaves no cancellation when p is nearly one-hot.
    v = widened(v)
    v = v - jnp.where(is_label(logits, labels), v, 0).sum(-1, keepdims=True)
    slope = (p * v).sum(-1)
    return slope, p * (v - slope[..., None])


def narrowed(labels: jax.Array, classes: int) -> jax.Array:
    """The labels as int32, where a bad one stays bad."""
    if labels.dtype.itemsize > 4:
        labels = jnp.where((labels < 0) | (labels >= classes), classes, labels)
    return labels.astype(np.int32)
