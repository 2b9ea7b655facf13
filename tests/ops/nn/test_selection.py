import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tests.support import assert_close, assert_ulps, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn, raw_ops

INF, NAN = np.inf, np.nan


def f32(*values):
    return np.array(values, np.float32)


def with_ties(*shape):
    return np.round(2 * normal(*shape)) + np.float32(10)


@settings(max_examples=8)
@given(st.lists(st.integers(1, 9), min_size=1, max_size=3), st.booleans(), st.data())
def test_top_k_and_nth_element_match_tensorflow_at_ties(tf, shape, reverse, data):
    x, n = with_ties(*shape), data.draw(st.integers(0, shape[-1] - 1))
    grad = normal(*shape[:-1], n + 1)

    def function(ops):
        def both(x):
            nth = ops.NthElement(input=x, n=n, reverse=reverse)
            return ops.TopKV2(input=x, k=n + 1).values * nth[..., None]

        return both

    want = tf_value_and_vjp(tf, function(tf.raw_ops), x, grad=grad)
    assert_close(value_and_vjp(function(raw_ops), x, grad=grad), want)
    np.testing.assert_array_equal(nn.top_k(x, n + 1).indices, tf.nn.top_k(x, n + 1).indices)


def test_ties_send_the_gradient_to_the_lower_index_first():
    _, (grad,) = value_and_vjp(lambda x: nn.top_k(x, 3).values, f32(1, 1, 1), grad=f32(1, 2, 3))
    np.testing.assert_array_equal(grad, [1, 2, 3])


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16])
def test_nan_of_either_sign_ranks_highest_and_takes_the_gradient(dtype, path):
    @jax.jit
    def select(x):
        return [
            value_and_vjp(lambda x: nn.top_k(x).values[0], x),
            value_and_vjp(lambda x: nn.approx_max_k(x, 1).values[0], x),
            value_and_vjp(lambda x: raw_ops.NthElement(x, 0, reverse=True), x),
        ], nn.approx_min_k(x, 3).indices

    for nan in (NAN, -NAN):
        results, smallest = select(f32(1, INF, nan, 3).astype(dtype))
        assert smallest.tolist() == [0, 3, 1]
        for y, (grad,) in results:
            assert jnp.isnan(y)
            assert grad.tolist() == [0, 0, 1, 0]


def test_zero_ranks_above_minus_zero_and_unsorted_results_are_sorted():
    assert nn.top_k(f32(-0.0, 0, 2, 1), 4, sorted=False).indices.tolist() == [2, 3, 1, 0]


@pytest.mark.parametrize("index_type", [np.int16, np.int64])
def test_every_index_type_has_a_gradient(index_type, x64):
    select = lambda x: nn.top_k(x, 1, index_type=index_type)
    assert select(f32(1, 3, 2)).indices.dtype == index_type
    assert value_and_vjp(lambda x: select(x).values, f32(1, 3, 2))[1][0].tolist() == [0, 1, 0]


def test_integers_and_a_count_of_zero():
    assert nn.top_k(np.int32([5, 2**31 - 1, 2**31 - 2]), 2).indices.tolist() == [1, 2]
    assert raw_ops.NthElement(np.uint8([200, 0, 7]), 1) == 7
    for select in (nn.top_k, nn.approx_max_k):
        y, (grad,) = value_and_vjp(lambda x, f=select: f(x, 0).values, f32(1, 2))
        assert (y.shape, grad.tolist()) == ((0,), [0, 0])


def test_approximate_search_matches_tensorflows_xla_kernel(tf):
    x, grad = normal(6, 3), normal(2, 3)
    smallest = lambda nn: lambda x: nn.approx_min_k(x, 2, reduction_dimension=0).values
    want = tf_value_and_vjp(tf, tf.function(smallest(tf.nn), jit_compile=True), x, grad=grad)
    assert_close(value_and_vjp(smallest(nn), x, grad=grad), want)


def test_unaggregated_candidates_hold_the_largest():
    x = normal(4000)
    values, indices = nn.approx_max_k(x, 2, aggregate_to_topk=False)
    assert 2 <= values.size < x.size
    np.testing.assert_array_equal(values, x[indices])
    assert x.argmax() in indices


@settings(max_examples=4)
@given(st.integers(1, 4), st.integers(1, 30), st.booleans(), st.sampled_from([0, -1]))
def test_isotonic_regression_matches_tensorflow_at_ties(tf, rows, columns, decreasing, axis):
    x, grad = with_ties(rows, columns), normal(rows, columns, seed=1)
    fit = lambda nn: lambda x: nn.isotonic_regression(x, decreasing, axis)
    run = jax.jit(lambda x: (value_and_vjp(lambda x: fit(nn)(x)[0], x, grad=grad), fit(nn)(x)[1]))
    want = tf_value_and_vjp(tf, lambda x: fit(tf.nn)(x)[0], x, grad=grad)
    assert_close(run(x), (want, fit(tf.nn)(x)[1]))


@pytest.mark.optimised
def test_isotonic_regression_of_one_long_pool_is_accurate():
    x = np.linspace(1000, 1001, 20_000, dtype=np.float32)
    y, (grad,) = value_and_vjp(lambda x: nn.isotonic_regression(x)[0], x, grad=x)
    assert_ulps(y, np.full(x.shape, x.astype(np.float64).mean()), 2)
    assert_ulps(grad, np.full(x.shape, x.astype(np.float64).mean()), 2)


@pytest.mark.optimised
def test_isotonic_regression_of_extreme_values():
    x = f32([2e38, 3e38, 1, 2], [3, NAN, 2, 4], [INF, 1, 2, -INF])
    want = [[2.5e38, 2.5e38, 1.5, 1.5], [3, NAN, 3, 3], [INF, 1.5, 1.5, -INF]]
    assert_ulps(nn.isotonic_regression(x)[0], want, 1)


def test_isotonic_regression_of_unsigned_integers():
    assert nn.isotonic_regression(np.uint8([2, 1]), decreasing=False)[0].tolist() == [1.5, 1.5]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: nn.top_k([1.0], 2), ValueError, r"TopKV2: k must be at most 1 .*\(1,\), got 2"),
        (lambda: raw_ops.TopK([1.0], k=-1), ValueError, "TopK: k must be at least 0"),
        (lambda: nn.top_k(1.0), ValueError, "input must have rank 1 or more"),
        (lambda: jax.jit(nn.top_k)(f32(1), 1), TypeError, "k must be concrete"),
        (lambda: nn.top_k([1.0], index_type=np.uint8), ValueError, "index_type must be one of"),
        (lambda: nn.top_k(np.zeros(40_000), index_type=np.int16), ValueError, "cannot index"),
        (lambda: raw_ops.NthElement([1.0], 1), ValueError, "NthElement: n must be at most 0"),
        (lambda: raw_ops.NthElement([1.0], -1), ValueError, "n must be at least 0"),
        (lambda: nn.approx_max_k([1.0], 1, 1), ValueError, "reduction_dimension must be in"),
        (lambda: nn.approx_min_k([1.0], 1, 0, 0), ValueError, r"recall_target must be in \(0, 1\]"),
        (lambda: nn.isotonic_regression([1.0], axis=1), ValueError, "axis must be in"),
        (
            lambda: raw_ops.IsotonicRegression([1.0], output_dtype=np.int32),
            ValueError,
            "output_dtype must be one of",
        ),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
