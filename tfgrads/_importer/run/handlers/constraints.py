"""What Keras adds to a stored graph in training: its constraints, and the sum of its penalties."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._importer.run.interpreter import Frame, Handle, handles

_EPSILON = 1e-7  # Keras' default, which a file does not record.


def _norm_between(w: jax.Array, min_value: float, max_value: float, rate: float, axis: Any) -> Any:
    axes = tuple(axis) if isinstance(axis, list) else axis
    norm = jnp.sqrt(jnp.square(w).sum(axes, keepdims=True))
    wanted = rate * jnp.clip(norm, min_value, max_value) + (1 - rate) * norm
    return w * (wanted / (norm + _EPSILON))


# By the name of Keras' class. Each takes the weights, and then that class's configuration.
CONSTRAINTS: dict[str, Callable[..., jax.Array]] = {
    "NonNeg": lambda w: w * (w >= 0).astype(w.dtype),
    "UnitNorm": lambda w, axis: _norm_between(w, 1, 1, 1, axis),
    "MaxNorm": lambda w, max_value, axis: _norm_between(w, 0, max_value, 1, axis),
    "MinMaxNorm": _norm_between,
}


@handles("_Constrain", writes=True)
def _constrain(frame: Frame, variable: Handle, *, kind: str, config: Mapping[str, Any]) -> tuple:
    frame.variables[variable] = CONSTRAINTS[kind](frame.variables[variable], **config)
    return ()


@handles("_Penalty")
def _penalty(frame: Frame, terms: Sequence[Any]) -> jax.Array:
    sums = (frame.array("a penalty", term).sum().astype(jnp.float32) for term in terms)
    return sum(sums, jnp.zeros((), jnp.float32))
