import re

import jax
import numpy as np
import pytest
from jax import lax

import tfgrads
from tests.support import assert_close, normal
from tfgrads._native import library

needs_kernels = pytest.mark.skipif(
    jax.default_backend() != "cpu" or not library.instruction_sets(), reason="needs the kernels"
)


def conv(x, w, strides=(1, 1), padding="SAME", **options):
    options.setdefault("dimension_numbers", ("NHWC", "HWIO", "NHWC"))
    return lax.conv_general_dilated(x, w, strides, padding, **options)


def with_gradients(f):
    def run(*args):
        y, pullback = jax.vjp(f, *args)
        return y, pullback(normal(*y.shape, seed=7).astype(y.dtype))

    return run


def forms_of(f, *args):
    return {row.op: row.form for row in tfgrads.explain(tfgrads.accelerate(f), *args)}


def assert_as_in_float64(f, *args, tolerance=1e-5):
    """The result and the gradients under `accelerate` are those of the plain function."""
    got = jax.jit(with_gradients(tfgrads.accelerate(f)))(*args)
    with jax.enable_x64():
        want = jax.jit(with_gradients(f))(*jax.tree.map(np.float64, args))
    assert_close(got, want, tolerance)


def left_to_xla(lowered):
    """The convolutions and pools of a program that no kernel runs."""
    return re.findall(
        r"stablehlo\.(convolution|reduce_window|select_and_scatter)", lowered.as_text()
    )


def kernels(lowered):
    return re.findall(r'kernel = "(\w+)"', lowered.as_text())


def check(f, *args, around=with_gradients, is_covered=True, tolerance=1e-5):
    """`around(f)` is the same with `accelerate` inside it or outside, and runs only kernels."""
    want = jax.jit(around(f))(*args)
    for faster in (around(tfgrads.accelerate(f)), tfgrads.accelerate(around(f))):
        lowered = jax.jit(faster).lower(*args)
        assert not (is_covered and left_to_xla(lowered))
        assert_close(lowered.compile()(*args), want, tolerance)
