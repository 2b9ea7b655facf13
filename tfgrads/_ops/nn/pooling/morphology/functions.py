"""The functions of `tf.nn` over Dilation2D."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import TensorLike, as_arrays, checks, freeze
from tfgrads._ops.nn.pooling.morphology.ops import dilation_2d_op


@checks.public
def dilation2d(
    input: TensorLike,
    filters: TensorLike,
    strides: Any,
    padding: str,
    data_format: str,
    dilations: Any,
    name: str | None = None,
) -> jax.Array:
    """Grayscale dilation: the maximum of `input + filters` over each window, channel by channel.

    Args:
        input: Images of real numbers.
        filters: The heights to add, [height, width, channels], of the same dtype.
        strides: The step between windows, `[1, down, across, 1]`.
        padding: "SAME" or "VALID". Padding never wins.
        data_format: Only "NHWC".
        dilations: The step within a window, `[1, down, across, 1]`.

    Returns:
        Images with the same channels, and a pixel for each window.
    """
    checks.one_of("data_format", freeze("data_format", data_format), ("NHWC",))
    return dilation_2d_op(input, filters, strides=strides, rates=dilations, padding=padding)


@checks.public
def erosion2d(
    value: TensorLike,
    filters: TensorLike,
    strides: Any,
    padding: str,
    data_format: str,
    dilations: Any,
    name: str | None = None,
) -> jax.Array:
    """Grayscale erosion: the minimum of `value - filters[::-1, ::-1]` over each window.

    Args:
        value: Images of real numbers.
        filters, strides, padding, data_format, dilations: As for `dilation2d`.

    Returns:
        Images with the same channels, and a pixel for each window.
    """
    checks.one_of("data_format", freeze("data_format", data_format), ("NHWC",))
    x, filters = as_arrays(value=value, filters=filters)
    checks.real("value", x)
    checks.rank("filters", filters, 3)
    return _erode(
        x,
        filters,
        freeze("strides", strides),
        freeze("dilations", dilations),
        freeze("padding", padding),
    )


@functools.partial(jax.jit, static_argnums=range(2, 5), inline=True)
def _erode(x: jax.Array, filters: jax.Array, strides: Any, rates: Any, padding: str) -> jax.Array:
    # Negation would not reverse the order of unsigned integers, or of the lowest signed one.
    mirror = jnp.invert if jnp.issubdtype(x.dtype, jnp.integer) else jnp.negative
    flipped = filters[::-1, ::-1]
    return mirror(dilation_2d_op(mirror(x), flipped, strides=strides, rates=rates, padding=padding))
