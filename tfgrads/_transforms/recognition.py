"""Says which op a step of a traced program is: one of ours, or an activation of `jax.nn`."""

import functools
from collections.abc import Callable
from typing import Any

import jax

from tfgrads._jax.jaxprs import Equation, definition_of, is_plain_jit, variables
from tfgrads._jax.labels import Label, label_of

# Those that leave one recognisable step in a traced program. "" marks a function that is not an
# op in TensorFlow, and whose insides must not be mistaken for one.
ACTIVATIONS: dict[Callable[..., Any], str] = {
    jax.nn.relu: "Relu",
    jax.nn.relu6: "Relu6",
    jax.nn.leaky_relu: "LeakyRelu",
    jax.nn.elu: "Elu",
    jax.nn.selu: "Selu",
    jax.nn.softplus: "Softplus",
    jax.nn.soft_sign: "Softsign",
    jax.nn.sigmoid: "Sigmoid",
    jax.nn.tanh: "Tanh",
    jax.nn.silu: "",
    jax.nn.log_sigmoid: "",
    jax.nn.mish: "",
}


def op_of(step: Equation) -> Label | None:
    """JAX's go by where they are defined, so that a user's own `relu` is not taken for one."""
    name = _definitions().get(definition_of(step))
    return label_of(step) if name is None else Label(name, ["features"], is_ours=False)


def readable_body(step: Equation) -> Any:
    """That of a plain jit, or of a call whose own derivative is the true one. Otherwise None."""
    if step.effects:
        return None
    if is_plain_jit(step):
        return step.params["jaxpr"].jaxpr
    are_masks = all(x.aval.dtype == bool for x in variables(step.invars[1:]))
    is_call = step.primitive.name == "custom_jvp_call" and are_masks
    is_known = is_call and definition_of(step) in _softmaxes()
    return step.params["call_jaxpr"].jaxpr if is_known else None


def _definition(function: Callable[..., Any]) -> Any:
    traced = jax.make_jaxpr(lambda x: function(x))(jax.ShapeDtypeStruct((1,), "f4"))
    return definition_of(traced.eqns[0])


@functools.cache
def _definitions() -> dict[Any, str]:
    return {_definition(f): name for f, name in ACTIVATIONS.items()}


@functools.cache
def _softmaxes() -> set[Any]:
    """From jax 0.12 they have their own derivatives by default."""
    with jax.softmax_custom_jvp(True):
        return {_definition(jax.nn.softmax), _definition(jax.nn.logsumexp)}
