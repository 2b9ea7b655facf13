import numpy as np

from tests.cases.case import Case, sample

_ROWS = {"input": sample(3, 7)}
_TARGETS = np.int32([0, 3, 6, 7, -1])
_NONE = {"input": np.zeros((0, 7))}


def _isotonic_regression(raw_ops, input):
    return raw_ops.IsotonicRegression(input=input, output_dtype=input.dtype)


CASES = [
    # TensorFlow cannot run TopK any more.
    Case("TopK", _ROWS | {"k": 3}, oracle=lambda tf, **args: tf.nn.top_k(**args), empty=_NONE),
    Case("TopKV2", _ROWS | {"k": 3}, empty=_NONE),
    Case("ApproxTopK", _ROWS | {"k": 3}, empty=_NONE),
    *(
        Case(op, {"predictions": sample(5, 7), "targets": _TARGETS, "k": 4}, differentiable=False)
        for op in ("InTopK", "InTopKV2")
    ),
    Case("NthElement", _ROWS | {"n": 2}, empty=_NONE),
    Case("IsotonicRegression", _ROWS, call=_isotonic_regression, empty=_NONE),
]
