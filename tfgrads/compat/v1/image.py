"""What differs in `tf.compat.v1.image`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops.array.patches import extract_image_patches as extract_image_patches
from tfgrads._ops.image.crop_and_resize import crop_and_resize_v1 as crop_and_resize
from tfgrads._ops.image.resize_functions import (
    ResizeMethodV1 as ResizeMethod,
    resize_area as resize_area,
    resize_bicubic as resize_bicubic,
    resize_bilinear as resize_bilinear,
    resize_images as resize,
    resize_images as resize_images,
    resize_nearest_neighbor as resize_nearest_neighbor,
)

__getattr__ = _exports.inherit(__name__)
