"""The parts of a model that act only in training, on which its user has to decide."""

import collections
import dataclasses
import re
from collections.abc import Iterable

from tfgrads._importer.graph.graphs import CALLS, Graph, Node
from tfgrads._importer.run import folding

DROPOUT, AVERAGES = "dropout or other noise", "batch norm's moving averages"
UPDATES, OTHER = "variables that a training step updates", "layers that differ in training"
_PLUMBING = ("Identity", "IdentityN", "NoOp", "ReadVariableOp", "_Variable", *CALLS)
_AVERAGE = re.compile(r"(^|/)moving_mean(_\d+)?$")
_IDLE_DROPOUT = re.compile(r"(dropout|gaussian_noise)[^/]*/Identity$", re.IGNORECASE)


@dataclasses.dataclass
class Unchosen:
    """What the model has, and for each keyword the sentence that tells how to train with it."""

    training: Iterable[str] = ()
    to_train: str = "Pass training=True to train as TensorFlow did"
    losses: Iterable[str] = ()
    to_penalise: str = "Pass with_losses=True and add the second output to the loss"

    def message(self, caller: str, training: bool | None, with_losses: bool | None) -> str:
        sentences = []
        if training is None and (parts := [*dict.fromkeys(self.training)]):
            sentences.append(
                f"The model has {', and '.join(parts)}, but was imported for inference. "
                f"{self.to_train}, or pass training=False to differentiate it as it is."
            )
        if with_losses is None and (parts := [*self.losses]):
            after = " Call apply.constrain(variables) after each step." * ("constraints" in parts)
            sentences.append(
                f"The model has {' and '.join(parts)}, which its outputs leave out. "
                f"{self.to_penalise}, or pass with_losses=False.{after}"
            )
        if not sentences:
            return ""
        return f"{caller}: choose how the variables are to be trained. {' '.join(sentences)}"


def differences(training: Graph, inference: Graph) -> list[str]:
    """What sets two traces of one model apart."""
    ours, theirs = _census(training), _census(inference)
    if ours == theirs:
        return []
    added = {op for op, _ in ours - theirs}
    parts = [DROPOUT] * any(re.search("Random|Rng|Truncated", op) for op in added)
    if any(op.startswith("Assign") for op in added):
        written = training.written - inference.written
        if any(map(_AVERAGE.search, written)) or not written:
            parts.append(AVERAGES)
        elif not all("seed_generator" in name for name in written):
            parts.append(UPDATES)
    return parts or [OTHER]


def left_behind(graph: Graph, other_variables: Iterable[str] = ()) -> list[str]:
    """What a graph for inference shows of its training, by the names that TensorFlow gives."""
    names = [*graph.variables, *other_variables]
    has_idle_seeds = any("seed_generator" in name for name in {*names} - graph.written)
    has_dropout = has_idle_seeds or any(_IDLE_DROPOUT.search(n.name) for n in graph.all_nodes())
    return ["layers that may use dropout"] * has_dropout + [AVERAGES] * has_still_averages(graph)


def has_still_averages(graph: Graph) -> bool:
    """Whether it has batch norm, and moves none of the averages. A frozen one moves none."""
    constants = (node.name for node in graph.all_nodes() if node.op == "Const")
    averages = {*filter(_AVERAGE.search, [*graph.variables, *constants])}
    return bool(averages) and averages.isdisjoint(graph.written)


def _census(graph: Graph) -> collections.Counter[tuple[str, object]]:
    nodes = (node for node in graph.all_nodes() if node.op not in _PLUMBING)
    return collections.Counter((node.op, _detail(node)) for node in nodes)


def _detail(node: Node) -> object:
    value = node.attrs.get("value") if node.op == "Const" else None
    if value is not None and value.dtype != object and folding.is_small(value):
        return value.tobytes()
    return node.attrs.get("is_training")
