"""The functions of `tf.nn`, and `fused_batch_norm`."""

from tfgrads._ops.array.blocks import depth_to_space, space_to_batch, space_to_depth
from tfgrads._ops.math.exponentials import sigmoid, tanh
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
from tfgrads._ops.nn.bias_add import bias_add
from tfgrads._ops.nn.convolution.depthwise import (
    depthwise_conv2d,
    depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_input,
    separable_conv2d,
)
from tfgrads._ops.nn.convolution.functions import (
    atrous_conv2d,
    atrous_conv2d_transpose,
    conv1d,
    conv1d_transpose,
    conv2d,
    conv2d_transpose,
    conv3d,
    conv3d_transpose,
    conv_transpose,
    convolution,
)
from tfgrads._ops.nn.dense_cross_entropy import softmax_cross_entropy_with_logits
from tfgrads._ops.nn.dropout import dropout
from tfgrads._ops.nn.fractional.functions import fractional_avg_pool, fractional_max_pool
from tfgrads._ops.nn.fused_batch_norm.functions import fused_batch_norm
from tfgrads._ops.nn.gated_activations import gelu, silu, silu as swish
from tfgrads._ops.nn.global_normalization import (
    batch_norm_with_global_normalization,
    batch_normalization,
)
from tfgrads._ops.nn.isotonic import isotonic_regression
from tfgrads._ops.nn.l2 import l2_loss, l2_normalize
from tfgrads._ops.nn.lrn import local_response_normalization, local_response_normalization as lrn
from tfgrads._ops.nn.moments import moments
from tfgrads._ops.nn.pooling.functions import (
    avg_pool,
    avg_pool1d,
    avg_pool2d,
    avg_pool3d,
    max_pool,
    max_pool1d,
    max_pool2d,
    max_pool3d,
    max_pool_with_argmax,
    pool,
)
from tfgrads._ops.nn.pooling.morphology import dilation2d, erosion2d
from tfgrads._ops.nn.sigmoid_cross_entropy import (
    sigmoid_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits,
)
from tfgrads._ops.nn.softmax.functions import log_softmax, softmax
from tfgrads._ops.nn.sparse_cross_entropy.functions import sparse_softmax_cross_entropy_with_logits
from tfgrads._ops.nn.top_k import approx_max_k, approx_min_k, top_k
from tfgrads._tools.embedding import embedding_lookup

__all__ = [
    "approx_max_k",
    "approx_min_k",
    "atrous_conv2d",
    "atrous_conv2d_transpose",
    "avg_pool",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "batch_norm_with_global_normalization",
    "batch_normalization",
    "bias_add",
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_transpose",
    "conv3d",
    "conv3d_transpose",
    "conv_transpose",
    "convolution",
    "crelu",
    "depth_to_space",
    "depthwise_conv2d",
    "depthwise_conv2d_backprop_filter",
    "depthwise_conv2d_backprop_input",
    "dilation2d",
    "dropout",
    "elu",
    "embedding_lookup",
    "erosion2d",
    "fractional_avg_pool",
    "fractional_max_pool",
    "fused_batch_norm",
    "gelu",
    "isotonic_regression",
    "l2_loss",
    "l2_normalize",
    "leaky_relu",
    "local_response_normalization",
    "log_softmax",
    "lrn",
    "max_pool",
    "max_pool1d",
    "max_pool2d",
    "max_pool3d",
    "max_pool_with_argmax",
    "moments",
    "pool",
    "relu",
    "relu6",
    "selu",
    "separable_conv2d",
    "sigmoid",
    "sigmoid_cross_entropy_with_logits",
    "silu",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softplus",
    "softsign",
    "space_to_batch",
    "space_to_depth",
    "sparse_softmax_cross_entropy_with_logits",
    "swish",
    "tanh",
    "top_k",
    "weighted_cross_entropy_with_logits",
]
