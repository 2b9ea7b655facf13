"""Evenly spaced numbers."""

from __future__ import annotations

import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_arrays, checks, freeze, is_typed, shape_of
from tfgrads._core.op import variant_of
from tfgrads._jax.tracing import max_dim
from tfgrads._ops._common.dtypes import host_dtype
from tfgrads._ops._common.linear import layout_op
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.shapes import along, common_shape, integer


@variant_of("Range")
def _traced_range(start: jax.Array, limit: jax.Array, delta: jax.Array, *, size: int) -> jax.Array:
    steps = jnp.arange(integer("size", size, least=0), dtype=accumulator(start.dtype))
    return (widened(start) + steps * widened(delta)).astype(start.dtype)


def _scalar(argument: str, value: Any) -> Any:
    """A number, a symbolic size, or a traced scalar."""
    if shape_of(value) not in ((), (1,)):
        raise checks.BadValue(f"{argument} must be a scalar, got shape {shape_of(value)}.")
    if checks.are_unknown(value):
        scalar = jnp.asarray(value).reshape(())
        checks.real(argument, scalar)
        return scalar
    frozen: Any = freeze(argument, value)
    number = frozen[0] if isinstance(frozen, tuple) else frozen
    if not jax.export.is_symbolic_dim(number):
        checks.number(argument, number)
    return number


def _range_dtype(given: dict[str, Any], scalars: dict[str, Any], dtype: Any) -> np.dtype:
    """The dtype asked for, or else the widest given. Python's numbers count as 32 bits wide."""
    floats = [a for a, x in scalars.items() if isinstance(x, float) or _is_float(x)]
    if dtype is None:
        typed = [given[a].dtype for a in floats or given if is_typed(given[a])]
        default = np.float32 if floats else np.int32
        return max(typed, key=lambda t: t.itemsize, default=np.dtype(default))
    dtype = host_dtype("dtype", dtype)
    if dtype.kind in "bc":
        raise checks.BadType(f"dtype must be a floating-point or integer dtype, got {dtype}.")
    for argument in floats if dtype.kind in "iu" else ():
        if not is_typed(given[argument]):
            raise checks.BadType(f"{argument} must be an integer for {dtype}, got a float.")
    return dtype


def _is_float(x: Any) -> bool:
    return isinstance(x, jax.Array) and jnp.issubdtype(x.dtype, jnp.floating)


def _concrete_range(start: Any, limit: Any, delta: Any, dtype: np.dtype) -> np.ndarray:
    try:
        first, last, step = (np.array(x, dtype) for x in (start, limit, delta))
    except OverflowError:
        raise checks.BadValue(
            f"start, limit and delta must fit in {dtype}, got {start}, {limit} and {delta}."
        ) from None
    if (
        not np.isfinite([first, last, step]).all()
        or step == 0
        or (first > last if step > 0 else first < last)
    ):
        raise checks.BadValue(
            f"delta must lead from start {start} to limit {limit} in finitely many steps, "
            f"got {delta}."
        )
    if dtype.kind in "iu":
        count = -((int(first) - int(last)) // int(step))
    else:  # Rounded as TensorFlow rounds it, which decides whether the last step counts.
        with np.errstate(over="ignore"):
            steps = (last - first) / step
        if not np.isfinite(steps):
            raise checks.BadValue(
                f"(limit - start) / delta must fit in {dtype}, got {limit}, {start} and {delta}."
            )
        count = math.ceil(steps)
    wide = accumulator(dtype)
    return (first.astype(wide) + np.arange(count).astype(wide) * step.astype(wide)).astype(dtype)


def _range(start: Any, limit: Any, delta: Any, dtype: Any, size: int | None) -> Any:
    given = {"start": start, "limit": limit, "delta": delta}
    scalars = {argument: _scalar(argument, value) for argument, value in given.items()}
    dtype = _range_dtype(given, scalars, dtype)
    start, limit, delta = scalars.values()
    if checks.are_unknown(scalars):
        if size is None:
            raise checks.BadType(
                "start, limit or delta is traced, so pass the number of steps as size=, or make "
                "them concrete."
            )
        dtype = jax.dtypes.canonicalize_dtype(dtype)
        return _traced_range(*(jnp.asarray(x, dtype) for x in scalars.values()), size=size)
    if any(map(jax.export.is_symbolic_dim, scalars.values())):
        result: Any = jnp.arange(start, limit, delta).astype(jax.dtypes.canonicalize_dtype(dtype))
    else:
        result = _concrete_range(start, limit, delta, dtype)
    if size not in (None, result.size):
        raise checks.BadValue(f"size must be the number of steps, {result.size}, got {size}.")
    return result


@layout_op("Range", sums=True, on_host=True, sized_by="size")
def Range(
    start: TensorLike,
    limit: TensorLike,
    delta: TensorLike,
    *,
    name: str | None = None,
    size: int | None = None,
) -> Any:
    """The numbers from `start` up to but not including `limit`, `delta` apart; see `range`."""
    return _range(start, limit, delta, None, size)


def _spaced(start: jax.Array, stop: jax.Array, num: int, axis: int) -> jax.Array:
    dtype = start.dtype
    start, stop = (
        jnp.expand_dims(x, axis) for x in jnp.broadcast_arrays(widened(start), widened(stop))
    )
    steps = along(jnp.arange(num), axis, start.ndim)
    # Halves cannot overflow. XLA would multiply by the reciprocal of a divisor that it can see, and
    # then whole steps would not come out whole.
    gaps = jax.lax.optimization_barrier(jnp.asarray(max_dim(num - 1, 1), start.dtype))
    inner = 2 * (start / 2 + (stop / 2 - start / 2) / gaps * steps.astype(start.dtype))
    return jnp.where(steps == 0, start, jnp.where(steps == num - 1, stop, inner)).astype(dtype)


@layout_op("LinSpace", "num")
def _lin_space(start: jax.Array, stop: jax.Array, num: int) -> jax.Array:
    """`num` evenly spaced numbers from the scalar `start` to the scalar `stop`, both included."""
    checks.inexact("start", start)
    checks.same_dtype(start=start, stop=stop)
    checks.rank("start", start, 0)
    checks.rank("stop", stop, 0)
    return _spaced(start, stop, integer("num", num, least=1), 0)


@checks.public
def range(
    start: TensorLike,
    limit: TensorLike | None = None,
    delta: TensorLike = 1,
    dtype: Any = None,
    name: str | None = "range",
    *,
    size: int | None = None,
) -> Any:
    """The numbers from `start` up to but not including `limit`, `delta` apart.

    Concrete arguments give a NumPy vector even under `jax.jit`, so it can serve as a list of axes.

    Args:
        start: The first number; or, without `limit`, the limit of a range from 0.
        limit: Where to stop. It is an error if `delta` leads away from it.
        delta: The step.
        dtype: By default the widest of the arguments', where Python's numbers have 32 bits.
        size: How many numbers there are, needed when an argument is traced. It then takes the place
            of `limit`.

    Returns:
        A vector.
    """
    start, limit = (0, start) if limit is None else (start, limit)
    return _range(start, limit, delta, dtype, size)


@checks.public
def linspace(
    start: TensorLike, stop: TensorLike, num: int, name: str | None = None, axis: int = 0
) -> jax.Array:
    """`num` evenly spaced values from `start` to `stop`, both included, along a new axis.

    Args:
        start, stop: The two ends, which broadcast together. Integers give floats, of 64 bits if JAX
            allows them.
        num: The concrete number of values.
        axis: The position of the new axis in the result.

    Returns:
        An array with the axes of `start` and `stop`, and one more of size `num`.
    """
    first, last = as_arrays(start=start, stop=stop)
    checks.numeric("start", first)
    checks.same_dtype(start=first, stop=last)
    rank = len(common_shape(start=first.shape, stop=last.shape))
    if jnp.issubdtype(first.dtype, jnp.integer):
        first, last = first.astype(float), last.astype(float)
    place = checks.axis("axis", freeze("axis", axis), rank + 1)
    return _spaced(first, last, integer("num", num, least=0), place)
