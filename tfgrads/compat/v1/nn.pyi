# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.nn import approx_max_k as approx_max_k
from tfgrads.nn import approx_min_k as approx_min_k
from tfgrads.nn import atrous_conv2d as atrous_conv2d
from tfgrads.nn import atrous_conv2d_transpose as atrous_conv2d_transpose
from tfgrads._ops.nn.pooling.v1 import avg_pool as avg_pool
from tfgrads.nn import avg_pool1d as avg_pool1d
from tfgrads.compat.v1.nn import avg_pool as avg_pool2d
from tfgrads.nn import avg_pool3d as avg_pool3d
from tfgrads.nn import avg_pool as avg_pool_v2
from tfgrads._ops.nn.global_normalization import batch_norm_with_global_normalization_v1 as batch_norm_with_global_normalization
from tfgrads.nn import batch_normalization as batch_normalization
from tfgrads.nn import bias_add as bias_add
from tfgrads._ops.nn.convolution.v1 import conv1d as conv1d
from tfgrads.nn import conv1d_transpose as conv1d_transpose
from tfgrads._ops.nn.convolution.v1 import conv2d as conv2d
from tfgrads._ops.nn.convolution.v1 import conv2d_backprop_filter as conv2d_backprop_filter
from tfgrads._ops.nn.convolution.v1 import conv2d_backprop_input as conv2d_backprop_input
from tfgrads._ops.nn.convolution.v1 import conv2d_transpose as conv2d_transpose
from tfgrads._ops.nn.convolution.v1 import conv3d as conv3d
from tfgrads.compat.v1.nn import conv3d_backprop_filter_v2 as conv3d_backprop_filter
from tfgrads._ops.nn.convolution.v1 import conv3d_backprop_filter_v2 as conv3d_backprop_filter_v2
from tfgrads._ops.nn.convolution.v1 import conv3d_transpose as conv3d_transpose
from tfgrads.nn import conv_transpose as conv_transpose
from tfgrads._ops.nn.convolution.v1 import convolution as convolution
from tfgrads._ops.nn.activations import crelu_v1 as crelu
from tfgrads.nn import ctc_greedy_decoder as ctc_greedy_decoder
from tfgrads._ops.nn.ctc.functions import ctc_loss_v1 as ctc_loss
from tfgrads.nn import ctc_loss as ctc_loss_v2
from tfgrads.compat.v1 import depth_to_space as depth_to_space
from tfgrads._ops.nn.convolution.v1 import depthwise_conv2d as depthwise_conv2d
from tfgrads.nn import depthwise_conv2d_backprop_filter as depthwise_conv2d_backprop_filter
from tfgrads.nn import depthwise_conv2d_backprop_input as depthwise_conv2d_backprop_input
from tfgrads._ops.nn.convolution.v1 import depthwise_conv2d_native as depthwise_conv2d_native
from tfgrads.nn import depthwise_conv2d_backprop_filter as depthwise_conv2d_native_backprop_filter
from tfgrads.nn import depthwise_conv2d_backprop_input as depthwise_conv2d_native_backprop_input
from tfgrads._ops.nn.pooling.v1 import dilation2d as dilation2d
from tfgrads._ops.nn.dropout import dropout_v1 as dropout
from tfgrads.nn import elu as elu
from tfgrads._tools.sparse_gradients.embedding import embedding_lookup_v1 as embedding_lookup
from tfgrads._tools.sparse_gradients.sparse_embedding import embedding_lookup_sparse_v1 as embedding_lookup_sparse
from tfgrads._ops.nn.pooling.v1 import erosion2d as erosion2d
from tfgrads._ops.nn.fractional.functions import fractional_avg_pool_v1 as fractional_avg_pool
from tfgrads._ops.nn.fractional.functions import fractional_max_pool_v1 as fractional_max_pool
from tfgrads.nn import fused_batch_norm as fused_batch_norm
from tfgrads.nn import gelu as gelu
from tfgrads._ops.nn.in_top_k import in_top_k_v1 as in_top_k
from tfgrads.nn import isotonic_regression as isotonic_regression
from tfgrads.nn import l2_loss as l2_loss
from tfgrads.nn import l2_normalize as l2_normalize
from tfgrads.nn import leaky_relu as leaky_relu
from tfgrads.nn import linear_cross_entropy as linear_cross_entropy
from tfgrads.nn import local_response_normalization as local_response_normalization
from tfgrads._ops.nn.softmax.functions import log_softmax_v1 as log_softmax
from tfgrads.nn import local_response_normalization as lrn
from tfgrads._ops.nn.pooling.v1 import max_pool as max_pool
from tfgrads.nn import max_pool1d as max_pool1d
from tfgrads.nn import max_pool2d as max_pool2d
from tfgrads.nn import max_pool3d as max_pool3d
from tfgrads.nn import max_pool as max_pool_v2
from tfgrads._ops.nn.pooling.v1 import max_pool_with_argmax as max_pool_with_argmax
from tfgrads._ops.nn.moments import moments_v1 as moments
from tfgrads._ops.nn.pooling.v1 import pool as pool
from tfgrads.nn import relu as relu
from tfgrads.nn import relu6 as relu6
from tfgrads._ops.nn.dense_layers import relu_layer as relu_layer
from tfgrads._tools.sparse_gradients.sparse_embedding import safe_embedding_lookup_sparse_v1 as safe_embedding_lookup_sparse
from tfgrads.nn import selu as selu
from tfgrads._ops.nn.convolution.v1 import separable_conv2d as separable_conv2d
from tfgrads.math import sigmoid as sigmoid
from tfgrads.nn import sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits
from tfgrads.nn import silu as silu
from tfgrads._ops.nn.softmax.functions import softmax_v1 as softmax
from tfgrads._ops.nn.dense_cross_entropy import softmax_cross_entropy_with_logits_v1 as softmax_cross_entropy_with_logits
from tfgrads._ops.nn.dense_cross_entropy import softmax_cross_entropy_with_logits_v2 as softmax_cross_entropy_with_logits_v2
from tfgrads.nn import softplus as softplus
from tfgrads.nn import softsign as softsign
from tfgrads.compat.v1 import space_to_batch as space_to_batch
from tfgrads.compat.v1 import space_to_depth as space_to_depth
from tfgrads._ops.nn.sparse_cross_entropy.functions import sparse_softmax_cross_entropy_with_logits_v1 as sparse_softmax_cross_entropy_with_logits
from tfgrads.nn import silu as swish
from tfgrads.math import tanh as tanh
from tfgrads.nn import top_k as top_k
from tfgrads._ops.nn.sigmoid_cross_entropy import weighted_cross_entropy_with_logits_v1 as weighted_cross_entropy_with_logits
from tfgrads._ops.nn.dense_layers import xw_plus_b as xw_plus_b

__all__ = ['approx_max_k', 'approx_min_k', 'atrous_conv2d', 'atrous_conv2d_transpose', 'avg_pool',
    'avg_pool1d', 'avg_pool2d', 'avg_pool3d', 'avg_pool_v2', 'batch_norm_with_global_normalization',
    'batch_normalization', 'bias_add', 'conv1d', 'conv1d_transpose', 'conv2d',
    'conv2d_backprop_filter', 'conv2d_backprop_input', 'conv2d_transpose', 'conv3d',
    'conv3d_backprop_filter', 'conv3d_backprop_filter_v2', 'conv3d_transpose', 'conv_transpose',
    'convolution', 'crelu', 'ctc_greedy_decoder', 'ctc_loss', 'ctc_loss_v2', 'depth_to_space',
    'depthwise_conv2d', 'depthwise_conv2d_backprop_filter', 'depthwise_conv2d_backprop_input',
    'depthwise_conv2d_native', 'depthwise_conv2d_native_backprop_filter',
    'depthwise_conv2d_native_backprop_input', 'dilation2d', 'dropout', 'elu', 'embedding_lookup',
    'embedding_lookup_sparse', 'erosion2d', 'fractional_avg_pool', 'fractional_max_pool',
    'fused_batch_norm', 'gelu', 'in_top_k', 'isotonic_regression', 'l2_loss', 'l2_normalize',
    'leaky_relu', 'linear_cross_entropy', 'local_response_normalization', 'log_softmax', 'lrn',
    'max_pool', 'max_pool1d', 'max_pool2d', 'max_pool3d', 'max_pool_v2', 'max_pool_with_argmax',
    'moments', 'pool', 'relu', 'relu6', 'relu_layer', 'safe_embedding_lookup_sparse', 'selu',
    'separable_conv2d', 'sigmoid', 'sigmoid_cross_entropy_with_logits', 'silu', 'softmax',
    'softmax_cross_entropy_with_logits', 'softmax_cross_entropy_with_logits_v2', 'softplus',
    'softsign', 'space_to_batch', 'space_to_depth', 'sparse_softmax_cross_entropy_with_logits',
    'swish', 'tanh', 'top_k', 'weighted_cross_entropy_with_logits', 'xw_plus_b']
