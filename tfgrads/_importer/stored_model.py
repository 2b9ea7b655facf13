"""What `load` does: it chooses a file's signature and trainable set, and reads the variables."""

import dataclasses
import fnmatch
import math
import os
import pathlib
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import jax
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer import GROUPS, Variables
from tfgrads._importer.ends import Ends, is_outer
from tfgrads._importer.graph import advice, inlining
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.graph.names import Names
from tfgrads._importer.imported import ImportedFunction
from tfgrads._importer.origin import Origin
from tfgrads._importer.passes import cuts, main_op, stored_training
from tfgrads._importer.read import files
from tfgrads._importer.read.meta_graph import StoredModel
from tfgrads._importer.run.inputs import Program
from tfgrads._importer.run.running import State, in_words, on_device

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
    meta = meta_graph_for(stored.meta_graphs, signature)
    model = StoredModel(meta, stored.checkpoint)
    names = [*jax.tree.leaves(input_names), *jax.tree.leaves(output_names)]
    is_named = bool(names) and output_names is not None and all(is_outer(model, x) for x in names)
    if is_named and signature is not None and input_names is not None:
        raise checks.BadValue("give signature, or input_names and output_names, but not both.")
    needs_signature = not (is_named and (input_names is not None or not meta.signature_def))
    served = _signature(meta.signature_def, signature) if needs_signature else None
    if served is None and not names and meta.object_graph_def.nodes:
        raise checks.BadValue(
            f"{path} has no signature. Save it again with signatures=, or open it with "
            "tf.saved_model.load and call from_tf on one of its functions."
        )
    ends = Ends.of(model, served, input_names, output_names)
    arguments, program = ends.cut()
    if meta.object_graph_def.nodes:
        whole = ends.whole()[1].graph if ends.is_inner else program.graph
        step = stored_training.of_objects(model, program.graph, whole, meta.signature_def.values())
    else:
        fed = [x if ":" in x else f"{x}:0" for x in jax.tree.leaves(ends.outer_inputs)]
        roots = [name.partition(":")[0] for name in jax.tree.leaves(ends.outer_outputs)]
        kind = "SavedModel" if meta.signature_def else "checkpoint"
        kind = kind if stored.checkpoint else "frozen graph"
        step = stored_training.of_collections(model, program.graph, fed, roots, kind)

    def cut(training: bool | None) -> Program:
        return ends.cut(step.additions(training, with_losses))[1]

    if step.additions(training, with_losses) != cuts.Additions():
        program = cut(training)
    check_importable(model, program.graph)
    chosen = _chosen(trainable, model, program.graph)
    if lifted := chosen - program.graph.variables:
        model.lift(lifted)
        program = cut(training)
    graph, programs = program.graph, [program]
    if training and step.can_evaluate:
        programs.append(cut(False))
    values = values_of(model, set().union(*(program.graph.variables for program in programs)))
    values = in_words(values, graph)

    constraints = Graph([], [], [])
    if stored.checkpoint and meta.object_graph_def.nodes:
        constraints = stored_training.constraints_of(model, stored.checkpoint.parent.parent, chosen)
    unchosen = step.unchosen(bool(constraints.nodes)).message("load", training, with_losses)
    state, programs = (
        State.of(Names(values), values, unchosen, graph.generators),
        [p.measured(values) for p in programs],
    )
    origin = Origin(
        str(stored.path.absolute()),
        str(stored.checkpoint.absolute()) if stored.checkpoint else None,
        signature,
        pathlib.Path(path).expanduser().is_dir(),
        [files.checksums(stored.path, stored.checkpoint)],
    )
    constrain = Program(constraints).measured(values)
    apply = ImportedFunction(
        arguments, programs[:1], state, constrain, _training=training, _origin=origin
    )
    if programs[1:] and not programs[1].graph.problems:
        twin = dataclasses.replace(apply, _programs=programs[1:], _training=False)
        apply = dataclasses.replace(apply, _evaluation=twin)

    variables: Variables = {group: {} for group in GROUPS}
    for name in sorted(values):  # Each is let go once it is on the device.
        is_state = name not in chosen and name in graph.written
        value = on_device(name, values.pop(name), is_state)
        variables[GROUPS[name not in chosen]][name] = jax.block_until_ready(value)
    return apply, variables


def values_of(model: StoredModel, names: set[str]) -> dict[str, np.ndarray]:
    start = main_op.assignments(model, names)
    read = sorted(names | start.variables)
    values = dict(zip(read, model.values(read, start.written)))
    values |= main_op.after(start, values)
    return {name: values[name] for name in sorted(names)}


def check_importable(model: StoredModel, graph: Graph) -> None:
    if graph.problems:
        sizes = {x: math.prod(model.declared(x).get("shape") or ()) for x in graph.variables}
        opened = inlining.inlined(graph)
        cut = advice.around(opened, advice.unfit(opened), sizes)
        graph.check_importable("load", advice=f"\nThis cut leaves them out: {cut}" * bool(cut))


def meta_graph_for(meta_graphs: Sequence[Any], signature: str | None) -> Any:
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
