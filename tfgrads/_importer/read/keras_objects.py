"""What tf-keras stores beside a signature: its traces for training, penalties and constraints."""

import functools
import json
import pathlib
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from google.protobuf.message import DecodeError

from tfgrads._importer.graph.graphs import CALLS
from tfgrads._importer.graph.names import unused_name
from tfgrads._importer.graph.nodes import Body, FunctionName, Op, invalid, post_order, producer
from tfgrads._importer.read import contents, disk
from tfgrads._importer.read.limits import MOST_BYTES
from tfgrads._importer.read.meta_graph import StoredModel

_CALL_WITH_LOSSES = "call_and_return_all_conditional_losses"
_FUNCTIONAL = ("_tf_keras_network", "_tf_keras_sequential")


class Trace(NamedTuple):
    """One stored function of a model. Its last `losses` outputs are penalties on its activity."""

    name: str
    body: Body
    saved: Any
    losses: int


class KerasModel:
    """An object that can be called, such as a Keras model or a module of TensorFlow Hub."""

    def __init__(self, source: StoredModel, index: int) -> None:
        self._source, self._index, self._children = source, index, source.children(index)

    def trace(self, training: bool) -> Trace | None:
        """Of those for several kinds of input, the one that the model's own signature takes."""
        has_losses = _CALL_WITH_LOSSES in self._children
        function = self._source.object(
            self._children[_CALL_WITH_LOSSES if has_losses else "__call__"]
        )
        served = self._default_signature()
        wanted = served and _specs(self._source.concrete(served).canonicalized_input_signature)
        traces = []
        for name in function.function.concrete_functions:
            saved = self._source.concrete(name)
            given = _argument(function.function, saved, "training")
            if given is None or given.bool_value == training:
                parts = saved.output_signature.tuple_value.values
                losses = len(_specs(parts[1])) if has_losses and len(parts) == 2 else 0
                traces.append(Trace(name, self._source.function(None, name), saved, losses))

        def misfit(trace: Trace) -> bool:
            specs = _specs(trace.saved.canonicalized_input_signature)
            return [(x.shape, x.dtype) for x in specs] != [(x.shape, x.dtype) for x in wanted or ()]

        return min(traces, key=misfit, default=None)

    def penalties(self) -> list[Op]:
        """A call for each regularizer of a weight. A model lists only those of its own layers."""
        children = self._source.children
        within = map(children, post_order([self._index], lambda i: children(i).values()))
        lists = [
            held["regularization_losses"] for held in within if "regularization_losses" in held
        ]
        functions = sorted({i for listed in lists for i in children(listed).values()})
        names = [
            name
            for i in functions
            for name in self._source.object(i).function.concrete_functions[:1]
        ]
        return [self._call(name, [], ["unknown"]) for name in names]

    def in_place_of(self, call: Op, keys: Sequence[str], trace: Trace) -> list[Op] | None:
        """A call of the trace, and an op that gives its outputs as the signature's `call` did.

        None unless that is the signature which Keras wrote, whose outputs have these `keys`.
        """
        wrapper = self._source.function(call, call.attrs["f"])
        inner = [op for op in map(wrapper.op, wrapper.targets) if op.type in CALLS]
        if len(inner) != 1 or inner[0].attrs["f"] != self._default_signature():
            return None
        count = len(trace.body.inputs) - len(trace.saved.bound_inputs)
        passed, own = dict(zip(wrapper.inputs, call.inputs[0])), self._output_keys(trace, keys)
        if own is None or not {*inner[0].inputs[0][:count]} <= passed.keys():
            return None
        order = [own.index(key) for key in sorted(keys)]
        types = [call.types[order.index(i)] for i in range(len(own))] + ["unknown"] * trace.losses
        traced = self._call(trace.name, [passed[x] for x in inner[0].inputs[0][:count]], types)
        return [
            traced,
            Op(call.name, "IdentityN", [[traced.outputs[i] for i in order]], call.types),
        ]

    def _default_signature(self) -> str | None:
        if "_default_save_signature" not in self._children:
            return None
        saved = self._source.object(self._children["_default_save_signature"])
        bare = saved.bare_concrete_function.concrete_function_name
        return next(iter(saved.function.concrete_functions), bare)

    def _call(self, name: str, inputs: Sequence[str], types: Sequence[str]) -> Op:
        bound = [*map(self._source.tensor_of, self._source.concrete(name).bound_inputs)]
        problem = (
            "a function that reads an object which no signature has" if None in bound else None
        )
        given = [*inputs, *(x for x in bound if x)]
        attrs = {"f": FunctionName(name)}
        return Op(f"{name} (call)", "PartitionedCall", [given], types, attrs, problem=problem)

    def _output_keys(self, trace: Trace, keys: Sequence[str]) -> list[str] | None:
        """The keys in the trace's order. Keras names an output after its layer, or its place."""
        returned = trace.body.outputs[: len(trace.body.outputs) - trace.losses]
        by_layer: list[str] = []
        for layer in (_made_in(trace.body, str(y)) for y in returned):
            by_layer.append(unused_name(layer, by_layer) if layer in by_layer else layer)
        parts = trace.saved.output_signature.tuple_value.values
        namings = [by_layer, [*map(_pseudo_name, _paths(parts[0]))] if parts else []]
        # Before TensorFlow 2.4, a functional model has the identifier of a subclassed one.
        if self._source.object(self._index).user_object.identifier not in _FUNCTIONAL:
            namings.reverse()
        namings += [[*keys]] * (len(returned) == 1)
        return next((own for own in namings if sorted(own) == sorted(keys)), None)


def models_in(source: StoredModel, variables: set[str]) -> list[KerasModel]:
    """The outermost objects that can be called, and hold some of these variables."""

    @functools.cache
    def is_model(index: int) -> bool:
        child = source.children(index).get("__call__")
        return child is not None and source.object(child).HasField("function")

    def within(index: Any) -> Any:
        return source.children(index).values()

    def is_used(index: int) -> bool:
        held = map(source.tensor_of, post_order([index], within))
        return any(x and producer(x) in variables for x in held)

    outer = post_order([0], lambda index: () if is_model(index) else within(index))
    return [KerasModel(source, i) for i in outer if is_model(i) and (i == 0 or is_used(i))]


def constraints(source: StoredModel, folder: pathlib.Path) -> Iterator[tuple[str, Any]]:
    """Each constrained variable's name, with what its layer's configuration says."""
    for index, text in _descriptions(source, folder / "keras_metadata.pb"):
        if "_constraint" not in text:
            continue
        try:
            config = json.loads(text, object_hook=_untupled).get("config") or {}
            settings = [(key, x) for key, x in config.items() if key.endswith("_constraint") and x]
        except (ValueError, AttributeError, RecursionError):
            raise invalid(f"Keras' description of its object {index} is not JSON") from None
        children = source.children(index)
        for key, setting in settings:
            stem = key.removesuffix("_constraint")
            child = children.get(stem, children.get(f"{stem}_kernel"))
            if child is not None and (tensor := source.tensor_of(child)):
                yield producer(tensor), setting


def _descriptions(source: StoredModel, path: pathlib.Path) -> list[tuple[int, str]]:
    """Before TensorFlow 2.5, they were in the objects themselves."""
    if not path.exists():
        return [(i, saved.user_object.metadata) for i, saved in enumerate(source.objects)]
    try:
        nodes = contents.parsed(path, disk.read_part(path, 0, MOST_BYTES), "SavedMetadata").nodes
    except DecodeError:
        raise disk.damaged(path, "it cannot be read as Keras' metadata") from None
    return [(node.node_id, node.metadata) for node in nodes]


def _untupled(value: dict[str, Any]) -> Any:
    return value.get("items") if value.get("class_name") == "__tuple__" else value


def _argument(function: Any, saved: Any, name: str) -> Any:
    """The value for which the function was traced, or None if it has no such argument."""
    sides = saved.canonicalized_input_signature.tuple_value.values
    if len(sides) != 2:
        return None
    described = {
        x.key: x.value for x in function.function_spec.fullargspec.named_tuple_value.values
    }
    names = [x.string_value for x in described["args"].list_value.values] if described else []
    names = names[int(function.function_spec.is_method) :]
    given = dict(zip(names, sides[0].tuple_value.values)) | dict(sides[1].dict_value.fields)
    return given.get(name)


def _paths(value: Any, path: tuple[Any, ...] = ()) -> Iterator[tuple[Any, ...]]:
    """The place of each tensor of a structure, in TensorFlow's order. Counting starts at 1."""
    if value.HasField("tensor_spec_value"):
        yield (*path, value.tensor_spec_value)
    items = [*value.list_value.values, *value.tuple_value.values]
    named = [(x.key, x.value) for x in value.named_tuple_value.values]
    for key, item in (*enumerate(items, 1), *named, *sorted(value.dict_value.fields.items())):
        yield from _paths(item, (*path, key))


def _specs(value: Any) -> list[Any]:
    return [path[-1] for path in _paths(value)]


def _pseudo_name(path: tuple[Any, ...]) -> str:
    place = path[:-1] or (1,)
    return "output_" * isinstance(place[0], int) + "_".join(map(str, place))


def _made_in(body: Body, tensor: str) -> str:
    """The name of the layer, which is that of the outermost scope."""
    if "/" not in tensor and (op := body.op(producer(tensor))).type == "Identity":
        tensor = op.inputs[0]
    return producer(tensor).partition("/")[0]
