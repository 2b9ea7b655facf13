"""Keeping the slices that a mask selects."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.scalar_loops import true_places
from tfgrads._ops._common.shapes import leading
from tfgrads._ops.array.gather import gather


@checks.public
def boolean_mask(
    tensor: TensorLike,
    mask: TensorLike,
    axis: int | None = None,
    name: str | None = "boolean_mask",
    *,
    size: int | None = None,
) -> jax.Array:
    """The slices of `tensor` where `mask` is true, in order, along one axis.

    Args:
        tensor: The array to read.
        mask: Has the shape of one or more consecutive axes of `tensor`, which the result merges.
        axis: The first of those axes; by default 0.
        size: The length of the merged axis, needed when `mask` is traced. Zeros follow the selected
            slices. If more are selected, a concrete mask raises and a traced one gives NaN.

    Returns:
        The selected slices, along one axis in place of those of `mask`.
    """
    x, flags, known = as_array("tensor", tensor), as_array("mask", mask), checks.concrete(mask)
    checks.min_rank("mask", flags, 1)
    checks.min_rank("tensor", x, flags.ndim)
    first = checks.axis("axis", 0 if axis is None else freeze("axis", axis), x.ndim)
    end = first + flags.ndim
    checks.shape("mask", flags, x.shape[first:end], f"like tensor {x.shape} from axis {first}")
    x = x.reshape(*x.shape[:first], flags.size, *x.shape[end:])
    length: Any = freeze("size", size)
    if length is None:
        if known is None:
            raise checks.BadType(
                "the result's length depends on mask, which is traced. Pass it as `size=`."
            )
        return gather(x, np.flatnonzero(known), axis=first)
    checks.whole_number("size", length, least=0 if known is None else int(np.count_nonzero(known)))
    if flags.size == 0:
        return jnp.pad(x, [(0, length * (i == first)) for i in range(x.ndim)])
    places, count = true_places(flags.ravel() != 0, length)
    taken = gather(x, jnp.where(count > length, -1, jnp.maximum(places, 0)), axis=first)
    selected = leading(jnp.arange(length) < count, x.ndim - first)
    return jnp.where(selected, taken, np.zeros((), x.dtype))


def boolean_mask_v1(
    tensor: TensorLike,
    mask: TensorLike,
    name: str | None = "boolean_mask",
    axis: int | None = None,
    *,
    size: int | None = None,
) -> jax.Array:
    """As `boolean_mask`, with TensorFlow 1's order of arguments."""
    return boolean_mask(tensor, mask, axis, name, size=size)
