"""Look-up tables from integers to numbers."""

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import as_array, checks
from tfgrads._importer.run.interpreter import Frame, handles


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class _Table:
    keys: np.ndarray  # In ascending order.
    values: np.ndarray


@handles("_Table")
def _table(frame: Frame, keys: Any, values: Any) -> _Table:
    keys, values = checks.concrete(keys), checks.concrete(values)
    if keys is None or values is None:
        raise checks.BadValue("a table's keys and values must be constants.")
    order = np.argsort(keys.ravel())
    return _Table(keys.ravel()[order], values.reshape(keys.size, *values.shape[keys.ndim :])[order])


@handles("LookupTableFindV2", "LookupTableFind")
def _find(frame: Frame, table_handle: _Table, keys: Any, default_value: Any) -> jax.Array:
    known = as_array("the table's keys", table_handle.keys)
    values = as_array("the table's values", table_handle.values)
    keys, default = as_array("keys", keys), as_array("default_value", default_value)
    if not known.size:
        return jnp.broadcast_to(default, (*keys.shape, *values.shape[1:]))
    place = jnp.minimum(jnp.searchsorted(known, keys), known.size - 1)
    is_found = jnp.expand_dims(known[place] == keys, range(keys.ndim, keys.ndim + values.ndim - 1))
    return jnp.where(is_found, values[place], jax.lax.stop_gradient(default))


@handles("LookupTableSizeV2", "LookupTableSize")
def _size(frame: Frame, table_handle: _Table) -> np.ndarray:
    return np.array(table_handle.keys.size, np.int64)
