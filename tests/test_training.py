"""The same network, written once, trains alike in TensorFlow and in tfgrads."""

import importlib

import jax
import numpy as np
import pytest

import tfgrads
from tests.support import normal
from tfgrads._forms import GPU, TPU
from tfgrads._forms.settings import forced

STEPS, BATCH, RATE = 50, 32, 0.02


def losses_of(lib, reshape, params, images, labels, moving, is_training=True):
    first, second, scale, offset, weights, bias = params
    x = lib.nn.conv2d(images, first, 1, "SAME")
    x, *moving = lib.compat.v1.nn.fused_batch_norm(
        x, scale, offset, *moving, is_training=is_training, exponential_avg_factor=0.1
    )
    x = lib.nn.fractional_max_pool(lib.nn.relu(x), [1, 1.9, 1.9, 1], overlapping=True, seed=3)[0]
    x = lib.nn.relu(lib.nn.conv2d(x, second, 1, "SAME"))
    x = lib.nn.fractional_avg_pool(x, [1, 2.6, 2.6, 1], pseudo_random=True, seed=4)[0]
    logits = lib.nn.bias_add(reshape(x, (BATCH, -1)) @ weights, bias)
    return lib.nn.sparse_softmax_cross_entropy_with_logits(labels, logits), moving


def curve(step, evaluate):
    """The loss at each step, and then in freeze mode."""
    images, labels = importlib.import_module("examples.mnist").load_digits()
    ones, zeros = np.ones(8, np.float32), np.zeros(8, np.float32)
    params = [
        normal(3, 3, 1, 8) / 3,
        normal(3, 3, 8, 8) / 8,
        ones,
        zeros,
        normal(200, 10) / 14,
        normal(10),
    ]
    moving, losses = [zeros, ones], []
    for i in range(0, STEPS * BATCH, BATCH):
        loss, grads, moving = step(params, images[i : i + BATCH], labels[i : i + BATCH], moving)
        params = [p - np.float32(RATE) * np.asarray(g) for p, g in zip(params, grads)]
        losses.append(float(loss))
    return [*losses, np.mean(evaluate(params, images[-BATCH:], labels[-BATCH:], moving, False)[0])]


@pytest.fixture(scope="module")
def tensorflow_curve(tf):
    @tf.function
    def step(params, *rest):
        with tf.GradientTape() as tape:
            tape.watch(params)
            losses, moving = losses_of(tf, tf.reshape, params, *rest)
            loss = tf.reduce_mean(losses)
        return loss, tape.gradient(loss, params), moving

    return curve(step, lambda *args: losses_of(tf, tf.reshape, *args))


@pytest.mark.optimised
@pytest.mark.parametrize(
    "setting",
    [
        lambda: tfgrads.native_kernels(True),
        lambda: tfgrads.native_kernels(False),
        pytest.param(lambda: forced(GPU), marks=pytest.mark.slow),
        pytest.param(lambda: forced(TPU), marks=pytest.mark.slow),
    ],
    ids=["kernels", "xla", "gpu", "tpu"],
)
def test_fifty_steps_follow_tensorflow(tensorflow_curve, setting):
    evaluate = lambda *args: losses_of(tfgrads, jax.numpy.reshape, *args)

    @jax.jit
    def step(params, *rest):
        def mean_loss(params):
            losses, moving = evaluate(params, *rest)
            return losses.mean(), moving

        (loss, moving), grads = jax.value_and_grad(mean_loss, has_aux=True)(params)
        return loss, grads, moving

    with setting():
        ours = curve(step, jax.jit(evaluate, static_argnums=4))
    assert np.mean(ours[-6:-1]) < 0.8 * ours[0]
    np.testing.assert_allclose(ours, tensorflow_curve, rtol=0, atol=1e-4)
