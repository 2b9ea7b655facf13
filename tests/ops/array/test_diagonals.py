import hypothesis
import hypothesis.strategies as st
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from jax.sharding import AxisType, NamedSharding, PartitionSpec as P

import tfgrads
from tests.support import assert_close, normal, tf_value_and_vjp, value_and_vjp
from tfgrads import linalg, raw_ops

ALIGNMENTS = ("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")


@pytest.mark.slow
@hypothesis.settings(max_examples=15)
@hypothesis.given(st.data())
def test_random_bands_match_tensorflow(tf, data):
    rows, columns = data.draw(st.integers(1, 5)), data.draw(st.integers(1, 5))
    k = sorted(data.draw(st.lists(st.integers(1 - rows, columns - 1), min_size=1, max_size=2)))
    band = {"k": k, "align": data.draw(st.sampled_from(ALIGNMENTS))}
    x = normal(*data.draw(st.sampled_from([(), (2,)])), rows, columns)
    packed = normal(*tf.linalg.diag_part(x, **band).shape, seed=1)

    def f(linalg):
        def call(x, packed):
            packed = packed * linalg.diag_part(x, padding_value=2, **band)
            made = linalg.diag(packed, num_rows=rows, num_cols=columns, padding_value=3, **band)
            return made + linalg.set_diag(x, 2 * packed, **band)

        return call

    grad = normal(*x.shape, seed=2)
    want = tf_value_and_vjp(tf, f(tf.linalg), x, packed, grad=grad)
    assert_close(value_and_vjp(f(linalg), x, packed, grad=grad), want)


@pytest.mark.parametrize("dtype", [np.int32, np.complex64, np.bool_])
def test_dtypes_and_inferred_sizes_match_tensorflow(tf, dtype):
    x = (np.arange(12).reshape(3, 4) % 5 * (1 - 2j if dtype == np.complex64 else 1)).astype(dtype)

    def calls(linalg):
        results = [
            linalg.diag(x, k=2),
            linalg.diag(x, k=(-3, -1)),
            linalg.diag(x, k=1, num_cols=7),
            linalg.diag(x, k=-1, num_rows=6, padding_value=1),
            linalg.diag(x[:, :0], k=1),
            linalg.diag_part(x, k=(-2, 1)),
            linalg.diag_part(x[:0], k=(0, 1)),
            linalg.set_diag(x, x[0, :2], k=-1),
            linalg.band_part(x, -1, 1),
        ]
        if dtype != np.bool_:
            results += [linalg.tensor_diag(x), linalg.tensor_diag_part(x[:, :3])]
        return results

    for got, want in zip(jax.jit(lambda: calls(linalg))(), calls(tf.linalg), strict=True):
        np.testing.assert_array_equal(got, want.numpy(), strict=True)


def test_complex_gradient_matches_tensorflow(tf):
    x, grad = (normal(3, 3, seed=s) + 1j * normal(3, 3, seed=s + 2) for s in (0, 1))

    def f(linalg):
        return lambda x: linalg.set_diag(linalg.band_part(x, 0, 1), 1j * linalg.diag_part(x))

    _, (got,) = value_and_vjp(f(linalg), x, grad=grad.conj())
    assert_close(got.conj(), tf_value_and_vjp(tf, f(tf.linalg), x, grad=grad)[1])


def test_version_2_keeps_its_alignment_in_the_gradient(tf):
    def f(ops):
        return lambda x: ops.MatrixDiagPartV2(input=x, k=(-1, 1), padding_value=0.0)

    x, grad = normal(2, 2), np.float32([[1, 2], [3, 4], [5, 6]])
    y, (got,) = value_and_vjp(f(raw_ops), x, grad=grad)
    want, (misaligned,) = tf_value_and_vjp(tf, f(tf.raw_ops), x, grad=grad)
    assert_close(y, want)
    assert (got.tolist(), misaligned.tolist()) == ([[3, 1], [5, 4]], [[3, 2], [5, 4]])


def test_the_padding_gets_its_gradient():
    def f(x, inner, outer):
        matrix = linalg.diag(x, padding_value=inner)
        return linalg.diag_part(matrix, k=(-1, 1), padding_value=outer)

    _, (_, inner, outer) = value_and_vjp(f, normal(3), np.float32(1), np.float32(2))
    assert (inner, outer) == (4, 2)


def test_diagonals_outside_the_matrix_get_no_gradient():
    y, (grad,) = value_and_vjp(lambda x: linalg.diag(x, k=(0, 2)), np.ones((3, 2), np.float32))
    assert (y.tolist(), grad.tolist()) == ([[1, 1], [0, 1]], [[0, 0], [0, 1], [1, 1]])


def test_nan_stays_where_it_is():
    x = np.float32([[1, np.nan], [np.inf, 2]])
    kept = jax.jit(lambda x: [linalg.band_part(x, 0, 0), linalg.diag(linalg.diag_part(x))])(x)
    assert [y.tolist() for y in kept] == [[[1, 0], [0, 2]]] * 2


def test_band_counts_may_be_traced_and_larger_than_the_matrix():
    x = normal(2, 2)
    assert_close(jax.jit(linalg.band_part)(x, 3, 0), np.tril(x))


def loss(x):
    band = linalg.diag_part(x, k=(-1, 1))
    x = linalg.set_diag(linalg.band_part(x, 1, 0), jnp.sin(band), k=(-1, 1))
    x = x + linalg.diag(band, k=(-1, 1)) * linalg.diag(linalg.diag_part(x))
    return jnp.sin(tfgrads.debugging.check_numerics(x, "x")).sum()


@pytest.mark.slow
def test_sharded_and_symbolic_batches():
    x, gradient = normal(4, 3, 3), jax.jit(jax.grad(loss))
    want = gradient(x)
    exported = jax.export.export(gradient)(*jax.export.symbolic_args_specs((x,), "b, ..."))
    assert_close(exported.call(x), want)
    mesh = jax.make_mesh((4,), ("batch",), (AxisType.Explicit,), devices=jax.devices("cpu"))
    with jax.set_mesh(mesh):
        sharded = jax.device_put(x, NamedSharding(mesh, P("batch")))
        assert_close(gradient(sharded), want)
        assert_close(jax.jit(jax.shard_map(gradient, out_specs=P("batch")))(sharded), want)


X = np.ones((2, 3), np.float32)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: linalg.diag(1.0), "diagonal must have rank 1 or more"),
        (lambda: linalg.diag(X, k=(1, 0)), "k must be one diagonal, or a lowest and a highest"),
        (lambda: linalg.diag(X, k=0.5), "k must be an integer"),
        (lambda: linalg.diag(X, k=(0, 2)), r"diagonal must have shape \(3, 3\)"),
        (lambda: linalg.diag(X, num_rows=2), "num_rows must be at least 3"),
        (lambda: linalg.diag(X, num_rows=4, num_cols=4), "num_rows must be 3 or num_cols 3"),
        (lambda: linalg.diag(X, align="LEFT"), "align must be one of"),
        (lambda: linalg.diag(X, padding_value=X), "padding_value must have rank 0"),
        (lambda: linalg.diag_part(X, k=3), r"k must be in \(-2, 3\)"),
        (lambda: jax.jit(lambda k: linalg.diag_part(X, k=k))(0), "k must be concrete"),
        (lambda: linalg.set_diag(X, X[0]), r"diagonal must have shape \(2,\)"),
        (lambda: linalg.band_part(X, 0.5, 1), "num_lower must have an integer dtype"),
        (lambda: linalg.band_part(X[0], 0, 1), "input must have rank 2 or more"),
        (lambda: linalg.tensor_diag_part(X), "two equal halves"),
    ],
)
def test_errors(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()
