"""Cross-entropy."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.workload import Shape, Workload, dimensions
from tfgrads import nn


def sparse_cross_entropy(shape: Shape) -> Workload:
    labels = np.random.default_rng(0).integers(0, shape[1], shape[0])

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
            x, torch.from_numpy(labels), reduction="none"
        ),
        passes=3,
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
