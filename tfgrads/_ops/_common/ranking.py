"""Positions in order of rank. Ties go to the lower position, and NaN is the largest value.

XLA sorts on one CPU core, and calls a function for each comparison, unless it has a single array
of integers. So a long row is sorted by its digits. In shorter ones, floats go to the top-k kernel,
and integers take their positions with them.
"""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._jax.calls import as_one_step
from tfgrads._ops._common.scalar_loops import is_long, radix_order, scalar_form

_LEAST_ROW = 128  # For one pick from a shorter row, the kernel's set-up costs more than XLA's scan.


def largest_by_kernel(instruction_set: str, x: jax.Array, k: int) -> jax.Array:
    """The positions of the `k` largest entries along the last axis. It is for use in forms."""
    types = [jax.ShapeDtypeStruct((*x.shape[:-1], k), dtype) for dtype in (x.dtype, np.int32)]
    keys = jnp.where(x == 0, 0, x)  # The kernel ranks 0 above -0.
    return _native.call(instruction_set, "top_k", types, [keys], _native.rows_of(x) | {"k": k})[1]


def _along(axis: int, function: Callable[[jax.Array], jax.Array], x: jax.Array) -> jax.Array:
    return jnp.moveaxis(function(jnp.moveaxis(x, axis, -1)), -1, axis)


def _unsigned_keys(x: jax.Array) -> jax.Array:
    """Integers in the order of these numbers."""
    is_float = jnp.issubdtype(x.dtype, jnp.floating)
    if x.dtype.itemsize < 4:
        x = x.astype(np.float32 if is_float else np.int32)
    unsigned = np.dtype(f"u{x.dtype.itemsize}").type
    sign = unsigned(1 << 8 * x.dtype.itemsize - 1)
    if not is_float:
        return x if x.dtype.kind == "u" else x.view(unsigned) ^ sign
    bits = x.view(unsigned)
    keys = jnp.where(x == 0, sign, jnp.where(bits < sign, bits | sign, ~bits))
    return jnp.where(jnp.isnan(x), ~unsigned(0), keys)


def _ordering_forms(axis: int, descending: bool, finish: Callable[..., Any]) -> list[Form]:
    """`finish` takes the array and the order of its entries."""

    def by_digits(x: jax.Array) -> Any:
        def order(keys: jax.Array) -> jax.Array:
            return jax.lax.map(radix_order, keys.reshape(-1, keys.shape[-1])).reshape(keys.shape)

        keys = _unsigned_keys(x)
        return finish(x, _along(axis, order, ~keys if descending else keys))

    def has_long_rows(x: jax.Array) -> bool:
        is_real = x.dtype.kind != "c" and isinstance(x.size, int)
        return is_real and x.size > 0 and is_long(x.shape[axis])

    def by_kernel(instruction_set: str, x: jax.Array) -> Any:
        def order(x: jax.Array) -> jax.Array:
            if descending:
                return largest_by_kernel(instruction_set, x, x.shape[-1])
            backwards = largest_by_kernel(instruction_set, jnp.flip(x, -1), x.shape[-1])
            return x.shape[-1] - 1 - jnp.flip(backwards, -1)

        return finish(x, _along(axis, order, x))

    def by_packing(x: jax.Array) -> Any:
        keys = x.astype(np.int64) - (2**31 if x.dtype == np.uint32 else 0)
        packed = (~keys if descending else keys) << 32 | jax.lax.broadcasted_iota(
            np.int64, x.shape, axis
        )
        return finish(x, jax.lax.sort(packed, axis, is_stable=False).astype(np.int32))

    def is_short_integer(x: jax.Array) -> bool:
        return x.dtype.kind in "iu" and x.dtype.itemsize <= 4

    least = _native.LEAST_SIZE
    return [
        scalar_form("radix", by_digits, has_long_rows),
        *_native.forms_around_kernels(by_kernel, least),
        Form("packed", [CPU], by_packing, is_short_integer, least_size=least, needs_x64=True),
    ]


def stable_order(x: jax.Array, axis: int = -1, descending: bool = False) -> jax.Array:
    """`jnp.argsort`, as int32."""
    axis %= x.ndim

    def reference(x: jax.Array) -> jax.Array:
        return jnp.argsort(x, axis, descending=descending).astype(np.int32)

    forms = _ordering_forms(axis, descending, lambda _, order: order)
    return in_best_form(reference, jax.lax.stop_gradient(x), forms=forms)


def _taken(x: jax.Array, order: jax.Array, axis: int) -> jax.Array:
    return jnp.take_along_axis(
        x, order, axis, mode="promise_in_bounds", wrap_negative_indices=False
    )


def in_order(x: jax.Array, axis: int, descending: bool) -> jax.Array:
    """`jnp.sort`, in which ties keep their order in both directions, and so their gradients."""

    def reference(x: jax.Array) -> jax.Array:
        return jnp.sort(jnp.flip(x, axis) if descending else x, axis, descending=descending)

    @jax.custom_jvp
    def sort(x: jax.Array) -> jax.Array:
        forms = _ordering_forms(axis, descending, lambda x, order: _taken(x, order, axis))
        return in_best_form(reference, x, forms=forms)

    @sort.defjvp
    def _(inputs: Any, tangents: Any) -> Any:
        order = stable_order(inputs[0], axis, descending)
        # As one step, vmap batches it along the same axis as `sort`, which JAX takes for granted.
        values = as_one_step("Sort", functools.partial(_taken, axis=axis), inputs[0], order)
        return values, _taken(tangents[0], order, axis)

    return sort(x)


def first_extreme(x: jax.Array, axis: int, is_largest: bool) -> jax.Array:
    """`jnp.argmax` or `jnp.argmin`, as int32. For both, NaN wins."""
    length = x.shape[axis]

    def reference(x: jax.Array) -> jax.Array:
        return (jnp.argmax if is_largest else jnp.argmin)(x, axis).astype(np.int32)

    def by_kernel(instruction_set: str, x: jax.Array) -> jax.Array:
        return largest_by_kernel(instruction_set, x if is_largest else -x, 1)[..., 0]

    def by_minimum(x: jax.Array) -> jax.Array:
        """XLA fills its vectors in a plain reduction of floats, and not in one of pairs."""
        extreme = (jnp.max if is_largest else jnp.min)(x, axis, keepdims=True)
        places = jax.lax.broadcasted_iota(np.float32, x.shape, axis)
        marks = jnp.where(jnp.isnan(x), places - length, jnp.where(x == extreme, places, length))
        return marks.min(axis).astype(np.int32) % length

    forms = []
    if isinstance(length, int) and axis == x.ndim - 1 and length >= _LEAST_ROW:
        forms = _native.forms_around_kernels(by_kernel, 2 * _LEAST_ROW)
    elif isinstance(length, int) and axis < x.ndim - 1 and length < 2**24:
        forms = [Form("minimum", [CPU], by_minimum, _native.serves, least_size=2**14)]
    return in_best_form(reference, x, forms=forms)
