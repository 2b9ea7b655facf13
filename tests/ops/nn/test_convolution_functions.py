"""The convolutions of `tf.nn` and `tf.compat.v1.nn`."""

import inspect
import operator

import jax
import numpy as np
import pytest

import tfgrads
from tests.ops.nn.convolution_reference import reference
from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import nn

X1, X2, X3 = normal(2, 7, 2), normal(2, 6, 7, 2), normal(2, 4, 3, 5, 2)
W1, W2, W3 = normal(3, 2, 3), normal(3, 2, 2, 3), normal(2, 2, 3, 2, 3)
# The outputs with a stride of 2 and "SAME" padding.
Y1, Y2, Y3, DEPTHWISE = (
    normal(2, 4, 3),
    normal(2, 3, 4, 3),
    normal(2, 2, 2, 3, 3),
    normal(2, 3, 4, 6),
)
MIX, PADS, TWO, TWO3 = (
    normal(1, 1, 6, 4),
    [[0, 0], [2, 1], [0, 3], [0, 0]],
    [1, 2, 2, 1],
    [1, 2, 2, 2, 1],
)
ONE, V1 = [1, 1, 1, 1], "compat.v1.nn."


def call(name, *args, **kwargs):
    return pytest.param(name, args, kwargs, id=name)


CALLS = [
    call("nn.conv1d", X1, W1, 2, "SAME"),
    call("nn.conv1d", normal(2, 3, 7, 2), W1, [1, 3, 1], "VALID"),
    call("nn.conv2d", X2, W2, [2, 1], PADS),
    call("nn.conv2d", normal(2, 1, 3, 5, 4, 2), W2, [2], "SAME"),
    call("nn.conv3d", normal(2, 2, 3, 3, 4, 2), W3, TWO3, "SAME"),
    call("nn.convolution", X1, W1, dilations=2),
    call("nn.convolution", X3, W3, [1, 2, 1], "SAME", "NDHWC"),
    call("nn.atrous_conv2d", X2, W2, 3, "SAME"),
    call("nn.atrous_conv2d_transpose", normal(2, 6, 7, 3), W2, X2.shape, 3, "SAME"),
    call("nn.conv1d_transpose", Y1, W1, X1.shape, 2),
    call("nn.conv2d_transpose", normal(2, 4, 5, 3), W2, X2.shape, 2, PADS),
    call("nn.conv3d_transpose", Y3, W3, X3.shape, 2),
    call("nn.conv_transpose", Y2, W2, np.int32(X2.shape), 2),
    call("nn.depthwise_conv2d", X2, W2, ONE, PADS, dilations=[2, 3]),
    call("nn.depthwise_conv2d_backprop_input", X2.shape, W2, DEPTHWISE, TWO, "SAME"),
    call("nn.depthwise_conv2d_backprop_filter", X2, W2.shape, DEPTHWISE, TWO, "SAME"),
    call("nn.separable_conv2d", X2, W2, MIX, TWO, "SAME"),
]
V1_CALLS = [
    call(V1 + "conv1d", input=X1, filters=W1, stride=2, padding="SAME"),
    call(V1 + "conv2d", X2, filters=W2, strides=[2, 1], padding=PADS),
    call(V1 + "conv3d", X3, W3, TWO3, "SAME"),
    call(V1 + "convolution", X2, W2, "SAME", dilation_rate=[3, 3]),
    call(V1 + "conv2d_transpose", input=Y2, filters=W2, output_shape=X2.shape, strides=2),
    call(V1 + "conv3d_transpose", Y3, W3, X3.shape, 2),
    call(V1 + "conv2d_backprop_input", X2.shape, W2, Y2, TWO, "SAME"),
    call(V1 + "conv2d_backprop_filter", X2, W2.shape, normal(2, 4, 5, 3), TWO, PADS),
    call(V1 + "conv3d_backprop_filter", X3, W3.shape, Y3, TWO3, "SAME"),
    call(V1 + "conv3d_backprop_filter_v2", X3, W3.shape, Y3, TWO3, "SAME"),
    call(V1 + "depthwise_conv2d", X2, W2, ONE, PADS, [2, 3]),
    call(V1 + "depthwise_conv2d_native", X2, W2, TWO, "SAME"),
    call(V1 + "depthwise_conv2d_native_backprop_input", X2.shape, W2, DEPTHWISE, TWO, "SAME"),
    call(V1 + "depthwise_conv2d_native_backprop_filter", X2, W2.shape, DEPTHWISE, TWO, "SAME"),
    call(V1 + "separable_conv2d", X2, W2, MIX, ONE, "VALID", rate=[2, 2]),
]


@pytest.mark.parametrize("name", sorted({entry.id for entry in CALLS + V1_CALLS}))
def test_signature_is_tensorflows(name, tf):
    def parameters(library):
        listed = inspect.signature(operator.attrgetter(name)(library)).parameters.values()
        return [
            (p.name, tuple(p.default) if type(p.default) is list else p.default) for p in listed
        ]

    assert parameters(tfgrads) == parameters(tf)
    assert operator.attrgetter(name)(tfgrads).__doc__


@pytest.mark.parametrize("name, args, kwargs", CALLS)
def test_values_and_gradients_match_tensorflow(name, args, kwargs, tf):
    floats = [i for i, x in enumerate(args) if getattr(x, "dtype", None) == np.float32]

    def of(library):
        def function(*arrays):
            given = dict(enumerate(args)) | dict(zip(floats, arrays, strict=True))
            return operator.attrgetter(name)(library)(*given.values(), **kwargs)

        return function

    arrays = [args[i] for i in floats]
    grad = normal(*jax.eval_shape(of(tfgrads), *arrays).shape, seed=1)
    got = value_and_vjp(of(tfgrads), *arrays, grad=grad)
    assert_close(got, tf_value_and_vjp(tf, of(tf), *arrays, grad=grad))


@pytest.mark.parametrize("name, args, kwargs", V1_CALLS)
def test_v1_values_match_tensorflow(name, args, kwargs, tf):
    function = operator.attrgetter(name)
    assert_close(function(tfgrads)(*args, **kwargs), function(tf)(*args, **kwargs).numpy())


def test_one_dimension_with_channels_first_explicit_padding_strides_and_dilations():
    options = 2, [[0, 0], [0, 0], [1, 3]], "NCW", 2
    y, (dx, _) = reference(X1, W1, Y1, [2], [2], [[1, 3]])
    assert_close(nn.convolution(X1.mT, W1, *options), y.mT)
    assert_close(nn.conv1d_transpose(Y1.mT, W1, X1.mT.shape, *options), dx.mT)


def test_several_batch_axes_with_channels_first():
    x = normal(2, 3, 6, 7, 2)
    y = nn.convolution(np.moveaxis(x, -1, 2), W2, [2, 3], data_format="NCHW")
    assert_close(np.moveaxis(y, 2, -1), nn.conv2d(x, W2, [2, 3], "VALID"))


def test_a_3d_convolution_has_a_gradient_without_a_data_format():
    _, grads = value_and_vjp(lambda x, w: nn.convolution(x, w, 2, "SAME"), X3, W3, grad=Y3)
    assert_close(grads, reference(X3, W3, Y3, [2, 2, 2], [1, 1, 1], [[0, 0], [0, 1], [1, 1]])[1])


def test_depthwise_strides_combine_with_dilations():
    x, w = np.arange(49, dtype=np.float32).reshape(1, 7, 7, 1), np.ones((2, 2, 1, 1), np.float32)
    for y in (
        nn.depthwise_conv2d(x, w, TWO, "VALID", dilations=[2, 2]),
        nn.separable_conv2d(x, w, w[:1, :1], TWO, "VALID", dilations=[2, 2]),
    ):
        np.testing.assert_array_equal(y[0, 0, :, 0], [32, 40, 48])


def test_python_lists_take_the_dtype_of_the_array():
    y = nn.conv1d(np.float16([[[1], [2], [3]]]), [[[1]], [[10]]], 1, "VALID", name="scope")
    assert y.dtype == np.float16
    np.testing.assert_array_equal(y, [[[21], [32]]])


def test_a_symbolic_batch_size():
    def there_and_back(x):
        y = nn.conv1d(x[:, None], W1, 2, "SAME")[:, 0]
        return nn.conv1d_transpose(y, W1, x.shape, 2).sum()

    gradient = jax.jit(jax.grad(there_and_back))
    exported = jax.export.export(gradient)(jax.export.symbolic_args_specs(X1, "b, ..."))
    assert_close(exported.call(X1), gradient(X1))


@pytest.mark.parametrize(
    "name, args, message",
    [
        ("nn.conv1d", (X1, W2, 1, "SAME"), r"filters must have rank 3, got shape \(3, 2, 2, 3\)"),
        ("nn.conv2d", (X1, W2, 1, "SAME"), "input must have rank 4 or more"),
        ("nn.conv2d", (X2, W2, [1, 1, 1], "SAME"), "strides must be .* length 1 or 2 or 4"),
        ("nn.conv2d", (X2, W2, 1, [[1, 1], [1, 1]]), "padding must be .* pair per axis of NHWC"),
        ("nn.conv2d", (X2, W2, 1, "SAME", "HWCN"), "data_format must be one of 'NHWC', 'NCHW'"),
        ("nn.conv3d", (X3, W3, 1, [[0, 0]] * 5), "padding must be one of 'SAME', 'VALID'"),
        ("nn.convolution", (X2, W2[0, 0]), "filters must have rank 3, 4 or 5"),
        ("nn.atrous_conv2d", (X2, W2, 0, "SAME"), "each entry of rate must be at least 1"),
        ("nn.conv_transpose", (Y2, W2, [6, 7], 2), "output_shape must have 3, 4 or 5 entries"),
        ("nn.conv1d_transpose", (Y1, W1, [2, 9, 2], 2), r"input .* output_shape .* \(7 to 8\)"),
        (
            "nn.separable_conv2d",
            (X2, W2, W2, 1, "SAME"),
            r"pointwise_filter must have shape \(1, 1",
        ),
        ("nn.separable_conv2d", (X2, W2, MIX[:, :, :5], 1, "SAME"), "the .* pointwise_filter, 5"),
        (
            V1 + "depthwise_conv2d",
            (X2, W2, 1, "SAME", 2, None, None, 2),
            "rate and dilations mean the same",
        ),
    ],
)
def test_errors_name_the_function_and_its_own_arguments(name, args, message):
    with pytest.raises(ValueError, match=f"^{name.split('.')[-1]}: {message}"):
        operator.attrgetter(name)(tfgrads)(*args)


def test_v1_arguments_that_default_to_none_are_still_needed():
    with pytest.raises(TypeError, match="conv2d: filter or filters must be given"):
        tfgrads.compat.v1.nn.conv2d(X2, padding="SAME")
