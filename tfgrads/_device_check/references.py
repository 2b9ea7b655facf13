"""One call of each op family, beside the same formula in NumPy."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

import tfgrads
from tfgrads import nn

_IMAGE, _VECTOR = (4, 13, 9, 40), (40,)
_LABELS = np.arange(64) * 7 % 100
# TensorFlow's regions for this image at ratio 1.44 with seed 5.
_ROWS, _COLUMNS = (0, 1, 2, 4, 6, 7, 8, 9, 11, 13), (0, 1, 3, 4, 6, 7, 9)
# For ops with a transcendental function. A TPU v5e's log may be off by 4,000 units, or 5e-4.
_APPROXIMATE = 2e-3
_erfc = np.vectorize(math.erfc)


class Check(NamedTuple):
    """A function and its formula. They get normal arrays, the first of them through `prepare`.

    The tolerance is relative to the largest entry.
    """

    family: str
    shapes: Sequence[tuple[int, ...]]
    function: Callable[..., jax.Array]
    reference: Callable[..., np.ndarray]
    tolerance: float = 2e-5
    prepare: Callable[[np.ndarray], np.ndarray] = np.asarray


def _batch_norm(x: np.ndarray, scale: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return (x - x.mean((0, 1, 2))) / np.sqrt(x.var((0, 1, 2)) + 1e-3) * scale + offset


def _log_softmax(x: np.ndarray) -> np.ndarray:
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def _first_max(x: np.ndarray, axis: int) -> np.ndarray:
    """For whole numbers. It keeps to the first maximum under a small step, as a gradient does."""
    return np.take_along_axis(x, x.round().argmax(axis, keepdims=True), axis).squeeze(axis)


def _fractional_pool(x: np.ndarray, reduce: Callable[..., np.ndarray]) -> np.ndarray:
    x = np.stack([reduce(x[:, :, a : b + 1], 2) for a, b in pairwise(_COLUMNS)], 2)
    return np.stack([reduce(x[:, a : b + 1], 1) for a, b in pairwise(_ROWS)], 1)


def _windows(x: np.ndarray, size: int = 3) -> np.ndarray:
    """Every second square window, on two new last axes."""
    return sliding_window_view(x, (size, size), (1, 2))[:, ::2, ::2]


def _lrn(x: np.ndarray) -> np.ndarray:
    squares = np.pad(x * x, [(0, 0)] * 3 + [(2, 2)])
    return x / np.sqrt(1 + sliding_window_view(squares, 5, -1).sum(-1))


CHECKS = [
    Check(
        "batch norm",
        [_IMAGE, _VECTOR, _VECTOR],
        lambda *args: nn.fused_batch_norm(*args)[0],
        _batch_norm,
    ),
    Check(
        "batch norm, far from zero",
        [_IMAGE, _VECTOR, _VECTOR],
        lambda *args: nn.fused_batch_norm(*args)[0],
        _batch_norm,
        prepare=lambda x: x + 30,
    ),
    Check("bias add", [_IMAGE, _VECTOR], nn.bias_add, np.add),
    Check(
        "sparse cross-entropy",
        [(64, 100)],
        lambda x: nn.sparse_softmax_cross_entropy_with_logits(_LABELS, x),
        lambda x: -_log_softmax(x)[np.arange(64), _LABELS],
        _APPROXIMATE,
    ),
    Check(
        "fractional max pool",
        [_IMAGE],
        lambda x: nn.fractional_max_pool(x, 1.44, overlapping=True, seed=5)[0],
        lambda x: _fractional_pool(x, _first_max),
        prepare=np.round,
    ),
    Check(
        "fractional average pool",
        [_IMAGE],
        lambda x: nn.fractional_avg_pool(x, 1.44, overlapping=True, seed=5)[0],
        lambda x: _fractional_pool(x, np.mean),
    ),
    Check(
        "convolution",
        [_IMAGE, (3, 3, 40, 24)],
        lambda x, w: nn.conv2d(x, w, 2, "VALID"),
        lambda x, w: np.einsum("nyxcij,ijco->nyxo", _windows(x), w),
    ),
    Check(
        "depthwise convolution",
        [_IMAGE, (3, 3, 40, 1)],
        lambda x, w: nn.depthwise_conv2d(x, w, [1, 2, 2, 1], "VALID"),
        lambda x, w: np.einsum("nyxcij,ijco->nyxc", _windows(x), w),
    ),
    Check(
        "max pool 3x3",
        [_IMAGE],
        lambda x: nn.max_pool2d(x, 3, 2, "VALID"),
        lambda x: _first_max(_first_max(_windows(x), -1), -1),
        prepare=np.round,
    ),
    Check(
        "max pool 2x2",
        [(4, 12, 10, 40)],
        lambda x: nn.max_pool2d(x, 2, 2, "VALID"),
        lambda x: _first_max(_first_max(_windows(x, 2), -1), -1),
        prepare=np.round,
    ),
    Check(
        "average pool",
        [_IMAGE],
        lambda x: nn.avg_pool2d(x, 3, 2, "VALID"),
        lambda x: _windows(x).mean((-2, -1)),
    ),
    Check(
        "activations",
        [_IMAGE],
        lambda x: nn.relu(x) + nn.softplus(x),
        lambda x: np.maximum(x, 0) + np.logaddexp(x, 0),
        _APPROXIMATE,
    ),
    Check("GELU", [(500,)], nn.gelu, lambda x: x * _erfc(-x / math.sqrt(2)) / 2, _APPROXIMATE),
    Check("softmax", [(64, 100)], nn.softmax, lambda x: np.exp(_log_softmax(x)), _APPROXIMATE),
    Check("log-softmax", [(64, 100)], nn.log_softmax, _log_softmax, _APPROXIMATE),
    Check("local response norm", [_IMAGE], lambda x: nn.lrn(x, 2), _lrn),
    Check("top-k", [(16, 1000)], lambda x: nn.top_k(x, 5)[0], lambda x: -np.sort(-x)[:, :5]),
    Check("gather", [(200, 8)], lambda x: nn.embedding_lookup(x, _LABELS), lambda x: x[_LABELS]),
    Check(
        "elementwise math",
        [(64, 100), (100,)],
        lambda x, y: tfgrads.maximum(tfgrads.tanh(x), tfgrads.exp(y)),
        lambda x, y: np.maximum(np.tanh(x), np.exp(y)),
        _APPROXIMATE,
    ),
    Check("special functions", [(500,)], tfgrads.math.erfc, _erfc, _APPROXIMATE),
    Check(
        "products and reductions",
        [(64, 100), (100, 8)],
        lambda x, w: tfgrads.cumsum(tfgrads.norm(tfgrads.matmul(x, w), axis=1)),
        lambda x, w: np.cumsum(np.linalg.norm(x @ w, axis=1)),
    ),
    Check(
        "segments and scatters",
        [(64, 8)],
        lambda x: (
            tfgrads.math.unsorted_segment_sum(x, _LABELS % 5, 5)
            + tfgrads.scatter_nd(_LABELS[:, None] % 5, x, (5, 8))
        ),
        lambda x: 2 * np.eye(5)[_LABELS % 5].T @ x,
    ),
    Check(
        "array layout",
        [(6, 5)],
        lambda x: tfgrads.tile(tfgrads.pad(x, [(1, 2), (0, 3)], "REFLECT"), (2, 1)),
        lambda x: np.tile(np.pad(x, [(1, 2), (0, 3)], "reflect"), (2, 1)),
    ),
    Check(
        "image resizing",
        [(2, 8, 6, 3)],
        lambda x: tfgrads.image.resize(x, (4, 3)),
        lambda x: x.reshape(2, 4, 2, 3, 2, 3).mean((2, 4)),
    ),
]
