"""The functions of `tf.sparse`."""

from tfgrads import _exports
from tfgrads._ops._common.sparse_tensor import SparseTensor as SparseTensor
from tfgrads._ops.math.segments.sparse import (
    segment_mean as segment_mean,
    segment_sqrt_n as segment_sqrt_n,
    segment_sum as segment_sum,
)
from tfgrads._ops.sparse.conversions import (
    eye as eye,
    from_dense as from_dense,
    to_dense as to_dense,
    to_indicator as to_indicator,
)
from tfgrads._ops.sparse.functions import (
    add as add,
    map_values as map_values,
    maximum as maximum,
    minimum as minimum,
    reduce_max as reduce_max,
    reduce_sum as reduce_sum,
    sampled_addmm as sampled_addmm,
    softmax as softmax,
    sparse_dense_matmul as sparse_dense_matmul,
)
from tfgrads._ops.sparse.layout_functions import (
    concat as concat,
    expand_dims as expand_dims,
    fill_empty_rows as fill_empty_rows,
    mask as mask,
    reorder as reorder,
    reset_shape as reset_shape,
    reshape as reshape,
    retain as retain,
    slice as slice,
    split as split,
    transpose as transpose,
)

_exports.publish(__name__)
