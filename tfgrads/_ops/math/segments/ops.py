"""The ops that reduce the rows of each segment, for sorted and for unsorted segment ids.

The sorted ops find the number of segments from concrete ids. For traced ids, it is `num_segments`.
"""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.dtypes import bounds
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.math.segments.arithmetic import Segments, check_unsorted_ids, count_sorted_ids

_sorted_op = functools.partial(
    builtin_op, own_dtype=("segment_ids",), prepare=count_sorted_ids, sized_by="num_segments"
)
_unsorted_op = functools.partial(
    builtin_op,
    static_inputs=("num_segments",),
    own_dtype=("segment_ids",),
    prepare=check_unsorted_ids,
)


def _sorted_segments(data: jax.Array, ids: jax.Array, count: Any) -> Segments:
    checks.numeric("data", data)
    checks.min_rank("data", data, 1)
    checks.shape("segment_ids", ids, data.shape[:1], "an id for each row of data")
    return Segments.without_drops("segment_ids", ids, count)


def unsorted_segments(data: jax.Array, ids: jax.Array, count: int) -> Segments:
    checks.numeric("data", data)
    checks.shape("segment_ids", ids, data.shape[: ids.ndim], f"the start of data's {data.shape}")
    return Segments(as_indices("segment_ids", ids), count)


def _sorted_extreme(how: str, data: jax.Array, segments: Segments) -> jax.Array:
    checks.real("data", data)
    least, greatest = bounds(data.dtype)
    start = jnp.where(segments.sizes() > 0, least if how == "max" else greatest, 0)
    return segments.combined(how, data, start)


def _finite_bounds(data: jax.Array) -> Any:
    checks.real("data", data)
    return (jnp.iinfo if jnp.issubdtype(data.dtype, jnp.integer) else jnp.finfo)(data.dtype)


@_sorted_op("SegmentSum")
def segment_sum_op(
    data: jax.Array, segment_ids: jax.Array, *, num_segments: int | None = None
) -> jax.Array:
    """The sum of the rows of each segment; 0 for one with none."""
    return _sorted_segments(data, segment_ids, num_segments).total(data).astype(data.dtype)


@_sorted_op("SegmentMean")
def segment_mean_op(
    data: jax.Array, segment_ids: jax.Array, *, num_segments: int | None = None
) -> jax.Array:
    """The mean of the rows of each segment; 0 for one with none. Integers round towards zero."""
    return _sorted_segments(data, segment_ids, num_segments).mean(data).astype(data.dtype)


@_sorted_op("SegmentProd")
def segment_prod_op(
    data: jax.Array, segment_ids: jax.Array, *, num_segments: int | None = None
) -> jax.Array:
    """The product of the rows of each segment; 1 for one with none."""
    segments = _sorted_segments(data, segment_ids, num_segments)
    return segments.combined("multiply", widened(data), 1).astype(data.dtype)


@_sorted_op("SegmentMax")
def segment_max_op(
    data: jax.Array, segment_ids: jax.Array, *, num_segments: int | None = None
) -> jax.Array:
    """The maximum over the rows of each segment; 0 for one with none. Ties share the gradient."""
    return _sorted_extreme("max", data, _sorted_segments(data, segment_ids, num_segments))


@_sorted_op("SegmentMin")
def segment_min_op(
    data: jax.Array, segment_ids: jax.Array, *, num_segments: int | None = None
) -> jax.Array:
    """The minimum over the rows of each segment; 0 for one with none. Ties share the gradient."""
    return _sorted_extreme("min", data, _sorted_segments(data, segment_ids, num_segments))


@_unsorted_op("UnsortedSegmentSum")
def unsorted_segment_sum_op(
    data: jax.Array, segment_ids: jax.Array, num_segments: int
) -> jax.Array:
    """The sum of the rows of each segment. A negative id drops its row."""
    return unsorted_segments(data, segment_ids, num_segments).total(data).astype(data.dtype)


@_unsorted_op("UnsortedSegmentProd")
def unsorted_segment_prod_op(
    data: jax.Array, segment_ids: jax.Array, num_segments: int
) -> jax.Array:
    """The product of the rows of each segment. A negative id drops its row."""
    segments = unsorted_segments(data, segment_ids, num_segments)
    return segments.combined("multiply", widened(data), 1).astype(data.dtype)


@_unsorted_op("UnsortedSegmentMax")
def unsorted_segment_max_op(
    data: jax.Array, segment_ids: jax.Array, num_segments: int
) -> jax.Array:
    """The maximum over the rows of each segment and the dtype's lowest finite value."""
    return unsorted_segments(data, segment_ids, num_segments).combined(
        "max", data, _finite_bounds(data).min
    )


@_unsorted_op("UnsortedSegmentMin")
def unsorted_segment_min_op(
    data: jax.Array, segment_ids: jax.Array, num_segments: int
) -> jax.Array:
    """The minimum over the rows of each segment and the dtype's highest finite value."""
    return unsorted_segments(data, segment_ids, num_segments).combined(
        "min", data, _finite_bounds(data).max
    )


def _segments_of(op: Operation) -> Segments:
    data, ids, *count = op.inputs
    return (unsorted_segments if count else _sorted_segments)(data, ids, op.outputs[0].shape[0])


def _for_data(op: Operation, data_grad: jax.Array) -> list[Any]:
    return [data_grad, *[None] * (len(op.inputs) - 1)]


@gradient_of("SegmentSum", "UnsortedSegmentSum")
def _sum_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    return _for_data(op, _segments_of(op).spread(grad))


@gradient_of("SegmentMean")
def _mean_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    segments = _segments_of(op)
    return _for_data(op, segments.spread(segments.divided(grad)))


@gradient_of("SegmentProd", "UnsortedSegmentProd")
def _prod_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    segments = _segments_of(op)
    others = segments.product_of_others(widened(op.inputs[0]))
    return _for_data(op, segments.spread(grad) * jnp.conj(others))


@gradient_of("SegmentMax", "SegmentMin", "UnsortedSegmentMax", "UnsortedSegmentMin")
def _extreme_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    segments, x = _segments_of(op), widened(op.inputs[0])
    winners = (x == segments.spread(op.outputs[0])) | jnp.isnan(x) | segments.has_mistake()
    share = widened(grad) / jnp.maximum(segments.total(winners.astype(x.dtype)), 1)
    return _for_data(op, jnp.where(winners, segments.spread(share), 0))
