import numpy as np

from tests.cases.case import Case, sample

_LAST = {"value": sample(2, 4, 3), "bias": sample(3)}
_NONE = np.zeros((0, 4, 3))

CASES = [
    Case("BiasAdd", _LAST, empty={"value": _NONE}),
    Case(
        "BiasAdd",
        {"value": sample(2, 3, 2, 2, 4), "bias": sample(3), "data_format": "NCHW"},
        "NCHW",
    ),
    Case("BiasAddV1", _LAST, empty={"value": _NONE}),
    Case("BiasAddGrad", {"out_backprop": sample(2, 4, 19)}, empty={"out_backprop": _NONE}),
    Case("BiasAddGrad", {"out_backprop": sample(2, 3, 19), "data_format": "NCHW"}, "NCHW"),
]
