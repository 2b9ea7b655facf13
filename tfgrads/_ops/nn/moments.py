"""The mean and variance of an array."""

from __future__ import annotations

from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike, as_array, checks, either
from tfgrads._ops._common.shapes import reduction_axes
from tfgrads._ops.math.statistics import mean_and_variance


@checks.public
def moments(
    x: TensorLike,
    axes: int | Sequence[int] | None,
    shift: TensorLike | None = None,
    keepdims: bool = False,
    name: str | None = None,
) -> tuple[jax.Array, jax.Array]:
    """The mean and the biased variance of `x`, accurate even under a large offset.

    Args:
        x: Floats.
        axes: The axes to average over; None for all. Averaging no elements gives NaN.
        shift: Ignored, as in TensorFlow.
        keepdims: Whether the averaged axes stay, with size 1.

    Returns:
        The mean and the variance.
    """
    values = as_array("x", x)
    checks.floating("x", values)
    checks.flags(keepdims=keepdims)
    return mean_and_variance(values, reduction_axes("axes", axes, values.ndim), bool(keepdims))


@checks.public
def moments_v1(
    x: TensorLike,
    axes: int | Sequence[int] | None,
    shift: TensorLike | None = None,
    name: str | None = None,
    keep_dims: bool | None = None,
    keepdims: bool | None = None,
) -> tuple[jax.Array, jax.Array]:
    """`nn.moments`, with `keep_dims` as an old name for `keepdims`."""
    return moments(x, axes, shift, either(keepdims=keepdims, keep_dims=keep_dims) or False)
