"""Choosing between two arrays by a condition, and finding where a condition holds."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, OpFunction, builtin_op, dispatched, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._jax.tracing import is_untransformed
from tfgrads._ops._common.dtypes import index_dtype
from tfgrads._ops._common.elementwise import Pair, check_boolean
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.scalar_loops import true_coordinates
from tfgrads._ops._common.shapes import common_shape, integer, leading, summed_to


def routed(grad: jax.Array, condition: jax.Array) -> Pair:
    """`grad` where the condition holds, and `grad` where it does not; each is 0 elsewhere."""
    return jnp.where(condition, grad, 0), jnp.where(condition, 0, grad)


@builtin_op("Select", own_dtype=("condition",))
def select(condition: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
    """x where the condition holds, and y, of the same shape, elsewhere.

    The condition has that shape too, or is a scalar, or a vector that chooses whole rows.
    """
    check_boolean("condition", condition)
    checks.same_dtype(x=x, y=y)
    checks.shape("y", y, x.shape, "like x")
    if condition.shape not in (x.shape, x.shape[:1], ()):
        raise checks.BadValue(
            f"condition must be a scalar, or match x {x.shape} or its first axis, "
            f"got shape {condition.shape}."
        )
    return jnp.where(leading(condition, x.ndim), x, y)


@gradient_of("Select")
def _select_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    return [None, *routed(grad, leading(op.inputs[0], grad.ndim))]


@builtin_op("SelectV2", own_dtype=("condition",))
def select_v2(condition: jax.Array, t: jax.Array, e: jax.Array) -> jax.Array:
    """t where the condition holds, and e elsewhere. All three broadcast together."""
    check_boolean("condition", condition)
    checks.same_dtype(t=t, e=e)
    common_shape(condition=condition.shape, t=t.shape, e=e.shape)
    return jnp.where(condition, t, e)


@gradient_of("SelectV2")
def _select_v2_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    condition, t, e = op.inputs
    t_grad, e_grad = routed(widened(grad), condition)
    return [None, summed_to(t_grad, t.shape), summed_to(e_grad, e.shape)]


def _count_of(condition: Any) -> int | None:
    values = checks.concrete(condition)
    if values is not None and values.dtype.kind in "biufcV":
        return int(np.count_nonzero(values))
    try:  # Outside jit, jax.grad traces values that are known all the same.
        return int(jnp.count_nonzero(as_array("condition", condition)))
    except jax.errors.ConcretizationTypeError:
        return None


def _settle_size(arguments: dict[str, Any]) -> None:
    count = _count_of(arguments["condition"])
    size: Any = freeze("size", arguments["size"])
    if size is None and count is None:
        raise checks.BadType(
            "the number of rows depends on the condition, which is traced. "
            "Pass size=, the most rows that there can be."
        )
    arguments["size"] = count if size is None else integer("size", size, least=count or 0)


def _on_host(op: OpFunction, /, *args: Any, **kwargs: Any) -> jax.Array:
    """An eager call has read the condition anyway, and each new count would be compiled."""
    is_plain = len(args) == 1 and kwargs.get("size") is None and kwargs.keys() <= {"size", "name"}
    mask = args[0] if is_plain and is_untransformed() else None
    if not isinstance(mask, jax.Array) or mask.dtype != bool or len(mask.devices()) > 1:
        return op(*args, **kwargs)
    rows = np.argwhere(np.asarray(mask)).astype(index_dtype())
    return jax.device_put(rows, next(iter(mask.devices())) if mask.committed else None)


@builtin_op("Where", around_call=_on_host, prepare=_settle_size, gradient="none", sized_by="size")
def where_op(condition: jax.Array, *, size: Any = None) -> jax.Array:
    """The coordinates of the nonzero elements of the condition, one a row; see `where`."""
    return true_coordinates(condition != 0, size)[0].astype(index_dtype())


def _where(choose: OpFunction, condition: Any, x: Any, y: Any, size: int | None) -> jax.Array:
    if x is None and y is None:
        return where_op(condition, size=size)
    if x is None or y is None:
        raise checks.BadValue(f"give both x and y or neither, got only {'xy'[x is None]}.")
    if size is not None:
        raise checks.BadValue(f"size must be None when x and y are given, got {size!r}.")
    return choose(condition, x, y)


@dispatched("condition", "x", "y")
@checks.public
def where(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
    *,
    size: int | None = None,
) -> jax.Array:
    """x where the condition holds and y elsewhere; or, without those, where it holds.

    Args:
        condition: Bools that broadcast with x and y. On its own it may have any dtype, and the
            result holds the coordinates of its nonzero elements in row-major order, one a row.
        x: Taken where the condition holds.
        y: Taken elsewhere, with the dtype of x.
        size: The number of rows of coordinates, needed if the condition is traced. Spare rows hold
            -1. Too few raise if the condition is concrete; if it is traced, the first are kept.

    Returns:
        The chosen values, in the shape that all three broadcast to. With only a condition, a matrix
        of coordinates.
    """
    return _where(select_v2, condition, x, y, size)


@checks.public
def where_v1(
    condition: TensorLike,
    x: TensorLike | None = None,
    y: TensorLike | None = None,
    name: str | None = None,
    *,
    size: int | None = None,
) -> jax.Array:
    """As `where`, but nothing broadcasts, except that a vector condition chooses whole rows."""
    return _where(select, condition, x, y, size)
