"""What the arguments of each op are. A frozen graph does not say, and a SavedModel only in part."""

import functools
import gzip
import importlib.resources
import itertools
from collections.abc import Sequence
from typing import Any

from tfgrads._importer.formats.attributes import Attributes, type_name
from tfgrads._importer.formats.messages import message
from tfgrads._importer.formats.nodes import Op, damaged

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
        raise damaged(f"a list has {count} tensors, and the limit is {_MOST_ITEMS}")
    return [type_name(number)] * count


def op_of(
    node: Any, signature: Any, inputs: Sequence[str], controls: Sequence[str], origin: Any
) -> Op:
    """Groups a node's inputs by argument, and fills in the attributes that were stripped."""
    attrs, rest, arguments, count = Attributes(node, signature), iter(inputs), [], 0
    implied: set[str] = set()
    for argument in signature.input_arg:
        implied |= {argument.type_attr, argument.number_attr, argument.type_list_attr}
        count += (size := len(types_of(argument, attrs)))
        if count > len(inputs):
            break
        is_list = argument.number_attr or argument.type_list_attr
        arguments.append([*itertools.islice(rest, size)] if is_list else next(rest))
    if count != len(inputs):
        raise damaged(f"the node {node.name!r}, a {node.op}, has {len(inputs)} inputs")
    types = [name for argument in signature.output_arg for name in types_of(argument, attrs)]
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
        frozenset(implied),
        has_effects,
        origin=origin,
    )
