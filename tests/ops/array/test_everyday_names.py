"""Dtypes, constants and scopes, and TensorFlow's and NumPy's dtypes and shapes as arguments."""

import pickle

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import normal

v1 = tfgrads.compat.v1
X = normal(2, 3)
DTYPES = [name for name in tfgrads.dtypes.__all__ if not callable(getattr(tfgrads.dtypes, name))]
FACTS = [
    "name",
    "size",
    "as_numpy_dtype",
    "is_bool",
    "is_complex",
    "is_floating",
    "is_integer",
    "is_unsigned",
]


def assert_same(got, want):
    np.testing.assert_array_equal(np.asarray(got), np.asarray(want), strict=True)


@pytest.mark.parametrize("name", DTYPES)
def test_a_dtype_is_tensorflows_and_serves_in_jax(tf, x64, name):
    ours, theirs = getattr(v1, name), getattr(tf, name)
    facts = FACTS + ["min", "max"] * (theirs.is_floating or theirs.is_integer)
    assert [getattr(ours, fact) for fact in facts] == [getattr(theirs, fact) for fact in facts]
    assert ours.real_dtype == theirs.real_dtype
    dtype = jnp.zeros(1, ours).dtype
    assert dtype == ours and ours == dtype and dtype in {ours} and ours != "nonsense"
    for spelling in (theirs, theirs.name, dtype, dtype.type, pickle.loads(pickle.dumps(ours))):
        assert tfgrads.as_dtype(spelling) == ours


WITH_DTYPE = {
    "cast": lambda t: tfgrads.cast(X, t("int16")),
    "saturate_cast": lambda t: tfgrads.saturate_cast(X, t("uint8")),
    "bitcast": lambda t: tfgrads.bitcast(X, t("int32")),
    "convert_to_tensor": lambda t: tfgrads.convert_to_tensor([1], t("float16")),
    "dtype_hint": lambda t: v1.convert_to_tensor([1], preferred_dtype=t("float16")),
    "zeros": lambda t: tfgrads.zeros([2], t("bfloat16")),
    "ones_like": lambda t: tfgrads.ones_like(X, t("bool")),
    "one_hot": lambda t: tfgrads.one_hot([1], 2, dtype=t("int8")),
    "range": lambda t: tfgrads.range(3, dtype=t("float32")),
    "shape": lambda t: tfgrads.shape(X, t("int64")),
    "argmax": lambda t: tfgrads.argmax(X, output_type=t("int32")),
    "count_nonzero": lambda t: tfgrads.math.count_nonzero(X, dtype=t("int32")),
    "top_k": lambda t: tfgrads.nn.top_k(X, index_type=t("int16"))[1],
    "matmul": lambda t: tfgrads.matmul(np.int8([[1]]), np.int8([[2]]), output_type=t("int32")),
    "accumulate_n": lambda t: tfgrads.math.accumulate_n([X], tensor_dtype=t("float32")),
    "argmax_pool": lambda t: tfgrads.nn.max_pool_with_argmax(
        X[None, ..., None], 1, 1, "SAME", output_dtype=t("int32")
    )[1],
    "raw_op": lambda t: tfgrads.raw_ops.Cast(x=X, DstT=t("int8")),
}


@pytest.mark.parametrize("name", WITH_DTYPE)
def test_any_librarys_dtype_is_accepted(tf, name):
    want = WITH_DTYPE[name](jnp.dtype)
    for spelling in (tfgrads.as_dtype, tf.as_dtype, str, lambda name: getattr(jnp, name)):
        assert_same(WITH_DTYPE[name](spelling), want)


IMAGE = normal(1, 2, 3, 1)
WITH_SHAPE = {
    "zeros": lambda s: tfgrads.zeros(s([2, 3])),
    "reshape": lambda s: tfgrads.reshape(X, s([3, 2])),
    "broadcast_to": lambda s: tfgrads.broadcast_to(X, s([2, 2, 3])),
    "ensure_shape": lambda s: tfgrads.ensure_shape(X, s([2, 3])),
    "constant": lambda s: tfgrads.constant(1, shape=s([2, 3])),
    "eye": lambda s: tfgrads.eye(2, batch_shape=s([3])),
    "slice": lambda s: tfgrads.slice(X, [0, 1], s([2, 1])),
    "scatter_nd": lambda s: tfgrads.scatter_nd([[1]], [1.0], s([2])),
    "broadcast_dynamic_shape": lambda s: tfgrads.broadcast_dynamic_shape(
        s([2, 1]), s([3])
    ).tolist(),
    "resize": lambda s: tfgrads.image.resize(IMAGE, s([4, 2])),
    "conv_transpose": lambda s: tfgrads.nn.conv2d_transpose(
        IMAGE, normal(1, 1, 1, 1), s([1, 2, 3, 1]), 1, "SAME"
    ),
    "dropout": lambda s: tfgrads.nn.dropout(X, 0.5, s([1, 3]), key=jax.random.key(1)),
    "random": lambda s: tfgrads.random.stateless_uniform(s([2]), [1, 2]),
    "slices": lambda s: tfgrads.IndexedSlices(X, [0, 1], s([4, 3])).dense_shape,
}


@pytest.mark.parametrize("name", WITH_SHAPE)
def test_any_librarys_shape_is_accepted(tf, name):
    want = WITH_SHAPE[name](list)
    dimensions = lambda sizes: tf.TensorShape(sizes).dims
    for spelling in (tf.TensorShape, tf.constant, dimensions, np.array, tfgrads.constant):
        assert_same(WITH_SHAPE[name](spelling), want)


def test_dtype_spellings_that_differ_between_libraries(x64):
    assert tfgrads.zeros([1], float).dtype == tfgrads.cast(X, "float").dtype == np.float32
    assert tfgrads.nn.top_k(X, index_type="i4")[1].dtype == np.int32
    with pytest.raises(
        TypeError, match="zeros: dtype must be a numeric or boolean dtype, got None"
    ):
        tfgrads.zeros([1], None)


SAME_CALLS = {
    "floats": lambda m: m.constant([[1, 2.5]]),
    "integers": lambda m: m.constant([1, 2]),
    "long": lambda m: m.constant([1, 2**40]),
    "booleans": lambda m: m.constant([True, False]),
    "complex": lambda m: m.constant(1j),
    "nothing": lambda m: m.constant([]),
    "numpy": lambda m: m.constant(np.arange(3.0)),
    "numpy, cast": lambda m: m.constant(np.arange(3.0), m.int8),
    "filled": lambda m: m.constant(0.1, m.float64, [2, 3]),
    "reshaped": lambda m: m.constant([1, 2, 3, 4], shape=[2, 2]),
    "scalar shape": lambda m: m.constant(2, shape=3),
    "eye": lambda m: m.eye(2),
    "eye, batched": lambda m: m.linalg.eye(2, 3, [2, 1], m.bool),
    "bitcast": lambda m: m.bitcast(X, m.uint8),
    "newaxis": lambda m: m.constant(X)[:, m.newaxis],
    "invert": lambda m: m.bitwise.invert(m.bitwise.left_shift(np.uint8([1, 200]), 1)),
    "v1 finite": lambda m: m.compat.v1.verify_tensor_all_finite(t=X, msg="bad"),
}


@pytest.mark.parametrize("name", SAME_CALLS)
def test_the_same_call_gives_the_same_array(tf, x64, name):
    got = jax.jit(lambda: SAME_CALLS[name](tfgrads))()
    assert_same(got, SAME_CALLS[name](tf))
    assert not got.weak_type


def test_v1_constant_repeats_its_last_element(tf):
    with tf.Graph().as_default():
        want = tf.get_static_value(tf.compat.v1.constant([1, 2], shape=[2, 2]))
    assert_same(v1.constant([1, 2], shape=[2, 2]), want)


def test_a_constant_is_concrete_under_jit_and_passes_gradients():
    assert jax.jit(lambda x: tfgrads.reshape(x, tfgrads.constant([3, 2])))(X).shape == (3, 2)
    assert jax.grad(lambda x: tfgrads.constant(x, shape=[3]).sum())(1.0) == 3


def test_a_name_scope_names_its_ops():
    def f(x):
        with tfgrads.name_scope("outer") as scope, v1.name_scope(None, "inner", [x]):
            assert scope == "outer/"
            return tfgrads.exp(x)

    assert "outer/inner/" in jax.jit(f).lower(X).as_text(debug_info=True)


ERRORS = {
    "constant: value must hold no floats": lambda: tfgrads.constant(1.5, tfgrads.int32),
    "constant: value must have 1 or 3 elements": lambda: tfgrads.constant([1, 2], shape=[3]),
    "constant: value must be an array of numbers": lambda: tfgrads.constant("text"),
    "constant: value must be an array of numbers that fit": lambda: tfgrads.constant(2**40),
    "constant_v1: value must have shape": lambda: v1.constant(1, shape=[2], verify_shape=True),
    "eye: num_rows must be at least 0": lambda: tfgrads.eye(-1),
    "as_dtype: type_value must be a numeric": lambda: tfgrads.as_dtype("string"),
    "name_scope: name must be a string": lambda: tfgrads.name_scope(None).__enter__(),
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors(message):
    with pytest.raises((TypeError, ValueError), match=message):
        ERRORS[message]()
