"""What the LSTM and the GRU share."""

from __future__ import annotations

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.sharding import left_to_xla


def check_shapes(x: jax.Array, cells: int, expected: Mapping[str, tuple[jax.Array, tuple]]) -> None:
    """`expected` gives each argument's array and shape. All have the dtype of x."""
    checks.floating("x", x)
    for argument, (array, shape) in expected.items():
        checks.same_dtype(**{"x": x, argument: array})
        checks.shape(argument, array, shape, f"for x {x.shape} and {cells} cells")


def all_widened(arrays: Any) -> Any:
    return jax.tree.map(widened, arrays)


def rounded_like(x: jax.Array, arrays: Sequence[jax.Array]) -> tuple[jax.Array, ...]:
    return tuple(y.astype(x.dtype) for y in arrays)


def plus(total: jax.Array, grad: jax.Array | None) -> jax.Array:
    """Adds the gradient of an output, which is None if that is unused."""
    return total if grad is None else total + grad


def sigmoid_slope(y: jax.Array) -> jax.Array:
    return y * (1 - y)


def tanh_slope(y: jax.Array) -> jax.Array:
    return (1 - y) * (1 + y)


def weight_gradient(x: jax.Array, h: jax.Array, grad: jax.Array) -> jax.Array:
    """The gradient of w in [x, h] @ w, summed over the leading axes."""
    leading = list(range(x.ndim - 1))
    product = functools.partial(jnp.tensordot, axes=(leading, leading))
    return jnp.concatenate([left_to_xla(jax.P(), product, part, grad) for part in (x, h)])
