"""Runs a graph in JAX."""

import functools
import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, registry
from tfgrads._core.arguments import as_array, checks
from tfgrads._core.operation import apply_gradient
from tfgrads._core.overrides import gradient_override_map
from tfgrads._core.reverse_mode import Arrays, Results, call_with_captured
from tfgrads._importer.graph.graphs import BRANCHES, CALLS, LOOPS, Graph, Node, Rule
from tfgrads._importer.graph.nodes import flat
from tfgrads._importer.run import assertions, folding, padded
from tfgrads._jax import tracing
from tfgrads._ops.array.identity import prevent_gradient_op

_Handler = TypeVar("_Handler", bound=Callable[..., Any])
_Moment = tuple[int, dict[str, jax.Array]]  # The number of draws so far, and the variables.

# The ops that are not functions of arrays alone. Each takes the frame, then its inputs, and then
# its attributes as keywords.
HANDLERS: dict[str, Callable[..., Any]] = {}
WRITERS: set[str] = set()
# These take any kind of value, and hand a reference variable on without reading it.
_CARRIERS = ("Identity", "RefIdentity", "IdentityN", *CALLS, *BRANCHES, *LOOPS)
_NOTE = "In the graph's node"
# An op's advice for a traced size is about its own arguments, which a graph's user cannot pass.
_OPS_ADVICE = re.compile(r"(?<=\. )Pass .*")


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


@jax.tree_util.register_static
class Reference(Handle):
    """A TensorFlow 1 variable, which any op may take for its value."""


class Frame:
    """The state of a run. Values that the graph's constants and shapes decide are NumPy arrays.

    `is_taken` is False while tracing a branch or a loop body, which may never run. `variables`
    also holds a flag for each assertion that could not be decided at once.
    """

    def __init__(
        self, variables: dict[str, jax.Array], key: jax.Array | None, is_taken: bool = False
    ) -> None:
        self.variables, self.key, self.is_taken, self.draws = variables, key, is_taken, 0

    def next_key(self) -> jax.Array:
        if self.key is None:
            raise checks.BadValue("the graph draws random numbers, so it needs key=.")
        self.draws += 1
        return jax.random.fold_in(self.key, self.draws)

    def key_for_nested(self) -> jax.Array | None:
        return None if self.key is None else self.next_key()

    def read(self, value: Any) -> Any:
        return self.variables[value] if isinstance(value, Reference) else value

    def array(self, name: str, value: Any) -> jax.Array:
        """A value as it leaves the graph, or enters one of JAX's loops."""
        if isinstance(value, padded.Measure):
            return value.array()
        if isinstance(value, padded.Padded):
            raise value.refusal()
        return as_array(name, folding.without_symbols(self.read(value)))

    def run(
        self, graph: Graph, inputs: Sequence[Any], resumed: Mapping[str, int] | None = None
    ) -> list[Any]:
        """`resumed` gives the number of earlier draws for each node that repeats another."""
        values: dict[Any, Any] = dict(zip(graph.inputs, inputs, strict=True)) | {None: None}
        moments: dict[str, _Moment] = {}
        for node in graph.nodes:
            if node.name in graph.replayed:
                moments[node.name] = self.draws, dict(self.variables)
            if resumed:
                self.draws = resumed.get(node.name, self.draws)
            self.run_node(node, values, moments)
        return [values[y] for y in graph.outputs]

    def run_node(
        self, node: Node, values: dict[Any, Any], moments: Mapping[str, _Moment] = {}
    ) -> None:
        """Adds its results to `values`."""
        arguments = _mapped(values.__getitem__, node.inputs)
        try:
            results = self._differentiable_results(node, arguments, values, moments)
            if len(results) != len(node.outputs):
                raise checks.BadValue(
                    f"it has {len(results)} outputs, not {len(node.outputs)}. An op from "
                    "define_op must name them all in outputs=."
                )
        except Exception as error:
            _locate(error, node)
            raise
        values.update(zip(node.outputs, results))

    def _differentiable_results(
        self,
        node: Node,
        arguments: Sequence[Any],
        values: Mapping[Any, Any],
        moments: Mapping[str, _Moment],
    ) -> Sequence[Any]:
        if not node.override:
            return self._results(node, arguments)
        arguments = _mapped(self.read, arguments)
        if node.rule:
            return self._with_gradient(
                node, arguments, self._traced(node, node.rule, values, moments)
            )
        if node.refusal or not registry.has_gradient_named(node.override):
            message = node.refusal or (
                f"The graph gives {node.name!r} the gradient {node.override!r}, but holds only its "
                "name. Register it with tfgrads.RegisterGradient."
            )
            return [
                prevent_gradient_op(y, message=message) if isinstance(y, jax.Array) else y
                for y in self._results(node, arguments)
            ]
        if node.op not in HANDLERS:
            with gradient_override_map({node.op: node.override}):
                return self._results(node, arguments)
        return self._with_gradient(node, arguments, registry.get_gradient_function(node.override))

    def _results(self, node: Node, arguments: Sequence[Any]) -> Sequence[Any]:
        if node.op not in _CARRIERS:
            kept = int(node.writes)  # The variable that it writes.
            arguments = [*arguments[:kept], *_mapped(self.read, arguments[kept:])]
            if padded.is_needed(node, arguments):
                return padded.results(node, arguments, lambda *x: self._results(node, x))
        if node.assertion:
            assertions.note(self.variables, node, arguments[0], self.is_taken)
        if node.writes and not isinstance(arguments[0], Handle):
            return self._frozen_write(node, arguments)
        if node.op in HANDLERS:
            results = HANDLERS[node.op](self, *arguments, **node.attrs)
        else:
            is_random = registry.DEFINITIONS[node.op].random and not node.attrs.get("deterministic")
            attrs = {**node.attrs, "key": self.next_key()} if is_random else node.attrs
            results = folding.called(node.op, arguments, attrs)
        if node.op == "SparseReshape" and folding.is_constant(arguments[1:]):  # So is its shape.
            no_entries = np.zeros((0, len(arguments[1])), np.int32)
            results = results[0], folding.called(node.op, [no_entries, *arguments[1:]], {})[1]
        results = flat(results) if isinstance(results, tuple | list) else [results]
        return (
            results if folding.WIDE.isdisjoint(node.types) else folding.widened(results, node.types)
        )

    def _frozen_write(self, node: Node, arguments: Sequence[Any]) -> Sequence[Any]:
        """Freezing leaves a graph's assignments in place, often in a branch for training."""
        if self.is_taken:
            raise checks.BadValue(
                "the graph assigns to a variable that has been frozen into a constant. Run it for "
                "inference, or load the checkpoint that it was frozen from."
            )
        variable = Reference(node.name)
        scratch = Frame({variable: jnp.asarray(arguments[0])}, None)
        return [*map(scratch.read, scratch._results(node, [variable, *arguments[1:]]))]

    def _traced(
        self, node: Node, rule: Rule, values: Mapping[Any, Any], moments: Mapping[str, _Moment]
    ) -> Callable[..., list[Any]]:
        """A gradient function that runs the rule's graph."""
        earlier = {own: moments[name] for own, name in rule.replays.items() if name in moments}
        key = self.key if earlier else self.key_for_nested()
        variables = next(iter(earlier.values()))[1] if earlier else self.variables
        resumed = {name: draws for name, (draws, _) in earlier.items()}

        def gradient(op: Operation, *grads: Any) -> list[Any]:
            outputs, frame = dict(zip(node.outputs, op.outputs)), Frame(dict(variables), key)
            captures = [outputs[x] if x in outputs else values[x] for x in rule.captures]
            return [*map(frame.read, frame.run(rule.graph, [*grads, *captures], resumed))]

        return gradient

    def _with_gradient(
        self, node: Node, arguments: Sequence[Any], gradient: Callable[..., Any] | None
    ) -> Sequence[Any]:
        """The node's results, with this gradient function in place of its own."""
        inputs = [self.variables[x] if isinstance(x, Handle) else x for x in flat(arguments)]
        results = self._results(node, _mapped(_without_gradient, arguments))
        sources, sinks = _floats(inputs), _floats(results)
        if gradient is None or folding.is_constant([inputs[i] for i in sources]):
            return results

        def backward(arrays: Arrays, saved: Results, grads: Sequence[Any]) -> list[Any]:
            def of_floats(_: Operation, *grads: Any) -> list[Any]:
                op = Operation(
                    node.op,
                    (*tracing.replaced(inputs, sources, arrays[: len(sources)]),),
                    (*tracing.replaced(results, sinks, saved[0]),),
                    node.attrs,
                )
                returned = gradient(op, *tracing.replaced([None] * len(results), sinks, grads))
                returned = returned if isinstance(returned, tuple | list) else [returned]
                if len(returned) != len(inputs):
                    raise ValueError(
                        f"{node.op}: the gradient {node.override!r} must return {len(inputs)} "
                        f"values, got {len(returned)}."
                    )
                return [returned[i] for i in sources]

            of_floats.__name__ = str(node.override)
            op = Operation(node.op, arrays[: len(sources)], saved[0], {})
            names = [f"input {i}" for i in sources]
            return [*apply_gradient(of_floats, op, names, grads), *[None] * len(sinks)]

        arrays = [*(inputs[i] for i in sources), *(results[i] for i in sinks)]
        arrays = tracing.vary_together([*map(jnp.asarray, arrays)], [True] * len(arrays))
        attached, _ = call_with_captured(
            node.op, lambda *arrays: (arrays[len(sources) :], ()), backward, arrays
        )
        return tracing.replaced(results, sinks, attached)


def _mapped(function: Callable[[Any], Any], arguments: Sequence[Any]) -> list[Any]:
    return [[*map(function, x)] if isinstance(x, list) else function(x) for x in arguments]


def _floats(values: Sequence[Any]) -> list[int]:
    return [i for i, x in enumerate(values) if hasattr(x, "dtype") and tracing.has_gradient(x)]


def _without_gradient(x: Any) -> Any:
    return jax.lax.stop_gradient(x) if isinstance(x, jax.Array) else x


def _locate(error: Exception, node: Node) -> None:
    """The innermost node goes into the message itself, where that is plain text."""
    place = f"{_NOTE} {node.name!r}, a {node.op}."
    is_plain = type(error) in (ValueError, TypeError) or isinstance(
        error, checks.BadValue | checks.BadType
    )
    if is_plain and len(error.args) == 1 and _NOTE not in str(error):
        error.args = (f"{_OPS_ADVICE.sub(padded.ADVICE, str(error))} {place}",)
    else:
        error.add_note(place)
