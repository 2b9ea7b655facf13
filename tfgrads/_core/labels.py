"""Marks our ops in a traced program, so that a run of them can be recognised."""

import dataclasses
import os
from collections.abc import Sequence
from typing import Any, NamedTuple

from tfgrads._core.rewriting import Equation, has_own_derivative, inner_equations, is_literal
from tfgrads._core.sealed import Call


class Label(NamedTuple):
    """An op's type, the names of its arrays, and its other arguments."""

    type: str
    dynamic: Sequence[str]
    static: dict[str, Any]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Labelled(Call):
    """The last step of an op. Under vmap it becomes a plain call."""

    label: Label | None


def label_of(equation: Equation) -> Label | None:
    """That of one of our ops, if it has its registered gradient and has not been mapped."""
    if has_own_derivative(equation):
        steps = list(inner_equations(equation))
        call = steps[-1].params.get("call") if steps else None
        if not isinstance(call, Labelled) or not call.label:
            return None
        # Where JAX has pruned what was not used, positions no longer tell which array is which.
        counts = len(call.label.dynamic), len(steps[-1].outvars)
        return call.label if (len(equation.invars), len(equation.outvars)) == counts else None
    if equation.primitive.name != "jit":
        return None
    # From jax 0.11 an op's own jit stays in the program. A transform may have rearranged it.
    body = equation.params["jaxpr"].jaxpr
    if not body.eqns or os.path.dirname(__file__) not in body.debug_info.func_src_info:
        return None
    *before, last = body.eqns
    cast = {e.outvars[0]: e.invars[0] for e in before if e.primitive.name == "pvary"}
    inputs = [x if is_literal(x) else cast.get(x, x) for x in last.invars]
    is_as_made = inputs == [*body.invars] and last.outvars[: len(body.outvars)] == [*body.outvars]
    return label_of(last) if is_as_made else None
