import jax.numpy as jnp
import numpy as np
import pytest

from tests.support import assert_close, assert_ulps, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn, raw_ops


@pytest.mark.parametrize("data_format", ["N...C", "NC..."])
@pytest.mark.parametrize("rank", range(2, 7))
def test_every_rank_matches_tensorflow(tf, rank, data_format):
    shape = (2, 3, 4, 1, 2, 5)[:rank]
    args, grad = (
        (normal(*shape), normal(shape[1 if data_format[1] == "C" else -1])),
        normal(*shape, seed=1),
    )
    got = value_and_vjp(lambda *a: nn.bias_add(*a, data_format), *args, grad=grad)
    assert_close(
        got, tf_value_and_vjp(tf, lambda *a: tf.nn.bias_add(*a, data_format), *args, grad=grad)
    )


@pytest.mark.optimised
def test_long_sums_do_not_stall(path):
    assert raw_ops.BiasAddGrad(jnp.ones((10000, 1), jnp.bfloat16)) == 9984
    tenths = np.full((2_000_000, 3), 0.1, np.float32)
    assert_ulps(raw_ops.BiasAddGrad(tenths), tenths.sum(0, np.float64), 4)


def test_integers():
    value = np.int8([[1, 2], [3, 4]])
    assert nn.bias_add(value, [10, 20]).tolist() == [[11, 22], [13, 24]]
    total = raw_ops.BiasAddGrad(value)
    assert (total.tolist(), total.dtype) == ([4, 6], np.int8)


@pytest.mark.parametrize(
    ("args", "error", "message"),
    [
        (([1.0], [1.0]), ValueError, "BiasAdd: value must have rank 2 or more"),
        (([[1.0, 2]], [1.0]), ValueError, r"BiasAdd: bias must have shape \(2,\)"),
        ((np.int32([[1]]), [0.5]), TypeError, "BiasAdd: bias must have the dtype of value"),
        (([[True]], [True]), TypeError, "BiasAdd: value must have a numeric dtype"),
        (([[1.0]], [1.0], "HWC"), ValueError, "bias_add: data_format must look like"),
    ],
)
def test_bad_arguments(args, error, message):
    with pytest.raises(error, match=message):
        nn.bias_add(*args)
