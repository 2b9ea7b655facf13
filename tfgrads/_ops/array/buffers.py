"""The ops with which a graph asks for memory of its own. JAX's arrays never change."""

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.op import builtin_op
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.shapes import Sizes, as_shape


@builtin_op("DeepCopy", linear=True)
def _deep_copy(x: jax.Array) -> jax.Array:
    """Returns x."""
    return x


@builtin_op("Empty", static_inputs=("shape",), differentiable=False)
def _empty(shape: Sizes, *, dtype: Any, init: bool = False) -> jax.Array:
    """Zeros, with or without `init`."""
    checks.flags(init=init)
    return jnp.zeros(as_shape("shape", shape), jax_dtype("dtype", dtype))
