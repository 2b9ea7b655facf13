"""The pools against TensorFlow: drawn shapes, the functions, and the errors."""

import inspect

import jax
import numpy as np
import pytest
from hypothesis import given, settings, strategies as st

from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn, raw_ops
from tfgrads.compat import v1

IMAGES = normal(2, 5, 6, 3)
FILTER = normal(2, 2, 3)
ONES = [1, 1, 1, 1]
HALVES = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "VALID"}
POOLED = normal(2, 2, 3, 3)


@st.composite
def pools(draw, ranks=(1, 2, 3), explicit=False):
    """An input shape, channels last, and a window's sizes, strides and padding."""
    rank = draw(st.sampled_from(ranks))
    per_axis = lambda low, high: [draw(st.integers(low, high)) for _ in range(rank)]
    sizes, strides = per_axis(1, 2 if rank == 3 else 4), per_axis(1, 3)
    padding = draw(st.sampled_from(["SAME", "VALID", *["EXPLICIT"] * (explicit and rank < 3)]))
    if padding == "EXPLICIT":
        pairs = [[draw(st.integers(0, size - 1)) for _ in range(2)] for size in sizes]
        padding = [[0, 0], *pairs, [0, 0]]
    spatial = [size + extra for size, extra in zip(sizes, per_axis(0, 4))]
    return (2, *spatial, draw(st.integers(1, 3))), sizes, strides, padding


def assert_same(tf, ours, theirs, *args):
    grad = normal(*jax.eval_shape(ours, *args).shape, seed=1)
    assert_close(
        value_and_vjp(ours, *args, grad=grad), tf_value_and_vjp(tf, theirs, *args, grad=grad)
    )


def oracle(tf, name, shape, window):
    """In 3-D, only TensorFlow's XLA kernels treat ties and long strides as the 2-D ones do."""
    pool = lambda x: getattr(tf.nn, f"{name}{len(shape) - 2}d")(x, *window)
    return tf.function(pool, jit_compile=True, autograph=False) if len(shape) == 5 else pool


def in_layout(pool, x, channels_first, sizes, strides, padding):
    """Pools an array whose channels are last, by way of either layout."""
    if not channels_first:
        return pool(x, sizes, strides, padding)
    if isinstance(padding, list):
        padding = [padding[0], padding[-1], *padding[1:-1]]
    y = pool(jax.numpy.moveaxis(x, -1, 1), sizes, strides, padding, "NC" + "DHW"[2 - x.ndim :])
    return jax.numpy.moveaxis(y, 1, -1)


@settings(max_examples=12)
@given(pools(explicit=True), st.booleans())
def test_max_pool_matches_tensorflow(tf, drawn, channels_first):
    shape, *window = drawn
    ours = lambda x: in_layout(nn.max_pool, x, channels_first, *window)
    assert_same(tf, ours, oracle(tf, "max_pool", shape, window), normal(*shape).round())  # Ties.


@settings(max_examples=10)
@given(pools(), st.booleans())
def test_avg_pool_matches_tensorflow(tf, drawn, channels_first):
    shape, *window = drawn
    ours = lambda x: in_layout(nn.avg_pool, x, channels_first, *window)
    assert_same(tf, ours, oracle(tf, "avg_pool", shape, window), normal(*shape))


@settings(max_examples=8)
@given(pools(ranks=[2]), st.booleans())
def test_argmax_and_the_grad_ops_match_tensorflow(tf, drawn, include_batch):
    shape, sizes, strides, padding = drawn
    attrs = {"ksize": [1, *sizes, 1], "strides": [1, *strides, 1], "padding": padding}
    indexed = attrs | {"include_batch_in_index": include_batch}

    def run(ops, x, other):
        y, argmax = ops.MaxPoolWithArgmax(input=x, **indexed)
        picked = ops.MaxPoolGradGrad(orig_input=x, orig_output=y, grad=other, **attrs)
        routed = ops.MaxPoolGrad(orig_input=x, orig_output=y, grad=picked, **attrs)
        scattered = ops.MaxPoolGradWithArgmax(input=x, grad=picked, argmax=argmax, **indexed)
        return y, argmax, picked, routed, scattered

    args = normal(*shape).round(), normal(*shape, seed=1)
    assert_close(jax.jit(run, static_argnums=0)(raw_ops, *args), run(tf.raw_ops, *args))


@settings(max_examples=8)
@given(pools(ranks=[2]), st.tuples(st.integers(1, 2), st.integers(1, 2)), st.booleans())
def test_dilation_and_erosion_match_tensorflow(tf, drawn, rates, erode):
    (batch, height, width, channels), sizes, strides, padding = drawn
    x = normal(batch, height * rates[0], width * rates[1], channels).round()
    attrs = [1, *strides, 1], padding, "NHWC", [1, *rates, 1]
    call = lambda module: (
        lambda *args: (module.erosion2d if erode else module.dilation2d)(*args, *attrs)
    )
    assert_same(tf, call(nn), call(tf.nn), x, normal(*sizes, channels).round())


@pytest.mark.parametrize("name", ["max_pool", "avg_pool"])
@pytest.mark.parametrize(
    ("shape", "window"),
    [
        ((2, 17, 18, 2), ([17, 18], 1, "VALID")),
        ((2, 13, 15, 2), (6, 6, "SAME")),
        ((2, 9, 10, 2), ([7, 10], [1, 2], "SAME")),
        ((2, 120, 2), (70, 2, "SAME")),
    ],
)
def test_large_windows_match_tensorflow(tf, name, shape, window):
    call = lambda module: lambda x: getattr(module, name)(x, *window)
    assert_same(tf, call(nn), call(tf.nn), normal(*shape).round())


def test_large_filter_matches_tensorflow(tf):
    call = lambda module: lambda *args: module.dilation2d(*args, ONES, "SAME", "NHWC", [1, 1, 2, 1])
    assert_same(tf, call(nn), call(tf.nn), normal(2, 7, 9, 2).round(), normal(6, 7, 2).round())


@pytest.mark.parametrize("kind", ["MAX", "AVG"])
def test_dilated_pool_matches_tensorflow(tf, kind):
    call = lambda module: lambda x: module.pool(x, [2, 2], kind, dilations=[2, 4])
    assert_same(tf, call(nn), call(tf.nn), IMAGES)


_SEQUENCES, _VOLUMES = IMAGES[:, 0], IMAGES[:, None]
_CALLS = {
    "max_pool": (IMAGES, 2, 2, "VALID"),
    "max_pool1d": (_SEQUENCES, [2], [1, 2, 1], [[0, 0], [1, 0], [0, 0]]),
    "max_pool2d": (IMAGES, [2, 2], [2], "VALID"),
    "max_pool3d": (_VOLUMES, [1, 2, 2], 2, "VALID"),
    "avg_pool": (IMAGES, 2, 2, "VALID"),
    "avg_pool1d": (_SEQUENCES, 2, None, "SAME"),
    "avg_pool2d": (IMAGES, [1, 2, 2, 1], 2, "VALID"),
    "avg_pool3d": (_VOLUMES, [1, 2, 2], 2, "VALID"),
    "max_pool_with_argmax": (IMAGES, 2, 2, "VALID"),
    "pool": (IMAGES, [2, 2], "MAX", [2, 2]),
    "dilation2d": (IMAGES, FILTER, ONES, "VALID", "NHWC", ONES),
    "erosion2d": (IMAGES, FILTER, ONES, "VALID", "NHWC", ONES),
}
_V1_CALLS = _CALLS | {
    "max_pool_v2": _CALLS["max_pool3d"],
    "avg_pool_v2": _CALLS["avg_pool3d"],
    "max_pool_with_argmax": (IMAGES, *HALVES.values()),
    "pool": (IMAGES, [2, 2], "AVG", "VALID", None, [2, 2]),
    "dilation2d": (IMAGES, FILTER, ONES, ONES, "VALID"),
    "erosion2d": (IMAGES, FILTER, ONES, ONES, "VALID"),
}


@pytest.mark.parametrize(("old", "name"), [(0, n) for n in _CALLS] + [(1, n) for n in _V1_CALLS])
def test_function_has_tensorflows_signature_and_value(tf, old, name):
    ours, theirs = (getattr(m, name) for m in ((v1.nn, tf.compat.v1.nn) if old else (nn, tf.nn)))
    defaults = lambda f: [
        (p.name, getattr(p.default, "as_numpy_dtype", p.default))
        for p in inspect.signature(f).parameters.values()
    ]
    assert defaults(ours) == defaults(theirs)
    args = (_V1_CALLS if old else _CALLS)[name]
    assert_close(ours(*args), theirs(*args))


def test_v1_takes_either_name_of_an_argument():
    want = nn.max_pool(IMAGES, 2, 2, "VALID")
    assert_close(v1.nn.max_pool(None, 2, 2, "VALID", input=IMAGES), want)
    assert_close(v1.nn.max_pool_with_argmax(IMAGES, 2, 2, "VALID", output_dtype=np.int32)[0], want)
    assert_close(
        v1.nn.dilation2d(IMAGES, filters=FILTER, strides=ONES, dilations=ONES, padding="VALID"),
        nn.dilation2d(*_CALLS["dilation2d"]),
    )


def _grad(**changes):
    args = {"orig_input": IMAGES, "orig_output": POOLED, "grad": POOLED} | HALVES
    return raw_ops.MaxPoolGrad(**args | changes)


_TOO_MANY = jax.ShapeDtypeStruct((3, 2**15, 2**15, 1), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: raw_ops.MaxPool(_SEQUENCES, **HALVES), r"MaxPool: input .* rank 4, .*\(2, 6, 3\)"),
        (lambda: nn.max_pool(IMAGES[0, 0], 2, 2, "SAME"), r"max_pool: input .* 3, 4 or 5"),
        (lambda: nn.max_pool(IMAGES, 0, 2, "SAME"), r"max_pool: .* ksize must be at least 1"),
        (lambda: nn.max_pool(IMAGES, [2, 1, 1, 1], 1, "SAME"), r"ksize must be 1 on the batch"),
        (lambda: nn.max_pool(IMAGES, [1, 1, 1, 4], 1, "VALID"), r"at most the 3 channels"),
        (lambda: nn.max_pool(IMAGES, 9, 1, "VALID"), r"must fit .*\(9, 9\).*\(2, 5, 6, 3\)"),
        (lambda: nn.max_pool(IMAGES, 2, 1, "same"), r"max_pool: padding .* got 'same'"),
        (lambda: nn.max_pool(IMAGES, 2, 1, "SAME", "NCHW_VECT_C"), r"data_format must be one of"),
        (
            lambda: nn.max_pool(IMAGES, 2, 1, [[0, 0], [2, 0], [0, 0], [0, 0]]),
            r"smaller than the window",
        ),
        (lambda: nn.avg_pool(IMAGES, 2, 1, [[0, 0]] * 4), r"avg_pool: padding must be one of"),
        (lambda: _grad(grad=IMAGES), r"MaxPoolGrad: grad must have shape \(2, 2, 3, 3\)"),
        (lambda: _grad(orig_output=IMAGES), r"orig_output must have shape \(2, 2, 3, 3\)"),
        (lambda: raw_ops.MaxPoolGradGrad(IMAGES, POOLED, POOLED, **HALVES), r"like orig_input"),
        (
            lambda: raw_ops.AvgPoolGrad([2, 8, 6, 3], POOLED, **HALVES),
            r"\(2, 4, 3, 3\).*\(2, 8, 6, 3\)",
        ),
        (lambda: raw_ops.AvgPoolGrad([5, 6], POOLED, **HALVES), r"orig_input_shape .* 4 entries"),
        (lambda: nn.max_pool_with_argmax(IMAGES, 2, 2, "SAME", "NCHW"), r"one of 'NHWC'"),
        (lambda: nn.max_pool_with_argmax(IMAGES, [1, 1, 1, 3], 1, "SAME"), r"and channel axes"),
        (lambda: raw_ops.MaxPoolWithArgmax(IMAGES, Targmax=np.int8, **HALVES), r"Targmax .*int8"),
        (
            lambda: jax.eval_shape(
                lambda x: raw_ops.MaxPoolWithArgmax(x, include_batch_in_index=True, **HALVES),
                _TOO_MANY,
            ),
            r"argmax needs int64",
        ),
        (lambda: nn.pool(IMAGES, [2, 2], "max"), r"pool: pooling_type must be one of"),
        (lambda: nn.pool(IMAGES, [2], "MAX"), r"window_shape must have 2 entries"),
        (lambda: nn.pool(IMAGES, [2, 2], "MAX", 2, dilations=2), r"need strides of 1"),
        (
            lambda: v1.nn.dilation2d(IMAGES, FILTER[..., :2], ONES, ONES, "SAME"),
            r"filter .*\(2, 2, 3\)",
        ),
        (lambda: v1.nn.dilation2d(IMAGES, FILTER[:0], ONES, ONES, "SAME"), r"at least 1 by 1"),
        (lambda: v1.nn.dilation2d(IMAGES, FILTER, ONES, [1, 1], "SAME"), r"rates .* 4 entries"),
        (
            lambda: v1.nn.avg_pool(IMAGES, 2, 2, "SAME", input=IMAGES),
            r"value and input mean the same",
        ),
    ],
)
def test_bad_values(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nn.max_pool(IMAGES.astype(np.complex64), 2, 2, "SAME"), r"input .* complex64"),
        (lambda: nn.avg_pool(IMAGES.astype(np.int32), 2, 2, "SAME"), r"AvgPool: value .* int32"),
        (lambda: _grad(grad=POOLED.astype(np.float16)), r"grad .* float32, got float16"),
        (
            lambda: raw_ops.MaxPoolGradWithArgmax(IMAGES, POOLED, POOLED, **HALVES),
            r"argmax .* integer",
        ),
        (
            lambda: jax.jit(lambda k: raw_ops.MaxPoolV2(IMAGES, k, k, padding="SAME"))(
                np.ones(4, int)
            ),
            r"MaxPoolV2: ksize must be concrete",
        ),
    ],
)
def test_bad_types(call, message):
    with pytest.raises(TypeError, match=message):
        call()
