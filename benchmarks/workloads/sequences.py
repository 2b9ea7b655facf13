"""The CTC loss. TensorFlow enters with sparse labels, which reach its C++ kernel."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from benchmarks.workload import Shape, Workload, dimensions
from tfgrads import nn


def ctc(shape: Shape, width: int) -> Workload:
    """Logits of [time, batch, classes]. Examples fill three quarters of the padding, or more."""
    (time, batch, classes), rng = shape, np.random.default_rng(0)
    blank = classes - 1  # With any other, TensorFlow would have to move the logits.
    labels = rng.integers(0, blank, (batch, width), np.int32)
    lengths, frames = (rng.integers(3 * n // 4, n + 1, batch, np.int32) for n in (width, time))
    is_label = np.arange(width) < lengths[:, None]

    def in_optax(logits: Any) -> Any:
        import optax

        paddings = np.float32(np.arange(time) >= frames[:, None]), np.float32(~is_label)
        by_example = logits.swapaxes(0, 1)
        return optax.ctc_loss(by_example, paddings[0], labels, paddings[1], blank_id=blank)

    def in_tensorflow(tf: Any, logits: Any) -> Any:
        sparse = tf.SparseTensor(np.argwhere(is_label), labels[is_label], labels.shape)
        return tf.compat.v1.nn.ctc_loss(sparse, logits, frames)

    return Workload(
        "CTC loss",
        f"{dimensions(shape)}, {width} labels",
        [shape],
        ours=lambda x: nn.ctc_loss(labels, x, lengths, frames, blank_index=blank),
        plain=in_optax,
        tensorflow=in_tensorflow,
        passes=3,
        tolerance=max(1e-3, 5e-6 * time),  # The peers' gradients lose digits with the length.
    )


def workloads() -> Iterator[Workload]:
    yield ctc((500, 32, 32), 100)  # Speech, by characters.
    yield ctc((2000, 8, 32), 300)
    yield ctc((200, 32, 1024), 40)  # Speech, by word pieces.
    yield ctc((32, 256, 37), 10)  # Words in images.
    yield ctc((500, 1, 32), 100)
