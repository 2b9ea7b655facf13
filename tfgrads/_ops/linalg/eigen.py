"""Eigenvalues and eigenvectors, of Hermitian matrices and of any."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, conjugate, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._forms import GPU, TPU, Form, choice
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.numerics import shrink_factor
from tfgrads._ops.linalg.definition import matrix_op, precisely
from tfgrads._ops.linalg.gaps import Values, residual_errors
from tfgrads._ops.linalg.lu import inverted, solve_op
from tfgrads._ops.linalg.matrices import (
    Pair,
    column_norms,
    dagger,
    diagonal,
    diagonal_matrix,
    epsilon,
    hermitian_from_lower,
    is_finite,
    largest,
    on_diagonal,
)
from tfgrads._ops.linalg.schur import eigenpairs_by_rotations


@matrix_op("SelfAdjointEigV2", outputs=("e", "v"))
def eigh_op(input: jax.Array, *, compute_v: bool = True) -> Pair:
    """Ascending eigenvalues, and eigenvectors or else 0. Only the lower triangle is read."""
    checks.flags(compute_v=compute_v)
    matrix = hermitian_from_lower(input)
    valid = is_finite(matrix)
    v, e = jax.lax.linalg.eigh(jnp.where(valid, matrix, 0), symmetrize_input=False)
    v = jnp.where(valid, v, jnp.nan) if compute_v else jnp.zeros((), input.dtype)
    return jnp.where(valid[..., 0], e, jnp.nan).astype(input.dtype), v


def _eigh_errors(matrix: jax.Array, e: jax.Array, v: jax.Array) -> Pair:
    return residual_errors(hermitian_from_lower(matrix), e, v, v, v)


@gradient_of("SelfAdjointEigV2")
def _eigh_gradient(op: Operation, e_grad: jax.Array | None, v_grad: jax.Array | None) -> jax.Array:
    """Giles, "An extended collection of matrix derivative results" (2008), on one triangle."""
    e, v = op.outputs if op.attrs["compute_v"] else eigh_op(op.inputs[0])
    scaled = jnp.zeros_like(v) if e_grad is None else v * e_grad.real[..., None, :]
    if op.attrs["compute_v"] and v_grad is not None:
        values = Values.of(e.real, v)
        values = values.told_apart(e_grad is not None, _eigh_errors, op.inputs[0], e, v)
        scaled += v @ values.skew_over_gaps(dagger(v) @ v_grad) / 2
    whole = scaled @ dagger(v)
    return jnp.where(on_diagonal(whole), whole.real, 2 * jnp.tril(whole))


def _eigenpairs(matrix: jax.Array) -> Pair:
    """JAX has this for a CPU, for a GPU as a call that cannot be exported, and not for a TPU."""

    def by_library(matrix: jax.Array, results: Any = None) -> Pair:
        e, v = jax.lax.linalg.eig(matrix, compute_left_eigenvectors=False)
        return e, v

    portable = precisely(eigenpairs_by_rotations)
    reference = functools.partial(jax.lax.platform_dependent, cpu=by_library, default=portable)
    others = [
        Form("geev", [GPU], by_library, is_kernel=True),
        Form("rotations", [GPU, TPU], portable),
    ]
    return choice.in_best_form(reference, matrix, forms=others)


def _leading_entries(v: jax.Array, sizes: jax.Array) -> jax.Array:
    """Marks in each column the first entry of the greatest size."""
    return jnp.arange(v.shape[-2])[:, None] == jnp.argmax(sizes, -2, keepdims=True)


def _complex_dtype(x: jax.Array) -> np.dtype:
    return np.dtype(np.complex128 if x.dtype in (np.float64, np.complex128) else np.complex64)


@matrix_op("Eig", outputs=("e", "v"))
def eig_op(input: jax.Array, *, Tout: Any, compute_v: bool = True) -> Pair:
    """Eigenvalues by ascending magnitude, and eigenvectors or else 0, of the complex dtype `Tout`.

    Each vector has length 1, and its largest entry is real and positive.
    """
    checks.flags(compute_v=compute_v)
    dtype = jax_dtype("Tout", Tout, "complex64", "complex128")
    checks.one_of(f"Tout, for input of {input.dtype},", dtype.name, [_complex_dtype(input).name])
    if input.size == 0:
        return jnp.zeros(input.shape[:-1], dtype), jnp.zeros(input.shape * compute_v, dtype)
    # LAPACK's own scaling of a very large or small matrix has been seen to stay in its results.
    # A large one is shrunk no more than that needs, or its small entries would vanish.
    valid, size = is_finite(input), largest(input)
    shrink = shrink_factor(jnp.where(size > 1, jnp.maximum(size / 2.0**32, 1), size))
    e, v = _eigenpairs(jnp.where(valid, input * shrink, 0))
    # Rounding must not decide the order of a conjugate pair: the one above the real axis is first.
    tilt = 0 if jnp.iscomplexobj(input) else 1024 * epsilon(input)
    order = jnp.argsort(jnp.abs(e) - tilt * e.imag)
    e = jnp.where(valid[..., 0], jnp.take_along_axis(e, order, -1) / shrink[..., 0], jnp.nan)
    if not compute_v:
        return e, jnp.zeros((), dtype)
    v = jnp.take_along_axis(v, order[..., None, :], -1)
    phase = jnp.sign(jnp.sum(v, -2, keepdims=True, where=_leading_entries(v, jnp.abs(v))))
    return e, jnp.where(valid, v * conjugate(phase) / column_norms(v), jnp.nan)


def _eig_errors(matrix: jax.Array, e: jax.Array, v: jax.Array) -> Pair:
    return residual_errors(matrix, e, v, v, inverted(v, adjoint=True))


@gradient_of("Eig")
def _eig_gradient(op: Operation, e_grad: jax.Array | None, v_grad: jax.Array | None) -> jax.Array:
    """Boeddeker and others, "On the computation of complex-valued gradients" (2017)."""
    e, v = op.outputs if op.attrs["compute_v"] else eig_op(op.inputs[0], Tout=op.attrs["Tout"])
    middle = jnp.zeros_like(v) if e_grad is None else diagonal_matrix(e_grad)
    if op.attrs["compute_v"] and v_grad is not None and v.size != 0:
        # A vector's length and phase are fixed, so what the gradient asks of them is taken out.
        along = diagonal(dagger(v) @ v_grad)[..., None, :]
        is_leading = _leading_entries(v, v.real)
        turn = jnp.where(is_leading, along.imag / jnp.where(is_leading, v.real, 1), 0)
        values = Values.of(e, v).told_apart(e_grad is not None, _eig_errors, op.inputs[0], e, v)
        middle += values.over_gaps(dagger(v) @ (v_grad - v * along.real - 1j * turn))
    return solve_op(v, middle @ dagger(v), adjoint=True)


def eigh(tensor: TensorLike, name: str | None = None) -> Pair:
    """Ascending eigenvalues, and eigenvectors as columns, of Hermitian matrices.

    Only the lower triangle is read, and only it gets a gradient. The gradient is finite at repeated
    eigenvalues, and the guide to linear algebra says for which losses it is right there.

    Args:
        tensor: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        The values, [..., M], and the vectors, [..., M, M].
    """
    e, v = eigh_op(tensor, name=name)
    return e, v


def eigvalsh(tensor: TensorLike, name: str | None = None) -> jax.Array:
    """The ascending eigenvalues of Hermitian matrices. Only the lower triangle is read.

    Args:
        tensor: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        The values, [..., M].
    """
    return eigh_op(tensor, compute_v=False, name=name)[0]


@checks.public
def eig(tensor: TensorLike, name: str | None = None) -> Pair:
    """Complex eigenvalues by ascending magnitude, and eigenvectors of length 1 as columns.

    Args:
        tensor: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        The values, [..., M], and the vectors, [..., M, M].
    """
    x = as_array("tensor", tensor)
    e, v = eig_op(x, Tout=_complex_dtype(x))
    return e, v


@checks.public
def eigvals(tensor: TensorLike, name: str | None = None) -> jax.Array:
    """The complex eigenvalues of each matrix, by ascending magnitude.

    Args:
        tensor: Square matrices of floats or complex numbers, [..., M, M].

    Returns:
        The values, [..., M].
    """
    x = as_array("tensor", tensor)
    return eig_op(x, Tout=_complex_dtype(x), compute_v=False)[0]
