import jax
import jax.numpy as jnp
import pytest
from jax import lax
from jax.sharding import PartitionSpec as P

from tests.support import assert_close
from tfgrads import nn, override_gradients

X = jnp.array([1.0, 2, 3, 4])
TRIPLE = lambda op, g: 3 * g


def sharded(f):
    return jax.shard_map(f, mesh=split_over_devices().mesh, in_specs=P("d"), out_specs=P("d"))


def split_over_devices():
    mesh = jax.make_mesh((4,), ("d",), (jax.sharding.AxisType.Auto,), devices=jax.devices("cpu"))
    return jax.NamedSharding(mesh, P("d"))


def scanned(f):
    def run(x):
        total, ys = lax.scan(lambda c, v: (c + f(v * x[0] / x[0]), f(v)), 0.0, x, reverse=True)
        return (total / 4 + ys) / 2

    return run


CONTEXTS = {
    "plain": lambda f: f,
    "jit": lambda f: jax.jit(jax.jit(f)),
    "vmap": jax.vmap,
    "scan": scanned,
    "cond": lambda f: lambda x: lax.cond(x[0] > 0, f, jnp.sin, x),
    "checkpoint": jax.checkpoint,
    "shard_map": sharded,
    "sharded jit": lambda f: jax.jit(f, in_shardings=split_over_devices()),
    "platform": lambda f: lambda x: lax.platform_dependent(x, rocm=jnp.sin, default=f),
    "nested": lambda f: jax.jit(scanned(jax.checkpoint(lambda v: lax.cond(v > 0, f, jnp.sin, v)))),
}


@pytest.mark.parametrize("relu", [jax.nn.relu, nn.relu], ids=["jax", "ours"])
@pytest.mark.parametrize("context", CONTEXTS)
def test_rule_with_a_traced_strength_reaches_inside(context, relu):
    def total(x, strength):
        rule = {"Relu": lambda op, g: strength * g}
        return override_gradients(CONTEXTS[context](relu), rule)(x).sum()

    assert_close(jax.jit(jax.value_and_grad(total))(X, 3.0), (10.0, jnp.full(4, 3.0)))


@pytest.mark.parametrize("strength", [3.0, jnp.full(4, 3.0)], ids=["number", "array"])
@pytest.mark.parametrize("outer", [lambda f: f, jax.jit], ids=["eager", "jit"])
def test_a_jit_keeps_its_shardings(outer, strength):
    inner = jax.jit(lambda x: jax.nn.relu(x) * 2, out_shardings=split_over_devices())
    f = override_gradients(inner, {"Relu": lambda op, g: strength * g})
    assert outer(f)(X).sharding.is_equivalent_to(split_over_devices(), 1)
    assert_close(outer(jax.grad(lambda x: f(x).sum()))(X), jnp.full(4, 6.0))


def test_a_jit_may_return_its_argument_or_one_result_twice():
    inner = jax.jit(lambda x: (x, *[jax.nn.relu(x)] * 2, 1.0))
    f = override_gradients(lambda x: sum(inner(x)), {"Relu": TRIPLE})
    assert jax.value_and_grad(f)(2.0) == (7, 7)


def test_while_loop_in_forward_mode():
    f = lambda x: lax.while_loop(lambda c: c < 4, lambda c: jax.nn.relu(c) + 1, x)
    assert jax.jvp(override_gradients(f, {"Relu": TRIPLE}), (2.0,), (1.0,)) == (4, 9)


@pytest.mark.parametrize(
    "name", ["Relu", "Relu6", "LeakyRelu", "Elu", "Selu", "Softplus", "Softsign", "Sigmoid", "Tanh"]
)
def test_each_activation_is_told_from_the_others(name):
    functions = {
        "Relu": jax.nn.relu,
        "Relu6": jax.nn.relu6,
        "LeakyRelu": jax.nn.leaky_relu,
        "Elu": jax.nn.elu,
        "Selu": jax.nn.selu,
        "Softplus": jax.nn.softplus,
        "Softsign": jax.nn.soft_sign,
        "Sigmoid": jax.nn.sigmoid,
        "Tanh": jax.nn.tanh,
        "silu": jax.nn.silu,
    }
    every = lambda x: {key: f(x) for key, f in functions.items()}
    got = jax.jit(jax.jacrev(override_gradients(every, {name: TRIPLE})))(0.5)
    assert_close(got, jax.jacrev(every)(0.5) | {name: 3.0})


def test_rule_sees_the_op():
    f = override_gradients(
        lambda x, slope: jax.nn.leaky_relu(x, slope),
        {"LeakyRelu": lambda op, g: op.get_attr("alpha") + op.inputs[0] * op.outputs[0]},
    )
    assert jax.grad(f)(-2.0, 0.25) == 1.25
    with pytest.raises(ValueError, match="gives LeakyRelu an array as its slope"):
        jax.grad(f, 1)(-2.0, 0.25)


def test_nothing_matched_or_a_typo_raises():
    @jax.jit
    def relu(x):
        return jnp.maximum(x, 0)

    with pytest.raises(ValueError, match=r"f uses none of \['Relu'\]"):
        override_gradients(relu, {"Relu": TRIPLE})(X)
    with pytest.raises(LookupError, match="Did you mean 'Relu'"):
        override_gradients(relu, {"relu": TRIPLE})


@pytest.mark.skipif(not hasattr(jax.config, "jax_remat3"), reason="this jax has one checkpoint")
def test_reaches_inside_the_new_checkpoint():
    f = lambda x: jax.nn.relu(x) + jax.checkpoint(jax.nn.relu)(x)
    before = jax.config.jax_remat3
    jax.config.update("jax_remat3", True)
    try:
        assert jax.grad(override_gradients(f, {"Relu": TRIPLE}))(1.0) == 6
    finally:
        jax.config.update("jax_remat3", before)


def test_a_construct_that_cannot_be_entered_is_refused():
    inside = jax.custom_batching.sequential_vmap(jax.nn.relu)
    f = override_gradients(jax.jit(lambda x: jax.nn.relu(x) + inside(x)), {"Relu": TRIPLE})
    with pytest.raises(ValueError, match=r"override_gradients: f uses one of \['Relu'\] inside"):
        f(1.0)
