"""Replaces a run of steps in a traced program by the steps of a function."""

import collections
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax

from tfgrads._core.rewriting import Equation, is_literal


class Splice(NamedTuple):
    """`function` of the `inputs` gives the `outputs`: all that is needed of the `equations`."""

    equations: Sequence[Equation]  # In the program's order.
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    function: Callable[..., Sequence[jax.Array]]


class Graph:
    """Which step makes each variable of a jaxpr, and how often the variable is read."""

    def __init__(self, equations: Sequence[Equation], results: Sequence[Any]) -> None:
        self._makers = {v: equation for equation in equations for v in equation.outvars}
        atoms = [*results, *(atom for equation in equations for atom in equation.invars)]
        self._reads = collections.Counter(_variables(atoms))

    def is_read(self, variable: Any) -> bool:
        return variable in self._reads

    def sole_source(self, atom: Any) -> Equation | None:
        """The step whose first output this is, if nothing else reads that output."""
        maker = None if is_literal(atom) else self._makers.get(atom)
        return maker if maker and maker.outvars[0] is atom and self._reads[atom] == 1 else None


def spliced(jaxpr: Any, find: Callable[[Graph, Equation], Splice | None]) -> list[Equation]:
    """The equations, with each splice that `find` gives for its last one, until none is left."""
    equations, is_changed = list(jaxpr.eqns), True
    while is_changed:
        graph, done, gone = Graph(equations, jaxpr.outvars), [], set[int]()
        for equation in equations:
            done.append(equation)
            splice = find(graph, equation)
            if splice and gone.isdisjoint(map(id, splice.equations)) and _apply(splice, done):
                gone.update(map(id, splice.equations))
        equations, is_changed = done, bool(gone)
    return equations


def _apply(splice: Splice, equations: list[Equation]) -> bool:
    """Steps in between that read its outputs move behind it. If they cannot, nothing changes."""
    start = next(i for i in reversed(range(len(equations))) if equations[i] is splice.equations[0])
    replaced, pending = set(map(id, splice.equations)), set(splice.outputs)
    before, after = [], []
    for equation in equations[start:]:
        if id(equation) in replaced:
            continue
        if pending.isdisjoint(_variables(equation.invars)):
            before.append(equation)
        else:
            after.append(equation)
            pending.update(equation.outvars)
    if not pending.isdisjoint(_variables(splice.inputs)) or any(e.effects for e in after):
        return False
    equations[start:] = [*before, *traced(splice), *after]
    return True


def traced(splice: Splice) -> list[Equation]:
    """The function's steps, on the program's variables. Each output must be a new array."""
    first = splice.equations[0]
    with first.ctx.manager:
        jaxpr = jax.make_jaxpr(lambda *a: splice.function(*a))(
            *(x.aval for x in splice.inputs)
        ).jaxpr
    names = dict(
        zip([*jaxpr.invars, *jaxpr.outvars], [*splice.inputs, *splice.outputs], strict=True)
    )

    def renamed(atoms: Sequence[Any]) -> list[Any]:
        return [atom if is_literal(atom) else names.get(atom, atom) for atom in atoms]

    return [
        e.replace(
            invars=renamed(e.invars), outvars=renamed(e.outvars), source_info=first.source_info
        )
        for e in jaxpr.eqns
    ]


def _variables(atoms: Sequence[Any]) -> list[Any]:
    return [atom for atom in atoms if not is_literal(atom)]
