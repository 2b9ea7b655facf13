"""Edits a traced program at any depth: where a pattern finds a run of steps, others replace it.

The rest is not traced again, so a call keeps its shardings, its donations and all else.
"""

import collections
import functools
import math
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.extend.core import ClosedJaxpr, Jaxpr, Literal, jaxpr_as_fun, primitives

from tfgrads._jax import bodies
from tfgrads._jax.jaxprs import Equation, Part, is_literal, params_of, unchanged, variables
from tfgrads._jax.tracing import is_compiling, outside_all_transforms

_MOST_FOLDED = 32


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
    """Which step makes each variable of a jaxpr, and which steps read it.

    Attributes:
        is_eager: The program runs outside jit, and is traced again for each call.
    """

    def __init__(
        self, editor: "Editor", equations: Sequence[Equation], jaxpr: Any, is_eager: bool
    ) -> None:
        self.editor, self.is_eager, inner = editor, is_eager, getattr(jaxpr, "jaxpr", jaxpr)
        self._given = dict(zip(inner.constvars, getattr(jaxpr, "consts", ())))
        self._places = {id(equation): i for i, equation in enumerate(equations)}
        self._makers = {v: equation for equation in equations for v in equation.outvars}
        self._readers: dict[Any, list[Equation | None]] = collections.defaultdict(list)
        for reader, atoms in [*((e, e.invars) for e in equations), (None, inner.outvars)]:
            for variable in variables(atoms):
                self._readers[variable].append(reader)

    def maker(self, atom: Any) -> Equation | None:
        return None if is_literal(atom) else self._makers.get(atom)

    def readers(self, atom: Any) -> list[Equation | None]:
        """One for each time that it is read. None stands for the program's results."""
        return [] if is_literal(atom) else self._readers.get(atom, [])

    def is_read(self, variable: Any) -> bool:
        return bool(self.readers(variable))

    def sole_source(self, atom: Any) -> Equation | None:
        """The step whose first output this is, if nothing else reads that output."""
        maker = self.maker(atom)
        return (
            maker if maker and maker.outvars[0] is atom and len(self.readers(atom)) == 1 else None
        )

    def given(self, atom: Any) -> Any:
        """The value of a literal, or of an array that the program closes over. Otherwise None."""
        value = atom.val if is_literal(atom) else self._given.get(atom)
        return None if isinstance(value, jax.core.Tracer) else value

    def constant(self, atom: Any) -> Any:
        """Its value if a few steps make it of what is `given`, and otherwise None."""
        steps = self.feeding([self.maker(atom)] if self.maker(atom) else [], [], _MOST_FOLDED)
        made = {v for step in steps for v in step.outvars}
        atoms = variables([atom, *(x for step in steps for x in step.invars)])
        known = {v: self.given(v) for v in atoms if v not in made}
        if any(value is None for value in known.values()) or any(step.effects for step in steps):
            return None
        with outside_all_transforms():
            for step in steps:
                inputs = [x.val if is_literal(x) else known[x] for x in step.invars]
                known.update(zip(step.outvars, unchanged(step, inputs)))
        return atom.val if is_literal(atom) else known[atom]

    def feeding(
        self, last: Sequence[Equation], inputs: Sequence[Any], most: float = math.inf
    ) -> list[Equation]:
        """These steps and those behind them, as far as the inputs, in the program's order."""
        found, pending, ends = {id(step): step for step in last}, [*last], {*variables(inputs)}
        while pending and len(found) < most:
            for atom in variables(pending.pop().invars):
                if atom not in ends and (maker := self.maker(atom)) and id(maker) not in found:
                    found[id(maker)] = maker
                    pending.append(maker)
        return sorted(found.values(), key=lambda step: self._places[id(step)])

    def only_feeding(self, last: Sequence[Equation], inputs: Sequence[Any]) -> list[Equation]:
        """Those of them that nothing else needs."""
        own, kept = {*map(id, last)}, []
        for step in reversed(self.feeding(last, inputs)):
            readers = [reader for v in step.outvars for reader in self.readers(v)]
            idle = [r for r in readers if r is not None and id(r) not in own and self._is_idle(r)]
            is_own = all(id(r) in own for r in readers if not any(r is x for x in idle))
            if id(step) in own or (is_own and not step.effects):
                own.update(map(id, [step, *idle]))
                kept += [step, *idle]
        return sorted({id(step): step for step in kept}.values(), key=lambda x: self._places[id(x)])

    def part(self, inputs: Sequence[Any], outputs: Sequence[Any]) -> Part:
        """The steps that make these outputs of these inputs, and of what is `given`."""
        steps = self.feeding([step for v in outputs if (step := self.maker(v))], inputs)
        read = {*variables([x for step in steps for x in step.invars])} - {*variables(inputs)}
        given = {v: x for v, x in self._given.items() if v in read}
        return Part(steps, inputs, outputs, [*given], [*given.values()])

    def _is_idle(self, step: Equation) -> bool:
        return not step.effects and not any(map(self.is_read, step.outvars))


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
        outputs = jaxpr_as_fun(self._edited(jaxpr, not is_compiling()))(*jax.tree.leaves(arrays))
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

    def _edited(self, jaxpr: Any, is_eager: bool = False) -> Any:
        inner = getattr(jaxpr, "jaxpr", jaxpr)
        equations, graph = inner.eqns, None
        for pattern in self.patterns:
            graph = graph or Graph(self, equations, jaxpr, is_eager)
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
