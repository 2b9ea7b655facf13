"""Ready-made gradient functions, for `gradient_override_map` and `override_gradients`."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, registry, saved_by
from tfgrads._core.operation import derived_gradient
from tfgrads._core.registry import OPS
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops.array.scatter import last_writes_gradient
from tfgrads._ops.nn.channels import Channels
from tfgrads._ops.nn.fused_batch_norm import reference
from tfgrads._ops.nn.softmax.functions import softmax
from tfgrads._ops.random import truncated_normal


def _registered(op: Operation, *grads: Any) -> Any:
    gradient = registry.get_gradient_function(op)
    return gradient(op, *grads) if gradient else None


def deconvnet_relu(op: Operation, grad: jax.Array) -> jax.Array:
    """Passes the positive part of the gradient, whatever the activation's input was.

        dx = max(dy, 0)

    Args:
        op: The call, as an `Operation`.
        grad: The gradient of its output.

    Returns:
        The gradient of the input.

    Example:
        >>> with tfgrads.gradient_override_map({"Relu": tfgrads.rules.deconvnet_relu}):
        ...     print(jax.grad(lambda x: nn.relu(x) @ jnp.array([1.0, -1.0]))(-jnp.ones(2)))
        [1. 0.]
    """
    return jnp.where(grad <= 0, 0, grad)


def guided_relu(op: Operation, grad: jax.Array) -> jax.Array:
    """Guided backpropagation: the activation's own gradient, of the positive part only.

    For a ReLU, that is:

        dx = max(dy, 0) where x > 0, and 0 elsewhere

    Args:
        op: The call, as an `Operation`.
        grad: The gradient of its output.

    Returns:
        The gradient of the input.

    Example:
        >>> with tfgrads.gradient_override_map({"Relu": tfgrads.rules.guided_relu}):
        ...     print(jax.grad(lambda x: nn.relu(x) @ jnp.array([1.0, -1.0]))(jnp.ones(2)))
        [1. 0.]
    """
    return _registered(op, deconvnet_relu(op, grad))


def pass_through(op: Operation, grad: jax.Array, *other_grads: Any) -> list[Any]:
    """Hands the first output's gradient to the first input, as saliency maps do for LRN.

    Args:
        op: The call, as an `Operation`.
        grad: The gradient of its first output.
        *other_grads: Those of any other outputs, which are dropped.

    Returns:
        `grad` for the first input, and no gradient for the others.

    Example:
        >>> with tfgrads.gradient_override_map({"Tanh": tfgrads.rules.pass_through}):
        ...     print(jax.grad(tfgrads.tanh)(100.0))
        1.0
    """
    return [grad, *[None] * (len(op.inputs) - 1)]


def true_softmax_cross_entropy(
    op: Operation, loss_grad: jax.Array, backprop_grad: jax.Array
) -> Any:
    """For SoftmaxCrossEntropyWithLogits: the derivative for labels that do not sum to 1.

    That is softmax * sum(labels) - labels, where TensorFlow's convention is softmax - labels.

    Args:
        op: The call, as an `Operation`.
        loss_grad, backprop_grad: The gradients of its two outputs.

    Returns:
        The gradients of the logits and the labels.

    Example:
        >>> loss = lambda logits: nn.softmax_cross_entropy_with_logits([2.0, 0.0], logits)
        >>> rule = tfgrads.rules.true_softmax_cross_entropy
        >>> with tfgrads.gradient_override_map({"SoftmaxCrossEntropyWithLogits": rule}):
        ...     print(jax.grad(loss)(jnp.zeros(2)))
        [-1.  1.]
    """
    logits, labels = jnp.broadcast_arrays(*map(widened, op.inputs))
    logits_grad, labels_grad = _registered(op, loss_grad, backprop_grad)
    missing = (loss_grad * (labels.sum(-1) - 1))[..., None] * softmax(logits)
    return logits_grad + summed_to(missing, op.inputs[0].shape), labels_grad


def true_fused_batch_norm(op: Operation, *grads: jax.Array) -> Any:
    """For the FusedBatchNorm ops: also differentiates the returned and the given statistics.

    Args:
        op: The call, as an `Operation`.
        *grads: The gradients of its outputs.

    Returns:
        A gradient for each input.

    Example:
        >>> def batch_mean(x):
        ...     return nn.fused_batch_norm(x, [1.0], [0.0])[1].sum()
        >>> rule = tfgrads.rules.true_fused_batch_norm
        >>> with tfgrads.gradient_override_map({"FusedBatchNormV3": rule}):
        ...     print(jax.grad(batch_mean)(jnp.ones((2, 1, 1, 1))).ravel())
        [0.5 0.5]
    """
    x, attrs = op.inputs[0], op.attrs
    batch = reference.Batch(
        Channels.of(x, attrs["data_format"]), attrs["epsilon"], attrs["axis_name"]
    )
    by = reference.Standardiser(*saved_by(op))
    total, spread, factor = (
        batch.channels.sum,
        batch.channels.spread,
        attrs["exponential_avg_factor"],
    )
    x_grad, scale_grad, offset_grad, _, _ = _registered(op, *grads)
    mean_grad, variance_grad, used_mean_grad, used_variance_grad = grads[1:5]

    if not attrs["is_training"]:
        scale, r = op.inputs[1], 1 / jnp.sqrt(op.inputs[4] + batch.epsilon)
        g, centred = widened(grads[0]), x - spread(op.inputs[3])
        # Written out in full, since the registered gradient holds the statistics constant.
        dot, offset_grad = total(g * centred), total(g)
        mean_grad += used_mean_grad - scale * r * offset_grad
        variance_grad += used_variance_grad - scale * r**3 * dot / 2
        return g * spread(scale * r), r * dot, offset_grad, mean_grad, variance_grad

    def statistics(x: jax.Array) -> list[jax.Array]:
        shifted = x - spread(by.mean)
        (shift,) = batch.averages(total(shifted))
        (variance,) = batch.averages(total(jnp.square(shifted - spread(shift))))
        return [shift, variance]

    count = batch.count(by.mean.dtype)
    bessel = count / jnp.maximum(count - 1, 1)
    weights = [
        factor * mean_grad + used_mean_grad,
        factor * bessel * variance_grad + used_variance_grad,
    ]
    through_statistics = jax.grad(lambda x: sum(map(jnp.vdot, weights, statistics(x))))(widened(x))
    averages = isinstance(factor, jax.Array) or factor != 1
    moving = [(1 - factor) * grad if averages else None for grad in (mean_grad, variance_grad)]
    return x_grad + through_statistics, scale_grad, offset_grad, *moving


def true_scatter_update(op: Operation, grad: jax.Array) -> tuple[Any, ...]:
    """For TensorScatterUpdate: of the updates at one index, only the last gets the gradient.

    Args:
        op: The call, as an `Operation`.
        grad: The gradient of its output.

    Returns:
        A gradient for each input.

    Example:
        >>> def total(updates):
        ...     return tfgrads.tensor_scatter_nd_update(jnp.zeros(1), [[0], [0]], updates).sum()
        >>> rule = tfgrads.rules.true_scatter_update
        >>> with tfgrads.gradient_override_map({"TensorScatterUpdate": rule}):
        ...     print(jax.grad(total)(jnp.ones(2)))
        [0. 1.]
    """
    _, indices, updates = op.inputs
    to_tensor = OPS["TensorScatterUpdate"](grad, indices, jnp.zeros_like(updates), **op.attrs)
    return (
        to_tensor,
        None,
        summed_to(last_writes_gradient(grad, indices, **op.attrs), updates.shape),
    )


def true_projective_transform(op: Operation, grad: jax.Array) -> list[Any]:
    """For the ImageProjectiveTransform ops: the derivative by the images, the map and the fill.

    Args:
        op: The call, as an `Operation`.
        grad: The gradient of its output.

    Returns:
        A gradient for each input.

    Example:
        >>> def shifted(dx):  # Samples the row [0, 1] at dx.
        ...     transform = jnp.array([[1.0, 0, dx, 0, 1, 0, 0, 0]])
        ...     row = jnp.arange(2.0).reshape(1, 1, 2, 1)
        ...     op = tfgrads.raw_ops.ImageProjectiveTransformV2
        ...     return op(row, transform, (1, 1), interpolation="BILINEAR").sum()
        >>> rule = tfgrads.rules.true_projective_transform
        >>> with tfgrads.gradient_override_map({"ImageProjectiveTransformV2": rule}):
        ...     print(jax.grad(shifted)(0.5))
        1.0
    """
    return derived_gradient(op, grad)


def true_truncated_normal(op: Operation, grad: jax.Array) -> list[Any]:
    """For StatelessParameterizedTruncatedNormal: the bounds stay as the mean and deviation move.

    Args:
        op: The call, as an `Operation`.
        grad: The gradient of its output.

    Returns:
        A gradient for each input.

    Example:
        >>> draw = tfgrads.random.stateless_parameterized_truncated_normal
        >>> narrow = lambda mean: draw([1], [0, 0], mean, 1.0, -0.1, 0.1).sum()
        >>> rule = {"StatelessParameterizedTruncatedNormal": tfgrads.rules.true_truncated_normal}
        >>> with tfgrads.gradient_override_map(rule):
        ...     print(abs(jax.grad(narrow)(0.0)) < 0.01)  # The bounds hold the draw in place.
        True
    """
    return truncated_normal.gradients(op, grad, bounds_stay=True)
