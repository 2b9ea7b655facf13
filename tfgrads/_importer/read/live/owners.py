"""The Keras models behind a function, which alone know its frozen weights and its constraints."""

import collections
import functools
import inspect
import itertools
import types
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

import tensorflow as tf

from tfgrads._importer.read import trainable

_MOST_OBJECTS = 100_000
_LIBRARIES = ("tensorflow", "keras", "tf_keras", "jax", "jaxlib", "numpy", "builtins")


def is_layer(function: Any) -> bool:
    return all(hasattr(type(function), name) for name in ("losses", "weights", "build"))


def unwrapped(function: Any) -> Any:
    """The layer itself, for `tf.function(layer)` or its `__call__`."""
    inner = getattr(function, "python_function", None) or function
    if inspect.ismethod(inner) and inner.__name__ == "__call__":
        inner = inner.__self__
    return inner if is_layer(inner) else function


class WithLosses:
    """Calls a layer, and also returns what it adds to the loss."""

    def __init__(self, layer: Any) -> None:
        self._layer = layer

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outputs = self._layer(*args, **kwargs)
        losses = [tf.cast(tf.reduce_sum(loss), tf.float32) for loss in self._layer.losses]
        return outputs, sum(losses, tf.zeros([]))


class Owners:
    """What the references of some roots tell of some variables, each known by its handle's `id`.

    Attributes:
        frozen: Those that a model would not train, whatever their own flags say.
        found: Those that were reached at all.
        weights: Each variable as its layer holds it. Keras 3 wraps it with its constraint.
        has_losses: A model of theirs has regularizers or added losses.
    """

    def __init__(self, roots: Iterable[Any], variables: Mapping[int, Any]) -> None:
        self.frozen, self.found, self.weights = set[int](), set[int](), dict(variables)
        self.has_losses = False
        pending, seen = collections.deque(roots), dict[int, Any]()
        while pending and len(seen) < _MOST_OBJECTS:
            if id(value := pending.popleft()) not in seen:
                seen[id(value)] = value
                pending.extend(itertools.islice(self._visit(value), _MOST_OBJECTS - len(pending)))

    def _visit(self, value: Any) -> Iterable[Any]:
        kind = type(value)
        if is_layer(value) and value.built:
            if self._meet(value.weights):
                self.frozen.update(id(w.handle) for w in value.non_trainable_weights)
                self.has_losses |= bool(value.losses)
        elif isinstance(value, tf.Variable) or _is_keras_weight(kind):
            self._meet([value])
        elif kind.__name__ == "_UserObject":
            self._meet_loaded(value)
        elif kind.__name__ == "WrappedFunction":  # TensorFlow 1's own flags are right.
            self._meet([*value.graph.variables, *value.graph.get_collection("variables")])
            self.has_losses |= bool(value.graph.get_collection("regularization_losses"))
        else:
            return _references(value)
        return ()

    def _meet(self, weights: Iterable[Any]) -> bool:
        ours = {id(w.handle): w for w in weights if id(w.handle) in self.weights}
        self.found.update(ours)
        for handle, weight in ours.items():
            if _is_keras_weight(type(weight)):
                self.weights[handle] = weight
                self.frozen.update([handle] * (not weight.trainable))
        return bool(ours)

    def _meet_loaded(self, root: Any) -> None:
        objects = {id(root): root}

        def children(key: int) -> dict[str, int]:
            found = tf.train.TrackableView.children(objects[key])
            objects.update({id(child): child for child in found.values()})
            return {name: id(child) for name, child in found.items()}

        left_out = [objects[key] for key in trainable.left_out(id(root), children)]
        self.frozen.update(id(x.handle) for x in left_out if isinstance(x, tf.Variable))
        if self._meet(x for x in objects.values() if isinstance(x, tf.Variable)):
            models = (x for x in objects.values() if type(x) is type(root))
            self.has_losses |= any(getattr(x, "regularization_losses", None) for x in models)


def _is_keras_weight(kind: type) -> bool:
    return kind.__module__.startswith("keras.") and hasattr(kind, "regularizer")


def _references(value: Any) -> Iterator[Any]:
    """What Python code could reach from this value in one step, but for libraries' internals."""
    if isinstance(value, dict | list | tuple | set | frozenset | collections.deque):
        yield from value.values() if isinstance(value, dict) else value
    elif isinstance(value, functools.partial):
        yield from (value.func, value.args, value.keywords)
    elif inspect.ismethod(value):
        yield from (value.__self__, value.__func__)
    elif isinstance(value, tf.types.experimental.PolymorphicFunction):
        yield value.python_function
    elif inspect.isfunction(value):
        yield from _read_by(value)
    elif not isinstance(value, types.ModuleType | type) and _is_users(type(value)):
        yield from getattr(value, "__dict__", {}).values()
        yield from (
            x for kind in type(value).__mro__ if _is_users(kind) for x in vars(kind).values()
        )
    elif isinstance(value, tf.Module | types.SimpleNamespace) or is_layer(value):
        yield from vars(value).values()
    elif type(value).__name__ == "TfMethodTarget":  # How a tf.function holds its method's object.
        yield value.target


def _read_by(function: Any) -> Iterator[Any]:
    for cell in function.__closure__ or ():
        try:
            yield cell.cell_contents
        except ValueError:  # It has not been assigned yet.
            continue
    yield from (function.__defaults__, function.__kwdefaults__, vars(function))
    if function.__globals__.get("__name__", "").partition(".")[0] not in _LIBRARIES:
        names = sorted(_names_in(function.__code__))
        for value in map(function.__globals__.get, names):
            is_namespace = isinstance(value, types.ModuleType | type)
            yield from map(vars(value).get, names) if is_namespace else [value]


def _names_in(code: types.CodeType) -> Collection[str]:
    inner = (_names_in(x) for x in code.co_consts if isinstance(x, types.CodeType))
    return set(code.co_names).union(*inner)


def _is_users(kind: type) -> bool:
    return kind.__module__.partition(".")[0] not in (*_LIBRARIES, "types")
