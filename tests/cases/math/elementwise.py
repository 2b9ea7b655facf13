import numpy as np

from tests.cases.case import Case, sample

X, POSITIVE = sample(3, 4), np.abs(sample(3, 4))
LEFT, RIGHT = sample(2, 1, 4), sample(3, 1)
INTEGERS = np.array([[-77, 0, 5, 1234]], np.int32)
MASK = sample(3, 4, seed=1) > 0


def elementwise(op, args, emptied=None, **options):
    """`emptied` names the arguments that lose their first axis for the empty call."""
    empty = {name: args[name][:0] for name in emptied or list(args)[:1]}
    return Case(op, args, empty=empty, **options)


def values_only(op, label="", **args):
    return Case(op, args, label, differentiable=False)


def complex_of(raw_ops, real, imag):
    wide = np.complex128 if "64" in str(real.dtype) else np.complex64
    return raw_ops.Complex(real=real, imag=imag, Tout=wide)


def through_complex(op, call):
    """The table holds real arrays, so these cases make a complex one, and return real parts."""
    return elementwise(
        op,
        {"real": LEFT, "imag": RIGHT},
        call=lambda raw_ops, real, imag: call(raw_ops, complex_of(raw_ops, real, imag), real.dtype),
    )


def parts(raw_ops, z, dtype):
    return [raw_ops.Real(input=z, Tout=dtype), raw_ops.Imag(input=z, Tout=dtype)]


def remainder(tf, x, y):
    """TensorFlow has no gradient for the truncated remainder."""
    return x - y * tf.stop_gradient(tf.truncatediv(x, y))


def round_trip(raw_ops, x):
    wide = np.complex128 if "64" in str(x.dtype) else np.complex64
    return raw_ops.Cast(x=raw_ops.Cast(x=x, DstT=wide), DstT=x.dtype)


ANYWHERE = "Abs Asinh Atan Cos Cosh Exp Expm1 Inv Neg Reciprocal Sigmoid Sign Sin Sinh Square Tanh"
OF_TWO = "Add AddV2 Div DivNoNan FloorMod Maximum Minimum Mul MulNoNan RealDiv Sub Xdivy"
GRAD_OPS = "InvGrad ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad"
COMPARISONS = "Equal NotEqual Less LessEqual Greater GreaterEqual"
BITWISE = "BitwiseAnd BitwiseOr BitwiseXor LeftShift RightShift"

CASES = [
    *[elementwise(op, {"x": X}) for op in ANYWHERE.split()],
    *[elementwise(op, {"x": X / 2}) for op in ("Acos", "Asin", "Atanh", "Tan")],
    *[elementwise(op, {"x": POSITIVE}) for op in ("Log", "Log1p", "Rsqrt", "Sqrt")],
    elementwise("Acosh", {"x": np.ceil(POSITIVE * 32) / 32 + 1.5}),
    *[elementwise(op, {"x": LEFT, "y": RIGHT}) for op in OF_TWO.split()],
    *[elementwise(op, {"x": LEFT, "y": RIGHT}, oracle=remainder) for op in ("Mod", "TruncateMod")],
    *[elementwise(op, {"x": LEFT, "y": np.abs(RIGHT)}) for op in ("Xlogy", "Xlog1py")],
    elementwise("Pow", {"x": np.abs(LEFT), "y": RIGHT}),
    elementwise("Atan2", {"y": LEFT, "x": RIGHT}),
    elementwise("NextAfter", {"x1": LEFT, "x2": RIGHT}),
    *[
        elementwise(op, {"y": X, "dy": sample(3, 4, seed=1)}, ("y", "dy"))
        for op in GRAD_OPS.split()
    ],
    elementwise(
        "AddN",
        {"a": X, "b": sample(3, 4, seed=1)},
        ("a", "b"),
        call=lambda raw_ops, a, b: raw_ops.AddN(inputs=[a, b, a]),
    ),
    elementwise(
        "ClipByValue", {"t": X, "clip_value_min": np.array(-0.5), "clip_value_max": np.array(1.0)}
    ),
    elementwise("Select", {"condition": MASK, "x": X, "y": -X}, ("condition", "x", "y")),
    Case("Select", {"condition": np.array([True, False, True]), "x": X, "y": -X}, "rows"),
    elementwise("SelectV2", {"condition": MASK, "t": LEFT, "e": RIGHT}, ("t",)),
    elementwise("Cast", {"x": X}, call=round_trip),
    values_only("Cast", "integer", x=X * 8, DstT=np.int32),
    through_complex("Complex", parts),
    through_complex("Conj", lambda ops, z, dtype: parts(ops, ops.Conj(input=z), dtype)),
    through_complex("Real", lambda ops, z, dtype: ops.Real(input=z, Tout=dtype)),
    through_complex("Imag", lambda ops, z, dtype: ops.Imag(input=z, Tout=dtype)),
    through_complex("Angle", lambda ops, z, dtype: ops.Angle(input=z, Tout=dtype)),
    through_complex("ComplexAbs", lambda ops, z, dtype: ops.ComplexAbs(x=z, Tout=dtype)),
    *[values_only(op, x=np.arange(-12, 13) / 4) for op in ("Ceil", "Floor", "Rint", "Round")],
    *[values_only(op, x=LEFT * 4, y=RIGHT) for op in ("FloorDiv", "TruncateDiv")],
    *[values_only(op, x=X, y=X[0]) for op in COMPARISONS.split()],
    *[
        values_only(op, x=np.array([0, -1, np.nan, np.inf, -np.inf]))
        for op in ("IsFinite", "IsInf", "IsNan")
    ],
    *[values_only(op, x=MASK, y=MASK[0]) for op in ("LogicalAnd", "LogicalOr")],
    values_only("LogicalNot", x=MASK),
    *[
        values_only(op, x=INTEGERS, y=np.array([[0], [3], [13]], np.int32))
        for op in BITWISE.split()
    ],
    values_only("Invert", x=np.int32([0, 5, -7])),
    values_only("Bitcast", input=X, type=np.uint8),
    values_only("Where", condition=MASK),
]
