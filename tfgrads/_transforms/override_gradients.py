"""Overrides for functions that were not written with tfgrads."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax

from tfgrads._core import Operation, overrides, registry
from tfgrads._core.operation import apply_gradient
from tfgrads._core.registry import GradientFunction
from tfgrads._core.reverse_mode import Arrays, Results, call_with_captured
from tfgrads._jax import bodies, jaxprs
from tfgrads._jax.editor import Editor, Graph, Splice, traced_again
from tfgrads._jax.jaxprs import Equation
from tfgrads._stored import lasting
from tfgrads._transforms.objects.in_place import call_in_place
from tfgrads._transforms.objects.wrappers import wrapped
from tfgrads._transforms.recognition import ACTIVATIONS, op_of

_NAMES = [name for name in ACTIVATIONS.values() if name]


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

    Returns:
        A function with the same arguments and results.

    Raises:
        ValueError: On a call, if `f` uses none of the ops in the map, or uses one inside a
            construct that cannot be rewritten, or with a slope that is an array.

    Example:
        >>> leaky = tfgrads.override_gradients(jax.nn.relu, {"Relu": tfgrads.rules.pass_through})
        >>> print(jax.grad(leaky)(-1.0))
        1.0
    """
    rules = overrides.resolve("override_gradients", op_type_map, {*registry.OPS, *_NAMES})
    for_our_ops = [(name, rule) for name, rule in op_type_map.items() if name in registry.OPS]
    return wrapped(f, _with_overrides, tuple(rules.items()), tuple(for_our_ops))


@lasting
def _with_overrides(
    rules: Any, for_our_ops: Any, f: Callable[..., Any], args: Any, kwargs: Any
) -> Any:
    def edited(arrays: Callable[[], list[Any]]) -> list[Any]:
        editor = _Overrider(dict(rules))
        results = editor.call(overrides.gradient_override_map(dict(for_our_ops))(arrays))
        if not editor.has_found:
            raise ValueError(
                f"override_gradients: f uses none of {sorted(editor.rules)}. Besides tfgrads' own "
                f"ops it recognises the jax.nn forms of {', '.join(_NAMES)}, but not a "
                "hand-written one such as jnp.maximum(x, 0), nor one inside a custom_jvp or "
                "custom_vjp."
            )
        return results

    return call_in_place("override_gradients", edited, f, args, kwargs)


class _Overrider(Editor):
    """It serves one call, since its rules may close over that call's values."""

    def __init__(self, rules: Mapping[str, GradientFunction | None]) -> None:
        super().__init__(self._activation)
        self.rules, self.has_found = rules, False

    def _activation(self, graph: Graph, step: Equation) -> Splice | None:
        if not (op := op_of(step)) or op.type not in self.rules:
            return None
        self.has_found = True
        if op.is_ours:  # It met the override when it was called.
            return None
        if jaxprs.variables(step.invars[1:]):
            raise ValueError(
                f"override_gradients: f gives {op.type} an array as its slope, whose gradient a "
                "rule would drop. Pass a Python number."
            )
        function = functools.partial(_overridden, op.type, self.rules[op.type], step)
        return Splice([step], step.invars[:1], step.outvars, function)

    def entered(self, step: Equation) -> list[Equation]:
        if op_of(step) or jaxprs.has_own_derivative(step):
            return [step]
        if not bodies.has_bodies(step) and self.edited_params(step):
            raise ValueError(
                f"override_gradients: f uses one of {sorted(self.rules)} inside "
                f"{jaxprs.kind_of(step)}, which cannot be rewritten. Call tfgrads' own function "
                "there, under gradient_override_map."
            )
        return super().entered(step)

    def with_params(self, step: Equation, params: bodies.Params) -> list[Equation]:
        """Inlines a plain jit, which every eager call would otherwise compile."""
        return (traced_again if jaxprs.is_plain_jit(step) else super().with_params)(step, params)


def _overridden(name: str, rule: GradientFunction | None, step: Equation, x: jax.Array) -> Arrays:
    constants = [atom.val for atom in step.invars[1:]]
    attrs = {"alpha": float(constants[0]) if constants else 0.01} if name == "LeakyRelu" else {}

    def forward(x: jax.Array) -> Results:
        return tuple(jaxprs.unchanged(step, [x, *constants])), ()

    def backward(inputs: Arrays, results: Results, grads: Sequence[Any]) -> list[Any]:
        return apply_gradient(rule, Operation(name, inputs, results[0], attrs), ["features"], grads)

    return call_with_captured(name, forward, backward, [x])[0]
