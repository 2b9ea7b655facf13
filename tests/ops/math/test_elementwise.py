"""The elementwise ops against live TensorFlow: kinks, integers, complex numbers and functions."""

import functools
import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tests.test_api import find
from tfgrads import raw_ops

NAN, INF = np.nan, np.inf
EDGES = np.array([0, 1, -1, 2, 0.5, -2.5, INF, -INF, NAN], np.float32)
FINITE = EDGES[:6]


def positional(ops, name):
    op = getattr(ops, name)
    return lambda *args, **attrs: op(**dict(zip(inspect.signature(op).parameters, args)), **attrs)


def arity(name):
    parameters = inspect.signature(getattr(raw_ops, name)).parameters.values()
    return sum(p.kind != p.KEYWORD_ONLY for p in parameters)


def combinations(values, count):
    return [x.ravel() for x in np.meshgrid(*[values] * count)]


def assert_same(got, want, message=""):
    for a, b in zip(jax.tree.leaves(got), jax.tree.leaves(want), strict=True):
        a, b = np.asarray(a), np.asarray(b)
        assert (a.dtype, a.shape) == (b.dtype, b.shape), message
        if a.dtype.kind in "fc":
            np.testing.assert_allclose(a, b, rtol=2e-5, atol=1e-6, err_msg=message)
        else:
            np.testing.assert_array_equal(a, b, err_msg=message)


def assert_values_match(tf, calls):
    """`calls` maps op names to their inputs, which are traced."""
    got = jax.jit(lambda calls: {n: getattr(raw_ops, n)(*args) for n, args in calls.items()})(calls)
    for name, args in calls.items():
        assert_same(got[name], positional(tf.raw_ops, name)(*args), name)


def assert_gradients_match(tf, calls, grad_like):
    """TensorFlow's complex gradients are the conjugates of JAX's."""

    def run(name, args):
        y, pullback = jax.vjp(getattr(raw_ops, name), *args)
        return y, jax.tree.map(jnp.conj, pullback(jnp.conj(grad_like(y))))

    got = jax.jit(lambda calls: {name: run(name, args) for name, args in calls.items()})(calls)
    for name, args in calls.items():
        op = positional(tf.raw_ops, name)
        assert_same(got[name], tf_value_and_vjp(tf, op, *args, grad=grad_like(got[name][0])), name)


def counting(y):
    return np.arange(1, y.size + 1).reshape(y.shape).astype(y.dtype)


@pytest.mark.optimised
def test_ties_zeros_infinities_and_nans(tf):
    anywhere = (
        "Abs Acos Acosh Asin Asinh Atan Atanh Cos Cosh Exp Expm1 Log Log1p Neg Reciprocal Rsqrt "
        "Sigmoid Sign Sin Sinh Sqrt Square Tan Tanh AddV2 Maximum Minimum Mul MulNoNan Sub Xlog1py"
    )
    finite = "Atan2 DivNoNan FloorMod RealDiv Xdivy Xlogy"
    calls = {name: combinations(EDGES, arity(name)) for name in anywhere.split()}
    calls |= {name: combinations(FINITE, 2) for name in finite.split()}
    x, y = combinations(FINITE, 2)
    calls["Pow"] = [x[(x != 0) | (y != 0)], y[(x != 0) | (y != 0)]]
    calls["ClipByValue"] = [EDGES, np.float32(0), np.float32(1)]
    assert_gradients_match(tf, calls, counting)


@pytest.mark.optimised
def test_values_at_zeros_infinities_and_nans(tf):
    names = (
        "Atan2 DivNoNan FloorDiv FloorMod Mod Pow RealDiv TruncateDiv Xdivy Xlogy Equal NotEqual "
        "Less LessEqual Greater GreaterEqual Ceil Floor Rint Round InvGrad RsqrtGrad SqrtGrad"
    )
    assert_values_match(tf, {name: combinations(EDGES, arity(name)) for name in names.split()})


def test_masked_gradient_stays_zero_at_a_pole(tf):
    calls = {name: [EDGES] for name in ("Sqrt", "Rsqrt", "Reciprocal", "Inv")}
    calls["MulNoNan"] = [EDGES, np.ones_like(EDGES)]
    assert_gradients_match(tf, calls, lambda y: np.zeros(y.shape, y.dtype))


@pytest.mark.parametrize(
    "dtype", [np.int32, np.uint8, pytest.param(np.int64, marks=pytest.mark.slow)]
)
def test_integers(tf, dtype, x64):
    x = np.array([[-128], [-7], [-1], [0], [1], [3], [6], [127]]).astype(dtype)
    y = np.array([-3, -2, 1, 2, 7, 70]).astype(dtype)
    of_two = "AddV2 Sub Mul Div FloorDiv FloorMod TruncateDiv Maximum Minimum Less Equal BitwiseXor"
    calls = dict.fromkeys(of_two.split(), (x, y))
    calls |= {"Square": [x], "LeftShift": [x, y[2:5]], "RightShift": [x, y[2:5]]}
    calls["ClipByValue"] = [x, dtype(1), dtype(5)]
    if dtype != np.uint8:
        calls |= {name: [x] for name in ("Abs", "Neg", "Sign", "Round")}
        calls |= {"Mod": [x, y], "TruncateMod": [x, y], "Pow": [x, np.abs(y) - 1]}
    assert_values_match(tf, calls)


Z, W = ((normal(3, 4, seed=s) + 1j * normal(3, 4, seed=s + 1)).astype(np.complex64) for s in (0, 2))
COMPLEX_LIKE_TENSORFLOW = (
    "Acos Acosh Asin Asinh Atan Atanh Cos Cosh Exp Expm1 Log Log1p Neg Reciprocal Rsqrt Sigmoid "
    "Sin Sinh Sqrt Square Tan Tanh AddV2 Sub Mul RealDiv DivNoNan Pow Conj Real Imag Angle "
    "ComplexAbs"
)
COMPLEX_GRAD_OPS = "ReciprocalGrad RsqrtGrad SigmoidGrad SqrtGrad TanhGrad"
COMPLEX_MENDED = "MulNoNan Sign Xdivy Xlog1py Xlogy"


def complex_grad(y):
    return W if jnp.iscomplexobj(y) else W.real


@pytest.mark.slow
def test_complex_numbers(tf):
    calls = {name: [Z, W[0]][: arity(name)] for name in COMPLEX_LIKE_TENSORFLOW.split()}
    calls["ComplexAbs"] = [Z * (Z.real > 0)]
    assert_gradients_match(tf, calls, complex_grad)
    others = f"{COMPLEX_GRAD_OPS} {COMPLEX_MENDED} Equal"
    calls = {name: [Z, W][: arity(name)] for name in others.split()}
    assert_values_match(tf, calls | {"ClipByValue": [Z, np.complex64(-1), np.complex64(0.5 + 1j)]})


@pytest.mark.slow
@pytest.mark.parametrize("name", COMPLEX_MENDED.split())
def test_mended_complex_gradients_depart_from_tensorflow(tf, name):
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_gradients_match(tf, {name: [Z, W][: arity(name)]}, complex_grad)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", f"{COMPLEX_MENDED} {COMPLEX_LIKE_TENSORFLOW} {COMPLEX_GRAD_OPS} ClipByValue".split()
)
def test_complex_derivatives_match_finite_differences(name, x64):
    op = getattr(raw_ops, name)
    if "Tout" in inspect.signature(op).parameters:
        op = functools.partial(op, Tout=np.float64)
    args = np.stack([Z, W, Z * W])[: arity(name)].astype(np.complex128)
    direction, step = np.roll(args, 1).conj(), 1e-6

    @jax.jit
    def derivatives(t):
        def loss(t):
            y = op(*(args + t * direction))
            return jnp.sum(jnp.sin(y.real + 2 * y.imag))

        value, slope = jax.value_and_grad(loss)(t)
        return jnp.stack([value, slope, jax.jacfwd(jax.grad(loss))(t)])

    numerical = (derivatives(step) - derivatives(-step)) / (2 * step)
    np.testing.assert_allclose(derivatives(0.0)[1:], numerical[:2], rtol=1e-6, atol=1e-6)


X, Y, POSITIVE = normal(2, 3), normal(3), np.abs(normal(2, 3))
INTEGERS, DIVISORS = np.array([[-7], [0], [9]], np.int32), np.array([2, -4], np.int32)
FUNCTIONS = {
    "abs math.angle math.conj math.real math.imag sign math.reciprocal_no_nan": [
        [Z * (Z.real > 0)],
        [FINITE],
    ],
    "acos asin atan asinh atanh cos cosh sin sinh tan nn.tanh nn.sigmoid exp math.expm1 negative "
    "square math.ceil floor round math.rint math.log_sigmoid math.reciprocal math.is_nan "
    "math.is_inf math.is_finite compat.v1.to_float compat.v1.to_double compat.v1.to_int32 "
    "compat.v1.to_int64 compat.v1.to_bfloat16 compat.v1.to_complex64 compat.v1.to_complex128": [
        [X]
    ],
    "acosh math.log math.log1p sqrt math.rsqrt": [[POSITIVE + 1]],
    "add subtract multiply realdiv maximum minimum pow atan2 complex math.multiply_no_nan "
    "math.nextafter math.xdivy math.xlogy math.xlog1py equal not_equal less less_equal greater "
    "greater_equal": [[POSITIVE, Y]],
    "divide truediv math.divide_no_nan math.floordiv math.mod truncatediv truncatemod "
    "compat.v1.div compat.v1.floor_div": [[X, Y], [INTEGERS, DIVISORS]],
    "truediv": [[INTEGERS.astype(np.int16), DIVISORS.astype(np.int16)]],
    "logical_and logical_or math.logical_xor": [[X > 0, Y > 0]],
    "logical_not": [[X > 0]],
    "where": [[Y > 0, X, Y]],
    "compat.v1.where": [[np.array([True, False]), X, -X]],
    "clip_by_value": [[X, Y, Y + 1], [X, Y, Y - 1], [INTEGERS, np.int32(-1), np.int32(3)]],
    "math.accumulate_n": [[[X, POSITIVE, X]]],
    "math.polyval": [[[Y, X, POSITIVE], Y], [[], X], [[Y], X]],
}


def test_functions(tf, x64):
    paths, inputs = zip(
        *[(p, args) for paths, calls in FUNCTIONS.items() for p in paths.split() for args in calls]
    )
    got = jax.jit(lambda inputs: [find(tfgrads, p)(*args) for p, args in zip(paths, inputs)])(
        inputs
    )
    for path, args, y in zip(paths, inputs, got, strict=True):
        assert_same(y, find(tf, path)(*jax.tree.map(tf.constant, args)), path)


def test_gradients_of_composites_at_their_kinks(tf):
    def composites(library, x):
        return (
            library.clip_by_value(x, 0, 1)
            + 2 * library.maximum(x, 0)
            + 4 * library.maximum(0.0, x)
            + 8 * library.math.log_sigmoid(x)
            + 16 * library.math.reciprocal_no_nan(x)
            + 32 * library.math.polyval([1.0, -2.0, 3.0], x)
            + 64 * library.where(x > 0, library.sqrt(x), 0.0)
        )

    grad = counting(FINITE)
    assert_close(
        value_and_vjp(functools.partial(composites, tfgrads), FINITE, grad=grad),
        tf_value_and_vjp(tf, functools.partial(composites, tf), FINITE, grad=grad),
    )


def test_casts(tf, x64):
    dtypes = [bool, np.uint8, np.int64, np.float16, jnp.bfloat16, np.float64, np.complex64]
    sources = [np.array([0, 1, 2.75, 100.3]).astype(dtype) for dtype in dtypes]
    got = jax.jit(lambda xs: [[tfgrads.cast(x, dtype) for dtype in dtypes] for x in xs])(sources)
    assert_same(got, [[tf.cast(tf.constant(x), np.dtype(t)) for t in dtypes] for x in sources])


@pytest.mark.parametrize(
    "source, target",
    [("float32", "bfloat16"), ("float32", "float16"), ("float64", "float32"), ("D", "F")],
)
def test_truncating_cast(tf, x64, source, target):
    x = np.array([2 - 1e-6, 1e-10 - 2, 0.1, -1e6 / 3, NAN]).astype(source)
    want = tf.raw_ops.Cast(x=x, DstT=jnp.dtype(target), Truncate=True).numpy()
    got = np.asarray(raw_ops.Cast(x, DstT=target, Truncate=True))
    np.testing.assert_array_equal(got.astype(source), want.astype(source))


@pytest.mark.filterwarnings("ignore:overflow:RuntimeWarning:tensorflow")
def test_saturate_cast(tf, x64):
    floats = np.array([-INF, -3e9, -300.5, 0.5, 7e4, 3e9, 1e30], np.float32)
    integers = np.array([-(2**31), -1, 200, 2**31 - 1], np.int32)
    calls = [(x, t) for x in (floats, integers) for t in ("uint8", "int16", "int32", "float16")]
    calls += [(floats[:-1], "int64"), (np.array([1e300 - 1e300j, 2j]), "complex64")]
    got = jax.jit(lambda: [tfgrads.saturate_cast(x, dtype) for x, dtype in calls])()
    for y, (x, dtype) in zip(got, calls, strict=True):
        np.testing.assert_array_equal(y, tf.saturate_cast(x, dtype), strict=True)
    assert tfgrads.saturate_cast(floats[-1], np.int64) == 2**63 - 2**39  # TensorFlow wraps round.


def test_bitcast(tf, x64):
    pairs = np.array([[1.5, INF], [-2, 0]], np.float32)
    calls = [(pairs, t) for t in ("int32", "int16", "int64", "complex64")]
    calls += [(Z, "float32"), (Z, "int64"), (Z[0, 0], "uint8"), (pairs[:0], "float64")]
    got = jax.jit(lambda: [raw_ops.Bitcast(x, type=dtype) for x, dtype in calls])()
    assert_same(got, [tf.bitcast(x, dtype) for x, dtype in calls])


@pytest.mark.parametrize("condition", [EDGES, X > 0, X > 9, INTEGERS[None], X[:0], [True, False]])
def test_where_finds_coordinates(tf, condition):
    want = tf.where(condition).numpy().astype(np.int32)
    assert_same(tfgrads.where(condition), want)
    padded = jax.jit(lambda c: tfgrads.where(c, size=len(want) + 2))(np.asarray(condition))
    assert_same(padded, np.pad(want, [(0, 2), (0, 0)], constant_values=-1))


def test_equality_of_shapes_that_do_not_fit(tf):
    for name in ("Equal", "NotEqual"):
        got, want = (
            getattr(ops, name)(x=X, y=X.T, incompatible_shape_error=False)
            for ops in (raw_ops, tf.raw_ops)
        )
        assert_same(got, want)
