"""Cuts within functions and at layers, the cuts that errors advise, and a model's description."""

import re

import jax
import numpy as np
import pytest

import tfgrads
from tests.importer.test_load import stored  # noqa: F401
from tests.support import assert_close, normal
from tfgrads._device_check.report import main

X, TABLE = normal(4, 3), normal(5, 3)


def advised(error):
    return eval("dict({})".format(re.search(r"input_names=\[.*\]", str(error.value))[0]))


@pytest.fixture(scope="module", params=["keras", "tf_keras"])
def layered(tf, request, tmp_path_factory):
    keras, folder = __import__(request.param), str(tmp_path_factory.mktemp("layered"))
    layers, x = keras.layers, keras.Input((3,), name="x")
    y = layers.Dense(4, "tanh", name="dense_1", kernel_regularizer="l2")(x)
    y = layers.BatchNormalization(name="norm")(y)
    y = layers.Dense(4, name="dense", kernel_regularizer="l2")(y)
    shared = layers.Dense(4, name="shared")
    model = keras.Model(x, shared(shared(layers.BatchNormalization(name="late")(y))))
    model.export(folder) if request.param == "keras" else model.save(folder)
    return folder, model, lambda name: keras.Model(x, model.get_layer(name).output)


def test_features_and_a_head_by_the_layers_name(layered):
    folder, model, up_to = layered
    apply, variables = tfgrads.load(folder, output_names="dense_1")
    assert_close(jax.jit(apply)(variables, x=X)[0], up_to("dense_1")(X))
    assert sorted(variables["trainable"]) == ["dense_1/bias", "dense_1/kernel"]
    apply, variables = tfgrads.load(folder, input_names="dense")
    assert_close(apply(variables, np.asarray(up_to("dense")(X)))[0], [model(X)])
    with pytest.raises(ValueError, match=r"got 'nrom'. Similar names are \['norm'"):
        tfgrads.load(folder, output_names="nrom")


@pytest.mark.parametrize("layered", ["tf_keras"], indirect=True)
def test_a_cut_trains_with_its_own_averages_and_penalties(layered):
    folder, _, up_to = layered
    apply, variables = tfgrads.load(folder, output_names="norm", training=True, with_losses=True)
    (y, penalty), new = jax.jit(apply)(variables, x=X)
    part = up_to("norm")
    assert_close((y, penalty), (part(X, training=True), sum(part.losses)))
    assert_close(new["non_trainable"], [v.numpy() for v in part.non_trainable_variables])


@pytest.fixture(scope="module")
def with_strings(tf, tmp_path_factory):
    module, folder = tf.Module(), tmp_path_factory.mktemp("strings")
    module.table = tf.Variable(TABLE, name="table")

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string), tf.TensorSpec([])])
    def serve(words, scale):
        ids = tf.identity(tf.strings.to_hash_bucket_fast(words, 5), name="ids")
        scores = tf.nn.softmax(scale * tf.gather(module.table, ids))
        return {"scores": scores, "label": tf.gather(["a", "b", "c"], tf.argmax(scores, 1))}

    tf.saved_model.save(module, str(folder), serve)
    return folder


def test_the_error_for_strings_gives_a_cut_that_works(with_strings):
    with pytest.raises(NotImplementedError, match="This cut leaves them out") as error:
        tfgrads.load(with_strings)
    apply, variables = tfgrads.load(with_strings, **advised(error))
    given = [np.int32([4, 0]) if spec.dtype.kind == "i" else 2.0 for spec in apply.inputs.values()]
    assert_close(jax.jit(apply)(variables, *given)[0][0], jax.nn.softmax(2 * TABLE[[4, 0]]))


def test_a_cut_after_the_strings(with_strings):
    ids, scores = "StatefulPartitionedCall/ids", "StatefulPartitionedCall/Softmax"
    with pytest.raises(ValueError, match=r"also computed from \['serving_default_scale:0'\]"):
        tfgrads.load(with_strings, input_names=ids, output_names=scores)
    apply, variables = tfgrads.load(
        with_strings, input_names=[ids, "serving_default_scale"], output_names={"p": scores}
    )
    assert_close(apply(variables, [1], 1.0)[0]["p"], jax.nn.softmax(TABLE[1:2]))


def test_the_error_under_jit_gives_a_cut_that_works(tf, tmp_path):
    module = tf.Module()
    module.w = tf.Variable(normal(3, 4))

    @tf.function(input_signature=[tf.TensorSpec([None, 3])])
    def detect(x):
        boxes = tf.sigmoid(x @ module.w)
        return tf.gather(boxes, tf.image.non_max_suppression(boxes, boxes[:, 0], 3))

    tf.saved_model.save(module, str(tmp_path), detect)
    apply, variables = tfgrads.load(tmp_path)
    with pytest.raises((TypeError, ValueError), match="This cut for load") as error:
        jax.jit(apply)(variables, X)
    apply, variables = tfgrads.load(tmp_path, **advised(error))
    assert_close(jax.jit(apply)(variables, X)[0][0], jax.nn.sigmoid(X @ normal(3, 4)))


def test_a_description(with_strings, stored, tmp_path, capsys):  # noqa: F811
    for path, parts in {
        with_strings: ["input 'words': string", "This cut", "'table': float32[5, 3], trainable"],
        stored / "checkpoint": ["Likely outputs: ['y'", "'dense/w/Adam': float32[3, 2]"],
        stored / "frozen.pb": ["a frozen graph", "Likely inputs: ["],
    }.items():
        assert main([str(path)]) == 0
        text = capsys.readouterr().out
        assert [part for part in parts if part not in text] == [], text
    assert main([str(tmp_path)]) == 1
    assert "holds no SavedModel" in capsys.readouterr().err
