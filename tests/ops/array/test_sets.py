"""The array ops whose data decide their length."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, cpu_mesh
from tfgrads import raw_ops
from tfgrads.compat import v1

X = np.float32([2, np.nan, 0, 2, -0.0, np.nan, 5])
PARTS = np.int32([1, 0, 1, 1, 2, 0, 1])


def test_eager_calls_have_tensorflows_lengths(tf):
    def calls(m):
        return [
            m.unique_with_counts(X),
            m.unique([True, False, True]),
            m.unique(X[:0]),
            m.compat.v1.setdiff1d(X, [0, np.nan]),
            m.compat.v1.setdiff1d([1, 2], np.int32([])),
            m.dynamic_partition(X, PARTS, 4),
            m.dynamic_partition(X, 1, 2),
        ]

    assert_close(calls(tfgrads), calls(tf))


def test_traced_calls_are_filled_out_or_cut_to_size():
    @jax.jit
    def calls(x, parts):
        return [
            tfgrads.unique_with_counts(x, size=6),
            tfgrads.unique(x, size=2),
            v1.setdiff1d(x, [2, 0], size=4),
            tfgrads.dynamic_partition(x[::2], parts[::2], 3, size=[1, 3, 2]),
            tfgrads.dynamic_partition(x[::2], parts[::2], 3, size=1),
            tfgrads.dynamic_partition(x[::2], parts[::2], 2, size=3),
        ]

    nan, idx = np.nan, [0, 1, 2, 0, 2, 3, 4]
    want = [
        [[2, nan, 0, nan, 5, 0], idx, [2, 1, 2, 1, 1, 0]],
        [[2, nan], idx],
        [[nan, nan, 5, 0], [1, 5, 6, -1]],
        [[0], [2, 0, 5], [0, 0]],
        [[nan]] * 3,
        [[nan] * 3] * 2,
    ]
    assert_close(calls(X, PARTS), [list(map(np.array, results)) for results in want])


def test_a_gradient_goes_to_the_entry_that_was_taken():
    def loss(x, **size):
        taken = [
            tfgrads.unique(x, **size).y,
            raw_ops.UniqueV2(x[None], [1], **size).y[0],
            raw_ops.UniqueWithCountsV2(x, [], **size).y,
            tfgrads.unique_with_counts(x, **size).y,
            v1.setdiff1d(x, [4], **size).out,
        ]
        return sum(10**i * y.sum() for i, y in enumerate(taken))

    x, want = np.float32([3, 4, 3]), np.float32([11111, 1111, 10000])
    assert_close(jax.jit(jax.grad(lambda x: loss(x, size=3)))(x), want)
    assert_close(jax.grad(lambda x: tfgrads.unique(x).y.sum())(x), np.float32([1, 1, 0]))


def test_inplace_ops_leave_their_input_alone_and_have_gradients():
    def loss(x, v):
        y = raw_ops.InplaceUpdate(x, [1, 1], v) + 10 * raw_ops.InplaceAdd(x, [0, 0], v)
        return (y + 100 * x).sum()

    grads = jax.jit(jax.grad(loss, (0, 1)))(np.ones(2, np.float32), np.ones(2, np.float32))
    assert [grad.tolist() for grad in grads] == [[111, 110], [10, 11]]


def test_each_shard_and_example_has_its_own_entries():
    mesh = cpu_mesh((2,), ("a",), (jax.sharding.AxisType.Auto,))
    distinct = jax.vmap(lambda x: tfgrads.unique(x, size=2).y)
    sharded = jax.shard_map(distinct, mesh=mesh, in_specs=jax.P("a"), out_specs=jax.P("a"))
    x = np.int32([[1, 1, 2], [7, 7, 7], [3, 2, 3], [0, 5, 5]])
    assert jax.jit(sharded)(x).tolist() == [[1, 2], [7, 0], [3, 2], [0, 5]]


def traced(function, *args):
    return lambda: jax.eval_shape(function, *map(jnp.asarray, args))


ERRORS = {
    "Unique: .* of x, which are traced. Pass size=": traced(tfgrads.unique, X),
    "Unique: size must be at least 5": lambda: tfgrads.unique(X, size=4),
    "Unique: x must have rank 1": lambda: tfgrads.unique([[1]]),
    "UniqueV2: axis must be in": lambda: raw_ops.UniqueV2([[1]], [2]),
    "ListDiff: .* of x and y, which": traced(lambda y: v1.setdiff1d(X, y), X),
    "ListDiff: y must have the dtype of x": lambda: v1.setdiff1d(X, PARTS),
    "DynamicPartition: .* Pass size=": traced(lambda p: tfgrads.dynamic_partition(X, p, 3), PARTS),
    "DynamicPartition: partitions must be in": lambda: tfgrads.dynamic_partition(X, PARTS, 2),
    "DynamicPartition: size must be at": lambda: tfgrads.dynamic_partition(X, PARTS, 3, size=3),
    "DynamicPartition: partitions must have shape": lambda: tfgrads.dynamic_partition(X, [0], 1),
    "InplaceAdd: i must be in": lambda: raw_ops.InplaceAdd(X, [-1], [1]),
    "AccumulateNV2: shape must be that": lambda: raw_ops.AccumulateNV2([X], shape=[2]),
}


@pytest.mark.parametrize("message", ERRORS)
def test_errors(message):
    with pytest.raises((ValueError, TypeError), match=message):
        ERRORS[message]()


def test_symbolic_lengths():
    def calls(x, parts):
        return tfgrads.unique(x, size=x.size), tfgrads.dynamic_partition(x, parts, 3, size=x.size)

    shapes = jax.export.symbolic_args_specs((X, PARTS), "n")
    exported = jax.export.export(jax.jit(calls))(*shapes)
    assert [str(y.shape) for y in exported.out_avals] == ["(n,)"] * 5
