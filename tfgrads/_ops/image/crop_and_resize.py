"""Cutting boxes out of images, and sampling each on a grid of one size."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks, either, freeze, shape_of
from tfgrads._forms import CPU, Form, guarded, in_best_form
from tfgrads._ops._common.dtypes import FLOATS, index_dtype, jax_dtype
from tfgrads._ops._common.indexing import as_indices, spoiled
from tfgrads._ops._common.rows import add_rows_as, scattered, take_rows
from tfgrads._ops._common.shapes import integer_list
from tfgrads._ops._common.sharding import regrouped
from tfgrads._ops.image import pixels
from tfgrads._ops.image.pixels import float_dtype, product, quotient
from tfgrads._ops.image.resampling import lerp

_BOXES = ("boxes", "box_ind")


class _Samples(NamedTuple):
    """Where the crops read. The arrays broadcast to [boxes, height, width, 1].

    Attributes:
        corners: For each sample, the number of its nearest pixel in the whole batch, or of the four
            round it in reading order. These lack the last axis, and are -1 for a bad box.
        down, right: How far the sample lies from the first of the four.
        inside: False where it lies outside the image.
    """

    corners: list[jax.Array]
    down: jax.Array
    right: jax.Array
    inside: jax.Array


def _coordinates(ends: jax.Array, size: int, count: int, ratio_first: bool) -> jax.Array:
    """`count` points from the start to the end of each box, along an axis of `size` pixels."""
    start, end = ends[:, :1], ends[:, 1:]
    if count == 1:
        return product(start + end, (size - 1) / 2)
    if ratio_first:
        step = product(end - start, (size - 1) / (count - 1))
    else:
        step = quotient(product(end - start, size - 1), count - 1)
    return product(start, size - 1) + product(jnp.arange(count, dtype=ends.dtype), step)


def _samples(
    image_shape: Sequence[int],
    boxes: jax.Array,
    box_ind: jax.Array,
    crop_size: Sequence[int],
    method: str,
    ratio_first: bool = False,
) -> _Samples:
    """`ratio_first` rounds as TensorFlow's gradient of the boxes does, unlike its other kernels."""
    checks.one_of("method", method, ("bilinear", "nearest"))
    checks.real("boxes", boxes)
    checks.rank("box_ind", box_ind, 1)
    checks.shape("boxes", boxes, (box_ind.shape[0], 4), "a row for each entry of box_ind")
    boxes, box_ind = boxes.astype(float_dtype(boxes)), as_indices("box_ind", box_ind)
    batch, height, width, _ = image_shape
    y = _coordinates(boxes[:, 0::2], height, crop_size[0], ratio_first)[:, :, None]
    x = _coordinates(boxes[:, 1::2], width, crop_size[1], ratio_first)[:, None, :]
    valid = ((box_ind >= 0) & (box_ind < batch) & jnp.isfinite(boxes).all(axis=1))[:, None, None]
    y_inside, x_inside = (y >= 0) & (y <= height - 1), (x >= 0) & (x <= width - 1)
    y, x = jnp.where(y_inside, y, 0), jnp.where(x_inside, x, 0)

    def number(row: jax.Array, column: jax.Array) -> jax.Array:
        image, row, column = (
            i.astype(index_dtype()) for i in (box_ind[:, None, None], row, column)
        )
        return jnp.where(valid, (image * height + row) * width + column, -1)

    roundings: Any = (jnp.floor, jnp.ceil) if method == "bilinear" else (jax.lax.round,)
    return _Samples(
        [number(row(y), column(x)) for row in roundings for column in roundings],
        (y - jnp.floor(y))[..., None],
        (x - jnp.floor(x))[..., None],
        (y_inside & x_inside | ~valid)[..., None],
    )


def _read(image: jax.Array, samples: _Samples) -> list[jax.Array]:
    table, dtype = image.reshape(math.prod(image.shape[:3]), image.shape[3]), float_dtype(image)
    if not jnp.issubdtype(image.dtype, jnp.floating):  # A bad box must read NaN.
        table = table.astype(dtype)
    return [take_rows(table, corner).astype(dtype) for corner in samples.corners]


def _check_grads(grads: jax.Array, box_ind: jax.Array, channels: int) -> tuple[int, ...]:
    """Returns the size of the crops."""
    checks.floating("grads", grads)
    checks.rank("box_ind", box_ind, 1)
    size = pixels.size_of("grads", grads)
    checks.shape("grads", grads, (box_ind.shape[0], *size, channels), "a crop for each box")
    return size


def _check_concrete_boxes(arguments: dict[str, Any]) -> None:
    boxes = pixels.concrete_coordinates(arguments, "boxes")
    if boxes is not None and boxes.dtype.kind == "f" and not np.isfinite(boxes).all():
        raise checks.BadValue(f"boxes must be finite, got {boxes[~np.isfinite(boxes)][0]}.")
    if "image" in arguments:
        shape: Any = shape_of(arguments["image"])
    else:
        shape = freeze("image_size", arguments["image_size"])
    if isinstance(shape, tuple) and len(shape) == 4:
        checks.indices_in_range("box_ind", arguments["box_ind"], shape[0])


@builtin_op(
    "CropAndResize",
    static_inputs=("crop_size",),
    own_dtype=_BOXES,
    prepare=_check_concrete_boxes,
    linear_in=["image"],
)
def _crop_and_resize(
    image: jax.Array,
    boxes: jax.Array,
    box_ind: jax.Array,
    crop_size: Any,
    *,
    method: str = "bilinear",
    extrapolation_value: float = 0,
) -> jax.Array:
    """Samples a grid of `crop_size` in each box of the NHWC images; see `image.crop_and_resize`."""
    checks.real("image", image)
    pixels.size_of("image", image)
    if extrapolation_value == extrapolation_value:  # NaN is a useful marker.
        checks.number("extrapolation_value", extrapolation_value)
    samples = _samples(image.shape, boxes, box_ind, pixels.new_size("crop_size", crop_size), method)
    crops, *others = _read(image, samples)
    if others:
        top, bottom = (
            lerp(crops, others[0], samples.right),
            lerp(others[1], others[2], samples.right),
        )
        crops = lerp(top, bottom, samples.down)
    return jnp.where(samples.inside, crops, extrapolation_value).astype(float_dtype(image))


@builtin_op(
    "CropAndResizeGradImage",
    static_inputs=("image_size",),
    own_dtype=_BOXES,
    prepare=_check_concrete_boxes,
    linear_in=["grads"],
)
def _grad_image(
    grads: jax.Array,
    boxes: jax.Array,
    box_ind: jax.Array,
    image_size: Any,
    *,
    T: Any,
    method: str = "bilinear",
) -> jax.Array:
    """The gradient of CropAndResize's image, which has shape `image_size` and dtype `T`."""
    dtype = jax_dtype("T", T, *FLOATS)
    pixels.new_size(
        "image_size", integer_list("image_size", image_size, 4, 0, "an NHWC shape")[1:3]
    )
    crop_size = _check_grads(grads, box_ind, image_size[3])
    size = math.prod(image_size[:3])

    def corners_of(boxes: jax.Array, box_ind: jax.Array) -> tuple[jax.Array, jax.Array]:
        """Each sample's corners along a new axis, and their weights."""
        corners, down, right, inside = _samples(image_size, boxes, box_ind, crop_size, method)
        weights: list[Any] = [jnp.ones_like(down)]
        if method == "bilinear":
            weights = [y * x for y in (1 - down, down) for x in (1 - right, right)]
        return jnp.stack(corners, 3), jnp.stack([jnp.where(inside, w, 0) for w in weights], 3)

    def shares(grads: jax.Array, weights: jax.Array) -> jax.Array:
        return jnp.where(weights == 0, 0, weights * grads[..., None, :])

    def at_once(grads: jax.Array, *placement: jax.Array) -> jax.Array:
        corners, weights = corners_of(*placement)
        return add_rows_as(dtype, shares(grads, weights), corners, size)

    def box_by_box(grads: jax.Array, *placement: jax.Array) -> jax.Array:
        """One box's shares stay in the cache."""
        corners, weights = corners_of(*placement)

        def add(table: jax.Array, box: Any) -> tuple[jax.Array, None]:
            return scattered(table, box[0], shares(*box[1:]), "add"), None

        blank = jnp.zeros((size, image_size[3]), jnp.result_type(grads, weights))
        rows = (x.reshape(len(x), -1, *x.shape[3:]) for x in (corners, grads, weights))
        table = jax.lax.scan(add, blank, (*rows,))[0]
        return guarded(corners >= 0, table.astype(dtype), at_once, grads, *placement)

    def has_large_crops(grads: jax.Array, *_: jax.Array) -> bool:
        return (
            isinstance(grads.size * size, int) and size > 0 and math.prod(grads.shape[1:]) >= 1024
        )

    form = Form("box_by_box", [CPU], box_by_box, has_large_crops, least_size=2**18)
    table = in_best_form(at_once, grads.astype(float_dtype(grads)), boxes, box_ind, forms=[form])
    return regrouped(table, 0, 1, image_size[:3])


def _box_gradients(
    grads: jax.Array, image: jax.Array, boxes: jax.Array, box_ind: jax.Array
) -> jax.Array:
    samples = _samples(image.shape, boxes, box_ind, grads.shape[1:3], "bilinear", ratio_first=True)
    # A bad box reads the first pixel instead of NaN, so that masking it gives zeros.
    grads = spoiled(grads, samples.corners[0][..., None] >= 0)
    corners = [jnp.maximum(corner, 0) for corner in samples.corners]
    top_left, top_right, bottom_left, bottom_right = _read(image, samples._replace(corners=corners))

    def ends(near: jax.Array, far: jax.Array, fraction: jax.Array, axis: int) -> list[jax.Array]:
        """The gradients of the box's two edges along an axis, from two slopes along it."""
        slope = (1 - fraction) * near + fraction * far
        pulls = jnp.where(samples.inside, grads * slope, 0).sum(axis=(3 - axis, 3))
        count, span = grads.shape[axis], image.shape[axis] - 1
        shares = np.linspace(0, span, count) if count > 1 else np.array([span / 2])
        return [(pulls * s.astype(pulls.dtype)).sum(axis=1) for s in (span - shares, shares)]

    y1, y2 = ends(bottom_left - top_left, bottom_right - top_right, samples.right, 1)
    x1, x2 = ends(top_right - top_left, bottom_right - bottom_left, samples.down, 2)
    return jnp.stack([y1, x1, y2, x2], axis=1)


@builtin_op(
    "CropAndResizeGradBoxes",
    own_dtype=("image", *_BOXES),
    prepare=_check_concrete_boxes,
    linear_in=["grads", "image"],
)
def _grad_boxes(
    grads: jax.Array,
    image: jax.Array,
    boxes: jax.Array,
    box_ind: jax.Array,
    *,
    method: str = "bilinear",
) -> jax.Array:
    """The gradient of CropAndResize's boxes.

    As in TensorFlow, a sample exactly on a row or column of pixels has no slope across it.
    """
    checks.one_of("method", method, ("bilinear",))
    checks.real("image", image)
    pixels.size_of("image", image)
    _check_grads(grads, box_ind, image.shape[3])
    return _box_gradients(grads, image, boxes, box_ind)


@gradient_of("CropAndResize")
def _crop_and_resize_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    image, boxes, box_ind, _ = op.inputs
    method = op.attrs["method"]
    dtype = image.dtype if jnp.issubdtype(image.dtype, jnp.floating) else grad.dtype
    image_grad = _grad_image(grad, boxes, box_ind, image.shape, T=dtype, method=method)
    # As in TensorFlow, the boxes get the bilinear gradient under either method.
    return [image_grad, _grad_boxes(grad, image, boxes, box_ind), None, None]


@gradient_of("CropAndResizeGradImage")
def _grad_image_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    grads, boxes, box_ind, _ = op.inputs
    method = op.attrs["method"]
    grads_grad = _crop_and_resize(grad, boxes, box_ind, grads.shape[1:3], method=method)
    if method == "nearest":
        return [grads_grad, None, None, None]
    return [grads_grad, _grad_boxes(grads, grad, boxes, box_ind), None, None]


@gradient_of("CropAndResizeGradBoxes")
def _grad_boxes_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    floats = [x.astype(float_dtype(x)) for x in op.inputs[:3]]
    _, pullback = jax.vjp(functools.partial(_box_gradients, box_ind=op.inputs[3]), *floats)
    return [*pullback(grad), None]


def crop_and_resize(
    image: TensorLike,
    boxes: TensorLike,
    box_indices: TensorLike,
    crop_size: TensorLike,
    method: str = "bilinear",
    extrapolation_value: float = 0.0,
    name: str | None = None,
) -> jax.Array:
    """Cuts boxes out of a batch of images, and resizes them all to one size.

    A box that is not finite, or whose index is out of range, raises if it is concrete. If it is
    traced, its crop is NaN, and so are the gradients unless that crop is masked.

    Args:
        image: Of shape [batch, height, width, channels].
        boxes: A row [y1, x1, y2, x2] for each crop, where 0 is the first pixel and 1 the last. The
            crop's corner pixels lie on the box's corners, so y1 > y2 flips it.
        box_indices: Which image each box is in.
        crop_size: The height and width of the crops, which must be concrete.
        method: "bilinear" or "nearest". The boxes get the bilinear gradient under both.
        extrapolation_value: The value of samples outside the image.

    Returns:
        Crops of shape [boxes, *crop_size, channels]: float32, or float64 for a float64 image.
    """
    attributes = {"method": method, "extrapolation_value": extrapolation_value}
    return _crop_and_resize(image, boxes, box_indices, crop_size, **attributes, name=name)


@checks.public
def crop_and_resize_v1(
    image: TensorLike,
    boxes: TensorLike,
    box_ind: TensorLike | None = None,
    crop_size: Any = None,
    method: str = "bilinear",
    extrapolation_value: float = 0,
    name: str | None = None,
    box_indices: TensorLike | None = None,
) -> jax.Array:
    """`image.crop_and_resize`, with `box_ind` as an old name for `box_indices`."""
    indices = either(box_indices=box_indices, box_ind=box_ind)
    return crop_and_resize(image, boxes, indices, crop_size, method, extrapolation_value)
