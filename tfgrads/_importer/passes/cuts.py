"""The part of a stored graph between named tensors, and the names that a user may have meant."""

import dataclasses
import difflib
import re
from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import Graph, Node
from tfgrads._importer.graph.nodes import (
    Body,
    Op,
    dependencies,
    flat,
    position,
    post_order,
    producer,
    with_ops,
)
from tfgrads._importer.passes.build import STRINGS, Builder
from tfgrads._importer.read.attributes import dtype_of, is_numeric
from tfgrads._importer.read.graph_def import StoredGraph
from tfgrads._importer.run.inputs import Program, Signature, Spec

FEEDS = re.compile(r"Placeholder.*|IteratorGetNext.*|QueueDequeue.*")
_MACHINERY = re.compile(
    r"(^|/)(save|saver_filename|gradients|init|Initializer|report_uninit)[_\d]*(/|$)"
)
_NO_RESULTS = re.compile(
    r"Const|NoOp|Assert|Placeholder.*|Var.*|.*(Assign|Apply|Summary|Iterator|Dataset|Queue|Save|Restore).*"
)
_MOST_LISTED = 12


@dataclasses.dataclass(frozen=True)
class Additions:
    """Ops that join the graph or replace some, steps to run, and terms of a second output."""

    ops: Sequence[Op] = ()
    steps: Sequence[str] = ()
    penalties: Sequence[str] | None = None

    def __add__(self, other: "Additions") -> "Additions":
        sides = [x.penalties for x in (self, other) if x.penalties is not None]
        terms = [term for side in sides for term in side] if sides else None
        return Additions([*self.ops, *other.ops], [*self.steps, *other.steps], terms)


def cut(
    source: StoredGraph, input_names: Any, output_names: Any, additions: Additions | None = None
) -> tuple[Signature, Program]:
    additions = additions or Additions()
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
        Op(f"{y} (output)", "Identity", [y], [kind], problem=unless_numeric("output", kind))
        for y in outputs
        for kind in [source.op(producer(y)).types[position(y)]]
    ]
    returned = [end.outputs[0] if end.problem else y for y, end in zip(outputs, ends)]
    targets = [*(producer(y) for y in outputs if y not in inputs), *steps, *additions.steps]
    results = {y: _spec(source, y) for y in outputs}
    if additions.penalties is not None:
        ends.append(Op("(penalty)", "_Penalty", [[*additions.penalties]], ["float32"]))
        returned, output_names = [*returned, ends[-1].outputs[0]], (output_names, "penalty")
        results["penalty"] = Spec((), dtype_of("float32"))
    find = with_ops(source.op, [*ends, *additions.ops])
    graph = Builder(source).graph(Body(inputs, returned, find, targets))
    unfed = [node.name for node in graph.nodes if node.problem and FEEDS.fullmatch(node.op)]
    if input_names is None and unfed:
        raise checks.BadValue(
            f"a graph needs input_names. These outputs are computed from {unfed}."
        )
    kinds = [op.types[position(x)] for op, x in zip(fed, inputs)]
    refused = [
        Node(producer(x), "Placeholder", [], [], {}, problem=problem)
        for x, kind in zip(inputs, kinds)
        if (problem := unless_numeric("input", kind))
    ]
    graph = Graph(graph.inputs, [*refused, *graph.nodes], graph.outputs)
    specs = [_spec(source, x) for x in inputs]
    return positional(inputs), Program(graph, specs, jax.tree.structure(output_names), results)


def positional(names: Sequence[str]) -> Signature:
    return Signature(jax.tree.structure(((0,) * len(names), {})), names, [None] * len(names))


def inputs_behind(source: StoredGraph, outputs: Sequence[str]) -> list[str]:
    """The placeholders and input pipelines that these nodes need."""

    def is_feed(name: str) -> bool:
        kind = source.nodes[name].op
        return bool(FEEDS.fullmatch(kind)) and kind != "PlaceholderWithDefault"

    def before(name: str) -> Sequence[str]:
        return () if is_feed(name) else dependencies(source.op(name), frozenset())

    needed = [*post_order(outputs, before)]
    read = {x for name in needed if not is_feed(name) for x in flat(source.op(name).inputs)}
    feeds = (y for name in needed if is_feed(name) for y in source.op(name).outputs)
    return sorted(y.removesuffix(":0") for y in feeds if y in read)


def _is_step(source: StoredGraph, name: Any) -> bool:
    return isinstance(name, str) and name in source.nodes and not source.op(name).types


def unless_numeric(end: str, kind: str) -> str | None:
    if is_numeric(kind) or kind == "unknown":
        return None
    return f"an {end} of type {kind}" + f" ({STRINGS})" * (kind == "string")


def _spec(source: StoredGraph, tensor: str) -> Spec:
    op = source.op(producer(tensor))
    kind, shape = op.types[position(tensor)], None
    if op.type.startswith("Placeholder"):
        shape = op.attrs["shape"]
    return Spec(open_shape(shape), dtype_of(kind) if is_numeric(kind) else None)


def open_shape(shape: Sequence[int] | None) -> tuple[int | None, ...] | None:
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
    return f"Likely inputs are {likely_inputs(source)}."


def _likely_outputs(source: StoredGraph) -> str:
    return f"Likely outputs are {likely_outputs(source)}."


def likely_inputs(source: StoredGraph) -> list[str]:
    names = [
        name
        for name, node in source.nodes.items()
        if FEEDS.fullmatch(node.op) and not _MACHINERY.search(name)
    ]
    return names[:_MOST_LISTED]


def likely_outputs(source: StoredGraph) -> list[str]:
    """Those that lead to nothing more, and then those that somebody has named."""
    nodes = {
        name: node
        for name, node in source.nodes.items()
        if not _MACHINERY.search(name) and not _NO_RESULTS.fullmatch(node.op)
    }
    read = {x.partition(":")[0] for node in nodes.values() for x in node.input}
    feeds = [name for name, node in source.nodes.items() if FEEDS.fullmatch(node.op)]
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
    return ranked[:_MOST_LISTED]
