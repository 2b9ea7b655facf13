"""Flax NNX layers on tfgrads' ops. They need Flax."""

from tfgrads import _extras

_extras.require("flax", "tfgrads.flax", "flax")

from tfgrads._extras.flax_batch_norm import BatchNorm
from tfgrads._extras.flax_convolution import Conv, ConvTranspose, DepthwiseConv
from tfgrads._extras.flax_layers import FractionalAvgPool, FractionalMaxPool, GradientReversal

__all__ = [
    "BatchNorm",
    "Conv",
    "ConvTranspose",
    "DepthwiseConv",
    "FractionalAvgPool",
    "FractionalMaxPool",
    "GradientReversal",
]
