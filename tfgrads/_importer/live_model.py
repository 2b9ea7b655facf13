"""What `from_tf` does: it traces a function, with its losses and constraints."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tfgrads._core import checks
from tfgrads._importer import Apply, Variables, cuts
from tfgrads._importer.formats.live import keras_models, sources
from tfgrads._importer.formats.live.reader import LiveGraphDef, Reader
from tfgrads._importer.function import State, check_importable, function_of
from tfgrads._importer.graph import Graph

_OTHER_SIZES = "For other sizes, give from_tf a TensorSpec with None."


def imported(
    function: Any,
    example_args: Sequence[Any],
    example_kwargs: Mapping[str, Any],
    input_names: Any,
    output_names: Any,
    with_losses: bool | None,
) -> tuple[Apply, Variables]:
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
            stacklevel=4,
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
