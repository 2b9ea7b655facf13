"""Names, 64-bit values, losses, effects and recomputation."""

import importlib
import warnings

import jax
import numpy as np
import pytest
from jax.experimental import checkify

import tfgrads
from tests.support import assert_close, normal

ONE = np.float32(1)


@pytest.mark.parametrize("training_first", [False, True])
def test_a_name_means_one_variable_in_every_import(tf, training_first):
    w, aux = tf.Variable(2.0), tf.Variable(30.0)
    functions = [lambda x: (aux * x, w * x), lambda x: w * x]
    order = 1 if training_first else -1
    (train, variables), (evaluate, own) = [tfgrads.from_tf(f, ONE) for f in functions[::order]][
        ::order
    ]
    assert evaluate(variables, 10.0) == (20, variables)
    assert own["trainable"].items() <= variables["trainable"].items()
    # The names of format version 1, which each import chose alone.
    assert train({"trainable": {"Variable": 30.0, "Variable_1": 2.0}, "non_trainable": {}}, 1.0)[
        0
    ] == (30, 2)
    assert evaluate({"trainable": {"Variable": 2.0}, "non_trainable": {}}, 10.0)[0] == 20


def test_the_same_variables_in_another_order_keep_their_names(tf):
    w, aux = tf.Variable(2.0), tf.Variable(30.0)
    _, variables = tfgrads.from_tf(lambda x: (aux * x, w * x), ONE)
    with pytest.warns(UserWarning, match="named as in an earlier import"):
        other, _ = tfgrads.from_tf(lambda x: (w * x, aux * x), ONE)
    assert other(variables, 10.0)[0] == (20, 300)


def test_two_models_with_the_same_names_are_joined_and_parted(tf):
    a, b = tf.Variable(2.0), tf.Variable(3.0)
    parts = [tfgrads.from_tf(lambda x, v=v: v * x, ONE)[0] for v in (a, b)]
    _, variables = tfgrads.from_tf(lambda x: a * x + b, ONE)
    assert [apply(variables, 1.0)[0] for apply in parts] == [2, 3]


def test_a_stranger_that_may_be_the_true_variable_is_refused(tf):
    w = tf.Variable(2.0)
    apply, variables = tfgrads.from_tf(lambda x: w * x, ONE)
    with pytest.raises(ValueError, match=r"unknown \['Variable_1'\], which may be the true name"):
        apply(variables | {"non_trainable": {"Variable_1": 5.0}}, 1.0)


def test_evaluation_takes_the_variables_of_training_with_dropout(tf):
    model = tf.keras.Sequential([tf.keras.layers.Dense(2), tf.keras.layers.Dropout(0.5)])
    with warnings.catch_warnings(action="error", category=UserWarning):
        _, variables = tfgrads.from_tf(model, x := normal(2, 3), training=True)
    evaluate, _ = tfgrads.from_tf(model, x, training=False)
    y, new = evaluate(variables, x)
    assert_close((y, new), (model(x), variables))


def test_a_long_variable_that_jit_closes_over_meets_a_long_constant(tf):
    seed = tf.Variable([9, 12], dtype=tf.int64, trainable=False)
    apply, variables = tfgrads.from_tf(lambda x: (seed + 1) % 7, ONE)
    assert jax.jit(lambda x: apply(variables, x)[0])(ONE).tolist() == [3, 6]


def test_constants_keep_the_range_of_float64(tf):
    function = lambda x: x * tf.cast(tf.math.log(tf.cast(0, tf.float64) + 1e-307), tf.float32)
    apply, variables = tfgrads.from_tf(function, ONE)
    assert_close(jax.jit(apply)(variables, ONE)[0], np.float32(np.log(1e-307)))


def test_long_integers_never_wrap_silently(tf):
    big, i = tf.Variable(5 * 10**9, dtype=tf.int64, name="big"), np.int32([0, 7, 4])
    least = lambda i: tf.reduce_min(tf.where(i > 0, tf.cast(i, tf.int64), tf.int64.max))
    hashed = lambda i: tf.cast(i, tf.int64) * 1000003 % 97
    call = lambda f, x: (pair := tfgrads.from_tf(f, x))[0](pair[1], x)[0]
    with pytest.raises(ValueError, match=r"x64 mode.*node 'SelectV2'"):
        call(least, i)
    with pytest.raises(ValueError, match=r"the variable 'big' must fit in int32 without JAX's x64"):
        call(lambda i: big + 0, i)
    with pytest.raises(ValueError, match=r"the output .* x64 mode"):
        call(lambda i: tf.constant(2**31, tf.int64), i)
    with pytest.warns(UserWarning, match=r"64-bit integers at 'mul' \(Mul\).*x64"):
        call(hashed, np.int32(70000))
    with warnings.catch_warnings(action="error", category=UserWarning):
        assert call(lambda x: hashed(tf.size(x) * 70000), ONE) == 47
        with jax.enable_x64():
            assert call(least, i) == 4 and call(hashed, np.int32(70000)) == 47
            assert call(lambda i: big + 0, i) == 5 * 10**9


@pytest.mark.parametrize("package", ["tf_keras", "keras"])
def test_regularizers_and_constraints(tf, package):
    keras, x = importlib.import_module(package), np.ones((1, 2), np.float32)
    options = {"kernel_regularizer": keras.regularizers.L2(0.5), "kernel_constraint": "non_neg"}
    model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="ones", **options)])
    with pytest.warns(UserWarning, match="with_losses=True"):
        tfgrads.from_tf(model, x)
    apply, variables = tfgrads.from_tf(model, x, with_losses=True)

    def loss(trainable):
        (y, penalty), _ = apply(variables | {"trainable": trainable}, x)
        return ((y - 2) ** 2).mean() + penalty

    value, grads = jax.value_and_grad(loss)(variables["trainable"])
    bias, kernel = sorted(grads)
    assert value == 1 and (grads[kernel] == 1).all()
    variables["trainable"] = {bias: np.float32([-1]), kernel: np.float32([[-1], [3]])}
    assert_close(
        jax.jit(apply.constrain)(variables)["trainable"],
        {bias: np.float32([-1]), kernel: np.float32([[0], [3]])},
    )


@pytest.mark.parametrize("limit", [None, 9])
def test_a_loops_condition_may_write(tf, limit):
    w = tf.Variable(0.0, name="w")
    function = lambda s: tf.while_loop(
        lambda s: w.assign_add(1.0) + s < 5, lambda s: [s + 1], [s], maximum_iterations=limit
    )[0]
    apply, variables = tfgrads.from_tf(function, ONE)
    for run in (apply, jax.jit(apply)):
        assert run(variables, 0.25) == (2.25, {"trainable": {"w": 3}, "non_trainable": {}})


def test_a_variable_that_jit_closes_over_may_end_a_loop(tf):
    count = tf.Variable(0, trainable=False)

    def step(x):
        count.assign_add(1)
        return [2 * x]

    function = lambda x: tf.while_loop(lambda _: count < 3, step, [x], maximum_iterations=9)[0]
    apply, variables = tfgrads.from_tf(function, ONE)
    assert jax.jit(lambda x: apply(variables, x)[0])(ONE) == 8


def test_a_check_that_is_only_a_control_dependency_is_made(tf):
    def function(x):
        with tf.control_dependencies([tf.debugging.check_numerics(1 / x, "no zero")]):
            return x + 1

    apply, variables = tfgrads.from_tf(function, ONE)
    with pytest.raises(ValueError, match="no zero"):
        apply(variables, 0.0)
    assert "no zero" in checkify.checkify(jax.jit(apply))(variables, 0.0)[0].get()


@pytest.mark.parametrize("kind", ["plain", "nested", "keras"])
def test_recomputation_draws_the_same_numbers(tf, kind):
    layer, x = tf.keras.layers.Dropout(0.5), np.ones(64, np.float32)
    dropout = {
        "plain": lambda x: tf.nn.dropout(x, 0.5),
        "nested": tf.function(lambda x: tf.nn.dropout(x, 0.5)),
        "keras": lambda x: layer(x, training=True),
    }[kind]
    block = tf.recompute_grad(lambda x: dropout(x + tf.random.normal([64]) * 1e-30))
    apply, variables = tfgrads.from_tf(lambda x: block(block(x)), x)
    f = lambda x: apply(variables, x, key=jax.random.key(0))[0]
    y, grad = jax.jit(lambda x: (f(x), jax.grad(lambda x: f(x).sum())(x)))(x)
    assert 0 < np.mean(y > 1) < 0.5
    assert_close(grad, y)


def test_noise_that_a_gradient_adds_is_its_own(tf):
    @tf.custom_gradient
    def noisy(x):
        return x + tf.random.uniform([8]), lambda grad: grad + tf.random.uniform([8])

    apply, variables = tfgrads.from_tf(noisy, x := np.ones(8, np.float32))
    y, pullback = jax.vjp(lambda x: apply(variables, x, key=jax.random.key(0))[0], x)
    assert (pullback(x)[0] != y).all()
