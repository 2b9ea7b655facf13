"""The functions of `tf.compat.v1.nn`."""

from tfgrads._ops.array.blocks import (
    depth_to_space_v1 as depth_to_space,
    space_to_batch_v1 as space_to_batch,
    space_to_depth_v1 as space_to_depth,
)
from tfgrads._ops.math.exponentials import tanh
from tfgrads._ops.nn.activations import (
    crelu_v1 as crelu,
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
    depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_filter as depthwise_conv2d_native_backprop_filter,
    depthwise_conv2d_backprop_input,
    depthwise_conv2d_backprop_input as depthwise_conv2d_native_backprop_input,
)
from tfgrads._ops.nn.convolution.functions import (
    atrous_conv2d,
    atrous_conv2d_transpose,
    conv1d_transpose,
    conv_transpose,
)
from tfgrads._ops.nn.convolution.v1 import (
    conv1d,
    conv2d,
    conv2d_backprop_filter,
    conv2d_backprop_input,
    conv2d_transpose,
    conv3d,
    conv3d_backprop_filter_v2,
    conv3d_backprop_filter_v2 as conv3d_backprop_filter,
    conv3d_transpose,
    convolution,
    depthwise_conv2d,
    depthwise_conv2d_native,
    separable_conv2d,
)
from tfgrads._ops.nn.dense_cross_entropy import (
    softmax_cross_entropy_with_logits_v1 as softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2,
)
from tfgrads._ops.nn.dense_layers import relu_layer, xw_plus_b
from tfgrads._ops.nn.dropout import dropout_v1 as dropout
from tfgrads._ops.nn.fractional.functions import (
    fractional_avg_pool_v1 as fractional_avg_pool,
    fractional_max_pool_v1 as fractional_max_pool,
)
from tfgrads._ops.nn.fused_batch_norm.functions import fused_batch_norm
from tfgrads._ops.nn.gated_activations import silu, silu as swish
from tfgrads._ops.nn.global_normalization import (
    batch_norm_with_global_normalization_v1 as batch_norm_with_global_normalization,
    batch_normalization,
)
from tfgrads._ops.nn.l2 import l2_loss, l2_normalize
from tfgrads._ops.nn.lrn import local_response_normalization, local_response_normalization as lrn
from tfgrads._ops.nn.moments import moments_v1 as moments
from tfgrads._ops.nn.pooling.functions import (
    avg_pool as avg_pool_v2,
    avg_pool1d,
    avg_pool3d,
    max_pool as max_pool_v2,
    max_pool1d,
    max_pool2d,
    max_pool3d,
)
from tfgrads._ops.nn.pooling.v1 import (
    avg_pool,
    avg_pool as avg_pool2d,
    dilation2d,
    erosion2d,
    max_pool,
    max_pool_with_argmax,
    pool,
)
from tfgrads._ops.nn.sigmoid_cross_entropy import (
    sigmoid_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits_v1 as weighted_cross_entropy_with_logits,
)
from tfgrads._ops.nn.softmax.functions import log_softmax_v1 as log_softmax, softmax_v1 as softmax
from tfgrads._ops.nn.sparse_cross_entropy.functions import (
    sparse_softmax_cross_entropy_with_logits_v1 as sparse_softmax_cross_entropy_with_logits,
)
from tfgrads._ops.nn.top_k import approx_max_k, approx_min_k, top_k
from tfgrads._tools.embedding import embedding_lookup_v1 as embedding_lookup

__all__ = [
    "approx_max_k",
    "approx_min_k",
    "atrous_conv2d",
    "atrous_conv2d_transpose",
    "avg_pool",
    "avg_pool1d",
    "avg_pool2d",
    "avg_pool3d",
    "avg_pool_v2",
    "batch_norm_with_global_normalization",
    "batch_normalization",
    "bias_add",
    "conv1d",
    "conv1d_transpose",
    "conv2d",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "conv2d_transpose",
    "conv3d",
    "conv3d_backprop_filter",
    "conv3d_backprop_filter_v2",
    "conv3d_transpose",
    "conv_transpose",
    "convolution",
    "crelu",
    "depth_to_space",
    "depthwise_conv2d",
    "depthwise_conv2d_backprop_filter",
    "depthwise_conv2d_backprop_input",
    "depthwise_conv2d_native",
    "depthwise_conv2d_native_backprop_filter",
    "depthwise_conv2d_native_backprop_input",
    "dilation2d",
    "dropout",
    "elu",
    "embedding_lookup",
    "erosion2d",
    "fractional_avg_pool",
    "fractional_max_pool",
    "fused_batch_norm",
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
    "max_pool_v2",
    "max_pool_with_argmax",
    "moments",
    "pool",
    "relu",
    "relu6",
    "relu_layer",
    "selu",
    "separable_conv2d",
    "sigmoid_cross_entropy_with_logits",
    "silu",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softmax_cross_entropy_with_logits_v2",
    "softplus",
    "softsign",
    "space_to_batch",
    "space_to_depth",
    "sparse_softmax_cross_entropy_with_logits",
    "swish",
    "tanh",
    "top_k",
    "weighted_cross_entropy_with_logits",
    "xw_plus_b",
]
