import pickle

import jax
import numpy as np
import pytest
from jax.experimental.sparse import BCOO

from tests.ops.sparse.support import all_dense, dense, random_tensor, untidy
from tests.support import assert_close
from tfgrads.sparse import SparseTensor

X = random_tensor(3, 4, count=5)


def test_it_is_a_pytree_that_pickles_and_exports():
    paths = [jax.tree_util.keystr(path) for path, _ in jax.tree.leaves_with_path(X)]
    assert paths == [".indices", ".values"]
    exported = jax.export.deserialize(jax.export.export(jax.jit(lambda x: x))(X).serialize())
    for restored in (pickle.loads(pickle.dumps(X)), exported.call(X)):
        assert restored.get_shape() == restored.dense_shape == (3, 4)
        assert_close(restored, X)


def test_operators():
    counts, row = X.with_values(np.arange(5, dtype=np.int32)), np.float32([1, 2, 3, 4])
    got = jax.jit(lambda x, counts: [-x, row * x, x / 2, counts / 2])(X, counts)
    table = dense(X)
    assert_close(all_dense(got), [-table, row * table, table / 2, dense(counts) / 2])


def test_to_bcoo_and_back_under_jit_and_grad():
    x = untidy(X)

    @jax.jit
    def run(x):
        squares = lambda values: (x.with_values(values).to_bcoo().todense() ** 2).sum()
        return (
            x.to_bcoo().todense(),
            SparseTensor.from_bcoo(x.to_bcoo()),
            jax.grad(squares)(x.values),
        )

    assert_close(all_dense(run(x)), (dense(X), dense(X), 2 * np.nan_to_num(x.values)))
    assert np.isnan(run(SparseTensor.tree_unflatten(x.shape, (x.indices - 9, x.values)))[0]).any()


def test_from_bcoo_takes_any_layout_and_padding():
    table = dense(X)
    layouts = [
        {"n_batch": 1, "nse": 4},
        {"n_dense": 1, "nse": 4},
        {"index_dtype": np.uint8, "nse": 7},
    ]
    run = jax.jit(lambda t: [SparseTensor.from_bcoo(BCOO.fromdense(t, **o)) for o in layouts])
    assert_close(all_dense(run(table)), [table] * 3)


def test_indices_follow_x64(x64):
    x = SparseTensor([[2**40]], [1.0], [2**41])
    assert x.indices.dtype == np.int64 and x.indices[0, 0] == 2**40


def test_no_entries():
    assert SparseTensor([], [], (2, 3)).indices.shape == (0, 2)


@pytest.mark.parametrize(
    "args, message",
    [
        (([[0, 2]], [1.0], (2, 2)), r"indices must be inside the shape \(2, 2\), got \[0, 2\]"),
        (([[-1, 0]], [1.0], (2, 2)), "indices must be inside"),
        (([[0.0, 1.0]], [1.0], (2, 2)), "indices must have an integer dtype"),
        (([[0]], [1.0], (2, 2)), "indices must have shape"),
        (([[0, 0]], [1.0, 2.0], (2, 2)), "values must have shape"),
        (([[0]], [1.0], (2**31,)), "each size in dense_shape must fit in int32"),
        (([[0]], [1.0], (-1,)), "each entry of dense_shape must be at least 0"),
    ],
)
def test_bad_parts(args, message):
    with pytest.raises((TypeError, ValueError), match=f"^SparseTensor: {message}"):
        SparseTensor(*args)
