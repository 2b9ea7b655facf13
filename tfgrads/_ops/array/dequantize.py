"""From the integers in which a converter stored some weights, back to floats."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.shapes import along


@builtin_op("Dequantize", own_dtype=("min_range", "max_range"), gradient="none")
def dequantize_op(
    input: jax.Array,
    min_range: jax.Array,
    max_range: jax.Array,
    *,
    mode: str = "MIN_COMBINED",
    narrow_range: bool = False,
    axis: int = -1,
    dtype: Any = np.float32,
) -> jax.Array:
    """The floats in a range that these integers stand for; see `quantization.dequantize`."""
    checks.integer("input", input)
    checks.one_of("mode", mode, ("MIN_COMBINED", "MIN_FIRST", "SCALED"))
    checks.flags(narrow_range=narrow_range)
    checks.whole_number("axis", axis, least=-1)

    def end(argument: str, x: jax.Array) -> jax.Array:
        if axis == -1:
            checks.shape(argument, x.squeeze(), (), "as axis is -1")
            return x.reshape(()).astype(np.float32)
        size = input.shape[checks.axis("axis", axis, input.ndim)]
        checks.shape(argument, x, (size,), "with an entry for each slice of input")
        return along(x.astype(np.float32), axis, input.ndim)

    low, high, x = (
        end("min_range", min_range),
        end("max_range", max_range),
        input.astype(np.float32),
    )
    least, most = float(jnp.iinfo(input.dtype).min), float(jnp.iinfo(input.dtype).max)
    step = (high - low) / (most - least)
    if mode == "SCALED":
        y = x * (jnp.maximum(low / (least + narrow_range), high / most) if least else high / most)
    elif mode == "MIN_FIRST":  # The range moves, so that 0 is one of its points.
        y = (x - least) * step + jnp.where(step == 0, low, jax.lax.round(low / step) * step)
    else:
        y = (x - least) * step + low
    return y.astype(jax_dtype("dtype", dtype, "float32", "bfloat16"))


@checks.public
def dequantize(
    input: TensorLike,
    min_range: TensorLike,
    max_range: TensorLike,
    mode: str = "MIN_COMBINED",
    name: str | None = None,
    axis: int | None = None,
    narrow_range: bool = False,
    dtype: Any = np.float32,
) -> jax.Array:
    """The floats that quantized integers stand for. It has no gradient.

    Args:
        input: Plain integers, such as uint8 for TensorFlow's `quint8`.
        min_range, max_range: The floats for the ends of the integers' range.
        mode: "MIN_COMBINED" spreads the integers evenly over the range. "MIN_FIRST" also moves it,
            so that 0 is exact. "SCALED" only multiplies them.
        axis: Gives each slice along this axis a range of its own.
        narrow_range: In "SCALED" mode, the lowest signed integer is not used.
        dtype: float32 or bfloat16.

    Returns:
        Floats in the shape of `input`.
    """
    x = as_array("input", input)
    along_axis = -1 if axis is None else checks.axis("axis", axis, x.ndim)
    options: Any = dict(mode=mode, narrow_range=narrow_range, axis=along_axis, dtype=dtype)
    return dequantize_op(x, min_range, max_range, **options)
