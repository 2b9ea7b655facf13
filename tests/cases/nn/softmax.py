import numpy as np

from tests.cases.case import Case, sample

_LOGITS = sample(3, 5)
_LOGITS[0] = [1.75, -1.5, -1, -0.5, -2]  # One class dominates.
_LABELS = np.array([[0, 8, 0, 0, 0], [1, 2, 3, 0, 2], [4, 1, 1, 1, 1]]) / 8
_NONE = np.zeros((0, 5))


def _cross_entropy(tf, features, labels):
    """TensorFlow's op leaves out a second derivative, and does not sum broadcast gradients."""
    loss = -tf.reduce_sum(labels * tf.nn.log_softmax(features), -1)
    return loss, tf.nn.softmax(features) - labels


CASES = [
    Case("Softmax", {"logits": _LOGITS}, empty={"logits": _NONE}),
    Case("LogSoftmax", {"logits": _LOGITS}, empty={"logits": _NONE}),
    Case(
        "SoftmaxCrossEntropyWithLogits",
        {"features": _LOGITS, "labels": _LABELS},
        smooth=(0,),
        empty={"features": _NONE, "labels": _NONE},
    ),
    Case(
        "SoftmaxCrossEntropyWithLogits",
        {"features": _LOGITS[:1], "labels": _LABELS},
        "broadcast",
        oracle=_cross_entropy,
    ),
]
