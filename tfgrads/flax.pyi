# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._layers.flax_batch_norm import BatchNorm as BatchNorm
from tfgrads._layers.flax_convolution import Conv as Conv
from tfgrads._layers.flax_convolution import ConvTranspose as ConvTranspose
from tfgrads._layers.flax_convolution import DepthwiseConv as DepthwiseConv
from tfgrads._layers.flax_layers import FractionalAvgPool as FractionalAvgPool
from tfgrads._layers.flax_layers import FractionalMaxPool as FractionalMaxPool
from tfgrads._layers.flax_layers import GradientReversal as GradientReversal
from tfgrads._layers.flax_imported import Imported as Imported

__all__ = ['BatchNorm', 'Conv', 'ConvTranspose', 'DepthwiseConv', 'FractionalAvgPool',
    'FractionalMaxPool', 'GradientReversal', 'Imported']
