"""The mean and variance of an array."""

import functools
import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike, as_array
from tfgrads._core.debugging import one_step
from tfgrads._ops.math.axes import reduction_axes
from tfgrads._ops.numerics import widened
from tfgrads._ops.renamed import either


@functools.partial(jax.jit, static_argnums=(1, 2))
@one_step
def _moments(values: jax.Array, axes: tuple[int, ...], keepdims: bool) -> tuple[jax.Array, ...]:
    x = widened(values)
    count = jnp.asarray(math.prod(x.shape[axis] for axis in axes), x.dtype)
    total = functools.partial(jnp.sum, axis=axes, keepdims=True)
    # A rough mean takes out any large offset, and a second pass finds what it missed. Dividing
    # before summing keeps the sums in range.
    rough = jax.lax.stop_gradient(total(x / count))
    rough = jnp.where(jnp.isfinite(rough), rough, 0)
    missed = total(x - rough) / count
    centred = (x - rough) - missed
    variance = jnp.where(count > 0, total(centred / count * centred), jnp.nan)
    results = (rough + missed, variance)
    return tuple((y if keepdims else y.squeeze(axes)).astype(values.dtype) for y in results)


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
        name: A named scope for the op.
    """
    values = as_array("x", x)
    checks.floating("x", values)
    checks.flags(keepdims=keepdims)
    return _moments(values, reduction_axes("axes", axes, values.ndim), bool(keepdims))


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
