"""Conversions between RGB, HSV and grey."""

from __future__ import annotations

from typing import NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, as_function, builtin_op, gradient_of, one_step
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.image.adjustments import from_unit_range, to_unit_range


def rgb_channels(images: jax.Array) -> tuple[jax.Array, ...]:
    checks.floating("images", images)
    if images.shape[-1:] != (3,):
        raise checks.BadValue(f"images must have a last axis of size 3, got shape {images.shape}.")
    return jnp.unstack(widened(images), axis=-1)


class Hexcone(NamedTuple):
    """A colour's place in the HSV cone."""

    leader: jax.Array  # The first of the largest channels. NaN counts as the largest.
    largest: jax.Array
    smallest: jax.Array
    chroma: jax.Array
    turn: jax.Array  # The hue's offset from the leader's, in sixths of a circle.

    @classmethod
    def of(cls, red: jax.Array, green: jax.Array, blue: jax.Array) -> Hexcone:
        largest = jnp.maximum(jnp.maximum(red, green), blue)
        smallest = jnp.minimum(jnp.minimum(red, green), blue)
        is_red, is_green = ((x == largest) | jnp.isnan(x) for x in (red, green))
        lean = jnp.where(is_red, green - blue, jnp.where(is_green, blue - red, red - green))
        chroma = largest - smallest
        leader = jnp.where(is_red, 0, jnp.where(is_green, 1, 2))
        return cls(leader, largest, smallest, chroma, _over(lean, chroma))


def _over(x: jax.Array, size: jax.Array) -> jax.Array:
    """`x / size`, or 0 where the size is not positive."""
    return jnp.where(size <= 0, 0, x / jnp.where(size <= 0, 1, size))


@as_function
@builtin_op("RGBToHSV")
def rgb_to_hsv(images: jax.Array) -> jax.Array:
    """Converts a last axis of red, green and blue to hue, saturation and value, all in [0, 1].

    The gradient makes TensorFlow's choices: of equal channels the first is the largest and the last
    the smallest, and a channel of exactly 0 gets nothing from the saturation.

    Args:
        images: Floats whose last axis has size 3.

    Returns:
        An array like `images`.
    """
    cone = Hexcone.of(*rgb_channels(images))
    hue = (cone.turn + 2 * cone.leader) / 6
    hsv = [jnp.where(hue < 0, hue + 1, hue), _over(cone.chroma, cone.largest), cone.largest]
    return jnp.stack(hsv, axis=-1).astype(images.dtype)


@gradient_of("RGBToHSV")
def _rgb_to_hsv_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    rgb = rgb_channels(op.inputs[0])
    hue_grad, saturation_grad, value_grad = rgb_channels(grad)
    leader, largest, smallest, chroma, turn = Hexcone.of(*rgb)
    trailer = jnp.where(rgb[2] == smallest, 2, jnp.where(rgb[1] == smallest, 1, 0))
    lean_grad, scaled = _over(hue_grad / 6, chroma), _over(saturation_grad, largest)
    largest_grad = value_grad + scaled * _over(smallest, largest) - lean_grad * turn
    smallest_grad = lean_grad * turn - jnp.where(smallest == 0, 0, scaled)
    grads = [
        jnp.where(
            leader == i, largest_grad, jnp.where(leader == (i + 1) % 3, -lean_grad, lean_grad)
        )
        + jnp.where(trailer == i, smallest_grad, 0)
        for i in range(3)
    ]
    return jnp.stack(grads, axis=-1)


def _rgb(images: jax.Array) -> jax.Array:
    hue, saturation, value = rgb_channels(images)
    sixths = 6 * hue

    def ramp(start: int) -> jax.Array:
        """Rises from 0 to 1 over one sixth. A kink takes the slope after it, if there is one."""
        is_past = sixths > 6 if start == 5 else sixths >= start + 1
        return jnp.where(sixths < start, 0, jnp.where(is_past, 1, sixths - start))

    pure = [1 - ramp(1) + ramp(4), ramp(0) - ramp(3), ramp(2) - ramp(5)]
    rgb = [(1 - saturation + saturation * channel) * value for channel in pure]
    return jnp.stack(rgb, axis=-1).astype(images.dtype)


@as_function
@builtin_op("HSVToRGB")
def hsv_to_rgb(images: jax.Array) -> jax.Array:
    """Converts a last axis of hue, saturation and value, all in [0, 1], to red, green and blue.

    A hue outside [0, 1] gives red: it does not wrap round.

    Args:
        images: Floats whose last axis has size 3.

    Returns:
        An array like `images`.
    """
    return _rgb(images)


@gradient_of("HSVToRGB")
def _hsv_to_rgb_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return jax.vjp(_rgb, op.inputs[0])[1](grad)[0]


@jax.jit
@one_step
def _grayscale(images: jax.Array) -> jax.Array:
    red, green, blue = rgb_channels(to_unit_range("images", images))
    return from_unit_range(0.2989 * red + 0.587 * green + 0.114 * blue, images.dtype)[..., None]


@checks.public
def rgb_to_grayscale(images: TensorLike, name: str | None = None) -> jax.Array:
    """Replaces a last axis of red, green and blue by one of size 1 with their luma.

    Args:
        images: Floats or integers whose last axis has size 3.

    Returns:
        An array of the same dtype, whose last axis has size 1.
    """
    return _grayscale(as_array("images", images))
