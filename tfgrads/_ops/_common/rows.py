"""Reading rows of a table, and the transpose, as primitives that can be found in a backward pass.

Under vmap, the indices of all examples go into one call, so a shared table has one gradient.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import PartitionSpec

from tfgrads._core import default_modes
from tfgrads._core.debugging import show_indices
from tfgrads._forms import GPU, TPU, Form, guarded, in_best_form
from tfgrads._jax.calls import with_transpose
from tfgrads._jax.primitives import Primitive, primitive
from tfgrads._jax.tracing import has_gradient, spec_of, vary_over, varying_axes


def take_rows(table: jax.Array, indices: jax.Array) -> jax.Array:
    """`table[indices]`, with NaN for an index outside the table."""
    show_indices(indices, table.shape[0])
    return _take.bind(vary_over(table, varying_axes(jax.typeof(indices))), indices)[0]


def add_rows(values: jax.Array, indices: jax.Array, rows: int, spec: Any = None) -> jax.Array:
    """A table of zeros with `values` added at `indices`; all NaN if one outside it is not 0.

    `spec` is the table's explicit sharding, if it has one.
    """
    values = vary_over(values, varying_axes(jax.typeof(indices)))
    return _add.bind(values, indices, rows=rows, spec=spec)[0]


def nan_if_lost(values: jax.Array, is_inside: jax.Array) -> jax.Array:
    """A scalar: NaN if a value other than 0 has a bad index, and otherwise 0.

    It reads the values only if an index is bad. It counts as linear in them, with no gradient.
    """

    def look(values: jax.Array, is_inside: jax.Array) -> jax.Array:
        return (~is_inside & (values != 0).any(range(is_inside.ndim, values.ndim))).any()

    def fill(values: jax.Array, is_inside: jax.Array) -> jax.Array:
        axes = varying_axes(jax.typeof(values)) | varying_axes(jax.typeof(is_inside))
        no = vary_over(jnp.zeros((), bool), axes)
        is_lost = guarded(is_inside, no, look, jax.lax.stop_gradient(values), is_inside)
        return jnp.where(is_lost, jnp.nan, 0).astype(values.dtype)

    return with_transpose("nan_if_lost", fill, values, is_inside, linear_in=[0], twin=fill)


def scattered(table: jax.Array, rows: Any, values: Any, how: str, **options: Any) -> jax.Array:
    """`table.at[rows]` with one of its methods applied. A row outside the table is dropped."""
    return getattr(table.at[rows], how)(values, mode="drop", wrap_negative_indices=False, **options)


def adds_rows(equation: Any) -> bool:
    return equation.primitive is _add


def _explicit(x: Any, spec: Sequence[Any]) -> Any:
    sharding = jax.typeof(x).sharding
    return sharding.update(spec=PartitionSpec(*spec)) if sharding.mesh.explicit_axes else None


def _in_range(indices: jax.Array, rows: int) -> jax.Array:
    last = min(rows - 1, jnp.iinfo(indices.dtype).max) if isinstance(rows, int) else rows - 1
    return (indices >= 0) & (indices <= last)


@jax.jit(inline=True)
def _take_rows(table: jax.Array, indices: jax.Array) -> jax.Array:
    sharding = _explicit(
        table if any(spec_of(table)) else indices, (*spec_of(indices), *spec_of(table)[1:])
    )
    if table.shape[0] == 0:  # XLA cannot gather from nothing.
        indices = jnp.full_like(indices, 1)
        table = jnp.pad(table, [(0, 1)] + [(0, 0)] * (table.ndim - 1))
    table = jnp.asarray(table)  # With jit disabled it may be a NumPy array.
    return table.at[indices].get(mode="fill", wrap_negative_indices=False, out_sharding=sharding)


@jax.jit(inline=True, static_argnames=("rows", "spec"))
def _add_rows(values: jax.Array, indices: jax.Array, *, rows: int, spec: Any) -> jax.Array:
    if not has_gradient(values) or values.dtype.itemsize >= 4:
        return _scatter(values, indices, rows=rows, spec=spec)
    return add_rows_as(values.dtype, values, indices, rows, spec)


def add_rows_as(
    dtype: Any, values: jax.Array, indices: jax.Array, rows: int, spec: Any = None
) -> jax.Array:
    """`add_rows` in float32 or better, since long sums would stall, and then rounded to `dtype`."""

    def in_whole_table(values: jax.Array, indices: jax.Array) -> jax.Array:
        wide = values.astype(jnp.promote_types(values.dtype, jnp.float32))
        return _scatter(wide, indices, rows=rows, spec=spec).astype(dtype)

    def compactly(values: jax.Array, indices: jax.Array) -> jax.Array:
        """Sums each row's values at the first of them, so that the table need not be widened."""
        values = values.reshape(indices.size, *values.shape[indices.ndim :])
        places, indices = jnp.arange(indices.size, dtype=jnp.int32), indices.ravel()
        first = scattered(jnp.full(rows, indices.size, jnp.int32), indices, places, "min")
        slots = jnp.where(_in_range(indices, rows), first.at[indices].get(mode="clip"), places)
        wide = values.astype(jnp.promote_types(values.dtype, jnp.float32))
        sums = jnp.zeros_like(wide).at[slots].add(wide)
        return _scatter(sums.astype(dtype), indices, rows=rows, spec=None)

    def saves_bytes(values: jax.Array, indices: jax.Array) -> bool:
        is_static = isinstance(rows * values.size, int)
        is_sparse = is_static and 0 < 2 * indices.size <= rows and values.size > indices.size
        return is_sparse and jnp.dtype(dtype).itemsize < 4

    form = Form("compact", [GPU, TPU], compactly, saves_bytes)
    return in_best_form(in_whole_table, values, indices, forms=[form])


def _scatter(values: jax.Array, indices: jax.Array, *, rows: int, spec: Any) -> jax.Array:
    sharding = _explicit(values, spec or (None, *spec_of(values)[indices.ndim :]))
    fill = nan_if_lost(values, _in_range(indices, rows)) if has_gradient(values) else 0
    shape = (rows, *values.shape[indices.ndim :])
    table = jnp.broadcast_to(jnp.asarray(fill, values.dtype), shape, out_sharding=sharding)
    return scattered(table, indices, values, "add", out_sharding=sharding)


def _linear_primitive(name: str, definition: Callable[..., jax.Array], transpose: Any) -> Primitive:
    """A primitive of (array, indices) that is linear in the array."""

    @default_modes()
    def run(*arrays: jax.Array, **params: Any) -> list[jax.Array]:
        return [definition(*arrays, **params)]

    def jvp(arrays: Sequence[Any], tangents: Sequence[Any], **params: Any) -> Any:
        return made.bind(*arrays, **params), made.bind(tangents[0], arrays[1], **params)

    def batch(axis: Any, arrays: Sequence[Any], dims: Sequence[Any], **params: Any) -> Any:
        if dims[0] is None and (made is _take or dims[1] is None):
            return made.bind(*arrays, **params), [dims[1]]
        return jax.vmap(functools.partial(run, **params), tuple(dims))(*arrays), [0]

    made = primitive(
        name,
        run,
        lambda *types, **params: jax.make_jaxpr(functools.partial(run, **params))(*types).out_avals,
        jvp=jvp,
        transpose=lambda grads, arrays, _, **params: [transpose(grads[0], arrays[1], arrays[0])],
        batch=batch,
    )
    return made


_take = _linear_primitive(
    "tfgrads_take_rows",
    _take_rows,
    lambda grad, indices, table: add_rows(grad, indices, table.shape[0], table.sharding.spec),
)
_add = _linear_primitive(
    "tfgrads_add_rows", _add_rows, lambda grad, indices, _: take_rows(grad, indices)
)
