import jax
import numpy as np

import tfgrads
from tests.cases.case import noise_like
from tests.support import assert_close, tf_value_and_vjp, value_and_vjp


def assert_all_match(tf, calls, tolerance=1e-5):
    """Compares `function(library, *arrays)` and its gradients, for each `(function, *arrays)`."""

    def run(inputs):
        results = []
        for (function, *_), arrays in zip(calls, inputs):
            ours = lambda *args, function=function: function(tfgrads, *args)
            grad = noise_like(jax.eval_shape(ours, *arrays))
            results.append(value_and_vjp(ours, *arrays, grad=grad))
        return results

    for (function, *arrays), got in zip(calls, jax.jit(run)([call[1:] for call in calls])):
        theirs = lambda *args, function=function: function(tf, *args)
        want = tf_value_and_vjp(tf, theirs, *arrays, grad=noise_like(got[0]))
        assert got[0].dtype == want[0].dtype
        assert_close(got, want, tolerance)


def assert_same_values(tf, function, *arrays, tolerance=1e-6):
    """Compares the dtypes and values of the arrays that `function(library, *arrays)` lists."""
    got = jax.jit(lambda *args: function(tfgrads, *args))(*arrays)
    want = [y.numpy() for y in function(tf, *map(tf.constant, arrays))]
    assert [y.dtype for y in got] == [y.dtype for y in want]
    assert_close(got, want, tolerance)


def random_bytes(*shape):
    return np.random.default_rng(shape).integers(0, 256, shape, np.uint8)
