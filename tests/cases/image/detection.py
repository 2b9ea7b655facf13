import numpy as np

import tfgrads
from tests.cases.case import Case, sample

_BOXES = np.array(
    [[0, 0, 4, 4], [4.25, 4.5, 0.5, 0.25], [3, 3, 6, 7], [1, 1.5, 5, 3.5], [8, 8, 9, 9]]
)
_SCORES = np.array([0.5, 0.875, 0.75, 0.625, 0.125])
_ARGS = {"boxes": _BOXES, "scores": _SCORES, "max_output_size": 4, "iou_threshold": 0.4}
_PADDED = _ARGS | {"score_threshold": 0.2, "pad_to_max_output_size": True}


def _sized(op, size, **args):
    """The floats are traced, so our op is told its length."""

    def call(ops, **args):
        return getattr(ops, op)(**args, **{"size": size} if ops is tfgrads.raw_ops else {})

    return Case(op, args, call=call, differentiable=False)


# TensorFlow has no gradients for these. test_suppression.py checks ours.
CASES = [
    _sized("NonMaxSuppression", 4, **_ARGS),
    _sized("NonMaxSuppressionV2", 4, **_ARGS),
    _sized("NonMaxSuppressionV3", 3, **_ARGS, score_threshold=0.2),
    _sized(
        "NonMaxSuppressionWithOverlaps",
        2,
        overlaps=sample(5, 5),
        scores=_SCORES,
        max_output_size=2,
        overlap_threshold=0.5,
        score_threshold=0.0,
    ),
    Case("NonMaxSuppressionV4", _PADDED, differentiable=False),
    Case("NonMaxSuppressionV5", _PADDED | {"soft_nms_sigma": 0.25}, differentiable=False),
    Case(
        "CombinedNonMaxSuppression",
        {
            "boxes": sample(2, 6, 1, 4),
            "scores": sample(2, 6, 3),
            "max_output_size_per_class": 2,
            "max_total_size": 7,
            "iou_threshold": 0.1,
            "score_threshold": 0.2,
        },
        differentiable=False,
    ),
]
