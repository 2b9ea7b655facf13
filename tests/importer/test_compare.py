"""`compare` passes right ports, and finds the mistakes planted in the others."""

import operator

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import normal
from tfgrads import nn

X = np.float32([[-1, 0, 2], [0.5, 0, -3]])


def differing(report):
    return [row.name for row in (*report.outputs, *report.gradients) if not row.ok]


def test_a_right_port_passes_although_a_gradient_is_only_noise(tf):
    def network(nn, params, images, labels):
        x = nn.bias_add(nn.conv2d(images, params["filter"], 1, "SAME"), params["bias"])
        x = nn.fused_batch_norm(x, params["scale"], params["scale"])[0]
        return {"x": x, "loss": nn.sparse_softmax_cross_entropy_with_logits(labels, x[:, 0, 0])}

    params = {"filter": normal(3, 3, 3, 4), "bias": normal(4), "scale": normal(4, seed=1)}
    report = tfgrads.compare(
        lambda *args: network(tf.compat.v1.nn, *args),
        lambda *args: network(tfgrads.compat.v1.nn, *args),
        params,
        normal(8, 16, 16, 3),
        np.arange(8) % 4,
    )
    assert report and str(report).startswith("All results agree.")
    assert [row.name for row in report.outputs] == ["output['loss']", "output['x']"]
    assert report.gradients[0].name == "gradient of args[0]['bias']" and report.gradients[0].error


@pytest.mark.parametrize(
    "original, port, wrong, hint",
    [
        ("abs", jnp.abs, ["gradient of args[0]"], "Abs"),
        ("nn.relu", lambda x: jnp.maximum(x, 0), ["gradient of args[0]"], "Relu"),
        ("nn.leaky_relu", jax.nn.leaky_relu, ["output", "gradient of args[0]"], "LeakyRelu"),
        ("nn.gelu", jax.nn.gelu, ["output", "gradient of args[0]"], "gelu"),
        ("stop_gradient", lambda x: x, ["gradient of args[0]"], "StopGradient"),
    ],
)
def test_the_obvious_spelling_is_caught_and_explained(tf, original, port, wrong, hint):
    report = tfgrads.compare(operator.attrgetter(original)(tf), port, X)
    assert not report and differing(report) == wrong
    assert [text for text in report.hints if hint in text]


def test_a_dropped_reversal_is_caught_behind_a_softmax(tf):
    tf.RegisterGradient("FlipForCompare")(lambda op, grad: -grad)

    def original(x, w):
        with tf.compat.v1.get_default_graph().gradient_override_map({"Identity": "FlipForCompare"}):
            x = tf.identity(x, name="flip")
        return tf.nn.softmax(x * tf.custom_gradient(lambda w: (w, lambda grad: grad))(w))

    report = tfgrads.compare(original, lambda x, w: nn.softmax(x * w), X, X + 1)
    assert differing(report) == ["gradient of args[0]"]
    assert "gives Identity the gradient 'FlipForCompare', at flip" in str(report)
    assert "tf.custom_gradient replaces a gradient" in str(report)
    assert tfgrads.compare(
        original, lambda x, w: nn.softmax(tfgrads.flip_gradient(x) * w), X, X + 1
    )


def test_the_report_says_where_and_by_how_much(tf):
    x = np.float32([3, 0])
    lines = str(tfgrads.compare(lambda x: tf.reduce_sum(tf.abs(x)), lambda x: abs(x).sum(), x))
    assert lines.splitlines()[:3] == [
        "1 of 2 results differ.",
        "  ok       output               within 0.0e+00",
        "  DIFFERS  gradient of args[0]  by up to 1, in 1 of 2 entries; "
        "at [1] TensorFlow has 0, JAX 1",
    ]
    (gradient,) = tfgrads.compare(tf.norm, jnp.linalg.norm, np.zeros(2, np.float32)).gradients
    assert gradient.error == np.inf and "JAX nan" in gradient.detail


def test_wrong_shapes_counts_and_integers(tf):
    assert "shape (3, 2), JAX (2, 3)" in str(tfgrads.compare(tf.transpose, lambda x: x, X))
    assert "returns 1 arrays, JAX 2" in str(tfgrads.compare(tf.sin, lambda x: (x, x), X))
    assert tfgrads.compare(tf.argmax, jnp.argmax, X, 1)
    assert differing(tfgrads.compare(tf.argmax, jnp.argmin, X, 1)) == ["output"]


def test_complex_numbers_and_ops_that_cannot_be_imported(tf):
    assert tfgrads.compare(tf.signal.fft, jnp.fft.fft, np.complex64(X + 1j * X**2))


def test_tolerances_and_bad_arguments(tf):
    nearly = lambda x: jnp.sin(x) * 1.002
    assert not tfgrads.compare(tf.sin, nearly, X) and tfgrads.compare(tf.sin, nearly, X, rtol=0.01)
    with pytest.raises(TypeError, match="compare: jax_function must be a function"):
        tfgrads.compare(tf.sin, X)
    with pytest.raises(ValueError, match="compare: atol must be at least 0"):
        tfgrads.compare(tf.sin, jnp.sin, X, atol=-1)


def test_the_ports_products_run_at_full_precision(tf):
    def port(x):
        assert jax.default_matmul_precision.value == "highest"
        return x @ x

    with jax.default_matmul_precision("bfloat16"):
        assert tfgrads.compare(lambda x: x @ x, port, np.eye(2, dtype=np.float32))
