"""Runs a graph in JAX."""

import functools
import inspect
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks, registry, tracing
from tfgrads._core.operation import Operation, apply_gradient
from tfgrads._core.overrides import gradient_override_map
from tfgrads._core.reverse_mode import Arrays, Results, call_with_captured
from tfgrads._importer.graph import Graph, Node, Rule
from tfgrads._ops.array.identity import prevent_gradient_op

_Handler = TypeVar("_Handler", bound=Callable[..., Any])

# The ops that are not functions of arrays alone. Each takes the frame, then its inputs, and then
# its attributes as keywords.
HANDLERS: dict[str, Callable[..., Any]] = {}
WRITERS: set[str] = set()

# A result up to this size is computed at once from constants, so that it can serve as a shape.
_FOLDED_INTEGERS, _FOLDED_FLOATS = 4096, 8


def handles(*ops: str, writes: bool = False) -> Callable[[_Handler], _Handler]:
    def register(handler: _Handler) -> _Handler:
        HANDLERS.update(dict.fromkeys(ops, handler))
        WRITERS.update(ops if writes else ())
        return handler

    return register


@functools.cache
def parameters_of(op: str) -> frozenset[str]:
    return frozenset(inspect.signature(HANDLERS.get(op) or registry.OPS[op]).parameters)


@jax.tree_util.register_static
class Handle(str):
    """The value of a resource tensor: a variable's name."""


class Frame:
    """The state of a run. Values that the graph's constants and shapes decide are NumPy arrays.

    `is_taken` is False while tracing a branch or a loop body, which may never run.
    """

    def __init__(
        self, variables: dict[str, jax.Array], key: jax.Array | None, is_taken: bool = False
    ) -> None:
        self.variables, self.key, self.is_taken, self._draws = variables, key, is_taken, 0

    def next_key(self) -> jax.Array:
        if self.key is None:
            raise checks.BadValue("the graph draws random numbers, so it needs key=.")
        self._draws += 1
        return jax.random.fold_in(self.key, self._draws)

    def key_for_nested(self) -> jax.Array | None:
        return None if self.key is None else self.next_key()

    def run(self, graph: Graph, inputs: Sequence[Any]) -> list[Any]:
        values: dict[Any, Any] = dict(zip(graph.inputs, inputs, strict=True)) | {None: None}
        for node in graph.nodes:
            arguments = jax.tree.map(values.__getitem__, node.inputs)
            try:
                results = self._differentiable_results(node, arguments, values)
            except Exception as error:
                error.add_note(f"In the graph's node {node.name!r}, a {node.op}.")
                raise
            values.update(zip(node.outputs, results, strict=True))
        return [values[y] for y in graph.outputs]

    def _differentiable_results(
        self, node: Node, arguments: Sequence[Any], values: dict[Any, Any]
    ) -> Sequence[Any]:
        if node.rule:
            return self._with_rule(node, node.rule, arguments, values)
        if node.refusal:
            return [
                prevent_gradient_op(y, message=node.refusal) if isinstance(y, jax.Array) else y
                for y in self._results(node, arguments)
            ]
        if node.override:
            with gradient_override_map({node.op: node.override}):
                return self._results(node, arguments)
        return self._results(node, arguments)

    def _results(self, node: Node, arguments: Sequence[Any]) -> Sequence[Any]:
        if node.op in HANDLERS:
            results = HANDLERS[node.op](self, *arguments, **node.attrs)
        else:
            is_random = registry.DEFINITIONS[node.op].random and not node.attrs.get("deterministic")
            attrs = {**node.attrs, "key": self.next_key()} if is_random else node.attrs
            call = functools.partial(registry.OPS[node.op], *arguments, **attrs)
            results = _folded(call) if not is_random and is_constant(arguments) else call()
        return results if isinstance(results, tuple | list) else [results]

    def _with_rule(
        self, node: Node, rule: Rule, arguments: Sequence[Any], values: dict[Any, Any]
    ) -> Sequence[Any]:
        """The node's results, with the traced gradient function in place of its own."""
        inputs = [
            self.variables[x] if isinstance(x, Handle) else x for x in jax.tree.leaves(arguments)
        ]
        results = self._results(node, jax.tree.map(_without_gradient, arguments))
        sources = [i for i, x in enumerate(inputs) if tracing.has_gradient(x)]
        sinks = [i for i, y in enumerate(results) if not isinstance(y, Handle)]
        sinks = [i for i in sinks if tracing.has_gradient(results[i])]
        if is_constant([inputs[i] for i in sources]):
            return results
        frame = functools.partial(Frame, key=self.key_for_nested())

        def backward(arrays: Arrays, saved: Results, grads: Sequence[Any]) -> list[Any]:
            outputs = dict(zip(node.outputs, tracing.replaced(results, sinks, saved[0])))
            captures = [outputs[x] if x in outputs else values[x] for x in rule.captures]

            def gradient(_: Operation, *grads: Any) -> list[Any]:
                given = tracing.replaced([None] * len(results), sinks, grads)
                returned = frame(dict(self.variables)).run(rule.graph, [*given, *captures])
                return [returned[i] for i in sources]

            gradient.__name__ = str(node.override)
            op = Operation(node.op, arrays[: len(sources)], saved[0], {})
            names = [f"input {i}" for i in sources]
            return [*apply_gradient(gradient, op, names, grads), *[None] * len(sinks)]

        arrays = [*(inputs[i] for i in sources), *(results[i] for i in sinks)]
        arrays = tracing.vary_together([*map(jnp.asarray, arrays)], [True] * len(arrays))
        attached, _ = call_with_captured(
            node.op, lambda *arrays: (arrays[len(sources) :], ()), backward, arrays
        )
        return tracing.replaced(results, sinks, attached)


def is_constant(values: Any) -> bool:
    return not any(isinstance(x, jax.Array) for x in jax.tree.leaves(values))


def _without_gradient(x: Any) -> Any:
    return jax.lax.stop_gradient(x) if isinstance(x, jax.Array) else x


def _folded(call: Callable[[], Any]) -> Any:
    def is_small(y: Any) -> bool:
        return y.size <= (_FOLDED_FLOATS if tracing.has_gradient(y) else _FOLDED_INTEGERS)

    with tracing.outside_all_transforms():
        if all(map(is_small, jax.tree.leaves(jax.eval_shape(call)))):
            return jax.tree.map(np.asarray, call())
    return call()
