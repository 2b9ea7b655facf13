"""An identity that explains why reverse mode fails, before JAX finds that out in its own words."""

from typing import Any

import jax

from tfgrads._jax.primitives import identity
from tfgrads._jax.tracing import has_gradient


def forward_only(values: Any, message: str) -> Any:
    """Returns the pytree. Backpropagating through it raises a ValueError with `message`."""

    @jax.custom_jvp
    def marked(x: jax.Array) -> jax.Array:
        return x

    marked.defjvp(lambda xs, ts: (marked(*xs), _marker.bind(*ts, message=message)[0]))
    return jax.tree.map(lambda x: marked(x) if has_gradient(x) else x, values)


def _refuse(*_: Any, message: str) -> None:
    raise ValueError(message)


_marker: Any = identity(
    "tfgrads_forward_only",
    jvp=lambda xs, ts, **params: (_marker.bind(*xs, **params), _marker.bind(*ts, **params)),
    transpose=_refuse,
    batch=lambda _, xs, dims, **params: (_marker.bind(*xs, **params), dims),
)
