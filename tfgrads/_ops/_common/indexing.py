"""Indices, and NaN for a bad traced one. A caller who masks that NaN gets no gradient from it."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._core.op import transposes
from tfgrads._jax import tracing


@builtin_op("_Spoil", own_dtype=("valid",), listed=False)
def spoiled(x: jax.Array, valid: jax.Array) -> jax.Array:
    """x times NaN where not `valid`, except that 0 stays 0."""
    return jnp.where(valid | (x == 0), x, jnp.nan)


transposes(spoiled, spoiled)


@builtin_op("_NanUnless", own_dtype=("valid",), listed=False, linear_in=["x"])
def _nan_unless(x: jax.Array, valid: jax.Array) -> jax.Array:
    return jnp.where(valid, x, jnp.nan)


@gradient_of("_NanUnless")
def _nan_unless_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return spoiled(grad, op.inputs[1]), None


def nan_unless(valid: Any, x: jax.Array) -> jax.Array:
    """`x`, but NaN with a spoiled gradient where not `valid`. Integers and booleans get 0."""
    if valid is True:
        return x
    if tracing.has_gradient(x):
        return _nan_unless(x, valid)
    return jnp.where(valid, x, jnp.zeros((), x.dtype))


def as_indices(argument: str, indices: jax.Array) -> jax.Array:
    if indices.size:  # An empty list has no dtype to speak of.
        checks.integer(argument, indices)
    return indices.astype(np.int32) if indices.dtype.itemsize < 4 or not indices.size else indices
