"""The loose arguments of the `tf.nn` convolutions, turned into the attributes of an op."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

from tfgrads._core.arguments import checks, freeze
from tfgrads._ops._common.windows import IMPLICIT_PADDINGS, Layout
from tfgrads._ops.nn.convolution.shapes import Convolution, Names, Shape

Sizes = int | Sequence[int]
Padding = str | Sequence[Sequence[int]]


@dataclasses.dataclass(frozen=True)
class Options:
    """A function's arguments, in the form of an op's attributes."""

    layout: Layout
    strides: tuple[int, ...]
    dilations: tuple[int, ...]
    padding: str
    explicit_paddings: tuple[int, ...]

    @classmethod
    def of(
        cls, spatial_rank: int, strides: Any, padding: Any, data_format: Any, dilations: Any
    ) -> "Options":
        layout = Layout.of_function(data_format, spatial_rank)
        if spatial_rank == 3:
            checks.one_of("padding", freeze("padding", padding), IMPLICIT_PADDINGS)
        strides = layout.expand("strides", strides)
        return cls(layout, strides, layout.expand("dilations", dilations), *layout.padding(padding))

    @property
    def attrs(self) -> dict[str, Any]:
        return self._window | {"data_format": self.layout.data_format}

    @property
    def _window(self) -> dict[str, Any]:
        window = {"strides": self.strides, "dilations": self.dilations, "padding": self.padding}
        pads = {"explicit_paddings": self.explicit_paddings} if self.explicit_paddings else {}
        return window | pads

    def check(self, names: Names, *shapes: Shape, depthwise: bool = False) -> Convolution:
        """Checks before the op does, so that an error names the caller's arguments and shapes."""
        return _checked(self, names, shapes, depthwise)

    def with_height(self) -> "Options":
        """The 2-D options that run these 1-D ones on an image of height 1."""
        (axis,) = self.layout.spatial_axes
        pads = self.explicit_paddings
        return Options(
            Layout(2, self.layout.channels_first),
            inserted(self.strides, axis, 1),
            inserted(self.dilations, axis, 1),
            self.padding,
            pads and inserted(pads, 2 * axis, 0, 0),
        )


@functools.lru_cache(maxsize=1024)
def _checked(
    options: Options, names: Names, shapes: tuple[Shape, ...], depthwise: bool
) -> Convolution:
    return Convolution.of(options.layout, names, *shapes, depthwise=depthwise, **options._window)


def inserted(entries: tuple[int, ...], position: int, *new: int) -> tuple[int, ...]:
    return (*entries[:position], *new, *entries[position:])
