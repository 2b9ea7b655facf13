"""Splitting a sparse tensor along an axis."""

from __future__ import annotations

from typing import Any

import numpy as np

from tfgrads._core import builtin_op, output_tuple
from tfgrads._core.arguments import checks
from tfgrads._core.constants import is_static
from tfgrads._ops._common.shapes import integer
from tfgrads._ops._common.sparse_tensor import SparseTensor
from tfgrads._ops.array.gather import gather
from tfgrads._ops.array.joining import split
from tfgrads._ops.sparse.definitions import fitted, shape_array
from tfgrads._ops.sparse.layout import slice_op

_OUTPUTS = output_tuple("output_indices", "output_values", "output_shape")


def pieces(x: SparseTensor, count: Any, axis: Any, num_entries: Any) -> list[tuple]:
    """The indices, values and shape of each piece. The first ones are longer by one, if need be."""
    axis = checks.axis("axis", integer("axis", axis), len(x.shape))
    count, length = integer("num_split", count, least=1), x.shape[axis]
    if not is_static(length) or count > length:
        raise checks.BadValue(f"num_split must be at most the axis' size, {length}, got {count}.")
    ends = np.cumsum([length // count + (i < length % count) for i in range(count)])
    starts = np.zeros((count, len(x.shape)), x.indices.dtype)
    starts[1:, axis] = ends[:-1]
    shapes = [(*x.shape[:axis], int(n), *x.shape[axis + 1 :]) for n in ends - starts[:, axis]]
    known = checks.concrete(x.indices)
    if known is None or not is_static(x.shape):
        whole = x.indices, x.values, x.shape
        return [slice_op(*whole, *box, num_entries=num_entries) for box in zip(starts, shapes)]
    # One sort serves for all pieces. Padding goes to a last one, which is left out.
    owners = np.searchsorted(ends, known[:, axis], side="right")
    order, sizes = np.argsort(owners, kind="stable"), np.bincount(owners, minlength=count + 1)
    indices = np.split(known[order], np.cumsum(sizes)[:-1])
    values = split(gather(x.values, order), sizes.tolist())
    return [
        (*fitted(part - start, part_values, shape, num_entries), shape_array(shape))
        for part, part_values, start, shape in zip(indices, values, starts, shapes)
    ]


@builtin_op("SparseSplit", on_host=True, sized_by="num_entries")
def SparseSplit(
    split_dim: Any,
    indices: Any,
    values: Any,
    shape: Any,
    *,
    num_split: int,
    name: str | None = None,
    num_entries: int | None = None,
) -> Any:
    """Three lists: the indices, the values and the shape of each piece; see `sparse.split`."""
    x = SparseTensor(indices, values, shape)
    if num_entries is None and checks.concrete(x.indices) is None:
        raise checks.BadType("indices is traced. Pass num_entries=, the most in any piece.")
    return _OUTPUTS(*map(list, zip(*pieces(x, num_split, split_dim, num_entries))))
