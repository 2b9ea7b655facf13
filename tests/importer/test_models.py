"""Keras models, in both Keras 2 and Keras 3."""

import importlib

import jax
import numpy as np
import pytest

import tfgrads
from tests.importer.support import assert_imports, imported_results, tensorflows_results
from tests.support import assert_close, normal


@pytest.fixture(params=["tf_keras", "keras"])
def keras(request, tf):
    module = importlib.import_module(request.param)
    module.backend.clear_session()
    module.utils.set_random_seed(0)
    yield module
    tf.random.set_seed(None)  # It decides the regions of seeded fractional pools.


def by_name(weights):
    return {w.handle._name.removesuffix(":0"): getattr(w, "_value", w) for w in weights}


def assert_model_imports(tf, model, x, training, tolerance=1e-4, example=None):
    apply, variables = tfgrads.from_tf(model, x if example is None else example, training=training)
    y, new, by_weights, by_x = imported_results(apply, variables, [x])
    function = tf.function(lambda x: model(x, training=training))
    want_y, want_weights, want_x = tensorflows_results(
        tf, function, by_name(model.trainable_weights), [x]
    )
    assert by_weights.keys() == want_weights.keys()
    assert_close((y, by_x), (want_y, want_x), tolerance)
    # A bias before a batch norm has a true gradient of 0, so each is measured against the others.
    floor = np.median([np.abs(grad).max() for grad in want_weights.values()])
    for name, want in want_weights.items():
        allowed = tolerance * max(np.abs(want).max(), floor)
        np.testing.assert_allclose(by_weights[name], want, rtol=0, atol=allowed, err_msg=name)
    # Keras' Normalization layer has weights, but its graph holds them as constants.
    moving = by_name(model.non_trainable_weights)
    moving = {name: v for name, v in moving.items() if not name.startswith("normalization/")}
    assert_close(
        {n: new["non_trainable"][n] for n in moving},
        {n: v.numpy() for n, v in moving.items()},
        tolerance,
    )


@pytest.mark.parametrize("training", [False, True])
def test_a_small_convolutional_network(tf, keras, training):
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((12, 12, 3)),
            layers.Conv2D(8, 3, padding="same", trainable=False),
            layers.BatchNormalization(momentum=0.5),
            layers.ReLU(6.0),
            layers.SeparableConv2D(4, 3, dilation_rate=2, padding="same", activation="swish"),
            layers.MaxPooling2D(),
            layers.Conv2DTranspose(4, 3, 2, activation="gelu"),
            layers.UpSampling2D(interpolation="bilinear"),
            layers.AveragePooling2D(3, padding="same"),
            layers.Flatten(),
            layers.Dense(5, activation="softmax"),
        ]
    )
    assert_model_imports(tf, model, normal(3, 12, 12, 3), training, example=normal(1, 12, 12, 3))


@pytest.mark.slow
def test_recurrent_layers_with_a_mask(tf, keras):
    layers = keras.layers
    model = keras.Sequential(
        [
            keras.Input((7,), dtype="int32"),
            layers.Embedding(10, 4, mask_zero=True),
            layers.Bidirectional(layers.LSTM(5, return_sequences=True)),
            layers.GRU(3),
        ]
    )
    tokens = np.int32([[3, 1, 4, 1, 5, 9, 2], [6, 5, 3, 0, 0, 0, 0]])
    assert_model_imports(tf, model, tokens, training=True)


@pytest.mark.slow
def test_a_transformer_block(tf, keras):
    layers, x = keras.layers, keras.Input((6, 8))
    attended = layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
    hidden = layers.LayerNormalization()(x + attended)
    fed = layers.Dense(8)(layers.Dense(16, activation="gelu")(hidden))
    model = keras.Model(x, layers.LayerNormalization(epsilon=1e-6)(hidden + fed))
    assert_model_imports(tf, model, normal(2, 6, 8), training=True)


def test_dropout_follows_the_key_and_a_model_needs_no_example(tf, keras):
    model = keras.Sequential([keras.Input((100,)), keras.layers.Dropout(0.5)])
    apply, variables = tfgrads.from_tf(model, training=True)
    x = normal(3, 100)
    a, b, again = (apply(variables, x, key=jax.random.key(seed))[0] for seed in (0, 1, 0))
    assert np.array_equal(a, again) and not np.array_equal(a, b) and 0.4 < np.mean(a == 0) < 0.6
    if (
        keras.__name__ == "keras"
    ):  # Its seeds are variables, so without a key it drops as Keras does.
        for _ in range(2):
            y, variables = apply(variables, x)
            assert_close(y, model(x, training=True))


@pytest.mark.slow
@pytest.mark.parametrize(
    "keras, name",
    [
        ("keras", "ResNet50"),
        ("keras", "InceptionV3"),
        ("tf_keras", "MobileNetV2"),
        ("tf_keras", "EfficientNetB0"),
    ],
    indirect=["keras"],
)
def test_an_application(tf, keras, name):
    """In the other Keras, these have no further op, padding, stride or window."""
    model = getattr(keras.applications, name)(
        weights=None, input_shape=(75, 75, 3), classes=10, classifier_activation=None
    )
    assert_model_imports(tf, model, normal(2, 75, 75, 3), training=False, tolerance=1e-3)


@pytest.mark.slow
def test_a_saved_recurrent_model_with_a_table_and_dropout(tf, keras, tmp_path):
    layers, tokens = keras.layers, np.int64([[12, 5, 7], [36, 36, 1]])
    model = keras.Sequential(
        [
            keras.Input((3,), dtype="int64"),
            layers.IntegerLookup(vocabulary=[12, 36, 7]),
            layers.Embedding(4, 2),
            layers.LSTM(3, dropout=0.5),
            layers.Dense(1),
        ]
    )
    model.export(str(tmp_path))
    apply, variables = tfgrads.load(tmp_path)
    f = lambda p, x: jax.tree.leaves(apply(variables | {"trainable": p}, x)[0])[0]
    with tf.GradientTape() as tape:
        y = model(tokens)
    want = tape.gradient(y, by_name(model.trainable_weights))
    got = jax.jit(jax.grad(lambda p: f(p, tokens).sum()))(variables["trainable"])
    assert_close(got, tf.nest.map_structure(tf.convert_to_tensor, want), 1e-4)
    batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), np.int32)
    exported = jax.export.export(jax.jit(f))(variables["trainable"], batch)
    assert_close(exported.call(variables["trainable"], tokens), y, 1e-4)


@pytest.mark.slow
def test_the_ctc_loss_and_sparse_tensors(tf):
    def function(logits):
        labels = tf.SparseTensor([[0, 0], [0, 1]], [1, 2], [1, 2])
        return [tf.nn.ctc_loss(y, logits, [2], [4], blank_index=0) for y in ([[1, 2]], labels)]

    def halves(x):
        matrix = tf.SparseTensor([[0, 0], [1, 2], [3, 1]], x, [4, 4])
        return [tf.sparse.to_dense(part) for part in tf.sparse.split(matrix, 2, 0)]

    assert_imports(tf, function, normal(4, 1, 3), tolerance=1e-4)
    apply, variables = tfgrads.from_tf(halves, x := normal(3))
    assert_close(jax.jit(apply)(variables, x)[0], halves(x))
