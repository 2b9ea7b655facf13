"""Products and systems with tridiagonal matrices."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, conjugate, gradient_of
from tfgrads._core.arguments import TensorLike, as_arrays, checks
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops._common.shapes import padded, summed_to
from tfgrads._ops.linalg import tridiagonal_solvers
from tfgrads._ops.linalg.banded import adjoint_bands, outer_bands, rows_ahead, within_matrix
from tfgrads._ops.linalg.definition import check_matrices, matrix_op
from tfgrads._ops.linalg.matrices import Pair, as_columns, check_system, is_finite

Diagonals = TensorLike | Sequence[TensorLike]


@matrix_op("TridiagonalMatMul", square=False, gradient="derived")
def tridiagonal_matmul_op(
    superdiag: jax.Array, maindiag: jax.Array, subdiag: jax.Array, rhs: jax.Array
) -> jax.Array:
    """Multiplies `rhs` by the matrix with these diagonals, each [..., 1, M] and aligned by row."""
    checks.shape("maindiag", maindiag, (*maindiag.shape[:-2], 1, maindiag.shape[-1]), "one row")
    checks.shape("superdiag", superdiag, maindiag.shape, "like maindiag")
    checks.shape("subdiag", subdiag, maindiag.shape, "like maindiag")
    check_system("maindiag", maindiag, maindiag.shape[-1], rhs)
    above, below = within_matrix(superdiag, 1).mT, within_matrix(subdiag, -1).mT
    return above * rows_ahead(rhs, 1) + maindiag.mT * rhs + below * rows_ahead(rhs, -1)


def _check_compact(diagonals: jax.Array) -> None:
    checks.min_rank("diagonals", diagonals, 2)
    expected = (*diagonals.shape[:-2], 3, diagonals.shape[-1])
    checks.shape("diagonals", diagonals, expected, "a row for each diagonal")


@matrix_op(
    "TridiagonalSolve", square=False, needs="those of an invertible matrix", linear_in=["rhs"]
)
def tridiagonal_solve_op(
    diagonals: jax.Array,
    rhs: jax.Array,
    *,
    partial_pivoting: bool = True,
    perturb_singular: bool = False,
) -> jax.Array:
    """Solves with the matrix whose upper, main and lower diagonals are the rows of `diagonals`.

    It pivots wherever that is needed. `perturb_singular` raises pivots that are nearly 0.
    """
    checks.flags(partial_pivoting=partial_pivoting, perturb_singular=perturb_singular)
    if perturb_singular and not partial_pivoting:
        raise checks.BadValue("perturb_singular needs partial_pivoting.")
    _check_compact(diagonals)
    check_system("diagonals", diagonals, diagonals.shape[-1], rhs)
    bands, (b, restored) = within_matrix(diagonals, 1), as_columns(rhs, diagonals.shape[:-2])
    if b.size == 0:
        return restored(b)
    if perturb_singular:
        return restored(tridiagonal_solvers.by_elimination(bands, b, perturb=True))
    x = tridiagonal_solvers.in_best_form(bands, b)
    return restored(jnp.where(jnp.isfinite(x).all(-2, keepdims=True), x, jnp.nan))


@gradient_of("TridiagonalSolve")
def _tridiagonal_solve_gradient(op: Operation, grad: jax.Array) -> Pair:
    """That of MatrixSolve, on the three diagonals alone."""
    diagonals, rhs = op.inputs
    (x, restored), (g, _) = (as_columns(y, diagonals.shape[:-2]) for y in (*op.outputs, grad))
    # No factors are at hand, so a trial solve tells which matrices are singular.
    probe = jnp.ones_like(diagonals[..., 0, :, None])
    valid = is_finite(tridiagonal_solve_op(jax.lax.stop_gradient(diagonals), probe, **op.attrs))
    flipped = jnp.where(valid, adjoint_bands(diagonals, 1), jnp.arange(3)[:, None] == 1)
    y = tridiagonal_solve_op(flipped, spoiled(g, valid), **op.attrs)
    return outer_bands(-y, jnp.where(valid, x, 0), diagonals, 1), summed_to(restored(y), rhs.shape)


def _from_sequence(diagonals: Any, rhs: TensorLike) -> Pair:
    if not isinstance(diagonals, list | tuple) or len(diagonals) != 3:
        raise checks.BadValue("diagonals must be a list of three arrays in the format 'sequence'.")
    named = dict(zip(("superdiag", "maindiag", "subdiag"), diagonals))
    above, main, below, b = as_arrays(**named, rhs=rhs)
    checks.same_dtype(maindiag=main, superdiag=above, subdiag=below)
    checks.min_rank("maindiag", main, 1)
    short = (*main.shape[:-1], main.shape[-1] - 1)
    above = padded(above, [(0, 1)]) if above.shape == short else above
    below = padded(below, [(1, 0)]) if below.shape == short else below
    checks.shape("superdiag", above, main.shape, "like maindiag or one entry shorter")
    checks.shape("subdiag", below, main.shape, "like maindiag or one entry shorter")
    return jnp.stack([above, main, below], -2), b


def _compact(diagonals: Diagonals, diagonals_format: str, rhs: TensorLike) -> Pair:
    """The diagonals as [..., 3, M], and `rhs` as an array."""
    checks.one_of("diagonals_format", diagonals_format, ("compact", "sequence", "matrix"))
    if diagonals_format == "sequence":
        return _from_sequence(diagonals, rhs)
    given, b = as_arrays(diagonals=diagonals, rhs=rhs)
    if diagonals_format == "compact":
        _check_compact(given)
        return given, b
    check_matrices(True, diagonals=given)
    return _from_sequence([jnp.diagonal(given, offset, -2, -1) for offset in (1, 0, -1)], b)


@checks.public
def tridiagonal_matmul(
    diagonals: Diagonals,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    name: str | None = None,
) -> jax.Array:
    """Multiplies `rhs` by a tridiagonal matrix, in any of `tridiagonal_solve`'s formats.

    Args:
        diagonals, diagonals_format: As for `tridiagonal_solve`.
        rhs: Matrices [..., M, K].

    Returns:
        The products, [..., M, K].
    """
    bands, b = _compact(diagonals, diagonals_format, rhs)
    return tridiagonal_matmul_op(*jnp.split(bands, 3, -2), b)


@checks.public
def tridiagonal_solve(
    diagonals: Diagonals,
    rhs: TensorLike,
    diagonals_format: str = "compact",
    transpose_rhs: bool = False,
    conjugate_rhs: bool = False,
    name: str | None = None,
    partial_pivoting: bool = True,
    perturb_singular: bool = False,
) -> jax.Array:
    """Solves tridiagonal systems. A singular one raises, or gives NaN if it is traced.

    Args:
        diagonals: The upper, main and lower diagonal. The upper one's last entry and the lower
            one's first are padding.
        rhs: Matrices [..., M, K], whose batch axes broadcast; or vectors, if it has exactly one
            axis more than the batch axes of `diagonals`.
        diagonals_format: "compact" for one array [..., 3, M], "sequence" for a list of three, in
            which the padding may be left out, or "matrix" for whole matrices [..., M, M].
        transpose_rhs, conjugate_rhs: Whether to do that to `rhs` first.
        partial_pivoting: A hint. It pivots wherever that is needed.
        perturb_singular: Raises pivots that are nearly 0, as inverse iteration needs.

    Returns:
        The solutions, as matrices or vectors like `rhs`.
    """
    checks.flags(transpose_rhs=transpose_rhs, conjugate_rhs=conjugate_rhs)
    bands, b = _compact(diagonals, diagonals_format, rhs)
    options = {"partial_pivoting": partial_pivoting, "perturb_singular": perturb_singular}
    b = conjugate(b) if conjugate_rhs else b
    if b.ndim == bands.ndim - 1:
        return tridiagonal_solve_op(bands, b[..., None], **options)[..., 0]
    checks.min_rank("rhs", b, 2)
    return tridiagonal_solve_op(bands, b.mT if transpose_rhs else b, **options)
