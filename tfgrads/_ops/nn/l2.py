"""The Euclidean norm as a penalty and as a normaliser."""

from __future__ import annotations

import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, as_function, builtin_op, gradient_of, one_step
from tfgrads._core.arguments import TensorLike, as_array, checks, either
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.shapes import reduction_axes
from tfgrads._ops._common.squares import shrunk_squares


@as_function
@builtin_op("L2Loss")
def l2_loss(t: jax.Array) -> jax.Array:
    """Half the sum of the squares of all elements: Σ t² / 2.

    Args:
        t: Floats of any shape.

    Returns:
        A scalar of the dtype of `t`.
    """
    checks.floating("t", t)
    x = widened(t)
    return jnp.sum(x / 2 * x).astype(t.dtype)


@gradient_of("L2Loss")
def _l2_loss_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * op.inputs[0]


@functools.partial(jax.jit, static_argnums=2)
@one_step
def _l2_normalize(values: jax.Array, epsilon: jax.Array, axes: tuple[int, ...]) -> jax.Array:
    x = widened(values)
    squares, shrink = shrunk_squares([x], axes=axes)
    is_short = squares < epsilon * shrink * shrink
    squares, shrink = jnp.where(is_short, epsilon, squares), jnp.where(is_short, 1, shrink)
    return (x * shrink * jax.lax.rsqrt(squares)).astype(values.dtype)


@checks.public
def l2_normalize(
    x: TensorLike,
    axis: int | Sequence[int] | None = None,
    epsilon: TensorLike = 1e-12,
    name: str | None = None,
    dim: int | Sequence[int] | None = None,
) -> jax.Array:
    """x / sqrt(max(Σ |x|², epsilon)), without overflow.

    Args:
        x: Floats or complex numbers.
        axis: The axis or axes to sum over; by default all.
        epsilon: The least squared norm. It keeps the result and the gradient finite at zero.
        dim: An old name for `axis`.

    Returns:
        An array like `x`.
    """
    values = as_array("x", x)
    checks.inexact("x", values)
    axes = reduction_axes("axis", either(axis=axis, dim=dim), values.ndim)
    floor = as_array("epsilon", epsilon, accumulator(jnp.finfo(values.dtype).dtype))
    checks.rank("epsilon", floor, 0)
    return _l2_normalize(values, floor, axes)
