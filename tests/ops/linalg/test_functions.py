"""The functions of `linalg`: TensorFlow's answers, complex numbers, batches and accuracy."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest

from tests.cases.case import noise_like, sample
from tests.cases.linalg.ops import dominant
from tests.ops.linalg.support import assert_true_slopes, complex_normal
from tests.support import assert_close, cpu_mesh, normal
from tfgrads import from_tf, linalg


def test_values_and_gradients_match_tensorflow(tf):
    def smooth(lib, a, b):
        return [
            lib.cholesky_solve(a, b),
            lib.logdet(-a),
            lib.expm(a / 4),
            lib.pinv(a[:2]),
            lib.qr(a[:2]),
            lib.lstsq(a[:2], b[:2], 0.5),
            lib.triangular_solve(a, b, lower=False, adjoint=True),
            lib.banded_triangular_solve(a[1:] + 9, b, lower=False),
        ]

    def plain(lib, a, b):
        factors = lib.lu(a[::-1])
        return [
            lib.lu_solve(*factors, b),
            lib.lu_matrix_inverse(*factors),
            lib.lu_reconstruct(*factors),
            lib.matrix_rank(a, tol=5.5),
            lib.lstsq(b @ a[:2], b, fast=False),
            lib.tridiagonal_solve(a, b[:, 0], "matrix"),
            lib.tridiagonal_matmul([a[0], a[1], a[2]], b, "sequence"),
        ]

    @jax.jit
    def ours(a, b):
        ys, pullback = jax.vjp(lambda *xs: jax.tree.leaves(smooth(linalg, *xs)), a, b)
        return ys, pullback(noise_like(ys)), plain(linalg, a, b)

    inputs = np.float32(dominant(3, 3)), np.float32(sample(3, 2))
    got, tensors = ours(*inputs), list(map(tf.constant, inputs))
    with tf.GradientTape() as tape:
        tape.watch(tensors)
        ys = tf.nest.flatten(smooth(tf.linalg, *tensors))
    grads = tape.gradient(ys, tensors, list(map(tf.constant, noise_like(got[0]))))
    assert_close(got, (ys, grads, plain(tf.linalg, *tensors)))


@pytest.mark.slow
def test_a_graph_imports(tf):
    def function(a):
        lib, spectrum = tf.linalg, tf.abs(tf.linalg.eigvals(a))
        return tf.reduce_max(spectrum), lib.lu(a), lib.lstsq(a, a * a), lib.pinv(a), lib.eigvalsh(a)

    a = np.float32(dominant(3, 3))
    apply, variables = from_tf(tf.function(function), a)
    assert_close(jax.jit(apply)(variables, a)[0], function(a))


@pytest.mark.slow
def test_complex_gradients_are_true(x64):
    def projector(basis):
        return basis[:, :2] @ basis[:, :2].conj().T

    functions = [
        lambda a, b: linalg.cholesky(a @ a.conj().T),
        lambda a, b: (linalg.solve(a, b, adjoint=True), linalg.inv(a), linalg.lu(a)[0]),
        lambda a, b: (linalg.det(a), linalg.slogdet(a)),
        lambda a, b: (linalg.qr(b[0].T), linalg.qr(b[0], full_matrices=True)[1]),
        lambda a, b: (lambda s, u, v: (s, u @ v.conj().T))(*linalg.svd(b[0].T)),
        lambda a, b: projector(linalg.eigh(a)[1]),
        lambda a, b: linalg.eig(a),
        lambda a, b: (linalg.sqrtm(a), linalg.expm(a), linalg.pinv(a, rcond=0.5)),
        lambda a, b: linalg.lstsq(a[:2], b[:, :2], abs(a[0, 0])),
        lambda a, b: linalg.lstsq(a[:, :2], b, fast=False),
        lambda a, b: linalg.banded_triangular_solve(a, b, adjoint=True),
        lambda a, b: linalg.tridiagonal_solve(a, b),
    ]
    assert_true_slopes(functions, complex_normal(3, 3), complex_normal(2, 3, 2))


def test_batches_broadcast_and_a_shared_matrix_is_factored_once():
    a, b = np.float32(dominant(2, 1, 3, 3)), normal(4, 3, 2)

    def with_gradients(a, b):
        x, pullback = jax.vjp(linalg.solve, a, b)
        return x, *pullback(jnp.ones_like(x)), linalg.lstsq(a, b)

    x, y = np.linalg.solve(a, b), np.linalg.solve(a.mT, np.ones((2, 4, 3, 2)))
    want = x, -(y @ x.mT).sum(1, keepdims=True), y.sum(0), x
    lowered = jax.jit(with_gradients).lower(a, b)
    assert_close(lowered.compile()(a, b), want)
    assert "4x3x3x" not in lowered.as_text()


@pytest.mark.slow
def test_the_batch_may_be_symbolic_or_sharded():
    def loss(a):
        functions = linalg.cholesky, linalg.qr, linalg.svd, linalg.eigh, linalg.eig, linalg.det
        results = [f(a) for f in (*functions, linalg.expm)], linalg.lstsq(a, a)
        return sum(abs(y).sum() for y in jax.tree.leaves(results))

    grad = jax.jit(jax.grad(loss))
    symbolic = jax.ShapeDtypeStruct(jax.export.symbolic_shape("b, 3, 3"), np.float32)
    assert jax.export.export(grad)(symbolic).out_avals[0].shape == symbolic.shape
    with jax.set_mesh(cpu_mesh((4,), ("x",), (jax.sharding.AxisType.Explicit,))):
        traced = grad.trace(jax.device_put(normal(4, 3, 3), jax.P("x")))
        assert traced.jaxpr.out_avals[0].sharding.spec[0] == "x"
        traced.lower()


@pytest.mark.optimised
def test_digits_are_kept():
    @jax.jit
    def run(lauchli, skewed, graded, huge):
        return [
            linalg.lstsq(lauchli, lauchli @ np.float32([[1], [2]])),
            linalg.expm(skewed),
            linalg.det(graded),
            linalg.eigvals(huge),
        ]

    got = run(
        np.float32([[1, 1], [1e-4, 0], [0, 1e-4]]),
        np.float32([[1, 1e8], [0, -1]]),
        np.diag(np.float32([1e30, 1e30, 1e-30, 1e-30])),
        np.float32([[0, -1e30], [1e30, 0]]),
    )
    assert_close(got[0], np.array([[1.0], [2.0]]), 1e-3)
    np.testing.assert_allclose(got[1], [[np.e, 1e8 * np.sinh(1)], [0, 1 / np.e]], rtol=2e-5)
    assert_close(got[2:], [1.0, np.array([1e30j, -1e30j])])


@pytest.mark.optimised
@pytest.mark.slow
def test_the_exponential_has_all_of_float64s_digits(x64):
    angles = np.array([0, 1e-3, 1.24, 1.26, 20])
    got = jax.jit(linalg.expm)(angles[:, None, None] * np.array([[0, -1], [1, 0]]))
    assert_close(got[:, :, 0], np.stack([np.cos(angles), np.sin(angles)], 1), 1e-14)


@pytest.mark.slow
def test_a_long_band_is_solved_without_its_matrix():
    size = 100_001  # Its matrix would take 40 GB.
    bands, x = np.float32([[4], [1], [-1]]) + normal(3, size) / 4, normal(size, 1)
    rhs = sum(bands[k, :, None] * np.pad(x, [(k, 0), (0, 0)])[:size] for k in range(3))
    assert_close(jax.jit(linalg.banded_triangular_solve)(bands, rhs), x)
