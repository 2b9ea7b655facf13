"""Hands regular windows to the pooling kernels, which take any windows by their bounds."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from tfgrads import _native
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.windows import Windows

MOST_AVERAGED = 256  # The average's kernel sums term after term.


def pooled(
    kernel: str,
    definition: Callable[..., Any],
    windows: Windows,
    *images: jax.Array,
    forms: Sequence[Form] = (),
    spare: Sequence[jax.Array] = (),
) -> Any:
    """Returns `definition(*images)`, by the kernel if it covers these windows, or by `forms`.

    Those take the images, and then the `spare` arrays.
    """
    count = len(images)
    bounds, kernels = _kernel_forms(kernel, windows, images[0].shape, count)

    def without_bounds(function: Callable[..., Any]) -> Callable[..., Any]:
        return lambda *a, **options: function(*a[:count], *a[count + len(bounds) :], **options)

    forms = [
        dataclasses.replace(form.wrapped(without_bounds), serves=without_bounds(form.serves))
        for form in forms
    ]
    if not any(CPU in form.platforms for form in forms):
        forms = kernels + forms
    return in_best_form(
        lambda *arrays: definition(*arrays[:count]), *images, *bounds, *spare, forms=forms
    )


def _kernel_forms(
    kernel: str, windows: Windows, shape: Sequence[int], count: int
) -> tuple[list[jax.Array], list[Form]]:
    """The bounds that the kernel takes after its `count` images, and its forms."""
    layout = windows.layout
    is_plain = layout.spatial_rank == 2 and len(shape) == 4 and windows.dilations == (1, 1)
    if not is_plain or not all(isinstance(size, int) for size in shape):
        return [], _native.no_kernel("windows in one channel, without dilations, of known sizes")
    bounds, covered = [], kernel != "average_pool" or math.prod(windows.sizes) <= MOST_AVERAGED
    for axis in range(2):
        starts = (
            np.arange(windows.output_sizes[axis]) * windows.strides[axis] - windows.pads[axis][0]
        )
        ends = starts + windows.sizes[axis]
        covered &= starts.size > 0 and ends[0] > 0 and starts[-1] < windows.input_sizes[axis]
        bounds += [starts.astype(np.int32), ends.astype(np.int32)]
    if kernel == "average_pool_backward" and windows.output_sizes == (1, 1):
        return [], []  # A plain broadcast, at which XLA is faster.
    images = shape[0], *windows.input_sizes, shape[layout.channel_axis]
    forms = _native.kernel_forms(
        kernel,
        attributes(images, windows.output_sizes, windows.sizes[1]),
        when=covered,
        needs=f"more than padding in every window, and at most {MOST_AVERAGED} terms in a mean",
        channels_first=(*range(count), count + 4, count + 5) if layout.channels_first else (),
        reads=count + 4,
    )
    return list(map(jax.numpy.asarray, bounds)), forms


def attributes(shape: Sequence[int], pooled: Sequence[int], winner_stride: int) -> dict[str, int]:
    """`shape` is that of the images before pooling, with channels last."""
    names = "batch", "height", "width", "channels", "pooled_height", "pooled_width", "winner_stride"
    return dict(zip(names, (*shape, *pooled, winner_stride), strict=True))
