"""An array whose length depends on data, as when a compiled loop decides how far a list grows."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import registry
from tfgrads._core.arguments import checks
from tfgrads._importer.graph.nodes import flat


@dataclasses.dataclass(frozen=True)
class Padded:
    """The first `size` rows count. Without a size, nothing can be done with it."""

    rows: Any
    size: jax.Array | None
    what: str = "a stacked TensorArray"

    def refusal(self) -> Exception:
        uses = "only be measured, or reduced along its first axis"
        return checks.BadValue(
            f"the length of {self.what} depends on data, so under jit or vmap it can"
            f"{'not be used' if self.size is None else f' {uses}'}. Call the function eagerly."
        )


def consumed(op: str, arguments: Sequence[Any], attrs: Mapping[str, Any]) -> Any:
    x = next(x for x in flat(arguments) if isinstance(x, Padded))
    if x is not arguments[0] or x.size is None:
        raise x.refusal()
    if op == "Rank":
        return np.array(x.rows.ndim, np.int32)
    if op == "Shape":
        return jnp.array([x.size, *x.rows.shape[1:]])
    if op == "Size":
        return x.size * math.prod(x.rows.shape[1:])
    if op not in ("Sum", "Mean", "Prod", "Max", "Min") or 0 not in arguments[1] % x.rows.ndim:
        raise x.refusal()
    is_float = jnp.issubdtype(x.rows.dtype, jnp.inexact)
    low, high = (-np.inf, np.inf) if is_float else (jnp.iinfo(x.rows).min, jnp.iinfo(x.rows).max)
    counts = jnp.expand_dims(jnp.arange(len(x.rows)) < x.size, range(1, x.rows.ndim))
    rows = jnp.where(counts, x.rows, {"Prod": 1, "Max": low, "Min": high}.get(op, 0))
    result = registry.OPS["Sum" if op == "Mean" else op](rows, arguments[1], **attrs)
    if op != "Mean":
        return result
    count = x.size * (rows.size // len(rows) // max(result.size, 1))
    return jax.lax.div(result, count.astype(result.dtype))
