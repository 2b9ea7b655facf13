from tfgrads._ops.nn.activations import crelu_v1 as crelu
from tfgrads._ops.nn.dense_cross_entropy import (
    softmax_cross_entropy_with_logits_v1 as softmax_cross_entropy_with_logits,
)
from tfgrads._ops.nn.dense_cross_entropy import softmax_cross_entropy_with_logits_v2
from tfgrads._ops.nn.dense_layers import relu_layer, xw_plus_b
from tfgrads._ops.nn.dropout import dropout_v1 as dropout
from tfgrads._ops.nn.global_normalization import (
    batch_norm_with_global_normalization_v1 as batch_norm_with_global_normalization,
)
from tfgrads._ops.nn.moments import moments_v1 as moments
from tfgrads._ops.nn.sigmoid_cross_entropy import (
    weighted_cross_entropy_with_logits_v1 as weighted_cross_entropy_with_logits,
)
from tfgrads._ops.nn.softmax import log_softmax_v1 as log_softmax
from tfgrads._ops.nn.softmax import softmax_v1 as softmax

__all__ = [
    "batch_norm_with_global_normalization",
    "crelu",
    "dropout",
    "log_softmax",
    "moments",
    "relu_layer",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits_v2",
    "weighted_cross_entropy_with_logits",
    "xw_plus_b",
]
