"""`nn.sparse_softmax_cross_entropy_with_logits`."""

from __future__ import annotations

from typing import Any

import jax

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._core.op import first_output
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops.nn.sparse_cross_entropy.objective import Objective, check_concrete_labels
from tfgrads._ops.nn.sparse_cross_entropy.ops import (
    check_logits_and_labels,
    sparse_cross_entropy_op,
)
from tfgrads._ops.nn.sparse_cross_entropy.penalised import penalised_op

_loss_alone = first_output(sparse_cross_entropy_op)


@checks.public
def sparse_softmax_cross_entropy_with_logits(
    labels: TensorLike,
    logits: TensorLike,
    name: str | None = None,
    *,
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    z_loss: float = 0.0,
) -> jax.Array:
    """The cross-entropy between softmax(logits) and one class per row.

        loss = log Σ exp(logits) - logits[label]
        d logits = d loss * (softmax(logits) - one_hot(label))

    Args:
        labels: Integers in [0, classes), of any shape. One outside that range raises if it is
            concrete; if it is traced, that row's loss is NaN, and so is its gradient unless the
            loss is masked with `jnp.where`.
        logits: Floats of shape `labels.shape + (classes,)`. A logit of -inf masks its class.
        ignore_index: A row with this label has loss 0 and gradient 0, whatever its logits hold.
        label_smoothing: This share of the target is spread evenly over all classes.
        z_loss: Adds this times the square of log Σ exp(logits).

    Returns:
        The losses, shaped like `labels`.

    Example:
        >>> loss = lambda logits: nn.sparse_softmax_cross_entropy_with_logits(0, logits)
        >>> print(f"{loss(jnp.array([21.0, 0.0, 0.0])):.3e}")
        1.517e-09
        >>> print(jax.grad(loss)(jnp.zeros(4)))
        [-0.75  0.25  0.25  0.25]
    """
    options = dict(ignore_index=ignore_index, label_smoothing=label_smoothing, z_loss=z_loss)
    given = {argument: freeze(argument, value) for argument, value in options.items()}
    if [*given.values()] == [None, 0, 0]:
        return _loss_alone(logits, labels)
    objective = Objective(**given)  # type: ignore[arg-type]
    scores, ids = as_array("logits", logits), as_indices("labels", as_array("labels", labels))
    check_logits_and_labels(scores, ids)
    check_concrete_labels(labels, scores.shape[-1], objective.ignore_index)
    return penalised_op(scores, ids, objective=objective)


def sparse_softmax_cross_entropy_with_logits_v1(
    labels: Any = None,
    logits: Any = None,
    name: str | None = None,
    *,
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    z_loss: float = 0.0,
) -> jax.Array:
    """As `nn.sparse_softmax_cross_entropy_with_logits`."""
    return sparse_softmax_cross_entropy_with_logits(
        labels,
        logits,
        name,
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
        z_loss=z_loss,
    )
