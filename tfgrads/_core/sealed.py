"""A call that JAX's transforms treat as one step, with an optional other way to run on CPU."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core import Primitive, jaxpr_as_fun
from jax.interpreters import ad, batching, mlir

from tfgrads._core.tracing import replaced

FlatFunction = Callable[..., Sequence[jax.Array]]


def sealed(
    function: Callable[..., Any],
    *arrays: Any,
    on_cpu: FlatFunction | None = None,
    under_vmap: bool = True,
    least_size: int = 0,
) -> Any:
    """Returns `function(*arrays)`, which must not close over traced values.

    Partial evaluation cannot look inside, and under vmap all outputs are batched if any input is.

    Args:
        function: Defines the result, and its derivatives.
        *arrays: Its arguments.
        on_cpu: Computes the leaves of the same result. It is used in programs for a single CPU
            device, unless they are being exported. Only the lowering knows that.
        under_vmap: False drops `on_cpu` when the call is batched.
        least_size: `on_cpu` is used only if an argument has so many elements, after any batching.
    """
    jaxpr, shapes = jax.make_jaxpr(function, return_shape=True)(*arrays)
    return jax.tree.unflatten(
        jax.tree.structure(shapes),
        _sealed.bind(*arrays, call=_Call(jaxpr, on_cpu, under_vmap, least_size)),
    )


def jvp_of_moving(function: FlatFunction, args: Sequence[Any], tangents: Sequence[Any]) -> Any:
    """A primitive's JVP rule that spends nothing on symbolic zeros."""
    moving = [i for i, tangent in enumerate(tangents) if type(tangent) is not ad.Zero]
    return jax.jvp(
        lambda *values: function(*replaced(args, moving, values)),
        [args[i] for i in moving],
        [tangents[i] for i in moving],
    )


def vmap_over(axis: Any) -> Callable[..., Any]:
    """`jax.vmap` over the axis that a batching rule was given, under the same name."""
    return functools.partial(
        jax.vmap, axis_size=axis.size, axis_name=axis.name, spmd_axis_name=axis.spmd_name
    )


@dataclasses.dataclass(frozen=True, eq=False)
class _Call:
    """Hides the jaxpr from the passes that would rewrite one found among a primitive's params."""

    jaxpr: Any
    on_cpu: FlatFunction | None
    under_vmap: bool
    least_size: int

    def __call__(self, *args: Any) -> Sequence[jax.Array]:
        return jaxpr_as_fun(self.jaxpr)(*args)

    def __repr__(self) -> str:
        return " ".join(equation.primitive.name for equation in self.jaxpr.eqns) or "identity"


def _evaluate(*args: Any, call: _Call) -> Sequence[jax.Array]:
    return call(*args)


def _lower_for_cpu(ctx: Any, *args: Any, call: _Call) -> Any:
    module = ctx.module_context
    one_device = getattr(module.axis_context, "num_devices", None) == 1
    usable = one_device and not module.lowering_parameters.for_export
    usable = usable and any(aval.size >= call.least_size for aval in ctx.avals_in)
    return mlir.lower_fun((usable and call.on_cpu) or call, multiple_results=True)(ctx, *args)


def _transpose(grads: Sequence[Any], *args: Any, call: _Call) -> list[Any]:
    linear = [i for i, x in enumerate(args) if ad.is_undefined_primal(x)]
    transposed = jax.linear_transpose(
        lambda *values: call(*replaced(args, linear, values)), *(args[i].aval for i in linear)
    )
    return replaced([None] * len(args), linear, transposed([*map(ad.instantiate_zeros, grads)]))


def _batch(axis: Any, args: Sequence[Any], dims: Sequence[Any], *, call: _Call) -> Any:
    in_axes, out_axis = tuple(dims), None if all(dim is None for dim in dims) else 0
    vmap = functools.partial(vmap_over(axis), in_axes=in_axes, out_axes=out_axis)
    on_cpu = call.on_cpu if call.under_vmap or out_axis is None else None
    outputs = sealed(
        vmap(call),
        *args,
        on_cpu=on_cpu and vmap(on_cpu),
        under_vmap=call.under_vmap,
        least_size=call.least_size,
    )
    return outputs, [out_axis] * len(outputs)


_sealed = Primitive("tfgrads_sealed")
_sealed.multiple_results = True
_sealed.def_impl(_evaluate)
_sealed.def_effectful_abstract_eval(lambda *_, call: (call.jaxpr.out_avals, call.jaxpr.effects))
mlir.register_lowering(_sealed, mlir.lower_fun(_evaluate, multiple_results=True))
mlir.register_lowering(_sealed, _lower_for_cpu, platform="cpu")
ad.primitive_jvps[_sealed] = lambda args, tangents, call: jvp_of_moving(call, args, tangents)
ad.primitive_transposes[_sealed] = _transpose
batching.fancy_primitive_batchers[_sealed] = _batch
