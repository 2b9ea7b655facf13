"""Whether a label is among the k best guesses."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, checks


@builtin_op("InTopKV2", own_dtype=("targets", "k"), gradient="none")
def in_top_k_op(predictions: jax.Array, targets: jax.Array, k: jax.Array) -> jax.Array:
    """Whether fewer than k of each row's predictions exceed its target's; see `nn.in_top_k`."""
    checks.floating("predictions", predictions)
    checks.rank("predictions", predictions, 2)
    checks.integer("targets", targets)
    checks.shape("targets", targets, predictions.shape[:1], "one for each row of predictions")
    checks.integer("k", k)
    checks.shape("k", k, (), "as a scalar")
    if not (classes := predictions.shape[1]):
        return jnp.zeros(targets.shape, bool)
    own = jnp.take_along_axis(predictions, targets[:, None], 1, mode="clip")
    # A row with a value that is not finite gets a count that no k reaches.
    better = jnp.where(jnp.isfinite(predictions), predictions > own, jnp.inf).sum(1, jnp.float32)
    return (better < k) & (targets >= 0) & (targets < classes)


@builtin_op("InTopK", own_dtype=("targets",), gradient="none")
def _with_attribute(predictions: jax.Array, targets: jax.Array, *, k: int) -> jax.Array:
    """InTopKV2 with k as an attribute."""
    return in_top_k_op(predictions, targets, k)


def in_top_k(
    targets: TensorLike, predictions: TensorLike, k: TensorLike, name: str | None = None
) -> jax.Array:
    """Whether each row's target class is among its k largest predictions. Ties count as inside.

    A target out of range gives False, and so does a row with a value that is not finite.

    Args:
        targets: A class for each row.
        predictions: Scores of shape [batch, classes].
        k: How many of the largest scores count.

    Returns:
        A boolean for each row.
    """
    return in_top_k_op(predictions, targets, k, name=name)


def in_top_k_v1(
    predictions: TensorLike, targets: TensorLike, k: TensorLike, name: str | None = None
) -> jax.Array:
    """As `in_top_k`, with TensorFlow 1's order of arguments."""
    return in_top_k(targets, predictions, k, name)
