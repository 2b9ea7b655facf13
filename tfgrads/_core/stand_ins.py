"""Gives JAX's own steps, such as its convolution, forms of ours.

A stand-in holds one of JAX's steps as its reference. Its derivative, its transpose and its rule
under vmap are JAX's own, traced and then given stand-ins in their turn. So it means what the step
meant under any transform, and where no form is chosen the program is the original one.
"""

import contextlib
import dataclasses
import functools
import weakref
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
from jax.extend.core import ClosedJaxpr, Jaxpr, Primitive, jaxpr_as_fun
from jax.interpreters import ad, batching

from tfgrads._core import forms, rewriting, splicing
from tfgrads._core.forms import Form
from tfgrads._core.rewriting import Equation
from tfgrads._core.sealed import Call, call_primitive, jvp_of_moving, vmap_over
from tfgrads._core.tracing import has_gradient, replaced


class Offer(NamedTuple):
    """The forms for one of JAX's steps, and the name under which `explain` lists it."""

    op: str
    forms: Sequence[Form]


# By primitive, a function of the types of the inputs and then the results, and of the parameters.
OFFERS: dict[str, Callable[..., Offer]] = {}
# Each looks for a run of steps that ends with a given one, and that is quicker done together.
FUSIONS: list[Callable[[splicing.Graph, Equation], splicing.Splice | None]] = []
# By primitive, what its tangents pass through if all inputs move. Its transpose sees the gradients.
ON_TANGENTS: dict[str, Callable[..., Sequence[jax.Array]]] = {}
_CALLS = ("jit", "closed_call", "remat2", "scan", "while", "cond", "shard_map")
_CUSTOM = ("custom_jvp_call", "custom_vjp_call", "custom_lin")

# As a user context, it is part of every jit cache key.
_for_our_op = jax.make_user_context(False)
_ours: weakref.WeakSet[Call] = weakref.WeakSet()


def for_our_op() -> contextlib.AbstractContextManager[None]:
    """Says that the stand-ins made within are parts of our own ops, as are their derivatives."""
    return _for_our_op(True)


def is_for_our_op() -> bool:
    return _for_our_op.value


def offers(primitive: str) -> Callable[[Callable[..., Offer]], Callable[..., Offer]]:
    return functools.partial(OFFERS.setdefault, primitive)


def with_stand_ins(function: Callable[..., Any], *arrays: Any) -> Any:
    """`function(*arrays)`, with stand-ins and fused steps at any depth. It returns only arrays."""
    jaxpr, shapes = jax.make_jaxpr(lambda *a: function(*a), return_shape=True)(*arrays)
    outputs = jaxpr_as_fun(_substituted(jaxpr))(*jax.tree.leaves(arrays))
    return jax.tree.unflatten(jax.tree.structure(shapes), outputs)


def offer_for(equation: Equation) -> Offer:
    types = [atom.aval for atom in (*equation.invars, *equation.outvars)]
    return OFFERS[equation.primitive.name](*types, **equation.params)


def _substituted(jaxpr: Any) -> Any:
    """Edits the program and does not trace it again, so calls keep shardings and donations."""
    inner = getattr(jaxpr, "jaxpr", jaxpr)
    equations = splicing.spliced(inner, _fusion_ending_at)
    equations = [new for equation in equations for new in _replacement(equation)]
    if list(map(id, equations)) == list(map(id, inner.eqns)):
        return jaxpr
    new = inner.replace(eqns=equations)
    return new if inner is jaxpr else jaxpr.replace(jaxpr=new)


def _fusion_ending_at(graph: splicing.Graph, last: Equation) -> splicing.Splice | None:
    found = (find(graph, last) for find in FUSIONS)
    return next(filter(None, found), None)


_known: weakref.WeakKeyDictionary[Any, Any] = weakref.WeakKeyDictionary()


def _inside(parameter: Any) -> Any:
    """A jitted function is compiled again unless it gets the very same program each time."""
    if type(parameter) is tuple:
        parts = tuple(map(_inside, parameter))
        return parameter if all(a is b for a, b in zip(parts, parameter)) else parts
    if not isinstance(parameter, Jaxpr | ClosedJaxpr):
        return parameter
    if parameter not in _known:
        new = _substituted(parameter)
        _known[parameter] = None if new is parameter else new
    return _known[parameter] or parameter


def _replacement(equation: Equation) -> list[Equation]:
    primitive, old = equation.primitive, equation.params
    if primitive.name in OFFERS:
        function = functools.partial(_standing_in, primitive, tuple(old.items()))
        return splicing.traced(
            splicing.Splice([equation], equation.invars, equation.outvars, function)
        )
    if primitive.name not in (*_CALLS, *_CUSTOM):
        return [equation]
    params = rewriting.as_if_inside(equation, lambda: {n: _inside(v) for n, v in old.items()})
    if all(params[name] is old[name] for name in old) and primitive.name != "custom_lin":
        return [equation]
    if primitive.name in _CUSTOM:  # Its rules are not traced yet.
        call = _Custom(_OneStep(equation), equation.replace(params=params))
        return [equation.replace(primitive=_custom, params={"call": call})]
    if params.get("policy"):
        params["policy"] = functools.partial(_policy_for_original, params["policy"])
    return [equation.replace(params=params)]


def _policy_for_original(policy: Any, primitive: Primitive, *types: Any, **params: Any) -> Any:
    """A checkpoint that saves convolutions saves their stand-ins."""
    if primitive is _stand_in:
        original = params["call"].jaxpr.eqns[-1]
        primitive, params = original.primitive, original.params
    return policy(primitive, *types, **params)


@functools.partial(jax.jit, static_argnums=(0, 1), inline=True)
def _standing_in(primitive: Primitive, params: tuple, *arrays: jax.Array) -> list[jax.Array]:
    jaxpr = jax.make_jaxpr(lambda *a: [primitive.bind(*a, **dict(params))])(*arrays)
    op, offered = offer_for(jaxpr.eqns[-1])
    call = forms.choice(jaxpr, offered, arrays, op)
    if is_for_our_op():
        _ours.add(call)
    return _stand_in.bind(*arrays, call=call)


class _OneStep:
    """As much of a jaxpr as a `Call` needs. Tracing one would need the enclosing axis names."""

    def __init__(self, equation: Equation) -> None:
        self.eqns, self.effects = [equation], equation.effects
        self.out_avals = [variable.aval for variable in equation.outvars]


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class _Custom(Call):
    """A function with its own derivative. It runs as `quick`, and transforms as the original."""

    quick: Equation

    def __call__(self, *args: Any) -> Sequence[jax.Array]:
        return rewriting.unchanged(self.quick, args)


def _original(call: Call) -> Callable[..., Sequence[jax.Array]]:
    return lambda *arrays: rewriting.unchanged(call.jaxpr.eqns[-1], arrays)


def _transformed(call: Call, function: Callable[..., Any], *arrays: Any) -> Any:
    with _for_our_op(call in _ours):
        return with_stand_ins(function, *arrays)


def _jvp(args: Sequence[Any], tangents: Sequence[Any], *, call: Call) -> Any:
    step = call.jaxpr.eqns[-1]
    if step.primitive.name in ON_TANGENTS and not any(type(t) is ad.Zero for t in tangents):
        tangents = ON_TANGENTS[step.primitive.name](*tangents, **step.params)
    return _transformed(call, lambda: jvp_of_moving(_original(call), args, tangents))


def _transpose(grads: Sequence[Any], *args: Any, call: Call) -> list[Any]:
    linear = [i for i, x in enumerate(args) if ad.is_undefined_primal(x)]
    floats = [i for i, y in enumerate(call.jaxpr.out_avals) if has_gradient(y)]

    def function(*values: jax.Array) -> list[jax.Array]:
        outputs = _original(call)(*replaced(args, linear, values))
        return [outputs[i] for i in floats]

    transposed = jax.linear_transpose(function, *(args[i].aval for i in linear))
    input_grads = _transformed(
        call, lambda: transposed([ad.instantiate_zeros(grads[i]) for i in floats])
    )
    return replaced([None] * len(args), linear, input_grads)


def _batch(axis: Any, args: Sequence[Any], dims: Sequence[Any], *, call: Call) -> Any:
    out_axis = None if all(dim is None for dim in dims) and not call.jaxpr.effects else 0
    batched = vmap_over(axis)(_original(call), tuple(dims), out_axis)
    outputs = _transformed(call, batched, *args)
    return outputs, [out_axis] * len(outputs)


_stand_in = forms.choice_primitive("tfgrads_stand_in")
_custom = call_primitive("tfgrads_custom")
for _primitive in (_stand_in, _custom):
    ad.primitive_jvps[_primitive] = _jvp
    ad.primitive_transposes[_primitive] = _transpose
    batching.fancy_primitive_batchers[_primitive] = _batch
