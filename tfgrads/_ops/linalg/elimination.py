"""The three eliminations in plain JAX: substitution, LU and Cholesky.

On a CPU, JAX calls LAPACK for each matrix. Many small ones are quicker side by side, so their forms
take the same step in all of them, with the batch along the last axis.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops.linalg.matrices import batchwise

_MOST_ROWS = 8
_LEAST_MATRICES = 32


def _side_by_side(reference: Callable[..., Any], steps: Callable[..., Any], *arrays: Any) -> Any:
    batch, rows = arrays[0].shape[:-2], arrays[0].shape[-1]
    is_static = all(isinstance(x.size, int) and x.size for x in arrays)
    if (
        not is_static
        or jnp.iscomplexobj(arrays[0])
        or max(x.shape[-1] for x in arrays) > _MOST_ROWS
    ):
        return reference(*arrays)

    def run(*arrays: jax.Array) -> Any:
        results = steps(*(x.reshape(-1, *x.shape[-2:]).transpose(1, 2, 0) for x in arrays))
        return jax.tree.map(
            lambda y: jnp.moveaxis(y, -1, 0).reshape(*batch, *y.shape[:-1]), results
        )

    form = Form("side_by_side", [CPU], run, least_size=_LEAST_MATRICES * rows * rows)
    return in_best_form(reference, *arrays, forms=[form])


def _each_row(matrix: jax.Array, step: Callable[..., Any], start: Any) -> Any:
    """`step` also gets the numbers of the rows and of the columns."""
    numbers = jnp.arange(len(matrix), dtype=np.int32)
    rows, columns = numbers[:, None, None], numbers[:, None]
    return jax.lax.scan(lambda state, k: (step(k, rows, columns, state), None), start, numbers)[0]


def _at(x: jax.Array, k: jax.Array, axis: int = 0) -> jax.Array:
    return jax.lax.dynamic_slice_in_dim(x, k, 1, axis, allow_negative_indices=False)


def substituted(
    matrix: jax.Array, rhs: jax.Array, lower: bool, adjoint: bool = False, unit: bool = False
) -> jax.Array:
    """A triangular solve. `unit` takes the diagonal for ones."""
    flips = {"transpose_a": adjoint, "conjugate_a": adjoint}
    reference = functools.partial(
        jax.lax.linalg.triangular_solve, left_side=True, lower=lower, unit_diagonal=unit, **flips
    )

    def steps(matrix: jax.Array, rhs: jax.Array) -> jax.Array:
        matrix, is_downward = matrix.swapaxes(0, 1) if adjoint else matrix, lower != adjoint

        def step(k: Any, rows: jax.Array, _: jax.Array, x: jax.Array) -> jax.Array:
            k = k if is_downward else len(matrix) - 1 - k
            column = _at(matrix, k, 1)
            known = _at(x, k) if unit else _at(x, k) / _at(column, k)
            is_later = rows > k if is_downward else rows < k
            return jnp.where(is_later, x - column * known, jnp.where(rows == k, known, x))

        return _each_row(matrix, step, rhs)

    return _side_by_side(reference, steps, matrix, rhs)


def _lu_steps(matrix: jax.Array) -> tuple[jax.Array, ...]:
    def swap(k: Any, rows: jax.Array, columns: jax.Array, state: Any) -> Any:
        a, swaps, order = state
        sizes = jnp.where(rows >= k, jnp.abs(_at(a, k, 1)), -1)[:, 0]
        best, largest = jnp.full(a.shape[-1], k), _at(sizes, k)[0]
        for i, size in enumerate(sizes):
            best, largest = jnp.where(size > largest, i, best), jnp.maximum(size, largest)

        def swapped(x: jax.Array) -> jax.Array:
            chosen = functools.reduce(
                lambda y, i: jnp.where(best == i, x[i], y), range(len(x)), x[0]
            )
            return jnp.where(rows == k, chosen, jnp.where(rows == best, _at(x, k), x))

        return swapped(a), jnp.where(columns == k, best, swaps), swapped(order[:, None])[:, 0]

    def eliminate(k: Any, rows: jax.Array, columns: jax.Array, a: jax.Array) -> jax.Array:
        pivot = _at(_at(a, k), k, 1)
        factors = _at(a, k, 1) / jnp.where(pivot == 0, 1, pivot)
        below = jnp.where(columns > k, a - factors * _at(a, k), jnp.where(columns == k, factors, a))
        return jnp.where(rows > k, below, a)

    def step(k: Any, rows: jax.Array, columns: jax.Array, state: Any) -> Any:
        a, *others = swap(k, rows, columns, state)
        return eliminate(k, rows, columns, a), *others

    order = jax.lax.broadcasted_iota(np.int32, matrix.shape[1:], 0)
    return _each_row(matrix, step, (matrix, order, order))


def lu_factors(matrix: jax.Array) -> tuple[jax.Array, ...]:
    """Of square matrices: L and U packed, the row that each step swapped in, and their order."""
    return _side_by_side(lambda a: tuple(jax.lax.linalg.lu(a)), _lu_steps, matrix)


def cholesky_factor(matrix: jax.Array) -> jax.Array:
    """Of Hermitian matrices. If one is not positive definite, its diagonal has a 0 or a NaN."""

    def step(k: Any, rows: jax.Array, columns: jax.Array, a: jax.Array) -> jax.Array:
        column = _at(a, k, 1) / jnp.sqrt(_at(_at(a, k), k, 1))
        rest = jnp.where(columns > k, a - column * column.swapaxes(0, 1), a)
        return jnp.where(columns == k, jnp.where(rows >= k, column, 0), rest)

    factored = functools.partial(jax.lax.linalg.cholesky, symmetrize_input=False)
    reference = functools.partial(batchwise, factored)
    return _side_by_side(reference, lambda a: _each_row(a, step, a), matrix)
