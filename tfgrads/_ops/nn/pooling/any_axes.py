"""The C++ kernels for XLA's pools over any axes, with XLA's rules for ties, NaN and padding."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np

from tfgrads import _native
from tfgrads._forms import Form
from tfgrads._ops.nn.pooling.kernels import MOST_AVERAGED, attributes

_LEAST_CHANNELS = 3


@dataclasses.dataclass(frozen=True)
class Pool:
    """Windows over an array of any rank. Each tuple has an entry for every axis."""

    shape: Sequence[int]
    pooled_shape: Sequence[int]
    sizes: Sequence[int]
    strides: Sequence[int]
    pads: Sequence[int]  # Before the first element.

    @classmethod
    def of(cls, x: Any, pooled: Any, params: dict[str, Any]) -> "Pool":
        pads = [before for before, _ in params["padding"]]
        return cls(
            x.shape, pooled.shape, params["window_dimensions"], params["window_strides"], pads
        )

    @property
    def spatial_axes(self) -> list[int]:
        axes = zip(self.shape, self.pooled_shape, self.sizes, self.strides, self.pads)
        return [i for i, (n, m, *window) in enumerate(axes) if n != m or window != [1, 1, 0]]

    @property
    def order(self) -> list[int]:
        """The axes that make the batch, the spatial ones, and those that make the channels."""
        spatial = self.spatial_axes
        idle = [axis for axis in range(len(self.shape)) if axis not in spatial]
        channels = [axis for axis in idle if axis > spatial[-1]] or idle[-1:]
        return [*(axis for axis in idle if axis not in channels), *spatial, *channels]

    def bounds(self) -> list[np.ndarray]:
        """The windows' tops, bottoms, lefts and rights."""
        bounds = [np.zeros(1, np.int32), np.ones(1, np.int32)]
        for i in self.spatial_axes:
            starts = (
                np.arange(self.pooled_shape[i], dtype=np.int32) * self.strides[i] - self.pads[i]
            )
            bounds += [starts, starts + self.sizes[i]]
        return [bound.astype(np.int32) for bound in bounds[-4:]]  # JAX's sizes may be int64.

    def unmet_need(self, kernel: str, arrays: Sequence[Any], dilations: Sequence[int] = ()) -> str:
        """What keeps a kernel from covering this, or from being quicker than XLA."""
        spatial = self.spatial_axes
        if not _native.serves(*arrays):
            return _native.NEEDS
        if max(dilations, default=1) > 1:
            return "windows that are not dilated"
        if len(spatial) not in (1, 2) or len(spatial) == len(self.shape):
            return "windows over one or two axes, and another axis for its vectors"
        top, bottom, left, right = self.bounds()
        _, height, width, channels = self._folded(self.shape)
        if min(bottom[0], right[0]) <= 0 or top[-1] >= height or left[-1] >= width:
            return "more than padding in every window"
        if kernel == "max_pool_backward":  # XLA's is slow at any shape.
            return ""
        if channels < _LEAST_CHANNELS:
            return f"at least {_LEAST_CHANNELS} channels"
        if spatial == [len(self.shape) - 1]:
            return "windows that do not run along the last axis alone"
        if kernel == "window_max":
            return ""
        if math.prod(self.sizes) > MOST_AVERAGED:
            return f"windows of at most {MOST_AVERAGED} elements"
        overlap = any(self.sizes[i] > self.strides[i] and self.pooled_shape[i] > 1 for i in spatial)
        return "" if overlap or spatial[-1] == len(self.shape) - 1 else "windows that overlap"

    def _folded(self, shape: Sequence[int]) -> tuple[int, ...]:
        sizes, spatial = [shape[axis] for axis in self.order], self.spatial_axes
        start = self.order.index(spatial[0])
        end = start + len(spatial)
        return math.prod(sizes[:start]), *[1, *sizes[start:end]][-2:], math.prod(sizes[end:])

    def as_images(self, x: jax.Array) -> jax.Array:
        return x.transpose(self.order).reshape(self._folded(x.shape))

    def from_images(self, images: jax.Array, shape: Sequence[int]) -> jax.Array:
        return images.reshape([shape[axis] for axis in self.order]).transpose(
            np.argsort(self.order)
        )

    def call(self, instruction_set: str, kernel: str, dtypes: Sequence[Any], *images: Any) -> Any:
        folded, pooled = self._folded(self.shape), self._folded(self.pooled_shape)
        shape = folded if kernel.endswith("backward") else pooled
        results = [jax.ShapeDtypeStruct(shape, dtype) for dtype in dtypes]
        sizes = attributes(folded, pooled[1:3], self.sizes[self.spatial_axes[-1]])
        arrays = [*images, *map(jax.numpy.asarray, self.bounds())]
        return _native.call(instruction_set, kernel, results, arrays, sizes)

    def maxima(self, instruction_set: str, x: jax.Array) -> list[jax.Array]:
        """With the winners, so that XLA merges the gradient's call with the forward pass's."""
        code = np.uint8 if math.prod(self.sizes) <= 256 else np.int32
        return self.call(instruction_set, "window_max", [x.dtype, code], self.as_images(x))

    def forms(
        self,
        kernel: str,
        run: Callable[..., jax.Array],
        *arrays: Any,
        dilations: Sequence[int] = (),
    ) -> list[Form]:
        if needs := self.unmet_need(kernel, arrays, dilations):
            return _native.no_kernel(needs)
        is_small = math.prod(self.shape) < _native.LEAST_SIZE  # A gradient's input is smaller yet.
        return _native.forms_around_kernels(run, _native.LEAST_SIZE if is_small else 0)


def dilations_of(params: dict[str, Any]) -> list[int]:
    return [*params["base_dilation"], *params["window_dilation"]]
