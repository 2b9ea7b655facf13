"""Sorting along an axis. Equal entries keep their order in both directions, and NaN is largest."""

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze


def _checked(values: TensorLike, axis: int, direction: str) -> tuple[jax.Array, int, bool]:
    x, order = as_array("values", values), freeze("direction", direction)
    checks.real("values", x)
    checks.one_of("direction", order, ("ASCENDING", "DESCENDING"))
    return x, checks.axis("axis", freeze("axis", axis), x.ndim), order == "DESCENDING"


@checks.public
def sort(
    values: TensorLike, axis: int = -1, direction: str = "ASCENDING", name: str | None = None
) -> jax.Array:
    """Sorts along an axis, "ASCENDING" or "DESCENDING". Ties keep their order; NaN is largest."""
    x, axis, descending = _checked(values, axis, direction)
    # JAX descends by reversing the result, which would reverse the ties and so their gradients.
    return jnp.sort(jnp.flip(x, axis) if descending else x, axis, descending=descending)


@checks.public
def argsort(
    values: TensorLike,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The int32 positions that `sort` takes its entries from. It is always stable."""
    x, axis, descending = _checked(values, axis, direction)
    checks.flags(stable=stable)
    return jnp.argsort(x, axis, descending=descending).astype(np.int32)
