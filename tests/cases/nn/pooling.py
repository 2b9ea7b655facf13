import numpy as np

from tests.cases.case import Case, sample

_X, _Y = sample(2, 3, 4, 2), sample(2, 2, 2, 2)
_2D = {"ksize": [1, 2, 2, 1], "strides": [1, 2, 2, 1], "padding": "SAME"}
_OVERLAPPING = _2D | {"ksize": [1, 1, 3, 1]}
_X3, _Y3 = sample(2, 3, 1, 2, 2), sample(2, 2, 1, 1, 2)
_3D = {"ksize": [1, 2, 1, 2, 1], "strides": [1, 2, 1, 2, 1], "padding": "SAME"}
_DILATION = {
    "input": _X,
    "filter": sample(1, 2, 2) / 256,  # Too small to make a tie.
    "strides": [1, 2, 2, 1],
    "rates": [1, 1, 2, 1],
    "padding": "SAME",
}
_ARGMAX = np.random.default_rng(0).integers(0, 24, _Y.shape)


def _case(op, args, **options):
    batched = {name: x for name, x in args.items() if np.ndim(x) >= 4}
    empty = {name: x[:0] for name, x in batched.items()}
    if "orig_input_shape" in args:
        empty["orig_input_shape"] = [0, *args["orig_input_shape"][1:]]
    return Case(op, args, empty=empty, **options)


def _after(forward, op):
    def call(raw_ops, orig_input, grad, **attrs):
        pooled = getattr(raw_ops, forward)(input=orig_input, **attrs)
        return getattr(raw_ops, op)(orig_input=orig_input, orig_output=pooled, grad=grad, **attrs)

    return call


def _max_pool_cases(forward, grad, grad_grad, x, y, attrs, grad_grad_oracle=None):
    return [
        _case(forward, {"input": x} | attrs),
        _case(grad, {"orig_input": x, "grad": y} | attrs, call=_after(forward, grad)),
        _case(
            grad_grad,
            {"orig_input": x, "grad": sample(*x.shape, seed=1)} | attrs,
            call=_after(forward, grad_grad),
            oracle=grad_grad_oracle,
        ),
    ]


def _grad_grad_v1(tf, **args):
    """TensorFlow cannot differentiate MaxPoolGradGradV2."""
    return _after("MaxPool", "MaxPoolGradGrad")(tf.raw_ops, **args)


def _with_gradient(tf, value, x, transpose):
    """`value` as a linear function of `x`, for a kernel that TensorFlow cannot differentiate."""
    return tf.custom_gradient(lambda _: (value, transpose))(x)


def _gather(tf, input, grad, argmax, **attrs):
    return tf.gather(tf.reshape(grad, [len(argmax), -1]), argmax, batch_dims=1)


def _scatter(tf, input, grad, argmax, **attrs):
    args = dict(input=tf.stop_gradient(input), grad=tf.stop_gradient(grad), argmax=argmax)
    value = tf.raw_ops.MaxPoolGradWithArgmax(**args, **attrs)
    return _with_gradient(tf, value, grad, lambda g: _gather(tf, input, g, argmax))


def _dilation_backprop(name):
    """The kernel as a matrix, since TensorFlow cannot differentiate it."""

    def oracle(tf, input, filter, out_backprop, **attrs):
        def run(grad):
            op = getattr(tf.raw_ops, name)
            return op(input=input.numpy(), filter=filter.numpy(), out_backprop=grad, **attrs)

        shape = out_backprop.shape
        basis = np.eye(np.prod(shape), dtype=np.float32).reshape(-1, *shape)
        return tf.tensordot(tf.reshape(out_backprop, [-1]), tf.stack([run(e) for e in basis]), 1)

    return oracle


CASES = [
    *_max_pool_cases("MaxPool", "MaxPoolGrad", "MaxPoolGradGrad", _X, _Y, _OVERLAPPING),
    *_max_pool_cases("MaxPoolV2", "MaxPoolGradV2", "MaxPoolGradGradV2", _X, _Y, _2D, _grad_grad_v1),
    *_max_pool_cases("MaxPool3D", "MaxPool3DGrad", "MaxPool3DGradGrad", _X3, _Y3, _3D),
    _case("MaxPoolWithArgmax", {"input": _X} | _2D),
    _case(
        "MaxPoolGradWithArgmax",
        {"input": _X, "grad": _Y, "argmax": _ARGMAX} | _2D,
        oracle=_scatter,
        fixed=("input",),
    ),
    _case(
        "MaxPoolGradGradWithArgmax",
        {"input": _X, "grad": _X, "argmax": _ARGMAX} | _2D,
        oracle=_gather,
        fixed=("input",),
    ),
    _case("AvgPool", {"value": _X} | _OVERLAPPING),
    _case("AvgPoolGrad", {"orig_input_shape": _X.shape, "grad": _Y} | _2D),
    _case("AvgPool3D", {"input": _X3} | _3D),
    _case("AvgPool3DGrad", {"orig_input_shape": _X3.shape, "grad": _Y3} | _3D),
    _case("Dilation2D", _DILATION),
    _case(
        "Dilation2DBackpropInput",
        _DILATION | {"out_backprop": _Y},
        oracle=_dilation_backprop("Dilation2DBackpropInput"),
    ),
    _case(
        "Dilation2DBackpropFilter",
        _DILATION | {"out_backprop": _Y},
        oracle=_dilation_backprop("Dilation2DBackpropFilter"),
    ),
]
