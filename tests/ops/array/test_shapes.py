"""The ops whose results stay concrete under jit, and evenly spaced numbers."""

import re

import hypothesis
import jax
import numpy as np
import pytest
from hypothesis import strategies as st

import tfgrads
from tests.support import assert_close
from tfgrads import raw_ops


def test_results_are_numpy_arrays_under_jit():
    def trace(x):
        results = [
            raw_ops.Shape(x),
            *raw_ops.ShapeN([x, x]),
            raw_ops.Size(x),
            raw_ops.Rank(x),
            raw_ops.BroadcastArgs(x.shape, [1]),
            *raw_ops.ConcatOffset(0, [x.shape, x.shape]),
            raw_ops.InvertPermutation([1, 0]),
            raw_ops.Range(0, raw_ops.Rank(x), 1),
        ]
        assert {(type(y), y.dtype.type) for y in results} == {(np.ndarray, np.int32)}
        assert tfgrads.shape(x, np.int64).dtype == np.int64

    jax.jit(trace)(np.zeros((2, 3)))


def test_traced_permutation():
    invert = jax.jit(tfgrads.math.invert_permutation)
    np.testing.assert_array_equal(invert(np.int32([2, 0, 1])), [1, 2, 0])
    np.testing.assert_array_equal(invert(np.int32([2, 0, 0])), [-1, -1, -1])


@hypothesis.settings(max_examples=300)
@hypothesis.given(
    st.integers(-60, 60),
    st.integers(0, 40),
    st.integers(-9, 9).filter(bool),
    st.sampled_from([(np.int32, 1), (np.int64, 1), (np.float32, 0.1), (np.float64, 0.1)]),
    st.integers(0, 1),
)
def test_range_matches_tensorflow(tf, start, count, delta, kind, overshoot):
    """With a limit on a step, rounding decides how many numbers there are."""
    dtype, unit = kind
    limit = start + count * delta + overshoot * np.sign(delta)
    args = [dtype(x * unit) for x in (start, limit, delta)]
    got, want = tfgrads.range(*args), tf.range(*args).numpy()
    assert got.dtype == want.dtype
    assert_close(got, want, 1e-6)


@pytest.mark.parametrize(
    "args",
    [
        (3,),
        (2.5,),
        (np.int64(3),),
        (1, np.float64(3)),
        (np.int64(1), 3, 0.5),
        (3, None, 1, np.float16),
        (-(2**31), 2**31 - 1, 2**30),
    ],
)
def test_range_dtypes_and_extremes(tf, args):
    got, want = tfgrads.range(*args), tf.range(*args).numpy()
    assert got.dtype == want.dtype
    assert_close(got, want)


def test_traced_range():
    window = lambda start, delta: tfgrads.range(start, start + 3 * delta, delta, size=3)
    got = jax.jit(window)(2, 3)
    assert got.dtype == np.int32
    assert got.tolist() == [2, 5, 8]
    assert_close(jax.jit(jax.jacrev(window, (0, 1)))(0.5, 2.0), (np.ones(3), np.arange(3.0)))


def test_range_of_a_symbolic_size():
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("n"), np.float32)
    exported = jax.export.export(jax.jit(lambda x: tfgrads.range(tfgrads.size(x))))(spec)
    assert exported.call(np.zeros(3, np.float32)).tolist() == [0, 1, 2]


@pytest.mark.optimised
def test_linspace_is_exact_on_whole_steps():
    spaces = jax.jit(lambda a: [raw_ops.LinSpace(a, a + n, n + 1) for n in (41, 47, 55)])(0.0)
    for y in spaces:
        np.testing.assert_array_equal(y, np.arange(len(y)))


@pytest.mark.optimised
def test_linspace_does_not_overflow(tf):
    assert_close(tfgrads.linspace(-3e38, 3e38, 3), np.float32([-3e38, 0, 3e38]))
    assert np.isinf(tf.linspace(-3e38, 3e38, 3)[1])


def test_linspace_of_integers_and_complex_numbers(tf):
    for ends in (1, 2), (np.complex64(1j), np.complex64(2)):
        assert_close(tfgrads.linspace(*ends, 4), tf.linspace(*ends, 4))


HUGE = jax.ShapeDtypeStruct((2**16, 2**16), np.float32)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: tfgrads.size(HUGE), ValueError, "out_type must be wide enough"),
        (lambda: tfgrads.shape(HUGE, np.float32), TypeError, "out_type must be an integer dtype"),
        (lambda: raw_ops.BroadcastArgs([2], [3]), ValueError, "must broadcast together"),
        (lambda: raw_ops.ConcatOffset(0, [[1, 2], [1, 3]]), ValueError, "shape[1] must match"),
        (lambda: raw_ops.InvertPermutation([1, 1]), ValueError, "each number in [0, 2) once"),
        (lambda: tfgrads.range(3, 0), ValueError, "delta must lead from start 3 to limit 0"),
        (lambda: tfgrads.range(0, 3, 0), ValueError, "finitely many steps"),
        (lambda: tfgrads.range(np.inf), ValueError, "finitely many steps"),
        (lambda: tfgrads.range(-3e38, 3e38), ValueError, "must fit in float32"),
        (lambda: tfgrads.range(2**31), ValueError, "must fit in int32"),
        (lambda: tfgrads.range([1, 2]), ValueError, "limit must be a scalar"),
        (lambda: tfgrads.range(3, size=2), ValueError, "number of steps, 3"),
        (lambda: tfgrads.range(3.5, dtype=np.int32), TypeError, "limit must be an integer"),
        (lambda: jax.jit(tfgrads.range)(3), TypeError, "number of steps as size="),
        (lambda: raw_ops.LinSpace(0.0, 1.0, 0), ValueError, "num must be at least 1"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=re.escape(message)):
        call()
