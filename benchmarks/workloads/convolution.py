"""Convolutions, with both gradients."""

from collections.abc import Iterator
from typing import Any

import jax

from benchmarks.workload import IMAGE, Shape, Workload, dimensions
from tfgrads import nn

FILTER, DEPTHWISE_FILTER = (3, 2, 0, 1), (2, 3, 0, 1)  # PyTorch's orders.


def convolve(module: Any, x: Any, w: Any, stride: int, depthwise: bool) -> Any:
    """In tfgrads or TensorFlow, with the even padding that PyTorch has."""
    pad = [w.shape[0] // 2] * 2
    padding = "SAME" if stride == 1 or not pad[0] else [[0, 0], pad, pad, [0, 0]]
    return (module.depthwise_conv2d if depthwise else module.conv2d)(
        x, w, [1, stride, stride, 1], padding
    )


def plain_convolve(x: Any, w: Any, stride: int, depthwise: bool) -> Any:
    return jax.lax.conv_general_dilated(
        x,
        w.swapaxes(2, 3) if depthwise else w,
        (stride, stride),
        [(w.shape[0] // 2,) * 2] * 2,
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
        feature_group_count=x.shape[-1] if depthwise else 1,
    )


def torch_convolve(torch: Any, x: Any, w: Any, stride: int, depthwise: bool) -> Any:
    groups = x.shape[1] if depthwise else 1
    return torch.nn.functional.conv2d(x, w, None, stride, w.shape[-1] // 2, 1, groups)


def _convolution(shape: Shape, size: int, stride: int, outputs: int | None = None) -> Workload:
    depthwise, filters = outputs is None, (size, size, shape[-1], outputs or 1)
    pixels = shape[0] * (-(-shape[1] // stride)) ** 2
    return Workload(
        "Depthwise convolution" if depthwise else "Conv2D",
        f"{dimensions(shape)}, {size}x{size} / {stride}" + ("" if depthwise else f" to {outputs}"),
        [shape, filters],
        ours=lambda x, w: convolve(nn, x, w, stride, depthwise),
        plain=lambda x, w: plain_convolve(x, w, stride, depthwise),
        tensorflow=lambda tf, x, w: convolve(tf.nn, x, w, stride, depthwise),
        torch=lambda torch, x, w: torch_convolve(torch, x, w, stride, depthwise),
        torch_axes=[IMAGE, DEPTHWISE_FILTER if depthwise else FILTER],
        passes=3 + 3 * filters[-1] / (1 if depthwise else shape[-1]) / stride**2,
        flops=6 * pixels * size * size * filters[2] * filters[3],
    )


def workloads() -> Iterator[Workload]:
    yield _convolution((32, 28, 28, 64), 3, 1)
    yield _convolution((8, 56, 56, 144), 3, 2)
    yield _convolution((32, 7, 7, 960), 3, 1)
    yield _convolution((16, 14, 14, 240), 5, 1)
    yield _convolution((32, 28, 28, 17), 3, 1)
    yield _convolution((1, 112, 112, 32), 3, 1)
    yield _convolution((32, 28, 28, 64), 3, 1, 64)
    yield _convolution((16, 28, 28, 128), 3, 2, 256)
    yield _convolution((16, 7, 7, 512), 3, 1, 512)
    yield _convolution((16, 28, 28, 32), 1, 1, 192)
    yield _convolution((16, 14, 14, 1024), 1, 1, 256)
    yield _convolution((4, 224, 224, 3), 7, 2, 64)
    yield _convolution((32, 28, 28, 17), 3, 1, 17)
    yield _convolution((1, 56, 56, 64), 3, 1, 64)
