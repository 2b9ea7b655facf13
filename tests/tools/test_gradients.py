import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

import tfgrads
from tests.support import assert_close, normal
from tfgrads import IndexedSlices, convert_to_tensor, gather, gradients, nn

TABLE, IDS = normal(6, 2), np.int32([[4, 0], [4, 5]])


def test_structures_weights_and_unconnected_inputs():
    def f(params, unused, stopped, count):
        y = params["a"] * params["b"][0] * tfgrads.stop_gradient(stopped) * count
        return {"y": y, "z": 2 * params["a"], "integer": count}

    xs = [{"a": 2.0, "b": (3.0, 4.0)}, 1.0, 5.0, 1]
    for wrap in (lambda f: f, jax.jit):
        assert wrap(lambda xs, wrap=wrap: gradients(wrap(f), xs))(xs) == [
            {"a": 17, "b": (10, None)},
            None,
            None,
            None,
        ]
    weights = {"y": 10, "z": None, "integer": None}
    assert gradients(f, xs, weights, "zero") == [{"a": 152, "b": (100, 0)}, 0, 0, 0]
    assert gradients(jnp.square, jnp.ones(2), [jnp.array([1, 2])])[0].tolist() == [2, 4]


def test_complex_gradients_and_second_order_match_tensorflow(tf):
    z, weight = np.complex64(1 + 2j), np.complex64(3 - 1j)
    with tf.GradientTape() as tape:
        tape.watch(x := tf.constant(z))
        y = x * x
    assert_close(
        gradients(lambda z: z * z, [z], weight), [tape.gradient(y, x, tf.constant(weight))]
    )
    assert gradients(lambda x: gradients(lambda x: x**3, [x]), [2.0]) == [12]


@pytest.mark.parametrize(
    "f",
    [
        lambda t: gather(t, IDS),
        lambda t: gather(t, 3),
        lambda t: tfgrads.raw_ops.GatherV2(tfgrads.identity(t), IDS, 0),
        lambda t: nn.embedding_lookup(t, IDS, max_norm=1) * gather(t, [1, 1]),
        jax.jit(lambda t: [jax.jit(gather)(t, IDS), gather(t, IDS[0])]),
        lambda t: jax.vmap(gather, (None, 1))(t, IDS),
    ],
)
def test_a_table_that_is_only_gathered_gets_indexed_slices(f):
    squared = lambda t: [y * y for y in jax.tree.leaves(f(t))]
    want = jax.grad(lambda t: sum(y.sum() for y in squared(t)))(TABLE)
    for (got,) in (gradients(squared, [TABLE]), jax.jit(lambda t: gradients(squared, [t]))(TABLE)):
        assert isinstance(got, IndexedSlices) and got.dense_shape == TABLE.shape
        assert_close(convert_to_tensor(got), want)


def test_indexed_slices_are_tensorflows(tf):
    with tf.GradientTape() as tape:
        tape.watch(table := tf.constant(TABLE))
        y = tf.nn.embedding_lookup(table, IDS, max_norm=1.0) ** 3
    want = tape.gradient(y, table)
    (got,) = gradients(lambda t: nn.embedding_lookup(t, IDS, max_norm=1.0) ** 3, [TABLE])
    assert_close(got, [want.values, want.indices])


@pytest.mark.parametrize(
    "f",
    [
        lambda t: gather(t, IDS).sum() + t.sum(),
        lambda t: gather(2 * t, IDS),
        lambda t: gather(t, [1], axis=1),
        lambda t: t[IDS],
        lambda t: jax.lax.map(lambda i: gather(t, i), IDS),
    ],
)
def test_any_other_use_makes_it_dense(f):
    (got,) = gradients(f, [TABLE])
    assert isinstance(got, jax.Array)
    assert_close(got, jax.grad(lambda t: f(t).sum())(TABLE))


@pytest.mark.optimised
def test_no_dense_array_is_made():
    step = jax.jit(
        lambda t, ids: tfgrads.clip_by_global_norm(gradients(lambda t: gather(t, ids) ** 2, [t]), 1)
    )
    table = jax.ShapeDtypeStruct((10**7, 64), np.float32)
    memory = step.lower(table, np.arange(1024)).compile().memory_analysis()
    assert memory.temp_size_in_bytes + memory.output_size_in_bytes < 8 * 1024 * 64 * 4


def test_an_eager_look_up_does_not_keep_a_copy_of_the_table():
    _, pullback = jax.vjp(lambda t: gather(t, IDS), jnp.ones((99, 2)))
    assert all(leaf.size <= IDS.size for leaf in jax.tree.leaves(pullback))


def test_sparse_gradients_under_vmap_scan_and_sharding():
    grad = lambda ids, table=TABLE: gradients(lambda t: gather(t, ids) ** 2 / 2, [table])[0]
    assert_close(jax.vmap(grad)(IDS), [TABLE[IDS], IDS])
    assert_close(jax.lax.map(grad, IDS), [TABLE[IDS], IDS])
    want = [TABLE[IDS.ravel()], IDS.ravel()]
    for axis_type in (AxisType.Auto, AxisType.Explicit):
        mesh = jax.make_mesh((2,), ("d",), (axis_type,), devices=jax.devices("cpu")[:2])
        with jax.set_mesh(mesh):
            ids = jax.device_put(IDS, NamedSharding(mesh, P("d")))
            assert_close(jax.jit(grad)(ids), want)
            dense = jax.shard_map(
                lambda *a: convert_to_tensor(grad(*a)), in_specs=(P("d"), P()), out_specs=P()
            )
            got = jax.jit(dense)(ids, TABLE)
        assert_close(got, convert_to_tensor(IndexedSlices(*want, TABLE.shape)))


@pytest.mark.parametrize("index", [-1, 6])
def test_bad_indices_never_wrap(index):
    with pytest.raises(ValueError, match=r"GatherV2: indices must be in \[0, 6\)"):
        gather(TABLE, [index])
    with pytest.raises(ValueError, match=r"embedding_lookup: ids must be in \[0, 6\)"):
        nn.embedding_lookup(TABLE, [index])
    for table in (TABLE, [TABLE[:3], TABLE[3:]]):
        assert np.isnan(jax.jit(nn.embedding_lookup)(table, index)).all()
    assert np.isnan(jax.jit(jax.grad(lambda t, i: gather(t, i).sum()))(TABLE, index)).all()


@pytest.mark.parametrize("strategy", ["mod", "div"])
def test_sharded_tables_match_tensorflow(tf, strategy):
    shards, ids = [TABLE[:2], TABLE[2:4], TABLE[4:5]], [4, 0, 3, 1, 2]
    want = tf.compat.v1.nn.embedding_lookup(list(map(tf.constant, shards)), ids, strategy)
    assert_close(tfgrads.compat.v1.nn.embedding_lookup(shards, ids, strategy), want)


def test_gather_can_be_overridden():
    with tfgrads.gradient_override_map({"GatherV2": lambda op, g: (op.inputs[0], None, None)}):
        assert_close(gradients(lambda t: gather(t, IDS), [TABLE]), [TABLE])


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ((jnp.ones(2), [1.0]), "f must be a function"),
        ((jnp.sin, [1.0], None, "zeros"), "unconnected_gradients must be one of"),
        ((jnp.sin, [1.0], jnp.ones(2)), r"grad_ys must have shape \(\)"),
        ((lambda x: (x, x), [1.0], [1.0]), "grad_ys must have the structure"),
    ],
)
def test_bad_arguments(args, message):
    with pytest.raises((TypeError, ValueError), match=f"gradients: {message}"):
        gradients(*args)
