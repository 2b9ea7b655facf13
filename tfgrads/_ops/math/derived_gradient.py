"""The gradient of an op whose forward function JAX already differentiates as TensorFlow does."""

from typing import Any

import jax

from tfgrads._core.operation import Operation, conjugate
from tfgrads._core.tracing import vjp_of_floats


def derived_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    """JAX's own derivative, in TensorFlow's complex convention. It compiles as jax.numpy's does."""
    assert op._forward is not None
    _, pullback = vjp_of_floats(op._forward, *op.inputs)
    return list(map(conjugate, pullback((conjugate(grad),))))
