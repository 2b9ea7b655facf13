"""Reads a `GraphDef` and the functions of its library."""

import collections
import dataclasses
import functools
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tfgrads._core import registry
from tfgrads._importer.graph.nodes import (
    Body,
    FunctionName,
    Gradient,
    Op,
    check_size,
    flat,
    invalid,
    with_ops,
)
from tfgrads._importer.read import signatures
from tfgrads._importer.read.attributes import Attributes, Declared, type_name
from tfgrads._importer.read.limits import Allowance

_TENSOR = re.compile(r"([^:]+)(?::([A-Za-z_]\w*))?(?::(\d{1,6}))?", re.ASCII)
_TENSOR_BYTES, _NAME_COPIES = 256, 3  # The memory that a tensor takes in a graph.
_TABLE_INITIALIZERS = ("InitializeTableV2", "LookupTableImportV2", "InitializeTable")
_LAST_WITHOUT_SCALARS = 21  # Up to this version, a placeholder's empty shape meant any shape.


class StoredGraph:
    """A source of ops. The `origin` of each is the name of its function, or None."""

    def __init__(self, graph_def: Any, declared: Iterable[Any] = ()) -> None:
        self.nodes = _by_name(graph_def.node)
        self.op = functools.cache(self._top_level_op)
        self._version, library = graph_def.versions.producer, graph_def.library
        self._functions = {f.signature.name: f for f in library.function}
        self._gradients = {g.function_name: g.gradient_func for g in library.gradient}
        self._declared = {signature.name: signature for signature in declared}
        self._bodies: dict[str, Body] = {}
        self._as_stored = functools.cache(functools.partial(self._op, self.nodes, {}, None))
        self._attributes_of = functools.cache(lambda kind: Declared.by(self._signature(kind)))
        self._tensors, self.allowance = 0, Allowance(graph_def.ByteSize)

    def function(self, op: Op | None, name: str) -> Body:
        if name not in self._functions:
            raise invalid(f"its library lacks the function {name!r}")
        if name not in self._bodies:
            self._bodies[name] = self._body(self._functions[name])
        return self._bodies[name]

    def gradient(self, op: Op, name: str) -> Gradient | None:
        if name not in self._gradients:
            return None
        return defun_gradient(op, self.function(op, self._gradients[name]))

    def _top_level_op(self, name: str) -> Op:
        op = self._as_stored(name)
        if op.type == "Placeholder" and self._version <= _LAST_WITHOUT_SCALARS:
            return dataclasses.replace(op, attrs={**op.attrs, "shape": op.attrs["shape"] or None})
        return self._filled_table(op) if op.type in ("HashTable", "HashTableV2") else op

    def _body(self, function: Any) -> Body:
        signature, nodes = function.signature, _by_name(function.node_def)
        given = {argument.name: type_name(argument.type) for argument in signature.input_arg}
        if missing := [a.name for a in signature.output_arg if a.name not in function.ret]:
            raise invalid(f"the function {signature.name!r} does not return {missing}")
        outputs = [self._tensor(nodes, given, function.ret[a.name]) for a in signature.output_arg]
        find = functools.cache(functools.partial(self._op, nodes, given, signature.name))
        return Body([f"{name}:0" for name in given], outputs, find, list(nodes))

    def _op(
        self,
        nodes: Mapping[str, Any],
        arguments: Mapping[str, str],
        function: str | None,
        name: str,
    ) -> Op:
        if name in arguments:
            return Op(name, "Placeholder", [], [arguments[name]])
        if name not in nodes:
            raise invalid(f"it has no node {name!r}")
        node = nodes[name]
        inputs = [self._tensor(nodes, arguments, x) for x in node.input if not x.startswith("^")]
        controls = [x[1:] for x in node.input if x.startswith("^")]
        if (signature := self._signature(node.op)) is None:
            op = _undeclared_op(node, inputs, controls, function, self._attributes(node))
        else:
            op = signatures.op_of(
                node, signature, inputs, controls, function, self._attributes(node)
            )
        # A few bytes can ask for many outputs, or for many arguments that are empty lists.
        if extra := max(len(op.types) - 1, 0) + max(len(op.inputs) - len(inputs), 0):
            self._tensors += extra
            check_size(self._tensors)
            each = _TENSOR_BYTES + _NAME_COPIES * len(name)
            self.allowance.spend(extra * each, f"the outputs of {name!r:.80} and other nodes")
        return as_call(op, node.op in self._gradients) if node.op in self._functions else op

    def _attributes(self, node: Any) -> Attributes:
        return Attributes(node, self._attributes_of(node.op), self.allowance)

    def _signature(self, op_type: str) -> Any:
        if op_type in self._functions:
            return self._functions[op_type].signature
        return signatures.tensorflows().get(op_type) or self._declared.get(op_type)

    def _tensor(self, nodes: Mapping[str, Any], arguments: Mapping[str, str], text: str) -> str:
        """Within a function, an output is named by its argument, as in `TopKV2:indices:0`."""
        parts = _TENSOR.fullmatch(text)
        if not parts or not (parts[1] in nodes or parts[1] in arguments):
            raise invalid(f"it has no tensor {text!r}")
        name, argument, index = parts[1], parts[2], int(parts[3] or 0)
        if argument and name in nodes:
            index += self._start_of(nodes[name], argument)
        return f"{name}:{index}"

    def _start_of(self, node: Any, argument: str) -> int:
        if (signature := self._signature(node.op)) is None:
            names = list(getattr(registry.DEFINITIONS.get(node.op), "outputs", None) or [argument])
        else:
            names = [output.name for output in signature.output_arg]
        if argument not in names:
            raise invalid(f"the node {node.name!r}, a {node.op}, has no output {argument!r}")
        if signature is None or argument == names[0]:
            return names.index(argument)
        attrs, earlier = self._attributes(node), signature.output_arg[: names.index(argument)]
        return sum(len(signatures.types_of(output, attrs)) for output in earlier)

    def _filled_table(self, table: Op) -> Op:
        """A table as a call that gives the keys and values of the step that initializes it."""
        for node in self.consumers.get(table.name, ()):
            user = self._as_stored(node)
            if user.type in _TABLE_INITIALIZERS:
                return Op(table.name, "_Table", user.inputs[1:], table.types)
            if user.type == "StatefulPartitionedCall" and table.outputs[0] in user.inputs[0]:
                body, index = (
                    self.function(user, user.attrs["f"]),
                    user.inputs[0].index(table.outputs[0]),
                )
                if made := _table_maker(body, index):
                    inputs = [x for x in user.inputs[0] if x != table.outputs[0]]
                    return Op(table.name, "PartitionedCall", [inputs], table.types, {"f": made})
        return dataclasses.replace(table, problem="a table whose keys are not in the graph")

    @functools.cached_property
    def consumers(self) -> dict[str, list[str]]:
        consumers: dict[str, list[str]] = {}
        for name, node in self.nodes.items():
            for x in node.input:
                consumers.setdefault(x.partition(":")[0], []).append(name)
        return consumers


def as_call(op: Op, has_gradient: bool) -> Op:
    """TensorFlow 1 calls a `Defun` as if it were an op. Its gradient goes by the same name."""
    attrs: dict[str, Any] = {"f": FunctionName(op.type)}
    if has_gradient:
        attrs["_gradient_op_type"] = op.type.encode()
    inputs = [flat(op.inputs)]
    return dataclasses.replace(op, type="PartitionedCall", inputs=inputs, attrs=attrs, problem=None)


def defun_gradient(op: Op, body: Body) -> Gradient:
    """Its function takes the op's inputs, and then the gradients."""
    inputs = flat(op.inputs)
    turned = [*body.inputs[len(inputs) :], *body.inputs[: len(inputs)]]
    return Gradient(dataclasses.replace(body, inputs=turned), inputs)


def _table_maker(initializer: Body, index: int) -> Body | None:
    """The function, made to return the table that it would fill through that argument."""
    handles = initializer.inputs[index : index + 1]
    for op in map(initializer.op, initializer.targets):
        if op.type in _TABLE_INITIALIZERS and op.inputs[0] in handles:
            table = Op(op.name, "_Table", op.inputs[1:], ["resource"])
            inputs = [x for x in initializer.inputs if x not in handles]
            return Body(inputs, table.outputs, with_ops(initializer.op, [table]))
    return None


def _undeclared_op(
    node: Any, inputs: Sequence[str], controls: Sequence[str], origin: Any, attrs: Attributes
) -> Op:
    """A custom op. Only a `define_op` of its name can tell how many outputs it has."""
    names = getattr(registry.DEFINITIONS.get(node.op), "outputs", None) or [None]
    types = frozenset(name for name in attrs if node.attr[name].WhichOneof("value") == "type")
    return Op(
        node.name, node.op, inputs, ["unknown"] * len(names), attrs, controls, types, origin=origin
    )


def _by_name(nodes: Sequence[Any]) -> dict[str, Any]:
    check_size(len(nodes))
    named = {node.name: node for node in nodes}
    if len(named) < len(nodes):
        ((name, count),) = collections.Counter(node.name for node in nodes).most_common(1)
        raise invalid(f"{count} nodes have the name {name!r}")
    return named
