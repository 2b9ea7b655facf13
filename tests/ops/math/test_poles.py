"""A result that is masked adds nothing to a gradient, even where its slope is infinite or NaN."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, cpu_mesh
from tfgrads import linalg, math, raw_ops

BAD = np.float32([0, 1, -1, -2, 100, 1e30, np.inf, -np.inf, np.nan])
OF_ONE = "Acos Acosh Asin Atanh Cosh Exp Expm1 Log Log1p Sin Square Digamma Lgamma Erfinv Ndtri"
OF_TWO = "Atan2 DivNoNan FloorMod MulNoNan Pow RealDiv SquaredDifference Xdivy Xlogy Xlog1py"


def masked_gradients(functions, *inputs):
    def total(function, mask):
        return lambda xs: jnp.where(mask, function(*xs), 0).sum()

    run = jax.jit(lambda xs, mask: {k: jax.grad(total(f, mask))(xs) for k, f in functions.items()})
    return run(inputs, False)


def test_masked_poles_pass_nothing():
    functions = {name: lambda x, _, op=name: getattr(raw_ops, op)(x) for name in OF_ONE.split()}
    functions |= {name: getattr(raw_ops, name) for name in OF_TWO.split()}
    for f in (math.angle, math.abs, math.sign, math.log):
        functions[f.__name__] = lambda x, y, f=f: f(tfgrads.complex(x, y)).real
    grads = masked_gradients(functions, *np.meshgrid(BAD, BAD))
    assert [name for name, both in grads.items() if np.any(both)] == []


def test_masked_vectors_and_matrices_pass_nothing():
    functions = {"zeros": lambda x: linalg.normalize(0 * x)[0], "overflow": linalg.expm}
    assert not np.any(list(masked_gradients(functions, np.full((2, 2), 1e3, np.float32)).values()))


def test_a_pole_that_is_not_masked_still_shows():
    grads = jax.jit(jax.grad(lambda x: math.log(x[0]) + math.asin(x[1]) + math.acosh(x[2])))
    np.testing.assert_array_equal(grads(np.float32([0, 1, 0])), [np.inf, np.inf, np.nan])


@pytest.mark.parametrize("outer", [jax.jacfwd, jax.jacrev])
def test_masked_poles_have_a_finite_hessian(outer):
    def total(x):
        return jnp.where(x > 0, math.log(x) + math.divide(1.0, x) + math.pow(x, 0.5), 0).sum()

    assert_close(jax.jit(outer(jax.grad(total)))(np.float32([0, -1, 1])), np.diag([0, 0, 0.75]))


def test_a_gradient_of_zero_keeps_its_own_derivative():
    """At the minimum of a square, all the curvature comes through a gradient that is 0."""

    def total(x):
        return math.log(x[0]) ** 2 + math.asin(x[1]) ** 2 + (math.divide(2.0, x[2]) - 1) ** 2

    assert_close(jax.jit(jax.hessian(total))(np.float32([1, 0, 2])), np.diag([2, 2, 0.5]))


def test_a_slope_that_ignores_an_input_has_derivatives_in_each_shard():
    def curvature(x, y):
        slopes = jax.grad(lambda x, y: (math.floormod(x, y) + math.xlogy(x, y)).sum(), (0, 1))
        return jax.jvp(slopes, (x, y), (x, y))[1]

    mesh, x = cpu_mesh((4,), ("d",), (jax.sharding.AxisType.Auto,)), np.float32([1, 2, 3, 4])
    run = jax.shard_map(curvature, mesh=mesh, in_specs=jax.P("d"), out_specs=jax.P("d"))
    assert_close(np.stack(jax.jit(run)(x, x + 0.5)), np.repeat([[1.0], [0]], 4, 1))
