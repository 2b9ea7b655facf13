import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import PartitionSpec as P

from tests.support import assert_close, assert_ulps, normal, value_and_vjp
from tfgrads import nn, raw_ops

ONE, ZERO = np.ones(1, np.float32), np.zeros(1, np.float32)


def normalised(values):
    return nn.fused_batch_norm(jnp.asarray(values).reshape(-1, 1, 1, 1), ONE, ZERO)[0].ravel()


def reference(x, scale, offset, grad, axes=(0, 1, 2)):
    x, grad = x.astype(np.float64), grad.astype(np.float64)
    r = 1 / np.sqrt(x.var(axes, keepdims=True) + 1e-3)
    z = (x - x.mean(axes, keepdims=True)) * r
    scale, offset = scale.reshape(r.shape), offset.reshape(r.shape)
    centred = grad - grad.mean(axes, keepdims=True) - z * (grad * z).mean(axes, keepdims=True)
    return z * scale + offset, (scale * r * centred, (grad * z).sum(axes), grad.sum(axes))


@pytest.mark.optimised
def test_large_offsets_cancel(path):
    assert_close(
        normalised(np.float32([10000, 10001, 10002])), np.array([-1, 0, 1]) * 1.223827, 1e-6
    )
    assert np.abs(normalised(np.full(4096, 1000.1, np.float32))).max() == 0


@pytest.mark.optimised
@pytest.mark.parametrize("data_format", ["NHWC", "NCHW"])
def test_is_accurate_to_a_few_ulps(path, data_format):
    x = normal(16, 37, 37, 5)
    x[..., 1] += 1e5  # The mean is not a float32.
    x[0, 0, 0, 2] = 3e3  # The first element is an outlier.
    x[..., 3] *= 1e25  # The variance overflows.
    x[..., 4] *= 1e18  # Only the sum of squares does.
    grad, scale, offset, axes = normal(*x.shape, seed=1), normal(5), normal(5, seed=1), (0, 1, 2)
    if data_format == "NCHW":
        x, grad, axes = np.moveaxis(x, 3, 1), np.moveaxis(grad, 3, 1), (0, 2, 3)
    f = lambda *args: nn.fused_batch_norm(*args, data_format=data_format)[0]
    y, (x_grad, *vector_grads) = value_and_vjp(f, x, scale, offset, grad=grad)
    want_y, (want_x_grad, *want_vector_grads) = reference(x, scale, offset, grad, axes)
    by_channel = lambda a: list(np.moveaxis(np.asarray(a), data_format.index("C"), 0))
    assert_close(
        by_channel(y) + by_channel(x_grad), by_channel(want_y) + by_channel(want_x_grad), 6e-7
    )
    assert_close(vector_grads, want_vector_grads, 1e-6)


@pytest.mark.optimised
def test_half_precision_statistics_are_float32(path):
    for dtype in (jnp.float16, jnp.bfloat16):
        x = jnp.tile(jnp.array([512, 1024], dtype), 10000).reshape(-1, 1, 1, 1)
        y, mean, variance = nn.fused_batch_norm(x, [1], [0])
        assert (y.dtype, mean.dtype, y[1].item(), mean[0]) == (dtype, np.float32, 1, 768)
        assert_ulps(variance, [256**2 * 20000 / 19999], 2)


def test_third_derivative(path):
    f = lambda t: (
        normalised(jnp.array([1.0, 2, 6]) + t * jnp.array([2.0, 1, 1])) @ jnp.array([1, -2, 0.5])
    )
    assert jax.jit(jax.grad(jax.grad(jax.grad(f))))(0.0) == pytest.approx(0.009869, abs=1e-6)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_bad_value_spoils_its_own_channel_only(path, bad):
    x = normal(2, 3, 3, 2)
    x[1, 1, 1, 0] = bad
    y, _, variance = nn.fused_batch_norm(x, [1, 1], [0, 0])
    assert np.isnan(y[..., 0]).all() and np.isnan(variance[0]) and np.isfinite(y[..., 1]).all()


def test_one_element_has_zero_variance(path):
    assert [v.item() for v in nn.fused_batch_norm([[[[5.0]]]], [2], [3])] == [3, 5, 0]


def test_no_gradient_flows_through_statistics():
    def statistics(x, mean, variance):
        frozen = nn.fused_batch_norm(
            jax.lax.stop_gradient(x), ONE, ZERO, mean, variance, is_training=False
        )
        moving = nn.fused_batch_norm(x, ONE, ZERO, mean, variance, exponential_avg_factor=0.5)
        return sum(y.sum() for y in (*frozen, *moving[1:]))

    grads = jax.grad(statistics, (0, 1, 2))(normal(2, 2, 2, 1), ONE, ONE)
    assert not any(grad.any() for grad in grads)


def test_reserve_spaces_hold_the_statistics_used():
    x = normal(2, 3, 3, 1)
    trained = raw_ops.FusedBatchNormV3(x, ONE, ZERO, [np.nan], [np.nan])
    assert_close(trained[3:], (x.mean((0, 1, 2)), x.var((0, 1, 2)), np.zeros(0)))
    assert np.isfinite(trained.batch_mean)
    frozen = raw_ops.FusedBatchNormV3(x, ONE, ZERO, [2.0], [3.0], is_training=False)
    assert [v.item() for v in frozen[1:5]] == [2, 3, 2, 3]


@pytest.mark.parametrize("is_training", [True, False])
def test_grad_op_trusts_its_reserve_spaces(tf, path, is_training):
    args = {
        "y_backprop": normal(2, 3, 3, 2, seed=1),
        "x": normal(2, 3, 3, 2),
        "scale": normal(2),
        "reserve_space_1": np.float32([0.5, -1]),
        "reserve_space_2": np.float32([2, 0.25]),
        "is_training": is_training,
    }
    assert_close(raw_ops.FusedBatchNormGrad(**args)[:3], tf.raw_ops.FusedBatchNormGrad(**args)[:3])


@pytest.mark.parametrize("is_training", [True, False])
def test_empty_batch_has_nan_statistics(is_training):
    y, *statistics = nn.fused_batch_norm(
        np.zeros((0, 2, 2, 1)), ONE, ZERO, ZERO, ONE, is_training=is_training
    )
    assert y.shape == (0, 2, 2, 1) and np.isnan(statistics).all()


_LOSES_THE_AXIS = pytest.mark.xfail(
    jax.__version_info__ >= (0, 11),
    reason="JAX traces a nested custom_jvp rule after vmap has unbound its axis name",
    raises=NameError,
    strict=True,
)


@pytest.mark.parametrize("transform", ["shard_map", pytest.param("vmap", marks=_LOSES_THE_AXIS)])
def test_axis_name_shares_the_statistics(transform):
    x, scale = normal(4, 3, 3, 2) + np.arange(4, dtype=np.float32).reshape(4, 1, 1, 1), normal(2)

    def layer(x, scale, axis_name=None):
        moving = np.ones(2, np.float32)
        return nn.fused_batch_norm(
            x, scale, scale, moving, moving, exponential_avg_factor=0.1, axis_name=axis_name
        )

    def split(x, scale):
        shared = lambda x, scale: layer(x, scale, "d")
        if transform == "vmap":
            y, mean, variance = jax.vmap(shared, (0, None), axis_name="d")(x[:, None], scale)
            return y[:, 0], mean[0], variance[0]
        mesh = jax.make_mesh(
            (4,), ("d",), (jax.sharding.AxisType.Auto,), devices=jax.devices("cpu")
        )
        specs = {"in_specs": (P("d"), P()), "out_specs": (P("d"), P(), P())}
        return jax.shard_map(shared, mesh=mesh, **specs)(x, scale)

    def derivatives(f):
        first = jax.grad(lambda *args: jnp.sin(f(*args)[0] + 1).sum(), (0, 1))
        second = jax.grad(lambda *args: sum(jnp.sin(g).sum() for g in first(*args)), (0, 1))
        return jax.jit(lambda *a: (f(*a), first(*a), second(*a), jax.jvp(f, a, a)[1][0]))(x, scale)

    chex.assert_trees_all_close(
        *jax.device_get([derivatives(split), derivatives(layer)]), rtol=2e-4, atol=2e-5
    )


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        (
            {"x": np.ones((2, 1))},
            ValueError,
            r"x must have rank 4 for data_format NHWC, got \(2, 1\)",
        ),
        ({"x": np.ones((1, 1, 1, 1), int)}, TypeError, "x must have a floating-point dtype"),
        ({"scale": [1, 2]}, ValueError, r"scale must have shape \(1,\).* got \(2,\)"),
        ({"data_format": "HWC"}, ValueError, "data_format must be one of"),
        ({"epsilon": -1}, ValueError, "epsilon must be at least 0"),
        ({"is_training": "no"}, TypeError, "is_training must be True or False"),
        ({"is_training": False}, ValueError, "mean and variance are needed"),
        ({"exponential_avg_factor": 0.1}, ValueError, "mean and variance are needed"),
    ],
)
def test_bad_arguments(changes, error, message):
    with pytest.raises(error, match=f"FusedBatchNormV3: {message}"):
        nn.fused_batch_norm(**{"x": np.ones((1, 1, 1, 1)), "scale": ONE, "offset": ZERO} | changes)


@pytest.mark.optimised
def test_sampled_rows_that_are_unlike_the_rest_cost_few_digits(path):
    x = normal(4, 32, 32, 1) + np.float32(1e4)
    x[:, :2] += 1e3
    assert_ulps(
        raw_ops.FusedBatchNorm(x, ONE, ZERO, [], []).reserve_space_2, [x.var(dtype=float)], 32
    )


def test_frozen_grad_op_takes_channels_first_and_has_empty_last_outputs():
    x, grad, vectors = normal(2, 3, 4, 1), normal(2, 3, 4, 1, seed=1), (ONE, ZERO, ONE)
    last = raw_ops.FusedBatchNormGrad(grad, x, *vectors, is_training=False)
    images = (np.moveaxis(a, 3, 1) for a in (grad, x))
    first = raw_ops.FusedBatchNormGrad(*images, *vectors, is_training=False, data_format="NCHW")
    assert_close([first[0][:, 0], *first[1:]], [last[0][..., 0], *last[1:3], *np.zeros((2, 0))])


def test_rank_five_labelled_nhwc_is_refused():
    with pytest.raises(ValueError, match="x must have rank 4 for data_format NHWC"):
        nn.fused_batch_norm(np.ones((1,) * 5), ONE, ZERO)


def test_the_factor_may_be_traced():
    def step(averages, inputs):
        i, x = inputs
        factor = 1 / (i + 1)
        return nn.fused_batch_norm(x, ONE, ZERO, *averages, exponential_avg_factor=factor)[1:], None

    batches = np.float32([[1, 2, 6], [2, 4, 12]]).reshape(2, 3, 1, 1, 1)
    start = (np.full(1, np.nan, np.float32),) * 2
    averages, _ = jax.lax.scan(step, start, (np.arange(2), batches))
    assert_close(averages, (np.float32([4.5]), np.float32([17.5])))


def test_an_empty_batch_leaves_moving_averages():
    x = np.zeros((0, 2, 2, 1), np.float32)
    _, *averages = nn.fused_batch_norm(x, ONE, ZERO, [3.0], [5.0], exponential_avg_factor=0.1)
    assert np.ravel(averages).tolist() == [3, 5]
