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
from tfgrads._ops._common.shapes import has_entries
from tfgrads._ops.linalg.matrices import batchwise

_MOST_ROWS = 4
_LEAST_SIZE = 512


def suits_side_by_side(matrix: jax.Array) -> bool:
    return not jnp.iscomplexobj(matrix) and matrix.shape[-1] in range(_MOST_ROWS + 1)


def _side_by_side(reference: Callable[..., Any], steps: Callable[..., Any], *arrays: Any) -> Any:
    batch = arrays[0].shape[:-2]
    if not all(map(has_entries, arrays)) or not suits_side_by_side(arrays[0]):
        return reference(*arrays)

    def run(*arrays: jax.Array) -> Any:
        results = steps(*(x.reshape(-1, *x.shape[-2:]).transpose(1, 2, 0) for x in arrays))
        return jax.tree.map(
            lambda y: jnp.moveaxis(y, -1, 0).reshape(*batch, *y.shape[:-1]), results
        )

    form = Form("side_by_side", [CPU], run, least_size=_LEAST_SIZE)
    return in_best_form(reference, *arrays, forms=[form])


def _grid(size: int) -> tuple[np.ndarray, np.ndarray]:
    """The numbers of the rows and of the columns."""
    numbers = np.arange(size, dtype=np.int32)
    return numbers[:, None, None], numbers[:, None]


def substituted(
    matrix: jax.Array, rhs: jax.Array, lower: bool, adjoint: bool = False, unit: bool = False
) -> jax.Array:
    """A triangular solve. `unit` takes the diagonal for ones."""
    flips = {"transpose_a": adjoint, "conjugate_a": adjoint}
    reference = functools.partial(
        jax.lax.linalg.triangular_solve, left_side=True, lower=lower, unit_diagonal=unit, **flips
    )

    def steps(matrix: jax.Array, rhs: jax.Array) -> jax.Array:
        matrix, known = matrix.swapaxes(0, 1) if adjoint else matrix, dict[int, jax.Array]()
        for i in range(len(matrix))[:: 1 if lower != adjoint else -1]:
            rest = rhs[i] - sum(matrix[i, j] * x for j, x in known.items())
            known[i] = rest if unit else rest / matrix[i, i]
        return jnp.stack([known[i] for i in range(len(matrix))])

    return _side_by_side(reference, steps, matrix, rhs)


def _lu_steps(a: jax.Array) -> tuple[jax.Array, ...]:
    (rows, columns), swaps = _grid(len(a)), []
    order = jax.lax.broadcasted_iota(np.int32, (len(a), 1, a.shape[-1]), 0)

    def swapped(x: jax.Array, k: int, best: jax.Array) -> jax.Array:
        chosen = jax.lax.select_n(jnp.broadcast_to(best - k, x.shape[1:]), *x[k:])
        return jnp.where(rows == k, chosen, jnp.where(rows == best, x[k], x))

    for k in range(len(a)):
        best, largest = jnp.full(a.shape[-1], k, np.int32), jnp.abs(a[k, k])
        for i in range(k + 1, len(a)):
            size = jnp.abs(a[i, k])
            best, largest = jnp.where(size > largest, i, best), jnp.maximum(size, largest)
        swaps.append(best)
        if k < len(a) - 1:
            a, order = swapped(a, k, best), swapped(order, k, best)
            factors = a[:, k, None] / jnp.where(a[k, k] == 0, 1, a[k, k])
            below = jnp.where(columns > k, a - factors * a[k], jnp.where(columns == k, factors, a))
            a = jnp.where(rows > k, below, a)
    return a, jnp.stack(swaps), order[:, 0]


def lu_factors(matrix: jax.Array) -> tuple[jax.Array, ...]:
    """Of square matrices: L and U packed, the row that each step swapped in, and their order."""
    return _side_by_side(lambda a: tuple(jax.lax.linalg.lu(a)), _lu_steps, matrix)


def cholesky_factor(matrix: jax.Array) -> jax.Array:
    """Of Hermitian matrices. If one is not positive definite, its diagonal has a 0 or a NaN."""

    def steps(a: jax.Array) -> jax.Array:
        rows, columns = _grid(len(a))
        for k in range(len(a)):
            column = a[:, k, None] / jnp.sqrt(a[k, k])
            rest = jnp.where(columns > k, a - column * column.swapaxes(0, 1), a)
            a = jnp.where(columns == k, jnp.where(rows >= k, column, 0), rest)
        return a

    factored = functools.partial(jax.lax.linalg.cholesky, symmetrize_input=False)
    reference = functools.partial(batchwise, factored)
    return _side_by_side(reference, steps, matrix)
