"""The functions of `tf.debugging`."""

from tfgrads._ops.array.check_numerics import assert_all_finite, check_numerics

__all__ = ["assert_all_finite", "check_numerics"]
