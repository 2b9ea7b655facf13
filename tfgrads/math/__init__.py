"""The functions of `tf.math`."""

from tfgrads._ops.math.squared_difference import squared_difference
from tfgrads._ops.nn.activations import softplus, softsign
from tfgrads._ops.nn.l2 import l2_normalize
from tfgrads._ops.nn.softmax import log_softmax, softmax
from tfgrads._ops.nn.top_k import approx_max_k, approx_min_k, top_k

__all__ = [
    "approx_max_k",
    "approx_min_k",
    "l2_normalize",
    "log_softmax",
    "softmax",
    "softplus",
    "softsign",
    "squared_difference",
    "top_k",
]
