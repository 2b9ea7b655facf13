"""The K-FAC example."""

import importlib

import jax
import numpy as np
import pytest

from tests.support import assert_close, normal


@pytest.fixture(scope="module")
def kfac():
    return importlib.import_module("examples.kfac")


def exact_fisher(kfac, weights, x, layer):
    """The mean over the examples of Jᵀ (diag p - p pᵀ) J, with no factoring and no draws."""

    def logits(matrix):
        return kfac.network([*weights[:layer], matrix, *weights[layer + 1 :]], x)[0]

    jacobian, p = jax.jit(lambda w: (jax.jacfwd(logits)(w), jax.nn.softmax(logits(w))))(
        weights[layer]
    )
    jacobian, p = np.reshape(jacobian, (*p.shape, -1)), np.asarray(p, np.float64)
    curvature = p[:, :, None] * (np.eye(p.shape[1]) - p[:, None, :])
    return (jacobian.mT @ curvature @ jacobian).mean(0)


@pytest.mark.optimised
def test_a_block_is_the_exact_fisher_matrix_where_inputs_and_gradients_are_independent(kfac):
    weights, run = kfac.initialise((4, 3, 3)), jax.jit(kfac.gradients_and_factors)
    labels = np.zeros(100_000, np.int32)  # So many, that the drawn ones leave little noise.
    one_example = weights, normal(1, 4), 0
    same_prediction = [weights[0], np.zeros_like(weights[1])], normal(5, 4), 1
    for weights, x, layer in (one_example, same_prediction):
        grads, factors = run(weights, np.resize(x, (len(labels), 4)), labels, jax.random.key(0))
        assert_close(np.kron(*factors[layer]), exact_fisher(kfac, weights, x, layer), 0.01)
    assert_close(grads, jax.jit(jax.grad(kfac.mean_loss))(weights, x, labels[:5]), 1e-3)


def test_the_step_solves_with_the_kronecker_product(kfac):
    grad, factors = normal(4, 3), [root @ root.T for root in (normal(4, 2), normal(3, 5))]
    whole = np.kron(*(factor + 0.5 * np.eye(len(factor)) for factor in factors))
    step = jax.jit(lambda *args: kfac.preconditioned(*args, 0.25))(grad, factors)
    assert_close(step.ravel(), np.linalg.solve(whole, grad.ravel()))


@pytest.mark.slow
def test_it_beats_sgd_step_for_step(kfac):
    ours, sgd = kfac.race(40)
    assert 0 < sgd[:, -1].argmin() < len(sgd) - 1  # So the rates span SGD's best.
    assert (ours[4:] < sgd.min(0)[4:]).all()
    assert ours[19] < sgd.min()
