"""Lets XLA update a donated filter in place, without copying it first."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads import _native
from tfgrads._core.forms import in_best_form
from tfgrads._core.ordering import together
from tfgrads._core.stand_ins import ON_TANGENTS

_LEAST_FILTER = 2**13  # A smaller one is copied in less time than a call takes.


def in_order(x_grad: jax.Array, w_grad: jax.Array, has_channels_last: bool) -> Sequence[jax.Array]:
    """Other layouts and dtypes are left alone: the kernels read a copy of their filter anyway."""
    is_direct = has_channels_last and x_grad.dtype == w_grad.dtype == np.float32
    suits = is_direct and _native.serves(x_grad, w_grad) and w_grad.size >= _LEAST_FILTER
    if suits and _native.instruction_sets():
        return together(x_grad, w_grad, _by_kernel)
    return x_grad, w_grad


def _by_kernel(*grads: jax.Array) -> Sequence[jax.Array]:
    forms = _native.kernel_forms("wait", sizes=[0], in_place={0: 0, 1: 1})
    return in_best_form(lambda *grads: grads, *grads, forms=forms, op="")


def _on_tangents(
    x: jax.Array, w: jax.Array, *, dimension_numbers: Any, **_: Any
) -> Sequence[jax.Array]:
    return in_order(x, w, dimension_numbers.lhs_spec[1] == x.ndim - 1)


ON_TANGENTS["conv_general_dilated"] = _on_tangents
