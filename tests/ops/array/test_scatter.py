import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

import tfgrads
from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import raw_ops
from tfgrads._ops.array.nd_indices import scatter_merged

KINDS = ("add", "sub", "max", "min", "update")
NAN = np.nan


def scatter(library, kind):
    return getattr(library, f"tensor_scatter_nd_{kind}")


def assert_equal(got, want):
    jax.tree.map(np.testing.assert_array_equal, got, want)


@pytest.mark.slow
@hypothesis.settings(max_examples=6)
@hypothesis.given(st.data())
def test_random_shapes_match_tensorflow(tf, data):
    shape = data.draw(st.lists(st.integers(1, 3), min_size=1, max_size=4))
    depth = data.draw(st.integers(1, len(shape)))
    batch = data.draw(st.lists(st.integers(1, 4), min_size=1, max_size=2))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    indices = rng.integers(0, shape[:depth], (*batch, depth), np.int32)
    x, updates = (np.float32(rng.integers(0, 3, s)) for s in (shape, batch + shape[depth:]))

    def calls(library, x, updates):
        results = [scatter(library, kind)(x, indices, updates) for kind in KINDS[:-1]]
        gathered = library.gather_nd(x, indices)
        return [*results, library.scatter_nd(indices, updates * gathered, shape)]

    grad = normal(5, *shape)
    got = value_and_vjp(lambda *a: jnp.stack(calls(tfgrads, *a)), x, updates, grad=grad)
    want = tf_value_and_vjp(tf, lambda *a: tf.stack(calls(tf, *a)), x, updates, grad=grad)
    assert_close(got, want)


@pytest.mark.parametrize("dtype", [np.int32, np.uint8, np.complex64, np.bool_])
def test_other_dtypes_match_tensorflow(tf, dtype):
    phase = 1 + 2j if dtype == np.complex64 else 1
    x, updates = ((np.array(v) * phase).astype(dtype) for v in ([5, 0, 7], [1, 9, 0]))
    indices = np.int32([[1], [1], [2]])
    kinds = {np.complex64: ("add", "sub", "update"), np.bool_: ("update",)}.get(dtype, KINDS)

    def calls(library):
        return [
            library.gather_nd(x, indices),
            library.scatter_nd(indices, updates, [4]),
            library.dynamic_stitch([[3, 0, 1], [1, 5, 2]], [x, updates]),
            library.boolean_mask(x, [True, False, True]),
            *(scatter(library, kind)(x, indices, updates) for kind in kinds),
        ]

    for got, want in zip(jax.jit(lambda: calls(tfgrads))(), calls(tf), strict=True):
        np.testing.assert_array_equal(got, want.numpy(), strict=True)


def test_complex_gradient_matches_tensorflow(tf):
    x, grad = np.complex64([1 + 2j, 3 - 1j]), np.complex64([2 - 1j, 1j])

    def f(library):
        return lambda x: library.tensor_scatter_nd_sub(x, [[1]], 2j * library.gather_nd(x, [[0]]))

    _, (got,) = value_and_vjp(f(tfgrads), x, grad=grad.conj())
    assert_close(got.conj(), tf_value_and_vjp(tf, f(tf), x, grad=grad)[1])


@pytest.mark.parametrize(("batch_dims", "shape"), [(1, (2, 3, 2)), (2, (2, 3, 1)), (1, (2, 0))])
@pytest.mark.slow
def test_batch_dims_match_tensorflow(tf, batch_dims, shape):
    x, indices = normal(2, 3, 4), np.random.default_rng(0).integers(0, 3, shape, np.int32)
    grad = normal(*tf.gather_nd(x, indices, batch_dims).shape)
    got = value_and_vjp(
        lambda x: tfgrads.compat.v1.gather_nd(x, indices, None, batch_dims), x, grad=grad
    )
    want = tf_value_and_vjp(tf, lambda x: tf.gather_nd(x, indices, batch_dims), x, grad=grad)
    assert_close(got, want)


def test_only_the_last_duplicate_update_stays_but_each_gets_the_gradient(tf):
    def f(library):
        return lambda x, updates: library.tensor_scatter_nd_update(x, [[0], [0]], updates)

    args, grad = np.float32([[5, 6], [1, 2]]), np.float32([1, 2])
    y, grads = value_and_vjp(f(tfgrads), *args, grad=grad)
    assert_equal(np.stack([y, *grads]), [[2, 6], [0, 2], [1, 1]])
    with tfgrads.gradient_override_map({"TensorScatterUpdate": tfgrads.rules.true_scatter_update}):
        assert value_and_vjp(f(tfgrads), *args, grad=grad)[1][1].tolist() == [0, 1]
    assert tf_value_and_vjp(tf, f(tf), *args, grad=grad)[1][1].tolist() == [1, 1]


@pytest.mark.parametrize("method", ["set", "add"])
@pytest.mark.slow
def test_the_accelerator_path_writes_each_row_once(method):
    rows = np.int32([*np.random.default_rng(0).integers(-1, 6, 60), 7])
    table, values = normal(9, 2), normal(61, 2)
    want = table.copy()
    for row, value in zip(rows[rows >= 0], values[rows >= 0]):
        want[row] = value + want[row] * (method == "add")
    merged = jax.jit(jax.vmap(lambda *args: scatter_merged(*args, method)))
    assert_close(merged(table[None], rows[None], values[None])[0], want)
    op = raw_ops.TensorScatterAdd if method == "add" else raw_ops.TensorScatterUpdate
    traced = jax.jit(op).trace(table, rows[:, None], values)
    texts = [traced.lower(lowering_platforms=(p,)).as_text() for p in ("cpu", "cuda", "tpu")]
    assert ["stablehlo.sort" in text for text in texts] == [False, True, True]
    assert_close(
        traced.lower().compile()(table, np.maximum(rows, 0)[:, None], values)[1:], want[1:]
    )


@pytest.mark.parametrize("kind", ["max", "min"])
def test_ties_share_the_gradient_and_nan_takes_it(kind):
    f = lambda x, updates: scatter(tfgrads, kind)(x, [[0], [0], [1], [2]], updates)
    x, updates = np.float32([2, 6, NAN]), np.float32([2, 2, NAN, 1])
    y, (x_grad, updates_grad) = value_and_vjp(f, x, updates, grad=np.float32([3, 2, 5]))
    assert_close(
        (y, x_grad, updates_grad), tuple(map(np.float32, ([2, NAN, NAN], [1, 0, 5], [1, 1, 2, 0])))
    )


@pytest.mark.optimised
def test_long_half_precision_sums_do_not_stall():
    indices, ones = np.zeros((10_000, 1), np.int32), np.ones(10_000, jnp.bfloat16)

    @jax.jit
    def sums(ones):
        return [
            tfgrads.scatter_nd(indices, ones, [1]),
            tfgrads.tensor_scatter_nd_add(0 * ones[:1], indices, ones),
            jax.vjp(lambda x: tfgrads.gather_nd(x, indices), ones[:1])[1](ones)[0],
        ]

    assert [float(total[0]) for total in sums(ones)] == [9984] * 3


@pytest.mark.slow
def test_a_scalar_update_and_a_lone_index_vector():
    def f(x, value):
        x = tfgrads.tensor_scatter_nd_add(x, [[0], [0]], value)
        return tfgrads.tensor_scatter_nd_update(x, [1, 0], value)

    y, (_, grad) = value_and_vjp(f, np.zeros((2, 2), np.float32), np.float32(3))
    assert (y.tolist(), grad) == ([[6, 6], [3, 0]], 5)


@pytest.mark.parametrize("bad", [[0, 2], [1, -1]])
def test_a_bad_index_raises_if_concrete(bad):
    x, indices = np.ones((2, 2), np.float32), [[1, 1], bad]
    for call in (
        lambda: tfgrads.gather_nd(x, indices),
        lambda: tfgrads.gather_nd(np.stack([x, x]), indices, batch_dims=1),
        lambda: tfgrads.scatter_nd(indices, x[0], x.shape),
        *(lambda kind=kind: scatter(tfgrads, kind)(x, indices, x[0]) for kind in KINDS),
    ):
        with pytest.raises(ValueError, match=r"indices\[..., 1\] must be in \[0, 2\), got"):
            call()


def test_a_bad_index_gives_nan_if_traced():
    x, updates = np.ones((2, 2), np.float32), np.float32([1, 1])

    @jax.jit
    def run(indices):
        def into(kind):
            y, pullback = jax.vjp(lambda u: scatter(tfgrads, kind)(x, indices, u), updates)
            return y, pullback(x)[0]

        taken, pullback = jax.vjp(lambda x: tfgrads.gather_nd(x, indices), x)
        whole = pullback(updates)[0], tfgrads.scatter_nd(indices, updates, x.shape)
        integers = tfgrads.scatter_nd(indices, [3, 4], x.shape)
        return taken, whole, integers, [into(kind) for kind in KINDS]

    for bad in ([0, 2], [1, -1]):  # Flattened, each would be in range.
        taken, whole, integers, scattered = run(np.int32([[1, 1], bad]))
        assert_equal(taken, [1, NAN])
        assert np.isnan(whole).all() and integers.tolist() == [[0, 0], [0, 3]]
        for y, grad in scattered:
            assert np.isnan(y[0, 0]) and y[0, 1] == y[1, 0] == 1
            assert np.isnan(grad).tolist() == [False, True]


def test_ignored_indices_have_no_effect_and_no_gradient():
    indices, policy = [[0], [5], [-1]], {"bad_indices_policy": "IGNORE"}

    def f(x, updates):
        taken = tfgrads.gather_nd(x, indices, **policy)
        added = tfgrads.scatter_nd(indices, updates + taken, [3], **policy)
        return added + raw_ops.TensorScatterUpdate(x, indices, updates, **policy)

    y, grads = value_and_vjp(f, np.float32([1, 2, 3]), np.float32([10, NAN, 30]))
    assert_equal(np.stack([y, *grads]), [[21, 2, 3], [1, 1, 1], [2, 0, 0]])
    assert tfgrads.gather_nd(np.zeros((0, 2)), [[0]], **policy).tolist() == [[0, 0]]


@pytest.mark.optimised
@pytest.mark.parametrize("kind", ["add", "update"])
def test_a_donated_array_is_updated_in_place(kind):
    x = jax.ShapeDtypeStruct((1000, 100), np.float32)
    f = jax.jit(scatter(tfgrads, kind), donate_argnums=0)
    memory = f.lower(x, np.int32([[1, 2], [3, 4]]), np.float32([5, 6])).compile().memory_analysis()
    assert memory.alias_size_in_bytes == 400_000 > 10 * memory.temp_size_in_bytes


@pytest.mark.optimised
def test_narrow_indices_do_not_overflow():
    x = np.arange(300 * 300).reshape(300, 300)
    assert tfgrads.gather_nd(x, np.uint8([[255, 254]])).tolist() == [255 * 300 + 254]


def test_dynamic_stitch_with_traced_indices():
    data = [np.float32([1, 2]), np.float32(3)]
    stitch = jax.jit(tfgrads.dynamic_stitch, static_argnames="size")
    assert stitch([np.int32([3, 0]), 3], data, size=5).tolist() == [2, 0, 0, 3, 0]
    assert np.isnan(stitch([np.int32([3, 0]), -1], data, size=5)).all()
    with pytest.raises(TypeError, match=r"DynamicStitch: .* Pass it as `size=`"):
        stitch([np.int32([3, 0]), 3], data)


@pytest.mark.parametrize(("axis", "mask"), [(None, [[1, 0, 1], [0, 0, 1]]), (1, [0, 2, 1])])
def test_boolean_mask_matches_tensorflow(tf, axis, mask):
    x = normal(2, 3, 2)
    grad = normal(*tf.boolean_mask(x, mask, axis).shape)
    want = tf_value_and_vjp(tf, lambda x: tf.boolean_mask(x, mask, axis), x, grad=grad)
    got = value_and_vjp(lambda x: tfgrads.compat.v1.boolean_mask(x, mask, "m", axis), x, grad=grad)
    assert_close(got, want)


def test_boolean_mask_with_a_traced_mask():
    x = np.float32([[NAN, 2, 3, 4]])

    @jax.jit
    def run(mask):
        y, pullback = jax.vjp(lambda x: tfgrads.boolean_mask(x, mask, -1, size=3), x)
        return y[0], pullback(jnp.ones_like(y))[0][0]

    assert_equal(run(np.bool_([0, 1, 0, 1])), (np.array([2, 4, 0]), np.array([0, 1, 0, 1])))
    assert np.isnan(run(np.ones(4, bool))[0]).all()
    assert tfgrads.boolean_mask(np.zeros((0, 1)), [], size=2).tolist() == [[0], [0]]
    with pytest.raises(TypeError, match=r"boolean_mask: .* Pass it as `size=`"):
        jax.jit(tfgrads.boolean_mask)(x, np.bool_([1]))


def every_op_loss(table, x, indices):
    """`x` and `indices` have a batch axis, and `table` has none."""
    rows = tfgrads.gather_nd(table, indices) * tfgrads.gather_nd(x, indices, batch_dims=1)
    ys = [scatter(tfgrads, kind)(table, indices, rows) for kind in KINDS]
    ys += [tfgrads.scatter_nd(indices, rows, table.shape)]
    ys += [tfgrads.dynamic_stitch([indices[..., 0]], [rows], size=3)]
    return sum(jnp.sin(y).sum() for y in ys)


TABLE, BATCH = normal(3, 2), normal(4, 3, 2)
INDICES = np.random.default_rng(0).integers(0, 3, (4, 2, 1), np.int32)
GRADIENTS = jax.value_and_grad(every_op_loss, (0, 1))


@pytest.mark.slow
def test_explicit_sharding():
    mesh = jax.make_mesh((4,), ("batch",), (AxisType.Explicit,), devices=jax.devices("cpu"))
    want = jax.jit(GRADIENTS)(TABLE, BATCH, INDICES)
    with jax.set_mesh(mesh):
        sharded = jax.device_put((BATCH, INDICES), NamedSharding(mesh, P("batch")))
        assert_close(jax.jit(GRADIENTS)(TABLE, *sharded), want)


@pytest.mark.slow
def test_shard_map_and_vmap_over_indices():
    mesh = jax.make_mesh((4,), ("batch",), (AxisType.Auto,), devices=jax.devices("cpu"))

    @jax.shard_map(mesh=mesh, in_specs=(P(), P("batch"), P("batch")), out_specs=P())
    def sharded(*args):
        return jax.lax.psum(every_op_loss(*args), "batch")

    def mapped(table, x, indices):
        return jax.vmap(every_op_loss, (None, 0, 0))(table, x[:, None], indices[:, None]).sum()

    got, want = (jax.jit(jax.grad(f, (0, 1)))(TABLE, BATCH, INDICES) for f in (sharded, mapped))
    assert_close(got, want)


@pytest.mark.slow
def test_a_symbolic_batch():
    specs = jax.export.symbolic_args_specs((TABLE, BATCH, INDICES), ("...", "b, ...", "b, ..."))
    exported = jax.export.export(jax.jit(GRADIENTS))(*specs)
    assert_close(exported.call(TABLE, BATCH, INDICES), jax.jit(GRADIENTS)(TABLE, BATCH, INDICES))


X = np.ones((2, 2), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: tfgrads.gather_nd(X, [[0, 0, 0]]), r"no longer than the rank of params \(2, 2\)"),
        (lambda: tfgrads.gather_nd(X, [[0.0]]), "indices must have an integer dtype"),
        (lambda: tfgrads.gather_nd(X, 0), "indices must have rank 1 or more"),
        (lambda: tfgrads.gather_nd(X, [[0]], batch_dims=1), "must share batch_dims, 1,"),
        (lambda: tfgrads.gather_nd(X, [0], bad_indices_policy="skip"), "must be one of"),
        (lambda: tfgrads.scatter_nd([[0]], X, [2, 2]), r"updates must have shape \(1, 2\)"),
        (lambda: tfgrads.scatter_nd([[0]], [1], [-2]), "each entry of shape must be at least 0"),
        (lambda: jax.jit(tfgrads.scatter_nd)([[0]], [1], [2]), "shape must be concrete"),
        (lambda: scatter(tfgrads, "add")(X, [[0]], np.int32([[1, 1]])), "the dtype of tensor"),
        (lambda: scatter(tfgrads, "max")([1j], [[0]], [1j]), "floating-point or integer"),
        (lambda: scatter(tfgrads, "sub")([True], [[0]], [True]), "a numeric dtype"),
        (lambda: tfgrads.dynamic_stitch([[0, -1]], [X]), r"indices\[0\] must be in \[0, 1\)"),
        (lambda: tfgrads.dynamic_stitch([[0], [1]], [X]), "as many arrays as indices"),
        (lambda: tfgrads.dynamic_stitch([[0]], [X]), r"data\[0\] must have shape \(1, 2\)"),
        (lambda: tfgrads.boolean_mask(X, [True]), r"mask must have shape \(2,\)"),
        (lambda: tfgrads.boolean_mask(X, [True, True], size=1), "size must be at least 2"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
