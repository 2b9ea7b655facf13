"""The region of an array that a slice picks, and how to read and write it."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks
from tfgrads._jax.tracing import max_dim, min_dim
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.indexing import nan_unless
from tfgrads._ops._common.shapes import Sizes, check_length, integer, integers
from tfgrads._ops._common.sharding import sharded_like


@dataclasses.dataclass(frozen=True)
class Span:
    """Evenly spaced positions along one axis."""

    low: Any  # The lowest of them. It may be traced if the step is 1.
    count: int
    step: int = 1  # Negative if they are taken from the highest down.

    @property
    def is_traced(self) -> bool:
        return isinstance(self.low, jax.Array)

    @property
    def extent(self) -> int:
        return (self.count - 1) * abs(self.step) + 1 if self.count != 0 else 0


@dataclasses.dataclass(frozen=True)
class Region:
    """A span for each axis of an array of shape `whole`, seen in the shape `shape`."""

    whole: Sizes
    spans: Sequence[Span]
    shape: Sizes

    def read(self, x: jax.Array) -> jax.Array:
        if any(span.is_traced for span in self.spans):
            x = self._box(x)
            lows = [0] * x.ndim
        else:
            lows = [span.low for span in self.spans]
        highs = [low + span.extent for low, span in zip(lows, self.spans)]
        x = jax.lax.slice(x, lows, highs, [abs(span.step) for span in self.spans])
        return self._guarded(self._flipped(x)).reshape(self.shape)

    def write(self, x: jax.Array, value: jax.Array) -> jax.Array:
        """`x` with the region replaced."""
        box = sharded_like(self._spaced(self._guarded(value)), x)
        if any(abs(span.step) > 1 for span in self.spans):
            picked = sharded_like(self._spaced(jnp.ones(self.shape, bool)), x)
            box = jnp.where(picked, box, self._box(x))
        return jax.lax.dynamic_update_slice(x, box, self._corner(), allow_negative_indices=False)

    def among_zeros(self, value: jax.Array) -> jax.Array:
        """The transpose of `read`."""
        x = self._spaced(self._guarded(value))
        zero = jnp.zeros((), x.dtype)
        lows = [0 if span.is_traced else span.low for span in self.spans]
        margins = [(low, n - low - m, 0) for low, n, m in zip(lows, self.whole, x.shape)]
        padded = jax.lax.pad(x, zero, margins)
        if any(span.is_traced for span in self.spans):
            return self.write(jnp.zeros_like(padded), value)
        return padded

    def _corner(self) -> list[jax.Array]:
        return [jnp.asarray(span.low, index_dtype()) for span in self.spans]

    def _box(self, x: jax.Array) -> jax.Array:
        extents = [span.extent for span in self.spans]
        return jax.lax.dynamic_slice(x, self._corner(), extents, allow_negative_indices=False)

    def _flipped(self, x: jax.Array) -> jax.Array:
        axes = [axis for axis, span in enumerate(self.spans) if span.step < 0]
        return jnp.flip(x, axes) if axes else x

    def _spaced(self, value: jax.Array) -> jax.Array:
        """`value` laid out in the region's bounding box, with zeros between the steps."""
        x = self._flipped(value.reshape([span.count for span in self.spans]))
        gaps = [(0, 0, abs(span.step) - 1) for span in self.spans]
        return jax.lax.pad(x, jnp.zeros((), x.dtype), gaps)

    def _guarded(self, x: jax.Array) -> jax.Array:
        inside = True
        for span, size in zip(self.spans, self.whole):
            if span.is_traced:
                inside &= (span.low >= 0) & (span.low <= size - span.count)
        return nan_unless(inside, x)


def box_region(whole: Sizes, begin: Any, size: Any) -> Region:
    """The region of Slice."""
    begin, size = integers("begin", begin, least=0), integers("size", size, least=-1)
    for argument, entries in (("begin", begin), ("size", size)):
        check_length(argument, entries, len(whole), f"axis of input {whole}")
    spans = []
    for axis, (low, count, length) in enumerate(zip(begin, size, whole)):
        room = (
            length if isinstance(low, jax.Array) and count != -1 else length - integer("begin", low)
        )
        if room < 0 or count > room:
            raise checks.BadValue(
                f"begin and size must stay within axis {axis} of input {whole}, got begin "
                f"{'traced' if isinstance(low, jax.Array) else low} and size {count}."
            )
        spans.append(Span(low, room if count == -1 else count))
    return Region(whole, spans, [span.count for span in spans])


def strided_region(whole: Sizes, begin: Any, end: Any, strides: Any, **masks: int) -> Region:
    """The region of StridedSlice, given its five masks."""
    begin, end = integers("begin", begin), integers("end", end)
    strides = integers("strides", strides)
    check_length("end", end, len(begin), "entry of begin")
    check_length("strides", strides, len(begin), "entry of begin")
    open_begin, open_end, ellipses, new, shrunk = (
        {i for i in range(len(begin)) if integer(f"{kind}_mask", masks[f"{kind}_mask"]) >> i & 1}
        for kind in ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
    )
    if len(ellipses) > 1:
        given = masks["ellipsis_mask"]
        raise checks.BadValue(f"ellipsis_mask must have at most one bit set, got {given}.")
    indexed = len(begin) - len(ellipses | new)
    if indexed > len(whole):
        raise checks.BadValue(
            f"begin must index at most the {len(whole)} axes of shape {whole}, got {indexed}."
        )
    spans: list[Span] = []
    shape: list[int] = []
    for i in range(len(begin) + (not ellipses)):  # Without an ellipsis, one is implied at the end.
        if i in ellipses or i == len(begin):
            skipped = whole[len(spans) :][: len(whole) - indexed]
            spans += [Span(0, size) for size in skipped]
            shape += skipped
        elif i in new:
            shape.append(1)
        elif strides[i] == 0 or (i in shrunk and strides[i] < 0):
            expected = "positive where an axis is shrunk" if i in shrunk else "nonzero"
            raise checks.BadValue(f"strides must be {expected}, got {strides}.")
        elif i in shrunk:
            spans.append(_one_position(f"begin[{i}]", begin[i], whole[len(spans)]))
        else:
            start = None if i in open_begin else integer(f"begin[{i}]", begin[i])
            stop = None if i in open_end else integer(f"end[{i}]", end[i])
            spans.append(_python_slice(start, stop, strides[i], whole[len(spans)]))
            shape.append(spans[-1].count)
    return Region(whole, spans, shape)


def _one_position(argument: str, index: Any, size: int) -> Span:
    traced = isinstance(index, jax.Array)
    if size == 0 or not (traced or -size <= index < size):
        got = "a traced value" if traced else index
        raise checks.BadValue(f"{argument} must be in [{-size}, {size}), got {got}.")
    if traced:
        return Span(jnp.where(index < 0, index + size, index), 1)
    return Span(index + size if index < 0 else index, 1)


def _python_slice(start: Any, stop: Any, step: int, size: int) -> Span:
    """What `start:stop:step` picks. `slice.indices` would refuse a symbolic size."""
    first, last = (0, size) if step > 0 else (-1, size - 1)

    def clamped(index: Any, default: int) -> int:
        if index is None:
            return default
        if index < 0:
            return max_dim(index + size, first)
        return min_dim(index, last)

    if step > 0:
        start, stop = clamped(start, first), clamped(stop, last)
        count = max_dim((stop - start + step - 1) // step, 0)
    else:
        start, stop = clamped(start, last), clamped(stop, first)
        count = max_dim((start - stop - step - 1) // -step, 0)
        start += (count - 1) * step
    return Span(0, 0) if count == 0 else Span(start, count, 1 if count == 1 else step)
