import jax
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal
from tfgrads import raw_ops

BINS, WEIGHTS = np.int32([[1, 4, 1], [0, 6, 3]]), normal(2, 3)


def test_functions_match_tensorflow(tf):
    tenths = np.arange(-1, 12, dtype=np.float32) / 10  # Each is a hair off the edge of a bin.

    def calls(m):
        return [
            m.math.bincount(BINS),
            m.math.bincount(BINS, WEIGHTS, minlength=2, maxlength=5, axis=-1),
            m.math.bincount(BINS, minlength=9, dtype=m.float32, binary_output=True),
            m.compat.v1.bincount(np.int32([])),
            m.histogram_fixed_width(tenths, np.float32([0, 1]), 10),
            m.histogram_fixed_width(tenths * 3e37, np.float32([-1e37, 2e37]), 7),
            m.histogram_fixed_width(np.arange(-9, 30, dtype=np.int32), [-5, 16], 7),
            m.searchsorted(np.sort(BINS)[None], BINS[None, ::-1], "right"),
            m.searchsorted([0.0, 1, 1], [1.0, -1, 7, 0.5]),
        ]

    assert_close(jax.jit(lambda: calls(tfgrads))(), calls(tf))


def test_traced_input():
    @jax.jit
    def calls(bins, weights):
        count = lambda *args: tfgrads.math.bincount(*args, minlength=4, maxlength=4)
        return [
            count(bins - 1),
            count(bins - 1, weights),
            jax.grad(lambda w: count(bins, w) @ np.float32([1, 2, 3, 4]))(weights),
            tfgrads.histogram_fixed_width(bins / bins, [0, 4], 2),
            tfgrads.histogram_fixed_width(bins, bins[0, 1:], 2),
            tfgrads.histogram_fixed_width(bins * 5e37, [-3e38, 3e38], 3),
        ]

    want = [[2, 0, 1, 1], [np.nan] * 4, [[2.0, 0, 2], [1, 0, 4]], [5, 0], [0, 0], [0, 3, 3]]
    assert_close(calls(BINS, WEIGHTS), list(map(np.array, want)))


@pytest.mark.optimised
def test_long_integers_beside_an_edge_land_in_their_own_bin():
    low, high, count = -(2**31), 2**31 - 1, 7
    firsts = np.array([low - (low - high) * k // count for k in range(1, count)])
    values = np.int32([*firsts, *firsts, *(firsts - 1), low, high])
    counts = tfgrads.histogram_fixed_width(values, np.int32([low, high]), count)
    assert counts.tolist() == [2, 3, 3, 3, 3, 3, 3]


ERRORS = {
    "bincount: .* both minlength and maxlength": lambda: jax.jit(tfgrads.math.bincount)(BINS),
    "bincount: arr must not be negative": lambda: tfgrads.math.bincount([-1]),
    "bincount: weights must have shape": lambda: tfgrads.math.bincount(BINS, WEIGHTS.T),
    "Bincount: arr must not be negative": lambda: raw_ops.Bincount([-1], 2, []),
    "Width: values must not hold NaN": lambda: tfgrads.histogram_fixed_width([np.nan], [0, 1]),
    "Width: value_range must be finite and": lambda: tfgrads.histogram_fixed_width([0], [1, 1]),
    "Bucketize: boundaries must be sorted": lambda: raw_ops.Bucketize([1], boundaries=[2, 1]),
    "searchsorted: values must have the batch": lambda: tfgrads.searchsorted([1], BINS),
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors(message):
    with pytest.raises((ValueError, TypeError), match=message):
        ERRORS[message]()
