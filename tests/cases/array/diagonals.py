import numpy as np

from tests.cases.case import Case, sample

_MATRICES, _NO_MATRICES = {"input": sample(2, 3, 4)}, {"input": np.zeros((0, 3, 4))}
_MAIN, _NO_MAIN = {"diagonal": sample(2, 3)}, {"diagonal": np.zeros((0, 3))}
_BAND, _NO_BAND = {"diagonal": sample(2, 4, 3), "k": (-1, 2)}, {"diagonal": np.zeros((0, 4, 3))}
_SIZES = {"num_rows": 3, "num_cols": 4, "padding_value": 0.5}
_PART = _MATRICES | {"k": (-1, 2), "padding_value": 0.5}


def _left_aligned(op_type):
    """TensorFlow's gradients of the V2 ops use V3's default alignment, which is not theirs."""
    return lambda tf, **args: getattr(tf.raw_ops, op_type)(**args, align="LEFT_LEFT")


CASES = [
    Case("Diag", _MAIN, empty=_NO_MAIN),
    Case("DiagPart", {"input": sample(2, 3, 2, 3)}, empty={"input": np.zeros((0, 0))}),
    Case("MatrixBandPart", _MATRICES | {"num_lower": 1, "num_upper": 0}, empty=_NO_MATRICES),
    Case("MatrixDiag", _MAIN, empty=_NO_MAIN),
    Case("MatrixDiagV2", _BAND | _SIZES, oracle=_left_aligned("MatrixDiagV3"), empty=_NO_BAND),
    Case("MatrixDiagV3", _BAND | _SIZES, empty=_NO_BAND),
    Case("MatrixDiagV3", _MAIN | _SIZES | {"k": -1, "num_rows": -1}, "below"),
    Case("MatrixDiagPart", _MATRICES, empty={"input": np.zeros((2, 0, 4))}),
    Case("MatrixDiagPartV2", _PART, oracle=_left_aligned("MatrixDiagPartV3"), empty=_NO_MATRICES),
    Case("MatrixDiagPartV3", _PART | {"align": "LEFT_RIGHT"}, empty=_NO_MATRICES),
    Case("MatrixSetDiag", _MATRICES | _MAIN, empty=_NO_MATRICES | _NO_MAIN),
    Case(
        "MatrixSetDiagV2",
        _MATRICES | _BAND,
        oracle=_left_aligned("MatrixSetDiagV3"),
        empty=_NO_MATRICES | _NO_BAND,
    ),
    Case("MatrixSetDiagV3", _MATRICES | _BAND, empty=_NO_MATRICES | _NO_BAND),
]
