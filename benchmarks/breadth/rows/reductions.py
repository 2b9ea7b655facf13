"""Reductions, norms, scans and sorts, along rows, down columns and over everything."""

import jax
import jax.numpy as jnp
from jax import lax

from benchmarks.breadth.inputs import Input, Sized, fixed, flags, ids, many, normal, uniform
from benchmarks.breadth.row import Function, Row, call, only_ours

_SHAPE = Sized(32, 2048), 1000
_ANY, _NEAR_ONE = normal(*_SHAPE), uniform(*_SHAPE, low=0.98, high=1.02)
_LAYOUTS = {"rows": 1, "columns": 0, "all": None}
_RANGE = "Squares do not overflow"


def _along(path: str, x: Input, plain: Function, price: str = "", layouts: int = 2) -> list[Row]:
    def row(layout: str, axis: int | None) -> Row:
        name = f"{path.rpartition('.')[2]}, {layout}"
        return Row(name, [x], call(path, axis=axis), lambda x: plain(x, axis=axis), price)

    return [row(*layout) for layout in [*_LAYOUTS.items()][:layouts]]


def _unit(x: jax.Array, axis: int) -> jax.Array:
    return x * lax.rsqrt(jnp.maximum((x * x).sum(axis, keepdims=True), 1e-12))


def _global_norm(*tensors: jax.Array) -> jax.Array:
    return jnp.sqrt(sum((x * x).sum() for x in tensors))


def _clipped(*tensors: jax.Array) -> list[jax.Array]:
    scale = jnp.minimum(1, 1 / _global_norm(*tensors))
    return [x * scale for x in tensors]


_GRADIENTS = [fixed(normal(many(512), 512))] * 16

ROWS = [
    *_along("reduce_sum", _ANY, jnp.sum, layouts=3),
    *_along("reduce_mean", _ANY, jnp.mean, layouts=3),
    *_along("reduce_max", _ANY, jnp.max, "NaN is never skipped", layouts=3),
    *_along("reduce_min", _ANY, jnp.min, "NaN is never skipped", layouts=1),
    *_along("reduce_prod", _NEAR_ONE, jnp.prod),
    *_along("reduce_logsumexp", _ANY, jax.nn.logsumexp, "Tiny results keep their digits"),
    *_along("math.reduce_variance", _ANY, jnp.var),
    *_along("math.reduce_std", _ANY, jnp.std, layouts=1),
    *_along("math.reduce_euclidean_norm", _ANY, jnp.linalg.norm, _RANGE, layouts=1),
    *_along("reduce_all", flags(*_SHAPE), jnp.all, layouts=1),
    *_along("reduce_any", flags(*_SHAPE), jnp.any),
    *_along("math.count_nonzero", ids(2, *_SHAPE), jnp.count_nonzero, layouts=1),
    *_along("norm", _ANY, jnp.linalg.norm, _RANGE, layouts=3),
    *_along("nn.l2_normalize", _ANY, _unit, _RANGE),
    *_along("argmax", fixed(_ANY), jnp.argmax),
    *_along("argmin", fixed(_ANY), jnp.argmin, layouts=1),
    *_along("cumsum", _ANY, jnp.cumsum),
    *_along("math.cumprod", _NEAR_ONE, jnp.cumprod),
    *_along("math.cumulative_logsumexp", normal(Sized(8, 256), 512), lax.cumlogsumexp),
    *_along("sort", normal(Sized(8, 256), 1000), jnp.sort),
    *_along("argsort", fixed(normal(Sized(8, 256), 1000)), jnp.argsort, layouts=1),
    Row("argsort, one vector", [fixed(normal(many(200_000)))], call("argsort"), jnp.argsort),
    Row(
        "argmax, a vocabulary",
        [fixed(normal(many(256), 32000))],
        call("argmax", -1),
        lambda x: x.argmax(-1),
    ),
    Row(
        "reduce_max, a middle axis",
        [normal(many(32), 1024, 128)],
        call("reduce_max", 1),
        lambda x: x.max(1),
        "NaN is never skipped",
    ),
    Row(
        "reduce_mean, pixels",
        [normal(many(32), 28, 28, 128)],
        call("reduce_mean", [1, 2]),
        lambda x: x.mean((1, 2)),
    ),
    Row("l2_loss", [_ANY], call("nn.l2_loss"), lambda x: (x * x).sum() / 2, _RANGE),
    Row(
        "normalize",
        [_ANY],
        lambda m, x: m.linalg.normalize(x, axis=1)[0],
        lambda x: x / jnp.linalg.norm(x, axis=1, keepdims=True),
        _RANGE,
    ),
    Row("clip_by_norm", [_ANY], call("clip_by_norm", 1.0), _clipped, _RANGE),
    Row("global_norm", _GRADIENTS, lambda m, *x: m.linalg.global_norm(x), _global_norm, _RANGE),
    Row(
        "clip_by_global_norm",
        _GRADIENTS,
        lambda m, *x: m.clip_by_global_norm(list(x), 1.0)[0],
        _clipped,
        _RANGE,
    ),
    Row(
        "in_top_k", [ids(1000, many(4096)), fixed(normal(many(4096), 1000))], call("nn.in_top_k", 5)
    ),
    Row("top_k", [_ANY], lambda m, x: m.nn.top_k(x, 5)[0], lambda x: lax.top_k(x, 5)[0]),
    Row(
        "approx_max_k",
        [_ANY],
        lambda m, x: m.nn.approx_max_k(x, 5)[0],
        lambda x: lax.approx_max_k(x, 5)[0],
        tensorflow=lambda m, x: m.nn.top_k(x, 5)[0],
    ),
    Row(
        "approx_min_k",
        [_ANY],
        lambda m, x: m.nn.approx_min_k(x, 5)[0],
        lambda x: lax.approx_min_k(x, 5)[0],
        tensorflow=lambda m, x: -m.nn.top_k(-x, 5)[0],
    ),
    Row(
        "NthElement",
        [normal(many(1024), 255)],
        lambda m, x: m.raw_ops.NthElement(input=x, n=127),
        lambda x: jnp.sort(x)[:, 127],
    ),
    Row(
        "isotonic_regression",
        [normal(many(256), 100)],
        lambda m, x: m.nn.isotonic_regression(x)[0],
    ),
    Row(
        "searchsorted",
        [fixed(normal(1000).then(jnp.sort)), fixed(normal(many(200_000)))],
        call("searchsorted"),
        jnp.searchsorted,
    ),
    Row(
        "bincount",
        [ids(1000, many(1_000_000))],
        call("math.bincount", minlength=1000, maxlength=1000),
        lambda x: jnp.bincount(x, length=1000),
    ),
    Row(
        "histogram_fixed_width",
        [fixed(uniform(many(1_000_000)))],
        call("histogram_fixed_width", [0.0, 1.0], 64),
        lambda x: jnp.histogram(x, 64, (0, 1))[0],
    ),
    Row("unique", [ids(100, many(200_000))], lambda m, x: m.unique(x, **only_ours(m, size=100))),
    Row(
        "unique_with_counts",
        [ids(100, many(200_000))],
        lambda m, x: m.unique_with_counts(x, **only_ours(m, size=100)),
    ),
]
