"""Chooses how an op runs on padded arrays. Any that is not named here refuses them."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._importer.graph.graphs import Node
from tfgrads._importer.graph.nodes import flat
from tfgrads._importer.run.padded import layout, rowwise, sparse
from tfgrads._importer.run.padded.arrays import Measure, Padded
from tfgrads._importer.run.padded.layout import Run
from tfgrads._jax import tracing

# The argument whose values decide the length of the result.
_DECIDERS = {"Where": 0, "Unique": 0, "SparseFillEmptyRows": 0} | dict.fromkeys(sparse.SEGMENTS, -1)
_GATHERS = ("Gather", "GatherV2", "GatherNd", "ResourceGather")


def is_needed(node: Node, arguments: Sequence[Any]) -> bool:
    if any(isinstance(x, Padded) for x in flat(arguments)):
        return True
    decider: Any = arguments[_DECIDERS[node.op]] if node.op in _DECIDERS else None
    return tracing.is_hidden(decider) and isinstance(decider.size, int)


def results(node: Node, arguments: Sequence[Any], run: Run) -> Sequence[Any]:
    op, first = node.op, arguments[0]
    padded = [x for x in flat(arguments) if isinstance(x, Padded) and not isinstance(x, Measure)]
    for x in padded:
        if x.size is None:
            raise x.refusal()
    if op == "Reshape" and isinstance(first, Padded) and not isinstance(first, Measure):
        return [layout.reshaped(first, arguments[1])]
    if any(isinstance(x, Measure) for x in flat(arguments)):
        if not padded and (found := layout.of_measures(node, arguments, run)):
            return found
        return run(*jax.tree.map(lambda x: x.array() if isinstance(x, Measure) else x, arguments))
    if op in ("Shape", "Rank", "Size"):
        return [layout.measured(op, first)]
    if op == "Transpose" and isinstance(arguments[1], np.ndarray):
        return [layout.transposed(first, arguments[1])]
    if not any(x.axis for x in padded) and (found := _of_rows(node, arguments, run)):
        return found
    raise padded[0].refusal()


def _of_rows(node: Node, arguments: Sequence[Any], run: Run) -> Sequence[Any] | None:
    op, (first, *others) = node.op, arguments
    if op in _DECIDERS:
        rules: Any = {"Where": sparse.where, "Unique": sparse.unique}
        return (rules | {"SparseFillEmptyRows": sparse.filled_rows}).get(op, sparse.segments)(
            node, *arguments
        )
    if op == "CTCLoss" and not isinstance(first, Padded):
        return sparse.ctc_loss(node, run, *arguments)
    if op in _GATHERS:
        return _gathered(node, run, *arguments)
    if op == "Cast" and node.types[0] in ("int32", "int64"):
        return [dataclasses.replace(first, rows=run(first.rows)[0])]
    ranks = (
        {(x.rows if isinstance(x, Padded) else x).ndim for x in arguments} if op == "Select" else ()
    )
    if op in rowwise.ELEMENTWISE or len(ranks) == 1:
        return [rowwise.aligned(arguments, run)]
    if op == "ConcatV2" and isinstance(axis := others[0], np.ndarray):
        if axis % next(x for x in first if isinstance(x, Padded)).rows.ndim == 0:
            return [layout.joined(first)]
        return [rowwise.aligned([first], lambda parts: run(parts, axis), broadcasts=False)]
    if not isinstance(first, Padded):
        return None
    if rowwise.keeps_rows(node, first, others):
        return rowwise.by_row(node, first, others, run)
    is_reduction = op in rowwise.REDUCTIONS and isinstance(others[0], np.ndarray)
    return [rowwise.reduced(node, first, others[0])] if is_reduction and others[0].size else None


def _gathered(node: Node, run: Run, table: Any, indices: Any, *axis: Any) -> Sequence[Any] | None:
    is_by_row = all(isinstance(x, np.ndarray) and x == 0 for x in axis)
    if not is_by_row or node.attrs.get("batch_dims"):
        return None
    places = indices.filled(0) if isinstance(indices, Padded) else indices
    if node.op == "GatherNd" and (isinstance(table, Padded) or places.ndim < 2):
        return None
    if isinstance(table, Padded):  # An index past its end must be out of range.
        beyond = places >= jax.numpy.maximum(table.size, 1)
        table, places = table.rows, jax.numpy.where(beyond, len(table.rows), places)
    (y,) = run(table, places, *axis)
    return [indices.like(y) if isinstance(indices, Padded) else y]
