"""Arithmetic of each entry with the element of a dense array at its index.

The gradients are those of the arithmetic, with the dense array's summed at the entries' indices.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks
from tfgrads._ops._common.indexing import nan_unless
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.sparse_tensor import Shape, is_inside
from tfgrads._ops.math.division import realdiv
from tfgrads._ops.sparse.definitions import sparse_op
from tfgrads._ops.sparse.entries import is_allowed, masked, read


def _define(kind: str, formula: Callable[..., jax.Array], linear_in: Sequence[str]) -> None:
    def forward(
        sp_indices: jax.Array, sp_values: jax.Array, sp_shape: Shape, dense: jax.Array
    ) -> jax.Array:
        checks.numeric("sp_values", sp_values)
        checks.same_dtype(sp_values=sp_values, dense=dense)
        checks.broadcasts_to("dense", dense, "the sparse shape", sp_shape)
        table = jnp.atleast_1d(widened(dense))
        columns = zip(sp_indices.T[-table.ndim :], table.shape)
        others = read(table, *[jnp.zeros_like(c) if size == 1 else c for c, size in columns])
        inside = is_inside(sp_indices, sp_shape)
        result = formula(masked(inside, widened(sp_values)), masked(inside, others, 1))
        return nan_unless(is_allowed(sp_indices, sp_shape), masked(inside, result)).astype(
            dense.dtype
        )

    forward.__doc__ = f"{kind} of each value and the element of `dense`, which broadcasts, there."
    tensor = "sp_indices sp_values sp_shape"
    sparse_op(f"SparseDenseCwise{kind}", tensor, gradient="derived", linear_in=linear_in)(forward)


_define("Add", jnp.add, [])
_define("Mul", jnp.multiply, ["sp_values", "dense"])
_define("Div", realdiv, ["sp_values"])
