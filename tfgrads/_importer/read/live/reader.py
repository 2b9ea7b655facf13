"""Reads TensorFlow's graph objects as a source of ops. All use of its internals is here."""

import contextlib
import functools
import itertools
from collections.abc import Iterable
from typing import Any

import numpy as np
import tensorflow as tf
from tensorflow.python.framework import func_graph, function_def_to_graph, ops

from tfgrads._importer.graph.names import unused_name
from tfgrads._importer.graph.nodes import Body, Gradient, LostGradient, Op, with_ops
from tfgrads._importer.read import signatures
from tfgrads._importer.read.graph_def import StoredGraph, as_call, defun_gradient

_TABLE_TYPES = [
    *itertools.product((tf.int64, tf.int32), (tf.int64, tf.int32, tf.float32, tf.float64, tf.bool))
]


class Reader:
    """Reads functions that may share variables. The `origin` of an op is TensorFlow's own.

    Attributes:
        variables: Those that were met, by the `id` of their handle, each with a unique name.
    """

    def __init__(self) -> None:
        self.variables: dict[int, tuple[str, Any]] = {}
        self._taken: set[str] = set()
        self._nested: dict[str, Body] = {}

    def body(self, graph: Any) -> Body:
        """A `FuncGraph`, with the constants and variables that it captures made into ops."""
        # The graph holds its variables in sets, whose order is that of their memory addresses.
        order = {id(outer): i for i, (outer, _) in enumerate(graph.captures)}
        variables = [*graph.variables, *graph._watched_variables]
        self._meet(sorted(variables, key=lambda v: (order.get(id(v.handle), len(order)), v.name)))
        bound = {
            inner.name: self._captured(outer, inner.op.name)
            for outer, inner in graph.captures
            if not tf.is_symbolic_tensor(outer)
        }
        read = _body(graph)
        find = with_ops(read.op, itertools.chain(*bound.values()))
        return Body([x for x in read.inputs if x not in bound], read.outputs, find, read.targets)

    def function(self, op: Op, name: str) -> Body:
        if name not in self._nested:
            self._nested[name] = _body(function_graph(op.origin.graph, name))
        return self._nested[name]

    def gradient(self, op: Op, name: str) -> Gradient | None:
        defun = op.origin.graph._get_function(op.origin.type)
        if defun and defun.grad_func_name:
            return defun_gradient(op, self.function(op, defun.grad_func_name))
        return self.traced_gradient(op.origin, defun and defun.python_grad_func)

    def traced_gradient(self, op: Any, gradient: Any = None) -> Gradient | None:
        try:
            gradient = gradient or ops.get_gradient_function(op)
        except LookupError:
            return None
        try:
            return self._traced(op, gradient)
        except Exception as error:  # It is the user's code, which inference does not need.
            raise LostGradient(str(error)) from None

    def _meet(self, variables: Iterable[Any]) -> None:
        for variable in variables:
            if id(variable.handle) not in self.variables:
                stem = variable.name.removesuffix(":0")
                name = unused_name(stem, self._taken) if stem in self._taken else stem
                self._taken.add(name)
                self.variables[id(variable.handle)] = name, variable

    def _captured(self, outer: Any, name: str) -> list[Op]:
        if outer.dtype not in (tf.resource, tf.variant):
            return [_constant(name, outer)]
        if id(outer) in self.variables:
            return [Op(name, "_Variable", [], ["resource"], {"name": self.variables[id(outer)][0]})]
        if outer.dtype == tf.resource and (held := _table_contents(outer)):
            parts = [*map(_constant, (f"{name} (keys)", f"{name} (values)"), held)]
            return [*parts, Op(name, "_Table", [op.outputs[0] for op in parts], ["resource"])]
        problem = "a captured resource that is neither a variable nor a table of integers"
        return [Op(name, "Placeholder", [], ["resource"], problem=problem)]

    def _traced(self, op: Any, gradient: Any) -> Gradient:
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
        read = self.body(graph)
        return Gradient(
            Body(names[0], names[1], read.op, read.targets), [outer.name for outer, _ in captures]
        )


class LiveGraphDef(StoredGraph):
    """A stored graph whose replaced gradients may be registered in the running TensorFlow."""

    def __init__(self, graph_def: Any, reader: Reader) -> None:
        super().__init__(graph_def)
        self._graph_def, self._reader = graph_def, reader
        self._graph_of = functools.cache(self._imported)

    def function(self, op: Op | None, name: str) -> Body:
        if op and isinstance(op.origin, tf.Operation):  # It is part of a traced gradient.
            return self._reader.function(op, name)
        return super().function(op, name)

    def gradient(self, op: Op, name: str) -> Gradient | None:
        if isinstance(op.origin, tf.Operation):
            return self._reader.gradient(op, name)
        if name not in ops.gradient_registry.list():
            return super().gradient(op, name)
        try:
            live = self._graph_of(op.origin).get_operation_by_name(op.name)
        except (tf.errors.OpError, ValueError, KeyError) as error:
            raise LostGradient(f"TensorFlow cannot open the graph to trace it: {error}") from None
        return self._reader.traced_gradient(live)

    def _imported(self, function: str | None) -> Any:
        if function:
            return function_graph(self._graph_of(None), function)
        with tf.Graph().as_default() as graph:
            tf.import_graph_def(self._graph_def, name="")
        return graph


def function_graph(graph: Any, name: str) -> Any:
    """A function that came from a `GraphDef` has a definition, but no graph yet."""
    function = graph._get_function(name)
    if getattr(function, "graph", None) is not None:
        return function.graph
    with graph.as_default():
        return function_def_to_graph.function_def_to_graph(
            function.cached_definition, include_library_functions=True
        )


def _table_contents(handle: Any) -> Any:
    """A handle does not tell its dtypes. A wrong guess fails a look-up, but aborts an export."""
    for keys, values in _TABLE_TYPES:
        with tf.init_scope(), contextlib.suppress(tf.errors.OpError):
            key, default = tf.zeros([0], keys), tf.zeros([], values)
            tf.raw_ops.LookupTableFindV2(table_handle=handle, keys=key, default_value=default)
            held = tf.raw_ops.LookupTableExportV2(table_handle=handle, Tkeys=keys, Tvalues=values)
            return held if held[0].ndim == 1 else None
    return None


def _body(graph: Any) -> Body:
    @functools.cache
    def find(name: str) -> Op:
        op = graph.get_operation_by_name(name)
        inputs, controls = ([x.name for x in side] for side in (op.inputs, op.control_inputs))
        read = signatures.op_of(op.node_def, op.op_def, inputs, controls, op)
        if (defun := graph._get_function(op.type)) is None:
            return read
        return as_call(read, bool(defun.python_grad_func or defun.grad_func_name))

    sides = graph.inputs, graph.outputs, graph.get_operations()
    inputs, outputs, targets = ([x.name for x in side] for side in sides)
    return Body(inputs, outputs, find, targets)


def _constant(name: str, tensor: Any) -> Op:
    kind, value = tensor.dtype.name, np.asarray(tensor)
    if tensor.dtype.is_quantized:
        kind, value = kind[1:], value.view(kind[1:])
    return Op(name, "Const", [], [kind], {"value": value})
