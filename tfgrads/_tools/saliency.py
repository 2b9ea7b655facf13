"""Maps of which parts of an input drive a class's score."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._core.registry import GradientFunction
from tfgrads._ops._common.numerics import widened
from tfgrads._tools import rules
from tfgrads._transforms.override_gradients import override_gradients

Network = Callable[[Any], jax.Array]


def _score_gradient(f: Network, x: jax.Array, target: TensorLike | None) -> jax.Array:
    checks.floating("x", x)
    scores, pullback = jax.vjp(f, x)
    if not (isinstance(scores, jax.Array) and scores.ndim):
        raise checks.BadValue("the network must return scores of shape [batch, classes].")
    classes = scores.shape[-1]
    checks.indices_in_range("target", target, classes)
    chosen = scores.argmax(-1) if target is None else as_array("target", target)
    checks.integer("target", chosen)
    if chosen.ndim:
        checks.shape("target", chosen, scores.shape[:-1], "one class per example")
    valid = ((chosen >= 0) & (chosen < classes))[..., None]
    weights = jnp.where(valid, jax.nn.one_hot(chosen, classes, dtype=scores.dtype), jnp.nan)
    return pullback(jnp.zeros_like(scores) + weights)[0]


def _with_relu_rule(rule: GradientFunction, f: Network, x: TensorLike, target: Any) -> jax.Array:
    rewritten = override_gradients(f, {"Relu": rule, "Relu6": rule})
    return _score_gradient(rewritten, as_array("x", x), target)


@checks.public
def guided_backprop(f: Network, x: TensorLike, target: TensorLike | None = None) -> jax.Array:
    """The gradient of a class's score, with only positive gradients let through each ReLU.

    Args:
        f: Maps a batch to scores of shape [batch, classes], each example on its own. Its ReLUs and
            ReLU6s are found as in `override_gradients`.
        x: The batch.
        target: One class, or one per example. By default each example's best.

    Returns:
        An array like `x`.

    Example:
        >>> scores = lambda x: nn.relu(x) @ jnp.array([[1.0], [-1.0]])
        >>> print(tfgrads.saliency.guided_backprop(scores, jnp.ones((1, 2))))
        [[1. 0.]]
    """
    return _with_relu_rule(rules.guided_relu, f, x, target)


@checks.public
def deconvnet(f: Network, x: TensorLike, target: TensorLike | None = None) -> jax.Array:
    """As `guided_backprop`, but a ReLU passes positive gradients even where it was inactive.

    Args:
        f, x, target: As for `guided_backprop`.

    Returns:
        An array like `x`.

    Example:
        >>> scores = lambda x: nn.relu(x) @ jnp.array([[1.0], [-1.0]])
        >>> print(tfgrads.saliency.deconvnet(scores, -jnp.ones((1, 2))))
        [[1. 0.]]
    """
    return _with_relu_rule(rules.deconvnet_relu, f, x, target)


@checks.public
def grad_cam(
    features: Network,
    head: Network,
    x: TensorLike,
    target: TensorLike | None = None,
    *,
    resize: bool = False,
) -> jax.Array:
    """Grad-CAM: the positive part of a layer's channels, weighted by their mean gradients.

        map = max(Σ mean(d score / d channel) * channel, 0), summed over the channels

    Args:
        features: The network up to the layer. It returns [batch, height, width, channels], or any
            other number of spatial axes.
        head: The rest of the network, which returns scores of shape [batch, classes].
        x: The batch, channels last.
        target: One class, or one per example. By default each example's best.
        resize: Enlarges the map to the size of `x`, bilinearly.

    Returns:
        A map of shape [batch, height, width], not normalised.

    Example:
        >>> x, head = jnp.array([[[[1.0], [3.0]]]]), lambda features: features.sum((1, 2))
        >>> print(tfgrads.saliency.grad_cam(nn.relu, head, x))
        [[[1. 3.]]]
    """
    x = as_array("x", x)
    maps = features(x)
    checks.min_rank("the result of features", maps, 3)
    grad = widened(_score_gradient(head, maps, target))
    weights = grad.mean(range(1, maps.ndim - 1), keepdims=True)
    cam = jnp.maximum((weights * maps).sum(-1), 0)
    if resize:
        checks.rank("x", x, maps.ndim)
        cam = jax.image.resize(cam, x.shape[:-1], "linear", antialias=False)
    return cam.astype(maps.dtype)


@checks.public
def guided_grad_cam(
    features: Network, head: Network, x: TensorLike, target: TensorLike | None = None
) -> jax.Array:
    """`guided_backprop` times the resized `grad_cam`, which is both sharp and specific to a class.

    Args:
        features, head, x, target: As for `grad_cam`.

    Returns:
        An array like `x`.

    Example:
        >>> x, head = jnp.array([[[[1.0], [3.0]]]]), lambda features: features.sum((1, 2))
        >>> print(tfgrads.saliency.guided_grad_cam(nn.relu, head, x).ravel())
        [1. 3.]
    """
    guided = guided_backprop(lambda x: head(features(x)), x, target)
    return guided * grad_cam(features, head, x, target, resize=True)[..., None]
