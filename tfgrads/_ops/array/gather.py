"""Gathering slices along an axis, and looking up embeddings."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks, freeze, shape_of
from tfgrads._jax.tracing import zeros
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.rows import take_rows


def _check_concrete_indices(arguments: dict[str, Any]) -> None:
    shape, axis = shape_of(arguments["params"]), freeze("axis", arguments.get("axis", 0))
    if shape:
        size = shape[checks.axis("axis", axis, len(shape))]
        checks.indices_in_range("indices", arguments["indices"], size)


def _gather(params: jax.Array, indices: jax.Array, axis: int, batch_dims: int) -> jax.Array:
    checks.min_rank("params", params, 1)
    axis = checks.axis("axis", axis, params.ndim)
    checks.whole_number("batch_dims", batch_dims, least=-indices.ndim)
    batch_dims += indices.ndim * (batch_dims < 0)
    if batch_dims > min(axis, indices.ndim):
        raise checks.BadValue(
            f"batch_dims must not exceed axis, {axis}, or the rank of indices {indices.shape}, "
            f"got {batch_dims}."
        )
    if indices.shape[:batch_dims] != params.shape[:batch_dims]:
        raise checks.BadValue(
            f"indices {indices.shape} must share {batch_dims} leading axes with params "
            f"{params.shape}."
        )

    def one_example(params: jax.Array, indices: jax.Array) -> jax.Array:
        position, rank = axis - batch_dims, indices.ndim
        taken = take_rows(jnp.moveaxis(params, position, 0), indices)
        return jnp.moveaxis(taken, range(rank), range(position, position + rank))

    take: Callable[..., jax.Array] = one_example
    for _ in range(batch_dims):
        take = jax.vmap(take)
    return take(params, as_indices("indices", indices))


@builtin_op("Gather", own_dtype=("indices",), prepare=_check_concrete_indices, multilinear=True)
def _gather_op(
    params: jax.Array, indices: jax.Array, *, validate_indices: bool = True
) -> jax.Array:
    """The rows of `params` at `indices`, which are always validated."""
    return _gather(params, indices, 0, 0)


@builtin_op(
    "GatherV2",
    static_inputs=("axis",),
    own_dtype=("indices",),
    prepare=_check_concrete_indices,
    multilinear=True,
)
def _gather_v2(
    params: jax.Array, indices: jax.Array, axis: int, *, batch_dims: int = 0
) -> jax.Array:
    """The slices of `params` at `indices` along `axis`; see `gather`."""
    return _gather(params, indices, axis, batch_dims)


@gradient_of("Gather", "GatherV2")
def _gather_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    params, indices, *axis = op.inputs
    along, batch_dims = int(axis[0]) if axis else 0, op.attrs.get("batch_dims", 0)
    along, batch_dims = along % params.ndim, batch_dims + indices.ndim * (batch_dims < 0)

    def one_example(params: jax.Array, indices: jax.Array, grad: jax.Array) -> jax.Array:
        return jax.linear_transpose(lambda x: _gather(x, indices, along - batch_dims, 0), params)(
            grad
        )[0]

    # Transposed before it is mapped, or a bad index would leave no NaN.
    transposed: Callable[..., jax.Array] = one_example
    for _ in range(batch_dims):
        transposed = jax.vmap(transposed)
    return [transposed(zeros(jax.typeof(params)), indices, grad), *[None] * (len(op.inputs) - 1)]


@checks.public
def gather(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    axis: int | None = None,
    batch_dims: int = 0,
    name: str | None = None,
) -> jax.Array:
    """Takes the slices of `params` at `indices` along an axis.

    Along axis 0, `gradients` gives `params` a sparse gradient.

    Args:
        params: The array to read.
        indices: Integers of any shape, in [0, size of the axis). One outside that range raises if
            it is concrete; if it is traced, its slice is NaN, and so is the gradient of `params`
            unless that slice is masked with `jnp.where`.
        validate_indices: Ignored: they always are.
        axis: By default the first after the batch axes.
        batch_dims: How many leading axes `params` and `indices` share.

    Returns:
        An array like `params`, with the axes of `indices` in place of `axis`. The batch axes appear
        once.
    """
    shared: Any = freeze("batch_dims", batch_dims)
    checks.whole_number("batch_dims", shared)
    if axis is None:
        axis = shared + len(shape_of(indices)) * (shared < 0)
    return _gather_v2(params, indices, axis, batch_dims=shared)


def gather_v1(
    params: TensorLike,
    indices: TensorLike,
    validate_indices: bool | None = None,
    name: str | None = None,
    axis: int | None = None,
    batch_dims: int = 0,
) -> jax.Array:
    """As `gather`, with TensorFlow 1's order of arguments."""
    return gather(params, indices, validate_indices, axis, batch_dims, name)
