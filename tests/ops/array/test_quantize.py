import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import quantization, raw_ops

pytestmark = pytest.mark.optimised

# Many of these lie on, or within a rounding error of, a tie between two levels.
GRID = np.float32(np.arange(-1020, 1021) / 510)


def assert_all_equal(got, want):
    for a, b in zip(got, want, strict=True):
        np.testing.assert_array_equal(a, b)


@pytest.mark.parametrize("range_given", [False, True])
def test_quantize_and_dequantize_has_tensorflows_bits(tf, range_given):
    modes = itertools.product([True, False], ["HALF_TO_EVEN", "HALF_UP"], [False, True])
    settings = zip(modes, [8, 8, 2, 4, 8, 3, 16, 5], itertools.cycle([(-2, 2), (-1, 0.3), (0, 2)]))
    settings = list(settings)

    def calls(module, x):
        return [
            module.quantize_and_dequantize(x, *ends, signed, bits, range_given, mode, None, narrow)
            for (signed, mode, narrow), bits, ends in settings
        ]

    assert_all_equal(jax.jit(lambda x: calls(quantization, x))(GRID), calls(tf.quantization, GRID))


@pytest.mark.parametrize(("bits", "narrow"), [(8, False), (8, True), (3, False)])
def test_fake_quant_has_tensorflows_bits(tf, bits, narrow):
    high = np.float32([6, 1, 0, 3, -0.5, *np.linspace(0.1, 2, 59)])
    low = np.float32([-6, 0, 0, 1, -2, *-high[5:]])  # A symmetric range puts zero at a tie.
    x = GRID[:, None] * np.maximum(high, 1)

    def calls(module, x, low, high):
        return [
            module.fake_quant_with_min_max_args(x, -6, 6, bits, narrow),
            module.fake_quant_with_min_max_args(x, -0.7, 0.7, bits, narrow),
            module.fake_quant_with_min_max_vars(x, low[9], high[9], bits, narrow),
            module.fake_quant_with_min_max_vars_per_channel(x, low, high, bits, narrow),
            module.fake_quant_with_min_max_args_gradient(x, x, -1, 1, bits, narrow),
            *module.fake_quant_with_min_max_vars_gradient(x * 0 + 1, x, -1.0, 1.0, bits, narrow),
            *module.fake_quant_with_min_max_vars_per_channel_gradient(
                x * 0 + 1, x, low, high, bits
            ),
        ]

    got = jax.jit(lambda *args: calls(quantization, *args))(x, low, high)
    assert_all_equal(got, calls(tf.quantization, x, low, high))


@pytest.mark.slow
def test_gradients_at_the_ends_match_tensorflow(tf):
    x, grad = np.float32([-2, -1, 0, 0.2, 2, 3]), np.float32([1, 2, 4, 8, 16, 32])

    def f(module):
        return lambda x, low, high: (
            module.fake_quant_with_min_max_vars(x, low, high, 2)
            + 2 * module.quantize_and_dequantize_v2(x, low, high)
            + 4 * module.quantize_and_dequantize(x, low, high, range_given=True, axis=None)
            + 8 * module.fake_quant_with_min_max_args(x)
        )

    args = x, np.float32(-1), np.float32(2)
    want = tf_value_and_vjp(tf, f(tf.quantization), *args, grad=grad)
    assert_close(value_and_vjp(f(quantization), *args, grad=grad), want)


def test_a_range_for_each_slice_along_a_negative_axis():
    x, ends = np.float32([[0.3, 0.3], [9, -9]]), np.float32([1, 0.5])
    f = lambda x: quantization.quantize_and_dequantize_v2(x, -ends, ends, True, 2, True, axis=-1)
    y, (grad,) = value_and_vjp(f, x)
    assert (y.tolist(), grad.tolist()) == ([[0, 0.5], [1, -1]], [[1, 1], [0, 0]])


def test_nan_stays_where_it_is():
    @jax.jit
    def calls(x):
        return [
            quantization.quantize_and_dequantize(x, 0, 0),
            quantization.quantize_and_dequantize(x, 0, 0, range_given=True),
            quantization.fake_quant_with_min_max_vars(x, 0, 0),
        ]

    got = calls(np.float32([1, np.nan]))
    assert_all_equal(got, [[1, np.nan], [0, np.nan], [0, np.nan]])


def test_traced_bits_and_ranges():
    f = jax.jit(lambda low, bits: raw_ops.QuantizeAndDequantizeV3([0.3, 0.7], low, 1.0, bits))
    assert f(-1.0, 2).tolist() == [0, 1]
    assert np.isnan([f(2.0, 2), f(-1.0, 0), f(-1.0, 62)]).all()


def test_long_half_precision_sums_do_not_stall():
    ones = np.ones(10_000, jnp.bfloat16)
    assert quantization.fake_quant_with_min_max_vars_gradient(ones, ones, -1, 0)[2] == 9984


@pytest.mark.slow
def test_sharded_batches():
    def loss(x, low):
        y = quantization.fake_quant_with_min_max_vars_per_channel(x, low, -low, 4)
        return jnp.sin(quantization.quantize_and_dequantize_v2(y, -1, 1, range_given=True)).sum()

    x, low = normal(8, 2), np.float32([-0.5, -1.5])
    want = jax.jit(jax.grad(loss, (0, 1)))(x, low)
    mesh = jax.make_mesh((4,), ("batch",), (AxisType.Explicit,), devices=jax.devices("cpu"))
    with jax.set_mesh(mesh):
        x = jax.device_put(x, NamedSharding(mesh, P("batch")))
        mapped = jax.shard_map(lambda *args: jax.lax.psum(loss(*args), "batch"), out_specs=P())
        for f in (loss, mapped):
            assert_close(jax.jit(jax.grad(f, (0, 1)))(x, low), want)


X = np.ones((2, 3), np.float32)
quantize = quantization.quantize_and_dequantize


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: quantize(X, 1, 0, range_given=True), "input_min must not exceed input_max"),
        (lambda: quantize(X, 0, 1, num_bits=62), r"num_bits must be an integer in \[1, 61\]"),
        (lambda: quantize(X, 0, 1, round_mode="UP"), "round_mode must be one of"),
        (lambda: quantize(X, 0, 1, axis=2), r"axis must be in \[-2, 2\)"),
        (lambda: quantize(X, [0], [1], range_given=True, axis=1), r"must have shape \(3,\)"),
        (lambda: quantize([1], 0, 1), "input must have a floating-point dtype"),
        (lambda: quantization.fake_quant_with_min_max_args(X, 1, 1), "min must be less than max"),
        (lambda: quantization.fake_quant_with_min_max_args(X, num_bits=17), r"in \[2, 16\]"),
        (lambda: quantization.fake_quant_with_min_max_vars(X, [0], 1), "min must have rank 0"),
        (lambda: raw_ops.FakeQuantWithMinMaxVarsPerChannel(X, 0, 1), r"must have shape \(3,\)"),
        (lambda: raw_ops.FakeQuantWithMinMaxArgsGradient(X[0], X), "gradients must have shape"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
