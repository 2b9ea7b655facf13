"""Broadcasting: which shapes fit together, and how a gradient returns to a smaller input."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks, registry
from tfgrads._core.arguments import freeze
from tfgrads._core.outputs import output_tuple

_Axes = output_tuple("r0", "r1")


def common_shape(**shapes: Sequence[int]) -> tuple[int, ...]:
    """The shape that all of these broadcast to."""
    try:
        return jnp.broadcast_shapes(*shapes.values())
    except ValueError:
        listed = " and ".join(f"{argument} {tuple(shape)}" for argument, shape in shapes.items())
        raise checks.BadValue(
            f"the shapes must broadcast together, each axis equal or 1, got {listed}."
        ) from None


def summed_to(grad: jax.Array, shape: Sequence[int]) -> jax.Array:
    """Sums the gradient of a broadcast result back to an input's shape, in `grad`'s dtype."""
    added = tuple(range(grad.ndim - len(shape)))
    stretched = [axis for axis, size in enumerate(shape, len(added)) if size != grad.shape[axis]]
    if not added and not stretched:
        return grad
    return jnp.squeeze(jnp.sum(grad, (*added, *stretched), grad.dtype, keepdims=True), added)


def as_shape(argument: str, value: Any) -> tuple[int, ...]:
    sizes = freeze(argument, value)
    if not isinstance(sizes, tuple):
        raise checks.BadValue(f"{argument} must be a list of sizes, got {value!r}.")
    for size in sizes:
        if not jax.export.is_symbolic_dim(size):
            checks.whole_number(f"each size in {argument}", size, 0)
    return sizes


@checks.public
def BroadcastGradientArgs(s0: Any, s1: Any, *, name: str | None = None) -> tuple[Any, Any]:
    """The axes over which to sum a gradient, for each of two shapes that were broadcast together.

    Equal shapes give no axes. Otherwise both are padded with leading ones to one rank, and each
    result lists all the axes where its shape has size 1. The shapes must be concrete. The results
    are NumPy arrays even under `jax.jit`, so they can be passed as `axis`.
    """
    shapes = as_shape("s0", s0), as_shape("s1", s1)
    rank = len(common_shape(s0=shapes[0], s1=shapes[1]))
    dtype = np.int64 if getattr(s0, "dtype", None) == np.int64 else np.int32

    def axes(shape: tuple[int, ...]) -> np.ndarray:
        padded = () if shapes[0] == shapes[1] else (1,) * (rank - len(shape)) + shape
        return np.array([axis for axis, size in enumerate(padded) if size == 1], dtype)

    return _Axes(*map(axes, shapes))


# Not through `builtin_op`, whose results are traced under jit.
registry.register_op("BroadcastGradientArgs", BroadcastGradientArgs)
registry.no_gradient("BroadcastGradientArgs")
