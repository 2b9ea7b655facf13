"""Putting values into bins, and counting them there."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks, freeze
from tfgrads._jax.tracing import has_gradient
from tfgrads._ops._common.data_sizes import counted
from tfgrads._ops._common.dtypes import index_dtype, jax_dtype, numeric_dtype
from tfgrads._ops._common.indexing import as_indices, nan_unless
from tfgrads._ops._common.numerics import shrink_factor, split, widened
from tfgrads._ops._common.shapes import integer
from tfgrads._ops.math.segments.arithmetic import Segments, checked_count


def _check_not_negative(argument: str, arguments: dict[str, Any]) -> None:
    values = checks.concrete(arguments[argument])
    if values is not None and values.dtype.kind == "i" and values.min(initial=0) < 0:
        raise checks.BadValue(f"{argument} must not be negative, got {values.min()}.")


def _totals(argument: str, bins: jax.Array, size: Any, weights: jax.Array, by_row: bool) -> Any:
    """The sum of the weights in each bin. A negative bin is a mistake, which gives NaN."""
    bins, size = as_indices(argument, bins), checked_count("size", size)
    checks.numeric("weights", weights)
    if weights.size == 0 and bins.size:  # A float would stop counting at 2²⁴.
        counts = _totals(argument, bins, size, jnp.ones_like(bins, index_dtype()), by_row)
        return nan_unless(
            not has_gradient(weights) or (bins >= 0).all(), counts.astype(weights.dtype)
        )
    weights = weights if weights.size else weights.reshape(bins.shape)
    checks.shape("weights", weights, bins.shape, f"like {argument}, or be empty")

    def totals(bins: jax.Array, weights: jax.Array) -> jax.Array:
        ids = jnp.where(bins < 0, size, jnp.where(bins < size, bins.astype(index_dtype()), -1))
        return Segments(ids.ravel(), size).total(weights.ravel()).astype(weights.dtype)

    return (jax.vmap(totals) if by_row else totals)(bins, weights)


def _bincount_op(op_type: str, bins: str) -> Any:
    prepare = functools.partial(_check_not_negative, bins)
    return builtin_op(
        op_type, static_inputs=("size",), own_dtype=(bins,), prepare=prepare, gradient="derived"
    )


@_bincount_op("Bincount", "arr")
def _bincount(arr: jax.Array, size: int, weights: jax.Array) -> jax.Array:
    """The sum of the weights of each integer below `size`. Empty weights stand for ones."""
    return _totals("arr", arr, size, weights, by_row=False)


@_bincount_op("DenseBincount", "input")
def _dense_bincount(
    input: jax.Array, size: int, weights: jax.Array, *, binary_output: bool = False
) -> jax.Array:
    """As Bincount, for a vector or each row of a matrix. `binary_output` gives 1 for any count."""
    checks.flags(binary_output=binary_output)
    if input.ndim > 2:
        raise checks.BadValue(f"input must have rank 2 or less, got shape {input.shape}.")
    if not binary_output:
        return _totals("input", input, size, weights, input.ndim == 2)
    counts = _totals("input", input, size, jnp.zeros(0, np.float32), input.ndim == 2)
    return jnp.minimum(counts, 1).astype(weights.dtype)


@checks.public
def bincount(
    arr: TensorLike,
    weights: TensorLike | None = None,
    minlength: int | None = None,
    maxlength: int | None = None,
    dtype: Any = np.int32,
    name: str | None = None,
    axis: int | None = None,
    binary_output: bool = False,
) -> jax.Array:
    """How often each integer occurs in `arr`, or the sum of its weights.

    Args:
        arr: Integers. A negative one raises if it is concrete. If it is traced, it makes a float
            result NaN, and an integer result leaves it out.
        weights: Of the shape of `arr`. They give the result its dtype.
        minlength: The least number of bins. By default there are `arr.max() + 1`.
        maxlength: The most; larger integers are left out. If `arr` is traced, it must be equal to
            `minlength`.
        dtype: That of the counts, without weights.
        axis: None or 0 counts the whole array, and -1 each row of a matrix.
        binary_output: Gives 1 for any count above 0.

    Returns:
        A vector with an entry for each bin, or such a row for each row of `arr`.
    """
    bins, axis_given = as_indices("arr", as_array("arr", arr)), freeze("axis", axis)
    checks.one_of("axis", axis_given, (None, 0, -1))
    _check_not_negative("arr", {"arr": arr})
    if weights is not None and binary_output:
        raise checks.BadValue("give weights or binary_output, not both.")
    least = 0 if minlength is None else integer("minlength", minlength, least=0)
    most = None if maxlength is None else integer("maxlength", maxlength, least=0)
    size = most
    if most is None or least < most:
        largest = counted(lambda arr: np.max(arr) if np.size(arr) else -1, arr)
        if largest is None:
            raise checks.BadType(
                "the number of bins depends on arr, which is traced. "
                "Pass that number as both minlength and maxlength."
            )
        size = max(largest + 1, least) if most is None else min(max(largest + 1, least), most)
    if weights is None:
        amounts = jnp.zeros(0, numeric_dtype("dtype", dtype))
    else:
        checks.shape("weights", amounts := as_array("weights", weights), bins.shape, "like arr")
    if axis_given != -1:
        bins, amounts = bins.ravel(), amounts.ravel()
    return _dense_bincount(bins, size, amounts, binary_output=binary_output)


def bincount_v1(
    arr: TensorLike,
    weights: TensorLike | None = None,
    minlength: int | None = None,
    maxlength: int | None = None,
    dtype: Any = np.int32,
) -> jax.Array:
    """As `math.bincount`, with TensorFlow 1's arguments."""
    return bincount(arr, weights, minlength, maxlength, dtype)


def _check_histogram(arguments: dict[str, Any]) -> None:
    values, ends = (checks.concrete(arguments[name]) for name in ("values", "value_range"))
    if values is not None and (values != values).any():
        raise checks.BadValue("values must not hold NaN.")
    if ends is not None and ends.shape == (2,) and not -np.inf < ends[0] < ends[1] < np.inf:
        raise checks.BadValue(f"value_range must be finite and increasing, got {ends}.")


def _product_difference(a: Any, b: Any, c: Any, d: Any) -> jax.Array:
    """a b - c d from exact partial products, so that its sign holds where the two nearly cancel."""
    (a1, a2), (b1, b2), (c1, c2), (d1, d2) = map(split, (a, b, c, d))
    return (a1 * b1 - c1 * d1) + (a1 * b2 - c1 * d2) + (a2 * b1 - c2 * d1) + (a2 * b2 - c2 * d2)


@builtin_op(
    "HistogramFixedWidth", static_inputs=("nbins",), prepare=_check_histogram, gradient="none"
)
def _histogram(
    values: jax.Array, value_range: jax.Array, nbins: int, *, dtype: Any = np.int32
) -> jax.Array:
    """How many values lie in each of `nbins` equal parts of `value_range`."""
    checks.real("values", values)
    checks.same_dtype(values=values, value_range=value_range)
    checks.shape("value_range", value_range, (2,), "a lower and an upper end")
    nbins = checked_count("nbins", integer("nbins", nbins, least=1))
    x = jnp.clip(widened(values).ravel(), *widened(value_range))
    is_whole, bits = jnp.issubdtype(values.dtype, jnp.integer), 8 * values.dtype.itemsize
    if is_whole:  # Unsigned, a difference cannot overflow.
        low, high = value_range
        exact = [(y - low).astype(f"uint{bits}") for y in (x, high)]
        offsets, width = (y.astype(float) for y in exact)
    else:
        scale = shrink_factor(jnp.abs(widened(value_range)).max())
        low, high = widened(value_range) * scale
        offsets, width = x * scale - low, high - low
    edge = jnp.round(offsets / width * nbins)  # The nearest. A quotient cannot tell on which side.
    past = _product_difference(offsets, jnp.asarray(nbins, edge.dtype), edge, width)
    if is_whole and bits >= 32:  # Floats round these. A small difference survives wrapping round.
        wrapped = exact[0] * nbins - edge.astype(exact[0].dtype) * exact[1]
        signed = wrapped.astype(f"int{bits}").astype(past.dtype)
        past = jnp.where(jnp.abs(past) < 2.0 ** (bits - 2), signed, past)
    bins = jnp.minimum((edge - (past < 0)).astype(np.int32), nbins - 1)
    ones = jnp.ones(bins.shape, jax_dtype("dtype", dtype, "int32", "int64"))
    return Segments(jnp.where(jnp.isnan(edge) | ~(low < high), -1, bins), nbins).total(ones)


def histogram_fixed_width(
    values: TensorLike,
    value_range: TensorLike,
    nbins: int = 100,
    dtype: Any = np.int32,
    name: str | None = None,
) -> jax.Array:
    """How many values lie in each of `nbins` equal parts of `value_range`.

    Values outside it count in the first or the last. A NaN, or a range that does not increase,
    raises if it is concrete; if it is traced, the NaN or every value is left out.

    Args:
        values: Real numbers of any shape.
        value_range: The lower and the upper end.
        nbins: The concrete number of parts.
        dtype: The integer dtype of the counts.

    Returns:
        A vector of `nbins` counts.
    """
    return _histogram(values, value_range, nbins, dtype=dtype, name=name)


@builtin_op("Bucketize", gradient="none")
def _bucketize(input: jax.Array, *, boundaries: Sequence[float]) -> jax.Array:
    """For each value, how many of the sorted float32 `boundaries` are not above it."""
    checks.real("input", input)
    if not isinstance(boundaries, tuple):
        raise checks.BadType(f"boundaries must be a list of numbers, got {boundaries!r}.")
    for boundary in boundaries:
        checks.number("each entry of boundaries", boundary)
    if list(boundaries) != sorted(boundaries):
        raise checks.BadValue(f"boundaries must be sorted, got {list(boundaries)}.")
    edges = np.array(boundaries, np.float32)
    return jnp.searchsorted(edges, input, side="right").astype(np.int32)


def _places(rows: jax.Array, values: jax.Array, side: str, out_type: Any) -> jax.Array:
    checks.real("sorted_inputs", rows)
    checks.same_dtype(sorted_inputs=rows, values=values)
    checks.rank("sorted_inputs", rows, 2)
    checks.rank("values", values, 2)
    checks.shape("values", values, (rows.shape[0], values.shape[1]), "a row for each sorted one")
    places = jax.vmap(functools.partial(jnp.searchsorted, side=side))(rows, values)
    return places.astype(jax_dtype("out_type", out_type, "int32", "int64"))


@builtin_op("LowerBound", gradient="none")
def _lower(sorted_inputs: jax.Array, values: jax.Array, *, out_type: Any = np.int32) -> jax.Array:
    """For each value, how many entries in its row of `sorted_inputs` are below it."""
    return _places(sorted_inputs, values, "left", out_type)


@builtin_op("UpperBound", gradient="none")
def _upper(sorted_inputs: jax.Array, values: jax.Array, *, out_type: Any = np.int32) -> jax.Array:
    """For each value, how many entries in its row of `sorted_inputs` are not above it."""
    return _places(sorted_inputs, values, "right", out_type)


@checks.public
def searchsorted(
    sorted_sequence: TensorLike,
    values: TensorLike,
    side: str = "left",
    out_type: Any = np.int32,
    name: str | None = None,
) -> jax.Array:
    """Where each value would go in a sorted sequence, to keep it sorted. NaN is the largest value.

    Args:
        sorted_sequence: Ascending along its last axis. The other axes are a batch.
        values: The values to place, with the same batch axes.
        side: "left" goes before any equal entries, and "right" after them.
        out_type: The dtype of the positions, int32 or int64.

    Returns:
        Positions, in the shape of `values`.
    """
    checks.one_of("side", side, ("left", "right"))
    rows, sought = as_arrays(sorted_sequence=sorted_sequence, values=values)
    checks.min_rank("sorted_sequence", rows, 1)
    checks.min_rank("values", sought, 1)
    batch = math.prod(rows.shape[:-1])
    if math.prod(sought.shape[:-1]) != batch:
        raise checks.BadValue(
            f"values must have the batch of sorted_sequence, {rows.shape[:-1]}, got {sought.shape}."
        )
    flat = (x.reshape(batch, x.shape[-1]) for x in (rows, sought))
    return (_lower if side == "left" else _upper)(*flat, out_type=out_type).reshape(sought.shape)
