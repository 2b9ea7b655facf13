"""Cross-entropy, softmax and top-k."""

from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from benchmarks.workload import Shape, Workload, constant_in_torch, dimensions, random
from tfgrads import nn


def sparse_cross_entropy(shape: Shape) -> Workload:
    labels = np.random.default_rng(0).integers(0, shape[1], shape[0])
    tensor = constant_in_torch(labels)

    def in_optax(logits: Any) -> Any:
        import optax

        return optax.softmax_cross_entropy_with_integer_labels(logits, labels)

    return Workload(
        "Sparse cross-entropy",
        dimensions(shape),
        [shape],
        ours=lambda x: nn.sparse_softmax_cross_entropy_with_logits(labels, x),
        plain=in_optax,
        tensorflow=lambda tf, x: tf.nn.sparse_softmax_cross_entropy_with_logits(labels, x),
        torch=lambda torch, x: torch.nn.functional.cross_entropy(
            x, tensor(torch), reduction="none"
        ),
        passes=3,
    )


def _dense_cross_entropy(shape: Shape) -> Workload:
    labels = np.exp(random(shape, 1))
    labels /= labels.sum(-1, keepdims=True)
    tensor = constant_in_torch(labels)

    def in_optax(logits: Any) -> Any:
        import optax

        return optax.softmax_cross_entropy(logits, labels)

    return Workload(
        "Dense cross-entropy",
        dimensions(shape),
        [shape],
        ours=lambda x: nn.softmax_cross_entropy_with_logits(labels, x),
        plain=in_optax,
        tensorflow=lambda tf, x: tf.nn.softmax_cross_entropy_with_logits(labels, x),
        torch=lambda torch, x: torch.nn.functional.cross_entropy(
            x, tensor(torch), reduction="none"
        ),
        passes=5,
    )


def softmax(family: str, name: str, shape: Shape) -> Workload:
    return Workload(
        family,
        dimensions(shape),
        [shape],
        ours=getattr(nn, name),
        plain=getattr(jax.nn, name),
        tensorflow=lambda tf, x: getattr(tf.nn, name)(x),
        torch=lambda torch, x: getattr(torch, name)(x, -1),
        passes=5,
    )


def top_k(k: int, shape: Shape) -> Workload:
    return Workload(
        "Top-k",
        f"{k} of {dimensions(shape)}",
        [shape],
        ours=lambda x: nn.top_k(x, k)[0],
        plain=lambda x: jax.lax.top_k(x, k)[0],
        tensorflow=lambda tf, x: tf.nn.top_k(x, k)[0],
        torch=lambda torch, x: torch.topk(x, k)[0],
        passes=2,
        tolerance=0.05,  # PyTorch breaks the odd tie another way.
    )


def workloads() -> Iterator[Workload]:
    yield from map(
        sparse_cross_entropy,
        [
            (4096, 1000),
            (512, 32000),
            (3000, 1203),
            (128, 50257),
            (256, 1000),
            (8192, 100),
            (16384, 10),
        ],
    )
    shapes = [(4096, 1000), (256, 32000), (16384, 128), (16384, 17)]
    yield from map(_dense_cross_entropy, shapes)
    yield from (softmax("Softmax", "softmax", shape) for shape in shapes)
    yield from (softmax("Log-softmax", "log_softmax", shape) for shape in shapes)
    yield from map(top_k, (16, 5, 50, 2), [(512, 8192), (1024, 1000), (32, 50257), (8192, 17)])
