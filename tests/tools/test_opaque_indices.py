"""Code that treats all leaves alike moves sparse containers as they are, or raises."""

import copy
import operator
import pathlib
import pickle

import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest
from jax.sharding import AxisType

import tfgrads
from tests.support import cpu_mesh
from tfgrads import IndexedSlices, SparseTensor, sparse

RELEASED = pathlib.Path(__file__).parent.parent / "released"
MAKERS = {
    "slices": lambda rows: IndexedSlices([4.0, 2.0], rows, (8,)),
    "tensor": lambda rows: SparseTensor(jnp.asarray(rows)[:, None], [4.0, 2.0], (8,)),
}
each_kind = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
eager_and_jit = pytest.mark.parametrize("compile", [lambda f: f, jax.jit], ids=["eager", "jit"])
TABLE = [0, 4, 0, 2, 0, 0, 0, 0]  # Of the rows 1 and 3.


def dense(x):
    return sparse.to_dense(x) if isinstance(x, SparseTensor) else tfgrads.convert_to_tensor(x)


def stacked(*xs):
    return jax.tree.map(lambda *leaves: jnp.stack(leaves), *xs)


def refused():
    return pytest.raises((TypeError, ValueError), match="key<fry>")


def on_two_devices(f, axis_type=AxisType.Auto, **options):
    mesh = cpu_mesh((2,), ("d",), (axis_type,))
    return mesh, jax.shard_map(f, mesh=mesh, in_specs=jax.P("d"), **options)


@each_kind
@eager_and_jit
def test_arithmetic_on_every_leaf_raises(make, compile):
    a, b = make([1, 3]), make([2, 3])
    for f in (jnp.add, operator.sub, jnp.maximum, lambda x, _: 2 * x, lambda x, _: -x):
        with refused():
            compile(lambda a, b, f=f: jax.tree.map(f, a, b))(a, b)
    with refused():
        compile(lambda x: jax.tree.map(lambda leaf: jnp.sum(leaf, 0), x))(stacked(a, b))
    with refused():
        compile(lambda xs: jax.lax.scan(lambda s, x: (optax.tree.add(s, x), 0), a, xs))(stacked(b))


@each_kind
@pytest.mark.parametrize("collective", [jax.lax.psum, jax.lax.pmean, jax.lax.pmax])
def test_a_reduction_over_devices_raises(make, collective):
    reduced, rows = lambda rows: collective(make(rows), "d"), np.int32([[1, 3], [2, 3]])
    for mapped in (
        jax.vmap(reduced, axis_name="d"),
        jax.pmap(reduced, "d", backend="cpu"),
        jax.jit(on_two_devices(lambda rows: reduced(rows[0]), out_specs=jax.P())[1]),
    ):
        with refused():
            mapped(rows)


@each_kind
@pytest.mark.parametrize("axis_type", [AxisType.Auto, AxisType.Explicit])
@eager_and_jit
def test_gathering_adds_up_the_devices_entries(make, axis_type, compile):
    total = lambda x: dense(jax.lax.all_gather(x, "d", tiled=True))[None]
    mesh, gathered = on_two_devices(total, axis_type, out_specs=jax.P("d"))
    with jax.set_mesh(mesh):
        x = jax.device_put(make([1, 3]), jax.P("d"))
        assert x.indices.ravel().tolist() == [1, 3]
        x.indices = x.indices + 0  # Sharded integers, of which the leaf is yet to be made.
        assert compile(gathered)(x).tolist() == [TABLE, TABLE]


@each_kind
def test_transforms_carry_the_indices(make):
    x, other = make([1, 3]), make([7, 0])
    export = jax.export.deserialize(jax.export.export(jax.jit(lambda x: x))(x).serialize())
    with jax.checking_leaks():
        results = [
            export.call(x),
            jax.jit(lambda: x)(),
            jax.lax.cond(False, lambda: other, lambda: make(jnp.array([0, 2]) + 1)),
            jax.lax.scan(lambda _, new: (new, 0), other, stacked(other, x))[0],
            jax.tree.map(operator.itemgetter(1), jax.vmap(lambda x: x)(stacked(other, x))),
            jax.checkpoint(jax.lax.stop_gradient)(x),
            jax.device_get(x),
            copy.deepcopy(x),
            pickle.loads(pickle.dumps(jax.jit(lambda x: x)(x))),
            jax.tree.map(lambda a, b: jnp.where(True, a, b), x, other),
        ]
    for y in results:
        assert jax.tree.structure(y) == jax.tree.structure(x) and y.indices.dtype == np.int32
        assert dense(y).tolist() == TABLE
    assert jax.grad(lambda x: dense(x)[3], allow_int=True)(x).values.tolist() == [0, 1]


@each_kind
def test_the_words_of_the_leaf_are_not_taken_for_indices(make):
    x, seen = make([1, 3]), []
    jax.jit(lambda x: jax.debug.callback(seen.append, x))(x)
    jax.effects_barrier()
    seen.append(jax.tree.map(lambda y: y if y is x.values else jax.random.key_data(y), x))
    assert [dense(y).tolist() for y in seen] == [TABLE, TABLE]


@each_kind
@pytest.mark.parametrize("unconnected", ["none", "zero"])
def test_the_gradient_of_a_container_has_its_indices(make, unconnected):
    f = lambda a, b, unused: [dense(a) * jnp.arange(8.0), tfgrads.gather(b.values, [1])]
    a, b, unused = tfgrads.gradients(f, 3 * [make([1, 3])], None, unconnected)
    assert dense(a).tolist() == [0, 1, 0, 3, 0, 0, 0, 0] and dense(b).tolist() == [*np.eye(8)[3]]
    assert unused is None if unconnected == "none" else not dense(unused).any()


@each_kind
def test_a_checkpoint_of_integer_leaves_is_restored(make):
    x = make([1, 3])
    stored = {".values": np.asarray(x.values), ".indices": np.asarray(x.indices)}
    y = jax.tree.map_with_path(lambda path, _: stored[jax.tree_util.keystr(path)], make([0, 0]))
    assert dense(y).tolist() == TABLE
    with refused():
        jax.tree.map(jnp.add, y, y)


@pytest.mark.parametrize("dtype", [np.uint8, np.int32, np.uint32, np.int64, np.uint64])
def test_any_index_survives(dtype, x64):
    indices = np.array([np.iinfo(dtype).min, 5, np.iinfo(dtype).max], dtype)
    slices = IndexedSlices(np.ones(3), indices)
    after = jax.jit(lambda x: x)(slices).indices
    assert after.tolist() == indices.tolist() and after.dtype == slices.indices.dtype


@pytest.mark.parametrize("name", ["IndexedSlices", "SparseTensor"])
def test_a_released_pickle_is_guarded_too(name):
    x = pickle.loads((RELEASED / "66f9b8e" / f"{name}.pickle").read_bytes())[0]
    doubled = lambda x: jax.tree.map(jnp.add, x, x)
    for call in (lambda: doubled(x), jax.jit(lambda: doubled(x))):
        with pytest.raises(TypeError, match=f"{name}: .* took the indices for numbers"):
            call()
    with refused():
        jax.jit(doubled)(x)
    for table in (dense(jax.device_put(x)), jax.vmap(dense)(stacked(x, x))[1]):
        np.testing.assert_array_equal(table, dense(x))


@eager_and_jit
def test_a_released_program_takes_integer_leaves(compile):
    (text, (*_, top)), _ = pickle.loads((RELEASED / "66f9b8e" / "export.pickle").read_bytes())
    program = jax.export.deserialize(bytearray(text))

    @compile
    def run(a, b):
        args, _ = program.in_tree.unflatten([a.values, a.indices, b.indices, b.values, *top])
        return [dense(y) for y in program.call(*args)[:2]]

    a = IndexedSlices(np.ones((3, 2), np.float32), [3, 1, 1], (4, 2))
    b = SparseTensor([[1, 1], [0, 0]], [1.0, 2.0], (3, 2))
    assert [y.tolist() for y in run(a, b)] == [dense(a).tolist(), dense(b).tolist()]
