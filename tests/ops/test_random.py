"""Stateless draws are TensorFlow's; stateful ones have its distributions, and follow their key."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal
from tfgrads import nn, random

KEY, SEED, COUNT = jax.random.key(0), np.int32([7, -3]), 20_000
FLOATS = ["float16", "bfloat16", "float32", "float64"]
DRAWS = {  # With the mean and the variance.
    "uniform": (lambda **k: random.uniform([COUNT], -1, 5, **k), 2, 3),
    "integers": (lambda **k: random.uniform([COUNT], 1, 7, tfgrads.int32, **k), 3.5, 35 / 12),
    "normal": (lambda **k: random.normal([COUNT], 1, 2, tfgrads.bfloat16, **k), 1, 4),
    "truncated": (lambda **k: random.truncated_normal([COUNT], 1, 2, **k), 1, 4 * 0.7737),
    "gamma": (lambda **k: random.gamma([COUNT], 3, 2, **k), 1.5, 0.75),
    "poisson": (lambda **k: random.poisson([COUNT], 4.0, **k), 4, 4),
    "shuffle": (lambda **k: random.shuffle(np.arange(COUNT) % 2, **k), 0.5, 0.25),
    "few": (lambda **k: random.categorical(np.log([[1, 1, 2]] * COUNT), 1, **k), 1.25, 0.6875),
    "many": (lambda **k: random.categorical(np.log([[1, 1, 2]]), COUNT, **k), 1.25, 0.6875),
}


@pytest.fixture
def forget_seed():
    yield
    random.set_seed(None)


def assert_moments(x, mean, variance):
    x = np.asarray(x, np.float64)
    assert x.mean() == pytest.approx(mean, abs=4 * np.sqrt(variance / x.size))
    assert x.var() == pytest.approx(variance, rel=0.06)


@pytest.mark.parametrize("name", DRAWS)
def test_a_draw_follows_its_key_and_its_distribution(name):
    draw, mean, variance = DRAWS[name]
    compiled = jax.jit(lambda key: draw(key=key))
    assert_moments(compiled(KEY), mean, variance)
    np.testing.assert_array_equal(compiled(KEY), compiled(KEY))
    assert not np.array_equal(compiled(KEY), compiled(jax.random.key(1)))
    with pytest.raises(ValueError, match="key is needed under jit"):
        jax.jit(lambda: draw(seed=1))()


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", FLOATS)
def test_stateless_floats_are_tensorflows(tf, x64, dtype):
    for name in ("stateless_uniform", "stateless_normal", "stateless_truncated_normal"):
        want = getattr(tf.random, name)([3, 333], SEED, dtype=dtype).numpy()
        got = getattr(random, name)([3, 333], SEED, dtype=dtype)
        assert got.dtype == want.dtype
        # An angle's last place is 4 eps, and a radius is below 6. Halves round a float32 normal.
        bound = (2 if "16" in dtype else 24) * float(jnp.finfo(dtype).eps) * ("normal" in name)
        np.testing.assert_allclose(np.float64(got), np.float64(want), rtol=0, atol=bound)


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_stateless_integers_and_seeds_are_tensorflows(tf, x64, dtype):
    def draws(m, seed):
        bounds = [(-3, 11), (np.iinfo(dtype).min, np.iinfo(dtype).max), (None, None)]
        drawn = [m.stateless_uniform([7], seed, *pair, dtype=dtype) for pair in bounds]
        return [*drawn, m.split(seed, 3), m.fold_in(seed, 5), m.fold_in(seed, seed[1])]

    seed = (SEED.astype(dtype) << (np.iinfo(dtype).bits - 8)) + 1
    for got, want in zip(jax.jit(lambda s: draws(random, s))(seed), draws(tf.random, seed)):
        np.testing.assert_array_equal(got, want.numpy(), strict=True)


def test_unsigned_bounds_and_strict_modes():
    assert random.uniform([99], 0, 2**32 - 1, tfgrads.uint32, key=KEY).max().item() > 2**31
    with jax.numpy_rank_promotion("raise"), jax.numpy_dtype_promotion("strict"):
        assert random.normal([3, 2], [0, 1e3], key=KEY).argmax(1).tolist() == [1, 1, 1]


def test_other_stateless_draws_follow_their_seed():
    @jax.jit
    def draws(seed):
        gamma = random.stateless_gamma([COUNT], seed, 3, 2)
        classes = random.stateless_categorical(np.log([[1, 1, 2]]), COUNT, seed)
        return gamma, random.stateless_poisson([COUNT], seed, 4), classes

    for x, other, name in zip(draws(SEED), draws(SEED + 1), ("gamma", "poisson", "many")):
        assert_moments(x, *DRAWS[name][1:])
        assert not np.array_equal(x, other)


def test_parameters_broadcast_and_get_gradients(tf):
    def draw(m, mean, stddev):
        return m.stateless_normal([4, 2], SEED, mean, stddev)

    mean, stddev = normal(2), normal(4, 1)
    assert_close(draw(random, mean, stddev), draw(tf.random, mean, stddev))
    grads = jax.grad(lambda *a: draw(random, *a).sum(), (0, 1))(mean, stddev)
    assert_close(grads, (np.full(2, 4.0), draw(random, 0, 1).sum(1, keepdims=True)))
    shapes = lambda m, **k: [m.gamma([3], [1, 2], [[1], [2]], **k), m.poisson([3], [1, 2], **k)]
    assert [x.shape for x in jax.eval_shape(lambda: shapes(random, key=KEY))] == [
        x.shape for x in shapes(tf.random)
    ]


@pytest.mark.parametrize("count", [4, 400])
def test_only_finite_logits_are_drawn(tf, count):
    logits = np.float32([[-np.inf, 0, np.nan, np.inf], [-np.inf] * 4, [1e4, 0, -np.inf, 0]])
    want = tf.random.categorical(logits, count)
    np.testing.assert_array_equal(random.categorical(logits, count, key=KEY), want)


def test_eager_draws_are_fresh_and_repeat_after_set_seed(forget_seed):
    def run():
        x = np.ones((1, 40, 40, 1), np.float32)
        drawn = [
            random.uniform([9]),
            random.uniform([9]),
            *(random.uniform([9], seed=1) for _ in "ab"),
        ]
        return [*drawn, nn.dropout(x, 0.5), nn.fractional_max_pool(x, 1.44)[1]]

    random.set_seed(3)
    first = run()
    assert len({x.tobytes() for x in first}) == len(first)
    random.set_seed(3)
    assert_close(run(), first, 0)
    random.set_seed(4)
    assert not any(np.array_equal(a, b) for a, b in zip(run(), first))


def test_set_seed_gives_tensorflows_pooling_regions(tf, forget_seed):
    x = normal(1, 30, 30, 1)
    tf.random.set_seed(2**40), random.set_seed(2**40)
    try:
        want = tf.nn.fractional_max_pool(x, 1.44, seed=5)
    finally:
        tf.random.set_seed(None)
    assert_close(nn.fractional_max_pool(x, 1.44, seed=5), [y.numpy() for y in want], 0)


@pytest.mark.parametrize(
    "draw",
    [
        lambda **k: random.poisson([30], 5, **k),
        lambda **k: nn.dropout(np.ones(99, np.float32), 0.5, **k),
        lambda **k: nn.fractional_avg_pool(normal(1, 60, 9, 1), 1.44, **k)[1],
    ],
    ids=["poisson", "dropout", "pool"],
)
def test_every_draw_treats_keys_and_seeds_alike(draw):
    np.testing.assert_array_equal(draw(key=KEY), draw(key=jax.random.PRNGKey(0)))
    others = [
        draw(key=KEY, seed=1),
        draw(key=KEY, seed=2),
        draw(key=jax.random.PRNGKey(0, impl="rbg")),
    ]
    assert len({x.tobytes() for x in (draw(key=KEY), *others)}) == 4
    with pytest.raises(TypeError, match="key must be one key"):
        draw(key=jax.random.split(KEY))


ERRORS = {
    "uniform: minval and maxval are needed for int32": lambda: random.uniform([2], dtype="int32"),
    "uniform: minval must be less than maxval": lambda: random.uniform([2], 3, 3, "int32"),
    "uniform: maxval must have an integer dtype": lambda: random.uniform([2], 0, 2.5, "int32"),
    "normal: dtype must be one of": lambda: random.normal([2], dtype="int32"),
    "normal: shape must be a list": lambda: random.normal(2),
    "normal: the size of shape must be at most": lambda: random.normal([2**30] * 2),
    "normal: the shapes must broadcast": lambda: random.normal([2], [0, 0, 0]),
    "gamma: alpha must be positive": lambda: random.gamma([2], [1, 0]),
    "poisson: lam must be in": lambda: random.poisson([2], -1),
    "categorical: logits must have rank 2": lambda: random.categorical([0.0], 1),
    "stateless_normal: seed must have shape": lambda: random.stateless_normal([2], 1),
    "split: alg must be one of": lambda: random.split(SEED, alg="threefry"),
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors(message):
    with pytest.raises((TypeError, ValueError), match=message):
        ERRORS[message]()


def test_poisson_counts_of_a_large_rate_have_its_spread():
    rates, n = np.float32([3, 2e4, 1e6, 1e9]), 40_000
    draw = jax.jit(lambda lam: random.poisson([n], lam, np.int32, key=jax.random.key(0)))
    z = (np.asarray(draw(rates), np.float64) - rates) / np.sqrt(rates)
    assert (abs(z.mean(0)) < 4 / n**0.5).all() and (abs(z.var(0) - 1) < 4 * (2.4 / n) ** 0.5).all()
    assert (draw(np.float32([-1, np.nan, 1e10, np.inf])) == -1).all()
    assert np.isnan(jax.jit(lambda lam: random.stateless_poisson([1], [1, 2], lam, float))(1e10))
