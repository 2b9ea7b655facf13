"""Runs a graph eagerly as a few compiled programs, in place of one for each op.

A node that looks at a value, to check an index or to size its result, cannot be traced. So a stage
takes all the nodes that can, and those that stopped it run alone before the next stage.
"""

import dataclasses
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import Graph, Node, Tensor
from tfgrads._importer.run import folding
from tfgrads._importer.run.compiled import compiled_once, traced_once
from tfgrads._importer.run.interpreter import Frame
from tfgrads._importer.run.padded import Padded

_Values = dict[Tensor, Any]


class _Stage(NamedTuple):
    together: Graph
    alone: Sequence[Node]
    later: Sequence[Node]


class EagerFrame(Frame):
    """For a call in which nothing is traced."""

    def run(
        self, graph: Graph, inputs: Sequence[Any], resumed: Mapping[str, int] | None = None
    ) -> list[Any]:
        if graph.replayed:
            return super().run(graph, inputs)
        values = graph.constants | dict(zip(graph.inputs, inputs, strict=True)) | {None: None}
        keeps_order = graph.changes_variables or self.key is not None
        last, nodes = graph, graph.nodes
        while nodes:
            if (stage := last.compiled.get((_Stage, keeps_order))) is None:
                stage = self._stage(graph, nodes, values, keeps_order)
                stage = last.compiled.setdefault((_Stage, keeps_order), stage)
            if stage.together.nodes:
                results = self._run_together(stage.together, values)
                values.update(zip(stage.together.outputs, results))
            for node in stage.alone:
                self.run_node(node, values)
            last, nodes = stage.together, stage.later
        return [values[y] for y in graph.outputs]

    def _run_together(self, graph: Graph, values: _Values) -> list[Any]:
        inputs = [values[x] for x in graph.inputs]
        try:
            operands = inputs, self.variables, self.key
            outputs, variables, self.draws = compiled_once(graph, _traced, self.draws, operands)
        except Exception:  # These shapes need values, or the input is bad and will raise again.
            pass
        else:
            self.variables.update(variables)
            return outputs
        return super().run(graph, inputs)

    def _stage(
        self, graph: Graph, nodes: Sequence[Node], values: _Values, keeps_order: bool
    ) -> _Stage:
        together, alone, later = list[Node](), list[Node](), list[Node]()

        def attempt(operands: Any) -> None:
            given, variables, key = operands
            frame, known = _TracingFrame(variables, key, True), own | dict(zip(names, given))
            known[None] = None
            for i, node in enumerate(nodes):
                if not all(x in known for x in node.reads):
                    later.append(node)
                    waits = keeps_order or node.has_effects
                elif node.outputs and node.outputs[0] in graph.constants:
                    waits = False
                else:
                    (together if (passes := frame.can_run(node, known)) else alone).append(node)
                    waits = keeps_order and not passes
                if waits:
                    later.extend(nodes[i + 1 :])
                    return

        # Weights are passed in, since a program would hold a copy of them.
        own = {x: value for x, value in graph.constants.items() if not _is_weight(value)}
        names = [x for x in _read_by(nodes) if x in values and x not in own]
        traced_once(attempt, ([values[x] for x in names], self.variables, self.key))
        made, read = [y for node in together for y in node.outputs], _read_by(together)
        wanted = {*_read_by([*alone, *later]), *graph.outputs}
        inputs = [x for x in read if x in values and x not in own]
        constants = [graph.makers[x] for x in read if x in own]
        outputs = [y for y in made if y in wanted]
        return _Stage(Graph(inputs, [*constants, *together], outputs), alone, later)


class _TracingFrame(Frame):
    def can_run(self, node: Node, values: _Values) -> bool:
        """Runs it if it can."""
        try:
            with checks.values_required(True):
                self.run_node(node, values)
        except Exception:  # If the fault is the user's, it comes again when the node runs alone.
            for y in node.outputs:
                values.pop(y, None)
            return False
        return True

    def run_node(self, node: Node, values: _Values, *rest: Any) -> None:
        if node.op == "Identity" and not node.override:  # A program copies what it returns.
            node = dataclasses.replace(node, op="IdentityN", inputs=[[*node.inputs]], attrs={})
        super().run_node(node, values, *rest)
        if any(isinstance(values[y], Padded) for y in node.outputs):
            raise checks.ValueRequired


def _traced(graph: Graph, draws: int, operands: Any) -> tuple[list[Any], dict[str, Any], int]:
    inputs, variables, key = operands
    frame = _TracingFrame(dict(variables), key, True)
    frame.draws = draws
    with checks.values_required(True):
        outputs = frame.run(graph, inputs)
    changed = {name: x for name, x in frame.variables.items() if x is not variables.get(name)}
    return outputs, changed, frame.draws


def _read_by(nodes: Iterable[Node]) -> list[Tensor]:
    return [*dict.fromkeys(x for node in nodes for x in node.reads)]


def _is_weight(x: np.ndarray) -> bool:
    return x.dtype in (np.float32, np.float16, jax.numpy.bfloat16) and not folding.is_small(x)
