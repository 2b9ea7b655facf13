"""Contrast, brightness, standardization and flips."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of, one_step
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._forms import CPU, Form, guarded, in_best_form
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.shapes import common_shape
from tfgrads._ops._common.squares import shrunk_squares
from tfgrads._ops.image.pixels import as_image_or_batch, float_dtype, product
from tfgrads._ops.math.statistics import centred_moments
from tfgrads._ops.nn.moments import moments


def to_unit_range(argument: str, images: jax.Array) -> jax.Array:
    """Floats to compute with. An integer dtype's largest value becomes 1."""
    checks.real(argument, images)
    x = images.astype(float_dtype(images))
    is_float = jnp.issubdtype(images.dtype, jnp.floating)
    return x if is_float else product(x, 1 / jnp.iinfo(images.dtype).max)


def from_unit_range(x: jax.Array, dtype: Any) -> jax.Array:
    """The inverse of `to_unit_range`. Integers saturate."""
    if jnp.issubdtype(dtype, jnp.integer):
        least, most = float(jnp.iinfo(dtype).min), float(jnp.iinfo(dtype).max)
        x = jnp.clip(x * (most + 0.5), least, most)
    return x.astype(dtype)


@checks.public
def convert_image_dtype(
    image: TensorLike, dtype: Any, saturate: bool = False, name: str | None = None
) -> jax.Array:
    """Converts an image and scales it. Floats run from 0 to 1, and integers to their largest.

    Args:
        image: Floats or integers of any shape.
        dtype: The result's dtype.
        saturate: Makes a negative integer 0 in an unsigned dtype. A float out of range always
            saturates.

    Returns:
        The image in that dtype.
    """
    x, new = as_array("image", image), jax_dtype("dtype", dtype)
    checks.real("image", x)
    checks.real("dtype", np.zeros((), new))  # type: ignore[arg-type]
    if x.dtype.kind not in "iu":
        return from_unit_range(x.astype(float_dtype(x)) if new.kind in "iu" else x, new)
    if new.kind not in "iu":
        return (x.astype(accumulator(new)) * (1 / jnp.iinfo(x.dtype).max)).astype(new)
    more = jnp.iinfo(new).max.bit_length() - jnp.iinfo(x.dtype).max.bit_length()
    x = jnp.maximum(x, 0) if saturate and new.kind == "u" else x
    return x.astype(new) << more if more >= 0 else (x >> -more).astype(new)


def _channel_means(images: jax.Array) -> jax.Array:
    return moments(images, (-3, -2), keepdims=True)[0]


@builtin_op("AdjustContrastv2", own_dtype=("contrast_factor",), linear_in=["images"])
def _adjust_contrast(images: jax.Array, contrast_factor: jax.Array) -> jax.Array:
    """Scales each pixel's distance from its channel's mean. The last axes are HWC."""
    checks.floating("images", images)
    checks.min_rank("images", images, 3)
    checks.real("contrast_factor", contrast_factor)
    checks.rank("contrast_factor", contrast_factor, 0)

    def adjusted(x: jax.Array, factor: jax.Array) -> jax.Array:
        mean = _channel_means(x)
        return (x - mean) * factor + mean

    def by_rows(x: jax.Array, factor: jax.Array) -> jax.Array:
        """A few channels would leave a CPU's vectors almost empty."""
        *batch, height, width, channels = x.shape
        rows = x.reshape(*batch, height, width * channels)
        columns = rows.mean(-2).reshape(*batch, 1, width, channels)
        mean = columns.mean(-2)
        spread = jnp.abs(columns - mean[..., None, :]).max(-2)
        tiled = jnp.broadcast_to(mean[..., None, :], columns.shape).reshape(*batch, 1, -1)
        quick = ((rows - tiled) * factor + tiled).reshape(x.shape)
        # The rounding of the mean would show in a flat channel.
        return guarded(
            jnp.isfinite(mean) & (1000 * spread >= jnp.abs(mean)), quick, adjusted, x, factor
        )

    form = Form("rows", [CPU], by_rows, lambda x, _: isinstance(x.size, int), least_size=2**12)
    x = widened(images)
    result = in_best_form(adjusted, x, contrast_factor.astype(x.dtype), forms=[form])
    return result.astype(images.dtype)


@gradient_of("AdjustContrastv2")
def _adjust_contrast_gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
    images, factor = op.inputs
    x = widened(images)
    # The map of the images is symmetric, so it is its own transpose.
    return [_adjust_contrast(grad, factor), jnp.sum(widened(grad) * (x - _channel_means(x)))]


@checks.public
def adjust_contrast(images: TensorLike, contrast_factor: TensorLike) -> jax.Array:
    """Computes `(images - mean) * contrast_factor + mean`, with a mean for each image and channel.

    Args:
        images: An array whose last three axes are height, width and channels.
        contrast_factor: A scalar.

    Returns:
        An array like `images`. Integers saturate.
    """
    x = as_array("images", images)
    if jnp.issubdtype(x.dtype, jnp.floating):
        return _adjust_contrast(x, contrast_factor)
    return from_unit_range(_adjust_contrast(to_unit_range("images", x), contrast_factor), x.dtype)


@checks.public
def adjust_brightness(image: TensorLike, delta: TensorLike) -> jax.Array:
    """Adds the same amount to each channel of each pixel.

    Args:
        image: An image of shape [height, width, channels], or a batch of them.
        delta: A scalar. For an integer image, 1 stands for the dtype's largest value, and sums
            saturate.

    Returns:
        An array like `image`.
    """
    x, change = as_array("image", image), as_array("delta", delta)
    checks.real("delta", change)
    common_shape(image=x.shape, delta=change.shape)
    return from_unit_range(to_unit_range("image", x) + change.astype(float_dtype(x)), x.dtype)


@jax.jit
@one_step
def _standardized(image: jax.Array) -> jax.Array:
    x, count = image.astype(float_dtype(image)), math.prod(image.shape[-3:])
    axes = tuple(range(x.ndim)[-3:])
    rough, missed, _ = centred_moments(x, axes=axes)
    x = (x - rough) - missed
    squares, shrink = shrunk_squares([x], axes=axes)
    is_flat = squares < shrink * shrink  # Then the variance is below 1 / count.
    squares, shrink = jnp.where(is_flat, 1, squares), jnp.where(is_flat, 1, shrink)
    return x * shrink * jnp.sqrt(count / squares)


@checks.public
def per_image_standardization(image: TensorLike) -> jax.Array:
    """Gives each image a mean of 0 and a variance of 1.

    An image of N values is divided by at least 1 / sqrt(N), so a flat one becomes zeros.

    Args:
        image: An image of shape [height, width, channels], or a batch of them.

    Returns:
        An array of the same shape: float32, or float64 for a float64 image.
    """
    x = as_array("image", image)
    checks.real("image", x)
    checks.min_rank("image", x, 3)
    return _standardized(x)


@checks.public
def flip_left_right(image: TensorLike) -> jax.Array:
    """Mirrors an image by reversing its width axis.

    Args:
        image: An image of shape [height, width, channels], or a batch of them.

    Returns:
        An array like `image`.
    """
    return jnp.flip(as_image_or_batch("image", image), -2)


@checks.public
def flip_up_down(image: TensorLike) -> jax.Array:
    """Turns an image upside down by reversing its height axis.

    Args:
        image: An image of shape [height, width, channels], or a batch of them.

    Returns:
        An array like `image`.
    """
    return jnp.flip(as_image_or_batch("image", image), -3)
