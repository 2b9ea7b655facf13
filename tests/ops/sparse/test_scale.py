"""Cost follows the entries, and no position has to fit in an integer."""

import itertools

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.compiling import compiled_when_warm
from tests.ops.sparse.support import dense, random_tensor, untidy
from tests.support import assert_close, normal
from tfgrads import sparse
from tfgrads._ops.sparse import products
from tfgrads.sparse import SparseTensor

MOST = 2**31 - 1


def product_and_gradients(a, b, grad, **options):
    multiply = lambda values, b: sparse.sparse_dense_matmul(a.with_values(values), b, **options)
    y, pullback = jax.vjp(multiply, a.values, b)
    return y, *pullback(grad)


@pytest.mark.slow
def test_a_million_by_a_million_with_ten_million_entries():
    n, count, rng = 10**6, 10**7, np.random.default_rng(0)
    indices, values = rng.integers(n, size=(count, 2), dtype=np.int32), normal(count)
    b, grad = normal(n, 1), normal(n, 1, seed=1)
    got = jax.jit(product_and_gradients)(SparseTensor(indices, values, (n, n)), b, grad)
    i, j = indices.T
    at_rows, at_columns = grad[i, 0], b[j, 0]
    y, b_grad = np.bincount(i, values * at_columns, n), np.bincount(j, values * at_rows, n)
    assert_close(got, (y[:, None], at_rows * at_columns, b_grad[:, None]))


@pytest.mark.optimised
def test_a_product_holds_no_row_for_every_entry():
    n, count, width = 10**5, 10**7, 64
    spec = lambda *shape, dtype=np.float32: jax.ShapeDtypeStruct(shape, dtype)
    a = SparseTensor.tree_unflatten((n, n), (spec(count, 2, dtype=np.int32), spec(count)))
    compiled = jax.jit(product_and_gradients).lower(a, spec(n, width), spec(n, width)).compile()
    assert compiled.memory_analysis().temp_size_in_bytes < 4 * count * width / 4


def test_complex_products_in_blocks(monkeypatch):
    monkeypatch.setattr(products, "_LEAST_BLOCK", 1)
    a = untidy(random_tensor(6, 6, count=27, dtype=np.complex64))
    b, grad = (normal(6, 6, seed=s) + 1j * normal(6, 6, seed=s + 1) for s in (0, 2))
    adjoint = lambda flag, x: jnp.conj(x).T if flag else x

    def both(a, table, left, right):
        y, pullback = jax.vjp(lambda a, b: adjoint(left, a) @ adjoint(right, b), table, b)
        table_grad, b_grad = pullback(grad)
        want = y, jnp.pad(table_grad, (0, 1))[tuple(a.indices.T)], b_grad
        return product_and_gradients(a, b, grad, adjoint_a=left, adjoint_b=right), want

    def run(a, table):
        flipped = sparse.sparse_dense_matmul(b, a, adjoint_b=True), b @ adjoint(True, table)
        return [flipped, *(both(a, table, *flags) for flags in itertools.permutations([0, 1]))]

    assert "scan" in str(jax.make_jaxpr(run)(a, dense(a)))
    for got, want in jax.jit(run)(a, dense(a)):
        assert_close(got, want)


def test_sampled_addmm(tf):
    indices = np.int32([[[0, 1], [2, 3]], [[1, 1], [0, 0]]])
    args = indices, normal(2, 2), (3, 4), normal(2, 3, 5), normal(2, 5, 4), 0.5, 2.0
    assert_close(sparse.sampled_addmm(*args)[:2], tf.sparse.sampled_addmm(*args)[:2])


@pytest.mark.optimised
def test_reshape_is_exact_beyond_any_integer():
    old, new = (MOST, 10**9, 999_983), (10**4, 999_983, 10**5, MOST)
    rows = [[n - 1 for n in old], [0, 0, 0], *np.random.default_rng(0).integers(old, size=(9, 3))]

    def moved(row):
        position, digits = (int(row[0]) * old[1] + int(row[1])) * old[2] + int(row[2]), []
        for size in reversed(new):
            position, digit = divmod(position, size)
            digits.insert(0, digit)
        return digits

    x = SparseTensor(np.array([*rows, old]), np.ones(12, np.float32), old)
    got = jax.jit(lambda x: sparse.reshape(x, (*new[:3], -1)))(x)
    assert got.indices.tolist() == [*map(moved, rows), list(new)]


def test_the_largest_shape_needs_no_dense_array():
    last = MOST - 1
    x = SparseTensor([[last, 0], [0, last], [last, last]], [1.0, 2.0, 1.0], (MOST, MOST))

    @jax.jit
    def run(x):
        total = sparse.add(x, sparse.transpose(x), num_entries=3)
        rows = sparse.reduce_sum(x, 1, output_is_sparse=True)
        return total.indices, total.values, sparse.softmax(x).values, rows.values

    indices, *values = run(x)
    assert indices.tolist() == [[0, last], [last, 0], [last, last]]
    assert_close(values, [*np.float32([[3, 3, 2], [0.5, 1, 0.5], [2, 2, 0]])])
    with pytest.raises(ValueError, match="the joined shape must fit in int32 without JAX's x64"):
        sparse.concat(0, [x, x])


@pytest.mark.parametrize("is_sampled", [False, True])
def test_a_warm_eager_gradient_of_a_product_in_blocks_compiles_nothing(is_sampled):
    indices = np.random.default_rng(0).integers(0, 8, (20_000, 2))
    a = sparse.SparseTensor(indices, np.ones(len(indices), np.float32), (8, 8))

    def total(b):
        if is_sampled:
            return sparse.sampled_addmm(a.indices, a.values, a.dense_shape, b, b.T)[1].sum()
        return sparse.sparse_dense_matmul(a, b).sum()

    assert compiled_when_warm(lambda: jax.grad(total)(normal(8, 256))) == []
