"""The functions of `tf.bitwise`."""

from tfgrads import _exports
from tfgrads._ops.math.bitwise import (
    bitwise_and as bitwise_and,
    bitwise_or as bitwise_or,
    bitwise_xor as bitwise_xor,
    invert as invert,
    left_shift as left_shift,
    right_shift as right_shift,
)

_exports.publish(__name__)
