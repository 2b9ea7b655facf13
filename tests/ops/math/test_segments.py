"""Sorted, unsorted and sparse segment reductions."""

import functools

import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, PartitionSpec

import tfgrads
from tests.ops.math.same_calls import assert_same_calls, assert_value_and_gradient, complex_normal
from tests.support import assert_close, cpu_mesh, normal, value_and_vjp
from tfgrads import math, raw_ops, sparse

NAN, INF, LOWEST = np.nan, np.inf, np.finfo(np.float32).min
KINDS = ("sum", "mean", "prod", "max", "min")
SORTED, UNSORTED, INDICES = [1, 1, 1, 3, 3], [2, 0, -1, 2, 2], [4, 0, 4, 1, 2]
TIED = np.array([[2, 0], [2, -3], [-1, -4], [2, 5], [-3, 5]])


def _dense_calls(t, x, in_order=SORTED, in_any_order=UNSORTED):
    return [getattr(t.math, f"segment_{kind}")(x, in_order) for kind in KINDS] + [
        getattr(t.math, f"unsorted_segment_{kind}")(x, in_any_order, 4) for kind in KINDS
    ]


@pytest.mark.parametrize("dtype", [np.float32, pytest.param(np.int32, marks=pytest.mark.slow)])
def test_ties_zeros_and_empty_segments_match_tensorflow(tf, dtype):
    def calls(t, x):
        results = [*_dense_calls(t, x), t.sparse.segment_sum(x, INDICES, SORTED)]
        return [part for y in results for part in (y[0], y[1], y[2], y[3])]

    assert_same_calls(tf, calls, TIED.astype(dtype))


@pytest.mark.slow
def test_other_functions_match_tensorflow(tf):
    def calls(t, x):
        return [
            t.math.unsorted_segment_sqrt_n(x, UNSORTED, 3),
            t.math.unsorted_segment_sum(x, 1, 2),
            t.math.unsorted_segment_mean(x, np.abs(TIED).astype(np.int32), 7),
            t.sparse.segment_mean(x, INDICES, SORTED, 6),
            t.compat.v1.sparse_segment_sqrt_n(x, INDICES, SORTED, "bags", 5),
        ]

    assert_same_calls(tf, calls, normal(5, 2))


@pytest.mark.slow
def test_complex_numbers(tf):
    z = complex_normal(5)

    def calls(t, z):
        return [t.math.segment_mean(z, SORTED), t.math.unsorted_segment_sum(z, UNSORTED, 3)]

    assert_same_calls(tf, calls, z)
    # TensorFlow's gradient of a segment's product lacks the conjugate that Prod's has.
    grad = np.array(1 - 2j, np.complex64)
    got = value_and_vjp(lambda z: math.segment_prod(z, [0] * 5)[0], z, grad=grad)
    assert_close(got, value_and_vjp(jnp.prod, z, grad=grad))


@pytest.mark.slow
@hypothesis.settings(max_examples=3)
@hypothesis.given(
    st.lists(st.integers(-1, 3), min_size=1, max_size=9), st.sampled_from([(), (2, 3)])
)
def test_ids_and_shapes_match_tensorflow(tf, ids, row):
    calls = functools.partial(_dense_calls, in_order=sorted(map(abs, ids)), in_any_order=ids)
    assert_same_calls(tf, calls, normal(len(ids), *row))


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize(
    ("function", "x", "value", "gradient"),
    [
        (lambda x: math.segment_max(x, [0, 2]), [-INF, 2], [-INF, 0, 2], [1, 1]),
        (lambda x: math.unsorted_segment_max(x, [0, 2], 3), [1, 2], [1, LOWEST, 2], [1, 1]),
        (lambda x: math.unsorted_segment_max(x, [0], 1), [-INF], [LOWEST], [0]),
        (lambda x: math.segment_max(x, [0, 0, 0]), [1, NAN, 3], [NAN], [0, 1, 0]),
        (lambda x: math.unsorted_segment_min(x, [0, 0, -1], 1), [1, NAN, NAN], [NAN], [0, 1, 0]),
        (lambda x: math.unsorted_segment_prod(x, [0, 0, 0], 1), [2, 0, 3], [0], [0, 6, 0]),
        (lambda x: math.unsorted_segment_prod(x, [-1, -1, 0], 1), [INF, NAN, 3], [3], [0, 0, 1]),
        (lambda x: math.segment_prod(x, [0, 0]), [1e-30, 1e-30], [0], [1e-30, 1e-30]),
        (lambda x: math.unsorted_segment_sum(x, [-1, -2], 0), [1, 2], [], [0, 0]),
    ],
)
def test_hard_values(function, x, value, gradient):
    assert_value_and_gradient(function, x, value, gradient)


def test_long_sums_neither_stall_nor_wrap_round():
    ids = np.zeros(10_000, np.int32)

    def run(ones):
        looked_up = jax.grad(lambda row: sparse.segment_sum(row, ids, ids)[0])(ones[:1])
        return math.segment_sum(ones, ids), looked_up, math.unsorted_segment_mean(ones, ids, 1)

    assert [y.item() for y in jax.jit(run)(np.ones(10_000, jnp.bfloat16))] == [9984, 9984, 1]
    assert math.segment_mean(np.int8([100, 100, 101]), [0, 0, 0]).tolist() == [100]


def test_traced_ids_need_the_number_of_segments():
    x, ids = np.float32(TIED), np.int32(SORTED)
    with pytest.raises(TypeError, match=r"SegmentMean: segment_ids is traced.*num_segments="):
        jax.jit(math.segment_mean)(x, ids)
    got = jax.jit(functools.partial(math.segment_mean, num_segments=4))(x, ids)
    assert_close(got, math.segment_mean(x, ids))


def test_bad_traced_ids_and_indices_give_nan():
    @jax.jit
    def run(x, low, high):
        functions = [
            lambda x: math.segment_sum(x, low, num_segments=2),
            lambda x: math.segment_max(x, high, num_segments=2),
            lambda x: math.unsorted_segment_prod(x, high, 2),
            lambda x: math.unsorted_segment_mean(x, high, 2),
            lambda x: sparse.segment_mean(x, low, [0, 1]),
            lambda x: sparse.segment_sum(x, high, [0, 1], sparse_gradient=True),
            lambda x: sparse.segment_sum(x, [0, 1], high, 2),
        ]
        return [value_and_vjp(function, x) for function in functions]

    for y, (grad,) in run(np.float32([1, 2]), np.int32([-1, 0]), np.int32([2, 0])):
        assert np.isnan(y[0]) and np.isnan(grad[0])


@pytest.mark.slow
@pytest.mark.parametrize("sparse_gradient", [False, True])
def test_the_gradient_is_sparse_on_request(sparse_gradient):
    def loss(table):
        return sparse.segment_mean(table, [3, 1], [0, 0], sparse_gradient=sparse_gradient).sum()

    (grad,) = tfgrads.gradients(loss, [normal(4, 1)])
    assert isinstance(grad, tfgrads.IndexedSlices) == sparse_gradient


@pytest.mark.slow
def test_rows_may_be_sharded_or_symbolic():
    def loss(x, ids):
        sums, largest = (
            math.unsorted_segment_mean(x, ids, 3),
            math.segment_max(x, ids, num_segments=3),
        )
        return jnp.sum(sums * largest * sparse.segment_sum(x, ids, ids, 3))

    x, ids, step = normal(4, 2), np.int32([0, 1, 1, 1]), jax.jit(jax.value_and_grad(loss))
    want = step(x, ids)
    (rows,) = jax.export.symbolic_shape("n")
    types = jax.ShapeDtypeStruct((rows, 2), x.dtype), jax.ShapeDtypeStruct((rows,), ids.dtype)
    assert_close(jax.export.export(step)(*types).call(x, ids), want)
    with jax.set_mesh(cpu_mesh((2,), ("batch",), (AxisType.Explicit,))):
        sharded = jax.device_put((x, ids), PartitionSpec("batch"))
        assert_close(step(*sharded), want)
        each = jax.shard_map(lambda x, ids: step(x, ids)[1], out_specs=PartitionSpec("batch"))
        got = jax.jit(each)(*sharded)
    assert_close(got, np.concatenate([step(x[:2], ids[:2])[1], step(x[2:], ids[2:])[1]]))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: math.segment_sum(x, [1, 0]), ValueError, "must be sorted, got 0 after 1"),
        (lambda x: math.segment_sum(x, [-1, 0]), ValueError, r"in \[0, 1\), got -1"),
        (lambda x: math.segment_sum(x, [0]), ValueError, "an id for each row"),
        (lambda x: math.segment_sum(x, [0.0, 1.0]), TypeError, "integer dtype"),
        (lambda x: math.segment_max(x * 1j, [0, 1]), TypeError, "SegmentMax: data"),
        (lambda x: math.unsorted_segment_sum(x, [-1, 3], 3), ValueError, r"got 3 at position \[1"),
        (lambda x: math.unsorted_segment_mean(x, [0, 3], 3), ValueError, "segment_mean: segment_"),
        (lambda x: math.unsorted_segment_sum(x, [0], 3), ValueError, "the start of data's"),
        (lambda x: math.unsorted_segment_sum(x, [0, 0], -1), ValueError, "at least 0"),
        (lambda x: sparse.segment_sum(x, [2], [0]), ValueError, r"indices must be in \[0, 2\)"),
        (lambda x: sparse.segment_sum(x, [0], [2], 2), ValueError, "segment_ids must be in"),
        (lambda x: sparse.segment_sum(x, [0], [0, 1]), ValueError, "like indices"),
        (lambda x: raw_ops.SparseSegmentSumGrad(x, [0], [2], 1), ValueError, "segment_ids must"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call(normal(2, 3))
