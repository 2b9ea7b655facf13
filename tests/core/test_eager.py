"""An eager call goes straight to its program, and means what the usual way does."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.compiling import compiled_when_warm
from tfgrads._core import dispatched
from tfgrads._core.arguments import checks

X = jnp.arange(6.0).reshape(2, 3)


def test_the_python_runs_once_for_any_numbers():
    calls = []

    @dispatched("x", "factor")
    def scaled(x, factor, axes):
        calls.append(axes)
        return (x * factor).sum(axes)

    assert [scaled(X, factor, axes=[0, 1]) for factor in (1.0, 2.0, 3.0)] == [15, 30, 45]
    assert calls == [(0, 1)]


def test_a_function_that_looks_at_a_value_gets_it_every_time():
    @dispatched("x")
    def positive(x):
        known = checks.concrete(x)
        return x * (known is not None and known.min() > 0)

    assert [positive(X + shift).sum() for shift in (1, 0, 1)] == [21, 0, 21]


@pytest.mark.parametrize("dtype", [jnp.bfloat16, np.float32, np.complex64, np.int8])
def test_a_number_takes_the_arrays_dtype(dtype):
    x, numbers = X.astype(dtype), iter(range(9))
    y = tfgrads.multiply(x, 3)
    assert (y.dtype, y.weak_type, y[1, 2]) == (dtype, False, 15)
    assert not compiled_when_warm(lambda: tfgrads.multiply(x, next(numbers)))


def test_bad_values_still_raise_after_good_ones():
    small = X.astype(np.int8)
    for call, good, bad, error in [
        (lambda n: tfgrads.add(small, n), 3, 300, "fit"),
        (lambda i: tfgrads.gather(X, jnp.int32([i])), 1, 2, "indices"),
        (lambda axis: tfgrads.reduce_sum(X, axis), 1, True, "axis"),
        (lambda n: tfgrads.raw_ops.FloorDiv(small, jnp.int8(n)), 1, 0, "zero|0"),
    ]:
        call(good)
        with pytest.raises((ValueError, TypeError), match=error):
            call(bad)


def test_sizes_stay_concrete_under_jit():
    two = jnp.int32(2)
    assert jax.jit(lambda x: x.reshape(int(tfgrads.add(two, two)) + 2))(X).shape == (6,)
