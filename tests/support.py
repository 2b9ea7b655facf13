"""Helpers that the tests share."""

import jax
import jax.numpy as jnp
import numpy as np

from tests.compiling import only_if_optimised
from tfgrads import IndexedSlices, SparseTensor


def normal(*shape, seed=0, dtype=np.float32):
    return np.random.default_rng([seed, *shape]).normal(size=shape).astype(dtype)


def cpu_mesh(shape, names, types):
    """The CPU has four devices in the tests, even on a host with one accelerator."""
    return jax.make_mesh(shape, names, types, devices=jax.devices("cpu"))


def arrays_of(tree):
    """The leaves, with a sparse container's indices as integers."""
    arrays = []
    for x in jax.tree.leaves(tree, lambda x: isinstance(x, IndexedSlices | SparseTensor)):
        if isinstance(x, IndexedSlices | SparseTensor):
            arrays += [getattr(x, path[0].name) for path, _ in jax.tree.leaves_with_path(x)]
        else:
            arrays.append(x)
    return arrays


def assert_close(got, want, tolerance=1e-5):
    """Each leaf has the same shape, and agrees relative to its largest finite entry."""
    for a, b in zip(arrays_of(got), arrays_of(want), strict=True):
        a, b = np.asarray(a), np.asarray(b)
        assert a.shape == b.shape
        if not jnp.issubdtype(b.dtype, jnp.inexact):
            np.testing.assert_array_equal(a, b)
            continue
        wide = np.complex128 if np.iscomplexobj(b) else np.float64
        a, b = a.astype(wide), b.astype(wide)
        scale = np.abs(b[np.isfinite(b)]).max(initial=0)
        np.testing.assert_allclose(a, b, rtol=0, atol=tolerance * scale)


@only_if_optimised
def assert_ulps(got, want, ulps):
    """Each entry is within so many units in its own last place of the float64 value."""
    got = np.asarray(got)
    rtol = ulps * float(jnp.finfo(got.dtype).eps)
    np.testing.assert_allclose(got.astype(np.float64), want, rtol=rtol, atol=0)


def value_and_vjp(f, *args, grad=None):
    """The output and the gradient of every argument, in one compiled program."""

    def run(args, grad):
        y, pullback = jax.vjp(f, *args)
        return y, pullback(jnp.ones_like(y) if grad is None else grad.astype(y.dtype))

    return jax.jit(run)(args, grad)


def tf_value_and_vjp(tf, f, *args, grad):
    tensors = [tf.constant(x) for x in args]
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        y = f(*tensors)
    grads = tape.gradient(y, tensors, tf.constant(grad, y.dtype), unconnected_gradients="zero")
    return y.numpy(), tuple(tf.convert_to_tensor(g).numpy() for g in grads)


def among_nans(x):
    """x on the device. A CPU borrows the memory, so that a read past either end gives NaN."""
    memory = np.full(x.size + 8192, np.nan, x.dtype)
    start = 4096 + -memory.ctypes.data % 64 // x.itemsize
    inner = memory[start : start + x.size].reshape(x.shape)
    inner[...] = x
    return jax.device_put(inner)
