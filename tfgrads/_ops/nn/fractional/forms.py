"""Fractional pooling, spelt for accelerators.

A GPU fuses gathers, so "gathers" reads each tap with one gather over both axes. A TPU copies out
each gather, so "row_loop" walks over the rows, and only ever gathers within the chip's memory.
"""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import GPU, TPU, Form
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops.nn.pooling import spans
from tfgrads._ops.nn.pooling.pallas_forms import pallas_form
from tfgrads._ops.nn.pooling.spans import Pool, Spans, State


def accelerator_forms(
    pool: Pool, is_backward: bool, shape: Sequence[int], widest: Sequence[int], overlapping: bool
) -> list[Form]:
    """For drawn regions of images of this shape. Their last four arrays are the regions' bounds."""
    if max(widest) > spans.WIDEST or max(shape[1:3]) > spans.LONGEST_AXIS:
        return []

    def call(function: Callable[..., Any], *arrays: jax.Array) -> Any:
        *images, top, bottom, left, right = arrays
        rows = Spans(top, bottom, shape[1], widest[0], overlapping)
        return function(pool, rows, Spans(left, right, shape[2], widest[1], overlapping), *images)

    gathers = _spread_by_gathers if is_backward else _pool_by_gathers
    row_loop = _spread_by_rows if is_backward else _pool_by_rows
    return [
        pallas_form("spread" if is_backward else "pool", shape, call),
        Form("row_loop", [TPU], functools.partial(call, row_loop)),
        Form("gathers", [GPU], functools.partial(call, gathers)),
    ]


def _take(x: jax.Array, positions: jax.Array, axis: int) -> jax.Array:
    index = (slice(None),) * axis + (positions,)
    return x.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _pixels(x: jax.Array, rows: jax.Array, columns: jax.Array) -> jax.Array:
    taken = _take(jax.lax.collapse(x, 1, 3), (rows[:, None] * x.shape[2] + columns).ravel(), 1)
    return taken.reshape(x.shape[0], len(rows), len(columns), x.shape[3])


def _down(vector: jax.Array) -> jax.Array:
    return vector[None, :, None, None]


def _across(vector: jax.Array) -> jax.Array:
    return vector[None, None, :, None]


def _pool_by_gathers(pool: Pool, rows: Spans, columns: Spans, x: jax.Array) -> list[jax.Array]:
    def term(i: int, j: int) -> State:
        column = jnp.where(_down(row_offsets[i]) < 0, -1, _across(column_offsets[j]))
        return pool.in_row(pool.term(_pixels(x, row_taps[i], column_taps[j]), column), i)

    (row_taps, row_offsets), (column_taps, column_offsets) = rows.taps(), columns.taps()
    state = spans.folded(pool, itertools.starmap(term, np.ndindex(rows.widest, columns.widest)))
    y, *winners = pool.results(state, _down(rows.widths) * _across(columns.widths))
    # Stored, or XLA finds them anew at each use. Half a byte holds a winner of a small region, but
    # with an odd number of channels it would be written with atomics.
    is_packed = rows.widest * columns.widest <= 16 and x.shape[3] % 4 == 0
    narrow = jnp.uint4 if is_packed else np.uint8
    winners = [jax.lax.optimization_barrier(w.astype(narrow)).astype(w.dtype) for w in winners]
    return [y.astype(x.dtype), *winners]


def _spread_by_gathers(pool: Pool, rows: Spans, columns: Spans, *pooled: jax.Array) -> jax.Array:
    shares = [
        pool.share(
            tuple(_pixels(y, row.window, column.window) for y in pooled),
            _down(row.offset),
            _across(column.offset),
            _down(row.width) * _across(column.width),
        )
        for row, column in itertools.product(rows.covering(), columns.covering())
    ]
    return sum(shares[1:], shares[0]).astype(pooled[0].dtype)


def _at(x: jax.Array, i: jax.Array) -> jax.Array:
    return jax.lax.dynamic_index_in_dim(x, i, 0, False, allow_negative_indices=False)


def _put(x: jax.Array, row: jax.Array, i: jax.Array) -> jax.Array:
    return jax.lax.dynamic_update_index_in_dim(
        x, row.astype(x.dtype), i, 0, allow_negative_indices=False
    )


def _along_row(vector: jax.Array) -> jax.Array:
    return vector[:, None, None]


def _over_rows(step: Callable[[jax.Array, Any], Any], count: int, first: Any) -> Any:
    return jax.lax.fori_loop(np.int32(0), np.int32(count), step, first)


def _pool_by_rows(pool: Pool, rows: Spans, columns: Spans, x: jax.Array) -> list[jax.Array]:
    order = spans.stored_order(x.shape)
    x = x.transpose(order)
    covers, (taps, offsets) = rows.covering(), columns.taps()
    own, shared = covers[0], spans.shared_offsets(covers)

    def step(i: jax.Array, carry: tuple[State, list[jax.Array]]) -> tuple[State, list[jax.Array]]:
        h = rows.size - 1 - i
        values = _take(_at(x, h), taps, 0)
        line = spans.folded(pool, map(pool.term, values, map(_along_row, offsets)))
        state, below = spans.row_step(pool, line, carry[0], own.offset[h], shared[h])
        results = pool.results(state, own.width[h] * _along_row(columns.widths))
        return below, [_put(y, row, own.window[h]) for y, row in zip(carry[1], results)]

    shape = (rows.count, columns.count, *x.shape[2:])
    blank = [jax.lax.empty(shape, dtype) for dtype in pool.result_dtypes(x.dtype)]
    _, results = _over_rows(step, rows.size, (pool.nothing(shape[1:], x.dtype), blank))
    return [y.transpose(np.argsort(order)) for y in results]


def _spread_by_rows(pool: Pool, rows: Spans, columns: Spans, *pooled: jax.Array) -> jax.Array:
    order = spans.stored_order(pooled[0].shape)
    pooled = tuple(y.transpose(order) for y in pooled)
    own, covers = rows.covering()[0], columns.covering()
    windows = jnp.stack([cover.window for cover in covers])

    def step(h: jax.Array, carry: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        taken = [_take(_at(y, own.window[h]), windows, 0) for y in pooled]

        def line(offset: jax.Array) -> jax.Array:
            shares = [
                pool.share(values, offset, _along_row(c.offset), own.width[h] * _along_row(c.width))
                for c, values in zip(covers, zip(*taken))
            ]
            return sum(shares[1:], shares[0])

        from_above, result = carry
        if not rows.overlapping:
            return from_above, _put(result, line(own.offset[h]), h)
        row = line(own.offset[h]) + jnp.where(own.offset[h] == 0, from_above, 0)
        return line(own.offset[h] + 1), _put(result, row, h)

    blank = jax.lax.empty((rows.size, columns.size, *pooled[0].shape[2:]), pooled[0].dtype)
    nothing = jnp.zeros(blank.shape[1:], accumulator(blank.dtype))
    return _over_rows(step, rows.size, (nothing, blank))[1].transpose(np.argsort(order))
