"""The CPU's forms of products and solvers."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.ops.cpu_forms.support import RNG, both_ways, needs_kernels, with_gradient
from tests.support import assert_close, normal
from tfgrads import linalg
from tfgrads._forms.inspection import chosen

pytestmark = needs_kernels


@pytest.mark.parametrize("dtype", [np.float32, jnp.bfloat16])
def test_many_small_products_and_their_derivatives(dtype):
    a, b = normal(2, 40, 4, 3).astype(dtype), normal(2, 40, 5, 3).astype(dtype)
    f = with_gradient(lambda a, b: tfgrads.matmul(a, b, transpose_b=True))
    assert_close(*both_ways(f, a, b), 1e-6 if dtype == np.float32 else 1e-2)


SOLVERS = {
    "solve": lambda a: linalg.solve(a, a[..., :2] + 1, adjoint=True),
    "inv": linalg.inv,
    "det": linalg.det,
    "lu": lambda a: linalg.lu(a)[0],
    "triangular_solve": lambda a: linalg.triangular_solve(a, a[..., :2], lower=False),
    "cholesky": lambda a: linalg.cholesky(a @ a.mT - 1),
}


@pytest.mark.parametrize("size", [3, pytest.param(4, marks=pytest.mark.slow)])
@pytest.mark.parametrize("name", SOLVERS)
def test_small_matrices_side_by_side(name, size):
    """Each needs its own pivots, and those that fail spoil no other."""
    a = 4 * np.stack([RNG(i).permutation(np.eye(size, dtype=np.float32)) for i in range(64)])
    a += 1 + normal(64, size, size) / 8
    a[0], a[1, :, 0], a[2, 0, 1] = 0, 0, np.nan
    assert_close(*both_ways(with_gradient(SOLVERS[name]), a), 1e-4)


def test_a_batch_of_solves_waits_for_the_forward_pass():
    """Two batches in LAPACK at once would leave a pool of two threads with none to run them."""
    a = normal(2, 9, 9)
    for solve in (linalg.solve, linalg.triangular_solve):
        gradient = jax.grad(lambda a, solve=solve: solve(a, a).sum())
        assert "waiting" in chosen(jax.jit(gradient).lower(a))


@pytest.mark.parametrize("bands", [1, 4])
def test_a_narrow_band_is_solved_row_by_row(bands):
    matrix = normal(3, 1, bands, 90) / 4
    matrix[..., 0, :] += 2
    assert_close(
        *both_ways(with_gradient(linalg.banded_triangular_solve), matrix, normal(2, 90, 3))
    )
