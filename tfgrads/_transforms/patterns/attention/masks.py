"""Finds the keys that a known mask hides from a block of queries, and when they may be skipped.

A hidden score is only very low. If a whole row is hidden its weights are not 0, and a weight of 0
does not silence a NaN. So skipping is checked as the program runs.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.constants import computed
from tfgrads._jax.editor import Graph
from tfgrads._transforms.patterns.attention.formula import Formula, Place
from tfgrads._transforms.terms import Term, arranged

_LOW = -1e4  # Masks use this, -1e9, the dtype's least value or -inf.
_GAP = 110  # So far below its row's largest, a score's exponential is 0 in float32.
_ROWS_AT_ONCE = 512


class Mask:
    def __init__(self, graph: Graph, formula: Formula) -> None:
        self.formula, softmaxes = formula, formula.weights.find("softmax")
        reduces = any(part.kind.startswith("reduce") for part in formula.weights.parts)
        self.is_usable = len(softmaxes) == 1 and not reduces and _keeps_zeros(formula.weights)
        self.logits = softmaxes[0].operands[0] if softmaxes else formula.weights
        self._constants = [self._constant(graph, side) for side in formula.sides]
        pairs = zip(formula.sides, self._constants)
        self.known_inputs = (*(None if x is None else side.value for side, x in pairs),)

    def _constant(self, graph: Graph, side: Term) -> Any:
        formula = self.formula
        is_shared = side.labels and side.labels <= {formula.row, formula.key}
        if not self.is_usable or not is_shared or (value := graph.constant(side.value)) is None:
            return None
        return arranged(
            np.asarray(value), side.axes, formula.sizes, [(), [formula.row], [formula.key]]
        )

    def seen_keys(self, start: int, stop: int) -> range:
        """A range that has every key which is not hidden from all of these queries."""
        count = self.formula.shape[2]
        if not self.is_usable:
            return range(count)
        is_hidden = np.ones(count, bool)
        for first in range(start, stop, _ROWS_AT_ONCE):
            rows = range(first, min(first + _ROWS_AT_ONCE, stop))
            hidden = self._hidden(
                self.logits, functools.cache(functools.partial(self._value, rows))
            )
            is_hidden &= np.broadcast_to(hidden, (1, len(rows), count)).all((0, 1))
        seen = np.flatnonzero(~is_hidden)
        return range(seen[0], seen[-1] + 1) if seen.size else range(count)

    def _is_known(self, term: Term) -> bool:
        known = [x for x, name in zip(self.formula.sides, self.known_inputs) if name is not None]
        is_shared = term.labels <= {self.formula.row, self.formula.key}
        return is_shared and all(x in known for x in term.find("input"))

    def _value(self, rows: range, term: Term) -> np.ndarray:
        place = Place(
            None, np.array(rows, np.int32), np.arange(self.formula.shape[2], dtype=np.int32)
        )
        part = slice(rows.start, rows.stop)
        sides = [x if x is None or x.shape[1] == 1 else x[:, part] for x in self._constants]
        return np.asarray(computed(lambda: self.formula.at(term, place, None, sides)))

    def _is(self, truth: bool, term: Term, value: Callable[[Term], np.ndarray]) -> Any:
        """Where a condition is sure to have this truth. A number is true unless it is 0."""
        if self._is_known(term):
            return (value(term) != 0) == truth
        kind, operands = term.kind, term.operands
        is_zero_test = kind in ("ne", "eq", "gt") and operands[1].is_number(lambda x: x == 0)
        if (kind == "not" and term.dtype == bool) or (is_zero_test and kind == "eq"):
            return self._is(not truth, operands[0], value)
        is_same = kind == "convert_element_type" and bool in (term.dtype, operands[0].dtype)
        if is_same or (is_zero_test and (kind == "ne" or not truth)):
            return self._is(truth, operands[0], value)
        if kind in ("and", "or") and term.dtype == bool:
            first, second = (self._is(truth, x, value) for x in operands)
            return first & second if (kind == "and") == truth else first | second
        return np.False_

    def _hidden(self, term: Term, value: Callable[[Term], np.ndarray]) -> Any:
        if self._is_known(term):
            return value(term) <= _LOW
        if term.kind == "select_n" and term.operands[0].dtype == bool:
            no, yes = (self._hidden(x, value) for x in term.operands[1:])
            is_no, is_yes = (self._is(truth, term.operands[0], value) for truth in (False, True))
            return (no & yes) | (no & is_no) | (yes & is_yes)
        sums = self._low_with_others(term)
        return functools.reduce(np.logical_or, (self._hidden(x, value) for x, _ in sums), np.False_)

    def _low_with_others(self, term: Term) -> list[tuple[Term, Term]]:
        """Of a sum, each operand that stays low beside the other, and that other."""
        pairs = [term.operands, term.operands[::-1]] if term.kind == "add" else []
        return [(low, other) for low, other in pairs if self._highest(other, _anything) is not None]

    def _highest(self, term: Term, of_end: Callable[[Term], Any]) -> Any:
        """An upper bound, or None if there is no cheap one."""
        if term.kind in ("number", "tanh"):
            return np.float32(1 if term.kind == "tanh" else term.value)
        is_short = not {self.formula.row, self.formula.key} <= term.labels
        if term.kind in ("dot_general", "input") or is_short:
            return of_end(term)
        operands = term.operands[term.kind == "select_n" :]
        bounds = [self._highest(x, of_end) for x in operands]
        if any(bound is None for bound in bounds):
            return None
        if term.kind in ("select_n", "add"):
            return functools.reduce(jnp.maximum if term.kind == "select_n" else jnp.add, bounds)
        scales = [x.is_number(lambda x: x > 0) for x in operands]
        if (term.kind == "mul" and any(scales)) or (term.kind == "div" and scales[1]):
            return bounds[0] * bounds[1] if term.kind == "mul" else bounds[0] / bounds[1]
        return None

    def allows(self, least_maximum: jax.Array, arrays: Sequence[jax.Array]) -> jax.Array:
        """Whether skipping changes nothing, given the lowest of the rows' largest scores."""
        formula, (queries, keys, values, *sides) = self.formula, arrays

        def of_end(term: Term) -> jax.Array:
            if term.kind == "dot_general":
                return jnp.sqrt((queries * queries).sum(-1).max() * (keys * keys).sum(-1).max())
            if term.kind == "input":
                x = sides[formula.sides.index(term)]
            else:
                x = formula.at(term, formula.everywhere, None, formula.whole_sides(sides))
            return jnp.max(x).astype(np.float32) + jnp.where(jnp.isnan(x).any(), jnp.inf, 0)

        def ceiling(term: Term) -> Any:
            """Of the scores that it hides."""
            if self._is_known(term):
                return np.float32(min(term.value, _LOW) if term.kind == "number" else _LOW)
            if term.kind == "select_n":
                highs = [*map(ceiling, term.operands[1:])]
            else:
                sums = [(ceiling(x), other) for x, other in self._low_with_others(term)]
                highs = [low + self._highest(x, of_end) for low, x in sums if low is not None]
            highs = [high for high in highs if high is not None]
            return functools.reduce(jnp.maximum, highs) if highs else None

        factors = [
            x for side, x in zip(formula.sides, sides) if side in _after_softmax(formula.weights)
        ]
        is_far = least_maximum - _GAP > ceiling(self.logits)
        return is_far & are_finite(queries, keys, values, *factors)


def are_finite(*arrays: jax.Array) -> jax.Array:
    """False too if their squares overflow."""
    floats = [x.astype(np.float32) for x in arrays if jnp.issubdtype(x.dtype, jnp.floating)]
    return jnp.isfinite(sum((x * x).sum() for x in floats))


def _anything(_: Term) -> np.float32:
    return np.float32(0)


def _keeps_zeros(term: Term) -> bool:
    """Whether it is 0 wherever the softmax within it is."""
    if term.kind == "select_n":
        return all(map(_keeps_zeros, term.operands[1:]))
    if term.kind in ("mul", "div"):
        first, second = term.operands
        is_scaled = term.kind == "mul" or second.is_number(lambda x: abs(x) > 0)
        return is_scaled and (_keeps_zeros(first) or (term.kind == "mul" and _keeps_zeros(second)))
    return term.kind == "softmax" or term.is_number(lambda x: x == 0)


def _after_softmax(term: Term) -> set[Term]:
    return set() if term.kind == "softmax" else {term}.union(*map(_after_softmax, term.operands))
