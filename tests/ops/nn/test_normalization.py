import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tests.support import assert_close, assert_ulps, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn, raw_ops


def f32(*values):
    return np.array(values, np.float32)


def pixel(*channels, dtype=np.float32):
    return np.array(channels, dtype).reshape(1, 1, 1, -1)


def lrn_in_float64(x, grad, radius, beta):
    """With bias and alpha 1."""
    x, grad = x.astype(np.float64), grad.astype(np.float64)
    distance = abs(np.arange(x.size)[:, None] - np.arange(x.size))
    neighbours = (distance <= radius) & (distance > 0)
    rest = 1 + x**2 @ neighbours
    norm = rest + x**2
    pull = grad * norm ** (-beta - 1)
    x_grad = pull * (rest + (1 - 2 * beta) * x**2) - 2 * beta * x * ((pull * x) @ neighbours)
    return x * norm**-beta, x_grad


@settings(max_examples=8)
@given(
    st.tuples(st.integers(1, 3), st.integers(1, 3), st.integers(1, 3), st.integers(1, 20)),
    st.integers(0, 7),
    st.sampled_from([0.5, 1, 2]),
    st.sampled_from([1e-4, 0.3, 1]),
    st.sampled_from([0.25, 0.5, 0.75, 1, 2]),
)
def test_lrn_matches_tensorflow(tf, shape, depth_radius, bias, alpha, beta):
    attrs = dict(depth_radius=depth_radius, bias=bias, alpha=alpha, beta=beta)
    x, grad = normal(*shape), normal(*shape, seed=1)
    want = tf_value_and_vjp(tf, functools.partial(tf.nn.lrn, **attrs), x, grad=grad)
    assert_close(value_and_vjp(functools.partial(nn.lrn, **attrs), x, grad=grad), want)
    assert_close(raw_ops.LRNGrad(grad, x, want[0], **attrs), want[1][0])


@pytest.mark.optimised
def test_lrn_forgets_a_peak_outside_the_window(path):
    assert_ulps(nn.lrn(pixel(1e4, *[1] * 384), 1)[0, 0, 0, 3], 0.5, 2)


@pytest.mark.optimised
@pytest.mark.parametrize("beta", [0.5, 0.75])
def test_lrn_neither_overflows_nor_cancels(beta, path):
    grad = pixel(1, 0, 0, 0, 1)
    run = jax.jit(lambda x: value_and_vjp(lambda x: nn.lrn(x, 1, beta=beta), x, grad=grad))
    for x in (pixel(3e20, 4e20, 1, 2, 3), pixel(1e4, 1, 1, 1, 1), pixel(1e-20, 0, 1, 2, 3)):
        y, (x_grad,) = run(x)
        want, want_grad = lrn_in_float64(x, grad, 1, beta)
        assert_ulps(y, want, 4)
        assert_ulps(x_grad, want_grad, 8)


@pytest.mark.optimised
def test_lrn_of_float16_does_not_overflow(path):
    assert_ulps(nn.lrn(pixel(300, 400, dtype=np.float16)), pixel(0.6, 0.8), 1)


def test_lrn_spreads_nan_over_its_window_only(path):
    y = nn.lrn(pixel(1, 1, np.nan, 1, 1), 1)
    np.testing.assert_array_equal(np.isnan(y), pixel(0, 1, 1, 1, 0))


@pytest.mark.optimised
def test_l2_loss_sums_without_stalling_or_overflow(path):
    assert nn.l2_loss(jnp.ones(10_000, jnp.bfloat16)) == 4992
    assert nn.l2_loss(np.float16([300])) == np.float16(45000)
    assert_ulps(nn.l2_loss(f32(2e19)), 2e38, 2)
    assert_ulps(nn.l2_loss(np.full(2**20, 0.1, np.float32)), 2**19 * float(np.float32(0.1)) ** 2, 8)


@pytest.mark.optimised
def test_l2_normalize_at_any_magnitude():
    run = jax.jit(lambda x: value_and_vjp(lambda x: nn.l2_normalize(x, epsilon=0), x))
    for size in (1e-30, 1, 1e20, 1e35):
        y, (grad,) = run(f32(3 * size, 4 * size))
        assert_ulps(y, [0.6, 0.8], 3)
        assert_close(grad, np.array([0.032, -0.024]) / size)
    assert_ulps(nn.l2_normalize(np.float16([300, 400])), [0.6, 0.8], 0.5)
    assert_ulps(nn.l2_normalize(f32(2.4e38, 3.2e38)), [0.6, 0.8], 3)
    assert_close(nn.l2_normalize(np.complex64([3j, 4])), np.array([0.6j, 0.8]))


def test_l2_normalize_at_zero_and_nan():
    run = jax.jit(lambda x: value_and_vjp(nn.l2_normalize, x, grad=f32(1, 2)))
    assert_close(run(f32(0, 0)), (f32(0, 0), (f32(1e6, 2e6),)))
    assert np.isnan(run(f32(np.nan, 1))[0]).all()


@pytest.mark.optimised
@pytest.mark.parametrize(
    "x",
    [
        f32(10000, 10001, 10002),
        f32(1e7, 1e7 + 1),
        np.full(4096, 1000.1, np.float32),
        f32(1.5e19, -1.5e19),
        f32(3e38, 3e38),
        np.float16([300, -100]),
        np.ones(10_000, jnp.bfloat16),
    ],
    ids=["offset", "rounded mean", "constant", "wide", "huge", "float16", "long bfloat16"],
)
def test_moments_are_accurate(x):
    mean, variance = nn.moments(x, [0])
    assert mean.dtype == variance.dtype == x.dtype
    assert_ulps(mean, x.astype(np.float64).mean(), 1)
    assert_ulps(variance, x.astype(np.float64).var(), 2)


def test_moments_of_nothing_and_of_infinity():
    assert np.isnan(nn.moments(np.zeros((0, 2)), 0)).all()
    np.testing.assert_array_equal(nn.moments(f32(np.inf, 1), 0), [np.inf, np.nan])


def normalized(x):
    return nn.batch_normalization(x, *nn.moments(x, 0), None, None, 1e-3)


@pytest.mark.optimised
def test_batch_normalization_cancels_a_large_offset():
    assert_close(normalized(f32(10000, 10001, 10002)), f32(-1.223827, 0, 1.223827), 1e-6)
    assert not normalized(np.full(4096, 1000.1, np.float32)).any()


def test_third_derivative_through_moments(x64):
    along = lambda t: normalized(np.array([1.0, 2, 6]) + t * np.array([2, 1, 1])) @ f32(1, -2, 0.5)
    third = jax.jit(jax.grad(jax.grad(jax.grad(along))))
    np.testing.assert_allclose(third(0.0), 0.009869, atol=1e-6)


@pytest.mark.optimised
def test_half_precision_gradients_of_the_statistics_do_not_stall():
    x, one = jnp.ones((10, 10, 100, 1), jnp.bfloat16), jnp.ones(1, jnp.bfloat16)
    grads = raw_ops.BatchNormWithGlobalNormalizationGrad(
        x, 0 * one, one, one, x, variance_epsilon=0, scale_after_normalization=True
    )
    assert [grads.dm, grads.dv, grads.db, grads.dg] == [-9984, -4992, 9984, 9984]
    function = lambda offset: nn.batch_normalization(x, 0, 1, offset, np.float32(2), 0)
    y, (offset_grad,) = value_and_vjp(function, one)
    assert (y.dtype, offset_grad) == (jnp.bfloat16, 9984)


def global_normalization(t, m):
    return raw_ops.BatchNormWithGlobalNormalization(
        t, m, m, m, m, variance_epsilon=1, scale_after_normalization=True
    )


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.lrn(normal(2, 3)), ValueError, r"LRN: input must have rank 4, got .*\(2, 3\)"),
        (lambda: nn.lrn(pixel(1), -1), ValueError, "LRN: depth_radius must be at least 0"),
        (
            lambda: raw_ops.LRNGrad(pixel(1), pixel(1), pixel(1, 2)),
            ValueError,
            r"LRNGrad: output_image must have shape \(1, 1, 1, 1\)",
        ),
        (lambda: nn.l2_loss([1, 2]), TypeError, "L2Loss: t must have a floating"),
        (lambda: nn.l2_normalize([1.0], 2), ValueError, "l2_normalize: axis must be in"),
        (lambda: nn.moments([1.0], [0, -1]), ValueError, "moments: axes must not name an axis"),
        (lambda: global_normalization(pixel(1, 2), [1.0]), ValueError, r"m must have shape \(2,\)"),
        (lambda: nn.batch_normalization([1.0], None, 1, 0, 1, 0), TypeError, "mean must be an"),
        (
            lambda: nn.batch_normalization([1.0, 2], [0, 0, 0], 1, 0, 1, 0),
            ValueError,
            r"batch_normalization: .* x \(2,\) and mean \(3,\)",
        ),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
