"""Division by the gaps between eigenvalues or singular values, which may be repeated.

The vectors of a repeated value are any basis of one space. A loss that has a gradient does not
change when they turn within it, so the term that would be divided by their gap is 0 / 0. It is
taken as 0, which is right if the loss does not pair each vector with its own value.
"""

import jax
import jax.numpy as jnp

from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._ops.linalg.definition import helper_op
from tfgrads._ops.linalg.matrices import column_norms, dagger, epsilon


def reciprocal_unless(is_zero: jax.Array, x: jax.Array) -> jax.Array:
    return jnp.where(is_zero, 0, 1 / jnp.where(is_zero, 1, x))


def _gaps(values: jax.Array) -> jax.Array:
    return values[..., None, :] - values[..., :, None]


def _rounding(values: jax.Array) -> jax.Array:
    """How far apart a decomposition leaves equal values, relative to the largest."""
    return 8 * epsilon(values) * jnp.sqrt(jnp.asarray(values.shape[-1], values.real.dtype))


def inverse_gaps(values: jax.Array) -> jax.Array:
    """1 / (values[j] - values[i]) at [i, j], or 0 where the two are equal but for rounding."""
    gaps, sizes = _gaps(values), jnp.abs(values)
    larger = jnp.maximum(sizes[..., None, :], sizes[..., :, None])
    return reciprocal_unless(jnp.abs(gaps) <= _rounding(values) * larger, gaps)


def skew_over_gaps(x: jax.Array, values: jax.Array) -> jax.Array:
    """(x - xᴴ) / (values[j] - values[i]) at [i, j].

    Two values that are small beside the largest may be distinct, or one that rounding has split.
    The difference in x tells which: in the second case it is only rounding too.
    """
    largest = jnp.max(jnp.abs(values), -1, initial=0)[..., None, None]
    is_close = jnp.abs(_gaps(values)) <= _rounding(values) * largest
    return _skew(x, is_close) * inverse_gaps(values)


@helper_op("_Skew", own_dtype=("is_close",), linear_in=["x"])
def _skew(x: jax.Array, is_close: jax.Array) -> jax.Array:
    """x - xᴴ, with a difference that is mere rounding made 0 where `is_close`."""
    skew, noise = x - dagger(x), 4 * epsilon(x) * column_norms(x)
    return jnp.where(is_close & (jnp.abs(skew) < noise + noise.mT), 0, skew)


@gradient_of("_Skew")
def _skew_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return grad - dagger(grad), None
