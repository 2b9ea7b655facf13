"""A draw without a key is new on each call, or raises. A key in the wrong place is named."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType

import tfgrads
from tests.support import cpu_mesh
from tfgrads import nn, random, raw_ops
from tfgrads.compat import v1

X, IMAGE = np.ones(64, np.float32), np.ones((1, 30, 30, 1), np.float32)
LOGITS = np.zeros((64, 4), np.float32)
STATEFUL = {
    nn.dropout: (X, 0.5),
    v1.nn.dropout: (X, 0.5),
    random.uniform: ([64],),
    random.normal: ([64],),
    random.truncated_normal: ([64],),
    random.categorical: (LOGITS, 1),
    v1.random.multinomial: (LOGITS, 1),
    random.gamma: ([64], 2.0),
    random.poisson: ([64], 2.0),
    v1.random.poisson: (2.0, [64]),
    random.shuffle: (np.arange(64),),
    raw_ops.RandomGamma: ([64], 2.0),
    raw_ops.RandomPoisson: ([64], 2.0),
    raw_ops.RandomPoissonV2: ([64], 2.0),
}
POOLS = {
    getattr(module, f"fractional_{kind}_pool"): (IMAGE, 1.5)
    for module in (nn, v1.nn)
    for kind in ("max", "avg")
}


def each(draws):
    return pytest.mark.parametrize("draw, args", draws.items(), ids=[f.__name__ for f in draws])


def transformed(f):
    """Calls of `f`, which has no arguments, that each stand for several draws."""
    g, x = lambda x: (f(), x)[1], jnp.ones(2)
    mesh = cpu_mesh((2,), ("d",), (AxisType.Auto,))
    sharded = jax.shard_map(g, mesh=mesh, in_specs=jax.P("d"), out_specs=jax.P("d"))
    custom = jax.custom_jvp(g)
    custom.defjvp(lambda xs, ts: (g(*xs), *ts))
    yield from (
        lambda t=t: t(g)(x) for t in (jax.jit, jax.vmap, jax.checkpoint, jax.jacfwd, jax.hessian)
    )
    yield lambda: jax.vmap(f, axis_size=2)()
    yield lambda: jax.vmap(jax.grad(g))(x)
    yield lambda: jax.grad(lambda x: jax.vmap(g)(x).sum())(x)
    yield lambda: jax.vmap(lambda x: jax.linearize(g, x)[0])(x)
    yield lambda: jax.vmap(lambda _: custom(1.0))(x)
    yield lambda: jnp.vectorize(g)(x)
    yield lambda: jax.pmap(g, backend="cpu")(x)
    yield lambda: sharded(x)
    yield lambda: jax.lax.map(g, x)
    yield lambda: jax.lax.cond(True, g, g, x)
    yield lambda: tfgrads.recompute_grad(g)(x)
    yield lambda: jax.grad(tfgrads.recompute_grad(g))(1.0)
    yield lambda: tfgrads.rev_block(x, x, [g], [g])


@each(STATEFUL | POOLS)
def test_a_draw_that_would_be_shared_asks_for_a_key(draw, args):
    for seed in [{}, {"seed": 1}] if draw in STATEFUL else [{}]:
        for transform in (jax.jit, lambda f: jax.vmap(f, axis_size=2)):
            with pytest.raises(ValueError, match=r"^\w+: key is needed under (jit|vmap),"):
                transform(lambda seed=seed: draw(*args, **seed))()


def test_every_transform_that_would_share_a_draw_asks_for_a_key():
    for call in transformed(lambda: nn.dropout(X, 0.5, seed=1)):
        with pytest.raises(ValueError, match="dropout: key is needed"):
            call()


def test_eager_derivatives_use_the_mask_that_was_drawn():
    def twice(x):
        return (nn.dropout(x, 0.5, seed=1),) * 2

    jacobian, y = jax.jacrev(twice, has_aux=True)(X)
    np.testing.assert_array_equal(jacobian, np.diag(y))
    np.testing.assert_array_equal(*jax.jvp(lambda x: twice(x)[0], [X], [X]))


def test_each_example_follows_its_own_key():
    keys = jax.random.split(jax.random.key(0), 3)
    draw = lambda key: nn.dropout(X, 0.5, seed=1, key=key)
    masks = jax.vmap(draw)(keys)
    assert len(np.unique(masks, axis=0)) == 3
    np.testing.assert_array_equal(masks[2], draw(keys[2]))


def test_a_seed_repeats_what_it_repeats_in_tensorflow(tf):
    def pattern(library):
        drawn = []
        for _ in range(2):
            library.random.set_seed(3)
            for _ in range(2):
                drawn.append(library.nn.dropout(X, 0.5, seed=1))
                drawn.append(library.compat.v1.nn.dropout(X, rate=0.5, seed=0))
                drawn.append(library.nn.fractional_max_pool(IMAGE, [1, 1.5, 1.5, 1], seed=1)[1])
        library.random.set_seed(None)
        texts = [np.asarray(x).tobytes() for x in drawn]
        return [*map(texts.index, texts)]

    assert pattern(tfgrads) == pattern(tf) == [0, 1, 2, 3, 4, 2] * 2


@each(STATEFUL | POOLS)
@pytest.mark.parametrize("make", [jax.random.key, jax.random.PRNGKey])
def test_a_key_in_any_other_place_is_named(draw, args, make):
    key, is_op = make(1), draw.__module__ == "tfgrads.raw_ops"
    for place in range(len(args) + (not is_op)):
        if not (draw is random.shuffle and place == 0 and key.shape):  # Two rows to shuffle.
            with pytest.raises(TypeError, match=r"^\w+: \w+ must not be a random key. Pass it as"):
                draw(*args[:place], key, *args[place + 1 :])
    with pytest.raises(TypeError, match="seed must not be a random key"):
        draw(*args, seed=key)


def test_a_key_is_no_name_and_no_stateless_seed():
    key = jax.random.key(0)
    with pytest.raises(TypeError, match="dropout: name must not be a random key"):
        nn.dropout(X, 0.5, None, None, key)
    with pytest.raises(TypeError, match="dropout: noise_shape must not be a random key"):
        jax.jit(lambda key: nn.dropout(X, 0.5, key))(key)
    with pytest.raises(TypeError, match=r"stateless_normal: seed must not .* two integers"):
        random.stateless_normal([2], key)
    with pytest.raises(TypeError, match="set_seed: seed must not be a random key"):
        random.set_seed(key)
    pair = jax.random.key_data(key) + 1
    assert (random.stateless_normal([2], pair) == random.stateless_normal([2], [1, 1])).all()
