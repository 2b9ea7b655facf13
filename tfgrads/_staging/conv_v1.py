from tfgrads._ops.nn.convolution_v1 import (
    conv1d,
    conv2d,
    conv2d_backprop_filter,
    conv2d_backprop_input,
    conv2d_transpose,
    conv3d,
    conv3d_backprop_filter_v2,
    conv3d_transpose,
    convolution,
    depthwise_conv2d,
    depthwise_conv2d_native,
    separable_conv2d,
)
from tfgrads._ops.nn.convolution_v1 import conv3d_backprop_filter_v2 as conv3d_backprop_filter
from tfgrads._ops.nn.depthwise_functions import (
    depthwise_conv2d_backprop_filter as depthwise_conv2d_native_backprop_filter,
)
from tfgrads._ops.nn.depthwise_functions import (
    depthwise_conv2d_backprop_input as depthwise_conv2d_native_backprop_input,
)

__all__ = [
    "conv1d",
    "conv2d",
    "conv2d_backprop_filter",
    "conv2d_backprop_input",
    "conv2d_transpose",
    "conv3d",
    "conv3d_backprop_filter",
    "conv3d_backprop_filter_v2",
    "conv3d_transpose",
    "convolution",
    "depthwise_conv2d",
    "depthwise_conv2d_native",
    "depthwise_conv2d_native_backprop_filter",
    "depthwise_conv2d_native_backprop_input",
    "separable_conv2d",
]
