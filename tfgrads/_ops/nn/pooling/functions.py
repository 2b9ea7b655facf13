"""The pooling functions of `tf.nn`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.shapes import integer_list
from tfgrads._ops._common.sharding import regrouped
from tfgrads._ops._common.windows import (
    IMPLICIT_PADDINGS,
    Layout,
    Windows,
    padded_spatially,
    per_axis,
)
from tfgrads._ops.nn.pooling.average.ops import avg_pool_3d_op, avg_pool_op
from tfgrads._ops.nn.pooling.max.argmax import max_pool_with_argmax_op
from tfgrads._ops.nn.pooling.max.ops import max_pool_3d_op, max_pool_op

_OPS = {
    ("MAX", 2): max_pool_op,
    ("MAX", 3): max_pool_3d_op,
    ("AVG", 2): avg_pool_op,
    ("AVG", 3): avg_pool_3d_op,
}


def _pooled(
    kind: str,
    spatial_rank: int | None,
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: Any,
) -> jax.Array:
    x = as_array("input", input)
    if spatial_rank is not None:
        checks.rank("input", x, spatial_rank + 2)
    elif x.ndim not in (3, 4, 5):
        raise checks.BadValue(f"input must have rank 3, 4 or 5, got shape {x.shape}.")
    layout = Layout.of_function(data_format, x.ndim - 2)
    if kind == "AVG" or layout.spatial_rank == 3:
        checks.one_of("padding", freeze("padding", padding), IMPLICIT_PADDINGS)
    ksize, strides = layout.expand("ksize", ksize), layout.expand("strides", strides)
    run = _pool_sequences if layout.spatial_rank == 1 else _run_op
    return run(x, kind, layout, ksize, strides, *layout.padding(padding))


def _run_op(
    x: jax.Array, kind: str, layout: Layout, ksize: Any, strides: Any, padding: str, pads: Any
) -> jax.Array:
    attrs = dict(ksize=ksize, strides=strides, padding=padding, data_format=layout.data_format)
    op: Any = _OPS[kind, layout.spatial_rank]
    return op(x, **attrs, **({"explicit_paddings": pads} if pads else {}))


@functools.partial(jax.jit, static_argnums=range(1, 7), inline=True)
def _pool_sequences(
    x: jax.Array, kind: str, layout: Layout, ksize: Any, strides: Any, padding: str, pads: Any
) -> jax.Array:
    """Pools sequences as images of one row."""
    (axis,) = layout.spatial_axes
    ksize, strides = ((*entries[:axis], 1, *entries[axis:]) for entries in (ksize, strides))
    pads = pads and (*pads[: 2 * axis], 0, 0, *pads[2 * axis :])
    images = Layout(2, layout.channels_first)
    return _run_op(jnp.expand_dims(x, axis), kind, images, ksize, strides, padding, pads).squeeze(
        axis
    )


@checks.public
def max_pool(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """Takes the maximum of each window, over 1, 2 or 3 spatial axes.

    NaN counts as the largest value. The gradient goes to a window's first maximum in row-major
    order, and never to padding.

    Args:
        input: Real numbers of rank 3, 4 or 5.
        ksize: The window's size: an integer, or a list with one entry, one per spatial axis or one
            per axis. The last form can pool across the channels.
        strides: The step between windows, in the same forms.
        padding: "SAME" or "VALID". Below rank 5, also a [before, after] pair per axis.
        data_format: Channels last by default, or "NCW", "NCHW" or "NCDHW".

    Returns:
        An array of the same dtype and format, with an entry for each window.
    """
    return _pooled("MAX", None, input, ksize, strides, padding, data_format)


@checks.public
def max_pool1d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NWC",
    name: str | None = None,
) -> jax.Array:
    """`max_pool` of sequences, whose format is "NWC" or "NCW".

    Args:
        input: Sequences, of rank 3.
        ksize, strides, padding: As for `max_pool`.
        data_format: "NWC" or "NCW".

    Returns:
        The maximum of each window, in the same format.
    """
    return _pooled("MAX", 1, input, ksize, strides, padding, data_format)


@checks.public
def max_pool2d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> jax.Array:
    """`max_pool` of images, whose format is "NHWC" or "NCHW".

    Args:
        input: Images, of rank 4.
        ksize, strides, padding: As for `max_pool`.
        data_format: "NHWC" or "NCHW".

    Returns:
        The maximum of each window, in the same format.
    """
    return _pooled("MAX", 2, input, ksize, strides, padding, data_format)


@checks.public
def max_pool3d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NDHWC",
    name: str | None = None,
) -> jax.Array:
    """`max_pool` of volumes, whose format is "NDHWC" or "NCDHW".

    Args:
        input: Volumes, of rank 5.
        ksize, strides, padding: As for `max_pool`.
        data_format: "NDHWC" or "NCDHW".

    Returns:
        The maximum of each window, in the same format.
    """
    return _pooled("MAX", 3, input, ksize, strides, padding, data_format)


@checks.public
def avg_pool(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """Takes the mean of each window, over 1, 2 or 3 spatial axes. Padding does not count.

    Args:
        input: Floating-point or complex numbers of rank 3, 4 or 5.
        ksize: The window's size: an integer, or a list with one entry, one per spatial axis or one
            per axis. The last form can pool across the channels.
        strides: The step between windows, in the same forms.
        padding: "SAME" or "VALID".
        data_format: Channels last by default, or "NCW", "NCHW" or "NCDHW".

    Returns:
        An array of the same dtype and format, with an entry for each window.
    """
    return _pooled("AVG", None, input, ksize, strides, padding, data_format)


@checks.public
def avg_pool1d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NWC",
    name: str | None = None,
) -> jax.Array:
    """`avg_pool` of sequences, whose format is "NWC" or "NCW".

    Args:
        input: Sequences, of rank 3.
        ksize, strides, padding: As for `avg_pool`.
        data_format: "NWC" or "NCW".

    Returns:
        The mean of each window, in the same format.
    """
    return _pooled("AVG", 1, input, ksize, strides, padding, data_format)


@checks.public
def avg_pool2d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NHWC",
    name: str | None = None,
) -> jax.Array:
    """`avg_pool` of images, whose format is "NHWC" or "NCHW".

    Args:
        input: Images, of rank 4.
        ksize, strides, padding: As for `avg_pool`.
        data_format: "NHWC" or "NCHW".

    Returns:
        The mean of each window, in the same format.
    """
    return _pooled("AVG", 2, input, ksize, strides, padding, data_format)


@checks.public
def avg_pool3d(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: Any,
    data_format: str | None = "NDHWC",
    name: str | None = None,
) -> jax.Array:
    """`avg_pool` of volumes, whose format is "NDHWC" or "NCDHW".

    Args:
        input: Volumes, of rank 5.
        ksize, strides, padding: As for `avg_pool`.
        data_format: "NDHWC" or "NCDHW".

    Returns:
        The mean of each window, in the same format.
    """
    return _pooled("AVG", 3, input, ksize, strides, padding, data_format)


@checks.public
def max_pool_with_argmax(
    input: TensorLike,
    ksize: Any,
    strides: Any,
    padding: str,
    data_format: str = "NHWC",
    output_dtype: Any = np.int64,
    include_batch_in_index: bool = False,
    name: str | None = None,
) -> tuple[jax.Array, jax.Array]:
    """`max_pool2d`, and the flat index of each maximum.

    Args:
        input: Images of real numbers.
        ksize: The window's size: an integer, or a list of length 1, 2 or 4.
        strides: The step between windows, in the same forms.
        padding: "SAME" or "VALID".
        data_format: Only "NHWC".
        output_dtype: int32, or int64 as far as JAX's x64 setting allows it.
        include_batch_in_index: Whether the index of `input[b, y, x, c]`, which is `(y * width + x)
            * channels + c`, also counts the elements of the `b` images before it.

    Returns:
        A named tuple of `output` and `argmax`, which have one shape.
    """
    checks.one_of("data_format", freeze("data_format", data_format), ("NHWC",))
    return max_pool_with_argmax_op(
        input,
        ksize=Layout(2).expand("ksize", ksize),
        strides=Layout(2).expand("strides", strides),
        padding=padding,
        Targmax=output_dtype,
        include_batch_in_index=include_batch_in_index,
    )


@checks.public
def pool(
    input: TensorLike,
    window_shape: Any,
    pooling_type: str,
    strides: Any = None,
    padding: Any = "VALID",
    data_format: str | None = None,
    dilations: Any = None,
    name: str | None = None,
) -> jax.Array:
    """Max or average pooling, with windows that may skip elements.

    Args:
        input: An array with a batch axis, a channel axis and 1 to 3 spatial axes.
        window_shape: The window's size along each spatial axis.
        pooling_type: "MAX" or "AVG".
        strides: The step between windows along each spatial axis; ones by default.
        padding: "SAME" or "VALID".
        data_format: Channels last by default, or "NCW", "NCHW" or "NCDHW".
        dilations: The step within a window along each spatial axis; ones by default. Any other
            needs "VALID" padding and strides of 1.

    Returns:
        An array of the same dtype and format, with an entry for each window.
    """
    kind, padding = freeze("pooling_type", pooling_type), freeze("padding", padding)
    checks.one_of("pooling_type", kind, ("MAX", "AVG"))
    x = as_array("input", input)
    if x.ndim not in (3, 4, 5):
        raise checks.BadValue(f"input must have rank 3, 4 or 5, got shape {x.shape}.")
    layout = Layout.of_function(data_format, x.ndim - 2)
    reason = f"one per spatial axis of input {x.shape}"
    sizes = integer_list(
        "window_shape", freeze("window_shape", window_shape), x.ndim - 2, 1, reason
    )
    strides = layout.spatial_attribute("strides", layout.expand("strides", strides))
    gaps = layout.spatial_attribute("dilations", layout.expand("dilations", dilations))
    if max(gaps) == 1:
        return _pooled(str(kind), None, x, sizes, strides, padding, data_format)
    if max(strides) > 1 or padding != "VALID":
        raise checks.BadValue(
            f"dilations {list(gaps)} need strides of 1 and 'VALID' padding, "
            f"got {list(strides)} and {padding!r}."
        )
    return _pool_dilated(x, kind, layout, sizes, gaps)


@functools.partial(jax.jit, static_argnums=range(1, 5), inline=True)
def _pool_dilated(
    x: jax.Array, kind: str, layout: Layout, sizes: tuple[int, ...], gaps: tuple[int, ...]
) -> jax.Array:
    """Pools each of the interleaved grids that a dilated window picks from, with the usual op."""
    windows = Windows.of(
        layout,
        x.shape,
        sizes,
        strides=(1,) * x.ndim,
        padding="VALID",
        dilations=layout.join(1, gaps, 1),
    )
    x = padded_spatially(
        x, windows, [(0, -n % gap) for n, gap in zip(windows.input_sizes, gaps)], 0
    )

    def over_grids(
        axis: int, gap: int, inner: Callable[[jax.Array], jax.Array], x: jax.Array
    ) -> jax.Array:
        grids = regrouped(x, axis, axis + 1, [x.shape[axis] // gap, gap])
        y = jnp.moveaxis(jax.vmap(inner)(jnp.moveaxis(grids, axis + 1, 0)), 0, axis + 1)
        return regrouped(y, axis, axis + 2, [y.shape[axis] * gap])

    def run(grid: jax.Array) -> jax.Array:
        return _pooled(kind, None, grid, sizes, 1, "VALID", layout.data_format)

    for axis, gap in zip(layout.spatial_axes, gaps):
        run = functools.partial(over_grids, axis, gap, run)
    return run(x)[per_axis(windows, map(slice, windows.output_sizes), [slice(None)] * x.ndim)]
