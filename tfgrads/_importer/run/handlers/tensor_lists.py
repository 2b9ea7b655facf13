"""TensorFlow's tensor lists, each as one array with a row per item."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import registry
from tfgrads._core.arguments import as_array, checks, freeze
from tfgrads._importer.run import folding, padded
from tfgrads._importer.run.interpreter import Frame, handles


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Items:
    """Rows that are optionals, lists, or all one known shape. Each leaf has a row per item."""

    tree: Any


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class TensorList:
    """A list of `length` items.

    Attributes:
        rows: None until the first item is written, which is when its shape becomes known. A tuple
            if the items differ in shape.
        size: While a loop makes it grow, how many of the items count.
        grows: Writing past its end lengthens it. Only TensorFlow 1 says so beforehand.
        item_shape: As the graph declared it, for as long as there are no rows.
    """

    rows: Any
    length: int = dataclasses.field(metadata={"static": True})
    size: Any = None
    grows: bool = dataclasses.field(default=False, metadata={"static": True})
    item_shape: Any = dataclasses.field(default=-1, metadata={"static": True})

    def filled(self, element_shape: Any, dtype: Any) -> jax.Array:
        """The rows, with zeros for items that were never written."""
        if isinstance(self.rows, tuple):
            return registry.OPS["Pack"](self.items())
        if isinstance(self.rows, Items):
            return jnp.asarray(np.repeat(self.rows.tree.value[None], self.length, 0))
        if self.rows is not None:
            return self.rows
        shape: Any = freeze("element_shape", element_shape)
        if not isinstance(shape, tuple) or -1 in shape:
            raise checks.BadValue("a tensor list is read before the shape of its items is known.")
        return jnp.zeros((self.length, *shape), jax.dtypes.canonicalize_dtype(dtype))

    def items(self) -> list[jax.Array]:
        if any(item is None for item in self.rows):
            raise checks.BadValue("a list of items of several shapes is read before it is full.")
        return list(self.rows)

    def with_room(self, length: int) -> "TensorList":
        return dataclasses.replace(self.lengthened(length), size=np.int32(self.length))

    def lengthened(self, length: int) -> "TensorList":
        missing, rows = max(length - self.length, 0), self.rows
        if isinstance(rows, tuple):
            rows = (*rows, *[None] * missing)
        elif rows is not None and missing:
            rows = jax.tree.map(
                lambda x: jnp.pad(x, [(0, missing), *[(0, 0)] * (x.ndim - 1)]), rows
            )
        return dataclasses.replace(self, rows=rows, length=self.length + missing)

    def trimmed(self, length: int) -> "TensorList":
        rows = jax.tree.map(lambda x: x[:length], self.rows, is_leaf=lambda x: isinstance(x, tuple))
        return dataclasses.replace(self, rows=rows, length=length, size=None)


def size_of(argument: str, value: Any) -> int:
    size: Any = freeze(argument, value)
    return size


def _declared(shape: Any) -> Any:
    return (
        freeze("element_shape", shape)
        if folding.is_constant(shape) and shape.dtype != object
        else -1
    )


@handles("TensorListReserve")
def _reserve(frame: Frame, element_shape: Any, size: Any, *, element_dtype: Any) -> TensorList:
    return TensorList(
        None, size_of("the size of a tensor list", size), item_shape=_declared(element_shape)
    )


@handles("EmptyTensorList")
def _empty(frame: Frame, element_shape: Any, largest: Any, *, element_dtype: Any) -> TensorList:
    return TensorList(None, 0, item_shape=_declared(element_shape))


@handles("TensorListFromTensor")
@folding.on_constants
def _from_tensor(frame: Frame, tensor: Any, element_shape: Any) -> TensorList:
    return TensorList(frame.array("tensor", tensor), tensor.shape[0])


@handles("TensorListLength")
def length(frame: Frame, items: TensorList) -> Any:
    if items.size is not None:
        return items.size
    return np.array(items.length, object if jax.export.is_symbolic_dim(items.length) else np.int32)


@handles("TensorListStack")
def _stack(
    frame: Frame, items: TensorList, element_shape: Any, *, element_dtype: Any, num_elements: int
) -> Any:
    rows = items.filled(element_shape, element_dtype)
    return rows if items.size is None else padded.Padded(rows, items.size)


@handles("TensorListConcatV2")
def concatenated(
    frame: Frame, items: TensorList, element_shape: Any, leading_dims: Any, *, element_dtype: Any
) -> tuple[Any, Any]:
    if isinstance(items.rows, tuple):
        return jnp.concatenate(items.items()), np.array([len(item) for item in items.rows])
    rows = items.filled(element_shape, element_dtype)
    joined, lengths = jax.lax.collapse(rows, 0, 2), np.full(items.length, rows.shape[1])
    if items.size is None:
        return joined, lengths
    return padded.Padded(joined, items.size * rows.shape[1]), padded.Padded(lengths, items.size)


@handles("TensorListConcat")
def _concatenated_v1(
    frame: Frame, items: TensorList, *, element_dtype: Any, element_shape: Any
) -> Any:
    return concatenated(frame, items, element_shape, None, element_dtype=element_dtype)


@handles("TensorListGetItem", "TensorListGather")
@folding.on_constants
def item_at(
    frame: Frame, items: TensorList, index: Any, element_shape: Any, *, element_dtype: Any
) -> jax.Array:
    if items.rows is None and items.item_shape != -1 and -1 not in items.item_shape:
        element_shape = items.item_shape
    if isinstance(items.rows, tuple):
        checks.indices_in_range("the index of a tensor list", index, items.length)
        chosen = [items.rows[i] for i in np.ravel(size_of("the index of a tensor list", index))]
        chosen = TensorList((*chosen,), len(chosen)).items()
        return registry.OPS["Pack"](chosen) if index.ndim else chosen[0]
    index = frame.array("the index of a tensor list", index) if index.dtype == object else index
    if items.size is not None:
        index = jnp.where(index < items.size, index, -1)
    return registry.OPS["Gather"](items.filled(element_shape, element_dtype), index)


@handles("TensorListSetItem")
@folding.on_constants
def with_item(
    frame: Frame,
    items: TensorList,
    index: Any,
    item: Any,
    *,
    resize_if_index_out_of_bounds: bool = False,
) -> TensorList:
    item = frame.array("an item of a tensor list", item)
    if items.size is not None:
        items = dataclasses.replace(items, size=jnp.maximum(items.size, index + 1).astype(np.int32))
    elif resize_if_index_out_of_bounds:
        items = items.lengthened(size_of("the index of a growing tensor list", index) + 1)
    checks.indices_in_range("the index of a tensor list", index, items.length)
    rows = items.rows if isinstance(items.rows, tuple) else items.filled(item.shape, item.dtype)
    if isinstance(rows, tuple) or rows.shape[1:] != item.shape:
        at = size_of("the index of a list of items of several shapes", index)
        return dataclasses.replace(items, rows=(*rows[:at], item, *rows[at + 1 :]))
    if jnp.issubdtype(rows.dtype, jnp.inexact):  # A bad traced index spoils the nearest item.
        item = jnp.where((index >= 0) & (index < items.length), item, jnp.nan)
    rows = jax.lax.dynamic_update_index_in_dim(rows, item, index, 0, allow_negative_indices=False)
    return dataclasses.replace(items, rows=rows, item_shape=-1)


@handles("TensorListScatterIntoExistingList")
@folding.on_constants
def scattered(frame: Frame, items: TensorList, tensor: Any, indices: Any) -> TensorList:
    rows = items.filled(tensor.shape[1:], tensor.dtype)
    rows = registry.OPS["TensorScatterUpdate"](rows, indices[:, None], tensor)
    return dataclasses.replace(items, rows=rows, item_shape=-1)


@handles("TensorListScatter")
def _scattered_v1(frame: Frame, tensor: Any, indices: Any, element_shape: Any) -> TensorList:
    return _scattered_anew(frame, tensor, indices, element_shape, -1)


@handles("TensorListScatterV2")
def _scattered_anew(frame: Frame, tensor: Any, indices: Any, element_shape: Any, count: Any) -> Any:
    length = size_of("the size of a tensor list", count)
    if length < 0:
        length = int(np.max(size_of("the indices of a new tensor list", indices), initial=-1)) + 1
    return scattered(frame, TensorList(None, length), tensor, indices)


@handles("TensorListSplit")
def split(frame: Frame, tensor: Any, element_shape: Any, lengths: Any) -> TensorList:
    pieces: Sequence[jax.Array] = registry.OPS["SplitV"](
        as_array("tensor", tensor), lengths, 0, num_split=len(lengths)
    )
    are_alike = len({piece.shape for piece in pieces}) == 1
    return TensorList(jnp.stack(pieces) if are_alike else (*pieces,), len(pieces))
