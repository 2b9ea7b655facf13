"""What differs in `tf.compat.v1.debugging`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops.array.check_numerics import assert_all_finite_v1 as assert_all_finite
from tfgrads._ops.math.comparisons import is_finite as is_finite, is_inf as is_inf, is_nan as is_nan

__getattr__ = _exports.inherit(__name__)
