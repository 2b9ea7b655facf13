"""Finds a stored model's training step: in Keras' traces, or in TensorFlow 1's collections."""

import dataclasses
import pathlib
import re
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import CALLS, Graph, Node
from tfgrads._importer.graph.names import stem_of
from tfgrads._importer.graph.nodes import Op, dependencies, post_order, producer
from tfgrads._importer.passes import choices
from tfgrads._importer.passes.build import Builder
from tfgrads._importer.passes.cuts import FEEDS, Additions
from tfgrads._importer.read import keras_objects
from tfgrads._importer.read.meta_graph import StoredModel
from tfgrads._importer.run.handlers.constraints import CONSTRAINTS

_SWITCH = re.compile(
    r"((is|in|phase)_?)?train(ing)?(_?(phase|mode|flag|ph|pl|placeholder))?|(keras_)?learning_phase",
    re.IGNORECASE,
)
_RATE = re.compile(r"keep|drop", re.IGNORECASE)
_REBUILD = "build the Keras model in TensorFlow, and give it to from_tf with {}=True"


@dataclasses.dataclass
class Step:
    """What a file offers to the graph that is cut from it for inference.

    Attributes:
        training, inference: What to change in the graph for training=True, and for False.
        penalties: The same for with_losses=True, by the value of `training`.
        no_training, no_penalties: Why that keyword cannot be True, if it cannot.
    """

    parts: list[str]
    has_penalties: bool = False
    training: Additions = dataclasses.field(default_factory=Additions)
    inference: Additions = dataclasses.field(default_factory=Additions)
    penalties: dict[bool, Additions] = dataclasses.field(default_factory=dict)
    no_training: str = ""
    no_penalties: str = ""
    can_evaluate: bool = True  # The graph for training=False is known to be for inference.

    def additions(self, training: bool | None, with_losses: bool | None) -> Additions:
        if training and self.no_training:
            raise checks.BadValue(
                f"training=True is not possible. {self.no_training}, or pass training=False to "
                "train the graph for inference."
            )
        if with_losses and self.no_penalties:
            raise checks.BadValue(
                f"with_losses=True is not possible. {self.no_penalties}, or pass with_losses=False."
            )
        mode = {True: self.training, False: self.inference, None: Additions()}[training]
        return mode + self.penalties[bool(training)] if with_losses else mode

    def unchosen(self, has_constraints: bool) -> choices.Unchosen:
        losses = ["penalties"] * self.has_penalties + ["constraints"] * has_constraints
        unchosen = choices.Unchosen(self.parts, losses=losses)
        unchosen.to_train = self.no_training or unchosen.to_train
        unchosen.to_penalise = self.no_penalties or unchosen.to_penalise
        return unchosen


def of_objects(source: StoredModel, graph: Graph, whole: Graph, served: Iterable[Any]) -> Step:
    """For a SavedModel of TensorFlow 2, with these signatures. `graph` is cut from `whole`."""
    models = keras_objects.models_in(source, graph.variables)
    traces = [{mode: model.trace(mode) for mode in (True, False)} for model in models]
    if not any(pair[True] and pair[False] for pair in traces):
        held = "The file holds only {}, as an export of Keras does. Instead, " + _REBUILD
        names = [saved.variable.name for saved in source.objects]
        parts = choices.left_behind(graph, names)
        trains = not parts and (graph.is_random or graph.changes_variables)
        return Step(
            parts,
            no_training=held.format("a graph for inference", "training") * (not trains),
            no_penalties=held.format("outputs, and no penalties", "with_losses"),
            can_evaluate=False,
        )

    builder, parts, has_activity = Builder(source, with_rules=False), [], False
    for pair in traces:
        training, inference = pair[True], pair[False]
        if training and inference:
            parts += choices.differences(
                builder.graph(training.body), builder.graph(inference.body)
            )
        has_activity |= any(trace and trace.losses for trace in pair.values())
    weights = [*{call.name: call for model in models for call in model.penalties()}.values()]
    decay = Additions(weights, penalties=[call.outputs[0] for call in weights])
    step = Step(parts, bool(weights) or has_activity, penalties={True: decay, False: decay})
    if not parts and not has_activity:
        return step

    replaced = {}
    for call, keys in _calls_of(source, whole, served) if len(models) == 1 else ():
        for mode, trace in traces[0].items():
            if trace and (ops := models[0].in_place_of(call, keys, trace)):
                replaced[mode] = ops, ops[0].outputs[len(keys) :]
    if len(replaced) < 2:
        custom = (
            "The signature is not the one that Keras writes, so it cannot be joined to the file's "
            "traces for training. Instead, "
        )
        step.no_training = (custom + _REBUILD.format("training")) * bool(parts)
        step.no_penalties = (custom + _REBUILD.format("with_losses")) * has_activity
        return step
    step.training = Additions(replaced[True][0]) if parts else Additions()
    if has_activity:
        step.penalties = {m: decay + Additions(ops, (), ys) for m, (ops, ys) in replaced.items()}
    return step


def _calls_of(source: StoredModel, graph: Graph, served: Iterable[Any]) -> Any:
    """The call that makes a signature's outputs, if the graph has it, with their keys."""
    present = {node.name for node in graph.nodes}
    for signature in served:
        keys = sorted(signature.outputs)
        tensors = [signature.outputs[key].name for key in keys]
        if tensors and producer(tensors[0]) in present:
            call = source.op(producer(tensors[0]))
            if call.type in CALLS and tensors == call.outputs:
                yield call, keys


def of_collections(
    source: StoredModel, graph: Graph, fed: Sequence[str], roots: Sequence[str], kind: str
) -> Step:
    """For TensorFlow 1. `kind` is "checkpoint", "SavedModel" or "frozen graph"."""
    given = frozenset(fed)

    def needed_by(names: Iterable[str]) -> set[str]:
        return {*post_order(names, lambda name: dependencies(source.op(name), given))}

    def reached_from(names: Iterable[str]) -> set[str]:
        after = source.consumers.get
        return {*post_order(names, lambda name: [*after(name, ()), *after(f"^{name}", ())])}

    listed = {
        name: source.listed(name) for name in ("update_ops", "regularization_losses", "losses")
    }
    present, updates, penalties = needed_by(roots), [], []
    if any(listed.values()):
        feeds = [name for name, node in source.nodes.items() if FEEDS.fullmatch(node.op)]
        data = [name for name in feeds if source.op(name).types != ["bool"]]
        ours = reached_from(x for x in map(producer, fed) if source.op(x).types != ["bool"])
        of_data, of_weights = reached_from(data), reached_from(graph.variables)
        updates = [*map(producer, listed["update_ops"])]
        updates = [name for name in updates if name in ours or name not in of_data]
        updates = [name for name in updates if name not in present]
        decay = [x for x in listed["losses"] if producer(x) not in of_data]
        penalties = [
            x
            for x in dict.fromkeys([*listed["regularization_losses"], *decay])
            if producer(x) in (ours if producer(x) in of_data else of_weights)
        ]

    read = (
        needed_by([*roots, *updates, *map(producer, penalties)])
        if updates or penalties
        else present
    )
    unfed = [source.op(n) for n in sorted(read) if f"{n}:0" not in given and _is_input(source, n)]
    flags = [op for op in unfed if op.types == ["bool"]]
    switches = [op for op in flags if _SWITCH.fullmatch(_last_word(op.name))]
    unknown = [op.name for op in flags if op not in switches and (updates or graph.is_random)]
    if graph.is_random:
        unknown += [op.name for op in unfed if op not in flags and _RATE.search(op.name)]

    left_behind = choices.left_behind(graph)
    parts = [f"the switch {name!r}" for name in (*(op.name for op in switches), *unknown)]
    parts += ["UPDATE_OPS"] * bool(updates) + left_behind
    is_still = not (updates or graph.is_random or graph.changes_variables)
    both = Additions(penalties=penalties)
    step = Step(
        parts,
        not present.issuperset(map(producer, penalties)),
        Additions([_set(op, True) for op in switches], updates),
        Additions([_set(op, False) for op in switches]),
        {True: both, False: both},
        can_evaluate=bool(switches) or is_still,
    )
    instead = "Instead, load a checkpoint that was saved in training, with its .meta file"
    if unknown:
        step.no_training = (
            f"The graph does not tell what {unknown} should be in training. Add each to "
            "input_names and pass its value"
        )
    elif not updates and choices.has_still_averages(graph):
        step.no_training = (
            f"This {kind} has no UPDATE_OPS to move batch norm's averages. {instead}, or name "
            "the updates in output_names"
        )
    elif is_still and not switches and (left_behind or kind != "checkpoint"):
        step.no_training = f"This {kind} holds only a graph for inference. {instead}"
    if not penalties and kind == "frozen graph":
        step.no_penalties = f"A frozen graph holds no penalties. {instead}"
    return step


def _is_input(source: StoredModel, name: str) -> bool:
    return source.nodes[name].op.startswith("Placeholder")


def _last_word(name: str) -> str:
    return stem_of(name.rpartition("/")[2])


def _set(switch: Op, value: bool) -> Op:
    return Op(switch.name, "Const", [], ["bool"], {"value": np.array(value)})


def constraints_of(source: StoredModel, folder: pathlib.Path, trained: Collection[str]) -> Graph:
    nodes = []
    for name, setting in dict(keras_objects.constraints(source, folder)).items():
        if name not in trained:
            continue
        kind = setting.get("class_name") if isinstance(setting, dict) else setting
        problem = (
            None if str(kind) in CONSTRAINTS else f"the constraint {kind!r}, which is Python code"
        )
        attrs = {"kind": kind, "config": {} if problem else setting["config"]}
        nodes += [
            Node(name, "_Variable", [], [f"{name}:0"], {"name": name}, types=["resource"]),
            Node(name, "_Constrain", [f"{name}:0"], [], attrs, writes=True, problem=problem),
        ]
    return Graph([], nodes, [])
