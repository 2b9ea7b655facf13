import numpy as np

from tests.cases.case import Case, sample


def blank_first(tf, inputs, labels_values, **others):
    """TensorFlow has CTCLossV2 only on a GPU."""
    inputs = tf.roll(inputs, -1, 2)
    loss, gradient = tf.raw_ops.CTCLoss(inputs=inputs, labels_values=labels_values - 1, **others)
    return loss, tf.roll(gradient, 1, 2)


LABELS = {
    "labels_indices": np.int64([[0, 0], [0, 1], [0, 2], [1, 0]]),
    "labels_values": np.int32([1, 1, 2, 2]),
    "sequence_length": np.int32([5, 3]),
}
EMPTY = {
    "inputs": np.zeros((5, 0, 4)),
    "labels_indices": np.zeros((0, 2), np.int64),
    "labels_values": np.int32([]),
    "sequence_length": np.int32([]),
}
LOGITS = {"inputs": sample(5, 2, 4)}

CASES = [
    Case("CTCLoss", LOGITS | LABELS, smooth=(0,), empty=EMPTY),
    Case(
        "CTCLossV2",
        LOGITS | LABELS | {"ctc_merge_repeated": False},
        oracle=blank_first,
        smooth=(0,),
        empty=EMPTY,
    ),
    Case(
        "CTCGreedyDecoder",
        LOGITS | {"sequence_length": np.int32([5, 3]), "blank_index": 1},
        fixed=("inputs",),
        differentiable=False,
    ),
]
