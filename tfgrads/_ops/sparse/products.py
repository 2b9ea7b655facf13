"""The product of a sparse and a dense matrix, and a dense product sampled at some entries."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._core.constants import is_static
from tfgrads._jax.tracing import vary_over, varying_axes
from tfgrads._ops._common.indexing import nan_unless, spoiled
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.shapes import padded
from tfgrads._ops._common.sparse_tensor import Shape, as_coordinates
from tfgrads._ops.sparse.definitions import replicated, sparse_op
from tfgrads._ops.sparse.entries import is_allowed, read

_LEAST_BLOCK = 2**22  # Elements of the rows that are read at once.


def _in_blocks(
    step: Callable[..., Any], carry: Any, rows: int, width: int, *vectors: jax.Array
) -> tuple[Any, Any]:
    """A scan over blocks of entries, so that no array has a row of `width` for every entry.

    A block is as long as the dense matrices, so that a step which touches them whole, as a
    derivative's does, costs no more than its entries do.
    """
    count = vectors[0].shape[0]
    if not is_static((count, rows, width)) or count <= rows or count * width <= _LEAST_BLOCK:
        return step(carry, vectors)
    blocks = -(-count // max(rows, _LEAST_BLOCK // width))
    length = -(-count // blocks)
    spare = [(0, blocks * length - count)]  # Their index of -1 drops them.
    stacked = [
        padded(x, spare, jnp.asarray(-1).astype(x.dtype)).reshape(blocks, -1) for x in vectors
    ]
    carry, results = jax.lax.scan(jax.checkpoint(step, prevent_cse=False), carry, stacked)
    return carry, jax.tree.map(lambda y: y.ravel()[:count], results)


def _product(i: jax.Array, j: jax.Array, values: jax.Array, b: jax.Array, rows: int) -> jax.Array:
    """A b, where A has `values` at (i, j)."""

    def step(total: jax.Array, block: Any) -> tuple[jax.Array, None]:
        i, j, values = block
        return scattered(total, i, values[:, None] * read(b, j), "add"), None

    axes = frozenset().union(*(varying_axes(jax.typeof(x)) for x in (i, j, values, b)))
    zeros = vary_over(jnp.zeros((rows, b.shape[1]), b.dtype), axes)
    return _in_blocks(step, zeros, rows + b.shape[0], b.shape[1], i, j, values)[0]


def sampled_product(i: jax.Array, j: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    """The elements of x yᵀ at (i, j)."""

    def step(_: None, block: Any) -> tuple[None, jax.Array]:
        return None, (read(x, block[0]) * read(y, block[1])).sum(1)

    return _in_blocks(step, None, x.shape[0] + y.shape[0], x.shape[1], i, j)[1]


def _adjoint_if(adjoint: bool, x: jax.Array) -> jax.Array:
    return jnp.conj(x).T if adjoint else x


def _factors(
    indices: jax.Array, values: jax.Array, b: jax.Array, adjoint_a: bool, adjoint_b: bool
) -> tuple[jax.Array, ...]:
    """The rows, columns and values of the left factor, and the right factor."""
    i, j = indices[:, int(adjoint_a)], indices[:, 1 - adjoint_a]
    return i, j, _adjoint_if(adjoint_a, widened(values)), _adjoint_if(adjoint_b, widened(b))


@sparse_op(
    "SparseTensorDenseMatMul",
    "a_indices a_values a_shape",
    multilinear=True,
    linear_in=["a_values", "b"],
)
def matmul_op(
    a_indices: jax.Array,
    a_values: jax.Array,
    a_shape: Shape,
    b: jax.Array,
    *,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
) -> jax.Array:
    """The dense product of a sparse and a dense matrix, either as its conjugate transpose."""
    checks.flags(adjoint_a=adjoint_a, adjoint_b=adjoint_b)
    checks.numeric("a_values", a_values)
    checks.same_dtype(a_values=a_values, b=b)
    checks.rank("b", b, 2)
    if len(a_shape) != 2 or a_shape[1 - adjoint_a] != b.shape[int(adjoint_b)]:
        raise checks.BadValue(
            f"a and b must be matrices whose inner sizes agree, got shapes {a_shape} and "
            f"{b.shape} with adjoint_a={adjoint_a} and adjoint_b={adjoint_b}."
        )
    i, j, values, right = _factors(a_indices, a_values, b, adjoint_a, adjoint_b)
    product = _product(i, j, values, right, a_shape[int(adjoint_a)])
    return nan_unless(is_allowed(a_indices, a_shape).all(), product.astype(b.dtype))


@gradient_of("SparseTensorDenseMatMul")
def _matmul_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    """For C = A B: G Bᴴ at A's entries, and Aᴴ G, as in TensorFlow's sparse_grad.py."""
    indices, values, shape, b = op.inputs
    rule = functools.partial(_factor_gradients, shape=tuple(shape.tolist()), **op.attrs)
    values_grad, b_grad = replicated(rule, indices=indices, values=values, b=b, grad=grad)
    return [None, values_grad, None, b_grad]


def _factor_gradients(
    indices: jax.Array,
    values: jax.Array,
    b: jax.Array,
    grad: jax.Array,
    shape: Shape,
    adjoint_a: bool,
    adjoint_b: bool,
) -> tuple[jax.Array, jax.Array]:
    indices = as_coordinates("a_indices", indices, shape)
    grad = spoiled(widened(grad), is_allowed(indices, shape).all())
    i, j, values, b = _factors(indices, values, b, adjoint_a, adjoint_b)
    values_grad = sampled_product(i, j, grad, jnp.conj(b))
    b_grad = _product(j, i, jnp.conj(values), grad, b.shape[0])
    return _adjoint_if(adjoint_a, values_grad), _adjoint_if(adjoint_b, b_grad)
