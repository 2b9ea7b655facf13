import functools

import numpy as np

from tests.cases.case import Case, sample

_Rounding = functools.partial(Case, true_derivative=False)
_X, _NOTHING = sample(4, 3), np.zeros((0, 3))
_LOW, _HIGH = np.array([-1, -0.5, -1.5]), np.array([1.25, 0.75, 0.5])
_GIVEN = {"input": _X, "input_min": -1.0, "input_max": 1.25}
_PER_AXIS = {"input": _X, "input_min": _LOW, "input_max": _HIGH, "axis": 1}
_GRADIENTS = {"gradients": sample(4, 3, seed=1)}
_FAKE = {
    "Args": {"inputs": _X, "min": -1.0, "max": 1.25, "num_bits": 4},
    "Vars": {"inputs": _X, "min": np.array(-1.0), "max": np.array(1.25), "narrow_range": True},
    "VarsPerChannel": {"inputs": _X, "min": _LOW, "max": _HIGH, "num_bits": 3},
}


def _with_xla(tf, **args):
    """TensorFlow's CPU kernel refuses a given range for each slice."""
    op = tf.raw_ops.QuantizeAndDequantizeV2
    return tf.function(lambda args: op(**args), jit_compile=True)(args)


def _pullback_of(op_type, *names):
    """TensorFlow cannot differentiate these Gradient ops, so this rebuilds them from Jacobians."""

    def oracle(tf, gradients, **args):
        inputs = [args[name] for name in names]
        units = tf.reshape(tf.eye(_X.size), (-1, *_X.shape))
        with tf.GradientTape(persistent=True) as tape:
            tape.watch(inputs)
            output = getattr(tf.raw_ops, op_type)(**args)
        rows = [tape.gradient(output, inputs, unit) for unit in units]
        flat = tf.reshape(gradients, [-1])
        return [tf.tensordot(flat, tf.stop_gradient(tf.stack(row)), 1) for row in zip(*rows)]

    return oracle


CASES = [
    _Rounding(
        "QuantizeAndDequantize",
        _GIVEN | {"range_given": True, "num_bits": 4},
        oracle=lambda tf, **args: tf.raw_ops.QuantizeAndDequantizeV2(**args),
        empty={"input": _NOTHING},
    ),
    _Rounding("QuantizeAndDequantizeV2", _GIVEN | {"num_bits": 3}, empty={"input": _NOTHING}),
    _Rounding(
        "QuantizeAndDequantizeV2", _PER_AXIS | {"range_given": True}, "axis", oracle=_with_xla
    ),
    _Rounding("QuantizeAndDequantizeV3", _GIVEN | {"num_bits": 4}, empty={"input": _NOTHING}),
    _Rounding("QuantizeAndDequantizeV4", _GIVEN | {"range_given": True}, empty={"input": _NOTHING}),
    _Rounding("QuantizeAndDequantizeV4", _PER_AXIS, "axis"),
    Case(
        "QuantizeAndDequantizeV4Grad",
        _GRADIENTS | _PER_AXIS,
        oracle=_pullback_of("QuantizeAndDequantizeV4", "input", "input_min", "input_max"),
        empty={"input": _NOTHING, "gradients": _NOTHING},
    ),
]
for _kind, _args in _FAKE.items():
    _op = f"FakeQuantWithMinMax{_kind}"
    _trained = ("inputs",) if _kind == "Args" else ("inputs", "min", "max")
    CASES += [
        _Rounding(_op, _args, empty={"inputs": _NOTHING}),
        Case(
            f"{_op}Gradient",
            _GRADIENTS | _args,
            oracle=_pullback_of(_op, *_trained),
            empty={"inputs": _NOTHING, "gradients": _NOTHING},
        ),
    ]


def _of_quantized(tf, input, **args):
    if args["mode"] == "MIN_FIRST" and "axis" in args:  # TensorFlow takes one range in this mode.
        slices = zip(np.moveaxis(np.asarray(input), 1, 0), args["min_range"], args["max_range"])
        parts = [
            _of_quantized(tf, x, min_range=low, max_range=high, mode="MIN_FIRST")
            for x, low, high in slices
        ]
        return tf.stack(parts, 1)
    return tf.raw_ops.Dequantize(input=tf.bitcast(input, tf.as_dtype(f"q{input.dtype}")), **args)


CASES += [
    Case(
        "Dequantize",
        {"input": (_X * 60).astype(np.int8).view(_dtype), "mode": _mode} | _range,
        f"{_mode}-{_dtype}-{len(_range)}",
        oracle=_of_quantized,
        differentiable=False,
    )
    for _mode in ("MIN_COMBINED", "MIN_FIRST", "SCALED")
    for _dtype in ("uint8", "int8")
    for _range in (
        {"min_range": -1.3, "max_range": 0.9},
        {"min_range": _LOW, "max_range": _HIGH, "axis": 1, "narrow_range": True},
    )
]
