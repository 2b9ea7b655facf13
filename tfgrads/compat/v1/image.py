"""The functions of `tf.compat.v1.image`."""

from tfgrads._ops.image.adjustments import (
    adjust_brightness,
    adjust_contrast,
    flip_left_right,
    flip_up_down,
    per_image_standardization,
)
from tfgrads._ops.image.color import hsv_to_rgb, rgb_to_grayscale, rgb_to_hsv
from tfgrads._ops.image.crop_and_resize import crop_and_resize_v1 as crop_and_resize
from tfgrads._ops.image.resize_functions import (
    ResizeMethodV1 as ResizeMethod,
    resize_area,
    resize_bicubic,
    resize_bilinear,
    resize_images,
    resize_images as resize,
    resize_nearest_neighbor,
)

__all__ = [
    "ResizeMethod",
    "adjust_brightness",
    "adjust_contrast",
    "crop_and_resize",
    "flip_left_right",
    "flip_up_down",
    "hsv_to_rgb",
    "per_image_standardization",
    "resize",
    "resize_area",
    "resize_bicubic",
    "resize_bilinear",
    "resize_images",
    "resize_nearest_neighbor",
    "rgb_to_grayscale",
    "rgb_to_hsv",
]
