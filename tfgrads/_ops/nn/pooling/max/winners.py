"""The winner of each window, and the two linear maps that follow it.

The first maximum in row-major order wins. NaN counts as the largest value, and padding never wins.
A winner is kept as its offset in the window. `to_winners` and `at_winners` are exact transposes and
each other's gradient, so between them they give every derivative of a max pool.
"""

import functools
import math

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.op import transposes
from tfgrads._ops._common.dtypes import bounds
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.sharding import regrouped
from tfgrads._ops._common.windows import Windows, is_empty, per_axis
from tfgrads._ops.nn.pooling import kernels, taps, volumes
from tfgrads._ops.nn.pooling.geometry import pooled_shape
from tfgrads._ops.nn.pooling.max import max_forms


def offset_dtype(windows: Windows) -> np.dtype:
    return np.dtype(np.uint8 if taps.tap_count(windows) <= 256 else np.int32)


def find_winners(x: jax.Array, windows: Windows) -> tuple[jax.Array, jax.Array]:
    """The maximum of each window, and its offset."""
    if is_empty(windows):
        maxima = jnp.full_like(x, bounds(x.dtype)[0], shape=pooled_shape(windows, x.shape))
        return maxima, jnp.zeros_like(maxima, offset_dtype(windows))
    unrolled = taps.tap_count(windows) <= taps.MOST_UNROLLED
    find = functools.partial(
        _find_with_slices if unrolled else _find_with_reduction, windows=windows
    )
    forms = max_forms.forward(windows, x.shape, find) + volumes.forms(_find_in_volume, windows, x)
    return kernels.pooled("max_pool", find, windows, x, forms=forms)


def _find_in_volume(within: Windows, across: Windows, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    def best_plane(maxima: jax.Array, offsets: jax.Array) -> tuple[jax.Array, jax.Array]:
        maxima, depths = find_winners(maxima, across)
        return maxima, depths * taps.tap_count(within) + pick(offsets, depths, across)

    found = volumes.in_planes(lambda x: find_winners(x, within), x)
    return volumes.across_planes(best_plane, *found)


def _find_with_slices(x: jax.Array, windows: Windows) -> tuple[jax.Array, jax.Array]:
    low, dtype = bounds(x.dtype)[0], offset_dtype(windows)
    candidates = [taps.tap(x, offset, windows, low) for offset in range(taps.tap_count(windows))]
    maxima = functools.reduce(jax.lax.max, candidates)

    def keep_earlier(offset: int, later: jax.Array) -> jax.Array:
        wins = (candidates[offset] == maxima) | jnp.isnan(candidates[offset])
        return jnp.where(wins, dtype.type(offset), later)

    offsets = taps.fold(windows, keep_earlier, jnp.zeros_like(maxima, dtype))
    return maxima, stored(taps.past_padding(offsets, maxima == low, windows))


def stored(offsets: jax.Array) -> jax.Array:
    """Keeps XLA from finding the winners anew, from the whole input, at each use of one."""
    return jax.lax.optimization_barrier(offsets)


def _find_with_reduction(x: jax.Array, windows: Windows) -> tuple[jax.Array, jax.Array]:
    def better(a: tuple[jax.Array, ...], b: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        (a_value, a_position), (b_value, b_position) = a, b
        a_is_top = (a_value >= b_value) | (a_value != a_value)
        b_is_top = (b_value >= a_value) | (b_value != b_value)
        a_wins = a_is_top & (~b_is_top | (a_position < b_position))
        return tuple(jax.lax.select(a_wins, *pair) for pair in zip(a, b))

    ones = (1,) * x.ndim
    positions = jnp.arange(math.prod(windows.input_sizes), dtype=jnp.int32)
    positions = positions.reshape(per_axis(windows, windows.input_sizes, ones))
    maxima, winners = jax.lax.reduce_window(
        (x, jnp.zeros_like(x, jnp.int32) + positions),
        (
            bounds(x.dtype)[0],
            np.array(np.iinfo(np.int32).max, np.int32),
        ),  # Padding loses every tie.
        better,
        per_axis(windows, windows.sizes, ones),
        per_axis(windows, windows.strides, ones),
        per_axis(windows, windows.pads, [(0, 0)] * x.ndim),
    )
    axes = zip(taps.unravel(winners, windows.input_sizes), taps.window_starts(windows, x.ndim))
    offsets = taps.ravel([at - start for at, start in axes], windows.sizes)
    return maxima, offsets.astype(offset_dtype(windows))


@builtin_op("_ToWinners", own_dtype=["offsets"], listed=False)
def to_winners(grad: jax.Array, offsets: jax.Array, *, windows: Windows) -> jax.Array:
    """Adds each window's entry of `grad` to its winner, in an array shaped like the input."""
    return route(grad, offsets, windows)


@builtin_op("_AtWinners", own_dtype=["offsets"], listed=False)
def at_winners(values: jax.Array, offsets: jax.Array, *, windows: Windows) -> jax.Array:
    """Reads `values`, which is shaped like the input, at each window's winner."""
    return pick(values, offsets, windows)


transposes(to_winners, at_winners)


@builtin_op("_ToWinnersOf", own_dtype=["offsets", "x"], listed=False, linear_in=["grad"])
def _to_winners_of(
    grad: jax.Array, offsets: jax.Array, x: jax.Array, *, windows: Windows
) -> jax.Array:
    return route(grad, offsets, windows, x)


@gradient_of("_ToWinnersOf")
def _to_winners_of_gradient(op: Operation, grad: jax.Array) -> tuple[jax.Array, None, None]:
    return at_winners(grad, op.inputs[1], **op.attrs), None, None


def max_pool_gradient(
    grad: jax.Array, offsets: jax.Array, x: jax.Array, windows: Windows
) -> jax.Array:
    """`to_winners` for the max pool of x. Of `offsets` and x, XLA keeps the one that it uses."""
    if max_forms.is_tiling(windows):
        return to_winners(grad, offsets, windows=windows)
    return _to_winners_of(grad, offsets, jax.lax.stop_gradient(x), windows=windows)


def route(
    grad: jax.Array, offsets: jax.Array, windows: Windows, x: jax.Array | None = None
) -> jax.Array:
    """What `to_winners` computes. A TPU is quicker if given x, whose max pool found the offsets."""
    definition = functools.partial(_route, windows=windows)
    if is_empty(windows):
        return definition(grad, offsets)
    spare = [] if x is None or max_forms.is_tiling(windows) else [x]
    forms = max_forms.backward(windows, grad.shape, bool(spare))
    forms += volumes.forms(_route_in_volume, windows, grad, count=2)
    return kernels.pooled(
        "max_pool_backward", definition, windows, grad, offsets, spare=spare, forms=forms
    )


def _route_in_volume(
    within: Windows, across: Windows, grad: jax.Array, offsets: jax.Array
) -> jax.Array:
    """Windows that choose the same plane have the same winner in it."""

    def to_planes(grad: jax.Array, offsets: jax.Array) -> tuple[jax.Array, jax.Array]:
        depths, inner = taps.unravel(offsets.astype(np.int32), (0, taps.tap_count(within)))
        depths = depths.astype(np.uint8)
        # The high bits count those windows, and the low bits add up their equal offsets.
        sums = route((inner + 2**16).astype(np.float32), depths, across)
        counts = jnp.floor(sums / 2**16)
        inner = jnp.round((sums - counts * 2**16) / jnp.maximum(counts, 1))
        return route(grad, depths, across), inner.astype(np.uint8)

    in_planes = volumes.across_planes(to_planes, grad, offsets)
    return volumes.in_planes(functools.partial(route, windows=within), *in_planes)


def _route(grad: jax.Array, offsets: jax.Array, windows: Windows) -> jax.Array:
    if is_empty(windows):
        return jnp.zeros_like(grad, shape=per_axis(windows, windows.input_sizes, grad.shape))
    if taps.overlap(windows) <= taps.MOST_UNROLLED:
        return taps.spread(windows, widened(grad), offsets).astype(grad.dtype)
    positions, axis = _flat_positions(offsets, windows), windows.layout.spatial_axes[0]
    total = add_along_axis(
        _flattened(grad, windows), positions, axis, math.prod(windows.input_sizes)
    )
    return regrouped(total, axis, axis + 1, windows.input_sizes)


def pick(values: jax.Array, offsets: jax.Array, windows: Windows) -> jax.Array:
    """What `at_winners` computes."""
    zeros = jnp.zeros_like(offsets, values.dtype)
    if is_empty(windows):
        return zeros
    if taps.tap_count(windows) <= taps.MOST_UNROLLED:
        return taps.fold(
            windows,
            lambda i, others: jnp.where(offsets == i, taps.tap(values, i, windows, 0), others),
            zeros,
        )
    positions, axis = _flat_positions(offsets, windows), windows.layout.spatial_axes[0]
    picked = read_along_axis(_flattened(values, windows), positions, axis)
    return regrouped(picked, axis, axis + 1, windows.output_sizes)


def _flattened(x: jax.Array, windows: Windows) -> jax.Array:
    """Merges the spatial axes."""
    axes = windows.layout.spatial_axes
    start, stop = axes[0], axes[-1] + 1
    return regrouped(x, start, stop, [math.prod(x.shape[start:stop])])


def _flat_positions(offsets: jax.Array, windows: Windows) -> jax.Array:
    """Where the winners lie on the merged axis; -1 for a window that is all padding."""
    coordinates = taps.coordinates_of(offsets.astype(jnp.int32), windows, offsets.ndim)
    positions = taps.ravel(coordinates, windows.input_sizes)
    return _flattened(jnp.where(taps.is_inside(coordinates, windows), positions, -1), windows)


def read_along_axis(values: jax.Array, positions: jax.Array, axis: int) -> jax.Array:
    """Gathers along one axis. A position outside it reads zero."""
    others = tuple(other for other in range(values.ndim) if other != axis)
    numbers = jax.lax.GatherDimensionNumbers((), (axis,), (axis,), others, others)
    sizes = [int(size != 0) for size in values.shape]
    return jax.lax.gather(values, positions[..., None], numbers, sizes, mode="fill", fill_value=0)


def add_along_axis(values: jax.Array, positions: jax.Array, axis: int, size: int) -> jax.Array:
    """The transpose of `read_along_axis`, onto an axis of this size."""
    others = tuple(other for other in range(values.ndim) if other != axis)
    numbers = jax.lax.ScatterDimensionNumbers((), (axis,), (axis,), others, others)
    wide = widened(values)
    shape = (*values.shape[:axis], size, *values.shape[axis + 1 :])
    zeros = jnp.zeros_like(wide, shape=shape, out_sharding=jax.typeof(wide).sharding)
    total = jax.lax.scatter_add(zeros, positions[..., None], wide, numbers, mode="drop")
    return total.astype(values.dtype)
