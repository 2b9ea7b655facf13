"""A Keras transformer that was saved for serving, as TensorFlow runs it and as `load` does."""

import functools
import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import jax

import tfgrads
from benchmarks import measure
from benchmarks.report import figure
from benchmarks.workload import Shape, dimensions, random


def _save(tf: Any, shape: Shape, folder: str) -> None:
    import tf_keras as keras

    layers, width = keras.layers, shape[-1]
    x = tokens = keras.Input(shape[1:])
    for _ in range(2):
        x = layers.LayerNormalization()(x + layers.MultiHeadAttention(4, width // 4)(x, x))
        hidden = layers.Dense(4 * width, "gelu")(x)
        x = layers.LayerNormalization()(x + layers.Dense(width)(hidden))
    keras.Model(tokens, x).export(folder)


def _race(tf: Any, folder: str, shape: Shape) -> list[list[float]]:
    """The seconds of the outputs, and of them with the gradients, for each contestant."""
    model, (apply, variables) = tf.saved_model.load(folder), tfgrads.load(folder, training=False)
    x = random(shape, 0)

    def in_tensorflow(x: Any, trains: bool) -> Any:
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean(model.serve(x) ** 2)
        return tape.gradient(loss, tape.watched_variables()) if trains else loss

    def loss(params: Any, x: jax.Array) -> jax.Array:
        (y,) = jax.tree.leaves(apply(variables | {"trainable": params}, x)[0])
        return (y**2).mean()

    def in_jax(function: Callable[..., Any], trains: bool) -> Callable[[], Any]:
        step, given = jax.jit(jax.grad(function) if trains else function), jax.numpy.asarray(x)
        return lambda: jax.block_until_ready(step(variables["trainable"], given))

    step = tf.function(in_tensorflow, autograph=False)
    return [
        measure.best_seconds(
            [
                functools.partial(step, tf.constant(x), trains),
                *(in_jax(f, trains) for f in (loss, tfgrads.accelerate(loss))),
            ],
            rounds=2,
        )
        for trains in (False, True)
    ]


def against_tensorflow() -> Iterator[Sequence[str]]:
    import tensorflow as tf

    yield "Size", "Work", "TensorFlow, ms", "Loaded, ms", "And accelerated, ms", "Speed-up"
    for shape in ((4, 128, 128), (4, 512, 256)):
        with tempfile.TemporaryDirectory() as folder:
            _save(tf, shape, folder)
            for work, times in zip(("Outputs", "Gradients"), _race(tf, folder, shape)):
                figures = (figure(1e3 * seconds) for seconds in times)
                yield dimensions(shape), work, *figures, figure(times[0] / times[2], "x")
