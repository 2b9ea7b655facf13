"""Reads and runs traced programs."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
from jax.extend.core import Literal, jaxpr_as_fun as jaxpr_as_fun, jaxprs_in_params

Equation = Any
Step = Callable[[Equation, list[Any]], Sequence[Any]]
_ALL = slice(None)


def unchanged(equation: Equation, inputs: Sequence[Any]) -> Sequence[Any]:
    primitive = equation.primitive
    outputs = primitive.bind(*inputs, **primitive.get_bind_params(equation.params))
    return outputs if primitive.multiple_results else [outputs]


def evaluate(closed: Any, args: Any, step: Step = unchanged, part: slice = _ALL) -> list[Any]:
    """Runs a jaxpr for a `part` of its results. `step(equation, inputs)` runs each equation."""
    jaxpr = getattr(closed, "jaxpr", closed)
    values = dict(
        zip([*jaxpr.constvars, *jaxpr.invars], [*getattr(closed, "consts", ()), *args], strict=True)
    )
    equations = needed(jaxpr, part)
    last_use = {v: i for i, equation in enumerate(equations) for v in variables(equation.invars)}
    last_use |= dict.fromkeys(variables(jaxpr.outvars), -1)

    def read(atom: Any) -> Any:
        return atom.val if is_literal(atom) else values[atom]

    for i, equation in enumerate(equations):
        with equation.ctx.manager:
            values.update(zip(equation.outvars, step(equation, list(map(read, equation.invars)))))
        for variable in variables(equation.invars):  # Eagerly, they are arrays to be freed.
            if last_use[variable] == i:
                values.pop(variable, None)
    return list(map(read, jaxpr.outvars[part]))


class Part(NamedTuple):
    """Some steps of a program: as much of a jaxpr as `evaluate` needs."""

    eqns: Sequence[Equation]
    invars: Sequence[Any]
    outvars: Sequence[Any]
    constvars: Sequence[Any] = ()
    consts: Sequence[Any] = ()


def needed(jaxpr: Any, part: slice = _ALL) -> list[Equation]:
    """Leaves out dead code, which eagerly could allocate arrays that nothing reads."""
    live, kept = set(variables(jaxpr.outvars[part])), []
    for equation in reversed(jaxpr.eqns):
        if equation.effects or not live.isdisjoint(equation.outvars):
            live.update(variables(equation.invars))
            kept.append(equation)
    return kept[::-1]


def pruned_call(function: Callable[..., Any], *args: Any) -> Any:
    """`function(*args)` without its dead steps, so that it reads only the arrays that it needs."""
    closed, shapes = jax.make_jaxpr(lambda *args: function(*args), return_shape=True)(*args)
    return jax.tree.unflatten(jax.tree.structure(shapes), evaluate(closed, jax.tree.leaves(args)))


def inputs_read(jaxpr: Any) -> list[bool]:
    read = set(
        variables([*jaxpr.outvars, *(x for equation in jaxpr.eqns for x in equation.invars)])
    )
    return [variable in read for variable in jaxpr.invars]


def is_literal(atom: Any) -> bool:
    return isinstance(atom, Literal)


def variables(atoms: Sequence[Any]) -> list[Any]:
    return [atom for atom in atoms if not is_literal(atom)]


def params_of(equation: Equation) -> Any:
    """JAX's high-level primitives all share one name, and keep their parameters inside."""
    return getattr(equation.params.get("_prim"), "params", equation.params)


def kind_of(equation: Equation) -> str:
    inner = equation.params.get("_prim")
    return equation.primitive.name if inner is None else type(inner).__name__


def has_own_derivative(equation: Equation) -> bool:
    return kind_of(equation).replace("_", "").lower().startswith(("customjvp", "customvjp"))


def is_plain_jit(equation: Equation) -> bool:
    """Whether this is a jit that says nothing of where its arrays lie."""
    names = "in_shardings", "out_shardings"
    return kind_of(equation) == "jit" and not any(
        hasattr(sharding, "device_set") for name in names for sharding in equation.params[name]
    )


def inner_equations(equation: Equation) -> list[Equation]:
    return [inner for jaxpr in jaxprs_in_params(params_of(equation)) for inner in jaxpr.eqns]


def all_equations(equations: Any, into_calls: bool = False) -> Iterator[Equation]:
    """At any depth. `into_calls` includes what a `Call` hides."""
    for equation in equations:
        yield equation
        hidden = into_calls and getattr(equation.params.get("call"), "jaxpr", None)
        yield from all_equations(hidden.eqns if hidden else inner_equations(equation), into_calls)


def definition_of(equation: Equation) -> tuple[str, str | None]:
    """The primitive, and where the jit or custom_jvp function that it calls is defined."""
    parameter = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}.get(equation.primitive.name)
    place = parameter and equation.params[parameter].jaxpr.debug_info.func_src_info
    return equation.primitive.name, place
