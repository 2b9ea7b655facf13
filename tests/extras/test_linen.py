import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen, nnx, serialization

import tfgrads
from tests.support import among_nans, assert_close, normal
from tfgrads import linen as layers, nn

KEY = jax.random.key(0)
AS_LINEN = dict(epsilon=1e-5, bessel_correction=False)


def run(layer, variables, x, **kwargs):
    """The output, the moved statistics, and the gradients."""

    def loss(params, x):
        y, moved = layer.apply(variables | params, x, mutable="batch_stats", **kwargs)
        return (y * normal(*y.shape, seed=1)).sum(), (y, moved)

    params = {"params": variables.get("params", {})}
    return jax.jit(jax.grad(loss, (0, 1), has_aux=True))(params, x)


def check_alike(ours, theirs, x, tolerance=1e-5, **kwargs):
    variables = theirs.init(KEY, x)
    assert jax.tree.structure(ours.init(KEY, x)) == jax.tree.structure(variables)
    assert_close(ours.init(KEY, x), variables, 0)
    variables = jax.tree.map(lambda v: v + normal(*v.shape) ** 2 / 4, variables)
    got, want = (run(layer, variables, x, **kwargs) for layer in (ours, theirs))
    assert jax.tree.map(jnp.result_type, got) == jax.tree.map(jnp.result_type, want)
    assert_close(got, want, tolerance)


@pytest.mark.parametrize(
    "name, shape, options",
    [
        ("Conv", (2, 7, 6, 4), dict(kernel_size=(3, 2), strides=2)),
        ("Conv", (9, 4), dict(kernel_size=3, padding="CAUSAL", feature_group_count=2)),
        ("Conv", (2, 5, 4), dict(kernel_size=3, padding=1, input_dilation=2, use_bias=False)),
        ("ConvTranspose", (2, 4, 5, 4), dict(kernel_size=(3, 2), strides=(2, 3))),
        ("ConvTranspose", (5, 4), dict(kernel_size=3, strides=2, transpose_kernel=True)),
        ("ConvTranspose", (2, 5, 4), dict(kernel_size=3, strides=2, padding="CIRCULAR")),
    ],
)
def test_convolutions_match_linen(name, shape, options):
    check_alike(*(getattr(m, name)(6, **options) for m in (layers, linen)), normal(*shape))


def test_depthwise_is_a_grouped_conv():
    ours, x = layers.DepthwiseConv((3, 3), 2, depth_multiplier=2), normal(2, 7, 6, 4)
    theirs = linen.Conv(8, (3, 3), 2, feature_group_count=4)
    variables = theirs.init(KEY, x)
    assert jax.tree.map(jnp.shape, ours.init(KEY, x)) == jax.tree.map(jnp.shape, variables)
    assert_close(run(ours, variables, x), run(theirs, variables, x))


@pytest.mark.parametrize(
    "options, kwargs",
    [
        (dict(use_running_average=False), {}),
        (dict(use_running_average=True, axis=1), {}),
        (dict(use_running_average=False, use_scale=False, use_bias=False, momentum=0.5), {}),
        (dict(use_running_average=False, axis=(3, 1)), dict(mask=normal(6, 1, 5, 1) > -1)),
    ],
)
def test_batch_norm_matches_linen(options, kwargs):
    ours, theirs = layers.BatchNorm(**options, **AS_LINEN), linen.BatchNorm(**options)
    check_alike(ours, theirs, normal(6, 4, 5, 3), **kwargs)


@pytest.mark.parametrize("dtype", [None, jnp.bfloat16])
def test_batch_norm_has_linens_dtypes(dtype):
    ours, theirs = (
        layers.BatchNorm(False, dtype=dtype, **AS_LINEN),
        linen.BatchNorm(False, dtype=dtype),
    )
    check_alike(ours, theirs, normal(16, 8, 3).astype(jnp.bfloat16), 2**-6)


def test_batch_norm_is_the_nnx_layers():
    x, in_nnx = normal(6, 5, 3) + 1000, tfgrads.flax.BatchNorm(3, rngs=nnx.Rngs(0))
    layer = layers.BatchNorm(False)
    y, moved = layer.apply(layer.init(KEY, x), x, mutable="batch_stats")
    assert_close((y, moved), (in_nnx(x), [in_nnx.mean[...], in_nnx.var[...]]), 0)


def test_batch_norm_shares_statistics_and_initialises_without_its_axis():
    x, layer = normal(4, 5, 3), layers.BatchNorm(False, axis_name="batch")
    variables = layer.init(KEY, x[0])
    apply = functools.partial(layer.apply, variables, mutable="batch_stats")
    whole = layers.BatchNorm(False).apply(variables, x, mutable="batch_stats")
    assert_close(jax.vmap(apply, out_axes=(0, None), axis_name="batch")(x), whole)


def test_a_linen_checkpoint_loads():
    def network(lib, **options):
        class Network(linen.Module):
            @linen.compact
            def __call__(self, x):
                x = lib.BatchNorm(True, **options)(lib.Conv(4, (3, 3))(x))
                return lib.ConvTranspose(2, (2, 2), (2, 2))(x)

        return Network()

    x, theirs, ours = normal(2, 5, 5, 3), network(linen), network(layers, **AS_LINEN)
    variables = theirs.init(KEY, x)
    loaded = serialization.from_bytes(
        ours.init(jax.random.key(1), x), serialization.to_bytes(variables)
    )
    assert_close(ours.apply(loaded, x), theirs.apply(variables, x))


@pytest.mark.parametrize(
    "name, pool", [("Max", nn.fractional_max_pool), ("Avg", nn.fractional_avg_pool)]
)
def test_fractional_pools(name, pool):
    layer, x = (
        getattr(layers, f"Fractional{name}Pool")(1.44, overlapping=True),
        normal(2, 20, 20, 3),
    )
    assert_close(layer.apply({}, x, KEY), pool(x, 1.44, overlapping=True, key=KEY)[0], 0)
    draws = [layer.apply({}, x, rngs={"pooling": jax.random.key(seed)}) for seed in (0, 0, 1)]
    assert np.array_equal(*draws[:2]) and not np.array_equal(*draws[1:])


def test_gradient_reversal():
    slope = jax.grad(lambda x, *strength: layers.GradientReversal(2).apply({}, x, *strength))
    assert (slope(1.0), jax.jit(slope)(1.0, 0.5)) == (-2, -0.5)


@pytest.mark.parametrize(
    "layer, message",
    [
        (layers.Conv(2, (3, 3)), "Conv: inputs must end with 2 spatial axes"),
        (layers.ConvTranspose(2, 3, mask=np.ones(2)), "ConvTranspose: mask must have shape"),
        (layers.DepthwiseConv(3, depth_multiplier=0), "DepthwiseConv: depth_multiplier must be"),
        (layers.BatchNorm(False, axis=2), "BatchNorm: axis must be in"),
        (layers.BatchNorm(False, epsilon=-1), "BatchNorm: epsilon must be at least 0"),
        (layers.FractionalMaxPool(1.5), "FractionalMaxPool: value must have rank 4"),
    ],
)
def test_errors_name_the_layer(layer, message):
    with pytest.raises(ValueError, match=message):
        layer.init(KEY, normal(4, 3))


def test_padding_that_crops_one_end_and_extends_the_other(path):
    x, layer = normal(2, 7, 4, 8), tfgrads.linen.Conv(8, (2, 2), padding=[(-1, 1), (0, 0)])
    variables = {"params": {"kernel": normal(2, 2, 8, 8), "bias": normal(8)}}
    moved = np.pad(x[:, 1:], [(0, 0), (0, 1), (0, 0), (0, 0)])
    want = layer.clone(padding="VALID").apply(variables, moved)
    assert_close(jax.jit(layer.apply)(variables, among_nans(x)), want)
