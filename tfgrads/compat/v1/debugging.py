"""What differs in `tf.compat.v1.debugging`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops.array.check_numerics import assert_all_finite_v1 as assert_all_finite
from tfgrads._ops.math.assertions import (
    assert_equal_v1 as assert_equal,
    assert_greater_equal_v1 as assert_greater_equal,
    assert_greater_v1 as assert_greater,
    assert_less_equal_v1 as assert_less_equal,
    assert_less_v1 as assert_less,
    assert_near_v1 as assert_near,
    assert_negative_v1 as assert_negative,
    assert_non_negative_v1 as assert_non_negative,
    assert_non_positive_v1 as assert_non_positive,
    assert_none_equal_v1 as assert_none_equal,
    assert_positive_v1 as assert_positive,
)
from tfgrads._ops.math.comparisons import is_finite as is_finite, is_inf as is_inf, is_nan as is_nan
from tfgrads._ops.math.static_assertions import (
    assert_rank_at_least_v1 as assert_rank_at_least,
    assert_rank_in_v1 as assert_rank_in,
    assert_rank_v1 as assert_rank,
    assert_scalar_v1 as assert_scalar,
)

__getattr__ = _exports.inherit(__name__)
