"""The random ops of `raw_ops`, and the importer's stateless draws."""

import jax
import numpy as np
import pytest
from scipy import stats

import tfgrads
from tests.support import assert_close
from tfgrads import random, raw_ops

SEED, KEY = np.int32([7, -3]), np.uint32([4, 2])


def test_stateless_gamma_gives_tensorflows_numbers(tf):
    args = [500, 6], SEED, np.float32([0.2, 0.99, 1, 1.01, 30, 1e9]), 2.0
    got = jax.jit(lambda: random.stateless_gamma(*args))()
    np.testing.assert_allclose(got, tf.random.stateless_gamma(*args), rtol=3e-5)


def test_stateful_ops_follow_their_key_and_seeds():
    @jax.jit
    def draws(key):
        return raw_ops.RandomPoissonV2([4000], [3.0], seed2=1, key=key)

    counts = draws(KEY)
    assert counts.shape == (4000, 1) and not np.array_equal(counts, draws(KEY + 1))
    np.testing.assert_allclose([counts.mean(), counts.var()], 3, rtol=0.1)
    with pytest.raises(ValueError, match="RandomGamma: key is needed under jit"):
        jax.eval_shape(lambda: raw_ops.RandomGamma([2], 1.0))


def test_truncated_normals_have_their_distribution_far_into_the_tails():
    low, high = np.float32([[-np.inf, -1, 6, 30, -np.inf, 2], [np.inf, 3, 7, np.inf, -12, 2.01]])
    draw = random.stateless_parameterized_truncated_normal
    x = np.asarray(jax.jit(lambda: draw([4000, 6], SEED, 1, 2, 1 + 2 * low, 1 + 2 * high))())
    quantiles = stats.truncnorm.cdf((x - 1) / 2, low, high)
    assert stats.kstest(quantiles, "uniform").pvalue.min() > 0.001


@pytest.mark.slow
def test_the_true_gradient_of_a_truncated_normal(x64):
    def total(p):
        bounds = p[2] + np.array([0, -np.inf, 20]), p[3] + np.array([0, 0, np.inf])
        return random.stateless_parameterized_truncated_normal([3], SEED, *p[:2], *bounds).sum()

    rule = {"StatelessParameterizedTruncatedNormal": tfgrads.rules.true_truncated_normal}
    p, run = np.array([0.3, 1.5, -1, 2]), jax.jit(jax.value_and_grad(total))
    with tfgrads.gradient_override_map(rule):
        differences = [(run(p + step)[0] - run(p - step)[0]) / 2e-6 for step in 1e-6 * np.eye(4)]
        np.testing.assert_allclose(run(p)[1], differences, rtol=1e-6)


@pytest.mark.slow
def test_the_gamma_slope_has_a_derivative(x64):
    """The slope itself is held to TensorFlow's by its case."""
    alpha, sample = np.array([0.3, 2, 40]), np.array([0.01, 5, 38])
    run = jax.jit(
        lambda h: jax.jvp(
            lambda h: raw_ops.RandomGammaGrad(alpha + h, sample + 2 * h), (h,), (1.0,)
        )
    )
    np.testing.assert_allclose(run(0.0)[1], (run(1e-7)[0] - run(-1e-7)[0]) / 2e-7, atol=1e-6)


@pytest.mark.slow
def test_imported_stateless_draws(tf):
    def draws(seed, alpha):
        ops = tf.raw_ops
        key, counter, alg = ops.StatelessRandomGetKeyCounterAlg(seed=seed)
        keyed = {"shape": [3], "key": key, "counter": counter}
        return [
            tf.random.stateless_gamma([2], seed, alpha),
            ops.StatelessRandomUniformInt(shape=[3], seed=seed, minval=2, maxval=90),
            ops.StatelessRandomUniformFullInt(shape=[3], seed=seed, dtype=tf.int32),
            ops.StatelessRandomUniformFullIntV2(**keyed, alg=alg, dtype=tf.int32),
            ops.StatelessRandomUniformV2(**keyed, alg=ops.StatelessRandomGetAlg()),
            # These two are not TensorFlow's numbers, so they are left no choice.
            tf.random.stateless_poisson([2], seed, 1e-30),
            tf.random.stateless_categorical([[-np.inf, 0]], 2, seed, tf.int32),
        ]

    args = SEED, np.float32([0.5, 3])
    apply, variables = tfgrads.from_tf(tf.function(draws), *args)
    assert_close(jax.jit(apply)(variables, *args)[0], draws(*args))


ERRORS = {
    "V2: alpha must be positive": lambda: raw_ops.StatelessRandomGammaV2([1], SEED, [0.0]),
    "V2: alpha must have shape": lambda: raw_ops.StatelessRandomGammaV2([3], SEED, [1.0, 2]),
    "V3: alg must be one of": lambda: raw_ops.StatelessRandomGammaV3([1], [1], [1, 2], 2, 1.0),
    "RandomPoisson: rate must be in": lambda: raw_ops.RandomPoisson([1], -1.0),
    "Normal: minvals must be less": lambda: random.stateless_parameterized_truncated_normal(
        [1], SEED, minvals=2.0
    ),
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors(message):
    with pytest.raises(ValueError, match=message):
        ERRORS[message]()
