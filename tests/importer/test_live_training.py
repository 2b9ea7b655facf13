"""A live model trains as it does in TensorFlow, or says what the user has to choose."""

import functools
import gc
import importlib
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import nnx

import tfgrads
from tests.importer.support import variables_gradient
from tests.support import assert_close, normal
from tfgrads.flax import Imported

X = normal(4, 2)


@pytest.fixture(params=["keras", "tf_keras"])
def keras(request, tf):
    return importlib.import_module(request.param)


def sequential(keras, *layers):
    return keras.Sequential([keras.Input((2,)), *layers])


def half_frozen(keras):
    head = keras.layers.Dense(
        1, kernel_initializer="ones", kernel_constraint="unit_norm", name="head"
    )
    model = sequential(keras, keras.layers.Dense(2, name="base"), head)
    model.layers[0].trainable = False
    return model


def held_by_an_object(tf, model):
    class Server(tf.Module):
        @tf.function
        def serve(self, x):
            return self.parts["models"][0](x)

    server = Server()
    server.parts = {"models": [model]}
    held_by_an_object.kept = server  # A tf.function does not keep its object alive.
    return server.serve


WRAPPERS = {
    "function": lambda tf, model: tf.function(model),
    "lambda": lambda tf, model: lambda x: 2 * model(x),
    "nested": lambda tf, model: (lambda f: lambda x: f(x))(tf.function(lambda x: model(x))),
    "partial": lambda tf, model: functools.partial(lambda m, x: m(x), model),
    "global": lambda tf, model: eval("lambda x: MODEL(x)", {"MODEL": model}),
    "method": held_by_an_object,
}


@pytest.mark.parametrize("wrapper", WRAPPERS)
def test_a_model_within_a_function_keeps_its_frozen_layers_and_constraints(tf, keras, wrapper):
    apply, variables = tfgrads.from_tf(WRAPPERS[wrapper](tf, half_frozen(keras)), X)
    bias, kernel = sorted(variables["trainable"])
    assert "head" in bias and "head" in kernel
    assert_close(apply.constrain(variables)["trainable"][kernel], np.full((2, 1), 0.5**0.5, "f"))
    with pytest.raises(ValueError, match=r"from_tf: .*has constraints.*with_losses=False"):
        variables_gradient(apply, variables, X)


def test_a_function_that_does_not_lead_to_its_model_runs_but_asks_for_the_owner(
    tf, keras, tmp_path, monkeypatch
):
    model = half_frozen(keras)
    model.export(tmp_path, verbose=False) if keras.__name__ == "keras" else model.save(tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    concrete = tf.function(model).get_concrete_function(tf.TensorSpec([None, 2]))
    monkeypatch.delattr(gc, "get_objects")
    for function, owner in ((loaded.signatures["serving_default"], loaded), (concrete, model)):
        apply, variables = tfgrads.from_tf(function)
        args, kwargs = jax.tree.map(lambda _: X, function.structured_input_signature)
        y, new = jax.jit(apply)(variables, *args, **kwargs)
        assert_close(jax.tree.leaves(y), [model(X)])
        for unknown in (variables, new):
            with pytest.raises(ValueError, match=r"whether its layer is frozen.*owner="):
                unknown["trainable"]
        with pytest.raises(ValueError, match="whether its layer is frozen"):
            jax.vjp(jax.tree_util.Partial(apply, **kwargs), variables, *args)
        names = tfgrads.from_tf(function, owner=owner)[1]["trainable"]
        assert ["head" in name for name in names] == [True, True]
    with pytest.raises(ValueError, match="owner does not hold"):
        tfgrads.from_tf(concrete, owner=loaded)


@pytest.mark.parametrize("wrap", [False, True])
def test_training_and_penalties_are_choices_of_their_own(tf, keras, wrap):
    dense = keras.layers.Dense(1, kernel_initializer="ones", kernel_regularizer="l2")
    model = sequential(keras, keras.layers.BatchNormalization(), keras.layers.Dropout(0.5), dense)
    imported = functools.partial(tfgrads.from_tf, tf.function(model) if wrap else model, X)
    apply, variables = imported()
    assert jax.grad(lambda x: apply(variables, x)[0].sum())(X).all()
    with pytest.raises(ValueError, match=r"dropout.*moving averages.*training=True.*with_losses"):
        variables_gradient(apply, variables, X)
    with pytest.raises(ValueError, match=r"penalties.*with_losses=True"):
        variables_gradient(*imported(training=False), X)
    with pytest.raises(ValueError, match="training=True"):
        variables_gradient(*imported(with_losses=False), X)
    apply, variables = imported(training=False, with_losses=True)
    assert_close(apply(variables, X)[0], (model(X), np.float32(0.02)))
    assert variables_gradient(apply, variables, X)


def test_a_model_that_is_the_same_in_training_needs_no_choice(tf, keras):
    model = sequential(
        keras, keras.layers.BatchNormalization(trainable=False), keras.layers.Dense(1)
    )
    assert len(variables_gradient(*tfgrads.from_tf(model, X), X)) == 2


def test_any_function_with_a_training_argument_is_asked(tf):
    w = tf.Variable(2.0)
    function = lambda x, training=False: w * x * (3 if training else 1)
    with pytest.raises(ValueError, match="layers that differ in training"):
        variables_gradient(*tfgrads.from_tf(function, X), X)
    assert_close(
        variables_gradient(*tfgrads.from_tf(function, X, True), X, True), {"Variable": 3 * X.sum()}
    )
    with pytest.raises(ValueError, match="training=True cannot be passed on"):
        tfgrads.from_tf(lambda x: w * x, X, training=True)


def test_a_loaded_keras_model_is_asked(tf, tmp_path):
    keras = importlib.import_module("tf_keras")
    dense = keras.layers.Dense(1, kernel_regularizer="l2")
    sequential(keras, keras.layers.BatchNormalization(), dense).save(tmp_path)
    loaded = tf.saved_model.load(tmp_path)
    with pytest.raises(ValueError, match=r"moving averages.*training=True.*penalties"):
        variables_gradient(*tfgrads.from_tf(loaded, X), X)
    signature = loaded.signatures["serving_default"]
    inputs = dict.fromkeys(signature.structured_input_signature[1], X)
    with pytest.raises(ValueError, match=r"moving averages.*tfgrads.load"):
        variables_gradient(*tfgrads.from_tf(signature, owner=loaded), **inputs)
    pair = tfgrads.from_tf(signature, owner=loaded, training=False, with_losses=False)
    assert variables_gradient(*pair, **inputs)


def test_tensorflow_1_code_keeps_its_updates_and_tells_of_its_penalties(tf):
    v1 = tf.compat.v1

    def model(x):
        mean = v1.get_variable("layer/mean", initializer=0.0, trainable=False)
        v1.add_to_collection("update_ops", mean.assign(tf.reduce_mean(x)))
        return x * v1.get_variable("layer/w", initializer=1.0, regularizer=tf.nn.l2_loss)

    apply, variables = tfgrads.from_tf(v1.wrap_function(model, [tf.TensorSpec([4, 2])]), X)
    assert_close(apply(variables, X)[1]["non_trainable"], {"layer/mean": X.mean()})
    with pytest.raises(ValueError, match="penalties"):
        variables_gradient(apply, variables, X)


@pytest.mark.parametrize(
    "evaluating",
    [
        lambda module: module.eval() or module,
        lambda module: nnx.view(module, deterministic=True),
        lambda module: module.set_attributes(use_running_average=True) or module,
        lambda module: pickle.loads(pickle.dumps(module.eval() or module)),
    ],
)
def test_an_evaluating_module_stops_training(tf, keras, evaluating):
    model = sequential(keras, keras.layers.BatchNormalization(), keras.layers.Dropout(0.5))
    module = evaluating(Imported(*tfgrads.from_tf(model, X, training=True), rngs=nnx.Rngs(0)))
    before = jax.tree.leaves(nnx.state(module, nnx.BatchStat))
    assert_close(nnx.jit(lambda module: module(X))(module), model(X))
    assert_close(jax.tree.leaves(nnx.state(module, nnx.BatchStat)), before)


def test_a_module_with_no_form_for_inference_refuses_to_evaluate(tf, keras):
    model = sequential(keras, keras.layers.BatchNormalization())
    module = Imported(*tfgrads.from_tf(lambda x: model(x, training=True), X))
    module.eval()
    with pytest.raises(ValueError, match=r"Imported: .*evaluate="):
        module(X)
    with pytest.raises(ValueError, match="must agree"):
        nnx.view(module, deterministic=False, use_running_average=True)


def test_keras_seeds_are_not_shared_by_the_examples_of_a_vmap(tf):
    apply, variables = tfgrads.from_tf(tf.keras.layers.Dropout(0.5), jnp.ones(64), training=True)
    masked = lambda x, key=None: apply(variables, x, key=key)[0]
    for run in (masked, jax.jit(masked)):
        assert run(jnp.ones(64)).any()
        with pytest.raises(ValueError, match="Pass key="):
            jax.vmap(run)(jnp.ones((2, 64)))
    first, second = jax.vmap(masked)(jnp.ones((2, 64)), jax.random.split(jax.random.key(0)))
    assert (first != second).any()
