"""Shows an op to JAX's strict modes, `debug_nans` and `checkify`.

What is computed here is never used, so XLA drops it.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._jax.tracing import has_gradient

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")


@contextlib.contextmanager
def default_modes() -> Iterator[None]:
    """Our formulas mix dtypes and ranks on purpose, and hold NaN in branches that are not taken."""
    with (
        jax.numpy_dtype_promotion("standard"),
        jax.numpy_rank_promotion("allow"),
        jax.debug_nans(False),
        jax.debug_infs(False),
    ):
        yield


def show_nans(results: Any) -> None:
    """Lets the checks for NaN see these arrays."""
    for y in jax.tree.leaves(results):
        if isinstance(y, jax.Array) and has_gradient(y):
            jax.lax.mul(y, np.ones((), y.dtype))


def show_indices(indices: jax.Array, size: int) -> None:
    """Lets `checkify` see that these index an axis of this size."""
    # The mesh decides and not the spec, since vmap hides a sharded axis.
    sharding = jax.typeof(indices).sharding
    out_sharding = sharding if sharding.mesh.explicit_axes else None
    if size != 0:
        axis = jnp.zeros(size, bool)
        axis.at[indices].get(mode="fill", wrap_negative_indices=False, out_sharding=out_sharding)


def one_step(formula: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """For a formula that is not an op: the modes apply to its results, and not within it."""

    @functools.wraps(formula)
    def run(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        with default_modes():
            results = formula(*args, **kwargs)
        show_nans(results)
        return results

    return run
