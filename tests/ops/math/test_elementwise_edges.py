"""The elementwise ops on their own: accuracy, departures from TensorFlow, errors and transforms."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

import tfgrads
from tests.support import assert_close, assert_ulps, normal, value_and_vjp
from tfgrads import math, raw_ops


def between(low, high):
    return np.geomspace(low, high, 400).astype(np.float32)


def signed(x):
    return np.concatenate([x, -x])


ANY, MODERATE = signed(between(1e-30, 1e30)), signed(between(1e-30, 40))
UNIT = signed(np.concatenate([between(1e-30, 0.9), 1 - between(1e-7, 0.5)]))
# The inputs, the function and its derivative.
REFERENCES = {
    "Exp": (2 * MODERATE, np.exp, np.exp),
    "Expm1": (2 * MODERATE, np.expm1, np.exp),
    "Log": (np.abs(ANY), np.log, np.reciprocal),
    "Log1p": (np.concatenate([UNIT, np.abs(ANY)]), np.log1p, lambda x: 1 / (1 + x)),
    "Sqrt": (np.abs(ANY), np.sqrt, lambda x: 0.5 * x**-0.5),
    "Rsqrt": (between(1e-24, 1e24), lambda x: x**-0.5, lambda x: -0.5 * x**-1.5),
    "Sigmoid": (2 * MODERATE, lambda x: 1 / (1 + np.exp(-x)), lambda x: np.cosh(x / 2) ** -2 / 4),
    "Tanh": (MODERATE, np.tanh, lambda x: np.cosh(x) ** -2),
    "Sin": (ANY, np.sin, np.cos),
    "Cos": (ANY, np.cos, lambda x: -np.sin(x)),
    "Tan": (ANY, np.tan, lambda x: np.cos(x) ** -2),
    "Sinh": (np.append(2 * MODERATE, np.float32(89)), np.sinh, np.cosh),
    "Cosh": (np.append(2 * MODERATE, np.float32(-89)), np.cosh, np.sinh),
    "Asin": (UNIT, np.arcsin, lambda x: (1 - x * x) ** -0.5),
    "Acos": (UNIT, np.arccos, lambda x: -((1 - x * x) ** -0.5)),
    "Atan": (signed(between(1e-30, 1e18)), np.arctan, lambda x: 1 / (1 + x * x)),
    "Asinh": (ANY, np.arcsinh, lambda x: (1 + x * x) ** -0.5),
    "Acosh": (1 + between(2e-7, 1e30), np.arccosh, lambda x: (x * x - 1) ** -0.5),
    "Atanh": (UNIT, np.arctanh, lambda x: 1 / (1 - x * x)),
}


@pytest.mark.optimised
@pytest.mark.parametrize("name", REFERENCES)
def test_values_and_gradients_keep_their_digits(name):
    x, function, derivative = REFERENCES[name]
    y, (grad,) = value_and_vjp(getattr(raw_ops, name), x)
    assert_ulps(y, function(x.astype(np.float64)), 4)
    assert_ulps(grad, derivative(x.astype(np.float64)), 4)


@pytest.mark.optimised
def test_squares_in_gradients_neither_overflow_nor_vanish():
    x = np.array([1e-30, 1e30], np.float32)
    inverse = 1 / x.astype(np.float64)
    for op, scale in (
        (math.atan2, 0.5),
        (math.divide, 1),
        (math.divide_no_nan, 1),
        (math.xdivy, 1),
    ):
        assert_ulps(value_and_vjp(op, x, x)[1], [scale * inverse, -scale * inverse], 4)


@pytest.mark.optimised
def test_gradient_of_a_broadcast_half_does_not_stall():
    def total(y):
        x = jnp.ones(10_000, jnp.bfloat16)
        return [tfgrads.add(x, y), tfgrads.multiply(x, y), tfgrads.where(x > 0, y, x)]

    sums = jax.jit(jax.jacrev(lambda y: jnp.stack([z.sum() for z in total(y)])))(jnp.bfloat16(1))
    assert sums.tolist() == [9984] * 3
    assert raw_ops.AddN([jnp.bfloat16(256), *[jnp.bfloat16(1)] * 4]) == 260


@pytest.mark.optimised
def test_rounded_quotients_are_exact_for_a_constant_divisor():
    x = np.arange(1, 50, dtype=np.float32)
    for divide in (math.floordiv, tfgrads.truncatediv):
        np.testing.assert_array_equal(jax.jit(lambda x, f=divide: f(x, 41.0))(41 * x), x)


def test_powers_have_every_derivative_at_zero_and_below():
    def derivatives(x):
        f, values = lambda x: tfgrads.pow(x, 2), []
        for _ in range(4):
            f = jax.grad(f)
            values.append(f(x))
        return jnp.stack(values)

    assert jax.jit(jax.vmap(derivatives))(jnp.array([0.0, -2])).tolist() == [
        [0, 2, 0, 0],
        [-4, 2, 0, 0],
    ]
    assert value_and_vjp(tfgrads.pow, 0.0, 0.0) == (1, (0, 0))


def test_masked_roots_have_a_finite_hessian():
    def total(x):
        return tfgrads.where(x > 0, tfgrads.sqrt(x) + math.rsqrt(x), 0).sum()

    for outer in (jax.jacfwd, jax.jacrev):
        hessian = jax.jit(outer(jax.grad(total)))(jnp.array([0.0, -1, 1]))
        assert_close(hessian, np.diag([0, 0, 0.5]))


@pytest.mark.slow
def test_third_derivatives_in_every_mode(x64):
    def total(x):
        return tfgrads.sqrt(x) + math.multiply_no_nan(math.reciprocal(x), x - 1) + tfgrads.cosh(x)

    def third(first, second, last):
        return jax.jit(last(second(first(total))))(1.0)

    forward, reverse = jax.jacfwd, jax.grad
    for modes in ([forward] * 3, [reverse] * 3, [forward, reverse, forward]):
        assert_close(third(*modes), 3 / 8 + 6 + np.sinh(1.0), 1e-12)


def test_mixed_derivative_of_xlogy_where_x_is_zero():
    for op, want in ((math.xlogy, 1 / 2), (math.xlog1py, 1 / 3)):
        hessian = jax.jit(jax.hessian(lambda v, op=op: op(v[0], v[1])))(jnp.array([0.0, 2]))
        assert_close(hessian, np.array([[0, want], [want, 0]]))


@pytest.mark.optimised
def test_traced_negative_integer_power_rounds_towards_zero():
    x, y = np.array([[2, 1, -1, -1, 0], [-1, -1, -1, -2, -1]], np.int8)
    assert jax.jit(tfgrads.pow)(x, y).tolist() == [0, 1, -1, 1, 0]


def test_out_of_range_casts_shifts_and_bounds():
    x = np.array([np.nan, 3e9, -3e9], np.float32)
    assert tfgrads.cast(x, np.int32).tolist() == [0, 2**31 - 1, -(2**31)]
    assert tfgrads.cast([-1.7, 300], np.uint8).tolist() == [0, 255]
    assert tfgrads.cast(1j, bool)
    assert raw_ops.LeftShift(1, [-1, 32]).tolist() == [0, 0]
    assert raw_ops.RightShift([8, -8], -1).tolist() == [0, -1]
    assert value_and_vjp(raw_ops.ClipByValue, 1.5, 2.0, 1.0) == (1, (0, 0, 1))


def test_steps_pass_no_gradient():
    def steps(x):
        rounded = [f(x) for f in (math.floor, math.ceil, math.round, math.rint, math.sign)]
        whole = tfgrads.cast(tfgrads.cast(x, np.int32), x.dtype)
        return sum(rounded) + whole + math.floordiv(x, 2) + tfgrads.truncatediv(7, x)

    assert jax.jit(jax.grad(steps))(2.5) == 0


def test_where_without_a_size_works_under_an_eager_gradient():
    def total(x):
        return x[tfgrads.where(tfgrads.greater(x, 0))[:, 0]].sum()

    assert jax.grad(total)(jnp.array([1.0, -1, 2])).tolist() == [1, 0, 1]
    assert tfgrads.where(True).shape == (1, 0)
    assert jax.jit(lambda c: tfgrads.where(c, size=1))(np.array([0, 1, 1])).tolist() == [[1]]


def test_python_numbers_take_the_dtype_of_the_array():
    x = jnp.ones(2, jnp.bfloat16)
    results = [tfgrads.add(2, x), tfgrads.divide(x, 0), tfgrads.where([True, False], 0, x)]
    assert {y.dtype for y in results} == {x.dtype}


@pytest.mark.filterwarnings("error")
def test_64_bit_results_follow_the_x64_setting():
    assert tfgrads.cast(1.5, np.int64).dtype == tfgrads.where([1]).dtype == np.int32
    assert tfgrads.divide(1, 2).dtype == raw_ops.Real(1j, Tout=np.float64).dtype == np.float32


def test_overrides_reach_the_functions():
    with tfgrads.gradient_override_map({"Round": "Identity", "Tanh": lambda op, g: 3 * g}):
        assert jax.grad(lambda x: tfgrads.tanh(tfgrads.round(x)))(0.3) == 3
    both = tfgrads.override_gradients(
        lambda x: tfgrads.sigmoid(x) + jax.nn.sigmoid(x), {"Sigmoid": "Identity"}
    )
    assert jax.grad(both)(0.3) == 2


def mixture(x, w):
    y = tfgrads.where(tfgrads.greater(x, w), tfgrads.pow(tfgrads.abs(x), w), tfgrads.atan2(x, w))
    y = tfgrads.add(tfgrads.maximum(y, w), math.divide_no_nan(tfgrads.tanh(x), tfgrads.sqrt(w)))
    y = raw_ops.ClipByValue(math.floormod(y, w), 0.1, w) + math.polyval([w, 1], tfgrads.sign(x))
    return tfgrads.realdiv(y, w) + math.angle(tfgrads.complex(x, w)) + math.nextafter(x, w)


@pytest.mark.slow
@pytest.mark.parametrize("how", ["explicit", "shard_map", "symbolic"])
def test_sharded_and_symbolic_batches(how):
    x, w = normal(8, 3), np.abs(normal(3))
    want = value_and_vjp(mixture, x, w)
    kind = AxisType.Explicit if how == "explicit" else AxisType.Auto
    mesh = jax.make_mesh((4,), ("d",), (kind,), devices=jax.devices("cpu"))
    if how == "explicit":
        with jax.set_mesh(mesh):
            got = value_and_vjp(mixture, jax.device_put(x, NamedSharding(mesh, P("d"))), w)
    elif how == "shard_map":
        sharded = jax.shard_map(mixture, mesh=mesh, in_specs=(P("d"), P()), out_specs=P("d"))
        got = value_and_vjp(sharded, x, w)
    else:
        batch = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3"), x.dtype)
        exported = jax.export.export(jax.jit(lambda *args: value_and_vjp(mixture, *args)))(batch, w)
        got = exported.call(x, w)
    assert_close(got, want)


X, N, B = np.ones((2, 3), np.float32), np.ones((2, 3), np.int32), np.ones((2, 3), bool)
TYPE_ERRORS = {
    "Exp: x must have a floating-point or complex dtype, got int32": lambda: math.exp(N),
    "AddV2: y must have the dtype of x, float32, got int32": lambda: math.add(X, N),
    "Mul: y must have the dtype of x, int32": lambda: math.multiply(N, 0.5),
    "Less: x must have a floating-point or integer dtype": lambda: math.less(1j, 1j),
    "LogicalAnd: x must have dtype bool": lambda: math.logical_and(X, X),
    "SelectV2: condition must have dtype bool": lambda: tfgrads.where(X, X, X),
    "Where: .* Pass size=": lambda: jax.jit(tfgrads.where)(B),
    "Where: condition must be an array": lambda: tfgrads.where("yes"),
    "cast: dtype must be a numeric or boolean dtype, got None": lambda: tfgrads.cast(X, None),
    "Cast: DstT must be .* got 'text'": lambda: raw_ops.Cast(X, DstT="text"),
    "Real: input must have a complex dtype": lambda: raw_ops.Real(X),
    "Imag: Tout must be a floating-point": lambda: raw_ops.Imag(1j, Tout=np.int32),
    "Complex: Tout must be a complex": lambda: raw_ops.Complex(X, X, Tout=np.float32),
    "Bitcast: type int64 needs JAX's x64": lambda: raw_ops.Bitcast(X.T, type=np.int64),
    "RealDiv: y must be an array": lambda: tfgrads.realdiv(1, None),
    "Pow: y must be an array": lambda: tfgrads.pow(1, object()),
    "truediv: y must have the dtype of x": lambda: math.truediv(N, X),
    "accumulate_n: tensor_dtype must be": lambda: math.accumulate_n([X], None, np.int32),
}
VALUE_ERRORS = {
    r"Sub: .* x \(2, 3\) and y \(3, 2\)": lambda: math.subtract(X, X.T),
    r"Equal: .* x \(2, 3\) and y \(3, 2\)": lambda: math.equal(X, X.T),
    r"SqrtGrad: dy must have shape \(2, 3\)": lambda: raw_ops.SqrtGrad(X, X[0]),
    r"AddN: inputs\[1\] must have shape \(2, 3\)": lambda: raw_ops.AddN([X, X[0]]),
    "FloorDiv: y must not hold 0": lambda: math.floordiv(N, 0),
    "Mod: y must not hold 0": lambda: raw_ops.Mod(5, [1, 0]),
    "Pow: y must be at least 0 .* got -1": lambda: math.pow(N, -N),
    r"Select: condition must .* got shape \(3,\)": lambda: raw_ops.Select(B[0], X, X),
    "where: give both x and y or neither, got only y": lambda: tfgrads.where(B, y=X),
    "where: size must be None": lambda: tfgrads.where(B, X, X, size=2),
    "Where: size must be at least 6, got 5": lambda: tfgrads.where(B, size=5),
    "clip_by_value: clip_value_max must broadcast to t": lambda: tfgrads.clip_by_value(X[0], 0, X),
    r"Bitcast: input must have shape \(2, 2\)": lambda: raw_ops.Bitcast(X, type=np.complex64),
    "accumulate_n: shape must be": lambda: math.accumulate_n([X], [None, 4]),
    "polyval: coeffs must be a list": lambda: math.polyval(X, X),
}


@pytest.mark.parametrize("message", [*TYPE_ERRORS, *VALUE_ERRORS])
def test_errors(message):
    with pytest.raises(TypeError if message in TYPE_ERRORS else ValueError, match=message):
        (TYPE_ERRORS | VALUE_ERRORS)[message]()
