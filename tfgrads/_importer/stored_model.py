"""What `load` does: it chooses a file's signature and trainable set, and reads the variables."""

import dataclasses
import fnmatch
import os
import pathlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer import GROUPS, Variables
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.graph.names import Names
from tfgrads._importer.imported import ImportedFunction
from tfgrads._importer.passes import cuts, main_op, stored_training
from tfgrads._importer.read import files
from tfgrads._importer.read.attributes import shape_of
from tfgrads._importer.read.meta_graph import StoredModel
from tfgrads._importer.run.inputs import Program, Spec
from tfgrads._importer.run.running import State, on_device

_DEFAULT = "serving_default"


def imported(
    path: Any,
    signature: str | None,
    input_names: Any,
    output_names: Any,
    trainable: Any,
    training: bool | None,
    with_losses: bool | None,
) -> tuple[ImportedFunction, Variables]:
    if not isinstance(path, str | os.PathLike):
        raise checks.BadType(f"path must be a path, got {path!r:.80}. For an object, use from_tf.")
    stored = files.open_model(pathlib.Path(path).expanduser())
    meta = _meta_graph(stored.meta_graphs, signature)
    by_names = input_names is not None or output_names is not None
    if by_names and signature is not None:
        raise checks.BadValue("give signature, or input_names and output_names, but not both.")
    served = None if by_names else _signature(meta.signature_def, signature)
    if served is None and not by_names and meta.object_graph_def.nodes:
        raise checks.BadValue(
            f"{path} has no signature. Save it again with signatures=, or open it with "
            "tf.saved_model.load and call from_tf on one of its functions."
        )
    if served is not None:
        keywords, output_names = (_tensors_of(side) for side in (served.inputs, served.outputs))
        input_names = [*dict.fromkeys(keywords.values())]

    model = StoredModel(meta, stored.checkpoint)
    arguments, program = cuts.cut(model, input_names, output_names)
    if meta.object_graph_def.nodes:
        step = stored_training.of_objects(model, program.graph, meta.signature_def.values())
    else:
        roots = [name.partition(":")[0] for name in jax.tree.leaves(output_names)]
        kind = "SavedModel" if meta.signature_def else "checkpoint"
        kind = kind if stored.checkpoint else "frozen graph"
        step = stored_training.of_collections(model, program.graph, arguments.names, roots, kind)

    def cut(training: bool | None) -> Program:
        additions = step.additions(training, with_losses)
        return cuts.cut(model, input_names, output_names, additions)[1]

    if step.additions(training, with_losses) != cuts.Additions():
        program = cut(training)
    program.graph.check_importable("load")
    chosen = _chosen(trainable, model, program.graph)
    if lifted := chosen - program.graph.variables:
        model.lift(lifted)
        program = cut(training)
    graph, programs = program.graph, [program]
    if training and step.can_evaluate:
        programs.append(cut(False))
    values = _values(model, set().union(*(program.graph.variables for program in programs)))

    if served is not None:
        by_tensor = {tensor: keyword for keyword, tensor in keywords.items()}
        names = [by_tensor[tensor] for tensor in input_names]
        arguments = dataclasses.replace(arguments, names=names, defaults=model.defaults(served))
        programs = [_with_results_of(served, program) for program in programs]
    constraints = Graph([], [], [])
    if stored.checkpoint and meta.object_graph_def.nodes:
        constraints = stored_training.constraints_of(model, stored.checkpoint.parent.parent, chosen)
    unchosen = step.unchosen(bool(constraints.nodes)).message("load", training, with_losses)
    state, programs = (
        State.of(Names(values), values, unchosen),
        [p.measured(values) for p in programs],
    )
    apply = ImportedFunction(
        arguments, programs[:1], state, Program(constraints).measured(values), _training=training
    )
    if programs[1:] and not programs[1].graph.problems:
        twin = dataclasses.replace(apply, _programs=programs[1:], _training=False)
        apply = dataclasses.replace(apply, _evaluation=twin)

    variables: Variables = {group: {} for group in GROUPS}
    for name in sorted(values):  # Each is let go once it is on the device.
        is_state = name not in chosen and name in graph.written
        variables[GROUPS[name not in chosen]][name] = on_device(name, values.pop(name), is_state)
    return apply, variables


def _values(model: StoredModel, names: set[str]) -> dict[str, np.ndarray]:
    start = main_op.assignments(model, names)
    read = sorted(names | start.variables)
    values = dict(zip(read, model.values(read, start.written)))
    values |= main_op.after(start, values)
    return {name: values[name] for name in sorted(names)}


def _with_results_of(served: Any, program: Program) -> Program:
    """A signature gives its outputs names and shapes."""
    results = {
        key: Spec(cuts.open_shape(shape_of(y.tensor_shape)), program.results[y.name].dtype)
        for key, y in sorted(served.outputs.items())
    }
    penalty = {name: spec for name, spec in program.results.items() if name == "penalty"}
    return dataclasses.replace(program, results=results | penalty)


def _meta_graph(meta_graphs: Sequence[Any], signature: str | None) -> Any:
    """A SavedModel of TensorFlow 1 may also hold graphs for training, or for a TPU."""

    def distance(meta: Any) -> tuple[bool, bool, int]:
        tags = meta.meta_info_def.tags
        return str(signature) not in meta.signature_def, "serve" not in tags, len(tags)

    return min(meta_graphs, key=distance)


def _signature(signatures: Mapping[str, Any], name: str | None) -> Any:
    offered = sorted(key for key in signatures if not key.startswith("__saved_model"))
    if name is None and len(offered) <= 1:
        return signatures[offered[0]] if offered else None
    if not offered:
        raise checks.BadValue(
            f"signature is {name!r}, for a graph that has none. Give input_names and output_names."
        )
    checks.one_of("signature", name or (_DEFAULT if _DEFAULT in offered else None), offered)
    return signatures[name or _DEFAULT]


def _tensors_of(side: Mapping[str, Any]) -> dict[str, str]:
    if composite := sorted(key for key in side if not side[key].name):
        raise NotImplementedError(
            f"load: the signature's {composite} are sparse or ragged. Name their parts in "
            "input_names and output_names."
        )
    return {key: side[key].name for key in sorted(side)}


def _chosen(trainable: Any, model: StoredModel, graph: Graph) -> set[str]:
    """A pattern takes no scalar constant, such as an epsilon, and nothing but floats."""
    variables = graph.variables
    if trainable is None or (trainable is True and variables):
        return variables & model.trainable()
    if trainable is False:
        return set()
    constants = {node.name for node in graph.all_nodes() if node.op == "Const"} & model.nodes.keys()
    floats = sorted(name for name in variables | constants if model.is_float(name))
    matchable = [name for name in floats if name in variables or model.value(name).ndim]
    if trainable is True or callable(trainable):
        return {name for name in matchable if trainable is True or trainable(name)}
    patterns = [trainable] if isinstance(trainable, str) else trainable
    if not isinstance(patterns, Collection) or not all(isinstance(p, str) for p in patterns):
        raise checks.BadType(
            f"trainable must be names, a function or a bool, got {trainable!r:.80}."
        )
    chosen: set[str] = set()
    for pattern in (pattern.removesuffix(":0") for pattern in patterns):
        is_name = pattern in variables or pattern in floats
        matches = (
            [pattern] if is_name else [n for n in matchable if fnmatch.fnmatchcase(n, pattern)]
        )
        if not matches:
            raise checks.BadValue(
                f"trainable must name variables or float constants that the outputs need, got "
                f"{pattern!r}.{cuts.similar(pattern, floats) or f' Some are {matchable[:12]}.'}"
            )
        chosen.update(matches)
    return chosen
