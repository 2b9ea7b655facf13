"""Constants, variables, assertions, and the ops that pass any kind of value on."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import registry
from tfgrads._core.arguments import checks
from tfgrads._importer.run.interpreter import Frame, Handle, Reference, handles
from tfgrads._ops._common.indexing import spoiled
from tfgrads._ops.array.identity import pass_through


@handles("Const")
def _constant(frame: Frame, *, value: np.ndarray, dtype: Any = None) -> np.ndarray:
    return value


@handles("Identity", "RefIdentity", "PlaceholderWithDefault")
def _identity(frame: Frame, input: Any, *, shape: Any = None) -> Any:
    is_array = isinstance(input, jax.Array) and jnp.issubdtype(input.dtype, jnp.inexact)
    return registry.OPS["Identity"](input) if is_array else input


@handles("IdentityN")
def _identities(frame: Frame, input: Sequence[Any]) -> Sequence[Any]:
    return input


@handles("Print")
def _print(
    frame: Frame, input: Any, data: Any, *, message: Any, first_n: int, summarize: int
) -> Any:
    return input


@handles("NoOp", "ControlTrigger")
def _nothing(frame: Frame) -> tuple[()]:
    return ()


@handles("Assert")
def _assert(frame: Frame, condition: Any, data: Sequence[Any], *, summarize: int) -> tuple[()]:
    """A condition that cannot be decided here has been noted by the frame."""
    known = checks.concrete(condition)
    if frame.is_taken and known is not None and not known.all():
        parts = [x.item() if x.dtype == object and x.size == 1 else x for x in data]
        words = [x.decode(errors="replace") if isinstance(x, bytes) else str(x) for x in parts]
        raise checks.BadValue(f"an assertion of the graph failed: {' '.join(words)}")
    return ()


@handles("_Variable")
def _variable(frame: Frame, *, name: str, is_reference: bool = False) -> Handle:
    return Reference(name) if is_reference else Handle(name)


@handles("VarIsInitializedOp", "IsVariableInitialized")
def _is_initialized(frame: Frame, variable: Any) -> np.ndarray:
    return np.array(True)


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
    new = frame.array(f"the new value of {resource}", value).astype(old.dtype)
    # TensorFlow gives the gradient of a later read to the variable, and none to what was assigned.
    frame.variables[resource] = pass_through(jax.numpy.asarray(old), new)
    return ()


@handles("Assign", writes=True)
def _assign_reference(
    frame: Frame, ref: Reference, value: Any, *, validate_shape: bool, use_locking: bool
) -> Reference:
    _assign(frame, ref, value)
    return ref


def _handle_arithmetic(kind: str) -> None:
    """An op on a resource variable returns nothing. Its twin returns its reference variable."""

    @handles(f"Assign{kind}VariableOp", f"Assign{kind}", writes=True)
    def update(frame: Frame, variable: Handle, value: Any, *, use_locking: bool = False) -> Any:
        _assign(frame, variable, registry.OPS[kind](frame.variables[variable], value))
        return variable if isinstance(variable, Reference) else ()


def _scattered(kind: str, table: Any, indices: Any, updates: Any) -> jax.Array:
    if kind not in ("Mul", "Div"):
        return registry.OPS[f"TensorScatter{kind}"](table, indices, updates)
    factors = registry.OPS["UnsortedSegmentProd"](updates, indices[:, 0], len(table))
    is_inside = ((indices >= 0) & (indices < len(table))).all()
    checks.indices_in_range("indices", indices, len(table))
    return spoiled(registry.OPS[kind](table, factors), is_inside)


def _handle_scatter(kind: str) -> None:
    @handles(f"ResourceScatter{kind}", f"Scatter{kind}", writes=True)
    def scatter(
        frame: Frame, variable: Handle, indices: Any, updates: Any, *, use_locking: bool = False
    ) -> Any:
        table = frame.variables[variable]
        updates = jnp.broadcast_to(updates, (*indices.shape, *table.shape[1:]))
        rows = indices.reshape(-1, 1), updates.reshape(indices.size, *table.shape[1:])
        _assign(frame, variable, _scattered(kind, table, *rows))
        return variable if isinstance(variable, Reference) else ()


def _handle_scatter_nd(kind: str) -> None:
    @handles(f"ResourceScatterNd{kind}", f"ScatterNd{kind}", writes=True)
    def scatter(
        frame: Frame,
        variable: Handle,
        indices: Any,
        updates: Any,
        *,
        use_locking: bool,
        bad_indices_policy: str = "",
    ) -> Any:
        op, table = registry.OPS[f"TensorScatter{kind}"], frame.variables[variable]
        _assign(frame, variable, op(table, indices, updates, bad_indices_policy=bad_indices_policy))
        return variable if isinstance(variable, Reference) else ()


@handles("ResourceStridedSliceAssign", "StridedSliceAssign", writes=True)
def _assign_slice(
    frame: Frame,
    variable: Handle,
    begin: Any,
    end: Any,
    strides: Any,
    value: Any,
    *,
    begin_mask: int,
    end_mask: int,
    ellipsis_mask: int,
    new_axis_mask: int,
    shrink_axis_mask: int,
) -> Any:
    masks = dict(begin_mask=begin_mask, end_mask=end_mask, ellipsis_mask=ellipsis_mask)
    masks |= dict(new_axis_mask=new_axis_mask, shrink_axis_mask=shrink_axis_mask)
    update = registry.OPS["TensorStridedSliceUpdate"]
    _assign(frame, variable, update(frame.variables[variable], begin, end, strides, value, **masks))
    return variable if isinstance(variable, Reference) else ()


for _kind in ("Add", "Sub"):
    _handle_arithmetic(_kind)
for _kind in ("Update", "Add", "Sub", "Min", "Max"):
    _handle_scatter_nd(_kind)
for _kind in ("Update", "Add", "Sub", "Min", "Max", "Mul", "Div"):
    _handle_scatter(_kind)
