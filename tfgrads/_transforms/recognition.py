"""Says which op a step of a traced program is: one of ours, or an activation of `jax.nn`."""

import functools
from collections.abc import Callable
from typing import Any

import jax

from tfgrads._jax.jaxprs import Equation, definition_of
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


@functools.cache
def _definitions() -> dict[Any, str]:
    def step_of(activation: Callable[..., Any]) -> Equation:
        return jax.make_jaxpr(lambda x: activation(x))(jax.ShapeDtypeStruct((1,), "f4")).eqns[0]

    return {definition_of(step_of(f)): name for f, name in ACTIVATIONS.items()}
