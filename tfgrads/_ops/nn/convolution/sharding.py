"""Explicit sharding for the convolutions, whose results JAX cannot always place by itself."""

import math
from collections.abc import Sequence
from typing import Any

import jax
from jax.sharding import NamedSharding, PartitionSpec

from tfgrads._jax.tracing import spec_of
from tfgrads._ops._common.windows import Layout
from tfgrads._ops.nn.convolution.shapes import Shape


def result_sharding(
    shape: Shape, spec: Sequence[Any], *operands: jax.Array
) -> NamedSharding | None:
    """The result's sharding: each entry of `spec` that divides its axis and is not yet taken."""
    split = split_arrays(*operands)
    if not split:
        return None
    mesh = jax.typeof(split[0]).sharding.mesh
    entries: list[Any] = []
    taken: set[str] = set()
    for size, entry in zip(shape, spec, strict=True):
        axes = (entry,) if isinstance(entry, str) else entry or ()
        fits = taken.isdisjoint(axes) and size % math.prod(mesh.shape[a] for a in axes) == 0
        entries.append(entry if fits else None)
        taken.update(axes if fits else ())
    return NamedSharding(mesh, PartitionSpec(*entries))


def split_only_on(x: jax.Array, leading: int) -> jax.Array:
    """Gathers all but so many leading axes, so that the others can be reshaped and sliced."""
    if not any(spec_of(x)[leading:]):
        return x
    return jax.sharding.reshard(x, result_sharding(x.shape[:leading], spec_of(x)[:leading], x))


def split_arrays(*arrays: jax.Array) -> list[jax.Array]:
    """Those of the arrays that are split over an explicit mesh axis."""
    return [x for x in arrays if any(spec_of(x))]


def mesh_axes(*arrays: jax.Array) -> set[str]:
    """The mesh axes over which XLA may have to partition an operation on these arrays."""
    axes: set[str] = set()
    for x in arrays:
        mesh = jax.typeof(x).sharding.mesh
        unknown = (*mesh.auto_axes, *(mesh.explicit_axes if any(spec_of(x)) else ()))
        axes.update(axis for axis in unknown if mesh.shape[axis] > 1)
    return axes


def with_whole_images(layout: Layout, x: jax.Array) -> jax.Array:
    """Gathers the spatial axes, and leaves the batch and the channels as they are."""
    spec, whole = spec_of(x), [None] * layout.spatial_rank
    mesh = jax.typeof(x).sharding.mesh
    if any(layout.spatial(spec)):
        kept = PartitionSpec(*layout.join(spec[0], whole, spec[layout.channel_axis]))
        x = jax.sharding.reshard(x, NamedSharding(mesh, kept))
    if mesh.auto_axes:
        free = PartitionSpec.UNCONSTRAINED
        loose = PartitionSpec(*layout.join(free, whole, free))
        x = jax.lax.with_sharding_constraint(x, NamedSharding(mesh, loose))
    return x
