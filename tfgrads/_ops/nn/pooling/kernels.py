"""Hands regular windows to the pooling kernels, which take any windows by their bounds."""

import math
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

from tfgrads import _native
from tfgrads._ops.nn.windows import Windows

_MOST_AVERAGED = 256  # The average's kernel sums term after term.


def pooled(
    kernel: str, definition: Callable[..., Any], windows: Windows, *images: jax.Array
) -> Any:
    """Returns `definition(*images)`, computed by the kernel if it covers these windows."""
    layout, shape = windows.layout, images[0].shape
    is_plain = layout.spatial_rank == 2 and len(shape) == 4 and windows.dilations == (1, 1)
    if not is_plain or not all(isinstance(size, int) for size in shape):
        return definition(*images)
    bounds, covered = [], kernel != "average_pool" or math.prod(windows.sizes) <= _MOST_AVERAGED
    for axis in range(2):
        starts = (
            np.arange(windows.output_sizes[axis]) * windows.strides[axis] - windows.pads[axis][0]
        )
        ends = starts + windows.sizes[axis]
        covered &= starts.size > 0 and ends[0] > 0 and starts[-1] < windows.input_sizes[axis]
        bounds += [starts.astype(np.int32), ends.astype(np.int32)]
    if kernel == "average_pool_backward" and windows.output_sizes == (1, 1):
        covered = False  # A plain broadcast, at which XLA is faster.
    count = len(images)
    return _native.accelerated(
        kernel,
        lambda *arrays: definition(*arrays[:count]),
        *images,
        *map(jax.numpy.asarray, bounds),
        sizes=(
            shape[0],
            *windows.input_sizes,
            shape[layout.channel_axis],
            *windows.output_sizes,
            windows.sizes[1],
        ),
        when=covered,
        channels_first=(*range(count), count + 4, count + 5) if layout.channels_first else (),
    )
