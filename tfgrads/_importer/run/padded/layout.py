"""The ops that measure a padded array, or move its entries."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._importer.graph.graphs import Node
from tfgrads._importer.graph.nodes import flat
from tfgrads._importer.run import folding
from tfgrads._importer.run.padded.arrays import Length, Measure, Padded

Run = Callable[..., Sequence[Any]]  # Runs the node on plain arguments.


def measured(op: str, x: Padded) -> Any:
    inner = [*x.rows.shape[1:]]
    if op == "Shape":
        return Measure.of([*inner[: x.axis], Length(x), *inner[x.axis :]])
    return np.array(x.rows.ndim, np.int32) if op == "Rank" else x.size * math.prod(inner)


def of_measures(node: Node, arguments: Sequence[Any], run: Run) -> Sequence[Any] | None:
    """Moving a shape's entries about keeps the known ones known."""
    if node.op == "Cast" and node.types[0] in ("int32", "int64"):
        return arguments
    if node.op == "Fill" and isinstance(shape := arguments[0], Measure):
        first, *inner = shape.rows
        if isinstance(first, Length) and -1 not in shape.sizes()[1:]:
            return [first.of.like(jnp.full((len(first.of.rows), *inner), arguments[1]))]
    moved = folding.MOVERS.get(node.op, ())
    parts = flat([arguments[i] for i in moved])
    others = flat([x for i, x in enumerate(arguments) if i not in moved])
    are_known = all(isinstance(x, Measure | np.ndarray) for x in parts)
    if not moved or not are_known or not all(isinstance(x, np.ndarray) for x in others):
        return None
    bare = jax.tree.map(lambda x: x.rows if isinstance(x, Measure) else x, [*arguments])
    places, entries = folding.numbered(bare, moved)

    def result(places: Any) -> Any:
        found = Measure.of(entries[i] for i in np.ravel(places))
        if not any(isinstance(x, Length) for x in found.rows):
            return np.array(found.sizes(), node.types[0]).reshape(places.shape)
        return found if places.ndim == 1 else found.array().reshape(places.shape)

    return [*map(result, run(*places))]


def reshaped(x: Padded, shape: Any) -> Any:
    """One of the new sizes must be open. The entries of each earlier index move up together."""
    if x.axis or not isinstance(shape, Measure | np.ndarray):
        raise x.refusal()
    sizes = shape.sizes() if isinstance(shape, Measure) else shape.tolist()
    width = math.prod(x.rows.shape[1:])
    if -1 not in sizes and width and sizes and not math.prod(sizes) % width:
        return resolved(x, math.prod(sizes) // width).reshape(sizes)
    if sizes.count(-1) != 1 or 0 in sizes:
        raise x.refusal()
    axis = sizes.index(-1)
    outer, inner = math.prod(sizes[:axis]), math.prod(sizes[axis + 1 :])
    room, size = x.rows.size // (outer * inner), x.size * width // (outer * inner)
    if outer == 1:
        rows = x.rows.ravel()[: room * inner]
    else:
        starts = (jnp.arange(room)[:, None] + jnp.arange(outer) * size) * inner
        rows = x.rows.ravel().at[starts[..., None] + jnp.arange(inner)].get(mode="clip")
    return x.like(rows.reshape(room, *sizes[:axis], *sizes[axis + 1 :]), size=size, axis=axis)


def transposed(x: Padded, order: np.ndarray) -> Padded:
    others = [int(axis) + (axis < x.axis) for axis in order if axis != x.axis]
    return x.like(x.rows.transpose(0, *others), axis=order.tolist().index(x.axis))


def joined(parts: Sequence[Any]) -> Padded:
    """Along the first axis."""
    first = next(x for x in parts if isinstance(x, Padded))
    parts = [x if isinstance(x, Padded) else first.like(x, size=len(x)) for x in parts]
    rows, size = jnp.concatenate([x.rows for x in parts]), 0
    for x in parts:
        rows, size = jax.lax.dynamic_update_slice_in_dim(rows, x.rows, size, 0), size + x.size
    return first.like(rows, size=size)


def resolved(x: Padded, length: int) -> jax.Array:
    """Where the graph needs it to have this length. If it has not, TensorFlow would raise."""
    if not jnp.issubdtype(x.rows.dtype, jnp.inexact):
        raise x.refusal()
    return x.repeated(length) * jnp.where((x.size == length) | (x.size == 1), 1, jnp.nan)
