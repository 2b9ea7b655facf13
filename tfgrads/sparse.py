"""The functions of `tf.sparse`."""

from tfgrads import _exports
from tfgrads._ops.math.segments.sparse import (
    segment_mean as segment_mean,
    segment_sqrt_n as segment_sqrt_n,
    segment_sum as segment_sum,
)

_exports.publish(__name__)
