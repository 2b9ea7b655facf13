"""Flax Linen layers on tfgrads' ops. They need Flax."""

from tfgrads import _exports, _extras

_extras.require("flax", "tfgrads.linen", "flax")

from tfgrads._layers.linen_layers import (
    BatchNorm as BatchNorm,
    Conv as Conv,
    ConvTranspose as ConvTranspose,
    DepthwiseConv as DepthwiseConv,
    FractionalAvgPool as FractionalAvgPool,
    FractionalMaxPool as FractionalMaxPool,
    GradientReversal as GradientReversal,
)

_exports.publish(__name__)
