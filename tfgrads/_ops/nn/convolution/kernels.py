"""One pass of a convolution, as the C++ kernels run it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native

FORWARD, INPUT_GRADIENT, FILTER_GRADIENT = "", "_input_gradient", "_filter_gradient"


class Axis(NamedTuple):
    """Along it, y[i] is the sum over j of x[i * stride + j * dilation - pad] * w[j]."""

    input: int = 1
    output: int = 1
    filter: int = 1
    stride: int = 1
    dilation: int = 1
    pad: int = 0

    def taps_as_channels(self, x: jax.Array) -> jax.Array:
        """From (batch, input, rows, columns, channels) to (batch, output, …, filter, channels)."""
        span = (self.output - 1) * self.stride + 1
        after = span + (self.filter - 1) * self.dilation - self.pad - self.input
        x = jax.lax.pad(x, np.float32(0), [(0, 0, 0), (self.pad, after, 0), *[(0, 0, 0)] * 3])
        if self.dilation == 1 and self.filter == self.stride:
            return jnp.moveaxis(x.reshape(len(x), self.output, self.filter, *x.shape[2:]), 2, 4)
        starts = range(0, self.filter * self.dilation, self.dilation)
        return jnp.stack([jax.lax.slice_in_dim(x, i, i + span, self.stride, 1) for i in starts], 4)


@dataclasses.dataclass(frozen=True)
class Pass:
    """One pass of a 2-D or 3-D convolution with channels last and a filter in the grouped form."""

    name: str
    batch: int
    reads: int
    writes: int
    groups: int
    axes: Sequence[Axis]

    @property
    def is_depthwise(self) -> bool:
        return self.reads == self.groups > 1

    @property
    def has_kernel(self) -> bool:
        """Other groups are made of these two kinds."""
        return self.groups == 1 or self.reads == self.writes == self.groups

    @property
    def kernel(self) -> str:
        return ("depthwise" if self.is_depthwise else "convolution") + self.name

    @property
    def attributes(self) -> dict[str, float]:
        axes = zip(("rows", "columns"), self.axes, strict=True)
        sizes = {f"{name}_{field}": n for name, axis in axes for field, n in axis._asdict().items()}
        return dict(batch=self.batch, reads=self.reads, writes=self.writes, **sizes)

    @property
    def result_shape(self) -> tuple[int, ...]:
        if self.name == FILTER_GRADIENT:
            return (*(axis.filter for axis in self.axes), self.reads // self.groups, self.writes)
        if self.name == INPUT_GRADIENT:
            return (self.batch, *(axis.input for axis in self.axes), self.reads)
        return (self.batch, *(axis.output for axis in self.axes), self.writes)

    def run(self, instruction_set: str, a: jax.Array, b: jax.Array) -> jax.Array:
        """Takes (x, w), (w, dy) or (x, dy)."""
        if len(self.axes) == 3:
            return self._run_on_slices(instruction_set, a, b)
        if self.has_kernel:
            result = jax.ShapeDtypeStruct(self.result_shape, np.float32)
            return _native.call(instruction_set, self.kernel, result, [a, b], self.attributes)
        if self.is_depthwise:  # Each of a channel's filters gets a copy of it.
            copies = self.writes // self.reads
            wide = dataclasses.replace(self, reads=self.writes, groups=self.writes)
            if self.name != INPUT_GRADIENT:
                return wide.run(instruction_set, jnp.repeat(a, copies, -1), b)
            return wide.run(instruction_set, a, b).reshape(*self.result_shape, copies).sum(-1)
        reads, writes = self.reads // self.groups, self.writes // self.groups
        one = dataclasses.replace(self, reads=reads, writes=writes, groups=1)
        by_group = (x.reshape(*x.shape[:-1], self.groups, -1) for x in (a, b))
        each = jax.vmap(functools.partial(one.run, instruction_set), 3, 3)
        return each(*by_group).reshape(self.result_shape)

    def _run_on_slices(self, instruction_set: str, a: jax.Array, b: jax.Array) -> jax.Array:
        """Each slice of the output is an image, whose channels are those of the slices it reads.

        With groups, each tap has groups of its own, and their results are added.
        """
        depth, *plane = self.axes
        taps, images = depth.filter, self.batch * depth.output
        copies = 1 if self.groups == 1 else taps
        sizes = images, self.reads * taps, self.writes * copies, self.groups * copies

        def input(x: jax.Array) -> jax.Array:
            return depth.taps_as_channels(x).reshape(images, *x.shape[2:4], -1)

        def filter(w: jax.Array) -> jax.Array:
            w = jnp.moveaxis(w, 0, 2 if copies == 1 else 3)
            return w.reshape(*w.shape[:2], -1, self.writes * copies)

        def output(y: jax.Array) -> jax.Array:
            return jnp.tile(y.reshape(images, *y.shape[2:]), (1, 1, 1, copies))

        of_a, of_b, of_result = {
            FORWARD: (input, filter, output),
            INPUT_GRADIENT: (filter, output, input),
            FILTER_GRADIENT: (input, output, filter),
        }[self.name]
        folded = Pass(self.name, *sizes, plane).run(instruction_set, of_a(a), of_b(b))
        result = jax.ShapeDtypeStruct(self.result_shape, np.float32)
        return jax.linear_transpose(of_result, result)(folded)[0]
