"""Small steps on stacks of matrices, whose batch axes broadcast."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import conjugate
from tfgrads._core.arguments import checks
from tfgrads._ops._common.numerics import shrink_factor, shrunk
from tfgrads._ops._common.shapes import common_shape
from tfgrads._ops._common.sharding import left_to_xla
from tfgrads._ops._common.small_products import matmul

Pair = tuple[jax.Array, jax.Array]


def dagger(x: jax.Array) -> jax.Array:
    """The conjugate transpose."""
    return conjugate(x).mT


def diagonal(x: jax.Array) -> jax.Array:
    return jnp.diagonal(x, 0, -2, -1)


def on_diagonal(x: jax.Array) -> jax.Array:
    return jnp.eye(x.shape[-2], x.shape[-1], dtype=bool)


def diagonal_matrix(entries: jax.Array) -> jax.Array:
    return jnp.where(jnp.eye(entries.shape[-1], dtype=bool), entries[..., None], 0)


def identity_like(x: jax.Array) -> jax.Array:
    return jnp.where(on_diagonal(x), 1, jnp.zeros_like(x))


def hermitian_from_lower(x: jax.Array) -> jax.Array:
    below = jnp.tril(x, -1)
    return below + dagger(below) + jnp.where(on_diagonal(x), x.real, 0)


def epsilon(x: jax.Array) -> float:
    return float(jnp.finfo(x.dtype).eps)


def largest(x: jax.Array) -> jax.Array:
    """The largest magnitude in each matrix, with the axes kept."""
    return jnp.max(jnp.abs(x), (-2, -1), keepdims=True, initial=0)


def frobenius(x: jax.Array) -> jax.Array:
    return jnp.linalg.norm(x, axis=(-2, -1), keepdims=True)


def column_norms(x: jax.Array) -> jax.Array:
    """As a row. Squares do not overflow on the way."""
    shrink = shrink_factor(jnp.max(jnp.abs(x), -2, keepdims=True, initial=0))
    return jnp.linalg.norm(shrunk(x, shrink), axis=-2, keepdims=True) / shrink


def combined_norms(x: jax.Array, vectors: jax.Array) -> jax.Array:
    """What `column_norms(x @ vectors)` would be if nothing cancelled. Rounding goes by that."""
    return column_norms(column_norms(x).mT * vectors)


def is_tall(x: jax.Array) -> bool:
    return x.shape[-2] >= x.shape[-1]


def is_finite(x: jax.Array) -> jax.Array:
    """For each matrix, with the axes kept."""
    return jnp.isfinite(x).all((-2, -1), keepdims=True)


def has_pivots(triangle: jax.Array) -> jax.Array:
    """Whether each diagonal is free of zeros and NaN, with the axes kept."""
    return (jnp.abs(diagonal(triangle)) > 0).all(-1)[..., None, None]


def or_identity(valid: jax.Array, x: jax.Array) -> jax.Array:
    """Stands in for a failed matrix in a rule, so that masking its result masks its NaN too."""
    return jnp.where(valid, x, identity_like(x))


def batchwise(function: Callable[[jax.Array], Any], matrix: jax.Array) -> Any:
    """For the steps of JAX that fail when the batch axes are sharded explicitly."""
    return left_to_xla(jax.P(*jax.typeof(matrix).sharding.spec[:-2]), function, matrix)


def check_system(argument: str, matrix: jax.Array, rows: int, rhs: jax.Array) -> None:
    common_shape(
        **{f"{argument}'s batch axes": matrix.shape[:-2], "rhs's batch axes": rhs.shape[:-2]}
    )
    if rhs.shape[-2] != rows:
        raise checks.BadValue(
            f"rhs must have {rows} rows, for {argument} of shape {matrix.shape}, "
            f"got shape {rhs.shape}."
        )


def as_columns(x: jax.Array, batch: Sequence[int]) -> tuple[jax.Array, Callable]:
    """Gives `x` this batch shape, by setting side by side the matrices that it broadcasts over.

    So a matrix that many right-hand sides share is neither copied nor factored again. Also returns
    the way back, for an array with the same columns.
    """
    whole = jnp.broadcast_shapes(tuple(batch), x.shape[:-2])
    own = (1,) * (len(whole) - len(batch)) + tuple(batch)
    shared = [axis for axis, size in enumerate(own) if size == 1]
    inside = list(range(-1 - len(shared), -1))
    moved = jnp.moveaxis(jnp.broadcast_to(x, (*whole, *x.shape[-2:])), shared, inside)
    kept, columns = moved.shape[: -2 - len(shared)], moved.shape[-1 - len(shared) :]

    def restored(y: jax.Array) -> jax.Array:
        return jnp.moveaxis(y.reshape(*kept, y.shape[-2], *columns), inside, shared)

    return moved.reshape(*batch, x.shape[-2], math.prod(columns)), restored


def summed_outer(left: jax.Array, right: jax.Array, batch: Sequence[int]) -> jax.Array:
    """left rightᴴ, summed to this batch shape within the product."""
    return matmul(as_columns(left, batch)[0], dagger(as_columns(right, batch)[0]))


def symmetric_gradients(
    derivative: Callable[..., jax.Array], grad: jax.Array, matrix: jax.Array, steps: list[jax.Array]
) -> list[jax.Array]:
    """Those of `derivative(steps[0], [matrix, *steps[1:]])`, where `grad` is one more step."""
    by_step = [derivative(grad, [matrix, *steps[:i], *steps[i + 1 :]]) for i in range(len(steps))]
    return [by_step[0], derivative(grad, [matrix, *steps]), *by_step[1:]]
