"""The windows of a pool, from its attributes."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from tfgrads._core.arguments import checks
from tfgrads._ops._common.shapes import Sizes
from tfgrads._ops._common.windows import Layout, Windows, is_empty, per_axis


class Planar(NamedTuple):
    """The attributes of a pool over images. The next two are those of its kin."""

    ksize: Sizes
    strides: Sizes
    padding: str
    data_format: str = "NHWC"


class Padded(NamedTuple):
    ksize: Sizes
    strides: Sizes
    padding: str
    explicit_paddings: Sizes = ()
    data_format: str = "NHWC"


class Volumetric(NamedTuple):
    ksize: Sizes
    strides: Sizes
    padding: str
    data_format: str = "NDHWC"


def pool_windows(
    shape: Sequence[int],
    spatial_rank: int,
    *,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: Any,
    explicit_paddings: Any = None,
) -> Windows:
    """A pool's windows. If they move across the channels, those count as one more spatial axis."""
    layout = Layout.of_op(data_format, spatial_rank)
    ksize, strides = layout.attribute("ksize", ksize), layout.attribute("strides", strides)
    for argument, entries in (("ksize", ksize), ("strides", strides)):
        if entries[0] != 1:
            raise checks.BadValue(f"{argument} must be 1 on the batch axis, got {list(entries)}.")
    windows = Windows.of(
        layout,
        shape,
        layout.spatial(ksize),
        strides=layout.join(1, layout.spatial(strides), 1),
        padding=padding,
        explicit_paddings=explicit_paddings,
    )
    if any(max(pad) >= size for pad, size in zip(windows.pads, windows.sizes)):
        raise checks.BadValue(
            f"explicit_paddings must be smaller than the window, {windows.sizes}, "
            f"got {windows.pads}."
        )
    channels, depth, step = (entries[layout.channel_axis] for entries in (shape, ksize, strides))
    if depth == step == 1:
        return _trimmed(windows)
    if padding != "SAME" and depth > channels:
        raise checks.BadValue(
            f"ksize must span at most the {channels} channels of the {data_format} input "
            f"{tuple(shape)}, got {list(ksize)}."
        )
    across = Windows.of(
        Layout(1),
        (1, channels, 1),
        (depth,),
        strides=(1, step, 1),
        padding="SAME" if padding == "SAME" else "VALID",
    )
    pads = layout.join((0, 0), windows.pads, across.pads[0])
    rank = spatial_rank + 1
    return _trimmed(
        Windows(Layout(rank), tuple(shape[1:]), ksize[1:], strides[1:], (1,) * rank, pads[1:])
    )


def _trimmed(windows: Windows) -> Windows:
    """Leaves out the taps that are padding in every window, so that cost follows the input."""
    if not all(isinstance(size, int) for size in windows.input_sizes) or is_empty(windows):
        return windows
    sizes, pads = [], []
    axes = zip(windows.input_sizes, windows.output_sizes, windows.sizes, windows.strides)
    for (length, count, size, stride), (before, after) in zip(axes, windows.pads):
        first = max(before - (count - 1) * stride, 0)
        last = max(size - before - length, 0)
        sizes.append(size - first - last)
        pads.append((before - first, after - last))
    return dataclasses.replace(windows, sizes=tuple(sizes), pads=tuple(pads))


def pooled_shape(windows: Windows, shape: Sequence[int]) -> tuple[int, ...]:
    return per_axis(windows, windows.output_sizes, shape)


def check_pooled(argument: str, y: jax.Array, windows: Windows, shape: Sequence[int]) -> None:
    reason = f"one entry per window of an input {tuple(shape)}"
    checks.shape(argument, y, pooled_shape(windows, shape), reason)
