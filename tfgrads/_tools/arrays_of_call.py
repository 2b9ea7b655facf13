"""Splits a call's arguments into the arrays to trace and everything else."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import check_fits
from tfgrads._core.tracing import replaced


def split_arrays(
    tree: Any, numbers: bool
) -> tuple[list[jax.Array], Callable[[Sequence[Any]], Any]]:
    """Returns the arrays in `tree`, and a function that puts others in their places.

    `numbers` says whether Python numbers count as arrays.
    """
    kinds = (jax.Array, np.ndarray, np.generic, *((int, float, complex) if numbers else ()))
    leaves, structure = jax.tree.flatten(tree)
    positions = [i for i, leaf in enumerate(leaves) if isinstance(leaf, kinds)]
    others = replaced(leaves, positions, [None] * len(positions))
    for i in positions:
        check_fits("each argument", leaves[i])
    arrays = [jnp.asarray(leaves[i]) for i in positions]
    return arrays, lambda arrays: jax.tree.unflatten(structure, replaced(others, positions, arrays))
