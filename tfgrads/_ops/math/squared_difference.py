"""The squared difference of two arrays."""

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike
from tfgrads._core.op import builtin_op
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import common_shape, summed_to


@builtin_op("SquaredDifference")
def squared_difference_op(x: jax.Array, y: jax.Array) -> jax.Array:
    """|x - y|², with broadcasting, in the dtype of the inputs."""
    checks.numeric("x", x)
    checks.same_dtype(x=x, y=y)
    common_shape(x=x.shape, y=y.shape)
    difference = widened(x) - widened(y)
    return (difference * jnp.conj(difference)).real.astype(x.dtype)


@gradient_of("SquaredDifference")
def _squared_difference_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, jax.Array]:
    x, y = map(widened, op.inputs)
    x_grad = 2 * widened(grad).real * (x - y)  # The output's imaginary part is always 0.
    return summed_to(x_grad, x.shape), -summed_to(x_grad, y.shape)


def squared_difference(x: TensorLike, y: TensorLike, name: str | None = None) -> jax.Array:
    """|x - y|², with broadcasting, for integers, floats or complex numbers of one dtype."""
    return squared_difference_op(x, y, name=name)
