"""Flax NNX layers on tfgrads' ops. They need Flax."""

from tfgrads import _exports, _extras

_extras.require("flax", "tfgrads.flax", "flax")

from tfgrads._layers.flax_batch_norm import BatchNorm as BatchNorm
from tfgrads._layers.flax_convolution import (
    Conv as Conv,
    ConvTranspose as ConvTranspose,
    DepthwiseConv as DepthwiseConv,
)
from tfgrads._layers.flax_imported import Imported as Imported
from tfgrads._layers.flax_layers import (
    FractionalAvgPool as FractionalAvgPool,
    FractionalMaxPool as FractionalMaxPool,
    GradientReversal as GradientReversal,
)

_exports.publish(__name__)
