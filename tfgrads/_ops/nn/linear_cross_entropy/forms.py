"""The passes of linear cross-entropy, each in its best form."""

import jax.numpy as jnp

from tfgrads._ops.nn.linear_cross_entropy.reference import Head, Layer, class_groups
from tfgrads._ops.nn.sparse_cross_entropy.objective import Labels, Slopes, Sums


def sums(head: Head, layer: Layer, labels: Labels) -> Sums:
    return head.sums(layer, labels, class_groups(layer.weights))


def gradients(head: Head, layer: Layer, labels: Labels, slopes: Slopes) -> Layer:
    return head.gradients(layer, labels, slopes, class_groups(layer.weights))


def sums_and_gradients(head: Head, layer: Layer, labels: Labels) -> tuple[Sums, Layer]:
    found = sums(head, layer, labels)
    slopes = head.objective.slopes(found, labels, jnp.ones_like(found.own))
    return found, gradients(head, layer, labels, slopes)
