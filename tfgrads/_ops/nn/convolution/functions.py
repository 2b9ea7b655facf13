"""The `tf.nn` convolutions in one, two and three dimensions, and their transposes."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import TensorLike, as_arrays, checks, freeze
from tfgrads._ops._common.windows import Layout
from tfgrads._ops.nn.convolution import ops
from tfgrads._ops.nn.convolution.options import Options, Padding, Sizes, inserted
from tfgrads._ops.nn.convolution.shapes import Names, Shape, input_shape_from


def _convolve(input: TensorLike, filters: TensorLike, options: Options) -> jax.Array:
    """Any forward convolution. The axes before the spatial and channel axes are all batch axes."""
    x, w = as_arrays(input=input, filters=filters)
    layout = options.layout
    checks.min_rank("input", x, layout.rank)
    if x.ndim > layout.rank:
        return _convolve_batches(x, w, options)
    options.check(Names(filter="filters"), x.shape, w.shape)
    if layout.spatial_rank == 1:
        return _convolve_1d(x, w, options)
    return (ops.conv2d_op if layout.spatial_rank == 2 else ops.conv3d_op)(x, w, **options.attrs)


@functools.partial(jax.jit, static_argnums=2, inline=True)
def _convolve_batches(x: jax.Array, w: jax.Array, options: Options) -> jax.Array:
    batch = x.shape[: 1 - options.layout.rank]
    y = _convolve(x.reshape(math.prod(batch), *x.shape[len(batch) :]), w, options)
    return y.reshape(*batch, *y.shape[1:])


@functools.partial(jax.jit, static_argnums=2, inline=True)
def _convolve_1d(x: jax.Array, w: jax.Array, options: Options) -> jax.Array:
    (axis,) = options.layout.spatial_axes
    y = ops.conv2d_op(jnp.expand_dims(x, axis), w[None], **options.with_height().attrs)
    return y.squeeze(axis)


def _transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: Any,
    options: Options,
    argument: str = "input",
) -> jax.Array:
    x, w = as_arrays(**{argument: input}, filters=filters)
    layout = options.layout
    shape = input_shape_from("output_shape", freeze("output_shape", output_shape), layout)
    options.check(Names("output_shape", "filters", argument), shape, w.shape, x.shape)
    if layout.spatial_rank == 1:
        return _transpose_1d(x, w, shape, options)
    op = ops.conv2d_backprop_input_op if layout.spatial_rank == 2 else ops.conv3d_backprop_input_op
    return op(shape, w, x, **options.attrs)


@functools.partial(jax.jit, static_argnums=(2, 3), inline=True)
def _transpose_1d(x: jax.Array, w: jax.Array, shape: Shape, options: Options) -> jax.Array:
    (axis,) = options.layout.spatial_axes
    y = ops.conv2d_backprop_input_op(
        inserted(shape, axis, 1), w[None], jnp.expand_dims(x, axis), **options.with_height().attrs
    )
    return y.squeeze(axis)


@checks.public
def conv1d(
    input: TensorLike,
    filters: TensorLike,
    stride: Sizes | None,
    padding: Padding,
    data_format: str | None = "NWC",
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """Cross-correlates sequences with a bank of filters.

    Args:
        input: Sequences with one or more leading batch axes.
        filters: Of shape (width, inputs, outputs).
        stride: The step between windows.
        padding, dilations: As for `conv2d`.
        data_format: "NWC" or "NCW".

    Returns:
        Sequences with `outputs` channels, in the same format.
    """
    return _convolve(input, filters, Options.of(1, stride, padding, data_format, dilations))


@checks.public
def conv2d(
    input: TensorLike,
    filters: TensorLike,
    strides: Sizes | None,
    padding: Padding,
    data_format: str | None = "NHWC",
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """Cross-correlates images with a bank of filters.

    Args:
        input: Images with one or more leading batch axes.
        filters: Of shape (height, width, inputs, outputs). If the images have n times as many
            channels as `inputs`, channels and outputs are split into n groups.
        strides: The step between windows: an integer, or a list of length 1, 2 or 4.
        padding: "VALID" for none; "SAME" for ceil(size / stride) outputs, with any odd zero last;
            or a [before, after] pair for each of the four axes.
        data_format: "NHWC" or "NCHW".
        dilations: The step within a window, given like `strides`.

    Returns:
        Images with `outputs` channels, in the same format.
    """
    return _convolve(input, filters, Options.of(2, strides, padding, data_format, dilations))


@checks.public
def conv3d(
    input: TensorLike,
    filters: TensorLike,
    strides: Sizes | None,
    padding: str,
    data_format: str | None = "NDHWC",
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """Cross-correlates volumes with a bank of filters.

    Args:
        input: Volumes with one or more leading batch axes.
        filters: Of shape (depth, height, width, inputs, outputs).
        strides, dilations: The steps between windows and within one, with an entry for each axis.
        padding: "SAME" or "VALID", as for `conv2d`.
        data_format: "NDHWC" or "NCDHW".

    Returns:
        Volumes with `outputs` channels, in the same format.
    """
    return _convolve(input, filters, Options.of(3, strides, padding, data_format, dilations))


@checks.public
def convolution(
    input: TensorLike,
    filters: TensorLike,
    strides: Sizes | None = None,
    padding: Padding = "VALID",
    data_format: str | None = None,
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """`conv1d`, `conv2d` or `conv3d`, chosen by the rank of `filters`.

    Args:
        input: Sequences, images or volumes.
        filters: Of shape (*window, inputs, outputs).
        strides, padding, dilations: As for `conv2d`.
        data_format: Channels last by default, or "NCW", "NCHW" or "NCDHW".

    Returns:
        An array with `outputs` channels, in the same format.
    """
    x, w = as_arrays(input=input, filters=filters)
    if not 3 <= w.ndim <= 5:
        raise checks.BadValue(f"filters must have rank 3, 4 or 5, got shape {w.shape}.")
    return _convolve(x, w, Options.of(w.ndim - 2, strides, padding, data_format, dilations))


@checks.public
def atrous_conv2d(
    value: TensorLike, filters: TensorLike, rate: Sizes, padding: Padding, name: str | None = None
) -> jax.Array:
    """`conv2d` in "NHWC" with a stride of 1, and `rate` as its dilations.

    Args:
        value: Images of shape [batch, height, width, channels].
        filters, padding: As for `conv2d`.
        rate: The step within a window.

    Returns:
        Images with a channel for each of the filters' outputs.
    """
    x, w = as_arrays(value=value, filters=filters)
    options = Options.of(2, 1, padding, None, Layout(2).expand("rate", rate))
    options.check(Names("value", "filters"), x.shape, w.shape)
    return ops.conv2d_op(x, w, **options.attrs)


@checks.public
def conv1d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: Sequence[int],
    strides: Sizes | None,
    padding: Padding = "SAME",
    data_format: str | None = "NWC",
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """The transpose of `conv1d`, which is its gradient with respect to the sequences.

    Args:
        input: Sequences with one batch axis.
        filters: Of shape (width, outputs, inputs).
        output_shape: The concrete shape of the result.
        strides, padding, data_format, dilations: Those of that `conv1d`.

    Returns:
        Sequences of shape `output_shape`.
    """
    options = Options.of(1, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


@checks.public
def conv2d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: Sequence[int],
    strides: Sizes | None,
    padding: Padding = "SAME",
    data_format: str | None = "NHWC",
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """The transpose of `conv2d`, which is its gradient with respect to the images.

    Unlike `jax.lax.conv_transpose` by default, it mirrors the filters and swaps their last axes.

    Args:
        input: Images with one batch axis.
        filters: Of shape (height, width, outputs, inputs).
        output_shape: The concrete shape of the result. `conv2d` must turn it into that of `input`.
        strides, padding, data_format, dilations: Those of that `conv2d`.

    Returns:
        Images of shape `output_shape`.
    """
    options = Options.of(2, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


@checks.public
def conv3d_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: Sequence[int],
    strides: Sizes | None,
    padding: str = "SAME",
    data_format: str | None = "NDHWC",
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """The transpose of `conv3d`, which is its gradient with respect to the volumes.

    Args:
        input: Volumes with one batch axis.
        filters: Of shape (depth, height, width, outputs, inputs).
        output_shape: The concrete shape of the result.
        strides, padding, data_format, dilations: Those of that `conv3d`.

    Returns:
        Volumes of shape `output_shape`.
    """
    options = Options.of(3, strides, padding, data_format, dilations)
    return _transpose(input, filters, output_shape, options)


@checks.public
def conv_transpose(
    input: TensorLike,
    filters: TensorLike,
    output_shape: Sequence[int],
    strides: Sizes | None,
    padding: Padding = "SAME",
    data_format: str | None = None,
    dilations: Sizes | None = None,
    name: str | None = None,
) -> jax.Array:
    """The transpose of `convolution`: 1-D, 2-D or 3-D, chosen by the length of `output_shape`.

    Args:
        input: Sequences, images or volumes, with one batch axis.
        filters: Of shape (*window, outputs, inputs).
        output_shape: The concrete shape of the result.
        strides, padding, data_format, dilations: Those of that `convolution`.

    Returns:
        An array of shape `output_shape`.
    """
    shape = freeze("output_shape", output_shape)
    if not isinstance(shape, tuple) or not 3 <= len(shape) <= 5:
        raise checks.BadValue(f"output_shape must have 3, 4 or 5 entries, got {shape!r}.")
    options = Options.of(len(shape) - 2, strides, padding, data_format, dilations)
    return _transpose(input, filters, shape, options)


@checks.public
def atrous_conv2d_transpose(
    value: TensorLike,
    filters: TensorLike,
    output_shape: Sequence[int],
    rate: Sizes,
    padding: Padding,
    name: str | None = None,
) -> jax.Array:
    """`conv2d_transpose` in "NHWC" with a stride of 1, and `rate` as its dilations.

    Args:
        value: Images of shape [batch, height, width, channels].
        filters, output_shape, padding: As for `conv2d_transpose`.
        rate: The step within a window.

    Returns:
        Images of shape `output_shape`.
    """
    options = Options.of(2, 1, padding, None, Layout(2).expand("rate", rate))
    return _transpose(value, filters, output_shape, options, "value")
