"""Flips each image of a batch, or not, by the toss of a coin."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike
from tfgrads._ops._common.keys import drawing, key_of
from tfgrads._ops._common.shapes import leading
from tfgrads._ops.image.pixels import as_image_or_batch
from tfgrads._ops.random import distributions
from tfgrads._ops.random.stream import checked_seed, stream_of


def _flipped(image: TensorLike, axis: int, source: Any) -> jax.Array:
    images = as_image_or_batch("image", image)
    tosses = distributions.uniform(source, images.shape[:-3], 0, 1, np.float32)
    # In TensorFlow a low draw flips a single image, and a high one an image of a batch.
    flips = tosses < 0.5 if images.ndim == 3 else tosses > 0.5
    return jnp.where(leading(flips, images.ndim), jnp.flip(images, axis), images)


@drawing
def random_flip_left_right(
    image: TensorLike, seed: int | None = None, *, key: jax.Array | None = None
) -> jax.Array:
    """Applies `flip_left_right` to each image with a probability of one half.

    Args:
        image: An image of shape [height, width, channels], or a batch of them.
        seed, key: As for `random.uniform`.

    Returns:
        An array like `image`.
    """
    return _flipped(image, -2, key_of(key, seed))


@drawing
def random_flip_up_down(
    image: TensorLike, seed: int | None = None, *, key: jax.Array | None = None
) -> jax.Array:
    """Applies `flip_up_down` to each image with a probability of one half.

    Args:
        image: An image of shape [height, width, channels], or a batch of them.
        seed, key: As for `random.uniform`.

    Returns:
        An array like `image`.
    """
    return _flipped(image, -3, key_of(key, seed))


@drawing
def stateless_random_flip_left_right(image: TensorLike, seed: TensorLike) -> jax.Array:
    """`flip_left_right` for the images that TensorFlow flips with this seed of two integers.

    Args:
        image: An image of shape [height, width, channels], or a batch of them.
        seed: Two integers, which may be traced.

    Returns:
        An array like `image`.
    """
    return _flipped(image, -2, stream_of(checked_seed(seed)))


@drawing
def stateless_random_flip_up_down(image: TensorLike, seed: TensorLike) -> jax.Array:
    """`flip_up_down` for the images that TensorFlow flips with this seed of two integers.

    Args:
        image: An image of shape [height, width, channels], or a batch of them.
        seed: Two integers, which may be traced.

    Returns:
        An array like `image`.
    """
    return _flipped(image, -3, stream_of(checked_seed(seed)))
