"""Formulations that only accelerators use, run here by telling JAX to pick them."""

import jax
import pytest

import tfgrads
from tests.support import assert_close, normal, value_and_vjp
from tfgrads import nn


@pytest.mark.parametrize(
    "f",
    [
        lambda x: nn.avg_pool2d(x, 3, 2, "SAME"),
        lambda x: nn.avg_pool2d(3e38 * jax.numpy.tanh(x), [2, 3], [3, 1], "VALID", "NCHW"),
    ],
)
def test_agrees_with_the_cpu_form(monkeypatch, f):
    x = normal(2, 6, 7, 5)
    grad, picked = normal(*jax.eval_shape(f, x).shape), []
    want = value_and_vjp(f, x, grad=grad)
    monkeypatch.setattr(
        jax.lax,
        "platform_dependent",
        lambda *args, cpu, default: picked.append(1) or default(*args),
    )
    jax.clear_caches()
    with tfgrads.native_kernels(False):
        assert_close(value_and_vjp(f, x, grad=grad), want)
    jax.clear_caches()
    assert picked
