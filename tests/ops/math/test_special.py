import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P
from scipy import integrate, special, stats

import tfgrads
from tests.support import assert_close, assert_ulps, cpu_mesh, value_and_vjp
from tfgrads import math, raw_ops

pytestmark = pytest.mark.optimised

INF, NAN, PI = np.inf, np.nan, np.pi


def span(low, high):
    """Points of every size from low to high, and evenly between them up to 10."""
    even = np.linspace(max(low, 0.013), min(high, 9.97), 400)
    return np.concatenate([np.geomspace(low, high, 200), even])


def both_signs(x):
    return np.concatenate([-x[::2], x[1::2]])


def wide(*arrays):
    """The float32 nearest each value, as float64."""
    return [np.float32(x).astype(np.float64) for x in arrays]


def slope(f, *args, by=-1):
    return value_and_vjp(f, *args)[1][by]


def fresnel(which):
    return lambda x: special.fresnel(x)[which]


def envelope(x):
    return np.where(abs(x) > 0.5, 0.5 / np.sqrt(abs(x)), 0)


# The op, where to test it, its value and its slope.
UNARY = {
    "BesselI0": (both_signs(span(1e-30, 91)), special.i0, special.i1),
    "BesselI1": (both_signs(span(1e-30, 91)), special.i1, lambda x: special.ivp(1, x)),
    "BesselI0e": (
        both_signs(span(1e-30, 1e6)),
        special.i0e,
        lambda x: special.i1e(x) - np.sign(x) * special.i0e(x),
    ),
    "BesselI1e": (
        both_signs(span(1e-30, 1e6)),
        special.i1e,
        lambda x: special.i0e(x) - special.i1e(x) * (np.sign(x) + 1 / x),
    ),
    "BesselJ0": (
        both_signs(span(1e-30, 1e8)),
        lambda x: special.jv(0, x),
        lambda x: special.jvp(0, x),
    ),
    "BesselJ1": (
        both_signs(span(1e-30, 1e8)),
        lambda x: special.jv(1, x),
        lambda x: special.jvp(1, x),
    ),
    "BesselY0": (span(1e-18, 1e8), lambda x: special.yv(0, x), lambda x: special.yvp(0, x)),
    "BesselY1": (span(1e-18, 1e8), lambda x: special.yv(1, x), lambda x: special.yvp(1, x)),
    "BesselK0": (span(1e-30, 75), special.k0, lambda x: -special.k1(x)),
    "BesselK1": (span(1e-18, 75), special.k1, lambda x: special.kvp(1, x)),
    "BesselK0e": (span(1e-30, 1e6), special.k0e, lambda x: special.k0e(x) - special.k1e(x)),
    "BesselK1e": (
        span(1e-18, 1e6),
        special.k1e,
        lambda x: special.k1e(x) * (1 - 1 / x) - special.k0e(x),
    ),
    "Dawsn": (both_signs(span(1e-30, 1e3)), special.dawsn, lambda x: 1 - 2 * x * special.dawsn(x)),
    "Digamma": (span(1e-18, 1e30), special.digamma, lambda x: special.polygamma(1, x)),
    "Lgamma": (span(1e-30, 1e30), special.gammaln, special.digamma),
    "Erf": (both_signs(span(1e-30, 9)), special.erf, lambda x: 2 / PI**0.5 * np.exp(-x * x)),
    "Erfc": (both_signs(span(1e-30, 9)), special.erfc, lambda x: -2 / PI**0.5 * np.exp(-x * x)),
    "Erfinv": (
        both_signs(np.concatenate([span(1e-30, 0.9), 1 - span(1e-7, 0.1)])),
        special.erfinv,
        lambda x: PI**0.5 / 2 * np.exp(special.erfinv(x) ** 2),
    ),
    "Ndtri": (
        span(1e-36, 0.9999999),
        special.ndtri,
        lambda x: 1 / stats.norm.pdf(special.ndtri(x)),
    ),
    "Expint": (span(1e-30, 92), special.expi, lambda x: np.exp(x) / x),
    "FresnelCos": (both_signs(span(1e-9, 1e4)), fresnel(1), lambda x: np.cos(PI / 2 * (x * x % 4))),
    "FresnelSin": (both_signs(span(1e-9, 1e4)), fresnel(0), lambda x: np.sin(PI / 2 * (x * x % 4))),
    "Spence": (span(1e-30, 1e30), special.spence, lambda x: np.log(x) / (1 - x)),
}
# Beside a zero of these, the error is measured against the size of the function round about.
WAVES = dict.fromkeys(["BesselJ0", "BesselJ1", "BesselY0", "BesselY1"], envelope)
CROSSING_SLOPES = WAVES | {
    "BesselI1e": lambda x: 0.3 * (abs(x) < 4),
    "Dawsn": lambda x: 0.5 * (abs(x) < 1.5),
    "FresnelCos": lambda x: abs(x) > 0.8,
    "FresnelSin": lambda x: abs(x) > 0.8,
}

EDGES = np.array([-INF, -1, 0, 1, INF, NAN])
LIMITS = {  # At the edges; None where the value is an ordinary one.
    "BesselI0": [INF, None, 1, None, INF],
    "BesselI1": [-INF, None, 0, None, INF],
    "BesselI0e": [0, None, 1, None, 0],
    "BesselI1e": [0, None, 0, None, 0],
    "BesselJ0": [0, None, 1, None, 0],
    "BesselJ1": [0, None, 0, None, 0],
    **{f"BesselY{n}": [NAN, NAN, -INF, None, 0] for n in "01"},
    **{f"BesselK{n}": [NAN, NAN, INF, None, 0] for n in ("0", "1", "0e", "1e")},
    "Dawsn": [0, None, 0, None, 0],
    "Digamma": [NAN, NAN, -INF, None, INF],
    "Lgamma": [INF, INF, INF, 0, INF],
    "Erf": [-1, None, 0, None, 1],
    "Erfc": [2, None, 1, None, 0],
    "Erfinv": [NAN, -INF, 0, INF, NAN],
    "Ndtri": [NAN, NAN, -INF, INF, NAN],
    "Expint": [NAN, NAN, -INF, None, INF],
    **{f"Fresnel{kind}": [-0.5, None, 0, None, 0.5] for kind in ("Cos", "Sin")},
    "Spence": [NAN, NAN, np.float32(PI**2 / 6), 0, -INF],
}


def assert_near(got, want, ulps, floor=0):
    scale = np.maximum(abs(want), floor) * np.finfo(got.dtype).eps
    errors = abs(np.float64(got) - want)
    assert (errors <= ulps * scale).all(), np.max(errors / scale)


@pytest.mark.parametrize("op", UNARY)
def test_float32_values_and_slopes_keep_their_digits_and_reach_their_limits(op):
    points, value, derivative = UNARY[op]
    (x,) = wide(points)
    y, (grad,) = value_and_vjp(getattr(raw_ops, op), np.float32([*x, *EDGES]))
    y, grad = np.asarray(y), np.asarray(grad)
    assert_near(y[: x.size], value(x), 5, WAVES.get(op, np.zeros_like)(x))
    assert_near(grad[: x.size], derivative(x), 20, CROSSING_SLOPES.get(op, np.zeros_like)(x))
    known = [i for i, limit in enumerate(LIMITS[op]) if limit is not None]
    np.testing.assert_array_equal(y[x.size :][known], np.array(LIMITS[op], float)[known])
    assert np.isnan([y[-1], grad[-1]]).all()


@pytest.mark.slow
@pytest.mark.parametrize("op", UNARY)
def test_float64_values_agree_with_scipy(op, x64):
    points, value, _ = UNARY[op]
    (x,) = wide(points)  # SciPy is at its best where x² is exact.
    x = x[abs(x) < 30] if op.startswith("Fresnel") else x
    floor = WAVES[op](x) if op in WAVES else 0.1 * (abs(x - 1.2) < 1) * (op in ("Lgamma", "Expint"))
    assert_near(getattr(raw_ops, op)(x), value(x), 40, floor)


@pytest.mark.slow
def test_results_beside_a_zero_keep_their_digits():
    for f, exact, zeros in [
        (math.lgamma, special.gammaln, [1, 2]),
        (math.digamma, special.digamma, [1.4616321]),
        (math.special.expint, special.expi, [0.37250742]),
    ]:
        (x,) = wide(np.add.outer(zeros, [-1e-3, -1e-6, 1e-6, 1e-4]).ravel())
        assert_ulps(f(np.float32(x)), exact(x), 4)


@pytest.mark.slow
def test_gamma_functions_of_negative_numbers():
    (x,) = wide(-span(1e-9, 3000.3))
    y, (grad,) = value_and_vjp(math.lgamma, np.float32(x))
    assert_near(y, special.gammaln(x), 6, floor=1)
    assert_near(grad, special.digamma(x), 6, floor=2)
    trigamma = (PI / np.sin(PI * (x - np.round(x)))) ** 2 - special.polygamma(1, 1 - x)
    assert_ulps(slope(math.digamma, np.float32(x)), trigamma, 5)


@pytest.mark.slow
def test_higher_derivatives_where_the_formulas_divide_by_zero():
    def derivatives(f, x):
        return [(f := jax.grad(f))(x) for _ in range(3)]

    functions = math.bessel_i1, math.special.bessel_j1, math.special.spence
    got = jax.jit(lambda xs: list(map(derivatives, functions, xs)))([0.0, 0.0, 1.0])
    assert_close(np.array(got), np.array([[0.5, 0, 3 / 8], [0.5, 0, -3 / 8], [-1, 0.5, -2 / 3]]))


def test_zeta():
    x, q = wide([[1.00001], [1.5], [2], [3], [7.5]], np.geomspace(1e-3, 1e4, 50))
    assert_ulps(math.zeta(np.float32(x), np.float32(q)), special.zeta(x, q), 8)
    got = math.zeta([[0.5], [1], [2], [2.5], [3]], [-1.0, 0, INF, NAN])
    want = [[NAN] * 4, [INF, INF, INF, NAN], [INF, INF, 0, NAN], *[[NAN, NAN, 0, NAN]] * 2]
    np.testing.assert_array_equal(got, want)


@pytest.mark.slow
def test_polygamma_of_high_orders_and_negative_numbers():
    a, x = np.array([[0, 1, 2, 5, 40, 100, 2, 3], [3, 0.5, 7, 0.25, 20, 40, -1.25, -20.5]])
    want = np.where(a == 0, special.digamma(x), special.polygamma(a, x))
    got = np.asarray(math.polygamma(np.float32([*a, -1, 0.5, 0]), np.float32([*x, 1, 1, 0])))
    assert_near(got[:-3], want, 4 + 3 * a)
    np.testing.assert_array_equal(got[-3:], [NAN, NAN, -INF])


def gamma_points():
    """From tail to tail, for shapes on both sides of each change of method."""
    a = np.array([[0.05], [0.3], [0.99], [1], [2.5], [7.9], [8], [15.9], [16], [70], [1e3], [1e5]])
    p = np.array([1e-9, 1e-4, 0.02, 0.3, 0.5])
    x = np.concatenate([special.gammaincinv(a, p), special.gammainccinv(a, p)], 1)
    return wide(*np.broadcast_arrays(a, np.maximum(x, 1e-30)))


def test_incomplete_gamma_from_tail_to_tail():
    a, x = gamma_points()
    (lower, (by_a, by_x)), upper = jax.jit(
        lambda a, x: (value_and_vjp(math.igamma, a, x), math.igammac(a, x))
    )(np.float32(a), np.float32(x))
    assert_ulps(lower, special.gammainc(a, x), 50)
    assert_ulps(upper, special.gammaincc(a, x), 50)
    assert_ulps(by_x, stats.gamma.pdf(x, a), 50)
    tail = lambda b: np.where(x < a, special.gammainc(b, x), -special.gammaincc(b, x))
    step = 1e-6 * np.sqrt(a)
    assert_ulps(by_a, (tail(a + step) - tail(a - step)) / (2 * step), 50)


@pytest.mark.slow
def test_incomplete_gamma_at_its_edges():
    a, x = np.float32([[0.5], [1], [2], [20], [0], [NAN]]), np.float32([0, INF, -1, NAN])
    y, (grad,) = value_and_vjp(functools.partial(math.igammac, a), x + 0 * np.nan_to_num(a))
    np.testing.assert_array_equal(y, [[1, 0, NAN, NAN]] * 4 + [[NAN] * 4] * 2)
    np.testing.assert_allclose(grad[:4, :2], [[-INF, 0], [-1, 0], [0, 0], [0, 0]], 1e-6)
    assert np.isnan(grad[4:]).all() and np.isnan(grad[:, 2:]).all()


@pytest.mark.slow
def test_second_derivative_of_igamma_by_a_is_the_integral_of_that_of_the_density(x64):
    def exact(a, x):
        square = lambda t: (np.log(t) - special.digamma(a)) ** 2 - special.polygamma(1, a)
        integrand = lambda t: stats.gamma.pdf(t, a) * square(t)
        return -integrate.quad(integrand, x, x + 400, epsabs=1e-13, epsrel=1e-12)[0]

    a, x = np.array([[0.5, 1, 3, 3, 12, 40, 40, 40], [0.25, 1, 2, 9, 11, 30, 40, 100]])
    got = slope(raw_ops.IgammaGradA, a, x, by=0)
    np.testing.assert_allclose(got, list(map(exact, a, x)), rtol=1e-9)


def beta_points():
    shapes = [0.3, 1, 2.5, 9, 200, 3e4]
    a, b, p = np.meshgrid(shapes, shapes, [1e-6, 0.01, 0.3, 0.5, 0.9, 0.999])
    return wide(a.ravel(), b.ravel(), np.clip(special.betaincinv(a, b, p), 1e-30, 1 - 1e-7).ravel())


def test_betainc_from_tail_to_tail():
    a, b, x = beta_points()
    y, (_, _, grad) = value_and_vjp(math.betainc, *np.float32([a, b, x]))
    ulps = 40 + 4 * np.sqrt(np.minimum(a, b))  # The last digit of x is worth as much.
    assert_near(y, special.betainc(a, b, x), ulps)
    assert_near(grad, stats.beta.pdf(x, a, b), ulps)


@pytest.mark.slow
def test_small_shapes_and_the_edges_of_betainc():
    assert_ulps(math.igammac(2.0**-20, 0.5), special.gammaincc(2.0**-20, 0.5), 5)
    small = np.array([[3, 2.0**-20, 0.9375], [2.0**-7, 2.0**-7, 2.0**-125]])
    edges = [[0, 1, 0], [1, 0, 1], [2, 3, 0], [2, 3, 1], [2, 3, 2], [-1, 1, 0.5], [NAN, 1, 0]]
    got = np.asarray(math.betainc(*np.float32([*small, *edges, [0, 1, NAN]]).T))
    assert_ulps(got[:2], special.betainc(*small.T), 10)
    np.testing.assert_array_equal(got[2:], [1, 0, 0, 1, NAN, NAN, NAN, NAN])


@pytest.mark.slow
def test_float64_incomplete_functions_agree_with_scipy(x64):
    a, x = gamma_points()
    np.testing.assert_allclose(math.igamma(a, x), special.gammainc(a, x), rtol=2e-13)
    np.testing.assert_allclose(math.igammac(a, x), special.gammaincc(a, x), rtol=2e-13)
    a, b, x = beta_points()
    np.testing.assert_allclose(math.betainc(a, b, x), special.betainc(a, b, x), rtol=2e-12)
    np.testing.assert_allclose(math.zeta(1 + a / 3e3, b), special.zeta(1 + a / 3e3, b), rtol=1e-14)


@pytest.mark.slow
def test_parameters_without_a_derivative_in_tensorflow_get_zero():
    total = lambda p: math.betainc(p, p, 0.3) + math.zeta(p, 2.0) + math.polygamma(p, 2.0)
    assert jax.jit(jax.grad(total))(2.0) == 0


@pytest.mark.slow
def test_lbeta_does_not_cancel():
    x = np.float32([[1e7, 0.5], [3, 1e5], [2.5, 0.25], [9, 9], [-0.5, 20]])
    y, (grad,) = value_and_vjp(math.lbeta, x)
    a, b = np.float64(x).T
    assert_ulps(y[:4], special.betaln(a, b)[:4], 5)
    assert_ulps(grad[:4], (special.digamma([a, b]) - special.digamma(a + b)).T[:4], 8)
    assert_close(y, special.betaln(a, b))
    np.testing.assert_array_equal(math.lbeta(np.zeros((2, 0), np.float32)), [-INF, -INF])


@pytest.mark.slow
def test_functions_match_tensorflow(tf):
    x = np.float32([[0.125, 0.5, 0.75], [0.875, 0.25, 0.625]])

    def results(m):
        unary = ["erf", "erfc", "erfinv", "erfcinv", "ndtri", "lgamma", "digamma", "lbeta"]
        return [
            *(getattr(m, name)(x) for name in unary),
            *(getattr(m.special, name)(x) for name in tfgrads.math.special.__all__),
            *(f(2.0, x) for f in (m.igamma, m.igammac, m.zeta, m.polygamma)),
            m.betainc(2.0, 3.0, x),
        ]

    assert_close(jax.jit(lambda: results(math))(), results(tf.math))


def test_tensorflow_departs_where_the_differences_say(tf):
    m, f64 = tf.math, np.float64
    assert np.isposinf(
        [m.bessel_i0(90.0), m.special.expint(90.0), m.special.bessel_k0(f64(-1))]
    ).all()
    assert np.isnan([m.erf(f64(INF)), m.special.bessel_j0(f64(INF)), m.polygamma(40.0, 20.0)]).all()
    assert np.isnan(m.polygamma(0.0, 0.0))
    assert np.isnan(m.zeta(2.0, -np.arange(0.125, 10, 0.25, np.float32))).any()
    assert not np.any([m.erfinv(f64(1e-20)), m.igamma(NAN, 0.0), m.igamma(0.0, 0.0)])
    assert abs(m.special.bessel_j0(1e8) / special.jv(0, 1e8) - 1) > 0.01
    assert abs(m.igamma(1e6, 1e6) - 0.5) > 0.01
    assert abs(m.lbeta([1e7, 0.5]) - special.betaln(1e7, 0.5)) > 1


@pytest.mark.slow
@pytest.mark.parametrize("axis_type", [AxisType.Explicit, AxisType.Manual])
def test_loops_and_branches_work_on_shards(axis_type):
    def f(a, x):
        y = math.igamma(a, x) + math.betainc(a, a, x) + math.zeta(a, x - 0.5)
        return y + math.lbeta(20 * x)[:, None]

    def with_gradient(x):
        return value_and_vjp(functools.partial(f, np.float32(2)), x)

    x = np.linspace(0.1, 0.9, 8, dtype=np.float32).reshape(4, 2)
    mesh = cpu_mesh((2,), ("batch",), (AxisType.Explicit,))
    mapped = jax.shard_map(with_gradient, mesh=mesh, in_specs=P("batch"), out_specs=P("batch"))
    with jax.set_mesh(mesh):
        run = jax.jit(mapped if axis_type == AxisType.Manual else with_gradient)
        y, (grad,) = run(jax.device_put(x, NamedSharding(mesh, P("batch"))))
    x, sums = np.float64(x), np.float64(x).sum(1, keepdims=True)
    want = special.gammainc(2, x) + special.betainc(2, 2, x) + special.zeta(2, x - 0.5)
    assert_close(y, want + special.betaln(*20 * x.T)[:, None])
    want = x * np.exp(-x) + 6 * x * (1 - x) - 2 * special.zeta(3, x - 0.5)
    assert_close(grad, want + 40 * (special.digamma(20 * x) - special.digamma(20 * sums)))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: math.erf(1), TypeError, "Erf: x must have a floating-point dtype, got int32"),
        (lambda: math.lgamma(1j), TypeError, "Lgamma: x must have a floating-point dtype"),
        (lambda: math.erfcinv([1]), TypeError, "erfcinv: x must have a floating-point dtype"),
        (lambda: math.lbeta(1.0), ValueError, "lbeta: x must have rank 1 or more"),
        (lambda: math.zeta(jnp.ones(2), jnp.ones(3)), ValueError, r"x \(2,\) and q \(3,\)"),
        (lambda: math.igamma(jnp.float16(1), jnp.ones(1)), TypeError, "x must have the dtype of a"),
    ],
)
def test_errors(call, error, message):
    with pytest.raises(error, match=message):
        call()
