"""Dtype arguments, and facts about dtypes."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks


def as_dtype(argument: str, value: Any) -> np.dtype:
    """A numeric or bool dtype, narrowed to 32 bits unless JAX's x64 mode is on."""
    try:
        dtype = None if value is None else jnp.dtype(value)
    except (TypeError, ValueError):
        dtype = None
    if dtype is None or not (jnp.issubdtype(dtype, jnp.number) or dtype == np.bool_):
        raise checks.BadType(f"{argument} must be a numeric or bool NumPy dtype, got {value!r}.")
    return jax.dtypes.canonicalize_dtype(dtype)


def index_dtype() -> np.dtype:
    """The dtype of TensorFlow's int64 outputs, which follows JAX's x64 setting."""
    return jax.dtypes.canonicalize_dtype(np.int64)


def bounds(dtype: np.dtype) -> tuple[Any, Any]:
    """The least and the greatest value of a real dtype, infinities included."""
    if jnp.issubdtype(dtype, jnp.floating):
        return -np.inf, np.inf
    return dtype.type(jnp.iinfo(dtype).min), dtype.type(jnp.iinfo(dtype).max)
