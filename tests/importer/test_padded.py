"""Graphs whose inner sizes depend on data, which run under jit on padded arrays."""

import jax
import numpy as np
import pytest

import tfgrads
from tests.importer.support import assert_imports
from tests.support import assert_close, normal

TABLE, IDS, WEIGHTS = normal(10, 3), np.int64([4, 1, 4, 9, 2]), np.float32([1, 2, 0.5, 3, 1])
FULL, GAPPY = (np.int64([rows, [0, 1, 0, 1, 2]]).T for rows in ([0, 0, 1, 2, 2], [0, 0, 2, 2, 2]))


@pytest.mark.parametrize("is_weighted", [False, True])
@pytest.mark.parametrize("combiner", ["sum", "mean", "sqrtn"])
def test_a_sparse_lookup_in_a_model_with_its_loss(tf, combiner, is_weighted):
    table, w = tf.Variable(TABLE, name="table"), tf.Variable(normal(5, 2), name="w")

    def loss(indices, ids, weights, dense):
        parts = [tf.SparseTensor(indices, x, [3, 3]) for x in (ids, weights)]
        bags = tf.nn.embedding_lookup_sparse(
            table, parts[0], parts[1] if is_weighted else None, combiner, max_norm=1.5
        )
        return tf.concat([tf.nn.relu(bags), dense], 1) @ w, tf.reduce_mean(bags**2)

    assert_imports(tf, loss, FULL, IDS, WEIGHTS, normal(3, 2), variables=[table, w])


@pytest.mark.parametrize("default", [None, 3])
@pytest.mark.parametrize("is_weighted", [False, True])
def test_a_safe_lookup_with_empty_rows_and_bad_entries(tf, is_weighted, default):
    table = tf.Variable(TABLE, name="table")

    def lookup(indices, ids, weights):
        parts = [tf.SparseTensor(indices, x, [4, 3]) for x in (ids, weights)]
        return tf.nn.safe_embedding_lookup_sparse(
            table, parts[0], parts[1] if is_weighted else None, default_id=default
        )

    for ids in (IDS * [1, -1, 1, 1, 1], -IDS):
        assert_imports(
            tf, lookup, GAPPY, ids, WEIGHTS * np.float32([1, 1, 0, 1, 1]), variables=[table]
        )


@pytest.mark.slow
def test_feature_columns(tf):
    import tf_keras

    columns = tf.feature_column
    words = columns.categorical_column_with_identity("a", 10)
    layer = tf_keras.layers.DenseFeatures(
        [columns.embedding_column(words, 3), columns.numeric_column("b")]
    )
    a, b = np.int64([[1, -1], [-1, -1], [2, 1]]), normal(3, 1)
    layer({"a": a, "b": b})
    assert_imports(tf, lambda a, b: layer({"a": a, "b": b}), a, b, variables=layer.variables)


def test_keras_ctc_batch_cost(tf):
    import tf_keras

    def cost(logits, labels, frames, lengths):
        return tf_keras.backend.ctc_batch_cost(labels, tf.nn.softmax(logits), frames, lengths)

    labels = np.int32([[0, 1, 1], [2, 0, 0], [1, 2, 0]])
    assert_imports(
        tf, cost, normal(3, 7, 4), labels, np.int32([[7], [5], [6]]), np.int32([[3], [1], [2]])
    )


def test_a_masked_mean(tf):
    assert_imports(tf, lambda x: tf.reduce_mean(tf.math.log(tf.boolean_mask(x, x > 0))), TABLE)


def test_a_length_that_tensorflow_would_refuse_gives_nan_and_an_open_one_raises(tf):
    apply, variables = tfgrads.from_tf(
        lambda x: tf.boolean_mask(x, x > 0) + np.float32([1, 2]), WEIGHTS
    )
    assert_close(jax.jit(apply)(variables, WEIGHTS - 1)[0], np.float32([2, 4]))
    assert np.isnan(jax.jit(apply)(variables, WEIGHTS)[0]).all()
    apply, variables = tfgrads.from_tf(lambda x: tf.boolean_mask(x, x > 0), WEIGHTS)
    with pytest.raises(ValueError, match="a Where, gives depends on data"):
        jax.jit(apply)(variables, WEIGHTS)


@pytest.mark.parametrize("scale", [0.1, 9])
def test_expm_has_its_gradient_under_jit(tf, scale):
    skew = scale * (normal(2, 3, 3) - normal(2, 3, 3).mT)
    assert_imports(tf, lambda x: tf.linalg.expm(x), skew, tolerance=1e-4)
