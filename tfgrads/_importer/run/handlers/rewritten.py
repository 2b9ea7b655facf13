"""Ops that no user writes, but that TensorFlow's converters and graph tools leave in a graph."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import registry
from tfgrads._importer.run.interpreter import Frame, handles


@handles("GuaranteeConst")
def _promised(frame: Frame, input: Any) -> Any:
    return input


@handles("ParallelConcat")
def _stacked(frame: Frame, values: Sequence[Any], *, shape: Any) -> jax.Array:
    return registry.OPS["ConcatV2"](values, 0)


@handles("ToBool")
def _truth(frame: Frame, input: Any) -> Any:
    return input != 0 if input.ndim == 0 else np.array(input.size > 0)


@handles("FakeParam")
def _filler(frame: Frame, *, dtype: Any, shape: Sequence[int] | None) -> jax.Array:
    """Stands in one branch for a result that only the other has."""
    return jnp.zeros([max(size, 0) for size in shape or ()], jax.dtypes.canonicalize_dtype(dtype))


@handles("FusedPadConv2D")
def _padded_convolution(
    frame: Frame, input: Any, paddings: Any, filter: Any, *, mode: Any, strides: Any, padding: Any
) -> jax.Array:
    padded = registry.OPS["MirrorPad"](input, paddings, mode=mode)
    return registry.OPS["Conv2D"](padded, filter, strides=strides, padding=padding)


@handles("FusedResizeAndPadConv2D")
def _resized_convolution(
    frame: Frame,
    input: Any,
    size: Any,
    paddings: Any,
    filter: Any,
    *,
    resize_align_corners: bool,
    mode: Any,
    strides: Any,
    padding: Any,
) -> jax.Array:
    resized = registry.OPS["ResizeBilinear"](input, size, align_corners=resize_align_corners)
    return _padded_convolution(
        frame,
        resized.astype(input.dtype),
        paddings,
        filter,
        mode=mode,
        strides=strides,
        padding=padding,
    )
