import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support import assert_close, assert_ulps, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn, raw_ops

INF, NAN = np.inf, np.nan
NAMES = ["relu", "relu6", "leaky_relu", "elu", "selu", "softplus", "softsign", "gelu", "silu"]


def f32(*values):
    return np.array(values, np.float32)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def values_and_slopes(names, x):
    run = lambda x: {name: value_and_vjp(getattr(nn, name), x) for name in names}
    return {name: (y, slope) for name, (y, (slope,)) in jax.jit(run)(x).items()}


def test_values_and_gradients_match_tensorflow_at_the_kinks_too(tf):
    x = np.concatenate([f32(0, -0.0, 6, -1, -2), 4 * normal(50)])
    for name, (y, slope) in values_and_slopes(NAMES, x).items():
        want, (want_slope,) = tf_value_and_vjp(tf, getattr(tf.nn, name), x, grad=np.ones_like(x))
        np.testing.assert_allclose(y, want, rtol=1e-5, atol=1e-6, err_msg=name)
        np.testing.assert_allclose(slope, want_slope, rtol=1e-5, atol=1e-6, err_msg=name)


def test_defaults_and_kinks_where_jax_nn_differs():
    got = values_and_slopes(["relu", "leaky_relu", "selu", "gelu"], f32(0, -1, -2))
    assert got["relu"][1][0] == 0
    assert_close(got["leaky_relu"], (f32(0, -0.2, -0.4), f32(0.2, 0.2, 0.2)))
    np.testing.assert_allclose(got["selu"][1][0], 1.050701, rtol=1e-6)
    np.testing.assert_allclose([y[2] for y in got["gelu"]], [-0.0455003, -0.0852318], rtol=1e-5)


@pytest.mark.optimised
def test_tails_keep_their_digits(path):
    x = f32(-60, -30, -8, -1e-10, 1e-10, 8, 30)
    wide = x.astype(np.float64)
    s, decay = sigmoid(wide), np.exp(np.minimum(wide, 0))
    elu = np.where(x < 0, np.expm1(wide), wide)
    scale = 1.0507009873554805 * np.where(x < 0, 1.6732632423543772, 1)
    want = {
        "elu": (elu, decay),
        "selu": (scale * elu, scale * decay),
        "softplus": (np.logaddexp(wide, 0), s),
        "softsign": (wide / (1 + abs(wide)), (1 + abs(wide)) ** -2),
        "silu": (wide * s, s + wide * s * sigmoid(-wide)),
    }
    jax.tree.map(lambda a, b: assert_ulps(a, b, 4), values_and_slopes(want, x), want)


@pytest.mark.optimised
def test_second_derivatives_keep_their_digits():
    x = f32(-30, 0, 30)
    curvature = lambda f: jax.jit(jax.vmap(jax.grad(jax.grad(f))))(x)
    s, t = sigmoid(x.astype(np.float64)), sigmoid(-x.astype(np.float64))
    assert_ulps(curvature(nn.softplus), s * t, 4)
    assert_ulps(curvature(nn.silu), s * t * (2 + x * (t - s)), 8)


@pytest.mark.optimised
@pytest.mark.parametrize("approximate", [False, True])
def test_gelu_has_higher_derivatives(approximate, x64):
    def third(gelu):
        f = lambda x: gelu(x, approximate=approximate)
        return jax.jit(jax.vmap(jax.jacfwd(jax.grad(jax.grad(f)))))(np.array([-2.0, 0, 0.5]))

    assert_close(third(nn.gelu), third(jax.nn.gelu), 1e-12)


@pytest.mark.optimised
def test_gelu_does_not_cancel_below_zero():
    x = np.float64(-6)
    assert_ulps(nn.gelu(f32(x)), [x * math.erfc(-x / math.sqrt(2)) / 2], 32)  # Its condition: 36.
    gate = sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))
    assert_ulps(nn.gelu(f32(x), approximate=True), [x * gate], 32)


@pytest.mark.optimised
def test_infinities_give_the_limits_and_nan_passes_through(path):
    got = values_and_slopes(NAMES, f32(-INF, INF, NAN))
    for name in ("relu", "softplus", "gelu", "silu"):
        np.testing.assert_array_equal(got[name][0], [0, INF, NAN])
        np.testing.assert_array_equal(got[name][1], [0, 1, 0 if name == "relu" else NAN])
    np.testing.assert_array_equal(got["softsign"], [[-1, 1, NAN], [0, 0, NAN]])
    assert all(np.isnan(y[2]) for y, _ in got.values())


def test_an_inactive_unit_blocks_a_gradient_that_is_not_finite(path):
    grad, x = f32(NAN, INF, NAN), f32(-1, 0, 1)
    for op in (raw_ops.ReluGrad, raw_ops.Relu6Grad):
        np.testing.assert_array_equal(op(grad, x), [0, 0, NAN])


def test_integers():
    x = np.array([-5, 3, 9], np.int8)
    assert nn.relu(x).dtype == nn.relu6(x).dtype == np.int8
    assert_close([nn.relu(x), nn.relu6(x)], [np.array([0, 3, 9]), np.array([0, 3, 6])])
    assert_close(nn.leaky_relu(x), f32(-1, 3, 9))


def test_leaky_relu_keeps_alpha_in_float64(x64):
    assert nn.leaky_relu(np.float64(-1)) == -0.2


def test_silu_trains_a_beta_per_channel():
    x, beta = normal(5, 3), f32(0.5, 1, -2)
    plain = lambda x, beta: x * jax.nn.sigmoid(beta * x)
    assert_close(value_and_vjp(nn.silu, x, beta), value_and_vjp(plain, x, beta))


@pytest.mark.optimised
def test_a_long_half_precision_sum_reaches_beta():
    x = jnp.ones(10_000, jnp.bfloat16)
    _, (_, grad) = value_and_vjp(nn.silu, x, np.float32(0))
    assert grad == 2500


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.elu(np.array([1])), TypeError, "Elu: features must have a floating"),
        (lambda: nn.relu(np.array([True])), TypeError, "Relu: features .* got bool"),
        (lambda: raw_ops.ReluGrad([1.0], [1.0, 2.0]), ValueError, r"ReluGrad: .*\(1,\).*\(2,\)"),
        (lambda: nn.leaky_relu([1.0], "a"), TypeError, "alpha must be a number"),
        (lambda: jax.jit(nn.leaky_relu)(1.0, 0.1), TypeError, "alpha must be concrete"),
        (lambda: nn.crelu([1.0], 1), ValueError, r"crelu: axis must be in \[-1, 1\)"),
        (lambda: nn.gelu([1.0], "tanh"), TypeError, "gelu: approximate must be True or False"),
        (lambda: nn.silu([1.0, 2.0], [1, 2, 3]), ValueError, r"features \(2,\) and beta \(3,\)"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
