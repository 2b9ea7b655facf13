"""The kernels against the XLA definitions. CI also runs this file under the sanitizers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import example, given, settings, strategies as st

from tests.native.programs import DEEP_PROGRAMS, PROGRAMS, forward_and_backward
from tests.support import assert_close, normal
from tfgrads import nn
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.settings import forced
from tfgrads._native import library
from tfgrads._ops.nn.pooling.kernels import attributes

pytestmark = pytest.mark.skipif(not library.instruction_sets(), reason="the kernels are not built")
# With only two or three elements a channel, batch norm's gradient is all cancellation.
shapes = st.tuples(st.integers(1, 3), st.integers(4, 12), st.integers(4, 12), st.integers(1, 140))


def check(program, x, tolerance):
    with forced(REFERENCE):
        want = jax.jit(program)(x)
    for instruction_set in library.instruction_sets():
        with forced(instruction_set):
            assert_close(jax.jit(program)(x), want, tolerance)


@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
@settings(max_examples=2)
@given(shapes)
@example((3, 41, 37, 67))  # Several tasks, and a partial vector.
@example((1, 5, 5, 17))  # One entry past the last whole vector, of a pixel and of the array.
@example((2, 7, 7, 3))
@example((0, 3, 3, 3))
def test_any_shape(name, shape):
    check(forward_and_backward(name), normal(*shape), 1e-5)


@pytest.mark.parametrize("name", PROGRAMS)
@pytest.mark.slow
def test_bfloat16_and_vmap(name):
    x = normal(3, 1, 9, 7, 37).astype(jnp.bfloat16)
    check(jax.vmap(forward_and_backward(name)), x, 2**-7)
    check(forward_and_backward(name), x[0], 2**-7)


@pytest.mark.parametrize("name", ["batch_norm", "cross_entropy"])
def test_outputs_that_bypass_the_cache(name):
    check(forward_and_backward(name), normal(8, 26, 26, 1004), 1e-5)


@pytest.mark.parametrize("shape", [(3, 4, 4, 131), (40, 1, 3, 128)])
@pytest.mark.parametrize("name", ["conv_deep", "conv_deep_strided"])
def test_small_deep_maps_skip_their_padding(name, shape):
    check(forward_and_backward(name, DEEP_PROGRAMS), normal(*shape), 1e-5)


@pytest.mark.parametrize(
    "shape", [(2, 7, 9, 140), (9, 13, 20, 17)]
)  # Fewer tiles than outputs, and more.
def test_winograds_tiles(shape):
    check(forward_and_backward("conv_wide", DEEP_PROGRAMS), normal(*shape), 1e-5)


SUBNORMALS, NOT_FINITE = [1e-45, -1e-45, 3e-39, -3e-39], [np.inf, -np.inf, np.nan]


def hard_input(seed, specials, share):
    """Few distinct values, so that there are ties, with a share of special ones."""
    rng, shape = np.random.default_rng(seed), (2, 6, 5, 131)
    x = rng.integers(-8, 9, shape) / 4
    return np.where(rng.random(shape) < share, rng.choice(specials, shape), x).astype(np.float32)


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("name", PROGRAMS)
def test_special_values(name):
    programs = {}
    for form in (REFERENCE, *library.instruction_sets()):
        with forced(form):
            lowered = jax.jit(forward_and_backward(name)).lower(hard_input(0, [0], 0))
            programs[form] = lowered.compile()

    @settings(max_examples=40, report_multiple_bugs=False)
    @given(
        st.integers(0, 2**32),
        st.lists(st.sampled_from([0.0, -0.0, *SUBNORMALS, *NOT_FINITE]), min_size=1, max_size=3),
        st.sampled_from([0.001, 0.3, 1]),
    )
    def agree(seed, specials, share):
        x = hard_input(seed, specials, share)
        want, *others = (program(x) for program in programs.values())
        for got in others:
            # XLA takes a subnormal for zero, but may copy one unchanged.
            assert_close(*jax.tree.map(lambda y: np.where(np.abs(y) < 1e-37, 0, y), (got, want)))

    agree()


@pytest.mark.optimised
@pytest.mark.parametrize("k", [1, 5])
def test_top_k_of_subnormals(k):
    row = -np.exp(-np.linspace(0, 100, 4096)).astype(np.float32)
    x = np.stack([row, -row[::-1] * np.float32(1e-40), row[::-1]])
    check(lambda x: nn.top_k(x, k), x, 0)


@pytest.mark.slow
@settings(max_examples=6)
@given(
    st.tuples(*[st.sampled_from([1, 2, 7, 1000])] * 2),
    st.tuples(*[st.sampled_from([1, 3, 13, 1000])] * 2),
    st.sampled_from([0, 1, 2000]),
)
@example((1000, 1), (1, 1000), 0)
def test_extreme_attributes(strides, dilations, pad):
    pads = [(gap + pad * (step > 100),) * 2 for step, gap in zip(strides, dilations)]
    options = dict(strides=[1, *strides, 1], padding=[(0, 0), *pads, (0, 0)], dilations=dilations)

    def outputs(x, w):
        pools = [pool(x, dilations, strides, "SAME") for pool in (nn.max_pool2d, nn.avg_pool2d)]
        return nn.conv2d(x, w, **options), nn.depthwise_conv2d(x, w[..., :1], **options), *pools

    def program(x):
        y, pullback = jax.vjp(outputs, x, normal(3, 3, 5, 2))
        return y, pullback(y)

    check(program, normal(6, 12, 9, 5), 1e-5)


@pytest.mark.parametrize(
    "sizes, dtype, reduction",
    [
        (
            (301, 2203, 397),
            "float32",
            "none",
        ),  # Several blocks along each axis, and parts of tiles.
        ((301, 2203, 397), "float32", "mean"),
        ((301, 2203, 397), "bfloat16", "none"),
        ((1, 1, 1), "float32", "sum"),
    ],
)
def test_linear_cross_entropy(sizes, dtype, reduction):
    tokens, classes, features = sizes
    labels = np.where(np.arange(tokens) % 7 == 3, -1, np.arange(tokens) * 37 % classes)
    options = dict(
        ignore_index=-1, label_smoothing=0.1, z_loss=0.01, soft_cap=3, reduction=reduction
    )
    layer = normal(tokens, features), normal(classes, features) / 8, normal(classes)

    def program(layer):
        y, pullback = jax.vjp(lambda *a: nn.linear_cross_entropy(labels, *a, **options), *layer)
        return y, pullback(y)

    check(program, [x.astype(jnp.dtype(dtype)) for x in layer], 2**-7 if "16" in dtype else 1e-5)


def raw_call(kernel, results, *arrays, sizes):
    """Calls each build of a kernel with no checks in front of it."""
    for instruction_set in library.instruction_sets():
        call = jax.ffi.ffi_call(library.target(instruction_set, kernel), results)
        given = {"attributes": jax.tree.map(np.float64, sizes), "kernel": kernel}
        with jax.default_device(jax.devices("cpu")[0]):
            yield call(*arrays, elements=np.int64(arrays[0].size), **given)


@pytest.mark.parametrize("label", [-(2**31), -1, 5, 2**31 - 1])
def test_kernels_check_their_labels(label):
    logits, labels, row = normal(1, 5), np.int32([label]), np.ones(1, np.float32)
    sizes = {"rows": 1, "columns": 5}
    for loss, _, _, total in raw_call("cross_entropy", [row] * 4, logits, labels, sizes=sizes):
        assert np.isnan([loss, total]).all()
    for grad in raw_call("cross_entropy_backward", logits, logits, labels, *[row] * 4, sizes=sizes):
        assert np.isnan(grad).all()


@pytest.mark.parametrize(
    ("top", "bottom"), [([0, 9], [2, 12]), ([2, 0], [4, 2]), ([-9, 0], [-1, 4])]
)
def test_kernels_check_their_bounds(top, bottom):
    bounds = np.int32([top, bottom, [-(2**31), 2], [2, 2**31 - 1]])
    x, y = normal(1, 4, 4, 3), normal(1, 2, 2, 3)
    for kernel, source, result in (("average_pool", x, y), ("average_pool_backward", y, x)):
        for got in raw_call(kernel, result, source, *bounds, sizes=attributes(x.shape, (2, 2), 2)):
            assert np.isnan(got).all()
