import inspect

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from flax import nnx

import tfgrads
from tests.support import assert_close, normal
from tfgrads import IndexedSlices, optimizers

SETTINGS = [
    ("GradientDescent", dict(learning_rate=0.02)),
    ("Momentum", dict(learning_rate=0.01, momentum=0.9)),
    ("Momentum", dict(learning_rate=0.01, momentum=0.8, use_nesterov=True)),
    ("Adam", dict(learning_rate=0.01)),
    ("Adam", dict(learning_rate=0.02, beta1=0.8, beta2=0.99, epsilon=0.1)),
    ("RMSProp", dict(learning_rate=0.01)),
    ("RMSProp", dict(learning_rate=0.01, decay=0.95, momentum=0.5, epsilon=0.1, centered=True)),
    ("Adagrad", dict(learning_rate=0.1)),
    ("Adadelta", dict(learning_rate=1.0, rho=0.9, epsilon=1e-3)),
]
each_setting = pytest.mark.parametrize("name, settings", SETTINGS, ids=[s[0] for s in SETTINGS])
LAZY = {name: settings for name, settings in SETTINGS if name != "Adam"}


@pytest.mark.parametrize("name", dict(SETTINGS))
def test_signature_is_tensorflows(name, tf):
    def arguments(function):
        return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]

    theirs = getattr(tf.compat.v1.train, f"{name}Optimizer")
    assert arguments(getattr(optimizers, name)) == arguments(theirs)


@each_setting
@pytest.mark.parametrize("scheduled", [False, True], ids=["constant", "scheduled"])
def test_follows_tensorflow_for_100_steps_dense_and_sparse(name, settings, scheduled, tf):
    start = {"table": normal(20, 3), "weights": normal(3, 2), "unused": normal(2)}
    batches = np.random.default_rng(0).integers(0, 18, (100, 8), np.int32)  # With duplicates.
    targets, rate = normal(20, 2), settings["learning_rate"]

    def loss(library, table, weights, unused, rows):
        error = library.gather(table, rows) @ weights - library.gather(targets, rows)
        return library.nn.l2_loss(error) / 4

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        v1 = tf.compat.v1
        variables = {key: tf.Variable(x) for key, x in start.items()}
        rows, count = v1.placeholder(tf.int32, [8]), v1.train.create_global_step()
        theirs = v1.train.exponential_decay(rate, count, 30, 0.5, True) if scheduled else rate
        theirs = getattr(v1.train, f"{name}Optimizer")(**settings | {"learning_rate": theirs})
        train = theirs.minimize(loss(tf, **variables, rows=rows), count)
        session.run(v1.global_variables_initializer())
        for batch in batches:
            session.run(train, {rows: batch})
        want = session.run(variables)
        want_slots = session.run(
            {slot: theirs.get_slot(variables["table"], slot) for slot in theirs.get_slot_names()}
        )

    ours = optax.exponential_decay(rate, 30, 0.5, staircase=True) if scheduled else rate
    ours = getattr(optimizers, name)(**settings | {"learning_rate": ours})

    def step(carry, rows):
        params, state = carry
        (grads,) = tfgrads.gradients(lambda p: loss(tfgrads, **p, rows=rows), [params])
        assert isinstance(grads["table"], IndexedSlices) and grads["unused"] is None
        updates, state = ours.update(grads, state, params)
        return (optax.apply_updates(params, updates), state), None

    (got, state), _ = jax.lax.scan(step, (start, ours.init(start)), batches)
    assert np.abs(want["table"] - start["table"]).max() > 0.1
    assert_close(got, want, 2e-5)
    assert_close({slot: tree["table"] for slot, tree in state.slots.items()}, want_slots, 1e-4)
    assert state.count == 100


@pytest.mark.parametrize("name", LAZY)
def test_a_sparse_step_does_not_touch_the_whole_table(name):
    optimizer = getattr(optimizers, name)(**LAZY[name])

    def step(table, state, values, rows):
        updates, state = optimizer.update(IndexedSlices(values, rows, table.shape), state)
        return optax.apply_updates(table, updates), state

    table = jax.ShapeDtypeStruct((1_000_000, 8), np.float32)
    state = jax.eval_shape(optimizer.init, table)
    lowered = jax.jit(step, donate_argnums=(0, 1)).lower(table, state, normal(64, 8), np.arange(64))
    compiled = lowered.compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 100_000
    assert "f32[1000000,8]{1,0} copy(" not in compiled.as_text()


def test_a_bad_traced_row_gives_nan_and_does_not_wrap():
    optimizer, table = optimizers.Adagrad(0.1), np.ones((4, 2), np.float32)

    @jax.jit
    def step(rows):
        updates, state = optimizer.update(IndexedSlices(table[:2], rows), optimizer.init(table))
        return table + updates, state.slots["accumulator"]

    new, accumulator = step(np.int32([-1, 1]))
    assert np.isnan(new[0]).all() and (new[3] == 1).all() and (accumulator[3] == 0.1).all()


def test_works_with_optax_and_nnx_and_keeps_half_precision_slots_wide():
    layer = nnx.Linear(2, 2, param_dtype=jnp.bfloat16, rngs=nnx.Rngs(0))
    injected = optax.inject_hyperparams(optimizers.Adagrad, hyperparam_dtype=np.float32)(0.5)
    optimizer = nnx.Optimizer(layer, optax.chain(optax.clip(1.0), injected), wrt=nnx.Param)

    @nnx.jit
    def step(layer, optimizer):
        optimizer.update(layer, nnx.grad(lambda layer: 5 * layer.bias[...].sum())(layer))

    step(layer, optimizer)
    assert_close(layer.bias[...], np.full(2, -0.5 / 1.1**0.5), 0.01)
    chex.assert_type(layer.bias[...], jnp.bfloat16)
    chex.assert_type(optimizers.Adam().init(layer.bias[...]).slots["v"], np.float32)


@each_setting
def test_stored_state_keeps_its_layout(name, settings):
    slots = {
        "GradientDescent": [],
        "Momentum": ["momentum"],
        "Adam": ["m", "v"],
        "RMSProp": ["mg"] * settings.get("centered", 0) + ["momentum", "rms"],
        "Adagrad": ["accumulator"],
        "Adadelta": ["accum", "accum_update"],
    }[name]
    state = getattr(optimizers, name)(**settings).init({"w": np.ones(2)})
    paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(state)]
    assert paths == [".count", *(f".slots['{slot}']['w']" for slot in slots)]


def test_bad_arguments():
    with pytest.raises(TypeError, match="Adam: beta1 must be a number"):
        optimizers.Adam(beta1="0.9")
    with pytest.raises(TypeError, match=r"Momentum: learning_rate .* function of the step count"):
        optimizers.Momentum(lambda: 0.1, 0.9)
    with pytest.raises(ValueError, match="Adagrad: initial_accumulator_value must be positive"):
        optimizers.Adagrad(0.1, 0)
    adam = optimizers.Adam()
    state = adam.init({"w": np.ones((3, 2))})
    with pytest.raises(ValueError, match=r"Adam: the gradient\['w'\] .* \(3, 2\), got \(2,\)"):
        adam.update({"w": np.ones(2)}, state)
    with pytest.raises(ValueError, match="Adam: the gradients must be a tree like the parameters"):
        adam.update({"v": np.ones(2)}, state)
