"""Makes primitives. Each has a list of results, and its rules see a symbolic zero as None."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
from jax.extend.core import Primitive as Primitive, primitives, unmapped_aval
from jax.interpreters import ad, batching, mlir, partial_eval

from tfgrads._jax.lowering import Lowering

Rule = Callable[..., Any]
_BACKENDS = {"cpu": "cpu", "cuda": "gpu", "rocm": "gpu", "tpu": "tpu"}


def primitive(
    name: str,
    run: Rule | None,
    types: Rule,
    *,
    effects: Rule | None = None,
    lower: Rule | None = None,
    lower_on: Mapping[str, Rule] = {},
    jvp: Rule | None = None,
    transpose: Rule | None = None,
    batch: Rule,
) -> Primitive:
    """Every function here also gets the call's parameters, as keywords.

    Args:
        name: What a jaxpr shows.
        run: `(*arrays)` gives the results. Without it, the primitive serves only under jit.
        types: `(*types)` gives theirs.
        effects: `()` gives the call's.
        lower: `(lowering)` returns what a method of that `Lowering` does. By default it is `run`.
        lower_on: The same for "cpu", "gpu" or "tpu" alone.
        jvp: `(arrays, tangents)` gives the results and their tangents.
        transpose: `(grads, arrays, positions)` gives the gradients of the arrays at `positions`.
            Those are the ones that it is linear in, and it gets only their types.
        batch: `(axis, arrays, dims)` gives the results and their dims. Every vmap calls it, even
            one that maps none of the arrays.
    """
    made = Primitive(name)
    made.multiple_results = True
    if run:
        made.def_impl(run)
        lower = lower or (lambda lowering, **params: lowering.of(functools.partial(run, **params)))
    if effects:
        made.def_effectful_abstract_eval(
            lambda *xs, **params: (types(*xs, **params), effects(**params))
        )
    else:
        made.def_abstract_eval(types)
    assert lower
    mlir.register_lowering(made, functools.partial(_lower, lower))
    for backend, platform in _BACKENDS.items():
        if platform in lower_on:
            mlir.register_lowering(made, functools.partial(_lower, lower_on[platform]), backend)
    if jvp:
        ad.primitive_jvps[made] = functools.partial(_jvp, jvp)
    if transpose:
        ad.primitive_transposes[made] = functools.partial(_transpose, transpose)
    batching.fancy_primitive_batchers[made] = batch
    return made


def identity(name: str, **rules: Any) -> Primitive:
    """A primitive that returns its arrays. A transform for which it has no rule removes it."""
    defaults: dict[str, Any] = dict(
        lower=lambda lowering, **_: lowering.values,
        jvp=lambda arrays, tangents, **_: (arrays, tangents),
        transpose=lambda grads, arrays, positions, **_: [grads[i] for i in positions],
        batch=lambda axis, arrays, dims, **_: (arrays, dims),
    )
    made = primitive(name, lambda *xs, **_: xs, lambda *types, **_: types, **defaults | rules)
    partial_eval.dce_rules[made] = _without_dead
    return made


def _without_dead(is_used: list[bool], *rest: Any) -> tuple[list[bool], Any]:
    """Where one array of an identity is wanted, the others must not be computed for its sake."""
    equation = rest[-1]  # Newer versions of JAX pass more before it.
    if all(is_used) or sum(is_used) > 1:
        return [True] * len(is_used), equation
    if not any(is_used):
        return is_used, None
    i = is_used.index(True)
    ends = dict(invars=[equation.invars[i]], outvars=[equation.outvars[i]])
    return is_used, equation.replace(primitive=primitives.copy_p, params={}, **ends)


def _lower(rule: Rule, context: Any, /, *values: Any, **params: Any) -> Any:
    return rule(Lowering(context, values), **params)


def _jvp(rule: Rule, arrays: Sequence[Any], tangents: Sequence[Any], /, **params: Any) -> Any:
    results, pushed = rule(arrays, _with_none(tangents), **params)
    zeros = [ad.Zero(jax.typeof(y).to_tangent_aval()) for y in results]
    return list(results), [zero if t is None else t for t, zero in zip(pushed, zeros, strict=True)]


def _transpose(rule: Rule, grads: Sequence[Any], /, *arrays: Any, **params: Any) -> list[Any]:
    positions = [i for i, x in enumerate(arrays) if ad.is_undefined_primal(x)]
    grads, nothing = _with_none(grads), [None] * len(arrays)
    if all(grad is None for grad in grads):
        return nothing
    given = replaced(arrays, positions, [arrays[i].aval for i in positions])
    return replaced(nothing, positions, rule(grads, given, positions, **params))


def _with_none(values: Sequence[Any]) -> list[Any]:
    return [None if type(x) is ad.Zero else x for x in values]


def replaced(values: Sequence[Any], positions: Sequence[int], new: Sequence[Any]) -> list[Any]:
    result = list(values)
    for position, value in zip(positions, new, strict=True):
        result[position] = value
    return result


def jvp_of_moving(function: Rule, arrays: Sequence[Any], tangents: Sequence[Any]) -> Any:
    """A JVP rule that spends nothing on symbolic zeros."""
    moving = [i for i, tangent in enumerate(tangents) if tangent is not None]
    return jax.jvp(
        lambda *values: function(*replaced(arrays, moving, values)),
        [arrays[i] for i in moving],
        [tangents[i] for i in moving],
    )


def vmap_over(axis: Any) -> Callable[..., Any]:
    """`jax.vmap` over the axis that a batching rule was given, under the same name."""
    return functools.partial(
        jax.vmap, axis_size=axis.size, axis_name=axis.name, spmd_axis_name=axis.spmd_name
    )


def batch_type(axis: Any, example: Any) -> Any:
    return unmapped_aval(axis.size, 0, example, axis.explicit_mesh_axis)


def first_if_mapped(dims: Sequence[int | None]) -> int | None:
    """The dim of results that are batched along their first axis if any input is batched."""
    return None if all(dim is None for dim in dims) else 0
