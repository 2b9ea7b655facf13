# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._layers.linen_layers import BatchNorm as BatchNorm
from tfgrads._layers.linen_layers import Conv as Conv
from tfgrads._layers.linen_layers import ConvTranspose as ConvTranspose
from tfgrads._layers.linen_layers import DepthwiseConv as DepthwiseConv
from tfgrads._layers.linen_layers import FractionalAvgPool as FractionalAvgPool
from tfgrads._layers.linen_layers import FractionalMaxPool as FractionalMaxPool
from tfgrads._layers.linen_layers import GradientReversal as GradientReversal

__all__ = ['BatchNorm', 'Conv', 'ConvTranspose', 'DepthwiseConv', 'FractionalAvgPool',
    'FractionalMaxPool', 'GradientReversal']
