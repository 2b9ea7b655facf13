import concurrent.futures
import itertools

import chex
import jax
import jax.numpy as jnp
import pytest
from jax.sharding import PartitionSpec as P

import tfgrads
from tfgrads import RegisterGradient, gradient_override_map, identity

RegisterGradient("TestNegate")(lambda op, g: -g)
_calls = itertools.count()


def flip(x, strength):
    name = f"TestFlipGradient{next(_calls)}"
    RegisterGradient(name)(lambda op, g: [-g * strength])
    with gradient_override_map({"Identity": name}):
        return identity(x)


def test_rule_closes_over_a_traced_strength():
    strengths = jnp.array([0.5, 1.0, 2.0, 3.0])
    assert jax.grad(flip)(1.0, 0.5) == jax.grad(jax.jit(flip))(1.0, 0.5) == -0.5
    assert jax.jit(jax.grad(flip, 1))(1.0, 0.5) == 0
    chex.assert_trees_all_close(jax.vmap(jax.grad(flip), (None, 0))(1.0, strengths), -strengths)
    assert jax.grad(lambda x: jax.vmap(flip, (None, 0))(x, strengths).sum())(1.0) == -6.5
    scanned = lambda x: jax.lax.scan(lambda c, s: (flip(c, s), None), x, strengths)[0]
    assert jax.grad(scanned)(1.0) == jax.jacfwd(scanned)(1.0) == 3


@pytest.mark.parametrize("strength_spec", [P(), P("d")])
def test_traced_strength_under_shard_map(strength_spec):
    mesh = jax.make_mesh((4,), ("d",), (jax.sharding.AxisType.Auto,), devices=jax.devices("cpu"))
    mapped = jax.shard_map(flip, mesh=mesh, in_specs=(P("d"), strength_spec), out_specs=P("d"))
    strength = jnp.full(4 if strength_spec else 1, 2.0)
    grad = jax.jit(jax.grad(lambda x, s: mapped(x, s).sum()))(jnp.ones(4), strength)
    assert grad.tolist() == [-2] * 4


@pytest.mark.optimised
def test_override_survives_a_second_derivative_through_scan():
    body = lambda c: jnp.sin(flip(c, 2.0)) * c
    scanned = lambda x: jax.lax.scan(lambda c, _: (body(c), None), x, length=2)[0]
    for twice in (lambda f: jax.grad(jax.grad(f)), jax.hessian):
        chex.assert_trees_all_close(
            twice(scanned)(0.7), twice(lambda x: body(body(x)))(0.7), rtol=1e-5
        )


def test_override_reaches_a_function_that_is_already_compiled():
    compiled = jax.jit(jax.grad(identity))
    before = compiled(1.0)
    with gradient_override_map({"Identity": "TestNegate"}):
        inside = compiled(1.0)
    assert (before, inside, compiled(1.0)) == (1, -1, 1)


def test_override_binds_when_the_op_is_called():
    _, pullback = jax.vjp(identity, 1.0)
    with gradient_override_map({"Identity": "TestNegate"}):
        assert pullback(1.0) == (1,)
        _, pullback = jax.vjp(identity, 1.0)
    assert pullback(1.0) == (-1,)


def test_maps_nest_and_take_functions_and_built_in_names():
    grads = lambda: (jax.grad(identity)(1.0), jax.grad(tfgrads.stop_gradient)(1.0))
    with gradient_override_map({"Identity": "TestNegate", "StopGradient": "Identity"}):
        with gradient_override_map({"Identity": lambda op, g: 3 * identity(g)}):
            assert grads() == (3, 1)
        with gradient_override_map({"Identity": "StopGradient"}):
            assert grads() == (0, 1)
        with gradient_override_map({"Identity": lambda op, g: None}):
            assert grads() == (0, 1)
        assert grads() == (-1, 1)
    assert grads() == (1, 0)


def test_map_is_local_to_its_thread():
    with (
        gradient_override_map({"Identity": "TestNegate"}),
        concurrent.futures.ThreadPoolExecutor() as pool,
    ):
        assert pool.submit(jax.grad(identity), 1.0).result() == 1


@pytest.mark.parametrize(
    ("overrides", "error", "message"),
    [
        (
            {"identity": "TestNegate"},
            LookupError,
            "no op named 'identity'. Did you mean 'Identity'",
        ),
        ({"Identity": "TestNegat"}, LookupError, "Did you mean 'TestNegate'"),
        ({"Identity": 3}, TypeError, "must map to a name or function"),
        (["Identity"], TypeError, "must be a dict"),
        ({"Identity": lambda op, g: (g, g)}, ValueError, r"Identity: .*\(input\), so 1, got 2"),
        ({"Identity": lambda op, g: g[None]}, ValueError, r"shape \(\) for input, got \(1,\)"),
    ],
)
def test_mistakes_are_explained(overrides, error, message):
    with pytest.raises(error, match=message), gradient_override_map(overrides):
        jax.grad(identity)(1.0)
