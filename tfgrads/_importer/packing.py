"""An import as plain data, so that its pickle names none of the package's private modules."""

import dataclasses
from typing import Any

import jax

from tfgrads._importer.graph.graphs import Graph, Node, Rule
from tfgrads._importer.graph.names import Names
from tfgrads._importer.origin import Origin
from tfgrads._importer.run.inputs import Program, Signature, Spec
from tfgrads._importer.run.running import State
from tfgrads._importer.run.widths import Widths

_FORMAT = 3
_RECORDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (Graph, Node, Rule, Names, Origin, Program, Signature, Spec, State, Widths)
}
_KIND = "(kind)"


def packed(fields: dict[str, Any]) -> tuple[int, Any]:
    done: dict[int, Any] = {}  # A function that is called from many places is stored once.

    def pack(value: Any) -> Any:
        if isinstance(value, jax.tree_util.PyTreeDef):
            return {_KIND: "structure", "example": value.unflatten([0] * value.num_leaves)}
        if isinstance(value, Names):
            return {_KIND: "Names", "own": list(value.own), "others": value.others()}
        if type(value) in _RECORDS.values():
            if id(value) not in done:
                names = (field.name for field in dataclasses.fields(value))
                fields = {name: pack(getattr(value, name)) for name in names}
                done[id(value)] = {_KIND: type(value).__name__, **fields}
            return done[id(value)]
        return _mapped(pack, value)

    return _FORMAT, pack(fields)


def unpacked(state: tuple[int, Any]) -> dict[str, Any]:
    if state[0] != _FORMAT:
        raise ValueError("ImportedFunction: this pickle is from a later version of tfgrads.")
    done: dict[int, Any] = {}

    def unpack(value: Any) -> Any:
        if not isinstance(value, dict) or _KIND not in value:
            return _mapped(unpack, value)
        if value[_KIND] == "structure":
            return jax.tree.structure(value["example"])
        if id(value) not in done:
            fields = {name: unpack(x) for name, x in value.items() if name != _KIND}
            done[id(value)] = _RECORDS[value[_KIND]](**fields)
        return done[id(value)]

    return unpack(state[1])


def _mapped(function: Any, value: Any) -> Any:
    if type(value) is dict:
        return {name: function(x) for name, x in value.items()}
    return type(value)(map(function, value)) if type(value) in (list, tuple) else value
