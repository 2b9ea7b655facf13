"""Fractional max and average pooling (Graham, arXiv 1412.6071), with their gradients."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from tfgrads._core import Operation, WithSaved, builtin_op, gradient_of, saved_by, taking
from tfgrads._core.arguments import checks, freeze, shape_of
from tfgrads._core.op import transposes
from tfgrads._ops.nn.fractional import arguments as shared, regions as pooling_regions
from tfgrads._ops.nn.fractional.regions import Regions


class _Draw(NamedTuple):
    pooling_ratio: Sequence[float]
    pseudo_random: bool = False
    overlapping: bool = False
    deterministic: bool = False
    seed: int = 0
    seed2: int = 0
    key: jax.Array | None = None


@builtin_op("FractionalMaxPool", outputs=shared.OUTPUTS, prepare=shared.supply_key, random=True)
@taking(_Draw)
def fractional_max_pool_op(value: jax.Array, **attrs: Any) -> WithSaved:
    """The maximum of each random region, and the regions' bounds; see `nn.fractional_max_pool`."""
    regions, rows, columns = shared.draw_regions(value, **attrs)
    output, winners = pooling_regions.maxima(regions, value, regions.bounds(rows, columns))
    return WithSaved((output, rows, columns), [winners])


@gradient_of("FractionalMaxPool")
def _max_pool_gradient(op: Operation, grad: jax.Array, *_: None) -> jax.Array:
    return _to_winners(grad, *saved_by(op), *op.outputs[1:], regions=_regions_of(op))


def _regions_of(op: Operation) -> Regions:
    _, rows, columns = op.outputs
    return shared.drawn_regions(op.inputs[0], rows, columns, op.attrs["overlapping"])


@builtin_op(
    "FractionalMaxPoolGrad",
    own_dtype=shared.SEQUENCES,
    prepare=lambda arguments: shared.check_concrete_sequences(
        arguments, shape_of(arguments["orig_input"])
    ),
    linear_in=["out_backprop"],
)
def _max_pool_grad(
    orig_input: jax.Array,
    orig_output: jax.Array,
    out_backprop: jax.Array,
    row_pooling_sequence: jax.Array,
    col_pooling_sequence: jax.Array,
    *,
    overlapping: bool = False,
) -> WithSaved:
    """Sends each entry of `out_backprop` to the first maximum of its region in `orig_input`."""
    sequences = row_pooling_sequence, col_pooling_sequence
    checks.rank("orig_input", orig_input, 4)
    regions = shared.given_regions(orig_input.shape, out_backprop, *sequences, overlapping)
    checks.shape("orig_output", orig_output, out_backprop.shape, "like out_backprop")
    checks.same_dtype(orig_input=orig_input, orig_output=orig_output, out_backprop=out_backprop)
    bounds = regions.bounds(*sequences)
    _, winners = pooling_regions.maxima(regions, orig_input, bounds)
    return WithSaved(pooling_regions.to_winners(regions, out_backprop, winners, bounds), [winners])


@gradient_of("FractionalMaxPoolGrad")
def _max_pool_grad_gradient(op: Operation, grad: jax.Array) -> tuple[Any, ...]:
    regions = Regions(grad.shape[1:3], bool(op.attrs["overlapping"]))
    return None, None, _at_winners(grad, *saved_by(op), *op.inputs[3:], regions=regions), None, None


@builtin_op("_FractionalToWinners", listed=False)
def _to_winners(
    x: jax.Array, winners: jax.Array, rows: jax.Array, columns: jax.Array, *, regions: Regions
) -> jax.Array:
    return pooling_regions.to_winners(regions, x, winners, regions.bounds(rows, columns))


@builtin_op("_FractionalAtWinners", listed=False)
def _at_winners(
    x: jax.Array, winners: jax.Array, rows: jax.Array, columns: jax.Array, *, regions: Regions
) -> jax.Array:
    return pooling_regions.at_winners(regions, x, winners, regions.bounds(rows, columns))


@builtin_op(
    "FractionalAvgPool",
    outputs=shared.OUTPUTS,
    prepare=shared.supply_key,
    linear_in=["value"],
    random=True,
)
@taking(_Draw)
def fractional_avg_pool_op(
    value: jax.Array, **attrs: Any
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The average of each random region, and the regions' bounds; see `nn.fractional_avg_pool`."""
    regions, rows, columns = shared.draw_regions(value, **attrs)
    return pooling_regions.averages(regions, value, regions.bounds(rows, columns)), rows, columns


@gradient_of("FractionalAvgPool")
def _avg_pool_gradient(op: Operation, grad: jax.Array, *_: None) -> jax.Array:
    return _spread(grad, *op.outputs[1:], regions=_regions_of(op))


@builtin_op(
    "FractionalAvgPoolGrad",
    static_inputs=("orig_input_tensor_shape",),
    own_dtype=shared.SEQUENCES,
    prepare=lambda arguments: shared.check_concrete_sequences(
        arguments, freeze("orig_input_tensor_shape", arguments["orig_input_tensor_shape"])
    ),
    linear_in=["out_backprop"],
)
def _avg_pool_grad(
    orig_input_tensor_shape: tuple[int, ...],
    out_backprop: jax.Array,
    row_pooling_sequence: jax.Array,
    col_pooling_sequence: jax.Array,
    *,
    overlapping: bool = False,
) -> jax.Array:
    """Shares each entry of `out_backprop` evenly over its region. Integers truncate toward zero."""
    shape, sequences = orig_input_tensor_shape, (row_pooling_sequence, col_pooling_sequence)
    if not isinstance(shape, tuple) or len(shape) != 4:
        raise checks.BadValue(f"orig_input_tensor_shape must have 4 entries, got {shape!r}.")
    for size in shape[1:]:  # The batch may be symbolic.
        checks.whole_number("orig_input_tensor_shape", size, least=0)
    regions = shared.given_regions(shape, out_backprop, *sequences, overlapping)
    return pooling_regions.spread_averages(regions, out_backprop, regions.bounds(*sequences))


@gradient_of("FractionalAvgPoolGrad")
def _avg_pool_grad_gradient(op: Operation, grad: jax.Array) -> tuple[Any, ...]:
    regions = Regions(grad.shape[1:3], bool(op.attrs["overlapping"]))
    return None, _average(grad, *op.inputs[2:], regions=regions), None, None


@builtin_op("_FractionalSpread", listed=False)
def _spread(x: jax.Array, rows: jax.Array, columns: jax.Array, *, regions: Regions) -> jax.Array:
    return pooling_regions.spread_averages(regions, x, regions.bounds(rows, columns))


@builtin_op("_FractionalAverage", listed=False)
def _average(x: jax.Array, rows: jax.Array, columns: jax.Array, *, regions: Regions) -> jax.Array:
    return pooling_regions.averages(regions, x, regions.bounds(rows, columns))


transposes(_to_winners, _at_winners)
transposes(_spread, _average)
