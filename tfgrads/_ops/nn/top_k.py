"""Selecting by rank: the k largest entries, exactly or approximately, and the n-th one.

NaN counts as the largest value throughout.
"""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native
from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._forms import GPU, Form, in_best_form
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.ranking import largest_by_kernel

_OUTPUTS = ("values", "indices")


def _check_count(argument: str, count: int, most: int, input: jax.Array) -> None:
    checks.whole_number(argument, count, 0)
    if count > most:
        raise checks.BadValue(
            f"{argument} must be at most {most} for input of shape {input.shape}, got {count}."
        )


def _largest(x: jax.Array, k: int) -> tuple[jax.Array, jax.Array]:
    if jnp.issubdtype(x.dtype, jnp.floating):
        x = jnp.where(jnp.isnan(x), jnp.nan, x)  # XLA ranks a NaN with its sign bit set lowest.

    def search(x: jax.Array) -> Any:
        return tuple(jax.lax.top_k(x, k))

    sharding = jax.typeof(x).sharding
    if not any(sharding.spec) or sharding.spec[-1]:
        return search(x)
    return jax.shard_map(  # XLA would gather every row on every device.
        search,
        mesh=sharding.mesh,
        out_specs=sharding.spec,
        axis_names=set(sharding.mesh.explicit_axes),
    )(x)


def _has_long_rows(x: jax.Array, k: int) -> bool:
    is_plain = isinstance(x.size, int) and not any(jax.typeof(x).sharding.spec)
    return is_plain and jnp.issubdtype(x.dtype, jnp.floating) and x.size > 0 < 64 * k <= x.shape[-1]


def _largest_by_blocks(x: jax.Array, k: int) -> tuple[jax.Array, jax.Array]:
    """Reads x once: the k largest entries lie in the k blocks that have the largest maxima."""
    *rows, length = x.shape
    width, integer = 2 ** (((length // k).bit_length() + 1) // 2), np.dtype(f"int{8 * x.itemsize}")

    def ordered(
        bits: jax.Array,
    ) -> jax.Array:  # As integers, so that 0 is above -0. It is its own inverse.
        return jnp.where(bits < 0, bits ^ np.iinfo(integer).max, bits)

    pads = [(0, 0)] * len(rows) + [(0, -length % width)]
    blocks = jnp.pad(jnp.where(jnp.isnan(x), jnp.nan, x), pads, constant_values=-np.inf)
    maxima = ordered(ordered(blocks.view(integer)).reshape(*rows, -1, width).max(-1)).view(x.dtype)
    best = jnp.sort(jax.lax.top_k(maxima, k)[1])
    places = (
        best[..., None] * width + jnp.arange(width, dtype=np.int32)[(None,) * best.ndim]
    ).reshape(*rows, k * width)
    candidates = jnp.where(places < length, _take(x, jnp.minimum(places, length - 1), -1), -np.inf)
    values, at = _largest(candidates, k)
    return values, _take(places, at, -1)


def _top_k(input: jax.Array, k: int, sorted: bool, index_type: Any) -> tuple[jax.Array, jax.Array]:
    checks.real("input", input)
    checks.min_rank("input", input, 1)
    _check_count("k", k, input.shape[-1], input)
    checks.flags(sorted=sorted)
    dtype = jax_dtype("index_type", index_type, "int16", "int32", "int64")
    if dtype == np.int16 and input.shape[-1] > 2**15:
        raise checks.BadValue(f"index_type int16 cannot index input of shape {input.shape}.")
    sizes = _native.rows_of(input) | {"k": k}
    forms = _native.kernel_forms("top_k", sizes, when=k > 0, needs="a positive k")
    forms.append(
        Form("blocks", [GPU], lambda x: _largest_by_blocks(x, k), lambda x: _has_long_rows(x, k))
    )
    values, indices = in_best_form(lambda x: _largest(x, k), input, forms=forms)
    return values, indices.astype(dtype)


def _take(x: jax.Array, indices: jax.Array, axis: int) -> jax.Array:
    return jnp.take_along_axis(x, indices.astype(np.int32), axis, mode="promise_in_bounds")


def _put_back(op: Operation, grad: jax.Array, axis: int) -> jax.Array:
    """Zeros like the input, with `grad` at the selected positions."""
    blank = jnp.zeros_like(op.inputs[0])  # A select for each of the k moves more bytes on a TPU.
    return jax.vjp(lambda x: _take(x, op.outputs[1], axis), blank)[1](grad)[0]


@builtin_op("TopK", outputs=_OUTPUTS)
def top_k_v1(input: jax.Array, *, k: int, sorted: bool = True) -> tuple[jax.Array, jax.Array]:
    """TopKV2 with `k` as an attribute and int32 indices."""
    return _top_k(input, k, sorted, "int32")


@gradient_of("TopK")
def _top_k_gradient(op: Operation, grad: jax.Array, _: None) -> jax.Array:
    return _put_back(op, grad, -1)


@builtin_op("TopKV2", outputs=_OUTPUTS, static_inputs=("k",))
def top_k_v2(
    input: jax.Array, k: int, *, sorted: bool = True, index_type: Any = np.int32
) -> tuple[jax.Array, jax.Array]:
    """The `k` largest entries along the last axis, in descending order, and their indices.

    Ties go to the lower index, and NaN ranks highest. `sorted=False` gives the same order.
    """
    return _top_k(input, k, sorted, index_type)


@gradient_of("TopKV2")
def _top_k_v2_gradient(op: Operation, grad: jax.Array, _: None) -> tuple[jax.Array, None]:
    return _put_back(op, grad, -1), None


@builtin_op("ApproxTopK", outputs=_OUTPUTS)
def approx_top_k(
    input: jax.Array,
    *,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    is_max_k: bool = True,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
) -> tuple[jax.Array, jax.Array]:
    """About the `k` largest or smallest entries along an axis, and their indices.

    Only a TPU approximates; elsewhere the result is exact. See `nn.approx_max_k`.
    """
    checks.floating("input", input)
    axis = checks.axis("reduction_dimension", reduction_dimension, input.ndim)
    _check_count("k", k, input.shape[axis], input)
    checks.number("recall_target", recall_target)
    if not 0 < recall_target <= 1:
        raise checks.BadValue(f"recall_target must be in (0, 1], got {recall_target}.")
    if reduction_input_size_override != -1:
        checks.whole_number(
            "reduction_input_size_override", reduction_input_size_override, input.shape[axis]
        )
    checks.flags(is_max_k=is_max_k, aggregate_to_topk=aggregate_to_topk)
    if k == 0:
        nothing = jax.lax.slice_in_dim(input, 0, 0, axis=axis)
        return nothing, nothing.astype(np.int32)
    # The search cannot order NaN, so NaN takes the place of inf, and inf moves down one.
    keys = jnp.where(jnp.isnan(input), jnp.inf, jnp.minimum(input, jnp.finfo(input.dtype).max))
    search = jax.lax.approx_max_k if is_max_k else jax.lax.approx_min_k
    options = float(recall_target), reduction_input_size_override, aggregate_to_topk

    def by_kernel(instruction_set: str, keys: jax.Array) -> jax.Array:
        rows = jnp.moveaxis(keys if is_max_k else -keys, axis, -1)
        return jnp.moveaxis(largest_by_kernel(instruction_set, rows, k), -1, axis)

    forms = _native.forms_around_kernels(by_kernel, _native.LEAST_SIZE) if aggregate_to_topk else []
    indices = in_best_form(lambda keys: search(keys, k, axis, *options)[1], keys, forms=forms)
    return _take(input, indices, axis), indices


@gradient_of("ApproxTopK")
def _approx_top_k_gradient(op: Operation, grad: jax.Array, _: None) -> jax.Array:
    return _put_back(op, grad, op.attrs["reduction_dimension"])


@builtin_op("NthElement", static_inputs=("n",))
def nth_element(input: jax.Array, n: int, *, reverse: bool = False) -> jax.Array:
    """The entry at position `n` if the last axis were sorted ascending, or descending if `reverse`.

    Entries that tie for that value share its gradient equally.
    """
    checks.real("input", input)
    checks.min_rank("input", input, 1)
    _check_count("n", n, input.shape[-1] - 1, input)
    checks.flags(reverse=reverse)

    def by_kernel(instruction_set: str, x: jax.Array) -> jax.Array:
        k = n + 1 if reverse else x.shape[-1] - n
        return _take(x, largest_by_kernel(instruction_set, x, k)[..., -1:], -1)[..., 0]

    return in_best_form(
        lambda x: jnp.sort(x, stable=False)[..., -1 - n if reverse else n],
        input,
        forms=_native.forms_around_kernels(by_kernel, _native.LEAST_SIZE),
    )


@gradient_of("NthElement")
def _nth_element_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    x, nth, g = op.inputs[0], op.outputs[0][..., None], widened(grad)[..., None]
    tied = (x == nth) | (jnp.isnan(x) & jnp.isnan(nth))
    return jnp.where(tied, g / jnp.sum(tied, -1, g.dtype, keepdims=True), 0), None


def top_k(
    input: TensorLike,
    k: int = 1,
    sorted: bool = True,
    index_type: Any = np.int32,
    name: str | None = None,
) -> Any:
    """The `k` largest entries along the last axis. Ties go to the lower index; NaN ranks highest.

    Args:
        input: Floats or integers of rank 1 or more.
        k: A concrete count, at most the size of the last axis.
        sorted: Accepted for compatibility: the result is always in descending order.
        index_type: int16, int32 or int64.

    Returns:
        A named tuple of `values` and `indices`.
    """
    return top_k_v2(input, k, sorted=sorted, index_type=index_type, name=name)


def approx_max_k(
    operand: TensorLike,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> Any:
    """About the `k` largest entries along an axis: fast on a TPU, and exact elsewhere.

    Args:
        operand: Floats.
        k: A concrete count.
        reduction_dimension: The axis to search.
        recall_target: The share of the true `k` that a TPU is expected to find.
        reduction_input_size_override: The size of the whole axis, if `operand` is one shard of it.
        aggregate_to_topk: If False, all candidates are returned, at least `k`, in any order.

    Returns:
        A named tuple of `values` and `indices`.
    """
    return approx_top_k(
        operand,
        k=k,
        reduction_dimension=reduction_dimension,
        recall_target=recall_target,
        reduction_input_size_override=reduction_input_size_override,
        aggregate_to_topk=aggregate_to_topk,
        name=name,
    )


def approx_min_k(
    operand: TensorLike,
    k: int,
    reduction_dimension: int = -1,
    recall_target: float = 0.95,
    reduction_input_size_override: int = -1,
    aggregate_to_topk: bool = True,
    name: str | None = None,
) -> Any:
    """About the `k` smallest entries along an axis: fast on a TPU, and exact elsewhere.

    Args:
        operand, k, reduction_dimension, recall_target, reduction_input_size_override,
            aggregate_to_topk: As for `approx_max_k`.

    Returns:
        A named tuple of `values` and `indices`.
    """
    return approx_top_k(
        operand,
        k=k,
        reduction_dimension=reduction_dimension,
        recall_target=recall_target,
        is_max_k=False,
        reduction_input_size_override=reduction_input_size_override,
        aggregate_to_topk=aggregate_to_topk,
        name=name,
    )
