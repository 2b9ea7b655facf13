"""Zeroing a matrix outside a band."""

from __future__ import annotations

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, checks


@builtin_op("MatrixBandPart", own_dtype=("num_lower", "num_upper"), gradient="transpose")
def _band_part(input: jax.Array, num_lower: jax.Array, num_upper: jax.Array) -> jax.Array:
    """`input`, with zeros outside a band round each main diagonal; see `linalg.band_part`."""
    checks.min_rank("input", input, 2)
    for argument, count in {"num_lower": num_lower, "num_upper": num_upper}.items():
        checks.integer(argument, count)
        checks.rank(argument, count, 0)
    k = jnp.arange(input.shape[-1]) - jnp.arange(input.shape[-2])[:, None]
    inside = ((num_lower < 0) | (-k <= num_lower)) & ((num_upper < 0) | (k <= num_upper))
    return jnp.where(inside, input, np.zeros((), input.dtype))


def band_part(
    input: TensorLike, num_lower: TensorLike, num_upper: TensorLike, name: str | None = None
) -> jax.Array:
    """Keeps a band round the main diagonal of each matrix, and sets the rest to zero.

    Args:
        input: Matrices in the last two axes.
        num_lower, num_upper: How many diagonals to keep below the main one, and above it. A
            negative count keeps that whole triangle. They may be traced.

    Returns:
        An array like `input`, with zeros outside the band.
    """
    return _band_part(input, num_lower, num_upper, name=name)
