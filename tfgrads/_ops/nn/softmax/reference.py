"""The arithmetic along a row of logits that the softmax ops and their forms share."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._forms import Form, in_best_form
from tfgrads._ops._common.numerics import exp_difference, widened

# Above this probability 1 - p starts to cancel. No two classes can both round to more.
DOMINANT = 0.6


def row_sum(x: jax.Array) -> jax.Array:
    return jnp.sum(x, -1, keepdims=True)


def row_max(x: jax.Array) -> jax.Array:
    return jnp.max(x, -1, keepdims=True, initial=-jnp.inf)


def by_rows(
    kernel: str,
    definition: Callable[..., Any],
    *arrays: jax.Array,
    forms: Sequence[Form] = (),
    reads: int | None = None,
) -> Any:
    """Returns `definition(*arrays)`, by a kernel if nothing broadcasts, or by one of `forms`."""
    first = arrays[0]
    alike = all(x.shape == first.shape and x.dtype == first.dtype for x in arrays[:reads])
    sizes, needs = _native.rows_of(first), "inputs of one shape and dtype"
    kernels = _native.kernel_forms(kernel, sizes, when=alike, needs=needs, reads=reads)
    return in_best_form(definition, *arrays, forms=[*kernels, *forms])


class Exponentials(NamedTuple):
    """The parts of a softmax over the last axis, in float32 or better.

    Attributes:
        shifted: The logits minus the largest in their row.
        values: exp(shifted).
        excess: Each row's sum of `values`, less the 1 of its largest logit, which is never added.
    """

    shifted: jax.Array
    values: jax.Array
    excess: jax.Array

    @classmethod
    def of(cls, logits: jax.Array) -> "Exponentials":
        x = widened(logits)
        largest = row_max(x)
        # Selected, since x - largest need not be 0 there once it is fused with a multiplication.
        top = (x == largest) & jnp.isfinite(largest)
        values = exp_difference(x, largest)
        excess = row_sum(jnp.where(top, 0, values)) + (row_sum(top.astype(x.dtype)) - 1)
        return cls(jnp.where(top, 0, x - largest), values, excess)

    @property
    def log_probabilities(self) -> jax.Array:
        return self.shifted - jnp.log1p(self.excess)


def probabilities(logits: jax.Array) -> jax.Array:
    x = widened(logits)
    values = exp_difference(x, row_max(x))
    return (values / row_sum(values)).astype(logits.dtype)


def softmax_backward(grad: jax.Array, p: jax.Array) -> jax.Array:
    """p (grad - Σ p grad). A constant added to `grad` changes nothing, so pick one that helps."""
    grad = grad - row_sum(jnp.where(p > DOMINANT, grad, 0))
    return p * (grad - row_sum(p * grad))
