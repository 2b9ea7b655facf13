"""Ops that return their input and differ only in their gradient."""

import jax

from tfgrads._core.op import builtin_op
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of


@builtin_op("Identity", function=True)
def identity(input: jax.Array) -> jax.Array:
    """Returns `input`. It is the usual place to attach an override."""
    return input


@gradient_of("Identity")
def _identity_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad


@builtin_op("StopGradient", differentiable=False, function=True)
def stop_gradient(input: jax.Array) -> jax.Array:
    """Returns `input`, through which no gradient flows."""
    return input


@builtin_op("PreventGradient")
def prevent_gradient_op(input: jax.Array, *, message: str = "") -> jax.Array:
    """Returns `input`, and raises LookupError with `message` if backpropagation reaches it."""
    return input


@gradient_of("PreventGradient")
def _prevent_gradient(op: Operation, grad: jax.Array) -> None:
    raise LookupError(
        f"PreventGradient: the gradient is disabled here. {op.attrs['message']}".strip()
    )
