"""Copying each sliding window of an image or a volume into the channels."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, checks, either, limits
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.sharding import regrouped
from tfgrads._ops._common.windows import Layout, Windows, is_empty, padded_spatially


def _patches(values: jax.Array, ksizes: Any, **attributes: Any) -> jax.Array:
    layout = Layout(values.ndim - 2)
    sizes = layout.spatial_attribute("ksizes", ksizes)
    windows = Windows.of(layout, values.shape, sizes, dilations_name="rates", **attributes)
    shape = windows.output_shape(values.shape[0], math.prod(sizes) * values.shape[-1])
    limits.check(
        "the size of the result, which follows from ksizes,", [math.prod(shape)], limits.ELEMENTS
    )
    if is_empty(windows):
        return jnp.zeros_like(values, shape=shape)
    # Widened, so that the transpose adds up overlapping patches in float32.
    x = padded_spatially(widened(values), windows, windows.reached_pads, 0)
    # One axis at a time needs a slice for each row and each column of a patch, not for each pixel.
    inner = layout.channel_axis
    axes = zip(layout.spatial_axes, windows.output_sizes, sizes, windows.strides, windows.dilations)
    for axis, count, size, stride, rate in reversed(list(axes)):
        if x.shape[axis] == count * size and rate == 1 and (stride == size or count == 1):
            x = jnp.moveaxis(regrouped(x, axis, axis + 1, (count, size)), axis + 1, inner)
        else:
            span = (count - 1) * stride + 1
            starts = range(0, size * rate, rate)
            x = jnp.stack(
                [jax.lax.slice_in_dim(x, i, i + span, stride, axis) for i in starts], inner
            )
    return regrouped(x, inner, x.ndim, shape[-1:]).astype(values.dtype)


@builtin_op("ExtractImagePatches", gradient="transpose")
def _extract_image_patches(
    images: jax.Array, *, ksizes: Any, strides: Any, rates: Any, padding: str
) -> jax.Array:
    """Copies each window of NHWC images into the channels; see `image.extract_patches`."""
    checks.rank("images", images, 4)
    return _patches(images, ksizes, strides=strides, dilations=rates or (), padding=padding)


@builtin_op("ExtractVolumePatches", gradient="transpose")
def _extract_volume_patches(
    input: jax.Array, *, ksizes: Any, strides: Any, padding: str
) -> jax.Array:
    """Copies each window of NDHWC volumes into the channels; see `extract_volume_patches`."""
    checks.rank("input", input, 5)
    return _patches(input, ksizes, strides=strides, padding=padding)


def extract_patches(
    images: TensorLike,
    sizes: Sequence[int],
    strides: Sequence[int],
    rates: Sequence[int],
    padding: str,
    name: str | None = None,
) -> jax.Array:
    """Copies each sliding window of the images into the last axis.

    Args:
        images: Of shape [batch, height, width, channels], and any dtype.
        sizes: The size of a patch, as [1, rows, columns, 1].
        strides: The distance between patches, in the same form.
        rates: The distance between the pixels of a patch, in the same form.
        padding: "VALID", or "SAME" to pad with zeros.

    Returns:
        A grid of patches for each image, each flattened by row, then column, then channel.
    """
    return _extract_image_patches(
        images, ksizes=sizes, strides=strides, rates=rates, padding=padding, name=name
    )


@checks.public
def extract_image_patches(
    images: TensorLike,
    ksizes: Sequence[int] | None = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
    sizes: Sequence[int] | None = None,
) -> jax.Array:
    """`image.extract_patches`, with `ksizes` as an old name for `sizes`."""
    return extract_patches(images, either(sizes=sizes, ksizes=ksizes), strides, rates, padding)


def extract_volume_patches(
    input: TensorLike,
    ksizes: Sequence[int],
    strides: Sequence[int],
    padding: str,
    name: str | None = None,
) -> jax.Array:
    """Copies each sliding window of the volumes into the last axis, like `image.extract_patches`.

    Args:
        input: Of shape [batch, depth, height, width, channels].
        ksizes: The size of a patch, as [1, planes, rows, columns, 1].
        strides: The distance between patches, in the same form.
        padding: "VALID", or "SAME" to pad with zeros.

    Returns:
        A grid of patches for each volume, each flattened into the last axis.
    """
    return _extract_volume_patches(
        input, ksizes=ksizes, strides=strides, padding=padding, name=name
    )
