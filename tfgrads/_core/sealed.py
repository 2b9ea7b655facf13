"""A call that JAX's transforms treat as one step."""

import dataclasses
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
from jax.extend.core import Primitive, jaxpr_as_fun, jaxprs_in_params
from jax.interpreters import ad, batching, mlir

from tfgrads._core.tracing import replaced, zeros

FlatFunction = Callable[..., Sequence[jax.Array]]


def sealed(
    function: Callable[..., Any], *arrays: Any, call_of: Callable[[Any], "Call"] | None = None
) -> Any:
    """Returns `function(*arrays)`, which must not close over traced values.

    Partial evaluation cannot look inside, and under vmap all outputs are batched if any input is.
    """
    return bind_traced(_sealed, call_of or Call, function, arrays)


def sealed_linear(
    function: Callable[..., Any], *arrays: Any, positions: Sequence[int], twin: Callable[..., Any]
) -> Any:
    """`sealed`, for a function linear in each of some arrays; `twin`'s VJP transposes it."""

    def flat_twin(*arrays: Any) -> list[Any]:
        return jax.tree.leaves(twin(*arrays))

    return bind_traced(
        _sealed, lambda jaxpr: _Linear(jaxpr, positions, flat_twin), function, arrays
    )


def with_batch_rule(
    function: Callable[..., jax.Array],
    *arrays: Any,
    mapped: Sequence[int],
    rule: Callable[..., Any],
) -> jax.Array:
    """`function(*arrays)`, but under a vmap of only the `mapped` arrays, `rule` of their batches.

    Unlike `jax.custom_batching.custom_vmap`, it can be differentiated in reverse.
    """
    return bind_traced(_sealed, lambda jaxpr: _WithRule(jaxpr, mapped, rule), function, arrays)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Call:
    """Hides a jaxpr from the passes that would rewrite one found among a primitive's params."""

    jaxpr: Any

    def __call__(self, *args: Any) -> Sequence[jax.Array]:
        return jaxpr_as_fun(self.jaxpr)(*args)

    def __repr__(self) -> str:
        return " ".join(equation.primitive.name for equation in self.jaxpr.eqns) or "identity"

    def batched(self, jaxpr: Any, vmap: Callable[..., Any], is_mapped: bool) -> "Call":
        """The same call under `vmap`, which has made `jaxpr` of it."""
        return Call(jaxpr)

    def transposed(self, args: Sequence[Any], linear: Sequence[int], grads: list[Any]) -> Any:
        """The gradients of the arguments at the positions in `linear`."""
        return jax.linear_transpose(
            lambda *values: self(*replaced(args, linear, values)), *(args[i].aval for i in linear)
        )([*map(ad.instantiate_zeros, grads)])


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Linear(Call):
    positions: Sequence[int]
    twin: FlatFunction

    def batched(self, jaxpr: Any, vmap: Callable[..., Any], is_mapped: bool) -> Call:
        return _Linear(jaxpr, self.positions, vmap(self.twin))

    def transposed(self, args: Sequence[Any], linear: Sequence[int], grads: list[Any]) -> Any:
        if len(linear) > 1 or linear[0] not in self.positions:
            return super().transposed(args, linear, grads)
        used = [i for i, grad in enumerate(grads) if type(grad) is not ad.Zero]

        def used_outputs(x: jax.Array) -> list[jax.Array]:
            outputs = self.twin(*replaced(args, linear, [x]))
            return [outputs[i] for i in used]

        anywhere = zeros(args[linear[0]].aval) + 1  # Some gradients make an exception for 0.
        return jax.vjp(used_outputs, anywhere)[1]([grads[i] for i in used])


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _WithRule(Call):
    mapped: Sequence[int]
    rule: Callable[..., Any]


def bind_traced(
    primitive: Primitive,
    call_of: Callable[[Any], Call],
    function: Callable[..., Any],
    arrays: Sequence[Any],
) -> Any:
    # JAX keeps a trace while its function lives, which is for ever if the trace refers to it.
    jaxpr, shapes = jax.make_jaxpr(lambda *arrays: function(*arrays), return_shape=True)(*arrays)
    outputs = primitive.bind(*arrays, call=call_of(jaxpr))
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


def equations_within(jaxpr: Any) -> Iterator[Any]:
    """Every equation, at any depth, including those in sealed calls."""
    for equation in jaxpr.eqns:
        yield equation
        call = equation.params.get("call")
        for inner in [call.jaxpr] if isinstance(call, Call) else jaxprs_in_params(equation.params):
            yield from equations_within(inner)


def call_primitive(name: str) -> Primitive:
    """A primitive that runs the `Call` in its parameter `call`, and has that one's derivatives."""

    def batch(axis: Any, args: Sequence[Any], dims: Sequence[Any], *, call: Call) -> Any:
        out_axis = None if all(dim is None for dim in dims) else 0
        batched = {i for i, dim in enumerate(dims) if dim is not None}
        if isinstance(call, _WithRule) and batched and batched <= set(call.mapped):
            in_axes = tuple(dims[i] for i in call.mapped)
            batches = vmap_over(axis)(lambda *xs: xs, in_axes)(*(args[i] for i in call.mapped))
            return [call.rule(*replaced(args, call.mapped, batches))], [0]
        vmap = functools.partial(vmap_over(axis), in_axes=tuple(dims), out_axes=out_axis)
        outputs = bind_traced(
            primitive, lambda jaxpr: call.batched(jaxpr, vmap, out_axis == 0), vmap(call), args
        )
        return outputs, [out_axis] * len(outputs)

    primitive = Primitive(name)
    primitive.multiple_results = True
    primitive.def_impl(_evaluate)
    primitive.def_effectful_abstract_eval(
        lambda *_, call: (call.jaxpr.out_avals, call.jaxpr.effects)
    )
    mlir.register_lowering(primitive, mlir.lower_fun(_evaluate, multiple_results=True))
    ad.primitive_jvps[primitive] = lambda args, tangents, call: jvp_of_moving(call, args, tangents)
    ad.primitive_transposes[primitive] = _transpose
    batching.fancy_primitive_batchers[primitive] = batch
    return primitive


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


def _evaluate(*args: Any, call: Call) -> Sequence[jax.Array]:
    return call(*args)


def _transpose(grads: Sequence[Any], *args: Any, call: Call) -> list[Any]:
    linear = [i for i, x in enumerate(args) if ad.is_undefined_primal(x)]
    return replaced([None] * len(args), linear, call.transposed(args, linear, list(grads)))


_sealed = call_primitive("tfgrads_sealed")
