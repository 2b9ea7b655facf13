"""The nine convolution ops."""

import functools

import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, PartitionSpec

import tfgrads
from tests.ops.nn.convolution_reference import Problem, grouped, reference
from tests.support import (
    among_nans,
    assert_close,
    assert_ulps,
    normal,
    tf_value_and_vjp,
    value_and_vjp,
)
from tfgrads import nn, raw_ops
from tfgrads._native import library

UNIT = {"strides": [1, 1, 1, 1], "padding": "VALID"}


def ones(*shape, dtype=np.float32):
    return np.ones(shape, dtype)


@st.composite
def problems(draw, op, beyond_tensorflow):
    """Without the flag, only what all of TensorFlow's CPU kernels run and differentiate."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    rank, depthwise = 3 if op == "Conv3D" else 2, op.startswith("Depthwise")
    sizes, strides = rng.integers(1, 4, (2, rank))
    dilations = rng.integers(1, 4 if beyond_tensorflow else 2, rank)
    if depthwise and not beyond_tensorflow:
        strides[1] = strides[0]
    extents = (sizes - 1) * dilations + 1
    inputs = extents + rng.integers(0, 5, rank)
    padding = str(rng.choice(["SAME", "VALID", "EXPLICIT"][: 5 - rank]))
    total = np.maximum((-(-inputs // strides) - 1) * strides + extents - inputs, 0)
    pads = {
        "SAME": np.stack([total // 2, total - total // 2], 1),
        "VALID": np.zeros((rank, 2), int),
        "EXPLICIT": rng.integers(0, 5, (rank, 2)),
    }[padding]
    batch, reads, writes = rng.integers(1, 4, 3)
    groups = rng.integers(1, 4) if beyond_tensorflow and not depthwise else 1
    x, w = normal(batch, *inputs, reads * groups), normal(*sizes, reads, writes * groups)
    channels_first = beyond_tensorflow and bool(rng.integers(2))
    return Problem(
        op, x, w, strides.tolist(), dilations.tolist(), padding, pads.tolist(), channels_first
    )


every_family = pytest.mark.parametrize("op", ["Conv2D", "Conv3D", "DepthwiseConv2dNative"])


@every_family
@hypothesis.given(data=st.data())
def test_matches_tensorflow(op, data, tf):
    problem = data.draw(problems(op, beyond_tensorflow=False))
    arrays, grad = (problem.x, problem.w), problem.grad()
    theirs = functools.partial(problem.run, ops=tf.raw_ops)
    got = value_and_vjp(problem.run, *arrays, grad=grad)
    assert_close(got, tf_value_and_vjp(tf, theirs, *arrays, grad=grad))


@every_family
@hypothesis.given(data=st.data())
def test_groups_dilations_unequal_strides_and_channels_first_match_the_definition(op, data):
    problem = data.draw(problems(op, beyond_tensorflow=True))
    got = value_and_vjp(problem.run, problem.x, problem.w, grad=problem.grad())
    assert_close(got, problem.expected())


def test_groups_and_dilations_match_tensorflows_xla_kernels(tf):
    problem = grouped()
    arrays, grad = (problem.x, problem.w), problem.grad()
    theirs = tf.function(lambda x, w: problem.run(x, w, tf.raw_ops), jit_compile=True)
    got = value_and_vjp(problem.run, *arrays, grad=grad)
    assert_close(got, tf_value_and_vjp(tf, theirs, *arrays, grad=grad))


def test_third_derivative():
    problem = grouped()

    def along_a_line(t):  # Quartic in t, with a third derivative at 1 of 24 * sum(y ** 2).
        return jnp.sum(problem.run(t * problem.x, t * problem.w) ** 2)

    third = jax.jit(jax.grad(jax.grad(jax.grad(along_a_line))))(1.0)
    assert_close(third, 24 * np.sum(problem.expected()[0] ** 2))


@pytest.mark.parametrize("dtype", [np.int32, np.complex64])
def test_integers_and_complex_numbers(dtype):
    def draw(*shape):
        values = np.round(4 * normal(*shape)) + 1j * np.round(4 * normal(*shape, seed=1))
        return (values if dtype == np.complex64 else values.real).astype(dtype)

    x, w, dy = draw(2, 4, 4, 2), draw(2, 2, 2, 3), draw(2, 3, 3, 3)
    got = (
        raw_ops.Conv2D(x, w, **UNIT),
        raw_ops.Conv2DBackpropInput(x.shape, w, dy, **UNIT),
        raw_ops.Conv2DBackpropFilter(x, w.shape, dy, **UNIT),
    )
    assert {y.dtype for y in got} == {np.dtype(dtype)}
    assert_close(got, reference(x, w, dy, [1, 1], [1, 1], [[0, 0]] * 2))


def test_complex_gradients_follow_jaxs_convention_to_second_order():
    x, w = (normal(*shape) + 1j * normal(*shape, seed=1) for shape in [(1, 3, 3, 2), (2, 2, 2, 2)])

    def derivatives(convolve):
        first = jax.grad(lambda x, w: jnp.sum(convolve(x, w) ** 2).real, (0, 1))
        second = jax.grad(lambda x, w: sum(jnp.sum(g**2).real for g in first(x, w)), (0, 1))
        return jax.jit(lambda x, w: (first(x, w), second(x, w)))(x, w)

    plain = functools.partial(
        jax.lax.conv_general_dilated,
        window_strides=(1, 1),
        padding="VALID",
        dimension_numbers=("NHWC", "HWIO", "NHWC"),
    )
    assert_close(derivatives(functools.partial(raw_ops.Conv2D, **UNIT)), derivatives(plain))


@pytest.mark.optimised
@pytest.mark.parametrize("dtype, total", [(jnp.bfloat16, 9984), (np.float16, 10000)])
def test_long_half_precision_sums_do_not_stall(dtype, total, path):
    x = ones(4, 50, 50, 2, dtype=dtype)
    deep, column = ones(1, 1, 1, 10000, dtype=dtype), ones(1, 1, 10000, 1, dtype=dtype)

    @jax.jit
    def sums(x, deep, column):
        return (
            raw_ops.Conv2D(deep, column, **UNIT),
            raw_ops.Conv2DBackpropInput([1, 1, 1, 1], deep, deep, **UNIT),
            raw_ops.Conv2DBackpropFilter(x, [1, 1, 2, 2], x, **UNIT),
            raw_ops.DepthwiseConv2dNativeBackpropFilter(x, [1, 1, 2, 1], x, **UNIT),
        )

    for result in sums(x, deep, column):
        assert result.dtype == dtype
        np.testing.assert_array_equal(np.float32(result), total)


@pytest.mark.optimised
@pytest.mark.parametrize("path", ["blocks", *library.instruction_sets()], indirect=True)
def test_filter_gradient_of_a_large_batch_keeps_its_digits(path):
    x = np.random.default_rng(0).random((131, 32, 32, 8), np.float32)  # The last block is short.
    dw = raw_ops.Conv2DBackpropFilter(x, [1, 1, 8, 8], np.ones_like(x), **UNIT)
    assert_ulps(dw[0, 0, :, 0], x.sum((0, 1, 2), np.float64), 8)


def test_filter_gradient_in_blocks_under_vmap_and_shard_map():
    x, dy = normal(2, 5, 48, 48, 2), normal(5, 47, 47, 2)
    gradient = functools.partial(
        raw_ops.DepthwiseConv2dNativeBackpropFilter,
        filter_sizes=[2, 2, 2, 1],
        out_backprop=dy,
        **UNIT,
    )
    want = [
        [np.sum(x[:, :, i : i + 47, j : j + 47] * dy, (1, 2, 3), np.float64) for j in (0, 1)]
        for i in (0, 1)
    ]
    want = np.moveaxis(want, 2, 0)[..., None]
    assert_close(jax.jit(jax.vmap(gradient))(x), want)
    mesh, split = jax.make_mesh((1,), ("data",), (AxisType.Auto,)), PartitionSpec("data")
    mapped = jax.shard_map(gradient, mesh=mesh, in_specs=split, out_specs=split)
    assert_close(jax.jit(mapped)(x[0]), want[0])


@pytest.mark.optimised
def test_float16_products_neither_overflow_nor_underflow(path):
    x = np.float16([[300, 300], [1e-4, 1e-4]]).reshape(2, 1, 1, 2).repeat(50, -1)
    w = np.stack([np.repeat([300, -300], 50), np.full(100, 1e-4)], -1).astype(np.float16)
    y = raw_ops.Conv2D(x, w[None, None], **UNIT)[:, 0, 0]
    np.testing.assert_array_equal(y, (np.float64(x[:, 0, 0]) @ np.float64(w)).astype(np.float16))
    assert y[1, 1] > 0


@pytest.mark.optimised
def test_nan_reaches_exactly_the_results_that_depend_on_it(path):
    problem = grouped()
    problem.x[1, 2, 3, 0] = np.nan
    got = value_and_vjp(problem.run, problem.x, problem.w, grad=problem.grad())
    assert np.isnan(got[0]).any()
    assert_close(got, problem.expected())


@pytest.mark.parametrize(
    "input_shape, filter_shape, output_shape",
    [
        ((1, 2, 2, 1), (3, 3, 1, 1), (1, 0, 0, 1)),
        ((1, 3, 3, 0), (2, 2, 0, 2), (1, 2, 2, 2)),
        ((1, 3, 3, 2), (2, 2, 1, 0), (1, 2, 2, 0)),
    ],
)
def test_no_windows_or_no_channels_give_zeros(input_shape, filter_shape, output_shape):
    x, w = ones(*input_shape), ones(*filter_shape)
    got = value_and_vjp(functools.partial(raw_ops.Conv2D, **UNIT), x, w)
    assert_close(got, (np.zeros(output_shape), (0 * x, 0 * w)))


def test_an_override_reaches_the_op_inside_a_function():
    x, w = normal(2, 5, 2), normal(2, 2, 3)
    gradient = jax.grad(lambda x: nn.conv1d(x, w, 1, "SAME").sum())
    usual = gradient(x)

    @tfgrads.RegisterGradient("TestDoubledConv2D")
    def doubled(op, grad):
        return tfgrads.get_gradient_function("Conv2D")(op, 2 * grad)

    with tfgrads.gradient_override_map({"Conv2D": "TestDoubledConv2D"}):
        assert_close(gradient(x), 2 * usual)


@pytest.mark.parametrize(
    "padding, expected, fitting",
    [("SAME", (1, 5, 9, 3), "(5 to 6, 4)"), ("VALID", (1, 4, 7, 3), "(7 to 8, 6)")],
)
def test_sizes_that_do_not_fit_are_named_with_those_that_would(padding, expected, fitting):
    with pytest.raises(ValueError) as error:
        raw_ops.Conv2DBackpropInput(
            [1, 9, 9, 2], ones(3, 3, 2, 3), ones(1, 3, 4, 3), strides=[1, 2, 1, 1], padding=padding
        )
    assert str(error.value) == (
        f"Conv2DBackpropInput: out_backprop must have shape {expected} to fit input_sizes "
        "(1, 9, 9, 2) and filter (3, 3, 2, 3), got (1, 3, 4, 3). "
        f"That would fit input_sizes with spatial sizes {fitting}."
    )


X, W, DY = ones(1, 4, 4, 4), ones(2, 2, 4, 2), ones(1, 3, 3, 2)
GOOD = {
    "Conv2D": {"input": X, "filter": W},
    "Conv2DBackpropInput": {"input_sizes": X.shape, "filter": W, "out_backprop": DY},
    "Conv2DBackpropFilter": {"input": X, "filter_sizes": W.shape, "out_backprop": DY},
    "DepthwiseConv2dNative": {"input": X, "filter": W},
    "Conv3D": {"input": X[None], "filter": W[None], "strides": [1] * 5},
}
EXPLICIT = {"padding": "EXPLICIT"}


@pytest.mark.parametrize(
    "op, change, kind, message",
    [
        ("Conv2D", {"input": X[0]}, ValueError, r"input must have rank 4, got shape \(4, 4, 4\)"),
        ("Conv2D", {"input": X > 0}, TypeError, "input must have a numeric dtype, got bool"),
        ("Conv2D", {"filter": np.float16(W)}, TypeError, "filter must have the dtype of input"),
        ("Conv2D", {"filter": W[:0]}, ValueError, "filter must have spatial sizes of at least 1"),
        ("Conv2D", {"filter": W[:, :, :3]}, ValueError, "4, must be a positive multiple .* 3; got"),
        ("Conv2D", {"filter": W[:, :, :1]}, ValueError, "2, must be a multiple of the 4 groups"),
        ("Conv2D", {"filter": ones(6, 2, 4, 2)}, ValueError, r"spans \(6, 2\) .* to \(4, 4\)"),
        ("Conv2D", {"strides": [1, 1]}, ValueError, "strides must have 4 entries"),
        (
            "Conv2D",
            {"strides": [1, 0, 1, 1]},
            ValueError,
            "each entry of strides must be at least 1",
        ),
        (
            "Conv2D",
            {"strides": [1, 1.5, 1, 1]},
            TypeError,
            "each entry of strides must be an integer",
        ),
        ("Conv2D", {"dilations": [1, 1, 1, 2]}, ValueError, "dilations must be 1 on the batch and"),
        ("Conv2D", {"padding": "same"}, ValueError, "padding must be one of 'SAME', 'VALID', 'EX"),
        ("Conv2D", {"data_format": "NWC"}, ValueError, "data_format must be one of 'NHWC', 'NCHW'"),
        ("Conv2D", EXPLICIT, ValueError, "explicit_paddings must have 8 entries"),
        ("Conv2D", EXPLICIT | {"explicit_paddings": [1] * 8}, ValueError, "must be 0 on the batch"),
        ("Conv2D", {"explicit_paddings": [0] * 8}, ValueError, "must be empty unless padding is"),
        ("Conv3D", EXPLICIT, ValueError, "padding must be one of 'SAME', 'VALID', got"),
        ("DepthwiseConv2dNative", {"filter": W[:, :, :2]}, ValueError, "4, must equal the input"),
        ("Conv2DBackpropInput", {"input_sizes": [4, 4, 4]}, ValueError, "must have 4 entries"),
        ("Conv2DBackpropInput", {"input_sizes": [-1, 4, 4, 4]}, ValueError, "at least 0, got"),
        ("Conv2DBackpropInput", {"input_sizes": [2, 4, 4, 4]}, ValueError, r"\(2, 3, 3, 2\) to"),
        ("Conv2DBackpropFilter", {"filter_sizes": [2, 2]}, ValueError, "must have 4 entries"),
        ("Conv2DBackpropFilter", {"out_backprop": X}, ValueError, r"and filter_sizes \(2, 2, 4, 2"),
    ],
)
def test_errors(op, change, kind, message):
    with pytest.raises(kind, match=f"^{op}: .*{message}"):
        getattr(raw_ops, op)(**UNIT | GOOD[op] | change)


def test_traced_sizes_are_refused():
    with pytest.raises(TypeError, match="Conv2DBackpropInput: input_sizes must be concrete"):
        jax.jit(lambda sizes: raw_ops.Conv2DBackpropInput(sizes, W, DY, **UNIT))(np.int32(X.shape))


def same_3x3(x, w):
    return nn.conv2d(x, w, 1, "SAME")


@pytest.mark.optimised
@pytest.mark.parametrize("path", library.instruction_sets(), indirect=True)
def test_winograds_sums_are_as_accurate_as_direct_ones(path):
    """XLA is off by 2.5e-7 to 3.3e-7 here."""
    x, w, grad = np.abs(normal(4, 14, 14, 96)), normal(3, 3, 96, 80), normal(4, 14, 14, 80)
    with jax.enable_x64():
        exact = jax.tree.leaves(
            jax.device_get(value_and_vjp(same_3x3, np.float64(x), np.float64(w), grad=grad))
        )
    for got, want in zip(jax.tree.leaves(value_and_vjp(same_3x3, x, w, grad=grad)), exact):
        assert np.linalg.norm(np.float64(got) - want) < 4e-7 * np.linalg.norm(want)


@pytest.mark.optimised
@pytest.mark.parametrize("value", [np.inf, np.nan, 3e38])
def test_an_extreme_pixel_reaches_only_its_own_windows(path, value):
    x, w = normal(2, 9, 8, 32), np.full((3, 3, 32, 16), 2.0**-6, np.float32)
    x[1, 4, 3:5, 7] = value
    y = np.asarray(same_3x3(x, w))
    assert_close(y[1, 3:6, 2:6, 0], np.tile(np.float64([1, 2, 2, 1]) * value / 64, (3, 1)))
    assert (np.abs(y) < 9).sum() == y.size - 3 * 4 * 16


@pytest.mark.parametrize("size, before, after", [(2, 2, 0), (3, 4, 0), (3, 3, 1)])
def test_padding_wider_than_the_filter_on_one_side(path, size, before, after):
    """The input's gradient then crops one end of an axis and pads the other."""
    pads = [(0, 0), (before, after), (0, 0), (0, 0)]
    arrays = normal(2, 7, 4, 8), normal(size, 1, 8, 8), normal(2, 8 + before + after - size, 4, 8)

    def derivatives(conv, x, w, grad):
        first = lambda x, w, grad: jax.vjp(conv, x, w)[1](grad)
        return first(x, w, grad), jax.vjp(first, x, w, grad)[1]((x, w))

    ours = lambda x, w: nn.conv2d(x, w, 1, pads)
    got = jax.jit(functools.partial(derivatives, ours))(*map(among_nans, arrays))
    with jax.enable_x64():
        plain = lambda x, w: jax.lax.conv_general_dilated(
            x, w, (1, 1), pads[1:3], dimension_numbers=("NHWC", "HWIO", "NHWC")
        )
        want = jax.jit(functools.partial(derivatives, plain))(*map(np.float64, arrays))
    assert_close(got, want)
