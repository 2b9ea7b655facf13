"""Overrides for functions that were not written with tfgrads."""

import functools
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import overrides, registry, rewriting
from tfgrads._core.operation import Operation, apply_gradient
from tfgrads._core.registry import GradientFunction
from tfgrads._core.reverse_mode import Arrays, Results, call_with_captured
from tfgrads._core.rewriting import Equation

# Those that leave one recognisable step in a traced program. None marks a function that is not an
# op in TensorFlow, and whose insides must not be mistaken for one.
_ACTIVATIONS: dict[Callable[..., Any], str | None] = {
    jax.nn.relu: "Relu",
    jax.nn.relu6: "Relu6",
    jax.nn.leaky_relu: "LeakyRelu",
    jax.nn.elu: "Elu",
    jax.nn.selu: "Selu",
    jax.nn.softplus: "Softplus",
    jax.nn.soft_sign: "Softsign",
    jax.nn.sigmoid: "Sigmoid",
    jax.nn.tanh: "Tanh",
    jax.nn.silu: None,
    jax.nn.log_sigmoid: None,
    jax.nn.mish: None,
}
_NAMES = [name for name in _ACTIVATIONS.values() if name]


def override_gradients(
    f: Callable[..., Any], op_type_map: Mapping[str, str | GradientFunction]
) -> Callable[..., Any]:
    """Returns `f` with other gradients for its activations, whether they are ours or `jax.nn`'s.

    `f` is traced, as under jit, and rewritten through jit, scan, cond, while, checkpoint and
    shard_map. It recognises relu, relu6, leaky_relu, elu, selu, softplus, soft_sign, sigmoid and
    tanh of `jax.nn`, under TensorFlow's names: "Relu", "LeakyRelu", "Softsign" and so on.

    Args:
        f: Any JAX function, such as a Flax model's `apply`.
        op_type_map: As for `gradient_override_map`.

    Raises:
        ValueError: On a call, if `f` uses none of the ops in the map, or uses one inside a
            construct that cannot be rewritten.
    """
    rules = overrides.resolve("override_gradients", op_type_map, {*registry.OPS, *_NAMES})
    for_our_ops = {name: rule for name, rule in op_type_map.items() if name in registry.OPS}

    def matches(equations: Iterable[Equation], ours_too: bool) -> bool:
        # A list, so that a match does not hide a later equation that must be refused.
        return any([uses(equation, ours_too) for equation in equations])

    def uses(equation: Equation, ours_too: bool) -> bool:
        if rewriting.signature(equation) in _signatures():
            found = _recognised(equation) in rules
        elif rewriting.can_enter(equation):
            found = matches(rewriting.inner_equations(equation), ours_too)
        else:
            called = rewriting.function_called(equation)
            found = ours_too and bool(called) and called.func_name in for_our_ops
            inner = rewriting.inner_equations(equation)
            if not rewriting.has_own_derivative(equation) and matches(inner, False):
                raise ValueError(
                    f"override_gradients: f uses one of {sorted(rules)} inside "
                    f"{rewriting.kind_of(equation)}, which cannot be rewritten. Call tfgrads' "
                    "own function there, under gradient_override_map."
                )
        return found

    def step(equation: Equation, inputs: list[Any]) -> Sequence[Any]:
        if not matches([equation], ours_too=False):
            return rewriting.unchanged(equation, inputs)
        if name := _recognised(equation):
            return _overridden(name, rules[name], equation, inputs)
        return rewriting.enter(equation, inputs, step)

    @functools.wraps(f, updated=())
    def rewritten(*args: Any, **kwargs: Any) -> Any:
        with overrides.gradient_override_map(for_our_ops):
            jaxpr, shapes = jax.make_jaxpr(lambda: f(*args, **kwargs), return_shape=True)()
        if not matches(jaxpr.eqns, ours_too=True):
            raise ValueError(
                f"override_gradients: f uses none of {sorted(rules)}. Besides tfgrads' own ops it "
                f"recognises the jax.nn forms of {', '.join(_NAMES)}, but not a hand-written one "
                "such as jnp.maximum(x, 0), nor one inside a custom_jvp or custom_vjp."
            )
        return jax.tree.unflatten(jax.tree.structure(shapes), rewriting.evaluate(jaxpr, [], step))

    return rewritten


@functools.cache
def _signatures() -> dict[tuple[str, str | None], str | None]:
    return {rewriting.signature_of(f): name for f, name in _ACTIVATIONS.items()}


def _recognised(equation: Equation) -> str | None:
    # A slope that is not a constant may be learned, and a rule would drop its gradient.
    constant_attributes = all(map(rewriting.is_literal, equation.invars[1:]))
    return _signatures().get(rewriting.signature(equation)) if constant_attributes else None


def _overridden(
    name: str, rule: GradientFunction | None, equation: Equation, inputs: list[Any]
) -> Arrays:
    features, *constants = inputs
    attrs = {"alpha": float(constants[0]) if constants else 0.01} if name == "LeakyRelu" else {}

    def forward(x: jax.Array) -> Results:
        return tuple(rewriting.unchanged(equation, [x, *constants])), ()

    def backward(inputs: Arrays, results: Results, grads: Sequence[Any]) -> list[Any]:
        return apply_gradient(rule, Operation(name, inputs, results[0], attrs), ["features"], grads)

    return call_with_captured(name, forward, backward, [jnp.asarray(features)])[0]
