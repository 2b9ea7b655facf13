"""Graphs as their sources hold them: with control edges and cycles, and read only on demand."""

import dataclasses
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

from tfgrads._core.arguments import checks

MOST_NESTED, MOST_NODES = 32, 1_000_000
_Key = TypeVar("_Key")


class FunctionName(str):
    """An attribute that names a function of the graph's library."""


@dataclasses.dataclass(frozen=True, eq=False)
class Op:
    """One node. Its outputs are named `name:0`, `name:1` and so on.

    Attributes:
        inputs: An entry per argument: a tensor's name, or a list of them.
        types: That of each output, such as "float32" or "resource".
        attrs: Python values, with TensorFlow's defaults filled in.
        controls: The ops that must run first.
        implied: The attributes that only describe the inputs.
        has_effects: It may change something, so it matters even if no output is used.
        problem: Why it cannot be imported, if its source already knows.
        origin: What its source needs to find its functions and its gradient.
    """

    name: str
    type: str
    inputs: Sequence[Any]
    types: Sequence[str]
    attrs: Mapping[str, Any] = dataclasses.field(default_factory=dict)
    controls: Sequence[str] = ()
    implied: frozenset[str] = frozenset()
    has_effects: bool = False
    problem: str | None = None
    origin: Any = None

    @property
    def outputs(self) -> list[str]:
        return [f"{self.name}:{i}" for i in range(len(self.types))]


@dataclasses.dataclass(frozen=True, eq=False)
class Body:
    """A function, or the part of a graph between two cuts.

    Attributes:
        op: Finds an op by its name.
        targets: Ops that run whether or not an output needs them.
    """

    inputs: Sequence[str | None]
    outputs: Sequence[str | None]
    op: Callable[[str], Op]
    targets: Sequence[str] = ()

    @property
    def roots(self) -> list[str]:
        return [*self.targets, *(producer(y) for y in self.outputs if y and y not in self.inputs)]


class Gradient(NamedTuple):
    """A function of a gradient per output of an op, and then of tensors of the op's own graph."""

    body: Body
    captures: Sequence[str]


class LostGradient(Exception):
    """Says why a gradient that replaces an op's own cannot be read."""


class Source(Protocol):
    def function(self, op: Op, name: str) -> Body:
        """The same name gives the same object."""

    def gradient(self, op: Op, name: str) -> Gradient | None:
        """None if the source holds no gradient of that name."""


def producer(tensor: str) -> str:
    return tensor.rpartition(":")[0]


def position(tensor: str) -> int:
    return int(tensor.rpartition(":")[2])


def flat(inputs: Sequence[Any]) -> list[Any]:
    return [x for entry in inputs for x in (entry if isinstance(entry, list) else [entry])]


def invalid(detail: str) -> checks.BadValue:
    """For a fault that is likelier to come from an edit than from a bad copy."""
    return checks.BadValue(f"the graph is not valid: {detail}.")


def check_depth(depth: int) -> None:
    if depth > MOST_NESTED:
        raise checks.BadValue(
            "the graph's functions, branches and loops nest deeper than the limit of "
            f"{MOST_NESTED}, or a function calls itself."
        )


def check_size(count: int) -> None:
    if count > MOST_NODES:
        raise checks.BadValue(
            f"the graph has more nodes or tensors than the limit of {MOST_NODES}."
        )


def post_order(roots: Iterable[_Key], before: Callable[[_Key], Iterable[_Key]]) -> Iterator[_Key]:
    """Depth first, without recursion: graphs are thousands of ops deep."""
    seen = set()
    for root in roots:
        pending = [(root, False)]
        while pending:
            name, is_ready = pending.pop()
            if is_ready:
                yield name
            elif name not in seen:
                seen.add(name)
                pending += [(name, True), *((x, False) for x in before(name))]


def dependencies(op: Op, given: frozenset[Any]) -> list[str]:
    """The ops that this one waits for, if the `given` tensors are fed."""
    if op.types and given.issuperset(op.outputs):
        return []
    controls = [name for name in op.controls if f"{name}:0" not in given]
    return [*(producer(x) for x in flat(op.inputs) if x not in given), *controls]


def through_identities(find: Callable[[str], Op], tensor: str, given: Any = ()) -> str:
    seen = set()
    while tensor not in given and tensor not in seen:
        seen.add(tensor)
        if (op := find(producer(tensor))).type == "Identity":
            tensor = op.inputs[0]
    return tensor


def with_ops(find: Callable[[str], Op], ops: Iterable[Op]) -> Callable[[str], Op]:
    """Adds these ops to a graph, in place of any of the same names."""
    added = {op.name: op for op in ops}
    return lambda name: added.get(name) or find(name)
