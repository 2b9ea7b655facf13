"""The algorithms that stand in on a GPU or TPU for what JAX lacks there."""

import jax
import numpy as np
import pytest

from tests.support import assert_close, normal
from tfgrads import linalg
from tfgrads._forms import GPU, TPU
from tfgrads._forms.inspection import chosen
from tfgrads._forms.settings import forced

pytestmark = pytest.mark.slow

_TALL, _EYE = normal(6, 2), np.eye(6)
ROOTED = np.float32(
    [normal(6, 6) + 4 * _EYE, _TALL @ _TALL.T, 1e30 * (_EYE + np.eye(6, k=1)), 0 * _EYE]
)


def test_eigenpairs_by_rotations():
    # A cyclic shift stalls the usual shifts.
    matrices = np.float32([*ROOTED, normal(6, 6) * 1e-30, np.roll(_EYE, 1, 0)])
    with forced(TPU):
        e, v = map(np.complex128, jax.jit(jax.vmap(linalg.eig))(matrices))
    assert_close(list(v * e[:, None]), list(matrices @ v))
    assert_close(list(abs(e)), list(np.sort(abs(np.linalg.eigvals(np.float64(matrices))))))
    assert_close(np.linalg.norm(v, axis=1), np.ones(e.shape))


@pytest.mark.optimised
def test_rotations_keep_the_eigenvalues_of_badly_scaled_matrices():
    plain, units = normal(4, 4, dtype=float), 1e-5 ** np.arange(4)
    blocks = np.kron(np.diag([1e10, 1e-10]), np.ones((2, 2)))
    rising = 10.0 ** np.arange(-6, 2, 2)
    matrices = np.float32(
        [
            plain * units / units[:, None],
            np.tril(plain * units / units[:, None]),
            plain * blocks,
            plain * rising[:, None],
            np.eye(4, k=1) * np.array([1, 1e9, 1e3, 1e-12]) + np.eye(4, k=-3),
        ]
    )
    with forced(TPU):
        e, v = map(np.complex128, jax.jit(linalg.eig)(matrices))
    want = np.linalg.eigvals(np.float64(matrices))
    assert (abs(e[:, :, None] - want[:, None]).min(1) < 1e-4 * abs(want)).all()
    residuals = abs(matrices @ v - v * e[:, None]).max(1)
    assert (residuals < 1e-5 * (abs(matrices) @ abs(v)).max(1)).all()


def test_a_gpu_calls_its_library_for_eigenpairs():
    traced = jax.jit(linalg.eig).trace(ROOTED)
    assert chosen(traced.lower(lowering_platforms=("cuda",))) == ["geev"]


def test_newtons_root_gives_way_when_it_does_not_converge():
    with forced(GPU):
        run = jax.jit(jax.vmap(linalg.sqrtm))
        easy, hard = run(np.float32([ROOTED[0]] * 5)), run(np.float32([*ROOTED, -_EYE]))
    roots = np.float64([easy[0], *hard[:-1]])
    assert_close(list(roots @ roots), [ROOTED[0], *ROOTED])
    assert np.isnan(hard[-1]).all()


@pytest.mark.parametrize("under_vmap", [False, True])
@pytest.mark.parametrize("rows, iterates", [(4, True), (5, False)])
def test_newtons_root_sends_no_batch_to_lapack(rows, iterates, under_vmap):
    """Two at once would never end on two cores."""

    def forms(root, *batch):
        traced = jax.jit(root).trace(jax.ShapeDtypeStruct((*batch, rows, rows), np.float32))
        return chosen(traced.lower(lowering_platforms=("cpu",)))

    assert "newton" in forms(linalg.sqrtm)
    assert (
        "newton" in forms(jax.vmap(linalg.sqrtm) if under_vmap else linalg.sqrtm, 999)
    ) == iterates


def test_a_tridiagonal_system_is_pivoted_when_it_must_be():
    def dense(bands):
        return np.diag(bands[0, :-1], 1) + np.diag(bands[1]) + np.diag(bands[2, 1:], -1)

    with forced(TPU):
        run, rhs = jax.jit(linalg.tridiagonal_solve), normal(10, 2)
        for main in (9, 1e-9):
            bands = np.float32([normal(10), np.full(10, main), normal(10, seed=1)])
            assert_close(run(bands, rhs), np.linalg.solve(dense(np.float64(bands)), rhs))
        assert np.isnan(run(np.float32([[1], [0], [0]]) * bands, rhs)).all()


def test_a_perturbed_singular_system_gives_its_null_vector():
    x = jax.jit(lambda a, b: linalg.tridiagonal_solve(a, b, "matrix", perturb_singular=True))(
        np.float32([[1, 2], [2, 4]]), np.float32([1, 1])
    )
    assert_close(x / x[1], np.array([-2.0, 1]))
