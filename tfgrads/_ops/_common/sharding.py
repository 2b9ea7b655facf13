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


def left_to_xla(specs: Any, function: Callable[..., Any], *args: Any) -> Any:
    """`function(*args)`, sharded as `specs` says. The compiler lays out the steps within.

    `specs` is one `PartitionSpec` for all results, or a tree of them like the results.
    """
    meshes = [jax.typeof(x).sharding.mesh for x in jax.tree.leaves(args)]
    if explicit := [mesh for mesh in meshes if mesh.explicit_axes]:
        mesh = explicit[0]
        shardings = jax.tree.map(lambda spec: jax.NamedSharding(mesh, spec), specs)
        function = jax.sharding.auto_axes(function, axes=mesh.explicit_axes, out_sharding=shardings)
    return function(*args)
