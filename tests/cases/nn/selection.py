import numpy as np

from tests.cases.case import Case, sample

_ROWS = {"input": sample(3, 7)}
_NONE = {"input": np.zeros((0, 7))}


def _isotonic_regression(raw_ops, input):
    return raw_ops.IsotonicRegression(input=input, output_dtype=input.dtype)


CASES = [
    # TensorFlow cannot run TopK any more.
    Case("TopK", _ROWS | {"k": 3}, oracle=lambda tf, **args: tf.nn.top_k(**args), empty=_NONE),
    Case("TopKV2", _ROWS | {"k": 3}, empty=_NONE),
    Case("ApproxTopK", _ROWS | {"k": 3}, empty=_NONE),
    Case("NthElement", _ROWS | {"n": 2}, empty=_NONE),
    Case("IsotonicRegression", _ROWS, call=_isotonic_regression, empty=_NONE),
]
