"""An eager call runs as a few compiled programs, and still checks what it used to."""

import jax
import numpy as np
import pytest

import tfgrads
from tests.compiling import compiled_when_warm
from tests.support import assert_close, normal

X = normal(6, 3)


def programs_of(call):
    """Those that it compiles, if it is the first call."""
    calls = iter([lambda: None, call])
    return compiled_when_warm(lambda: next(calls)())


def test_a_graph_of_known_shapes_is_one_program(tf):
    weights = tf.Variable(normal(3, 3), name="weights")

    def function(x):
        for _ in range(5):
            x = tf.nn.softmax(tf.tanh(x @ weights) * normal(6, 3, seed=1))
        return x

    apply, variables = tfgrads.from_tf(function, X)
    x = jax.numpy.asarray(X)
    assert len(programs_of(lambda: apply(variables, x))) == 1
    outputs, new = apply(variables, x)
    assert_close(outputs, function(X))
    assert new["trainable"]["weights"] is variables["trainable"]["weights"]


def test_data_may_decide_sizes_branches_and_the_steps_of_a_loop(tf):
    def function(x):
        kept = tf.boolean_mask(tf.exp(x), x[:, 0] > 0)
        grown = tf.while_loop(
            lambda y: tf.reduce_sum(y) < 40,
            lambda y: [tf.concat([y, y[:1] + 1], 0)],
            [tf.concat([kept, tf.ones([1, 3])], 0)],
            [tf.TensorShape([None, 3])],
        )[0]
        return tf.cond(x[0, 0] > 0, lambda: grown[1:] * 2, lambda: tf.sin(kept))

    apply, variables = tfgrads.from_tf(function, X)
    for x in (X, -X, np.abs(X), -np.abs(X)):
        assert_close(apply(variables, x)[0], function(x))
    assert not compiled_when_warm(lambda: apply(variables, X))


@pytest.mark.parametrize(
    ("function", "error"),
    [
        (lambda tf, x, i: tf.gather(tf.exp(x), i + 1), "indices"),
        (lambda tf, x, i: tf.slice(x, [i + 1, 0], [1, 3]), "begin"),
        (lambda tf, x, i: tf.linalg.inv(x[:3] * tf.cast(5 - i, tf.float32)), "invertible"),
        (lambda tf, x, i: tf.debugging.check_numerics(x / tf.cast(5 - i, x.dtype), "bad"), "bad"),
    ],
)
def test_a_bad_value_raises_even_after_good_ones(tf, function, error):
    apply, variables = tfgrads.from_tf(lambda x, i: 2 * function(tf, x, i), X, np.int32(0))
    assert_close(apply(variables, X, np.int32(1))[0], 2 * function(tf, X, 1), 1e-4)
    with pytest.raises((ValueError, FloatingPointError), match=error):
        apply(variables, X, np.int32(5))


def test_writes_and_draws_keep_their_order_round_a_node_that_runs_alone(tf):
    count = tf.Variable(1.0, trainable=False, name="count")

    def function(x, i):
        first = tf.gather(x, i) * count + tf.random.normal([3])
        count.assign_add(tf.reduce_sum(first))
        return first, count * tf.random.uniform([2])

    apply, variables = tfgrads.from_tf(function, X, np.int32(0))
    args, key = (variables, X, np.int32(2)), jax.random.key(0)
    assert_close(apply(*args, key=key), jax.jit(apply)(*args, key=key))
