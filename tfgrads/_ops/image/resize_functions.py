"""`image.resize`, and TensorFlow 1's resizing functions."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import TensorLike, checks, freeze
from tfgrads._ops.image.pixels import as_image_or_batch, new_size, size_of
from tfgrads._ops.image.resize import (
    resize_area_op,
    resize_bicubic_op,
    resize_bilinear_op,
    resize_nearest_neighbor_op,
)
from tfgrads._ops.image.scale_and_translate import scale_and_translate_op


class ResizeMethod:
    """The methods of `image.resize`, as constants.

    They are BILINEAR, NEAREST_NEIGHBOR, BICUBIC, AREA, LANCZOS3, LANCZOS5, GAUSSIAN and
    MITCHELLCUBIC. Each is its own name in lower case, except that the second is "nearest".
    """

    BILINEAR = "bilinear"
    NEAREST_NEIGHBOR = "nearest"
    BICUBIC = "bicubic"
    AREA = "area"
    LANCZOS3 = "lanczos3"
    LANCZOS5 = "lanczos5"
    GAUSSIAN = "gaussian"
    MITCHELLCUBIC = "mitchellcubic"


class ResizeMethodV1:
    """The methods of `compat.v1.image.resize`: BILINEAR, NEAREST_NEIGHBOR, BICUBIC and AREA."""

    BILINEAR = 0
    NEAREST_NEIGHBOR = 1
    BICUBIC = 2
    AREA = 3


_OPS = {  # In the order of ResizeMethodV1.
    "bilinear": resize_bilinear_op,
    "nearest": resize_nearest_neighbor_op,
    "bicubic": resize_bicubic_op,
    "area": resize_area_op,
}
_KERNELS = {kernel: kernel for kernel in ("lanczos3", "lanczos5", "gaussian", "mitchellcubic")}
_ANTIALIASED = _KERNELS | {"bilinear": "triangle", "bicubic": "keyscubic"}


def _resize_with(
    function: Callable[[jax.Array, tuple[int, ...]], jax.Array],
    images: TensorLike,
    size: TensorLike,
    preserve_aspect_ratio: bool,
) -> jax.Array:
    """Calls `function` with a batch and its new size."""
    x = as_image_or_batch("images", images)
    batch = x if x.ndim == 4 else x[None]
    old, new = (
        np.array(size_of("images", batch), np.float32),
        new_size("size", freeze("size", size)),
    )
    checks.flags(preserve_aspect_ratio=preserve_aspect_ratio)
    if preserve_aspect_ratio:
        new = tuple(map(int, np.rint((np.array(new, np.float32) / old).min() * old)))
    result = function(batch, new)
    return result if x.ndim == 4 else result[0]


@checks.public
def resize(
    images: TensorLike,
    size: TensorLike,
    method: str = ResizeMethod.BILINEAR,
    preserve_aspect_ratio: bool = False,
    antialias: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Resizes an image or a batch of them, with each pixel's value at its centre.

    Args:
        images: Of shape [height, width, channels], or with a batch axis first.
        size: The new height and width, which must be concrete.
        method: One of `ResizeMethod`.
        preserve_aspect_ratio: Gives the largest size within `size` that keeps the proportions.
        antialias: Widens the kernel when shrinking. It has no effect on "nearest" and "area".

    Returns:
        Float32, except that float64 stays float64 and "nearest" keeps any dtype.
    """
    chosen: Any = freeze("method", method)
    checks.one_of("method", chosen, [*_OPS, *_KERNELS])
    checks.flags(antialias=antialias)
    kernel = (_ANTIALIASED if antialias else _KERNELS).get(chosen)

    def function(batch: jax.Array, new: tuple[int, ...]) -> jax.Array:
        if kernel:
            scale = np.array(new, np.float32) / np.array(batch.shape[1:3], np.float32)
            return scale_and_translate_op(
                batch, new, scale, np.zeros_like(scale), kernel_type=kernel, antialias=antialias
            )
        return _OPS[chosen](
            batch, new, **({} if chosen == "area" else {"half_pixel_centers": True})
        )

    return _resize_with(function, images, size, preserve_aspect_ratio)


@checks.public
def resize_images(
    images: TensorLike,
    size: TensorLike,
    method: int | str = ResizeMethodV1.BILINEAR,
    align_corners: bool = False,
    preserve_aspect_ratio: bool = False,
    name: str | None = None,
) -> jax.Array:
    """TensorFlow 1's `image.resize`, which puts each pixel's value at its top left corner.

    Args:
        images, size, preserve_aspect_ratio: As for `image.resize`.
        method: One of `compat.v1.image.ResizeMethod`.
        align_corners: Maps the first and last pixels onto the first and last.

    Returns:
        The resized images. Those that already have the size come back as they are, in their own
        dtype.
    """
    ops: dict[Any, Any] = dict(enumerate(_OPS.values()))
    ops.update(_OPS)
    chosen = freeze("method", method)
    checks.one_of("method", chosen, ops)

    def function(batch: jax.Array, new: tuple[int, ...]) -> jax.Array:
        if new == batch.shape[1:3]:
            return batch
        return ops[chosen](batch, new, align_corners=align_corners)

    return _resize_with(function, images, size, preserve_aspect_ratio)


def _function_of(op: Callable[..., jax.Array], public_name: str) -> Callable[..., jax.Array]:
    def function(
        images: TensorLike,
        size: TensorLike,
        align_corners: bool = False,
        name: str | None = None,
        half_pixel_centers: bool = False,
    ) -> jax.Array:
        return op(
            images,
            size,
            align_corners=align_corners,
            half_pixel_centers=half_pixel_centers,
            name=name,
        )

    function.__name__ = public_name
    function.__doc__ = f"""{str(op.__doc__).rstrip()}

    Args:
        images, size, align_corners: As for `compat.v1.image.resize_area`.
        half_pixel_centers: Puts each pixel's value at its centre, as `image.resize` does.

    Returns:
        Images of shape [batch, *size, channels].
    """
    return function


resize_bilinear = _function_of(resize_bilinear_op, "resize_bilinear")
resize_bicubic = _function_of(resize_bicubic_op, "resize_bicubic")
resize_nearest_neighbor = _function_of(resize_nearest_neighbor_op, "resize_nearest_neighbor")


def resize_area(
    images: TensorLike, size: TensorLike, align_corners: bool = False, name: str | None = None
) -> jax.Array:
    """Resizes NHWC images to `size` by averaging the area that each output pixel covers.

    Args:
        images: Of shape [batch, height, width, channels].
        size: The concrete new height and width.
        align_corners: Maps the first and last pixels onto the first and last.

    Returns:
        The resized images: float32, or float64 for float64 images.
    """
    return resize_area_op(images, size, align_corners=align_corners, name=name)
