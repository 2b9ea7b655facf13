"""Weighted sums of pixels along an axis, from which every resize and its gradient are made.

A tap is an input pixel with a nonzero weight in an output pixel. A NaN or an infinity reaches only
the outputs that it is a tap of.
"""

import dataclasses
import functools
import operator
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._ops.nn.pooling.taps import along

_MOST_GATHERS = 16  # With more taps than this to a pixel, a matrix product takes over.


@dataclasses.dataclass(frozen=True)
class Taps:
    """A sparse matrix that is known while tracing. Entries at the same place add up.

    Attributes:
        shape: The sizes of the output and of the input.
        rows, columns, weights: The entries.
        interpolates: Each row has one or two weights, which sum to 1.
    """

    shape: tuple[int, int]
    rows: np.ndarray
    columns: np.ndarray
    weights: np.ndarray
    interpolates: bool = False

    @classmethod
    def of(cls, pixels: np.ndarray, weights: Any, size: int, interpolates: bool = False) -> "Taps":
        """From a row of pixels for each output. Those beyond an edge read the edge."""
        rows, columns, weights = np.broadcast_arrays(
            np.arange(len(pixels))[:, None], np.clip(pixels, 0, size - 1).astype(np.int64), weights
        )
        return cls(
            (len(pixels), size), rows.ravel(), columns.ravel(), weights.ravel(), interpolates
        )

    def transposed(self) -> "Taps":
        return Taps((self.shape[1], self.shape[0]), self.columns, self.rows, self.weights)

    def table(self) -> tuple[np.ndarray, np.ndarray]:
        """Pixels and weights of shape [most taps, outputs]. Spare places have weight 0."""
        places, place = np.unique(self.rows * self.shape[1] + self.columns, return_inverse=True)
        sums = np.bincount(place, self.weights)
        rows, columns = np.divmod(places[sums != 0], self.shape[1])
        slots = np.arange(len(rows)) - np.searchsorted(rows, rows)
        pixels = np.zeros((slots.max() + 1, self.shape[0]), np.int32)
        weights = np.zeros(pixels.shape)
        pixels[slots, rows], weights[slots, rows] = columns, sums[sums != 0]
        return np.where(weights != 0, pixels, pixels[0]), weights


def resampled(images: jax.Array, maps: Sequence[Taps | jax.Array]) -> jax.Array:
    """Applies a matrix, sparse or dense, to each of the height and the width of NHWC images."""
    # Rows are the cheaper to read, so the pass across them gets the fewer rows.
    order = (1, 2) if maps[0].shape[0] < maps[0].shape[1] else (2, 1)
    for axis in order:
        matrix = maps[axis - 1]
        if isinstance(matrix, Taps):
            images = _by_taps(images, matrix, axis, is_second=axis == order[1])
        else:
            images = _by_matrix(images, matrix, axis)
    return images


def picked(x: jax.Array, pixels: np.ndarray, axis: int) -> jax.Array:
    """The slices at these positions along an axis, which are all in range."""
    sharding = jax.typeof(x).sharding
    return x.at[(slice(None),) * axis + (pixels.astype(np.int32),)].get(
        mode="promise_in_bounds",
        wrap_negative_indices=False,
        out_sharding=sharding if any(sharding.spec) else None,
    )


def lerp(a: jax.Array, b: jax.Array, fraction: jax.Array) -> jax.Array:
    """Exact where `a` equals `b`, so a flat area survives a cast back to integers."""
    step = b - a
    weighted = jnp.where(fraction == 0, a, (1 - fraction) * a + fraction * b)
    return jnp.where(jnp.isfinite(step), a + step * fraction, weighted)


def contracted(x: jax.Array, matrix: jax.Array, axis: int, precision: str = "highest") -> jax.Array:
    """The plain product with a matrix of shape [outputs, inputs] along the height or width."""
    subscripts = "nhwc,oh->nowc" if axis == 1 else "nhwc,ow->nhoc"
    return jnp.einsum(subscripts, x, matrix.astype(x.dtype), precision=precision)


def _by_taps(x: jax.Array, taps: Taps, axis: int, is_second: bool) -> jax.Array:
    pixels, weights = taps.table()
    weights = weights.astype(x.dtype)

    def by_gathers(x: jax.Array) -> jax.Array:
        if is_second and len(pixels) > 1:
            # XLA stores an array that is padded. It would otherwise repeat the first pass per tap.
            x = jnp.pad(x, [(0, int(other == axis)) for other in range(x.ndim)])
        values = [picked(x, tap, axis) for tap in pixels]
        factors = [along(tap, axis, x.ndim) for tap in weights]
        if taps.interpolates and len(values) == 2:
            return lerp(values[0], values[1], factors[1])
        terms = [jnp.where(w == 0, 0, w * value) for w, value in zip(factors, values)]
        return functools.reduce(operator.add, terms)

    def by_matrix(x: jax.Array) -> jax.Array:
        # Built on the device, so that the program holds only the table.
        rows = np.arange(taps.shape[0], dtype=np.int32)
        return _by_matrix(x, jnp.zeros(taps.shape, x.dtype).at[rows, pixels].add(weights), axis)

    if len(pixels) > _MOST_GATHERS:
        return by_matrix(x)
    if x.dtype != np.float32:
        return by_gathers(x)
    return jax.lax.platform_dependent(x, tpu=by_matrix, default=by_gathers)


def _by_matrix(x: jax.Array, matrix: jax.Array, axis: int) -> jax.Array:
    """`contracted`, in which a weight of zero also silences a NaN or an infinity."""
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return contracted(x, matrix, axis)

    def mark(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        pending, y = state
        special = pending & ~jnp.isfinite(x)
        signs = jnp.where(special & jnp.isinf(x), jnp.sign(x), 0)
        count = contracted(special.astype(x.dtype), matrix != 0, axis, "default")
        balance = contracted(signs, jnp.sign(matrix), axis, "default")
        # The sum is infinite if all such taps are infinities that pull the same way.
        value = jnp.where(jnp.abs(balance) == count, balance * jnp.inf, jnp.nan)
        return pending & False, jnp.where(count > 0, value, y)

    finite = jnp.isfinite(x)
    start = (~finite.all(), contracted(jnp.where(finite, x, 0), matrix, axis))
    # A loop of at most one turn: under vmap, a `cond` would always run.
    return jax.lax.while_loop(lambda state: state[0], mark, start)[1]
