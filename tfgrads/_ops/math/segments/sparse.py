"""Looking up rows and reducing them by segment, as for bags of embeddings.

The sum, the mean and the sum over √n differ only in a divisor, so their ops are made together.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks, shape_of
from tfgrads._forms import CPU, Form, in_best_form, quick_if
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops._common.rows import add_rows, add_rows_as, nan_if_lost, scattered, take_rows
from tfgrads._ops._common.shapes import padded
from tfgrads._ops.math.segments.arithmetic import Segments, checked_count, count_sorted_ids

_Function = Callable[..., jax.Array]
_BLOCK = 2**16  # Elements.
_RESULTS = {"Sum": "sum", "Mean": "mean", "SqrtN": "sum, over the root of their number,"}

_lookup_op = functools.partial(builtin_op, own_dtype=("indices", "segment_ids"), multilinear=True)


def _check_rows(argument: str, indices: Any, table: Any) -> None:
    if shape := shape_of(table):
        checks.indices_in_range(argument, indices, shape[0])


def _prepare(arguments: dict[str, Any]) -> None:
    count_sorted_ids(arguments)
    _check_rows("indices", arguments["indices"], arguments["data"])


def _prepare_grad(arguments: dict[str, Any]) -> None:
    rows = arguments["output_dim0"] = checked_count("output_dim0", arguments["output_dim0"])
    checks.indices_in_range("indices", arguments["indices"], rows)
    _check_rows("segment_ids", arguments["segment_ids"], arguments["grad"])


def _segments(indices: jax.Array, ids: jax.Array, count: Any) -> Segments:
    checks.rank("indices", indices, 1)
    checks.shape("segment_ids", ids, indices.shape, "like indices")
    return Segments.without_drops("segment_ids", ids, count)


def _divided(kind: str, segments: Segments, table: jax.Array) -> jax.Array:
    return table if kind == "Sum" else segments.divided(table, root=kind == "SqrtN")


def _in_blocks(
    reference: _Function, count: Any, table: jax.Array, sources: jax.Array, targets: jax.Array
) -> jax.Array:
    """`reference`, which adds row `sources[i]` of the table to row `targets[i]` of `count`."""

    def quick(table: jax.Array, sources: jax.Array, targets: jax.Array) -> jax.Array:
        """XLA stores the rows that it has read, so a block of them should stay in the cache."""

        def add(total: jax.Array, block: Any) -> tuple[jax.Array, None]:
            rows = table.at[block[0]].get(mode="clip", wrap_negative_indices=False)
            return scattered(total, block[1], rows, "add"), None

        blocks = min(-(-sources.size * table[0].size // _BLOCK), sources.size)
        spare = [(0, -sources.size % blocks)]
        stacked = [padded(x.astype(int), spare, -1).reshape(blocks, -1) for x in (sources, targets)]
        return jax.lax.scan(add, jnp.zeros((count, *table.shape[1:]), table.dtype), stacked)[0]

    def run(table: jax.Array, sources: jax.Array, targets: jax.Array) -> jax.Array:
        is_inside = (sources >= 0) & (sources < len(table)) & (targets >= 0) & (targets < count)
        return quick_if(is_inside, quick, reference, table, sources, targets)

    def serves(table: jax.Array, sources: jax.Array, _: jax.Array) -> bool:
        size = table.size * sources.size * count
        return isinstance(size, int) and size > 0 and table.dtype == accumulator(table.dtype)

    form = Form("blocks", [CPU], run, serves, least_size=2048)
    return in_best_form(reference, table, sources, targets, forms=[form])


def _reduce(kind: str, data: jax.Array, indices: jax.Array, ids: jax.Array, count: Any) -> Any:
    (checks.numeric if kind == "Sum" else checks.inexact)("data", data)
    checks.min_rank("data", data, 1)
    segments = _segments(indices, ids, count)

    def summed(data: jax.Array, indices: jax.Array, ids: jax.Array) -> jax.Array:
        return Segments(ids, count).total(take_rows(data, indices))

    total = _in_blocks(summed, count, data, as_indices("indices", indices), segments.ids)
    return _divided(kind, segments, total).astype(data.dtype)


def _shares(kind: str, grad: jax.Array, indices: jax.Array, ids: jax.Array) -> tuple[Segments, Any]:
    """The segments, and for each the gradient of a row that was looked up for it."""
    checks.inexact("grad", grad)
    checks.min_rank("grad", grad, 1)
    segments = _segments(indices, ids, grad.shape[0])
    return segments, _divided(kind, segments, grad)


def _define_ops(kind: str) -> tuple[_Function, _Function]:
    """Registers the op, its form with `num_segments` as an input, and its Grad op."""
    op_type = f"SparseSegment{kind}"

    def reduce_counted(
        data: jax.Array,
        indices: jax.Array,
        segment_ids: jax.Array,
        num_segments: Any,
        *,
        sparse_gradient: bool = False,
    ) -> jax.Array:
        checks.flags(sparse_gradient=sparse_gradient)
        return _reduce(kind, data, indices, segment_ids, num_segments)

    def reduce(
        data: jax.Array,
        indices: jax.Array,
        segment_ids: jax.Array,
        *,
        sparse_gradient: bool = False,
        num_segments: int | None = None,
    ) -> jax.Array:
        return reduce_counted(
            data, indices, segment_ids, num_segments, sparse_gradient=sparse_gradient
        )

    def backward(
        grad: jax.Array, indices: jax.Array, segment_ids: jax.Array, output_dim0: int
    ) -> jax.Array:
        segments, shares = _shares(kind, grad, indices, segment_ids)
        targets = Segments.without_drops("indices", indices, output_dim0)
        if output_dim0 == 0:
            return targets.total(segments.spread(shares)).astype(grad.dtype)
        if grad.dtype != accumulator(grad.dtype):
            return add_rows_as(grad.dtype, segments.spread(shares), targets.ids, output_dim0)

        def summed(shares: jax.Array, ids: jax.Array, indices: jax.Array) -> jax.Array:
            rows, is_inside = Segments(ids, grad.shape[0]).spread(shares), indices < output_dim0
            kept = Segments(jnp.where(is_inside, indices, -1), output_dim0)
            return kept.combined("add", rows, nan_if_lost(rows, is_inside))

        return _in_blocks(summed, output_dim0, shares, segments.ids, targets.ids)

    reduce.__doc__ = f"The {_RESULTS[kind]} of the rows `data[indices]` in each sorted segment."
    reduce_counted.__doc__ = f"{op_type} with a given number of segments."
    backward.__doc__ = f"The gradient of {op_type} for `data` with `output_dim0` rows."
    plain_op = _lookup_op(op_type, prepare=_prepare, sized_by="num_segments")(reduce)
    counted_op = _lookup_op(
        f"{op_type}WithNumSegments", static_inputs=("num_segments",), prepare=_prepare
    )(reduce_counted)
    grad_op = _lookup_op(f"{op_type}Grad", static_inputs=("output_dim0",), prepare=_prepare_grad)(
        backward
    )

    @gradient_of(op_type, f"{op_type}WithNumSegments")
    def _gradient(op: Operation, grad: jax.Array) -> list[Any]:
        data, indices, ids = op.inputs[:3]
        if op.attrs["sparse_gradient"] and data.shape[0] != 0:
            segments, shares = _shares(kind, grad, indices, ids)
            rows = segments.spread(shares).astype(data.dtype)
            data_grad = add_rows(rows, as_indices("indices", indices), data.shape[0])
        else:
            data_grad = grad_op(grad, indices, ids, data.shape[0])
        return [data_grad, *[None] * (len(op.inputs) - 1)]

    @gradient_of(f"{op_type}Grad")
    def _grad_gradient(op: Operation, grad: jax.Array) -> list[Any]:
        upstream, indices, ids, _ = op.inputs  # Unlike the forward op's, these may be unsorted.
        return [_reduce(kind, grad, indices, ids, upstream.shape[0]), None, None, None]

    return plain_op, counted_op


def _define_functions(function_name: str, kind: str) -> tuple[_Function, _Function]:
    """The function of `sparse`, and that of `compat.v1`, whose arguments come in another order."""
    plain_op, counted_op = _define_ops(kind)

    def function(
        data: TensorLike,
        indices: TensorLike,
        segment_ids: TensorLike,
        num_segments: int | None = None,
        name: str | None = None,
        sparse_gradient: bool = False,
    ) -> jax.Array:
        op, count = (plain_op, ()) if num_segments is None else (counted_op, (num_segments,))
        return op(data, indices, segment_ids, *count, sparse_gradient=sparse_gradient, name=name)

    def function_v1(
        data: TensorLike,
        indices: TensorLike,
        segment_ids: TensorLike,
        name: str | None = None,
        num_segments: int | None = None,
        sparse_gradient: bool = False,
    ) -> jax.Array:
        return function(data, indices, segment_ids, num_segments, name, sparse_gradient)

    function.__name__ = function_name
    function_v1.__name__ = f"sparse_{function_name}"
    function_v1.__doc__ = f"As `sparse.{function_name}`, with TensorFlow 1's order of arguments."
    function.__doc__ = f"""{plain_op.__doc__}

    A bad index or id raises if it is concrete; if it is traced, what it affects is NaN.

    Args:
        data: The table of rows.
        indices: A vector of the rows to look up.
        segment_ids: A sorted vector with an id for each index. A segment with none gives 0.
        num_segments: By default the last id plus 1. It must be given if the ids are traced.
        sparse_gradient: Whether `gradients` gives `data` its gradient as `IndexedSlices`.

    Returns:
        An array with a row for each segment.
    """
    return function, function_v1


segment_sum, segment_sum_v1 = _define_functions("segment_sum", "Sum")
segment_mean, segment_mean_v1 = _define_functions("segment_mean", "Mean")
segment_sqrt_n, segment_sqrt_n_v1 = _define_functions("segment_sqrt_n", "SqrtN")
