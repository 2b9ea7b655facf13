import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import raw_ops
from tfgrads.math import squared_difference

shape_pairs = mutually_broadcastable_shapes(num_shapes=2, max_dims=4, min_side=0, max_side=3)


@settings(max_examples=200)
@given(shape_pairs)
def test_broadcast_gradient_args_match_tensorflow(tf, shapes):
    s0, s1 = (np.array(shape, np.int32) for shape in shapes.input_shapes)
    got, want = (ops.BroadcastGradientArgs(s0=s0, s1=s1) for ops in (raw_ops, tf.raw_ops))
    np.testing.assert_array_equal(got.r0, want.r0.numpy(), strict=True)
    np.testing.assert_array_equal(got.r1, want.r1.numpy(), strict=True)


def test_broadcast_gradient_args_list_every_axis_of_size_one_unless_the_shapes_are_equal():
    axes = lambda s0, s1: [r.tolist() for r in raw_ops.BroadcastGradientArgs(s0, s1)]
    assert axes([1, 3], [3]) == [[0], [0]]
    assert axes([1, 3], [1, 3]) == [[], []]
    assert axes(jax.export.symbolic_shape("batch, 1"), [3]) == [[1], [0]]


@settings(max_examples=10)
@given(shape_pairs)
def test_squared_difference_matches_tensorflow(tf, shapes):
    x, y = (normal(*shape, seed=i) for i, shape in enumerate(shapes.input_shapes))
    grad = normal(*shapes.result_shape, seed=2)
    want = tf_value_and_vjp(tf, tf.math.squared_difference, x, y, grad=grad)
    assert_close(value_and_vjp(squared_difference, x, y, grad=grad), want)


def test_squared_difference_of_integers_and_complex_numbers():
    assert squared_difference(np.int32([1, 50_000]), 4_000).tolist() == [3999**2, 46_000**2]
    x, y, grad = np.complex64([1 + 2j]), np.complex64([3j]), np.complex64([2 + 5j])
    plain = lambda x, y: (x - y) * jnp.conj(x - y)
    assert_close(*(value_and_vjp(f, x, y, grad=grad) for f in (squared_difference, plain)))


@pytest.mark.optimised
def test_a_long_broadcast_gradient_does_not_stall():
    x = jnp.ones(10_000, jnp.bfloat16)
    assert value_and_vjp(squared_difference, x, jnp.bfloat16(0.5))[1][1] == -9984


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: squared_difference([1, 2], [1, 2, 3]), ValueError, r"x \(2,\) and y \(3,\)"),
        (lambda: squared_difference(np.int32(1), np.float32(1)), TypeError, "the dtype of x"),
        (
            lambda: raw_ops.BroadcastGradientArgs([2], [3]),
            ValueError,
            r"BroadcastGradientArgs: .* s0 \(2,\) and s1 \(3,\)",
        ),
        (lambda: raw_ops.BroadcastGradientArgs([-1], [3]), ValueError, "entry of s0 must be at"),
        (lambda: raw_ops.BroadcastGradientArgs(2, [3]), ValueError, "s0 must be a list of sizes"),
        (lambda: jax.jit(raw_ops.BroadcastGradientArgs)([2], [2]), TypeError, "must be concrete"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
