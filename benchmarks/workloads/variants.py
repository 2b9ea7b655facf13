"""Channels first, bfloat16 and vmap, against plain JAX doing likewise."""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp

from benchmarks.workload import Workload
from benchmarks.workloads import losses, normalisation, pooling
from tfgrads import nn

_IMAGE, _CHANNELS_FIRST = (32, 28, 28, 128), (32, 128, 28, 28)


def _variant(work: Workload, name: str, **changes: Any) -> Workload:
    family = "Layouts, dtypes and vmap"
    return dataclasses.replace(
        work, family=family, size=f"{work.family}, {name}", tensorflow=None, torch=None, **changes
    )


def _mapped(function: Callable[..., Any] | None) -> Callable[..., Any] | None:
    return function and (lambda x, *rest: jax.vmap(lambda x: function(x, *rest))(x))


def workloads() -> Iterator[Workload]:
    makers: list[tuple[Callable[..., Workload], tuple[int, ...]]] = [
        (normalisation.batch_norm, _IMAGE),
        (losses.sparse_cross_entropy, (4096, 1000)),
        (functools.partial(pooling.fractional, "max"), _IMAGE),
        (functools.partial(pooling.regular, "max", size=2, stride=2), _IMAGE),
        (functools.partial(pooling.regular, "avg", size=2, stride=2), _IMAGE),
    ]
    for make, shape in makers:
        # The peers round to bfloat16 along the way.
        yield _variant(make(shape), "bfloat16", dtype=jnp.bfloat16, tolerance=0.05)
        part = make((shape[0] // 8, *shape[1:]))
        shapes = [(8, *part.shapes[0]), *part.shapes[1:]]
        yield _variant(
            part, "vmap over 8", shapes=shapes, ours=_mapped(part.ours), plain=_mapped(part.plain)
        )

    yield _variant(
        normalisation.batch_norm(_IMAGE),
        "channels first",
        shapes=[_CHANNELS_FIRST, (128,), (128,)],
        ours=lambda x, scale, offset: nn.fused_batch_norm(x, scale, offset, data_format="NCHW")[0],
        plain=functools.partial(normalisation.flax_batch_norm, axis=1),
    )
    for kind, pool in (("max", nn.max_pool2d), ("avg", nn.avg_pool2d)):
        yield _variant(
            pooling.regular(kind, _IMAGE, 2, 2),
            "channels first",
            shapes=[_CHANNELS_FIRST],
            ours=lambda x, pool=pool: pool(x, 2, 2, "VALID", "NCHW"),
            plain=lambda x, kind=kind: pooling.plain_pool(kind, x, 2, 2, channels_first=True),
        )
