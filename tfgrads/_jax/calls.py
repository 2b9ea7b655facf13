"""Calls that JAX's transforms treat as one step. A jaxpr shows each by its name."""

import dataclasses
import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core import jaxpr_as_fun

from tfgrads._jax.primitives import (
    Primitive,
    first_if_mapped,
    jvp_of_moving,
    primitive,
    replaced,
    vmap_over,
)
from tfgrads._jax.tracing import zeros

Function = Callable[..., Any]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Call:
    """Hides a jaxpr from the passes that would rewrite one found among a primitive's params."""

    name: str
    jaxpr: Any

    def __call__(self, *arrays: Any) -> Sequence[jax.Array]:
        return jaxpr_as_fun(self.jaxpr)(*arrays)

    def __repr__(self) -> str:
        return self.name

    def batched(self, jaxpr: Any, vmap: Function, is_mapped: bool) -> "Call":
        """The same call under `vmap`, which has made `jaxpr` of it."""
        return Call(self.name, jaxpr)

    def transposed(self, grads: Any, arrays: Any, linear: Sequence[int]) -> Any:
        types = [y.to_ct_aval() for y in self.jaxpr.out_avals]
        return jax.linear_transpose(
            lambda *values: self(*replaced(arrays, linear, values)), *(arrays[i] for i in linear)
        )([zeros(t) if grad is None else grad for t, grad in zip(types, grads)])


def as_one_step(name: str, function: Function, *arrays: Any) -> Any:
    """Returns `function(*arrays)`, which must not close over traced values.

    Neither partial evaluation nor a pattern can look inside, and under vmap all outputs are batched
    if any input is.
    """
    return bind_traced(functools.partial(Call, name), function, arrays)


def with_transpose(
    name: str, function: Function, *arrays: Any, linear_in: Sequence[int], twin: Function
) -> Any:
    """`as_one_step`, for a function linear in each of some arrays. `twin`'s VJP transposes it."""

    def flat_twin(*arrays: Any) -> list[Any]:
        return jax.tree.leaves(twin(*arrays))

    return bind_traced(lambda jaxpr: _Linear(name, jaxpr, linear_in, flat_twin), function, arrays)


def with_batch_rule(
    name: str, function: Function, *arrays: Any, mapped: Sequence[int], rule: Function
) -> jax.Array:
    """`as_one_step`, but under a vmap of only the `mapped` arrays, `rule` of their batches.

    Unlike `jax.custom_batching.custom_vmap`, it can be differentiated in reverse.
    """
    return bind_traced(lambda jaxpr: _WithRule(name, jaxpr, mapped, rule), function, arrays)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Linear(Call):
    positions: Sequence[int]
    twin: Function

    def batched(self, jaxpr: Any, vmap: Function, is_mapped: bool) -> Call:
        return _Linear(self.name, jaxpr, self.positions, vmap(self.twin))

    def transposed(self, grads: Any, arrays: Any, linear: Sequence[int]) -> Any:
        if len(linear) > 1 or linear[0] not in self.positions:
            return super().transposed(grads, arrays, linear)
        used = [i for i, grad in enumerate(grads) if grad is not None]

        def used_outputs(x: jax.Array) -> list[jax.Array]:
            outputs = self.twin(*replaced(arrays, linear, [x]))
            return [outputs[i] for i in used]

        anywhere = zeros(arrays[linear[0]]) + 1  # Some gradients make an exception for 0.
        return jax.vjp(used_outputs, anywhere)[1]([grads[i] for i in used])


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _WithRule(Call):
    mapped: Sequence[int]
    rule: Function


def bind_traced(
    call_of: Callable[[Any], Call], function: Function, arrays: Any, to: Primitive | None = None
) -> Any:
    """`function(*arrays)`, as the call that `call_of` makes of its jaxpr."""
    # JAX keeps a trace while its function lives, which is for ever if the trace refers to it.
    jaxpr, shapes = jax.make_jaxpr(lambda *arrays: function(*arrays), return_shape=True)(*arrays)
    outputs = (to or _call).bind(*arrays, call=call_of(jaxpr))
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


def batched_call(to: Primitive, axis: Any, arrays: Any, dims: Any, *, call: Call) -> Any:
    batched, dim = {i for i, dim in enumerate(dims) if dim is not None}, first_if_mapped(dims)
    if isinstance(call, _WithRule) and batched and batched <= set(call.mapped):
        in_axes = tuple(dims[i] for i in call.mapped)
        batches = vmap_over(axis)(lambda *xs: xs, in_axes)(*(arrays[i] for i in call.mapped))
        return [call.rule(*replaced(arrays, call.mapped, batches))], [0]
    vmap = functools.partial(vmap_over(axis), in_axes=tuple(dims), out_axes=dim)
    outputs = bind_traced(lambda jaxpr: call.batched(jaxpr, vmap, dim == 0), vmap(call), arrays, to)
    return outputs, [dim] * len(outputs)


def call_primitive(name: str, **rules: Any) -> Primitive:
    """A primitive that runs the `Call` in its parameter `call`, and transforms as that does."""
    defaults: dict[str, Any] = dict(
        run=lambda *arrays, call: call(*arrays),
        types=lambda *_, call: call.jaxpr.out_avals,
        effects=lambda call: call.jaxpr.effects,
        lower=lambda lowering, call: lowering.of(call),
        jvp=lambda arrays, tangents, call: jvp_of_moving(call, arrays, tangents),
        transpose=lambda *given, call: call.transposed(*given),
        batch=lambda *given, call: batched_call(made, *given, call=call),
    )
    made: Primitive = primitive(name, **defaults | rules)
    return made


_call = call_primitive("tfgrads_call")
