"""Bilinear, bicubic, nearest-neighbour and area resizing.

The taps are found with NumPy while tracing. Coordinates are float32, as in TensorFlow, because
their rounding decides which pixels are read.
"""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, OpFunction, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops.image.pixels import cubic, float_dtype, new_size, size_of, sizes_of_grad_op
from tfgrads._ops.image.resampling import Taps, picked, resampled

_BICUBIC_STEPS = 1024  # TensorFlow tabulates its kernel at so many places between two pixels.


@dataclasses.dataclass(frozen=True)
class _Axis:
    """The height or the width of a resize."""

    old: int
    new: int
    align_corners: bool
    half_pixel_centers: bool

    @property
    def scale(self) -> np.float32:
        ends = int(self.align_corners and self.old > 1 and self.new > 1)
        return np.float32(self.old - ends) / np.float32(self.new - ends)

    def positions(self) -> np.ndarray:
        """Where the outputs lie, measured from the input's edge if pixels have centres."""
        steps = np.arange(self.new, dtype=np.float32)
        return (steps + np.float32(0.5 * self.half_pixel_centers)) * self.scale

    def neighbours(self) -> tuple[np.ndarray, np.ndarray]:
        """Columns of the pixel at or before each output, and of the fraction of a pixel beyond."""
        at = self.positions()[:, None] - np.float32(0.5 * self.half_pixel_centers)
        return np.floor(at), (at - np.floor(at)).astype(np.float64)


def _axes(
    old: Sequence[int], new: Sequence[int], align_corners: bool, half_pixel_centers: bool = False
) -> list[_Axis]:
    checks.flags(align_corners=align_corners, half_pixel_centers=half_pixel_centers)
    if align_corners and half_pixel_centers:
        raise checks.BadValue("align_corners must be False if half_pixel_centers is True.")
    return [_Axis(n, m, align_corners, half_pixel_centers) for n, m in zip(old, new)]


def _bilinear(axis: _Axis) -> Taps:
    before, fraction = axis.neighbours()
    weights = np.hstack([1 - fraction, fraction])
    return Taps.of(before + np.arange(2), weights, axis.old, interpolates=True)


def _bicubic(axis: _Axis) -> Taps:
    before, fraction = axis.neighbours()
    offsets = np.arange(-1, 3)
    distances = np.abs(np.rint(fraction * _BICUBIC_STEPS) / _BICUBIC_STEPS - offsets)
    pixels = before + offsets
    if not axis.half_pixel_centers:
        return Taps.of(pixels, cubic(distances, 0, 0.75), axis.old)
    weights = cubic(distances, 0, 0.5) * ((pixels >= 0) & (pixels < axis.old))
    return Taps.of(pixels, weights / weights.sum(axis=1, keepdims=True), axis.old)


def _nearest(axis: _Axis) -> Taps:
    pixels = np.floor(axis.positions().astype(np.float64) + 0.5 * axis.align_corners)
    return Taps.of(pixels[:, None], 1.0, axis.old)


def _area(axis: _Axis) -> Taps:
    edges = np.arange(axis.new + 1, dtype=np.float32)[:, None] * axis.scale
    start, end = edges[:-1], edges[1:]
    pixels = np.floor(start) + np.arange((np.ceil(end) - np.floor(start)).max())
    overlap = np.maximum(np.minimum(pixels + 1, end) - np.maximum(pixels, start), 0)
    within_one = (pixels < start) & (end < pixels + 1)
    return Taps.of(pixels, np.where(within_one, 1, overlap / axis.scale), axis.old)


def _resized(method: Callable[[_Axis], Taps], images: jax.Array, size: Any, *flags: bool) -> Any:
    checks.real("images", images)
    axes = _axes(size_of("images", images), new_size("size", size), *flags)
    return resampled(images, [method(axis) for axis in axes], float_dtype(images))


def _sent_back(
    method: Callable[[_Axis], Taps], grads: jax.Array, original_image: jax.Array, *flags: bool
) -> jax.Array:
    axes = _axes(*sizes_of_grad_op(grads, original_image), *flags)
    maps = [method(axis).transposed() for axis in axes]
    return resampled(grads, maps, float_dtype(grads, original_image)).astype(original_image.dtype)


@builtin_op("ResizeBilinear", static_inputs=("size",), linear_in=["images"])
def resize_bilinear_op(
    images: jax.Array, size: Any, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> jax.Array:
    """Resizes NHWC images to `size` by interpolating between 2 x 2 pixels.

    The result is float32, or float64 for float64 images.
    """
    return _resized(_bilinear, images, size, align_corners, half_pixel_centers)


@builtin_op("ResizeBilinearGrad", own_dtype=("original_image",), linear_in=["grads"])
def _resize_bilinear_grad(
    grads: jax.Array,
    original_image: jax.Array,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> jax.Array:
    """The gradient of ResizeBilinear, with the shape and dtype of `original_image`."""
    return _sent_back(_bilinear, grads, original_image, align_corners, half_pixel_centers)


@builtin_op("ResizeBicubic", static_inputs=("size",), linear_in=["images"])
def resize_bicubic_op(
    images: jax.Array, size: Any, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> jax.Array:
    """Resizes NHWC images to `size` by cubic convolution over 4 x 4 pixels.

    With `half_pixel_centers`, the kernel has a = -0.5 and leaves out pixels beyond the edge.
    Without, it has a = -0.75 and repeats the edge. The result is float32, or float64 for float64
    images.
    """
    return _resized(_bicubic, images, size, align_corners, half_pixel_centers)


@builtin_op("ResizeBicubicGrad", own_dtype=("original_image",), linear_in=["grads"])
def _resize_bicubic_grad(
    grads: jax.Array,
    original_image: jax.Array,
    *,
    align_corners: bool = False,
    half_pixel_centers: bool = False,
) -> jax.Array:
    """The gradient of ResizeBicubic, with the shape and dtype of `original_image`."""
    return _sent_back(_bicubic, grads, original_image, align_corners, half_pixel_centers)


def _repeats(taps: Taps) -> int:
    """How often an axis repeats every pixel, or 0 if it does something else."""
    new, old = taps.shape
    return new // old if np.array_equal(taps.columns, np.arange(old).repeat(new // old)) else 0


def _repeating(formula: Callable[..., jax.Array], maps: Sequence[Taps]) -> list[Form]:
    """The form for the small whole factors by which decoders enlarge their maps."""
    down, across = map(_repeats, maps)
    run = functools.partial(formula, down=down, across=across)
    return [Form("repeats", [CPU], run, lambda _: 0 < down * across <= 16, least_size=2**14)]


def _repeated(images: jax.Array, down: int, across: int) -> jax.Array:
    batch, height, width, channels = images.shape
    copies = jnp.broadcast_to(
        images[:, :, None, :, None], (batch, height, down, width, across, channels)
    )
    return copies.reshape(batch, height * down, width * across, channels)


def _repeats_summed(grads: jax.Array, down: int, across: int) -> jax.Array:
    batch, height, width, channels = grads.shape
    copies = widened(grads).reshape(batch, height // down, down, width // across, across, channels)
    return functools.reduce(
        jnp.add, (copies[:, :, i, :, j] for i, j in np.ndindex(down, across))
    ).astype(grads.dtype)


@builtin_op("ResizeNearestNeighbor", static_inputs=("size",), linear_in=["images"])
def resize_nearest_neighbor_op(
    images: jax.Array, size: Any, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> jax.Array:
    """Resizes NHWC images of any dtype to `size` by copying one pixel for each output."""
    old, new = size_of("images", images), new_size("size", size)
    maps = [_nearest(axis) for axis in _axes(old, new, align_corners, half_pixel_centers)]
    rows, columns = (taps.columns for taps in maps)
    forms = _repeating(_repeated, maps)
    return in_best_form(lambda x: picked(picked(x, rows, 1), columns, 2), images, forms=forms)


@builtin_op("ResizeNearestNeighborGrad", static_inputs=("size",), linear_in=["grads"])
def _resize_nearest_neighbor_grad(
    grads: jax.Array, size: Any, *, align_corners: bool = False, half_pixel_centers: bool = False
) -> jax.Array:
    """The gradient of ResizeNearestNeighbor for images whose height and width were `size`."""
    checks.numeric("grads", grads)
    axes = _axes(new_size("size", size), size_of("grads", grads), align_corners, half_pixel_centers)
    maps = [_nearest(axis) for axis in axes]

    def by_taps(grads: jax.Array) -> jax.Array:
        back = [taps.transposed() for taps in maps]
        return resampled(grads, back, accumulator(grads.dtype)).astype(grads.dtype)

    return in_best_form(by_taps, grads, forms=_repeating(_repeats_summed, maps))


@builtin_op("ResizeArea", static_inputs=("size",), linear_in=["images"])
def resize_area_op(images: jax.Array, size: Any, *, align_corners: bool = False) -> jax.Array:
    """Resizes NHWC images to `size` by averaging the area that each output pixel covers.

    The result is float32, or float64 for float64 images.
    """
    return _resized(_area, images, size, align_corners)


@builtin_op("_ResizeAreaGrad", own_dtype=("original_image",), listed=False, linear_in=["grads"])
def _resize_area_grad(
    grads: jax.Array, original_image: jax.Array, *, align_corners: bool
) -> jax.Array:
    return _sent_back(_area, grads, original_image, align_corners)


def _register(resize: OpFunction, resize_grad: OpFunction, takes_size: bool = False) -> None:
    """Makes a resize and its Grad op each other's gradient."""

    @gradient_of(resize.__name__)
    def resize_gradient(op: Operation, grad: jax.Array) -> list[Any]:
        images = op.inputs[0]
        # Zeros serve as well as the images, which then need not be kept for the backward pass.
        original = images.shape[1:3] if takes_size else jnp.zeros_like(images)
        return [resize_grad(grad, original, **op.attrs), None]

    @gradient_of(resize_grad.__name__)
    def resize_grad_gradient(op: Operation, grad: jax.Array) -> list[Any]:
        return [resize(grad, op.inputs[0].shape[1:3], **op.attrs), None]


_register(resize_bilinear_op, _resize_bilinear_grad)
_register(resize_bicubic_op, _resize_bicubic_grad)
_register(resize_nearest_neighbor_op, _resize_nearest_neighbor_grad, takes_size=True)
_register(resize_area_op, _resize_area_grad)
