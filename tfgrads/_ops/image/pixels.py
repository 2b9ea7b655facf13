"""What the image ops share: checks, dtypes, and coordinates that round as TensorFlow's do."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, is_typed, limits
from tfgrads._ops._common.shapes import integer_list


def float_dtype(*arrays: jax.Array) -> np.dtype:
    """The dtype to compute in and to return: float32, unless one of the arrays is float64."""
    return np.dtype(np.float64 if any(x.dtype == np.float64 for x in arrays) else np.float32)


def new_size(argument: str, size: Any) -> tuple[int, ...]:
    limits.check(
        argument, integer_list(argument, size, 2, 1, "a height and a width"), limits.IMAGE_SIDE
    )
    return size


def size_of(argument: str, images: jax.Array) -> tuple[int, ...]:
    """The height and width of a batch of images."""
    checks.rank(argument, images, 4)
    size = images.shape[1:3]
    if not all(isinstance(n, int) and n > 0 for n in size):
        raise checks.BadValue(
            f"{argument} must have a fixed, positive height and width, got shape {images.shape}."
        )
    return size


def sizes_of_grad_op(
    grads: jax.Array, original_image: jax.Array
) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Checks the inputs of a resize's Grad op; returns the sizes before and after the resize."""
    checks.floating("grads", grads)
    checks.floating("original_image", original_image)
    old, new = size_of("original_image", original_image), size_of("grads", grads)
    batch, _, _, channels = original_image.shape
    checks.shape("grads", grads, (batch, *new, channels), "to suit original_image")
    return old, new


def as_image_or_batch(argument: str, value: TensorLike) -> jax.Array:
    images = as_array(argument, value)
    if images.ndim not in (3, 4):
        raise checks.BadValue(f"{argument} must have rank 3 or 4, got shape {images.shape}.")
    return images


def concrete_coordinates(arguments: dict[str, Any], argument: str) -> np.ndarray | None:
    """Makes a list float32, even with x64 on, and returns the values unless they are traced."""
    value = arguments[argument]
    if not is_typed(value):
        arguments[argument] = as_array(argument, value, np.float32)
    return checks.concrete(value)


def product(a: Any, b: Any) -> jax.Array:
    """`a * b`, kept from fusing with an addition, which would skip its rounding."""
    result = jnp.multiply(a, b)
    return jnp.where(jnp.isnan(result), jnp.nan, result)


def quotient(a: jax.Array, b: int) -> jax.Array:
    """`a / b`, kept from becoming a product with the rounded reciprocal of a constant."""
    return a / jnp.where(jnp.isnan(a), a, b)


def cubic(distance: Any, blur: float, sharpness: float) -> Any:
    """Mitchell and Netravali's kernel with parameters B and C. Without blur it is Keys's."""
    slope = (2 - 1.5 * blur - sharpness) * distance + (2 * blur + sharpness - 3)
    near = slope * distance**2 + (1 - blur / 3)
    rest = (2 - distance) * (distance < 2)
    far = ((blur / 6 + sharpness) * rest - sharpness) * rest**2
    return near * (distance < 1) + far * (distance >= 1)
