"""Makes whatever reads one of two gradients wait for both, at no cost.

A filter that is updated in place is copied first, unless XLA can prove that the input's gradient
has read it by then. Its own barrier does not serve, since that is gone before it decides.
"""

from collections.abc import Callable, Sequence
from typing import Any

import jax
from jax.extend.core import Primitive, primitives
from jax.interpreters import ad, batching, mlir, partial_eval


def together(a: jax.Array, b: jax.Array, on_cpu: Callable[..., Sequence[jax.Array]]) -> list[Any]:
    """Returns a and b, through `on_cpu` on that platform. So does the transpose."""
    return _together.bind(a, b, on_cpu=on_cpu)


def _transpose(grads: Sequence[Any], *_: Any, on_cpu: Any) -> Sequence[Any]:
    has_zero = any(type(grad) is ad.Zero for grad in grads)
    return grads if has_zero else _together.bind(*grads, on_cpu=on_cpu)


def _without_dead(is_used: list[bool], *rest: Any) -> tuple[list[bool], Any]:
    """A gradient that nobody wants must not be computed for the sake of the other."""
    equation = rest[-1]  # Newer versions of JAX pass more before it.
    if all(is_used) or not any(is_used):
        return is_used, equation if any(is_used) else None
    i = is_used.index(True)
    ends = dict(invars=[equation.invars[i]], outvars=[equation.outvars[i]])
    return is_used, equation.replace(primitive=primitives.copy_p, params={}, **ends)


_together = Primitive("tfgrads_together")
_together.multiple_results = True
_together.def_impl(lambda *arrays, on_cpu: arrays)
_together.def_abstract_eval(lambda *types, on_cpu: types)
mlir.register_lowering(_together, lambda _, *values, on_cpu: values)
mlir.register_lowering(
    _together,
    mlir.lower_fun(lambda *arrays, on_cpu: on_cpu(*arrays), multiple_results=True),
    platform="cpu",
)
ad.primitive_jvps[_together] = lambda args, tangents, on_cpu: (list(args), list(tangents))
ad.primitive_transposes[_together] = _transpose
batching.fancy_primitive_batchers[_together] = lambda _, args, dims, on_cpu: (args, dims)
partial_eval.dce_rules[_together] = _without_dead
