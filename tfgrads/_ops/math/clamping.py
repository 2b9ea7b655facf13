"""The larger or smaller of two arrays, and clipping between two bounds."""

from __future__ import annotations

import functools

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, dispatched, gradient_of
from tfgrads._core.arguments import TensorLike, as_arrays, checks
from tfgrads._ops._common.elementwise import Pair, by_parts, elementwise
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops.math.where import routed


@elementwise("Maximum", check=checks.real, keeps_zeros=True)
def maximum(x: jax.Array, y: jax.Array) -> jax.Array:
    """The larger of x and y, with broadcasting, or NaN if either is.

    At a tie x takes the whole gradient, and at a NaN y does.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return jnp.maximum(x, y)


@gradient_of("Maximum")
def _maximum_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return routed(grad, x >= y)


@elementwise("Minimum", check=checks.real, keeps_zeros=True)
def minimum(x: jax.Array, y: jax.Array) -> jax.Array:
    """The smaller of x and y, with broadcasting, or NaN if either is.

    At a tie x takes the whole gradient, and at a NaN y does.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return jnp.minimum(x, y)


@gradient_of("Minimum")
def _minimum_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return routed(grad, x <= y)


def _check_bounds(t: jax.Array, low: jax.Array, high: jax.Array) -> None:
    checks.same_dtype(t=t, clip_value_min=low, clip_value_max=high)
    checks.broadcasts_to("clip_value_min", low, "t", t.shape)
    checks.broadcasts_to("clip_value_max", high, "t", t.shape)


@builtin_op("ClipByValue")
def clip_by_value_op(
    t: jax.Array, clip_value_min: jax.Array, clip_value_max: jax.Array
) -> jax.Array:
    """t, kept between two bounds that broadcast to it. On a bound, t takes the gradient.

    The two parts of a complex number are clipped separately. Of crossed bounds, the upper one wins.
    """
    checks.numeric("t", t)
    _check_bounds(t, clip_value_min, clip_value_max)
    return by_parts(jnp.clip, t, clip_value_min, clip_value_max)


@gradient_of("ClipByValue")
def _clip_by_value_gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
    def share(
        position: int, grad: jax.Array, t: jax.Array, low: jax.Array, high: jax.Array
    ) -> jax.Array:
        of_high, rest = routed(grad, jnp.maximum(t, low) > high)
        of_low, of_t = routed(rest, t < low)
        return (of_t, of_low, of_high)[position]

    return [
        summed_to(by_parts(functools.partial(share, i), widened(grad), *op.inputs), x.shape)
        for i, x in enumerate(op.inputs)
    ]


@dispatched("t", "clip_value_min", "clip_value_max")
@checks.public
def clip_by_value(
    t: TensorLike, clip_value_min: TensorLike, clip_value_max: TensorLike, name: str | None = None
) -> jax.Array:
    """Keeps each entry between two bounds. On a bound, `t` takes the gradient.

    As in TensorFlow, this is Minimum and then Maximum, so of crossed bounds the lower one wins.

    Args:
        t: Real numbers.
        clip_value_min, clip_value_max: The bounds, which broadcast to `t`.

    Returns:
        An array like `t`.
    """
    t, low, high = as_arrays(t=t, clip_value_min=clip_value_min, clip_value_max=clip_value_max)
    checks.real("t", t)
    _check_bounds(t, low, high)
    return maximum(minimum(t, high), low)
