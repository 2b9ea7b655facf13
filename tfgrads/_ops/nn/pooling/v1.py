"""The `tf.compat.v1.nn` spellings of the pooling functions, where they differ."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import TensorLike, checks, either
from tfgrads._ops.nn.pooling import functions
from tfgrads._ops.nn.pooling.morphology import functions as morphology


@checks.public
def max_pool(
    value: TensorLike | None,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
) -> jax.Array:
    """`nn.max_pool2d`. `input` is another name for `value`."""
    return functions.max_pool2d(
        either(value=value, input=input), ksize, strides, padding, data_format
    )


@checks.public
def avg_pool(
    value: TensorLike | None,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NHWC",
    name: str | None = None,
    input: TensorLike | None = None,
) -> jax.Array:
    """`nn.avg_pool2d`. `input` is another name for `value`."""
    return functions.avg_pool2d(
        either(value=value, input=input), ksize, strides, padding, data_format
    )


@checks.public
def max_pool_with_argmax(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    Targmax: Any = None,
    name: str | None = None,
    output_dtype: Any = None,
    include_batch_in_index: bool = False,
) -> tuple[jax.Array, jax.Array]:
    """`nn.max_pool_with_argmax`. `Targmax` is another name for `output_dtype`, by default int64."""
    dtype = either(Targmax=Targmax, output_dtype=output_dtype)
    dtype = np.int64 if dtype is None else dtype
    return functions.max_pool_with_argmax(
        input, ksize, strides, padding, data_format, dtype, include_batch_in_index
    )


@checks.public
def pool(
    input: TensorLike,
    window_shape: Any,
    pooling_type: str,
    padding: Any,
    dilation_rate: Any = None,
    strides: Any = None,
    name: str | None = None,
    data_format: str | None = None,
    dilations: Any = None,
) -> jax.Array:
    """`nn.pool`. `dilation_rate` is another name for `dilations`."""
    dilations = either(dilation_rate=dilation_rate, dilations=dilations)
    return functions.pool(
        input, window_shape, pooling_type, strides, padding, data_format, dilations
    )


@checks.public
def dilation2d(
    input: TensorLike,
    filter: TensorLike | None = None,
    strides: Any = None,
    rates: Any = None,
    padding: Any = None,
    name: str | None = None,
    filters: TensorLike | None = None,
    dilations: Any = None,
) -> jax.Array:
    """`nn.dilation2d`. `filter` and `rates` are other names for `filters` and `dilations`."""
    heights, rates = (
        either(filter=filter, filters=filters),
        either(rates=rates, dilations=dilations),
    )
    return morphology.dilation2d(input, heights, strides, padding, "NHWC", rates)


@checks.public
def erosion2d(
    value: TensorLike,
    kernel: TensorLike,
    strides: Any,
    rates: Any,
    padding: str,
    name: str | None = None,
) -> jax.Array:
    """`nn.erosion2d`, with `kernel` for its `filters` and `rates` for its `dilations`."""
    return morphology.erosion2d(value, kernel, strides, padding, "NHWC", rates)
