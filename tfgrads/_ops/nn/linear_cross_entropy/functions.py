"""`nn.linear_cross_entropy`."""

from __future__ import annotations

import functools
from collections.abc import Hashable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks, freeze
from tfgrads._jax.calls import with_batch_rule
from tfgrads._jax.tracing import vary_together
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops.nn.linear_cross_entropy import ops
from tfgrads._ops.nn.linear_cross_entropy.reference import Layer
from tfgrads._ops.nn.linear_cross_entropy.split import spoiled_if_labels_differ
from tfgrads._ops.nn.sparse_cross_entropy.objective import is_ignored


@checks.public
def linear_cross_entropy(
    labels: TensorLike,
    inputs: TensorLike,
    weights: TensorLike,
    biases: TensorLike | None = None,
    *,
    ignore_index: int | None = None,
    label_smoothing: float = 0.0,
    z_loss: float = 0.0,
    soft_cap: float | None = None,
    reduction: str = "none",
    axis_name: Hashable | None = None,
    name: str | None = None,
) -> jax.Array:
    """The sparse cross-entropy of `inputs @ weights.T + biases`, without storing those logits.

    With g = d loss * (softmax(logits) - one_hot(label)), the gradients are:

        d inputs = g @ weights,    d weights = g.T @ inputs,    d biases = Σ g

    Args:
        labels: Integers in [0, classes), of any shape. Any other, unless it is ignored, raises if
            it is concrete, and gives NaN if it is traced.
        inputs: Floats of shape `labels.shape + (features,)`.
        weights: Floats of shape [classes, features], as a tied embedding has.
        biases: One for each class. -inf masks a class.
        ignore_index: A token with this label has loss 0 and adds to no gradient.
        label_smoothing: This share of the target is spread evenly over all classes.
        z_loss: Adds this times the square of log Σ exp(logits).
        soft_cap: Replaces each logit z by `soft_cap * tanh(z / soft_cap)`.
        reduction: "none" for a loss per token, "sum", or "mean" over the tokens that are not
            ignored, which is 0 if there are none. In float32 on a CPU, those two are quicker.
        axis_name: The axis of a `shard_map` along which `weights` and `biases` are split by class.
            Its devices all take the same `inputs` and `labels`, which count over all classes.

    Returns:
        The loss, in float32 or wider.

    Example:
        >>> inputs, weights = jnp.zeros((3, 8)), jnp.ones((100, 8))
        >>> print(nn.linear_cross_entropy([7, 42, -100], inputs, weights, ignore_index=-100))
        [4.605 4.605 0.   ]
    """
    given = {"inputs": inputs, "weights": weights} | ({} if biases is None else {"biases": biases})
    x, table, *shift = as_arrays(**given)
    layer = Layer(x, table, shift[0] if shift else jnp.zeros(0, table.dtype))
    ids = as_indices("labels", as_array("labels", labels))
    options = dict(
        ignore_index=ignore_index,
        label_smoothing=label_smoothing,
        z_loss=z_loss,
        soft_cap=soft_cap,
        reduction=reduction,
        axis_name=axis_name,
    )
    attrs = {argument: freeze(argument, value) for argument, value in options.items()}
    ops.checked_head(**attrs)
    ops.check_shapes(layer, ids, has_biases=biases is not None)
    ops.check_arguments(attrs | layer._asdict() | {"labels": labels})
    return _loss(*layer, ids, **attrs)


@jax.jit(
    static_argnames=(
        "ignore_index",
        "label_smoothing",
        "z_loss",
        "soft_cap",
        "reduction",
        "axis_name",
    ),
    inline=True,
)
def _loss(*arrays: jax.Array, **attrs: Any) -> jax.Array:
    # For checkify, which cannot look into the call.
    one_step(ops.checked_head(**attrs).labels)(Layer(*arrays[:3]), arrays[3])
    if (axis_name := attrs["axis_name"]) is None:
        return _over_examples(0, attrs, *arrays)
    inputs, weights, biases, labels = arrays
    # Along an axis of one device the weights need not be split.
    weights = vary_together([weights, jax.lax.axis_index(axis_name)], [True, False])[0]
    loss = _over_examples(0, attrs, inputs, weights, biases, labels)
    return jax.lax.pmean(spoiled_if_labels_differ(loss, labels, axis_name), axis_name)


def _over_examples(rank: int, attrs: dict[str, Any], *arrays: jax.Array) -> jax.Array:
    """The op for each example along so many leading axes of the inputs and the labels."""

    def run(*arrays: jax.Array) -> jax.Array:
        if not rank or attrs["reduction"] == "none":
            return ops.linear_cross_entropy_op(*arrays, **attrs)
        losses = ops.linear_cross_entropy_op(*arrays, **attrs | {"reduction": "none"})
        axes, ignored = range(rank, losses.ndim), is_ignored(arrays[3], attrs["ignore_index"])
        return losses.sum(axes) * ops.share_of_each(attrs["reduction"], ignored, losses.dtype, axes)

    # Under vmap, examples that share the weights become more tokens, or each would get a gradient
    # of the weights' size.
    return with_batch_rule(
        "linear_cross_entropy",
        run,
        *arrays,
        mapped=(0, 3),
        rule=functools.partial(_over_examples, rank + 1, attrs),
    )
