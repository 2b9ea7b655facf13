"""Clipping by norm, for dense and sparse gradients, with no overflow on the way."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.containers import IndexedSlices, is_sparse
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.opaque_indices import with_values
from tfgrads._ops._common.squares import shrunk_squares
from tfgrads._ops.sparse.indexed_slices import merged_rows


class _Norm(NamedTuple):
    """A norm as `size / shrink`, where `shrink` is a power of two that keeps squares in range."""

    shrink: jax.Array
    size: jax.Array


def _norm(arrays: Sequence[jax.Array], axes: tuple[int, ...] | None) -> _Norm:
    squares, shrink = shrunk_squares(arrays, axes=axes)
    is_zero = squares == 0  # The root has no slope there.
    return _Norm(shrink, jnp.where(is_zero, 0, jnp.sqrt(jnp.where(is_zero, 1, squares))))


def _clipped(x: jax.Array, norm: _Norm, clip_norm: jax.Array) -> jax.Array:
    """x * clip_norm / max(norm, clip_norm). At a tie, the gradient is the clipped side's."""
    clip_norm = clip_norm.astype(norm.size.dtype)
    within = (norm.size < clip_norm * norm.shrink) | (norm.size == 0) | (clip_norm == jnp.inf)
    direction = widened(x) * norm.shrink / jnp.where(within, 1, norm.size)
    return jnp.where(within, x, (direction * jnp.where(within, 0, clip_norm)).astype(x.dtype))


def _checked(argument: str, t: Any) -> Any:
    t = t if is_sparse(t) else as_array(argument, t)
    checks.inexact(argument, t)
    return t


def _real(argument: str, value: TensorLike) -> jax.Array:
    array = as_array(argument, value)
    checks.real(argument, array)
    return array


@checks.public
def clip_by_norm(
    t: TensorLike | IndexedSlices, clip_norm: TensorLike, axes: Any = None, name: str | None = None
) -> Any:
    """Scales `t` down to an L2 norm of `clip_norm`, if it is longer than that.

        t * clip_norm / max(norm(t), clip_norm)

    Args:
        t: An array, or `IndexedSlices`, which stay sparse and are measured as the dense table is.
        clip_norm: The largest norm. It may be an array that broadcasts to a dense `t`.
        axes: The axes to take the norm over; by default all.

    Returns:
        An array or `IndexedSlices` like `t`.

    Example:
        >>> print(tfgrads.clip_by_norm(jnp.array([3e20, 4e20]), 1.0))
        [0.6 0.8]
    """
    t, limit, given = _checked("t", t), _real("clip_norm", clip_norm), freeze("axes", axes)
    shape = t.values.shape if is_sparse(t) else t.shape
    checks.broadcasts_to("clip_norm", limit, "t", shape)
    if (known := checks.concrete(clip_norm)) is not None and not np.all(known >= 0):
        raise checks.BadValue(f"clip_norm must be at least 0, got {known}.")
    if given is not None:
        listed = given if isinstance(given, tuple) else (given,)
        given = tuple({checks.axis("axes", axis, len(shape)) for axis in listed})
    return _clip_by_norm(t, limit, given)


@jax.jit(static_argnums=2)
@one_step
def _clip_by_norm(t: Any, clip_norm: jax.Array, axes: tuple[int, ...] | None) -> Any:
    clip_norm = jnp.maximum(clip_norm, 0)
    if not is_sparse(t):
        return _clipped(t, _norm([widened(t)], axes), clip_norm)
    rows, positions = merged_rows(t)
    norm = _norm([rows], axes)
    if axes is not None and 0 not in axes:
        norm = _Norm(norm.shrink[positions], norm.size[positions])
    return with_values(t, _clipped(t.values, norm, clip_norm))


def _entries(t_list: Any) -> Any:
    """Any pytree, where a list of plain numbers inside it is one array, as in TensorFlow."""

    def is_entry(node: Any) -> bool:
        numbers = isinstance(node, list) and all(
            isinstance(n, int | float) for n in jax.tree.leaves(node, lambda n: n is None)
        )
        return is_sparse(node) or (numbers and bool(node) and node is not t_list)

    return jax.tree.map(functools.partial(_checked, "t_list"), t_list, is_leaf=is_entry)


def _norm_of_tree(tree: Any) -> _Norm:
    leaves = jax.tree.leaves(tree, is_leaf=is_sparse)
    arrays = [merged_rows(t)[0] if is_sparse(t) else widened(t) for t in leaves]
    return _norm(arrays or [jnp.zeros(0, np.float32)], None)


@checks.public
def global_norm(t_list: Any, name: str | None = None) -> jax.Array:
    """The L2 norm of all the entries of several arrays together.

    Args:
        t_list: A list or pytree of arrays, `IndexedSlices` and None.

    Returns:
        A scalar.

    Example:
        >>> print(tfgrads.linalg.global_norm({"a": jnp.array([3.0]), "b": jnp.array([4.0])}))
        5.0
    """
    return _global_norm(_entries(t_list))


@jax.jit
@one_step
def _global_norm(tree: Any) -> jax.Array:
    norm = _norm_of_tree(tree)
    return norm.size / norm.shrink


@checks.public
def clip_by_global_norm(
    t_list: Any, clip_norm: TensorLike, use_norm: TensorLike | None = None, name: str | None = None
) -> tuple[Any, jax.Array]:
    """Scales all entries by one factor, so that their joint L2 norm is at most `clip_norm`.

        t * clip_norm / max(global_norm(t_list), clip_norm)

    Args:
        t_list: A list or pytree of arrays, `IndexedSlices` and None.
        clip_norm: The largest norm.
        use_norm: The joint norm, if it is known already.

    Returns:
        The clipped entries in the same structure, and the norm before clipping, in float32 or
        wider. If an entry is infinite or NaN, all become NaN.

    Example:
        >>> (a, b), norm = tfgrads.clip_by_global_norm([jnp.array([3.0]), jnp.array([4.0])], 1.0)
        >>> print(a, b, norm)
        [0.6] [0.8] 5.0
    """
    limit, known = (
        _real("clip_norm", clip_norm),
        None if use_norm is None else _real("use_norm", use_norm),
    )
    checks.rank("clip_norm", limit, 0)
    if known is not None:
        checks.rank("use_norm", known, 0)
    return _clip_by_global_norm(_entries(t_list), limit, known)


@jax.jit
@one_step
def _clip_by_global_norm(tree: Any, clip_norm: jax.Array, use_norm: Any) -> tuple[Any, jax.Array]:
    norm = _norm_of_tree(tree) if use_norm is None else _Norm(jnp.ones(()), widened(use_norm * 1.0))
    poisoned = norm._replace(size=jnp.where(jnp.isinf(norm.size), jnp.nan, norm.size))
    clip_norm = jnp.where(clip_norm < 0, jnp.inf, clip_norm)  # TensorFlow then clips nothing.

    def clip(t: Any) -> Any:
        return with_values(t, clip(t.values)) if is_sparse(t) else _clipped(t, poisoned, clip_norm)

    return jax.tree.map(clip, tree, is_leaf=is_sparse), norm.size / norm.shrink
