"""The functions of `tf.compat.v1.nn`."""

from tfgrads._ops.nn.bias_add import bias_add
from tfgrads._ops.nn.fractional_pool_functions import fractional_avg_pool_v1 as fractional_avg_pool
from tfgrads._ops.nn.fractional_pool_functions import fractional_max_pool_v1 as fractional_max_pool
from tfgrads._ops.nn.fused_batch_norm import fused_batch_norm
from tfgrads._ops.nn.sparse_cross_entropy import (
    sparse_softmax_cross_entropy_with_logits_v1 as sparse_softmax_cross_entropy_with_logits,
)

__all__ = [
    "bias_add",
    "fractional_avg_pool",
    "fractional_max_pool",
    "fused_batch_norm",
    "sparse_softmax_cross_entropy_with_logits",
]
from tfgrads._staging.conv_nn import *  # noqa: F403
from tfgrads._staging.conv_v1 import *  # noqa: F403
from tfgrads._staging.point_nn import *  # noqa: F403
from tfgrads._staging.point_v1 import *  # noqa: F403
from tfgrads._staging.pool_nn import *  # noqa: F403
from tfgrads._staging.pool_v1 import *  # noqa: F403
