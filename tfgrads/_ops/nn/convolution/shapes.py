"""The static description of a convolution, and the checks that its three shapes agree."""

import dataclasses
from typing import Any, NamedTuple

from tfgrads._core.arguments import checks
from tfgrads._ops._common.shapes import integer_list
from tfgrads._ops._common.windows import Layout, Windows

Shape = tuple[int, ...]


class Names(NamedTuple):
    """What the caller's arguments are called, for errors."""

    input: str = "input"
    filter: str = "filter"
    output: str = "out_backprop"


@dataclasses.dataclass(frozen=True)
class Convolution:
    """A grouped convolution. A depthwise one has a group per input channel."""

    windows: Windows
    batch: int
    input_channels: int
    output_channels: int
    groups: int

    @classmethod
    def of(
        cls,
        layout: Layout,
        names: Names,
        input_shape: Shape,
        filter_shape: Shape,
        output_shape: Shape | None = None,
        *,
        depthwise: bool = False,
        **attrs: Any,
    ) -> "Convolution":
        """Checks the shapes against each other, and the attributes, as for `Windows.of`."""
        for name, shape in zip(names, (input_shape, filter_shape, output_shape), strict=True):
            if shape is not None and len(shape) != layout.rank:
                raise checks.BadValue(f"{name} must have rank {layout.rank}, got shape {shape}.")
        if 0 in filter_shape[:-2]:
            raise checks.BadValue(
                f"{names.filter} must have spatial sizes of at least 1, got shape {filter_shape}."
            )
        channels, (reads, writes) = input_shape[layout.channel_axis], filter_shape[-2:]
        groups = channels // reads if channels and reads else 1
        given = (
            f"got {names.input} {input_shape} in {layout.data_format} and "
            f"{names.filter} {filter_shape}."
        )
        if channels != reads * (1 if depthwise else max(groups, 1)):
            relation = "equal" if depthwise else "be a positive multiple of"
            raise checks.BadValue(
                f"the channels of {names.input}, {channels}, must {relation} the input channels of "
                f"{names.filter}, {reads}; {given}"
            )
        if writes % groups:
            raise checks.BadValue(
                f"the output channels of {names.filter}, {writes}, must be a multiple of the "
                f"{groups} groups; {given}"
            )
        if depthwise:
            groups, writes = max(channels, 1), channels * writes
        windows = Windows.of(layout, input_shape, filter_shape[:-2], **attrs)
        convolution = cls(windows, input_shape[0], channels, writes, groups)
        if output_shape not in (None, convolution.output_shape):
            raise checks.BadValue(
                f"{names.output} must have shape {convolution.output_shape} to fit {names.input} "
                f"{input_shape} and {names.filter} {filter_shape}, got {output_shape}."
                + convolution._sizes_that_fit(names, output_shape, attrs["padding"])
            )
        return convolution

    @property
    def layout(self) -> Layout:
        return self.windows.layout

    @property
    def input_shape(self) -> Shape:
        return self.layout.join(self.batch, self.windows.input_sizes, self.input_channels)

    @property
    def filter_shape(self) -> Shape:
        """In grouped form, to which a depthwise filter is reshaped."""
        return (*self.windows.sizes, self.input_channels // self.groups, self.output_channels)

    @property
    def output_shape(self) -> Shape:
        return self.windows.output_shape(self.batch, self.output_channels)

    def _sizes_that_fit(self, names: Names, output_shape: Shape, padding: str) -> str:
        """A sentence on the input sizes that give this output; a stride allows several."""
        windows, counts = self.windows, self.layout.spatial(output_shape)
        if counts == windows.output_sizes:
            return ""
        ranges = []
        for count, stride, extent, pad in zip(
            counts, windows.strides, windows.extents, windows.pads, strict=True
        ):
            least = (count - 1) * stride + (1 if padding == "SAME" else extent - sum(pad))
            least, most = max(least, 0), least + stride - 1
            if most < least:
                return f" With this padding, no size of {names.input} would fit."
            ranges.append(f"{least} to {most}" if least < most else f"{least}")
        return f" That would fit {names.input} with spatial sizes ({', '.join(ranges)})."


def input_shape_from(argument: str, sizes: Any, layout: Layout) -> Shape:
    """Checks a shape given as a list. Its batch size may be symbolic, under `jax.export`."""
    return integer_list(argument, sizes, layout.rank, 0, f"one per axis of {layout.data_format}")
