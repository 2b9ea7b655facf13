"""An array whose length depends on data, as when a compiled loop decides how far a list grows."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks, registry


@dataclasses.dataclass(frozen=True)
class Padded:
    """The first `size` rows count."""

    rows: Any
    size: jax.Array


def refusal() -> Exception:
    return checks.BadValue(
        "the length of a stacked TensorArray depends on data, so under jit or vmap it can only be "
        "measured, or reduced along its first axis. Call the function eagerly, or give the "
        "TensorArray a fixed size."
    )


def consumed(op: str, arguments: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
    if not isinstance(x := arguments[0], Padded):
        raise refusal()
    if op == "Rank":
        return np.array(x.rows.ndim, np.int32)
    if op == "Shape":
        return jnp.array([x.size, *x.rows.shape[1:]])
    if op == "Size":
        return x.size * math.prod(x.rows.shape[1:])
    if op not in ("Sum", "Mean", "Prod", "Max", "Min") or 0 not in arguments[1] % x.rows.ndim:
        raise refusal()
    is_float = jnp.issubdtype(x.rows.dtype, jnp.inexact)
    low, high = (-np.inf, np.inf) if is_float else (jnp.iinfo(x.rows).min, jnp.iinfo(x.rows).max)
    counts = jnp.expand_dims(jnp.arange(len(x.rows)) < x.size, range(1, x.rows.ndim))
    rows = jnp.where(counts, x.rows, {"Prod": 1, "Max": low, "Min": high}.get(op, 0))
    result = registry.OPS["Sum" if op == "Mean" else op](rows, arguments[1], **attrs)
    if op != "Mean":
        return result
    count = x.size * (rows.size // len(rows) // max(result.size, 1))
    return jax.lax.div(result, count.astype(result.dtype))
