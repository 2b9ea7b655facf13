"""Division by eigenvalues or singular values and by their gaps, any of which may be 0.

The vectors of a repeated value are any basis of one space. A loss that has a gradient does not
change when they turn within it, so the term that would be divided by their gap is 0 / 0. It is
taken as 0, which is right if the loss does not pair each vector with its own value.

A divisor that is small beside the largest value may be real, or a 0 that rounding has moved. The
numerator tells which: in the second case it is only rounding too. If the values are close, a real
numerator is that small as well, and then the decomposition's residual tells.
"""

import functools
from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, conjugate, gradient_of
from tfgrads._forms import guarded
from tfgrads._ops.linalg.definition import helper_op
from tfgrads._ops.linalg.matrices import Pair, column_norms, combined_norms, dagger, epsilon

# In epsilons, how far computing a matrix's entries may take a repeated value: each copy by the
# columns that its vector combines, and two copies apart by their own size.
_SPLIT, _LEAST_GAP = 2.5, 6.5


def reciprocal_unless(is_zero: jax.Array, x: jax.Array) -> jax.Array:
    return jnp.where(is_zero, 0, 1 / jnp.where(is_zero, 1, x))


def residual_errors(
    matrix: jax.Array, values: jax.Array, u: jax.Array, v: jax.Array, dual: jax.Array
) -> Pair:
    """As rows, what the values lack for `matrix @ v = u * values`, and their scales of rounding.

    `dualᴴ u` is the identity.
    """
    lacking = jnp.sum(conjugate(dual) * (matrix @ v - u * values[..., None, :]), -2, keepdims=True)
    return lacking, combined_norms(matrix, v) * column_norms(dual)


class Values(NamedTuple):
    """The values of a decomposition, to divide by. Each array is a row."""

    row: jax.Array
    rounding: jax.Array  # How far each may have been moved, relative to the largest.
    are_apart: jax.Array | bool = (
        False  # The pairs that are known to differ, though they are close.
    )
    are_used: bool = False  # Whether the loss reads the values, beside the vectors.

    @classmethod
    def of(cls, values: jax.Array, *bases: jax.Array) -> "Values":
        """A value is rounded as its vectors mix entries, and is exact if they pick out one."""
        spreads = [
            jnp.where((sizes > 0).sum(-2, keepdims=True) > 1, sizes.sum(-2, keepdims=True), 0)
            for sizes in map(jnp.abs, jax.lax.stop_gradient(bases))
        ]
        widest = jnp.sqrt(jnp.asarray(values.shape[-1], values.real.dtype))
        spread = jnp.minimum(functools.reduce(jnp.maximum, spreads), widest)
        return cls(values[..., None, :], 8 * epsilon(values) * spread)

    def told_apart(
        self, are_used: bool, errors: Callable[..., Pair], *arrays: jax.Array
    ) -> "Values":
        """Looks again at gaps that only the decomposition's own rounding puts in doubt.

        That grows with the matrix. `errors(*arrays)`, as of `residual_errors`, takes it out.
        """
        row, arrays = jax.lax.stop_gradient((self.row, arrays))
        gaps, sizes = row - row.mT, jnp.abs(row)
        least = _LEAST_GAP * epsilon(row) * jnp.maximum(sizes, sizes.mT)
        is_doubtful = self._is_small(gaps, self.rounding + self.rounding.mT) & (abs(gaps) > least)

        def careful(*arrays: jax.Array) -> jax.Array:
            lacking, scales = errors(*arrays)
            rounding = jnp.maximum(least, _SPLIT * epsilon(gaps) * (scales + scales.mT))
            return is_doubtful & (jnp.abs(gaps + (lacking - lacking.mT)) > rounding)

        are_apart = guarded(~is_doubtful, is_doubtful, careful, *arrays)
        return self._replace(are_apart=are_apart, are_used=are_used)

    def over_gaps(self, x: jax.Array) -> jax.Array:
        """x / conj(values[j] - values[i]) at [i, j]."""
        return self._over_gaps(jnp.stack([x, jnp.zeros_like(x)]), is_skew=False)

    def skew_over_gaps(self, x: jax.Array) -> jax.Array:
        """(x - xᴴ) / (values[j] - values[i]) at [i, j]."""
        return self._over_gaps(jnp.stack([x, dagger(x)]), is_skew=True)

    def skew_over_sums(self, x: jax.Array) -> jax.Array:
        """(x - xᴴ) / (values[j] + values[i]) at [i, j]."""
        sums = self.row + self.row.mT
        is_small = self._is_small(sums, self.rounding + self.rounding.mT)
        difference = _difference(jnp.stack([x, dagger(x)]), is_small, is_skew=True)
        return difference * reciprocal_unless(sums == 0, sums)

    def difference_over(self, x: jax.Array, y: jax.Array) -> jax.Array:
        """(x - y) / values[j] at [i, j]."""
        is_small = self._is_small(self.row, 2 * self.rounding)
        difference = _difference(jnp.stack([x, y]), is_small, is_skew=False)
        return difference * reciprocal_unless(self.row == 0, self.row)

    def _is_small(self, divisors: jax.Array, rounding: jax.Array) -> jax.Array:
        largest = jnp.max(jnp.abs(self.row), -1, keepdims=True, initial=0)
        return jnp.abs(divisors) <= rounding * largest

    def _over_gaps(self, pair: jax.Array, is_skew: bool) -> jax.Array:
        gaps, sizes = conjugate(self.row - self.row.mT), jnp.abs(self.row)
        rounding = self.rounding + self.rounding.mT
        is_close = jnp.logical_not(self.are_apart)
        # A gap this narrow may have no digits of its own, whatever the numerator is.
        narrow = jnp.minimum(rounding, 16 * epsilon(gaps)) * jnp.maximum(sizes, sizes.mT)
        # Only through the values can a real numerator be as small as its gap.
        is_small = self._is_small(gaps, rounding) & (is_close | (not self.are_used))
        difference = _difference(pair, is_small, is_skew=is_skew)
        return difference * reciprocal_unless(is_close & (jnp.abs(gaps) <= narrow), gaps)


@helper_op("_Difference", own_dtype=("is_small",), linear_in=["pair"])
def _difference(pair: jax.Array, is_small: jax.Array, *, is_skew: bool) -> jax.Array:
    """The first minus the second, but 0 where that is mere rounding and its divisor `is_small`."""
    difference, noise = pair[0] - pair[1], 4 * epsilon(pair) * column_norms(pair[0])
    noise += noise.mT if is_skew else noise
    return jnp.where(is_small & (jnp.abs(difference) < noise), 0, difference)


@gradient_of("_Difference")
def _difference_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None]:
    return jnp.stack([grad, -grad]), None
