"""Makes `tf.recompute_grad` repeat the forward pass, with the same draws and the same variables."""

import dataclasses
from collections.abc import Mapping, Sequence

from tfgrads._importer.graph.graphs import Graph, Node, Rule, pruned
from tfgrads._importer.graph.nodes import flat, post_order


def replays(graph: Graph) -> Graph:
    """Matches up each gradient's draws before it is pruned, since it may not need them all."""
    makers = {y: node for node in graph.nodes for y in node.outputs}
    nodes = [
        dataclasses.replace(node, rule=_replaying(node, node.rule, graph.nodes, makers))
        if node.rule
        else node
        for node in graph.nodes
    ]
    return dataclasses.replace(graph, nodes=nodes)


def _replaying(node: Node, rule: Rule, nodes: Sequence[Node], makers: Mapping[str, Node]) -> Rule:
    repeated = [inner for inner in rule.graph.nodes if _is_stateful(inner)]
    # Unlike a gradient that adds noise of its own, a recomputation is a custom gradient itself.
    is_wrapped = any(inner.op == "IdentityN" and inner.override for inner in rule.graph.nodes)
    firsts: Sequence[Node] = []
    if repeated and is_wrapped and node.op == "IdentityN":
        arguments = {x for x, grad in zip(flat(node.inputs), rule.graph.outputs) if grad}

        def before(x: str) -> list[str]:
            return flat(makers[x].inputs) if x in makers and x not in arguments else []

        inside = {
            makers.get(x) for x in post_order(flat(node.inputs), before) if x not in arguments
        }
        end = nodes.index(node)
        start = min((i for i, other in enumerate(nodes[:end]) if other in inside), default=end)
        firsts = [other for other in nodes[start:end] if _is_stateful(other)][-len(repeated) :]
    if [*map(_kind, firsts)] != [*map(_kind, repeated)]:
        firsts = []
    return Rule(
        pruned(rule.graph), rule.captures, {a.name: b.name for a, b in zip(repeated, firsts)}
    )


def _is_stateful(node: Node) -> bool:
    return node.is_random or node.changes_variables


def _kind(node: Node) -> tuple[bool, bool]:
    return node.is_random, node.changes_variables
