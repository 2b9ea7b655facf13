"""Constants, variables, assertions, and the ops that pass any kind of value on."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import checks, registry
from tfgrads._importer.frame import Frame, Handle, handles
from tfgrads._tools.surgery import grad_pass_through


@handles("Const")
def _constant(frame: Frame, *, value: np.ndarray, dtype: Any) -> np.ndarray:
    return value


@handles("Identity", "PlaceholderWithDefault")
def _identity(frame: Frame, input: Any, *, shape: Any = None) -> Any:
    is_array = isinstance(input, jax.Array) and jnp.issubdtype(input.dtype, jnp.inexact)
    return registry.OPS["Identity"](input) if is_array else input


@handles("IdentityN")
def _identities(frame: Frame, input: Sequence[Any]) -> Sequence[Any]:
    return input


@handles("NoOp")
def _nothing(frame: Frame) -> tuple[()]:
    return ()


@handles("Assert", writes=True)
def _assert(frame: Frame, condition: Any, data: Sequence[Any], *, summarize: int) -> tuple[()]:
    """Compiled code cannot raise, so a traced condition is not checked."""
    known = checks.concrete(condition)
    if frame.is_taken and known is not None and not known.all():
        parts = [x.item().decode() if x.dtype == object and x.size == 1 else str(x) for x in data]
        raise checks.BadValue(f"an assertion of the graph failed: {' '.join(parts)}")
    return ()


@handles("_Variable")
def _variable(frame: Frame, *, name: str) -> Handle:
    return Handle(name)


@handles("ReadVariableOp")
def _read(frame: Frame, resource: Handle, *, dtype: Any) -> jax.Array:
    return frame.variables[resource]


@handles("VariableShape")
def _shape(frame: Frame, input: Handle, *, out_type: Any) -> np.ndarray:
    return np.array(frame.variables[input].shape, out_type)


@handles("ResourceGather")
def _gather(
    frame: Frame,
    resource: Handle,
    indices: Any,
    *,
    dtype: Any,
    batch_dims: int,
    validate_indices: bool,
) -> jax.Array:
    table = frame.variables[resource]
    return registry.OPS["GatherV2"](table, indices, batch_dims, batch_dims=batch_dims)


@handles("ResourceGatherNd")
def _gather_nd(
    frame: Frame, resource: Handle, indices: Any, *, dtype: Any, bad_indices_policy: str = ""
) -> jax.Array:
    table = frame.variables[resource]
    return registry.OPS["GatherNd"](table, indices, bad_indices_policy=bad_indices_policy)


@handles("AssignVariableOp", writes=True)
def _assign(
    frame: Frame, resource: Handle, value: Any, *, validate_shape: bool = True
) -> tuple[()]:
    old = frame.variables[resource]
    checks.shape(f"the new value of {resource}", value, old.shape, "like the old one")
    new = jnp.asarray(value, old.dtype)
    # TensorFlow gives the gradient of a later read to the variable, and none to what was assigned.
    frame.variables[resource] = grad_pass_through(lambda _: new)(old)
    return ()


@handles("AssignAddVariableOp", writes=True)
def _assign_add(frame: Frame, resource: Handle, value: Any) -> tuple[()]:
    return _assign(frame, resource, frame.variables[resource] + value)


@handles("AssignSubVariableOp", writes=True)
def _assign_sub(frame: Frame, resource: Handle, value: Any) -> tuple[()]:
    return _assign(frame, resource, frame.variables[resource] - value)


def _handle_scatter(kind: str) -> None:
    @handles(f"ResourceScatter{kind}", writes=True)
    def scatter(frame: Frame, resource: Handle, indices: Any, updates: Any) -> tuple[()]:
        table = frame.variables[resource]
        updates = jnp.broadcast_to(updates, (*indices.shape, *table.shape[1:]))
        rows = indices.reshape(-1, 1), updates.reshape(indices.size, *table.shape[1:])
        return _assign(frame, resource, registry.OPS[f"TensorScatter{kind}"](table, *rows))


for _kind in ("Update", "Add", "Sub", "Min", "Max"):
    _handle_scatter(_kind)
