"""Attention by tiles is the user's own function, however it is spelt and whatever it is given."""

import functools

import equinox as eqx
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen, nnx
from hypothesis import given, settings, strategies as st

import tfgrads
from tests.acceleration.support import assert_as_in_float64, forms_of, needs_kernels, with_gradients
from tests.support import assert_close, cpu_mesh, normal, tf_value_and_vjp
from tfgrads._transforms.patterns.attention import reading, tiles

pytestmark = needs_kernels
LENGTH, KEY = 37, jax.random.key(0)
Q, K, V = (normal(2, LENGTH, 4, 8, seed=seed) for seed in range(3))
CAUSAL, LOWEST = np.tril(np.ones((LENGTH, LENGTH), bool)), float(np.finfo(np.float32).min)
PADDING = (np.arange(LENGTH) >= np.int32([[0], [5]]))[:, None, None]  # It hides whole rows.


@pytest.fixture(autouse=True, scope="module")
def small_tiles():
    """Small arrays then take several blocks, bands and groups."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading, "LEAST_SCORES", 1)
        patch.setattr(reading, "LEAST_SIDE", 16)
        patch.setattr(tiles, "TILE", 64)
        patch.setattr(tiles, "LEAST_ROWS", 4)
        yield


def attend(q, k, v, before=lambda s: s, after=lambda p: p):
    weights = after(jax.nn.softmax(before(jnp.einsum("bqhd,bkhd->bhqk", q, k) / 3)))
    return jnp.einsum("bhqk,bkhd->bqhd", weights, v)


def causal(q, k, v, seen=True):
    mask = jnp.tril(jnp.ones((LENGTH, LENGTH), bool)) & seen
    return attend(q, k, v, lambda s: jnp.where(mask, s, LOWEST))


def check(f, *args, skips=None):
    assert forms_of(f, *args)["Attention"] == "tiles"
    if skips is not None:
        assert ("stablehlo.case" in jax.jit(tfgrads.accelerate(f)).lower(*args).as_text()) == skips
    assert_as_in_float64(f, *args)


def by_hand(q, k, v):
    scores = q.swapaxes(1, 2).reshape(8, LENGTH, 8) @ k.transpose(0, 2, 3, 1).reshape(8, 8, LENGTH)
    terms = jnp.exp(scores.reshape(2, 4, LENGTH, LENGTH) / 4)
    return terms / (1 + terms.sum(-1, keepdims=True)) @ v.swapaxes(1, 2)


SPELLINGS = {
    "unmasked": (attend, False),
    "linen": (
        lambda *x: linen.dot_product_attention(*x, mask=linen.make_causal_mask(x[0][..., 0, 0])),
        True,
    ),
    "nnx, across": (lambda q, k, v: nnx.dot_product_attention(q[:, :20], k, v), False),
    "grouped, in a window": (
        lambda q, k, v: jax.nn.dot_product_attention(
            q, k[:, :, :2], v[:, :, :2], local_window_size=(6, 3)
        ),
        True,
    ),
    "a constant that is added": (
        lambda *x: attend(*x, lambda s: 9 * jnp.tanh(s / 9) + (1 - np.float32(CAUSAL)) * -1e9),
        True,
    ),
    "by hand, with a sink": (by_hand, False),
}


@pytest.mark.parametrize("name", SPELLINGS)
def test_spellings(name):
    check(SPELLINGS[name][0], Q, K, V, skips=SPELLINGS[name][1])


def test_a_softmax_with_its_own_derivative():
    with jax.softmax_custom_jvp(True):
        check(causal, Q, K, V, skips=True)


@pytest.mark.parametrize("has_own_derivative", [False, True])
def test_a_softmax_that_is_given_the_mask(has_own_derivative):
    def f(q, k, v):
        scores = jnp.einsum("bqhd,bkhd->bhqk", q, k)
        return jnp.einsum("bhqk,bkhd->bqhd", jax.nn.softmax(scores, where=CAUSAL & PADDING), v)

    with jax.softmax_custom_jvp(has_own_derivative):
        check(f, Q, K, V)


def test_equinox():
    layer = eqx.nn.MultiheadAttention(2, 8, key=KEY)
    check(jax.vmap(lambda x: layer(x, x, x, mask=CAUSAL)), Q[:, :, 0], skips=True)


@pytest.mark.parametrize("is_shared", [False, True])
def test_dropout_keeps_its_mask(is_shared):
    def f(*x):
        options = dict(dropout_rate=0.3, dropout_rng=KEY, broadcast_dropout=is_shared)
        return linen.dot_product_attention(*x, mask=CAUSAL[None, None], **options)

    assert forms_of(f, Q, K, V)["Attention"] == "tiles"
    got, want = (jax.jit(with_gradients(g))(Q, K, V) for g in (tfgrads.accelerate(f), f))
    assert_close(got, want)


@pytest.mark.parametrize("fill", [LOWEST, -1e9, -np.inf])
def test_hidden_rows_and_nan_come_out_as_in_jax(fill):
    def f(q, k, v, seen):
        return attend(q, k, v, lambda s: jnp.where(CAUSAL & (seen > 0), s, fill))

    ours, plain = (jax.jit(with_gradients(g)) for g in (tfgrads.accelerate(f), f))
    everything = np.ones(PADDING.shape, np.float32)
    for spoiled, seen in [
        (None, everything),
        (None, np.float32(PADDING)),
        *enumerate([everything] * 3),
    ]:
        arrays = [x.copy() for x in (Q, K, V)]
        if spoiled is not None:
            arrays[spoiled][1, 30, 2, 3] = np.nan
        assert_close(ours(*arrays, seen), plain(*arrays, seen))


def test_a_nan_in_the_gradient_spreads_as_in_jax():
    grad = Q.copy()
    grad[0, 3, 1, 0] = np.nan
    pulled = (
        jax.jit(lambda *x, f=f: jax.vjp(f, *x)[1](grad))
        for f in (tfgrads.accelerate(causal), causal)
    )
    assert_close(*(f(Q, K, V) for f in pulled))


def test_weights_that_are_read_are_left_alone():
    def f(q, k, v):
        kept = []
        return attend(q, k, v, after=lambda p: kept.append(p) or p) + kept[0].var()

    assert "something else reads" in str(tfgrads.explain(tfgrads.accelerate(f), Q, K, V))
    assert_as_in_float64(f, Q, K, V)


def test_bfloat16_is_no_further_off_than_jax():
    exact = jax.jit(with_gradients(causal))(Q, K, V)
    halves = [x.astype(jnp.bfloat16) for x in (Q, K, V)]
    assert forms_of(causal, *halves)["Attention"] == "tiles"
    assert_close(jax.jit(with_gradients(tfgrads.accelerate(causal)))(*halves), exact, 2e-2)


def of_our_ops(q, k, v):
    mask = tfgrads.linalg.band_part(tfgrads.fill([LENGTH, LENGTH], True), -1, 0)
    scores = tfgrads.multiply(tfgrads.einsum("bqhd,bkhd->bhqk", q, k), 0.3)
    weights = tfgrads.nn.softmax(tfgrads.where(mask, scores, -1e9))
    return tfgrads.matmul(weights, tfgrads.transpose(v, [0, 2, 1, 3]))


def test_our_own_ops():
    check(of_our_ops, Q, K, V, skips=True)


def test_an_op_keeps_a_gradient_that_the_user_gave_it():
    f = tfgrads.override_gradients(of_our_ops, {"Softmax": "Identity"})
    assert "Attention" not in forms_of(f, Q, K, V)
    assert_close(*(jax.jit(with_gradients(g))(Q, K, V) for g in (tfgrads.accelerate(f), f)))


@pytest.mark.slow
def test_a_stored_keras_model(tf, tmp_path):
    import tf_keras

    x = tf_keras.Input((LENGTH, 8))
    layer = tf_keras.layers.MultiHeadAttention(2, 4)
    model = tf_keras.Model(x, layer(x, x, use_causal_mask=True))
    model.export(str(tmp_path))
    apply, variables = tfgrads.load(tmp_path, training=False)
    f = lambda x: jax.tree.leaves(apply(variables, x)[0])[0]
    assert forms_of(f, Q[:, :, 0])["Attention"] == "tiles"
    got = jax.jit(with_gradients(tfgrads.accelerate(f)))(Q[:, :, 0])
    assert_close(got, tf_value_and_vjp(tf, model, Q[:, :, 0], grad=normal(2, LENGTH, 8, seed=7)))


def total(f):
    return lambda q, *rest: jnp.sin(f(q, *rest)).sum()


def over_devices(f, mode):
    mesh = cpu_mesh((2,), ("batch",), (jax.sharding.AxisType.Auto,))
    if mode == "shard_map":
        return jax.shard_map(f, mesh=mesh, in_specs=jax.P("batch"), out_specs=jax.P("batch"))
    split = jax.NamedSharding(mesh, jax.P("batch"))
    return lambda *x: f(*jax.lax.with_sharding_constraint(x, split))


TRANSFORMS = {
    "jvp": lambda f: lambda *x: jax.jvp(f, x, x[::-1]),
    "second derivative": lambda f: jax.grad(
        lambda *x: (jax.grad(total(f))(*x) ** 2).sum(), (0, 1, 2)
    ),
    "vmap": lambda f: (
        lambda q, k, v: jax.vmap(with_gradients(f), (0, None, 0))(
            jnp.stack([q, k]), k, jnp.stack([v, q])
        )
    ),
    "checkpoint": lambda f: with_gradients(jax.checkpoint(f)),
    "scan": lambda f: with_gradients(
        lambda q, k, v: jax.lax.scan(lambda x, _: (f(x, k, v), None), q, length=2)[0]
    ),
    **{
        mode: lambda f, mode=mode: with_gradients(over_devices(f, mode))
        for mode in ("shard_map", "automatic")
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(name):
    around = TRANSFORMS[name]
    want = jax.jit(around(causal))(Q, K, V)
    assert_close(jax.jit(around(tfgrads.accelerate(causal)))(Q, K, V), want, 2e-5)
    assert_close(jax.jit(tfgrads.accelerate(around(causal)))(Q, K, V), want, 2e-5)


@pytest.mark.slow
@settings(max_examples=12)
@given(
    st.tuples(*[st.integers(1, 3)] * 2, *[st.integers(16, 30)] * 2),
    st.tuples(*[st.booleans()] * 3, st.just(True)),
    st.integers(-20, 20),
    st.booleans(),
)
def test_any_shape_bias_and_band(sizes, varies, reach, is_added):
    batch, heads, rows, keys = sizes
    bias = normal(*(size if flag else 1 for size, flag in zip(sizes, varies)))

    def f(q, k, v, bias):
        mask = jnp.arange(keys) <= jnp.maximum(jnp.arange(rows)[:, None] + reach, 0)
        hidden = functools.partial(jnp.where, mask)
        change = (
            (lambda s: s + hidden(bias, -1e9)) if is_added else (lambda s: hidden(s + bias, -1e9))
        )
        return attend(q, k, v, change)

    arrays = [normal(batch, n, heads, depth) for n, depth in ((rows, 5), (keys, 5), (keys, 3))]
    check(f, *arrays, bias)
