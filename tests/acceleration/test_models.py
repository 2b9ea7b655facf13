"""Models from other libraries, as they stand."""

import os
import subprocess
import sys

import equinox as eqx
import haiku as hk
import jax
import jax.numpy as jnp
import optax
import pytest
from flax import linen, nnx

import tfgrads.flax
from tests.acceleration.support import check, kernels, left_to_xla, needs_kernels
from tests.support import assert_close, normal
from tfgrads import accelerate, nn

pytestmark = needs_kernels
KEY, IMAGES = jax.random.key(0), normal(4, 16, 16, 3)


def test_linen():
    def layers(_, x):
        x = linen.relu(linen.BatchNorm(False)(linen.Conv(16, (3, 3), use_bias=False)(x)))
        x = linen.ConvTranspose(16, (3, 3), (2, 2))(linen.max_pool(x, (3, 3), (2, 2), "SAME"))
        return linen.avg_pool(x, (3, 3), (2, 2))

    model = type("Model", (linen.Module,), {"__call__": linen.compact(layers)})()
    variables = jax.jit(model.init)(KEY, IMAGES)
    check(lambda v, x: model.apply(v, x, mutable="batch_stats")[0], variables, IMAGES)


def test_equinox():
    model = eqx.nn.Sequential(
        [
            eqx.nn.Conv2d(3, 16, 3, padding=1, key=KEY),
            eqx.nn.Lambda(jax.nn.relu),
            eqx.nn.Conv2d(16, 16, 3, padding=1, groups=16, key=KEY),
            eqx.nn.MaxPool2d(2, 2),
            eqx.nn.ConvTranspose2d(16, 16, 2, 2, key=KEY),
            eqx.nn.AvgPool2d(3, 2),
        ]
    )
    loss = lambda model, x: (jax.vmap(model)(x) ** 2).sum()
    steps = [eqx.filter_jit(eqx.filter_value_and_grad(f)) for f in (accelerate(loss), loss)]
    x = jnp.array(IMAGES).transpose(0, 3, 1, 2)
    assert not left_to_xla(steps[0].lower(model, x))
    assert_close(*(step(model, x) for step in steps))


def test_haiku():
    def layers(x):
        x = hk.BatchNorm(True, True, 0.9)(hk.Conv2D(16, 3, with_bias=False)(x), is_training=True)
        return hk.max_pool(hk.DepthwiseConv2D(2, 3)(jax.nn.relu(x)), (2, 2, 1), (2, 2, 1), "SAME")

    model = hk.transform_with_state(layers)
    params, state = jax.jit(model.init)(KEY, IMAGES)
    check(lambda params, x: model.apply(params, state, None, x)[0], params, IMAGES)


class Residual(nnx.Module):
    def __init__(self, lib):
        rngs = nnx.Rngs(0)
        self.first, self.second = (
            lib.Conv(n, 16, (3, 3), use_bias=False, rngs=rngs) for n in (3, 16)
        )
        self.norm, self.dropout = lib.BatchNorm(16, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)

    def __call__(self, x):
        x = self.first(x)
        self.size = nnx.Intermediate(x.std())
        return self.dropout(nn.relu(self.norm(self.second(x)) + x))


@pytest.mark.slow
@pytest.mark.parametrize("lib", [nnx, tfgrads.flax])
def test_nnx_modules_change_as_they_would(lib):
    def trained(around_loss=lambda f: f, around_step=lambda f: f):
        def step(model, optimizer, x):
            optimizer.update(model, nnx.grad(around_loss(lambda m: (m(x) ** 2).mean()))(model))

        model = Residual(lib)
        optimizer, step = (
            nnx.Optimizer(model, optax.sgd(0.1), wrt=nnx.Param),
            nnx.jit(around_step(step)),
        )
        step(model, optimizer, IMAGES)
        state = nnx.state(model, nnx.Not(nnx.RngKey))
        return state, step.lower(model, optimizer, IMAGES)

    want = trained()[0]
    for state, lowered in (trained(around_loss=accelerate), trained(around_step=accelerate)):
        assert jax.tree.structure(state) == jax.tree.structure(want)
        assert_close(state, want)
        assert not left_to_xla(lowered)
    assert "batch_norm_activated" in kernels(trained(accelerate)[1])


@pytest.mark.slow
def test_an_nnx_module_or_its_method_is_a_function():
    models = [Residual(nnx) for _ in range(3)]
    calls = [models[0], accelerate(models[1]), accelerate(models[2].__call__)]
    want, *others = ((f(IMAGES), m.norm.mean[...]) for f, m in zip(calls, models))
    assert_close(others, [want] * 2)


def test_an_nnx_module_from_outside_a_transform_can_be_read():
    model = nnx.Conv(3, 4, (3, 3), rngs=nnx.Rngs(0))
    check(model, IMAGES)
    assert not isinstance(model.kernel[...], jax.core.Tracer)


@pytest.mark.slow
@pytest.mark.tensorflow  # Keras comes with it.
def test_keras_3():
    program = """
import jax, keras, numpy as np, tfgrads
from keras import layers
from tests.acceleration.support import check
from tests.support import normal
keras.utils.set_random_seed(0)  # Some weights put a ReLU or a pool within rounding of a tie.
x = normal(4, 16, 16, 3)
model = keras.Sequential([
    keras.Input(x.shape[1:]), layers.Conv2D(16, 3, use_bias=False), layers.BatchNormalization(),
    layers.ReLU(6), layers.SeparableConv2D(32, 3), layers.MaxPooling2D(),
    layers.Conv2DTranspose(8, 3, 2),
])
others = [v.value for v in model.non_trainable_variables]
params = [v.value for v in model.trainable_variables]
check(lambda params: model.stateless_call(params, others, x, training=True)[0], params)

def trained(is_accelerated):
    model.set_weights(weights)
    model.compile(keras.optimizers.SGD(0.1), "mse")
    if is_accelerated:
        model.compute_loss_and_updates = tfgrads.accelerate(model.compute_loss_and_updates)
    model.fit(x, np.zeros(model.compute_output_shape(x.shape)), epochs=2, verbose=0, shuffle=False)
    return model.get_weights()

weights = model.get_weights()
for want, got in zip(trained(False), trained(True)):
    np.testing.assert_allclose(got, want, atol=1e-5)

class Holder(keras.Model):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def call(self, x):
        return self.layer(x)

def fitted(wrap):
    keras.utils.set_random_seed(0)
    model = Holder(wrap(layers.Conv2D(3, 3, padding="same")))
    model.compile(keras.optimizers.SGD(0.1), "mse")
    model.fit(x, x, verbose=0, shuffle=False)
    return model.get_weights()

for want, got in zip(fitted(lambda layer: layer), fitted(tfgrads.accelerate), strict=True):
    np.testing.assert_allclose(got, want, atol=1e-5)
"""
    environment = os.environ | {"KERAS_BACKEND": "jax"}
    subprocess.run([sys.executable, "-c", program], env=environment, check=True)
