"""The pools where TensorFlow is no guide: special values, accuracy, sharding and export."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P
from numpy.testing import assert_array_equal

import tfgrads
from tests.support import assert_close, assert_ulps, normal, value_and_vjp
from tfgrads import nn, raw_ops

NAN, INF = np.nan, np.inf
ONES = [1, 1, 1, 1]
PAIRS = {"ksize": [1, 1, 2, 1], "strides": [1, 1, 2, 1], "padding": "VALID"}


def row(*values, dtype=np.float32):
    return np.array(values, dtype).reshape(1, 1, -1, 1)


def assert_rows(got, *want):
    for array, values in zip(jax.tree.leaves(got), want, strict=True):
        assert_array_equal(np.ravel(array), values)


def winners(x, ksize, strides):
    """The flat index of each SAME window's winner. NumPy's argmax takes the first NaN, too."""
    spans = []
    for length, size, stride in zip(x.shape, ksize, strides):
        count = -(-length // stride)
        before = max((count - 1) * stride + size - length, 0) // 2
        starts = np.arange(count) * stride - before
        spans.append([slice(max(start, 0), start + size) for start in starts])
    index = np.arange(x.size).reshape(x.shape)
    found = [index[window].flat[x[window].argmax()] for window in itertools.product(*spans)]
    return np.reshape(found, [len(axis) for axis in spans])


def special(shape):
    """Ties everywhere. Each example has its own share of NaN and infinities."""
    kinds = [[-INF], [NAN], [-INF, 0, 1, INF], [-INF] * 20 + [0, 1, 1, INF, NAN]]
    rng = np.random.default_rng(0)
    return np.stack([rng.choice(kind, shape) for kind in kinds]).astype(np.float32)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("suffix", "data_format", "shape", "ksize", "strides"),
    [
        ("", "NHWC", (7, 6, 19), [1, 3, 3, 1], [1, 2, 2, 1]),
        ("", "NCHW", (2, 5, 7), [1, 1, 3, 2], [1, 1, 1, 3]),
        ("", "NHWC", (9, 8, 2), [1, 6, 7, 1], [1, 1, 1, 1]),
        ("", "NCHW", (2, 19, 35), [1, 1, 17, 16], [1, 1, 17, 16]),
        ("", "NHWC", (2, 3, 7), [1, 1, 2, 3], [1, 1, 1, 2]),
        ("", "NCHW", (7, 6, 6), [1, 3, 4, 4], [1, 1, 1, 1]),
        ("3D", "NCDHW", (2, 4, 3, 5), [1, 1, 3, 2, 2], [1, 1, 2, 1, 2]),
    ],
)
def test_max_pool_and_its_grad_ops_agree_on_the_winners(
    path, suffix, data_format, shape, ksize, strides
):
    attrs = {"ksize": ksize, "strides": strides, "padding": "SAME", "data_format": data_format}
    pool, grad, grad_grad = (getattr(raw_ops, f"MaxPool{suffix}{'Grad' * n}") for n in range(3))
    x = special(shape)
    index = winners(x, ksize, strides)
    dy, dx = (np.round(8 * normal(*a.shape)) for a in (index, x))

    def run(x, dy, dx):
        y, pullback = jax.vjp(lambda x: pool(x, **attrs), x)
        return y, pullback(dy)[0], grad(x, y, dy, **attrs), grad_grad(x, y, dx, **attrs)

    routed = np.bincount(index.ravel(), dy.ravel(), x.size)
    index = index.ravel()
    assert_rows(jax.jit(run)(x, dy, dx), x.flat[index], routed, routed, dx.flat[index])


def test_argmax_ops_agree_on_the_winners(path):
    attrs = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 1, 1]}
    x = special((5, 4, 3))
    index, dx = winners(x, **attrs).ravel(), np.round(8 * normal(*x.shape))
    attrs |= {"padding": "SAME", "include_batch_in_index": True}

    def run(x, dx):
        y, argmax = raw_ops.MaxPoolWithArgmax(x, **attrs)
        picked = raw_ops.MaxPoolGradGradWithArgmax(x, dx, argmax, **attrs)
        return y, argmax, picked, raw_ops.MaxPoolGradWithArgmax(x, picked, argmax, **attrs)

    routed = np.bincount(index, dx.flat[index], x.size)
    assert_rows(jax.jit(run)(x, dx), x.flat[index], index, dx.flat[index], routed)


@pytest.mark.optimised
def test_nan_wins_and_an_infinite_gradient_goes_only_to_the_winner(path):
    got = value_and_vjp(
        lambda x: nn.max_pool(x, [1, 4], 1, "VALID"), row(3, NAN, 1, 2), grad=row(INF)
    )
    assert_rows(got, [NAN], [0, INF, 0, 0])


def test_grad_grad_ignores_the_values_of_orig_output():
    x = row(1, 2, 3, 4)
    assert_rows(raw_ops.MaxPoolGradGrad(x, row(1, 9), 10 * x, **PAIRS), [20, 40])


def test_second_order_with_explicit_padding():
    pool = lambda x: nn.max_pool(x, [1, 2], 1, [[0, 0], [0, 0], [1, 1], [0, 0]])
    hessian = jax.jit(jax.hessian(lambda x: (pool(x) ** 2).sum() / 2))(row(-1, -3, -2))
    assert_array_equal(hessian.reshape(3, 3), np.diag([2, 0, 2]))


@pytest.mark.parametrize("dtype", [np.int8, np.uint8, np.int32])
def test_integers(dtype):
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x, filters = row(low, low, high - 1, high, dtype=dtype), np.zeros((1, 3, 1), dtype)

    def run(x):
        y, argmax = nn.max_pool_with_argmax(x, [1, 3], 1, "SAME")
        routed = raw_ops.MaxPoolGrad(
            x, y, jnp.ones_like(y), ksize=[1, 1, 3, 1], strides=ONES, padding="SAME"
        )
        return y, routed, nn.erosion2d(x, filters, ONES, "SAME", "NHWC", ONES), argmax

    got = jax.jit(run)(x)
    assert_rows(
        got, [low, high - 1, high, high], [1, 0, 1, 2], [low, low, low, high - 1], [0, 2, 3, 3]
    )
    assert {y.dtype for y in got[:3]} == {np.dtype(dtype)}


def test_same_padding_of_volumes_is_never_negative():
    pools = nn.max_pool3d, nn.avg_pool3d
    assert_rows([pool(row(1, 2, 3)[None], 1, 3, "SAME") for pool in pools], [1], [1])


def test_grad_of_volumes_may_have_its_own_dtype():
    x, attrs = row(1, 2)[None], {"ksize": [1, 1, 1, 2, 1], "strides": [1] * 5, "padding": "VALID"}
    got = raw_ops.MaxPool3DGrad(x, x[..., 1:, :], row(3, dtype=np.float16)[None], **attrs)
    assert got.dtype == np.float16
    assert_rows(got, [0, 3])


def test_argmax_dtype_follows_x64():
    dtype = lambda **attrs: (
        jax.eval_shape(
            lambda x: raw_ops.MaxPoolWithArgmax(x, **PAIRS, **attrs), row(1, 2)
        ).argmax.dtype
    )
    assert dtype() == np.int32
    with jax.enable_x64():
        assert (dtype(), dtype(Targmax=np.int32)) == (np.int64, np.int32)


@pytest.mark.parametrize(("include_batch", "bad"), [(False, -1), (False, 2), (True, 1), (True, 4)])
def test_a_bad_argmax_raises_or_gives_nan(include_batch, bad):
    x = np.concatenate([row(1, 2), row(3, 4)])
    argmax = np.array([1, bad]).reshape(2, 1, 1, 1)
    attrs = PAIRS | {"include_batch_in_index": include_batch}
    calls = [
        lambda argmax: raw_ops.MaxPoolGradWithArgmax(x, x[:, :, :1], argmax, **attrs),
        lambda argmax: raw_ops.MaxPoolGradGradWithArgmax(x, x, argmax, **attrs),
    ]
    for call in calls:
        with pytest.raises(
            ValueError, match=rf"argmax must .* got {bad} at position \[1, 0, 0, 0\]"
        ):
            call(argmax)
    assert_rows(jax.jit(lambda i: [call(i) for call in calls])(argmax), [0, 1, NAN, NAN], [2, NAN])


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
def test_a_window_just_too_large_gives_no_output(name):
    got = value_and_vjp(lambda x: getattr(nn, name)(x, [1, 3], 1, "VALID"), row(1, 2))
    assert_rows(got, [], [0, 0])


def test_mean_across_channels_and_strides_beyond_the_window():
    x = np.arange(6, dtype=np.float32).reshape(1, 1, 1, 6)
    got = value_and_vjp(lambda x: nn.avg_pool(x, [1, 1, 1, 2], [1, 1, 1, 4], "VALID"), x)
    assert_rows(got, [0.5, 4.5], [0.5, 0.5, 0, 0, 0.5, 0.5])
    assert_rows(nn.max_pool(x, 1, [1, 1, 1, 2], "VALID"), [0, 2, 4])
    assert_rows(nn.pool(x.reshape(1, 6, 1), [2], "MAX", [3]), [1, 4])


@pytest.mark.optimised
@pytest.mark.parametrize("size", [4, 50])
def test_means_neither_overflow_nor_vanish_nor_swallow_nan(path, size):
    is_scaled = size == 4 and path in ("gpu", "tpu")  # By 1/8, as docs/differences.md says.
    values = np.array([3e38, 2e-38 * (8 if is_scaled else 1), -INF, NAN], np.float32)
    got = nn.avg_pool(np.tile(values, (1, size + 1, 1)), size, 1, "VALID")
    assert_ulps(got, np.tile(values.astype(np.float64), (1, 2, 1)), 4)


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("dtype", "ulps"), [(np.float32, 8), (jnp.bfloat16, 0.5), (np.float16, 0.5)]
)
@pytest.mark.parametrize("length", [10_000, 10_003])
def test_long_means_do_not_stall(path, dtype, ulps, length):
    x = (1000 + normal(1, length, 2)).astype(dtype)
    want = np.lib.stride_tricks.sliding_window_view(x.astype(np.float64), 10_000, 1).copy().mean(-1)
    assert_ulps(nn.avg_pool(x, 10_000, 1, "VALID"), want, ulps)


@pytest.mark.optimised
def test_long_sums_of_gradients_do_not_stall(path):
    x = np.zeros((1, 1, 1000, 1), jnp.bfloat16)
    x[:, :, 500] = 1

    def gradients(x, filters):
        pool = lambda x: nn.max_pool(x, [1, 1001], 1, "SAME").sum()
        dilate = lambda filters: nn.dilation2d(x, filters, ONES, "SAME", "NHWC", ONES).sum()
        return jax.grad(pool)(x).max(), jax.grad(dilate)(filters)

    assert_rows(jax.jit(gradients)(x, x[0, :, :1]), [1000], [1000])


@pytest.mark.optimised
def test_gradient_of_a_mean_that_overhangs_both_ends():
    _, (grad,) = value_and_vjp(lambda x: nn.avg_pool(x, [1, 5], 1, "SAME"), row(1, 2, 3, 4))
    assert_ulps(grad.ravel(), np.array([5, 7, 7, 5]) / 6, 2)


def test_mean_of_complex_numbers():
    got = nn.avg_pool(row(1j, 2, 3 + 1j, dtype=np.complex64), [1, 2], 1, "SAME")
    assert_rows(got, [1 + 0.5j, 2.5 + 0.5j, 3 + 1j])


@pytest.mark.optimised
@pytest.mark.parametrize(
    ("x", "heights", "rate", "want"),
    [
        ([1, NAN, NAN], [0, 0, 0], 1, ([NAN] * 3, [0, 3, 0], [1, 1, 1])),
        ([-INF] * 3, [0, 0, 0], 1, ([-INF] * 3, [2, 1, 0], [2, 1, 0])),
        ([1, 2, 3], [INF, 0, 0], 1, ([2, INF, INF], [1, 2, 0], [2, 0, 1])),
        ([1, 2], [0, 0], 4, ([-INF] * 2, [0, 0], [0, 0])),
    ],
)
def test_dilation_at_special_values_and_in_the_padding(x, heights, rate, want):
    dilate = lambda *args: nn.dilation2d(*args, ONES, "SAME", "NHWC", [1, 1, rate, 1])
    assert_rows(value_and_vjp(dilate, row(*x), row(*heights)[0]), *want)


def test_overrides_reach_the_op_behind_every_function():
    def total(x):
        with tfgrads.gradient_override_map({"MaxPool": "TestPoolOnes"}):
            return nn.max_pool1d(x, 2, 1, "SAME").sum() + nn.pool(x, [2], "MAX", dilations=2).sum()

    tfgrads.RegisterGradient("TestPoolOnes")(lambda op, grad: jnp.ones_like(op.inputs[0]))
    assert_rows(jax.jit(jax.grad(total))(normal(1, 4, 1)), [2] * 4)


def test_max_pool_keeps_one_byte_per_window_for_its_gradient():
    pullback = jax.eval_shape(
        lambda x: jax.vjp(lambda x: nn.max_pool(x, 16, 16, "SAME"), x)[1], normal(2, 32, 32, 3)
    )
    assert [(kept.shape, kept.dtype) for kept in jax.tree.leaves(pullback)] == [
        ((2, 2, 2, 3), np.uint8)
    ]


def _every_route(x):
    """A value and two orders of derivative through each way of computing a pool."""

    def pools(x):
        y, argmax = nn.max_pool_with_argmax(x, 2, 2, "VALID")
        halves = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
        return [
            raw_ops.MaxPoolGradWithArgmax(x, y, argmax, **halves),
            *(pool(x, size, 1, "SAME") for pool in (nn.max_pool, nn.avg_pool) for size in (2, 6)),
            *(
                nn.dilation2d(x, normal(size, size, 2), ONES, "SAME", "NHWC", ONES)
                for size in (2, 6)
            ),
            nn.pool(x, [2, 1], "MAX", dilations=[2, 1]),
        ]

    slope = jax.grad(lambda x: sum((y * y).sum() for y in pools(x)))
    return jax.jvp(slope, (x,), (x,))


@pytest.fixture(scope="module")
def unsharded():
    x = normal(4, 6, 6, 2)
    return x, jax.jit(_every_route)(x)


@pytest.mark.optimised
@pytest.mark.parametrize("mode", ["Auto", "Explicit", "shard_map"])
@pytest.mark.slow
def test_a_sharded_batch_is_never_gathered(unsharded, mode):
    x, want = unsharded
    mesh = jax.make_mesh(
        (2,),
        ("batch",),
        (getattr(AxisType, mode, AxisType.Explicit),),
        devices=jax.devices("cpu")[:2],
    )
    run = _every_route
    if mode == "shard_map":
        run = jax.shard_map(run, mesh=mesh, in_specs=P("batch"), out_specs=P("batch"))
    x = jax.device_put(x, NamedSharding(mesh, P("batch")))
    with jax.set_mesh(mesh):
        compiled = jax.jit(run).lower(x).compile()
        assert_close(compiled(x), want)
    assert "all-gather" not in compiled.as_text()


def test_export_with_a_symbolic_batch(unsharded):
    x, want = unsharded
    spec = jax.ShapeDtypeStruct(jax.export.symbolic_shape("batch, 6, 6, 2"), x.dtype)
    assert_close(jax.export.export(jax.jit(_every_route))(spec).call(x), want)
