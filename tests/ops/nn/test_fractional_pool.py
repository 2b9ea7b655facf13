import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tests.support import assert_close, assert_ulps, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn, raw_ops
from tfgrads._ops.nn.fractional import sequences as pooling_sequences
from tfgrads.compat import v1

both_pools = pytest.mark.parametrize("pool", ["fractional_max_pool", "fractional_avg_pool"])
seeds = st.integers(-(2**63), 2**63 - 1)
X = normal(1, 40, 40, 1)


@settings(max_examples=300)
@given(st.data(), st.integers(1, 90), st.integers(1, 90), st.booleans(), seeds.filter(bool), seeds)
def test_sequences_are_tensorflows(tf, data, height, width, pseudo_random, seed, seed2):
    ratios = [data.draw(st.floats(1, min(n, 4)) | st.floats(1, n)) for n in (height, width)]
    _, *want = tf.compat.v1.nn.fractional_avg_pool(
        tf.zeros((1, height, width, 1)), [1, *ratios, 1], pseudo_random, False, True, seed, seed2
    )
    sizes = tuple((n, pooling_sequences.pooled_size(n, r)) for n, r in zip((height, width), ratios))
    assert_close(pooling_sequences.from_seeds(sizes, pseudo_random, seed, seed2), want)


def test_known_sequences():
    _, rows, columns = nn.fractional_max_pool(np.zeros((1, 13, 9, 1)), 1.44, seed=5)
    assert rows.tolist() == [0, 1, 2, 4, 6, 7, 8, 9, 11, 13]
    assert columns.tolist() == [0, 1, 3, 4, 6, 7, 9]
    assert v1.nn.fractional_avg_pool(np.zeros((1, 33, 18, 1)), [1.1, 1.2])[0].shape == (
        1,
        30,
        14,
        1,
    )


@both_pools
@pytest.mark.parametrize(
    ("ratio", "overlapping"), [((1.3, 2.6), True), ((1, 1.7), False), ((19.5, 23), True)]
)
def test_ties_and_any_ratio_match_tensorflow(tf, path, pool, ratio, overlapping):
    x = normal(2, 41, 23, 5).round()
    call = lambda module: (
        lambda x: getattr(module, pool)(x, [1, *ratio, 1], False, overlapping, 7)[0]
    )
    grad = normal(*call(tf.nn)(x).shape)
    assert_close(
        value_and_vjp(call(nn), x, grad=grad), tf_value_and_vjp(tf, call(tf.nn), x, grad=grad)
    )


@pytest.mark.parametrize("dtype", [np.int32, np.int64])
def test_integers_match_tensorflow(tf, x64, dtype):
    x = (normal(2, 9, 8, 3) * 50).astype(dtype)
    args = {"value": x, "pooling_ratio": [1, 1.5, 2.1, 1], "deterministic": True, "seed": 1}
    results = []
    for ops in (raw_ops, tf.raw_ops):
        y, rows, columns = ops.FractionalMaxPool(**args, overlapping=True)
        shared = {
            "out_backprop": y,
            "row_pooling_sequence": rows,
            "col_pooling_sequence": columns,
            "overlapping": True,
        }
        max_grad = ops.FractionalMaxPoolGrad(orig_input=x, orig_output=y, **shared)
        avg_grad = ops.FractionalAvgPoolGrad(orig_input_tensor_shape=x.shape, **shared)
        results.append(
            [y, rows, ops.FractionalAvgPool(**args, overlapping=True)[0], max_grad, avg_grad]
        )
    assert [y.dtype for y in results[0]] == [y.numpy().dtype for y in results[1]]
    assert_close(*results)


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32, np.uint32, np.float32, np.float16])
def test_averages_do_not_overflow(path, dtype):
    info = np.iinfo(dtype) if np.issubdtype(dtype, np.integer) else np.finfo(dtype)
    x = np.broadcast_to(np.array([info.max, info.min], dtype), (1, 2, 2, 2))
    assert nn.fractional_avg_pool(x, 2, seed=1)[0].ravel().tolist() == [info.max, info.min]


@pytest.mark.optimised
def test_large_regions_keep_their_digits():
    x = np.full((1, 3000, 40, 1), 0.1, np.float32)
    assert_ulps(nn.fractional_avg_pool(x, [3000, 40], seed=1)[0].ravel(), [x.item(0)], 2)


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("window", "winner"),
    [
        ([3, np.nan, 1, 2], 1),
        ([np.nan, 1, np.nan, np.inf], 0),
        ([-np.inf] * 4, 0),
        ([1, 2, 2, 2], 1),
    ],
)
def test_first_maximum_wins_and_nan_is_largest(path, window, winner):
    x = np.float32(window).reshape(1, 2, 2, 1)
    y, (grad,) = value_and_vjp(lambda x: nn.fractional_max_pool(x, 2, seed=1)[0], x)
    np.testing.assert_equal(y.item(), window[winner])
    assert grad.ravel().tolist() == np.eye(4)[winner].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("pseudo_random", [False, True])
@pytest.mark.parametrize(("size", "ratio"), [(7, 1.7), (11, 2.7), (6, 2), (5, 4)])
def test_keys_draw_the_same_sequences_as_seeds(size, ratio, pseudo_random):
    sizes = ((size, pooling_sequences.pooled_size(size, ratio)),)
    by_seed = [pooling_sequences.from_seeds(sizes, pseudo_random, s, 0)[0] for s in range(1, 2001)]
    draw = lambda key: nn.fractional_max_pool(
        np.zeros((1, size, 1, 1)), [ratio, 1], pseudo_random, key=key
    )[1]
    by_key = jax.vmap(draw)(jax.random.split(jax.random.key(0), 2000))
    (seeded, seeded_counts), (keyed, keyed_counts) = (
        np.unique(s, axis=0, return_counts=True) for s in (by_seed, by_key)
    )
    np.testing.assert_array_equal(keyed, seeded)
    np.testing.assert_allclose(keyed_counts, seeded_counts, atol=100)


@both_pools
def test_a_key_gives_new_regions_without_recompiling(path, pool):
    traces = []

    @jax.jit
    def step(key):
        traces.append(key)

        def pooled(x):
            y, *sequences = getattr(nn, pool)(x, 1.44, overlapping=True, key=key)
            return y, sequences

        y, pullback, sequences = jax.vjp(pooled, X, has_aux=True)
        return y, sequences, pullback(y)[0]

    (y, sequences, grad), (_, other_sequences, _) = step(jax.random.key(0)), step(jax.random.key(1))
    assert len(traces) == 1 and not np.array_equal(sequences, other_sequences)
    if pool == "fractional_max_pool":
        assert_close(grad, raw_ops.FractionalMaxPoolGrad(X, y, y, *sequences, overlapping=True))
    else:
        assert_close(grad, raw_ops.FractionalAvgPoolGrad(X.shape, y, *sequences, overlapping=True))
    assert_close(step(jax.random.PRNGKey(0))[1], sequences)


@both_pools
def test_with_neither_key_nor_seed(pool):
    f = lambda x: getattr(nn, pool)(x, 1.44)
    assert not np.array_equal(f(X)[1:], f(X)[1:])
    total = lambda x: f(x)[0].sum()
    assert jax.grad(total)(X).sum() == pytest.approx(27 * 27, rel=1e-4)
    with pytest.raises(ValueError, match="Pool: key is needed under vmap"):
        jax.vmap(total)(X[None])
    for compiled in (jax.jit(f), jax.jit(lambda _: f(X)), lambda x: jax.lax.map(f, x[None])):
        with pytest.raises(ValueError, match="Pool: key is needed under jit"):
            compiled(X)
    fixed = lambda x: getattr(v1.nn, pool)(x, 1.44, deterministic=True)[1:]
    assert_close(fixed(X), jax.jit(fixed)(X))


def test_bad_sequences_raise_or_give_nan(path):
    x, y, columns = normal(1, 4, 4, 3), normal(1, 2, 2, 3), [0, 2, 4]
    for op in (
        lambda rows: raw_ops.FractionalMaxPoolGrad(x, y, y, rows, columns, overlapping=True),
        lambda rows: raw_ops.FractionalAvgPoolGrad(x.shape, y, rows, columns),
    ):
        compiled = jax.jit(op)
        for rows in ([0, 3, 2], [-1, 2, 4], [0, 2, 5], [0, 2, 2**31 - 1], [0, 0, 4]):
            with pytest.raises(
                ValueError, match=r"Grad: row_pooling_sequence must increase within \[0, 4\]"
            ):
                op(rows)
            assert np.isnan(compiled(jnp.array(rows))).all(), rows


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"value": X[0]}, ValueError, "value must have rank 4"),
        ({"value": X > 0}, TypeError, "value must have a floating-point or integer dtype"),
        ({"pooling_ratio": 0.5}, ValueError, "pooling_ratio must be at least 1"),
        ({"pooling_ratio": np.nan}, ValueError, "pooling_ratio must be at least 1"),
        ({"pooling_ratio": 41}, ValueError, "pooling_ratio must not exceed"),
        (
            {"pooling_ratio": [1, 2, 2]},
            ValueError,
            r"pooling_ratio must be \[1, rows, columns, 1\]",
        ),
        ({"pooling_ratio": [2, 2, 2, 1]}, ValueError, "pooling_ratio must be 1 for the batch"),
        ({"seed": 1}, ValueError, "seed and seed2 need deterministic=True"),
        ({"key": 3}, TypeError, "key must be one key"),
    ],
)
def test_bad_arguments(changes, error, message):
    with pytest.raises(error, match=f"FractionalMaxPool: {message}"):
        v1.nn.fractional_max_pool(**{"value": X, "pooling_ratio": 2} | changes)
