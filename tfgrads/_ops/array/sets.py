"""The distinct entries of an array, and those that another lacks, in their order of appearance.

A NaN equals nothing, not even itself. An entry's gradient goes to the place that it was taken from.
"""

from __future__ import annotations

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks, freeze
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._jax.tracing import has_gradient
from tfgrads._ops._common.data_sizes import counted, settled_size
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.loops import varying_like
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.rows import scattered
from tfgrads._ops._common.scalar_loops import true_places
from tfgrads._ops._common.shapes import integer, leading

_Arrays = tuple[jax.Array, ...]
_GOLDEN = np.uint32(0x9E3779B1)  # Near 2³² over the golden ratio, so that neighbours land apart.


@jax.jit
def _first_equals(x: jax.Array) -> jax.Array:
    """For each row, the position of the first that equals it."""

    def serves(x: jax.Array) -> bool:
        is_short = x.dtype.itemsize <= 4 and isinstance(x.size, int)
        return x.ndim == 1 and is_short and 0 < x.size < 2**29

    form = Form("hashed", [CPU], _by_hashing, serves, least_size=256)
    return in_best_form(_by_sorting, jax.lax.stop_gradient(x), forms=[form])


def _by_hashing(x: jax.Array) -> jax.Array:
    """The first entry in each slot settles its equals. The others try again, with another hash."""
    x = widened(x)
    keys = jnp.where(x == 0, 0, x).view(np.uint32) if has_gradient(x) else x.astype(np.uint32)
    places, bits = jnp.arange(x.size, dtype=np.int32), x.size.bit_length() + 1

    def attempt(state: tuple) -> tuple:
        firsts, factor = state
        slots = jnp.where(firsts < 0, (keys * factor >> 32 - bits).astype(np.int32), 2**bits)
        table = scattered(jnp.full(2**bits, x.size, np.int32), slots, places, "min")
        leaders = table.at[slots].get(mode="clip")
        is_settled = (firsts < 0) & (keys.at[leaders].get(mode="clip") == keys)
        return jnp.where(is_settled, leaders, firsts), factor * _GOLDEN

    start = jnp.where(x != x, places, -1), _GOLDEN
    return jax.lax.while_loop(lambda state: state[0].min() < 0, attempt, start)[0]


def _by_sorting(x: jax.Array) -> jax.Array:
    """Each column splits the groups."""
    places = jnp.arange(x.shape[0], dtype=np.int32)

    def split(groups: jax.Array, column: jax.Array) -> tuple[jax.Array, None]:
        groups, column, order = jax.lax.sort((groups, column, places), num_keys=2)
        starts = (groups != jnp.roll(groups, 1)) | (column != jnp.roll(column, 1))
        leaders = order[jax.lax.cummax(jnp.where(starts, places, 0))]
        return groups.at[order].set(leaders, unique_indices=True), None

    columns = x.reshape(x.shape[0], math.prod(x.shape[1:])).T
    together = varying_like(jnp.zeros_like(places), x)
    return jax.lax.scan(split, together, columns)[0] if x.size else together


def _kept(x: jax.Array, keep: jax.Array, size: int) -> tuple[jax.Array, jax.Array]:
    """The first `size` rows to keep, and their positions. Zeros and -1s fill them out."""
    places, _ = true_places(keep, size)
    if 0 in (size, x.shape[0]):
        return jnp.zeros((size, *x.shape[1:]), x.dtype), places
    return jnp.where(
        leading(places >= 0, x.ndim), jnp.asarray(x)[places], np.zeros((), x.dtype)
    ), places


def _axis(x: jax.Array, axis: Any) -> int:
    if axis == ():
        checks.rank("x", x, 1)
        return 0
    return checks.axis("axis", integer("axis", axis), x.ndim)


def _count_distinct(arguments: dict[str, Any]) -> None:
    def count(value: Any) -> int:
        x = as_array("x", value)
        axis = _axis(x, freeze("axis", arguments.get("axis", ())))
        return np.unique(_first_equals(jnp.moveaxis(x, axis, 0))).size

    arguments["size"] = settled_size(arguments["size"], counted(count, arguments["x"]), "x")


def _distinct(x: jax.Array, axis: Any, out_idx: Any, size: int) -> _Arrays:
    axis, dtype = _axis(x, axis), jax_dtype("out_idx", out_idx, "int32", "int64")
    rows = jnp.moveaxis(x, axis, 0)
    firsts = _first_equals(rows)
    is_first = firsts == jnp.arange(firsts.size)
    idx = (jnp.cumsum(is_first) - 1)[firsts].astype(dtype)
    counts = jnp.zeros(size, dtype).at[idx].add(1, mode="drop")
    return jnp.moveaxis(_kept(rows, is_first, size)[0], 0, axis), idx, counts


_unique_op = functools.partial(
    builtin_op, prepare=_count_distinct, sized_by="size", gradient="derived"
)


@_unique_op("Unique", outputs=("y", "idx"))
def _unique(x: jax.Array, *, out_idx: Any = np.int32, size: Any = None) -> _Arrays:
    """The distinct entries of a vector, and where each entry is among them; see `unique`."""
    return _distinct(x, (), out_idx, size)[:2]


@_unique_op("UniqueV2", outputs=("y", "idx"), static_inputs=("axis",))
def _unique_v2(x: jax.Array, axis: Any, *, out_idx: Any = np.int32, size: Any = None) -> _Arrays:
    """As Unique, for the slices along the one axis in the list `axis`. A vector needs none."""
    return _distinct(x, axis, out_idx, size)[:2]


@_unique_op("UniqueWithCounts", outputs=("y", "idx", "count"))
def _with_counts(x: jax.Array, *, out_idx: Any = np.int32, size: Any = None) -> _Arrays:
    """As Unique, and how often each distinct entry occurs."""
    return _distinct(x, (), out_idx, size)


@_unique_op("UniqueWithCountsV2", outputs=("y", "idx", "count"), static_inputs=("axis",))
def _with_counts_v2(
    x: jax.Array, axis: Any, *, out_idx: Any = np.int32, size: Any = None
) -> _Arrays:
    """As UniqueV2, and how often each distinct slice occurs."""
    return _distinct(x, axis, out_idx, size)


def _is_missing(x: jax.Array, y: jax.Array) -> jax.Array:
    checks.rank("x", x, 1)
    checks.rank("y", y, 1)
    if y.size:  # An empty list has no dtype to speak of.
        checks.same_dtype(x=x, y=y)
    return _first_equals(jnp.concatenate([y.astype(x.dtype), x]))[y.size :] >= y.size


def _count_missing(arguments: dict[str, Any]) -> None:
    count = counted(
        lambda x, y: np.count_nonzero(_is_missing(*as_arrays(x=x, y=y))),
        arguments["x"],
        arguments["y"],
    )
    arguments["size"] = settled_size(arguments["size"], count, "x and y")


@builtin_op(
    "ListDiff", outputs=("out", "idx"), prepare=_count_missing, sized_by="size", gradient="derived"
)
def _list_diff(x: jax.Array, y: jax.Array, *, out_idx: Any = np.int32, size: Any = None) -> _Arrays:
    """The entries of the vector x that y lacks, and their positions; see `compat.v1.setdiff1d`."""
    out, idx = _kept(x, _is_missing(x, y), size)
    return out, idx.astype(jax_dtype("out_idx", out_idx, "int32", "int64"))


def unique(
    x: TensorLike, out_idx: Any = np.int32, name: str | None = None, *, size: int | None = None
) -> tuple[jax.Array, jax.Array]:
    """The distinct entries `y` of a vector, in order of appearance, and `idx` with y[idx] == x.

    Args:
        x: A vector. Each NaN in it is distinct.
        out_idx: The dtype of `idx`, int32 or int64.
        size: The length of `y`, needed if x is traced. Zeros fill it out, after `idx.max() + 1`
            entries. Too short a one raises if x is concrete; if x is traced, the first entries are
            kept, and `idx` points past the end for the others.

    Returns:
        A named tuple of `y` and `idx`.
    """
    return _unique(x, out_idx=out_idx, size=size, name=name)


def unique_with_counts(
    x: TensorLike, out_idx: Any = np.int32, name: str | None = None, *, size: int | None = None
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """As `unique`, and the `count` of each entry of `y`. That of a spare one is 0.

    Args:
        x, out_idx, size: As for `unique`.

    Returns:
        A named tuple of `y`, `idx` and `count`.
    """
    return _with_counts(x, out_idx=out_idx, size=size, name=name)


def setdiff1d(
    x: TensorLike,
    y: TensorLike,
    index_dtype: Any = np.int32,
    name: str | None = None,
    *,
    size: int | None = None,
) -> tuple[jax.Array, jax.Array]:
    """The entries of one vector that another lacks, repeats included, and their positions.

    Args:
        x, y: Vectors of one dtype. The entries are taken from `x`.
        index_dtype: The dtype of the positions.
        size: The length of the results, as for `unique`. Spare positions hold -1.

    Returns:
        A named tuple of `out` and `idx`.
    """
    return _list_diff(x, y, out_idx=index_dtype, size=size, name=name)
