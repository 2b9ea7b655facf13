"""A TensorFlow graph as plain data, and the removal of what no output needs."""

import dataclasses
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

import jax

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
            for graph in [*node.functions, *([node.rule.graph] if node.rule else [])]:
                yield from graph.all_nodes()

    @property
    def has_effects(self) -> bool:
        return any(node.has_effects for node in self.nodes)


@dataclasses.dataclass(frozen=True, eq=False)
class Rule:
    """A gradient function from TensorFlow's registry, traced for one node.

    Its graph takes a gradient per output of the node and then the captures, which are tensors of
    the node's own graph. It returns a gradient per input of the node.
    """

    graph: Graph
    captures: Sequence[str]


@dataclasses.dataclass(frozen=True, eq=False)
class Node:
    """One call of an op.

    Attributes:
        inputs: An entry per argument: a tensor, or a list of them.
        attrs: Python values. Functions are graphs.
        writes: The op itself changes a variable, or checks something.
        override: The name of the gradient that replaces the op's own.
        rule: That gradient, unless it is tfgrads that has it registered.
        problem: Why the node cannot be imported.
        refusal: Why it cannot be differentiated.
    """

    name: str
    op: str
    inputs: Sequence[Any]
    outputs: Sequence[str]
    attrs: Mapping[str, Any]
    writes: bool = False
    override: str | None = None
    rule: Rule | None = None
    problem: str | None = None
    refusal: str | None = None

    @property
    def functions(self) -> list[Graph]:
        return [x for x in jax.tree.leaves(dict(self.attrs)) if isinstance(x, Graph)]

    @property
    def has_effects(self) -> bool:
        return self.writes or any(graph.has_effects for graph in self.functions)


def pruned(graph: Graph, wanted: Collection[int] | None = None) -> Graph:
    """Keeps the effects and the outputs at the wanted positions. Other ends become None.

    Differentiating a function makes TensorFlow add outputs to its loops and branches, in place.
    Those use ops that are not supported, and go here.
    """
    outputs = [y if wanted is None or i in wanted else None for i, y in enumerate(graph.outputs)]
    needed, nodes = set(outputs), []
    for node in reversed(graph.nodes):
        used = {i for i, y in enumerate(node.outputs) if y in needed}
        if used or node.has_effects:
            nodes.append(node := _pruned_node(node, used))
            needed.update(jax.tree.leaves(node.inputs), node.rule.captures if node.rule else ())
    return Graph([x if x in needed else None for x in graph.inputs], nodes[::-1], outputs)


def pruned_loop(cond: Graph, body: Graph, wanted: Collection[int]) -> tuple[Graph, Graph]:
    """Keeps the wanted loop variables, and those that they or the condition depend on."""
    cond = pruned(cond)
    live = {*wanted, *_used_inputs(cond)}
    while not (used := _used_inputs(pruned(body, live))) <= live:
        live |= used
    return cond, pruned(body, live)


def _used_inputs(*graphs: Graph) -> set[int]:
    return {i for graph in graphs for i, x in enumerate(graph.inputs) if x is not None}


def _pruned_node(node: Node, used: set[int]) -> Node:
    if node.problem or not node.functions:
        return node
    attrs = dict(node.attrs)
    if node.op in LOOPS:
        attrs["cond"], attrs["body"] = pruned_loop(attrs["cond"], attrs["body"], used)
        live = {i for i, y in enumerate(attrs["body"].outputs) if y is not None}
    else:
        attrs = jax.tree.map(lambda x: pruned(x, used) if isinstance(x, Graph) else x, attrs)
        live = _used_inputs(*dataclasses.replace(node, attrs=attrs).functions)
    passed = [x if i in live else None for i, x in enumerate(node.inputs[-1])]
    return dataclasses.replace(node, inputs=[*node.inputs[:-1], passed], attrs=attrs)
