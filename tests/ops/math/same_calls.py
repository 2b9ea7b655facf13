"""Runs the same calls in tfgrads and in TensorFlow."""

import jax
import jax.numpy as jnp
import numpy as np

import tfgrads
from tests.support import assert_close, normal, value_and_vjp


def complex_normal(*shape, seed=0):
    return (normal(*shape, seed=seed) + 1j * normal(*shape, seed=seed + 100)).astype(np.complex64)


def assert_same_calls(tf, calls, *args):
    """`calls(library, *args)` gives a list with TensorFlow's dtypes, values and gradient."""
    tensors = [tf.constant(x) for x in args]
    smooth = all(jnp.issubdtype(x.dtype, jnp.inexact) for x in args)
    with tf.GradientTape() as tape:
        tape.watch(tensors if smooth else [])
        want = calls(tf, *tensors)
    weights = {
        i: (complex_normal if y.dtype.is_complex else normal)(*y.shape, seed=i).astype(
            y.numpy().dtype
        )
        for i, y in enumerate(want)
        if smooth and (y.dtype.is_floating or y.dtype.is_complex)
    }
    want_grads = weights and tape.gradient(
        [want[i] for i in weights], tensors, list(map(tf.constant, weights.values()))
    )

    def run(*args):
        got = calls(tfgrads, *args)
        if not weights:
            return got, []
        pullback = jax.vjp(
            lambda *args: {i: y for i, y in enumerate(calls(tfgrads, *args)) if i in weights}, *args
        )[1]
        return got, jax.tree.map(jnp.conj, pullback({i: w.conj() for i, w in weights.items()}))

    got, grads = jax.jit(run)(*args)
    dtypes = [jax.dtypes.canonicalize_dtype(y.dtype.as_numpy_dtype) for y in want]
    assert [y.dtype for y in got] == dtypes
    assert_close(got, want)
    assert_close(grads, list(map(tf.convert_to_tensor, want_grads)))


def assert_value_and_gradient(function, x, value, gradient):
    """Checks the value at a float32 list, and the gradient of its sum, entry by entry."""
    got_value, (got_gradient,) = value_and_vjp(function, np.float32(x))
    np.testing.assert_allclose(got_value, value, rtol=1e-6)
    np.testing.assert_allclose(got_gradient, gradient, rtol=1e-6)
