"""Finds an optimizer's slots and step in a stored model, to resume from them or to store them."""

import functools
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.nodes import producer
from tfgrads._importer.read.meta_graph import VARIABLES, StoredModel

_Place = tuple[str, str]  # A key of the checkpoint, and a part of that tensor.
# Each optimizer's slots, in the order in which its op takes them and its names are numbered.
_SLOTS = {
    "GradientDescent": (),
    "Momentum": ("momentum",),
    "Adam": ("m", "v"),
    "RMSProp": ("rms", "momentum"),
    "CenteredRMSProp": ("mg", "rms", "momentum"),
    "Adagrad": ("accumulator",),
    "Adadelta": ("accum", "accum_update"),
}
_APPLY = re.compile(r"(?:Resource)?(?:Sparse)?Apply(\w+)")
_STEP = re.compile(r"(.*/)?(global_step|iter|iteration)")
_BETAS = {"beta1_power": 0.9, "beta2_power": 0.999}
_LEAST_POWER = 1e-30  # Near its underflow a power no longer tells the step, nor matters.


class _Power(NamedTuple):
    """One of Adam's two in TensorFlow 1. After n steps it is beta ** (n + 1)."""

    place: _Place
    beta: float


class _Slots:
    """The places of one optimizer's state for some variables."""

    def __init__(self, model: StoredModel, state: Any, names: Sequence[str]) -> None:
        if not model.has_checkpoint:
            raise checks.BadValue("a frozen graph holds no optimizer. Use the optimizer's init.")
        self._model, self._ops = model, _updates(model)
        self._kind = next(k for k, slots in _SLOTS.items() if {*slots} == {*state.slots})
        self.places = {name: self._of(name) for name in names}
        if lacking := [name for name, places in self.places.items() if places is None]:
            kinds = sorted({op.kind for ops in self._ops.values() for op in ops})
            raise checks.BadValue(
                f"the file holds no slots of {self._kind} for {lacking[:6]}."
                + f" Its graph trains with {kinds}." * bool(kinds)
                + " Train only variables that have them, or start from the optimizer's init."
            )
        steps = sorted(filter(_STEP.fullmatch, self._variables), key=len)
        self.step = self._place(steps[0]) if steps else None
        self.powers = [*self._powers(names)] if self._kind == "Adam" else []

    @functools.cached_property
    def _variables(self) -> list[str]:
        """Those of the checkpoint that the graph lacks count too, as it may be for inference."""
        own = [name for name, node in self._model.nodes.items() if node.op in VARIABLES]
        return [*dict.fromkeys([*own, *self._model.checkpoint.names])]

    def _place(self, name: str, part: str = "") -> _Place | None:
        if name in self._model.nodes and self._model.nodes[name].op in VARIABLES:
            return self._model.place_of(name)
        return (name, part) if name in self._model.checkpoint else None

    def _of(self, name: str) -> dict[str, Any] | None:
        slots, ops = _SLOTS[self._kind], self._ops.get(name, [])
        found = {(*op.inputs[: len(slots)],) for op in ops if op.kind == self._kind}
        if len(found) > 1:
            raise checks.BadValue(f"two optimizers train {name!r}, with the slots {sorted(found)}.")
        own = self._place(name) if self._model.nodes[name].op in VARIABLES else None
        key, part = own or (name, "")
        # An update that is not one op, such as Adam's for an embedding, shows only in the names.
        made = ("rms", "mg", "momentum") if "mg" in slots else slots
        stem = f"{key}/{self._kind.removeprefix('Centered')}"
        numbered = [stem + f"_{made.index(slot)}" * bool(made.index(slot)) for slot in slots]
        is_fewer = slots and self._place(f"{stem}_{len(slots)}")
        namings = [*found, *[numbered] * (not is_fewer and not ops)]
        if self._kind == "Adam":  # tf-keras' has the same arithmetic.
            namings += [[f"Adam/{x}/{name}" for x in slots], [f"Adam/{name}/{x}" for x in slots]]
        for naming in namings:
            if all(places := [self._place(slot, part) for slot in naming]):
                return dict(zip(slots, places))
        return None if slots else {}

    def _powers(self, names: Sequence[str]) -> Iterator[list[_Power]]:
        """A pair for each optimizer."""
        ops = (op for name in names for op in self._ops.get(name, []) if op.kind == "Adam")
        pairs = {(*op.inputs[2:4],) for op in ops}
        if not pairs:
            named = [[x for x in self._variables if x.split("/")[-1] == end] for end in _BETAS]
            pairs = {*zip(*named)}
        for pair in sorted(pairs):
            if all(places := [*map(self._place, pair)]):
                betas = (self._beta(name, usual) for name, usual in zip(pair, _BETAS.values()))
                yield [_Power(place, beta) for place, beta in zip(places, betas) if place]

    def _beta(self, power: str, usual: float) -> float:
        first = [f"{power}/initial_value", f"{power}/Initializer/initial_value"]
        held = [name for name in first if name in self._model.nodes]
        return float(self._model.value(held[0]) if held else np.float32(usual))

    def read(self, place: _Place) -> np.ndarray:
        return self._model.checkpoint.read(*place)

    def counts(self) -> tuple[int, int]:
        """The optimizer's steps so far, and the global step. Adam's own powers tell best."""
        step = int(self.read(self.step)) if self.step else 0
        counts = set()
        for _, (place, beta) in self.powers:
            power = max(float(self.read(place)), _LEAST_POWER)
            count = round(math.log(power) / math.log(beta)) - 1 if 0 < beta < 1 else step
            counts.add(max(count, step) if power == _LEAST_POWER else count)
        if len(counts) > 1:
            raise checks.BadValue(
                f"the variables have optimizers at different steps, {sorted(counts)}. Resume each "
                "with its own parameters."
            )
        return counts.pop() if counts else step, step


class _Update(NamedTuple):
    kind: str
    inputs: list[str]  # The node behind each of its inputs but the first, which is the variable.


def _updates(model: StoredModel) -> dict[str, list[_Update]]:
    def behind(tensor: str) -> str:
        op = model.op(producer(tensor))
        is_read = op.type in ("Identity", "ReadVariableOp", "Cast", "Switch", "RefSwitch")
        return behind(op.inputs[0]) if is_read else op.name

    updates: dict[str, list[_Update]] = {}
    for name, node in model.nodes.items():
        if match := _APPLY.fullmatch(node.op):
            variable, *others = map(behind, model.op(name).inputs)
            updates.setdefault(variable, []).append(_Update(match[1], others))
    return updates


def _is_ours(state: Any) -> bool:
    return type(state).__name__ == "OptimizerState" and hasattr(state, "slots")


def _own_states(argument: str, state: Any) -> list[Any]:
    """Ours may lie within that of an optax chain."""
    if not (found := [x for x in jax.tree.leaves(state, _is_ours) if _is_ours(x)]):
        raise checks.BadType(f"{argument} must be or hold one of tfgrads.optimizers.")
    return found


def _names(model: StoredModel, argument: str, params: Any) -> list[str]:
    if not isinstance(params, Mapping) or not params.keys() <= model.nodes.keys():
        raise checks.BadValue(
            f"{argument} must be a dict by the variables' names, as variables['trainable'] is."
        )
    return [name for name, x in params.items() if hasattr(x, "shape")]  # optax masks the others.


def _check_fits(place: _Place, stored: np.ndarray, value: Any) -> None:
    checks.shape(f"the slot {place[0]}", value, stored.shape, "as in the file")


def resumed(model: StoredModel, optimizer: Any, params: Any) -> Any:
    def filled(state: Any) -> Any:
        tree = next(iter(state.slots.values()), params)
        found = _Slots(model, state, _names(model, "params", tree))
        slots = {slot: dict(values) for slot, values in state.slots.items()}
        for name, places in found.places.items():
            for slot, place in (places or {}).items():
                _check_fits(place, stored := found.read(place), slots[slot][name])
                slots[slot][name] = jax.numpy.asarray(stored, slots[slot][name].dtype)
        count = min(found.counts()[0], np.iinfo(np.int32).max)
        return state._replace(count=state.count + count, slots=slots)

    if not hasattr(optimizer, "init"):
        raise checks.BadType(f"optimizer must be one of tfgrads.optimizers, got {optimizer!r:.80}.")
    _names(model, "params", params)
    _own_states("optimizer", fresh := optimizer.init(params))
    return jax.tree.map(lambda x: filled(x) if _is_ours(x) else x, fresh, is_leaf=_is_ours)


def to_store(model: StoredModel, optimizer_state: Any) -> dict[_Place, Any]:
    """By place, a function that gives the new value in the file's dtype."""
    values: dict[_Place, Any] = {}
    for state in _own_states("optimizer_state", optimizer_state):
        tree: Any = next(iter(state.slots.values()), {})
        found, count = _Slots(model, state, _names(model, "each slot", tree)), int(state.count)
        for name, places in found.places.items():
            values |= {place: state.slots[slot][name] for slot, place in (places or {}).items()}
        values |= {x.place: np.array(x.beta ** (count + 1)) for pair in found.powers for x in pair}
        if found.step:
            before, step = found.counts()
            values[found.step] = np.array(max(step + count - before, 0))
    tensors = {}
    for place, value in values.items():
        stored = model.checkpoint.outline(*place)
        _check_fits(place, stored, value)
        tensors[place] = functools.partial(np.asarray, value, stored.dtype)
    return tensors
