"""What a `MetaGraphDef` adds to its graph: variables, their values, and custom gradients."""

import collections
import dataclasses
import functools
import pathlib
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from typing import Any

import jax.numpy as jnp
import numpy as np
from google.protobuf.message import DecodeError

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import CALLS
from tfgrads._importer.graph.nodes import (
    Body,
    Gradient,
    LostGradient,
    Op,
    dependencies,
    flat,
    invalid,
    position,
    post_order,
    producer,
    through_identities,
    with_ops,
)
from tfgrads._importer.read import trainable
from tfgrads._importer.read.attributes import array_of
from tfgrads._importer.read.checkpoint import Checkpoint
from tfgrads._importer.read.graph_def import StoredGraph
from tfgrads._importer.read.messages import message

VARIABLES = ("VarHandleOp", "VariableV2", "Variable")


class StoredModel(StoredGraph):
    """A graph whose variables are named after their nodes."""

    def __init__(self, meta: Any, checkpoint: pathlib.Path | None) -> None:
        super().__init__(meta.graph_def, meta.meta_info_def.stripped_op_list.op)
        self._meta, self._objects, self._prefix = meta, meta.object_graph_def, checkpoint
        registered = meta.graph_def.library.registered_gradients
        self._custom = {g.registered_op_type: g.gradient_func for g in registered}
        self._lifted, self.objects = set[str](), self._objects.nodes

    def lift(self, constants: Collection[str]) -> None:
        """Makes them variables. Their values are not decoded again."""
        self._lifted.update(constants)
        self.op.cache_clear()

    def _top_level_op(self, name: str) -> Op:
        op = super()._top_level_op(name)
        if name in self._lifted or (op.type in VARIABLES and self._prefix):
            attrs = {"name": name, "is_reference": op.type != "VarHandleOp"}
            return Op(name, "_Variable", [], op.types, attrs, op.controls)
        return op

    def trainable(self) -> set[str]:
        """The variables that TensorFlow would train."""
        if not self._objects.nodes:
            return {producer(v.variable_name) for v in self._collection("trainable_variables")}
        nodes = self._objects.nodes
        frozen = trainable.left_out(0, self.children)
        return {
            name
            for i, name in self._bound.items()
            if nodes[i].variable.trainable and i not in frozen
        }

    def listed(self, collection: str) -> list[str]:
        """The tensors in a collection of TensorFlow 1. An op counts as its first output."""
        names = self._meta.collection_def[collection].node_list.value
        tensors = [name if ":" in name else f"{name}:0" for name in names]
        return [x for x in tensors if producer(x) in self.nodes]  # Pruning leaves others behind.

    def main_ops(self) -> list[str]:
        """What TensorFlow runs after restoring a SavedModel. It takes the first kind it finds."""
        signatures, init = self._meta.signature_def, "__saved_model_init_op"
        if init in signatures:
            return [x.name.partition(":")[0] for x in signatures[init].outputs.values()]
        return [*map(producer, self.listed("saved_model_main_op") or self.listed("legacy_init_op"))]

    def concrete(self, name: str) -> Any:
        return self._objects.concrete_functions[name]

    def tensor_of(self, index: int) -> str | None:
        """The graph's tensor for an object that a function is bound to."""
        name = self.object(index).constant.operation or self._bound.get(index)
        return f"{name}:0" if name else None

    def declared(self, name: str) -> Mapping[str, Any]:
        """A node's attributes, such as a variable's `shape` and `dtype`."""
        return self._as_stored(name).attrs

    def is_float(self, name: str) -> bool:
        """Whether a node is a float variable or constant."""
        op = self._as_stored(name)
        return op.type in (*VARIABLES, "Const") and jnp.issubdtype(op.attrs["dtype"], jnp.inexact)

    def defaults(self, signature: Any) -> dict[str, np.ndarray]:
        return {keyword: array_of(x, self.allowance) for keyword, x in signature.defaults.items()}

    def values(self, names: Iterable[str], assigned: Collection[str] = ()) -> Iterator[np.ndarray]:
        """One at a time. Those that are about to be `assigned` need not be in the checkpoint."""
        for name in names:
            if name in assigned and name not in self._restored:
                attrs = self._as_stored(name).attrs
                value = np.broadcast_to(np.zeros((), attrs["dtype"]), attrs["shape"] or ())
            else:
                value = self.value(name)
            if not any(value.strides):  # One number, repeated, takes memory once it is a variable.
                self.allowance.spend(value.nbytes, f"the variable {name!r} and others of one value")
            yield value

    def value(self, name: str) -> np.ndarray:
        declared = self._as_stored(name)
        if declared.type == "Const":
            return declared.attrs["value"]
        if (place := self.place_of(name)) is None:
            if name not in self._restored and (value := self._initial_value(name)) is not None:
                return value
            key = self._restored.get(name, [name])[0]
            raise checks.BadValue(f"the checkpoint {self._prefix} lacks the variable {key!r}.")
        value = self.checkpoint.read(*place)
        shape, dtype = declared.attrs["shape"], declared.attrs["dtype"]
        is_open = (not shape and declared.type == "Variable") or shape is None
        if value.dtype != dtype or not (is_open or _admits(shape, value.shape)):
            raise checks.BadValue(
                f"the variable {name!r} is a {dtype} of shape {shape} in the graph, and a "
                f"{value.dtype} of shape {value.shape} in {self._prefix}. They are of two models."
            )
        return value

    def place_of(self, name: str) -> tuple[str, str] | None:
        """A variable's key in the checkpoint, and its part of that tensor, if it is stored."""
        if name not in self._restored and self._initial_value(name) is not None:
            return None
        key, part = self._restored.get(name, (name, ""))
        return (key, part) if key in self.checkpoint else None

    @property
    def has_checkpoint(self) -> bool:
        return self._prefix is not None

    def gradient(self, op: Op, name: str) -> Gradient | None:
        """A SavedModel's custom gradient, which returns nothing for an input that gets none."""
        if name not in self._custom:
            return super().gradient(op, name)
        body = self.function(op, self._custom[name])
        saved = self._objects.concrete_functions[self._custom[name]]
        if len(body.inputs) != len(op.types) + len(saved.bound_inputs):
            raise LostGradient("its stored function does not take a gradient per output")
        inputs, captures, constants = list(body.inputs[: len(op.types)]), [], []
        for inner, index in zip(body.inputs[len(op.types) :], saved.bound_inputs):
            bound = self.object(index)
            if bound.HasField("captured_tensor"):
                inputs.append(inner)
                captures.append(self._captured(op, bound.captured_tensor.name))
            elif outer := self.tensor_of(index):
                made = self.op(producer(outer))
                constants.append(dataclasses.replace(made, name=producer(str(inner))))
            else:
                raise LostGradient("it reads an object that no signature has")
        structure, returned = saved.output_signature, iter(body.outputs)
        items = [*structure.list_value.values, *structure.tuple_value.values] or [structure]
        outputs = [None if item.HasField("none_value") else next(returned, None) for item in items]
        if len(outputs) != len(flat(op.inputs)) or next(returned, None):
            raise LostGradient("its stored function does not return a gradient per input")
        return Gradient(Body(inputs, outputs, with_ops(body.op, constants), body.targets), captures)

    def _captured(self, op: Op, tensor: str) -> str:
        """Saving a function turns the names of its arguments into lower-case words."""
        nodes = self.nodes if op.origin is None else {*self.function(op, op.origin).targets}
        if producer(tensor) in nodes:
            return tensor
        argument = re.sub(r"[^a-z0-9]", "_", producer(tensor).lower()) + ":0"
        if op.origin is None or argument not in self.function(op, op.origin).inputs:
            raise LostGradient(f"it reads {tensor!r}, a tensor of another function")
        return argument

    def object(self, index: int) -> Any:
        if not 0 <= index < len(self._objects.nodes):
            raise invalid(f"it has no object number {index}")
        return self._objects.nodes[index]

    def children(self, index: int) -> dict[str, int]:
        return {child.local_name: child.node_id for child in self.object(index).children}

    @functools.cached_property
    def _bound(self) -> dict[int, str]:
        """The node of each object that a signature is given, and of other variables by name."""
        functions, objects = self._objects.concrete_functions, self._objects.nodes
        counts = collections.Counter(saved.variable.name for saved in objects)
        names = {i: saved.variable.name for i, saved in enumerate(objects)}
        bound = {i: name for i, name in names.items() if counts[name] == 1 and name in self.nodes}
        for call in (self.op(name) for name, node in self.nodes.items() if node.op in CALLS):
            if call.attrs["f"] in functions:
                indices = functions[call.attrs["f"]].bound_inputs
                for index, tensor in zip(reversed(indices), reversed(call.inputs[0])):
                    self.object(index)
                    bound[index] = producer(tensor)
        return bound

    @functools.cached_property
    def checkpoint(self) -> Checkpoint:
        assert self._prefix is not None
        return Checkpoint(self._prefix)

    @functools.cached_property
    def _restored(self) -> dict[str, tuple[str, str]]:
        """The key and part of the checkpoint that the graph's saver gives each variable."""
        root = self._meta.saver_def.restore_op_name.partition(":")[0]
        roots = [root] if root in self.nodes else []
        names = post_order(roots, lambda name: dependencies(self.op(name), frozenset()))
        ops = [*map(self.op, names)]
        restored = dict(_restores(self.op, ops, {}))
        for op in ops:
            if op.type in CALLS:
                body = self.function(op, op.attrs["f"])
                passed = dict(zip(body.inputs, op.inputs[0]))
                restored |= dict(_restores(body.op, map(body.op, body.targets), passed))
        return restored

    def _collection(self, name: str) -> list[Any]:
        stored, variable = self._meta.collection_def[name], message("VariableDef")
        try:
            described = [*map(variable.FromString, stored.bytes_list.value)]
        except DecodeError:
            raise invalid(f"its collection {name!r} cannot be read") from None
        return [*described, *(variable(variable_name=x) for x in stored.node_list.value)]

    def _initial_value(self, name: str) -> np.ndarray | None:
        """That of a local variable, such as a metric's count, which no checkpoint holds."""
        if not (tensor := self._initial_tensors.get(name)):
            return None
        return op.attrs["value"] if (op := self.op(producer(tensor))).type == "Const" else None

    @functools.cached_property
    def _initial_tensors(self) -> dict[str, str]:
        local = self._collection("local_variables")
        return {producer(v.variable_name): v.initial_value_name for v in local}


def _admits(declared: list[int], shape: tuple[int, ...]) -> bool:
    return len(declared) == len(shape) and all(m in (-1, n) for m, n in zip(declared, shape))


def _restores(
    find: Callable[[str], Op], ops: Iterable[Op], passed: Mapping[Any, str]
) -> Iterator[tuple[str, tuple[str, str]]]:
    @functools.cache
    def strings(tensor: str) -> list[str]:
        op = find(producer(tensor))
        value = op.attrs["value"] if (op.type, *op.types) == ("Const", "string") else np.zeros(0)
        return [x.decode(errors="replace") for x in value.flat if isinstance(x, bytes)]

    for op in ops:
        if op.type in ("Assign", "AssignVariableOp"):
            variable, value = (through_identities(find, x) for x in op.inputs)
            if (restore := find(producer(value))).type == "RestoreV2":
                keys, parts, index = *map(strings, restore.inputs[1:]), position(value)
                if index >= min(len(keys), len(parts)):
                    raise invalid(f"{restore.name!r} does not name all that it restores")
                yield producer(passed.get(variable, variable)), (keys[index], parts[index])
