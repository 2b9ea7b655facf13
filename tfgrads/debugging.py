"""The functions of `tf.debugging`."""

from tfgrads import _exports
from tfgrads._ops.array.check_numerics import (
    assert_all_finite as assert_all_finite,
    check_numerics as check_numerics,
)

_exports.publish(__name__)
