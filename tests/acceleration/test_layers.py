"""Other libraries' norms, losses, recurrent layers and products keep their meaning."""

import os
import subprocess
import sys

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import linen

import tfgrads
from examples import transformer
from tests.acceleration.support import (
    assert_as_in_float64,
    forms_of,
    kernels,
    needs_kernels,
    with_gradients,
)
from tests.support import assert_close, cpu_mesh, normal
from tfgrads._transforms.patterns import cross_entropy, products

pytestmark = needs_kernels
X, KEY = 1 + 2 * normal(4, 16, 8, 32), jax.random.key(0)


def of_linen(module, x=X):
    """A function of the parameters and the input, and those. Its result shows any new state."""
    variables = jax.tree.map(lambda v: normal(*v.shape) / 4, jax.eval_shape(module.init, KEY, x))

    def f(params, x):
        y, state = module.apply(variables | {"params": params}, x, mutable="batch_stats")
        return jnp.concatenate([part.ravel() for part in (y, *jax.tree.leaves(state))])

    return f, variables.get("params", {}), x


def with_vectors(f):
    return lambda vectors, x: f(x, *vectors), [normal(32), normal(32, seed=1)], X


def assert_same_derivatives(f, *args, tolerance=2e-5):
    """The second, in forward mode, and under vmap, a checkpoint and `shard_map`."""

    def curvature(f):
        slope = jax.grad(lambda *args: jnp.sin(f(*args)).sum(), range(len(args)))
        return lambda *args: jax.jvp(slope, args, args)

    def mapped(f):
        mesh = cpu_mesh((2,), ("devices",), (jax.sharding.AxisType.Auto,))
        each = jax.vmap(jax.checkpoint(f), (*[None] * (len(args) - 1), 0))
        specs = (*[jax.P()] * (len(args) - 1), jax.P("devices"))
        split = jax.shard_map(each, mesh=mesh, in_specs=specs, out_specs=specs[-1])
        return with_gradients(lambda *args: split(*args[:-1], jnp.stack([args[-1], -args[-1]])))

    for around in (curvature, mapped):
        got, want = (jax.jit(around(g))(*args) for g in (tfgrads.accelerate(f), f))
        assert_close(got, want, tolerance)


NORMS = {
    "layer": lambda: of_linen(linen.LayerNorm()),
    "rms": lambda: of_linen(linen.RMSNorm()),
    "group": lambda: of_linen(linen.GroupNorm(4)),
    "batch": lambda: of_linen(linen.BatchNorm(False)),
    "batch, of rows": lambda: of_linen(
        linen.BatchNorm(False, axis=1, use_bias=False), X.reshape(16, 32, 32)
    ),
    "equinox": lambda: with_vectors(
        lambda x, *v: jax.vmap(eqx.tree_at(lambda m: (m.weight, m.bias), eqx.nn.LayerNorm(32), v))(
            x.reshape(-1, 32)
        )
    ),
    "by hand": lambda: with_vectors(
        lambda x, g, b: (
            (1 + g) * (x - x.mean(-1, keepdims=True)) / jnp.sqrt(x.var(-1, keepdims=True) + 0.1) + b
        )
    ),
}


@pytest.mark.parametrize("name", NORMS)
def test_norms(name):
    f, *args = NORMS[name]()
    assert forms_of(f, *args).get("FusedBatchNormV3" if "batch" in name else "Norm") not in (
        None,
        "reference",
    )
    assert_as_in_float64(f, *args)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["layer", "group", "batch"])
def test_norms_under_transforms(name):
    assert_same_derivatives(*NORMS[name](), tolerance=1e-4)


@pytest.mark.parametrize(
    "variance",
    [
        lambda x: x.var(-1, ddof=1, keepdims=True) + 0.1,
        lambda x: jax.lax.stop_gradient(x.var(-1, keepdims=True)) + 0.1,
        lambda x: jnp.minimum(x.var(-1, keepdims=True), 5) + 0.1,
        lambda x: x.var(-2, keepdims=True) + 0.1,
    ],
)
def test_what_only_looks_like_a_norm_is_left_alone(variance):
    def f(x):
        return (x - x.mean(-1, keepdims=True)) * jax.lax.rsqrt(variance(x))

    assert forms_of(f, X).get("Norm", "reference") == "reference"
    assert_as_in_float64(f, X)


def test_flaxs_batch_norm_is_fused_with_its_relu():
    f, *args = of_linen(linen.Sequential([linen.BatchNorm(False), linen.relu]))
    assert "_FusedBatchNormEx" in str(jax.jit(tfgrads.accelerate(f)).trace(*args).jaxpr)
    assert_as_in_float64(f, *args)


@pytest.mark.slow
@pytest.mark.tensorflow  # It brings Keras.
def test_keras_layers():
    program = """
import jax, keras, numpy as np, tfgrads
x = keras.Input((256, 32))
y = keras.layers.LayerNormalization()(keras.layers.BatchNormalization()(x))
y = keras.layers.MultiHeadAttention(4, 8, dropout=0.1)(y, y, use_causal_mask=True)
model = keras.Model(x, y)
state = [v.value for v in model.non_trainable_variables]
def loss(params, x):
    return (model.stateless_call(params, state, x, training=True)[0] ** 2).mean()
inputs = np.random.default_rng(0).random((4, 256, 32), "f")
args = [v.value for v in model.trainable_variables], inputs
got, want = (jax.jit(jax.grad(f))(*args) for f in (tfgrads.accelerate(loss), loss))
assert all(np.allclose(a, b, 1e-3, 1e-6) for a, b in zip(got, want))
rows = tfgrads.explain(tfgrads.accelerate(loss), *args)
assert {"Attention", "Norm", "FusedBatchNormV3"} <= {r.op for r in rows if not r.reason}, rows
"""
    subprocess.run(
        [sys.executable, "-c", program], env=os.environ | {"KERAS_BACKEND": "jax"}, check=True
    )


LABELS = np.random.default_rng(0).integers(-300, 300, (4, 16), np.int32)
LOSSES = {
    "optax": optax.softmax_cross_entropy_with_integer_labels,
    "gathered": lambda x, y: -jnp.take_along_axis(jax.nn.log_softmax(x), y[..., None], -1)[..., 0],
}


@pytest.fixture
def fuses_small_losses(monkeypatch):
    monkeypatch.setattr(cross_entropy, "LEAST_TOKENS", 1)
    monkeypatch.setattr(cross_entropy, "LEAST_CLASSES", 1)


@pytest.mark.parametrize("is_summed", [False, True])
@pytest.mark.parametrize("name", LOSSES)
def test_losses_with_any_labels(name, is_summed, fuses_small_losses):
    def f(w, b, x, labels):
        losses = LOSSES[name](x @ w + b, labels)
        return losses.mean() if is_summed else losses

    args = normal(32, 300) / 4, normal(300), X[:, :, 0]
    run = kernels(jax.jit(tfgrads.accelerate(f)).lower(*args, LABELS))
    assert ("linear_sums" if is_summed else "cross_entropy") in run
    ours, plain = (
        jax.jit(lambda labels, g=g: with_gradients(lambda *x: g(*x, labels))(*args))
        for g in (tfgrads.accelerate(f), f)
    )
    for labels in (
        LABELS,
        np.where(LABELS > 250, 300, LABELS),
        np.where(LABELS > 250, -301, LABELS),
    ):
        assert_close(ours(labels), plain(labels))


WEIGHTINGS = {
    "multiplied": lambda losses, shares: (shares * losses).sum() / jnp.abs(shares).sum(),
    "by the example": lambda losses, shares: -(-losses * shares[:, :1]).mean(),
    "picked": lambda losses, shares: losses.mean(where=shares > 0),
    "dropped": lambda losses, shares: jnp.where(shares > 0, 0, losses).sum(),
}


@pytest.mark.parametrize("weighting", WEIGHTINGS)
@pytest.mark.parametrize("name", LOSSES)
def test_weighted_losses(name, weighting, fuses_small_losses):
    def f(w, b, x, shares, labels):
        return WEIGHTINGS[weighting](LOSSES[name](x @ w + b, labels), shares)

    args = normal(32, 300) / 4, normal(300), X[:, :, 0], normal(4, 16)
    ours, plain = (
        jax.jit(lambda labels, g=g: with_gradients(lambda *x: g(*x, labels))(*args))
        for g in (tfgrads.accelerate(f), f)
    )
    assert kernels(ours.lower(LABELS)) == ["linear_sums", "linear_gradients"]
    for labels in (LABELS, np.where(args[3] > 0, 300, LABELS), np.where(args[3] > 0, LABELS, -301)):
        assert_close(ours(labels), plain(labels))


def test_each_examples_own_gradient_of_a_loss(fuses_small_losses, monkeypatch):
    monkeypatch.setattr(cross_entropy, "LEAST_LOGITS", 1)

    def f(w, x, labels):
        return (LOSSES["optax"](x @ w, labels) * x[:, 0]).mean()

    args = normal(32, 300) / 4, X[:, :, 0], LABELS
    ours, plain = (jax.jit(jax.vmap(jax.grad(g), (None, 0, 0))) for g in (tfgrads.accelerate(f), f))
    assert kernels(ours.lower(*args)) == ["linear_sums", "linear_gradients"]
    assert_close(ours(*args), plain(*args))


def test_shares_that_follow_from_the_logits_keep_them(fuses_small_losses):
    def f(w, x):
        logits = x @ w
        return (LOSSES["optax"](logits, LABELS) * logits.mean(-1)).mean()

    args = normal(32, 300) / 4, X[:, :, 0]
    assert "linear_sums" not in kernels(jax.jit(tfgrads.accelerate(f)).lower(*args))
    assert_as_in_float64(f, *args)


@pytest.mark.slow
@pytest.mark.parametrize("weighting", [None, "multiplied", "picked"])
def test_a_loss_under_transforms(weighting, fuses_small_losses):
    def f(w, x):
        losses = LOSSES["optax"](x @ w, LABELS)
        return WEIGHTINGS[weighting](losses, x[..., 0]) if weighting else losses.mean()

    assert_same_derivatives(f, normal(32, 300) / 4, X[:, :, 0])


def test_logits_that_are_read_are_stored(fuses_small_losses):
    def f(w, x):
        logits = x @ w
        return LOSSES["optax"](logits, LABELS).mean() + logits.std()

    args = normal(32, 300) / 4, X[:, :, 0]
    assert "linear_sums" not in kernels(jax.jit(tfgrads.accelerate(f)).lower(*args))
    assert_as_in_float64(f, *args)


def recurrent(cell, **options):
    f, params, x = of_linen(linen.RNN(cell, **options), normal(3, 6, 64))
    return f, jax.tree.map(lambda v: v / 2, params), x


@pytest.mark.parametrize(
    "cell", [linen.OptimizedLSTMCell(64), linen.GRUCell(64)], ids=["lstm", "gru"]
)
def test_recurrent_layers(cell):
    f, *args = recurrent(cell, reverse=isinstance(cell, linen.GRUCell))
    assert forms_of(f, *args)["Recurrent layer"] == "hoisted"
    got, want = (jax.jit(with_gradients(g))(*args) for g in (tfgrads.accelerate(f), f))
    assert_close(got, want)


@pytest.mark.slow
def test_a_recurrence_under_transforms():
    def f(w, u, xs):
        def step(state, x):
            h = jnp.tanh(w @ state[0] + u @ x) * w[0]
            return (h, state[1] + 1), h

        return jax.lax.scan(step, (xs[0], 0), xs, reverse=True)[1]

    args = normal(64, 64) / 8, normal(64, 64, seed=1) / 8, normal(5, 64)
    assert forms_of(f, *args)["Recurrent layer"] == "hoisted"
    assert_same_derivatives(f, *args)


@pytest.mark.parametrize(
    ("dtype", "has_instructions"),
    [(np.float32, False), (jnp.bfloat16, False), (jnp.bfloat16, True)],
)
@pytest.mark.parametrize("outputs", [32, 80])
def test_a_dense_layers_products(dtype, has_instructions, outputs, monkeypatch):
    monkeypatch.setattr(products, "LEAST_TERMS", 1)
    monkeypatch.setattr(products, "HAS_BFLOAT16", has_instructions)
    args = normal(3, 90 + has_instructions, 48).astype(dtype), normal(48, outputs).astype(dtype)
    lowered = jax.jit(with_gradients(tfgrads.accelerate(jnp.matmul))).lower(*args)
    assert kernels(lowered) == (
        ["transpose"] * 2 if has_instructions else ["convolution_filter_gradient"]
    )
    want = jax.jit(with_gradients(jnp.matmul))(*args)
    assert_close(lowered.compile()(*args), want, 1e-6 if dtype == np.float32 else 1e-2)


@pytest.mark.parametrize(
    ("shape", "is_of_rows"),
    [((32,), True), ((1, 8, 32), True), ((16, 1, 1), False), ((4, 1, 1, 32), False)],
)
def test_a_bfloat16_bias_is_summed_in_float32(shape, is_of_rows):
    x, bias = X.astype(jnp.bfloat16), normal(*shape).astype(jnp.bfloat16)
    lowered = jax.jit(with_gradients(tfgrads.accelerate(jnp.add))).lower(x, bias)
    assert ("channel_sum" in kernels(lowered)) == is_of_rows
    (y, got), (want, _) = lowered.compile()(x, bias), jax.jit(with_gradients(jnp.add))(x, bias)
    np.testing.assert_array_equal(y, want)
    exact = jax.vjp(lambda b: X + b, np.float32(bias))[1](np.float32(got[0]))[0]
    assert_close(np.float32(got[1]), exact, 4e-3 if is_of_rows else 0.1)


@pytest.mark.slow
def test_the_transformer_example_trains_alike():
    shapes = {"wte": (5000, 64), "wpe": (1024, 64), "h.0.attn.c_attn": (64, 192)}
    shapes |= dict.fromkeys(["h.0.attn.c_proj", "h.0.mlp.c_fc", "h.0.mlp.c_proj"], (64, 64))
    shapes |= dict.fromkeys(["h.0.ln_1", "h.0.ln_2", "ln_f"], (64,))
    weights = {f"{name}.weight": normal(*shape) / 4 for name, shape in shapes.items()}
    weights |= {f"{name}.bias": normal(shape[-1]) for name, shape in shapes.items()}
    tokens = np.random.default_rng(0).integers(0, 5000, (1, 1025), np.int32)
    assert {"Attention", "Norm", "LinearCrossEntropy"} <= {
        *forms_of(transformer.loss, weights, tokens)
    }
    losses = [transformer.loss, tfgrads.accelerate(transformer.loss)]
    plain, ours = (transformer.fine_tune(loss, weights, tokens)[0] for loss in losses)
    assert ours[-1] < ours[0]
    assert_close(ours, plain)
