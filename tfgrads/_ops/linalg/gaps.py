"""Division by eigenvalues or singular values and by their gaps, any of which may be 0.

The vectors of a repeated value are any basis of one space. A loss that has a gradient does not
change when they turn within it, so the term that would be divided by their gap is 0 / 0. It is
taken as 0, which is right if the loss does not pair each vector with its own value.

A divisor that is small beside the largest value may be real, or a 0 that rounding has moved. The
numerator tells which: in the second case it is only rounding too.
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
    """(x - xᴴ) / (values[j] - values[i]) at [i, j]."""
    return _skew(x, _is_small(_gaps(values), values)) * inverse_gaps(values)


def skew_over_sums(x: jax.Array, values: jax.Array) -> jax.Array:
    """(x - xᴴ) / (values[j] + values[i]) at [i, j]."""
    sums = values[..., None, :] + values[..., :, None]
    return _skew(x, _is_small(sums, values)) * reciprocal_unless(sums == 0, sums)


def difference_over_values(x: jax.Array, y: jax.Array, values: jax.Array) -> jax.Array:
    """(x - y) / values[j] at [i, j]."""
    row = values[..., None, :]
    difference = _difference(jnp.stack([x, y]), _is_small(row, values), is_skew=False)
    return difference * reciprocal_unless(row == 0, row)


def _is_small(divisors: jax.Array, values: jax.Array) -> jax.Array:
    largest = jnp.max(jnp.abs(values), -1, initial=0)[..., None, None]
    return jnp.abs(divisors) <= _rounding(values) * largest


def _skew(x: jax.Array, is_small: jax.Array) -> jax.Array:
    return _difference(jnp.stack([x, dagger(x)]), is_small, is_skew=True)


@helper_op("_Difference", own_dtype=("is_small",), linear_in=["pair"])
def _difference(pair: jax.Array, is_small: jax.Array, *, is_skew: bool) -> jax.Array:
    """The first minus the second, but 0 where that is mere rounding and its divisor `is_small`."""
    difference, noise = pair[0] - pair[1], 4 * epsilon(pair) * column_norms(pair[0])
    noise += noise.mT if is_skew else noise
    return jnp.where(is_small & (jnp.abs(difference) < noise), 0, difference)


@gradient_of("_Difference")
def _difference_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return jnp.stack([grad, -grad]), None
