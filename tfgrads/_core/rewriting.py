"""Evaluates a traced function with some of its steps replaced, through nested control flow."""

import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
from jax.extend.core import Literal, jaxprs_in_params

Equation = Any
Step = Callable[[Equation, list[Any]], Sequence[Any]]


def evaluate(closed: Any, args: Sequence[Any], step: Step) -> list[Any]:
    """Runs a jaxpr, calling `step(equation, inputs)` for the outputs of each equation."""
    jaxpr = getattr(closed, "jaxpr", closed)
    values = dict(
        zip([*jaxpr.constvars, *jaxpr.invars], [*getattr(closed, "consts", ()), *args], strict=True)
    )
    equations = needed(jaxpr)
    last_use = {v: i for i, e in enumerate(equations) for v in e.invars if not is_literal(v)}
    last_use |= {v: -1 for v in jaxpr.outvars if not is_literal(v)}

    def read(atom: Any) -> Any:
        return atom.val if is_literal(atom) else values[atom]

    for i, equation in enumerate(equations):
        with equation.ctx.manager:
            values.update(zip(equation.outvars, step(equation, list(map(read, equation.invars)))))
        for atom in equation.invars:  # Eagerly, these are real arrays that should be freed.
            if not is_literal(atom) and last_use[atom] == i:
                values.pop(atom, None)
    return list(map(read, jaxpr.outvars))


def needed(jaxpr: Any) -> list[Equation]:
    """Leaves out dead code, which eagerly could allocate arrays that nothing reads."""
    live, kept = {atom for atom in jaxpr.outvars if not is_literal(atom)}, []
    for equation in reversed(jaxpr.eqns):
        if equation.effects or not live.isdisjoint(equation.outvars):
            live.update(atom for atom in equation.invars if not is_literal(atom))
            kept.append(equation)
    return kept[::-1]


def is_literal(atom: Any) -> bool:
    return isinstance(atom, Literal)


def unchanged(equation: Equation, inputs: Sequence[Any]) -> Sequence[Any]:
    primitive = equation.primitive
    outputs = primitive.bind(*inputs, **primitive.get_bind_params(equation.params))
    return outputs if primitive.multiple_results else [outputs]


def inner_equations(equation: Equation) -> Iterator[Equation]:
    for jaxpr in jaxprs_in_params(_params(equation)):
        yield from jaxpr.eqns


def _params(equation: Equation) -> Any:
    """JAX's high-level primitives all share one name, and keep their parameters inside."""
    return getattr(equation.params.get("_prim"), "params", equation.params)


def kind_of(equation: Equation) -> str:
    if equation.params.get("branches_platforms"):  # A cond whose index is known only when lowering.
        return "platform_dependent"
    inner = equation.params.get("_prim")
    return equation.primitive.name if inner is None else type(inner).__name__


def has_own_derivative(equation: Equation) -> bool:
    return kind_of(equation).replace("_", "").lower().startswith(("customjvp", "customvjp"))


def all_equations(equations: Any) -> Iterator[Equation]:
    for equation in equations:
        yield equation
        yield from all_equations(inner_equations(equation))


def function_called(equation: Equation) -> Any:
    """The debug record of the jit or custom_jvp function that the equation calls, or None."""
    parameter = {"jit": "jaxpr", "custom_jvp_call": "call_jaxpr"}.get(equation.primitive.name)
    return parameter and equation.params[parameter].jaxpr.debug_info


def signature(equation: Equation) -> tuple[str, str | None]:
    """Includes where the function is defined, so a user's own `relu` is not taken for JAX's."""
    called = function_called(equation)
    return equation.primitive.name, called and called.func_src_info


@functools.cache
def signature_of(activation: Callable[..., Any]) -> tuple[str, str | None]:
    x = jax.ShapeDtypeStruct((1,), "float32")
    return signature(jax.make_jaxpr(lambda x: activation(x))(x).eqns[0])


def can_enter(equation: Equation) -> bool:
    return kind_of(equation) in _REBUILDERS


def enter(equation: Equation, inputs: Sequence[Any], step: Step) -> Sequence[Any]:
    """Runs a call or loop with `step` applied inside.

    It is rebuilt through JAX's public functions, which take care of whatever `step` closes over.
    """

    def run(jaxpr: Any, *args: Any) -> list[Any]:
        return evaluate(jaxpr, args, step)

    return _REBUILDERS[kind_of(equation)](equation, run, inputs)


def _jit(equation: Equation, run: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    return run(equation.params["jaxpr"], *inputs)


def _checkpoint(equation: Equation, run: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    params = _params(equation)
    body = functools.partial(run, params["jaxpr"])
    return jax.checkpoint(
        body, policy=params["policy"], prevent_cse=bool(params.get("prevent_cse", True))
    )(*inputs)


def _cond(equation: Equation, run: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    branches = [functools.partial(run, branch) for branch in equation.params["branches"]]
    return jax.lax.switch(inputs[0], branches, *inputs[1:])


def _scan(equation: Equation, run: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    params, body = equation.params, equation.params["jaxpr"]

    def unstacked(outer: Sequence[Any], inner: Sequence[Any]) -> int:
        """JAX versions record these counts differently, but the ranks always tell."""
        return sum(atom.aval.ndim == aval.ndim for atom, aval in zip(outer, inner, strict=True))

    carried, end = (
        unstacked(equation.outvars, body.out_avals),
        unstacked(equation.invars, body.in_avals),
    )
    constants, initial, xs = inputs[: end - carried], inputs[end - carried : end], inputs[end:]

    def iteration(carry: list[Any], x: list[Any]) -> tuple[list[Any], list[Any]]:
        outputs = run(body, *constants, *carry, *x)
        return outputs[:carried], outputs[carried:]

    options = {name: params[name] for name in ("length", "reverse", "unroll")}
    carry, ys = jax.lax.scan(iteration, list(initial), list(xs), **options)
    return [*carry, *ys]


def _while(equation: Equation, run: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    params = equation.params
    middle, end = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    return jax.lax.while_loop(
        lambda carry: run(params["cond_jaxpr"], *inputs[:middle], *carry)[0],
        lambda carry: run(params["body_jaxpr"], *inputs[middle:end], *carry),
        list(inputs[end:]),
    )


def _shard_map(equation: Equation, run: Any, inputs: Sequence[Any]) -> Sequence[Any]:
    params = equation.params
    specs = {name: params[name] for name in ("in_specs", "out_specs")}
    return _over_devices(params, lambda *args: tuple(run(params["jaxpr"], *args)), specs)(*inputs)


def _over_devices(params: dict[str, Any], body: Callable[..., Any], specs: dict[str, Any]) -> Any:
    axes = params.get("newly_manual_axes") or params["manual_axes"]
    options = {name: params[name] for name in ("mesh", "check_vma")}
    return jax.shard_map(body, axis_names=axes, **options, **specs)


def as_if_inside(equation: Equation, function: Callable[[], Any]) -> Any:
    """Calls `function` where what it traces gets the types that it would in the equation's body."""
    if equation.primitive.name != "shard_map":
        return function()
    results, specs = [], {"in_specs": (), "out_specs": None}
    with equation.ctx.manager:
        jax.make_jaxpr(_over_devices(equation.params, lambda: results.append(function()), specs))()
    return results[0]


_REBUILDERS = {
    "jit": _jit,
    "remat2": _checkpoint,
    "RematTraced": _checkpoint,
    "cond": _cond,
    "scan": _scan,
    "while": _while,
    "shard_map": _shard_map,
}
