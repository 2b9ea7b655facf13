"""Gathering and scattering slices at index vectors."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, OpFunction, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze, shape_of
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import as_shape, leading, summed_to
from tfgrads._ops.array import nd_indices
from tfgrads._ops.array.nd_indices import ignores_bad_indices, slices_where


def _indexing_op(op_type: str, target: str, **options: Any) -> Callable[..., OpFunction]:
    """`builtin_op` for an op whose `indices` point into the argument named `target`."""

    def prepare(arguments: dict[str, Any]) -> None:
        if not ignores_bad_indices(freeze("bad_indices_policy", arguments["bad_indices_policy"])):
            given = arguments[target]
            shape = as_shape(target, given) if target == "shape" else shape_of(given)
            nd_indices.check_concrete_vectors(arguments["indices"], shape)

    return builtin_op(op_type, own_dtype=("indices",), prepare=prepare, **options)


@_indexing_op("GatherNd", "params", multilinear=True)
def _gather_nd(params: jax.Array, indices: jax.Array, *, bad_indices_policy: str = "") -> jax.Array:
    """The slices of `params` at the vectors along the last axis of `indices`; see `gather_nd`."""
    checks.min_rank("params", params, 1)
    nd_indices.slices_shape(indices, "params", params.shape)
    return nd_indices.read_slices(params, indices, ignores_bad_indices(bad_indices_policy))


@gradient_of("GatherNd")
def _gather_nd_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    params, indices = op.inputs
    return _scatter_nd(indices, grad, params.shape, **op.attrs), None


def _check_updates(indices: jax.Array, updates: jax.Array, owner: str, shape: tuple) -> None:
    if not shape:
        raise checks.BadValue(f"{owner} must have rank 1 or more, got shape ().")
    expected = nd_indices.slices_shape(indices, owner, shape)
    if updates.ndim:  # A scalar serves for every slice.
        checks.shape("updates", updates, expected, f"for indices {indices.shape} into {shape}")


@_indexing_op("ScatterNd", "shape", static_inputs=("shape",))
def _scatter_nd(
    indices: jax.Array, updates: jax.Array, shape: Any, *, bad_indices_policy: str = ""
) -> jax.Array:
    """Zeros of this `shape`, with `updates` added at `indices`; see `scatter_nd`."""
    shape, ignore = as_shape("shape", shape), ignores_bad_indices(bad_indices_policy)
    _check_updates(indices, updates, "the result", shape)
    return nd_indices.write_into_zeros(shape, indices, updates, "add", ignore)


@gradient_of("ScatterNd")
def _scatter_nd_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array, None]:
    indices, updates, _ = op.inputs
    return None, summed_to(_gather_nd(grad, indices, **op.attrs), updates.shape), None


def _scatter_into(
    owner: str, x: jax.Array, indices: jax.Array, updates: jax.Array, method: str, policy: str
) -> jax.Array:
    checks.same_dtype(**{owner: x}, updates=updates)
    _check_updates(indices, updates, owner, x.shape)
    if method in ("max", "min") and x.dtype != np.bool_:
        checks.real(owner, x)
    if method == "subtract":
        checks.numeric(owner, x)
        method, updates = "add", -updates
    return nd_indices.write_slices(x, indices, updates, method, ignores_bad_indices(policy))


def _tensor_scatter_op(op_type: str, method: str, summary: str) -> OpFunction:
    def forward(
        tensor: jax.Array, indices: jax.Array, updates: jax.Array, *, bad_indices_policy: str = ""
    ) -> jax.Array:
        return _scatter_into("tensor", tensor, indices, updates, method, bad_indices_policy)

    forward.__doc__ = f"`tensor`, with its slices at `indices` {summary} `updates`."
    return _indexing_op(op_type, "tensor", linear_in=["tensor"] if method == "set" else [])(forward)


_update = _tensor_scatter_op("TensorScatterUpdate", "set", "replaced by")
_add = _tensor_scatter_op("TensorScatterAdd", "add", "increased by")
_subtract = _tensor_scatter_op("TensorScatterSub", "subtract", "decreased by")
_max = _tensor_scatter_op("TensorScatterMax", "max", "raised to at least")
_min = _tensor_scatter_op("TensorScatterMin", "min", "lowered to at most")


@_indexing_op("ScatterNdNonAliasingAdd", "input")
def _non_aliasing_add(
    input: jax.Array, indices: jax.Array, updates: jax.Array, *, bad_indices_policy: str = ""
) -> jax.Array:
    """`input`, with its slices at `indices` increased by `updates`."""
    return _scatter_into("input", input, indices, updates, "add", bad_indices_policy)


@gradient_of("TensorScatterAdd", "TensorScatterSub", "ScatterNdNonAliasingAdd")
def _add_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None, jax.Array]:
    _, indices, updates = op.inputs
    taken = summed_to(_gather_nd(grad, indices, **op.attrs), updates.shape)
    return grad, None, -taken if op.type == "TensorScatterSub" else taken


def last_writes_gradient(grad: jax.Array, indices: jax.Array, **attrs: Any) -> jax.Array:
    """The gradient of slices that were set at `indices`. One that was overwritten gets none."""
    overwritten = nd_indices.is_overwritten(indices, grad.shape)
    return slices_where(~overwritten, _gather_nd(grad, indices, **attrs))


@gradient_of("TensorScatterUpdate")
def _update_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None, jax.Array]:
    _, indices, updates = op.inputs
    # As in TensorFlow, an update that a later one overwrites gets the gradient too.
    taken = summed_to(_gather_nd(grad, indices, **op.attrs), updates.shape)
    return _update(grad, indices, np.zeros((), grad.dtype), **op.attrs), None, taken


@gradient_of("TensorScatterMax", "TensorScatterMin")
def _extreme_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None, jax.Array]:
    (tensor, indices, updates), (output,), grad = op.inputs, op.outputs, widened(grad)
    tensor_wins = (tensor == output) | jnp.isnan(tensor)
    update_wins = (updates == _gather_nd(output, indices, **op.attrs)) | jnp.isnan(updates)
    winners = _add(tensor_wins.astype(np.int32), indices, update_wins.astype(np.int32), **op.attrs)
    share = grad / jnp.maximum(winners, 1).astype(grad.dtype)
    bad = nd_indices.rows_at(indices, tensor.shape) < 0  # These keep the NaN that they gather.
    kept = update_wins | leading(bad, update_wins.ndim)
    taken = jnp.where(kept, _gather_nd(share, indices, **op.attrs), 0)
    return jnp.where(tensor_wins, share, 0), None, summed_to(taken, updates.shape)


@checks.public
def gather_nd(
    params: TensorLike,
    indices: TensorLike,
    batch_dims: int = 0,
    name: str | None = None,
    bad_indices_policy: str = "",
) -> jax.Array:
    """Takes a slice of `params` for each vector along the last axis of `indices`.

    Args:
        params: The array to read.
        indices: Integers. A vector of length n indexes the first n axes after the batch axes. One
            out of range raises if it is concrete; if it is traced, its slice is NaN, and so is the
            gradient of `params` unless that slice is masked.
        batch_dims: How many leading axes `params` and `indices` share.
        bad_indices_policy: "IGNORE" reads zeros at an index out of range.

    Returns:
        An array with the leading axes of `indices`, followed by those of one slice.
    """
    shared: Any = freeze("batch_dims", batch_dims)
    checks.whole_number("batch_dims", shared, least=0)
    take = functools.partial(_gather_nd, bad_indices_policy=bad_indices_policy)
    if not shared:
        return take(params, indices)
    table, vectors = as_array("params", params), as_array("indices", indices)
    if shared >= min(table.ndim, vectors.ndim) or table.shape[:shared] != vectors.shape[:shared]:
        raise checks.BadValue(
            f"indices {vectors.shape} and params {table.shape} must share batch_dims, {shared}, "
            "leading axes, and each have more."
        )
    if not ignores_bad_indices(freeze("bad_indices_policy", bad_indices_policy)):
        nd_indices.check_concrete_vectors(indices, table.shape[shared:])
    return functools.reduce(lambda f, _: jax.vmap(f), range(shared), take)(table, vectors)


def gather_nd_v1(
    params: TensorLike,
    indices: TensorLike,
    name: str | None = None,
    batch_dims: int = 0,
    bad_indices_policy: str = "",
) -> jax.Array:
    """As `gather_nd`, with TensorFlow 1's order of arguments."""
    return gather_nd(params, indices, batch_dims, name, bad_indices_policy)


def scatter_nd(
    indices: TensorLike,
    updates: TensorLike,
    shape: Any,
    bad_indices_policy: str = "",
    name: str | None = None,
) -> jax.Array:
    """Adds `updates` into an array of zeros. It is the transpose of `gather_nd`.

    Args:
        indices: Integers. A vector of length n along the last axis indexes the first n axes of the
            result. One out of range raises if it is concrete; if it is traced, the result is NaN.
        updates: A slice for each index vector. Those at the same index add up.
        shape: The result's shape, which must be concrete.
        bad_indices_policy: "IGNORE" drops the slices that are out of range.

    Returns:
        An array of that shape, with the dtype of `updates`.
    """
    return _scatter_nd(indices, updates, shape, bad_indices_policy=bad_indices_policy, name=name)


def tensor_scatter_nd_update(
    tensor: TensorLike, indices: TensorLike, updates: TensorLike, name: str | None = None
) -> jax.Array:
    """`tensor`, with its slices at `indices` replaced by `updates`.

    Args:
        tensor: The array to start from.
        indices: As for `scatter_nd`. A traced one out of range makes the first slice of the result,
            and the gradient of its own update, NaN.
        updates: A slice for each index vector. Of those at the same index the last one stays, on
            every platform, but as in TensorFlow each gets the gradient.

    Returns:
        A new array like `tensor`.
    """
    return _update(tensor, indices, updates, name=name)


def _tensor_scatter_function(op: OpFunction, suffix: str, details: str) -> Callable[..., jax.Array]:
    def function(
        tensor: TensorLike,
        indices: TensorLike,
        updates: TensorLike,
        bad_indices_policy: str = "",
        name: str | None = None,
    ) -> jax.Array:
        return op(tensor, indices, updates, bad_indices_policy=bad_indices_policy, name=name)

    function.__name__ = f"tensor_scatter_nd_{suffix}"
    function.__doc__ = f"""{op.__doc__}

    {details}

    Args:
        tensor, indices: As for `tensor_scatter_nd_update`.
        updates: A slice for each index vector.
        bad_indices_policy: "IGNORE" drops the slices that are out of range.

    Returns:
        A new array like `tensor`.
    """
    return function


_SUMS = "Every update counts, even at a repeated index."
_TIES = "Tied values share the gradient equally. A NaN wins, and takes the gradient."
tensor_scatter_nd_add = _tensor_scatter_function(_add, "add", _SUMS)
tensor_scatter_nd_sub = _tensor_scatter_function(_subtract, "sub", _SUMS)
tensor_scatter_nd_max = _tensor_scatter_function(_max, "max", _TIES)
tensor_scatter_nd_min = _tensor_scatter_function(_min, "min", _TIES)
