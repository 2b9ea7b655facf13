"""Imports a TensorFlow model as a pure JAX function."""

import warnings
from collections.abc import Callable
from typing import Any

from tfgrads import _extras
from tfgrads._core import checks
from tfgrads._importer.function import Apply, State, Variables, check_importable, function_of
from tfgrads._importer.graph import Graph

_OTHER_SIZES = "For other sizes, give from_tf a TensorSpec with None."


@checks.public
def from_tf(
    function: Any,
    /,
    *example_args: Any,
    input_names: Any = None,
    output_names: Any = None,
    with_losses: bool | None = None,
    **example_kwargs: Any,
) -> tuple[Apply, Variables]:
    """Turns a TensorFlow function into a JAX one that keeps its gradients, overrides included.

    Args:
        function: A `tf.function`, a Keras model, a function of a loaded SavedModel, or a frozen
            `GraphDef`.
        *example_args: Arrays or `tf.TensorSpec`s, in any structure. As in `tf.function`, other
            values are fixed in the graph. A function that declares its inputs needs none.
        input_names: For a `GraphDef`, the tensors that become the arguments, in order.
        output_names: For a `GraphDef`, the name of the result, or a structure of names.
        with_losses: For a Keras model, True makes the outputs a pair: the model's own, and the sum
            of its regularizers and added losses. False leaves that out without a warning.
        **example_kwargs: More examples, such as `training=True`.

    Returns:
        `apply` and `variables`, which is `{"trainable": {name: array}, "non_trainable": {...}}`.
        `apply(variables, *args, key=None)` returns the outputs and the variables as the call left
        them. It is pure, and needs `key` if the graph draws random numbers.
        `apply.constrain(variables)` applies the variables' constraints, as is due after a step.

    Raises:
        NotImplementedError: Lists every op and attribute that cannot be imported.
    """
    _extras.require("tensorflow", "from_tf", "tensorflow")
    from tfgrads._importer import cuts
    from tfgrads._importer.formats.live import keras_models, sources
    from tfgrads._importer.formats.live.reader import LiveGraphDef, Reader

    reader, model = Reader(), None
    if keras_models.is_layer(function):
        model = keras_models.WithLosses(function, bool(with_losses))
    elif with_losses:
        raise checks.BadValue("with_losses is only for a Keras model or layer.")
    if type(function).__name__ == "GraphDef":
        signature, program = cuts.cut(LiveGraphDef(function, reader), input_names, output_names)
        programs = [program]
    elif input_names is not None or output_names is not None:
        raise checks.BadValue("input_names and output_names are only for a GraphDef.")
    else:
        examples = sources.examples_for(function, example_args, example_kwargs)
        signature, programs = sources.read_function(reader, model or function, *examples)
    check_importable("from_tf", programs[0].graph)

    constraints = sources.read_constraints(reader, function)
    is_incomplete = constraints or (model and model.has_losses)
    if is_incomplete and with_losses is None and example_kwargs.get("training") is not False:
        warnings.warn(
            "from_tf: the model has regularizers, added losses or constraints, which are not part "
            "of its outputs. To train as Keras does, pass with_losses=True, add the second output "
            "to the loss, and call apply.constrain(variables) after each step. with_losses=False "
            "silences this.",
            stacklevel=3,
        )
    variables, names = sources.variables_of(reader, function)
    state, programs = State(variables, names), [p for p in programs if not p.graph.problems]
    apply: Any = function_of(signature, programs, state, _OTHER_SIZES)
    apply.constrain = _constraining(constraints or Graph([], [], []), state)
    return apply, variables


def _constraining(graph: Graph, state: State) -> Callable[[Variables], Variables]:
    @checks.public
    def constrain(variables: Variables) -> Variables:
        """The variables, each passed through its constraint if it has one."""
        check_importable("constrain", graph)
        return state.run(graph, variables, [], None)[1]

    return constrain
