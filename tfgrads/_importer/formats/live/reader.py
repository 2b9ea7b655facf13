"""Turns TensorFlow's graph objects into `Graph`s. All use of TensorFlow's internals is here."""

import dataclasses
import itertools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import func_graph, ops

from tfgrads._core import registry
from tfgrads._importer.frame import HANDLERS, WRITERS, parameters_of
from tfgrads._importer.graph import CALLS, Graph, Node, Rule, pruned

_RENAMED = {"squeeze_dims": "axis"}  # From a node's attribute to the keyword of `raw_ops`.
_HARMLESS = ("PrintV2", "DisableCopyOnRead")
_UNFROZEN = "freeze the variables first"
_LOWERED = "TensorFlow 1 control flow: freeze with lower_control_flow=False"
_ADVICE = {
    "Placeholder": "an input that is not in input_names",
    **dict.fromkeys(("VariableV2", "VarHandleOp"), _UNFROZEN),
    **dict.fromkeys(("Switch", "Merge", "Enter", "Exit", "NextIteration", "LoopCond"), _LOWERED),
}


class Reader:
    """Reads functions that may share variables.

    Attributes:
        variables: Those that were met, by the `id` of their handle, each with a unique name.
    """

    def __init__(self, with_rules: bool = True) -> None:
        self.variables: dict[int, tuple[str, Any]] = {}
        self._with_rules = with_rules
        self._nested: dict[Any, Graph] = {}

    def function(self, graph: Any) -> Graph:
        """A `FuncGraph`, with the constants and variables that it captures made into nodes."""
        self._meet([*graph.variables, *graph._watched_variables])
        bound = [
            (outer, inner) for outer, inner in graph.captures if not tf.is_symbolic_tensor(outer)
        ]
        names = {inner.name for _, inner in bound}
        free = [x for x in graph.inputs if x.name not in names]
        read = self.between(graph.inputs, graph.outputs, graph.get_operations())
        nodes = [*itertools.starmap(self._captured, bound), *read.nodes]
        return Graph([x.name for x in free], nodes, read.outputs)

    def between(
        self, inputs: Sequence[Any], outputs: Sequence[Any], others: Iterable[Any] = ()
    ) -> Graph:
        """The ops that lead from these tensors to those, and the `others`."""
        given = {x.name for x in inputs}
        nodes: dict[Any, Node] = {}
        ordered, pending = [], [(op, False) for op in reversed([*others, *(y.op for y in outputs)])]
        while pending:  # Depth first, without recursion: graphs are thousands of ops deep.
            op, is_ready = pending.pop()
            if is_ready:
                ordered.append(nodes[op])
            elif op not in nodes and not (op.outputs and given >= {y.name for y in op.outputs}):
                nodes[op] = node = self._node(op)
                captures = map(op.graph.get_tensor_by_name, node.rule.captures if node.rule else ())
                before = [x.op for x in (*op.inputs, *captures) if x.name not in given]
                pending += [(op, True), *((x, False) for x in (*before, *op.control_inputs))]
        return Graph(
            [x.name for x in inputs], _checked_order(ordered, given), [y.name for y in outputs]
        )

    def _meet(self, variables: Iterable[Any]) -> None:
        for variable in variables:
            if id(variable.handle) not in self.variables:
                taken = {name for name, _ in self.variables.values()}
                stem = variable.name.removesuffix(":0")
                names = itertools.chain([stem], (f"{stem}_{i}" for i in itertools.count(1)))
                self.variables[id(variable.handle)] = (
                    next(n for n in names if n not in taken),
                    variable,
                )

    def _captured(self, outer: Any, inner: Any) -> Node:
        node = Node(inner.op.name, "Const", [], [inner.name], {})
        if outer.dtype not in (tf.resource, tf.variant):
            return dataclasses.replace(node, attrs={"value": np.asarray(outer), "dtype": None})
        if id(outer) not in self.variables:
            return dataclasses.replace(node, problem="a captured resource that is not a variable")
        return dataclasses.replace(
            node, op="_Variable", attrs={"name": self.variables[id(outer)][0]}
        )

    def _node(self, op: Any) -> Node:
        given = dict(op.node_def.attr)
        outputs = [y.name for y in op.outputs]
        if op.type not in HANDLERS and op.type not in registry.OPS:
            advice = f" ({_ADVICE[op.type]})" if op.type in _ADVICE else ""
            # Dropping a print changes no result, but any other effect might.
            matters = op.op_def.is_stateful and not op.outputs and op.type not in _HARMLESS
            inputs = [x.name for x in op.inputs]
            return Node(op.name, op.type, inputs, outputs, {}, matters, problem=op.type + advice)

        arguments, inferred = _arguments(op)
        known = parameters_of(op.type)
        inferred |= {name for name in given if name.startswith("_")}
        keywords = {name: _RENAMED.get(name, name) for name in given}
        attrs = {
            keyword: self._attribute(op, op.get_attr(name))
            for name, keyword in keywords.items()
            if keyword in known and keyword != "name"
        }
        node = Node(op.name, op.type, arguments, outputs, attrs, op.type in WRITERS)
        for name in given:
            if keywords[name] not in attrs and name not in inferred:
                return dataclasses.replace(node, problem=f"{op.type} with the attribute {name!r}")
        override = given["_gradient_op_type"].s.decode() if "_gradient_op_type" in given else None
        if op.type in CALLS and (override is None or override.startswith("PartitionedCall")):
            return node  # That is how TensorFlow gives a function its ordinary gradient.
        if override is None or all(map(_is_discrete, op.outputs)):
            return node
        node = dataclasses.replace(node, override=override)
        return self._with_gradient(op, node) if self._with_rules else node

    def _attribute(self, op: Any, value: Any) -> Any:
        if isinstance(value, list):
            return [self._attribute(op, item) for item in value]
        if isinstance(value, tf.DType):
            return np.dtype(value.as_numpy_dtype if value.is_numpy_compatible else object)
        kind = type(value).__name__
        if kind == "TensorProto":
            return tf.make_ndarray(value)
        if kind == "TensorShapeProto":
            return None if value.unknown_rank else [axis.size for axis in value.dim]
        if kind == "NameAttrList":
            graph = op.graph._get_function(value.name).graph
            if graph not in self._nested:
                self._nested[graph] = self.between(
                    graph.inputs, graph.outputs, graph.get_operations()
                )
            # Differentiating a function appends outputs to its graph.
            read = self._nested[graph]
            return dataclasses.replace(read, outputs=read.outputs[: len(op.outputs)])
        return value

    def _with_gradient(self, op: Any, node: Node) -> Node:
        """Keeps the gradient that replaces the op's own, or says why it cannot."""
        problem = f"the gradient {node.override!r} of {op.type}"
        try:
            gradient = ops.get_gradient_function(op)
        except LookupError:
            if registry.has_gradient_named(str(node.override)) and op.type in registry.OPS:
                return node
            problem += ", which neither TensorFlow nor tfgrads has registered"
            return dataclasses.replace(node, problem=problem)
        try:
            return dataclasses.replace(node, rule=self._rule(op, gradient))
        except Exception as error:  # It is the user's code, and all problems are reported together.
            return dataclasses.replace(node, problem=f"{problem}: {error}")

    def _rule(self, op: Any, gradient: Any) -> Rule:
        opaque = (tf.variant,) if op.type == "IdentityN" else (tf.variant, tf.resource)
        if any(x.dtype == tf.variant for x in op.inputs) or any(
            y.dtype in opaque for y in op.outputs
        ):
            raise ValueError("it would apply to a tensor list or a variable's handle")
        with op.graph.as_default():
            graph = func_graph.FuncGraph("gradient")
        with graph.as_default():
            grads = [
                tf.compat.v1.placeholder(y.dtype, y.shape)
                if y.dtype.is_floating or y.dtype.is_complex
                else None
                for y in op.outputs
            ]
            graph.inputs.extend(grad for grad in grads if grad is not None)
            returned = gradient(op, *grads) if gradient else [None] * len(op.inputs)
            returned = list(returned) if isinstance(returned, list | tuple) else [returned]
            if len(returned) != len(op.inputs):
                raise ValueError(f"it returns {len(returned)} values for {len(op.inputs)} inputs")
            returned = [y if y is None else tf.identity(tf.convert_to_tensor(y)) for y in returned]
            graph.outputs.extend(y for y in returned if y is not None)

        own = {id(outer): inner for outer, inner in getattr(op.graph, "captures", ())}
        captures = [
            (own.get(id(x), x), inner) for x, inner in graph.captures if tf.is_symbolic_tensor(x)
        ]
        if any(outer.graph is not op.graph for outer, _ in captures):
            raise ValueError("it reads a tensor of another function; pass that in as an argument")
        inputs = [*grads, *(inner for _, inner in captures)]
        names = [[None if x is None else x.name for x in side] for side in (inputs, returned)]
        nodes = map(_with_problem_deferred, self.function(graph).nodes)
        read = pruned(Graph(names[0], [*nodes], names[1]))
        return Rule(read, [outer.name for outer, _ in captures])


def _is_discrete(tensor: Any) -> bool:
    return tensor.dtype.is_integer or tensor.dtype in (tf.bool, tf.string)


def _with_problem_deferred(node: Node) -> Node:
    """A gradient within a gradient serves only higher orders. `tf.recompute_grad`'s just raises."""
    if node.override and node.problem:
        return dataclasses.replace(node, problem=None, refusal=node.problem)
    return node


def _arguments(op: Any) -> tuple[list[Any], set[str]]:
    """The inputs grouped by argument, and the attributes that only describe them."""
    names, arguments, inferred = iter(x.name for x in op.inputs), [], set()
    for argument in op.op_def.input_arg:
        inferred |= {argument.type_attr, argument.number_attr, argument.type_list_attr}
        if argument.number_attr:
            arguments.append(list(itertools.islice(names, op.get_attr(argument.number_attr))))
        elif argument.type_list_attr:
            count = len(op.get_attr(argument.type_list_attr))
            arguments.append(list(itertools.islice(names, count)))
        else:
            arguments.append(next(names))
    return arguments, inferred


def _checked_order(nodes: Sequence[Node], given: set[str]) -> list[Node]:
    """Marks the gradients that read a tensor which is computed from their own op's result."""
    known, checked = set(given), []
    for node in nodes:
        known.update(node.outputs)
        if node.rule and not known.issuperset(node.rule.captures):
            problem = f"the gradient {node.override!r} of {node.op}: it reads a later result"
            node = dataclasses.replace(node, problem=problem, rule=None)
        checked.append(node)
    return checked
