"""What differs in `tf.compat.v1.nn`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops.array.blocks import (
    depth_to_space_v1 as depth_to_space,
    space_to_batch_v1 as space_to_batch,
    space_to_depth_v1 as space_to_depth,
)
from tfgrads._ops.nn.activations import crelu_v1 as crelu
from tfgrads._ops.nn.convolution.depthwise import (
    depthwise_conv2d_backprop_filter as depthwise_conv2d_native_backprop_filter,
    depthwise_conv2d_backprop_input as depthwise_conv2d_native_backprop_input,
)
from tfgrads._ops.nn.convolution.v1 import (
    conv1d as conv1d,
    conv2d as conv2d,
    conv2d_backprop_filter as conv2d_backprop_filter,
    conv2d_backprop_input as conv2d_backprop_input,
    conv2d_transpose as conv2d_transpose,
    conv3d as conv3d,
    conv3d_backprop_filter_v2 as conv3d_backprop_filter,
    conv3d_backprop_filter_v2 as conv3d_backprop_filter_v2,
    conv3d_transpose as conv3d_transpose,
    convolution as convolution,
    depthwise_conv2d as depthwise_conv2d,
    depthwise_conv2d_native as depthwise_conv2d_native,
    separable_conv2d as separable_conv2d,
)
from tfgrads._ops.nn.ctc.functions import ctc_loss as ctc_loss_v2, ctc_loss_v1 as ctc_loss
from tfgrads._ops.nn.dense_cross_entropy import (
    softmax_cross_entropy_with_logits_v1 as softmax_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits_v2 as softmax_cross_entropy_with_logits_v2,
)
from tfgrads._ops.nn.dense_layers import relu_layer as relu_layer, xw_plus_b as xw_plus_b
from tfgrads._ops.nn.dropout import dropout_v1 as dropout
from tfgrads._ops.nn.fractional.functions import (
    fractional_avg_pool_v1 as fractional_avg_pool,
    fractional_max_pool_v1 as fractional_max_pool,
)
from tfgrads._ops.nn.global_normalization import (
    batch_norm_with_global_normalization_v1 as batch_norm_with_global_normalization,
)
from tfgrads._ops.nn.in_top_k import in_top_k_v1 as in_top_k
from tfgrads._ops.nn.moments import moments_v1 as moments
from tfgrads._ops.nn.pooling.functions import avg_pool as avg_pool_v2, max_pool as max_pool_v2
from tfgrads._ops.nn.pooling.v1 import (
    avg_pool as avg_pool,
    avg_pool as avg_pool2d,
    dilation2d as dilation2d,
    erosion2d as erosion2d,
    max_pool as max_pool,
    max_pool_with_argmax as max_pool_with_argmax,
    pool as pool,
)
from tfgrads._ops.nn.sigmoid_cross_entropy import (
    weighted_cross_entropy_with_logits_v1 as weighted_cross_entropy_with_logits,
)
from tfgrads._ops.nn.softmax.functions import log_softmax_v1 as log_softmax, softmax_v1 as softmax
from tfgrads._ops.nn.sparse_cross_entropy.functions import (
    sparse_softmax_cross_entropy_with_logits_v1 as sparse_softmax_cross_entropy_with_logits,
)
from tfgrads._tools.sparse_gradients.embedding import embedding_lookup_v1 as embedding_lookup
from tfgrads._tools.sparse_gradients.sparse_embedding import (
    embedding_lookup_sparse_v1 as embedding_lookup_sparse,
    safe_embedding_lookup_sparse_v1 as safe_embedding_lookup_sparse,
)

__getattr__ = _exports.inherit(__name__)
