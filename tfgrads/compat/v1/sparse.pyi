# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads import SparseTensor as SparseTensor
from tfgrads.compat.v1 import sparse_add as add
from tfgrads.compat.v1 import sparse_concat as concat
from tfgrads.sparse import expand_dims as expand_dims
from tfgrads.sparse import eye as eye
from tfgrads.sparse import fill_empty_rows as fill_empty_rows
from tfgrads.sparse import from_dense as from_dense
from tfgrads.sparse import map_values as map_values
from tfgrads.sparse import mask as mask
from tfgrads.sparse import sparse_dense_matmul as matmul
from tfgrads.sparse import maximum as maximum
from tfgrads._ops.sparse.conversions import merge as merge
from tfgrads.sparse import minimum as minimum
from tfgrads.compat.v1 import sparse_reduce_max as reduce_max
from tfgrads.compat.v1 import sparse_reduce_max_sparse as reduce_max_sparse
from tfgrads.compat.v1 import sparse_reduce_sum as reduce_sum
from tfgrads.compat.v1 import sparse_reduce_sum_sparse as reduce_sum_sparse
from tfgrads.sparse import reorder as reorder
from tfgrads.sparse import reset_shape as reset_shape
from tfgrads.sparse import reshape as reshape
from tfgrads.sparse import retain as retain
from tfgrads.sparse import sampled_addmm as sampled_addmm
from tfgrads.compat.v1 import sparse_segment_mean as segment_mean
from tfgrads.compat.v1 import sparse_segment_sqrt_n as segment_sqrt_n
from tfgrads.compat.v1 import sparse_segment_sum as segment_sum
from tfgrads.sparse import slice as slice
from tfgrads.sparse import softmax as softmax
from tfgrads.sparse import sparse_dense_matmul as sparse_dense_matmul
from tfgrads.compat.v1 import sparse_split as split
from tfgrads.sparse import to_dense as to_dense
from tfgrads.sparse import to_indicator as to_indicator
from tfgrads.sparse import transpose as transpose

__all__ = ['SparseTensor', 'add', 'concat', 'expand_dims', 'eye', 'fill_empty_rows', 'from_dense',
    'map_values', 'mask', 'matmul', 'maximum', 'merge', 'minimum', 'reduce_max',
    'reduce_max_sparse', 'reduce_sum', 'reduce_sum_sparse', 'reorder', 'reset_shape', 'reshape',
    'retain', 'sampled_addmm', 'segment_mean', 'segment_sqrt_n', 'segment_sum', 'slice', 'softmax',
    'sparse_dense_matmul', 'split', 'to_dense', 'to_indicator', 'transpose']
