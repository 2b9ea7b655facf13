"""Reductions, norms, scans and sorting."""

import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, PartitionSpec

import tfgrads
from tests.ops.math.same_calls import assert_same_calls, assert_value_and_gradient, complex_normal
from tests.support import assert_close, assert_ulps, cpu_mesh, normal, value_and_vjp
from tfgrads import math, raw_ops

NAN, INF = np.nan, np.inf
TIED = np.float32([[1, 3, 3, 0], [-2, -2, 0, 2], [1, 3, -0.0, 2]])


@pytest.mark.filterwarnings("error:Explicitly requested dtype")
def test_float_functions_match_tensorflow(tf):
    def calls(t, x):
        v1 = t.compat.v1
        return [
            t.reduce_sum(x),
            t.reduce_sum(x, []),
            t.reduce_mean(x, np.array([[0], [1]]), True),
            t.reduce_prod(x, 0),
            t.reduce_max(x, -1),
            t.reduce_min(x, keepdims=True),
            t.reduce_logsumexp(x, 1),
            t.math.reduce_variance(x, 1),
            t.math.reduce_std(x, 1, True),
            t.math.reduce_euclidean_norm(x, 0),
            t.argmax(x),
            t.argmin(x, 1, np.int32),
            t.math.count_nonzero(x, 1),
            t.reduce_all(x > 0, 0),
            t.reduce_any(x > 2),
            t.math.cumprod(x, 1, reverse=True),
            v1.reduce_max(x, reduction_indices=0, keep_dims=True),
            v1.reduce_logsumexp(x, keep_dims=True),
            v1.argmax(x, dimension=1),
            v1.argmin(x, dimension=1),
            v1.count_nonzero(input=x, keep_dims=True, dtype=np.int32),
        ]

    assert_same_calls(tf, calls, TIED)


@pytest.mark.parametrize("dtype", [np.int32, pytest.param(np.uint8, marks=pytest.mark.slow)])
def test_integers_match_tensorflow(tf, dtype):
    def calls(t, x):
        reductions = t.reduce_sum, t.reduce_mean, t.reduce_prod, t.reduce_max, t.reduce_min
        return [
            *(reduce(part, 1) for reduce in reductions for part in (x, x[:, :0])),
            t.math.reduce_euclidean_norm(x % 8, 1),
            t.cumsum(x, 1, exclusive=True),
            t.math.cumprod(x),
            t.argmax(x, output_type=np.uint16),
            t.argmax(x > 3),
            t.sort(x),
            t.argsort(x, 0, "DESCENDING"),
        ]

    x = np.array(
        [[2**31 - 1, 2**31 - 3, 2**31 - 1], [-(2**31), -(2**31), -5], [-3, -4, 0], [3, 4, 0]]
    )
    assert_same_calls(tf, calls, x.astype(dtype))


@pytest.mark.slow
def test_complex_numbers_match_tensorflow(tf):
    def calls(t, x):
        return [
            t.reduce_sum(x, 0),
            t.reduce_mean(x),
            t.reduce_prod(x, 1),
            t.cumsum(x, reverse=True),
            t.math.reduce_variance(x, 1),
            t.math.reduce_std(x),
            t.norm(x, axis=1),
            t.norm(x, 1),
            t.norm(x, 3, 0),
            t.norm(x, 2, (0, 1)),
            *t.linalg.normalize(x, axis=0),
        ]

    assert_same_calls(tf, calls, complex_normal(2, 3))


@pytest.mark.slow
@hypothesis.settings(max_examples=6)
@hypothesis.given(st.data())
def test_shapes_and_axes_match_tensorflow(tf, data):
    shape = data.draw(st.lists(st.integers(1, 3), min_size=1, max_size=4))
    ranks = st.integers(-len(shape), len(shape) - 1)
    axes = data.draw(st.lists(ranks, unique_by=lambda axis: axis % len(shape)))
    axis, keep, exclusive, reverse = data.draw(st.tuples(ranks, *[st.booleans()] * 3))

    def calls(t, x):
        reductions = t.reduce_mean, t.reduce_prod, t.reduce_min, t.math.reduce_euclidean_norm
        scans = t.cumsum, t.math.cumprod, t.math.cumulative_logsumexp
        return [reduce(x, axes, keep) for reduce in reductions] + [
            scan(x, axis, exclusive, reverse) for scan in scans
        ]

    assert_same_calls(tf, calls, normal(*shape))


@pytest.mark.slow
def test_norms_match_tensorflow(tf):
    def calls(t, x):
        return [
            *(t.norm(x, ord, 1) for ord in ("euclidean", 1, 2, 0.5, 3, INF)),
            *(t.norm(x, ord, (2, 0), True) for ord in ("fro", 1, 2, INF)),
            t.norm(x, 2, [-1, 0]),
            t.compat.v1.norm(x, keep_dims=True),
            *t.linalg.normalize(x, 1, -1),
        ]

    assert_same_calls(tf, calls, normal(2, 3, 4))


def test_sorting_keeps_ties_in_order(tf):
    def calls(t, x):
        options = [(axis, order) for axis in (0, -1) for order in ("ASCENDING", "DESCENDING")]
        return [sort(x, *option) for sort in (t.sort, t.argsort) for option in options]

    assert_same_calls(tf, calls, TIED)


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "x", "value", "gradient"),
    [
        # TensorFlow's choices at kinks.
        (tfgrads.norm, [0, 0], 0, [0, 0]),
        (lambda x: tfgrads.norm(x, 1), [0, 2], 2, [0, 1]),
        (lambda x: tfgrads.norm(x, INF), [0, 2, -2], 2, [0, 0.5, -0.5]),
        (lambda x: tfgrads.norm(x, 2, (0, 1)), np.eye(2), 1, np.eye(2) / 2),
        (lambda x: math.cumprod(x) * np.float32([1, 2, 3]), [2, 0, 3], [2, 0, 0], [1, 22, 0]),
        (math.reduce_max, [], -INF, []),
        (math.reduce_mean, [], NAN, []),
        (math.reduce_std, [], NAN, []),
        (math.reduce_logsumexp, [], -INF, []),
        (lambda x: tfgrads.norm(x, INF), [], 0, []),
        # NaN is not swallowed.
        (math.reduce_max, [1, NAN, 3], NAN, [0, 1, 0]),
        (math.reduce_min, [1, NAN, 3], NAN, [0, 1, 0]),
        (math.reduce_logsumexp, [1, NAN], NAN, [NAN, NAN]),
        (tfgrads.norm, [1, NAN], NAN, [NAN, NAN]),
        (tfgrads.sort, [1, -NAN, 3], [1, 3, NAN], [1, 1, 1]),
        # Where TensorFlow's gradient is NaN.
        (math.reduce_std, [1, 1], 0, [0, 0]),
        (lambda x: tfgrads.norm(x, 3), [0, 0], 0, [0, 0]),
        (lambda x: tfgrads.norm(x, 0.5), [0, 2, -2], 8, [0, 2, -2]),
        (math.reduce_logsumexp, [-INF, -INF], -INF, [0, 0]),
        (math.cumulative_logsumexp, [-INF, 0, 0], [-INF, 0, np.log(2)], [0, 1.5, 0.5]),
        # Intermediates neither overflow nor underflow.
        (math.reduce_euclidean_norm, [3e20, 4e20], 5e20, [0.6, 0.8]),
        (tfgrads.norm, [3e-30, 4e-30], 5e-30, [0.6, 0.8]),
        (tfgrads.norm, [1.8e38, 2.4e38], 3e38, [0.6, 0.8]),
        (lambda x: tfgrads.norm(x, 200), [3e38, 0], 3e38, [1, 0]),
        (lambda x: tfgrads.linalg.normalize(x)[0][0], [3e20, 4e20], 0.6, [1.28e-21, -0.96e-21]),
        (math.reduce_std, [3e20, -3e20], 3e20, [0.5, -0.5]),
        # Tiny results keep their digits, and large offsets cancel.
        (math.reduce_logsumexp, [0, -21], np.exp(-21), [1, np.exp(-21)]),
        (math.cumulative_logsumexp, [0, -21], [0, np.exp(-21)], [2, np.exp(-21)]),
        (math.cumulative_logsumexp, [3e7] * 3, [3e7] * 3, [11 / 6, 5 / 6, 1 / 3]),
        (math.reduce_variance, [1e7, 1e7 + 1], 0.25, [-0.5, 0.5]),
        (math.reduce_std, [1e7, 1e7 + 1], 0.5, [-0.5, 0.5]),
    ],
)
def test_hard_values(function, x, value, gradient):
    assert_value_and_gradient(function, x, value, gradient)


def test_positions_and_counts_follow_the_x64_setting(x64):
    results = jax.jit(lambda x: (tfgrads.argmax(x), math.count_nonzero(x)))(TIED)
    assert [y.dtype for y in results] == [np.int64] * 2
    assert math.reduce_mean(np.int64([2**63 - 1, 2**63 - 3, 2**63 - 4])) == 2**63 - 3


@pytest.mark.optimised
def test_the_position_of_an_extreme_is_that_of_a_nan():
    x = np.float32([1, NAN, 3, NAN])
    assert tfgrads.argmax(x) == tfgrads.argmin(x) == 1


@pytest.mark.optimised
@pytest.mark.slow
def test_half_precision_neither_stalls_nor_overflows():
    @jax.jit
    def run(ones, large):
        sums = math.reduce_sum(ones), math.cumsum(ones)[-1], tfgrads.einsum("i->", ones)
        return sums, math.reduce_mean(large), tfgrads.norm(large), tfgrads.linalg.normalize(large)

    ones, large = np.ones(10_000, jnp.bfloat16), np.float16([30_000, 40_000])
    sums, mean, norm, (unit, _) = run(ones, large)
    assert list(map(float, sums)) == [9984] * 3
    assert_ulps(np.array([mean, norm, *unit]), [35_000, 50_000, 0.6, 0.8], 1)


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", [np.float16, jnp.bfloat16])
def test_long_scans_in_half_precision_are_rounded_once(dtype):
    x = np.exp(normal(3000) / 50).astype(dtype)
    scans = math.cumsum, math.cumprod, math.cumulative_logsumexp
    results = jax.jit(lambda x: [scan(x) for scan in scans])(x)
    for got, ufunc in zip(results, (np.add, np.multiply, np.logaddexp), strict=True):
        assert_ulps(got, ufunc.accumulate(x.astype(np.float64)), 0.51)


def test_an_integer_norm_does_not_wrap_round():
    assert math.reduce_euclidean_norm(np.uint8([100, 100, 3])) == 141
    norms = math.reduce_euclidean_norm(np.int32([[30_003, 40_004], [80_000, 400]]), 1)
    assert norms.tolist() == [50_005, 80_000]  # The second is the root of 80,001² - 1.


@pytest.mark.slow
def test_complex_gradients_are_true_derivatives():
    z = np.complex64([1 + 2j, 3j, 2])
    for ours, plain in (
        (math.cumprod, jnp.cumprod),
        (math.reduce_euclidean_norm, lambda z: jnp.linalg.norm(z) + 0j),
    ):
        grad = np.full(jax.eval_shape(ours, z).shape, 1 - 2j, np.complex64)
        assert_close(value_and_vjp(ours, z, grad=grad), value_and_vjp(plain, z, grad=grad))


@pytest.mark.slow
def test_composites_have_the_right_hessians():
    pairs = [
        (math.reduce_logsumexp, jax.nn.logsumexp),
        (math.reduce_std, jnp.std),
        (math.reduce_variance, jnp.var),
        (lambda x: tfgrads.norm(x, 3), lambda x: jnp.linalg.norm(x, 3)),
        (lambda x: tfgrads.linalg.normalize(x)[0], lambda x: x / jnp.linalg.norm(x)),
    ]
    hessians = jax.jit(lambda x: [[jax.hessian(f)(x) for f in side] for side in zip(*pairs)])
    assert_close(*hessians(np.float32([2, -1, 2, 0.5])))


@pytest.mark.slow
def test_the_batch_axis_may_be_sharded_or_symbolic():
    def rows(x):
        parts = [
            *(f(x, 1) for f in (math.reduce_max, math.reduce_mean, math.reduce_logsumexp)),
            *(f(x, 1)[:, 1] for f in (math.cumprod, math.cumulative_logsumexp)),
            math.cumsum(x, 1, exclusive=True)[:, 1],
            tfgrads.norm(x, axis=1),
            math.reduce_std(x, 1),
        ]
        return sum(parts)

    def loss(x):
        return math.reduce_mean(rows(x) ** 2) + math.reduce_sum(math.reduce_max(x, 0))

    x, step = normal(4, 3), jax.jit(jax.value_and_grad(loss))
    want = step(x)
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), np.float32)
    assert_close(jax.export.export(step)(batch).call(x), want)
    with jax.set_mesh(cpu_mesh((2,), ("batch",), (AxisType.Explicit,))):
        sharded = jax.device_put(x, PartitionSpec("batch"))
        assert_close(step(sharded), want)
        mapped = jax.shard_map(rows, out_specs=PartitionSpec("batch"))
        got = jax.jit(jax.grad(lambda x: mapped(x).sum()))(sharded)
    assert_close(got, jax.jit(jax.grad(lambda x: rows(x).sum()))(x))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: math.reduce_sum(x, 2), ValueError, r"Sum: axis must be in \[-2, 2\)"),
        (lambda x: math.reduce_sum(x, [0, -2]), ValueError, "axis twice"),
        (lambda x: math.reduce_sum(x > 0), TypeError, "numeric dtype, got bool"),
        (lambda x: raw_ops.Sum(x, None), TypeError, "axis must be an integer"),
        (lambda x: jax.jit(math.reduce_mean)(x, 0), TypeError, "axis must be concrete"),
        (lambda x: math.reduce_max(x * 1j), TypeError, "Max: input must have"),
        (math.reduce_all, TypeError, "All: input must have dtype bool"),
        (lambda x: math.reduce_std(x.astype(int)), TypeError, "reduce_std: input_tensor"),
        (lambda x: tfgrads.argmax(x[:0]), ValueError, r"ArgMax: axis 0 .* \(0, 4\)"),
        (lambda x: tfgrads.argmax(x, 0, np.float32), ValueError, "output_type must be one of"),
        (lambda x: math.count_nonzero(x, dtype="many"), TypeError, "dtype must be a numeric"),
        (lambda x: math.cumsum(x, [0]), TypeError, "Cumsum: axis must be an integer"),
        (lambda x: tfgrads.norm(x, "fro"), ValueError, "ord of a vector norm"),
        (lambda x: tfgrads.norm(x, 3, (0, 1)), ValueError, "ord of a matrix norm"),
        (lambda x: tfgrads.norm(x, axis=[0]), ValueError, "a pair of axes"),
        (lambda x: tfgrads.sort(x, direction="UP"), ValueError, "sort: direction"),
        (lambda x: tfgrads.compat.v1.reduce_sum(x, 0, reduction_indices=0), ValueError, "only one"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(TIED)


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16])
def test_a_large_array_does_not_hide_a_nan(dtype):
    x = np.full((8, 2000), -INF, dtype)
    x[:4, 700] = NAN
    largest_size = lambda x, axis: tfgrads.norm(x, INF, axis)
    for reduce in (math.reduce_max, math.reduce_min, math.reduce_logsumexp, largest_size):
        assert jnp.isnan(reduce(x, 1)).tolist() == [True] * 4 + [False] * 4
        assert jnp.isnan(reduce(x, None))


@pytest.mark.optimised
def test_the_norm_of_a_constant_stays_in_range():
    rows = np.float32([[3e-30, 4e-30], [3e30, 4e30]])
    lengths = jax.jit(lambda: tfgrads.norm(rows, axis=1))()
    np.testing.assert_allclose(lengths, [5e-30, 5e30], rtol=1e-6)


@pytest.mark.optimised
@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_a_constant_is_clipped_and_normalized_in_range(size):
    x = np.float32([3, 4]) * np.float32(size)

    @jax.jit
    def results():
        return (
            tfgrads.linalg.global_norm([x]) / size,
            tfgrads.clip_by_norm(x, size) / size,
            tfgrads.nn.l2_normalize(x, epsilon=0),
        )

    np.testing.assert_allclose(np.hstack(results()), [5, 0.6, 0.8, 0.6, 0.8], rtol=1e-6)
