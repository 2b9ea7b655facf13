"""What differs in `tf.compat.v1.sparse`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops.math.segments.sparse import (
    segment_mean_v1 as segment_mean,
    segment_sqrt_n_v1 as segment_sqrt_n,
    segment_sum_v1 as segment_sum,
)

__getattr__ = _exports.inherit(__name__)
