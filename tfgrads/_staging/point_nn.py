import tfgrads.math  # noqa: F401
from tfgrads._ops.nn.activations import (
    crelu,
    elu,
    leaky_relu,
    relu,
    relu6,
    selu,
    softplus,
    softsign,
)
from tfgrads._ops.nn.dense_cross_entropy import softmax_cross_entropy_with_logits
from tfgrads._ops.nn.dropout import dropout
from tfgrads._ops.nn.gated_activations import gelu, silu
from tfgrads._ops.nn.gated_activations import silu as swish
from tfgrads._ops.nn.global_normalization import (
    batch_norm_with_global_normalization,
    batch_normalization,
)
from tfgrads._ops.nn.isotonic import isotonic_regression
from tfgrads._ops.nn.l2 import l2_loss, l2_normalize
from tfgrads._ops.nn.lrn import local_response_normalization
from tfgrads._ops.nn.lrn import local_response_normalization as lrn
from tfgrads._ops.nn.moments import moments
from tfgrads._ops.nn.sigmoid_cross_entropy import (
    sigmoid_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits,
)
from tfgrads._ops.nn.softmax import log_softmax, softmax
from tfgrads._ops.nn.top_k import approx_max_k, approx_min_k, top_k

__all__ = [
    "approx_max_k",
    "approx_min_k",
    "batch_norm_with_global_normalization",
    "batch_normalization",
    "crelu",
    "dropout",
    "elu",
    "gelu",
    "isotonic_regression",
    "l2_loss",
    "l2_normalize",
    "leaky_relu",
    "local_response_normalization",
    "log_softmax",
    "lrn",
    "moments",
    "relu",
    "relu6",
    "selu",
    "sigmoid_cross_entropy_with_logits",
    "silu",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softplus",
    "softsign",
    "swish",
    "top_k",
    "weighted_cross_entropy_with_logits",
]
