"""What `from_tf` does: it traces a function, with its losses and constraints."""

import contextlib
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer import GROUPS, Variables, live_graphs
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.graph.names import LiveNames, Names
from tfgrads._importer.imported import ImportedFunction
from tfgrads._importer.passes import choices, cuts
from tfgrads._importer.read.live import owners
from tfgrads._importer.read.live.reader import LiveGraphDef, Reader
from tfgrads._importer.run.inputs import Program
from tfgrads._importer.run.running import State, in_words, on_device
from tfgrads._importer.run.unowned import Unowned

_OTHER_SIZES = "For other sizes, give from_tf a TensorSpec with None."
_NO_TRAINING = (
    "This function has no training argument: give tfgrads.load the file and training=True, or "
    "import the Keras model itself"
)
_NO_LOSSES = (
    "Import the Keras model itself with with_losses=True, or add any penalties within your function"
)


def graph_imported(
    graph_def: Any, input_names: Any, output_names: Any, training: Any, with_losses: bool | None
) -> tuple[ImportedFunction, Variables]:
    if training or with_losses:
        raise checks.BadValue(
            "a GraphDef holds no training step and no penalties. Give tfgrads.load the checkpoint "
            "that it was frozen from."
        )
    source = LiveGraphDef(graph_def, Reader())
    signature, program = cuts.cut(source, input_names, output_names)
    program.graph.check_importable("from_tf")
    state, constraints = State.of(Names([]), {}), Program(Graph([], [], []))
    apply = ImportedFunction(signature, [program.measured({})], state, constraints)
    return apply, {group: {} for group in GROUPS}


def imported(
    function: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    with_losses: bool | None,
    owner: Any,
) -> tuple[ImportedFunction, Variables]:
    args, kwargs = live_graphs.examples_for(function, args, kwargs)
    layer, reader = owners.unwrapped(function), Reader()
    if with_losses and not owners.is_layer(layer):
        raise checks.BadValue(f"with_losses=True is only for a Keras model or layer. {_NO_LOSSES}.")
    traced = owners.WithLosses(layer) if with_losses else function
    can_choose, training = live_graphs.training_of(layer, args, kwargs)
    if not can_choose and "training" in kwargs and not live_graphs.takes_any_keyword(layer):
        if training:
            raise checks.BadValue(f"training=True cannot be passed on. {_NO_TRAINING}.")
        kwargs = {name: x for name, x in kwargs.items() if name != "training"}
    signature, programs = live_graphs.read_function(reader, traced, args, kwargs)
    graph = programs[0].graph
    graph.check_importable("from_tf", can_cut=False)

    met = dict(reader.variables)
    found = owners.Owners([function, owner], {handle: v for handle, (_, v) in met.items()})
    trained = {h: name for h, (name, v) in met.items() if v.trainable and h not in found.frozen}
    constrained = [found.weights[h] for h in trained if found.weights[h].constraint is not None]
    unchosen = choices.Unchosen(
        losses=["penalties"] * found.has_losses + ["constraints"] * bool(constrained)
    )
    if not owners.is_layer(layer):
        unchosen.to_penalise = _NO_LOSSES
    if training is None and met and can_choose:
        unchosen.training = _left_out(traced, args, kwargs, graph)
    elif training is None and live_graphs.is_stored(function):
        unchosen.training, unchosen.to_train = choices.left_behind(graph), _NO_TRAINING

    values = in_words({name: np.asarray(x.numpy()) for name, x in met.values()}, graph)
    names = LiveNames(dict(met.values()))
    apply = ImportedFunction(
        signature,
        [program.measured(values) for program in programs if not program.graph.problems],
        State.of(
            names, values, unchosen.message("from_tf", training, with_losses), graph.generators
        ),
        live_graphs.read_constraints(reader, constrained).measured(values),
        _OTHER_SIZES,
        False if training is None and can_choose else {True: True, False: False}.get(training),
    )
    if training is True and "training" in kwargs:
        twin = _for_evaluation(apply, reader, traced, args, kwargs, values)
        apply = dataclasses.replace(apply, _evaluation=twin)

    variables: Variables = {group: {} for group in GROUPS}
    for handle, (name, _) in met.items():
        group = GROUPS[handle not in trained]
        is_state = handle not in trained and name in graph.written
        variables[group][name] = on_device(name, values[name], is_state)
    # A Keras layer puts its own name before that of its variable.
    strays = [name for h, name in trained.items() if h not in found.found and "/" in name]
    if strays and owner is not None:
        raise checks.BadValue(f"owner does not hold the function's variables {strays[:3]}.")
    return apply, Unowned(variables, strays[0]) if strays else variables  # type: ignore[return-value]


def _left_out(
    function: Any, args: Sequence[Any], kwargs: Mapping[str, Any], graph: Graph
) -> list[str]:
    """What the function would do besides, with training=True."""
    signature, specs = live_graphs.signature_of(args, {**kwargs, "training": True})
    try:
        training = live_graphs.Traced(function, signature).program(
            Reader(), specs, with_rules=False
        )
    except Exception:  # It is the user's code, which inference does not need.
        return choices.left_behind(graph)
    return choices.differences(training.graph, graph)


def _for_evaluation(
    apply: ImportedFunction,
    reader: Reader,
    function: Any,
    args: Sequence[Any],
    kwargs: Mapping[str, Any],
    values: Mapping[str, Any],
) -> ImportedFunction | None:
    with contextlib.suppress(Exception):  # Training does not need it.
        signature, read = live_graphs.read_function(
            reader, function, args, {**kwargs, "training": False}
        )
        graph = read[0].graph
        if not graph.problems and graph.variables <= values.keys():
            programs = [program.measured(values) for program in read if not program.graph.problems]
            return dataclasses.replace(
                apply, _signature=signature, _programs=programs, _training=False
            )
    return None
