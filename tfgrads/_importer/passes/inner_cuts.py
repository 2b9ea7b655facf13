"""Cuts at tensors within a model's functions, and at the outputs of Keras' layers."""

import collections
import dataclasses
from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core.arguments import checks
from tfgrads._importer.graph import inlining
from tfgrads._importer.graph.graphs import Graph, Node
from tfgrads._importer.graph.names import stem_of
from tfgrads._importer.graph.nodes import producer
from tfgrads._importer.passes.cuts import positional, similar, unless_numeric
from tfgrads._importer.read.attributes import dtype_of, is_numeric
from tfgrads._importer.run.inputs import Program, Signature, Spec


def cut(whole: Program, input_names: Any, output_names: Any) -> tuple[Signature, Program]:
    """`whole` has all that the names may mean. A side without names stays as it is there."""
    graph = inlining.inlined(whole.graph)
    specs = dict(zip(graph.inputs, whole.specs))
    structure, results, outputs = whole.structure, whole.results, [*graph.outputs]
    if output_names is not None:
        names, structure = jax.tree.flatten(output_names)
        penalty = outputs[-1:] if "penalty" in results else []
        outputs = [_tensor(graph, "output_names", name) for name in names]
        results = {name: _spec(graph, y) for name, y in zip(names, outputs)}
        if penalty:
            structure = jax.tree.structure((output_names, "penalty"))
            outputs, results = outputs + penalty, results | {"penalty": whole.results["penalty"]}
    given = jax.tree.leaves(input_names)
    inputs = [_tensor(graph, "input_names", name) for name in given]
    if len({*inputs}) < len(inputs):
        raise checks.BadValue(f"input_names must name each tensor once, got {input_names}.")
    if "penalty" in results:
        graph = _with_own_penalties(graph, inputs, outputs[:-1])
    read = {
        *(x for node in inlining.upstream(graph, outputs, inputs) for x in node.reads),
        *outputs,
    }
    unfed = [x for x in graph.inputs if x in read and x is not None and x not in inputs]
    if input_names is None:
        given = inputs = unfed
    elif unfed:
        raise checks.BadValue(
            f"these outputs are also computed from {unfed}. Add them to input_names."
        )
    part = inlining.between(graph, inputs, outputs)
    refused = [
        Node(producer(str(x)), "Placeholder", [], [], {}, problem=problem)
        for end, side in (("input", inputs), ("output", outputs))
        for x in side
        if (problem := unless_numeric(end, inlining.type_of(graph, str(x))))
    ]
    part = dataclasses.replace(part, nodes=[*refused, *part.nodes])
    own = [specs.get(x) or _spec(graph, x) for x in inputs]
    return positional(given), Program(part, own, structure, results)


def _with_own_penalties(graph: Graph, inputs: Sequence[str], outputs: Sequence[Any]) -> Graph:
    """Leaves out those of the layers that are cut away."""

    def sources(ends: Sequence[Any]) -> set[Any]:
        nodes = inlining.upstream(graph, ends, inputs)
        read = {x for node in nodes for x in node.reads if x in graph.inputs and x not in inputs}
        return read | {node.attrs["name"] for node in nodes if node.op == "_Variable"}

    own, total = sources(outputs), graph.makers[graph.outputs[-1]]
    kept = dataclasses.replace(total, inputs=[[x for x in total.inputs[0] if sources([x]) <= own]])
    return dataclasses.replace(graph, nodes=[kept if x is total else x for x in graph.nodes])


def _spec(graph: Graph, tensor: Any) -> Spec:
    kind = inlining.type_of(graph, tensor)
    return Spec(None, dtype_of(kind) if is_numeric(kind) else None)


def _tensor(graph: Graph, argument: str, name: Any) -> str:
    if not isinstance(name, str):
        raise checks.BadType(f"{argument} must hold the names of tensors, got {name!r:.80}.")
    if (tensor := name if ":" in name else f"{name}:0") in graph.makers or tensor in graph.inputs:
        return tensor
    calls = _calls(graph)
    outer, _, rest = tensor.partition("/")
    alike = [
        y for y in map(str, graph.makers) if y.startswith(f"{outer}/") and y.endswith(f"/{rest}")
    ]
    # The calls within the outermost may be left out, since Python's code does not show them.
    alike = [y for y in alike if y.removesuffix(f"/{rest}") in calls]
    if len(alike) == 1:
        return alike[0]
    layers = layers_of(graph)
    if name not in layers:
        hint = similar(name, [*layers, *(node.name for node in graph.nodes)])
        raise checks.BadValue(
            f"{argument} must name tensors of the graph or layers with ops, got {name!r}.{hint}"
            + f" Some layers are {[*layers][:12]}." * bool(layers)
        )
    inside = {*layers[name]}
    read = [x for node in graph.nodes if node not in inside for x in node.reads]
    of_data = inlining.downstream(graph, _data(graph))
    made = {y for node in inside for y in node.outputs} & of_data
    ends = [*dict.fromkeys(x for x in (*read, *graph.outputs) if x in made)]
    if len(ends) != 1:
        raise checks.BadValue(
            f"the layer {name!r} in {argument} has {len(ends)} outputs, in all its calls. "
            f"Name the tensors that you want: {ends[:12]}."
        )
    return str(ends[0])


def _calls(graph: Graph) -> set[str]:
    """Inlining has left an IdentityN of each one's name."""
    return {node.name for node in graph.nodes if node.op == "IdentityN"}


def _data(graph: Graph) -> Sequence[Any]:
    return [*filter(None, graph.inputs), *(y for x in graph.nodes if x.problem for y in x.outputs)]


def layers_of(graph: Graph) -> dict[str, list[Node]]:
    """The nodes within each scope of an inlined graph, by the name of its layer."""
    ops, scopes = {node.name for node in graph.nodes}, collections.defaultdict(list)
    for node in graph.nodes:
        parts = node.name.split("/")
        for i, scope in enumerate(parts[:-1], 1):
            if "/".join(parts[:i]) not in ops:  # Or it holds only the parts of one op.
                scopes[scope].append(node)
    if not _are_numbered(graph):
        return dict(scopes)
    layers: dict[str, list[Node]] = collections.defaultdict(list)
    for scope, nodes in scopes.items():
        layers[stem_of(scope)] += nodes
    return dict(layers)


def _are_numbered(graph: Graph) -> bool:
    """Early versions of Keras 3 add a number to each scope: the layer "dense" is in `dense_1`."""
    numbered = set()
    for node in graph.nodes:
        variable = node.op == "ReadVariableOp" and graph.makers.get(graph.source(node.inputs[0]))
        if variable and variable.op == "_Variable" and "/" in variable.attrs["name"]:
            layer, scopes = variable.attrs["name"].split("/")[-2], node.name.split("/")
            if layer in scopes or layer in map(stem_of, scopes):
                numbered.add(layer not in scopes)
    return numbered == {True}
