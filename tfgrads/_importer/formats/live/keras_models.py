"""What a Keras model trains by, besides its graph: frozen weights, losses and constraints."""

import gc
from collections.abc import Iterable, Mapping
from typing import Any

import tensorflow as tf

from tfgrads._importer.formats import trainable


def is_layer(function: Any) -> bool:
    return all(hasattr(type(function), name) for name in ("losses", "non_trainable_weights"))


class WithLosses:
    """Calls a layer, and finds out whether it adds to the loss."""

    def __init__(self, layer: Any, returns_them: bool) -> None:
        self._layer, self._returns_them, self.has_losses = layer, returns_them, False

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        outputs = self._layer(*args, **kwargs)
        losses = [tf.cast(tf.reduce_sum(loss), tf.float32) for loss in self._layer.losses]
        self.has_losses = bool(losses)
        return (outputs, sum(losses, tf.zeros([]))) if self._returns_them else outputs


def constrained(function: Any, variables: Iterable[Any]) -> list[Any]:
    """Keras 3 keeps a constraint on its own wrapper round the variable."""
    met = {id(variable.handle): variable for variable in variables}
    weights = function.trainable_weights if is_layer(function) else met.values()
    return [w for w in weights if w.constraint is not None and id(w.handle) in met]


def frozen(function: Any) -> set[int]:
    """The `id`s of the handles that a model would not train, whatever their variables say."""
    if is_layer(function):
        return {id(w.handle) for w in function.non_trainable_weights}
    objects: dict[int, Any] = {}

    def children(key: int) -> dict[str, int]:
        found = tf.train.TrackableView.children(objects[key])
        objects.update({id(child): child for child in found.values()})
        return {name: id(child) for name, child in found.items()}

    left_out = set()
    for model in _loaded_models_with(function):
        objects[id(model)] = model
        left_out |= trainable.left_out(id(model), children)
    return {id(objects[key].handle) for key in left_out if isinstance(objects[key], tf.Variable)}


def _loaded_models_with(function: Any) -> list[Any]:
    """A loaded function has no link to its SavedModel, so that has to be looked for."""
    is_signature = type(function).__name__ in ("_WrapperFunction", "ConcreteFunction")
    if type(function).__name__ == "_UserObject":
        return [function]
    if not is_signature and type(function).__name__ != "RestoredFunction":
        return []

    def holds_it(members: Mapping[str, Any]) -> bool:
        signatures = members.get("signatures")
        served = signatures.values() if isinstance(signatures, Mapping) else ()
        return any(x is function for x in (*members.values(), *served))

    loaded = (x for x in gc.get_objects() if type(x).__name__ == "_UserObject")
    return [model for model in loaded if holds_it(vars(model))]
