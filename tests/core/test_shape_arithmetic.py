import jax
import numpy as np
import pytest

import tfgrads as tf

X = np.ones((2, 3, 4), np.float32)


@pytest.mark.parametrize(
    "sizes, want",
    [
        (lambda s: [tf.reduce_prod(s[1:]) * 2], (24,)),
        (lambda s: tf.concat([[1], s[2:], tf.ones([1], tf.int32)], 0), (1, 4, 1)),
        (lambda s: tf.stack([s[0] * 3, 1]), (6, 1)),
        (lambda s: [tf.cast(tf.math.ceil(tf.cast(s[2], tf.float32) / 3), tf.int32)], (2,)),
        (lambda s: tf.cast(tf.divide(s, 2), tf.int32), (1, 1, 2)),
        (lambda s: tf.gather(s, [2, 0]), (4, 2)),
        (lambda s: tf.unstack(tf.maximum(s, 3))[::-1], (4, 3, 3)),
        (lambda s: tf.where(s > 2, s, 1), (1, 3, 4)),
        (lambda s: tf.add(tf.constant([1, 2]), 1), (2, 3)),
    ],
)
def test_arithmetic_on_a_shape_is_a_shape_under_jit(sizes, want):
    assert jax.jit(lambda x: tf.zeros(sizes(tf.shape(x))))(X).shape == want


def test_its_results_still_serve_as_arrays():
    def function(i):
        sums = tf.cumsum(np.array([1, 2, 3]))
        return sums[i], sums.at[i].set(0), sums * i

    assert jax.tree.map(lambda x: x.tolist(), jax.jit(function)(1)) == (3, [1, 0, 6], [1, 3, 6])
    assert isinstance(tf.reduce_prod(tf.shape(X)), jax.Array)
