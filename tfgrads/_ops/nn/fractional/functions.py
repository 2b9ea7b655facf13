"""The `tf.nn` functions over the fractional pooling ops."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core import OpFunction
from tfgrads._core.arguments import TensorLike
from tfgrads._ops._common.keys import drawing
from tfgrads._ops.nn.fractional import arguments as shared
from tfgrads._ops.nn.fractional.ops import fractional_avg_pool_op, fractional_max_pool_op

Pooled = tuple[jax.Array, jax.Array, jax.Array]


@drawing
def fractional_max_pool(
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    seed: int = 0,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> Pooled:
    """Max pooling over random regions, which shrinks an image by a ratio that need not be whole.

    An axis of size n gets floor(n / ratio) regions (Graham, 2014). With neither `seed` nor `key`,
    an eager call draws fresh regions, and a call under jit or vmap raises.

        y[i, j] = max(value[rows[i]:rows[i + 1], columns[j]:columns[j + 1]])

    The first maximum of a region takes its gradient:

        d value[p] = Σ dy[i, j], over the regions whose first maximum is p

    Args:
        value: Floats or integers of shape [batch, height, width, channels].
        pooling_ratio: How much smaller the output is: one number, [rows, columns] or [1, rows,
            columns, 1]. Each is between 1 and the size of its axis.
        pseudo_random: Spaces the wider regions evenly, rather than shuffling them.
        overlapping: Lets neighbouring regions share their boundary row or column.
        seed: If not 0, fixes the regions to TensorFlow's. With `key`, it is folded into that.
        key: A JAX random key. It may be traced, so each step gets new regions without recompiling.

    Returns:
        The output, and the boundaries of the regions along the rows and along the columns.

    Example:
        >>> x = jnp.arange(25.0).reshape(1, 5, 5, 1)
        >>> y, rows, columns = nn.fractional_max_pool(x, 1.5, seed=1)
        >>> print(rows, columns, y[0, 0, :, 0])
        [0 2 3 5] [0 2 4 5] [6. 8. 9.]
    """
    return _pool(
        fractional_max_pool_op,
        value,
        pooling_ratio,
        pseudo_random,
        overlapping,
        key,
        **shared.seed_attributes(seed),
    )


@drawing
def fractional_avg_pool(
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    seed: int = 0,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> Pooled:
    """Average pooling over random regions. Integer averages truncate toward zero.

        y[i, j] = mean(value[rows[i]:rows[i + 1], columns[j]:columns[j + 1]])

    The elements of a region share its gradient equally:

        d value[p] = Σ dy[i, j] / size(region i, j), over the regions that hold p

    Args:
        value, pooling_ratio, pseudo_random, overlapping, seed, key: As for `fractional_max_pool`.

    Returns:
        The output, and the boundaries of the regions along the rows and along the columns.

    Example:
        >>> pool = jax.jit(lambda x, key: nn.fractional_avg_pool(x, 1.44, key=key)[0])
        >>> pool(jnp.ones((8, 28, 28, 3)), jax.random.key(0)).shape
        (8, 19, 19, 3)
    """
    return _pool(
        fractional_avg_pool_op,
        value,
        pooling_ratio,
        pseudo_random,
        overlapping,
        key,
        **shared.seed_attributes(seed),
    )


@drawing
def fractional_max_pool_v1(
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    deterministic: bool = False,
    seed: int = 0,
    seed2: int = 0,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> Pooled:
    """As `nn.fractional_max_pool`, with `seed` and `seed2`, which need `deterministic=True`."""
    seeds = dict(deterministic=deterministic, seed=seed, seed2=seed2)
    return _pool(
        fractional_max_pool_op, value, pooling_ratio, pseudo_random, overlapping, key, **seeds
    )


@drawing
def fractional_avg_pool_v1(
    value: TensorLike,
    pooling_ratio: float | Sequence[float],
    pseudo_random: bool = False,
    overlapping: bool = False,
    deterministic: bool = False,
    seed: int = 0,
    seed2: int = 0,
    name: str | None = None,
    *,
    key: jax.Array | None = None,
) -> Pooled:
    """As `nn.fractional_avg_pool`, with `seed` and `seed2`, which need `deterministic=True`."""
    seeds = dict(deterministic=deterministic, seed=seed, seed2=seed2)
    return _pool(
        fractional_avg_pool_op, value, pooling_ratio, pseudo_random, overlapping, key, **seeds
    )


def _pool(
    op: OpFunction,
    value: TensorLike,
    pooling_ratio: Any,
    pseudo_random: bool,
    overlapping: bool,
    key: jax.Array | None,
    **seeds: Any,
) -> Pooled:
    ratios = shared.four_ratios(pooling_ratio)
    return op(
        value,
        pooling_ratio=ratios,
        pseudo_random=pseudo_random,
        overlapping=overlapping,
        key=key,
        **seeds,
    )
