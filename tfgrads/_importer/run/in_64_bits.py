"""A call that runs in JAX's x64 mode, and so do its derivatives and its lowering.

`with jax.enable_x64()` alone would not do: transposing and lowering happen after it has ended. The
derivative keeps only the call's arguments, and computes the rest again.
"""

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax

from tfgrads._jax.jaxprs import jaxpr_as_fun
from tfgrads._jax.lowering import Lowering
from tfgrads._jax.primitives import first_if_mapped, jvp_of_moving, primitive, vmap_over
from tfgrads._jax.tracing import has_gradient, is_compiling, replaced, zeros
from tfgrads._transforms.objects.splitting import split

FlatFunction = Callable[..., Sequence[jax.Array]]


def in_64_bits(function: Callable[[Any], Any], operands: Any) -> Any:
    """`function(operands)`, of pytrees. Leaves that are not JAX arrays pass in and out as they are.

    It must not close over traced values. In an eager call it gets concrete ones.
    """
    arrays, rebuild = split(operands, _is_array)
    rebuilders: list[Any] = []

    def flat(*arrays: jax.Array) -> list[jax.Array]:
        outputs, rebuild_results = split(function(rebuild(arrays)), _is_array)
        rebuilders[:] = [rebuild_results]
        return outputs

    outputs = _bind(flat, arrays)
    return rebuilders[0](outputs)


def _is_array(leaf: Any) -> bool:
    return isinstance(leaf, jax.Array)


@dataclasses.dataclass(frozen=True, eq=False)
class _Call:
    function: FlatFunction
    avals: Sequence[Any] | None  # Of the results, if they are known without tracing.


def _bind(function: FlatFunction, args: Sequence[Any], avals: Any = None) -> list[jax.Array]:
    if avals is None and is_compiling():
        jaxpr = _traced(function, args)
        function, avals = jaxpr_as_fun(jaxpr), jaxpr.out_avals
    return _wide.bind(*args, call=_Call(function, avals))


def _traced(function: FlatFunction, args: Sequence[Any]) -> Any:
    with jax.enable_x64():
        return jax.make_jaxpr(lambda *args: function(*args))(*args)


def _evaluate(*args: Any, call: _Call) -> Sequence[jax.Array]:
    with jax.enable_x64():
        return call.function(*args)


def _lower(lowering: Lowering, *, call: _Call) -> Any:
    return lowering.in_x64_mode(call.function)


def _jvp(args: Sequence[Any], tangents: Sequence[Any], *, call: _Call) -> Any:
    outputs, count = _wide.bind(*args, call=call), len(args)
    moving = [i for i, tangent in enumerate(tangents) if tangent is not None]
    live = [i for i, y in enumerate(outputs) if has_gradient(y)]

    def push(*values: Any) -> list[jax.Array]:
        given = replaced([None] * count, moving, values[count:])
        pushed = jvp_of_moving(call.function, values[:count], given)[1]
        return [pushed[i] for i in live]

    types = [jax.typeof(outputs[i]).to_tangent_aval() for i in live]
    pushed = _bind(push, [*args, *(tangents[i] for i in moving)], types)
    return outputs, replaced([None] * len(outputs), live, pushed)


def _transpose(grads: Any, args: Any, linear: Sequence[int], *, call: _Call) -> list[Any]:
    known = [i for i in range(len(args)) if i not in linear]
    types, blank = [args[i] for i in linear], [None] * len(args)

    def pull(*values: Any) -> Sequence[jax.Array]:
        given = replaced(blank, known, values[: len(known)])
        return jax.linear_transpose(
            lambda *tangents: [*call.function(*replaced(given, linear, tangents))], *types
        )([*values[len(known) :]])

    grads = [
        zeros(t.to_ct_aval()) if g is None else g for t, g in zip(_types(*args, call=call), grads)
    ]
    return _bind(pull, [*(args[i] for i in known), *grads], [t.to_ct_aval() for t in types])


def _batch(axis: Any, args: Sequence[Any], dims: Sequence[Any], *, call: _Call) -> Any:
    mapped = first_if_mapped(dims)
    outputs = _bind(vmap_over(axis)(call.function, tuple(dims), mapped), args)
    return outputs, [mapped] * len(outputs)


def _types(*args: Any, call: _Call) -> Sequence[Any]:
    return _traced(call.function, args).out_avals if call.avals is None else call.avals


_wide = primitive(
    "tfgrads_in_64_bits",
    _evaluate,
    _types,
    lower=_lower,
    jvp=_jvp,
    transpose=_transpose,
    batch=_batch,
)
