"""The values that pass through JAX's branches and loops."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._importer.graph.graphs import Graph
from tfgrads._importer.run import assertions
from tfgrads._importer.run.handlers.optionals import Optional
from tfgrads._importer.run.handlers.tensor_lists import Items, TensorList
from tfgrads._importer.run.interpreter import Frame, Reference
from tfgrads._importer.run.padded import Padded
from tfgrads._jax import tracing


def known(x: Any) -> int | None:
    """A scalar's value, which an eager `jax.grad` also knows."""
    try:
        return int(x.reshape(())) if getattr(x, "is_fully_addressable", True) else None
    except jax.errors.ConcretizationTypeError:
        return checks.unknown()


def written(frame: Frame, *graphs: Graph) -> dict[str, jax.Array]:
    """The variables that these graphs may change, and the flags of the assertions so far."""
    if any(graph.changes_variables for graph in graphs):
        return dict(frame.variables)
    return assertions.flags(frame.variables)


def as_arrays(frame: Frame, name: str, values: Sequence[Any]) -> list[Any]:
    kinds = np.ndarray | np.generic | Reference | Padded
    return [frame.array(name, x) if isinstance(x, kinds) else x for x in values]


def is_list(x: Any) -> bool:
    """Or an optional, which may be empty at first too."""
    return isinstance(x, TensorList | Optional)


def _zeros(types: Any) -> Any:
    return jax.tree.map(lambda x: jnp.zeros(x.shape, x.dtype), types)


def typed(value: Any, aval: Any) -> Any:
    """A value with the type that a loop's body gives it. An empty list gets its rows."""
    if isinstance(value, TensorList):
        rows = _zeros(aval.rows) if value.rows is None else value.rows
        if isinstance(rows, Items) and not isinstance(aval.rows, Items):
            rows = value.filled(None, None)
        value = dataclasses.replace(value, rows=rows, item_shape=aval.item_shape)
        return jax.tree.map(typed, value, aval)
    if isinstance(value, Optional):
        parts = _zeros(aval.parts) if value.parts is None else value.parts
        return jax.tree.map(typed, Optional(parts, value.is_full), aval)
    if value.shape != aval.shape:
        raise checks.BadValue(
            f"a loop variable changes shape, from {value.shape} to {aval.shape}. Under jit, that "
            "needs a number of steps that does not depend on the data."
        )
    is_abstract_value = isinstance(aval, tracing.ShapedArray)
    return tracing.typed_like(jnp.asarray(value), aval) if is_abstract_value else value
