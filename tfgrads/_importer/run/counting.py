"""Finds how many steps a loop takes, as far as constants and shapes decide that."""

import dataclasses
import functools
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._importer.graph.graphs import CALLS, Graph, Node, Tensor, pruned, pruned_loop
from tfgrads._importer.graph.nodes import flat
from tfgrads._importer.run import folding
from tfgrads._importer.run.interpreter import Frame, Handle
from tfgrads._jax import tracing

_MOST_TRIED = 100_000  # Steps of a loop that has no plain counter.
_MOST_FOLDED = 4096  # Steps that are taken at once, for a result to be concrete under jit.
_SUMS = ("Add", "AddV2", "Sub")
# A comparison holds while sign * (y - x) + slack is positive.
_COMPARISONS = {"Less": (1, 0), "LessEqual": (1, 1), "Greater": (-1, 0), "GreaterEqual": (-1, 1)}
_UNKNOWN = object()


class Count(NamedTuple):
    """`steps` is None if there is no bound. Unless it `is_exact`, data may end the loop sooner."""

    steps: Any
    is_exact: bool


class Counter:
    def __init__(self, frame: Frame, cond: Graph, body: Graph, values: Sequence[Any]) -> None:
        self._key, self._values, self._variables = frame.key, values, frame.variables
        if cond.changes_variables or body.changes_variables:
            # Under jit a copy is traced, so its first value cannot pass for a constant.
            self._variables = {
                n: x if x.ndim > 1 else jnp.copy(x) for n, x in frame.variables.items()
            }
        self._cond, self._body = _simplified(cond), _simplified(body)
        sources = [*map(self._body.source, self._body.outputs)]
        # Of each loop variable, as a polynomial in the step. 2 stands for anything else.
        self._degrees = [0 if y in (x, None) else 2 for x, y in zip(body.inputs, sources)]
        fixed = _degrees(self._body, self._degrees)
        for i, (x, y) in enumerate(zip(body.inputs, sources)):
            if (node := self._body.makers.get(y)) and node.op in _SUMS:
                a, b = map(self._body.source, node.inputs)
                if (a == x and not fixed[b]) or (b == x and not fixed[a] and node.op != "Sub"):
                    self._degrees[i] = 1 if node.types[0].startswith(("int", "uint")) else 2

    def count(self) -> Count:
        bounds, is_exact = [], True
        for part in _parts(self._cond, self._cond.outputs[0]):
            try:
                steps = self._steps(part)
            except ValueError:  # An earlier part may guard it, as in `y < 9 and x[i] > 0`.
                steps = _UNKNOWN
            if isinstance(steps, int) and steps == 0:
                return Count(0, True)
            is_exact &= steps is not _UNKNOWN
            bounds += [] if steps is None or steps is _UNKNOWN else [steps]
        return (
            Count(functools.reduce(tracing.min_dim, bounds), is_exact)
            if bounds
            else Count(None, False)
        )

    def line(self, tensor: Tensor, in_body: bool = True) -> tuple[Any, Any] | None:
        """A tensor's first value, and what each step adds, if that is always the same."""
        graph = self._body if in_body else self._cond
        if _degrees(graph, self._degrees)[tensor] > 1:
            return None
        alone = pruned(dataclasses.replace(graph, outputs=[tensor]))
        stepping = pruned_loop(alone, self._body, ())[1]
        first, second = (
            self._run(alone, values)[0]
            for values in (self._values, self._run(stepping, self._values))
        )
        if not all(isinstance(x, np.ndarray) and x.size == 1 for x in (first, second)):
            return None
        return (first.item(), second.item() - first.item()) if first.dtype.kind in "iuO" else None

    def constant_end(self, index: int, steps: int) -> Any:
        """A loop variable after these steps, or None unless constants and shapes decide it."""
        needed = {index}
        while not (read := _read_by(self._body, needed)) <= needed:
            needed |= read
        # The others are only measured, and keep their shapes.
        stepping, values, moving = pruned(self._body, needed), self._values, sorted(needed)
        firsts = [values[i] for i in moving]
        if steps > _MOST_FOLDED or stepping.is_random or any(isinstance(x, Handle) for x in firsts):
            return None
        for _ in range(steps):
            if not folding.is_constant([values[i] for i in moving]):
                return None
            outputs = self._run(stepping, values)
            values = tracing.replaced(values, moving, [outputs[i] for i in moving])
        return values[index] if folding.is_constant(values[index]) else None

    def _run(self, graph: Graph, values: Sequence[Any]) -> list[Any]:
        return Frame(dict(self._variables), self._key).run(graph, values)

    def _steps(self, part: Tensor) -> Any:
        """Until this part of the condition fails. None for never."""
        node = self._cond.makers.get(part)
        if node and node.op in _COMPARISONS:
            x, y = (self.line(side, in_body=False) for side in node.inputs)
            if x and y:
                sign, slack = _COMPARISONS[node.op]
                gap, closing = sign * (y[0] - x[0]) + slack, sign * (x[1] - y[1])
                if isinstance(closing, int) and closing > 0:
                    return tracing.max_dim(-(-gap // closing), 0)
        test, stepping = pruned_loop(
            dataclasses.replace(self._cond, outputs=[part]), self._body, ()
        )
        values, is_fixed = self._values, not _degrees(self._cond, self._degrees)[part]
        for steps in range(_MOST_TRIED):
            (goes_on,) = self._run(test, values)
            if not isinstance(goes_on, np.ndarray):
                break
            if not goes_on:
                return steps
            if is_fixed:
                return None
            values = self._run(stepping, values)
        return _UNKNOWN


def _read_by(graph: Graph, outputs: Collection[int]) -> set[int]:
    """The inputs whose values these outputs need, and not just their shapes."""
    read = {graph.outputs[i] for i in outputs}
    for node in reversed(graph.nodes):
        if node.op == "IdentityN":
            read.update(x for x, y in zip(node.inputs[0], node.outputs) if y in read)
        elif node.op not in folding.SHAPES and not read.isdisjoint(node.outputs):
            read.update(flat(node.inputs))
    return {i for i, x in enumerate(graph.inputs) if x is not None and x in read}


def _degrees(graph: Graph, of_inputs: Sequence[int]) -> dict[Tensor, int]:
    degrees = dict(zip(graph.inputs, of_inputs)) | {None: 0}
    for node in graph.nodes:
        each = [degrees[x] for x in flat(node.inputs)]
        is_linear = node.op in (*_SUMS, "Neg", "Identity") or (node.op == "Mul" and sum(each) < 2)
        is_linear |= node.op == "Cast" and node.types[0] in ("int32", "int64")
        degree = max(each) if is_linear else 2 * any(each)
        degrees |= dict(
            zip(node.outputs, each if node.op == "IdentityN" else [degree] * len(node.outputs))
        )
    return degrees


def _parts(cond: Graph, tensor: Tensor) -> Iterator[Tensor]:
    """The tests that must all hold."""
    node = cond.makers.get(tensor := cond.source(tensor))
    if node and node.op == "LogicalAnd":
        for x in node.inputs:
            yield from _parts(cond, x)
    else:
        yield tensor


@functools.lru_cache(maxsize=64)
def _simplified(graph: Graph) -> Graph:
    """Without effects, since variables are never constants, and with AutoGraph's `and` as an op."""
    nodes = [new for node in graph.nodes for new in _spelled_out(node, graph)]
    used = {*(x for node in nodes for x in flat(node.inputs)), *graph.outputs}
    kept = [node for node in nodes if not node.has_effects or used & {*node.outputs}]
    return dataclasses.replace(graph, nodes=kept)


def _spelled_out(node: Node, graph: Graph) -> list[Node]:
    if node.op in CALLS and not node.override:
        nodes, outputs = _inlined(node, node.attrs["f"])
        return [*nodes, Node(node.name, "IdentityN", [outputs], node.outputs, {})]
    if "else_branch" not in node.attrs or node.has_effects:
        return [node]
    other, (predicate, passed) = node.attrs["else_branch"], node.inputs
    used = [i for i, y in enumerate(other.outputs) if y is not None]
    if len(used) != 1 or node.types[used[0]] != "bool":
        return [node]
    result = other.source(other.outputs[used[0]])
    maker = other.makers.get(result)
    is_false = maker is not None and maker.op == "Const" and not maker.attrs["value"].any()
    is_predicate = graph.source(dict(zip(other.inputs, passed)).get(result)) == graph.source(
        predicate
    )
    if not is_false and not is_predicate:
        return [node]
    nodes, outputs = _inlined(node, node.attrs["then_branch"])
    both = [predicate, outputs[used[0]]]
    return [*nodes, Node(node.name, "LogicalAnd", both, [node.outputs[used[0]]], {})]


def _inlined(call: Node, function: Graph) -> tuple[list[Node], list[Tensor]]:
    function = _simplified(function)
    passed = dict(zip(function.inputs, call.inputs[-1]))

    def renamed(names: Any) -> Any:
        return jax.tree.map(lambda x: passed.get(x, f"{call.name}/{x} (inlined)"), names)

    nodes = [
        dataclasses.replace(
            node,
            inputs=renamed(node.inputs),
            outputs=renamed(node.outputs),
            rule=None,
            override=None,
        )
        for node in function.nodes
    ]
    return nodes, renamed(function.outputs)
