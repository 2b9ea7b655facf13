"""Single ops, forward plus backward, at sizes far beyond a chip's own memory."""

import dataclasses
import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax

from benchmarks.compiled.program import Program
from benchmarks.workload import Shape, Workload, dimensions
from benchmarks.workloads import losses, normalisation, pooling
from tfgrads import image, nn, random
from tfgrads._device_check.races import both_ways, pixels_first

IMAGE, LOGITS, SHORT_ROWS = (256, 56, 56, 256), (8192, 32000), (262144, 1024)
_KEY = jax.ShapeDtypeStruct((2,), np.uint32)


@dataclasses.dataclass(frozen=True)
class Op:
    """A function of an array of `shape`, then of float32 `parameters`, then of `constants`."""

    name: str
    shape: Shape
    ours: Callable[..., Any]
    plain: Callable[..., Any] | None = None
    parameters: Sequence[Shape] = ()
    constants: Sequence[jax.ShapeDtypeStruct] = ()
    has_batch: bool = True
    has_pallas: bool = False
    elements: int | None = None  # Of one pass, if that is not over the first array.

    @classmethod
    def of(cls, name: str, work: Workload, **options: Any) -> "Op":
        return cls(name, work.shapes[0], work.ours, work.plain, work.shapes[1:], **options)

    def unit(self, dtype: Any) -> int:
        """The bytes of one pass."""
        return (self.elements or math.prod(self.shape)) * np.dtype(dtype).itemsize

    def program(self, is_ours: bool, dtype: Any, is_tpu: bool) -> Program | None:
        function, shape, batch_axis = self.ours if is_ours else self.plain, self.shape, 0
        if function is None:
            return None
        if is_tpu and len(shape) == 4:  # As a TPU lays an image out between convolutions.
            function = functools.partial(pixels_first, function)
            shape, batch_axis = (*shape[1:3], shape[0], shape[3]), 2

        def step(x: Any, grad: Any, parameters: Any, constants: Any) -> Any:
            return both_ways(lambda *moving: function(*moving, *constants), grad, x, *parameters)

        x = jax.ShapeDtypeStruct(shape, dtype)
        parameters = [jax.ShapeDtypeStruct(shape, np.float32) for shape in self.parameters]
        grad = jax.eval_shape(function, x, *parameters, *self.constants)
        axes = (batch_axis if self.has_batch else None, batch_axis, None, None)
        return Program(step, (x, grad, parameters, self.constants), axes)


def _fractional(kind: str, shape: Shape, ratio: float = 1.44, overlapping: bool = True) -> Op:
    name = {"max": "Fractional max pool", "avg": "Fractional average pool"}[kind]
    pool = getattr(nn, f"fractional_{kind}_pool")
    return Op(
        f"{name}, {ratio}" + ("" if overlapping else ", disjoint"),
        shape,
        lambda x, key: pool(x, ratio, overlapping=overlapping, key=key)[0],
        constants=[_KEY],
        has_pallas=True,
    )


def _pool(kind: str, shape: Shape, size: int, stride: int, padding: str) -> Op:
    name = {"max": "Max pool", "avg": "Average pool"}[kind]
    return Op(
        f"{name} {size}x{size} / {stride}",
        shape,
        lambda x: getattr(nn, f"{kind}_pool2d")(x, size, stride, padding),
        lambda x: pooling.plain_pool(kind, x, size, stride, padding=padding),
        has_pallas=kind == "max",
    )


def _cross_entropy(shape: Shape) -> Op:
    return Op(
        "Sparse cross-entropy",
        shape,
        lambda x, labels: nn.sparse_softmax_cross_entropy_with_logits(labels, x),
        optax.softmax_cross_entropy_with_integer_labels,
        constants=[jax.ShapeDtypeStruct(shape[:-1], np.int32)],
    )


def _doubled(shape: Shape) -> Op:
    size = (2 * shape[1], 2 * shape[2])
    return Op(
        "Bilinear resize x2",
        shape,
        lambda x: image.resize(x, size),
        lambda x: jax.image.resize(x, (len(x), *size, x.shape[3]), "linear").astype(np.float32),
    )


def _embedding(shape: Shape, tokens: int) -> Op:
    return Op(
        f"Embedding look-up, {tokens} tokens",
        shape,
        nn.embedding_lookup,
        lambda table, ids: jnp.take(table, ids, 0),
        constants=[jax.ShapeDtypeStruct((tokens,), np.int32)],
        has_batch=False,
    )


def _head(tokens: int, features: int, classes: int, reduction: str) -> Op:
    """A pass is the bytes of the logits, which the peer stores."""

    def stored(x: Any, weights: Any, labels: Any) -> Any:
        logits = (x @ weights.T.astype(x.dtype)).astype(np.float32)
        losses = optax.softmax_cross_entropy_with_integer_labels(logits, labels)
        return losses.mean(keepdims=True) if reduction == "mean" else losses

    return Op(
        f"Linear cross-entropy, {reduction}, {classes} classes",
        (tokens, features),
        lambda x, weights, labels: nn.linear_cross_entropy(
            labels, x, weights.astype(x.dtype), reduction=reduction
        ).reshape(-1),
        stored,
        [(classes, features)],
        [jax.ShapeDtypeStruct((tokens,), np.int32)],
        elements=tokens * classes,
    )


def _draw(name: str) -> Op:
    stateless, plain = getattr(random, f"stateless_{name}"), getattr(jax.random, name)
    bounds = (-2, 2) if name == "truncated_normal" else ()
    return Op(
        f"Adding stateless_{name}",
        LOGITS,
        lambda x, seed: x + stateless(x.shape, seed, dtype=x.dtype),
        lambda x, seed: x + plain(seed, *bounds, x.shape, x.dtype),
        constants=[_KEY],
    )


def _headline() -> Iterator[Op]:
    yield Op.of("Batch norm", normalisation.batch_norm(IMAGE))
    yield _cross_entropy(LOGITS)
    yield from (_fractional(kind, IMAGE) for kind in ("max", "avg"))
    yield _pool("max", IMAGE, 3, 2, "SAME")
    yield _pool("max", IMAGE, 2, 2, "VALID")
    yield Op("Softmax", SHORT_ROWS, nn.softmax, jax.nn.softmax)


def _others() -> Iterator[Op]:
    yield Op("Softmax", LOGITS, nn.softmax, jax.nn.softmax)
    for shape in (SHORT_ROWS, LOGITS):
        yield Op("Log-softmax", shape, nn.log_softmax, jax.nn.log_softmax)
    yield Op.of("Batch norm, freeze", normalisation.batch_norm(IMAGE, is_training=False))
    yield _pool("avg", IMAGE, 3, 2, "VALID")
    yield _pool("avg", IMAGE, 2, 2, "VALID")
    yield Op.of("LRN", normalisation.lrn(IMAGE))
    yield Op("GELU", LOGITS, nn.gelu, functools.partial(jax.nn.gelu, approximate=False))
    yield Op("SiLU", LOGITS, nn.silu, jax.nn.silu)
    yield _doubled((64, 56, 56, 256))
    yield from (_embedding((131072, 2048), tokens) for tokens in (8192, 131072))
    yield Op.of("Top 16", losses.top_k(16, LOGITS))
    for size in ((8192, 768, 50257), (16384, 4096, 128256)):
        yield from (_head(*size, reduction) for reduction in ("none", "mean"))
    yield from map(_draw, ("uniform", "normal", "truncated_normal"))


def _other_shapes() -> Iterator[Op]:
    """The headline ops again, lest a form be tuned to one shape."""
    stem, odd = (128, 112, 112, 64), (512, 27, 27, 384)
    yield from (Op.of("Batch norm", normalisation.batch_norm(shape)) for shape in (stem, odd))
    yield from map(_cross_entropy, [(4096, 50257), (262144, 1000)])
    for kind in ("max", "avg"):
        yield _fractional(kind, stem, 1.41)
        yield _fractional(kind, odd, 1.7, overlapping=False)
        yield _fractional(kind, IMAGE, 2.5)
    yield from (_pool("max", stem, 3, 2, "SAME"), _pool("max", odd, 3, 2, "VALID"))
    yield from (_pool("max", shape, 2, 2, "VALID") for shape in (stem, odd))
    yield from (Op("Softmax", s, nn.softmax, jax.nn.softmax) for s in [(2**21, 128), (2**18, 1000)])


def label(work: Any) -> str:
    return f"{work.name}, {dimensions(work.shape)}"


HEADLINE, OTHER_SHAPES, OTHERS = list(_headline()), list(_other_shapes()), list(_others())
