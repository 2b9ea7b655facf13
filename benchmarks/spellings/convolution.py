import dataclasses
import functools

import jax

from benchmarks.spellings.pair import Pair
from tfgrads import nn


def plain_convolution(
    x: jax.Array, w: jax.Array, stride: int = 1, dilation: int = 1, layout: str = ""
) -> jax.Array:
    rank = x.ndim - 2
    layout = layout or f"N{'DHW'[-rank:]}C"
    return jax.lax.conv_general_dilated(
        x,
        w,
        (stride,) * rank,
        "SAME",
        rhs_dilation=(dilation,) * rank,
        dimension_numbers=(layout, "DHW"[-rank:] + "IO", layout),
        feature_group_count=x.shape[layout.index("C")] // w.shape[-2],
    )


def plain_depthwise(x: jax.Array, w: jax.Array, layout: str = "") -> jax.Array:
    return plain_convolution(x, w.reshape(*w.shape[:2], 1, -1), layout=layout)


def _pair(
    name: str,
    input_shape: tuple[int, ...],
    filter_shape: tuple[int, ...],
    stride: int = 1,
    dilation: int = 1,
    layout: str = "NHWC",
) -> Pair:
    return Pair(
        name,
        [input_shape, filter_shape],
        lambda x, w: nn.convolution(x, w, stride, "SAME", layout, dilation),
        functools.partial(plain_convolution, stride=stride, dilation=dilation, layout=layout),
    )


PAIRS = [
    _pair("conv2d 3x3", (8, 28, 28, 64), (3, 3, 64, 64)),
    _pair("conv2d 1x1", (16, 28, 28, 128), (1, 1, 128, 128)),
    _pair("conv2d 7x7, stride 2", (2, 112, 112, 3), (7, 7, 3, 64), stride=2),
    _pair("conv2d dilated", (8, 28, 28, 64), (3, 3, 64, 64), dilation=2),
    _pair("conv2d, 4 groups", (8, 28, 28, 64), (3, 3, 16, 64)),
    _pair("conv2d NCHW", (8, 64, 28, 28), (3, 3, 64, 64), layout="NCHW"),
    dataclasses.replace(
        _pair("conv1d", (8, 1024, 64), (5, 64, 64), layout="NWC"),
        price="the filter gradient is summed in blocks",
    ),
    _pair("conv3d", (2, 8, 16, 16, 32), (3, 3, 3, 32, 32), layout="NDHWC"),
    Pair(
        "conv2d_transpose",
        [(8, 14, 14, 64), (4, 4, 32, 64)],
        lambda x, w: nn.conv2d_transpose(x, w, (8, 28, 28, 32), 2),
        lambda x, w: jax.lax.conv_transpose(x, w, (2, 2), "SAME", transpose_kernel=True),
    ),
    Pair(
        "depthwise_conv2d",
        [(4, 28, 28, 32), (3, 3, 32, 1)],
        lambda x, w: nn.depthwise_conv2d(x, w, 1, "SAME"),
        plain_depthwise,
    ),
    Pair(
        "separable_conv2d",
        [(4, 28, 28, 32), (3, 3, 32, 1), (1, 1, 32, 64)],
        lambda x, w, mix: nn.separable_conv2d(x, w, mix, 1, "SAME"),
        lambda x, w, mix: plain_convolution(plain_depthwise(x, w), mix),
    ),
]
