"""Zeroing a matrix outside a band."""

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
    """Keeps each main diagonal, `num_lower` diagonals below it and `num_upper` above it.

    The rest is zero. A negative count keeps that whole triangle. The counts may be traced.
    """
    return _band_part(input, num_lower, num_upper, name=name)
