"""The QR decomposition."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops.linalg.definition import matrix_op
from tfgrads._ops.linalg.matrices import (
    Pair,
    batchwise,
    dagger,
    has_pivots,
    hermitian_from_lower,
    or_identity,
)
from tfgrads._ops.linalg.triangular import triangular_solve_op


def factored(matrix: jax.Array, full_matrices: bool = False) -> Pair:
    """q and r in plain JAX."""
    return batchwise(lambda x: jax.lax.linalg.qr(x, full_matrices=full_matrices), matrix)


@matrix_op("Qr", square=False, outputs=("q", "r"))
def qr_op(input: jax.Array, *, full_matrices: bool = False) -> Pair:
    """Orthonormal columns q and an upper triangular r, with `input = q @ r`."""
    checks.flags(full_matrices=full_matrices)
    return factored(input, bool(full_matrices))


def leading_columns_gradient(basis: jax.Array, grad: jax.Array, count: int) -> jax.Array:
    """The gradient of a full basis, as one of its first columns alone.

    The others only complete it, so they turn no more than they must to stay orthogonal.
    """
    if basis.shape[-1] == count:
        return grad
    return grad[..., :count] - basis[..., count:] @ (dagger(grad[..., count:]) @ basis[..., :count])


@gradient_of("Qr")
def _qr_gradient(op: Operation, q_grad: jax.Array | None, r_grad: jax.Array | None) -> jax.Array:
    """Roberts and Roberts, "QR and LQ decomposition matrix backpropagation algorithms" (2020)."""
    (matrix,), (q, r) = op.inputs, op.outputs
    size = min(matrix.shape[-2:])
    q_grad = jnp.zeros_like(q) if q_grad is None else q_grad
    r_grad = (jnp.zeros_like(r) if r_grad is None else jnp.triu(r_grad))[..., :size, :]
    q, q_grad = q[..., :size], leading_columns_gradient(q, q_grad, size)
    # The columns of a wide matrix beyond its square reach r as qᴴ times themselves.
    q_grad += matrix[..., size:] @ dagger(r_grad[..., size:])
    square = r[..., :size, :size]
    middle = hermitian_from_lower(square @ dagger(r_grad[..., :size]) - dagger(q_grad) @ q)
    valid = has_pivots(square)
    flipped = spoiled(dagger(q_grad + q @ middle), valid)
    leading = dagger(triangular_solve_op(or_identity(valid, square), flipped, lower=False))
    return jnp.concatenate([leading, q @ r_grad[..., size:]], -1)


def qr(input: TensorLike, full_matrices: bool = False, name: str | None = None) -> Pair:
    """Orthonormal columns q and an upper triangular r, with `input = q @ r`.

    The gradient needs the leading columns to be independent.

    Args:
        input: Real or complex matrices, [..., M, N].
        full_matrices: Makes q square.

    Returns:
        A named tuple of `q`, [..., M, K], and `r`, [..., K, N]. By default K is the smaller of M
        and N.
    """
    return qr_op(input, full_matrices=full_matrices, name=name)
