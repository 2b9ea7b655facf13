"""A graph with its calls opened, and the part of one between any tensors."""

import dataclasses
from collections.abc import Collection, Iterator, Sequence
from typing import Any

import jax

from tfgrads._importer.graph.graphs import CALLS, Graph, Node, Tensor, pruned


def inlined(graph: Graph) -> Graph:
    """A node gets its call's name before its own, as in `StatefulPartitionedCall/ids`."""
    return dataclasses.replace(graph, nodes=[x for node in graph.nodes for x in _opened(node)])


def _opened(call: Node) -> Iterator[Node]:
    if call.op not in CALLS or call.override or call.problem:
        yield call
        return
    function = inlined(call.attrs["f"])
    passed = {x: given for x, given in zip(function.inputs, call.inputs[-1]) if x is not None}

    def renamed(names: Any) -> Any:
        return jax.tree.map(lambda x: passed.get(x, f"{call.name}/{x}"), names)

    for node in function.nodes:
        rule = node.rule
        if rule:
            replays = {own: f"{call.name}/{name}" for own, name in rule.replays.items()}
            rule = dataclasses.replace(rule, captures=renamed(rule.captures), replays=replays)
        ends: dict[str, Any] = {"inputs": renamed(node.inputs), "outputs": renamed(node.outputs)}
        yield dataclasses.replace(node, name=f"{call.name}/{node.name}", rule=rule, **ends)
    # An op for each, so that one output does not seem to need all the others.
    for y, inner, kind in zip(call.outputs, renamed(function.outputs), call.types):
        if inner is not None:
            yield Node(call.name, "IdentityN", [[inner]], [y], {}, types=[kind])


def type_of(graph: Graph, tensor: str) -> str:
    node = graph.makers.get(tensor)
    return node.types[node.outputs.index(tensor)] if node and node.types else "unknown"


def upstream(graph: Graph, ends: Collection[Tensor], given: Collection[Tensor] = ()) -> list[Node]:
    """The nodes that these tensors need, if those are given. They come last first."""
    needed, nodes = {*ends} - {*given}, []
    for node in reversed(graph.nodes):
        if not needed.isdisjoint(node.outputs):
            nodes.append(node)
            needed.update(x for x in node.reads if x not in given)
    return nodes


def downstream(
    graph: Graph, starts: Collection[Tensor], unless: Collection[Tensor] = ()
) -> set[Tensor]:
    """These tensors, and all that follow from them by a way that avoids the others."""
    reached = {*starts}
    for node in graph.nodes:
        if not reached.isdisjoint(node.reads):
            reached.update(y for y in node.outputs if y not in unless)
    return reached


def is_refused(node: Node) -> bool:
    return bool(node.problem) or any(graph.problems for graph in node.graphs)


def between(graph: Graph, inputs: Sequence[str], outputs: Sequence[Tensor]) -> Graph:
    """It keeps the updates of the layers that it has, such as batch norm's moving averages.

    Those need no data but its inputs, and no variable but its own and the one that they write.
    """
    given, needed = {*inputs}, {*upstream(graph, outputs, inputs)}
    read = {y for node in needed for y in node.outputs} | given
    variables = [x for x in graph.nodes if x.op == "_Variable" and x not in needed]
    others = [x.outputs[0] for x in variables if x.attrs["name"] not in graph.written]
    foreign = downstream(graph, others, unless=read)
    known, nodes = {*given}, []
    for node in graph.nodes:
        can_run = known.issuperset(node.reads) and not is_refused(node)
        if node in needed or (can_run and foreign.isdisjoint(node.reads)):
            made = [f"{y} (fed)" if y in given else y for y in node.outputs]
            nodes.append(dataclasses.replace(node, outputs=made))
            known.update(made)
    return pruned(Graph(inputs, nodes, outputs))
