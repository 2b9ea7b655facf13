"""The part of a stored graph between named tensors, and the names that a user may have meant."""

import difflib
import re
from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core import checks
from tfgrads._importer.build import STRINGS, Builder
from tfgrads._importer.formats.attributes import dtype_of, is_numeric
from tfgrads._importer.formats.graph_def import StoredGraph
from tfgrads._importer.formats.nodes import Body, Op, position, post_order, producer, with_ops
from tfgrads._importer.graph import Graph, Node
from tfgrads._importer.program import Program, Signature, Spec

_FEEDS = re.compile(r"Placeholder.*|IteratorGetNext.*|QueueDequeue.*")
_MACHINERY = re.compile(
    r"(^|/)(save|saver_filename|gradients|init|Initializer|report_uninit)[_\d]*(/|$)"
)
_NO_RESULTS = re.compile(
    r"Const|NoOp|Assert|Placeholder.*|Var.*|.*(Assign|Apply|Summary|Iterator|Dataset|Queue|Save|Restore).*"
)
_MOST_LISTED = 12


def cut(source: StoredGraph, input_names: Any, output_names: Any) -> tuple[Signature, Program]:
    if output_names is None:
        raise checks.BadValue(
            f"a graph needs output_names and input_names. {_likely_outputs(source)} "
            f"{_likely_inputs(source)}"
        )
    inputs = _tensors(source, "input_names", input_names, _likely_inputs)
    steps = [name for name in jax.tree.leaves(output_names) if _is_step(source, name)]
    output_names = jax.tree.map(lambda name: None if name in steps else name, output_names)
    outputs = _tensors(source, "output_names", output_names, _likely_outputs)
    if len({*inputs}) < len(inputs):
        raise checks.BadValue(f"input_names must name each tensor once, got {input_names}.")
    fed = [source.op(producer(x)) for x in inputs]
    ends = [
        Op(f"{y} (output)", "Identity", [y], [kind], problem=_unless_numeric("output", kind))
        for y in outputs
        for kind in [source.op(producer(y)).types[position(y)]]
    ]
    returned = [end.outputs[0] if end.problem else y for y, end in zip(outputs, ends)]
    targets = [*(producer(y) for y in outputs if y not in inputs), *steps]
    graph = Builder(source).graph(Body(inputs, returned, with_ops(source.op, ends), targets))
    unfed = [node.name for node in graph.nodes if node.problem and _FEEDS.fullmatch(node.op)]
    if input_names is None and unfed:
        raise checks.BadValue(
            f"a graph needs input_names. These outputs are computed from {unfed}."
        )
    kinds = [op.types[position(x)] for op, x in zip(fed, inputs)]
    refused = [
        Node(producer(x), "Placeholder", [], [], {}, problem=problem)
        for x, kind in zip(inputs, kinds)
        if (problem := _unless_numeric("input", kind))
    ]
    graph = Graph(graph.inputs, [*refused, *graph.nodes], graph.outputs)
    specs = [
        Spec(_shape(op), None if kind == "unknown" else dtype_of(kind))
        for op, kind in zip(fed, kinds)
    ]
    arguments = jax.tree.structure(((0,) * len(inputs), {}))
    signature = Signature(arguments, inputs, [None] * len(inputs))
    return signature, Program(graph, specs, jax.tree.structure(output_names))


def _is_step(source: StoredGraph, name: Any) -> bool:
    return isinstance(name, str) and name in source.nodes and not source.op(name).types


def _unless_numeric(end: str, kind: str) -> str | None:
    if is_numeric(kind) or kind == "unknown":
        return None
    return f"an {end} of type {kind}" + f" ({STRINGS})" * (kind == "string")


def _shape(op: Op) -> tuple[int | None, ...] | None:
    shape = op.attrs["shape"] if op.type.startswith("Placeholder") else None
    return None if shape is None else tuple(None if size < 0 else size for size in shape)


def _tensors(source: StoredGraph, argument: str, names: Any, likely: Any) -> list[str]:
    tensors = []
    for given in jax.tree.leaves(names):
        if not isinstance(given, str):
            raise checks.BadType(f"{argument} must hold the names of tensors, got {given!r:.80}.")
        name, _, index = given.partition(":")
        if name not in source.nodes:
            raise checks.BadValue(
                f"{argument} must name tensors of the graph, got {given!r}."
                f"{similar(name, [*source.nodes])} {likely(source)}"
            )
        outputs = source.op(name).outputs
        if f"{name}:{index or 0}" not in outputs:
            raise checks.BadValue(
                f"{argument} must name tensors of the graph, got {given!r}. That node has the "
                f"outputs {outputs[:_MOST_LISTED]}."
            )
        tensors.append(f"{name}:{index or 0}")
    return tensors


def similar(name: str, known: Sequence[str]) -> str:
    ending = [other for other in known if other.lower().endswith(f"/{name.lower()}")]
    near = [*dict.fromkeys([*ending[:3], *difflib.get_close_matches(name, known)])]
    return f" Similar names are {near}." if near else ""


def _likely_inputs(source: StoredGraph) -> str:
    names = [
        name
        for name, node in source.nodes.items()
        if _FEEDS.fullmatch(node.op) and not _MACHINERY.search(name)
    ]
    return f"Likely inputs are {names[:_MOST_LISTED]}."


def _likely_outputs(source: StoredGraph) -> str:
    """Those that lead to nothing more, and then those that somebody has named."""
    nodes = {
        name: node
        for name, node in source.nodes.items()
        if not _MACHINERY.search(name) and not _NO_RESULTS.fullmatch(node.op)
    }
    read = {x.partition(":")[0] for node in nodes.values() for x in node.input}
    feeds = [name for name, node in source.nodes.items() if _FEEDS.fullmatch(node.op)]
    fed = post_order(feeds, lambda name: source.consumers.get(name, ())) if feeds else nodes
    results = [name for name in fed if name in nodes and "/switch_" not in name]
    named = {
        name
        for name in results
        if re.sub(r"[_\d]", "", name.rpartition("/")[2].lower()) not in nodes[name].op.lower()
    }
    order = {name: i for i, name in enumerate(nodes)}
    ranked = sorted(
        {*named, *(name for name in results if name not in read)},
        key=lambda name: (name.count("/"), name not in named, name in read, -order[name]),
    )
    return f"Likely outputs are {ranked[:_MOST_LISTED]}."
