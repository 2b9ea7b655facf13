# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.nn.top_k import approx_max_k as approx_max_k
from tfgrads._ops.nn.top_k import approx_min_k as approx_min_k
from tfgrads._ops.nn.convolution.functions import atrous_conv2d as atrous_conv2d
from tfgrads._ops.nn.convolution.functions import atrous_conv2d_transpose as atrous_conv2d_transpose
from tfgrads._ops.nn.pooling.functions import avg_pool as avg_pool
from tfgrads._ops.nn.pooling.functions import avg_pool1d as avg_pool1d
from tfgrads._ops.nn.pooling.functions import avg_pool2d as avg_pool2d
from tfgrads._ops.nn.pooling.functions import avg_pool3d as avg_pool3d
from tfgrads._ops.nn.global_normalization import batch_norm_with_global_normalization as batch_norm_with_global_normalization
from tfgrads._ops.nn.global_normalization import batch_normalization as batch_normalization
from tfgrads._ops.nn.bias_add import bias_add as bias_add
from tfgrads._ops.nn.convolution.functions import conv1d as conv1d
from tfgrads._ops.nn.convolution.functions import conv1d_transpose as conv1d_transpose
from tfgrads._ops.nn.convolution.functions import conv2d as conv2d
from tfgrads._ops.nn.convolution.functions import conv2d_transpose as conv2d_transpose
from tfgrads._ops.nn.convolution.functions import conv3d as conv3d
from tfgrads._ops.nn.convolution.functions import conv3d_transpose as conv3d_transpose
from tfgrads._ops.nn.convolution.functions import conv_transpose as conv_transpose
from tfgrads._ops.nn.convolution.functions import convolution as convolution
from tfgrads._ops.nn.activations import crelu as crelu
from tfgrads._ops.nn.ctc.greedy import ctc_greedy_decoder as ctc_greedy_decoder
from tfgrads._ops.nn.ctc.functions import ctc_loss as ctc_loss
from tfgrads._ops.array.blocks import depth_to_space as depth_to_space
from tfgrads._ops.nn.convolution.depthwise import depthwise_conv2d as depthwise_conv2d
from tfgrads._ops.nn.convolution.depthwise import depthwise_conv2d_backprop_filter as depthwise_conv2d_backprop_filter
from tfgrads._ops.nn.convolution.depthwise import depthwise_conv2d_backprop_input as depthwise_conv2d_backprop_input
from tfgrads._ops.nn.pooling.morphology.functions import dilation2d as dilation2d
from tfgrads._ops.nn.dropout import dropout as dropout
def elu(features: TensorLike, name: str | None = ...) -> jax.Array:
    r"""exp(features) - 1 below zero, and `features` elsewhere.

    Args:
        features: Floats of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
from tfgrads._tools.sparse_gradients.embedding import embedding_lookup as embedding_lookup
from tfgrads._tools.sparse_gradients.sparse_embedding import embedding_lookup_sparse as embedding_lookup_sparse
from tfgrads._ops.nn.pooling.morphology.functions import erosion2d as erosion2d
from tfgrads._ops.nn.fractional.functions import fractional_avg_pool as fractional_avg_pool
from tfgrads._ops.nn.fractional.functions import fractional_max_pool as fractional_max_pool
from tfgrads._ops.nn.fused_batch_norm.functions import fused_batch_norm as fused_batch_norm
from tfgrads._ops.nn.gated_activations import gelu as gelu
from tfgrads._ops.nn.in_top_k import in_top_k as in_top_k
from tfgrads._ops.nn.isotonic import isotonic_regression as isotonic_regression
def l2_loss(t: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Half the sum of the squares of all elements: Σ t² / 2.

    Args:
        t: Floats of any shape.

    Returns:
        A scalar of the dtype of `t`.
    """
from tfgrads._ops.nn.l2 import l2_normalize as l2_normalize
from tfgrads._ops.nn.activations import leaky_relu as leaky_relu
from tfgrads._ops.nn.linear_cross_entropy.functions import linear_cross_entropy as linear_cross_entropy
from tfgrads._ops.nn.lrn import local_response_normalization as local_response_normalization
from tfgrads._ops.nn.softmax.functions import log_softmax as log_softmax
from tfgrads.nn import local_response_normalization as lrn
from tfgrads._ops.nn.pooling.functions import max_pool as max_pool
from tfgrads._ops.nn.pooling.functions import max_pool1d as max_pool1d
from tfgrads._ops.nn.pooling.functions import max_pool2d as max_pool2d
from tfgrads._ops.nn.pooling.functions import max_pool3d as max_pool3d
from tfgrads._ops.nn.pooling.functions import max_pool_with_argmax as max_pool_with_argmax
from tfgrads._ops.nn.moments import moments as moments
from tfgrads._ops.nn.pooling.functions import pool as pool
def relu(features: TensorLike, name: str | None = ...) -> jax.Array:
    r"""max(features, 0). NaN passes through; the gradient is 0 at 0 and at NaN.

    Args:
        features: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
def relu6(features: TensorLike, name: str | None = ...) -> jax.Array:
    r"""min(max(features, 0), 6). NaN passes through; the gradient is 0 at 0, at 6 and at NaN.

    Args:
        features: Floats or integers of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
from tfgrads._tools.sparse_gradients.sparse_embedding import safe_embedding_lookup_sparse as safe_embedding_lookup_sparse
def selu(features: TensorLike, name: str | None = ...) -> jax.Array:
    r"""1.7581 (exp(features) - 1) below zero, and 1.0507 `features` elsewhere, 0 included.

    Args:
        features: Floats of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
from tfgrads._ops.nn.convolution.depthwise import separable_conv2d as separable_conv2d
from tfgrads.math import sigmoid as sigmoid
from tfgrads._ops.nn.sigmoid_cross_entropy import sigmoid_cross_entropy_with_logits as sigmoid_cross_entropy_with_logits
from tfgrads._ops.nn.gated_activations import silu as silu
from tfgrads._ops.nn.softmax.functions import softmax as softmax
from tfgrads._ops.nn.dense_cross_entropy import softmax_cross_entropy_with_logits as softmax_cross_entropy_with_logits
def softplus(features: TensorLike, name: str | None = ...) -> jax.Array:
    r"""log(1 + exp(features)), without overflow.

    Args:
        features: Floats of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
def softsign(features: TensorLike, name: str | None = ...) -> jax.Array:
    r"""features / (1 + |features|), which is 1 or -1 at the infinities.

    Args:
        features: Floats of any shape.

    Returns:
        An array of the shape and dtype of `features`.
    """
from tfgrads import space_to_batch as space_to_batch
from tfgrads._ops.array.blocks import space_to_depth as space_to_depth
from tfgrads._ops.nn.sparse_cross_entropy.functions import sparse_softmax_cross_entropy_with_logits as sparse_softmax_cross_entropy_with_logits
from tfgrads.nn import silu as swish
from tfgrads.math import tanh as tanh
from tfgrads._ops.nn.top_k import top_k as top_k
from tfgrads._ops.nn.sigmoid_cross_entropy import weighted_cross_entropy_with_logits as weighted_cross_entropy_with_logits

__all__ = ['approx_max_k', 'approx_min_k', 'atrous_conv2d', 'atrous_conv2d_transpose', 'avg_pool',
    'avg_pool1d', 'avg_pool2d', 'avg_pool3d', 'batch_norm_with_global_normalization',
    'batch_normalization', 'bias_add', 'conv1d', 'conv1d_transpose', 'conv2d', 'conv2d_transpose',
    'conv3d', 'conv3d_transpose', 'conv_transpose', 'convolution', 'crelu', 'ctc_greedy_decoder',
    'ctc_loss', 'depth_to_space', 'depthwise_conv2d', 'depthwise_conv2d_backprop_filter',
    'depthwise_conv2d_backprop_input', 'dilation2d', 'dropout', 'elu', 'embedding_lookup',
    'embedding_lookup_sparse', 'erosion2d', 'fractional_avg_pool', 'fractional_max_pool',
    'fused_batch_norm', 'gelu', 'in_top_k', 'isotonic_regression', 'l2_loss', 'l2_normalize',
    'leaky_relu', 'linear_cross_entropy', 'local_response_normalization', 'log_softmax', 'lrn',
    'max_pool', 'max_pool1d', 'max_pool2d', 'max_pool3d', 'max_pool_with_argmax', 'moments', 'pool',
    'relu', 'relu6', 'safe_embedding_lookup_sparse', 'selu', 'separable_conv2d', 'sigmoid',
    'sigmoid_cross_entropy_with_logits', 'silu', 'softmax', 'softmax_cross_entropy_with_logits',
    'softplus', 'softsign', 'space_to_batch', 'space_to_depth',
    'sparse_softmax_cross_entropy_with_logits', 'swish', 'tanh', 'top_k',
    'weighted_cross_entropy_with_logits']
