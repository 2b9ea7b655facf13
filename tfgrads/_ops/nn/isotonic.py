"""Isotonic regression: the nearest monotone sequence, found by pooling adjacent violators."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of, one_step
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.dtypes import FLOATS, jax_dtype
from tfgrads._ops._common.numerics import accumulator, widened

# A pool is a run of entries that share one fitted value. It is held as three numbers along a last
# axis: their sum, what rounding has lost from that sum, and their count.


def _mean(pool: jax.Array) -> jax.Array:
    return (pool[..., 0] + pool[..., 1]) / pool[..., 2]


def _merged(a: jax.Array, b: jax.Array) -> jax.Array:
    total = a[0] + b[0]
    from_b = total - a[0]
    lost = (a[0] - (total - from_b)) + (b[0] - from_b)
    return jnp.stack([total, a[1] + b[1] + jnp.where(jnp.isfinite(lost), lost, 0), a[2] + b[2]])


def _pools(row: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A stack of the row's pools, from the left, and the position of its top."""
    singles = jnp.where(
        np.array([True, False, False]), row[:, None], np.array([0, 0, 1], row.dtype)
    )

    def step(_: int, state: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        """Merges the current pool into the one before if it is higher, or else opens the next."""
        stack, top, current, read = state
        stack = jax.lax.dynamic_update_index_in_dim(stack, current, top, 0)
        before = jax.lax.dynamic_index_in_dim(stack, jnp.maximum(top - 1, 0), keepdims=False)
        merge = (top > 0) & (_mean(before) < _mean(current))
        advance = ~merge & (read < row.size)
        following = jax.lax.dynamic_index_in_dim(singles, read, keepdims=False)
        current = jnp.where(merge, _merged(before, current), jnp.where(advance, following, current))
        return stack, top + advance - merge, current, read + advance

    zero = jnp.zeros_like(row[0], np.int32)
    # Each entry opens one pool, and each pool merges at most once.
    return jax.lax.fori_loop(0, 2 * row.size - 1, step, (singles, zero, singles[0], zero + 1))[:2]


def _fit(row: jax.Array) -> tuple[jax.Array, jax.Array]:
    huge = jnp.max(jnp.abs(row), where=jnp.isfinite(row), initial=0) > 2.0**96
    scale = jnp.where(huge, 2.0**-32, 1).astype(row.dtype)  # Keeps the sums in range.
    stack, top = _pools(row * scale)
    positions = jnp.arange(row.size, dtype=np.int32)
    counts = jnp.where(positions <= top, stack[:, 2], 1).astype(np.int32)
    starts = jnp.zeros_like(counts).at[jnp.cumsum(counts)].set(1, mode="drop")
    segments = jnp.cumsum(starts, dtype=np.int32)
    return _mean(stack)[segments] / scale, segments


def _segment_means(row: jax.Array, segments: jax.Array) -> jax.Array:
    def pooled(x: jax.Array) -> jax.Array:
        return jnp.zeros_like(x).at[segments].add(x, indices_are_sorted=True)[segments]

    counts = pooled(jnp.ones_like(segments)).astype(row.dtype)
    rough = pooled(row / counts)
    return rough + pooled(row - rough) / counts  # A scatter sums in order, and so drifts.


def _by_row(function: Callable[..., Any], *arrays: jax.Array) -> Any:
    for _ in range(arrays[0].ndim - 1):
        function = jax.vmap(function)
    return function(*arrays)


@builtin_op("IsotonicRegression", outputs=("output", "segments"))
def isotonic_regression_op(
    input: jax.Array, *, output_dtype: Any = np.float32
) -> tuple[jax.Array, jax.Array]:
    """The non-increasing sequence nearest to each row in least squares, and its segments.

    `segments` numbers the runs of entries that were averaged together, from 0 in each row.
    """
    checks.real("input", input)
    checks.min_rank("input", input, 1)
    dtype = jax_dtype("output_dtype", output_dtype, *FLOATS)
    if input.size == 0:
        return input.astype(dtype), input.astype(np.int32)
    output, segments = _by_row(_fit, input.astype(jnp.promote_types(input, accumulator(dtype))))
    return output.astype(dtype), segments


@gradient_of("IsotonicRegression")
def _isotonic_regression_gradient(op: Operation, grad: jax.Array, _: None) -> jax.Array:
    return _by_row(_segment_means, widened(grad), op.outputs[1]) if grad.size != 0 else grad


@functools.partial(jax.jit, static_argnums=(1, 2))
@one_step
def _isotonic_regression(x: jax.Array, decreasing: bool, axis: int) -> tuple[jax.Array, jax.Array]:
    if jnp.issubdtype(x.dtype, jnp.integer):
        x = x.astype(jax.dtypes.canonicalize_dtype(np.float32 if x.itemsize < 4 else np.float64))
    rows = jnp.moveaxis(x if decreasing else -x, axis, -1)
    output, segments = isotonic_regression_op(rows, output_dtype=x.dtype)
    output = output if decreasing else -output
    return jnp.moveaxis(output, -1, axis), jnp.moveaxis(segments, -1, axis)


@checks.public
def isotonic_regression(
    inputs: TensorLike, decreasing: bool = True, axis: int = -1
) -> tuple[jax.Array, jax.Array]:
    """The monotone sequence nearest to `inputs` in least squares, along an axis.

    Args:
        inputs: Floats or integers. Integers give a float result.
        decreasing: Whether the result never rises; if False, it never falls.
        axis: The axis along which it is monotone.

    Returns:
        The fit, and int32 segments that number the runs of entries which were averaged together.
    """
    x = as_array("inputs", inputs)
    checks.real("inputs", x)
    checks.flags(decreasing=decreasing)
    axis = checks.axis("axis", freeze("axis", axis), x.ndim)
    return _isotonic_regression(x, bool(decreasing), axis)
