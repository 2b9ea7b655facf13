import functools

import jax
import numpy as np

from tests.cases.case import noise_like
from tests.support import assert_close, normal, tf_value_and_vjp


def complex_normal(*shape):
    return normal(*shape) + 1j * normal(*shape, seed=1)


def cotangent(y):
    noise = noise_like(y)
    return noise + 1j * noise_like(y, 2) if np.iscomplexobj(y) else noise


def results(function, x):
    """The value, and the gradient in TensorFlow's convention."""
    y, pullback = jax.vjp(function, x)
    return y, pullback(cotangent(y).conj())[0].conj()


def assert_like_tensorflow(tf, signal, calls):
    """Each call is (f, x) for `f(signal, x)`, or has a third entry to stand for f in TensorFlow."""
    run = lambda xs: [results(functools.partial(c[0], signal), x) for c, x in zip(calls, xs)]
    found = jax.jit(run)([call[1] for call in calls])
    for position, ((f, x, *oracle), (y, grad)) in enumerate(zip(calls, found)):
        theirs = functools.partial([f, *oracle][-1], tf.signal)
        want, (want_grad,) = tf_value_and_vjp(tf, theirs, x, grad=cotangent(y))
        try:
            assert y.dtype == want.dtype
            assert_close((y, grad), (want, want_grad))
        except AssertionError as error:
            error.add_note(f"In call {position}.")
            raise
