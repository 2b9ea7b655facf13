"""An identity that explains why reverse mode fails, before JAX finds that out in its own words."""

from typing import Any

import jax
from jax.extend.core import Primitive
from jax.interpreters import ad, batching, mlir

from tfgrads._core.tracing import has_gradient


def forward_only(values: Any, message: str) -> Any:
    """Returns the pytree. Backpropagating through it raises a ValueError with `message`."""

    @jax.custom_jvp
    def identity(x: jax.Array) -> jax.Array:
        return x

    identity.defjvp(lambda xs, ts: (identity(*xs), _marker.bind(*ts, message=message)))
    return jax.tree.map(lambda x: identity(x) if has_gradient(x) else x, values)


def _transpose(grad: Any, x: Any, *, message: str) -> list[Any]:
    if isinstance(grad, ad.Zero):
        return [None]
    raise ValueError(message)


_marker = Primitive("tfgrads_forward_only")
_marker.def_impl(lambda x, message: x)
_marker.def_abstract_eval(lambda x, message: x)
mlir.register_lowering(_marker, lambda context, x, message: [x])
ad.deflinear2(_marker, _transpose)
batching.defvectorized(_marker)
