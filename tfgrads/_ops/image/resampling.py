"""Weighted sums of pixels along an axis, from which every resize and its gradient are made.

A tap is an input pixel with a nonzero weight in an output pixel. A NaN or an infinity reaches only
the outputs that it is a tap of.
"""

import dataclasses
import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import TPU, Form, guarded, in_best_form
from tfgrads._ops._common.shapes import along
from tfgrads._ops._common.sharding import regrouped

_MOST_GATHERS = 16  # With more taps than this to a pixel, a matrix product takes over.
MOST_DENSE = 2**20  # A matrix with more entries costs more than its taps, and is never built.
_MOST_DENSE_ON_TPU = 2**24
_TILE = 128, 320  # Outputs and inputs. When halving, one tile holds all the taps of its outputs.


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

    @classmethod
    def of_matrix(cls, matrix: np.ndarray) -> "Taps":
        rows, columns = np.nonzero(matrix)
        return cls((len(matrix), matrix.shape[1]), rows, columns, matrix[rows, columns])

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


@dataclasses.dataclass(frozen=True)
class Band:
    """A large matrix of traced weights near a diagonal. Each row is scaled to sum to 1.

    Attributes:
        sizes: Those of the output and of the input, before any transposition.
        weights: Gives the entries at vectors of rows and of columns.
        span: Gives the first and the last column in which a vector of rows may have weights.
        is_valid: False makes every result NaN.
    """

    sizes: tuple[int, int]
    weights: Callable[[jax.Array, jax.Array], jax.Array]
    span: Callable[[jax.Array], tuple[jax.Array, jax.Array]]
    is_valid: jax.Array
    is_transposed: bool = False

    @property
    def shape(self) -> tuple[int, int]:
        return self.sizes[::-1] if self.is_transposed else self.sizes

    @property
    def T(self) -> "Band":
        return dataclasses.replace(self, is_transposed=not self.is_transposed)


def resampled(
    images: jax.Array, maps: Sequence[Taps | Band | jax.Array], dtype: Any = None
) -> jax.Array:
    """Applies a matrix, sparse or dense, to each of the height and the width of NHWC images.

    It computes in `dtype`, by default that of the images.
    """
    # Rows are the cheaper to read, so the pass across them gets the fewer rows.
    order = (1, 2) if maps[0].shape[0] < maps[0].shape[1] else (2, 1)
    dtype = dtype or images.dtype

    def by_axes(x: jax.Array, maps: Sequence[Any]) -> jax.Array:
        x = x.astype(dtype)
        for axis in order:
            matrix = maps[axis - 1]
            if isinstance(matrix, Taps):
                x = _by_taps(x, matrix, axis, is_second=axis == order[1])
            elif isinstance(matrix, Band):
                x = _by_tiles(x, matrix, axis)
            else:
                x = _by_matrix(x, matrix, axis)
        return x

    def by_products(x: jax.Array) -> jax.Array:
        matrices, y = [_dense(taps, dtype) for taps in maps], x.astype(dtype)
        for axis in order:
            y = contracted(y, matrices[axis - 1], axis)

        def careful(x: jax.Array) -> jax.Array:
            return jnp.moveaxis(by_axes(jnp.moveaxis(x, 2, 0), matrices), 0, 2)

        # A NaN or an infinity in x would have spread, even through a weight of zero. The images
        # pass through the conditional in the order that they are stored in, which saves copies.
        y = guarded(jnp.isfinite(y), jnp.moveaxis(y, 0, 2), careful, jnp.moveaxis(x, 0, 2))
        return jnp.moveaxis(y, 2, 0)

    if dtype != np.float32 or not all(isinstance(matrix, Taps) for matrix in maps):
        return by_axes(images, maps)
    is_small = all(math.prod(taps.shape) <= _MOST_DENSE_ON_TPU for taps in maps)
    form = Form("matrix", [TPU], by_products, lambda _: is_small)
    return in_best_form(lambda x: by_axes(x, maps), images, forms=[form])


def _dense(taps: Any, dtype: Any) -> jax.Array:
    """Built on the device, so that the program holds only the table."""
    pixels, weights = taps.table()
    rows = np.arange(taps.shape[0], dtype=np.int32)
    return jnp.zeros(taps.shape, dtype).at[rows, pixels].add(weights.astype(dtype))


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


def contracted(x: jax.Array, matrix: jax.Array, axis: int) -> jax.Array:
    """The plain product with a matrix of shape [outputs, inputs] along the height or width."""
    subscripts = "nhwc,oh->nowc" if axis == 1 else "nhwc,ow->nhoc"
    return jnp.einsum(subscripts, x, matrix.astype(x.dtype), precision="highest")


def _by_taps(x: jax.Array, taps: Taps, axis: int, is_second: bool) -> jax.Array:
    pixels, weights = taps.table()
    if len(pixels) > _MOST_GATHERS:
        if math.prod(taps.shape) <= MOST_DENSE:
            return _by_matrix(x, _dense(taps, x.dtype), axis)
        read = regrouped(picked(x, pixels.ravel(), axis), axis, axis + 1, pixels.shape)
        table = jnp.expand_dims(
            weights.astype(x.dtype), [a for a in range(5) if a not in (axis, axis + 1)]
        )
        return jnp.where(table == 0, 0, table * read).sum(axis, x.dtype)
    if is_second and len(pixels) > 1:
        # XLA stores an array that is padded. It would otherwise repeat the first pass per tap.
        x = jnp.pad(x, [(0, int(other == axis)) for other in range(x.ndim)])
    values = [picked(x, tap, axis) for tap in pixels]
    factors = [along(tap, axis, x.ndim) for tap in weights.astype(x.dtype)]
    if taps.interpolates and len(values) == 2:
        return lerp(values[0], values[1], factors[1])
    terms = [jnp.where(w == 0, 0, w * value) for w, value in zip(factors, values)]
    return functools.reduce(operator.add, terms)


def _by_tiles(x: jax.Array, band: Band, axis: int) -> jax.Array:
    """Visits only the tiles that the band crosses, however the scale turns out."""
    (new, old), (height, width) = band.sizes, map(min, band.sizes, _TILE)

    def stretch(first: jax.Array, length: int, size: int) -> tuple[jax.Array, ...]:
        """The last one moves back to fit, and leaves out what has been visited."""
        start = jnp.minimum(first, size - length)
        places = start + jnp.arange(length, dtype=np.int32)
        return start, places, places >= first

    def add_rows(y: jax.Array, first_row: jax.Array) -> tuple[jax.Array, None]:
        row, rows, is_new_row = stretch(first_row, height, new)
        first, last = (
            jnp.clip(jnp.nan_to_num(end), 0, old - 1).astype(np.int32) for end in band.span(rows)
        )

        def tile(i: jax.Array) -> tuple[jax.Array, jax.Array]:
            column, columns, is_new = stretch(first + i * width, width, old)
            return column, jnp.where(is_new_row[:, None] & is_new, band.weights(rows, columns), 0)

        def add_tile(i: jax.Array, y: jax.Array) -> jax.Array:
            column, matrix = tile(i)
            matrix, source, target = matrix / jnp.where(total == 0, 1, total), column, row
            if band.is_transposed:
                matrix, source, target = matrix.T, row, column
            part = _by_matrix(
                jax.lax.dynamic_slice_in_dim(x, source, matrix.shape[1], axis), matrix, axis
            )
            part += jax.lax.dynamic_slice_in_dim(y, target, matrix.shape[0], axis)
            return jax.lax.dynamic_update_slice_in_dim(y, part, target, axis)

        count = (last - first) // width + 1
        total = jax.lax.fori_loop(
            np.int32(1),
            count,
            lambda i, total: total + tile(i)[1].sum(1, keepdims=True),
            tile(jnp.int32(0))[1].sum(1, keepdims=True),
        )
        return jax.lax.fori_loop(np.int32(0), count, add_tile, y), None

    blank = jnp.zeros_like(picked(x, np.zeros(band.shape[0]), axis))
    y, _ = jax.lax.scan(add_rows, blank, jnp.arange(0, new, height, dtype=np.int32))
    return jnp.where(band.is_valid, y, jnp.nan)


def _by_matrix(x: jax.Array, matrix: jax.Array, axis: int) -> jax.Array:
    """`contracted`, in which a weight of zero also silences a NaN or an infinity."""
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return contracted(x, matrix, axis)

    def mark(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        pending, y = state
        special = pending & ~jnp.isfinite(x)
        signs = jnp.where(special & jnp.isinf(x), jnp.sign(x), 0)
        count = contracted(special.astype(x.dtype), matrix != 0, axis)
        balance = contracted(signs, jnp.sign(matrix), axis)
        # The sum is infinite if all such taps are infinities that pull the same way.
        value = jnp.where(jnp.abs(balance) == count, balance * jnp.inf, jnp.nan)
        return pending & False, jnp.where(count > 0, value, y)

    finite = jnp.isfinite(x)
    start = (~finite.all(), contracted(jnp.where(finite, x, 0), matrix, axis))
    # A loop of at most one turn: under vmap, a `cond` would always run.
    return jax.lax.while_loop(lambda state: state[0], mark, start)[1]
