import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.support import assert_close, normal, value_and_vjp
from tfgrads import compat, nn

ONES = np.ones((100, 100), np.float32)


@pytest.fixture
def key():
    return jax.random.key(0)


def test_drops_the_share_asked_for_and_the_gradient_uses_the_same_mask(key):
    grad = normal(100, 100)
    y, (x_grad,) = value_and_vjp(lambda x: nn.dropout(x, 0.75, key=key), ONES, grad=grad)
    assert np.unique(y).tolist() == [0, 4]
    assert abs(np.mean(y == 0) - 0.75) < 0.02
    assert_close(x_grad, y * grad)


def test_a_key_and_its_seed_fix_the_mask(key):
    sources = [{"key": jax.random.key(1)}, *({"key": key, "seed": s} for s in (None, 0, -1))]
    masks = [np.asarray(nn.dropout(ONES, 0.5, **source)).tobytes() for source in 2 * sources]
    assert masks[:4] == masks[4:]
    assert len(set(masks)) == 4


def test_without_a_key_eager_noise_is_fresh_and_compiling_raises():
    assert (nn.dropout(ONES, 0.5) != nn.dropout(ONES, 0.5)).any()
    y, pullback = jax.vjp(lambda x: nn.dropout(x, 0.5), ONES)
    np.testing.assert_array_equal(pullback(ONES)[0], y)
    for transform in (jax.jit, jax.checkpoint):
        with pytest.raises(ValueError, match="dropout: key is needed"):
            transform(lambda x: nn.dropout(x, 0.5))(ONES)


def test_a_rate_of_zero_needs_no_key():
    np.testing.assert_array_equal(jax.jit(lambda x: nn.dropout(x, 0))(ONES), ONES)


def test_noise_shape_drops_whole_rows(key):
    y = np.asarray(nn.dropout(ONES, 0.5, [None, 1], key=key))
    assert (y == y[:, :1]).all()
    assert 0 < np.mean(y == 0) < 1


@pytest.mark.optimised
def test_half_precision_resolves_a_small_rate(key):
    y = nn.dropout(jnp.ones(100_000, jnp.bfloat16), 0.001, key=key)
    assert y.dtype == jnp.bfloat16
    assert 60 < (y == 0).sum() < 140


def test_a_traced_rate_out_of_range_gives_nan(key):
    run = jax.jit(lambda rate: value_and_vjp(lambda x: nn.dropout(x, rate, key=key), ONES))
    np.testing.assert_array_equal(run(0.5)[0], nn.dropout(ONES, 0.5, key=key))
    for rate in (-0.1, 1.0, 2.0):
        assert np.isnan(jax.tree.leaves(run(rate))).all()


def test_v1_takes_the_share_to_keep(key):
    want = nn.dropout(ONES, 0.25, key=key)
    np.testing.assert_array_equal(compat.v1.nn.dropout(ONES, 0.75, key=key), want)
    np.testing.assert_array_equal(compat.v1.nn.dropout(ONES, rate=0.25, key=key), want)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.dropout(ONES, 1), ValueError, r"dropout: rate must be in \[0, 1\), got 1"),
        (lambda: nn.dropout(ONES, [0.5, 0.5]), ValueError, "rate must have rank 0"),
        (lambda: nn.dropout([1, 2], 0.5), TypeError, "x must have a floating"),
        (lambda: nn.dropout(ONES, 0.5, [3]), ValueError, r"noise_shape .*\(100, 100\), got \(3,\)"),
        (lambda: nn.dropout(ONES, 0.5, seed=0.5), TypeError, "seed must be an integer"),
        (lambda: compat.v1.nn.dropout(ONES), ValueError, "either keep_prob or rate"),
        (lambda: compat.v1.nn.dropout(ONES, 0.5, rate=0.5), ValueError, "either keep_prob or rate"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
