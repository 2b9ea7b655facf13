import inspect

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.ops.sparse.support import to_tf, untidy
from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads._tools.sparse_gradients import sparse_embedding as nn
from tfgrads.sparse import SparseTensor

TABLE = normal(6, 2)
IDS = SparseTensor([[0, 0], [0, 2], [2, 0], [3, 1], [3, 2]], [1, 4, 3, 4, 5], (4, 3))
WEIGHTS = np.float32([2, 0.5, 1, -1, 3])
NEGATIVE = SparseTensor(
    [[0, 0, 0], [0, 0, 2], [1, 0, 0], [1, 1, 1], [1, 1, 2]], [1, -1, -2, 4, 5], (2, 2, 3)
)
shards = lambda table: [table[:3], table[3:]]


@pytest.mark.parametrize(
    "name, ids, is_weighted, split, options",
    [
        ("embedding_lookup_sparse", IDS, False, False, {}),
        ("embedding_lookup_sparse_v1", IDS, True, True, {"combiner": "sqrtn", "max_norm": 1.0}),
        ("safe_embedding_lookup_sparse", NEGATIVE, True, False, {"default_id": 2}),
        ("safe_embedding_lookup_sparse_v1", NEGATIVE, True, True, {"combiner": "sum"}),
    ],
)
def test_matches_tensorflow(tf, name, ids, is_weighted, split, options):
    ours = getattr(nn, name)
    theirs = getattr(tf.compat.v1.nn if "_v1" in name else tf.nn, name.removesuffix("_v1"))
    arguments = lambda f: [(p.name, p.default) for p in inspect.signature(f).parameters.values()]
    assert arguments(ours) == arguments(theirs)

    def call(function, ids):
        return lambda table, weights: function(
            shards(table) if split else table,
            ids,
            ids.with_values(weights) if is_weighted else None,
            **options,
        )

    @jax.jit
    def run(ids, weights):
        y, pullback = jax.vjp(call(ours, ids), TABLE, weights)
        return y, pullback(grad)

    grad = normal(*ids.shape[:-1], 2)
    y, (table_grad, weights_grad) = tf_value_and_vjp(
        tf, call(theirs, to_tf(tf, ids)), TABLE, WEIGHTS, grad=grad
    )
    got = run(untidy(ids, 99), untidy(ids.with_values(WEIGHTS)).values)
    assert_close(got, (y, (table_grad, untidy(ids.with_values(weights_grad), 0).values)))


def test_the_gradient_names_only_the_rows_read_and_empty_rows_are_kept():
    ids = untidy(SparseTensor(IDS.indices, IDS.values, (6, 3)), 0)
    look_up = lambda table: nn.embedding_lookup_sparse(table, ids, None, "sum")
    y, (grad,) = jax.jit(lambda table: (look_up(table), tfgrads.gradients(look_up, table)))(TABLE)
    assert y.shape == (6, 2) and not np.asarray(y)[[1, 4, 5]].any()
    assert set(grad.indices.tolist()) == {1, 3, 4, 5}
    assert np.bincount(grad.indices, np.asarray(grad.values)[:, 0]).tolist() == [0, 1, 0, 1, 2, 1]


def test_a_bad_id_raises_or_spoils_only_its_row():
    bad = IDS.with_values([1, 6, 3, 4, 5])
    with pytest.raises(
        ValueError, match=r"^embedding_lookup_sparse: .* \[0, 6\), got 6 at entry 1"
    ):
        nn.embedding_lookup_sparse(TABLE, bad, None)

    @jax.jit
    def run(ids):
        look_up = lambda t, w: nn.embedding_lookup_sparse(t, ids, ids.with_values(w))
        y, pullback = jax.vjp(look_up, TABLE, WEIGHTS)
        return y[0], (y[1:], pullback(jnp.ones_like(y).at[0].set(0)))

    assert np.isnan(run(bad)[0]).all()
    assert_close(run(bad)[1], run(IDS)[1])


@pytest.mark.optimised
@pytest.mark.parametrize("combiner, want", [("sqrtn", 15 / 5), ("mean", 15 / 7)])
def test_weights_of_any_size_combine(combiner, want):
    ids = SparseTensor([[row, k] for row in range(3) for k in range(2)], [0, 1] * 3, (3, 2))
    scales = np.repeat([1e-30, 1, 7e37], 2)
    weights = np.float32(scales * [3, 4, 3, 4, 3, 4])
    combined = lambda table: nn.embedding_lookup_sparse(
        table, ids, ids.with_values(weights), combiner
    )
    y, (grad,) = value_and_vjp(combined, np.float32([[1], [3]]))
    assert_close([y, grad], [np.full((3, 1), want), np.array([[3], [4]]) * want / 5])
