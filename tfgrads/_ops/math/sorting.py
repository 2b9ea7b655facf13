"""Sorting along an axis. Equal entries keep their order in both directions, and NaN is largest."""

from __future__ import annotations

import jax

from tfgrads._core import dispatched
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common import ranking

_sort = jax.jit(ranking.in_order, static_argnums=(1, 2))
_order = jax.jit(ranking.stable_order, static_argnums=(1, 2))


def _checked(values: TensorLike, axis: int, direction: str) -> tuple[jax.Array, int, bool]:
    x, order = as_array("values", values), freeze("direction", direction)
    checks.real("values", x)
    checks.one_of("direction", order, ("ASCENDING", "DESCENDING"))
    return x, checks.axis("axis", freeze("axis", axis), x.ndim), order == "DESCENDING"


@dispatched("values")
@checks.public
def sort(
    values: TensorLike, axis: int = -1, direction: str = "ASCENDING", name: str | None = None
) -> jax.Array:
    """Sorts along an axis. Ties keep their order, and NaN is the largest value.

    Args:
        values: Real numbers with one axis or more.
        axis: The concrete axis to sort along.
        direction: "ASCENDING" or "DESCENDING".

    Returns:
        An array like `values`.
    """
    return _sort(*_checked(values, axis, direction))


@dispatched("values")
@checks.public
def argsort(
    values: TensorLike,
    axis: int = -1,
    direction: str = "ASCENDING",
    stable: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The positions that `sort` takes its entries from.

    Args:
        values: Real numbers with one axis or more.
        axis: The concrete axis to sort along.
        direction: "ASCENDING" or "DESCENDING".
        stable: It is ignored, since ties always keep their order.

    Returns:
        int32 positions, in the shape of `values`.
    """
    checks.flags(stable=stable)
    return _order(*_checked(values, axis, direction))
