"""Gradients taken within a graph, generators, quantized weights, StableHLO and scattered writes."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.importer.stored import session, write_graph
from tests.importer.support import assert_imports
from tests.support import assert_close, normal

X = normal(2, 3, 2)


def with_slope(tf, function):
    def slope(x):
        with tf.GradientTape() as tape:
            tape.watch(x)
            y = tf.reduce_sum(function(x) ** 2)
        return tape.gradient(y, x)

    return slope


def branch(tf, x):
    return tf.cond(x[0, 0, 0] > 0, lambda: tf.sin(x * x[0]) * x, lambda: tf.exp(x * x))


def loop(tf, step):
    return lambda x: tf.while_loop(lambda i, _: i < 3, lambda i, y: (i + 1, step(y, x)), [0, x])[1]


INNER = {
    "cond": lambda tf: lambda x: branch(tf, x) + branch(tf, -x),
    "loop": lambda tf: loop(tf, lambda y, x: tf.sin(y * x[0])),
    "cond in a loop": lambda tf: loop(tf, lambda y, x: tf.cos(branch(tf, y) + x)),
    "scan": lambda tf: lambda x: tf.scan(lambda a, b: tf.tanh(a * b), x),
}


@pytest.mark.parametrize("name", INNER)
def test_a_gradient_within_a_stored_graph(tf, tmp_path, name):
    """Its sizes are open, so its lists and optionals carry shapes too."""
    module, slope = tf.Module(), with_slope(tf, INNER[name](tf))
    module.f = tf.function(
        lambda x: slope(x), input_signature=[tf.TensorSpec([None, None, 2])], autograph=False
    )
    tf.saved_model.save(module, str(tmp_path), module.f)
    apply, variables = tfgrads.load(tmp_path)
    ours = lambda x: apply(variables, x)[0]["output_0"]
    want = slope(tf.constant(X))
    assert_close([ours(X), jax.jit(ours)(X)], [want, want])
    assert_close(
        jax.jit(jax.grad(lambda x: (ours(x) ** 2).sum()))(X),
        with_slope(tf, slope)(tf.constant(X)),
        1e-4,
    )


@pytest.mark.slow
@pytest.mark.parametrize("package", ["keras", "tf_keras"])
def test_a_gradient_penalty_through_an_lstm(tf, package):
    layer = __import__(package).layers.LSTM(3, return_sequences=True)
    layer(X)
    slope = with_slope(tf, layer)
    apply, variables = tfgrads.from_tf(slope, X, owner=layer)
    penalty = lambda own: (apply(variables | {"trainable": own}, X)[0] ** 2).sum()
    with tf.GradientTape() as tape:
        want = tf.reduce_sum(slope(tf.constant(X)) ** 2)
    grads = dict(
        zip(("kernel", "recurrent_kernel", "bias"), tape.gradient(want, layer.trainable_weights))
    )
    assert_close(jax.jit(jax.value_and_grad(penalty))(variables["trainable"]), (want, grads), 1e-4)


def test_a_generator_gives_tensorflows_numbers_and_state(tf):
    generator = tf.random.Generator.from_state([-300, 5, -(2**62) - 7], "philox")  # It carries.

    def draw(x):
        return x * generator.normal([2]), generator.uniform([700], 0, 9, tf.int32)

    apply, variables = tfgrads.from_tf(draw, X)
    for run in (apply, jax.jit(apply)):
        got, variables = run(variables, X)
        assert_close(got, draw(X))
    want = generator.state.numpy()
    generator.reset_from_seed(0)
    apply.assign(variables)
    np.testing.assert_array_equal(generator.state, want)
    keyed = [apply(variables, X, key=jax.random.key(i))[0][0] for i in (0, 0, 1)]
    assert (keyed[0] == keyed[1]).all() and (keyed[0] != keyed[2]).all()


@pytest.mark.slow
def test_keras_augmentation(tf):
    import tf_keras

    layers, images = tf_keras.layers, np.abs(normal(4, 6, 6, 3))
    kinds = layers.RandomRotation, layers.RandomZoom, layers.RandomContrast
    model = tf_keras.Sequential(
        [layers.RandomFlip(), *(kind(0.2) for kind in kinds), layers.RandomCrop(4, 4)]
    )
    model(images)
    apply, variables = tfgrads.from_tf(model, images, training=True)
    assert_close(jax.jit(apply)(variables, images)[0], model(images, training=True), 1e-4)


def test_quantized_weights(tf, tmp_path):
    with session(tf) as opened:
        x = tf.compat.v1.placeholder(tf.float32, name="x")
        for dtype, mode in ((tf.quint8, "MIN_FIRST"), (tf.qint8, "SCALED")):
            x *= tf.quantization.dequantize(
                tf.constant(np.int8([3, 120]).view(dtype.as_numpy_dtype), dtype), -1.0, 2.0, mode
            )
        want = opened.run(x, {"x:0": X})
        path = write_graph(opened.graph_def, tmp_path / "graph.pb")
    apply, variables = tfgrads.load(path, input_names="x", output_names=x.name)
    assert_close(jax.jit(apply)(variables, X)[0], want)


def test_a_model_from_jax2tf(tf, tmp_path):
    from jax.experimental import jax2tf

    def original(w, x):
        return jnp.tanh(x @ w).reshape(-1)

    module, w = tf.Module(), normal(2, 4)
    module.w = tf.Variable(w, name="w")
    converted = jax2tf.convert(
        original,
        polymorphic_shapes=[None, "b, 3, 2"],
        native_serialization_platforms=["cpu", "cuda"],
    )
    module.f = tf.function(
        lambda x: converted(module.w, x), [tf.TensorSpec([None, 3, 2])], autograph=False
    )
    tf.saved_model.save(module, str(tmp_path), module.f)
    apply, variables = tfgrads.load(tmp_path)
    ours = lambda w, x: apply(variables | {"trainable": {"w": w}}, x)[0]["output_0"]
    for around in (
        lambda f: f,
        lambda f: jax.jit(jax.grad(lambda *x: jnp.sin(f(*x)).sum(), (0, 1))),
        lambda f: lambda w, x: jax.vmap(f, (None, 0))(w, x[:, None]),
    ):
        assert_close(around(ours)(w, X), around(original)(w, X))


def test_a_module_that_calls_a_library_is_not_run(tf):
    from jax.experimental import jax2tf

    square = np.eye(2, dtype=np.float32)
    apply, variables = tfgrads.from_tf(
        jax2tf.convert(jnp.linalg.cholesky, native_serialization_platforms=["cpu"]), square
    )
    with pytest.raises(ValueError, match=r"calls \['lapack"):
        apply(variables, square)


@pytest.mark.parametrize(
    "write",
    [
        lambda tf, v, x: v.scatter_nd_update([[1], [0]], x),
        lambda tf, v, x: v.scatter_nd_sub([[1], [1]], x),
        lambda tf, v, x: v.scatter_nd_max([[2], [0]], x),
        lambda tf, v, x: v.scatter_mul(tf.IndexedSlices(x, tf.constant([2, 2]))),
        lambda tf, v, x: v.scatter_div(tf.IndexedSlices(x, tf.constant([2, 0]))),
        lambda tf, v, x: v[1:].assign(x),
    ],
)
def test_writes_to_a_part_of_a_variable(tf, write):
    v = tf.Variable([1.0, 2.0, 3.0], trainable=False, name="v")
    function = tf.function(lambda x: (write(tf, v, x), v * x[0])[1], autograph=False)
    assert_imports(tf, function, np.float32([7, -4]), variables=[v])


def test_parallel_stack_and_in_top_k(tf):
    assert_imports(
        tf, lambda x: (tf.parallel_stack([x, x]) > 0, tf.math.in_top_k([1, 0, 1], x[0], 1), x), X
    )
