"""Matrix products, the cross product and the trace."""

from __future__ import annotations

import functools
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import (
    Operation,
    as_function,
    builtin_op,
    conjugate,
    dispatched,
    gradient_of,
    taking,
)
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks
from tfgrads._ops._common import small_products
from tfgrads._ops._common.dtypes import numeric_dtype
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import common_shape
from tfgrads._ops.math.reductions import sum_op


def _product(dtype: np.dtype, transposed: tuple[bool, bool], **factors: jax.Array) -> jax.Array:
    for argument, x in factors.items():
        checks.numeric(argument, x)
        checks.min_rank(argument, x, 2)
    common_shape(**{f"{argument}'s batch axes": x.shape[:-2] for argument, x in factors.items()})
    left, right = (x.mT if flip else x for x, flip in zip(factors.values(), transposed))
    if left.shape[-1] != right.shape[-2]:
        first, second = (
            f"{argument} {x.shape}{' transposed' * flip}"
            for (argument, x), flip in zip(factors.items(), transposed)
        )
        raise checks.BadValue(
            f"{first} must have as many columns as {second} has rows, "
            f"got {left.shape[-1]} and {right.shape[-2]}."
        )
    wide = functools.reduce(jnp.promote_types, (left.dtype, right.dtype, dtype))
    if jnp.issubdtype(wide, jnp.complexfloating):
        if not jnp.issubdtype(dtype, jnp.complexfloating):
            raise checks.BadType(f"complex factors need a complex output dtype, got {dtype}.")
        left, right = left.astype(wide), right.astype(wide)
    return small_products.matmul(left, right, wide).astype(dtype)


def _batch_product(x: jax.Array, y: jax.Array, dtype: np.dtype, **flags: bool) -> jax.Array:
    checks.flags(**flags)
    adjoint = flags["adj_x"], flags["adj_y"]
    x, y = (conjugate(factor) if flip else factor for factor, flip in zip((x, y), adjoint))
    return _product(dtype, adjoint, x=x, y=y)


@builtin_op("MatMul", multilinear=True, gradient="derived")
def mat_mul_op(
    a: jax.Array,
    b: jax.Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    grad_a: bool = False,
    grad_b: bool = False,
) -> jax.Array:
    """The product of two matrices. `grad_a` and `grad_b` are hints, and are ignored."""
    checks.flags(transpose_a=transpose_a, transpose_b=transpose_b, grad_a=grad_a, grad_b=grad_b)
    checks.same_dtype(a=a, b=b)
    checks.rank("a", a, 2)
    checks.rank("b", b, 2)
    return _product(a.dtype, (transpose_a, transpose_b), a=a, b=b)


@builtin_op("SparseMatMul", multilinear=True, own_dtype=("a", "b"), gradient="derived")
def sparse_mat_mul_op(
    a: jax.Array,
    b: jax.Array,
    *,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
) -> jax.Array:
    """The product of two dense float matrices, whose dtypes may differ, in float32 or wider.

    The hints that one is mostly zeros are ignored.
    """
    checks.flags(transpose_a=transpose_a, transpose_b=transpose_b)
    checks.flags(a_is_sparse=a_is_sparse, b_is_sparse=b_is_sparse)
    for argument, x in (("a", a), ("b", b)):
        checks.floating(argument, x)
        checks.rank(argument, x, 2)
    dtype = jnp.result_type(a, b, np.float32)
    return _product(dtype, (transpose_a, transpose_b), a=a, b=b)


class _Adjoints(NamedTuple):
    adj_x: bool = False
    adj_y: bool = False
    grad_x: bool = False
    grad_y: bool = False


@builtin_op("BatchMatMul", multilinear=True, gradient="derived")
@taking(_Adjoints)
def batch_mat_mul_op(x: jax.Array, y: jax.Array, **attrs: Any) -> jax.Array:
    """Matrix products over equal batch axes. `adj_x` and `adj_y` transpose and conjugate."""
    checks.same_dtype(x=x, y=y)
    checks.shape("y", y, (*x.shape[:-2], *y.shape[-2:]), "with the batch axes of x")
    return _batch_product(x, y, x.dtype, **attrs)


@builtin_op("BatchMatMulV2", multilinear=True, gradient="derived")
@taking(_Adjoints)
def batch_mat_mul_v2(x: jax.Array, y: jax.Array, **attrs: Any) -> jax.Array:
    """BatchMatMul with batch axes that broadcast."""
    checks.same_dtype(x=x, y=y)
    return _batch_product(x, y, x.dtype, **attrs)


@builtin_op("BatchMatMulV3", multilinear=True, gradient="derived")
@taking(_Adjoints)
def batch_mat_mul_v3(x: jax.Array, y: jax.Array, *, Tout: Any, **attrs: Any) -> jax.Array:
    """BatchMatMulV2 of factors whose dtypes may differ, with a result of dtype `Tout`."""
    dtype = numeric_dtype("Tout", Tout)
    return _batch_product(x, y, dtype, **attrs)


@as_function
@builtin_op("Cross", multilinear=True)
def cross(a: jax.Array, b: jax.Array) -> jax.Array:
    """The cross products of the vectors along the last axis, which has size 3.

    Args:
        a, b: Real numbers of one shape and dtype.

    Returns:
        An array like `a`.
    """
    checks.real("a", a)
    checks.same_dtype(a=a, b=b)
    checks.shape("a", a, (*a.shape[:-1], 3), "ending in 3")
    checks.shape("b", b, a.shape, "like a")
    x, y = ([v[..., i] for i in range(3)] for v in map(widened, (a, b)))
    parts = [x[i - 2] * y[i - 1] - x[i - 1] * y[i - 2] for i in range(3)]
    return jnp.stack(parts, -1).astype(a.dtype)


@gradient_of("Cross")
def _cross_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    a, b = op.inputs
    return cross(b, grad), cross(grad, a)


def sparse_matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The product of two dense float matrices, whose dtypes may differ, in float32 or wider.

    Args:
        a, b: Matrices of floats.
        transpose_a, transpose_b, a_is_sparse, b_is_sparse: As for `matmul`.

    Returns:
        The product, as a matrix.
    """
    hints = {"a_is_sparse": a_is_sparse, "b_is_sparse": b_is_sparse}
    return sparse_mat_mul_op(
        a, b, transpose_a=transpose_a, transpose_b=transpose_b, **hints, name=name
    )


def _is_flipped(argument: str, transpose: bool, adjoint: bool) -> bool:
    checks.flags(**{f"transpose_{argument}": transpose, f"adjoint_{argument}": adjoint})
    if transpose and adjoint:
        raise checks.BadValue(f"give transpose_{argument} or adjoint_{argument}, not both.")
    return transpose or adjoint


@dispatched("a", "b")
@checks.public
def matmul(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    transpose_b: bool = False,
    adjoint_a: bool = False,
    adjoint_b: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    output_type: Any = None,
    grad_a: bool = False,
    grad_b: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Multiplies the matrices in the last two axes. The axes before them broadcast.

    Args:
        a, b: Numbers of rank 2 or more. They share a dtype, unless `output_type` is given or they
            are a bfloat16 and a float32 matrix.
        transpose_a, transpose_b: Whether to transpose that factor first.
        adjoint_a, adjoint_b: Whether to transpose and conjugate it instead.
        a_is_sparse, b_is_sparse, grad_a, grad_b: Hints, which are ignored.
        output_type: The result's dtype, such as int32 for int8 factors.

    Returns:
        For factors [..., M, K] and [..., K, N], the products [..., M, N].
    """
    x, y = as_arrays(a=a, b=b)
    checks.min_rank("a", x, 2)
    checks.min_rank("b", y, 2)
    flip_x = _is_flipped("a", transpose_a, adjoint_a)
    flip_y = _is_flipped("b", transpose_b, adjoint_b)
    dtype = None if output_type is None else numeric_dtype("output_type", output_type)
    converts = dtype is not None and not dtype == x.dtype == y.dtype
    if x.ndim == y.ndim == 2 and not converts:
        mixed = {x.dtype.name, y.dtype.name} == {"bfloat16", "float32"}
        x, y = conjugate(x) if adjoint_a else x, conjugate(y) if adjoint_b else y
        op = sparse_mat_mul_op if mixed else mat_mul_op
        return op(x, y, transpose_a=flip_x, transpose_b=flip_y)
    x, y = conjugate(x) if transpose_a else x, conjugate(y) if transpose_b else y
    if converts:
        return batch_mat_mul_v3(x, y, Tout=dtype, adj_x=flip_x, adj_y=flip_y)
    return batch_mat_mul_v2(x, y, adj_x=flip_x, adj_y=flip_y)


@dispatched("a", "b")
@checks.public
def matvec(
    a: TensorLike,
    b: TensorLike,
    transpose_a: bool = False,
    adjoint_a: bool = False,
    a_is_sparse: bool = False,
    b_is_sparse: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Multiplies matrices by vectors. The batch axes broadcast.

    Args:
        a: Matrices, [..., M, K].
        b: Vectors, [..., K].
        transpose_a, adjoint_a, a_is_sparse, b_is_sparse: As for `matmul`.

    Returns:
        The products, [..., M].
    """
    matrices, vectors = as_arrays(a=a, b=b)
    checks.min_rank("b", vectors, 1)
    return matmul(matrices, vectors[..., None], transpose_a, adjoint_a=adjoint_a).squeeze(-1)


@dispatched("x")
@checks.public
def trace(x: TensorLike, name: str | None = None) -> jax.Array:
    """The sum of the main diagonal of each matrix in the last two axes.

    Args:
        x: Numbers with two axes or more.

    Returns:
        A number for each matrix.
    """
    matrices = as_array("x", x)
    checks.numeric("x", matrices)
    checks.min_rank("x", matrices, 2)
    return sum_op(jnp.diagonal(matrices, 0, -2, -1), -1)
