"""The functions of `sparse` that compute with the values."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import OpFunction, default_modes
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._core.constants import at_once
from tfgrads._ops._common.dtypes import numeric_dtype
from tfgrads._ops._common.indexing import nan_unless
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import as_shape
from tfgrads._ops._common.sparse_tensor import SparseTensor, check_inside, is_inside
from tfgrads._ops.sparse.definitions import parts_of, tensor_of
from tfgrads._ops.sparse.densifying import dense_add_op
from tfgrads._ops.sparse.entries import is_allowed, masked
from tfgrads._ops.sparse.products import matmul_op, sampled_product
from tfgrads._ops.sparse.reductions import max_ops, sum_ops
from tfgrads._ops.sparse.softmax import softmax_op
from tfgrads._ops.sparse.unions import add_op, maximum_op, minimum_op


def _is_sparse(x: Any) -> bool:
    return isinstance(x, SparseTensor)


@checks.public
def add(a: Any, b: Any, threshold: float = 0, *, num_entries: int | None = None) -> Any:
    """The sum of two sparse tensors, or of a sparse tensor and an array.

    Args:
        a: A SparseTensor or an array.
        b: One of the same shape. Nothing broadcasts.
        threshold: Where both have an entry, a sum of a smaller size is left out.
        num_entries: The length of a sparse result. By default it is exact if the indices are
            concrete, and otherwise the most that there can be. Spare entries are padding. Too few
            raise, or give NaN if the indices are traced.

    Returns:
        A `SparseTensor` in row-major order if both are sparse, and an array if one is.
    """
    if _is_sparse(a) and _is_sparse(b):
        inputs = *parts_of("a", a), *parts_of("b", b), threshold
        return tensor_of(*add_op(*inputs, num_entries=num_entries))
    sparse, dense = (b, a) if _is_sparse(b) else (a, b)
    return dense_add_op(*parts_of("a or b", sparse), dense)


@checks.public
def maximum(
    sp_a: SparseTensor,
    sp_b: SparseTensor,
    name: str | None = None,
    *,
    num_entries: int | None = None,
) -> SparseTensor:
    """The larger of two tensors, wherever either has an entry. A missing entry counts as 0.

    Args:
        sp_a, sp_b: Sparse tensors of one shape and dtype.
        num_entries: The length of the result, as for `add`.

    Returns:
        A `SparseTensor` in row-major order.
    """
    inputs = *parts_of("sp_a", sp_a), *parts_of("sp_b", sp_b)
    indices, values = maximum_op(*inputs, num_entries=num_entries)
    return tensor_of(indices, values, sp_a.shape)


@checks.public
def minimum(
    sp_a: SparseTensor,
    sp_b: SparseTensor,
    name: str | None = None,
    *,
    num_entries: int | None = None,
) -> SparseTensor:
    """The smaller of two tensors, wherever either has an entry. A missing entry counts as 0.

    Args:
        sp_a, sp_b: Sparse tensors of one shape and dtype.
        num_entries: The length of the result, as for `add`.

    Returns:
        A `SparseTensor` in row-major order.
    """
    inputs = *parts_of("sp_a", sp_a), *parts_of("sp_b", sp_b)
    indices, values = minimum_op(*inputs, num_entries=num_entries)
    return tensor_of(indices, values, sp_a.shape)


@checks.public
def sparse_dense_matmul(
    sp_a: Any, b: Any, adjoint_a: bool = False, adjoint_b: bool = False, name: str | None = None
) -> jax.Array:
    """The dense product of a sparse and a dense matrix, in either order.

    Its time, and its gradient's, is that of a row of the dense matrix for each entry.

    Args:
        sp_a: The left factor.
        b: The right factor.
        adjoint_a: Whether to take the conjugate transpose of `sp_a`.
        adjoint_b: Likewise for `b`.

    Returns:
        A dense matrix.
    """
    checks.flags(adjoint_a=adjoint_a, adjoint_b=adjoint_b)
    if _is_sparse(sp_a) == _is_sparse(b):
        raise checks.BadType("exactly one of sp_a and b must be a SparseTensor.")
    if _is_sparse(sp_a):
        return matmul_op(*parts_of("sp_a", sp_a), b, adjoint_a=adjoint_a, adjoint_b=adjoint_b)
    adjoint = matmul_op(*parts_of("b", b), sp_a, adjoint_a=not adjoint_b, adjoint_b=not adjoint_a)
    return jnp.conj(adjoint).T


@checks.public
def sampled_addmm(
    indices: TensorLike,
    values: TensorLike,
    dense_shape: TensorLike,
    mat1: TensorLike,
    mat2: TensorLike,
    beta: TensorLike = 1.0,
    alpha: TensorLike = 1.0,
    output_type: Any = np.float32,
) -> tuple[jax.Array, jax.Array, tuple[int, ...]]:
    """Computes `beta * values + alpha * (mat1 @ mat2)` at the entries of a sparse matrix alone.

    All the arrays but `dense_shape` may have the same leading batch axes.

    Args:
        indices, values, dense_shape: The parts of the sparse matrix.
        mat1, mat2: Dense matrices whose product has that shape.
        beta, alpha: The weights of the two terms.
        output_type: The dtype of the new values.

    Returns:
        The indices, the new values and the dense shape.
    """
    dtype, shape = numeric_dtype("output_type", output_type), as_shape("dense_shape", dense_shape)
    named = {"values": values, "mat1": mat1, "mat2": mat2, "beta": beta, "alpha": alpha}
    values, x, y, beta, alpha = (as_array(name, array, dtype) for name, array in named.items())
    indices = at_once(as_array, "indices", indices)
    checks.integer("indices", indices)
    checks.min_rank("values", values, 1)
    checks.shape("indices", indices, (*values.shape, 2), "a pair for each value")
    batch, inner = values.shape[:-1], x.shape[-1:]
    if len(shape) != 2:
        raise checks.BadValue(f"dense_shape must be a matrix's, got {shape}.")
    checks.shape("mat1", x, (*batch, shape[0], *inner), f"for a product of shape {shape}")
    checks.shape("mat2", y, (*batch, *inner, shape[1]), f"for a product of shape {shape}")
    checks.rank("beta", beta, 0)
    checks.rank("alpha", alpha, 0)
    if (known := checks.concrete(indices)) is not None:
        check_inside("indices", known.reshape(-1, 2), shape)
    sample: Callable[..., jax.Array] = functools.partial(_sampled, beta, alpha)
    for _ in batch:
        sample = jax.vmap(sample)
    return indices, sample(indices, values, x, y), shape


@jax.jit  # Were it inlined, an eager gradient would compile its scan on each call.
@default_modes()
def _sampled(
    beta: jax.Array, alpha: jax.Array, at: jax.Array, values: jax.Array, x: jax.Array, y: jax.Array
) -> jax.Array:
    shape = x.shape[0], y.shape[1]
    product = sampled_product(at[:, 0], at[:, 1], widened(x), widened(y).T)
    total = beta * masked(is_inside(at, shape), widened(values)) + alpha * product
    return nan_unless(is_allowed(at, shape), total.astype(values.dtype))


@checks.public
def softmax(sp_input: SparseTensor, name: str | None = None) -> SparseTensor:
    """The softmax of the entries of each innermost row. Elements with no entry take no part.

    Args:
        sp_input: A `SparseTensor`.

    Returns:
        A `SparseTensor` with the same indices.
    """
    values = softmax_op(*parts_of("sp_input", sp_input))
    return sp_input.with_values(values)


def _reduce(
    ops: Sequence[OpFunction], x: SparseTensor, axis: Any, keepdims: Any, is_sparse: bool
) -> Any:
    inputs = *parts_of("sp_input", x), range(len(x.shape)) if axis is None else axis
    keep = freeze("keepdims", keepdims) or False
    return (
        tensor_of(*ops[1](*inputs, keep_dims=keep))
        if is_sparse
        else ops[0](*inputs, keep_dims=keep)
    )


@checks.public
def reduce_sum(
    sp_input: SparseTensor,
    axis: Any = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The sum over some axes, by default all, as an array or a SparseTensor.

    Args:
        sp_input: A `SparseTensor`.
        axis: The axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.
        output_is_sparse: Whether to return a `SparseTensor`.

    Returns:
        An array or a `SparseTensor`, without those axes.
    """
    return _reduce(sum_ops, sp_input, axis, keepdims, output_is_sparse)


@checks.public
def reduce_max(
    sp_input: SparseTensor,
    axis: Any = None,
    keepdims: bool | None = None,
    output_is_sparse: bool = False,
    name: str | None = None,
) -> Any:
    """The largest entry over some axes, or 0 where there is none. Ties share the gradient.

    Args:
        sp_input: A `SparseTensor`.
        axis: The axis to reduce, or a list of them. By default, all.
        keepdims: Whether the reduced axes stay, with size 1.
        output_is_sparse: Whether to return a `SparseTensor`.

    Returns:
        An array or a `SparseTensor`, without those axes.
    """
    return _reduce(max_ops, sp_input, axis, keepdims, output_is_sparse)


def values_like(argument: str, x: SparseTensor, first: SparseTensor) -> jax.Array:
    """The values of a tensor that must have the entries of another; NaN if traced ones differ."""
    indices, values, shape = parts_of(argument, x)
    if (shape, indices.shape) == (first.shape, first.indices.shape):
        if indices is first.indices:
            return values
        same = at_once(jnp.array_equal, indices, first.indices)
        if checks.concrete(same) is None:
            return nan_unless(same, values)
        if same:
            return values
    raise checks.BadValue(f"{argument} must have the first tensor's shape and indices.")


@checks.public
def map_values(op: Callable[..., TensorLike], *args: Any, **kwargs: Any) -> SparseTensor:
    """Calls `op` with each `SparseTensor` among the arguments replaced by its values.

    Args:
        op: An elementwise function, such as `abs`.
        *args, **kwargs: Its arguments. The sparse ones must have the same indices.

    Returns:
        A `SparseTensor` with the same indices, and the values that `op` returns.
    """
    tensors = [*filter(_is_sparse, jax.tree.leaves((args, kwargs), _is_sparse))]
    if not tensors:
        raise checks.BadValue("one of the arguments must be a SparseTensor.")

    def values_of(x: Any) -> Any:
        return values_like("each SparseTensor", x, tensors[0]) if _is_sparse(x) else x

    args, kwargs = jax.tree.map(values_of, (args, kwargs), is_leaf=_is_sparse)
    return tensors[0].with_values(op(*args, **kwargs))
