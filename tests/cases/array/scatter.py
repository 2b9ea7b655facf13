import numpy as np

from tests.cases.case import Case, sample

_REPEATED = np.int32([[[2, 0], [1, 1]], [[2, 0], [0, 1]]])
_DISTINCT = np.int32([[[2, 0], [1, 1]], [[0, 0], [0, 1]]])
_INTO = {"indices": _REPEATED, "updates": sample(2, 2, 3, seed=1) * 0.75}
_TENSOR = {"tensor": sample(3, 2, 3)} | _INTO
_NO_INDICES = {"indices": np.zeros((0, 2), np.int32)}
_NONE = _NO_INDICES | {"updates": np.zeros((0, 3))}
_IGNORED = {"indices": np.int32([[0, 1], [0, 2], [-1, 0]]), "bad_indices_policy": "IGNORE"}


def _stitch(ops, first, second, indices):
    return ops.DynamicStitch(indices=indices, data=[first, second])


CASES = [
    Case("GatherNd", {"params": sample(3, 2, 3), "indices": _REPEATED}, empty=_NO_INDICES),
    Case("GatherNd", {"params": sample(3, 2, 3)} | _IGNORED, "ignore"),
    Case("ScatterNd", _INTO | {"shape": [3, 2, 3]}, empty=_NONE),
    Case("ScatterNdNonAliasingAdd", {"input": sample(3, 2, 3)} | _INTO, empty=_NONE),
    *(Case(f"TensorScatter{kind}", _TENSOR, empty=_NONE) for kind in ("Add", "Sub", "Max", "Min")),
    Case("TensorScatterMax", _TENSOR | _IGNORED | {"updates": sample(3, 3)}, "ignore"),
    Case("TensorScatterUpdate", _TENSOR | {"indices": _DISTINCT}, empty=_NONE),
    Case("TensorScatterUpdate", _TENSOR, "repeated", true_derivative=False),
    Case(
        "DynamicStitch",
        {"first": sample(2, 2, 3), "second": sample(3), "indices": [[[4, 0], [2, 0]], 2]},
        call=_stitch,
        empty={"first": np.zeros((0, 3)), "indices": [np.int32([]), 2]},
    ),
]
