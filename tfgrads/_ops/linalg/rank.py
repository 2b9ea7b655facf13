"""Which singular values are only rounding.

Rounding each entry moves a value by a few epsilons of the columns that its vector combines, however
many rows there are. Only the decomposition's long sums lose more, and a second pass undoes that.
"""

import jax
import jax.numpy as jnp

from tfgrads._core import gradient_of
from tfgrads._forms import guarded
from tfgrads._ops.linalg.definition import helper_op
from tfgrads._ops.linalg.matrices import combined_norms, dagger, epsilon, is_tall
from tfgrads._ops.linalg.svd import Triple, decomposed, svd_gradient


def resolution(s: jax.Array) -> jax.Array:
    """The least value that a decomposition tells from 0. That of many columns is coarser."""
    return epsilon(s) * jnp.clip(jnp.asarray(s.shape[-1], s.dtype) / 3, 1, 16) * s[..., :1]


@helper_op("_RefinedSvd")
def refined_svd(matrix: jax.Array) -> Triple:
    """Svd, with real s, whose small values are as accurate for a long matrix as for a short one."""

    def refined(tall: jax.Array, v: jax.Array) -> Triple:
        s, u, turn = decomposed(tall @ v)  # Its small columns are rounded by their own size.
        return s, u, v @ turn

    tall = matrix if is_tall(matrix) else dagger(matrix)
    s, u, v = decomposed(tall)
    doubt = 16 * epsilon(s) * jnp.sqrt(jnp.asarray(tall.shape[-2], s.dtype)) * s[..., :1]
    is_doubtful = (resolution(s) < s) & (s <= doubt)
    s, u, v = guarded(~is_doubtful, (s, u, v), refined, tall, v)
    return (s, u, v) if is_tall(matrix) else (s, v, u)


gradient_of("_RefinedSvd")(svd_gradient)


def is_rounding(matrix: jax.Array, factors: Triple, slack: float) -> jax.Array:
    """For each value of `refined_svd`, if the entries were rounded about `slack` times."""
    matrix, (s, u, v) = jax.lax.stop_gradient((matrix, factors))
    own = combined_norms(*((matrix, v) if is_tall(matrix) else (dagger(matrix), u)))[..., 0, :]
    least = jnp.maximum(slack * epsilon(s) * jnp.maximum(s[..., :1], 4 * own), resolution(s))
    return jnp.cumsum(s <= least, -1) > 0  # A value below one that is lost is lost in it.
