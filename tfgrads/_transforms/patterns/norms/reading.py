"""Finds batch, layer, RMS and group norms, however they are spelt.

Their formulas hold only arithmetic and roots. So one that agrees with a norm on random numbers is
that norm, and there need be no list of spellings.
"""

import functools
import itertools
import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._jax import jaxprs
from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._transforms.offering import (
    LeftAlone,
    check_compiled,
    is_plain,
    only_for_derivatives,
    report,
)
from tfgrads._transforms.patterns.norms import standardising
from tfgrads._transforms.patterns.norms.standardising import Norm
from tfgrads._transforms.terms import (
    FLOATS,
    Axes,
    Reader,
    Split,
    Term,
    arranged,
    evaluated,
    labelled,
)

LEAST_SIZE = 2**14
_LEAST_BATCH = 64
_STEPS = ("add", "sub", "mul", "div")
_ARITHMETIC: dict[str, Any] = {
    **{"add": np.add, "sub": np.subtract, "mul": np.multiply, "div": np.divide, "neg": np.negative},
    **{"square": np.square, "sqrt": np.sqrt, "rsqrt": lambda x: x**-0.5, "max": np.maximum},
    "convert_element_type": lambda x: x,
}


def _is_spread(graph: Graph, atom: Any, size: int) -> bool:
    """Whether it is smaller than the array, or is made only of what is."""
    step = graph.maker(atom)
    return atom.aval.size < size or bool(
        step
        and step.primitive.name in ("mul", "broadcast_in_dim")
        and all(x.aval.size < size for x in step.invars)
    )


def _operand(graph: Graph, step: Equation | None) -> Any:
    """The whole array that this step shifts, scales, casts or reshapes, if that is all it does."""
    if step is None or step.primitive.name not in (*_STEPS, "convert_element_type", "reshape"):
        return None
    whole = [x for x in step.invars if not _is_spread(graph, x, step.outvars[0].aval.size)]
    return whole[0] if len(whole) == 1 else None


def _ends_here(graph: Graph, last: Equation) -> bool:
    """A later step may still apply the scale or the offset."""
    reader, *others = graph.readers(last.outvars[0]) or [None]
    if last.primitive.name == "add" or reader is None or others:
        return True
    return reader.primitive.name not in ("mul", "add") or _operand(graph, reader) is None


def _read(graph: Graph, last: Equation, x: Any) -> tuple[Reader, Axes, Term]:
    """Groups split the label of the channels in two."""
    sizes, axes = labelled(last.outvars[0].aval.shape)
    while True:
        try:
            reader = Reader(graph, sizes, sizes, stop=x)
            return reader, axes, reader.read(last.outvars[0], axes)
        except Split as split:
            (label, outer), new = split.args, max(sizes) + 1
            parts = {label: (label, new)}
            axes = (*((*(n for old in axis for n in parts.get(old, (old,))),) for axis in axes),)
            sizes = sizes | {label: outer, new: sizes[label] // outer}
            sizes = {n: sizes[n] for axis in axes for n in axis}


def _parameters(term: Term, x: Term) -> Iterator[Term]:
    """The largest terms that do not depend on x, other than numbers."""
    if x in term.parts:
        for operand in term.operands:
            yield from _parameters(operand, x)
    elif term.kind != "number":
        yield term


class _Trial:
    """The formula's terms on a few random numbers, in float64."""

    def __init__(self, sizes: dict[int, int], ends: Sequence[Term], spread: float) -> None:
        self.sizes, rng = sizes, np.random.default_rng(0)
        shapes = ([3 if label in end.labels else 1 for label in sizes] for end in ends)
        self.values = {end: rng.normal(0.5, 1, shape) for end, shape in zip(ends, shapes)}
        self.values[ends[0]] *= spread

    def mean(self, x: np.ndarray, labels: Sequence[int]) -> np.ndarray:
        return x.mean((*map([*self.sizes].index, labels),), keepdims=True)

    def of(self, term: Term) -> Any:
        """NaN if it holds more than arithmetic."""
        if term in self.values or term.kind == "number":
            return self.values.get(term, np.float64(term.value if term.kind == "number" else 0))
        operands = [*map(self.of, term.operands)]
        if term.kind == "reduce_sum":
            count = math.prod(self.sizes[label] for label in term.axes[0])
            return count * self.mean(operands[0], term.axes[0])
        if term.kind == "integer_pow":
            return operands[0] ** term.step.params["y"]
        is_floor = any(x.is_number(lambda x: x == 0) for x in term.operands)
        is_known = term.kind in _ARITHMETIC and (term.kind != "max" or is_floor)
        return _ARITHMETIC[term.kind](*operands) if is_known and term.dtype in FLOATS else np.nan

    def agrees(self, term: Term, value: np.ndarray) -> bool:
        with np.errstate(all="ignore"):
            found = self.of(term)
        return np.shape(found) == value.shape and np.allclose(found, value, 1e-6, 0)


class _Match(NamedTuple):
    norm: Norm
    scale: Term | None
    offset: Term | None
    statistics: dict[Any, int]  # The variables that hold the mean, as 0, or the variance, as 1.


def _match(reader: Reader, y: Term, x: Term) -> _Match:
    (root,), sums = [*y.find("rsqrt"), *y.find("sqrt")][-1:], y.find("reduce_sum")
    numbers = [n.value for n in root.operands[0].operands if n.kind == "number"]
    epsilon = float(numbers[0]) if root.operands[0].kind == "add" and numbers else 0.0
    parameters, labels = [*dict.fromkeys(_parameters(y, x))], sums[0].axes[0]
    trial = _Trial(reader.sizes, [x, *parameters], math.sqrt(abs(epsilon)) or 1)
    values, given = trial.values[x], [*parameters, None, None][: max(len(parameters), 2)]
    for is_centred, (scale, offset, *rest) in itertools.product(
        (True, False), itertools.permutations(given[:3])
    ):
        mean = trial.mean(values, labels) * is_centred
        variance = trial.mean((values - mean) ** 2, labels)
        wanted = (
            (values - mean) / np.sqrt(variance + abs(epsilon)) * (trial.of(scale) if scale else 1)
        )
        if not rest and trial.agrees(y, wanted + (trial.of(offset) if offset else 0)):
            statistics = {
                v: i
                for v, term in reader.met
                if x in term.parts and term.labels.isdisjoint(labels)
                for i, statistic in enumerate((mean, variance))
                if trial.agrees(term, statistic)
            }
            axes = (*map([*reader.sizes].index, labels),)
            return _Match(Norm(axes, epsilon, is_centred), scale, offset, statistics)
    raise LeftAlone("it is not (x - mean) / sqrt(variance + epsilon) * scale + offset")


def fused(graph: Graph, last: Equation) -> Splice | None:
    if last.primitive.name not in ("add", "mul", "div") or not is_plain(*last.outvars):
        return None
    source = _operand(graph, last)
    while source is not None and len(graph.readers(source)) == 1:
        source = _operand(graph, graph.maker(source))
    if source is None or jaxprs.is_literal(source) or not _ends_here(graph, last):
        return None
    reader, axes, y = _read(graph, last, source)
    ends = [term for term in y.find("input") if term.value is source]
    roots = [root for root in (*y.find("rsqrt"), *y.find("sqrt")) if root.find("reduce_sum")]
    if not any(end in root.parts for end in ends for root in roots):
        return None
    try:
        if source.aval.dtype not in FLOATS or source.aval.size < LEAST_SIZE or len(ends) > 1:
            raise LeftAlone(
                f"it needs float32 or bfloat16, and gains only from {LEAST_SIZE:,} elements"
            )
        check_compiled(graph)
        return _splice(reader, last, axes, ends[0], _match(reader, y, ends[0]))
    except LeftAlone as reason:
        report("Norm", [source], reason=reason)
        return None


def _splice(reader: Reader, last: Equation, axes: Axes, x: Term, match: _Match) -> Splice:
    graph, sizes, result = reader.graph, reader.sizes, last.outvars[0].aval
    parameters, by_label = [match.scale, match.offset], [[label] for label in sizes]
    ends = [*dict.fromkeys(end for term in parameters if term for end in term.find("input"))]
    if any(
        part.step is None and part.kind not in ("input", "number")
        for term in parameters
        if term
        for part in term.parts
    ):
        raise LeftAlone("its scale and its offset must be arrays, or elementwise functions of some")
    kept = {label for i, label in enumerate(sizes) if i not in match.norm.axes}
    is_batch_norm = len(kept) == 1 and all(term.labels <= kept for term in parameters if term)
    is_batch_norm &= match.norm.is_centred
    if is_batch_norm and result.size < _LEAST_BATCH * sizes[min(kept)]:
        raise LeftAlone(f"it gains only from {_LEAST_BATCH} entries of each channel")
    run = standardising.by_channel if is_batch_norm else standardising.in_few_passes
    inputs = [end.value for end in (x, *ends)]
    own = graph.only_feeding([last], inputs)
    is_inside = {id(step) for step in graph.feeding([last], inputs)}.__contains__
    read = {
        v: i
        for v, i in match.statistics.items()
        if not all(is_inside(id(r)) for r in graph.readers(v))
    }
    steps = graph.only_feeding([*map(graph.maker, read), last], inputs) if read else own

    def function(array: jax.Array, *arrays: jax.Array) -> Sequence[jax.Array]:
        def end(term: Term) -> jax.Array:
            return arranged(arrays[ends.index(term)], term.axes, sizes, by_label)

        scale, offset = (term and evaluated(term, end) for term in parameters)
        array = arranged(array, x.axes, sizes, by_label).astype(
            jnp.result_type(array, result.dtype)
        )
        y, *statistics = run(match.norm, array, scale, offset)
        found = [statistics[i].reshape(v.aval.shape).astype(v.aval.dtype) for v, i in read.items()]
        return y.reshape(result.shape).astype(result.dtype), *found

    outputs = [*last.outvars, *read]
    if is_batch_norm:  # The patterns that fuse it must see it.
        return Splice(steps, inputs, outputs, function)
    report("Norm", [x.value], "few_passes")
    original = functools.partial(jaxprs.evaluate, graph.part(inputs, outputs))
    return Splice(steps, inputs, outputs, only_for_derivatives(original, function))
