# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.image.resize_functions import ResizeMethodV1 as ResizeMethod
from tfgrads.image import adjust_brightness as adjust_brightness
from tfgrads.image import adjust_contrast as adjust_contrast
from tfgrads.image import adjust_hue as adjust_hue
from tfgrads.image import adjust_saturation as adjust_saturation
from tfgrads.image import combined_non_max_suppression as combined_non_max_suppression
from tfgrads.image import convert_image_dtype as convert_image_dtype
from tfgrads._ops.image.crop_and_resize import crop_and_resize_v1 as crop_and_resize
from tfgrads.compat.v1 import extract_image_patches as extract_image_patches
from tfgrads.image import extract_patches as extract_patches
from tfgrads.image import flip_left_right as flip_left_right
from tfgrads.image import flip_up_down as flip_up_down
from tfgrads.image import hsv_to_rgb as hsv_to_rgb
from tfgrads.image import non_max_suppression as non_max_suppression
from tfgrads.image import non_max_suppression_overlaps as non_max_suppression_overlaps
from tfgrads.image import non_max_suppression_padded as non_max_suppression_padded
from tfgrads.image import non_max_suppression_with_scores as non_max_suppression_with_scores
from tfgrads.image import per_image_standardization as per_image_standardization
from tfgrads.image import random_flip_left_right as random_flip_left_right
from tfgrads.image import random_flip_up_down as random_flip_up_down
from tfgrads.compat.v1.image import resize_images as resize
from tfgrads._ops.image.resize_functions import resize_area as resize_area
def resize_bicubic(images: TensorLike, size: TensorLike, align_corners: builtins.bool = ..., name: str | None = ..., half_pixel_centers: builtins.bool = ...) -> jax.Array:
    r"""Resizes NHWC images to `size` by cubic convolution over 4 x 4 pixels.

    With `half_pixel_centers`, the kernel has a = -0.5 and leaves out pixels beyond the edge.
    Without, it has a = -0.75 and repeats the edge. The result is float32, or float64 for float64
    images.

    Args:
        images, size, align_corners: As for `compat.v1.image.resize_area`.
        half_pixel_centers: Puts each pixel's value at its centre, as `image.resize` does.

    Returns:
        Images of shape [batch, *size, channels].
    """
def resize_bilinear(images: TensorLike, size: TensorLike, align_corners: builtins.bool = ..., name: str | None = ..., half_pixel_centers: builtins.bool = ...) -> jax.Array:
    r"""Resizes NHWC images to `size` by interpolating between 2 x 2 pixels.

    The result is float32, or float64 for float64 images.

    Args:
        images, size, align_corners: As for `compat.v1.image.resize_area`.
        half_pixel_centers: Puts each pixel's value at its centre, as `image.resize` does.

    Returns:
        Images of shape [batch, *size, channels].
    """
from tfgrads._ops.image.resize_functions import resize_images as resize_images
def resize_nearest_neighbor(images: TensorLike, size: TensorLike, align_corners: builtins.bool = ..., name: str | None = ..., half_pixel_centers: builtins.bool = ...) -> jax.Array:
    r"""Resizes NHWC images of any dtype to `size` by copying one pixel for each output.

    Args:
        images, size, align_corners: As for `compat.v1.image.resize_area`.
        half_pixel_centers: Puts each pixel's value at its centre, as `image.resize` does.

    Returns:
        Images of shape [batch, *size, channels].
    """
from tfgrads.image import rgb_to_grayscale as rgb_to_grayscale
from tfgrads.image import rgb_to_hsv as rgb_to_hsv
from tfgrads.image import stateless_random_flip_left_right as stateless_random_flip_left_right
from tfgrads.image import stateless_random_flip_up_down as stateless_random_flip_up_down

__all__ = ['ResizeMethod', 'adjust_brightness', 'adjust_contrast', 'adjust_hue',
    'adjust_saturation', 'combined_non_max_suppression', 'convert_image_dtype', 'crop_and_resize',
    'extract_image_patches', 'extract_patches', 'flip_left_right', 'flip_up_down', 'hsv_to_rgb',
    'non_max_suppression', 'non_max_suppression_overlaps', 'non_max_suppression_padded',
    'non_max_suppression_with_scores', 'per_image_standardization', 'random_flip_left_right',
    'random_flip_up_down', 'resize', 'resize_area', 'resize_bicubic', 'resize_bilinear',
    'resize_images', 'resize_nearest_neighbor', 'rgb_to_grayscale', 'rgb_to_hsv',
    'stateless_random_flip_left_right', 'stateless_random_flip_up_down']
