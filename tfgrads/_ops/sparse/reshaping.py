"""New coordinates for the same row-major positions, which may be too large for an integer."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op, default_modes, output_tuple
from tfgrads._core.arguments import as_array, checks, freeze
from tfgrads._core.constants import at_once, is_static
from tfgrads._jax.tracing import any_traced
from tfgrads._ops._common.shapes import integers
from tfgrads._ops._common.sparse_tensor import (
    Shape,
    as_coordinates,
    as_dense_shape,
    check_inside,
    is_inside,
    is_padding,
    padding_index,
)
from tfgrads._ops.sparse.definitions import replicated, shape_array

_OUTPUTS = ("output_indices", "output_shape")


def _divided(digit: jax.Array, factor: Any, carry: jax.Array, base: Any) -> tuple[Any, Any]:
    """divmod(digit * factor + carry, base), for unsigned `digit < base` and `carry < factor`."""
    bits = jnp.iinfo(digit.dtype).bits
    is_short = is_static((factor, base)) and factor * base < 2**bits
    factor, base = (jnp.asarray(n).astype(digit.dtype) for n in (factor, base))
    if is_short:
        return jnp.divmod(digit * factor + carry, base)

    def reduced(quotient: jax.Array, rest: jax.Array) -> tuple[jax.Array, jax.Array]:
        return quotient + (rest >= base), jnp.where(rest >= base, rest - base, rest)

    def double_and_add(state: Any, bit: jax.Array) -> tuple[Any, None]:
        # Sizes fit in a signed index, so twice a remainder fits in an unsigned one.
        quotient, rest = reduced(2 * state[0], 2 * state[1])
        return reduced(quotient, rest + digit * bit), None

    factor_bits = (factor >> jnp.arange(bits - 1, dtype=digit.dtype)[::-1]) & 1
    (quotient, rest), _ = jax.lax.scan(double_and_add, (0 * digit, 0 * digit), factor_bits)
    return reduced(quotient + carry // base, rest + carry % base)


def _converted(indices: jax.Array, old: Shape, new: Shape) -> jax.Array:
    """Horner's rule for the position, with the new coordinates as its digits."""
    columns = indices.T.astype(f"uint{8 * indices.dtype.itemsize}")
    digits = [0 * columns[0]] * len(new)
    for carry, size in zip(columns, old):
        for axis in reversed(range(len(new))):
            carry, digits[axis] = _divided(digits[axis], size, carry, new[axis])
    outside = jnp.where(is_padding(indices, old)[:, None], padding_index(new), -1)
    moved = jnp.stack(digits, 1).astype(indices.dtype)
    return jnp.where(is_inside(indices, old)[:, None], moved, outside)


@jax.jit(static_argnums=(1, 2), inline=True)
@default_modes()
def _reshaped(indices: jax.Array, old: Shape, new: Shape) -> jax.Array:
    indices = as_coordinates("input_indices", indices, old)
    return replicated(_converted, indices=indices, old=old, new=new)


def _inferred(old: Shape, new_shape: Any) -> Shape:
    given = integers("new_shape", freeze("new_shape", new_shape), least=-1)
    total, known = math.prod(old), math.prod(n for n in given if n != -1)
    new = tuple(total // known if n == -1 and known != 0 else n for n in given)
    if given.count(-1) > 1 or -1 in new or math.prod(new) != total:
        raise checks.BadValue(
            f"new_shape must have the {total} elements of {old}, with at most one -1 that can be "
            f"worked out, got {given}."
        )
    return as_dense_shape("new_shape", new)


@builtin_op("SparseReshape", on_host=True, gradient="none")
def SparseReshape(
    input_indices: Any, input_shape: Any, new_shape: Any, *, name: str | None = None
) -> Any:
    """The indices of the same entries in a new shape, and that shape with its -1 worked out."""
    old = as_dense_shape("input_shape", input_shape)
    new = _inferred(old, new_shape)
    check_inside("input_indices", input_indices, old)
    indices = at_once(_reshaped, at_once(as_array, "input_indices", input_indices), old, new)
    indices = indices if any_traced(indices) else np.asarray(indices)
    return output_tuple(*_OUTPUTS)(indices, shape_array(new))
