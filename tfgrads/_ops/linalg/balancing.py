"""Exact changes of basis that keep the QR algorithm from rounding small entries beside large ones.

See Parlett and Reinsch, "Balancing a matrix for calculation of eigenvalues and eigenvectors"
(1969).
"""

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._forms import guarded
from tfgrads._ops._common.numerics import shrink_factor
from tfgrads._ops.linalg.matrices import Pair, batchwise, on_diagonal

_SWEEPS = 64  # Under ten are usual.
_UNEVEN = 16  # A row may differ from its column by this factor, at little cost in digits.


def triangular_order(matrix: jax.Array) -> jax.Array:
    """An order that makes one matrix block upper triangular, with large rows first in a block."""

    def doubled(_: Any, reaches: jax.Array) -> jax.Array:
        return (reaches @ reaches).clip(max=1)

    links = ((matrix != 0) | on_diagonal(matrix)).astype(jnp.float32)
    reaches = jax.lax.fori_loop(0, (len(matrix) - 1).bit_length(), doubled, links)
    blocks = jnp.argmax(reaches * reaches.T, -1)
    return jnp.lexsort((-jnp.abs(matrix).sum(-1), blocks, -reaches.sum(-1)))


def balanced(matrix: jax.Array) -> Pair:
    """D⁻¹ A D, in which each row is about as large as its column, and D's powers of two."""
    return batchwise(jnp.vectorize(_one_balanced, signature="(n,n)->(n,n),(n)"), matrix)


def balancing_ratios(matrix: jax.Array) -> jax.Array:
    """What `balanced` multiplies each entry by, or ones if the matrix is not far from balance."""

    def careful(matrix: jax.Array, is_even: jax.Array) -> jax.Array:
        return jnp.where(is_even, 1, balanced(matrix)[1])

    rows, columns = (jnp.abs(matrix).sum(axis) for axis in (-1, -2))
    is_even = ((rows <= _UNEVEN * columns) & (columns <= _UNEVEN * rows)).all(-1, keepdims=True)
    scales = guarded(is_even, jnp.ones_like(rows), careful, matrix, is_even)
    return scales[..., None, :] / scales[..., :, None]


def _one_balanced(matrix: jax.Array) -> Pair:
    index = jnp.arange(len(matrix))
    reach = jnp.finfo(matrix.dtype).maxexp // 2 - 1  # So that a ratio of two scales is in range.

    def evened(i: Any, state: Pair) -> Pair:
        matrix, scales = state
        column, row = jnp.abs(matrix[:, i]).sum(), jnp.abs(matrix[i]).sum()
        factor = shrink_factor(jnp.sqrt(column / 2) / jnp.sqrt(row))
        gains = (column > 0) & (row > 0) & (column * factor + row / factor < 0.95 * (column + row))
        fits = abs(jnp.log2(scales * factor)) < reach
        factors = jnp.where(gains & fits & (index == i), factor, 1)
        return matrix * (factors / factors[:, None]), scales * factors

    def swept(state: Any) -> Any:
        matrix, scales = jax.lax.fori_loop(0, len(index), evened, state[:2])
        return matrix, scales, (scales != state[1]).any(), state[3] + 1

    scales = jnp.ones_like(matrix[0].real)
    return jax.lax.while_loop(
        lambda state: state[2] & (state[3] < _SWEEPS), swept, (matrix, scales, scales.any(), 0)
    )[:2]
