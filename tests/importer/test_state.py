"""Names, losses, effects and recomputation."""

import importlib
import warnings

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.experimental import checkify

import tfgrads
from tests.compiling import compiled_when_warm
from tests.importer.stored import session, variable
from tests.importer.support import variables_gradient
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
    assert own["trainable"] == {"Variable": 2}
    assert variables["trainable"] == {"Variable": 30, "Variable_1": 2}
    if not training_first:  # In format 2, `w` kept the name that the first import gave it.
        stored = {"trainable": {"Variable": 2.0, "Variable_2": 30.0}, "non_trainable": {}}
        assert train(stored, 1.0) == ((30, 2), stored)
    # The names of format version 1, which each import chose alone.
    assert train({"trainable": {"Variable": 30.0, "Variable_1": 2.0}, "non_trainable": {}}, 1.0)[
        0
    ] == (30, 2)
    assert evaluate({"trainable": {"Variable": 2.0}, "non_trainable": {}}, 10.0)[0] == 20


def test_one_name_for_two_variables_is_refused(tf):
    w, aux = tf.Variable(2.0), tf.Variable(30.0)
    tfgrads.from_tf(lambda x: (aux * x, w * x), ONE)
    with pytest.raises(ValueError, match=r"same variables in another order.*unique names"):
        tfgrads.from_tf(lambda x: (w * x, aux * x), ONE)


@pytest.mark.parametrize("nested", [False, True])
def test_variables_of_one_name_are_numbered_in_the_order_of_first_use(tf, nested):
    held, order = [tf.Variable(float(i), name="w") for i in range(12)], [*range(5, 12), *range(5)]
    function = lambda x: [held[i] * x for i in order]
    _, variables = tfgrads.from_tf(tf.function(function) if nested else function, ONE)
    assert [variables["trainable"]["w" + f"_{i}" * bool(i)] for i in range(12)] == order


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


@pytest.mark.parametrize("package", ["tf_keras", "keras"])
def test_regularizers_and_constraints(tf, package):
    keras, x = importlib.import_module(package), np.ones((1, 2), np.float32)
    options = {"kernel_regularizer": keras.regularizers.L2(0.5), "kernel_constraint": "non_neg"}
    model = keras.Sequential([keras.layers.Dense(1, kernel_initializer="ones", **options)])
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


@pytest.mark.parametrize("within", ["nothing", "loop", "unbounded loop", "branch"])
def test_an_assertion_raises_eagerly_and_is_seen_by_checkify(tf, within):
    def checked(x):
        tf.debugging.assert_positive(x, "is {x} positive?")
        return x - 1

    function = {
        "nothing": lambda x: checked(x - 2),
        "loop": lambda x: tf.while_loop(
            lambda _: True, lambda x: [checked(x)], [x], maximum_iterations=3
        )[0],
        "unbounded loop": lambda x: tf.while_loop(lambda x: x > -0.25, lambda x: [checked(x)], [x])[
            0
        ],
        "branch": lambda x: tf.cond(x < 2.25, lambda: checked(-x), lambda: x),
    }[within]
    apply, variables = tfgrads.from_tf(function, ONE)
    with pytest.raises(ValueError, match=r"apply: an assertion .* is \{x\} positive"):
        apply(variables, jnp.float32(2))
    checking = checkify.checkify(jax.jit(apply))
    assert "is {x} positive" in checking(variables, 2.0)[0].get()
    assert checking(variables, 2.5)[0].get() is None
    assert jax.export.export(jax.jit(lambda x: checking(variables, x)[1]))(ONE).serialize()


def test_a_warm_eager_loop_compiles_nothing(tf):
    layer, x = tf.keras.layers.GRU(2), normal(2, 3, 2)
    apply, variables = tfgrads.from_tf(layer, x)
    calls = [lambda: apply(variables, x), lambda: variables_gradient(apply, variables, x)]
    for call in calls:
        assert compiled_when_warm(call) == []


def test_python_and_numpy_arguments_stay_concrete_under_jit(tf):
    function = lambda x, size, mask: tf.boolean_mask(tf.tile(x, size), mask)
    mask = np.arange(6000) % 3 == 0
    apply, variables = tfgrads.from_tf(function, x := normal(3), np.int32([2000]), mask)
    assert_close(jax.jit(lambda x: apply(variables, x, [2000], mask)[0])(x), x[[0] * 2000])


def test_a_loop_over_constants_stays_concrete_under_jit(tf):
    def function(x):
        size = tf.while_loop(lambda i, n: i < 3, lambda i, n: (i + 1, 2 * n), (0, tf.size(x)))[1]
        return tf.fill([size], x[0])

    apply, variables = tfgrads.from_tf(function, tf.TensorSpec([None]))
    assert jax.jit(apply)(variables, normal(2))[0].shape == (16,)


def test_advice_names_only_what_the_user_can_pass(tf):
    apply, variables = tfgrads.from_tf(lambda x, n: tf.tile(x, n), x := normal(3), np.int32([2]))
    with pytest.raises(TypeError, match="values that jit closes over") as caught:
        jax.jit(apply)(variables, x, np.int32([2]))
    assert "static" not in str(caught.value)
    with pytest.raises(NotImplementedError, match=r"AsString \(JAX has no strings\),"):
        tfgrads.from_tf(lambda x: tf.strings.length(tf.as_string(x)), x)


def test_the_padding_of_a_greedy_decoder_is_not_taken_for_labels(tf):
    logits = np.eye(3, dtype=np.float32)[np.array([[0, 2], [0, 2], [2, 1], [0, 2]])]
    decoded = lambda x: tf.nn.ctc_greedy_decoder(x, [4, 4])
    apply, variables = tfgrads.from_tf(lambda x: decoded(x)[0][0].values + 1, logits)
    assert apply(variables, logits)[0].tolist() == [1, 1, 2]
    with pytest.raises(ValueError, match="CTCGreedyDecoder"):
        jax.jit(apply)(variables, logits)
    apply, variables = tfgrads.from_tf(lambda x: decoded(x)[1], logits)
    assert_close(jax.jit(apply)(variables, logits)[0], decoded(logits)[1])


def test_a_frozen_graph_may_hold_an_assignment_that_it_does_not_run(tf):
    v1 = tf.compat.v1
    with session(tf) as opened:
        x, mean = v1.placeholder(tf.float32, [], "x"), variable(tf, "mean", 1.0)
        training = v1.placeholder(tf.bool, [], "training")
        tf.identity(tf.cond(training, lambda: x - v1.assign(mean, x), lambda: x - mean), "y")
        opened.run(mean.initializer)
        frozen = v1.graph_util.convert_variables_to_constants(opened, opened.graph_def, ["y"])
    apply, variables = tfgrads.from_tf(frozen, input_names=["x", "training"], output_names="y")
    assert jax.jit(apply)(variables, 3.0, False)[0] == 2
    with pytest.raises(ValueError, match="frozen into a constant"):
        apply(variables, 3.0, True)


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
