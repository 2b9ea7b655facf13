"""Whole training steps with their update, in our layers and in Flax's."""

import dataclasses
import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
from flax import nnx

import tfgrads.flax
from benchmarks.compiled.program import Program
from benchmarks.workload import Shape
from benchmarks.workloads import networks
from tfgrads import nn

_CLASSES, _VOCABULARY = 1000, 32000
_OPTIMIZER = optax.sgd(0.1, 0.9)


class _Network(nnx.Module):
    """Stands in for `networks.Builder`. It makes each layer when the first call reaches it."""

    def __init__(self, is_ours: bool, dtype: Any) -> None:
        self.is_ours, self.dtype, self.made = is_ours, dtype, nnx.List()

    def loss(self, body: Callable[..., Any], x: Any, labels: Any, key: Any) -> jax.Array:
        self.position = 0
        layers = networks.ours() if self.is_ours else networks.in_flax()
        self.layers = dataclasses.replace(  # Flax has no fractional pool, so it borrows ours.
            layers,
            fractional_pool=lambda x: nn.fractional_max_pool(x, 1.44, True, True, key=key)[0],
        )
        logits = body(self, x)
        del self.layers, self.position
        if self.is_ours:
            return nn.sparse_softmax_cross_entropy_with_logits(labels, logits).mean()
        return optax.softmax_cross_entropy_with_integer_labels(logits, labels).mean()

    def through(self, x: jax.Array, name: str, *sizes: Any, **options: Any) -> jax.Array:
        if self.position == len(self.made):
            layer = getattr(tfgrads.flax if self.is_ours and name != "Linear" else nnx, name)
            self.made.append(layer(*sizes, dtype=self.dtype, rngs=nnx.Rngs(0), **options))
        self.position += 1
        return self.made[self.position - 1](x)

    def block(self, x: jax.Array, size: int, stride: int, outputs: int | None = None) -> jax.Array:
        inputs = x.shape[-1]
        options = dict(feature_group_count=1 if outputs else inputs, use_bias=False)
        x = self.through(x, "Conv", inputs, outputs or inputs, (size, size), stride, **options)
        return self.through(x, "BatchNorm", x.shape[-1])


def _classifier(features: Callable[..., Any], net: _Network, images: jax.Array) -> jax.Array:
    x = features(net, images).mean((1, 2))
    return net.through(x, "Linear", x.shape[-1], _CLASSES)


def _transformer_head(net: _Network, x: jax.Array) -> jax.Array:
    """The last feed-forward block and the projection to the vocabulary."""
    width, gelu = x.shape[-1], nn.gelu if net.is_ours else jax.nn.gelu
    hidden = gelu(net.through(x, "Linear", width, 4 * width), approximate=False)
    x = x + net.through(hidden, "Linear", 4 * width, width)
    return net.through(x, "Linear", width, _VOCABULARY, use_bias=False)


@dataclasses.dataclass(frozen=True)
class Step:
    name: str
    shape: Shape
    body: Callable[..., Any]
    has_pallas: bool = False

    def program(self, is_ours: bool, dtype: Any, is_tpu: bool) -> Program:
        def built(*batch: Any) -> _Network:
            net = _Network(is_ours, dtype)
            net.loss(self.body, *batch)
            return net

        def loss(params: Any, statistics: Any, *batch: Any) -> Any:
            net = nnx.merge(graph, params, statistics, copy=True)
            return net.loss(self.body, *batch), nnx.state(net, nnx.BatchStat)

        def step(state: Any, *batch: Any) -> Any:
            params, statistics, slots = state
            (value, statistics), grads = jax.value_and_grad(loss, has_aux=True)(
                params, statistics, *batch
            )
            updates, slots = _OPTIMIZER.update(grads, slots)
            return (optax.apply_updates(params, updates), statistics, slots), value

        types = [(self.shape, dtype), (self.shape[:1], jnp.int32), ((2,), np.uint32)]
        batch = [jax.ShapeDtypeStruct(*pair) for pair in types]
        graph, params, statistics = nnx.split(nnx.eval_shape(built, *batch), nnx.Param, ...)
        state = params, statistics, jax.eval_shape(_OPTIMIZER.init, params)
        return Program(step, (state, *batch), (None, 0, 0, None))


def _of(name: str, shape: Shape, features: Callable[..., Any], has_pallas: bool = True) -> Step:
    return Step(name, shape, functools.partial(_classifier, features), has_pallas)


STEPS = [
    _of("ResNet-50 step", (128, 224, 224, 3), networks.resnet50),
    _of("MobileNetV2 step", (128, 224, 224, 3), networks.mobilenet_v2, has_pallas=False),
    _of("Fractional-pooling network step", (512, 64, 64, 3), networks.fractional_network),
    Step("Transformer head step", (8192, 1024), _transformer_head),
]
