"""Each of JAX's steps that has a stand-in keeps its meaning."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import assume, given, settings, strategies as st
from jax import lax

import tfgrads
from tests.acceleration.support import check, conv, kernels, needs_kernels, with_gradients
from tests.support import assert_close, normal
from tfgrads import nn

pytestmark = needs_kernels
FIRST = ("NCHW", "OIHW", "NCHW")
VOLUMES = ("NDHWC", "DHWIO", "NDHWC")


@pytest.mark.parametrize(
    "x, w, options",
    [
        ((2, 9, 8, 5), (3, 2, 5, 7), dict(strides=(2, 1), rhs_dilation=(1, 2))),
        ((2, 5, 9, 8), (7, 5, 3, 3), dict(dimension_numbers=FIRST, padding=[(-1, 2), (4, -1)])),
        ((2, 9, 8, 6), (3, 3, 1, 6), dict(strides=(2, 2), feature_group_count=6)),
        ((2, 9, 8, 3), (3, 3, 1, 6), dict(feature_group_count=3)),
        ((2, 9, 8, 6), (2, 3, 3, 4), dict(feature_group_count=2)),
        ((2, 5, 4, 3), (3, 4, 3, 5), dict(lhs_dilation=(2, 3), padding=[(2, 1), (0, 3)])),
        (
            (2, 5, 4, 3),
            (3, 3, 1, 3),
            dict(lhs_dilation=(2, 2), padding=[(1, 2)] * 2, feature_group_count=3),
        ),
        ((2, 11, 3), (4, 3, 5), dict(strides=(2,), dimension_numbers=("NWC", "WIO", "NWC"))),
        ((2, 6, 5, 4, 3), (3, 2, 3, 3, 4), dict(strides=(2, 1, 1), dimension_numbers=VOLUMES)),
        (
            (2, 3, 3, 2, 4),
            (2, 2, 2, 2, 6),
            dict(
                strides=(1, 1, 1),
                lhs_dilation=(2, 2, 2),
                padding=[(1, 1)] * 3,
                feature_group_count=2,
                dimension_numbers=VOLUMES,
            ),
        ),
    ],
)
def test_convolutions(x, w, options):
    check(functools.partial(conv, **options), normal(*x), normal(*w))


@st.composite
def any_convolution(draw):
    rank, groups = draw(st.integers(1, 3)), draw(st.sampled_from([1, 1, 2, 3]))
    per_axis = lambda *values: draw(st.tuples(*[st.sampled_from(values)] * rank))
    reads, writes, batch = (draw(st.integers(1, 3)) for _ in range(3))
    splits_batch = draw(st.booleans())
    lhs = (batch * groups, reads) if splits_batch else (batch, reads * groups)
    sizes = (*lhs, *per_axis(4, 7)), (writes * groups, reads, *per_axis(1, 2, 3))
    orders = [tuple(draw(st.permutations(range(rank + 2)))) for _ in range(3)]
    options = dict(
        strides=per_axis(1, 1, 2),
        padding=list(zip(per_axis(-1, 0, 1, 4), per_axis(-1, 0, 1, 4))),
        lhs_dilation=per_axis(1, 1, 2),
        rhs_dilation=per_axis(1, 1, 2),
        dimension_numbers=lax.ConvDimensionNumbers(*orders),
        **{"batch_group_count" if splits_batch else "feature_group_count": groups},
    )
    return options, [normal(*size).transpose(np.argsort(o)) for size, o in zip(sizes, orders)]


@pytest.mark.slow
@settings(max_examples=60)
@given(any_convolution())
def test_any_convolution(drawn):
    options, arrays = drawn
    f = functools.partial(conv, **options)
    assume(jax.eval_shape(f, *arrays).size)
    # In float32, older compilers read past an axis that they crop at its start and pad at its end.
    with jax.enable_x64():
        want = jax.jit(with_gradients(f))(*map(np.float64, arrays))
    assert_close(jax.jit(with_gradients(tfgrads.accelerate(f)))(*arrays), want)


@pytest.mark.optimised
def test_bfloat16_and_a_wider_result():
    x, w = (normal(*shape).astype(jnp.bfloat16) for shape in [(2, 6, 6, 4), (3, 3, 4, 5)])
    check(conv, x, w, tolerance=2**-7)
    check(functools.partial(conv, preferred_element_type=np.float32), x, w, around=lambda f: f)


@pytest.mark.parametrize(
    "x, w, options",
    [
        (
            normal(1, 2, 4, 4, 4, 4),
            normal(3, 2, 2, 2, 2, 2),
            dict(strides=(1, 1, 1, 1), dimension_numbers=None),
        ),
        (normal(2, 6, 6, 3, dtype=np.float16), normal(3, 3, 3, 2, dtype=np.float16), {}),
        (np.ones((2, 6, 6, 3), np.int32), np.ones((3, 3, 3, 2), np.int32), {}),
        (normal(0, 6, 6, 3), normal(3, 3, 3, 2), {}),
        (
            normal(2, 6, 6, 3),
            normal(3, 3, 3, 2),
            dict(strides=(2, 2), lhs_dilation=(3, 3), padding=[(1, 1)] * 2),
        ),
    ],
)
def test_other_convolutions_are_left_alone(x, w, options):
    f = functools.partial(conv, **options)
    lowered = jax.jit(tfgrads.accelerate(f)).lower(x, w)
    assert not kernels(lowered)
    assert_close(lowered.compile()(x, w), jax.jit(f)(x, w), 0)


def pool(kind, window, strides, padding):
    start, combine = {"max": (-np.inf, lax.max), "sum": (0.0, lax.add)}[kind]
    return lambda x: lax.reduce_window(x, start, combine, window, strides, padding)


@pytest.mark.optimised
@pytest.mark.parametrize("kind", ["max", "sum"])
@pytest.mark.parametrize(
    "shape, window, strides, padding",
    [
        ((3, 9, 10, 19), (1, 3, 3, 1), (1, 2, 2, 1), "SAME"),
        ((3, 19, 9, 10), (1, 1, 2, 3), (1, 1, 3, 1), [(0, 0), (0, 0), (1, 0), (2, 2)]),
        ((2, 3, 41, 19), (1, 1, 4, 1), (1, 1, 3, 1), "VALID"),
    ],
)
def test_pools_keep_ties_and_special_values(kind, shape, window, strides, padding):
    f, rng = pool(kind, window, strides, padding), np.random.default_rng(0)
    specials = rng.choice([np.nan, np.inf, -np.inf, -np.inf, -np.inf], shape)
    ties = rng.integers(-2, 3, shape)
    check(f, ties.astype(np.float32))
    programs = [jax.jit(with_gradients(g)) for g in (tfgrads.accelerate(f), f)]
    for share in (0.2, 1):
        x = np.where(rng.random(shape) < share, specials, ties).astype(np.float32)
        assert_close(*(program(x) for program in programs))


@pytest.mark.optimised
def test_a_max_pool_finds_its_winners_once():
    f = tfgrads.accelerate(pool("max", (1, 2, 2, 1), (1, 2, 2, 1), "VALID"))
    text = jax.jit(with_gradients(f)).lower(normal(4, 8, 8, 16)).compile().as_text()
    assert text.count('kernel = "window_max"') == 1


@pytest.mark.parametrize(
    "f",
    [
        pool("sum", (1, 2, 2, 1), (1, 2, 2, 1), "VALID"),
        pool("sum", (1, 1, 1, 5), (1, 1, 1, 1), "SAME"),
        pool("max", (1, 2, 2, 2), (1, 1, 1, 2), "SAME"),
        pool("max", (1, 2, 2, 1), (1, 2, 2, 1), [(0, 0), (3, 0), (0, 0), (0, 0)]),
        lambda x: lax.reduce_window(x, np.inf, lax.min, (1, 2, 2, 1), (1, 1, 1, 1), "SAME"),
    ],
)
def test_other_pools_are_left_alone(f):
    check(f, normal(4, 8, 8, 16).round(), is_covered=False, tolerance=0)
    assert not kernels(jax.jit(with_gradients(tfgrads.accelerate(f))).lower(normal(4, 8, 8, 16)))


def block(activation, has_side=False, **options):
    def f(x, scale, offset, side):
        moving = jnp.linspace(0.5, 2, len(scale))
        y, *statistics = nn.fused_batch_norm(
            x, scale, offset, moving, moving, exponential_avg_factor=0.1, **options
        )
        side = side * sum(statistics).mean() if has_side == "late" else side * 2
        return activation(side + y if has_side else y) + sum(statistics).sum()

    return f


def block_inputs(channels=19, dtype=np.float32):
    x = normal(3, 19, 7, 19).astype(dtype)
    return x, 3 * normal(channels), normal(channels, seed=1) + 2, x[::-1]


@pytest.mark.parametrize(
    "f",
    [
        block(nn.relu),
        block(nn.relu6, has_side=True),
        block(jax.nn.relu, has_side=True, data_format="NCHW"),
        block(jax.nn.relu6, is_training=False),
        block(lambda y: nn.relu(y.reshape(-1, 19))),
    ],
)
def test_batch_norm_is_fused_with_what_follows(f):
    x, *rest = block_inputs()
    programs = [jax.jit(with_gradients(g)) for g in (tfgrads.accelerate(f), f)]
    assert "batch_norm_activated_backward" in kernels(programs[0].lower(x, *rest))
    assert_close(*(program(x, *rest) for program in programs))
    rest[-1] = np.where(
        normal(*x.shape) > 2, np.float32([np.nan, np.inf, -np.inf])[:, None, None, None], 1
    )
    assert_close(*(program(x, *rest) for program in programs))


@pytest.mark.optimised
@pytest.mark.parametrize("has_side", [False, True])
def test_a_fused_relu_clips_where_a_separate_one_would_in_bfloat16(has_side):
    f, inputs = block(nn.relu6, has_side), block_inputs(dtype=jnp.bfloat16)
    assert_close(
        *(jax.jit(with_gradients(g))(*inputs)[1] for g in (tfgrads.accelerate(f), f)), 2**-7
    )


@pytest.mark.parametrize(
    "f",
    [
        block(lambda y: nn.relu(y) + y),
        block(nn.relu, has_side="late"),
        block(nn.elu),
        tfgrads.gradient_override_map({"Relu": "Identity"})(block(nn.relu)),
    ],
)
def test_what_cannot_be_fused_is_left_alone(f):
    lowered = jax.jit(with_gradients(tfgrads.accelerate(f))).lower(*block_inputs())
    assert kernels(lowered) == ["batch_norm", "batch_norm_backward"]
    assert_close(lowered.compile()(*block_inputs()), jax.jit(with_gradients(f))(*block_inputs()))


def separable(x, scale, offset, depthwise, pointwise):
    y, mean, _ = nn.fused_batch_norm(x, scale, offset)
    y = nn.depthwise_conv2d(nn.relu6(y), depthwise, [1, 2, 2, 1], "SAME")
    return (
        nn.conv2d(jax.nn.relu(nn.fused_batch_norm(y, offset, scale)[0]), pointwise, 1, "VALID")
        + mean
    )


def separable_inputs():
    return normal(8, 16, 16, 19), *block_inputs()[1:3], normal(3, 3, 19, 1), normal(1, 1, 19, 19)


@pytest.mark.optimised
def test_a_convolution_applies_the_batch_norm_before_it():
    def memory(f):
        step = jax.jit(jax.grad(lambda x, *rest: jnp.sin(f(x, *rest)).sum(), (1, 2, 3, 4)))
        return step.lower(*separable_inputs()).compile().memory_analysis().temp_size_in_bytes

    check(separable, *separable_inputs())
    lowered = jax.jit(tfgrads.accelerate(separable)).lower(*separable_inputs())
    assert kernels(lowered) == ["batch_statistics", "depthwise", "batch_statistics", "convolution"]
    assert memory(tfgrads.accelerate(separable)) < 0.7 * memory(separable)


@pytest.mark.slow
@pytest.mark.parametrize("has_convolutions", [False, True])
@pytest.mark.parametrize("name", ["second", "vmap", "checkpoint"])
def test_the_fused_ops_under_transforms(name, has_convolutions):
    def around(f):
        gradient = jax.grad(lambda *a: jnp.sin(f(*a) / 9).sum(), (0, 1, 2, 3))
        return {
            "second": lambda *a: jax.jvp(gradient, a, tuple(jnp.cos(x) for x in a)),
            "vmap": with_gradients(
                lambda x, *a: jax.vmap(lambda x: f(x, *a))(jnp.stack([x, x**2]))
            ),
            "checkpoint": with_gradients(jax.checkpoint(f)),
        }[name]

    f, inputs = (
        (separable, separable_inputs) if has_convolutions else (block(nn.relu6, True), block_inputs)
    )
    check(f, *inputs(), around=around, tolerance=1e-4)


@pytest.mark.parametrize("around", [jax.checkpoint, jax.jit])
def test_a_batch_norm_that_jax_has_pruned_is_not_misread(around):
    def f(x, scale, offset):
        y, _, variance = nn.fused_batch_norm(x, scale, offset)
        return nn.relu(y) * variance

    def looped(x, *vectors):
        return lax.scan(lambda x, _: (around(f)(x, *vectors), None), x, length=2)[0]

    check(looped, *block_inputs()[:3], tolerance=1e-4)


def test_an_override_finds_a_relu_that_could_have_been_fused():
    f, rules = block(jax.nn.relu), {"Relu": "Identity"}
    programs = [tfgrads.override_gradients(g, rules) for g in (tfgrads.accelerate(f), f)]
    assert_close(*(jax.jit(with_gradients(g))(*block_inputs()) for g in programs))
