"""Max pooling, spelt for accelerators. A TPU would write out each slice of the reference."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._forms import GPU, TPU, Form, guarded
from tfgrads._ops._common.windows import Windows, per_axis
from tfgrads._ops.nn.pooling import spans, taps
from tfgrads._ops.nn.pooling.max.select_and_scatter import add_at_maxima
from tfgrads._ops.nn.pooling.pallas_forms import pallas_form
from tfgrads._ops.nn.pooling.spans import Maximum, Spans, beats


def is_tiling(windows: Windows) -> bool:
    """Whether the windows cover the input, each element once, and a byte can hold a winner."""
    windows = taps.tiled(windows)
    is_plain = max(windows.dilations) == 1 and taps.tap_count(windows) <= 256
    return is_plain and windows.sizes == windows.strides and not any(map(any, windows.pads))


def forward(windows: Windows, shape: Sequence[int], find: Callable[..., Any]) -> list[Form]:
    """Forms of `find(x)`, which gives the maxima and their offsets."""

    def by_window(x: jax.Array) -> tuple[jax.Array, jax.Array]:
        return _maxima(windows, x), find(x)[1]

    forms = _pallas("pool", windows, shape)
    if is_tiling(windows):
        forms.append(Form("tiles", [TPU], functools.partial(_find_in_tiles, windows), _is_float))
    elif max(windows.dilations) == 1:
        forms.append(Form("select_and_scatter", [TPU], by_window, _is_float))
    if taps.tap_count(windows) <= taps.MOST_UNROLLED:
        forms.append(Form("taps", [GPU], functools.partial(_find_by_taps, windows), _is_float))
    return forms


def backward(windows: Windows, shape: Sequence[int], has_input: bool) -> list[Form]:
    """Forms of a function of the gradient, the offsets and perhaps the pool's input."""

    def is_alike(grad: jax.Array, _: jax.Array, x: jax.Array) -> bool:
        return _is_float(x) and x.dtype == grad.dtype

    forms = _pallas("spread", windows, shape, 2)
    if is_tiling(windows):
        forms.append(Form("tiles", [TPU], functools.partial(_route_in_tiles, windows), _is_float))
    elif has_input:
        scatter = functools.partial(_scatter, windows)
        forms.append(Form("select_and_scatter", [TPU], scatter, is_alike))
    return forms


def _is_float(x: jax.Array, *_: jax.Array) -> bool:
    return jnp.issubdtype(x.dtype, jnp.floating)


def _geometry(windows: Windows, rank: int) -> tuple[Any, Any, Any]:
    sizes, strides = (per_axis(windows, v, [1] * rank) for v in (windows.sizes, windows.strides))
    return sizes, strides, per_axis(windows, windows.pads, [(0, 0)] * rank)


def _maxima(windows: Windows, x: jax.Array) -> jax.Array:
    def reduced(reducer: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
        low = np.array(-np.inf, x.dtype)
        return lambda x: jax.lax.reduce_window(x, low, reducer, *_geometry(windows, x.ndim))

    if windows.sizes != windows.strides:
        return reduced(jax.lax.max)(x)
    # On a CPU, where this form is tested, XLA's maximum over disjoint windows skips NaN. The
    # compiler for a v6e aborts on the remedy.
    keeping_nan = reduced(lambda a, b: jax.lax.select(a != a, a, jax.lax.max(a, b)))
    return jax.lax.platform_dependent(x, tpu=reduced(jax.lax.max), default=keeping_nan)


def _scatter(windows: Windows, grad: jax.Array, _: jax.Array, x: jax.Array) -> jax.Array:
    """The test for NaN is free, since XLA merges it with the forward pass."""
    geometry = _geometry(windows, x.ndim)

    def with_nan(grad: jax.Array, x: jax.Array) -> jax.Array:
        has_nan, is_nan = jnp.isnan(_maxima(windows, x)), jnp.isnan(x)
        to_nan = add_at_maxima(jnp.where(has_nan, grad, 0), is_nan.astype(x.dtype), *geometry)
        return to_nan + add_at_maxima(jnp.where(has_nan, 0, grad), x, *geometry)

    quick = add_at_maxima(grad, x, *geometry)
    return guarded(~jnp.isnan(_maxima(windows, x)), quick, with_nan, grad, x)


def _find_by_taps(windows: Windows, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Compares tap with tap. A test of each for NaN would be moved out, and stored."""
    pool = Maximum(windows.sizes[-1])
    terms = (
        pool.term(taps.tap(x, offset, windows, -np.inf), jnp.asarray(offset))
        for offset in range(taps.tap_count(windows))
    )
    maxima, offsets = spans.folded(pool, terms)
    offsets = taps.past_padding(offsets, maxima == -np.inf, windows)
    return maxima, jax.lax.optimization_barrier(offsets)


def _pixels_first(windows: Windows, rank: int) -> list[int]:
    axes = windows.layout.spatial_axes
    return [*axes, *(axis for axis in range(rank) if axis not in axes)]


def _tile_offsets(windows: Windows, shape: Any) -> jax.Array:
    """For an array of shape (tiles, size, tiles, size, ...), each element's offset in its tile."""
    steps = [
        jax.lax.broadcasted_iota(np.int32, shape, 2 * i + 1) for i in range(len(windows.sizes))
    ]
    return taps.ravel(steps, windows.sizes)


def _tiled_shape(windows: Windows, others: Any) -> tuple[int, ...]:
    return (*(n for pair in zip(windows.output_sizes, windows.sizes) for n in pair), *others)


def _find_in_tiles(windows: Windows, x: jax.Array) -> tuple[jax.Array, ...]:
    def better(a: tuple[jax.Array, ...], b: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        wins = beats(a[0], b[0]) | (~beats(b[0], a[0]) & (a[1] < b[1]))
        return tuple(jax.lax.select(wins, *pair) for pair in zip(a, b))

    order, count = _pixels_first(windows, x.ndim), len(windows.sizes)
    x = x.transpose(order)
    x = x.reshape(_tiled_shape(windows, x.shape[count:]))
    operands = x, _tile_offsets(windows, x.shape).astype(np.uint8)
    worst = np.array(-np.inf, x.dtype), np.uint8(255)
    found = jax.lax.reduce(operands, worst, better, range(1, 2 * count, 2))
    return tuple(y.transpose(np.argsort(order)) for y in jax.lax.optimization_barrier(found))


def _route_in_tiles(windows: Windows, grad: jax.Array, offsets: jax.Array) -> jax.Array:
    order, count = _pixels_first(windows, grad.ndim), len(windows.sizes)
    grad, offsets = (
        jnp.expand_dims(y.transpose(order), range(1, 2 * count, 2)) for y in (grad, offsets)
    )
    others = grad.shape[2 * count :]
    is_winner = offsets == _tile_offsets(windows, _tiled_shape(windows, others)).astype(np.uint8)
    # Or XLA moves the reshape above the select, and then writes out each broadcast.
    routed = jax.lax.optimization_barrier(jnp.where(is_winner, grad, 0))
    return routed.reshape(*windows.input_sizes, *others).transpose(np.argsort(order))


def _pallas(kernel: str, windows: Windows, shape: Sequence[int], reads: int = 1) -> list[Form]:
    """They take images whose windows share one row or column at most."""
    layout = windows.layout
    if (
        layout.spatial_rank != 2
        or len(shape) != 4
        or layout.channels_first
        or max(windows.dilations) > 1
    ):
        return []
    axes = list(zip(windows.input_sizes, windows.sizes, windows.strides, windows.pads))
    if not isinstance(math.prod(windows.input_sizes), int) or not all(
        length <= spans.LONGEST_AXIS and size <= min(stride + 1, spans.WIDEST) and before < stride
        for length, size, stride, (before, _) in axes
    ):
        return []

    def call(function: Callable[..., Any], *arrays: jax.Array) -> Any:
        def along(count: int, length: int, size: int, stride: int, pads: Any) -> Spans:
            starts = jnp.arange(count, dtype=np.int32) * stride - pads[0]
            return Spans(starts, jnp.minimum(starts + size, length), length, size, size > stride)

        rows, columns = (along(count, *axis) for count, axis in zip(windows.output_sizes, axes))
        return function(Maximum(windows.sizes[1]), rows, columns, *arrays[:reads])

    return [pallas_form(kernel, per_axis(windows, windows.input_sizes, shape), call)]
