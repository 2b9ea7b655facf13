"""The hot ops beside their plain JAX spellings, and how they are timed."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from tfgrads import nn
from tfgrads._forms import TPU
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.inspection import distinct, offered
from tfgrads._forms.settings import preferred

PLAIN = "plain JAX"
_IMAGE, _VECTOR = (1, 56, 56, 256), (256,)  # Each first axis is multiplied by the batch.
_LOGITS, _SHORT_ROWS = (32, 32000), (1024, 1024)
_ROUNDS, _QUEUED = 3, 4


class Race(NamedTuple):
    """Two functions of normal arrays. The first array has the dtype under test."""

    family: str
    shapes: Sequence[tuple[int, ...]]
    ours: Callable[..., jax.Array]
    plain: Callable[..., jax.Array] | None = None


def _batch_norm(x: jax.Array, scale: jax.Array, offset: jax.Array) -> jax.Array:
    z = jax.nn.standardize(x.astype(np.float32), (0, 1, 2), epsilon=1e-3)
    return (z * scale + offset).astype(x.dtype)


def _labels(logits: jax.Array) -> jax.Array:
    return jnp.arange(len(logits)) * 7919 % logits.shape[1]


def _cross_entropy(x: jax.Array) -> jax.Array:
    return jax.nn.logsumexp(x, -1) - jnp.take_along_axis(x, _labels(x)[:, None], 1)[:, 0]


def _pooled(x: jax.Array, first: float, reduce: Any, size: int) -> jax.Array:
    return jax.lax.reduce_window(x, first, reduce, (1, size, size, 1), (1, 2, 2, 1), "VALID")


def _lrn(x: jax.Array) -> jax.Array:
    sums = jax.lax.reduce_window(x * x, 0.0, jax.lax.add, (1, 1, 1, 5), (1, 1, 1, 1), "SAME")
    return x * (2 + 1e-4 * sums) ** -0.75


def _fractional(pool: Callable[..., Any], x: jax.Array) -> jax.Array:
    return pool(x, 1.44, overlapping=True, key=jax.random.key(0))[0]


RACES = [
    Race(
        "batch norm", [_IMAGE, _VECTOR, _VECTOR], lambda *a: nn.fused_batch_norm(*a)[0], _batch_norm
    ),
    Race(
        "sparse cross-entropy",
        [_LOGITS],
        lambda x: nn.sparse_softmax_cross_entropy_with_logits(_labels(x), x),
        _cross_entropy,
    ),
    Race("fractional max pool", [_IMAGE], functools.partial(_fractional, nn.fractional_max_pool)),
    Race(
        "fractional average pool", [_IMAGE], functools.partial(_fractional, nn.fractional_avg_pool)
    ),
    *(
        Race(
            f"max pool {size}x{size}",
            [_IMAGE],
            functools.partial(nn.max_pool2d, ksize=size, strides=2, padding="VALID"),
            functools.partial(_pooled, first=-np.inf, reduce=jax.lax.max, size=size),
        )
        for size in (3, 2)
    ),
    Race(
        "average pool",
        [_IMAGE],
        lambda x: nn.avg_pool2d(x, 3, 2, "VALID"),
        lambda x: _pooled(x, 0.0, jax.lax.add, 3) / 9,
    ),
    Race("softmax", [_SHORT_ROWS], nn.softmax, jax.nn.softmax),
    Race("log-softmax", [_LOGITS], nn.log_softmax, jax.nn.log_softmax),
    Race("GELU", [_SHORT_ROWS], nn.gelu, functools.partial(jax.nn.gelu, approximate=False)),
    Race("local response norm", [_IMAGE], lambda x: nn.lrn(x, 2, 2.0, 1e-4, 0.75), _lrn),
    Race("top-k", [_LOGITS], lambda x: nn.top_k(x, 16)[0], lambda x: jax.lax.top_k(x, 16)[0]),
    Race(
        "image resizing",
        [(1, 56, 56, 128)],
        lambda x: tfgrads.image.resize(x, (112, 112)).astype(x.dtype),
        lambda x: jax.image.resize(x, (len(x), 112, 112, x.shape[3]), "linear"),
    ),
]


def pixels_first(function: Callable[..., Any], x: jax.Array, *others: Any) -> jax.Array:
    """`function` of [H, W, N, C] images. A TPU keeps them so between convolutions."""
    return jnp.moveaxis(function(jnp.moveaxis(x, 2, 0), *others), 0, 2)


def both_ways(function: Callable[..., Any], grad: jax.Array, *arrays: Any) -> Any:
    y, pullback = jax.vjp(function, *arrays)
    y, grad = jax.lax.optimization_barrier((y, grad))  # The rest of a network comes between.
    return y, pullback(grad)


def timings(
    race: Race, dtype: str, batch: int, devices: Sequence[Any]
) -> Iterator[tuple[str, float]]:
    """The milliseconds of forward plus backward: plain JAX's, then those of our forms."""
    platform, (first, *rest) = devices[0].platform, race.shapes
    shape, axis, ours, plain = (
        (first[0] * batch * len(devices), *first[1:]),
        0,
        race.ours,
        race.plain,
    )
    if platform == TPU and len(shape) == 4:
        shape, axis = (*shape[1:3], shape[0], shape[3]), 2
        ours, plain = (
            functools.partial(pixels_first, ours),
            plain and functools.partial(pixels_first, plain),
        )
    mesh = jax.sharding.Mesh(np.array(devices), ("batch",))

    def normal(shape: tuple[int, ...], dtype: Any, *spec: Any) -> jax.Array:
        draw = functools.partial(jax.random.normal, shape=shape, dtype=dtype)
        return jax.jit(draw, out_shardings=jax.NamedSharding(mesh, jax.P(*spec)))(jax.random.key(1))

    split = (*[None] * axis, "batch")
    arrays = [normal(shape, dtype, *split), *(normal(s, np.float32) for s in rest)]
    arrays.insert(0, normal(jax.eval_shape(ours, *arrays).shape, dtype, *split))
    if plain:
        yield PLAIN, _milliseconds(jax.jit(functools.partial(both_ways, plain)), arrays)
    step = jax.jit(functools.partial(both_ways, ours))
    names = [*preferred(), *offered(jax.make_jaxpr(step)(*arrays), platform)]
    for label, _, lowered in distinct([*names, REFERENCE], step, *arrays):
        yield label, _milliseconds(lowered.compile(), arrays)


def _milliseconds(step: Callable[..., Any], arrays: Sequence[jax.Array]) -> float:
    """Several calls are queued before each wait, so that dispatch hides behind the work."""
    jax.block_until_ready(step(*arrays))
    best = np.inf
    for _ in range(_ROUNDS):
        start = time.perf_counter()
        for _ in range(_QUEUED - 1):
            step(*arrays)
        jax.block_until_ready(step(*arrays))
        best = min(best, time.perf_counter() - start)
    return 1000 * best / _QUEUED
