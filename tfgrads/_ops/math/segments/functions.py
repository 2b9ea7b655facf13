"""The `segment_*` and `unsorted_segment_*` functions."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.math.segments import ops as segments
from tfgrads._ops.math.segments.arithmetic import check_unsorted_ids, checked_count


def segment_sum(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    *,
    num_segments: int | None = None,
) -> jax.Array:
    """The sum of the rows of each segment; 0 for one with none.

    Args:
        data: Numbers of rank 1 or more.
        segment_ids: A sorted vector with an id of 0 or more for each row. A bad id raises if it is
            concrete; if it is traced, the result is NaN.
        num_segments: By default the last id plus 1. It must be given if the ids are traced.

    Returns:
        An array with a row for each segment.
    """
    return segments.segment_sum_op(data, segment_ids, num_segments=num_segments, name=name)


def segment_mean(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    *,
    num_segments: int | None = None,
) -> jax.Array:
    """As `segment_sum`, for the mean. That of integers is rounded towards zero.

    Args:
        data, segment_ids, num_segments: As for `segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return segments.segment_mean_op(data, segment_ids, num_segments=num_segments, name=name)


def segment_prod(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    *,
    num_segments: int | None = None,
) -> jax.Array:
    """As `segment_sum`, for the product, which is 1 for a segment with no rows.

    Args:
        data, segment_ids, num_segments: As for `segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return segments.segment_prod_op(data, segment_ids, num_segments=num_segments, name=name)


def segment_max(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    *,
    num_segments: int | None = None,
) -> jax.Array:
    """As `segment_sum`, for the maximum: 0 for a segment with no rows. Ties share the gradient.

    Args:
        data, segment_ids, num_segments: As for `segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return segments.segment_max_op(data, segment_ids, num_segments=num_segments, name=name)


def segment_min(
    data: TensorLike,
    segment_ids: TensorLike,
    name: str | None = None,
    *,
    num_segments: int | None = None,
) -> jax.Array:
    """As `segment_sum`, for the minimum: 0 for a segment with no rows. Ties share the gradient.

    Args:
        data, segment_ids, num_segments: As for `segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return segments.segment_min_op(data, segment_ids, num_segments=num_segments, name=name)


def unsorted_segment_sum(
    data: TensorLike, segment_ids: TensorLike, num_segments: int, name: str | None = None
) -> jax.Array:
    """The sum of the rows of each segment; 0 for one with none.

    Args:
        data: Numbers whose shape starts with that of `segment_ids`.
        segment_ids: Integers in any order. A negative one drops its row. One of `num_segments` or
            more raises if it is concrete; if it is traced, the result is NaN.
        num_segments: A concrete count.

    Returns:
        An array with a row for each segment.
    """
    return segments.unsorted_segment_sum_op(data, segment_ids, num_segments, name=name)


def unsorted_segment_prod(
    data: TensorLike, segment_ids: TensorLike, num_segments: int, name: str | None = None
) -> jax.Array:
    """As `unsorted_segment_sum`, for the product, which is 1 for a segment with no rows.

    Args:
        data, segment_ids, num_segments: As for `unsorted_segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return segments.unsorted_segment_prod_op(data, segment_ids, num_segments, name=name)


def unsorted_segment_max(
    data: TensorLike, segment_ids: TensorLike, num_segments: int, name: str | None = None
) -> jax.Array:
    """As `unsorted_segment_sum`, for the maximum: the lowest finite value if there are no rows.

    Args:
        data, segment_ids, num_segments: As for `unsorted_segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return segments.unsorted_segment_max_op(data, segment_ids, num_segments, name=name)


def unsorted_segment_min(
    data: TensorLike, segment_ids: TensorLike, num_segments: int, name: str | None = None
) -> jax.Array:
    """As `unsorted_segment_sum`, for the minimum: the highest finite value if there are no rows.

    Args:
        data, segment_ids, num_segments: As for `unsorted_segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return segments.unsorted_segment_min_op(data, segment_ids, num_segments, name=name)


@jax.jit(static_argnums=(2, 3))
@one_step
def _divided_sum(data: jax.Array, ids: jax.Array, count: int, root: bool) -> jax.Array:
    groups = segments.unsorted_segments(data, ids, count)
    if jnp.issubdtype(data.dtype, jnp.integer):
        data = data.astype(float if data.dtype.itemsize >= 4 else np.float32)
    total = segments.unsorted_segment_sum_op(widened(data), ids, count)
    return groups.divided(total, root).astype(data.dtype)


def _average(data: TensorLike, ids: TensorLike, count: int, root: bool) -> jax.Array:
    check_unsorted_ids({"segment_ids": ids, "num_segments": count})
    arrays = as_array("data", data), as_array("segment_ids", ids)
    return _divided_sum(*arrays, checked_count("num_segments", count), root)


@checks.public
def unsorted_segment_mean(
    data: TensorLike, segment_ids: TensorLike, num_segments: int, name: str | None = None
) -> jax.Array:
    """`unsorted_segment_sum` over each segment's number of rows. Integers give floats.

    Args:
        data, segment_ids, num_segments: As for `unsorted_segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return _average(data, segment_ids, num_segments, root=False)


@checks.public
def unsorted_segment_sqrt_n(
    data: TensorLike, segment_ids: TensorLike, num_segments: int, name: str | None = None
) -> jax.Array:
    """`unsorted_segment_sum` over the square root of each segment's number of rows.

    Args:
        data, segment_ids, num_segments: As for `unsorted_segment_sum`.

    Returns:
        An array with a row for each segment.
    """
    return _average(data, segment_ids, num_segments, root=True)
