import numpy as np

from tests.cases.case import Case, sample

_NO_IDS = np.zeros(0, np.int32)
_LOOKUP = {"indices": np.int32([3, 0, 3, 1, 3]), "segment_ids": np.int32([0, 0, 2, 2, 2])}
_NO_LOOKUP = {"indices": _NO_IDS, "segment_ids": _NO_IDS}


def _sorted(kind):
    args = {"data": sample(6, 2), "segment_ids": np.int32([0, 0, 0, 2, 3, 3])}
    return Case(f"Segment{kind}", args, empty={"data": np.zeros((0, 2)), "segment_ids": _NO_IDS})


def _unsorted(kind):
    ids = np.int32([[2, 0, -1], [0, 1, 0]])
    args = {"data": sample(2, 3, 2), "segment_ids": ids, "num_segments": 3}
    empty = {"data": np.zeros((0, 2)), "segment_ids": _NO_IDS}
    return Case(f"UnsortedSegment{kind}", args, empty=empty)


def _sparse(kind):
    op, args = f"SparseSegment{kind}", {"data": sample(4, 2), **_LOOKUP}

    def transpose_of_forward(tf, grad, indices, segment_ids, output_dim0):
        """TensorFlow's Grad op has no gradient, so it borrows its forward op's."""

        @tf.custom_gradient
        def backward(grad):
            lookup = {"indices": indices, "segment_ids": segment_ids}
            result = getattr(tf.raw_ops, f"{op}Grad")(grad=grad, output_dim0=output_dim0, **lookup)
            return result, lambda data: getattr(tf.raw_ops, op)(data=data, **lookup)

        return backward(grad)

    return [
        Case(op, args, empty=_NO_LOOKUP),
        Case(
            f"{op}WithNumSegments",
            args | {"num_segments": 4, "sparse_gradient": kind == "Mean"},
            empty=_NO_LOOKUP | {"data": np.zeros((0, 2))},
        ),
        Case(
            f"{op}Grad",
            {"grad": sample(3, 2), **_LOOKUP, "output_dim0": 5},
            oracle=transpose_of_forward,
            empty=_NO_LOOKUP,
        ),
    ]


CASES = [
    *map(_sorted, ("Sum", "Mean", "Prod", "Max", "Min")),
    *map(_unsorted, ("Sum", "Prod", "Max", "Min")),
    *(case for kind in ("Sum", "Mean", "SqrtN") for case in _sparse(kind)),
    Case(
        "UnsortedSegmentProd",
        {
            "data": np.array([2.0, 0, 0, 3, 0, 1.5]),
            "segment_ids": np.int32([0, 1, 0, 0, 1, 1]),
            "num_segments": 2,
        },
        "zeros",
    ),
]
