"""The singular value decomposition."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._ops.linalg.definition import matrix_op
from tfgrads._ops.linalg.gaps import Values, residual_errors
from tfgrads._ops.linalg.matrices import Pair, dagger, diagonal_matrix, is_finite
from tfgrads._ops.linalg.qr import leading_columns_gradient

Triple = tuple[jax.Array, jax.Array, jax.Array]


def decomposed(matrix: jax.Array, compute_uv: bool = True, full_matrices: bool = False) -> Triple:
    """s, u and v in plain JAX. A matrix that is not finite gives NaN."""
    valid = is_finite(matrix)
    finite = jnp.where(valid, matrix, 0)  # LAPACK may never return from an infinity.
    if compute_uv:
        u, s, flipped = jax.lax.linalg.svd(finite, full_matrices=full_matrices)
        u, v = jnp.where(valid, u, jnp.nan), jnp.where(valid, dagger(flipped), jnp.nan)
    else:
        s = jax.lax.linalg.svd(finite, full_matrices=False, compute_uv=False)
        u = v = jnp.zeros((), matrix.dtype)
    return jnp.where(valid[..., 0], s, jnp.nan), u, v


@matrix_op("Svd", square=False, outputs=("s", "u", "v"))
def svd_op(input: jax.Array, *, compute_uv: bool = True, full_matrices: bool = False) -> Triple:
    """Descending s, and u and v, with `input = u diag(s) vᴴ`. Unless computed, u and v are 0."""
    checks.flags(compute_uv=compute_uv, full_matrices=full_matrices)
    s, u, v = decomposed(input, bool(compute_uv), bool(full_matrices))
    return s.astype(input.dtype), u, v


def _errors(matrix: jax.Array, s: jax.Array, u: jax.Array, v: jax.Array) -> Pair:
    """In the mean of both sides, the errors of the vectors' lengths cancel."""
    sides = residual_errors(matrix, s, u, v, u), residual_errors(dagger(matrix), s, v, u, v)
    lacking, scales = ((left + right) / 2 for left, right in zip(*sides))
    return lacking.real, scales


@gradient_of("Svd")
def svd_gradient(op: Operation, s_grad: jax.Array | None, *vector_grads: jax.Array) -> jax.Array:
    """Townsend, "Differentiating the singular value decomposition" (2016), in partial fractions.

    Only u and v turning together is divided by a gap. Their turning apart is divided by a sum, so
    it survives a repeated value, and on the diagonal it is the term that a complex phase adds.
    """
    has_vectors = op.attrs.get("compute_uv", True)
    s, *bases = op.outputs if has_vectors else svd_op(op.inputs[0])
    s, size = s.real, s.shape[-1]
    u, v = (basis[..., :size] for basis in bases)
    are_used = s_grad is not None
    s_grad = jnp.zeros_like(s) if s_grad is None else s_grad.real
    if not has_vectors or all(grad is None for grad in vector_grads):
        return (u * s_grad[..., None, :]) @ dagger(v)
    u_grad, v_grad = (
        leading_columns_gradient(basis, jnp.zeros_like(basis) if grad is None else grad, size)
        for basis, grad in zip(bases, vector_grads)
    )
    left, right = dagger(u) @ u_grad, dagger(v) @ v_grad
    values = Values.of(s, u, v).told_apart(are_used, _errors, op.inputs[0], s, u, v)
    turns = values.skew_over_gaps(left + right) + values.skew_over_sums(left - right)
    middle = turns / 2 + diagonal_matrix(s_grad)
    if u.shape[-2] == v.shape[-2]:
        return u @ middle @ dagger(v)
    if u.shape[-2] == size:
        return u @ dagger(v @ dagger(middle) + values.difference_over(v_grad, v @ right))
    return (u @ middle + values.difference_over(u_grad, u @ left)) @ dagger(v)


def svd(
    tensor: TensorLike,
    full_matrices: bool = False,
    compute_uv: bool = True,
    name: str | None = None,
) -> Triple | jax.Array:
    """The singular values s in descending order, and u and v, with `tensor = u diag(s) vᴴ`.

    The gradient is finite at repeated and zero values, and the guide to linear algebra says for
    which losses it is right there.

    Args:
        tensor: Real or complex matrices, [..., M, N].
        full_matrices: Makes u and v square. Otherwise each has a column for each singular value.
        compute_uv: False leaves out u and v.

    Returns:
        s, u and v; or only s, without `compute_uv`. Unlike NumPy's, it gives s first, and v rather
        than vᴴ.
    """
    s, u, v = svd_op(tensor, compute_uv=compute_uv, full_matrices=full_matrices, name=name)
    return (s.real, u, v) if compute_uv else s.real
