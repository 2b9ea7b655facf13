"""`nn.fused_batch_norm`."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import TensorLike
from tfgrads._ops.nn.fused_batch_norm.ops import fused_batch_norm_v3

_NOT_GIVEN = np.zeros(0, np.float32)


def fused_batch_norm(
    x: TensorLike,
    scale: TensorLike,
    offset: TensorLike,
    mean: TensorLike | None = None,
    variance: TensorLike | None = None,
    epsilon: float = 0.001,
    data_format: str = "NHWC",
    is_training: bool = True,
    name: str | None = None,
    exponential_avg_factor: TensorLike = 1.0,
    *,
    axis_name: Hashable | None = None,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Batch normalisation: y = scale * (x - mean) / sqrt(variance + epsilon) + offset, per channel.

    With z = (x - mean) / sqrt(variance + epsilon), the gradients in training are those of Ioffe and
    Szegedy (2015):

        d offset = Σ dy,    d scale = Σ dy z,
        dx = scale / sqrt(variance + epsilon) * (dy - mean(dy) - z mean(dy z))

    Args:
        x: Floats of rank 4 or 5, laid out as `data_format` says.
        scale: One factor per channel.
        offset: One term per channel.
        mean: The moving mean. It is needed if `is_training` is False, or to update the average.
        variance: The moving variance, likewise.
        epsilon: Added to the variance.
        data_format: "NHWC", "NCHW", "NDHWC" or "NCDHW".
        is_training: True normalises by the statistics of x; False, by `mean` and `variance`.
        exponential_avg_factor: The weight of this batch in the returned averages: 1 - momentum. It
            may be traced.
        axis_name: An axis of `shard_map` or `vmap`, or a tuple of them, to share statistics over.

    Returns:
        y and the new moving mean and variance, in float32 or wider. The batch's variance enters
        with Bessel's correction. No gradient flows through these two, or to `mean` and `variance`.

    Example:
        >>> x = jnp.array([10000.0, 10001.0, 10002.0]).reshape(3, 1, 1, 1)
        >>> y, mean, variance = nn.fused_batch_norm(x, scale=[1.0], offset=[0.0])
        >>> print(y.ravel(), mean, variance)
        [-1.224  0.     1.224] [10001.] [1.]
    """
    y, mean, variance, *_ = fused_batch_norm_v3(
        x,
        scale,
        offset,
        _NOT_GIVEN if mean is None else mean,
        _NOT_GIVEN if variance is None else variance,
        epsilon=epsilon,
        exponential_avg_factor=exponential_avg_factor,
        data_format=data_format,
        is_training=is_training,
        axis_name=axis_name,
        name=name,
    )
    return y, _unmapped(mean, axis_name), _unmapped(variance, axis_name)


def _unmapped(statistic: Any, axis_name: Hashable | None) -> jax.Array:
    """Lets `vmap(out_axes=None)` return a shared statistic. An op's outputs all count as mapped."""
    if axis_name is None:
        return statistic
    names = axis_name if isinstance(axis_name, tuple) else (axis_name,)
    mapped = [name for name in names if name not in jax.sharding.get_abstract_mesh().manual_axes]
    return jax.lax.pmax(jax.lax.stop_gradient(statistic), tuple(mapped)) if mapped else statistic
