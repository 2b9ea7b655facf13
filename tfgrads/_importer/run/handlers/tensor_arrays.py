"""TensorFlow 1's TensorArrays.

There the handle holds the items, and a dummy "flow" orders the ops. Here the flow holds them.
"""

import dataclasses
from typing import Any

import jax
import numpy as np

from tfgrads._importer.run.handlers import tensor_lists
from tfgrads._importer.run.handlers.tensor_lists import TensorList
from tfgrads._importer.run.interpreter import Frame, handles


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class _Handle:
    element_shape: tuple[int, ...] | None


@handles("TensorArrayV3")
def _create(
    frame: Frame,
    size: Any,
    *,
    dtype: Any,
    element_shape: Any,
    dynamic_size: bool,
    clear_after_read: bool,
    identical_element_shapes: bool,
    tensor_array_name: Any,
) -> tuple[_Handle, TensorList]:
    length = tensor_lists.size_of("the size of a TensorArray", size)
    handle = _Handle(None if element_shape is None else tuple(element_shape))
    return handle, TensorList(None, length, grows=dynamic_size)


@handles("TensorArraySizeV3")
def _size(frame: Frame, handle: _Handle, flow_in: TensorList) -> Any:
    return tensor_lists.length(frame, flow_in)


@handles("TensorArrayReadV3", "TensorArrayGatherV3")
def _read(
    frame: Frame,
    handle: _Handle,
    index: Any,
    flow_in: TensorList,
    *,
    dtype: Any,
    element_shape: Any = None,
) -> jax.Array:
    shape = handle.element_shape if element_shape is None else element_shape
    return tensor_lists.item_at(frame, flow_in, index, shape, element_dtype=dtype)


@handles("TensorArrayWriteV3")
def _write(frame: Frame, handle: _Handle, index: Any, value: Any, flow_in: TensorList) -> Any:
    return tensor_lists.with_item(
        frame, flow_in, index, value, resize_if_index_out_of_bounds=flow_in.grows
    )


@handles("TensorArrayScatterV3")
def _scatter(frame: Frame, handle: _Handle, indices: Any, value: Any, flow_in: TensorList) -> Any:
    if flow_in.grows and indices.size:
        last = tensor_lists.size_of("the indices of a growing TensorArray", indices.max())
        flow_in = flow_in.lengthened(last + 1)
    return tensor_lists.scattered(frame, flow_in, value, indices)


@handles("TensorArraySplitV3")
def _split(frame: Frame, handle: _Handle, value: Any, lengths: Any, flow_in: TensorList) -> Any:
    return dataclasses.replace(tensor_lists.split(frame, value, None, lengths), grows=flow_in.grows)


@handles("TensorArrayConcatV3")
def _concatenate(
    frame: Frame, handle: _Handle, flow_in: TensorList, *, dtype: Any, element_shape_except0: Any
) -> tuple[Any, np.ndarray]:
    is_empty = not flow_in.length and element_shape_except0 is not None
    shape = (0, *element_shape_except0) if is_empty else handle.element_shape
    return tensor_lists.concatenated(frame, flow_in, shape, None, element_dtype=dtype)


@handles("TensorArrayCloseV3")
def _close(frame: Frame, handle: _Handle) -> tuple[()]:
    return ()
