import functools

import jax
import jax.numpy as jnp
import pytest
from jax.sharding import PartitionSpec as P

from tests.compiling import compiled_when_warm
from tests.support import assert_close, normal
from tfgrads import nn, recompute_grad, rev_block


def plain_layer(x, w, *, shift, squash):
    return (jnp.tanh if squash else nn.softplus)(x * w + shift)


def told_layer(x, w, *, shift, squash, is_recomputing=False):
    return plain_layer(x, w, shift=shift, squash=squash)


def test_closures_keep_their_gradient():
    assert jax.grad(lambda w: recompute_grad(lambda x: x * w)(3) + w)(2.0) == 4
    assert jax.grad(lambda w: recompute_grad(lambda x, is_recomputing: x * w)(3) + w)(2.0) == 4


@pytest.mark.parametrize("layer", [plain_layer, told_layer])
def test_keywords_repeated_calls_and_every_order(layer):
    def derivatives(layer, w):
        twice = lambda w: layer(layer(w, w, shift=w, squash=True), 2.0, shift=w, squash=False)
        f = lambda w: jax.lax.scan(lambda c, _: (twice(c), None), w, length=2)[0]
        return f(w), jax.jacfwd(f)(w), jax.hessian(f)(w), jax.grad(jax.grad(jax.grad(twice)))(w)

    got, want = (
        jax.jit(jax.vmap(functools.partial(derivatives, f)))(normal(2))
        for f in (recompute_grad(layer), layer)
    )
    assert_close(got, want)


@pytest.mark.parametrize("layer", [plain_layer, told_layer])
def test_only_the_inputs_are_kept(layer):
    _, pullback = jax.vjp(
        lambda w: recompute_grad(lambda x: layer(x * jnp.ones(99), w, shift=1, squash=True))(w),
        jnp.ones(()),
    )
    assert all(leaf.size == 1 for leaf in jax.tree.leaves(pullback))


def test_a_function_is_told_when_it_is_recomputed():
    f = recompute_grad(lambda x, is_recomputing: x * x * (10 if is_recomputing else 1))
    assert jax.value_and_grad(f)(3.0) == (9, 60)
    _, pullback = jax.vjp(
        recompute_grad(lambda x, is_recomputing: jnp.sin(x * jnp.ones(99))), jnp.ones(())
    )
    assert all(leaf.size == 1 for leaf in jax.tree.leaves(pullback))


def residual(w, x):
    return jnp.tanh(x @ w)


def plain_block(x1, x2, fs, gs):
    for f, g in zip(fs, gs):
        x1 = x1 + residual(f, x2)
        x2 = x2 + residual(g, x1)
    return x1, x2


def listed_block(x1, x2, fs, gs):
    return rev_block(x1, x2, *([functools.partial(residual, w) for w in ws] for ws in (fs, gs)))


def stacked_block(x1, x2, fs, gs):
    return rev_block(x1, x2, residual, residual, f_params=jnp.asarray(fs), g_params=jnp.asarray(gs))


def loss_of(block):
    return lambda *args: sum(jnp.sin(y).sum() for y in block(*args))


ARGS = normal(4, 3), normal(4, 2), normal(3, 2, 3) / 2, normal(3, 3, 2) / 2


@pytest.mark.parametrize("block", [listed_block, stacked_block])
def test_rev_block_has_the_plain_derivatives(block):
    def derivatives(block, *args):
        grad = jax.grad(loss_of(block), range(4))
        return block(*args), jax.jvp(grad, args, args), jax.jvp(block, args, args)

    assert_close(*(jax.jit(functools.partial(derivatives, b))(*ARGS) for b in (block, plain_block)))


@pytest.mark.parametrize("block", [listed_block, stacked_block])
def test_rev_block_under_vmap_and_shard_map(block):
    mesh = jax.make_mesh(
        (2,), ("d",), (jax.sharding.AxisType.Auto,), devices=jax.devices("cpu")[:2]
    )
    sharded = jax.shard_map(block, mesh=mesh, in_specs=(P("d"), P("d"), P(), P()), out_specs=P("d"))
    want = jax.jit(jax.grad(loss_of(plain_block), range(4)))(*ARGS)
    for mapped in (sharded, jax.vmap(block, (0, 0, None, None))):
        assert_close(jax.jit(jax.grad(loss_of(mapped), range(4)))(*ARGS), want)


def test_an_eager_rev_block_is_right_and_compiles_once():
    gradient = jax.grad(loss_of(stacked_block), range(4))
    assert compiled_when_warm(lambda: gradient(*ARGS)) == []
    assert_close(gradient(*ARGS), jax.jit(gradient)(*ARGS))


def test_rev_block_with_shared_weights_side_inputs_and_a_key():
    def loss(w, side, is_training):
        key = jax.random.key(0)
        f = lambda x, side: nn.dropout(residual(w, x), 0.5, key=key) + side
        return rev_block(
            ARGS[0], ARGS[0], f, jnp.sin, 3, f_side_input=side, is_training=is_training
        )[1].sum()

    assert_close(*(jax.grad(loss, (0, 1))(normal(3, 3) / 2, 0.3, flag) for flag in (True, False)))


@pytest.mark.optimised
@pytest.mark.slow
@pytest.mark.parametrize("block", [listed_block, stacked_block])
def test_activation_memory_is_flat_in_depth(block):
    def temporary_bytes(block, layers):
        x, w = (jax.ShapeDtypeStruct(shape, jnp.float32) for shape in ((8192, 16), (16, 16)))
        step = jax.jit(jax.grad(loss_of(block), range(4))).lower(x, x, [w] * layers, [w] * layers)
        return step.compile().memory_analysis().temp_size_in_bytes

    assert temporary_bytes(block, 64) < 1.25 * temporary_bytes(block, 4)
    assert temporary_bytes(plain_block, 16) > 3 * temporary_bytes(block, 4)


def test_rev_block_mistakes():
    x = ARGS[0]
    with pytest.raises(
        ValueError, match=r"rev_block: the number of layers .* \[2\] from f, \[1\] from g"
    ):
        rev_block(x, x, [jnp.sin] * 2, [jnp.sin])
    with pytest.raises(
        ValueError, match=r"rev_block: the result of g must have shape \(4, 3\), like x2"
    ):
        rev_block(x, x, jnp.sin, jnp.sum)
