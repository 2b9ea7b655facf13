"""The functions of `sparse`: against TensorFlow, and on traced, unordered and padded entries."""

import functools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.ops.sparse.support import all_dense, assert_same, dense, random_tensor, to_tf, untidy
from tests.support import arrays_of, assert_close, cpu_mesh, normal
from tfgrads import raw_ops, sparse
from tfgrads._ops.sparse.conversions import sparse_to_dense
from tfgrads.sparse import SparseTensor

A, B = random_tensor(5, 4, count=7), random_tensor(5, 4, count=7, seed=1)
MATRIX = normal(5, 4)


def arithmetic(sparse, a, b):
    return {
        "add": sparse.add(a, b),
        "add dense": [sparse.add(a, MATRIX), sparse.add(MATRIX, b)],
        "extremes": [sparse.maximum(a, b), sparse.minimum(a, b)],
        "scaled": [a * MATRIX[0], a / MATRIX[:, :1]],
        "softmax": sparse.softmax(a),
        "products": [
            sparse.sparse_dense_matmul(a, MATRIX, adjoint_b=True),
            sparse.sparse_dense_matmul(MATRIX, b, adjoint_a=True),
        ],
        "sums": [sparse.reduce_sum(a), sparse.reduce_sum(a, -1, True, output_is_sparse=True)],
        "maxima": [sparse.reduce_max(a, 1), sparse.reduce_max(a, [0], output_is_sparse=True)],
        "to_dense": sparse.to_dense(a, 2.0),
    }


def layout(sparse, a, b):
    return {
        "concat": sparse.concat(0, [a, sparse.transpose(b)], expand_nonconcat_dims=True),
        "reshaped": sparse.reshape(sparse.expand_dims(a, 1), [2, -1, 2]),
        "slice": sparse.slice(a, [1, 1], [3, 9]),
        "split": sparse.split(a, 2, 0),
        "filled": sparse.fill_empty_rows(sparse.reset_shape(a, [7, 4]), 3.0),
    }


GROUPS = pytest.mark.parametrize("group", [arithmetic, layout])


@functools.cache
def with_constant_indices(group):
    def run(a, b):
        return group(sparse, A.with_values(a), B.with_values(b))

    return jax.jit(run)(A.values, B.values)


@GROUPS
def test_constant_indices_give_tensorflows_entries_under_jit(group, tf):
    assert_same(tf, with_constant_indices(group), group(tf.sparse, to_tf(tf, A), to_tf(tf, B)))


@functools.cache
def traced(group):
    return jax.jit(functools.partial(group, sparse))


@GROUPS
def test_order_and_padding_of_traced_entries_do_not_matter(group):
    got = traced(group)(untidy(A), untidy(B))
    assert_close(all_dense(got), all_dense(with_constant_indices(group)))


@pytest.mark.parametrize("index", [(-1, 0), (0, 4), (5, 0)])
@GROUPS
def test_a_bad_traced_index_gives_nan(group, index):
    def spoil(x):
        indices = np.array(x.indices)
        indices[1] = index
        return jax.tree.unflatten(jax.tree.structure(x), [jnp.asarray(indices), x.values])

    results = traced(group)(spoil(untidy(A, 0)), spoil(untidy(B, 0)))
    if reshaped := results.pop("reshaped", None):  # It has only indices to say so with.
        assert (reshaped.indices[1] == -1).all()
    assert all(np.isnan(y).any() for y in arrays_of(results) if y.dtype.kind == "f")


def dense_twins(a, b):
    in_a = dense(A) != 0
    largest = lambda axis: jnp.where(in_a.any(axis), jnp.where(in_a, a, -9).max(axis), 0)
    return [
        jnp.concatenate([a, b], 1),
        *jnp.split(a, [3]),
        a.sum(1),
        largest(0),
        largest(1),
        jnp.where(in_a, jax.nn.softmax(jnp.where(in_a, a, -99)), 0),
        jnp.maximum(a, b),
        a / MATRIX,
        a.T @ b,
    ]


def sparse_twins(a, b):
    results = [
        sparse.concat(1, [a, b]),
        *sparse.split(a, 2, 0),
        sparse.reduce_sum(a, 1, output_is_sparse=True),
        sparse.reduce_max(a, 0, output_is_sparse=True),
        sparse.reduce_max(a, 1),
        sparse.softmax(a),
        sparse.maximum(a, b),
        a / MATRIX,
        sparse.sparse_dense_matmul(a, sparse.to_dense(b), adjoint_a=True),
    ]
    return [sparse.to_dense(y) if isinstance(y, SparseTensor) else y for y in results]


@pytest.mark.slow
def test_gradients_are_the_dense_ops_and_padding_gets_none():
    loss = lambda ys: sum(jnp.sin(y + i).sum() for i, y in enumerate(ys))
    a, b = untidy(A), untidy(B)
    got = jax.jit(jax.grad(lambda *x: loss(sparse_twins(*x)), (0, 1), allow_int=True))(a, b)
    want = jax.jit(jax.grad(lambda *x: loss(dense_twins(*x)), (0, 1)))(dense(A), dense(B))
    for x, grad, table in zip((a, b), got, want):
        assert_close(grad.values, np.pad(table, (0, 1))[tuple(np.asarray(x.indices).T)])


def test_functions_whose_size_follows_concrete_values(tf):
    def run(sparse, v1, a, ids):
        return [
            sparse.from_dense(dense(A)),
            sparse.retain(a, np.asarray(A.values) > 0),
            sparse.reset_shape(sparse.eye(2, 3)),
            sparse.add(a, sparse.map_values(lambda x, y: x * y, a, y=-0.5), 0.3),
            sparse.to_indicator(ids, 6),
            v1.merge(ids, a, 6),
            v1.reduce_sum(a, reduction_axes=0, keep_dims=True),
            v1.split(sp_input=a, num_split=2, axis=0),
            v1.concat(None, [a, a], concat_dim=1),
            v1.add(a, a, thresh=1.0),
        ]

    ids = A.with_values(np.int32([5, 0, 3, 1, 2, 4, 0]))
    want = run(tf.sparse, tf.compat.v1.sparse, to_tf(tf, A), to_tf(tf, ids))
    assert 0 < len(want[3].values) < len(A.values)
    assert_same(tf, run(sparse, tfgrads.compat.v1.sparse, A, ids), want)


def test_num_entries_fixes_the_length_or_gives_nan():
    @jax.jit
    def run(a, table):
        total = jax.lax.fori_loop(0, 2, lambda _, x: sparse.add(x, a, num_entries=7), a)
        kept = sparse.retain(a, a.values > 0, num_entries=9)
        too_short = [sparse.from_dense(table, num_entries=6), sparse.add(a, a, num_entries=6)]
        return [total, kept, sparse.from_dense(table, num_entries=9)], too_short

    table = dense(A)
    fitting, too_short = run(A, table)
    assert [len(x.values) for x in fitting] == [7, 9, 9]
    assert_close(all_dense(fitting), [3 * table, np.maximum(table, 0), table])
    assert all(np.isnan(x.values).all() for x in too_short)


def test_duplicates():
    x = SparseTensor([[1, 0], [0, 1], [1, 0]], [1.0, 5.0, 2.0], (2, 2))

    @jax.jit
    def run(x):
        tables = sparse.to_dense(x, 9.0), sparse.to_dense(x, validate_indices=False)
        moved = raw_ops.SparseSliceGrad(x.values, x.indices, [0, 0], x.indices)
        return *tables, moved, sparse.maximum(x, -x).values[:2], sparse.reduce_max(x, 1)

    want = [[9, 5], [3, 9]], [[0, 5], [2, 0]], [1, 5, 2], [5, 3], [5, 2]
    assert_close(run(x), tuple(map(np.float32, want)))


def test_edges_of_values():
    row = lambda *values: SparseTensor([[0, 0], [0, 1]], values, (1, 2))

    def slope(f, x):
        return jax.grad(lambda v: f(x.with_values(v)))(x.values)

    @jax.jit
    def run():
        return (
            slope(lambda x: sparse.softmax(x).values[0], row(40.0, 0.0)),
            slope(sparse.reduce_max, row(jnp.inf, jnp.inf)),
            sparse.reduce_max(row(-3, -2)),
            sparse.add(row(np.nan, 1.0), row(1.0, -1.0)).values,
            tfgrads.compat.v1.sparse.reduce_sum(sparse.eye(300, dtype=jnp.bfloat16)),
            sparse_to_dense([2, 0], [3], 7, -1),
            sparse.to_dense(sparse.slice(row(True, True), [0, 1], [1, 1])),
            sparse.reduce_max(row(1.0, np.nan)),
        )

    want = [4.248354e-18, -4.248354e-18], [0.5, 0.5], -2, [np.nan, 0], 300, [7, -1, 7]
    want += [[True]], np.nan
    assert_close(run(), tuple(map(np.float32, want)))


@pytest.mark.slow
def test_a_graph_with_constant_indices_imports(tf):
    @tf.function
    def model(values):
        corner = tf.sparse.slice(to_tf(tf, A).with_values(values), [0, 0], [4, 4])
        total = tf.sparse.add(tf.sparse.transpose(corner), tf.sparse.eye(4))
        return tf.sparse.sparse_dense_matmul(total, MATRIX, adjoint_b=True), total.values

    values = np.asarray(A.values)
    apply, variables = tfgrads.from_tf(model, values)
    assert_close(jax.jit(apply)(variables, values)[0], model(values))


def test_mask_drops_rows_or_zeroes_traced_ones():
    slices = tfgrads.IndexedSlices(np.float32([[1], [2], [3]]), [4, 1, 2], (5, 1))
    assert_close(sparse.mask(slices, [1, 3]), [np.float32([[1], [3]]), np.int32([4, 2])])
    padded = jax.jit(sparse.mask)(slices, np.int32([1, 3]))
    assert_close(
        (padded.values, padded.indices), (np.float32([[1], [0], [3]]), np.int32([4, -1, 2]))
    )


def test_a_segment_gradient_has_spare_rows_for_traced_indices():
    run = jax.jit(lambda i: raw_ops.SparseSegmentSumGradV2([1.0, 2.0], i, [0, 1, 1], 9, size=3))
    assert_close(run(np.int32([7, 2, 7])), [np.float32([2, 3, 0]), np.int32([2, 7, 0])])
    assert np.isnan(run(np.int32([7, 9, 7])).output).all()


def layer(a, b):
    weights = sparse.softmax(sparse.add(a, a * 2.0))
    return jnp.sin(sparse.sparse_dense_matmul(weights, b)).sum()


@pytest.mark.slow
def test_sharded_mapped_and_exported_tensors():
    step = jax.value_and_grad(layer, 1)
    tensors, b = [random_tensor(5, 4, count=8, seed=seed) for seed in (0, 1)], normal(4, 2)
    want = [jax.jit(step)(x, b) for x in tensors]
    batch = jax.tree.map(lambda *leaves: jnp.stack(leaves), *tensors)
    total = jax.tree.map(np.add, *want)

    mesh = cpu_mesh((2,), ("x",), (jax.sharding.AxisType.Explicit,))
    with jax.set_mesh(mesh):
        assert_close(jax.jit(step)(jax.device_put(tensors[0], jax.P("x")), b), want[0])
        each = lambda batch, b: jax.vmap(layer, (0, None))(batch, b)
        mapped = jax.shard_map(each, in_specs=(jax.P("x"), jax.P()), out_specs=jax.P("x"))
        summed = jax.value_and_grad(lambda *args: mapped(*args).sum(), 1)
        assert_close(jax.jit(summed)(jax.device_put(batch, jax.P("x")), b), total)

    def of_parts(indices, values, b):
        return step(SparseTensor(indices, values, (b.shape[0] + 1, b.shape[0])), b)

    parts = (tensors[0].indices, tensors[0].values, b)
    specs = jax.export.symbolic_args_specs(parts, ("n, 2", "n", "m, 2"))
    assert_close(jax.export.export(jax.jit(of_parts))(*specs).call(*parts), want[0])


def test_strict_modes_are_no_obstacle():
    def run(a, ids):
        kept = sparse.retain(a, a.values > 0, num_entries=3)
        made = sparse.from_dense(sparse.to_dense(a), num_entries=3)
        return layout(sparse, a, a), kept, made, sparse.to_indicator(ids, 6), a.to_bcoo()

    inputs = A, A.with_values(np.zeros(7, np.int8))
    with jax.numpy_dtype_promotion("strict"), jax.numpy_rank_promotion("raise"):
        assert jax.eval_shape(run, *inputs)[3].shape == (5, 6)


def under_jit(f):
    return lambda: jax.eval_shape(f, A)


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: sparse.add(MATRIX, MATRIX), "add: a or b must be a SparseTensor"),
        (lambda: sparse.add(A, sparse.eye(4)), "SparseAdd: a and b must have the same shape"),
        (lambda: sparse.add(A, MATRIX[0]), "SparseTensorDenseAdd: b must have shape"),
        (lambda: sparse.add(A, B, num_entries=2), "SparseAdd: num_entries must be at least"),
        (lambda: sparse.sparse_dense_matmul(A, B), "exactly one of sp_a and b"),
        (lambda: sparse.sparse_dense_matmul(A, MATRIX), "inner sizes agree"),
        (lambda: A * np.ones((2, 5, 4), np.float32), "dense must broadcast"),
        (lambda: sparse.reduce_sum(A, 2), "reduction_axes must be in"),
        (lambda: sparse.reduce_sum(A, output_is_sparse=True), "a sparse result needs an axis"),
        (lambda: sparse.reshape(A, [3, -1]), "SparseReshape: new_shape must have the 20 elements"),
        (lambda: sparse.transpose(A, [0, 0]), "transpose: perm must not name an axis twice"),
        (lambda: sparse.concat(0, [A, sparse.eye(3)]), "shapes must agree except along axis 0"),
        (lambda: sparse.split(A, 6, 0), "split: num_split must be at most"),
        (lambda: sparse.slice(A, [-1, 0], [1, 1]), "SparseSlice: each entry of start"),
        (lambda: sparse.reset_shape(A, [4, 4]), r"new_shape must be \(5, 4\) or larger"),
        (lambda: sparse.retain(A, [True]), "retain: to_retain must have shape"),
        (lambda: sparse.map_values(jnp.add, A, B), "the first tensor's shape and indices"),
        (lambda: sparse.to_indicator(A.with_values(np.arange(7)), 6), r"must be in \[0, 6\)"),
        (lambda: raw_ops.SparseToDense([3], [3], 1, 0), r"sparse_indices must be in \[0, 3\)"),
        (lambda: tfgrads.compat.v1.sparse.split(A, 2, 0), "must be given by name"),
        (under_jit(sparse.reset_shape), "Pass new_shape"),
        (under_jit(lambda x: sparse.from_dense(x.values)), "from_dense: .* Pass num_entries="),
        (
            under_jit(lambda x: raw_ops.SparseSlice(x.indices, x.values, x.shape, [0, 0], [1, 1])),
            "SparseSlice: .* Pass num_entries=",
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()
