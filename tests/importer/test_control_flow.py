import jax
import numpy as np
import pytest

import tfgrads
from tests.importer.support import assert_imports
from tests.support import assert_close, normal

X = normal(5, 3)


def primitives(apply, variables, *args):
    return [e.primitive.name for e in jax.make_jaxpr(apply)(variables, *args).eqns]


@pytest.mark.parametrize("index", [-1, 0, 1, 5])
def test_branches_that_read_and_write_variables(tf, index):
    weight, count = tf.Variable(2.0, name="weight"), tf.Variable(0, trainable=False, name="count")

    def function(x, index):
        if index > 0:
            count.assign_add(index)
            x = x * weight
        return tf.switch_case(index, [lambda: tf.sin(x), lambda: x * x, lambda: x / weight])

    assert_imports(tf, function, X, np.int32(index), variables=[weight, count])


def test_a_counted_loop_becomes_one_scan_even_after_tensorflow_has_differentiated_it(tf):
    weights = tf.Variable(normal(3, 3), name="weights")
    total = tf.Variable(0.0, trainable=False, name="total")

    @tf.function
    def function(x):
        states, state = tf.TensorArray(tf.float32, tf.shape(x)[0]), tf.zeros([1, 3])
        for i in tf.range(tf.shape(x)[0]):
            state = tf.tanh(state @ weights + x[i])
            if state[0, 0] > 0:
                state = state * state
            total.assign_add(state[0, 1])
            states = states.write(i, state)
        return states.stack(), states.concat(), states.gather([3, 1]), states.size()

    assert_imports(tf, function, X, variables=[weights, total])
    apply, variables = assert_imports(tf, function, X, variables=[weights, total])
    assert primitives(apply, variables, normal(300, 3)).count("scan") == 1


def test_nested_loops(tf):
    def function(x):
        return tf.map_fn(lambda row: tf.scan(lambda a, b: tf.sin(a) * b, row, reverse=True), x)

    assert_imports(tf, function, X)


def test_a_loop_whose_shapes_grow_is_unrolled(tf):
    def function(x):
        items, joined = tf.TensorArray(tf.float32, 0, dynamic_size=True), x[:1]
        for i in tf.range(3):
            tf.autograph.experimental.set_loop_options(
                shape_invariants=[(joined, tf.TensorShape([None, 3]))]
            )
            items = items.write(i, tf.reduce_sum(x[: i + 1], 0))
            joined = tf.concat([joined, tf.sin(joined)], 0)
        return items.stack(), joined

    assert_imports(tf, function, X)


@pytest.mark.parametrize("limit", [2, 50])
def test_a_loop_that_ends_by_its_data_has_a_gradient_if_it_is_bounded(tf, limit):
    def doubled(x, limit):
        return tf.while_loop(
            lambda x: tf.norm(x) < 100, lambda x: [2 * x], [x], maximum_iterations=limit
        )

    assert_imports(tf, lambda x: doubled(x, limit), X)
    apply, variables = tfgrads.from_tf(tf.function(doubled), X, None)
    assert_close(jax.jit(apply)(variables, X, None)[0], doubled(X, None))
    with pytest.raises(ValueError, match="Reverse-mode differentiation does not work"):
        jax.jit(jax.grad(lambda x: apply(variables, x, None)[0][0].sum()))(X)


def test_a_loop_of_no_steps(tf):
    assert_imports(tf, lambda x: tf.foldl(tf.multiply, x[:0], x[0]), X)
