"""Whole training steps: the loss of a batch, the gradient of every parameter, and their update.

Each network is written once, over layers that each library supplies.
"""

import dataclasses
import functools
from collections.abc import Callable, Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from benchmarks.workload import Shape, Workload, constant_in_torch, dimensions, random
from benchmarks.workloads import convolution
from benchmarks.workloads.normalisation import flax_batch_norm

_CLASSES = 100


@dataclasses.dataclass
class Layers:
    convolve: Callable[..., Any]
    batch_norm: Callable[..., Any]
    relu: Callable[..., Any]
    relu6: Callable[..., Any]
    max_pool: Callable[..., Any]  # Of (maps, size), by a stride of 2. An odd size is padded.
    fractional_pool: Callable[..., Any] | None
    loss: Callable[..., Any]  # Of (maps, weights, bias, labels).
    channel_axis: int = -1


def _tensorflow_like(lib: Any, mean: Callable[..., Any]) -> Layers:
    def loss(x: Any, w: Any, b: Any, labels: Any) -> Any:
        logits = lib.nn.bias_add(mean(x, (1, 2)) @ w, b)
        return mean(lib.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))

    return Layers(
        functools.partial(convolution.convolve, lib.nn),
        lambda *args: lib.compat.v1.nn.fused_batch_norm(*args)[0],
        lib.nn.relu,
        lib.nn.relu6,
        lambda x, k: lib.nn.max_pool2d(
            x, k, 2, [[0, 0], [1, 1], [1, 1], [0, 0]] if k % 2 else "VALID"
        ),
        lambda x: lib.nn.fractional_max_pool(x, [1, 1.44, 1.44, 1], True, True, seed=1)[0],
        loss,
    )


def ours() -> Layers:
    return _tensorflow_like(tfgrads, jnp.mean)


def in_flax() -> Layers:
    import optax
    from flax import linen

    def loss(x: Any, w: Any, b: Any, labels: Any) -> Any:
        return optax.softmax_cross_entropy_with_integer_labels(
            x.mean((1, 2)) @ w + b, labels
        ).mean()

    return Layers(
        convolution.plain_convolve,  # It is what linen.Conv calls.
        flax_batch_norm,
        linen.relu,
        linen.relu6,
        lambda x, k: linen.max_pool(x, (k, k), (2, 2), [(k % 2, k % 2)] * 2),
        None,
        loss,
    )


def _torch(torch: Any) -> Layers:
    f = torch.nn.functional
    return Layers(
        functools.partial(convolution.torch_convolve, torch),
        lambda x, scale, offset: f.batch_norm(x, None, None, scale, offset, True, eps=1e-3),
        torch.relu_,
        functools.partial(f.relu6, inplace=True),
        lambda x, k: f.max_pool2d(x, k, 2, k % 2),
        lambda x: f.fractional_max_pool2d(x, 2, int(x.shape[2] / 1.44)),
        lambda x, w, b, labels: f.cross_entropy(x.mean((2, 3)) @ w + b, labels),
        channel_axis=1,
    )


@dataclasses.dataclass
class Builder:
    """`take(shape, PyTorch's axes)` gives the next parameter."""

    layers: Layers
    take: Callable[[Shape, Any], Any]

    def block(self, x: Any, size: int, stride: int, outputs: int | None = None) -> Any:
        """A convolution, depthwise without `outputs`, and batch norm."""
        inputs, depthwise = x.shape[self.layers.channel_axis], outputs is None
        axes = convolution.DEPTHWISE_FILTER if depthwise else convolution.FILTER
        x = self.layers.convolve(
            x, self.take((size, size, inputs, outputs or 1), axes), stride, depthwise
        )
        return self.layers.batch_norm(x, *(self.take((outputs or inputs,), None) for _ in range(2)))

    def loss(self, x: Any, labels: np.ndarray) -> Any:
        weights = self.take((x.shape[self.layers.channel_axis], _CLASSES), None)
        return self.layers.loss(x, weights, self.take((_CLASSES,), None), labels)


def resnet18(net: Builder, x: Any) -> Any:
    relu = net.layers.relu
    x = net.layers.max_pool(relu(net.block(x, 7, 2, 64)), 3)
    for width, stride in zip([64, 64, 128, 128, 256, 256, 512, 512], [1, 1, 2, 1, 2, 1, 2, 1]):
        y = net.block(relu(net.block(x, 3, stride, width)), 3, 1, width)
        x = relu(y + (x if stride == 1 else net.block(x, 1, stride, width)))
    return x


def resnet50(net: Builder, x: Any) -> Any:
    relu = net.layers.relu
    x = net.layers.max_pool(relu(net.block(x, 7, 2, 64)), 3)
    for width, repeats in [(64, 3), (128, 4), (256, 6), (512, 3)]:
        for i in range(repeats):
            stride = 1 if i or width == 64 else 2
            y = relu(net.block(relu(net.block(x, 1, 1, width)), 3, stride, width))
            x = relu(
                net.block(y, 1, 1, 4 * width) + (x if i else net.block(x, 1, stride, 4 * width))
            )
    return x


def mobilenet_v2(net: Builder, x: Any) -> Any:
    relu6 = net.layers.relu6
    x = net.block(relu6(net.block(relu6(net.block(x, 3, 2, 32)), 3, 1)), 1, 1, 16)
    for width, repeats, first_stride in [
        (24, 2, 2),
        (32, 3, 2),
        (64, 4, 2),
        (96, 3, 1),
        (160, 3, 2),
        (320, 1, 1),
    ]:
        for i in range(repeats):
            y = relu6(net.block(x, 1, 1, 6 * x.shape[net.layers.channel_axis]))
            y = net.block(relu6(net.block(y, 3, 1 if i else first_stride)), 1, 1, width)
            x = x + y if i else y
    return relu6(net.block(x, 1, 1, 1280))


def vgg(net: Builder, x: Any) -> Any:
    relu = net.layers.relu
    for width in (64, 128, 256):
        x = net.layers.max_pool(relu(net.block(relu(net.block(x, 3, 1, width)), 3, 1, width)), 2)
    return x


def fractional_network(net: Builder, x: Any) -> Any:
    assert net.layers.fractional_pool
    for width in (32, 64, 96, 128, 160):
        x = net.layers.fractional_pool(net.layers.relu(net.block(x, 3, 1, width)))
    return x


def step(family: str, network: Callable[[Builder, Any], Any], shape: Shape) -> Workload:
    labels = np.arange(shape[0]) % _CLASSES
    tensor = constant_in_torch(labels)
    shapes, axes = [], []

    def record(shape: Shape, order: Any) -> jax.Array:
        shapes.append(shape)
        axes.append(order)
        return jnp.zeros(shape)

    def loss(net: Builder, images: Any, labels: Any = labels) -> Any:
        return net.loss(network(net, images), labels)

    def given(layers: Layers, images: Any, *params: Any, labels: Any = labels) -> Any:
        remaining = iter(params)
        return loss(Builder(layers, lambda *_: next(remaining)), images, labels)

    def values() -> list[np.ndarray]:
        draws = [random(s, seed) for seed, s in enumerate(shapes)]
        params = [1 + w / 10 if w.ndim == 1 else w / float(np.sqrt(w[..., 0].size)) for w in draws]
        return [random(shape, 0), *params]

    jax.eval_shape(lambda: loss(Builder(ours(), record), jnp.zeros(shape)))
    is_fractional = network is fractional_network
    return Workload(
        family,
        dimensions(shape),
        [shape, *shapes],
        ours=tfgrads.accelerate(functools.partial(given, ours())),
        plain=None if is_fractional else lambda *args: given(in_flax(), *args),
        tensorflow=lambda tf, *args: given(_tensorflow_like(tf, tf.reduce_mean), *args),
        torch=lambda torch, *args: given(_torch(torch), *args, labels=tensor(torch)),
        torch_axes=[convolution.IMAGE, *axes],
        torch_differs=is_fractional,
        constants=1,
        learning_rate=0.01,
        values=values,
        tolerance=0.05,  # Rounding flips a few ReLUs, and each changes the gradient by a step.
    )


def workloads() -> Iterator[Workload]:
    yield step("ResNet-18 step", resnet18, (8, 128, 128, 3))
    yield step("MobileNetV2 step", mobilenet_v2, (8, 128, 128, 3))
    yield step("VGG-like step", vgg, (64, 32, 32, 3))
    yield step("Fractional-pooling network step", fractional_network, (32, 32, 32, 3))
