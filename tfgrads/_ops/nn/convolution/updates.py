"""Lets XLA update a donated filter in place, without copying it first.

XLA copies it unless it can prove that the input's gradient has read it by then. So whatever reads
one of the two gradients waits for both. XLA's own barrier is gone before it decides.
"""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads import _native
from tfgrads._forms import in_best_form
from tfgrads._jax.primitives import identity

_LEAST_FILTER = 2**13  # A smaller one is copied in less time than a call takes.


def in_order(x_grad: jax.Array, w_grad: jax.Array, has_channels_last: bool) -> Sequence[jax.Array]:
    """Other layouts and dtypes are left alone: the kernels read a copy of their filter anyway."""
    is_direct = has_channels_last and x_grad.dtype == w_grad.dtype == np.float32
    suits = is_direct and _native.serves(x_grad, w_grad) and w_grad.size >= _LEAST_FILTER
    if suits and _native.instruction_sets():
        return _together.bind(x_grad, w_grad)
    return x_grad, w_grad


def _by_kernel(*grads: jax.Array) -> Sequence[jax.Array]:
    forms = _native.kernel_forms("wait", {}, in_place={0: 0, 1: 1})
    return in_best_form(lambda *grads: grads, *grads, forms=forms, op="")


def _transpose(grads: Sequence[Any], arrays: Any, linear: Sequence[int]) -> list[Any]:
    grads = grads if any(grad is None for grad in grads) else _together.bind(*grads)
    return [grads[i] for i in linear]


_together = identity(
    "tfgrads_together",
    lower_on={"cpu": lambda lowering: lowering.of(_by_kernel)},
    transpose=_transpose,
)
