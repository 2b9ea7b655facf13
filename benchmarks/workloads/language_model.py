"""The last layer of a language model, with its loss."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from benchmarks.workload import Shape, Workload, constant_in_torch, dimensions, random
from tfgrads import nn


def head(shape: Shape, reduction: str) -> Workload:
    """`shape` is the tokens, features and classes. The peers store the logits."""
    tokens, features, classes = shape
    labels = np.random.default_rng(0).integers(0, classes, tokens)
    tensor = constant_in_torch(labels)

    def in_optax(inputs: Any, weights: Any) -> Any:
        import optax

        losses = optax.softmax_cross_entropy_with_integer_labels(inputs @ weights.T, labels)
        return losses.mean() if reduction == "mean" else losses

    return Workload(
        "Linear cross-entropy",
        f"{dimensions(shape)}, {reduction}",
        [(tokens, features), (classes, features)],
        ours=lambda x, w: nn.linear_cross_entropy(labels, x, w, reduction=reduction),
        plain=in_optax,
        torch=lambda torch, x, w: torch.nn.functional.cross_entropy(
            x @ w.T, tensor(torch), reduction=reduction
        ),
        values=lambda: [
            random((tokens, features), 0),
            random((classes, features), 1) / features**0.5,
        ],
    )


def smoothed(shape: Shape) -> Workload:
    """Stored logits, with a tenth of their rows ignored, and label smoothing."""
    labels = np.random.default_rng(0).integers(0, shape[1], shape[0])
    labels[::10] = -100
    tensor = constant_in_torch(labels)
    options: Any = {"ignore_index": -100, "label_smoothing": 0.1}

    def in_optax(logits: Any) -> Any:
        import optax

        target = optax.smooth_labels(jax.nn.one_hot(labels, shape[1]), 0.1)
        return jnp.where(labels < 0, 0, optax.softmax_cross_entropy(logits, target))

    return Workload(
        "Smoothed cross-entropy",
        dimensions(shape),
        [shape],
        ours=lambda x: nn.sparse_softmax_cross_entropy_with_logits(labels, x, **options),
        plain=in_optax,
        torch=lambda torch, x: torch.nn.functional.cross_entropy(
            x, tensor(torch), reduction="none", **options
        ),
    )
