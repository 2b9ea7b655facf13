from itertools import pairwise

import numpy as np

from tests.cases.case import Case, sample

_VALUE, _NONE = sample(2, 7, 5, 3), np.zeros((0, 7, 5, 3))
_SEEDED = {"value": _VALUE, "deterministic": True, "seed": 3, "seed2": 4}
_OVERLAPPING = _SEEDED | {"pooling_ratio": [1, 1.44, 1.6, 1], "overlapping": True}
_PSEUDO_RANDOM = _SEEDED | {"pooling_ratio": [1, 3.2, 1, 1], "pseudo_random": True}
_ROWS, _COLUMNS = [0, 1, 5, 7], [0, 3, 5]
_GIVEN = {
    "out_backprop": sample(2, 3, 2, 3),
    "row_pooling_sequence": np.int64(_ROWS),
    "col_pooling_sequence": np.int64(_COLUMNS),
    "overlapping": True,
}
_NO_BACKPROP = {"out_backprop": np.zeros((0, 3, 2, 3))}


def _pooled_gradient(tf, reduce, x, grad):
    """TensorFlow cannot differentiate these Grad ops, so this pools by slicing."""
    x = tf.convert_to_tensor(x)
    with tf.GradientTape() as tape:
        tape.watch(x)
        rows = [
            [reduce(x[:, a : b + 1, c : d + 1], (1, 2)) for c, d in pairwise(_COLUMNS)]
            for a, b in pairwise(_ROWS)
        ]
        pooled = tf.stack([tf.stack(row, 1) for row in rows], 1)
    return tape.gradient(pooled, x, grad)


CASES = [
    Case("FractionalMaxPool", _OVERLAPPING, empty={"value": _NONE}),
    Case("FractionalMaxPool", _PSEUDO_RANDOM, "pseudo"),
    Case("FractionalAvgPool", _OVERLAPPING, empty={"value": _NONE}),
    Case("FractionalAvgPool", _PSEUDO_RANDOM, "pseudo"),
    Case(
        "FractionalMaxPoolGrad",
        _GIVEN | {"orig_input": _VALUE, "orig_output": np.zeros((2, 3, 2, 3))},
        oracle=lambda tf, orig_input, out_backprop, **_: _pooled_gradient(
            tf, tf.reduce_max, tf.stop_gradient(orig_input), out_backprop
        ),
        fixed=("orig_output",),
        empty=_NO_BACKPROP | {"orig_input": _NONE, "orig_output": np.zeros((0, 3, 2, 3))},
    ),
    Case(
        "FractionalAvgPoolGrad",
        _GIVEN | {"orig_input_tensor_shape": _VALUE.shape},
        oracle=lambda tf, out_backprop, **_: _pooled_gradient(
            tf, tf.reduce_mean, tf.zeros(_VALUE.shape), out_backprop
        ),
        empty=_NO_BACKPROP | {"orig_input_tensor_shape": _NONE.shape},
    ),
]
