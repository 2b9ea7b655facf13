"""Python values from the messages that hold dtypes, shapes, tensors and attributes."""

import functools
import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.nodes import FunctionName, invalid
from tfgrads._importer.read.limits import MOST_BYTES, Allowance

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
    *((word, "int_val") for word in ("QINT8", "QUINT8", "QINT32")),
    ("BFLOAT16", "half_val"),
    *((word, "int_val") for word in ("QINT16", "QUINT16")),
    ("UINT16", "int_val"),
    ("COMPLEX128", "dcomplex_val"),
    ("HALF", "half_val"),
    *((word, None) for word in ("RESOURCE", "VARIANT")),
    ("UINT32", "uint32_val"),
    ("UINT64", "uint64_val"),
]
REFERENCE = 100  # Added to a type's number, it makes the type of a reference variable.
_STRING_BYTES = 64  # Of memory, beside its characters.
_MOST_AXES = 32
_NUMPY_NAMES = {"FLOAT": "float32", "DOUBLE": "float64", "HALF": "float16"}
_LISTS = {field for _, field in TYPES if field}
_KINDS = {"s": "string", "i": "int", "f": "float", "b": "bool"}


@functools.lru_cache  # All tensors of a type share its name.
def type_name(number: int) -> str:
    word = TYPES[number % REFERENCE][0] if number % REFERENCE < len(TYPES) else "UNKNOWN"
    return _NUMPY_NAMES.get(
        word, word.lower().removeprefix("q")
    )  # A quantized one is its integers.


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
        raise invalid(f"a tensor has the shape {sizes!r:.80}")
    return tuple(sizes)


def array_of(tensor: Any, allowance: Allowance | None = None) -> np.ndarray:
    """A tensor may list only its first values. The last is repeated, at the allowance's expense."""
    name, shape = type_name(tensor.dtype), known_shape(tensor.tensor_shape)
    dtype, size = dtype_of(name), math.prod(shape)
    if math.prod(filter(None, shape)) * dtype.itemsize > MOST_BYTES:
        raise checks.BadValue(f"a constant of shape {shape} is past the limit of 2 GiB.")
    if is_numeric(name) and (content := tensor.tensor_content):
        if len(content) != size * dtype.itemsize:
            raise invalid(f"a {name} constant of shape {shape} holds {len(content)} bytes")
        return np.frombuffer(content, dtype).reshape(shape)
    values = _listed_values(tensor, name, dtype)
    if len(values) > size:
        raise invalid(f"a constant of shape {shape} holds {len(values)} values")
    if len(values) == size:
        return values.reshape(shape)
    last = values[-1:].reshape(()) if len(values) else np.zeros((), dtype)
    is_uniform = len(values) <= 1
    if name == "string" or not is_uniform:  # A single number is repeated without taking memory.
        each = _STRING_BYTES + len(last.item() or b"") if name == "string" else dtype.itemsize
        purpose = f"the values that a constant of shape {shape} leaves out"
        (allowance or Allowance()).spend((size - len(values)) * each, purpose)
    if is_uniform:
        return np.broadcast_to(last, shape)
    return np.pad(values, (0, size - len(values)), "edge").reshape(shape)


def _listed_values(tensor: Any, name: str, dtype: np.dtype) -> np.ndarray:
    if not (field := TYPES[tensor.dtype % REFERENCE][1] if name != "unknown" else None):
        return np.zeros(0, dtype)
    listed = getattr(tensor, field)
    if not listed and (others := sorted(other for other in _LISTS if getattr(tensor, other))):
        raise invalid(f"a {name} constant has its values in {others[0]}, and not in {field}")
    if dtype.kind == "c":
        if len(listed) % 2:
            raise invalid(f"a {name} constant holds an odd count of numbers, {len(listed)}")
        return np.fromiter(listed, np.finfo(dtype).dtype, len(listed)).view(dtype)
    values = np.fromiter(
        listed, np.int32 if field in ("int_val", "half_val") else dtype, len(listed)
    )
    if field == "half_val":
        return values.astype(np.uint16).view(dtype)
    return values.astype(dtype, copy=False)


class Declared(NamedTuple):
    """What a signature says of the attributes. All the nodes of one op can share it."""

    kinds: Mapping[str, str]
    defaults: Mapping[str, Any]
    required: frozenset[str]
    choices: Mapping[str, Any]  # Of those that are one of a few words.
    implied: frozenset[str]  # Those that only describe the inputs.

    @classmethod
    def by(cls, signature: Any) -> "Declared":
        attrs, inputs = (signature.attr, signature.input_arg) if signature else ((), ())
        kinds = {a.name: a.type for a in attrs}
        defaults = {a.name: a.default_value for a in attrs if a.HasField("default_value")}
        choices = {a.name: a.allowed_values.list.s for a in attrs if a.type == "string"}
        implied = (name for x in inputs for name in (x.type_attr, x.number_attr, x.type_list_attr))
        return cls(kinds, defaults, frozenset(kinds.keys() - defaults), choices, frozenset(implied))


class Attributes(Mapping[str, Any]):
    """A node's attributes and its op's defaults. Each is decoded when it is asked for."""

    __slots__ = ("_allowance", "_node", "_own", "_tensors", "declared")

    def __init__(self, node: Any, declared: Declared, allowance: Allowance | None = None) -> None:
        self._node, self._own, self.declared = node, node.attr, declared
        self._allowance = allowance
        self._tensors: dict[str, Any] = {}  # So that each is paid for once.
        if missing := declared.required.difference(self._own):
            raise invalid(
                f"the node {node.name!r}, a {node.op}, lacks the attributes {sorted(missing)}, "
                f"and has {sorted(self._own)}"
            )

    def __getitem__(self, name: str) -> Any:
        if name in self._tensors:
            return self._tensors[name]
        kind, value = self._stored(name)
        if (choices := self.declared.choices.get(name)) and value not in choices:
            raise invalid(
                f"the attribute {name!r} of {self._node.name!r} must be one of {list(choices)}, "
                f"got {value!r:.80}"
            )
        if isinstance(value, list):
            decoded = [self._decoded(kind, item) for item in value]
        else:
            decoded = self._decoded(kind, value)
        return self._tensors.setdefault(name, decoded) if kind == "tensor" else decoded

    def __contains__(self, name: object) -> bool:
        return name in self._own or name in self.declared.defaults

    def __iter__(self) -> Iterator[str]:
        defaults = self.declared.defaults
        return iter([*defaults, *sorted(name for name in self._own if name not in defaults)])

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def of_kind(self, name: str, kind: str, is_list: bool = False) -> Any:
        """The undecoded value of an attribute that an argument's signature refers to."""
        found, value = self._stored(name) if name in self else (None, None)
        if (value != [] and found != kind) or isinstance(value, list) != is_list:
            raise self._misfit(name)
        return value

    def _stored(self, name: str) -> tuple[str, Any]:
        attribute = self._own[name] if name in self._own else self.declared.defaults[name]
        kind, declared = attribute.WhichOneof("value"), self.declared.kinds.get(name)
        if kind == "list" or (kind is None and str(declared).startswith("list")):
            (field, items), *others = attribute.list.ListFields() or [(None, ())]
            if others:
                raise self._misfit(name)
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
        declared = self.declared.kinds.get(name, "value of one type")
        return invalid(f"the attribute {name!r} of {self._node.name!r} must hold a {declared}")

    def _decoded(self, kind: str, value: Any) -> Any:
        if kind == "type":
            return dtype_of(type_name(value))
        if kind == "func":
            return FunctionName(value.name)
        if kind != "tensor":
            return shape_of(value) if kind == "shape" else value
        try:
            return array_of(value, self._allowance)
        except checks.BadValue as error:
            raise checks.BadValue(f"at the node {self._node.name!r}, {error}") from None
