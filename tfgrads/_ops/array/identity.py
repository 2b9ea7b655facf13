"""Ops that return their input and differ only in their gradient."""

from __future__ import annotations

import jax

from tfgrads._core import Operation, as_function, builtin_op, gradient_of


@as_function
@builtin_op("Identity")
def identity(input: jax.Array) -> jax.Array:
    """Returns `input`. It is the usual place to attach an override.

    Args:
        input: An array of any dtype.

    Returns:
        The same values.
    """
    return input


@gradient_of("Identity")
def _identity_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad


@as_function
@builtin_op("StopGradient", gradient="none")
def stop_gradient(input: jax.Array) -> jax.Array:
    """Returns `input`, through which no gradient flows.

    Args:
        input: An array of any dtype.

    Returns:
        The same values.

    Example:
        >>> print(jax.grad(lambda x: x * tfgrads.stop_gradient(x))(3.0))
        3.0
    """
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


@builtin_op("_PassThrough", own_dtype=("x", "y"), listed=False)
def pass_through(x: jax.Array, y: jax.Array) -> jax.Array:
    """Returns y, and gives its gradient to x."""
    return y


@gradient_of("_PassThrough")
def _pass_through_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return grad, None
