"""One call of each op family, beside the same formula in NumPy."""

from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import jax
import numpy as np

from tfgrads import nn

_IMAGE, _VECTOR = (4, 13, 9, 40), (40,)
_LABELS = np.arange(64) * 7 % 100
# TensorFlow's regions for this image at ratio 1.44 with seed 5.
_ROWS, _COLUMNS = (0, 1, 2, 4, 6, 7, 8, 9, 11, 13), (0, 1, 3, 4, 6, 7, 9)


class Check(NamedTuple):
    family: str
    shapes: Sequence[tuple[int, ...]]
    function: Callable[..., jax.Array]
    reference: Callable[..., np.ndarray]


def _batch_norm(x: np.ndarray, scale: np.ndarray, offset: np.ndarray) -> np.ndarray:
    return (x - x.mean((0, 1, 2))) / np.sqrt(x.var((0, 1, 2)) + 1e-3) * scale + offset


def _log_softmax(x: np.ndarray) -> np.ndarray:
    return x - np.log(np.exp(x).sum(-1, keepdims=True))


def _fractional_pool(x: np.ndarray, reduce: Callable[..., np.ndarray]) -> np.ndarray:
    x = np.stack([reduce(x[:, a : b + 1], 1) for a, b in pairwise(_ROWS)], 1)
    return np.stack([reduce(x[:, :, a : b + 1], 2) for a, b in pairwise(_COLUMNS)], 2)


CHECKS = [
    Check(
        "batch norm",
        [_IMAGE, _VECTOR, _VECTOR],
        lambda *args: nn.fused_batch_norm(*args)[0],
        _batch_norm,
    ),
    Check("bias add", [_IMAGE, _VECTOR], nn.bias_add, np.add),
    Check(
        "sparse cross-entropy",
        [(64, 100)],
        lambda x: nn.sparse_softmax_cross_entropy_with_logits(_LABELS, x),
        lambda x: -_log_softmax(x)[np.arange(64), _LABELS],
    ),
    Check(
        "fractional max pool",
        [_IMAGE],
        lambda x: nn.fractional_max_pool(x, 1.44, overlapping=True, seed=5)[0],
        lambda x: _fractional_pool(x, np.max),
    ),
    Check(
        "fractional average pool",
        [_IMAGE],
        lambda x: nn.fractional_avg_pool(x, 1.44, overlapping=True, seed=5)[0],
        lambda x: _fractional_pool(x, np.mean),
    ),
]
