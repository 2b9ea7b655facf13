"""Explicit sharding, where JAX cannot work out a result's by itself."""

from collections.abc import Callable, Sequence
from typing import Any

import jax


def sharded_like(x: jax.Array, other: jax.Array) -> jax.Array:
    """`x` with the explicit sharding of an array of its rank, as selects and updates demand."""
    sharding = jax.typeof(other).sharding
    return jax.sharding.reshard(x, sharding) if sharding.mesh.explicit_axes else x


def regrouped(x: jax.Array, start: int, stop: int, sizes: Sequence[int]) -> jax.Array:
    """Reshapes the axes from `start` to before `stop`. The others keep their explicit sharding."""
    sharding = jax.typeof(x).sharding
    spec = (*sharding.spec[:start], *[None] * len(sizes), *sharding.spec[stop:])
    kept = sharding.update(spec=jax.P(*spec)) if any(sharding.spec) else None
    return jax.lax.reshape(x, (*x.shape[:start], *sizes, *x.shape[stop:]), out_sharding=kept)


def left_to_xla(spec: Sequence[Any], function: Callable[..., jax.Array], *args: Any) -> jax.Array:
    """`function(*args)`, sharded as `spec` says. The compiler lays out the steps within."""
    meshes = [jax.typeof(x).sharding.mesh for x in args]
    if explicit := [mesh for mesh in meshes if mesh.explicit_axes]:
        sharding, axes = jax.NamedSharding(explicit[0], jax.P(*spec)), explicit[0].explicit_axes
        function = jax.sharding.auto_axes(function, axes=axes, out_sharding=sharding)
    return function(*args)
