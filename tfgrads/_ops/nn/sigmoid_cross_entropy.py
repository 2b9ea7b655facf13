"""Cross-entropy for independent yes-or-no labels."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_arrays, checks, either
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import common_shape


@jax.jit
@one_step
def _loss(logits: jax.Array, labels: jax.Array, pos_weight: jax.Array | None = None) -> jax.Array:
    """A sum of terms that are never negative, so nothing cancels in it or in its gradient."""
    x = widened(logits)
    yes = labels.astype(x.dtype)
    no, total = 1 - yes, jnp.ones((), x.dtype)
    if pos_weight is not None:
        yes = yes * pos_weight.astype(x.dtype)
        total = yes + no
    # Not `abs`: at 0 both selections must take one side, for the derivatives to be right.
    margin, against = jnp.where(x >= 0, x, -x), jnp.where(x >= 0, no, yes)
    certain = (against == 0) & (margin == jnp.inf)
    loss = against * jnp.where(certain, 0, margin) + total * jnp.log1p(jnp.exp(-margin))
    return loss.astype(logits.dtype)


def _check(logits: jax.Array, labels: jax.Array) -> None:
    checks.floating("logits", logits)
    checks.shape("labels", labels, logits.shape, "like logits")


@checks.public
def sigmoid_cross_entropy_with_logits(
    labels: TensorLike | None = None, logits: TensorLike | None = None, name: str | None = None
) -> jax.Array:
    """-labels log sigmoid(logits) - (1 - labels) log sigmoid(-logits), element by element.

    Args:
        labels: Probabilities of the positive class, with the shape of `logits`.
        logits: Log-odds. An infinite one costs nothing if its label agrees.

    Returns:
        A loss for each logit.
    """
    scores, target = as_arrays(logits=logits, labels=labels)
    _check(scores, target)
    return _loss(scores, target)


@checks.public
def weighted_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, pos_weight: TensorLike, name: str | None = None
) -> jax.Array:
    """`sigmoid_cross_entropy_with_logits`, with the term of the positive class weighted.

    Args:
        labels: Probabilities of the positive class, with the shape of `logits`.
        logits: Log-odds.
        pos_weight: Broadcasts against `logits`. Above 1 it favours recall, below 1 precision.

    Returns:
        A loss for each logit.
    """
    scores, target, weight = as_arrays(logits=logits, labels=labels, pos_weight=pos_weight)
    _check(scores, target)
    common_shape(logits=scores.shape, pos_weight=weight.shape)
    return _loss(scores, target, weight)


@checks.public
def weighted_cross_entropy_with_logits_v1(
    labels: TensorLike | None = None,
    logits: TensorLike | None = None,
    pos_weight: TensorLike | None = None,
    name: str | None = None,
    targets: TensorLike | None = None,
) -> jax.Array:
    """`nn.weighted_cross_entropy_with_logits`, with `targets` as an old name for `labels`."""
    target, scores, weight = as_arrays(
        labels=either(labels=labels, targets=targets), logits=logits, pos_weight=pos_weight
    )
    return weighted_cross_entropy_with_logits(target, scores, weight)
