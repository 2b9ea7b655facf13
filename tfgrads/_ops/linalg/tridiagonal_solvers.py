"""Ways to solve a tridiagonal system. JAX's own does not pivot on a TPU.

Each takes bands [..., 3, M] whose padding is 0, and right-hand sides with the same batch axes.
"""

import functools
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._forms import GPU, TPU, Form, choice, guarded
from tfgrads._ops.linalg.banded import adjoint_bands, rows_ahead
from tfgrads._ops.linalg.matrices import Pair, epsilon, is_finite, largest


def by_elimination(bands: jax.Array, rhs: jax.Array, perturb: bool = False) -> jax.Array:
    """Gaussian elimination with partial pivoting. `perturb` raises pivots that are nearly 0.

    A row is its three entries from the pivot's column on, and then its right-hand sides.
    """
    rows = jnp.moveaxis(jnp.concatenate([bands[..., ::-1, :].mT, rhs], -1), -2, 0)
    least = jnp.maximum(epsilon(bands) * largest(bands)[..., 0], jnp.finfo(bands.dtype).tiny)

    def advanced(row: jax.Array) -> jax.Array:
        return jnp.concatenate([row[..., 1:3], jnp.zeros_like(row[..., :1]), row[..., 3:]], -1)

    def eliminate(held: jax.Array, new: jax.Array) -> Pair:
        swaps = jnp.abs(new[..., :1]) > jnp.abs(held[..., :1])
        top, other = jnp.where(swaps, new, held), jnp.where(swaps, held, new)
        ratio = other[..., :1] / jnp.where(top[..., :1] == 0, 1, top[..., :1])
        return advanced(other - ratio * top), top

    def substitute(known: Pair, row: jax.Array) -> tuple[Pair, jax.Array]:
        pivot = row[..., :1]
        if perturb:
            raised = jnp.where(pivot == 0, 1, jnp.sign(pivot)) * least
            pivot = jnp.where(jnp.abs(pivot) < least, raised, pivot)
        x = (row[..., 3:] - row[..., 1:2] * known[0] - row[..., 2:3] * known[1]) / pivot
        return (x, known[0]), x

    last, upper = jax.lax.scan(eliminate, advanced(rows[0]), rows[1:])
    zeros = jnp.zeros_like(last[..., 3:])
    _, x = jax.lax.scan(
        substitute, (zeros, zeros), jnp.concatenate([upper, last[None]]), reverse=True
    )
    return jnp.moveaxis(x, 0, -2)


def _by_library(bands: jax.Array, rhs: jax.Array) -> jax.Array:
    above, main, below = jnp.unstack(bands, axis=-2)
    return jax.lax.linalg.tridiagonal_solve(below, main, above, rhs)


def _is_dominant(bands: jax.Array) -> jax.Array:
    above, main, below = jnp.unstack(jnp.abs(bands), axis=-2)
    return (main >= above + below).all(-1)[..., None, None]


def _by_cyclic_reduction(bands: jax.Array, rhs: jax.Array) -> jax.Array:
    """Hockney's parallel cyclic reduction: log M passes, each of which doubles the bands' offset.

    It does not pivot, so it serves only where the main diagonal dominates the rows or the columns.
    """
    above, main, below = jnp.unstack(bands[..., None], axis=-3)

    def reduced(level: Any, system: Any) -> Any:
        above, below, x = system
        above_next, below_next, x_next = (rows_ahead(y, 1 << level) for y in system)
        above_last, below_last, x_last = (rows_ahead(y, -(1 << level)) for y in system)
        main = 1 - above * below_next - below * above_last
        x -= above * x_next + below * x_last
        return -above * above_next / main, -below * below_last / main, x / main

    levels = (bands.shape[-1] - 1).bit_length()
    *_, x = jax.lax.fori_loop(0, levels, reduced, (above / main, below / main, rhs / main))
    is_safe = (_is_dominant(bands) | _is_dominant(adjoint_bands(bands, 1))) & is_finite(x)
    careful = functools.partial(
        jax.lax.platform_dependent, cuda=_by_library, default=by_elimination
    )
    return guarded(is_safe, x, careful, bands, rhs)


def in_best_form(bands: jax.Array, rhs: jax.Array) -> jax.Array:
    reference = functools.partial(
        jax.lax.platform_dependent, cpu=_by_library, default=by_elimination
    )
    form = Form(
        "cyclic_reduction",
        [GPU, TPU],
        _by_cyclic_reduction,
        serves=lambda bands, _: isinstance(bands.shape[-1], int),
        needs="a size that is not symbolic",
    )
    return choice.in_best_form(reference, bands, rhs, forms=[form])
