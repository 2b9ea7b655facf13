"""TensorFlow's tensor lists, each as one array with a row per item."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks, registry
from tfgrads._core.arguments import freeze
from tfgrads._importer.frame import Frame, handles


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class TensorList:
    """`rows` is None until the first item is written, which is when its shape becomes known."""

    rows: jax.Array | None
    length: int = dataclasses.field(metadata={"static": True})

    def filled(self, element_shape: Any, dtype: Any) -> jax.Array:
        """The rows, with zeros for items that were never written."""
        if self.rows is not None:
            return self.rows
        shape: Any = freeze("element_shape", element_shape)
        if not isinstance(shape, tuple) or -1 in shape:
            raise checks.BadValue("a tensor list is read before the shape of its items is known.")
        return jnp.zeros((self.length, *shape), jax.dtypes.canonicalize_dtype(dtype))


def _size(argument: str, value: Any) -> int:
    size: Any = freeze(argument, value)
    return size


@handles("TensorListReserve")
def _reserve(frame: Frame, element_shape: Any, size: Any, *, element_dtype: Any) -> TensorList:
    return TensorList(None, _size("the size of a tensor list", size))


@handles("EmptyTensorList")
def _empty(frame: Frame, element_shape: Any, largest: Any, *, element_dtype: Any) -> TensorList:
    return TensorList(None, 0)


@handles("TensorListFromTensor")
def _from_tensor(frame: Frame, tensor: Any, element_shape: Any) -> TensorList:
    return TensorList(jnp.asarray(tensor), len(tensor))


@handles("TensorListLength")
def _length(frame: Frame, items: TensorList) -> np.ndarray:
    return np.array(items.length, np.int32)


@handles("TensorListStack")
def _stack(
    frame: Frame, items: TensorList, element_shape: Any, *, element_dtype: Any, num_elements: int
) -> jax.Array:
    return items.filled(element_shape, element_dtype)


@handles("TensorListConcatV2")
def _concatenate(
    frame: Frame, items: TensorList, element_shape: Any, leading_dims: Any, *, element_dtype: Any
) -> tuple[jax.Array, np.ndarray]:
    rows = items.filled(element_shape, element_dtype)
    return jax.lax.collapse(rows, 0, 2), np.full(items.length, rows.shape[1])


@handles("TensorListGetItem", "TensorListGather")
def _get(
    frame: Frame, items: TensorList, index: Any, element_shape: Any, *, element_dtype: Any
) -> jax.Array:
    return registry.OPS["Gather"](items.filled(element_shape, element_dtype), index)


@handles("TensorListSetItem")
def _set(
    frame: Frame,
    items: TensorList,
    index: Any,
    item: Any,
    *,
    resize_if_index_out_of_bounds: bool = False,
) -> TensorList:
    rows = items.filled(item.shape, item.dtype)
    if resize_if_index_out_of_bounds:
        missing = max(_size("the index of a growing tensor list", index) + 1 - len(rows), 0)
        rows = jnp.pad(rows, [(0, missing), *[(0, 0)] * item.ndim])
    checks.shape("an item of a tensor list", item, rows.shape[1:], "like the others")
    checks.indices_in_range("the index of a tensor list", index, len(rows))
    if jnp.issubdtype(rows.dtype, jnp.inexact):  # A bad traced index spoils the nearest item.
        item = jnp.where((index >= 0) & (index < len(rows)), item, jnp.nan)
    rows = jax.lax.dynamic_update_index_in_dim(rows, item, index, 0, allow_negative_indices=False)
    return TensorList(rows, len(rows))


@handles("TensorListScatterIntoExistingList")
def _scatter(frame: Frame, items: TensorList, tensor: Any, indices: Any) -> TensorList:
    rows = items.filled(tensor.shape[1:], tensor.dtype)
    return TensorList(
        registry.OPS["TensorScatterUpdate"](rows, indices[:, None], tensor), len(rows)
    )


@handles("TensorListPushBack")
def _push(frame: Frame, items: TensorList, tensor: Any) -> TensorList:
    return _set(frame, items, items.length, tensor, resize_if_index_out_of_bounds=True)
