"""What differs in `tf.compat.v1.sparse`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._ops.math.segments.sparse import (
    segment_mean_v1 as segment_mean,
    segment_sqrt_n_v1 as segment_sqrt_n,
    segment_sum_v1 as segment_sum,
)
from tfgrads._ops.sparse.conversions import merge as merge
from tfgrads._ops.sparse.functions import sparse_dense_matmul as matmul
from tfgrads._ops.sparse.v1 import (
    sparse_add as add,
    sparse_concat as concat,
    sparse_reduce_max as reduce_max,
    sparse_reduce_max_sparse as reduce_max_sparse,
    sparse_reduce_sum as reduce_sum,
    sparse_reduce_sum_sparse as reduce_sum_sparse,
    sparse_split as split,
)

__getattr__ = _exports.inherit(__name__)
