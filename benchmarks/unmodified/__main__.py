"""What `accelerate` does for models from other libraries, and what transforms cost the kernels."""

import argparse
import functools
import os
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from benchmarks import contestants, measure, report
from benchmarks.report import figure
from benchmarks.unmodified.steps import against_pytorch, training
from benchmarks.unmodified.stored import against_tensorflow
from benchmarks.workload import Shape, dimensions, random
from tfgrads import nn

Rows = Iterator[Sequence[str]]
Model = tuple[Callable[[Any, jax.Array], tuple[jax.Array, Any]], Any]  # Gives logits and new state.


def _keras_mobilenet(shape: Shape) -> Model:
    import keras

    model = keras.applications.MobileNetV2(shape[1:], weights=None, classifier_activation=None)
    state = [v.value for v in model.non_trainable_variables]
    params = [v.value for v in model.trainable_variables]
    return lambda params, x: model.stateless_call(params, state, x, training=True), params


def _equinox_separable(shape: Shape) -> Model:
    import equinox as eqx

    conv, relu = functools.partial(eqx.nn.Conv2d, key=jax.random.key(0)), eqx.nn.Lambda(jax.nn.relu)
    layers: list[Any] = [conv(3, 32, 3, 2, 1), relu]
    for width in (32, 64, 128):
        layers += [conv(width, width, 3, 1, 1, groups=width), conv(width, 2 * width, 1), relu]
        layers += [eqx.nn.MaxPool2d(2, 2)]
    params, rest = eqx.partition(eqx.nn.Sequential(layers), eqx.is_array)

    def apply(params: Any, x: jax.Array) -> Any:
        return jax.vmap(eqx.combine(params, rest))(x.transpose(0, 3, 1, 2)).mean((2, 3)), None

    return apply, params


def _loss(apply: Callable[..., Any], params: Any, x: jax.Array) -> tuple[jax.Array, Any]:
    logits, state = apply(params, x)
    return -jnp.diagonal(jax.nn.log_softmax(logits)).mean(), state


def models() -> Rows:
    yield "Model", "Size", "ms", "Accelerated, ms", "Speed-up", "Compiling, s"
    for name, make in (
        ("Keras 3 MobileNetV2", _keras_mobilenet),
        ("A separable network in Equinox", _equinox_separable),
    ):
        for shape in ((4, 96, 96, 3), (8, 128, 128, 3)):
            (apply, params), x = make(shape), jnp.array(random(shape, 0))
            loss = functools.partial(_loss, apply)
            runs, compiling, _ = zip(
                *(training(f, params, x) for f in (loss, tfgrads.accelerate(loss)))
            )
            before, after = measure.best_seconds(runs)
            times = figure(1e3 * before), figure(1e3 * after), figure(before / after, "x")
            yield name, dimensions(shape), *times, " and ".join(map(figure, compiling))


def transforms() -> Rows:
    """On one device, so that each variant has the same threads."""
    mesh = jax.make_mesh((1,), ("device",), (jax.sharding.AxisType.Auto,))
    split, shape = jax.P("device"), (32, 28, 28, 64)
    variants: dict[str, Callable[..., Any]] = {
        "vmap": lambda f: jax.vmap(lambda x, w: f(x[None], w)[0], (0, None)),
        "pmap": lambda f: (
            lambda x, w: jax.pmap(f, in_axes=(0, None), devices=jax.devices()[:1])(x[None], w)[0]
        ),
        "shard_map": lambda f: jax.shard_map(
            f, mesh=mesh, in_specs=(split, jax.P()), out_specs=split
        ),
    }
    labels = np.arange(32 * 28 * 28).reshape(shape[:3]) % 64
    works: dict[str, tuple[Shape, Callable[..., Any]]] = {
        "Conv2D": ((3, 3, 64, 64), lambda x, w: nn.conv2d(x, w, 1, "SAME")),
        "Depthwise convolution": (
            (3, 3, 64, 1),
            lambda x, w: nn.depthwise_conv2d(x, w, [1] * 4, "SAME"),
        ),
        "Batch norm": ((64,), lambda x, w: nn.fused_batch_norm(x, w, w)[0]),
        "Max pool": ((), lambda x, _: nn.max_pool2d(x, 3, 2, "SAME")),
        "Sparse cross-entropy": (
            (),
            lambda x, _: nn.sparse_softmax_cross_entropy_with_logits(labels[: len(x)], x),
        ),
    }
    yield f"On {dimensions(shape)}", "ms", *(f"Under {name}" for name in variants)
    for name, (weights, f) in works.items():
        arguments = [random(shape, 0), random(weights, 1)]
        grad = random(jax.eval_shape(f, *arguments).shape, 2)
        functions = [f, *(variant(f) for variant in variants.values())]
        plain, *others = measure.best_seconds(
            [contestants.in_jax("", g, True, arguments, grad).run for g in functions]
        )
        yield name, figure(1e3 * plain), *(figure(seconds / plain, "x") for seconds in others)


if __name__ == "__main__":
    os.environ["KERAS_BACKEND"] = "jax"  # TensorFlow imports Keras too.
    sections = {
        table.__name__: table for table in (against_pytorch, against_tensorflow, models, transforms)
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    for section in parser.parse_args().only:
        header, *rows = sections[section]()
        print(report.markdown(header, rows), end="\n\n", flush=True)
