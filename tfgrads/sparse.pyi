# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads import SparseTensor as SparseTensor
from tfgrads._ops.sparse.functions import add as add
from tfgrads._ops.sparse.layout_functions import concat as concat
from tfgrads._ops.sparse.layout_functions import expand_dims as expand_dims
from tfgrads._ops.sparse.conversions import eye as eye
from tfgrads._ops.sparse.layout_functions import fill_empty_rows as fill_empty_rows
from tfgrads._ops.sparse.conversions import from_dense as from_dense
from tfgrads._ops.sparse.functions import map_values as map_values
from tfgrads._ops.sparse.layout_functions import mask as mask
from tfgrads._ops.sparse.functions import maximum as maximum
from tfgrads._ops.sparse.functions import minimum as minimum
from tfgrads._ops.sparse.functions import reduce_max as reduce_max
from tfgrads._ops.sparse.functions import reduce_sum as reduce_sum
from tfgrads._ops.sparse.layout_functions import reorder as reorder
from tfgrads._ops.sparse.layout_functions import reset_shape as reset_shape
from tfgrads._ops.sparse.layout_functions import reshape as reshape
from tfgrads._ops.sparse.layout_functions import retain as retain
from tfgrads._ops.sparse.functions import sampled_addmm as sampled_addmm
def segment_mean(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, num_segments: int | None = ..., name: str | None = ..., sparse_gradient: builtins.bool = ...) -> jax.Array:
    r"""The mean of the rows `data[indices]` in each sorted segment.

    A bad index or id raises if it is concrete; if it is traced, what it affects is NaN.

    Args:
        data: The table of rows.
        indices: A vector of the rows to look up.
        segment_ids: A sorted vector with an id for each index. A segment with none gives 0.
        num_segments: By default the last id plus 1. It must be given if the ids are traced.
        sparse_gradient: Whether `gradients` gives `data` its gradient as `IndexedSlices`.

    Returns:
        An array with a row for each segment.
    """
def segment_sqrt_n(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, num_segments: int | None = ..., name: str | None = ..., sparse_gradient: builtins.bool = ...) -> jax.Array:
    r"""The sum, over the root of their number, of the rows `data[indices]` in each sorted segment.

    A bad index or id raises if it is concrete; if it is traced, what it affects is NaN.

    Args:
        data: The table of rows.
        indices: A vector of the rows to look up.
        segment_ids: A sorted vector with an id for each index. A segment with none gives 0.
        num_segments: By default the last id plus 1. It must be given if the ids are traced.
        sparse_gradient: Whether `gradients` gives `data` its gradient as `IndexedSlices`.

    Returns:
        An array with a row for each segment.
    """
def segment_sum(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, num_segments: int | None = ..., name: str | None = ..., sparse_gradient: builtins.bool = ...) -> jax.Array:
    r"""The sum of the rows `data[indices]` in each sorted segment.

    A bad index or id raises if it is concrete; if it is traced, what it affects is NaN.

    Args:
        data: The table of rows.
        indices: A vector of the rows to look up.
        segment_ids: A sorted vector with an id for each index. A segment with none gives 0.
        num_segments: By default the last id plus 1. It must be given if the ids are traced.
        sparse_gradient: Whether `gradients` gives `data` its gradient as `IndexedSlices`.

    Returns:
        An array with a row for each segment.
    """
from tfgrads._ops.sparse.layout_functions import slice as slice
from tfgrads._ops.sparse.functions import softmax as softmax
from tfgrads._ops.sparse.functions import sparse_dense_matmul as sparse_dense_matmul
from tfgrads._ops.sparse.layout_functions import split as split
from tfgrads._ops.sparse.conversions import to_dense as to_dense
from tfgrads._ops.sparse.conversions import to_indicator as to_indicator
from tfgrads._ops.sparse.layout_functions import transpose as transpose

__all__ = ['SparseTensor', 'add', 'concat', 'expand_dims', 'eye', 'fill_empty_rows', 'from_dense',
    'map_values', 'mask', 'maximum', 'minimum', 'reduce_max', 'reduce_sum', 'reorder',
    'reset_shape', 'reshape', 'retain', 'sampled_addmm', 'segment_mean', 'segment_sqrt_n',
    'segment_sum', 'slice', 'softmax', 'sparse_dense_matmul', 'split', 'to_dense', 'to_indicator',
    'transpose']
