"""Compares a form that spares XLA its slow ways on a CPU with the reference."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.support import normal, value_and_vjp
from tfgrads._forms.form import REFERENCE
from tfgrads._forms.inspection import chosen
from tfgrads._forms.settings import forced
from tfgrads._native import library

needs_kernels = pytest.mark.skipif(
    jax.default_backend() != "cpu" or not library.instruction_sets(), reason="needs the kernels"
)
RNG = np.random.default_rng
SPECIAL = np.float32([-np.inf, -1, -0.0, 0, 1, np.inf, np.nan, -np.nan])


def both_ways(f, *args):
    """The results as users get them, which must be by a form, and the reference's."""
    lowered = jax.jit(f).lower(*args)
    assert chosen(lowered)
    with forced(REFERENCE):
        want = jax.jit(f)(*args)
    return lowered.compile()(*args), want


def assert_same(f, *args):
    jax.tree.map(assert_array_equal, *both_ways(f, *args))


def with_gradient(f):
    return lambda *args: value_and_vjp(f, *args)


def with_ties(*shape):
    """Some rows hold special values, and the others none."""
    x = np.round(normal(*shape) * 2)
    x[::2] = np.where(
        RNG(0).random(x[::2].shape) < 0.3, RNG(1).choice(SPECIAL, x[::2].shape), x[::2]
    )
    x[1] = RNG(2).choice(SPECIAL[2:4], x[1].shape)
    return x


def any_floats(count, seed=0):
    x = RNG(seed).integers(0, 2**32, count, np.uint32).view(np.float32)
    return x[np.isfinite(x) & (np.abs(x) > 1e-18)]
