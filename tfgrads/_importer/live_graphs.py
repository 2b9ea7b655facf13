"""Gets graphs out of what users bring: functions and Keras models."""

import contextlib
import dataclasses
import inspect
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import numpy as np
import tensorflow as tf

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.passes.build import Builder
from tfgrads._importer.read.live import owners
from tfgrads._importer.read.live.reader import Reader
from tfgrads._importer.run.inputs import Program, Signature, Spec


def is_array(x: Any) -> bool:
    return hasattr(x, "shape") and hasattr(x, "dtype")


def plain(value: Any) -> Any:
    """Makes pytrees of the wrappers that TensorFlow puts round lists and dicts."""
    if isinstance(value, Mapping):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list):
        return [*map(plain, value)]
    if isinstance(value, tuple):
        return value._make(map(plain, value)) if hasattr(value, "_make") else (*map(plain, value),)
    return value


def tf_dtype(x: Any) -> Any:
    """A NumPy array counts as what JAX makes of it, so float64 is float32 unless x64 is on."""
    return tf.as_dtype(
        jax.dtypes.canonicalize_dtype(x.dtype)
        if isinstance(x, np.ndarray) and x.dtype == np.float64
        else x.dtype
    )


@dataclasses.dataclass
class Traced:
    """A function of flat tensors, with the structure of its result as of the last trace."""

    function: Callable[..., Any]
    signature: Signature
    structure: Any = None

    def __post_init__(self) -> None:
        @tf.autograph.experimental.do_not_convert
        def call(*tensors: Any) -> list[Any]:
            args, kwargs = self.signature.arguments(tensors)
            result = plain(converted(*args, **kwargs))
            leaves, self.structure = jax.tree.flatten(result)
            return [tf.convert_to_tensor(y) for y in leaves]

        # A plain Python function needs AutoGraph for its loops and branches. One from jax2tf has
        # none, and would lead AutoGraph through much of JAX.
        converted = self.function
        if inspect.isroutine(converted):
            converted = tf.function(converted, autograph="jax2tf" not in str(converted.__module__))
        self.flat = tf.function(call)

    def program(self, reader: Reader, specs: Sequence[Spec], with_rules: bool = True) -> Program:
        concrete = self.flat.get_concrete_function(
            *(tf.TensorSpec(spec.shape, spec.dtype) for spec in specs)
        )
        graph = Builder(reader, with_rules).graph(reader.body(concrete.graph))
        results = jax.tree.unflatten(self.structure, [*map(_spec_of, concrete.structured_outputs)])
        named = {_output_name(path): spec for path, spec in jax.tree.leaves_with_path(results)}
        return Program(graph, specs, self.structure, named)

    def vjp(self, arrays: Sequence[Any], watched: Sequence[int]) -> tuple[list, Callable]:
        """The outputs, and a map from some outputs' gradients to those of the watched arrays."""
        tensors = [tf.constant(x) for x in arrays]
        sources = [tensors[i] for i in watched]
        with tf.GradientTape() as tape:
            tape.watch(sources)
            outputs = self.flat(*tensors)

        def pullback(grads: Mapping[int, np.ndarray]) -> list[np.ndarray]:
            if not grads or not sources:
                return [np.zeros_like(x) for x in sources]
            given = [*map(tf.constant, grads.values())]
            pulled = tape.gradient([outputs[i] for i in grads], sources, given, "zero")
            return [np.asarray(tf.convert_to_tensor(grad)) for grad in pulled]

        return [*map(np.asarray, outputs)], pullback


def signature_of(args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[Signature, list[Spec]]:
    signature, arrays = Signature.of(plain(tuple(args)), plain(kwargs), is_array)
    return signature, [*map(_spec_of, arrays)]


def _spec_of(x: Any) -> Spec:
    shape, dtype = tf.TensorShape(x.shape), tf_dtype(x)
    held = np.dtype(dtype.as_numpy_dtype) if dtype.is_numpy_compatible else None
    return Spec(None if shape.rank is None else tuple(shape), held)


def _output_name(path: tuple[Any, ...]) -> str:
    return jax.tree_util.keystr(path, simple=True, separator="/") or "output"


def examples_for(
    function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Sequence[Any], Mapping[str, Any]]:
    """Those that were given, or else the inputs that the function declares."""
    if not callable(function):
        raise checks.BadType(
            f"function must be a tf.function, a Keras model or a GraphDef, got {function!r:.80}. "
            "For a file, use load."
        )
    if any(map(is_array, jax.tree.leaves(plain((args, kwargs))))):
        return args, kwargs
    declared_args, declared_kwargs = _declared_inputs(function)
    return args or declared_args, {**declared_kwargs, **kwargs}


def read_function(
    reader: Reader, function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]
) -> tuple[Signature, list[Program]]:
    """The graph for the examples, and one for other batch sizes if the function allows that."""
    signature, specs = signature_of(args, kwargs)
    traced = Traced(function, signature)
    programs = [traced.program(reader, specs)]
    batch = next((spec.shape[0] for spec in specs if spec.shape), None)
    if batch is not None:
        loose = [
            Spec((None, *spec.shape[1:]), spec.dtype)
            if spec.shape and spec.shape[0] == batch
            else spec
            for spec in specs
        ]
        with contextlib.suppress(Exception):  # The function needs to know its batch size.
            programs.append(traced.program(reader, loose))
    return signature, programs


def _declared_inputs(function: Any) -> tuple[Sequence[Any], Mapping[str, Any]]:
    if getattr(function, "structured_input_signature", None):
        return function.structured_input_signature
    if getattr(function, "input_signature", None):
        return function.input_signature, {}
    if hasattr(function, "layers") and getattr(function, "inputs", None):
        return [function.inputs[0] if len(function.inputs) == 1 else function.input], {}
    return (), {}


def training_of(function: Any, args: Sequence[Any], kwargs: Mapping[str, Any]) -> tuple[bool, Any]:
    """Whether it has a `training` argument, and the value that the examples give to that."""
    names = [*_parameters(function.call if owners.is_layer(function) else function)]
    given = (dict(zip(names, args)) | dict(kwargs)).get("training")
    can_choose = owners.is_layer(function) or "training" in names
    # An array is the user's own switch, so nothing is left to choose.
    return can_choose, "given" if is_array(given) else given if given is None else bool(given)


def takes_any_keyword(function: Any) -> bool:
    kinds = [parameter.kind for parameter in _parameters(function).values()]
    return not is_stored(function) and inspect.Parameter.VAR_KEYWORD in kinds


def is_stored(function: Any) -> bool:
    """Whether it is only a graph, with no Python code behind it."""
    is_concrete = isinstance(function, tf.types.experimental.ConcreteFunction)
    return is_concrete or type(function).__name__ in ("RestoredFunction", "_UserObject")


def _parameters(function: Any) -> Mapping[str, inspect.Parameter]:
    if type(function).__name__ == "_UserObject":
        function = function.__call__
    if isinstance(function, tf.types.experimental.ConcreteFunction):
        return {}  # Its Python arguments are fixed.
    if isinstance(function, tf.types.experimental.PolymorphicFunction):
        return function.function_spec.function_type.parameters
    try:
        return inspect.signature(function).parameters
    except ValueError:
        return {}


def read_constraints(reader: Reader, weights: Sequence[Any]) -> Program:
    """A program that assigns to each of these variables what its constraint makes of it."""

    def constrain() -> None:
        for weight in weights:
            weight.assign(weight.constraint(weight))

    if not weights:
        return Program(Graph([], [], []))
    return Traced(constrain, signature_of((), {})[0]).program(reader, [])
