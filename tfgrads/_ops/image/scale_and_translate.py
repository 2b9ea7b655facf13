"""Resampling with a choice of kernels, at a scale and offset that may be traced."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._core.constants import at_once
from tfgrads._forms import CPU, Form, in_best_form, quick_if
from tfgrads._ops.image import pixels
from tfgrads._ops.image.pixels import cubic, float_dtype, product
from tfgrads._ops.image.resampling import MOST_DENSE, Band, Taps, contracted, resampled

_PLACEMENT = ("scale", "translation")


def _lanczos(distance: jax.Array, radius: int) -> jax.Array:
    flat = distance <= 1e-3
    angle = np.pi * jnp.where(flat, 1, distance)
    return jnp.where(flat, 1, radius * jnp.sin(angle) * jnp.sin(angle / radius) / angle**2)


# Each kernel's radius, and its weight at a distance within that.
_KERNELS: dict[str, tuple[float, Callable[[jax.Array], jax.Array]]] = {
    **{f"lanczos{n}": (n, functools.partial(_lanczos, radius=n)) for n in (1, 3, 5)},
    "gaussian": (1.5, lambda d: jnp.where(d < 1.5, jnp.exp(-2 * d**2), 0)),
    "box": (1, lambda d: (1 + jnp.sign(0.5 - d)) / 2),
    "triangle": (1, lambda d: 1 - d),
    "keyscubic": (2, lambda d: cubic(d, 0, 1 / 2)),
    "mitchellcubic": (2, lambda d: cubic(d, 1 / 3, 1 / 3)),
}


def _band(
    old: int, new: int, scale: jax.Array, translation: jax.Array, kernel_type: str, antialias: bool
) -> Band:
    """The weight of each input pixel in each output pixel, along one axis."""
    radius, kernel = _KERNELS[kernel_type]
    step = 1 / scale
    stretch = jnp.where(step > 1, step, 1) if antialias else jnp.ones_like(step)
    reach = product(radius, stretch)

    def centres(rows: jax.Array) -> jax.Array:
        return product(rows.astype(scale.dtype) + 0.5, step) - product(step, translation)

    def weights(rows: jax.Array, columns: jax.Array) -> jax.Array:
        at, sources = centres(rows)[:, None], columns.astype(scale.dtype)
        distance = jnp.abs(product(sources + 0.5 - at, 1 / stretch))
        is_tap = (sources >= at - reach - 0.5) & (sources <= at + reach - 0.5)
        is_tap &= (distance <= radius) & (at >= 0) & (at <= old)
        return jnp.where(is_tap, kernel(jnp.where(is_tap, distance, 0)), 0)

    def span(rows: jax.Array) -> tuple[jax.Array, jax.Array]:
        return centres(rows[0]) - reach - 1, centres(rows[-1]) + reach + 1

    return Band((new, old), weights, span, (scale > 0) & ~jnp.isnan(translation))


def _dense(band: Band) -> jax.Array:
    weights = band.weights(*map(jnp.arange, band.sizes))
    total = weights.sum(axis=1, keepdims=True)
    return weights / jnp.where(band.is_valid, jnp.where(total == 0, 1, total), jnp.nan)


def _matrices(
    old: Sequence[int],
    new: Sequence[int],
    scale: jax.Array,
    translation: jax.Array,
    kernel_type: str,
    antialias: bool,
    as_dense: bool = False,
) -> list[Any]:
    kernel_type = str(kernel_type).lower()
    checks.one_of("kernel_type", kernel_type, _KERNELS)
    checks.flags(antialias=antialias)
    for argument, value in zip(_PLACEMENT, (scale, translation)):
        checks.real(argument, value)
        checks.shape(argument, value, (2,), "for the height and the width")
    dtype = float_dtype(scale, translation)
    axes = zip(old, new, scale.astype(dtype), translation.astype(dtype))
    bands = [_band(*axis, kernel_type, antialias) for axis in axes]
    return [
        _dense(band) if as_dense or math.prod(band.sizes) <= MOST_DENSE else band for band in bands
    ]


def _scaled(
    x: jax.Array,
    sizes: Any,
    scale: jax.Array,
    translation: jax.Array,
    goes_back: bool,
    **kernel: Any,
) -> jax.Array:
    """`sizes` are the old and the new. `goes_back` applies the transpose."""
    old, new = sizes
    whole = np.array(new, np.float32) / np.array(old, np.float32)  # The scale of `image.resize`.

    def by_matrices(x: jax.Array, scale: jax.Array, translation: jax.Array) -> jax.Array:
        matrices = _matrices(old, new, scale, translation, **kernel)
        return resampled(x, [matrix.T if goes_back else matrix for matrix in matrices])

    def by_taps(x: jax.Array, scale: jax.Array, translation: jax.Array) -> jax.Array:
        """At a known scale the few taps are known, and a CPU need not multiply by zeros."""
        known = jax.jit(lambda scale: _matrices(old, new, scale, 0 * scale, **kernel))
        maps = [np.asarray(m).T if goes_back else np.asarray(m) for m in at_once(known, whole)]
        taps = [Taps.of_matrix(matrix) for matrix in maps]
        is_resize = (scale == whole) & (translation == 0)
        return quick_if(
            is_resize, lambda x, *_: resampled(x, taps), by_matrices, x, scale, translation
        )

    def serves(*arrays: jax.Array) -> bool:
        are_dense = all(m * n <= MOST_DENSE for m, n in zip(old, new))
        return are_dense and all(x.dtype == np.float32 for x in arrays)

    form = Form("taps", [CPU], by_taps, serves, least_size=2**16)
    return in_best_form(by_matrices, x, scale, translation, forms=[form])


def _check_concrete_scale(arguments: dict[str, Any]) -> None:
    scale, _ = (pixels.concrete_coordinates(arguments, argument) for argument in _PLACEMENT)
    if scale is not None and scale.dtype.kind in "iuf" and not (scale > 0).all():
        raise checks.BadValue(f"scale must be positive, got {scale.tolist()}.")


@builtin_op(
    "ScaleAndTranslate",
    static_inputs=("size",),
    own_dtype=_PLACEMENT,
    prepare=_check_concrete_scale,
    linear_in=["images"],
)
def scale_and_translate_op(
    images: jax.Array,
    size: Any,
    scale: jax.Array,
    translation: jax.Array,
    *,
    kernel_type: str = "lanczos3",
    antialias: bool = True,
) -> jax.Array:
    """Resamples NHWC images so that the point p lands at `p * scale + translation`.

    `kernel_type` is lanczos1, lanczos3, lanczos5, gaussian, box, triangle, keyscubic or
    mitchellcubic. `antialias` widens it when shrinking. Outputs whose centre lies outside the image
    are 0. A scale that is not positive raises if it is concrete, and gives NaN if it is traced. The
    result is float32, or float64 for float64 images.
    """
    checks.real("images", images)
    old, new = pixels.size_of("images", images), pixels.new_size("size", size)
    x, kernel = (
        images.astype(float_dtype(images)),
        dict(kernel_type=kernel_type, antialias=antialias),
    )
    return _scaled(x, (old, new), scale, translation, False, **kernel)


@builtin_op(
    "ScaleAndTranslateGrad",
    own_dtype=_PLACEMENT,
    prepare=_check_concrete_scale,
    linear_in=["grads"],
)
def _scale_and_translate_grad(
    grads: jax.Array,
    original_image: jax.Array,
    scale: jax.Array,
    translation: jax.Array,
    *,
    kernel_type: str = "lanczos3",
    antialias: bool = True,
) -> jax.Array:
    """The gradient of ScaleAndTranslate's images, with the shape and dtype of `original_image`."""
    sizes = pixels.sizes_of_grad_op(grads, original_image)
    kernel = dict(kernel_type=kernel_type, antialias=antialias)
    grads = grads.astype(float_dtype(grads, original_image))
    return _scaled(grads, sizes, scale, translation, True, **kernel).astype(original_image.dtype)


def _placement_gradients(op: Operation, images: jax.Array, grads: jax.Array) -> Sequence[jax.Array]:
    """The gradients of `scale` and `translation`, which both ops take last."""

    def response(scale: jax.Array, translation: jax.Array) -> jax.Array:
        rows, columns = _matrices(
            images.shape[1:3], grads.shape[1:3], scale, translation, **op.attrs, as_dense=True
        )
        x = images.astype(float_dtype(images))
        return jnp.sum(grads * contracted(contracted(x, rows, 1), columns, 2))

    return jax.grad(response, (0, 1))(*(x.astype(float_dtype(x)) for x in op.inputs[2:]))


@gradient_of("ScaleAndTranslate")
def _scale_and_translate_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    images, _, scale, translation = op.inputs
    images_grad = _scale_and_translate_grad(
        grad, images.astype(grad.dtype), scale, translation, **op.attrs
    )
    return [images_grad, None, *_placement_gradients(op, images, grad)]


@gradient_of("ScaleAndTranslateGrad")
def _scale_and_translate_grad_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    grads, _, scale, translation = op.inputs
    grads_grad = scale_and_translate_op(grad, grads.shape[1:3], scale, translation, **op.attrs)
    return [grads_grad, None, *_placement_gradients(op, grad, grads)]
