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


def scans(apply, variables, *args):
    equations = jax.make_jaxpr(apply)(variables, *args).eqns
    return [e.params["length"] for e in equations if e.primitive.name == "scan"]


@pytest.mark.parametrize("spelling", ["&", "and", "reversed", "break"])
def test_a_counter_bounds_a_loop_that_data_may_end_sooner(tf, spelling):
    def function(y):
        i = tf.constant(0)
        if spelling == "&":
            while (i < 6) & (y < 10):
                i, y = i + 1, y * y
        elif spelling == "and":
            while i < 6 and y < 10:
                i, y = i + 1, y * y
        elif spelling == "reversed":
            while y < 10 and i <= 5:
                i, y = i + 1, y * y
        else:
            for _ in tf.range(6):
                y = y * y
                if y >= 10:
                    break
        return y

    apply, variables = tfgrads.from_tf(function, np.float32(2))
    assert scans(apply, variables, 2.0) == [6]
    assert jax.jit(jax.value_and_grad(lambda y: apply(variables, y)[0]))(2.0) == (16, 32)


@pytest.mark.parametrize(
    "start, test, step, steps",
    [
        (0, lambda i: i < 10**9, lambda i: i + 1, 10**9),  # Too many to count one by one.
        (10, lambda i: i >= -2, lambda i: i - 3, 5),
        (0, lambda i: 2 * i + 1 < 8, lambda i: 1 + i, 4),
        (1, lambda i: i < 100, lambda i: i * 2, 7),
        (0.0, lambda i: i < 1.0, lambda i: i + 0.25, 4),
    ],
)
def test_steps_are_counted(tf, start, test, step, steps):
    function = lambda x: tf.while_loop(
        lambda i, _: test(i), lambda i, x: (step(i), x + 1), (start, x)
    )
    assert scans(*tfgrads.from_tf(function, X), X) == [steps]


def test_a_huge_bound_means_none(tf):
    def root(x):
        test, step = lambda y: tf.abs(y * y - x) > 1e-5, lambda y: [(y + x / y) / 2]
        return tf.while_loop(test, step, [x], maximum_iterations=2**31 - 1)[0]

    apply, variables = tfgrads.from_tf(root, np.float32(4))
    f = lambda x: apply(variables, x)[0]
    assert_close(
        [jax.jit(f)(4.0), jax.grad(f)(4.0), jax.jit(jax.jacfwd(f))(4.0)],
        [*np.float32([2, 0.25, 0.25])],
    )
    with pytest.raises(ValueError, match="maximum_iterations of at most 1048576"):
        jax.jit(jax.grad(f))(4.0)


@pytest.mark.parametrize("appends", [False, True])
def test_an_array_grows_in_a_loop_that_data_end(tf, appends):
    def doubled(x):
        def step(i, x, items):
            return i + 1, 2 * x, items.write(items.size() if appends else i, x)

        start = 0, x, tf.TensorArray(tf.float32, 0, dynamic_size=True)
        return tf.while_loop(lambda i, x, _: x < 10, step, start, maximum_iterations=8)[2].stack()

    def reduced(x):
        y = doubled(x)
        return tf.reduce_sum(y), tf.reduce_mean(y), tf.reduce_min(y), tf.reduce_prod(y), tf.size(y)

    apply, variables = tfgrads.from_tf(reduced, np.float32(1))
    assert jax.jit(apply)(variables, 1.5)[0] == (10.5, 3.5, 1.5, 27, 3)
    assert jax.jit(jax.grad(lambda x: apply(variables, x)[0][0]))(1.5) == 7
    apply, variables = tfgrads.from_tf(doubled, np.float32(1))
    assert apply(variables, 1.5)[0].tolist() == [1.5, 3, 6]
    with pytest.raises(ValueError, match="the length of a stacked TensorArray depends on data"):
        jax.jit(apply)(variables, 1.5)


def test_a_counted_loop_that_fills_a_growing_array_is_a_scan(tf):
    def function(x):
        items = tf.TensorArray(tf.float32, 0, dynamic_size=True)
        for i in tf.range(tf.shape(x)[0]):
            items = items.write(i, tf.sin(x[i]))
        return items.stack()

    assert scans(*assert_imports(tf, function, X), normal(300, 3)) == [300]


def test_a_list_that_only_one_branch_writes(tf):
    def function(x):
        items = tf.TensorArray(tf.float32, 5, element_shape=[3])
        for i in tf.range(5):
            if x[i, 0] > 0:
                items = items.write(i, x[i] * 2)
        return items.stack()

    apply, variables = tfgrads.from_tf(function, X)
    assert_close(jax.jit(apply)(variables, X)[0], np.where(X[:, :1] > 0, 2 * X, 0))


def test_shapes_that_depend_on_data_work_eagerly(tf):
    def function(x):
        step = lambda i, x: (i + 1, 2 * x[x > 1])
        shapes = tf.TensorShape([]), tf.TensorShape([None])
        return tf.while_loop(lambda i, _: i < 2, step, (0, x), shapes)[1]

    apply, variables = tfgrads.from_tf(function, x := np.float32([3, 0, 2]))
    assert jax.grad(lambda x: apply(variables, x)[0].sum())(x).tolist() == [4, 0, 4]
