"""Layouts, padding and sliding windows, shared by the convolutions and the pools.

An op reads its attributes with `Layout.of_op` and `Windows.of`. A `tf.nn` function turns its looser
arguments into those attributes with `Layout.of_function`, `Layout.expand` and `Layout.padding`.
"""

import dataclasses
from collections.abc import Iterable, Sequence
from typing import Any, TypeVar

import jax

from tfgrads._core.arguments import checks, freeze, limits
from tfgrads._ops._common.shapes import integer_list, padded

_Entry = TypeVar("_Entry")
Pads = tuple[tuple[int, int], ...]

IMPLICIT_PADDINGS = ("SAME", "VALID")
PADDINGS = (*IMPLICIT_PADDINGS, "EXPLICIT")


@dataclasses.dataclass(frozen=True)
class Layout:
    """The order of the axes: the batch, then the channels before or after 1 to 3 spatial axes."""

    spatial_rank: int
    channels_first: bool = False

    @classmethod
    def of_op(cls, data_format: Any, spatial_rank: int) -> "Layout":
        """Reads an op's attribute, which must be one of the two formats of its rank."""
        names = [cls(spatial_rank, first).data_format for first in (False, True)]
        checks.one_of("data_format", data_format, names)
        return cls(spatial_rank, data_format == names[1])

    @classmethod
    def of_function(cls, data_format: Any, spatial_rank: int) -> "Layout":
        """Reads a function's argument: None for channels last, or a format of any rank."""
        data_format = freeze("data_format", data_format)
        known = {cls(n, first).data_format for n in (1, 2, 3) for first in (False, True)}
        if data_format is None or data_format in known:
            return cls(spatial_rank, str(data_format).startswith("NC"))
        return cls.of_op(data_format, spatial_rank)

    @property
    def data_format(self) -> str:
        return "".join(self.join("N", "DHW"[-self.spatial_rank :], "C"))

    @property
    def rank(self) -> int:
        return self.spatial_rank + 2

    @property
    def channel_axis(self) -> int:
        return 1 if self.channels_first else self.rank - 1

    @property
    def spatial_axes(self) -> tuple[int, ...]:
        return self.spatial(range(self.rank))

    def spatial(self, entries: Sequence[_Entry]) -> tuple[_Entry, ...]:
        """Picks the spatial entries from a shape, or anything else with one entry per axis."""
        return tuple(entries[2:] if self.channels_first else entries[1:-1])

    def join(
        self, batch: _Entry, spatial: Sequence[_Entry], channels: _Entry
    ) -> tuple[_Entry, ...]:
        """One entry per axis, in this layout's order."""
        return (batch, channels, *spatial) if self.channels_first else (batch, *spatial, channels)

    def attribute(self, argument: str, value: Any) -> tuple[int, ...]:
        """Checks an op's list of one positive integer per axis, such as its strides."""
        return integer_list(argument, value, self.rank, 1, f"one per axis of {self.data_format}")

    def spatial_attribute(self, argument: str, value: Any) -> tuple[int, ...]:
        """The spatial entries of such a list, whose other two entries must be 1."""
        entries = self.attribute(argument, value)
        if entries[0] != 1 or entries[self.channel_axis] != 1:
            raise checks.BadValue(
                f"{argument} must be 1 on the batch and channel axes of {self.data_format}, "
                f"got {list(entries)}."
            )
        return self.spatial(entries)

    def expand(self, argument: str, value: Any) -> tuple[int, ...]:
        """An op's list, from None (ones), an integer, or a list of length 1, N or N + 2."""
        value = freeze(argument, 1 if value is None else value)
        entries = value if isinstance(value, tuple) else (value,)
        if len(entries) in (1, self.spatial_rank):
            entries = self.join(1, entries * (self.spatial_rank // len(entries)), 1)
        elif len(entries) != self.rank:
            lengths = " or ".join(map(str, sorted({1, self.spatial_rank, self.rank})))
            raise checks.BadValue(
                f"{argument} must be an integer or a list of length {lengths}, got {list(entries)}."
            )
        return self.attribute(argument, entries)

    def padding(self, padding: Any) -> tuple[str, tuple[int, ...]]:
        """An op's `padding` and `explicit_paddings`, from "SAME", "VALID" or a pair per axis."""
        padding = freeze("padding", padding)
        if padding in IMPLICIT_PADDINGS:
            return str(padding), ()
        pairs = padding if isinstance(padding, tuple) else ()
        if [isinstance(pair, tuple) and len(pair) for pair in pairs] != [2] * self.rank:
            raise checks.BadValue(
                "padding must be 'SAME', 'VALID' or a [before, after] pair per axis of "
                f"{self.data_format}, got {padding!r}."
            )
        flat = tuple(amount for pair in pairs for amount in pair)
        self.explicit_pads("padding", flat)
        return "EXPLICIT", flat

    def explicit_pads(self, argument: str, value: Any) -> Pads:
        """The spatial pairs of a flat list with the padding before and after every axis."""
        flat = integer_list(
            argument, value, 2 * self.rank, 0, f"two per axis of {self.data_format}"
        )
        pairs = tuple(zip(flat[::2], flat[1::2], strict=True))
        if any(pairs[0] + pairs[self.channel_axis]):
            raise checks.BadValue(
                f"{argument} must be 0 on the batch and channel axes of {self.data_format}, "
                f"got {list(flat)}."
            )
        return self.spatial(pairs)


@dataclasses.dataclass(frozen=True)
class Windows:
    """The windows that slide over an input. Each tuple has one entry per spatial axis.

    Along an axis, element j of window i lies at `i * stride + j * dilation - pad_before`.
    """

    layout: Layout
    input_sizes: tuple[int, ...]
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    pads: Pads

    @classmethod
    def of(
        cls,
        layout: Layout,
        input_shape: Sequence[int],
        sizes: Sequence[int],
        *,
        strides: Any,
        padding: Any,
        dilations: Any = None,
        explicit_paddings: Any = None,
        dilations_name: str = "dilations",
    ) -> "Windows":
        """Checks an op's attributes and works out the padding.

        Args:
            layout: The input's layout.
            input_shape: Its whole shape, whose rank the caller has checked.
            sizes: The spatial sizes of a window: `layout.spatial_attribute("ksize", ksize)`, or
                those of a filter.
            strides: The op's attribute, with one entry per axis.
            padding: "SAME", "VALID" or "EXPLICIT".
            dilations: Like `strides`; None if the op has none.
            explicit_paddings: The op's attribute; None if it has none, and so refuses "EXPLICIT".
            dilations_name: What the op calls its dilations, for errors.
        """
        checks.one_of(
            "padding", padding, IMPLICIT_PADDINGS if explicit_paddings is None else PADDINGS
        )
        dilations = (1,) * layout.rank if dilations is None else dilations
        windows = cls(
            layout,
            layout.spatial(input_shape),
            tuple(sizes),
            layout.spatial_attribute("strides", strides),
            layout.spatial_attribute(dilations_name, dilations),
            ((0, 0),) * layout.spatial_rank,
        )
        if padding == "EXPLICIT":
            pads = layout.explicit_pads("explicit_paddings", explicit_paddings)
        elif explicit_paddings:
            raise checks.BadValue(
                f"explicit_paddings must be empty unless padding is 'EXPLICIT', got "
                f"{explicit_paddings!r} with {padding!r}."
            )
        else:
            pads = windows._same_pads() if padding == "SAME" else windows.pads
        windows = dataclasses.replace(windows, pads=pads)
        windows._check_limits(dilations_name)
        windows._check_fit(input_shape)
        return windows

    @property
    def extents(self) -> tuple[int, ...]:
        """How far a window reaches, gaps included."""
        return tuple((size - 1) * gap + 1 for size, gap in zip(self.sizes, self.dilations))

    @property
    def padded_sizes(self) -> tuple[int, ...]:
        return tuple(size + sum(pad) for size, pad in zip(self.input_sizes, self.pads))

    @property
    def output_sizes(self) -> tuple[int, ...]:
        axes = zip(self.padded_sizes, self.extents, self.strides)
        return tuple(max((size - extent) // stride + 1, 0) for size, extent, stride in axes)

    @property
    def reached_pads(self) -> Pads:
        """The padding cut to the end of the last window: negative where input is left over."""
        axes = zip(self.input_sizes, self.output_sizes, self.strides, self.extents, self.pads)
        return tuple(
            (before, (count - 1) * stride + extent - size - before)
            for size, count, stride, extent, (before, _) in axes
        )

    def output_shape(self, batch: int, channels: int) -> tuple[int, ...]:
        return self.layout.join(batch, self.output_sizes, channels)

    def _same_pads(self) -> Pads:
        """Enough for ceil(size / stride) windows; an odd element goes last."""
        totals = [
            max((-(-size // stride) - 1) * stride + extent - size, 0)
            for size, stride, extent in zip(self.input_sizes, self.strides, self.extents)
        ]
        return tuple((total // 2, total - total // 2) for total in totals)

    def _check_limits(self, dilations_name: str) -> None:
        for axis, size in enumerate(self.input_sizes):
            for argument, values in (
                ("strides", [self.strides[axis]]),
                ("ksize", [self.sizes[axis]]),
                (
                    f"{dilations_name}, and the span of a window,",
                    [self.dilations[axis], self.extents[axis]],
                ),
                ("padding", self.pads[axis]),
            ):
                if isinstance(size, int):
                    limits.check(f"{argument} on an axis of {size}", values, size + limits.OVERHANG)

    def _check_fit(self, input_shape: Sequence[int]) -> None:
        """A window that overhangs by less than two strides gives no output, as in TensorFlow."""
        axes = zip(self.padded_sizes, self.extents, self.strides)
        if any(extent - size >= 2 * stride for size, extent, stride in axes):
            raise checks.BadValue(
                f"the window must fit in the padded input, but it spans {self.extents} and the "
                f"{self.layout.data_format} input {tuple(input_shape)} pads to {self.padded_sizes}."
            )


def is_empty(windows: Windows) -> bool:
    return 0 in (*windows.input_sizes, *windows.output_sizes)


def per_axis(windows: Windows, spatial: Iterable[Any], others: Sequence[Any]) -> tuple[Any, ...]:
    """`others`, which has an entry for every axis, with the spatial ones replaced."""
    replaced = dict(zip(windows.layout.spatial_axes, spatial, strict=True))
    return tuple(replaced.get(axis, entry) for axis, entry in enumerate(others))


def padded_spatially(
    x: jax.Array, windows: Windows, pads: Iterable[tuple[int, int]], fill: Any
) -> jax.Array:
    """Pads the spatial axes; a negative amount crops."""
    return padded(x, per_axis(windows, pads, [(0, 0)] * x.ndim), fill)
