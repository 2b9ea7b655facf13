"""Trains a Keras model, imports it, and goes on in JAX along TensorFlow's loss curve."""

import argparse
import sys
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import tensorflow as tf

import tfgrads
from examples.mnist import load_digits
from tfgrads import optimizers

BATCH, RATE, MOMENTUM, TOLERANCE = 50, 0.01, 0.9, 1e-3


def keras_model() -> Any:
    tf.keras.utils.set_random_seed(0)
    layers = tf.keras.layers
    return tf.keras.Sequential(
        [
            tf.keras.Input((28, 28, 1)),
            layers.Conv2D(8, 5, strides=2, use_bias=False),
            layers.BatchNormalization(),
            layers.Activation("gelu"),
            layers.Conv2D(16, 3, activation="tanh"),
            layers.AveragePooling2D(2),
            layers.Flatten(),
            layers.Dropout(0.25),
            layers.Dense(10),
        ]
    )


def tensorflow_trainer(model: Any, optimizer: Any) -> Callable[..., Any]:
    weights = [weight.value for weight in model.trainable_weights]

    @tf.function
    def step(images: Any, labels: Any) -> Any:
        with tf.GradientTape() as tape:
            logits = model(images, training=True)
            loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels, logits))
        optimizer.apply_gradients(zip(tape.gradient(loss, weights), weights))
        return loss

    return step


def jax_trainer(model: Any, tf_optimizer: Any) -> Callable[..., Any]:
    """Takes over the weights, the moving averages, the dropout seed and the momentum."""
    apply, variables = tfgrads.from_tf(model, training=True)
    optimizer = optimizers.Momentum(RATE, MOMENTUM)
    momentum = {
        weight.path: jnp.asarray(tf_optimizer.get_slot(weight.value, "momentum").numpy())
        for weight in model.trainable_weights
    }
    state = optimizer.init(variables["trainable"])._replace(slots={"momentum": momentum})

    @jax.jit
    def update(variables: Any, state: Any, images: jax.Array, labels: jax.Array) -> Any:
        def loss(trainable: Any) -> tuple[jax.Array, Any]:
            logits, new = apply(variables | {"trainable": trainable}, images)
            return tfgrads.nn.sparse_softmax_cross_entropy_with_logits(labels, logits).mean(), new

        (value, new), grads = jax.value_and_grad(loss, has_aux=True)(variables["trainable"])
        updates, state = optimizer.update(grads, state)
        return new | {"trainable": optax.apply_updates(new["trainable"], updates)}, state, value

    def step(images: np.ndarray, labels: np.ndarray) -> jax.Array:
        nonlocal variables, state
        variables, state, value = update(variables, state, images, labels)
        return value

    return step


def main(steps: int) -> float:
    """Returns the largest gap between the two losses."""
    images, labels = load_digits()
    rows = np.random.default_rng(0).integers(0, len(labels), (2 * steps, BATCH))
    model, optimizer = keras_model(), tf.compat.v1.train.MomentumOptimizer(RATE, MOMENTUM)
    in_tensorflow = tensorflow_trainer(model, optimizer)
    for batch in rows[:steps]:
        in_tensorflow(images[batch], labels[batch])

    in_jax, gap = jax_trainer(model, optimizer), 0.0
    print("step  TensorFlow  JAX")
    for index, batch in enumerate(rows[steps:], steps):
        theirs, ours = (
            float(step(images[batch], labels[batch])) for step in (in_tensorflow, in_jax)
        )
        gap = float(np.maximum(gap, abs(theirs - ours)))
        if index % 10 == 0:
            print(f"{index:4}  {theirs:<10.6f}  {ours:.6f}")
    print(f"Over {steps} steps the losses differ by at most {gap:.1e}.")
    return gap


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=100, help="before the import, and after it")
    sys.exit(not main(parser.parse_args().steps) <= TOLERANCE)
