"""What the arguments of each op are. A frozen graph does not say, and a SavedModel only in part."""

import functools
import gzip
import importlib.resources
import itertools
from collections.abc import Sequence
from typing import Any

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.nodes import Op, check_size, invalid
from tfgrads._importer.read.attributes import Attributes, Declared, type_name
from tfgrads._importer.read.messages import message

TABLE = importlib.resources.files(__package__) / "signatures.pb.gz"  # `make docs` writes it.
_MOST_ITEMS = 65_536  # In an argument that is a list.


@functools.cache
def tensorflows() -> dict[str, Any]:
    ops = message("OpList").FromString(gzip.decompress(TABLE.read_bytes())).op
    return {signature.name: signature for signature in ops}


def types_of(argument: Any, attrs: Attributes) -> list[str]:
    """The type of each tensor that an argument stands for."""
    if argument.type_list_attr:
        return [*map(type_name, attrs.of_kind(argument.type_list_attr, "type", is_list=True))]
    number = attrs.of_kind(argument.type_attr, "type") if argument.type_attr else argument.type
    count = attrs.of_kind(argument.number_attr, "i") if argument.number_attr else 1
    if not 0 <= count <= _MOST_ITEMS:
        raise checks.BadValue(f"a list has {count} tensors, and the limit is {_MOST_ITEMS}.")
    return [type_name(number)] * count


def op_of(
    node: Any,
    signature: Any,
    inputs: Sequence[str],
    controls: Sequence[str],
    origin: Any,
    attrs: Attributes | None = None,
) -> Op:
    """Groups a node's inputs by argument, and fills in the attributes that were stripped."""
    attrs = Attributes(node, Declared.by(signature)) if attrs is None else attrs
    rest, arguments, count = iter(inputs), [], 0
    for argument in signature.input_arg:
        count += (size := len(types_of(argument, attrs)))
        if count > len(inputs):
            break
        is_list = argument.number_attr or argument.type_list_attr
        arguments.append([*itertools.islice(rest, size)] if is_list else next(rest))
    if count != len(inputs):
        raise invalid(f"the node {node.name!r}, a {node.op}, has {len(inputs)} inputs")
    types: list[str] = []
    for argument in signature.output_arg:
        types += types_of(argument, attrs)
        check_size(len(types))
    has_effects = (signature.is_stateful and not types) or any(
        argument.is_ref for argument in signature.input_arg
    )
    return Op(
        node.name,
        node.op,
        arguments,
        types,
        attrs,
        controls,
        attrs.declared.implied,
        has_effects,
        _problem(node, attrs, types),
        origin,
    )


def _problem(node: Any, attrs: Attributes, types: Sequence[str]) -> str | None:
    """TensorFlow ignores a misspelt attribute, though its author cannot have meant that."""
    known = attrs.declared.kinds
    if unknown := [name for name in node.attr if name not in known and not name.startswith("_")]:
        return f"{node.op} with the attribute {min(unknown)!r}"
    if node.op == "Const" and types:
        if (held := type_name(attrs.of_kind("value", "tensor").dtype)) != types[0]:
            raise invalid(f"the {types[0]} constant {node.name!r} holds a tensor of dtype {held}")
        if held == "unknown":
            return "a constant of integers of under 8 bits, or of floats of under 16"
    return None
