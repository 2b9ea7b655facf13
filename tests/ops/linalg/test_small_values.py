"""Values that are small, close or slow but real are kept, whatever the size of the matrix."""

import itertools
import math

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.ops.linalg.support import with_singular_values
from tests.support import assert_close, normal
from tfgrads import linalg

pytestmark = pytest.mark.optimised


def rotation(size):
    return np.linalg.qr(normal(size, size, dtype=float))[0]


def test_a_long_matrix_keeps_its_rank_and_gains_none():
    rows = 200_000
    ones, is_odd = np.ones(rows), np.arange(rows) % 2
    years = np.stack([ones, np.linspace(2000, 2020, rows), is_odd], 1)
    dummies = np.stack([ones, is_odd, 1 - is_odd], 1)
    a = np.float32([years, with_singular_values(rows, 3, [1, 0.5, 2e-5]), 0.1 * dummies])
    b = np.float32(a @ np.array([[3], [1e-3], [-1]]))

    @jax.jit
    def run(a, b):
        return (
            linalg.matrix_rank(a),
            linalg.pinv(a),
            linalg.lstsq(a, b, fast=False),
            linalg.lstsq(a, b),
        )

    ranks, inverses, by_svd, by_qr = run(a, b)
    want = np.linalg.pinv(np.float64(a), 1e-10)
    assert ranks.tolist() == [3, 3, 2]
    assert_close([*inverses, *by_svd, *by_qr[:2]], [*want, *(want @ b), *(want @ b)[:2]], 5e-3)
    assert np.isnan(by_qr[2]).all()


def test_many_columns_keep_their_rank_and_gain_none():
    samples = normal(2000, 40) @ normal(40, 128)
    a = np.float32(
        [with_singular_values(128, 128, np.geomspace(1, 1e-5, 128)), samples.T @ samples]
    )
    inverses = linalg.pinv(a)
    assert_close(list(inverses), list(np.linalg.pinv(np.float64(a), 3e-6)), 1e-2)


def test_a_root_refuses_a_small_negative_eigenvalue_and_forgives_rounding():
    size, factor = 96, normal(96, 20)
    bases = np.eye(size), rotation(size)
    negative = [(q * np.r_[-2e-5, np.ones(size - 1)]) @ q.T for q in bases]
    *refused, root = jax.jit(linalg.sqrtm)(np.float32([*negative, factor @ factor.T]))
    assert np.isnan(refused).all()
    assert_close(np.float64(root) @ np.float64(root), factor @ factor.T, 1e-4)


def test_a_root_and_its_gradient_do_not_depend_on_units():
    root, units = np.eye(4) + normal(4, 4) / 8, 1e3 ** np.arange(4)
    ratios = units / units[:, None]

    def trace(a):
        return jnp.trace(y := linalg.sqrtm(a)), y

    grad, got = jax.jit(jax.grad(trace, has_aux=True))(np.float32(root @ root * ratios))
    assert_close([got / ratios, grad * ratios], [root, np.linalg.inv(root).T / 2])


def rebuilt_by_eigh(a):
    e, v = linalg.eigh(a)
    return (v * e) @ v.T


def rebuilt_by_svd(a):
    s, u, v = linalg.svd(a)
    return (u * s) @ v.T


def rebuilt_by_eig(a):
    e, v = linalg.eig(a)
    return ((v * e) @ jnp.linalg.inv(v)).real


@pytest.mark.parametrize("rebuilt", [rebuilt_by_eigh, rebuilt_by_svd, rebuilt_by_eig])
def test_close_values_keep_the_term_between_them(rebuilt):
    """The function is the identity, so its slope between two eigenvectors is 1, and 0 if lost."""
    size = 48
    q, gaps = np.stack([np.eye(size), rotation(size)]), [[4e-7], [1.5e-6]]
    values = np.c_[np.ones(2), np.add(1, gaps), np.tile(np.linspace(0.5, 0.9, size - 2), (2, 1))]
    pair = q[..., :1] @ q[..., 1:2].mT
    step = np.float32(pair + pair.mT)
    grad = jax.grad(lambda a, step: (rebuilt(a) * step).sum() / 2)
    grads = jax.jit(jax.vmap(grad))(np.float32((q * values[:, None]) @ q.mT), step)
    np.testing.assert_allclose((grads * step).sum((1, 2)), 1, rtol=0.15)


def test_a_repeated_value_is_not_taken_for_close_ones():
    size, count = 48, 24
    q, values, weights = rotation(size), np.repeat([2.0, 3.0], count), normal(size, size)

    def loss(a):
        e, v = linalg.eigh(a)
        return e[:count].sum() + (v[:, :count] @ v[:, :count].T * weights).sum()

    inside = q[:, :count] @ q[:, :count].T
    whole = inside - (np.eye(size) - inside) @ (weights + weights.T) @ inside
    want = np.tril(whole + whole.T) - np.diag(np.diag(whole))
    assert_close(jax.jit(jax.grad(loss))(np.float32((q * values) @ q.T)), want, 1e-4)


def test_the_nearest_rotation_of_rounded_rotations_has_its_gradient():
    def turned(a, step):
        _, u, v = linalg.svd(a)
        return (u @ v.mT * step).sum()

    q, step = np.asarray(linalg.qr(normal(200, 3, 3))[0]), normal(200, 3, 3, seed=1)
    assert_close(jax.jit(jax.grad(turned))(q, step), (step - q @ step.mT @ q) / 2)


def test_the_exponential_keeps_a_slow_rate_beside_a_fast_one():
    fast, slow = 2.0**22, 1 / 64
    stays = math.exp(-slow)
    chain = np.array([[-fast, fast, 0], [0, -slow, slow], [0, 0, 0]])
    turning = np.array([[-fast, 0, 0], [0, 0, -slow], [0, slow, 0]])
    # Two states mix at once, and so are left at half the rate of the one that leaks.
    mixing = np.array([[-fast, fast, 0], [fast, -fast - 1, 1], [0, 0, 0]])

    def middle(a):
        return (y := linalg.expm(a)[:, 1, 1]).sum(), y

    grad, got = jax.jit(jax.grad(middle, has_aux=True))(
        np.float32([chain, turning, mixing, mixing.T])
    )
    np.testing.assert_allclose(got, [stays, math.cos(slow), *[math.exp(-0.5) / 2] * 2], rtol=1e-5)
    np.testing.assert_allclose(grad[[0, 2], [1, 1], [1, 1]], [stays, math.exp(-0.5) / 4], rtol=1e-5)


@pytest.mark.parametrize("order", [3, pytest.param(4, marks=pytest.mark.slow)])
def test_high_derivatives_of_a_determinant_at_any_rank(order):
    values = [3, 2, 1, 1], [3, 2, 1, 1e-5], [3, 2, 0, 0], [0, 0, 0, 0]
    a, step = np.float32([with_singular_values(4, 4, s) for s in values]), normal(4, 4)
    along = lambda t, a: linalg.det(a + t * step)
    for mode in (jax.grad, jax.jacfwd, jax.grad, jax.grad)[:order]:
        along = mode(along)
    # The determinant is linear in each row, so a derivative swaps rows for those of the step.
    want = sum(
        np.linalg.det(np.where(np.isin(range(4), rows)[:, None], step, np.float64(a)))
        for rows in itertools.permutations(range(4), order)
    )
    np.testing.assert_allclose(jax.jit(jax.vmap(along, (None, 0)))(0.0, a), want, rtol=1e-4)


def test_complex_pivots_go_by_the_sum_of_the_parts_unlike_tensorflows(tf):
    a = np.complex64([[3, 1], [2 + 2j, 1]])
    assert linalg.lu(a)[1].tolist() == [1, 0] and tf.linalg.lu(a).p.numpy().tolist() == [0, 1]
