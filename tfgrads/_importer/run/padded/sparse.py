"""The ops that make a padded array, and those that take a sparse tensor's padded entries."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import registry
from tfgrads._importer.graph.graphs import Node
from tfgrads._importer.run.padded.arrays import Padded
from tfgrads._importer.run.padded.layout import Run

SEGMENTS = (
    "SegmentSum",
    "SegmentMean",
    "SparseSegmentSum",
    "SparseSegmentMean",
    "SparseSegmentSqrtN",
)


def _as_padded(node: Node, x: Any) -> Padded:
    return x if isinstance(x, Padded) else Padded(jnp.asarray(x), len(x), _result_of(node))


def _result_of(node: Node) -> str:
    return f"what {node.name!r}, a {node.op}, gives"


def where(node: Node, condition: Any) -> list[Padded]:
    mask = condition.filled(False) if isinstance(condition, Padded) else condition
    rows = registry.OPS["Where"](mask, size=mask.size)
    return [Padded(jnp.maximum(rows, 0), jnp.count_nonzero(mask), _result_of(node))]


def unique(node: Node, x: Any) -> list[Any]:
    own = _as_padded(node, x)
    y, idx = registry.OPS["Unique"](own.repeated(len(own.rows)), **node.attrs, size=len(own.rows))
    size = own.like(idx).filled(-1).max(initial=-1) + 1
    return [Padded(y, size, _result_of(node)), x.like(idx) if x is own else idx]


def filled_rows(node: Node, indices: Any, values: Any, shape: Any, default: Any) -> list[Any]:
    """SparseFillEmptyRows. It keeps the order within a row."""
    indices, values = (_as_padded(node, x) for x in (indices, values))
    if not isinstance(shape, np.ndarray):
        raise Padded(None, None, _result_of(node)).refusal()
    count, entries = int(shape[0]), values.repeated(len(indices.rows))
    rows = indices.like(indices.rows[:, 0]).filled(count)
    is_empty = jnp.ones(count, bool).at[rows].set(False, mode="drop")
    new = jnp.zeros((count, len(shape)), indices.rows.dtype).at[:, 0].set(jnp.arange(count))
    counts = jnp.concatenate([indices.counts, is_empty])
    order = jnp.lexsort((jnp.concatenate([rows, new[:, 0]]), ~counts))
    joined = (
        jnp.concatenate([indices.rows, new]),
        jnp.concatenate([entries, jnp.full(count, default, entries.dtype)]),
    )
    made = Padded(joined[0][order], counts.sum(), _result_of(node), spans=count)
    return [made, made.like(joined[1][order]), is_empty, made.like(None, size=None)]


def segments(node: Node, data: Any, *rest: Any) -> list[Any]:
    """Without `spans`, there is room for as many segments as entries. More than that give NaN."""
    ids = _as_padded(node, rest[-1])
    room, table = len(ids.rows), data.rows if isinstance(data, Padded) else data
    if len(rest) == 2:
        rows = registry.OPS["Gather"](table, _as_padded(node, rest[0]).repeated(room))
    else:
        rows = _as_padded(node, data).repeated(room)
    count = room if ids.spans is None else ids.spans
    if isinstance(rest[-1], np.ndarray):
        count = int(rest[-1].max(initial=-1)) + 1

    def summed(rows: jax.Array) -> jax.Array:
        return registry.OPS["UnsortedSegmentSum"](rows, ids.filled(-1), count)

    total = summed(rows)
    if not node.op.endswith("Sum"):
        sizes = jnp.maximum(summed(jnp.ones((room, *[1] * (rows.ndim - 1)), np.float32)), 1)
        total = (total / (jnp.sqrt(sizes) if node.op.endswith("N") else sizes)).astype(rows.dtype)
    known = ids.filled(0)
    size = jnp.where(ids.size > 0, known.max(initial=0) + 1, 0)
    if not jnp.issubdtype(total.dtype, jnp.inexact):
        raise Padded(None, None, _result_of(node)).refusal()
    total *= jnp.where((size <= count) & (known.min(initial=0) >= 0), 1, jnp.nan)
    is_known = ids.spans is not None or isinstance(rest[-1], np.ndarray)
    return [total if is_known else Padded(total, size, _result_of(node))]


def ctc_loss(
    node: Node, run: Run, logits: Any, indices: Any, values: Any, frames: Any
) -> Sequence[Any]:
    """The op takes an entry for padding if it lies past the last example and the last column."""
    if not isinstance(indices, Padded):
        raise values.refusal()
    past = np.array([logits.shape[1], np.iinfo(np.int32).max], np.int32)
    labels = _as_padded(node, values).repeated(len(indices.rows))
    return run(logits, indices.filled(past), labels, frames)
