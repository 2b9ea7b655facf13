import types

import jax
import jax.numpy as jnp
import numpy as np
import orbax.checkpoint as ocp
import pytest
from flax import nnx

import tfgrads
from tests.support import assert_close, normal
from tfgrads import flax as layers
from tfgrads._native import library


def run(layer, x, **kwargs):
    """The output, the gradients, and the layer's variables afterwards."""

    def loss(layer, x):
        y = layer(x, **kwargs)
        return jnp.sin(y).sum() + (y * normal(*y.shape)).sum(), y

    grads, y = nnx.jit(nnx.grad(loss, argnums=(0, 1), has_aux=True))(layer, x)
    return y, grads, nnx.state(layer)


@pytest.mark.parametrize(
    "shape, options",
    [
        ((2, 7, 6, 4), dict(kernel_size=(3, 2), strides=2)),
        ((2, 7, 6, 4), dict(kernel_size=(3, 3), padding=[(1, 2), (-1, 0)], feature_group_count=2)),
        ((2, 7, 6, 4), dict(kernel_size=(2, 2), padding="SAME_LOWER", kernel_dilation=(1, 2))),
        ((7, 6, 4), dict(kernel_size=(3, 3), padding="CIRCULAR", use_bias=False)),
        ((2, 2, 9, 4), dict(kernel_size=3, padding=1, strides=2, kernel_dilation=2)),
        ((1, 4, 4, 4, 4), dict(kernel_size=(2, 2, 2), padding=1)),
        ((2, 5, 4), dict(kernel_size=3, padding=1, input_dilation=2)),
    ],
)
@pytest.mark.slow
def test_conv_matches_flax(shape, options):
    ours, theirs = (m.Conv(4, 6, **options, rngs=nnx.Rngs(0)) for m in (layers, nnx))
    assert_close(run(ours, normal(*shape)), run(theirs, normal(*shape)))


@pytest.mark.parametrize(
    "shape, options",
    [
        ((2, 4, 5, 4), dict(kernel_size=(3, 2), strides=(2, 3))),
        ((2, 4, 5, 4), dict(kernel_size=(4, 2), strides=(3, 3), padding="VALID")),
        ((4, 5, 4), dict(kernel_size=(3, 3), strides=2, padding=[(0, 1), (4, 2)])),
        ((2, 2, 5, 4), dict(kernel_size=3, strides=2, kernel_dilation=2, transpose_kernel=True)),
        ((1, 2, 3, 2, 4), dict(kernel_size=(2, 2, 2), strides=2, mask=normal(2, 2, 2, 4, 6) > 0)),
        ((2, 5, 4), dict(kernel_size=3, strides=2, padding="CIRCULAR")),
    ],
)
@pytest.mark.slow
def test_conv_transpose_matches_flax(shape, options):
    ours, theirs = (m.ConvTranspose(4, 6, **options, rngs=nnx.Rngs(0)) for m in (layers, nnx))
    assert_close(run(ours, normal(*shape)), run(theirs, normal(*shape)))


def test_convolutions_take_tensorflows_kernels(tf):
    x, kernel = normal(2, 5, 5, 3), normal(3, 3, 3, 2)
    depthwise = layers.DepthwiseConv(3, (3, 3), depth_multiplier=2, rngs=nnx.Rngs(0))
    depthwise.kernel[...] = kernel.reshape(3, 3, 1, 6)
    assert_close(depthwise(x), tf.nn.depthwise_conv2d(x, kernel, [1] * 4, "SAME"))
    transposed = layers.ConvTranspose(2, 3, (3, 3), 2, transpose_kernel=True, rngs=nnx.Rngs(0))
    transposed.kernel[...] = kernel
    assert_close(
        transposed(x[..., :2]), tf.nn.conv2d_transpose(x[..., :2], kernel, (2, 10, 10, 3), 2)
    )


@pytest.mark.slow
def test_layers_run_on_the_kernels(path):
    rngs = nnx.Rngs(0)
    for layer in (
        layers.Conv(8, 8, (3, 3), rngs=rngs),
        layers.DepthwiseConv(8, (3, 3), rngs=rngs),
        layers.ConvTranspose(8, 8, (3, 3), 2, rngs=rngs),
        layers.BatchNorm(8, rngs=rngs),
    ):
        text = nnx.jit(lambda layer, x: layer(x)).lower(layer, normal(2, 6, 6, 8)).as_text()
        assert ("@tfgrads_" in text) == (path in library.instruction_sets()), layer


@pytest.mark.parametrize(
    "shape, options",
    [
        ((4, 5, 2, 3), {}),
        ((6, 3), dict(use_scale=False)),
        ((4, 3, 5), dict(axis=1, use_bias=False, momentum=0.5)),
        ((2, 2, 3, 2, 2, 2), dict(axis=2)),
    ],
)
def test_batch_norm_matches_flax_given_its_defaults(shape, options):
    ours = layers.BatchNorm(3, **options, epsilon=1e-5, bessel_correction=False, rngs=nnx.Rngs(0))
    theirs, x = nnx.BatchNorm(3, **options, rngs=nnx.Rngs(0)), 1 + 2 * normal(*shape)
    for mode in ("train", "eval", "train"):
        getattr(ours, mode)(), getattr(theirs, mode)()
        assert_close(run(ours, x), run(theirs, x))


def test_batch_norm_follows_tensorflows_layer(tf):
    import tf_keras

    ours, theirs = layers.BatchNorm(3, rngs=nnx.Rngs(0)), tf_keras.layers.BatchNormalization()
    for step in range(5):
        x = 3 + 4 * normal(2, 2, 2, 3, seed=step)
        assert_close(ours(x), theirs(x, training=True))
    assert_close([ours.mean[...], ours.var[...]], [theirs.moving_mean, theirs.moving_variance])
    ours.eval()
    assert_close(ours(x), theirs(x, training=False))


def test_batch_norm_with_a_mask_ignores_the_masked_rows():
    masked, plain = (layers.BatchNorm(3, momentum=0.5, rngs=nnx.Rngs(0)) for _ in range(2))
    x = normal(6, 3)
    assert_close(masked(x, mask=np.arange(6)[:, None] < 4)[:4], plain(x[:4]))
    assert_close(nnx.state(masked), nnx.state(plain))


def test_batch_norm_shares_statistics_over_an_axis():
    shared = layers.BatchNorm(3, axis_name="i", bessel_correction=False, rngs=nnx.Rngs(0))
    whole, x = layers.BatchNorm(3, bessel_correction=False, rngs=nnx.Rngs(0)), normal(2, 4, 3)
    y = nnx.vmap(lambda layer, x: layer(x), in_axes=(None, 0), axis_name="i")(shared, x)
    assert_close((y, nnx.state(shared)), (whole(x), nnx.state(whole)))


def test_batch_norm_obeys_a_view_and_leaves_the_models_mode_alone():
    model, x = nnx.Sequential(layers.BatchNorm(1, rngs=nnx.Rngs(0))), np.float32([[1], [3]])
    mean = model.layers[0].mean
    assert_close(nnx.view(model, use_running_average=True)(x), x / 1.001**0.5)
    assert mean[0] == 0
    model(x)
    model.eval()
    model(x)
    assert_close(mean[0], 0.02)
    nnx.view(model, use_running_average=False)(x)
    assert_close(mean[0], 0.0398)


def test_the_layers_name_their_variables_as_flax_does(tmp_path):
    def network(module, seed):
        rngs = nnx.Rngs(seed)
        return nnx.Sequential(
            module.Conv(3, 4, (3, 3), rngs=rngs),
            module.BatchNorm(4, epsilon=1e-5, rngs=rngs),
            module.DepthwiseConv(4, (3, 3), rngs=rngs),
            module.ConvTranspose(4, 2, (3, 3), 2, rngs=rngs),
        )

    def depthwise(features, size, rngs):
        return nnx.Conv(features, features, size, feature_group_count=features, rngs=rngs)

    flax = types.SimpleNamespace(**vars(nnx), DepthwiseConv=depthwise)
    theirs, ours, x = network(flax, 0), network(layers, 1), normal(2, 5, 5, 3)
    theirs(x)  # Moves the averages.
    with ocp.StandardCheckpointer() as checkpointer:
        checkpointer.save(tmp_path / "model", nnx.state(theirs))
        checkpointer.wait_until_finished()
        nnx.update(ours, checkpointer.restore(tmp_path / "model", nnx.state(ours)))
    theirs.eval(), ours.eval()
    assert_close(run(ours, x), run(theirs, x))


@pytest.mark.parametrize(
    "layer, function",
    [
        (layers.FractionalMaxPool, tfgrads.nn.fractional_max_pool),
        (layers.FractionalAvgPool, tfgrads.nn.fractional_avg_pool),
    ],
)
def test_fractional_pools_draw_from_rngs(layer, function):
    x, key, traces = normal(1, 20, 20, 2), jax.random.key(3), []
    pool, twin = (layer(1.44, overlapping=True, rngs=nnx.Rngs(0)) for _ in range(2))

    @nnx.jit
    def call(pool):
        traces.append(None)
        return pool(x)

    first, second = call(pool), call(pool)
    assert len(traces) == 1 and not np.array_equal(first, second)
    assert_close(twin(x), first)
    assert_close(pool(x, rngs=key), function(x, 1.44, overlapping=True, key=key)[0])
    assert layer(2.0)(x, rngs=nnx.Rngs(pooling=0)).shape == (1, 10, 10, 2)
    assert [path for path, _ in nnx.to_flat_state(nnx.state(pool))] == [
        ("rngs", "count"),
        ("rngs", "key"),
    ]


def test_gradient_reversal():
    layer = layers.GradientReversal(0.5)
    assert jax.value_and_grad(layer)(3.0) == (3, -0.5)
    assert jax.jit(jax.grad(layer))(3.0, 2.0) == -2


def test_bad_arguments():
    rngs = nnx.Rngs(0)
    with pytest.raises(ValueError, match=r"BatchNorm: x must have 3 features on axis -1"):
        layers.BatchNorm(3, rngs=rngs)(normal(2, 4))
    with pytest.raises(ValueError, match=r"Conv: inputs must end with 2 spatial axes and 3 feat"):
        layers.Conv(3, 4, (3, 3), rngs=rngs)(normal(1, 5, 5, 6))
    with pytest.raises(ValueError, match="FractionalMaxPool: give rngs="):
        layers.FractionalMaxPool(1.5)(normal(1, 5, 5, 1))
    with pytest.raises(ValueError, match="DepthwiseConv: depth_multiplier must be at least 1"):
        layers.DepthwiseConv(3, (3, 3), depth_multiplier=0, rngs=rngs)


@pytest.mark.parametrize(
    "mask, mean, variance", [([[1, 1], [1, 0]], 3, 7), ([[1, 1], [0, 0]], 1.5, 0.5), (0, 0, 1)]
)
def test_shared_statistics_are_weighted_by_count(mask, mean, variance):
    layer = layers.BatchNorm(1, momentum=0, axis_name="i", rngs=nnx.Rngs(0))
    x, mask = np.float32([[1, 2], [6, 100]])[..., None], np.broadcast_to(mask, (2, 2))[..., None]
    call = nnx.vmap(lambda layer, x, m: layer(x, mask=m), in_axes=(None, 0, 0), axis_name="i")
    grad = nnx.grad(lambda layer, x: jnp.sin(call(layer, x, mask > 0)).sum(), argnums=1)(layer, x)
    assert np.isfinite(grad).all()
    assert_close([layer.mean[0], layer.var[0]], np.float32([[mean], [variance]]).ravel().tolist())


def test_masked_batch_norm_matches_flax():
    ours = layers.BatchNorm(3, epsilon=1e-5, bessel_correction=False, rngs=nnx.Rngs(0))
    theirs, x, mask = nnx.BatchNorm(3, rngs=nnx.Rngs(0)), normal(4, 5, 3), normal(4, 5, 1) > -0.5
    for mode in ("train", "eval"):
        getattr(ours, mode)(), getattr(theirs, mode)()
        assert_close(run(ours, x, mask=mask), run(theirs, x, mask=mask))


def test_what_works_in_flax_works():
    def norms(**options):
        ours = layers.BatchNorm(
            3, epsilon=1e-5, bessel_correction=False, **options, rngs=nnx.Rngs(0)
        )
        return ours, nnx.BatchNorm(3, **options, rngs=nnx.Rngs(0))

    x = normal(2, 4, 4, 3)
    for ours, theirs in (
        norms(axis_name="i", use_running_average=True),
        norms(axis=(3,)),
        [m.Conv(3, 2, (3, 3), padding="same", rngs=nnx.Rngs(0)) for m in (layers, nnx)],
    ):
        assert_close(run(ours, x), run(theirs, x))

    ours, theirs = norms()
    ours = nnx.with_vars(ours, ref=True, only=nnx.BatchStat)
    want = nnx.grad(lambda layer, x: jnp.sin(layer(x)).sum(), argnums=1)(theirs, x)
    assert_close(jax.grad(lambda x: jnp.sin(ours(x)).sum())(x), want)
    assert_close([ours.mean[...], ours.var[...]], [theirs.mean[...], theirs.var[...]])


def test_an_empty_batch_leaves_the_averages():
    layer = layers.BatchNorm(2, rngs=nnx.Rngs(0))
    assert layer(np.zeros((0, 3, 2), np.float32)).shape == (0, 3, 2)
    assert (layer.mean[...] == 0).all() and (layer.var[...] == 1).all()


@pytest.mark.optimised
def test_moving_averages_do_not_cancel():
    layer = layers.BatchNorm(1, momentum=0, bessel_correction=False, rngs=nnx.Rngs(0))
    layer(np.float32([[1e-5], [2e-5], [6e-5]]))
    assert_close(layer.var[0], 14 / 3 * 1e-10)


def test_recompute_grad_does_not_lose_a_layers_state():
    rngs, x = nnx.Rngs(0), np.float32([[1], [2], [6]])
    call = tfgrads.recompute_grad(lambda layer, x: layer(x))
    told = tfgrads.recompute_grad(lambda layer, x, is_recomputing: layer(x))
    for layer in (layers.BatchNorm(1, rngs=rngs), nnx.Dropout(0.5, rngs=rngs)):
        with pytest.raises(ValueError, match="recompute_grad: f changed one of its arguments"):
            told(layer, x)
    layer = layers.BatchNorm(1, momentum=0.5, rngs=rngs)
    call(layer, x)
    assert_close([layer.mean[0], layer.var[0]], [1.5, 4.0])
    layer.eval()
    assert_close(call(layer, x), layer(x))


def test_override_gradients_on_an_unmodified_model():
    first, second = nnx.Linear(3, 8, rngs=nnx.Rngs(0)), nnx.Linear(8, 1, rngs=nnx.Rngs(1))
    guided, x = (
        tfgrads.override_gradients(
            nnx.Sequential(first, nnx.relu, second), {"Relu": tfgrads.rules.guided_relu}
        ),
        normal(3),
    )
    want = first.kernel[...] @ ((first(x) > 0) * jnp.maximum(second.kernel[:, 0], 0))
    assert_close(jax.grad(lambda x: guided(x)[0])(x), want)
