"""Finds a cut that leaves out the nodes which cannot run, and keeps the network."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from tfgrads._importer.graph.graphs import Graph, Node, Tensor
from tfgrads._importer.graph.inlining import between, downstream, is_refused, type_of, upstream

_NOT_NUMBERS = ("string", "resource", "variant")
_FEW = 1000  # Numbers that are no network's weights.


def unfit(graph: Graph) -> list[Node]:
    """Those of an inlined graph that cannot be imported, or that touch strings."""

    def has_strings(node: Node) -> bool:
        tensors = [*node.outputs, *(() if node.assertion else node.reads)]
        return any(type_of(graph, x) == "string" for x in tensors)

    return [node for node in graph.nodes if is_refused(node) or has_strings(node)]


def around(graph: Graph, bad: Collection[Node], sizes: Mapping[str, int]) -> str:
    """The arguments for `load`, or nothing if no cut helps. `sizes` are those of the variables."""
    bad, outputs = {*bad}, [y for y in graph.outputs if y is not None]
    starts = [*filter(None, graph.inputs), *(y for x in bad if x.op != "Const" for y in x.outputs)]
    of_data = downstream(graph, starts)
    sound = [x for x in upstream(graph, outputs) if x not in bad and of_data.intersection(x.reads)]
    if not (sound := [node for node in sound if _are_numbers(graph, node.outputs)]):
        return ""
    core = max(sound, key=lambda node: _weights(graph, node, sizes))
    if any(
        _weights(graph, node, sizes) > max(_weights(graph, core, sizes), _FEW)
        for node in bad
        if node.functions
    ):
        return ""  # The network itself lies in a loop or a branch that cannot run.
    after = downstream(graph, core.outputs)
    late = [node for node in bad if after.intersection(node.reads)]
    lost = downstream(graph, [y for node in late for y in node.outputs])
    # Where the network's results pass into what is lost.
    edge = [x for node in graph.nodes if lost.intersection(node.outputs) for x in node.reads]
    kept = [y for y in outputs if y not in lost]
    ends = [y for y in (*kept, *(x for x in edge if x in after)) if y not in lost]
    ends = [*dict.fromkeys(y for y in ends if _are_numbers(graph, [y]))]
    stops = {*starts}
    read = [*(x for node in reversed(upstream(graph, ends, stops)) for x in node.reads), *ends]
    inputs = [*dict.fromkeys(x for x in read if x in stops)]
    if not ends or not _are_numbers(graph, inputs) or between(graph, inputs, ends).problems:
        return ""
    if any(" (" in x for x in (*inputs, *ends)):  # A name that the importer has made up.
        return ""
    return f"input_names={_pasted(inputs)}, output_names={_pasted(ends)}"


def _are_numbers(graph: Graph, tensors: Sequence[Any]) -> bool:
    return all(type_of(graph, x) not in _NOT_NUMBERS for x in tensors)


def _weights(graph: Graph, node: Node, sizes: Mapping[str, int]) -> int:
    inner = (x for function in node.functions for x in function.all_nodes() if x.op == "Const")
    own = sum(x.attrs["value"].size for x in inner if "string" not in x.types)
    return own + sum(_weight(graph, x, sizes) for x in node.reads)


def _weight(graph: Graph, tensor: Tensor, sizes: Mapping[str, int]) -> int:
    node = graph.makers.get(graph.source(tensor))
    if node and node.op == "ReadVariableOp":
        node = graph.makers.get(graph.source(node.inputs[0]))
    if node is None or node.op not in ("_Variable", "Const") or "string" in node.types:
        return 0
    return sizes.get(node.attrs["name"], 1) if node.op == "_Variable" else node.attrs["value"].size


def _pasted(tensors: Sequence[str]) -> list[str]:
    return [x.removesuffix(":0") for x in tensors]
