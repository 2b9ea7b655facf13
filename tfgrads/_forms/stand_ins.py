"""Gives JAX's own steps, such as its convolution, forms of ours.

A stand-in holds one of JAX's steps as its reference. Its derivative, its transpose and its rule
under vmap are JAX's own, traced and then given stand-ins in their turn. So it means what the step
meant under any transform, and where no form is chosen the program is the original one.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax

from tfgrads._forms.choice import Choice, choice, choice_primitive
from tfgrads._forms.form import Form
from tfgrads._jax import jaxprs
from tfgrads._jax.calls import Call, call_primitive
from tfgrads._jax.editor import Editor, Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._jax.primitives import Primitive, identity, jvp_of_moving, replaced, vmap_over
from tfgrads._jax.tracing import has_gradient


class Offer(NamedTuple):
    """The forms for one of JAX's steps, and the name under which `explain` lists it."""

    op: str
    forms: Sequence[Form]


@dataclasses.dataclass(frozen=True, eq=False)
class StandIns:
    """A pattern that replaces single steps by stand-ins.

    Attributes:
        offers: By primitive, a function of the types of the inputs and then the results, and of the
            parameters.
        on_tangents: What the tangents pass through if all inputs move. Its transpose sees the
            gradients.
    """

    offers: Mapping[str, Callable[..., Offer]]
    on_tangents: Callable[..., Sequence[jax.Array]] | None = None

    def offer_for(self, step: Equation) -> Offer:
        types = [atom.aval for atom in (*step.invars, *step.outvars)]
        return self.offers[step.primitive.name](*types, **step.params)

    def __call__(self, graph: Graph, step: Equation) -> Splice | None:
        if step.primitive.name not in self.offers:
            return None
        fixed = self, graph.editor, step.primitive, tuple(step.params.items())
        return Splice.of(step, functools.partial(_standing_in, *fixed))


class StandInEditor(Editor):
    """Also reaches into functions that have their own derivatives, and into those derivatives."""

    def entered(self, step: Equation) -> list[Equation]:
        kind = step.primitive.name
        if kind not in ("custom_jvp_call", "custom_vjp_call", "custom_lin"):
            return super().entered(step)
        params = self.edited_params(step)
        if step.effects or not (params or kind == "custom_lin"):  # `checkify` must find its checks.
            return [step]
        quick = step.replace(params=params or step.params)
        call = _Custom(step.params.get("name", kind), _OneStep(step), self, quick)
        return [step.replace(primitive=_custom, params={"call": call})]

    def with_params(self, step: Equation, params: dict[str, Any]) -> list[Equation]:
        if params.get("policy"):
            params["policy"] = functools.partial(_policy_for_original, params["policy"])
        return super().with_params(step, params)


def _policy_for_original(policy: Any, primitive: Primitive, *types: Any, **params: Any) -> Any:
    """A checkpoint that saves convolutions saves their stand-ins."""
    if primitive is _stand_in:
        original = params["call"].jaxpr.eqns[-1]
        primitive, params = original.primitive, original.params
    return policy(primitive, *types, **params)


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _StandIn(Choice):
    editor: Editor
    pattern: StandIns


@jax.jit(static_argnums=(0, 1, 2, 3), inline=True)
def _standing_in(
    pattern: StandIns, editor: Editor, primitive: Primitive, params: tuple, *arrays: jax.Array
) -> list[jax.Array]:
    jaxpr = jax.make_jaxpr(lambda *a: [primitive.bind(*a, **dict(params))])(*arrays)
    op, offered = pattern.offer_for(jaxpr.eqns[-1])
    call = _StandIn(**vars(choice(op, jaxpr, offered, arrays)), editor=editor, pattern=pattern)
    return _stand_in.bind(*arrays, call=call)


class _OneStep:
    """As much of a jaxpr as a `Call` needs. Tracing one would need the enclosing axis names."""

    def __init__(self, equation: Equation) -> None:
        self.eqns, self.effects = [equation], equation.effects
        self.out_avals = [variable.aval for variable in equation.outvars]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Custom(Call):
    """A function with its own derivative. It runs as `quick`, and transforms as the original."""

    editor: Editor
    quick: Equation

    def __call__(self, *arrays: Any) -> Sequence[jax.Array]:
        return jaxprs.unchanged(self.quick, arrays)


def _original(call: Call, arrays: Sequence[Any]) -> Sequence[jax.Array]:
    return jaxprs.unchanged(call.jaxpr.eqns[-1], arrays)


def _jvp(arrays: Sequence[Any], tangents: Sequence[Any], *, call: _StandIn | _Custom) -> Any:
    on_tangents = isinstance(call, _StandIn) and call.pattern.on_tangents
    if on_tangents and all(tangent is not None for tangent in tangents):
        tangents = on_tangents(*tangents, **call.jaxpr.eqns[-1].params)
    reached = _Notes()

    def function(*arrays: jax.Array) -> list[jax.Array]:
        outputs = _original(call, arrays)
        # With the inputs, one of which moves, the rule is sure to run.
        return _watch.bind(*outputs, *arrays, reached=reached)[: len(outputs)]

    outputs, pushed = call.editor.call(lambda: jvp_of_moving(function, arrays, tangents))
    return outputs, [tangent if moves else None for tangent, moves in zip(pushed, reached.flags)]


def _transpose(grads: Any, arrays: Any, linear: list[int], *, call: _StandIn | _Custom) -> Any:
    used = [
        i for i, y in enumerate(call.jaxpr.out_avals) if has_gradient(y) and grads[i] is not None
    ]
    reached = _Notes([False] * len(linear))

    def function(*values: jax.Array) -> list[jax.Array]:
        outputs = _original(call, replaced(arrays, linear, _watch.bind(*values, reached=reached)))
        return [outputs[i] for i in used]

    transposed = jax.linear_transpose(function, *(arrays[i] for i in linear))
    pulled = call.editor.call(lambda: transposed([grads[i] for i in used]))
    return [grad if is_reached else None for grad, is_reached in zip(pulled, reached.flags)]


def _batch(axis: Any, arrays: Any, dims: Sequence[Any], *, call: _StandIn | _Custom) -> Any:
    mapped = _Notes()

    def function(*arrays: jax.Array) -> tuple[list[Any], list[Any]]:
        outputs = _watch.bind(*_original(call, arrays), reached=mapped)
        pairs = [(y, None) if flag else (None, y) for y, flag in zip(outputs, mapped.flags)]
        return [pair[0] for pair in pairs], [pair[1] for pair in pairs]

    batches, shared = call.editor.call(vmap_over(axis)(function, tuple(dims), (0, None)), *arrays)
    outputs = [y if batch is None else batch for batch, y in zip(batches, shared)]
    return outputs, [0 if is_mapped else None for is_mapped in mapped.flags]


@dataclasses.dataclass(eq=False)
class _Notes:
    """Where `_watch` notes which of its operands a transform reaches."""

    flags: Sequence[bool] = ()

    def of(self, values: Sequence[Any]) -> Sequence[Any]:
        self.flags = [x is not None for x in values]
        return values


# It sees what JAX's public transforms fill in: a symbolic zero, or a result that is not batched. A
# real zero is another thing, since it turns an infinite slope into NaN.
_watch = identity(
    "tfgrads_watch",
    jvp=lambda arrays, tangents, reached: (arrays, reached.of(tangents)),
    transpose=lambda grads, *_, reached: reached.of(grads),
    batch=lambda _, arrays, dims, reached: (arrays, reached.of(dims)),
)
_stand_in = choice_primitive("tfgrads_stand_in", jvp=_jvp, transpose=_transpose, batch=_batch)
_custom = call_primitive("tfgrads_custom", jvp=_jvp, transpose=_transpose, batch=_batch)
