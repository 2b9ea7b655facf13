"""The functions of `tf.nn`, and `fused_batch_norm`."""

from tfgrads import _exports
from tfgrads._ops.array.blocks import (
    depth_to_space as depth_to_space,
    space_to_batch as space_to_batch,
    space_to_depth as space_to_depth,
)
from tfgrads._ops.math.exponentials import sigmoid as sigmoid, tanh as tanh
from tfgrads._ops.nn.activations import (
    crelu as crelu,
    elu as elu,
    leaky_relu as leaky_relu,
    relu as relu,
    relu6 as relu6,
    selu as selu,
    softplus as softplus,
    softsign as softsign,
)
from tfgrads._ops.nn.bias_add import bias_add as bias_add
from tfgrads._ops.nn.convolution.depthwise import (
    depthwise_conv2d as depthwise_conv2d,
    depthwise_conv2d_backprop_filter as depthwise_conv2d_backprop_filter,
    depthwise_conv2d_backprop_input as depthwise_conv2d_backprop_input,
    separable_conv2d as separable_conv2d,
)
from tfgrads._ops.nn.convolution.functions import (
    atrous_conv2d as atrous_conv2d,
    atrous_conv2d_transpose as atrous_conv2d_transpose,
    conv1d as conv1d,
    conv1d_transpose as conv1d_transpose,
    conv2d as conv2d,
    conv2d_transpose as conv2d_transpose,
    conv3d as conv3d,
    conv3d_transpose as conv3d_transpose,
    conv_transpose as conv_transpose,
    convolution as convolution,
)
from tfgrads._ops.nn.ctc.functions import ctc_loss as ctc_loss
from tfgrads._ops.nn.ctc.greedy import ctc_greedy_decoder as ctc_greedy_decoder
from tfgrads._ops.nn.dense_cross_entropy import (
    softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits,
)
from tfgrads._ops.nn.dropout import dropout as dropout
from tfgrads._ops.nn.fractional.functions import (
    fractional_avg_pool as fractional_avg_pool,
    fractional_max_pool as fractional_max_pool,
)
from tfgrads._ops.nn.fused_batch_norm.functions import fused_batch_norm as fused_batch_norm
from tfgrads._ops.nn.gated_activations import gelu as gelu, silu as silu
from tfgrads._ops.nn.global_normalization import (
    batch_norm_with_global_normalization as batch_norm_with_global_normalization,
    batch_normalization as batch_normalization,
)
from tfgrads._ops.nn.in_top_k import in_top_k as in_top_k
from tfgrads._ops.nn.isotonic import isotonic_regression as isotonic_regression
from tfgrads._ops.nn.l2 import l2_loss as l2_loss, l2_normalize as l2_normalize
from tfgrads._ops.nn.linear_cross_entropy.functions import (
    linear_cross_entropy as linear_cross_entropy,
)
from tfgrads._ops.nn.lrn import local_response_normalization as local_response_normalization
from tfgrads._ops.nn.moments import moments as moments
from tfgrads._ops.nn.pooling.functions import (
    avg_pool as avg_pool,
    avg_pool1d as avg_pool1d,
    avg_pool2d as avg_pool2d,
    avg_pool3d as avg_pool3d,
    max_pool as max_pool,
    max_pool1d as max_pool1d,
    max_pool2d as max_pool2d,
    max_pool3d as max_pool3d,
    max_pool_with_argmax as max_pool_with_argmax,
    pool as pool,
)
from tfgrads._ops.nn.pooling.morphology.functions import (
    dilation2d as dilation2d,
    erosion2d as erosion2d,
)
from tfgrads._ops.nn.sigmoid_cross_entropy import (
    sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits,
)
from tfgrads._ops.nn.softmax.functions import log_softmax as log_softmax, softmax as softmax
from tfgrads._ops.nn.sparse_cross_entropy.functions import (
    sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits,
)
from tfgrads._ops.nn.top_k import (
    approx_max_k as approx_max_k,
    approx_min_k as approx_min_k,
    top_k as top_k,
)
from tfgrads._tools.sparse_gradients.embedding import embedding_lookup as embedding_lookup
from tfgrads._tools.sparse_gradients.sparse_embedding import (
    embedding_lookup_sparse as embedding_lookup_sparse,
    safe_embedding_lookup_sparse as safe_embedding_lookup_sparse,
)

swish = silu
lrn = local_response_normalization

_exports.publish(__name__)
