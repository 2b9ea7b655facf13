"""Repeated and zero values, singular matrices, and bad arguments."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.ops.linalg.support import assert_true_slopes, with_singular_values
from tests.support import assert_close, normal
from tfgrads import linalg, raw_ops

pytestmark = pytest.mark.optimised

SINGULAR, INDEFINITE = np.float32([[1, 2], [2, 4]]), np.float32([[1, 2], [2, 1]])
EYE = np.eye(2, dtype=np.float32)


def polar_factor(a):
    _, u, v = linalg.svd(a)
    return u @ v.T


def test_gradients_are_true_at_repeated_and_zero_values(x64):
    def eigenspace(a):
        e, v = linalg.eigh(a)
        return e[:2].sum(), v[:, :2] @ v[:, :2].T

    functions = [
        lambda eye, _: (polar_factor(eye), linalg.pinv(eye[:, :2])),
        lambda eye, _: (linalg.sqrtm(eye), linalg.expm(eye), (linalg.eigvals(eye) ** 2).sum()),
        lambda _, low_rank: (eigenspace(low_rank.T @ low_rank), linalg.det(low_rank[:3, :3])),
        lambda _, low_rank: linalg.pinv(low_rank, rcond=1e-3),
    ]
    assert_true_slopes(functions, np.eye(3), with_singular_values(5, 4, [3, 3]))


@pytest.mark.slow
def test_higher_derivatives_are_true_there(x64):
    functions = [
        lambda a: linalg.det(a - 1),
        lambda a: linalg.norm(a, 2, (0, 1)),
        linalg.pinv,
        linalg.expm,
    ]
    assert_true_slopes(functions, np.diag([3.0, 1, 1]), order=2)
    assert_true_slopes([linalg.det], normal(3, 3, dtype=float), order=3)


def test_values_that_float32_splits_still_count_as_equal():
    a = with_singular_values(24, 16, np.repeat([100, 5, 1, 0], 4))
    left, right, direction = normal(24, 24), normal(16, 16), normal(24, 16)

    def loss(u, v):
        return (u[:, 8:] @ u[:, 8:].T * left).sum() + (v[:, 8:] @ v[:, 8:].T * right).sum()

    grad = jax.jit(jax.grad(lambda a: loss(*linalg.svd(a, True)[1:])))(np.float32(a))
    down, up = (np.linalg.svd(a + step * direction) for step in (-1e-6, 1e-6))
    slope = (loss(up.U, up.Vh.T) - loss(down.U, down.Vh.T)) / 2e-6
    np.testing.assert_allclose(np.vdot(grad, direction), slope, rtol=1e-3)


def test_small_distinct_values_keep_their_gradient():
    grad = jax.jit(jax.grad(lambda a: linalg.eigh(a)[1][:2, 0].prod()))
    np.testing.assert_allclose(grad(np.diag(np.float32([1e-9, 2e-9, 1])))[1, 0], -1e9, rtol=1e-5)


def test_pairing_vectors_with_a_repeated_value_loses_a_term_as_in_tensorflow(tf):
    def rebuilt(lib, a):
        e, v = lib.eigh(a)
        return lib.matmul(v * e, v, transpose_b=True)[1, 0]

    with tf.GradientTape() as tape:
        tape.watch(a := tf.constant(EYE))
        y = rebuilt(tf.linalg, a)
    got = jax.jit(jax.grad(lambda a: rebuilt(linalg, a)))(EYE)
    np.testing.assert_array_equal([got, tape.gradient(y, a)], 0)  # The true one is 1 at [1, 0].


FAILURES = {
    "Cholesky": (linalg.cholesky, INDEFINITE),
    "MatrixInverse": (linalg.inv, SINGULAR),
    "Lu": (lambda a: linalg.lu(a)[0], SINGULAR),
    "MatrixSolve": (lambda a: linalg.solve(a, EYE), SINGULAR),
    "MatrixSolveLs": (lambda a: linalg.lstsq(a, EYE), SINGULAR),
    "MatrixTriangularSolve": (lambda a: linalg.triangular_solve(a, EYE), EYE[::-1]),
    "BandedTriangularSolve": (lambda a: linalg.banded_triangular_solve(a, EYE), EYE),
    "TridiagonalSolve": (lambda a: linalg.tridiagonal_solve(a, EYE[None], "matrix"), SINGULAR),
    "MatrixSquareRoot": (linalg.sqrtm, INDEFINITE),
}


@pytest.mark.parametrize(
    "op",
    [
        pytest.param(op, marks=() if op in ("Cholesky", "MatrixSolve") else pytest.mark.slow)
        for op in FAILURES
    ],
)
def test_a_bad_matrix_raises_or_if_traced_spoils_only_itself(op):
    function, bad = FAILURES[op]
    batch = np.stack([np.float32([[3, 1], [1, 2]]), bad])
    with pytest.raises(ValueError, match=rf"^{op}: \w+ must be .* at batch position \[1\]"):
        function(batch)

    @jax.jit
    def run(a, weights):
        y, pullback = jax.vjp(function, a)
        return y, pullback(jnp.broadcast_to(weights[:, None, None], y.shape))[0]

    (y, grad), (_, masked) = run(batch, np.float32([1, 1])), run(batch, np.float32([1, 0]))
    assert np.isfinite([y[0], grad[0]]).all() and np.isnan(y[1]).all() and np.isnan(grad[1]).any()
    np.testing.assert_array_equal(masked, [grad[0], 0 * EYE])
    assert np.isnan(function(batch * np.nan)).all()  # NaN passes through without an error.


def test_a_singular_determinant_and_an_infinite_matrix():
    run = jax.jit(lambda a, b: (linalg.slogdet(a), linalg.svd(b), linalg.eigh(b), linalg.expm(b)))
    determinant, *spoiled = run(SINGULAR, np.float32([[np.inf, 0], [0, 1]]))
    assert_close(determinant, (0.0, -np.inf))
    assert all(np.isnan(y).all() for y in jax.tree.leaves(spoiled))


@pytest.mark.parametrize(
    "call, message",
    [
        (lambda: linalg.det([[1, 2], [3, 4]]), "MatrixDeterminant: input must have a floating"),
        (lambda: linalg.cholesky(EYE[0]), "Cholesky: input must have rank 2 or more"),
        (lambda: linalg.expm(EYE[:1]), "expm: input must hold square matrices"),
        (lambda: linalg.solve(EYE, EYE[:1]), "MatrixSolve: rhs must have 2 rows"),
        (lambda: linalg.solve(EYE, np.float16(EYE)), "MatrixSolve: rhs must have the dtype"),
        (
            lambda: linalg.cholesky_solve(normal(2, 2, 2), normal(3, 2, 2)),
            "cholesky_solve: .*batch",
        ),
        (lambda: linalg.lstsq(EYE, EYE, -1.0), "MatrixSolveLs: l2_regularizer must be at least 0"),
        (lambda: linalg.pinv(EYE, -1.0), "pinv: rcond must be at least 0"),
        (lambda: linalg.svd(EYE, "yes"), "Svd: full_matrices must be True or False"),
        (lambda: linalg.lu_solve(EYE, [0, 0], EYE), "lu_solve: perm must hold permutations"),
        (
            lambda: linalg.tridiagonal_solve(EYE, EYE),
            "tridiagonal_solve: diagonals must have shape",
        ),
        (lambda: raw_ops.Eig(EYE, Tout=np.float32), "Eig: Tout must be one of"),
    ],
)
def test_a_bad_argument_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=f"^{message}"):
        call()
