"""The diagonal of an array whose shape is two equal halves."""

from __future__ import annotations

import math

import jax
import jax.numpy as jnp

from tfgrads._core import as_function, builtin_op
from tfgrads._core.arguments import checks
from tfgrads._core.op import transposes
from tfgrads._core.registry import OPS


@as_function
@builtin_op("Diag")
def tensor_diag(diagonal: jax.Array) -> jax.Array:
    """An array of twice the rank, with `diagonal[i, j, ...]` at `[i, j, ..., i, j, ...]`.

    Args:
        diagonal: Numbers with one axis or more.

    Returns:
        An array whose shape is that of `diagonal` twice over. It is zero off the diagonal.
    """
    checks.min_rank("diagonal", diagonal, 1)
    return jnp.diag(diagonal.ravel()).reshape(diagonal.shape * 2)


@as_function
@builtin_op("DiagPart")
def tensor_diag_part(input: jax.Array) -> jax.Array:
    """The elements `input[i, j, ..., i, j, ...]`, in an array of half the rank.

    Args:
        input: Numbers whose shape is some sizes, followed by the same sizes again.

    Returns:
        An array whose shape is the first half of the shape of `input`.
    """
    half = input.shape[: input.ndim // 2]
    if not half or input.shape != half * 2:
        raise checks.BadValue(f"input must have a shape of two equal halves, got {input.shape}.")
    size = math.prod(half)
    return jnp.diagonal(input.reshape(size, size)).reshape(half)


transposes(OPS["Diag"], OPS["DiagPart"])
