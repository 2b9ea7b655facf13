import numpy as np

from tests.cases.case import Case, sample

_BINS = np.int32([[1, 4, 1], [0, 9, 3]])


def _accumulate(ops, a, b):
    return ops.AccumulateNV2(inputs=[a, b, a], shape=[None])


def _segment_sum(tf, arr, size, weights):
    """TensorFlow's op has no gradient."""
    return tf.math.unsorted_segment_sum(weights, np.where(arr < size, arr, -1), size)


_SORTED = {"sorted_inputs": np.int32([[1, 3, 3, 8], [0, 0, 2, 5]]), "values": _BINS}

CASES = [
    Case("LowerBound", _SORTED, differentiable=False),
    Case("UpperBound", _SORTED, differentiable=False),
    Case("PopulationCount", {"x": np.int16([0, 7, -1, -300])}, differentiable=False),
    Case(
        "AccumulateNV2",
        {"a": sample(3), "b": sample(3, seed=1)},
        call=_accumulate,
        oracle=lambda tf, a, b: tf.math.accumulate_n([a, b, a]),
        empty={"a": np.zeros(0), "b": np.zeros(0)},
    ),
    Case(
        "Bincount",
        {"arr": _BINS, "size": 5, "weights": sample(2, 3)},
        oracle=_segment_sum,
        empty={"arr": np.int32([]), "weights": np.zeros(0)},
    ),
    Case(
        "Bincount",
        {"arr": _BINS, "size": 5, "weights": np.int32([])},
        "counts",
        differentiable=False,
    ),
    Case(
        "DenseBincount", {"input": _BINS, "size": 5, "weights": sample(2, 3)}, differentiable=False
    ),
    Case(
        "HistogramFixedWidth",
        {"values": sample(4, 9), "value_range": np.array([-1, 1.5]), "nbins": 6},
        differentiable=False,
    ),
    Case(
        "Bucketize",
        {"input": np.array([[-3, 0.1, 1], [np.nan, 0, 7]]), "boundaries": [0, 0.1, 0.1, 2]},
        differentiable=False,
    ),
]
