"""Edits a traced program at any depth: where a pattern finds a run of steps, others replace it.

The rest is not traced again, so a call keeps its shardings, its donations and all else.
"""

import collections
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, jaxpr_as_fun, primitives

from tfgrads._jax import bodies
from tfgrads._jax.jaxprs import Equation, is_literal, params_of, variables


class Splice(NamedTuple):
    """`function` of the `inputs` gives the `outputs`: all that is needed of the `equations`.

    The function may close over arrays, even traced ones.
    """

    equations: Sequence[Equation]  # In the program's order.
    inputs: Sequence[Any]
    outputs: Sequence[Any]
    function: Callable[..., Sequence[jax.Array]]

    @classmethod
    def of(cls, equation: Equation, function: Callable[..., Any]) -> "Splice":
        return cls([equation], equation.invars, equation.outvars, function)


class Graph:
    """Which step makes each variable of a jaxpr, and how often the variable is read."""

    def __init__(self, editor: "Editor", equations: Sequence[Equation], results: Any) -> None:
        self.editor = editor
        self._makers = {v: equation for equation in equations for v in equation.outvars}
        atoms = [*results, *(atom for equation in equations for atom in equation.invars)]
        self._reads = collections.Counter(variables(atoms))

    def is_read(self, variable: Any) -> bool:
        return variable in self._reads

    def sole_source(self, atom: Any) -> Equation | None:
        """The step whose first output this is, if nothing else reads that output."""
        maker = None if is_literal(atom) else self._makers.get(atom)
        return maker if maker and maker.outvars[0] is atom and self._reads[atom] == 1 else None


# It is asked, for each step, whether a run that it wants to replace ends there.
Pattern = Callable[[Graph, Equation], Splice | None]


class Editor:
    """Applies its patterns in order, so each sees what those before it have made."""

    def __init__(self, *patterns: Pattern) -> None:
        self.patterns = patterns
        self._known: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()

    def call(self, function: Callable[..., Any], *arrays: Any) -> Any:
        """`function(*arrays)`, edited. It returns only arrays."""
        jaxpr, shapes = jax.make_jaxpr(lambda *a: function(*a), return_shape=True)(*arrays)
        outputs = jaxpr_as_fun(self._edited(jaxpr))(*jax.tree.leaves(arrays))
        return jax.tree.unflatten(jax.tree.structure(shapes), outputs)

    def entered(self, equation: Equation) -> list[Equation]:
        """What replaces a step once the patterns are done with its program."""
        params = bodies.has_bodies(equation) and self.edited_params(equation)
        return self.with_params(equation, params) if params else [equation]

    def edited_params(self, equation: Equation) -> bodies.Params | None:
        """With the programs among them edited. None if nothing has changed."""
        old = params_of(equation)
        new = bodies.as_if_inside(equation, lambda: {n: self._inside(v) for n, v in old.items()})
        return None if all(new[name] is old[name] for name in old) else new

    def with_params(self, equation: Equation, params: bodies.Params) -> list[Equation]:
        if params_of(equation) is equation.params and not _captures([*params.values()]):
            return [equation.replace(params=params)]
        return traced_again(equation, params)

    def _edited(self, jaxpr: Any) -> Any:
        inner = getattr(jaxpr, "jaxpr", jaxpr)
        equations, graph = inner.eqns, None
        for pattern in self.patterns:
            graph = graph or Graph(self, equations, inner.outvars)
            if spliced := _spliced(equations, graph, pattern):
                equations, graph = spliced, None
        equations = [new for equation in equations for new in self.entered(equation)]
        if list(map(id, equations)) == list(map(id, inner.eqns)):
            return jaxpr
        new = inner.replace(eqns=equations)
        return new if inner is jaxpr else jaxpr.replace(jaxpr=new)

    def _inside(self, parameter: Any) -> Any:
        """A jitted function is compiled again unless it gets the very same program each time."""
        if type(parameter) is tuple:
            parts = tuple(map(self._inside, parameter))
            return parameter if all(a is b for a, b in zip(parts, parameter)) else parts
        if not isinstance(parameter, Jaxpr | ClosedJaxpr):
            return parameter
        if parameter not in self._known:
            new = self._edited(parameter)
            self._known[parameter] = None if new is parameter else new
        return self._known[parameter] or parameter


def traced_again(equation: Equation, params: bodies.Params) -> list[Equation]:
    return _traced(Splice.of(equation, functools.partial(bodies.called_again, equation, params)))


def _captures(parameter: Any) -> bool:
    """What a splice closes over stands as a literal, which is fit only for evaluating."""
    if isinstance(parameter, Jaxpr | ClosedJaxpr):
        literals: Any = [x for equation in parameter.eqns for x in equation.invars if is_literal(x)]
        return any(x.aval.shape or isinstance(x.val, jax.Array) for x in literals)
    return type(parameter) in (list, tuple) and any(map(_captures, parameter))


def _spliced(equations: Sequence[Equation], graph: Graph, pattern: Pattern) -> list[Equation]:
    """The equations with each of the pattern's splices, or nothing if it has none."""
    done, gone = [], set[int]()
    for equation in equations:
        done.append(equation)
        splice = pattern(graph, equation)
        if splice and gone.isdisjoint(map(id, splice.equations)) and _apply(splice, done):
            gone.update(map(id, splice.equations))
    return done if gone else []


def _apply(splice: Splice, equations: list[Equation]) -> bool:
    """Steps in between that read its outputs move behind it. If they cannot, nothing changes."""
    start = next(i for i in reversed(range(len(equations))) if equations[i] is splice.equations[0])
    replaced, pending = set(map(id, splice.equations)), set(splice.outputs)
    before, after = [], []
    for equation in equations[start:]:
        if id(equation) in replaced:
            continue
        if pending.isdisjoint(variables(equation.invars)):
            before.append(equation)
        else:
            after.append(equation)
            pending.update(equation.outvars)
    if not pending.isdisjoint(variables(splice.inputs)) or any(e.effects for e in after):
        return False
    equations[start:] = [*before, *_traced(splice), *after]
    return True


def _traced(splice: Splice) -> list[Equation]:
    """The function's steps, on the program's variables."""
    first = splice.equations[0]
    with first.ctx.manager:
        closed = jax.make_jaxpr(lambda *a: splice.function(*a))(*(x.aval for x in splice.inputs))
        made = {v for equation in closed.jaxpr.eqns for v in equation.outvars}
        if len(made.intersection(variables(closed.jaxpr.outvars))) < len(splice.outputs):
            run = jaxpr_as_fun(closed)  # Each output needs a step of its own that makes it.
            closed = jax.make_jaxpr(lambda *a: [*map(primitives.copy_p.bind, run(*a))])(
                *closed.in_avals
            )
    jaxpr = closed.jaxpr
    names = {v: Literal(x, v.aval) for v, x in zip(jaxpr.constvars, closed.consts, strict=True)}
    names.update(zip(jaxpr.invars, splice.inputs, strict=True))
    names.update(zip(jaxpr.outvars, splice.outputs, strict=True))

    def renamed(atoms: Sequence[Any]) -> list[Any]:
        return [atom if is_literal(atom) else names.get(atom, atom) for atom in atoms]

    return [
        e.replace(
            invars=renamed(e.invars), outvars=renamed(e.outvars), source_info=first.source_info
        )
        for e in jaxpr.eqns
    ]
