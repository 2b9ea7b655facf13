# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.image.resize_functions import ResizeMethod as ResizeMethod
from tfgrads._ops.image.adjustments import adjust_brightness as adjust_brightness
from tfgrads._ops.image.adjustments import adjust_contrast as adjust_contrast
from tfgrads._ops.image.hue_and_saturation import adjust_hue as adjust_hue
from tfgrads._ops.image.hue_and_saturation import adjust_saturation as adjust_saturation
from tfgrads._ops.image.suppression.functions import combined_non_max_suppression as combined_non_max_suppression
from tfgrads._ops.image.adjustments import convert_image_dtype as convert_image_dtype
from tfgrads._ops.image.crop_and_resize import crop_and_resize as crop_and_resize
from tfgrads._ops.array.patches import extract_patches as extract_patches
from tfgrads._ops.image.adjustments import flip_left_right as flip_left_right
from tfgrads._ops.image.adjustments import flip_up_down as flip_up_down
def hsv_to_rgb(images: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Converts a last axis of hue, saturation and value, all in [0, 1], to red, green and blue.

    A hue outside [0, 1] gives red: it does not wrap round.

    Args:
        images: Floats whose last axis has size 3.

    Returns:
        An array like `images`.
    """
from tfgrads._ops.image.suppression.functions import non_max_suppression as non_max_suppression
from tfgrads._ops.image.suppression.functions import non_max_suppression_overlaps as non_max_suppression_overlaps
from tfgrads._ops.image.suppression.functions import non_max_suppression_padded as non_max_suppression_padded
from tfgrads._ops.image.suppression.functions import non_max_suppression_with_scores as non_max_suppression_with_scores
from tfgrads._ops.image.adjustments import per_image_standardization as per_image_standardization
from tfgrads._ops.image.random_flips import random_flip_left_right as random_flip_left_right
from tfgrads._ops.image.random_flips import random_flip_up_down as random_flip_up_down
from tfgrads._ops.image.resize_functions import resize as resize
from tfgrads._ops.image.color import rgb_to_grayscale as rgb_to_grayscale
def rgb_to_hsv(images: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Converts a last axis of red, green and blue to hue, saturation and value, all in [0, 1].

    The gradient makes TensorFlow's choices: of equal channels the first is the largest and the last
    the smallest, and a channel of exactly 0 gets nothing from the saturation.

    Args:
        images: Floats whose last axis has size 3.

    Returns:
        An array like `images`.
    """
from tfgrads._ops.image.random_flips import stateless_random_flip_left_right as stateless_random_flip_left_right
from tfgrads._ops.image.random_flips import stateless_random_flip_up_down as stateless_random_flip_up_down

__all__ = ['ResizeMethod', 'adjust_brightness', 'adjust_contrast', 'adjust_hue',
    'adjust_saturation', 'combined_non_max_suppression', 'convert_image_dtype', 'crop_and_resize',
    'extract_patches', 'flip_left_right', 'flip_up_down', 'hsv_to_rgb', 'non_max_suppression',
    'non_max_suppression_overlaps', 'non_max_suppression_padded', 'non_max_suppression_with_scores',
    'per_image_standardization', 'random_flip_left_right', 'random_flip_up_down', 'resize',
    'rgb_to_grayscale', 'rgb_to_hsv', 'stateless_random_flip_left_right',
    'stateless_random_flip_up_down']
