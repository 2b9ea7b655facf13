"""Gradients that a graph replaces are kept, or differentiating fails."""

import jax
import numpy as np
import pytest

import tfgrads
from tests.importer.support import assert_imports
from tests.support import assert_close, normal

X = normal(4, 3)


def overriding(tf, **names):
    return tf.compat.v1.get_default_graph().gradient_override_map(names)


def test_overrides_that_read_the_op_or_name_a_built_in_gradient(tf):
    @tf.RegisterGradient("GuidedReluForImport")
    def _(op, grad):
        return tf.where((grad > 0) & (op.outputs[0] > 0), grad, tf.zeros_like(op.inputs[0]))

    def function(x):
        with overriding(tf, Relu="GuidedReluForImport", Round="Identity", Mul="Add"):
            return tf.nn.relu(x), tf.round(3.0 + x), x[0] * x

    assert_imports(tf, function, X)


def test_a_reversal_whose_strength_is_a_variable_times_an_argument(tf):
    strength = tf.Variable(0.5, trainable=False, name="strength")

    def function(x, factor):
        name = f"FlipForImport{id(x)}"
        tf.RegisterGradient(name)(lambda op, grad: [-grad * strength * factor])
        with overriding(tf, Identity=name):
            return tf.identity(x)

    apply, variables = assert_imports(tf, function, X, np.float32(3), variables=[strength])
    variables["non_trainable"]["strength"] = np.float32(2)
    f = lambda x: apply(variables, x, 3.0)[0]
    assert (jax.grad(lambda x: f(x).sum())(X) == -6).all()
    assert_close(jax.jvp(f, (X,), (X,))[1], -6 * X)


def test_custom_gradients_with_intermediates_variables_and_several_results(tf):
    weights = tf.Variable(normal(3, 3), name="weights")

    @tf.custom_gradient
    def layer(x, y):
        hidden = tf.exp(x @ weights)

        def gradient(first, second, _, variables):
            return (first * hidden + 7 * second, None), [tf.transpose(x) @ first]

        return (hidden + y, x * y, tf.argmax(x, 1)), gradient

    assert_imports(tf, layer, X, X + 1, variables=[weights])


def test_a_custom_gradient_is_differentiated_in_turn(tf):
    @tf.custom_gradient
    def function(x):
        square = x * x
        return tf.sin(x), lambda grad: grad * square * x

    apply, variables = tfgrads.from_tf(tf.function(function), np.float32(2))
    assert jax.jit(jax.grad(jax.grad(lambda x: apply(variables, x)[0])))(2.0) == 12


def test_custom_gradients_inside_calls_loops_and_branches(tf):
    @tf.custom_gradient
    def clipped(x):
        x = tf.identity(x)  # TensorFlow fails if a branch's gradient reads an outer tensor.
        return x * 1.5, lambda grad: tf.clip_by_value(grad * x, -0.5, 0.5)

    def function(x):
        looped = tf.scan(lambda total, row: clipped(total) + row, x)
        return tf.function(clipped)(x), looped, tf.cond(x[0, 0] < 9, lambda: clipped(x), lambda: x)

    assert_imports(tf, function, X)


def test_tensorflows_own_users_of_custom_gradients(tf):
    weights = tf.Variable(normal(3, 3), name="weights")
    block = tf.recompute_grad(lambda x: tf.tanh(x @ weights))

    def function(x):
        return (
            tf.nn.silu(block(block(x))),
            tf.grad_pass_through(tf.round)(x),
            x * tf.stop_gradient(x),
        )

    apply, variables = assert_imports(tf, function, X, variables=[weights])
    slope = jax.grad(lambda x: apply(variables, x)[0][0].sum())
    with pytest.raises(LookupError, match="recompute_grad"):  # As in TensorFlow's graphs.
        jax.jit(jax.grad(lambda x: slope(x).sum()))(X)


def test_a_gradient_that_only_tfgrads_has_registered(tf):
    def function(x):
        with overriding(tf, Tanh="OnlyOursForImport"):
            return tf.tanh(x)

    tfgrads.RegisterGradient("OnlyOursForImport")(lambda op, grad: 5 * grad)
    apply, variables = tfgrads.from_tf(tf.function(function), np.float32(1))
    assert jax.grad(lambda x: apply(variables, x)[0])(1.0) == 5


def test_our_overrides_reach_an_imported_graph(tf):
    apply, variables = tfgrads.from_tf(tf.function(tf.nn.relu), np.float32(1))
    with tfgrads.gradient_override_map({"Relu": tfgrads.rules.pass_through}):
        assert jax.grad(lambda x: apply(variables, x)[0])(-1.0) == 1


def test_a_gradient_that_cannot_be_kept_is_an_error_when_it_is_needed(tf):
    def with_gradient(gradient):
        return tf.function(tf.custom_gradient(lambda x: (x + 1, gradient)))

    def assert_refused(cause, *arguments, **names):
        apply, variables = tfgrads.from_tf(*arguments, **names)
        f = lambda x: apply(variables, x)[0]
        assert_close(f(X), X + 1)
        for derivative in (jax.jacrev(f), jax.jacfwd(f)):
            with pytest.raises(LookupError, match=cause):
                derivative(X)

    assert_refused("EagerPyFunc", with_gradient(lambda g: tf.py_function(abs, [g], tf.float32)), X)
    assert_refused("could not be imported: division by zero", with_gradient(lambda g: 1 / 0), X)
    graph_def = with_gradient(lambda g: -g).get_concrete_function(X).graph.as_graph_def()
    node = next(node for node in graph_def.node if node.op == "IdentityN")
    node.attr["_gradient_op_type"].s = b"CustomGradient-from-another-process"
    assert_refused("holds only its name", graph_def, input_names=["x"], output_names=node.name)


def test_a_gradient_that_reads_a_later_result_does_not_disturb_the_outputs(tf):
    def function(x):
        name = f"LaterForImport{id(x)}"
        tf.RegisterGradient(name)(lambda op, grad: grad * later)
        with overriding(tf, Sin=name):
            later = tf.exp(tf.sin(x))
        return later

    apply, variables = tfgrads.from_tf(function, X)
    assert_close(apply(variables, X)[0], np.exp(np.sin(X)))
    with pytest.raises(LookupError, match="it reads a later result"):
        jax.grad(lambda x: apply(variables, x)[0].sum())(X)


def test_a_gradient_that_calls_itself(tf):
    @tf.custom_gradient
    def doubled(x):
        return 2 * x, lambda grad: doubled(grad)

    apply, variables = tfgrads.from_tf(doubled, np.float32(1))
    assert jax.grad(lambda x: apply(variables, x)[0])(1.0) == 2
    assert jax.grad(jax.grad(lambda x: apply(variables, x)[0] ** 2))(1.0) == 8


def test_defuns_with_each_kind_of_gradient(tf):
    from tensorflow.python.framework.function import Defun

    def defun(name, **gradient):
        return Defun(tf.float32, func_name=name, **gradient)(lambda x: tf.sin(x))

    def function(x):
        stored = Defun(tf.float32, tf.float32, func_name="slope")(lambda x, grad: 5 * x * grad)
        python = lambda op, grad: grad * op.inputs[0] ** 2
        return (
            defun("a")(x) + defun("b", grad_func=stored)(x) + defun("c", python_grad_func=python)(x)
        )

    apply, variables = tfgrads.from_tf(function, X)
    assert_close(jax.grad(lambda x: apply(variables, x)[0].sum())(X), np.cos(X) + 5 * X + X**2)
