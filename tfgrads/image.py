"""The functions of `tf.image`."""

from tfgrads._ops.array.patches import extract_patches
from tfgrads._ops.image.adjustments import (
    adjust_brightness,
    adjust_contrast,
    flip_left_right,
    flip_up_down,
    per_image_standardization,
)
from tfgrads._ops.image.color import hsv_to_rgb, rgb_to_grayscale, rgb_to_hsv
from tfgrads._ops.image.crop_and_resize import crop_and_resize
from tfgrads._ops.image.resize_functions import ResizeMethod, resize

__all__ = [
    "ResizeMethod",
    "adjust_brightness",
    "adjust_contrast",
    "crop_and_resize",
    "extract_patches",
    "flip_left_right",
    "flip_up_down",
    "hsv_to_rgb",
    "per_image_standardization",
    "resize",
    "rgb_to_grayscale",
    "rgb_to_hsv",
]
