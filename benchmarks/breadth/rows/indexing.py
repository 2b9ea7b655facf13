"""Gathers, scatters and segments."""

from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.breadth.inputs import (
    Sized,
    distinct,
    flags,
    half,
    ids,
    many,
    normal,
    runs,
    uniform,
)
from benchmarks.breadth.row import Function, Row, call, only_ours

_WORDS, _ROWS, _UPDATES = many(32_000), many(64_000), many(25_600)
_TABLE, _TOKENS = normal(_WORDS, 128), ids(_WORDS, many(64), 256)
_DATA = uniform(_ROWS, 32, low=0.8, high=1.2)


def _sizes(i: jax.Array, count: int) -> jax.Array:
    return jnp.maximum(jnp.bincount(i, length=count), 1)[:, None]


_SEGMENTS: dict[str, Function] = {
    "sum": jax.ops.segment_sum,
    "max": jax.ops.segment_max,
    "min": jax.ops.segment_min,
    "prod": jax.ops.segment_prod,
    "mean": lambda x, i, count: jax.ops.segment_sum(x, i, count) / _sizes(i, count),
    "sqrt_n": lambda x, i, count: jax.ops.segment_sum(x, i, count) / _sizes(i, count) ** 0.5,
}


def _sorted_segments(kind: str) -> Row:
    def function(m: Any, x: Any, i: Any) -> Any:
        count = only_ours(m, num_segments=x.shape[0] // 20)
        return getattr(m.math, f"segment_{kind}")(x, i, **count)

    return Row(
        f"segment_{kind}",
        [_DATA, runs(_ROWS, 20)],
        function,
        lambda x, i: _SEGMENTS[kind](x, i, len(x) // 20),
    )


def _unsorted_segments(kind: str) -> Row:
    return Row(
        f"unsorted_segment_{kind}",
        [_DATA, ids(many(3200), _ROWS)],
        lambda m, x, i: getattr(m.math, f"unsorted_segment_{kind}")(x, i, x.shape[0] // 20),
        lambda x, i: _SEGMENTS[kind](x, i, len(x) // 20),
    )


def _scatter(kind: str, method: str) -> Row:
    return Row(
        f"tensor_scatter_nd_{kind}",
        [
            normal(_ROWS, 32),
            distinct(_ROWS, _UPDATES).then(lambda i: i[:, None]),
            normal(_UPDATES, 32),
        ],
        call(f"tensor_scatter_nd_{kind}"),
        lambda x, i, v: getattr(x.at[i[:, 0]], method)(v),
    )


_HALF_TRUE = flags(_ROWS).then(lambda x: x.argsort() % 2 == 0)

ROWS = [
    Row("embedding_lookup", [_TABLE, _TOKENS], call("nn.embedding_lookup"), lambda t, i: t[i]),
    Row(
        "embedding_lookup, bfloat16",
        [half(_TABLE), _TOKENS],
        call("nn.embedding_lookup"),
        lambda t, i: t[i],
        "The gradient of a frequent token is summed in float32",
    ),
    Row("gather, numbers", [normal(_ROWS), ids(_ROWS, many(500_000))], call("gather"), jnp.take),
    Row(
        "gather, columns",
        [normal(many(1024), 2048), ids(2048, 1024)],
        call("gather", axis=1),
        lambda x, i: x[:, i],
    ),
    Row(
        "gather, in batches",
        [normal(many(16), Sized(128, 1024), 64), ids(Sized(128, 1024), many(16), Sized(512, 4096))],
        call("gather", batch_dims=1),
        jax.vmap(lambda x, i: x[i]),
    ),
    Row(
        "gather_nd",
        [normal(64, 64, 16), ids(64, many(100_000), 2)],
        call("gather_nd"),
        lambda x, i: x[i[:, 0], i[:, 1]],
    ),
    Row(
        "scatter_nd",
        [ids(64, many(100_000), 2), normal(many(100_000), 16)],
        call("scatter_nd", [64, 64, 16]),
        lambda i, v: jnp.zeros((64, 64, 16)).at[i[:, 0], i[:, 1]].add(v),
    ),
    _scatter("update", "set"),
    _scatter("add", "add"),
    _scatter("sub", "subtract"),
    _scatter("max", "max"),
    _scatter("min", "min"),
    *map(_sorted_segments, [*_SEGMENTS][:-1]),
    *map(_unsorted_segments, _SEGMENTS),
    Row(
        "one_hot", [ids(1000, many(2048))], call("one_hot", 1000), lambda i: jax.nn.one_hot(i, 1000)
    ),
    Row(
        "boolean_mask",
        [_DATA, _HALF_TRUE],
        lambda m, x, mask: m.boolean_mask(x, mask, **only_ours(m, size=x.shape[0] // 2)),
        lambda x, mask: jnp.compress(mask, x, 0, size=len(x) // 2),
    ),
    Row(
        "where, positions",
        [_HALF_TRUE],
        lambda m, mask: m.where(mask, **only_ours(m, size=mask.shape[0] // 2)),
        lambda mask: jnp.argwhere(mask, size=len(mask) // 2),
    ),
    Row(
        "dynamic_partition",
        [_DATA, distinct(_ROWS, _ROWS).then(lambda i: i % 4)],
        lambda m, x, i: m.dynamic_partition(x, i, 4, **only_ours(m, size=x.shape[0] // 4)),
    ),
    Row(
        "dynamic_stitch",
        [distinct(_ROWS, _ROWS), _DATA],
        lambda m, i, x: m.dynamic_stitch([i], [x], **only_ours(m, size=x.shape[0])),
        lambda i, x: jnp.zeros_like(x).at[i].set(x),
    ),
    Row(
        "invert_permutation",
        [distinct(many(500_000), many(500_000))],
        call("math.invert_permutation"),
        lambda i: jnp.zeros_like(i).at[i].set(jnp.arange(len(i))),
    ),
]
