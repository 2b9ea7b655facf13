"""The functions of `tf.image`."""

from tfgrads import _exports
from tfgrads._ops.array.patches import extract_patches as extract_patches
from tfgrads._ops.image.adjustments import (
    adjust_brightness as adjust_brightness,
    adjust_contrast as adjust_contrast,
    convert_image_dtype as convert_image_dtype,
    flip_left_right as flip_left_right,
    flip_up_down as flip_up_down,
    per_image_standardization as per_image_standardization,
)
from tfgrads._ops.image.color import (
    hsv_to_rgb as hsv_to_rgb,
    rgb_to_grayscale as rgb_to_grayscale,
    rgb_to_hsv as rgb_to_hsv,
)
from tfgrads._ops.image.crop_and_resize import crop_and_resize as crop_and_resize
from tfgrads._ops.image.hue_and_saturation import (
    adjust_hue as adjust_hue,
    adjust_saturation as adjust_saturation,
)
from tfgrads._ops.image.random_flips import (
    random_flip_left_right as random_flip_left_right,
    random_flip_up_down as random_flip_up_down,
    stateless_random_flip_left_right as stateless_random_flip_left_right,
    stateless_random_flip_up_down as stateless_random_flip_up_down,
)
from tfgrads._ops.image.resize_functions import ResizeMethod as ResizeMethod, resize as resize
from tfgrads._ops.image.suppression.functions import (
    combined_non_max_suppression as combined_non_max_suppression,
    non_max_suppression as non_max_suppression,
    non_max_suppression_overlaps as non_max_suppression_overlaps,
    non_max_suppression_padded as non_max_suppression_padded,
    non_max_suppression_with_scores as non_max_suppression_with_scores,
)

_exports.publish(__name__)
