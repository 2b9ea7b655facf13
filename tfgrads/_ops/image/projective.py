"""Warping images by a projective map, as Keras's random rotations, zooms and shifts do."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.rows import take_rows
from tfgrads._ops.image import pixels
from tfgrads._ops.image.pixels import float_dtype, product


def _folded(at: jax.Array, size: int, fill_mode: str) -> jax.Array:
    """Brings a coordinate outside the image back into it."""
    if fill_mode == "CONSTANT":
        return at
    if fill_mode == "REFLECT":
        rest = jnp.fmod(at, 2 * size)
        before = jnp.where(rest < -size, rest + 2 * size, -rest - 1)
        at = jnp.where(at < 0, before, jnp.where(rest >= size, 2 * size - rest - 1, rest))
    if fill_mode == "WRAP" and size > 1:  # TensorFlow counts the turns by size - 1.
        turns = jnp.trunc(pixels.quotient(at, size - 1))
        at -= size * jnp.where(at < 0, turns - 1, jnp.where(at > size - 1, turns, 0))
    return jnp.clip(at, 0, size - 1)


def _warped(
    images: jax.Array,
    transforms: jax.Array,
    size: Any,
    fill_value: Any = 0,
    *,
    interpolation: str,
    fill_mode: str,
) -> jax.Array:
    checks.real("images", images)
    checks.real("transforms", transforms)
    checks.one_of("interpolation", interpolation, ("NEAREST", "BILINEAR"))
    checks.one_of("fill_mode", fill_mode, ("CONSTANT", "NEAREST", "REFLECT", "WRAP"))
    (height, width), size = pixels.size_of("images", images), pixels.new_size("output_shape", size)
    batch, dtype = images.shape[0], float_dtype(images)
    if transforms.shape != (1, 8):
        checks.shape("transforms", transforms, (batch, 8), "or (1, 8) for all images")
    t = transforms.astype(float_dtype(transforms)).T[:, :, None, None]
    rows, columns = jnp.arange(size[0], dtype=t.dtype)[:, None], jnp.arange(size[1], dtype=t.dtype)
    x, y, depth = (product(t[i], columns) + product(t[i + 1], rows) for i in (0, 3, 6))
    is_visible = depth + 1 != 0
    depth = jnp.where(is_visible, depth + 1, 1)
    x = _folded((x + t[2]) / depth, width, fill_mode)
    y = _folded((y + t[5]) / depth, height, fill_mode)
    table = images.reshape(math.prod(images.shape[:3]), images.shape[3])
    if interpolation == "BILINEAR" or jnp.issubdtype(images.dtype, jnp.floating):
        table = table.astype(dtype)
    fill = jnp.asarray(fill_value).astype(images.dtype).astype(table.dtype)

    def read(row: jax.Array, column: jax.Array) -> jax.Array:
        inside = is_visible & (row >= 0) & (row < height) & (column >= 0) & (column < width)
        row, column = (jnp.where(inside, i, 0).astype(index_dtype()) for i in (row, column))
        number = (jnp.arange(batch)[:, None, None] * height + row) * width + column
        return jnp.where(inside[..., None], take_rows(table, number), fill)

    def blend(at: jax.Array, first: jax.Array, second: jax.Array) -> jax.Array:
        share = (at - jnp.floor(at))[..., None]
        if jnp.issubdtype(images.dtype, jnp.integer):  # The last bit decides how they truncate.
            return product(1 - share, first) + product(share, second)
        return (1 - share) * first + share * second

    if interpolation == "NEAREST":
        return read(jax.lax.round(y), jax.lax.round(x)).astype(images.dtype)
    top, left = jnp.floor(y), jnp.floor(x)
    lines = [blend(x, read(row, left), read(row, left + 1)) for row in (top, top + 1)]
    return jnp.where(is_visible[..., None], blend(y, *lines), fill).astype(images.dtype)


def _prepare(arguments: dict[str, Any]) -> None:
    pixels.concrete_coordinates(arguments, "transforms")


def _op(op_type: str, *own_dtype: str) -> Any:
    own_dtype = ("transforms", *own_dtype)
    return builtin_op(
        op_type, static_inputs=("output_shape",), own_dtype=own_dtype, prepare=_prepare
    )


@_op("ImageProjectiveTransformV2")
def _v2(
    images: jax.Array,
    transforms: jax.Array,
    output_shape: Any,
    *,
    interpolation: str,
    fill_mode: str = "CONSTANT",
) -> jax.Array:
    """As ImageProjectiveTransformV3, with a `fill_value` of 0."""
    options = {"interpolation": interpolation, "fill_mode": fill_mode}
    return _warped(images, transforms, output_shape, **options)


@_op("ImageProjectiveTransformV3", "fill_value")
def _v3(
    images: jax.Array,
    transforms: jax.Array,
    output_shape: Any,
    fill_value: jax.Array,
    *,
    interpolation: str,
    fill_mode: str = "CONSTANT",
) -> jax.Array:
    """Warps NHWC images by a projective map each, or by one for all.

    With a row [a, b, c, d, e, f, g, h] of `transforms`, the pixel at (x, y) reads the image at
    (a x + b y + c, d x + e y + f) / (g x + h y + 1). As in TensorFlow, the gradient is the warp by
    the inverse map, and only the images get one; `rules.true_projective_transform` is the true one.
    """
    checks.real("fill_value", fill_value)
    checks.rank("fill_value", fill_value, 0)
    options = {"interpolation": interpolation, "fill_mode": fill_mode}
    return _warped(images, transforms, output_shape, fill_value, **options)


def _inverses(transforms: jax.Array) -> jax.Array:
    """A map is its matrix up to a factor, so the adjugate serves as the inverse."""
    flat = jnp.pad(transforms.astype(float_dtype(transforms)), [(0, 0), (0, 1)], constant_values=1)
    rows = flat.reshape(flat.shape[0], 3, 3)
    adjugate = jnp.cross(jnp.roll(rows, -1, 1), jnp.roll(rows, -2, 1)).mT.reshape(flat.shape)
    return adjugate[:, :8] / adjugate[:, 8:]


@gradient_of("ImageProjectiveTransformV2", "ImageProjectiveTransformV3")
def _projective_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    images, transforms, *others = op.inputs
    inverses = _inverses(jax.lax.stop_gradient(transforms))
    return [_warped(grad, inverses, images.shape[1:3], **op.attrs), None, *[None] * len(others)]
