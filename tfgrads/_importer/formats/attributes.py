"""Python values from the messages that hold dtypes, shapes, tensors and attributes."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks
from tfgrads._importer.formats.nodes import FunctionName, damaged

# By number: TensorFlow's name, and the field of a tensor that lists its values if it has one.
TYPES = [
    ("INVALID", None),
    ("FLOAT", "float_val"),
    ("DOUBLE", "double_val"),
    *((word, "int_val") for word in ("INT32", "UINT8", "INT16", "INT8")),
    ("STRING", "string_val"),
    ("COMPLEX64", "scomplex_val"),
    ("INT64", "int64_val"),
    ("BOOL", "bool_val"),
    *((word, None) for word in ("QINT8", "QUINT8", "QINT32")),
    ("BFLOAT16", "half_val"),
    *((word, None) for word in ("QINT16", "QUINT16")),
    ("UINT16", "int_val"),
    ("COMPLEX128", "dcomplex_val"),
    ("HALF", "half_val"),
    *((word, None) for word in ("RESOURCE", "VARIANT")),
    ("UINT32", "uint32_val"),
    ("UINT64", "uint64_val"),
]
REFERENCE = 100  # Added to a type's number, it makes the type of a reference variable.
MOST_BYTES = 2**31  # Of a constant or a graph. No protobuf can hold more.
_MOST_PADDED_BYTES = 2**24  # Of values that a constant leaves out, unless they are all the same.
_MOST_AXES = 32
_NUMPY_NAMES = {"FLOAT": "float32", "DOUBLE": "float64", "HALF": "float16"}
_KINDS = {"s": "string", "i": "int", "f": "float", "b": "bool"}


def type_name(number: int) -> str:
    word = TYPES[number % REFERENCE][0] if number % REFERENCE < len(TYPES) else "UNKNOWN"
    return _NUMPY_NAMES.get(word, word.lower())


def is_numeric(name: str) -> bool:
    return name.startswith(("float", "bfloat", "int", "uint", "complex", "bool"))


def dtype_of(name: str) -> np.dtype:
    return jnp.dtype(name if is_numeric(name) else object)


def shape_of(shape: Any) -> list[int] | None:
    """-1 stands for any size, and None for any rank."""
    return None if shape.unknown_rank else [axis.size for axis in shape.dim]


def known_shape(shape: Any) -> tuple[int, ...]:
    sizes = shape_of(shape)
    if sizes is None or len(sizes) > _MOST_AXES or min(sizes, default=0) < 0:
        raise damaged(f"a tensor has the shape {sizes!r:.80}")
    return tuple(sizes)


def array_of(tensor: Any) -> np.ndarray:
    name, shape = type_name(tensor.dtype), known_shape(tensor.tensor_shape)
    dtype, size = dtype_of(name), math.prod(shape)
    if math.prod(filter(None, shape)) * dtype.itemsize > MOST_BYTES:
        raise checks.BadValue(f"a constant of shape {shape} is past the limit of 2 GiB.")
    if is_numeric(name) and (content := tensor.tensor_content):
        if len(content) != size * dtype.itemsize:
            raise damaged(f"a {name} constant of shape {shape} holds {len(content)} bytes")
        return np.frombuffer(content, dtype).reshape(shape)
    values = _listed_values(tensor, name, dtype)
    if len(values) > size:
        raise damaged(f"a constant of shape {shape} holds {len(values)} values")
    if len(values) <= 1:
        return np.broadcast_to(values.reshape(()) if len(values) else np.zeros((), dtype), shape)
    if (size - len(values)) * dtype.itemsize > _MOST_PADDED_BYTES:
        raise checks.BadValue(f"a constant of shape {shape} leaves out over the limit of 16 MiB.")
    return np.pad(values, (0, size - len(values)), "edge").reshape(shape)


def _listed_values(tensor: Any, name: str, dtype: np.dtype) -> np.ndarray:
    field = TYPES[tensor.dtype % REFERENCE][1] if name != "unknown" else None
    values = list(getattr(tensor, field)) if field else []
    if field == "half_val":
        return np.array(values, np.int64).astype(np.uint16).view(dtype)
    if dtype.kind == "c":
        return np.array(values[: len(values) // 2 * 2], np.finfo(dtype).dtype).view(dtype)
    return np.array(values, np.int32 if field == "int_val" else dtype).astype(dtype)


class Attributes(Mapping[str, Any]):
    """A node's attributes and its op's defaults. Each is decoded when it is asked for."""

    def __init__(self, node: Any, signature: Any) -> None:
        declared = signature.attr if signature else ()
        self._node_name, self._kinds = node.name, {a.name: a.type for a in declared}
        defaults = {a.name: a.default_value for a in declared if a.HasField("default_value")}
        self._values = defaults | {name: node.attr[name] for name in sorted(node.attr)}
        if missing := self._kinds.keys() - self._values.keys():
            raise damaged(f"the node {node.name!r} lacks the attributes {sorted(missing)}")

    def __getitem__(self, name: str) -> Any:
        kind, value = self._stored(name)
        if isinstance(value, list):
            return [_decoded(kind, item) for item in value]
        return _decoded(kind, value)

    def __contains__(self, name: object) -> bool:
        return name in self._values

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def of_kind(self, name: str, kind: str, is_list: bool = False) -> Any:
        """The undecoded value of an attribute that an argument's signature refers to."""
        found, value = self._stored(name) if name in self else (None, None)
        if (value != [] and found != kind) or isinstance(value, list) != is_list:
            raise self._misfit(name)
        return value

    def _stored(self, name: str) -> tuple[str, Any]:
        attribute = self._values[name]
        kind, declared = attribute.WhichOneof("value"), self._kinds.get(name)
        if kind == "list" or (kind is None and str(declared).startswith("list")):
            field, items = next(iter(attribute.list.ListFields()), (None, ()))
            kind, value = field.name if field else "", list(items)
            fits = declared == f"list({_KINDS.get(kind, kind)})" or (
                not value and str(declared).startswith("list")
            )
        else:
            value, fits = kind and getattr(attribute, kind), declared == _KINDS.get(kind, kind)
        if declared and not fits:
            raise self._misfit(name)
        return kind, value

    def _misfit(self, name: str) -> Exception:
        return damaged(f"the attribute {name!r} of {self._node_name!r} has the wrong type")


def _decoded(kind: str, value: Any) -> Any:
    if kind == "type":
        return dtype_of(type_name(value))
    if kind == "func":
        return FunctionName(value.name)
    return {"shape": shape_of, "tensor": array_of}.get(kind, lambda x: x)(value)
