import numpy as np

from tests.cases.case import Case, sample


def on_stored_logits(tf, inputs, weights, biases, labels, reduction="none", **options):
    logits = tf.matmul(inputs, weights, transpose_b=True) + biases
    if cap := options.get("soft_cap"):
        logits = cap * tf.tanh(logits / cap)
    share, classes = options.get("label_smoothing", 0), len(weights)
    target = (1 - share) * tf.one_hot(labels, classes) + share / classes
    losses = tf.nn.softmax_cross_entropy_with_logits(target, logits)
    losses += options.get("z_loss", 0) * tf.reduce_logsumexp(logits, -1) ** 2
    return tf.reduce_mean(losses[labels >= 0]) if reduction == "mean" else losses


LAYER = {"inputs": sample(4, 3), "weights": sample(9, 3), "biases": sample(9)}
OPTIONS = {"label_smoothing": 0.25, "z_loss": 0.125, "soft_cap": 3.0, "ignore_index": -1}

CASES = [
    Case(
        "LinearCrossEntropy",
        LAYER | {"labels": np.int32([0, 8, 5, 5])},
        oracle=on_stored_logits,
        empty={"inputs": np.zeros((0, 3)), "labels": np.int32([])},
        wide_output=True,
    ),
    Case(
        "LinearCrossEntropy",
        LAYER | OPTIONS | {"labels": np.int32([0, 8, -1, 5]), "reduction": "mean"},
        "options",
        oracle=on_stored_logits,
    ),
    Case(
        "SparseSoftmaxCrossEntropyWithLogits",
        {"features": sample(4, 37), "labels": np.int32([0, 36, 5, 16])},
        empty={"features": np.zeros((0, 37)), "labels": np.int32([])},
    ),
]
