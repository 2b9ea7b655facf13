"""Arrays from Python's values, in the dtypes that TensorFlow would give them."""

from __future__ import annotations

import contextlib
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze, limits, shape_of
from tfgrads._jax import tracing
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.shapes import integers


def _typed(value: Any, dtype: Any) -> jax.Array:
    wanted = None if dtype is None else jax_dtype("dtype", dtype)
    leaves = jax.tree.leaves(value)
    if any(hasattr(leaf, "dtype") for leaf in leaves):
        x = as_array("value", value, wanted)
        return x.astype(x.dtype)  # Never weakly typed.
    kinds = [kind for kind in (complex, float) if any(isinstance(x, kind) for x in leaves)]
    if wanted is not None and kinds and not jnp.issubdtype(wanted, jnp.inexact):
        raise checks.BadType(f"value must hold no floats for dtype {wanted}, got {value!r:.80}.")
    if wanted is None and (kinds or not leaves):
        wanted = jax_dtype("dtype", np.complex128 if complex in kinds else np.float32)
    elif wanted is None and any(type(x) is int for x in leaves):
        is_long = any(isinstance(x, int) and not -(2**31) <= x < 2**31 for x in leaves)
        wanted = jax_dtype("dtype", np.int64 if is_long else np.int32)
    return as_array("value", value, wanted)


def _constant(value: Any, dtype: Any, shape: Any, repeats_last: bool) -> jax.Array:
    is_traced = tracing.any_traced(value)
    with contextlib.nullcontext() if is_traced else tracing.outside_all_transforms():
        x = _typed(value, dtype)
        sizes = x.shape if shape is None else integers("shape", freeze("shape", shape), least=0)
        size = math.prod(sizes)
        limits.check("the size of shape", [size, *sizes], limits.ELEMENTS)
        if x.size == size:
            return x.reshape(sizes)
        if x.size != 1 and not (repeats_last and 0 < x.size < size):
            raise checks.BadValue(
                f"value must have 1 or {size} elements to fill shape, got {x.size}."
            )
    if x.size == 1:  # This may be large, so under jit it is left to the program.
        return jnp.broadcast_to(x.reshape(()), sizes)
    return jnp.pad(x.ravel(), (0, size - x.size), "edge").reshape(sizes)


@checks.public
def constant(
    value: TensorLike, dtype: Any = None, shape: Any = None, name: str | None = "Const"
) -> jax.Array:
    """An array of `value`. It stays concrete under jit, and so can serve as a shape or an axis.

    Args:
        value: A number, an array, or nested lists. Python's floats and ints get 32 bits.
        dtype: The result's dtype.
        shape: `value` is reshaped to it, or fills it if it has one element.

    Returns:
        An array that is concrete even under `jax.jit`.
    """
    return _constant(value, dtype, shape, repeats_last=False)


@checks.public
def constant_v1(
    value: TensorLike,
    dtype: Any = None,
    shape: Any = None,
    name: str | None = "Const",
    verify_shape: bool = False,
) -> jax.Array:
    """As `constant`, but the last element fills what is left of `shape`, unless `verify_shape`."""
    x = _constant(value, dtype, shape, repeats_last=True)
    if verify_shape and shape_of(value) != x.shape:
        raise checks.BadType(f"value must have shape {x.shape}, got {shape_of(value)}.")
    return x
