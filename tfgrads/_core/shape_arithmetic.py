"""Keeps arithmetic on shapes concrete under jit, so that its results can serve as shapes."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import tracing

_LONGEST = 16


class Concrete(np.ndarray):
    """Python's operators on a JAX array would be traced. This also does what only that could."""

    weak_type = False

    @property
    def at(self) -> Any:
        return jnp.asarray(self).at

    def __getitem__(self, index: Any) -> Any:
        return jnp.asarray(self)[index] if tracing.any_traced(index) else super().__getitem__(index)


def are_sizes(values: Sequence[Any]) -> bool:
    """Whether, under jit, these are a few concrete integers or what was computed from some."""
    return (
        all(not isinstance(x, jax.core.Tracer) and _is_short(x) for x in values)
        and any(
            isinstance(x, Concrete) or jnp.issubdtype(x.dtype, np.signedinteger) for x in values
        )
        and tracing.is_compiling()
    )


def concrete(value: Any, dtype: Any = None) -> Any:
    """Python's numbers and NumPy's, in the dtype that JAX would give them."""
    with tracing.outside_all_transforms(), jax.transfer_guard("allow"):
        return np.asarray(jnp.asarray(value, dtype)).view(Concrete)


def computed(call: Callable[[], Any]) -> Any:
    """None if the results are too large to be sizes."""
    with tracing.outside_all_transforms(), jax.transfer_guard("allow"):
        if all(map(_is_short, jax.tree.leaves(jax.eval_shape(call)))):
            return jax.tree.map(concrete, call())
    return None


def _is_short(x: Any) -> bool:
    return x.ndim <= 1 and isinstance(x.size, int) and x.size <= _LONGEST
