import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal
from tfgrads import saliency

X, TARGETS = normal(2, 8, 8, 3), np.int32([1, 3])
FIRST, SECOND, DENSE = normal(3, 3, 3, 6), normal(3, 3, 6, 5), normal(80, 4)


def network(conv2d, relu, reshape):
    features = lambda x: relu(conv2d(relu(conv2d(x, FIRST, 1, "SAME")), SECOND, 2, "SAME"))
    return features, lambda maps: reshape(maps, (-1, 80)) @ DENSE


# TensorFlow registers a name once, and a worker that steals tests may enter this module twice.
@pytest.fixture(scope="session")
def in_tensorflow(tf):
    """The four methods the TensorFlow 1 way: registered gradients and a graph."""
    tf.RegisterGradient("OracleGuided")(lambda op, g: tf.nn.relu(g) * tf.sign(op.outputs[0]))
    tf.RegisterGradient("OracleDeconvnet")(lambda op, g: tf.nn.relu(g))
    features, head = network(tf.nn.conv2d, tf.nn.relu, tf.reshape)
    with tf.Graph().as_default() as graph:
        x, results = tf.constant(X), {}
        score = lambda maps: tf.gather(head(maps), TARGETS, batch_dims=1)
        for name, rule in (("guided_backprop", "OracleGuided"), ("deconvnet", "OracleDeconvnet")):
            with graph.gradient_override_map({"Relu": rule}):
                results[name] = tf.gradients(score(features(x)), x)[0]
        maps = features(x)
        weights = tf.reduce_mean(tf.gradients(score(maps), maps)[0], (1, 2), keepdims=True)
        results["grad_cam"] = cam = tf.nn.relu(tf.reduce_sum(weights * maps, -1))
        results["guided_grad_cam"] = results["guided_backprop"] * tf.image.resize(
            cam[..., None], (8, 8)
        )
        with tf.compat.v1.Session() as session:
            return session.run(results)


@pytest.mark.parametrize("relu", [jax.nn.relu, tfgrads.nn.relu], ids=["jax", "ours"])
@pytest.mark.parametrize("method", saliency.__all__)
def test_matches_tensorflow(in_tensorflow, method, relu):
    features, head = network(tfgrads.nn.conv2d, relu, jnp.reshape)
    parts = (features, head) if method.endswith("cam") else (lambda x: head(features(x)),)
    got = jax.jit(lambda x, target: getattr(saliency, method)(*parts, x, target))(X, TARGETS)
    assert np.any(got)
    assert_close(got, in_tensorflow[method])


def test_targets():
    f, x = lambda x: jax.nn.relu(x) * 2, np.float32([[1, 3], [2, 1]])
    assert saliency.guided_backprop(f, x).tolist() == [[0, 2], [2, 0]]
    assert saliency.guided_backprop(f, x, 0).tolist() == [[2, 0], [2, 0]]
    with pytest.raises(ValueError, match=r"guided_backprop: target must be in \[0, 2\)"):
        saliency.guided_backprop(f, x, -1)
    assert np.isnan(jax.jit(lambda target: saliency.guided_backprop(f, x, target))(-1)).all()
