"""Dtype arguments, and facts about dtypes."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks, freeze

FLOATS = ("float16", "bfloat16", "float32", "float64")


def host_dtype(argument: str, value: Any, *allowed: str) -> np.dtype:
    """A dtype of numbers or booleans, or one of those named, as NumPy's."""
    try:
        given: Any = freeze(argument, value)
        is_float = isinstance(given, str) and given == "float"  # To TensorFlow, that is 32 bits.
        dtype = np.dtype(object if given is None else np.float32 if is_float else given)
    except (TypeError, ValueError):
        dtype = np.dtype(object)
    if not jnp.issubdtype(dtype, jnp.number) and dtype != np.bool_:
        raise checks.BadType(f"{argument} must be a numeric or boolean dtype, got {value!r}.")
    if allowed:
        checks.one_of(argument, dtype.name, allowed)
    return dtype


def jax_dtype(argument: str, value: Any, *allowed: str) -> np.dtype:
    """`host_dtype`, narrowed to 32 bits unless JAX's x64 mode is on."""
    return jax.dtypes.canonicalize_dtype(host_dtype(argument, value, *allowed))


def numeric_dtype(argument: str, value: Any) -> np.dtype:
    dtype = jax_dtype(argument, value)
    if dtype == np.bool_:
        raise checks.BadType(f"{argument} must be a numeric dtype, got bool.")
    return dtype


def index_dtype() -> np.dtype:
    """The dtype of TensorFlow's int64 outputs, which follows JAX's x64 setting."""
    return jax.dtypes.canonicalize_dtype(np.int64)


def bounds(dtype: np.dtype) -> tuple[Any, Any]:
    """The least and the greatest value of a real dtype, infinities included."""
    if jnp.issubdtype(dtype, jnp.floating):
        return np.array(-np.inf, dtype), np.array(np.inf, dtype)
    return np.array(jnp.iinfo(dtype).min, dtype), np.array(jnp.iinfo(dtype).max, dtype)
