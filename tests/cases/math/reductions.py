import numpy as np

from tests.cases.case import Case, sample


def _reduction(op):
    args = {"input": sample(2, 3, 2), "axis": [0, -1]}
    return Case(op, args, empty={"input": np.zeros((2, 0, 2))})


def _kept(op):
    return Case(op, {"input": sample(2, 3), "axis": 1, "keep_dims": True}, "kept")


def _scan(op, label="", call=None, **flags):
    args = {"x": sample(2, 4), "axis": -1, **flags}
    return Case(op, args, label, call, empty={"x": np.zeros((2, 0))})


def _without_the_empty_sum(raw_ops, **args):
    return raw_ops.CumulativeLogsumexp(**args)[:, :-1]


CASES = [
    *map(_reduction, ("Sum", "Mean", "Prod", "Max", "Min", "EuclideanNorm")),
    *map(_kept, ("Mean", "Max", "EuclideanNorm")),
    Case("Prod", {"input": np.array([[2.0, 0, 3], [0, 1.5, 0]]), "axis": 1}, "zeros"),
    Case("All", {"input": sample(4, 2) > -1, "axis": 1}, differentiable=False),
    Case("Any", {"input": sample(4, 2) > 1, "axis": [0], "keep_dims": True}, differentiable=False),
    Case("ArgMax", {"input": sample(3, 4), "dimension": -1}, differentiable=False),
    Case("ArgMin", {"input": sample(3, 4), "dimension": 0}, differentiable=False),
    *map(_scan, ("Cumsum", "Cumprod", "CumulativeLogsumexp")),
    _scan("Cumsum", "exclusive-reverse", exclusive=True, reverse=True),
    Case("Cumprod", {"x": np.array([2.0, 0, 3, 0, 1]), "axis": 0, "exclusive": True}, "zeros"),
    _scan(
        "CumulativeLogsumexp",
        "exclusive-reverse",
        _without_the_empty_sum,
        exclusive=True,
        reverse=True,
    ),
]
