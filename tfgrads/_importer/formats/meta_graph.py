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

from tfgrads._core import checks
from tfgrads._importer.formats import trainable
from tfgrads._importer.formats.attributes import MOST_BYTES, array_of
from tfgrads._importer.formats.checkpoint import Checkpoint
from tfgrads._importer.formats.graph_def import StoredGraph
from tfgrads._importer.formats.messages import message
from tfgrads._importer.formats.nodes import (
    Body,
    Gradient,
    LostGradient,
    Op,
    damaged,
    dependencies,
    flat,
    position,
    post_order,
    producer,
    through_identities,
    with_ops,
)
from tfgrads._importer.graph import CALLS

VARIABLES = ("VarHandleOp", "VariableV2", "Variable")


class StoredModel(StoredGraph):
    """A graph whose variables are named after their nodes. `lifted` constants are variables too."""

    def __init__(
        self, meta: Any, checkpoint: pathlib.Path | None, lifted: Collection[str] = ()
    ) -> None:
        super().__init__(meta.graph_def, meta.meta_info_def.stripped_op_list.op)
        self._meta, self._objects, self._prefix = meta, meta.object_graph_def, checkpoint
        registered = meta.graph_def.library.registered_gradients
        self._custom = {g.registered_op_type: g.gradient_func for g in registered}
        self._lifted = lifted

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
        frozen = trainable.left_out(0, self._children)
        return {
            name
            for i, name in self._bound.items()
            if nodes[i].variable.trainable and i not in frozen
        }

    def is_float(self, name: str) -> bool:
        """Whether a node is a float variable or constant."""
        op = self._as_stored(name)
        return op.type in (*VARIABLES, "Const") and jnp.issubdtype(op.attrs["dtype"], jnp.inexact)

    def defaults(self, signature: Any) -> dict[str, np.ndarray]:
        return {keyword: array_of(tensor) for keyword, tensor in signature.defaults.items()}

    def values(self, names: Iterable[str]) -> Iterator[np.ndarray]:
        """One at a time. A file that names the same bytes many times over cannot fill memory."""
        excess = -MOST_BYTES
        for name in names:
            excess += (value := self.value(name)).nbytes
            if excess > 0 and (not self._prefix or excess > self._checkpoint.size):
                raise checks.BadValue("the variables are 2 GiB larger than their files, the limit.")
            yield value

    def value(self, name: str) -> np.ndarray:
        declared = self._as_stored(name)
        if declared.type == "Const":
            return declared.attrs["value"]
        key, part = self._restored.get(name, (name, ""))
        if name not in self._restored and (value := self._initial_value(name)) is not None:
            return value
        if key not in self._checkpoint:
            raise checks.BadValue(f"the checkpoint {self._prefix} lacks the variable {key!r}.")
        value = self._checkpoint.read(key, part)
        shape, dtype = declared.attrs["shape"], declared.attrs["dtype"]
        is_open = (not shape and declared.type == "Variable") or shape is None
        if value.dtype != dtype or not (is_open or _admits(shape, value.shape)):
            raise checks.BadValue(
                f"the variable {name!r} is a {dtype} of shape {shape} in the graph, and a "
                f"{value.dtype} of shape {value.shape} in {self._prefix}. They are of two models."
            )
        return value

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
            bound = self._object(index)
            if bound.HasField("captured_tensor"):
                inputs.append(inner)
                captures.append(self._captured(op, bound.captured_tensor.name))
            elif outer := bound.constant.operation or self._bound.get(index):
                constants.append(dataclasses.replace(self.op(outer), name=producer(str(inner))))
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

    def _object(self, index: int) -> Any:
        if not 0 <= index < len(self._objects.nodes):
            raise damaged(f"it has no object number {index}")
        return self._objects.nodes[index]

    def _children(self, index: int) -> dict[str, int]:
        return {child.local_name: child.node_id for child in self._object(index).children}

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
                    self._object(index)
                    bound[index] = producer(tensor)
        return bound

    @functools.cached_property
    def _checkpoint(self) -> Checkpoint:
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
            raise damaged(f"its collection {name!r} cannot be read") from None
        return [*described, *(variable(variable_name=x) for x in stored.node_list.value)]

    def _initial_value(self, name: str) -> np.ndarray | None:
        """That of a local variable, such as a metric's count, which no checkpoint holds."""
        for variable in self._collection("local_variables"):
            if producer(variable.variable_name) == name and variable.initial_value_name:
                op = self.op(producer(variable.initial_value_name))
                return op.attrs["value"] if op.type == "Const" else None
        return None


def _admits(declared: list[int], shape: tuple[int, ...]) -> bool:
    return len(declared) == len(shape) and all(m in (-1, n) for m, n in zip(declared, shape))


def _restores(
    find: Callable[[str], Op], ops: Iterable[Op], passed: Mapping[Any, str]
) -> Iterator[tuple[str, tuple[str, str]]]:
    @functools.cache
    def strings(tensor: str) -> list[str]:
        op = find(producer(tensor))
        value = op.attrs["value"] if op.type == "Const" else np.zeros(0)
        return [x.decode(errors="replace") for x in value.flat if isinstance(x, bytes)]

    for op in ops:
        if op.type in ("Assign", "AssignVariableOp"):
            variable, value = (through_identities(find, x) for x in op.inputs)
            if (restore := find(producer(value))).type == "RestoreV2":
                keys, parts, index = *map(strings, restore.inputs[1:]), position(value)
                if index >= min(len(keys), len(parts)):
                    raise damaged(f"{restore.name!r} does not name all that it restores")
                yield producer(passed.get(variable, variable)), (keys[index], parts[index])
