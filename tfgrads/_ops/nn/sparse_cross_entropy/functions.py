"""`nn.sparse_softmax_cross_entropy_with_logits`."""

import jax

from tfgrads._core.arguments import TensorLike
from tfgrads._core.op import first_output
from tfgrads._ops.nn.sparse_cross_entropy.ops import sparse_cross_entropy_op

_loss_alone = first_output(sparse_cross_entropy_op)


def sparse_softmax_cross_entropy_with_logits(
    labels: TensorLike, logits: TensorLike, name: str | None = None
) -> jax.Array:
    """The cross-entropy between softmax(logits) and one class per row.

    loss = log Σ exp(logits) - logits[label]. Its gradient is softmax(logits) - one_hot(label).

    Args:
        labels: Integers in [0, classes), of any shape. One outside that range raises if it is
            concrete; if it is traced, that row's loss is NaN, and so is its gradient unless the
            loss is masked with `jnp.where`.
        logits: Floats of shape `labels.shape + (classes,)`. A logit of -inf masks its class.
        name: A named scope for the op.

    Returns:
        The losses, shaped like `labels`.

    Example:
        >>> loss = lambda logits: nn.sparse_softmax_cross_entropy_with_logits(0, logits)
        >>> print(f"{loss(jnp.array([21.0, 0.0, 0.0])):.3e}")
        1.517e-09
        >>> print(jax.grad(loss)(jnp.zeros(4)))
        [-0.75  0.25  0.25  0.25]
    """
    return _loss_alone(logits, labels, name=name)


def sparse_softmax_cross_entropy_with_logits_v1(
    labels: TensorLike | None = None, logits: TensorLike | None = None, name: str | None = None
) -> jax.Array:
    """As `nn.sparse_softmax_cross_entropy_with_logits`."""
    return _loss_alone(logits, labels, name=name)
