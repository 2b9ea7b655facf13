"""Keeps what follows from constants concrete under jit, so that it can serve as a shape."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._jax import tracing

_LONGEST = 16


def computed(call: Callable[[], Any], is_kept: Callable[[Any], bool] | None = None) -> Any:
    """The results of a call on constants, now. None if the type of one of them fails `is_kept`."""
    with tracing.outside_all_transforms(), jax.transfer_guard("allow"):
        if is_kept is None or all(map(is_kept, jax.tree.leaves(jax.eval_shape(call)))):
            return call()
    return None


def are_known(values: Any) -> bool:
    return not tracing.any_traced(values) and is_static(values)


def is_static(sizes: Any) -> bool:
    return not any(map(jax.export.is_symbolic_dim, jax.tree.leaves(sizes)))


def at_once(function: Callable[..., Any], *args: Any) -> Any:
    """A call that gives concrete results for concrete arguments."""
    return computed(lambda: function(*args)) if are_known(args) else function(*args)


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
        all(not isinstance(x, tracing.Tracer) and _is_short(x) for x in values)
        and any(
            isinstance(x, Concrete) or jnp.issubdtype(x.dtype, np.signedinteger) for x in values
        )
        and tracing.is_compiling()
    )


def concrete(value: Any, dtype: Any = None) -> Any:
    """Python's numbers and NumPy's, in the dtype that JAX would give them."""
    return computed(lambda: np.asarray(jnp.asarray(value, dtype)).view(Concrete))


def sizes_from(call: Callable[[], Any]) -> Any:
    """None if the results are too large to be sizes."""
    return jax.tree.map(concrete, computed(call, _is_short))


def _is_short(x: Any) -> bool:
    return x.ndim <= 1 and isinstance(x.size, int) and x.size <= _LONGEST
