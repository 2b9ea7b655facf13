"""Turning a colour's hue and scaling its saturation, without the round trip through HSV."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import OpFunction, builtin_op
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops.image.adjustments import from_unit_range, to_unit_range
from tfgrads._ops.image.color import Hexcone, rgb_channels


def _scalar(argument: str, value: jax.Array, like: jax.Array) -> jax.Array:
    checks.real(argument, value)
    checks.rank(argument, value, 0)
    return value.astype(like.dtype)


@builtin_op("AdjustHue", own_dtype=("delta",), gradient="derived")
def _adjust_hue(images: jax.Array, delta: jax.Array) -> jax.Array:
    """Turns the hue of a last axis of red, green and blue by `delta` of a circle."""
    cone = Hexcone.of(*rgb_channels(images))
    sixths = cone.turn + 2 * cone.leader + 6 * _scalar("delta", delta, cone.turn)

    def channel(own_hue: int) -> jax.Array:
        """It is the largest within a sixth of its own hue, and the smallest from two sixths on."""
        distance = jnp.abs((sixths - own_hue + 3) % 6 - 3)
        return cone.smallest + cone.chroma * jnp.clip(2 - distance, 0, 1)

    return jnp.stack([channel(0), channel(2), channel(4)], -1).astype(images.dtype)


@builtin_op("AdjustSaturation", own_dtype=("scale",), gradient="derived")
def _adjust_saturation(images: jax.Array, scale: jax.Array) -> jax.Array:
    """Multiplies the saturation of a last axis of red, green and blue, and clips it to [0, 1]."""
    rgb = rgb_channels(images)
    cone = Hexcone.of(*rgb)
    scale = _scalar("scale", scale, cone.chroma)
    scale = jnp.where((scale < 0) | (cone.largest <= 0), 0, scale)
    is_full = (scale * cone.chroma > cone.largest) & (cone.largest > 0)
    scale = jnp.where(is_full, cone.largest / jnp.where(is_full, cone.chroma, 1), scale)
    # The floor keeps rounding from taking a fully saturated colour below 0.
    scaled = [cone.largest - scale * (cone.largest - x) for x in rgb]
    floored = [jnp.where((x < 0) & (cone.largest > 0), 0, x) for x in scaled]
    return jnp.stack(floored, -1).astype(images.dtype)


def _on_any_image(op: OpFunction, image: TensorLike, amount: Any) -> jax.Array:
    x = as_array("image", image)
    if jnp.issubdtype(x.dtype, jnp.floating):
        return op(x, amount)
    return from_unit_range(op(to_unit_range("image", x), amount), x.dtype)


@checks.public
def adjust_hue(image: TensorLike, delta: TensorLike, name: str | None = None) -> jax.Array:
    """Turns the hue of each pixel round the colour circle.

    Args:
        image: An array whose last axis holds red, green and blue.
        delta: A scalar, where 1 is a full circle.

    Returns:
        An array like `image`.
    """
    return _on_any_image(_adjust_hue, image, delta)


@checks.public
def adjust_saturation(
    image: TensorLike, saturation_factor: TensorLike, name: str | None = None
) -> jax.Array:
    """Multiplies the saturation of each pixel, and clips it to [0, 1].

    Args:
        image: An array whose last axis holds red, green and blue.
        saturation_factor: A scalar.

    Returns:
        An array like `image`.
    """
    return _on_any_image(_adjust_saturation, image, saturation_factor)
