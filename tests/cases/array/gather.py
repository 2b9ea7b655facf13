import numpy as np

from tests.cases.case import Case, sample

_INDICES = np.int32([[2, 0, 2], [1, 1, 3]])
_ROWS = {"params": sample(4, 3), "indices": _INDICES}
_NONE = {"indices": np.int32([])}

CASES = [
    Case("Gather", _ROWS, empty=_NONE),
    Case("GatherV2", _ROWS | {"params": sample(3, 4, 2), "axis": -2}, empty=_NONE),
    Case("GatherV2", _ROWS | {"params": sample(2, 3, 4, 2), "axis": 2, "batch_dims": 1}, "batch"),
]
