"""Turns a source's ops into `Graph`s: in order, with their functions and their gradients."""

import dataclasses
import re
from collections.abc import Collection, Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._core import registry
from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import CALLS, Graph, Node, Rule, pruned
from tfgrads._importer.graph.nodes import (
    Body,
    FunctionName,
    LostGradient,
    Op,
    Source,
    check_depth,
    check_size,
    dependencies,
    flat,
    invalid,
    post_order,
    producer,
)
from tfgrads._importer.passes import v1_control_flow
from tfgrads._importer.passes.recomputation import replays
from tfgrads._importer.passes.squarings import with_bounded_squarings
from tfgrads._importer.read.attributes import MOST_BYTES, is_numeric
from tfgrads._importer.run.interpreter import HANDLERS, WRITERS, parameters_of

# A gradient may have a custom gradient in turn, and that one too, without end.
_HIGHEST_ORDER = 4
RENAMED = {"squeeze_dims": "axis"}  # From a node's attribute to the keyword of `raw_ops`.
_CHECKS = ("Assert", "CheckNumerics", "CheckNumericsV2")
_HARMLESS = re.compile(
    r"PrintV2|DisableCopyOnRead|Ref[A-Z].*|.*Summary.*"
)  # Dropping them changes no result.
_ADVICE = {
    "Placeholder|PlaceholderV2": "an input that is not in input_names",
    "Variable|VariableV2|VarHandleOp": "a variable without a value: load its checkpoint",
    "Iterator.*|OneShotIterator|.*Queue.*": "an input pipeline: name its outputs in input_names",
    "(Ref)?Switch|_SwitchN|(Ref)?(Merge|Enter|Exit|NextIteration)|LoopCond": "TensorFlow 1 control "
    "flow that the inputs or outputs cut through",
    "(Eager)?PyFunc.*": "Python code",
}
STRINGS = "JAX has no strings: leave them out with input_names and output_names"


class Builder:
    def __init__(self, source: Source, with_rules: bool = True) -> None:
        self._source, self._with_rules = source, with_rules
        self._built: dict[tuple[Body, int], Graph] = {}
        self._depth = self._bytes = 0

    def graph(self, body: Body) -> Graph:
        """With only what the outputs and effects need."""
        return pruned(self._graph(body, order=0))

    def _graph(self, body: Body, order: int) -> Graph:
        if (body, order) not in self._built:
            self._depth += 1
            try:
                check_depth(self._depth)
                graph = self._built[body, order] = self._ordered(body, order)
            finally:
                self._depth -= 1
            check_depth(graph.depth)
            check_size(graph.size)
        return self._built[body, order]

    def _ordered(self, body: Body, order: int) -> Graph:
        body = v1_control_flow.functional(body)
        given, nodes = frozenset(body.inputs), {}

        def before(name: str) -> list[str]:
            op = body.op(name)
            if op.types and given.issuperset(op.outputs):
                return []
            if name not in nodes:
                nodes[name] = self._node(op, body, order)
            rule = nodes[name].rule
            captures = [producer(x) for x in (rule.captures if rule else ()) if x not in given]
            return [*dependencies(op, given), *captures]

        ordered = [nodes[name] for name in post_order(body.roots, before) if name in nodes]
        if not _can_run(ordered, given):
            nodes |= {n.name: _unless_circular(n, body) for n in ordered if n.rule}
            ordered = [nodes[name] for name in post_order(body.roots, before) if name in nodes]
        graph = Graph(body.inputs, _with_missing_inputs_marked(ordered, given), body.outputs)
        if missing := {*body.outputs} - {y for n in ordered for y in n.outputs} - {*given, None}:
            raise invalid(f"it has no tensor {missing.pop()!r}")
        return replays(with_bounded_squarings(graph))

    def _node(self, op: Op, body: Body, order: int) -> Node:
        outputs = [f"{y} (fed)" if y in body.inputs else y for y in op.outputs]
        if op.problem or (op.type not in HANDLERS and op.type not in registry.OPS):
            matters = op.has_effects and not _HARMLESS.fullmatch(op.type)
            problem = op.problem or _unsupported(op, body)
            facts: Any = {"writes": matters, "types": op.types, "problem": problem}
            return Node(op.name, op.type, flat(op.inputs), outputs, {}, **facts)

        known, attrs, unknown = parameters_of(op.type), {}, []
        for name in op.attrs:
            if RENAMED.get(name, name) in known and (name != "name" or op.type == "_Variable"):
                attrs[RENAMED.get(name, name)] = self._attribute(op, op.attrs[name], order)
            elif name not in op.implied and not name.startswith("_"):
                unknown.append(name)
        node = Node(
            op.name,
            op.type,
            _without_messages(op, body),
            outputs,
            attrs,
            writes=op.type in WRITERS,
            draws="seed2" in op.attrs,
            assertion=_assertion(op, body) if op.type in _CHECKS else None,
            types=op.types,
            source_type=op.attrs["SrcT"].name if op.type == "Cast" else "",
        )
        if unknown:
            return dataclasses.replace(node, problem=f"{op.type} with the attribute {unknown[0]!r}")
        if op.type not in HANDLERS and "string" in op.types:
            return dataclasses.replace(node, problem=f"{op.type} ({STRINGS})")
        return self._with_gradient(op, node, order)

    def _attribute(self, op: Op, value: Any, order: int) -> Any:
        if isinstance(value, list):
            return [self._attribute(op, item, order) for item in value]
        if isinstance(value, np.ndarray) and any(value.strides):  # It is not one value, repeated.
            self._bytes += value.nbytes
            if self._bytes > MOST_BYTES:
                raise checks.BadValue("the graph's constants are past the limit of 2 GiB.")
        if not isinstance(value, FunctionName | Body):
            return value
        body = value if isinstance(value, Body) else self._source.function(op, value)
        graph = self._graph(body, order)
        if len(graph.inputs) != len(op.inputs[-1]):
            raise invalid(f"{op.name!r} passes a function the wrong number of inputs")
        # Differentiating a function makes TensorFlow append outputs to its graph.
        extra = len(graph.outputs) > len(op.types)
        return (
            dataclasses.replace(graph, outputs=graph.outputs[: len(op.types)]) if extra else graph
        )

    def _with_gradient(self, op: Op, node: Node, order: int) -> Node:
        """Keeps the gradient that replaces the op's own, or the reason why it cannot."""
        stored = op.attrs.get("_gradient_op_type")
        name = stored.decode(errors="replace") if isinstance(stored, bytes) else None
        if name is None or (op.type in CALLS and name.startswith("PartitionedCall")):
            return node  # The second is how TensorFlow gives a function its ordinary gradient.
        if all(kind.startswith(("int", "uint", "bool", "string")) for kind in op.types):
            return node
        node = dataclasses.replace(node, override=name)
        try:
            if order >= _HIGHEST_ORDER:
                raise LostGradient(f"custom gradients are read up to order {_HIGHEST_ORDER}")
            if not self._with_rules or not (gradient := self._source.gradient(op, name)):
                return node
            if problems := pruned(Builder(self._source, False)._graph(gradient.body, 0)).problems:
                raise LostGradient(f"it needs {', '.join(problems)}")
            graph = self._graph(gradient.body, order + 1)
            if len(graph.inputs) != len(op.types) + len(gradient.captures):
                raise LostGradient("it does not take a gradient per output")
            if len(graph.outputs) != len(flat(op.inputs)):
                raise LostGradient(f"it returns {len(graph.outputs)} values for its inputs")
        except LostGradient as error:
            return _refused(node, str(error))
        return dataclasses.replace(node, rule=Rule(graph, gradient.captures))


def _refused(node: Node, reason: str) -> Node:
    refusal = f"The gradient {node.override!r} of {node.name!r} could not be imported: {reason}."
    return dataclasses.replace(node, rule=None, refusal=refusal)


def _unsupported(op: Op, body: Body) -> str:
    for pattern, advice in _ADVICE.items():
        if re.fullmatch(pattern, op.type):
            return f"{op.type} ({advice})"
    read = (body.op(producer(x)).types for x in flat(op.inputs))
    has_strings = any("string" in types for types in (op.types, *read))
    return f"{op.type} ({STRINGS})" if has_strings else op.type


def _without_messages(op: Op, body: Body) -> Sequence[Any]:
    """An assertion is still checked if the text of its message cannot be put together."""
    if op.type == "Print":
        return [op.inputs[0], []]
    if op.type != "Assert":
        return op.inputs
    makers = {x: body.op(producer(x)) for x in op.inputs[1]}
    kept = [
        x
        for x, maker in makers.items()
        if maker.type in ("Const", "Placeholder") or all(map(is_numeric, maker.types))
    ]
    return [op.inputs[0], kept]


def _assertion(op: Op, body: Body) -> str:
    """A check's message, but for the values in it."""
    if op.type != "Assert":
        return f"{op.attrs['message'].decode(errors='replace')}: {op.name!r} has Inf or NaN values."
    makers = (body.op(producer(x)) for x in op.inputs[1])
    constants = (m.attrs["value"] for m in makers if m.type == "Const" and m.types == ["string"])
    words = (x.item() for x in constants if x.size == 1)
    text = " ".join(word.decode(errors="replace") for word in words if isinstance(word, bytes))
    return f"an assertion of the graph failed: {text} In the graph's node {op.name!r}."


def _can_run(nodes: Sequence[Node], given: Collection[Any]) -> bool:
    known = set(given)
    for node in nodes:
        is_ready = known.issuperset(flat(node.inputs))
        known.update(node.outputs)
        if not is_ready or (node.rule and not known.issuperset(node.rule.captures)):
            return False
    return True


def _unless_circular(node: Node, body: Body) -> Node:
    """A gradient cannot wait for a tensor that is computed from its own op's result."""
    given, captures = frozenset(body.inputs), node.rule.captures if node.rule else ()
    others = [producer(x) for x in captures if x not in given and x not in node.outputs]
    if node.name in post_order(others, lambda name: dependencies(body.op(name), given)):
        return _refused(node, "it reads a later result")
    return node


def _with_missing_inputs_marked(nodes: Sequence[Node], given: Collection[Any]) -> list[Node]:
    known, marked, ops = set(given), [], {node.name: node.op for node in nodes}
    for node in nodes:
        if not node.problem and (missing := set(jax.tree.leaves(node.inputs)) - known):
            problem, op = "a cycle, or an input that no node makes", ops.get(producer(min(missing)))
            if op and getattr(registry.DEFINITIONS.get(op), "is_users", False):
                problem = f"a further output of {op} (name them all in define_op's outputs=)"
            node = dataclasses.replace(node, problem=problem)
        known.update(node.outputs)
        if node.rule and not known.issuperset(node.rule.captures):
            node = _refused(node, "it reads a later result")
        marked.append(node)
    return marked
