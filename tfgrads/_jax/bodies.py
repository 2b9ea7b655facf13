"""Calls a jit, a loop or the like again, so that JAX passes in what its body has come to read."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax

from tfgrads._jax.jaxprs import Equation, evaluate, is_plain_jit, kind_of

Params = dict[str, Any]


def has_bodies(equation: Equation) -> bool:
    return kind_of(equation) in _CALLS


def called_again(equation: Equation, params: Params, *inputs: Any) -> Sequence[Any]:
    """The equation's results, had it these parameters. A plain jit is inlined."""
    return _CALLS[kind_of(equation)](equation, params, list(inputs))


def as_if_inside(equation: Equation, function: Callable[[], Any]) -> Any:
    """Calls `function` where what it traces gets the types that it would in the equation's body."""
    if equation.primitive.name != "shard_map":
        return function()
    results, params = [], equation.params | {"in_specs": (), "out_specs": None}
    with equation.ctx.manager:
        jax.make_jaxpr(_over_devices(params, lambda: results.append(function())))()
    return results[0]


def _jit(equation: Equation, params: Params, inputs: list[Any]) -> Sequence[Any]:
    body: Any = functools.partial(evaluate, params["jaxpr"])
    if not is_plain_jit(equation):
        in_shardings, out_shardings = list(params["in_shardings"]), list(params["out_shardings"])
        body = jax.jit(body, in_shardings=(in_shardings,), out_shardings=out_shardings)
    return body(inputs)


def _checkpoint(equation: Equation, params: Params, inputs: list[Any]) -> Sequence[Any]:
    body, keeps_apart = (
        functools.partial(evaluate, params["jaxpr"]),
        params.get("prevent_cse", True),
    )
    return jax.checkpoint(body, policy=params["policy"], prevent_cse=bool(keeps_apart))(inputs)


def _cond(equation: Equation, params: Params, inputs: list[Any]) -> Sequence[Any]:
    branches = [functools.partial(evaluate, branch) for branch in params["branches"]]
    if not (platforms := params.get("branches_platforms")):
        return jax.lax.switch(inputs[0], branches, inputs[1:])
    named = {name: f for names, f in zip(platforms, branches) for name in names or ["default"]}
    return jax.lax.platform_dependent(inputs[1:], **named)


def parts_of_scan(equation: Equation, inputs: Sequence[Any]) -> tuple[list[Any], ...]:
    """Splits what stands for a scan's inputs into the fixed, the carried and the stacked."""

    def unstacked(outer: Sequence[Any], inner: Sequence[Any]) -> int:
        """JAX versions record these counts differently, but the ranks always tell."""
        return sum(atom.aval.ndim == aval.ndim for atom, aval in zip(outer, inner, strict=True))

    body = equation.params["jaxpr"]
    end = unstacked(equation.invars, body.in_avals)
    start = end - unstacked(equation.outvars, body.out_avals)
    return [*inputs[:start]], [*inputs[start:end]], [*inputs[end:]]


def _scan(equation: Equation, params: Params, inputs: list[Any]) -> Sequence[Any]:
    fixed, start, stacked = parts_of_scan(equation, inputs)

    def iteration(carry: list[Any], x: list[Any]) -> tuple[list[Any], list[Any]]:
        outputs = evaluate(params["jaxpr"], [*fixed, *carry, *x])
        return outputs[: len(carry)], outputs[len(carry) :]

    options = {name: params[name] for name in ("length", "reverse", "unroll")}
    carry, ys = jax.lax.scan(iteration, start, stacked, **options)
    return [*carry, *ys]


def _while(equation: Equation, params: Params, inputs: list[Any]) -> Sequence[Any]:
    middle, end = params["cond_nconsts"], params["cond_nconsts"] + params["body_nconsts"]
    return jax.lax.while_loop(
        lambda carry: evaluate(params["cond_jaxpr"], [*inputs[:middle], *carry])[0],
        lambda carry: evaluate(params["body_jaxpr"], [*inputs[middle:end], *carry]),
        inputs[end:],
    )


def _shard_map(equation: Equation, params: Params, inputs: list[Any]) -> Sequence[Any]:
    return _over_devices(params, lambda *args: tuple(evaluate(params["jaxpr"], args)))(*inputs)


def _over_devices(params: Params, body: Callable[..., Any]) -> Any:
    axes = params.get("newly_manual_axes") or params["manual_axes"]
    options = {name: params[name] for name in ("mesh", "check_vma", "in_specs", "out_specs")}
    return jax.shard_map(body, axis_names=axes, **options)


_CALLS: dict[str, Callable[[Equation, Params, list[Any]], Sequence[Any]]] = {
    "jit": _jit,
    "closed_call": lambda equation, params, inputs: evaluate(params["call_jaxpr"], inputs),
    "remat2": _checkpoint,
    "RematTraced": _checkpoint,
    "cond": _cond,
    "scan": _scan,
    "while": _while,
    "shard_map": _shard_map,
}
