"""Pooling as two Pallas kernels for TPUs, which move each array once. Imported only to run one.

An image is viewed as XLA stores it round a convolution, with the height and width first. A pixel
is then a slab of whole vector registers, and a traced position is only an address. The grid walks
over the rows of the input. A block is fetched or written back only when its index changes.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.experimental import pallas as pl
from jax.experimental.pallas import tpu as pltpu

from tfgrads._ops.nn.pooling import spans
from tfgrads._ops.nn.pooling.pallas_forms import ROW_BYTES, SLAB, memory_for
from tfgrads._ops.nn.pooling.spans import Maximum, Pool, Spans, State

Table = dict[str, Any]  # Integer vectors by name, which the kernel reads as scalars.


def pool(
    pool: Pool, rows: Spans, columns: Spans, x: jax.Array, *, interpret: bool
) -> list[jax.Array]:
    order, dtypes, pool = (
        spans.stored_order(x.shape),
        pool.result_dtypes(x.dtype),
        _in_32_bits(pool),
    )
    covers, (taps, offsets) = rows.covering(), columns.taps()
    table = covers[0]._asdict() | {"shared": spans.shared_offsets(covers)}
    table |= {"taps": taps, "offsets": offsets, "widths": columns.widths}
    kept = len(dtypes)

    def kernel(table: Table, h: jax.Array, x: Any, *refs: Any) -> None:
        outputs, carried, slab = refs[:kept], refs[kept:], x.shape[1:]

        @pl.when(h == rows.size - 1)
        def _() -> None:
            for ref, blank in zip(carried, pool.nothing(carried[0].shape, np.float32)):
                ref[...] = blank

        @pl.loop(np.int32(0), np.int32(columns.count))
        def _(j: jax.Array) -> None:
            places = [k * columns.count + j for k in range(columns.widest)]
            terms = (pool.term(_read(x, table["taps"][at]), table["offsets"][at]) for at in places)
            below = tuple(ref[j] for ref in carried)
            line = spans.folded(pool, terms)
            state, below = spans.row_step(pool, line, below, table["offset"][h], table["shared"][h])
            area = jnp.full(slab, table["width"][h] * table["widths"][j])
            for ref, value in zip((*outputs, *carried), (*pool.results(state, area), *below)):
                ref[j] = value.astype(ref.dtype)

    x = x.transpose(order)
    shape = (rows.count, columns.count, *x.shape[2:])
    stored = [_stored(dtype, rows, columns) for dtype in dtypes]
    results = _call(
        kernel,
        table,
        [x],
        [jax.ShapeDtypeStruct(shape, dtype) for dtype in stored],
        carried=(columns.count, (np.float32, np.int32)[:kept]),
        is_forward=True,
        interpret=interpret,
    )
    return [y.astype(dtype).transpose(np.argsort(order)) for y, dtype in zip(results, dtypes)]


def spread(
    pool: Pool, rows: Spans, columns: Spans, *pooled: jax.Array, interpret: bool
) -> jax.Array:
    order, pool, covers = spans.stored_order(pooled[0].shape), _in_32_bits(pool), columns.covering()
    table = rows.covering()[0]._asdict()
    table |= {f"{name} {i}": v for i, c in enumerate(covers) for name, v in c._asdict().items()}

    def kernel(table: Table, h: jax.Array, *refs: Any) -> None:
        *inputs, result, from_above = refs
        offset = table["offset"][h]

        @pl.loop(np.int32(0), np.int32(columns.size))
        def _(w: jax.Array) -> None:
            def share(i: int, offset: jax.Array) -> jax.Array:
                values: State = tuple(_read(ref, table[f"window {i}"][w]) for ref in inputs)
                area = jnp.full(result.shape[1:], table["width"][h] * table[f"width {i}"][w])
                return pool.share(values, offset, table[f"offset {i}"][w], area)

            def pixel(offset: jax.Array) -> jax.Array:
                return sum((share(i, offset) for i in range(1, len(covers))), share(0, offset))

            total = pixel(offset)
            if rows.overlapping:
                total += jnp.where((offset == 0) & (h > 0), from_above[w], 0)
                from_above[w] = pixel(offset + 1)
            result[w] = total.astype(result.dtype)

    inputs = [y.transpose(order).astype(_stored(y.dtype, rows, columns)) for y in pooled]
    shape = (rows.size, columns.size, *inputs[0].shape[2:])
    [result] = _call(
        kernel,
        table,
        inputs,
        [jax.ShapeDtypeStruct(shape, inputs[0].dtype)],
        carried=(columns.size, [np.float32]),
        is_forward=False,
        interpret=interpret,
    )
    return result.transpose(np.argsort(order))


def _in_32_bits(pool: Pool) -> Pool:
    """A v5e has no narrower arithmetic."""
    return dataclasses.replace(pool, code_dtype=np.int32) if isinstance(pool, Maximum) else pool


def _read(ref: Any, position: jax.Array) -> jax.Array:
    is_float = jnp.issubdtype(ref.dtype, jnp.floating)
    return ref[position].astype(np.float32 if is_float else np.int32)


def _stored(dtype: Any, rows: Spans, columns: Spans) -> Any:
    """Half a byte holds a winner of a small window."""
    return jnp.uint4 if dtype == np.uint8 and rows.widest * columns.widest <= 16 else dtype


def _call(
    kernel: Callable[..., None],
    table: Table,
    inputs: Sequence[Any],
    outputs: Sequence[Any],
    *,
    carried: tuple[int, Sequence[Any]],
    is_forward: bool,
    interpret: bool,
) -> Sequence[jax.Array]:
    """Calls `kernel(table, row, *inputs, *outputs, *carried rows)` for each slab of each row.

    The forward pass goes from the last row to the first.
    """
    height, width, *tile = (inputs if is_forward else outputs)[0].shape
    sublanes, lanes = map(min, tile, SLAB)
    while 2 * sublanes <= tile[0] and 4 * width * 2 * sublanes * lanes <= ROW_BYTES // 2:
        sublanes *= 2

    def row(step: jax.Array) -> jax.Array:
        return height - 1 - step if is_forward else step

    def block(array: Any, is_pooled: bool) -> pl.BlockSpec:
        def index(i: Any, j: Any, step: Any, *refs: Any) -> tuple[Any, ...]:
            return dict(zip(table, refs))["window"][row(step)] if is_pooled else row(step), 0, i, j

        return pl.BlockSpec((None, array.shape[1], sublanes, lanes), index)

    def body(*refs: Any) -> None:
        kernel(dict(zip(table, refs)), row(pl.program_id(2)), *refs[len(table) :])

    varying = jax.typeof(inputs[0]).manual_axis_type
    moved = sum(x.size * x.dtype.itemsize for x in (*inputs, *outputs))
    return pl.pallas_call(
        body,
        [jax.ShapeDtypeStruct(y.shape, y.dtype, manual_axis_type=varying) for y in outputs],
        grid_spec=pltpu.PrefetchScalarGridSpec(
            num_scalar_prefetch=len(table),
            grid=(pl.cdiv(tile[0], sublanes), pl.cdiv(tile[1], lanes), height),
            in_specs=[block(x, not is_forward) for x in inputs],
            out_specs=[block(y, is_forward) for y in outputs],
            scratch_shapes=[pltpu.VMEM((carried[0], sublanes, lanes), t) for t in carried[1]],
        ),
        compiler_params=pltpu.CompilerParams(
            dimension_semantics=("parallel", "parallel", "arbitrary"),
            vmem_limit_bytes=memory_for(4 * width * max(sublanes, SLAB[0]) * SLAB[1]),
        ),
        cost_estimate=pl.CostEstimate(flops=0, transcendentals=0, bytes_accessed=moved),
        interpret=interpret,
        name="tfgrads_pool" if is_forward else "tfgrads_pool_backward",
    )(*(vector.astype(np.int32).ravel() for vector in table.values()), *inputs)
