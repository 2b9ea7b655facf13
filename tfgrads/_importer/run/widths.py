"""Finds whether a graph needs its 64 bits, which JAX does not give unless it is asked.

Each tensor gets a bound on its magnitude, given that the integers which come in fit in 32 bits.
That of a float64 is infinite, and that of a narrower float is 0. What follows from constants and
shapes is computed at once, in 64 bits, and so needs nothing.
"""

import dataclasses
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from tfgrads._importer.graph.graphs import BRANCHES, CALLS, LOOPS, Graph, Node
from tfgrads._importer.graph.nodes import flat
from tfgrads._importer.run.folding import MOVERS, SHAPES, WIDE
from tfgrads._importer.run.interpreter import HANDLERS

_FITS = 2**31 - 1
_STATE = 2**30  # What a counter is taken to stay below.
_INDEX = 2**24  # And a size, an index or the number of terms in a sum.
_DOUBLES = ("float64", "complex128")
_IDENTITIES = ("Identity", "IdentityN", "RefIdentity", "PlaceholderWithDefault")
_COPIES = ("ReadVariableOp", "ResourceGather", "Neg", "Abs")
_INDICES = re.compile(r"Arg(Max|Min)|Where|(Lower|Upper)Bound|Multinomial")
_UNBOUNDED = re.compile(
    r".*(Scatter(Nd|Add|Sub)|[Ss]um|[Pp]rod|Mean|Mul|Square|Pow|Conv|Cross|LeftShift|Bitcast).*"
    r"|.*(Bincount|FullInt).*"
)
_BIT_FOR_BIT = re.compile(r"Bitcast|PopulationCount|StatelessRandomUniformInt.*")


@dataclasses.dataclass(frozen=True)
class Widths:
    """`long_outputs` and `long_variables` are the results that may not fit in 32 bits."""

    is_wide: bool = False
    long_outputs: tuple[int, ...] = ()
    long_variables: tuple[str, ...] = ()


class _Value(NamedTuple):
    bound: float = 0
    is_constant: bool = False
    is_wide: bool = False  # Its type has 64 bits.
    variable: str | None = None


def widths_of(graph: Graph, dtypes: Sequence[Any], variables: Mapping[str, np.ndarray]) -> Widths:
    """`dtypes` are those of the inputs, and `variables` holds the values that TensorFlow gave."""
    kinds = [*map(str, dtypes), *(x.dtype.name for x in variables.values())]
    if WIDE.isdisjoint(kinds) and all(WIDE.isdisjoint(node.types) for node in graph.all_nodes()):
        return Widths()
    inputs = tuple(_typed(_Value(_FITS), str(dtype)) for dtype in dtypes)
    held = {
        name: _typed(_Value(max(_largest(x), _STATE), variable=name), x.dtype.name)
        for name, x in variables.items()
    }
    bounds = _Bounds(held)
    outputs = bounds.of(graph, inputs)
    if long := bounds.long_variables:
        bounds = _Bounds(held | {name: held[name]._replace(bound=math.inf) for name in long})
        outputs = bounds.of(graph, inputs)
    positions = [i for i, y in enumerate(outputs) if y.bound > _FITS]
    integers = [name for name in bounds.long_variables if variables[name].dtype.kind in "iu"]
    is_wide = bounds.is_wide or any(_FITS < y.bound < math.inf for y in outputs)
    return Widths(is_wide, (*positions,), (*sorted(integers),))


class _Bounds:
    def __init__(self, variables: Mapping[str, _Value]) -> None:
        self.is_wide, self.long_variables = False, set[str]()
        self._variables, self._known = variables, dict[Any, list[_Value]]()

    def of(self, graph: Graph, inputs: tuple[_Value, ...]) -> list[_Value]:
        if (graph, inputs) not in self._known:  # Or nested loops would take exponential time.
            values = dict(zip(graph.inputs, inputs)) | {None: _Value(is_constant=True)}
            for node in graph.nodes:
                results = self._results(node, [values[x] for x in flat(node.inputs)], values)
                values.update(zip(node.outputs, results))
                if node.rule:
                    grads = [_typed(_Value(), kind) for kind in node.types]
                    self.of(node.rule.graph, (*grads, *(values[x] for x in node.rule.captures)))
            self._known[graph, inputs] = [values[y] for y in graph.outputs]
        return self._known[graph, inputs]

    def _results(self, node: Node, given: list[_Value], values: Mapping[Any, _Value]) -> Any:
        if node.op in _IDENTITIES:
            return given
        if node.op in CALLS:
            return self.of(node.attrs["f"], (*given,))
        if node.op in BRANCHES:
            each = [self.of(branch, (*given[1:],)) for branch in node.functions]
            return [max(ys, key=lambda y: y.bound)._replace(is_constant=False) for ys in zip(*each)]
        if node.op in LOOPS:
            return self._looped(node.attrs["cond"], node.attrs["body"], given)
        if node.op == "Const":
            return [_typed(_Value(_largest(node.attrs["value"]), True), node.types[0])]
        if node.op in SHAPES:
            return [_Value(_INDEX, True, kind in WIDE) for kind in node.types]
        if node.op == "_Variable":
            variable = self._variables[node.attrs["name"]]
            self.is_wide |= variable.bound > _FITS
            return [variable]

        if node.op.startswith("Rng"):
            self.is_wide = True
            return [_Value(math.inf, is_wide=True)] * len(node.types)

        bound = _bound(node, given, values)
        if (
            (node.op not in HANDLERS or node.op in ("ZerosLike", "AddN"))
            and not node.draws
            and all(x.is_constant for x in given)
        ):
            # A bound on arithmetic with shapes is far too high, and the true value is checked.
            bound = bound if node.op in (*_COPIES, *MOVERS, "Cast") else min(bound, _FITS)
            return [_typed(_Value(bound, True), kind) for kind in node.types]
        results = [_typed(_Value(bound), kind) for kind in node.types]
        if node.writes:
            if given[0].is_wide and given[0].variable and bound > _FITS:
                self.long_variables.add(given[0].variable)
                self.is_wide = True
            results = [given[0]] * len(results)
        rounds = node.op == "Cast" and node.types[0] in ("float32", "float16", "bfloat16")
        if not rounds:
            self.is_wide |= any(x.bound > _FITS for x in (*given, *results))
        self.is_wide |= node.op == "XlaCallModule" and any(x.is_wide for x in (*given, *results))
        if _BIT_FOR_BIT.fullmatch(node.op):
            self.is_wide |= any(x.is_wide for x in (*given[:1], *results) if not x.is_constant)
        return results

    def _looped(self, cond: Graph, body: Graph, given: Sequence[_Value]) -> list[_Value]:
        """A loop variable that a step can make larger has no bound."""
        values = [
            x if body.source(y) == name else x._replace(is_constant=False)
            for x, name, y in zip(given, body.inputs, body.outputs)
        ]
        while True:
            stepped = self.of(body, (*values,))
            grown = [_grown(x, y) for x, y in zip(values, stepped)]
            if grown == values:
                self.of(cond, (*values,))
                return values
            values = grown


def _grown(before: _Value, after: _Value) -> _Value:
    if after.bound <= before.bound:
        return before
    return before._replace(bound=_FITS if after.bound <= _FITS else math.inf)


def _bound(node: Node, given: Sequence[_Value], values: Mapping[Any, _Value]) -> float:
    op, bounds = node.op, [x.bound for x in given]
    if op in MOVERS:
        moved = flat([node.inputs[i] for i in MOVERS[op]])
        return max((values[x].bound for x in moved), default=0)
    if op == "Cast":
        is_kept = node.source_type.startswith(("bool", "int", "uint8", "uint16"))
        return bounds[0] if is_kept and node.types[0] != "uint64" else math.inf
    if op in _COPIES:
        return bounds[0]
    if op in ("FloorMod", "Mod", "TruncateMod", "AssignVariableOp", "Assign"):
        return bounds[1]
    if _INDICES.fullmatch(op):
        return _INDEX
    if op == "Mul":
        return math.prod(max(bound, 1) for bound in bounds)
    if op in ("Sum", "Cumsum"):
        return bounds[0] * _INDEX
    if _UNBOUNDED.fullmatch(op) or (op in ("Sub", "Invert") and node.types[0] == "uint64"):
        return math.inf
    if "Add" in op or "Sub" in op:
        return sum(bounds)
    return max([_INDEX, *bounds])


def _typed(value: _Value, kind: str) -> _Value:
    """Within what its type can hold. A list or a handle has the bound of what is in it."""
    if kind in _DOUBLES:
        bound = math.inf
    elif kind.startswith(("float", "bfloat", "complex", "string")):
        bound = 0
    elif kind == "bool":
        bound = 1
    elif kind.startswith(("int", "uint")) and kind not in WIDE:
        bound = min(value.bound, np.iinfo(kind).max, _FITS)
    else:
        bound = value.bound
    return value._replace(bound=bound, is_wide=kind in WIDE)


def _largest(x: np.ndarray) -> float:
    if x.dtype.kind not in "iu" or not x.size:
        return 0
    x = x if any(x.strides) else x.flat[:1]  # One value may stand for very many.
    return max(int(x.max()), -int(x.min()))
