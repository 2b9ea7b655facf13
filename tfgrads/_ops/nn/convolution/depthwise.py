"""The `tf.nn` depthwise and separable convolutions."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike, as_arrays, checks
from tfgrads._ops.nn.convolution import ops
from tfgrads._ops.nn.convolution.options import Options, Padding, Sizes
from tfgrads._ops.nn.convolution.shapes import Names


@checks.public
def depthwise_conv2d(
    input: TensorLike,
    filter: TensorLike,
    strides: Sizes,
    padding: Padding,
    data_format: str | None = None,
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """Cross-correlates each channel with filters of its own.

    Args:
        input: Images with one batch axis.
        filter: Of shape (height, width, channels, copies). `filter[:, :, c, m]` turns input channel
            c into output channel `c * copies + m`.
        strides, padding, data_format, dilations: As for `conv2d`.

    Returns:
        Images with `channels * copies` channels, in the same format.
    """
    options = Options.of(2, strides, padding, data_format, dilations)
    return ops.depthwise_op(input, filter, **options.attrs)


@checks.public
def depthwise_conv2d_backprop_input(
    input_sizes: Sequence[int],
    filter: TensorLike,
    out_backprop: TensorLike,
    strides: Sizes,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
) -> jax.Array:
    """The gradient of the input of `depthwise_conv2d`, whose concrete shape is `input_sizes`.

    Args:
        input_sizes: The shape of its input.
        filter, strides, padding, data_format, dilations: Those of the forward call.
        out_backprop: The gradient of its result.

    Returns:
        An array in the shape of the forward call's input.
    """
    options = Options.of(2, strides, padding, data_format, dilations)
    return ops.depthwise_backprop_input_op(input_sizes, filter, out_backprop, **options.attrs)


@checks.public
def depthwise_conv2d_backprop_filter(
    input: TensorLike,
    filter_sizes: Sequence[int],
    out_backprop: TensorLike,
    strides: Sizes,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Sizes = (1, 1, 1, 1),
    name: str | None = None,
) -> jax.Array:
    """The gradient of the filter of `depthwise_conv2d`, whose concrete shape is `filter_sizes`.

    Args:
        input, strides, padding, data_format, dilations: Those of the forward call.
        filter_sizes: The shape of its filter.
        out_backprop: The gradient of its result.

    Returns:
        An array of shape `filter_sizes`.
    """
    options = Options.of(2, strides, padding, data_format, dilations)
    return ops.depthwise_backprop_filter_op(input, filter_sizes, out_backprop, **options.attrs)


@checks.public
def separable_conv2d(
    input: TensorLike,
    depthwise_filter: TensorLike,
    pointwise_filter: TensorLike,
    strides: Sizes,
    padding: Padding,
    data_format: str | None = None,
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """`depthwise_conv2d`, then a 1x1 `conv2d` that mixes the channels.

    The array between the two has the input's dtype, as in TensorFlow.

    Args:
        input: Images with one batch axis.
        depthwise_filter: Of shape (height, width, channels, copies).
        pointwise_filter: Of shape (1, 1, channels * copies, outputs).
        strides, padding, data_format, dilations: Those of the depthwise step, as for `conv2d`.

    Returns:
        Images with `outputs` channels, in the same format.
    """
    arrays = as_arrays(
        input=input, depthwise_filter=depthwise_filter, pointwise_filter=pointwise_filter
    )
    return _separable(*arrays, Options.of(2, strides, padding, data_format, dilations))


@functools.partial(jax.jit, static_argnums=3, inline=True)
def _separable(
    x: jax.Array, depthwise: jax.Array, pointwise: jax.Array, options: Options
) -> jax.Array:
    checks.same_dtype(input=x, depthwise_filter=depthwise, pointwise_filter=pointwise)
    conv = options.check(Names(filter="depthwise_filter"), x.shape, depthwise.shape, depthwise=True)
    if pointwise.ndim != 4 or pointwise.shape[:2] != (1, 1):
        raise checks.BadValue(
            f"pointwise_filter must have shape (1, 1, inputs, outputs), got {pointwise.shape}."
        )
    mixing = Options.of(2, 1, "VALID", options.layout.data_format, 1)
    names = Names("the depthwise output", "pointwise_filter")
    mixing.check(names, conv.output_shape, pointwise.shape)
    return ops.conv2d_op(ops.depthwise_op(x, depthwise, **options.attrs), pointwise, **mixing.attrs)
