"""The complex Schur form A = Z T Zᴴ, which JAX has only for a CPU, and eigenvectors from it.

It is the QR algorithm with one implicit shift, as in chapter 7 of Golub and Van Loan's "Matrix
computations". T and Z are kept one above the other, since their columns turn together.
Callers of `schur` scale each matrix so that its largest entry is near 1.
"""

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._ops._common.numerics import shrink_factor
from tfgrads._ops.linalg.balancing import balanced, triangular_order
from tfgrads._ops.linalg.definition import precisely
from tfgrads._ops.linalg.matrices import (
    Pair,
    batchwise,
    column_norms,
    dagger,
    diagonal,
    epsilon,
    identity_like,
    largest,
)

_SWEEPS_PER_ROW = 30  # Two or three are usual.


def _reflected(column: Any, stack: jax.Array) -> jax.Array:
    """Clears a column below the subdiagonal, by Householder's reflection."""
    size = stack.shape[1]
    rows = jnp.arange(size)[:, None]
    x = jnp.where(rows > column, jax.lax.dynamic_slice_in_dim(stack[:size], column, 1, 1), 0)
    first = x[column + 1]
    normal = x + (rows == column + 1) * jnp.where(first == 0, 1, jnp.sign(first)) * column_norms(x)
    length = column_norms(normal)
    normal /= jnp.where(length == 0, 1, length)
    stack = stack.at[:size].add(-2 * normal @ (dagger(normal) @ stack[:size]))
    return stack - 2 * (stack @ normal) @ dagger(normal)


def _floor(t: jax.Array) -> float:
    """Below this, an entry's rounding underflows."""
    return float(jnp.finfo(t.dtype).tiny) / epsilon(t)


def _deflated(stack: jax.Array, count: Any) -> jax.Array:
    """Clears what lies below the subdiagonal, and what is negligible on it.

    An entry matters while it moves a small eigenvalue (Ahues and Tisseur, 1997), unless `count`
    sweeps have been slow to settle it.
    """
    t, z = jnp.split(stack, 2)
    values, entries, eps = diagonal(t), jnp.abs(t), epsilon(t)
    sizes, gaps = jnp.abs(values), jnp.abs(values[:, None] - values)
    sums, is_patient = sizes[:, None] + sizes, count < _SWEEPS_PER_ROW * len(t) // 3
    moves = entries / sums * entries.T > eps * jnp.minimum(sizes[:, None], sizes) * (gaps / sums)
    matters = (entries > eps * sums) | (is_patient & moves)
    matters &= entries > jnp.where(is_patient, _floor(t), eps * eps)
    return jnp.concatenate([jnp.triu(t) + jnp.where(jnp.eye(len(t), k=-1) * matters, t, 0), z])


def _subdiagonal(stack: jax.Array) -> jax.Array:
    return jnp.diagonal(stack[: stack.shape[1]], -1)


def _shift(corner: jax.Array, count: jax.Array) -> jax.Array:
    """Wilkinson's: the corner's eigenvalue nearer its last entry. Every tenth breaks any cycle."""
    shrink = shrink_factor(jnp.abs(corner).max())
    (a, b), (c, d) = corner * shrink
    half = (a - d) / 2
    root = jnp.sqrt(half * half + b * c)
    far = jnp.where(jnp.abs(half + root) > jnp.abs(half - root), half + root, half - root)
    step = jnp.where(count % 10 == 9, 0.75 * jnp.abs(c), -b * c / jnp.where(far == 0, 1, far))
    return (d + step) / shrink


def _swept(state: Pair) -> Pair:
    """Chases a bulge down the last block that is not yet triangular."""
    stack, count = state
    is_coupled, rows = _subdiagonal(stack) != 0, jnp.arange(stack.shape[1] - 1)
    last = jnp.max(rows, where=is_coupled, initial=0)
    first = jnp.max(rows + 1, where=~is_coupled & (rows < last), initial=0)
    shift = _shift(jax.lax.dynamic_slice(stack, (last, last), (2, 2)), count)

    def rotated(row: Any, stack: jax.Array) -> jax.Array:
        pair = jax.lax.dynamic_slice_in_dim(stack, row, 2)
        x, y = pair[:, jnp.maximum(row - 1, first)]
        x -= jnp.where(row == first, shift, 0)
        length = jnp.hypot(jnp.abs(x), jnp.abs(y))
        turns = (first <= row) & (row <= last) & (length > 0)
        x, y = jnp.where(turns, x / length, 1), jnp.where(turns, y / length, 0)
        rotation = jnp.array([[x.conj(), y.conj()], [-y, x]])
        stack = jax.lax.dynamic_update_slice_in_dim(stack, rotation @ pair, row, 0)
        columns = jax.lax.dynamic_slice_in_dim(stack, row, 2, 1) @ dagger(rotation)
        return jax.lax.dynamic_update_slice_in_dim(stack, columns, row, 1)

    # With fixed bounds, a batch shares the loop and need not copy its matrices at each step.
    return _deflated(jax.lax.fori_loop(0, len(rows), rotated, stack), count), count + 1


def by_rotations(matrix: jax.Array) -> Pair:
    matrix, size = matrix.astype(jnp.promote_types(matrix.dtype, jnp.complex64)), matrix.shape[-1]
    if size == 1:
        return matrix, jnp.ones_like(matrix)

    def one(matrix: jax.Array) -> Pair:
        order = triangular_order(matrix)
        stack = jnp.concatenate([matrix[order], identity_like(matrix)])[:, order]
        stack = _deflated(jax.lax.fori_loop(0, size - 2, _reflected, stack), 0)
        stack, _ = jax.lax.while_loop(
            lambda state: _subdiagonal(state[0]).any() & (state[1] < _SWEEPS_PER_ROW * size),
            _swept,
            (stack, jnp.int32(0)),
        )
        t, z = jnp.split(jnp.where(_subdiagonal(stack).any(), jnp.nan, stack), 2)
        return t, z

    return batchwise(jnp.vectorize(one, signature="(n,n)->(n,n),(n,n)"), matrix)


def schur(matrix: jax.Array) -> Pair:
    """T and Z, for finite matrices that are not empty."""

    def by_library(matrix: jax.Array) -> Pair:
        t, z = jax.lax.linalg.schur(matrix.astype(jnp.promote_types(matrix.dtype, jnp.complex64)))
        return t, z

    return jax.lax.platform_dependent(matrix, cpu=by_library, default=precisely(by_rotations))


def eigenpairs_by_rotations(matrix: jax.Array) -> Pair:
    """Eigenvalues, and eigenvectors of any length, found by back substitution in T all at once."""
    matrix, scales = balanced(matrix)
    shrink = shrink_factor(largest(matrix))
    t, z = by_rotations(matrix * shrink)
    values, size = diagonal(t), t.shape[-1]
    eps, index = epsilon(t), jnp.arange(size)
    least_gap = jnp.maximum(eps * jnp.abs(values), _floor(t))

    def with_row(step: Any, vectors: jax.Array) -> jax.Array:
        row = size - 1 - step
        gaps = values - values[..., row, None]
        gaps = jnp.where(jnp.abs(gaps) < least_gap, least_gap, gaps)
        found = (t[..., row, None, :] @ vectors) / gaps[..., None, :]
        vectors = jnp.where((index[:, None] == row) & (index > row), found, vectors)
        return vectors / jnp.max(jnp.abs(vectors), -2, keepdims=True)

    vectors = z @ jax.lax.fori_loop(0, size, with_row, identity_like(t))
    return values / shrink[..., 0], scales[..., None] * vectors
