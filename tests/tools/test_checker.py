import jax
import jax.numpy as jnp
import numpy as np
import pytest

import tfgrads
from tests.support import assert_close, normal
from tfgrads import nn
from tfgrads._tools.checking import jacobians
from tfgrads.compat import v1
from tfgrads.test import assert_gradients, compute_gradient

A, B = normal(2, 3), normal(3, 4)


def planted(change):
    """sin, with a changed gradient."""
    return tfgrads.custom_gradient(lambda x: (jnp.sin(x), lambda g: change(g * jnp.cos(x), x)))


@pytest.mark.parametrize("dtype", [np.float32, np.complex64])
def test_layout_is_tensorflows(tf, dtype):
    xs = [(x * (1 + 0.5j if dtype == np.complex64 else 1)).astype(dtype) for x in (A, B, A)]
    f = lambda a, b, unconnected: a @ b
    got, want = compute_gradient(f, xs), tf.test.compute_gradient(f, xs)
    assert_close(got[0], want[0])
    assert_close(got[1], want[1], 1e-3)


def test_v1_layout():
    theoretical, numerical = v1.test.compute_gradient(lambda a: a @ B, A)
    assert_close([theoretical, numerical], [np.kron(np.eye(2), B)] * 2, 1e-3)
    assert [pair[0].shape for pair in v1.test.compute_gradient(jnp.matmul, [A, B])] == [
        (6, 8),
        (12, 8),
    ]
    assert v1.test.compute_gradient_error(jnp.matmul, [A, B]) < 1e-3
    assert v1.test.compute_gradient_error(tfgrads.flip_gradient, A) == 2


def test_step_scales_with_the_input():
    assert compute_gradient(jnp.square, [1e5])[1][0].item() == pytest.approx(200000, rel=1e-4)
    assert compute_gradient(lambda x: x**3, [1.0], delta=0.5)[1][0].item() == 3.25
    assert_gradients(jnp.log, [np.float32([1e-6, 1, 1e6])])


@pytest.mark.optimised
@pytest.mark.parametrize("dtype", [jnp.float16, jnp.bfloat16])
def test_half_precision(dtype):
    x, bias = A.astype(dtype), np.ones(3, dtype)
    assert_close(*compute_gradient(jnp.sin, [x]), 1e-2)
    assert_gradients(lambda x: nn.bias_add(jnp.sin(x), bias), [x])  # It refuses float32.
    with pytest.raises(AssertionError):
        assert_gradients(planted(lambda g, x: 1.2 * g), [x])


def test_empty_inputs_and_python_branches():
    assert [
        j.shape for j in compute_gradient(lambda a, b: a.sum() + b, [np.zeros((0, 3)), A])[1]
    ] == [(6, 0), (6, 6)]
    assert_close(*compute_gradient(lambda x: x * x if x[0] > 0 else x, [[1.0, 2.0]]), 1e-3)


def test_chunks_join_up(monkeypatch):
    want = compute_gradient(lambda b: A @ b, [normal(3, 7)])
    monkeypatch.setattr(jacobians, "_CHUNK_ELEMENTS", 100)
    assert_close(compute_gradient(lambda b: A @ b, [normal(3, 7)]), want, 1e-3)


def test_a_huge_jacobian_is_refused_and_projections_check_it():
    x = normal(300, 300)
    with pytest.raises(ValueError, match=r"compute_gradient: .* 90,000 x 90,000 .*projections="):
        compute_gradient(jnp.sin, [x])
    assert_gradients(jnp.sin, [x], projections=4, order=2)
    with pytest.raises(AssertionError, match="a random direction"):
        assert_gradients(planted(lambda g, x: g.at[7].set(0)), [x], projections=4)


@pytest.mark.parametrize(
    "change",
    [
        lambda g, x: -g,
        lambda g, x: 1.01 * g,
        lambda g, x: g[::-1],
        lambda g, x: None,
        lambda g, x: g * jnp.nan,
    ],
)
def test_planted_mistakes_are_caught(change):
    with pytest.raises(AssertionError, match="order 1 by input 0") as caught:
        assert_gradients(planted(change), [A])
    assert "kink" not in str(caught.value)


def test_failure_names_the_input_the_element_and_both_values():
    f = lambda a, label, b: (a.sum(), planted(lambda g, x: g.at[1, 0].mul(3))(b))
    xs = [A, 7, np.zeros((2, 2))]
    message = r"input 2, element \(1, 0\) = 0, .* gives 3, .* give (1|0\.9999\d+)\. 1 of 20"
    with pytest.raises(AssertionError, match=message):
        assert_gradients(f, xs)
    assert_gradients(f, xs, argnums=0)


def test_a_wrong_second_derivative_is_caught():
    f = tfgrads.custom_gradient(
        lambda x: (jnp.sin(x), lambda g: g * jnp.cos(jax.lax.stop_gradient(x)))
    )
    assert_gradients(f, [A])
    with pytest.raises(AssertionError, match="order 2"):
        assert_gradients(f, [A], order=2)


def test_a_kink_is_called_a_kink_unless_something_is_really_wrong():
    x = np.float32([1, 0, 1e-4])
    assert_gradients(nn.relu, [x[::2]])  # Near the kink, a smaller step settles it.
    with pytest.raises(
        AssertionError, match=r"element \(1,\).* merely a kink.* 0 on the left and 1 on"
    ):
        assert_gradients(nn.relu, [x])
    with pytest.raises(AssertionError, match=r"element \(0,\)") as caught:
        assert_gradients(lambda x: nn.relu(tfgrads.scale_gradient(x, [1.1, 1, 1])), [x])
    assert "kink" not in str(caught.value)


@pytest.mark.slow
@pytest.mark.parametrize("reverse", [False, True])
def test_lstm_under_scan(x64, reverse):
    def lstm(xs, kernel, bias):
        def cell(state, x):
            i, f, o, new = jnp.split(nn.bias_add(jnp.hstack([x, state[0]]) @ kernel, bias), 4, 1)
            memory = jax.nn.sigmoid(f) * state[1] + jax.nn.sigmoid(i) * nn.softsign(new)
            output = jax.nn.sigmoid(o) * jnp.tanh(memory)
            return (output, memory), output

        return jax.lax.scan(cell, (jnp.zeros((2, 2)),) * 2, xs, reverse=reverse)[1]

    xs = [normal(*shape, dtype=float) for shape in ((4, 2, 1), (3, 8), (8,))]
    assert_gradients(lstm, xs)
    assert_gradients(lstm, xs, argnums=2, order=2)
    assert_close(jax.jacfwd(lstm, 2)(*xs), jax.jacrev(lstm, 2)(*xs), 1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: compute_gradient(jnp.sin, A), "compute_gradient: x must be a list"),
        (
            lambda: compute_gradient(jnp.sin, [[1]]),
            r"compute_gradient: x\[0\] must have a floating",
        ),
        (lambda: compute_gradient(jnp.sin, [A], 0), "compute_gradient: delta must be positive"),
        (lambda: compute_gradient(jnp.argmax, [A]), "compute_gradient: f must return a floating"),
        (lambda: assert_gradients(jnp.sin, [A], argnums=1), "assert_gradients: argnums must be in"),
        (lambda: assert_gradients(jnp.sin, [1]), "assert_gradients: x and argnums leave no"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("check", [tfgrads.test.compute_gradient, tfgrads.test.assert_gradients])
def test_products_run_at_full_precision(check):
    seen = set()

    def f(x):
        seen.add(jax.default_matmul_precision.value)
        return x @ x

    with jax.default_matmul_precision("bfloat16"):
        check(f, [np.eye(2, dtype=np.float32)])
    assert seen == {"highest"}
