"""Steps that keep a quick form right, and keep a compiler from undoing it."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._forms.choice import in_best_form
from tfgrads._forms.form import CPU, GPU, TPU, Form


def anew(x: jax.Array) -> jax.Array:
    """x, for a backward pass that should repeat arithmetic of which a chip would keep a copy."""
    form = Form("recompute", [GPU, TPU], jax.lax.optimization_barrier)
    return in_best_form(lambda x: x, x, forms=[form])


def after(first: jax.Array, x: jax.Array) -> jax.Array:
    """x, for a step that a CPU must not start until `first` is done. It ignores XLA's barrier."""

    def waiting(first: jax.Array, x: jax.Array) -> jax.Array:
        entry = first[(0,) * first.ndim]
        return jnp.where((entry == entry) | (entry != entry), x, 0)

    form = Form("waiting", [CPU], waiting, lambda first, _: 0 not in first.shape)
    return in_best_form(lambda _, x: x, jax.lax.stop_gradient(first), x, forms=[form], op="")


def guarded(is_safe: jax.Array, quick: Any, careful: Callable[..., Any], *arrays: Any) -> Any:
    """`quick` if all of `is_safe` holds, and otherwise `careful(*arrays)`. It is for use in forms.

    The arrays are written to memory, so pass them as they came rather than widened.
    """
    return quick_if(is_safe, lambda *_: quick, careful, *arrays)


def mended(
    is_safe: jax.Array, quick: jax.Array, careful: Callable[..., jax.Array], *arrays: Any
) -> jax.Array:
    """`guarded`, but the safe entries keep their quick values, whatever their neighbours are."""

    def the_rest(is_safe: jax.Array, quick: jax.Array, *arrays: Any) -> jax.Array:
        return jnp.where(is_safe, quick, careful(*arrays))

    return guarded(is_safe, quick, the_rest, is_safe, quick, *arrays)


def quick_if(
    is_safe: jax.Array, quick: Callable[..., Any], careful: Callable[..., Any], *arrays: Any
) -> Any:
    """`guarded`, where it is known beforehand whether the quick way is safe."""
    return jax.lax.cond(_in_every_example(jnp.all(is_safe)), quick, careful, *arrays)


@jax.custom_batching.custom_vmap
def _in_every_example(holds: jax.Array) -> jax.Array:
    """With one answer for the whole of a vmap, a `cond` need not run both branches."""
    return holds


_in_every_example.def_vmap(lambda _size, _mapped, holds: (_in_every_example(holds.all()), False))
