"""Reading rows of a table, and the transpose, as primitives that can be found in a backward pass.

Under vmap, the indices of all examples go into one call, so a shared table has one gradient.
"""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir
from jax.sharding import PartitionSpec

from tfgrads._core.tracing import has_gradient, vary_over, varying_axes


def take_rows(table: jax.Array, indices: jax.Array) -> jax.Array:
    """`table[indices]`, with NaN for an index outside the table."""
    return _take.bind(vary_over(table, varying_axes(jax.typeof(indices))), indices)


def add_rows(values: jax.Array, indices: jax.Array, rows: int, spec: Any = None) -> jax.Array:
    """A table of zeros with `values` added at `indices`; all NaN if one is outside the table.

    `spec` is the table's explicit sharding, if it has one.
    """
    values = vary_over(values, varying_axes(jax.typeof(indices)))
    return _add.bind(values, indices, rows=rows, spec=spec)


def adds_rows(equation: Any) -> bool:
    return equation.primitive is _add


def _spec(x: Any) -> PartitionSpec:
    return jax.typeof(x).sharding.spec


def _explicit(x: Any, spec: Sequence[Any]) -> Any:
    sharding = jax.typeof(x).sharding
    return sharding.update(spec=PartitionSpec(*spec)) if sharding.mesh.explicit_axes else None


def _in_range(indices: jax.Array, rows: int) -> jax.Array:
    last = min(rows - 1, jnp.iinfo(indices.dtype).max) if isinstance(rows, int) else rows - 1
    return (indices >= 0) & (indices <= last)


@jax.jit(inline=True)
def _take_rows(table: jax.Array, indices: jax.Array) -> jax.Array:
    sharding = _explicit(
        table if any(_spec(table)) else indices, (*_spec(indices), *_spec(table)[1:])
    )
    if table.shape[0] == 0:  # XLA cannot gather from nothing.
        indices = jnp.full_like(indices, 1)
        table = jnp.pad(table, [(0, 1)] + [(0, 0)] * (table.ndim - 1))
    return table.at[indices].get(mode="fill", wrap_negative_indices=False, out_sharding=sharding)


@jax.jit(inline=True, static_argnames=("rows", "spec"))
def _add_rows(values: jax.Array, indices: jax.Array, *, rows: int, spec: Any) -> jax.Array:
    if has_gradient(values) and values.dtype.itemsize < 4:  # Long sums would stall.
        return _add_rows(values.astype(jnp.float32), indices, rows=rows, spec=spec).astype(
            values.dtype
        )
    sharding = _explicit(values, spec or (None, *_spec(values)[indices.ndim :]))
    fill = jnp.where(_in_range(indices, rows).all(), 0, jnp.nan) if has_gradient(values) else 0
    shape = (rows, *values.shape[indices.ndim :])
    table = jnp.broadcast_to(jnp.asarray(fill, values.dtype), shape, out_sharding=sharding)
    return table.at[indices].add(
        values, mode="drop", wrap_negative_indices=False, out_sharding=sharding
    )


def _linear_primitive(name: str, definition: Callable[..., jax.Array], transpose: Any) -> Primitive:
    """A primitive of (array, indices) that is linear in the array."""

    def abstract_eval(*types: Any, **params: Any) -> Any:
        return jax.make_jaxpr(functools.partial(definition, **params))(*types).out_avals[0]

    def batch(args: Sequence[Any], dims: Sequence[Any], **params: Any) -> tuple[jax.Array, int]:
        if primitive is _take and dims[0] is None:
            return _take.bind(*args), dims[1]
        return jax.vmap(functools.partial(definition, **params), tuple(dims))(*args), 0

    primitive = Primitive(name)
    primitive.def_impl(definition)
    primitive.def_abstract_eval(abstract_eval)
    mlir.register_lowering(primitive, mlir.lower_fun(definition, multiple_results=False))
    ad.defjvp(
        primitive,
        lambda tangent, _, indices, **params: primitive.bind(tangent, indices, **params),
        None,
    )
    ad.primitive_transposes[primitive] = lambda grad, x, indices, **_: [
        None if type(grad) is ad.Zero else transpose(grad, indices, x.aval),
        None,
    ]
    batching.primitive_batchers[primitive] = batch
    return primitive


_take = _linear_primitive(
    "tfgrads_take_rows",
    _take_rows,
    lambda grad, indices, table: add_rows(grad, indices, table.shape[0], table.sharding.spec),
)
_add = _linear_primitive(
    "tfgrads_add_rows", _add_rows, lambda grad, indices, _: take_rows(grad, indices)
)
