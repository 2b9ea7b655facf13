"""Matrices stored as bands, and triangular systems of them, at a cost that follows the bands.

Entry i of a band lies in row i. A band's offset says how far right of the diagonal it is, and the
offsets descend by one from `top`, that of the first band.
"""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, conjugate, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.shapes import padded, summed_to
from tfgrads._ops.linalg.definition import matrix_op
from tfgrads._ops.linalg.elimination import substituted
from tfgrads._ops.linalg.matrices import Pair, as_columns, check_system

_BLOCK = 64  # Rows that one step solves together.
_MOST_BANDS_BY_ROW = 16


def rows_ahead(x: jax.Array, offset: Any) -> jax.Array:
    """Row i of the result is row i + offset of x, or 0 if there is none."""
    source = jnp.arange(x.shape[-2])[:, None] + offset
    return jnp.where((source >= 0) & (source < x.shape[-2]), jnp.roll(x, -offset, -2), 0)


def _columns(bands: jax.Array, top: int) -> jax.Array:
    """The column in which each entry lies."""
    return jnp.arange(bands.shape[-1]) + top - jnp.arange(bands.shape[-2])[:, None]


def within_matrix(bands: jax.Array, top: int) -> jax.Array:
    """Clears the padding, which may hold anything."""
    columns = _columns(bands, top)
    return jnp.where((columns >= 0) & (columns < bands.shape[-1]), bands, 0)


def adjoint_bands(bands: jax.Array, top: int) -> jax.Array:
    """The bands of the conjugate transpose. The first one's offset is the last one's, negated."""
    new_top = bands.shape[-2] - 1 - top
    sources = jnp.broadcast_to(_columns(bands, new_top), bands.shape)
    moved = jnp.take_along_axis(conjugate(bands)[..., ::-1, :], sources, -1, mode="clip")
    return within_matrix(moved, new_top)


def outer_bands(left: jax.Array, right: jax.Array, bands: jax.Array, top: int) -> jax.Array:
    """The bands of left rightᴴ, summed to the shape of `bands`."""
    if bands.shape[-1] == 0:
        return jnp.zeros_like(bands)

    def band(_: None, offset: jax.Array) -> tuple[None, jax.Array]:
        return None, jnp.sum(left * rows_ahead(conjugate(right), offset), -1)

    _, stacked = jax.lax.scan(band, None, top - jnp.arange(bands.shape[-2]), unroll=4)
    return summed_to(jnp.moveaxis(stacked, 0, -2), bands.shape)


def _forward_substituted(bands: jax.Array, rhs: jax.Array) -> jax.Array:
    """Solves a lower triangular system."""
    is_narrow = isinstance(bands.shape[-2], int) and bands.shape[-2] <= _MOST_BANDS_BY_ROW
    form = Form("row_by_row", [CPU], _row_by_row, lambda *_: is_narrow)
    return in_best_form(_block_by_block, bands, rhs, forms=[form])


def _row_by_row(bands: jax.Array, rhs: jax.Array) -> jax.Array:
    def step(latest: list[jax.Array], row: Pair) -> tuple[list[jax.Array], jax.Array]:
        (pivot, *others), rest = row
        for entry, x in zip(others, latest):
            rest -= entry * x
        x = rest / pivot
        return [x, *latest][:-1], x

    # With the batch last, a step fills the vectors.
    entries = jnp.broadcast_to(bands, (*rhs.shape[:-2], *bands.shape[-2:]))
    rows = jnp.moveaxis(entries, (-1, -2), (0, 1)), jnp.moveaxis(rhs, (-2, -1), (0, 1))
    _, x = jax.lax.scan(step, [jnp.zeros_like(rows[1][0])] * (bands.shape[-2] - 1), rows)
    return jnp.moveaxis(x, (0, 1), (-2, -1))


def _block_by_block(bands: jax.Array, rhs: jax.Array) -> jax.Array:
    """A block of rows depends on the last one alone."""
    count, size = bands.shape[-2:]
    block = min(size, max(count - 1, _BLOCK))
    extra = -size % block
    bands = padded(bands, [(0, extra)]).at[..., 0, size:].set(1)
    rows = jnp.arange(block)[:, None]
    depth = rows + block - jnp.arange(2 * block)

    def step(previous: jax.Array, pieces: Pair) -> Pair:
        own_bands, own_rhs = pieces
        entries = own_bands[..., depth.clip(0, count - 1), rows]
        before, within = jnp.split(jnp.where((depth >= 0) & (depth < count), entries, 0), 2, -1)
        x = substituted(within, own_rhs - before @ previous, lower=True)
        return x, x

    blocks = (size + extra) // block
    band_blocks = jnp.moveaxis(bands.reshape(*bands.shape[:-1], blocks, block), -2, 0)
    rhs = padded(rhs, [(0, extra), (0, 0)])
    rhs_blocks = jnp.moveaxis(rhs.reshape(*rhs.shape[:-2], blocks, block, rhs.shape[-1]), -3, 0)
    _, x = jax.lax.scan(step, jnp.zeros_like(rhs_blocks[0]), (band_blocks, rhs_blocks))
    return jnp.moveaxis(x, 0, -3).reshape(rhs.shape)[..., :size, :]


def _top(bands: jax.Array, lower: bool) -> int:
    return 0 if lower else bands.shape[-2] - 1


def _has_pivots(bands: jax.Array, top: int) -> jax.Array:
    return (jnp.abs(bands[..., top, None, :]) > 0).all(-1, keepdims=True)


@matrix_op("BandedTriangularSolve", square=False, needs="invertible", linear_in=["rhs"])
def banded_solve_op(
    matrix: jax.Array, rhs: jax.Array, *, lower: bool = True, adjoint: bool = False
) -> jax.Array:
    """Solves a triangular system, or its adjoint, whose matrix is given as bands, highest first."""
    checks.flags(lower=lower, adjoint=adjoint)
    check_system("matrix", matrix, matrix.shape[-1], rhs)
    if matrix.shape[-2] == 0:
        raise checks.BadValue(f"matrix must have at least one band, got shape {matrix.shape}.")
    b, restored = as_columns(rhs, matrix.shape[:-2])
    if b.size == 0:
        return restored(b)
    top = _top(matrix, lower)
    bands = adjoint_bands(matrix, top) if adjoint else within_matrix(matrix, top)
    if lower != adjoint:
        x = _forward_substituted(bands, b)
    else:  # Read backwards, an upper triangle is a lower one.
        x = _forward_substituted(bands[..., ::-1, ::-1], b[..., ::-1, :])[..., ::-1, :]
    return restored(jnp.where(_has_pivots(matrix, top), x, jnp.nan))


@gradient_of("BandedTriangularSolve")
def _banded_solve_gradient(op: Operation, grad: jax.Array) -> Pair:
    """That of MatrixTriangularSolve, on the bands alone."""
    (bands, rhs), lower, adjoint = op.inputs, op.attrs["lower"], op.attrs["adjoint"]
    top = _top(bands, lower)
    valid = _has_pivots(bands, top)
    x = jnp.where(valid, op.outputs[0], 0)
    usable = jnp.where(valid, bands, jnp.arange(bands.shape[-2])[:, None] == top)
    y = banded_solve_op(usable, spoiled(grad, valid), lower=lower, adjoint=not adjoint)
    left, right = (x, -y) if adjoint else (-y, x)
    return outer_bands(left, right, bands, top), summed_to(y, rhs.shape)


def banded_triangular_solve(
    bands: TensorLike,
    rhs: TensorLike,
    lower: bool = True,
    adjoint: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Solves a triangular system whose matrix is given by the diagonals that are not zero.

    Args:
        bands: [..., K, M]: the highest diagonal first, with entry i of each in row i of the matrix.
            So those above the main one are padded at the end, and those below at the start.
        rhs: [..., M, N]. Its batch axes broadcast with those of `bands`.
        lower: Whether the main diagonal is the first band, or else the last.
        adjoint: Solves with the conjugate transpose.

    Returns:
        The solutions, [..., M, N].
    """
    return banded_solve_op(bands, rhs, lower=lower, adjoint=adjoint, name=name)
