"""The activation, softmax, normalisation and selection functions, as a whole."""

import inspect
import operator

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
import tfgrads.math
from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn, raw_ops

X, VECTOR, MATRIX = normal(4, 2, 3, 5), normal(5), normal(5, 3)
SHARE = 1 / (1 + np.exp(normal(4, 2, 3, 5, seed=1)))
STATISTICS = (X, VECTOR, VECTOR**2, -VECTOR, 2 * VECTOR)

IN_MATH = "approx_max_k approx_min_k l2_normalize log_softmax softmax softplus softsign top_k"
IN_BOTH = (
    f"{IN_MATH} batch_norm_with_global_normalization batch_normalization crelu dropout elu l2_loss "
    "leaky_relu local_response_normalization lrn moments relu relu6 selu silu swish "
    "sigmoid_cross_entropy_with_logits softmax_cross_entropy_with_logits "
    "weighted_cross_entropy_with_logits"
)
NAMES = {
    "math": f"{IN_MATH} squared_difference",
    "nn": f"{IN_BOTH} gelu isotonic_regression",
    "compat.v1.nn": f"{IN_BOTH} relu_layer softmax_cross_entropy_with_logits_v2 xw_plus_b",
}

# A function's path, the arrays to differentiate, and its other arguments.
CALLS = [
    ("nn.crelu", (X,), {"axis": 1}),
    ("nn.leaky_relu", (X,), {"alpha": -2.0}),
    ("nn.gelu", (X,), {"approximate": True}),
    ("nn.swish", (X, np.float32(1.5)), {}),
    ("nn.sigmoid_cross_entropy_with_logits", (SHARE, X), {}),
    ("nn.l2_loss", (X,), {}),
    ("nn.l2_normalize", (X,), {"dim": [1, -1], "epsilon": 9.0}),
    ("nn.moments", (X,), {"axes": [0, 2]}),
    ("nn.batch_normalization", STATISTICS, {"variance_epsilon": 0.1}),
    ("math.squared_difference", (X, VECTOR), {}),
    ("compat.v1.nn.crelu", (X,), {"axis": 0}),
    ("compat.v1.nn.softmax", (X,), {"dim": 1}),
    ("compat.v1.nn.log_softmax", (X,), {"dim": 0}),
    ("compat.v1.nn.softmax_cross_entropy_with_logits", (SHARE, X), {"dim": 1}),
    ("compat.v1.nn.softmax_cross_entropy_with_logits_v2", (SHARE, X), {"dim": 2}),
    ("compat.v1.nn.weighted_cross_entropy_with_logits", (SHARE, X, VECTOR**2), {}),
    ("compat.v1.nn.moments", (X,), {"axes": [-1], "keep_dims": True}),
    (
        "compat.v1.nn.batch_norm_with_global_normalization",
        STATISTICS,
        {"variance_epsilon": 0.1, "scale_after_normalization": False},
    ),
    ("compat.v1.nn.xw_plus_b", (X[0, 0], MATRIX, VECTOR[:3]), {}),
    ("compat.v1.nn.relu_layer", (X[0, 0], MATRIX, VECTOR[:3]), {}),
]


@pytest.mark.parametrize("module", NAMES)
def test_signatures_are_tensorflows(module, tf):
    def described(function):
        parameters = inspect.signature(function).parameters.values()
        return [
            (p.name, getattr(p.default, "as_numpy_dtype", p.default))
            for p in parameters
            if p.name != "key"
        ]

    for name in NAMES[module].split():
        ours, theirs = map(operator.attrgetter(f"{module}.{name}"), (tfgrads, tf))
        assert described(ours) == described(theirs), name
        assert ours.__doc__


@pytest.mark.parametrize(("name", "arrays", "options"), CALLS, ids=[call[0] for call in CALLS])
def test_values_and_gradients_are_tensorflows(name, arrays, options, tf):
    def function(library, stack):
        def call(*arrays):
            y = operator.attrgetter(name)(library)(*arrays, **options)
            return stack(y) if isinstance(y, tuple) else y

        return call

    ours = function(tfgrads, jnp.stack)
    grad = normal(*jax.eval_shape(ours, *arrays).shape, seed=2)
    want = tf_value_and_vjp(tf, function(tf, tf.stack), *arrays, grad=grad)
    assert_close(value_and_vjp(ours, *arrays, grad=grad), want)


@pytest.mark.parametrize(
    ("op", "function"),
    [
        ("Relu", nn.crelu),
        ("Softmax", lambda x: nn.softmax(x, 0)),
        ("SoftmaxCrossEntropyWithLogits", lambda x: nn.softmax_cross_entropy_with_logits(SHARE, x)),
        ("BiasAdd", lambda x: tfgrads.compat.v1.nn.xw_plus_b(x, MATRIX, VECTOR[:3])),
    ],
)
def test_an_override_reaches_the_op_inside_a_function(op, function):
    weights = normal(*jax.eval_shape(function, X).shape)  # A softmax's plain sum has no gradient.
    assert np.abs(value_and_vjp(function, X, grad=weights)[1][0]).max() > 0.01  # And is now cached.
    with tfgrads.gradient_override_map({op: lambda op, *grads: [None] * len(op.inputs)}):
        assert not value_and_vjp(function, X, grad=weights)[1][0].any()


def test_a_dense_layer_names_the_shapes_that_do_not_fit():
    with pytest.raises(ValueError, match=r"xw_plus_b: weights must have shape \(3, 3\).*\(5, 3\)"):
        tfgrads.compat.v1.nn.xw_plus_b(MATRIX, MATRIX, VECTOR[:3])


def per_example_loss(x):
    """Chains the ops that treat each example apart."""
    x = nn.lrn(nn.gelu(x) + nn.silu(x) + nn.elu(x) + nn.softplus(x) + nn.relu(x), 1)
    x = raw_ops.BatchNormWithGlobalNormalization(
        x, *STATISTICS[1:], variance_epsilon=1, scale_after_normalization=True
    )
    x = nn.l2_normalize(x, -1) + nn.softmax(x, 1) + nn.isotonic_regression(x)[0]
    loss = nn.softmax_cross_entropy_with_logits(SHARE[0], nn.log_softmax(x))
    loss += raw_ops.NthElement(x, 2) + nn.approx_max_k(x, 1).values[..., 0] + nn.moments(x, -1)[1]
    return loss.sum() + nn.l2_loss(tfgrads.math.squared_difference(x, VECTOR))


@pytest.fixture(scope="module")
def unsharded():
    return jax.jit(jax.grad(per_example_loss))(X)


def mesh_of(kind):
    return jax.make_mesh((4,), ("batch",), (kind,), devices=jax.devices("cpu"))


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("kind", [jax.sharding.AxisType.Auto, jax.sharding.AxisType.Explicit])
def test_a_sharded_batch_is_never_gathered(kind, unsharded):
    with jax.set_mesh(mesh_of(kind)):
        x = jax.device_put(X, jax.P("batch"))
        compiled = jax.jit(jax.grad(per_example_loss)).lower(x).compile()
        assert "all-gather" not in compiled.as_text()
        assert_close(compiled(x), unsharded, 1e-4)


@pytest.mark.optimised
def test_top_k_keeps_an_explicitly_sharded_batch_apart():
    gradient = jax.jit(jax.grad(lambda x: nn.top_k(x, 1).values.sum()))
    with jax.set_mesh(mesh_of(jax.sharding.AxisType.Explicit)):
        x = jax.device_put(X, jax.P("batch"))
        compiled = gradient.lower(x).compile()
    assert "all-gather" not in compiled.as_text()
    np.testing.assert_array_equal(compiled(x), X.max(-1, keepdims=True) == X)


def test_shard_map_accepts_the_ops():
    mesh, spec = mesh_of(jax.sharding.AxisType.Auto), jax.P("batch")
    mapped = jax.shard_map(jax.grad(per_example_loss), mesh=mesh, in_specs=spec, out_specs=spec)
    assert "all_gather" not in jax.jit(mapped).lower(X).as_text()


def test_export_with_a_symbolic_batch_size():
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 2, 3, 5"), np.float32)
    exported = jax.export.export(jax.jit(jax.grad(per_example_loss)))(spec)
    assert exported.out_avals[0].shape == spec.shape


def test_weighted_cross_entropy_has_the_true_gradient_at_zero(tf):
    labels, logits = np.float32([0, 1]), np.zeros(2, np.float32)
    loss = lambda lib: lambda x: lib.weighted_cross_entropy_with_logits(labels, x, 3.0)
    assert value_and_vjp(loss(nn), logits)[1][0].tolist() == [0.5, -1.5]
    assert tf_value_and_vjp(tf, loss(tf.nn), logits, grad=[1, 1])[1][0].tolist() == [1, 0]
