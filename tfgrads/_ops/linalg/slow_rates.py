"""Repeated squaring of exp(X) that keeps a slow rate beside a fast one.

Each squaring doubles the error of what is near 1, and that is where a slow rate is. So distances
from 1 are carried along: of the diagonal, and for a Markov chain of the rows' sums.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._ops.linalg.matrices import Pair, diagonal, identity_like, largest, on_diagonal


def _beside_diagonal(x: jax.Array) -> jax.Array:
    """The sums of the rows without it, as a column."""
    return jnp.sum(x, -1, keepdims=True, where=~on_diagonal(x))


def _squared(y: jax.Array, excess: jax.Array) -> Pair:
    """y² and its diagonal less 1, given y's."""
    square, excess = y @ y, excess * (2 + excess) + _beside_diagonal(y * y.mT)
    is_near = jnp.abs(excess) < 0.5
    excess = jnp.where(is_near, excess, diagonal(square)[..., None] - 1)
    return jnp.where(on_diagonal(y) & is_near, 1 + excess, square), excess


def _row_sums(x: jax.Array) -> jax.Array:
    return _beside_diagonal(x) + diagonal(x)[..., None]  # Exactly 0 if that made the diagonal.


def squared_carefully(x: jax.Array, rest: jax.Array, counts: jax.Array, terms: int) -> jax.Array:
    """Squares exp(x), which is I + `rest` by a series of so many terms, `counts` times."""
    is_chain = ((x.imag == 0) & ((x.real >= 0) | on_diagonal(x))).all((-2, -1), keepdims=True)
    by_columns = largest(_row_sums(x.mT)) < largest(_row_sums(x))
    x, rest = (jnp.where(by_columns, z.mT, z) for z in (x, rest))
    sums = _row_sums(x)

    def with_term(count: jax.Array, total: jax.Array) -> jax.Array:
        return sums + x @ total / (terms - count).astype(x.dtype)

    def step(count: jax.Array, state: Any) -> Any:
        y, excess, gain = state
        is_known = is_chain & (jnp.abs(gain) < 0.5)
        lacking = (gain - excess - _beside_diagonal(y)) / (1 + gain)
        y = jnp.where(is_known, y + lacking * y, y)
        excess = jnp.where(is_known, excess + lacking * (1 + excess), excess)
        advanced = *_squared(y, excess), gain + y @ gain
        return jax.tree.map(lambda *both: jnp.where(count < counts, *both), advanced, state)

    gain = jax.lax.fori_loop(np.int32(0), np.int32(terms - 1), with_term, sums)  # The sums less 1.
    start = identity_like(rest) + rest, diagonal(rest)[..., None], gain
    y = jax.lax.fori_loop(np.int32(0), jnp.max(counts, initial=0), step, start)[0]
    return jnp.where(by_columns, y.mT, y)
