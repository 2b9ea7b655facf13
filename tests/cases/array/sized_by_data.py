import numpy as np

from tests.cases.case import Case, sample

_X = np.int32([4, -1, 4, 7, 0, -1, 4])
_COLUMNS = np.int32([[1, 2, 1, 1, 2], [5, 5, 6, 5, 5]])


def _values(op, **args):
    return Case(op, args, differentiable=False)


def _stitch(ops, first, second, indices):
    return ops.ParallelDynamicStitch(indices=indices, data=[first, second])


def _zeros(tf, shape, dtype):
    return tf.raw_ops.Empty(shape=shape, dtype=dtype, init=True)


def _identity(tf, x):
    return tf.identity(x)


CASES = [
    # Integers, since a traced input would need size=. test_sets.py has floats and gradients.
    _values("Unique", x=_X),
    _values("UniqueWithCounts", x=_X),
    _values("UniqueV2", x=_COLUMNS, axis=[1]),
    _values("UniqueWithCountsV2", x=_COLUMNS.T, axis=[0]),
    _values("ListDiff", x=_X, y=np.int32([7, 9, -1])),
    *[_values(op, x=_X, i=[5, 0, 5], v=_X[:3] * 3) for op in ("InplaceUpdate", "InplaceAdd")],
    Case("Empty", {"shape": [2, 3], "dtype": np.uint8}, oracle=_zeros, differentiable=False),
    Case("DeepCopy", {"x": sample(2)}, oracle=_identity, empty={"x": np.zeros(0)}),
    Case(
        "DynamicPartition",
        {"data": sample(2, 2, 3), "partitions": np.int32([[2, 0], [2, 2]]), "num_partitions": 3},
        empty={"data": np.zeros((0, 3)), "partitions": np.int32([])},
    ),
    Case(
        "ParallelDynamicStitch",
        {"first": sample(2, 3), "second": sample(3), "indices": [[2, 0], 1]},
        call=_stitch,
        empty={"first": np.zeros((0, 3)), "indices": [np.int32([]), 0]},
    ),
]
