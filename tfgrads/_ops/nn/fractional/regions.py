"""Pooling over regions whose bounds are data, with gathers and selects but no scatter.

A region is a rectangle, so every step runs along one axis and then along the other.
"""

import dataclasses
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native
from tfgrads._forms import in_best_form
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops._common.shapes import along
from tfgrads._ops.nn.fractional.forms import accelerator_forms
from tfgrads._ops.nn.pooling.kernels import attributes
from tfgrads._ops.nn.pooling.spans import Maximum, Mean

_ROWS, _COLUMNS = 1, 2
_UNROLLED_WIDTH = 8


class Bounds(NamedTuple):
    """Region i covers rows top[i] up to bottom[i]; likewise for columns. The ends are exclusive."""

    top: jax.Array
    bottom: jax.Array
    left: jax.Array
    right: jax.Array

    def along(self, axis: int) -> tuple[jax.Array, jax.Array]:
        return (self.top, self.bottom) if axis == _ROWS else (self.left, self.right)

    def areas(self) -> jax.Array:
        return along(self.bottom - self.top, _ROWS, 4) * along(self.right - self.left, _COLUMNS, 4)


@dataclasses.dataclass(frozen=True)
class Regions:
    """What is known of the regions at trace time.

    Attributes:
        size: The input's height and width.
        overlapping: Whether neighbours share their boundary.
        widest: Limits on a region's height and width; None if the caller chose the sequences.
    """

    size: tuple[int, ...]
    overlapping: bool
    widest: tuple[int, ...] | None = None

    def bounds(self, rows: jax.Array, columns: jax.Array) -> Bounds:
        """A sequence that is not increasing within the input gives empty regions, and so NaN."""
        edges = []
        for cuts, size in zip((rows, columns), self.size):
            valid: Any = True
            if self.widest is None:
                valid = jnp.all((cuts >= 0) & (cuts <= min(size, jnp.iinfo(cuts.dtype).max)))
                valid &= jnp.all(cuts[1:] > cuts[:-1])
            cuts = jnp.where(valid, cuts, 0).astype(np.int32)
            edges += [cuts[:-1], jnp.minimum(cuts[1:] + (valid & self.overlapping), size)]
        return Bounds(*edges)

    @property
    def stride(self) -> int:
        """A winner is coded as row * stride + column, counted from its region's corner."""
        return (self.widest or self.size)[1]

    @property
    def largest_area(self) -> int:
        return math.prod(self.widest or self.size)

    @property
    def shrink(self) -> float:
        """A factor that is exact, and with which no sum over a region can overflow."""
        return 0.5 ** self.largest_area.bit_length()

    def fold(self, axis: int, bounds: Bounds, step: Callable[[Any, Any], Any], first: Any) -> Any:
        """Runs `step(k, state)` for each position k of a region after the first."""
        if self.widest is None:
            starts, ends = bounds.along(axis)
            return jax.lax.fori_loop(np.int32(1), jnp.max(ends - starts), step, first)
        width = self.widest[axis - 1]
        if width > _UNROLLED_WIDTH:
            return jax.lax.fori_loop(np.int32(1), np.int32(width), step, first)
        for k in range(1, width):
            first = step(k, first)
        return first

    def run(
        self, kernel: str, definition: Callable[..., Any], *arrays: jax.Array, when: bool = True
    ) -> Any:
        """`arrays` are a pooled or unpooled image, perhaps the winners, then the bounds."""
        batch, _, _, channels = arrays[0].shape
        shape = batch, *self.size, channels
        sizes = attributes(shape, (arrays[-4].size, arrays[-2].size), self.stride)
        forms = _native.kernel_forms(kernel, sizes, when=when, needs="smaller regions")
        if self.widest and jnp.issubdtype(arrays[0].dtype, jnp.floating):
            pool = Maximum(self.stride) if "max" in kernel else Mean(self.shrink)
            forms += accelerator_forms(
                pool, "backward" in kernel, shape, self.widest, self.overlapping
            )
        return in_best_form(definition, *arrays, forms=forms)


def _take(x: jax.Array, positions: jax.Array, axis: int) -> jax.Array:
    return jnp.take(x, positions, axis, mode="clip")


def _nan_unless_valid(x: jax.Array, bounds: Bounds) -> jax.Array:
    if not jnp.issubdtype(x.dtype, jnp.floating):
        return x
    return jnp.where(jnp.all(bounds.areas() > 0), x, jnp.nan)


def maxima(regions: Regions, x: jax.Array, bounds: Bounds) -> tuple[jax.Array, jax.Array]:
    """Each region's maximum, and its winner: the first in row-major order, with NaN largest."""
    code = np.uint8 if regions.largest_area < 256 else np.int32

    def along(axis: int, x: jax.Array, winners: Any, weight: int, bounds: Bounds) -> Any:
        starts, ends = bounds.along(axis)

        def candidate(k: Any) -> tuple[jax.Array, jax.Array]:
            positions = jnp.minimum(starts + k, ends - 1)  # A repeated element cannot win again.
            values = _take(x, positions, axis)
            inner = (
                jnp.zeros_like(values, code) if winners is None else _take(winners, positions, axis)
            )
            return values, inner + jnp.asarray(k * weight).astype(code)

        def step(k: Any, best: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            values, codes = candidate(k)
            wins = ~(values <= best[0]) & ~jnp.isnan(best[0])
            return jnp.where(wins, values, best[0]), jnp.where(wins, codes, best[1])

        return regions.fold(axis, bounds, step, candidate(0))

    def definition(x: jax.Array, *edges: jax.Array) -> tuple[jax.Array, jax.Array]:
        bounds = Bounds(*edges)
        in_rows, winners = along(_COLUMNS, x, None, 1, bounds)
        return along(_ROWS, in_rows, winners, regions.stride, bounds)

    return regions.run("max_pool", definition, x, *bounds)


def _covering(regions: Regions, axis: int, bounds: Bounds) -> list[tuple[jax.Array, jax.Array]]:
    """The one or two regions over each input position, with its offset in them; -1 if outside."""
    starts, ends = bounds.along(axis)
    positions = jnp.arange(regions.size[axis - 1], dtype=np.int32)
    last = jnp.searchsorted(starts, positions, "right", method="scan_unrolled") - 1
    covering = []
    for region in (last, last - 1)[: 1 + regions.overlapping]:
        inside = (region >= 0) & (positions < _take(ends, region, 0))
        offset = jnp.where(inside, positions - _take(starts, region, 0), -1)
        covering.append((region, along(offset, axis, 4)))
    return covering


def to_winners(regions: Regions, grad: jax.Array, winners: jax.Array, bounds: Bounds) -> jax.Array:
    """Sends each region's gradient to its winner."""

    def definition(grad: jax.Array, winners: jax.Array, *edges: jax.Array) -> jax.Array:
        bounds, g = Bounds(*edges), grad.astype(accumulator(grad.dtype))
        stride = winners.dtype.type(regions.stride)
        by_row, columns = [], []
        for region, offset in _covering(regions, _ROWS, bounds):
            codes = _take(winners, region, _ROWS)
            won = codes // stride == offset
            by_row.append(jnp.where(won, _take(g, region, _ROWS), 0))
            columns.append(jnp.where(won, codes % stride, 0))
        # Two regions that win in the same row win at the same column.
        g, column = sum(by_row[1:], by_row[0]), jnp.maximum(columns[0], columns[-1])
        total = sum(
            jnp.where(_take(column, region, _COLUMNS) == offset, _take(g, region, _COLUMNS), 0)
            for region, offset in _covering(regions, _COLUMNS, bounds)
        )
        return _nan_unless_valid(jnp.asarray(total, grad.dtype), bounds)

    return regions.run("max_pool_backward", definition, grad, winners, *bounds)


def at_winners(regions: Regions, x: jax.Array, winners: jax.Array, bounds: Bounds) -> jax.Array:
    """The transpose of `to_winners`."""
    rows, columns = jnp.divmod(winners.astype(np.int32), regions.stride)
    top, left = along(bounds.top, _ROWS, 4), along(bounds.left, _COLUMNS, 4)
    positions = (rows + top) * x.shape[2] + columns + left
    picked = jnp.take_along_axis(
        jax.lax.collapse(x, 1, 3), jax.lax.collapse(positions, 1, 3), axis=1, mode="clip"
    )
    return _nan_unless_valid(picked.reshape(winners.shape), bounds)


def _region_sums(regions: Regions, x: jax.Array, bounds: Bounds) -> jax.Array:
    def summed(axis: int, x: jax.Array) -> jax.Array:
        starts, ends = bounds.along(axis)
        compensated = regions.widest is None or regions.widest[axis - 1] > _UNROLLED_WIDTH

        def step(k: Any, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            total, lost = state
            is_inside = along(starts + k < ends, axis, 4)
            term = jnp.where(is_inside, _take(x, starts + k, axis), 0) + lost
            if compensated:  # Kahan's summation, so that a long sum does not drift.
                lost = term - ((total + term) - total)
                lost = jnp.where(jnp.isfinite(lost), lost, 0)
            return total + term, lost

        first = _take(x, starts, axis)
        return regions.fold(axis, bounds, step, (first, jnp.zeros_like(first)))[0]

    return summed(_COLUMNS, summed(_ROWS, x))


def _covering_sums(regions: Regions, x: jax.Array, bounds: Bounds) -> jax.Array:
    """The transpose of `_region_sums`."""
    for axis in (_COLUMNS, _ROWS):
        covering = _covering(regions, axis, bounds)
        terms = [jnp.where(offset >= 0, _take(x, region, axis), 0) for region, offset in covering]
        x = sum(terms[1:], terms[0])
    return x


def averages(regions: Regions, x: jax.Array, bounds: Bounds) -> jax.Array:
    if jnp.issubdtype(x.dtype, jnp.integer):
        return _integer_averages(regions, x, bounds)

    def definition(x: jax.Array, *edges: jax.Array) -> jax.Array:
        bounds, wide, shrink = Bounds(*edges), accumulator(x.dtype), regions.shrink
        sums = _region_sums(regions, x.astype(wide) * shrink, bounds)
        return _nan_unless_valid(sums / (bounds.areas().astype(wide) * shrink), bounds).astype(
            x.dtype
        )

    return regions.run("average_pool", definition, x, *bounds, when=regions.largest_area <= 256)


def spread_averages(regions: Regions, grad: jax.Array, bounds: Bounds) -> jax.Array:
    """The transpose of `averages`."""
    if jnp.issubdtype(grad.dtype, jnp.integer):
        return _spread_integers(regions, grad, bounds)

    def definition(grad: jax.Array, *edges: jax.Array) -> jax.Array:
        bounds, wide = Bounds(*edges), accumulator(grad.dtype)
        shares = grad.astype(wide) / bounds.areas().astype(wide)
        return _nan_unless_valid(_covering_sums(regions, shares, bounds), bounds).astype(grad.dtype)

    return regions.run("average_pool_backward", definition, grad, *bounds)


def _wide_integers(x: jax.Array) -> jax.Array:
    return x.astype(np.int32) if x.dtype.itemsize < 4 else x


def _integer_averages(regions: Regions, x: jax.Array, bounds: Bounds) -> jax.Array:
    """Truncates toward zero, exactly, even where the sum wraps round."""
    wide, real = (
        _wide_integers(x),
        jax.dtypes.canonicalize_dtype(float if x.itemsize > 4 else np.float32),
    )
    signed = np.dtype(f"int{8 * wide.itemsize}")
    estimate = averages(regions, x.astype(real), bounds).astype(wide.dtype)
    areas = bounds.areas()
    excess = _region_sums(regions, wide, bounds) - estimate * areas.astype(wide.dtype)
    correction, remainder = jnp.divmod(excess.astype(signed), areas)
    floor = estimate + correction.astype(wide.dtype)
    return (floor + ((floor < 0) & (remainder != 0))).astype(x.dtype)


def _spread_integers(regions: Regions, grad: jax.Array, bounds: Bounds) -> jax.Array:
    """Adds the shares as whole parts and fractions, then truncates toward zero."""
    wide, areas = _wide_integers(grad), jnp.maximum(bounds.areas(), 1)
    whole, remainder = jnp.divmod(wide, areas.astype(wide.dtype))
    fraction = _covering_sums(regions, remainder.astype(np.float32) / areas, bounds)
    rounding = 1e-6  # Thirds must add up to a whole.
    carry = jnp.floor(fraction + rounding)
    floor = _covering_sums(regions, whole, bounds) + carry.astype(wide.dtype)
    return (floor + ((floor < 0) & (fraction - carry > rounding))).astype(grad.dtype)
