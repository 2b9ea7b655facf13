"""The `tf.compat.v1.nn` convolutions: older names and orders for the same arguments."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core.arguments import TensorLike, checks, either
from tfgrads._ops.nn.convolution import depthwise as depthwise_v2, functions as v2, ops
from tfgrads._ops.nn.convolution.options import Options, Padding, Sizes


def _needed(**aliases: Any) -> Any:
    """The value of an argument whose default is None only so that its alias can be used."""
    value = either(**aliases)
    if value is None:
        raise checks.BadType(f"{' or '.join(aliases)} must be given.")
    return value


@checks.public
def conv1d(
    value: TensorLike | None = None,
    filters: TensorLike | None = None,
    stride: Sizes | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool | None = None,
    data_format: str | None = None,
    name: str | None = None,
    input: TensorLike | None = None,
    dilations: Sizes | None = None,
) -> jax.Array:
    """`nn.conv1d`, with `value` as another name for `input`. `use_cudnn_on_gpu` has no effect."""
    x, w = _needed(value=value, input=input), _needed(filters=filters)
    return v2.conv1d(x, w, stride, _needed(padding=padding), data_format, dilations)


@checks.public
def conv2d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Sizes | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> jax.Array:
    """`nn.conv2d`, which also takes `filters` as `filter`. `use_cudnn_on_gpu` has no effect."""
    w = _needed(filter=filter, filters=filters)
    return v2.conv2d(input, w, strides, _needed(padding=padding), data_format, dilations)


@checks.public
def conv3d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Sizes | None = None,
    padding: str | None = None,
    data_format: str | None = "NDHWC",
    dilations: Sizes = (1, 1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> jax.Array:
    """`nn.conv3d`, with `filter` as another name for `filters`."""
    w = _needed(filter=filter, filters=filters)
    return v2.conv3d(input, w, strides, _needed(padding=padding), data_format, dilations)


@checks.public
def convolution(
    input: TensorLike,
    filter: TensorLike | None,
    padding: Padding,
    strides: Sizes | None = None,
    dilation_rate: Sizes | None = None,
    name: str | None = None,
    data_format: str | None = None,
    filters: TensorLike | None = None,
    dilations: Sizes | None = None,
) -> jax.Array:
    """`nn.convolution`, which also takes `filter` and `dilation_rate`, and `padding` earlier."""
    w = _needed(filter=filter, filters=filters)
    dilations = either(dilation_rate=dilation_rate, dilations=dilations)
    return v2.convolution(input, w, strides, padding, data_format, dilations)


@checks.public
def conv2d_transpose(
    value: TensorLike | None = None,
    filter: TensorLike | None = None,
    output_shape: Sequence[int] | None = None,
    strides: Sizes | None = None,
    padding: Padding = "SAME",
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: Sizes | None = None,
) -> jax.Array:
    """`nn.conv2d_transpose`, with `value` and `filter` as other names for its arrays."""
    x, w = _needed(value=value, input=input), _needed(filter=filter, filters=filters)
    shape = _needed(output_shape=output_shape)
    return v2.conv2d_transpose(x, w, shape, strides, padding, data_format, dilations)


@checks.public
def conv3d_transpose(
    value: TensorLike | None,
    filter: TensorLike | None = None,
    output_shape: Sequence[int] | None = None,
    strides: Sizes | None = None,
    padding: str = "SAME",
    data_format: str | None = "NDHWC",
    name: str | None = None,
    input: TensorLike | None = None,
    filters: TensorLike | None = None,
    dilations: Sizes | None = None,
) -> jax.Array:
    """`nn.conv3d_transpose`, with `value` and `filter` as other names for its arrays."""
    x, w = _needed(value=value, input=input), _needed(filter=filter, filters=filters)
    shape = _needed(output_shape=output_shape)
    return v2.conv3d_transpose(x, w, shape, strides, padding, data_format, dilations)


@checks.public
def conv2d_backprop_input(
    input_sizes: Sequence[int],
    filter: TensorLike | None = None,
    out_backprop: TensorLike | None = None,
    strides: Sizes | None = None,
    padding: Padding | None = None,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
    filters: TensorLike | None = None,
) -> jax.Array:
    """The gradient of the input of `conv2d`. `input_sizes` is its shape, or (height, width).

    Args:
        input_sizes: The shape of its input.
        filter, strides, padding, data_format, dilations: Those of the forward call.
        out_backprop: The gradient of its result.
        use_cudnn_on_gpu: It has no effect.
        filters: Another name for `filter`.

    Returns:
        An array in the shape of the forward call's input.
    """
    w, grad = _needed(filter=filter, filters=filters), _needed(out_backprop=out_backprop)
    options = Options.of(2, strides, _needed(padding=padding), data_format, dilations)
    return ops.conv2d_backprop_input_op(input_sizes, w, grad, **options.attrs)


@checks.public
def conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: Sequence[int],
    out_backprop: TensorLike,
    strides: Sizes,
    padding: Padding,
    use_cudnn_on_gpu: bool = True,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
) -> jax.Array:
    """The gradient of the filter of `conv2d`, whose concrete shape is `filter_sizes`.

    Args:
        input, strides, padding, data_format, dilations: Those of the forward call.
        filter_sizes: The shape of its filter.
        out_backprop: The gradient of its result.
        use_cudnn_on_gpu: It has no effect.

    Returns:
        An array of shape `filter_sizes`.
    """
    options = Options.of(2, strides, padding, data_format, dilations)
    return ops.conv2d_backprop_filter_op(input, filter_sizes, out_backprop, **options.attrs)


@checks.public
def conv3d_backprop_filter_v2(
    input: TensorLike,
    filter_sizes: Sequence[int],
    out_backprop: TensorLike,
    strides: Sizes,
    padding: str,
    data_format: str | None = "NDHWC",
    dilations: Sizes = (1, 1, 1, 1, 1),
    name: str | None = None,
) -> jax.Array:
    """The gradient of the filter of `conv3d`, whose concrete shape is `filter_sizes`.

    Args:
        input, strides, padding, data_format, dilations: Those of the forward call.
        filter_sizes: The shape of its filter.
        out_backprop: The gradient of its result.

    Returns:
        An array of shape `filter_sizes`.
    """
    options = Options.of(3, strides, padding, data_format, dilations)
    return ops.conv3d_backprop_filter_op(input, filter_sizes, out_backprop, **options.attrs)


@checks.public
def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    padding: Padding,
    rate: Sizes | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Sizes | None = None,
) -> jax.Array:
    """`nn.depthwise_conv2d`, with `rate` as another name for `dilations`."""
    dilations = either(rate=rate, dilations=dilations)
    return depthwise_v2.depthwise_conv2d(input, filter, strides, padding, data_format, dilations)


@checks.public
def depthwise_conv2d_native(
    input: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
) -> jax.Array:
    """Another name for `nn.depthwise_conv2d`."""
    return depthwise_v2.depthwise_conv2d(input, filter, strides, padding, data_format, dilations)


@checks.public
def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Sizes,
    padding: Padding,
    rate: Sizes | None = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Sizes | None = None,
) -> jax.Array:
    """`nn.separable_conv2d`, with `rate` as another name for `dilations`."""
    dilations = either(rate=rate, dilations=dilations)
    return depthwise_v2.separable_conv2d(
        input, depthwise_filter, pointwise_filter, strides, padding, data_format, dilations
    )
