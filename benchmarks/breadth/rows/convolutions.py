"""Convolutions of each rank and layout."""

import dataclasses
import functools
from typing import Any

import jax
from jax import lax

import tfgrads
from benchmarks.breadth.inputs import Input, Sized, fixed, half, many, normal, weights
from benchmarks.breadth.row import Row, call

_SIDE = Sized(12, 28)
_MAPS, _FILTER = normal(many(16), _SIDE, _SIDE, 64), weights(3, 3, 64, 64)
_DEPTHWISE = weights(3, 3, 64, 1)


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


def _forward(
    name: str, x: Input, w: Input, stride: int = 1, rate: int = 1, layout: str = ""
) -> Row:
    function, rank = name.partition(",")[0], len(x.lengths) - 2
    layout = layout or f"N{'DHW'[-rank:]}C"
    strides = [1 if axis in "NC" else stride for axis in layout] if function == "conv3d" else stride
    options = {"dilations": rate} if rate > 1 else {}
    plain = functools.partial(plain_convolution, stride=stride, dilation=rate, layout=layout)
    return Row(name, [x, w], call(f"nn.{function}", strides, "SAME", layout, **options), plain)


def _transposed(name: str, x: Input, w: Input) -> Row:
    def doubled(m: Any, x: Any, w: Any) -> Any:
        shape = [x.shape[0], *(2 * n for n in x.shape[1:-1]), w.shape[-2]]
        return getattr(m.nn, name.partition(",")[0])(x, w, shape, 2, "SAME")

    def plain(x: jax.Array, w: jax.Array) -> Any:
        return lax.conv_transpose(x, w, (2,) * (x.ndim - 2), "SAME", transpose_kernel=True)

    return Row(name, [x, w], doubled, plain)


def _in_three_libraries(row: Row, stride: int = 1, is_transposed: bool = False) -> list[Row]:
    """Also against PyTorch, with channels last, and as plain JAX under `accelerate`."""

    def pytorch(torch: Any, x: Any, w: Any) -> Any:
        x, w, layers = x.permute(0, 4, 1, 2, 3), w.permute(4, 3, 0, 1, 2), torch.nn.functional
        if is_transposed:
            depth, height, width = (2 * n for n in x.shape[2:])
            y = layers.conv_transpose3d(x, w, stride=2)[..., :depth, :height, :width]
        elif stride == 1:
            y = layers.conv3d(x, w, padding=1)
        else:
            y = layers.conv3d(layers.pad(x, (0, 1) * 3), w, stride=stride)
        return y.permute(0, 2, 3, 4, 1)

    assert row.plain
    faster, row = tfgrads.accelerate(row.plain), dataclasses.replace(row, pytorch=pytorch)
    changes: Any = dict(function=lambda _, *arrays: faster(*arrays), tensorflow=row.function)
    return [row, dataclasses.replace(row, name=f"{row.name}, by accelerate", **changes)]


_VOLUMES = normal(many(2), Sized(4, 16), Sized(12, 32), Sized(12, 32), 16)
_COARSE_VOLUMES = normal(many(2), Sized(3, 8), Sized(6, 16), Sized(6, 16), 64)

ROWS = [
    _forward("conv1d", normal(many(8), Sized(128, 1024), 64), weights(5, 64, 64)),
    _forward("conv1d, NCW", normal(many(8), 64, Sized(128, 1024)), weights(5, 64, 64), 1, 1, "NCW"),
    _forward("conv2d", _MAPS, _FILTER),
    _forward("conv2d, NCHW", normal(many(16), 64, _SIDE, _SIDE), _FILTER, layout="NCHW"),
    _forward("conv2d, 1x1", _MAPS, weights(1, 1, 64, 256)),
    _forward("conv2d, stride 2", _MAPS, weights(3, 3, 64, 128), stride=2),
    _forward("conv2d, dilated", _MAPS, _FILTER, rate=4),
    _forward("conv2d, grouped", _MAPS, weights(3, 3, 4, 64)),
    _forward(
        "conv2d, from 3 channels", normal(many(4), Sized(16, 128), 128, 3), weights(7, 7, 3, 64), 2
    ),
    _forward(
        "conv2d, to 3 channels", normal(many(4), Sized(8, 128), 128, 32), weights(5, 5, 32, 3)
    ),
    _forward("conv2d, bfloat16", half(_MAPS), half(_FILTER)),
    _forward("convolution, 5x5", _MAPS, weights(5, 5, 64, 32)),
    *_in_three_libraries(_forward("conv3d", _VOLUMES, weights(3, 3, 3, 16, 32))),
    *_in_three_libraries(_forward("conv3d, stride 2", _VOLUMES, weights(3, 3, 3, 16, 32), 2), 2),
    _forward(
        "conv3d, NCDHW",
        normal(many(2), 16, Sized(4, 16), Sized(12, 32), Sized(12, 32)),
        weights(3, 3, 3, 16, 32),
        layout="NCDHW",
    ),
    _transposed("conv1d_transpose", normal(many(8), Sized(64, 512), 64), weights(4, 32, 64)),
    _transposed("conv2d_transpose", _MAPS, weights(4, 4, 32, 64)),
    _transposed("conv_transpose, 3x3", _MAPS, weights(3, 3, 32, 64)),
    *(
        row
        for n in (2, 3)
        for row in _in_three_libraries(
            _transposed(
                f"conv3d_transpose, {n}x{n}x{n}", _COARSE_VOLUMES, weights(n, n, n, 32, 64)
            ),
            is_transposed=True,
        )
    ),
    Row(
        "atrous_conv2d",
        [_MAPS, _FILTER],
        call("nn.atrous_conv2d", 2, "SAME"),
        functools.partial(plain_convolution, dilation=2),
    ),
    Row(
        "atrous_conv2d_transpose",
        [_MAPS, _FILTER],
        lambda m, x, w: m.nn.atrous_conv2d_transpose(x, w, list(x.shape), 2, "SAME"),
        lambda x, w: plain_convolution(x, w[::-1, ::-1].mT, dilation=2),
    ),
    Row(
        "depthwise_conv2d",
        [_MAPS, _DEPTHWISE],
        call("nn.depthwise_conv2d", [1] * 4, "SAME"),
        plain_depthwise,
    ),
    Row(
        "depthwise_conv2d, NCHW",
        [normal(many(16), 64, _SIDE, _SIDE), _DEPTHWISE],
        call("nn.depthwise_conv2d", [1] * 4, "SAME", "NCHW"),
        functools.partial(plain_depthwise, layout="NCHW"),
    ),
    Row(
        "separable_conv2d",
        [_MAPS, _DEPTHWISE, weights(1, 1, 64, 128)],
        call("nn.separable_conv2d", [1] * 4, "SAME"),
        lambda x, w, mix: plain_convolution(plain_depthwise(x, w), mix),
    ),
    Row(
        "depthwise_conv2d_backprop_input",
        [fixed(_DEPTHWISE), fixed(_MAPS)],
        lambda m, w, g: m.nn.depthwise_conv2d_backprop_input(list(g.shape), w, g, [1] * 4, "SAME"),
    ),
    Row(
        "depthwise_conv2d_backprop_filter",
        [fixed(_MAPS)] * 2,
        lambda m, x, g: m.nn.depthwise_conv2d_backprop_filter(x, [3, 3, 64, 1], g, [1] * 4, "SAME"),
    ),
]
