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


@pytest.mark.optimised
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


def first_update(optimizer, grad):
    return optimizer.update(grad, optimizer.init(grad))[0]


@each_setting
def test_keeps_optaxs_contract(name, settings):
    optimizer = getattr(optimizers, name)(**settings)
    params = jnp.ones(2, jnp.bfloat16)
    guarded = optax.apply_if_finite(optimizer, 3)
    updates, _ = guarded.update(params, guarded.init(params), params)
    chex.assert_type(updates, jnp.bfloat16)
    assert (optimizer.update(params, optimizer.init(params), value=1.0)[0] == updates).all()


@pytest.mark.optimised
def test_a_float16_gradients_small_step_reaches_a_float32_parameter():
    optimizer, grad = optimizers.GradientDescent(1e-6), jnp.float16(2**-10)
    for params in (None, jnp.float32(0)):
        assert_close(optimizer.update(grad, optimizer.init(grad), params)[0], -1e-6 * 2**-10)


@each_setting
def test_a_step_can_be_differentiated_at_a_zero_gradient(name, settings):
    optimizer = getattr(optimizers, name)(**settings)
    slope = jax.grad(lambda g: first_update(optimizer, g).sum())(jnp.array([0.0, 1.0]))
    assert np.isfinite(slope).all() and slope[0] < 0


def test_adams_meta_gradient():
    adam = optimizers.Adam(0.1, beta2=0.75, epsilon=0.5)
    slope = jax.grad(lambda g: first_update(adam, g).sum())(jnp.array([0.0, 1.0]))
    assert_close(slope, np.array([-0.1, -0.025]))


@pytest.mark.optimised
def test_rounding_and_extreme_settings_make_no_nan():
    centered = optimizers.RMSProp(1e-3, centered=True)
    steady = jnp.full((400, 3), jnp.array([1.6, 0.3, 700.0]))
    _, updates = jax.lax.scan(
        lambda state, g: centered.update(g, state)[::-1], centered.init(steady[0]), steady
    )
    assert np.isfinite(updates).all()
    assert first_update(optimizers.Adam(0.1, beta2=1.0), jnp.ones(())) == 0
    assert first_update(optimizers.Adam(0.1, beta1=1.0), jnp.ones(())) == 0
    for optimizer in (optimizers.Adam, optimizers.RMSProp, optimizers.Adadelta):
        assert first_update(optimizer(0.1, epsilon=0), jnp.zeros(())) == 0
        assert np.isnan(first_update(optimizer(0.1), jnp.float32(np.nan)))


@each_setting
def test_a_complex_weight_moves_as_its_modulus_would(name, settings):
    optimizer, phase = getattr(optimizers, name)(**settings), np.complex64(0.6 + 0.8j)
    real, turned = optimizer.init(jnp.float32(0)), optimizer.init(jnp.complex64(0))
    for size in map(jnp.float32, (5, -2, 3)):
        want, real = optimizer.update(size, real)
        got, after = optimizer.update(size * phase, turned)
        chex.assert_trees_all_equal_dtypes(after, turned)
        turned = after
        assert_close(got, want * phase)


def test_another_optimizers_state_is_refused():
    grad = jnp.ones(2)
    for owner, settings in SETTINGS:
        state = getattr(optimizers, owner)(**settings).init(grad)
        for name, others in SETTINGS:
            if name != owner:
                with pytest.raises(ValueError, match=f"{name}: state .* {owner}, with"):
                    getattr(optimizers, name)(**others).update(grad, state)
    with pytest.raises(TypeError, match="Adam: state must come from this optimizer's init"):
        optimizers.Adam().update(grad, optax.adam(0.1).init(grad))


eager_and_jit = pytest.mark.parametrize("compile", [lambda f: f, jax.jit], ids=["eager", "jit"])


def sparse_step(transformation, compile):
    table, slices = jnp.zeros((4, 1)), IndexedSlices([[4.0], [2.0]], [2, 3], (4, 1))
    updates, _ = compile(transformation.update)(slices, transformation.init(table), table)
    assert jax.tree.structure(updates) == jax.tree.structure(slices)
    return optax.apply_updates(table, updates).ravel().tolist()


@eager_and_jit
@pytest.mark.parametrize("order", [1, -1], ids=["after", "before"])
def test_a_chain_does_not_take_indices_for_numbers(compile, order):
    def step(other):
        return sparse_step(optax.chain(*[optimizers.GradientDescent(1), other][::order]), compile)

    assert step(optax.zero_nans()) == [0, 0, -4, -2]
    own = optax.stateless(lambda updates, _: jax.tree.map(jnp.square, updates))
    for other in (
        optax.scale_by_schedule(lambda _: 2),
        optax.scale(2),
        optax.scale(0.5),
        optax.clip(1),
        optax.clip_by_global_norm(1),
        own,
    ):
        with pytest.raises((TypeError, NotImplementedError), match=r"key<fry>|abstract method"):
            step(other)


@eager_and_jit
def test_optax_wraps_and_schedules_a_sparse_step(compile):
    descent = optimizers.GradientDescent(0.5)
    for transformation in (
        optimizers.GradientDescent(lambda _: 0.5),
        optax.apply_if_finite(descent, 3),
        optax.conditionally_mask(descent, lambda step: step == 0),
        optax.partition({"all": descent}, "all"),
    ):
        assert sparse_step(transformation, compile) == [0, 0, -2, -1]


@eager_and_jit
def test_optax_does_not_accumulate_slices(compile):
    descent = optimizers.GradientDescent(1)
    for transformation in (optax.MultiSteps(descent, 2), optax.apply_every(2), optax.adam(0.1)):
        with pytest.raises((TypeError, ValueError), match=r"IndexedSlices|key<fry>"):
            sparse_step(transformation, compile)


@each_setting
def test_a_masked_bad_id_moves_nothing(name, settings):
    optimizer, table = getattr(optimizers, name)(**settings), normal(4, 2)

    @jax.jit
    def two_steps(ids):
        params, state = table, optimizer.init(table)
        for rows in (jnp.arange(4), ids):
            mask = rows[:, None] >= 0
            lookup = lambda t: jnp.where(mask, tfgrads.nn.embedding_lookup(t, rows, 1.0), 0)  # noqa: B023
            updates, state = optimizer.update(*tfgrads.gradients(lookup, [params]), state)
            params = optax.apply_updates(params, updates)
        return params

    assert_close(two_steps(jnp.array([1, -1, -100])), two_steps(jnp.array([1])))


@eager_and_jit
def test_a_lookup_in_shards_moves_only_the_rows_that_it_read(compile):
    optimizer, table = optimizers.Momentum(0.5, 0.9), jnp.zeros((4, 1))
    of_ids = lambda params, ids: tfgrads.gradients(
        lambda params: tfgrads.nn.embedding_lookup(params, ids), [params]
    )[0]

    def trained(params):
        state = optimizer.init(params)
        for ids in ([0, 2], [1, 3], [1, 1]):  # At last the second shard has none.
            updates, state = optimizer.update(compile(of_ids)(params, np.uint32(ids)), state)
            params = optax.apply_updates(params, updates)
        return jnp.vstack(params).ravel()

    assert_close(trained([table[:2], table[2:]]), np.float32([-0.5, -1.95, -0.5, -0.5]))
