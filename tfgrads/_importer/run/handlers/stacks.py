"""The lists in which a loop keeps what its gradient needs, when that is taken within the graph."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.run import folding
from tfgrads._importer.run.constant_items import Known, held
from tfgrads._importer.run.handlers import tensor_lists
from tfgrads._importer.run.handlers.tensor_lists import Items, TensorList
from tfgrads._importer.run.interpreter import Frame, handles


@handles("TensorListPushBack")
def _push(frame: Frame, items: TensorList, tensor: Any) -> TensorList:
    place, item = tensor_lists.length(frame, items), held(frame, tensor)
    is_array = isinstance(tensor, np.ndarray | jax.Array)
    if isinstance(items.rows, Items) and is_array and items.rows.tree != item:
        items = dataclasses.replace(items, rows=items.filled(None, None))
    is_new = items.rows is None and (items.size is not None or not items.length)
    if is_array and not (isinstance(item, Known) and (is_new or isinstance(items.rows, Items))):
        return tensor_lists.with_item(
            frame, items, place, tensor, resize_if_index_out_of_bounds=True
        )
    items = items.lengthened(items.length + (items.size is None))

    def put(x: Any, rows: Any = None) -> jax.Array:
        rows = jnp.zeros((items.length, *x.shape), x.dtype) if rows is None else rows
        return jax.lax.dynamic_update_index_in_dim(rows, x, place, 0)

    earlier = [] if items.rows is None else [items.rows.tree]
    size = None if items.size is None else items.size + 1
    return dataclasses.replace(items, rows=Items(jax.tree.map(put, item, *earlier)), size=size)


@handles("TensorListPopBack")
def _pop(frame: Frame, items: TensorList, element_shape: Any, *, element_dtype: Any) -> list[Any]:
    last = tensor_lists.length(frame, items) - 1
    if items.size is None and not items.length:
        raise checks.BadValue("an item is taken from an empty tensor list.")
    if isinstance(items.rows, Items):
        item = jax.tree.map(lambda rows: rows[last], items.rows.tree)
        item = item.value if isinstance(item, Known) else item
    else:
        item = tensor_lists.item_at(
            frame,
            items,
            np.asarray(last) if items.size is None else last,
            element_shape,
            element_dtype=element_dtype,
        )
    rest = items.trimmed(int(last)) if items.size is None else dataclasses.replace(items, size=last)
    return [rest, item]


@handles("TensorListElementShape")
def _item_shape(frame: Frame, items: TensorList, *, shape_type: Any) -> np.ndarray:
    is_known = items.rows is not None and not isinstance(items.rows, tuple)
    return np.array(
        items.filled(None, None).shape[1:] if is_known else items.item_shape, shape_type
    )


@handles("TensorListResize")
def _resized(frame: Frame, items: TensorList, size: Any) -> TensorList:
    length = tensor_lists.size_of("the size of a tensor list", size)
    return items.lengthened(length).trimmed(length)


@handles("ZerosLike")
def _zeros(frame: Frame, x: Any) -> Any:
    if not isinstance(x, TensorList):
        return folding.called("ZerosLike", [x], {}) if hasattr(x, "dtype") else _zeroed(x)
    return dataclasses.replace(x, rows=_zeroed(x.rows))


def _zeroed(tree: Any) -> Any:
    return jax.tree.map(lambda x: jnp.zeros_like(x) if x.dtype.kind in "fcV" else x, tree)


@handles("AddN")
def _sum(frame: Frame, inputs: Sequence[Any]) -> Any:
    """A list or an optional that was never written counts as zeros."""
    if hasattr(inputs[0], "dtype"):
        return folding.called("AddN", [inputs], {})
    full = [x for x in inputs if any(y.dtype.kind in "fcV" for y in jax.tree.leaves(x))]

    def added(first: Any, *others: Any) -> Any:
        return sum(others, first) if first.dtype.kind in "fcV" else first

    return jax.tree.map(added, *full) if full else inputs[0]
