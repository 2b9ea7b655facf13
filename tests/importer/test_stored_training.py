"""A stored model trains as it did in TensorFlow, or says what the user has to choose."""

import pickle

import jax
import numpy as np
import pytest
from flax import nnx

import tfgrads
from tests.importer.stored import session, variable, write_graph
from tests.importer.support import variables_gradient
from tests.support import assert_close, normal

X, Z = normal(6, 3), normal(6, 2, seed=1)


def by_name(weights):
    return {w.name.removesuffix(":0"): w.numpy() for w in weights}


def merged(variables):
    return variables["trainable"] | variables["non_trainable"]


@pytest.fixture(scope="module")
def keras(tf):
    import tf_keras

    tf_keras.utils.set_random_seed(0)
    return tf_keras


def functional(keras):
    layers, limit = keras.layers, keras.constraints
    x, z = keras.Input((3,), name="x"), keras.Input((2,), name="a")
    y = layers.Dense(
        4, kernel_regularizer="l2", kernel_constraint=limit.MaxNorm(0.5), use_bias=False, name="in"
    )(x)
    y = layers.BatchNormalization(momentum=0.5, gamma_constraint=limit.UnitNorm(), name="norm")(y)
    y = layers.Dense(2, activity_regularizer="l1", kernel_constraint="non_neg", name="y")(y) + z
    shared = layers.Dense(1, kernel_constraint=limit.MinMaxNorm(2, 3, 0.5, [0, 1]), name="b")
    return keras.Model([x, z], [layers.Dense(3, name="c")(y), shared(y), shared(z)])


@pytest.fixture(scope="module")
def stored(keras, tmp_path_factory):
    model, folder = functional(keras), tmp_path_factory.mktemp("keras")
    model.save(folder)
    return model, folder


@pytest.mark.parametrize("training", [False, True])
def test_a_keras_step_has_keras_outputs_penalties_gradients_and_averages(tf, stored, training):
    model, folder = stored
    before = model.get_weights()
    with tf.GradientTape() as tape:
        ys = model([X, Z], training=training)
        penalty = tf.add_n(model.losses)
        total = penalty + sum(tf.reduce_sum(y**2) for y in ys)
    names = by_name(model.trainable_weights)
    grads = dict(zip(names, tape.gradient(total, model.trainable_weights)))
    moved = by_name(model.weights)
    model.set_weights(before)

    apply, variables = tfgrads.load(folder, training=training, with_losses=True)
    outputs, new = jax.jit(apply)(variables, x=X, a=Z)
    assert_close(outputs, (dict(zip(model.output_names, ys)), penalty))

    def loss(trainable):
        (ys, penalty), _ = apply(variables | {"trainable": trainable}, x=X, a=Z)
        return penalty + sum((y**2).sum() for y in ys.values())

    assert_close((merged(new), jax.jit(jax.grad(loss))(variables["trainable"])), (moved, grads))


def test_stored_constraints_are_keras(stored):
    model, folder = stored
    apply, variables = tfgrads.load(folder)
    want = {w.name[:-2]: (w.constraint or np.asarray)(w) for w in model.weights}
    assert_close(merged(jax.jit(apply.constrain)(variables)), want)


@pytest.mark.parametrize(
    "chosen, asked, not_asked",
    [
        ({}, "moving averages.*training=True.*penalties and constraints.*with_losses", "dropout"),
        ({"training": False}, "penalties and constraints.*with_losses=True.*constrain", "training"),
        ({"with_losses": False}, "moving averages.*training=True.*training=False", "with_losses"),
    ],
)
def test_each_keyword_is_a_choice_of_its_own(stored, chosen, asked, not_asked):
    apply, variables = tfgrads.load(stored[1], **chosen)
    total = lambda variables, x: apply(variables, x=x, a=Z)[0]["c"].sum()
    for run in (total, jax.jit(total), jax.checkpoint(total), tfgrads.accelerate(total)):
        assert jax.grad(run, 1)(variables, X).any()
        with pytest.raises(ValueError, match=f"load: .*{asked}") as caught:
            jax.grad(run)(variables, X)
        assert not_asked not in str(caught.value)
    with pytest.raises(ValueError, match=asked):
        jax.jvp(lambda variables: total(variables, X), (variables,), (variables,))


def test_a_loaded_module_evaluates_and_is_pickled(stored):
    model, folder = stored
    pair = tfgrads.load(folder, training=True, with_losses=False)
    data = pickle.dumps(tfgrads.flax.Imported(*pair))
    assert b"_importer" not in data
    module = pickle.loads(data)
    want = dict(zip(model.output_names, model([X, Z])))
    assert_close(nnx.view(module, use_running_average=True)(x=X, a=Z), want)
    module.eval()
    assert_close(module(x=X, a=Z), want)
    assert not module.statistics["norm/moving_mean"][...].any()
    module.train()
    module(x=X, a=Z)
    assert module.statistics["norm/moving_mean"][...].all()


def test_apply_describes_itself(stored):
    apply, _ = tfgrads.load(stored[1], training=True, with_losses=True)
    assert isinstance(apply, tfgrads.ImportedFunction)
    assert (apply.inputs["x"].shape, apply.outputs["c"].dtype) == ((None, 3), np.float32)
    assert repr(apply) == (
        "<ImportedFunction (a: float32[None, 2], x: float32[None, 3]) -> (b: float32[None, 1], "
        "b_1: float32[None, 1], c: float32[None, 3], penalty: float32[]), variables=11, "
        "training=True>"
    )


def test_a_subclassed_model_drops_units_and_keeps_its_keys(tf, keras, tmp_path):
    class Model(keras.Model):
        def __init__(self):
            super().__init__()
            self.dense = keras.layers.Dense(50, kernel_constraint=lambda w: w / 2)
            self.dropout = keras.layers.Dropout(0.5)

        def call(self, x, training=None):
            y = self.dense(x)
            return {"z": [y, -y], "dropped": self.dropout(y, training)}

    (model := Model())(X)
    tf.saved_model.save(model, tmp_path)
    with pytest.raises(ValueError, match="dropout"):
        variables_gradient(*tfgrads.load(tmp_path), X)
    apply, variables = tfgrads.load(tmp_path, training=True)
    ys, y = apply(variables, X, key=jax.random.key(0))[0], model(X)["dropped"].numpy()
    is_kept = ys["dropped"] != 0
    assert 0.3 < is_kept.mean() < 0.7
    assert_close(ys, {"z_1": y, "z_2": -y, "dropped": 2 * y * is_kept})


def test_penalties_and_constraints_deep_within_a_model_count_once(keras, tmp_path):
    layers = keras.layers
    cell = layers.SimpleRNN(2, kernel_regularizer="l2", recurrent_constraint="non_neg", unroll=True)
    inner = keras.Sequential([layers.Dense(2, kernel_regularizer="l1", name="shared")])
    model = keras.Sequential([keras.Input((2, 3)), cell, inner, keras.Sequential([inner])])
    model.save(tmp_path)
    apply, variables = tfgrads.load(tmp_path, with_losses=True)
    assert len(model.losses) == 2
    assert_close(apply(variables, normal(1, 2, 3))[0][1], sum(model.losses))
    name = cell.cell.recurrent_kernel.name[:-2]
    variables["trainable"][name] = -np.ones((2, 2), np.float32)
    assert not apply.constrain(variables)["trainable"][name].any()


def test_a_constraint_in_python_is_refused(keras, tmp_path):
    class Half(keras.constraints.Constraint):
        def __call__(self, w):
            return w / 2

    dense = keras.layers.Dense(1, kernel_constraint=Half())
    keras.Sequential([keras.Input((3,)), dense]).save(tmp_path)
    apply, variables = tfgrads.load(tmp_path, training=True, with_losses=True)
    assert apply(variables, X)[0][1] == 0
    with pytest.raises(NotImplementedError, match="constraint 'Half', which is Python code"):
        apply.constrain(variables)


def test_a_signature_of_the_users_own_is_not_trained_for_inference(tf, keras, tmp_path):
    dense = keras.layers.Dense(1, kernel_initializer="ones", kernel_regularizer="l2")
    module = tf.Module()
    module.model = keras.Sequential([keras.Input((3,)), keras.layers.Dropout(0.5), dense])
    serve = tf.function(lambda x: module.model(2 * x), input_signature=[tf.TensorSpec([None, 3])])
    tf.saved_model.save(module, tmp_path, serve)
    with pytest.raises(ValueError, match=r"dropout.*not the one that Keras writes.*penalties"):
        variables_gradient(*tfgrads.load(tmp_path), X)
    with pytest.raises(ValueError, match=r"training=True is not possible.*from_tf"):
        tfgrads.load(tmp_path, training=True)
    apply, variables = tfgrads.load(tmp_path, training=False, with_losses=True)
    assert_close(apply(variables, X)[0][1], np.float32(0.03))


@pytest.mark.parametrize(
    "layer, part", [("Dropout", "dropout"), ("BatchNormalization", "averages")]
)
@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_an_export_holds_no_training_and_says_so(tf, keras, tmp_path, package, layer, part):
    library, options = (tf.keras, {"verbose": False}) if package == "keras" else (keras, {})
    layer = getattr(library.layers, layer)(*[0.5] * (layer == "Dropout"))
    model = library.Sequential([library.Input((3,)), library.layers.Dense(2), layer])
    model.export(str(tmp_path), **options)
    with pytest.raises(ValueError, match=f"{part}.*only a graph for inference.*from_tf"):
        variables_gradient(*tfgrads.load(tmp_path), X)
    for keyword in ("training", "with_losses"):
        with pytest.raises(ValueError, match=f"{keyword}=True is not possible.*from_tf"):
            tfgrads.load(tmp_path, **{keyword: True})
    assert variables_gradient(*tfgrads.load(tmp_path, training=False), X)


def tensorflow_1_model(tf, switch):
    from tf_keras.src.legacy_tf_layers import core, normalization

    v1 = tf.compat.v1
    x, training = v1.placeholder(tf.float32, [None, 3], "x"), switch(v1)
    y = core.dense(x, 2, kernel_regularizer=tf.nn.l2_loss, name="dense")
    y = normalization.batch_normalization(y, momentum=0.5, training=training, name="norm")
    other = v1.placeholder(tf.float32, [None, 3], "other")  # A tower that the outputs do not need.
    other = core.dense(other, 2, kernel_regularizer=tf.nn.l2_loss, name="other")
    normalization.batch_normalization(other, training=training, name="other_norm")
    return x, training, tf.square(y, "y")


@pytest.mark.parametrize("v1_control_flow", [True, False])
@pytest.mark.parametrize("name", ["is_training", "mode"])
def test_a_checkpoint_runs_its_updates_and_penalties(tf, keras, tmp_path, name, v1_control_flow):
    v1 = tf.compat.v1
    with session(tf, v1_control_flow) as opened:
        switch = lambda v1: v1.placeholder_with_default(False, [], name)
        x, training, y = tensorflow_1_model(tf, switch)
        opened.run(v1.global_variables_initializer())
        v1.train.Saver().save(opened, str(tmp_path / "model"))
        inference, penalty = opened.run([y, v1.losses.get_regularization_loss("dense")], {x: X})
        want, _ = opened.run([y, v1.get_collection("update_ops", "norm")], {x: X, training: True})
        ours = [v for v in v1.global_variables() if "other" not in v.name]
        moved = opened.run({v.op.name: v for v in ours})

    load = lambda inputs=("x",), **options: tfgrads.load(
        tmp_path, input_names=inputs, output_names="y", **options
    )
    with pytest.raises(ValueError, match=f"'{name}'.*UPDATE_OPS.*penalties"):
        variables_gradient(*load(), X)
    apply, variables = load(training=False, with_losses=True)
    assert_close(apply(variables, X), ((inference, penalty), variables))
    fed = []
    if name == "mode":
        with pytest.raises(ValueError, match=r"what \['mode'\] should be.*input_names"):
            load(training=True)
        fed = [True]
    apply, variables = load(["x", name][: 1 + len(fed)], training=True, with_losses=True)
    outputs, new = jax.jit(apply)(variables, X, *fed)
    assert_close((outputs, merged(new)), ((want, penalty), moved))


def test_a_frozen_graph_does_not_train_its_batch_norm_unasked(tf, keras, tmp_path):
    v1 = tf.compat.v1
    with session(tf) as opened:
        tensorflow_1_model(tf, lambda v1: False)
        opened.run(v1.global_variables_initializer())
        frozen = v1.graph_util.convert_variables_to_constants(opened, opened.graph_def, ["y"])
    path, names = write_graph(frozen, tmp_path / "y.pb"), {"input_names": "x", "output_names": "y"}
    with pytest.raises(ValueError, match=r"moving averages.*load a checkpoint"):
        variables_gradient(*tfgrads.load(path, **names, trainable=True), X)
    with pytest.raises(ValueError, match="training=True is not possible"):
        tfgrads.load(path, **names, training=True)
    assert variables_gradient(*tfgrads.load(path, **names, trainable="dense/*", training=False), X)


def with_main_op(tf, folder, step):
    v1 = tf.compat.v1
    with session(tf) as opened:
        x, w = v1.placeholder(tf.float32, []), variable(tf, "w", 1.0, use_resource=True)
        local = v1.Variable(tf.ones([1000]) * 2, name="local", collections=["local_variables"])
        y = x * w + local[0]
        signature = {"serving_default": v1.saved_model.predict_signature_def({"x": x}, {"y": y})}
        main_op = tf.group(step(w), v1.local_variables_initializer(), v1.tables_initializer())
        opened.run(v1.global_variables_initializer())
        builder = v1.saved_model.Builder(str(folder / "model"))
        builder.add_meta_graph_and_variables(opened, ["serve"], signature, main_op=main_op)
        builder.save()
    return tfgrads.load(folder / "model")


def test_a_main_op_is_run_after_restoring(tf, tmp_path):
    step = lambda w: w.assign_add(variable(tf, "average", 3.0) / 2)
    apply, variables = with_main_op(tf, tmp_path, step)
    assert apply(variables, x=10.0)[0] == {"y": 27} and merged(variables).keys() == {"w", "local"}


def test_a_main_op_that_draws_is_refused(tf, tmp_path):
    with pytest.raises(NotImplementedError, match=r"main_op sets .*'w'.*RandomUniform"):
        with_main_op(tf, tmp_path, lambda w: w.assign(tf.random.uniform([])))
