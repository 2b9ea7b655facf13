import jax
import numpy as np

from tests.support import assert_close
from tfgrads.sparse import SparseTensor


def random_tensor(*shape, count, seed=0, dtype=np.float32):
    """Distinct entries in row-major order."""
    rng = np.random.default_rng([seed, count, *shape])
    flat = np.sort(rng.choice(np.prod(shape), count, replace=False))
    values = rng.normal(size=count) + (1j * rng.normal(size=count) if dtype == np.complex64 else 0)
    return SparseTensor(np.stack(np.unravel_index(flat, shape), 1), values.astype(dtype), shape)


def untidy(x, fill=np.nan):
    """The entries in reverse, with padding among them whose values must not be read."""
    indices, values = np.asarray(x.indices)[::-1], np.asarray(x.values)[::-1]
    at = [0, len(values) // 2]
    return SparseTensor(np.insert(indices, at, x.shape, 0), np.insert(values, at, fill), x.shape)


def dense(x):
    """NumPy's reading of a SparseTensor. Anything else is left as it is."""
    if not isinstance(x, SparseTensor):
        return x
    indices, values = np.asarray(x.indices), np.asarray(x.values)
    real = (indices != x.shape).any(1)
    assert (indices >= 0).all()
    table = np.zeros(x.shape, values.dtype)
    np.add.at(table, tuple(indices[real].T), values[real])
    return table


def all_dense(tree):
    return jax.tree.map(dense, tree, is_leaf=lambda x: isinstance(x, SparseTensor))


def to_tf(tf, x):
    return tf.SparseTensor(np.int64(x.indices), np.asarray(x.values), x.shape)


def assert_same(tf, got, want):
    """Results of both libraries have the same entries in the same order."""

    def parts(x):
        is_sparse = isinstance(x, SparseTensor | tf.SparseTensor)
        return [x.indices, x.values, np.array(x.dense_shape)] if is_sparse else x

    is_leaf = lambda x: isinstance(x, SparseTensor)
    assert_close(*(jax.tree.map(parts, tree, is_leaf=is_leaf) for tree in (got, want)))
