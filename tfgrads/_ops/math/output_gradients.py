"""The Grad ops that backpropagate through a function given only its output `y`."""

from __future__ import annotations

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, OpFunction, builtin_op, conjugate, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.elementwise import Formula, Pair
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.poles import product_of_nonzeros


def _grad_op(
    function: str, described: str, formula: Formula, bend: Formula, has_pole: bool = True
) -> OpFunction:
    """Registers the Grad op of a function.

    Args:
        function: The name of the forward op.
        described: The formula, for the docstring.
        formula: From `y` and `dy` to `dy` times the function's slope.
        bend: The derivative of that slope by `y`.
        has_pole: The slope can be infinite, and a zero in `dy` must give 0 all the same. In
            TensorFlow these are also the ops that conjugate `y` themselves.
    """
    oriented: Formula = conjugate if has_pole else lambda y: y
    times: Formula = product_of_nonzeros if has_pole else jnp.multiply

    def forward(y: jax.Array, dy: jax.Array) -> jax.Array:
        checks.inexact("y", y)
        checks.same_dtype(y=y, dy=dy)
        checks.shape("dy", dy, y.shape, "like y")
        result = formula(oriented(widened(y)), widened(dy)).astype(y.dtype)
        return jnp.where(dy == 0, 0, result) if has_pole else result

    forward.__doc__ = f"Backpropagates through {function}, given its output: {described}"
    forward.__doc__ += ", and 0 wherever dy is 0." if has_pole else "."
    grad_op = builtin_op(f"{function}Grad", linear_in=["dy"] if has_pole else [])(forward)

    @gradient_of(f"{function}Grad")
    def gradient(op: Operation, grad: jax.Array) -> Pair:
        y, dy = op.inputs
        bent = times(bend(oriented(widened(y))), widened(dy))
        return oriented(times(conjugate(bent), widened(grad))), grad_op(conjugate(y), grad)

    return grad_op


sqrt_grad = _grad_op("Sqrt", "dy / 2y", lambda y, dy: 0.5 * dy / y, lambda y: -0.5 / (y * y))
rsqrt_grad = _grad_op(
    "Rsqrt", "-dy y³ / 2", lambda y, dy: -0.5 * dy * y * y * y, lambda y: -1.5 * y * y
)
reciprocal_grad, _ = (
    _grad_op(function, "-dy y²", lambda y, dy: -dy * y * y, lambda y: -2 * y)
    for function in ("Reciprocal", "Inv")
)
_grad_op(
    "Sigmoid", "dy y (1 - y)", lambda y, dy: dy * y * (1 - y), lambda y: 1 - 2 * y, has_pole=False
)
_grad_op(
    "Tanh", "dy (1 - y²)", lambda y, dy: dy * (1 - y) * (1 + y), lambda y: -2 * y, has_pole=False
)
