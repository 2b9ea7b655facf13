"""A graph that is ready to run, and the removal of what no output needs."""

import dataclasses
import functools
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import jax

from tfgrads._importer.graph.nodes import flat

Tensor = str | None  # A name such as "dense/MatMul:0", or None for one that nothing needs.

CALLS = ("PartitionedCall", "StatefulPartitionedCall")
BRANCHES = ("If", "StatelessIf", "Case", "StatelessCase")
LOOPS = ("While", "StatelessWhile")


@dataclasses.dataclass(frozen=True, eq=False)
class Graph:
    """A function. Its nodes are in an order in which they can run."""

    inputs: Sequence[Tensor]
    nodes: Sequence["Node"]
    outputs: Sequence[Tensor]

    def all_nodes(self) -> Iterator["Node"]:
        """Includes those of nested functions and of gradients."""
        for node in self.nodes:
            yield node
            for graph in node.graphs:
                yield from graph.all_nodes()

    @functools.cached_property
    def size(self) -> int:
        return sum(1 + sum(graph.size for graph in node.graphs) for node in self.nodes)

    @functools.cached_property
    def depth(self) -> int:
        return 1 + max((graph.depth for node in self.nodes for graph in node.graphs), default=0)

    @functools.cached_property
    def makers(self) -> dict[Tensor, "Node"]:
        return {y: node for node in self.nodes for y in node.outputs}

    @functools.cached_property
    def replayed(self) -> set[str]:
        return {name for node in self.nodes if node.rule for name in node.rule.replays.values()}

    @functools.cached_property
    def compiled(self) -> dict[Any, Any]:
        """Where its programs for eager calls are kept, for as long as it lives."""
        return {}

    @functools.cached_property
    def constants(self) -> dict[Tensor, Any]:
        plain = (node for node in self.nodes if node.op == "Const" and not node.override)
        return {node.outputs[0]: node.attrs["value"] for node in plain}

    @functools.cached_property
    def assertions(self) -> set[str]:
        """The message of each check, in nested functions too."""
        inner = (graph.assertions for node in self.nodes for graph in node.functions)
        return {node.assertion for node in self.nodes if node.assertion}.union(*inner)

    @functools.cached_property
    def _pruned(self) -> dict[frozenset[int] | None, "Graph"]:
        return {}

    @property
    def has_effects(self) -> bool:
        return any(node.has_effects for node in self.nodes)

    @property
    def changes_variables(self) -> bool:
        return any(node.changes_variables for node in self.nodes)

    @property
    def is_random(self) -> bool:
        return any(node.is_random for node in self.nodes)

    @property
    def variables(self) -> set[str]:
        return {node.attrs["name"] for node in self.all_nodes() if node.op == "_Variable"}

    @functools.cached_property
    def written(self) -> set[str]:
        """The names of the variables that it may change."""
        return _written(self, [None] * len(self.inputs), "")

    @functools.cached_property
    def generators(self) -> set[str]:
        """The names of the variables that are states of a `tf.random.Generator`."""
        return _written(self, [None] * len(self.inputs), "Rng")

    def check_importable(self, caller: str, can_cut: bool = True, advice: str = "") -> None:
        """Only the user of a stored graph can follow advice to cut it."""
        if problems := self.problems:
            listed = "".join(
                f"\n  {problem}, at {names[0]!r}" + f" and {len(names) - 1} more" * (len(names) > 1)
                for problem, names in sorted(problems.items())
            )
            listed = listed if can_cut else re.sub(r": [^:)]*input_names[^)]*", "", listed)
            raise NotImplementedError(f"{caller}: these cannot be imported:{listed}{advice}")

    @property
    def problems(self) -> dict[str, list[str]]:
        """Each reason why it cannot be imported, with the names of the nodes."""
        places: dict[str, list[str]] = {}
        for node in self.all_nodes():
            if node.problem:
                places.setdefault(node.problem, []).append(node.name)
        return places

    def source(self, tensor: Tensor) -> Tensor:
        """The tensor that this one merely passes on."""
        while (node := self.makers.get(tensor)) and node.op in ("Identity", "IdentityN"):
            if node.override:
                break
            tensor = flat(node.inputs)[node.outputs.index(str(tensor))]
        return tensor


@dataclasses.dataclass(frozen=True, eq=False)
class Rule:
    """A gradient function of TensorFlow's, traced for one node.

    Its graph takes a gradient per output of the node and then the captures, which are tensors of
    the node's own graph. It returns a gradient per input of the node. `replays` gives the node of
    the forward pass that each of its own repeats, if that draws or writes.
    """

    graph: Graph
    captures: Sequence[str]
    replays: Mapping[str, str] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """One call of an op.

    Attributes:
        inputs: An entry per argument: a tensor, or a list of them.
        attrs: Python values. Functions are graphs.
        writes, draws: The op itself changes a variable, or is random.
        assertion: What to say if the op is a check, and fails.
        types, source_type: The names of its outputs' types, and of a cast's input's.
        override: The name of the gradient that replaces the op's own.
        rule: That gradient, unless it is left to tfgrads' registry.
        problem: Why the node cannot be imported.
        refusal: Why it cannot be differentiated.
    """

    name: str
    op: str
    inputs: Sequence[Any]
    outputs: Sequence[str]
    attrs: Mapping[str, Any]
    writes: bool = False
    draws: bool = False
    assertion: str | None = None
    types: Sequence[str] = ()
    source_type: str = ""
    override: str | None = None
    rule: Rule | None = None
    problem: str | None = None
    refusal: str | None = None

    @functools.cached_property
    def reads(self) -> list[str]:
        """The tensors that it or its gradient needs."""
        tensors = [*flat(self.inputs), *(self.rule.captures if self.rule else ())]
        return [x for x in tensors if x is not None and x not in self.outputs]

    @functools.cached_property
    def functions(self) -> list[Graph]:
        return [x for x in flat([*self.attrs.values()]) if isinstance(x, Graph)]

    @property
    def graphs(self) -> list[Graph]:
        return [*self.functions, self.rule.graph] if self.rule else self.functions

    @functools.cached_property
    def has_effects(self) -> bool:
        is_own = self.writes or self.assertion is not None
        return is_own or any(graph.has_effects for graph in self.functions)

    @functools.cached_property
    def changes_variables(self) -> bool:
        return self.writes or any(graph.changes_variables for graph in self.functions)

    @functools.cached_property
    def is_random(self) -> bool:
        return self.draws or any(graph.is_random for graph in self.functions)


def _written(graph: Graph, passed: Sequence[str | None], op: str) -> set[str]:
    """By the ops whose names start with `op`."""
    names, written = dict(zip(graph.inputs, passed)), set()
    for node in graph.nodes if graph.changes_variables else ():
        given = [names.get(x) for x in flat(node.inputs)]
        if node.op == "_Variable":
            given = [node.attrs["name"]]
        if node.writes and given and given[0] and node.op.startswith(op):
            written.add(given[0])
        for function in node.functions:
            written |= _written(function, given[len(given) - len(function.inputs) :], op)
        if node.writes or node.op in ("_Variable", "Identity", "RefIdentity", "IdentityN", *LOOPS):
            names.update(zip(node.outputs, given))
    return written


def pruned(graph: Graph, wanted: Collection[int] | None = None) -> Graph:
    """Keeps the effects and the outputs at the wanted positions. Other ends become None.

    Differentiating a function makes TensorFlow add outputs to its loops and branches, in place.
    Those use ops that are not supported, and go here.
    """
    key = None if wanted is None else frozenset(wanted)
    if key not in graph._pruned:  # Or nested loops would take exponential time.
        outputs = [y if key is None or i in key else None for i, y in enumerate(graph.outputs)]
        needed, nodes = set(outputs), []
        for node in reversed(graph.nodes):
            used = {i for i, y in enumerate(node.outputs) if y in needed}
            if used or node.has_effects:
                nodes.append(node := _pruned_node(node, used))
                needed.update(flat(node.inputs), node.rule.captures if node.rule else ())
        inputs = [x if x in needed else None for x in graph.inputs]
        graph._pruned[key] = Graph(inputs, nodes[::-1], outputs)
    return graph._pruned[key]


def pruned_loop(cond: Graph, body: Graph, wanted: Collection[int]) -> tuple[Graph, Graph]:
    """Keeps the wanted loop variables, and those that they or the condition depend on."""
    cond = pruned(cond)
    live = {*wanted, *used_inputs(cond)}
    while not (used := used_inputs(pruned(body, live))) <= live:
        live |= used
    return cond, pruned(body, live)


def used_inputs(*graphs: Graph) -> set[int]:
    return {i for graph in graphs for i, x in enumerate(graph.inputs) if x is not None}


def _pruned_node(node: Node, used: set[int]) -> Node:
    if node.op == "IdentityN" and not node.override and not node.problem:
        passed = [x if i in used else None for i, x in enumerate(node.inputs[0])]
        return dataclasses.replace(node, inputs=[passed])
    if node.problem or not node.functions:
        return node
    attrs = dict(node.attrs)
    if node.op in LOOPS:
        attrs["cond"], attrs["body"] = pruned_loop(attrs["cond"], attrs["body"], used)
        attrs["used"] = sorted(used)
        live = {i for i, y in enumerate(attrs["body"].outputs) if y is not None}
    else:
        wanted = None if node.override else used  # Its gradient may read any of them.
        attrs = jax.tree.map(lambda x: pruned(x, wanted) if isinstance(x, Graph) else x, attrs)
        live = used_inputs(*dataclasses.replace(node, attrs=attrs).functions)
    passed = [x if i in live or node.override else None for i, x in enumerate(node.inputs[-1])]
    return dataclasses.replace(node, inputs=[*node.inputs[:-1], passed], attrs=attrs)
