"""The three passes of a convolution, as pure functions of arrays that are already checked.

Half precision goes to XLA as it is: XLA accumulates it in float32 and rounds once, whereas asking
for a float32 result would widen the operands on GPU.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._forms.stand_ins import StandInEditor
from tfgrads._jax import tracing, versions
from tfgrads._jax.tracing import spec_of
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.windows import Layout
from tfgrads._ops.nn.convolution import by_tap
from tfgrads._ops.nn.convolution.reading import stand_ins
from tfgrads._ops.nn.convolution.shapes import Convolution, Shape
from tfgrads._ops.nn.convolution.sharding import (
    mesh_axes,
    result_sharding,
    split_arrays,
    split_only_on,
    with_whole_images,
)

_BLOCK_TERMS = 4096  # Enough for an efficient matrix product, and few enough to keep the digits.
_MOST_BLOCKS = 16
_WITH_KERNELS = StandInEditor(stand_ins(transposes_by_kernel=True))


def forward(conv: Convolution, x: jax.Array, weights: jax.Array) -> jax.Array:
    """y[i] = sum over j of x[i * stride + j * dilation - pad] * weights[j]."""
    if conv.input_channels > conv.groups and _groups_on_a_mesh(conv, x):
        return by_tap.forward(conv, x, weights)
    windows, layout = conv.windows, conv.layout
    return _correlate(
        x,
        weights,
        conv.output_shape,
        layout.join(spec_of(x)[0], layout.spatial(spec_of(x)), spec_of(weights)[-1]),
        window_strides=windows.strides,
        padding=windows.pads,
        rhs_dilation=windows.dilations,
        dimension_numbers=(_image(layout, "NC"), _filter(layout, "IO"), _image(layout, "NC")),
        feature_group_count=conv.groups,
    )


def input_gradient(conv: Convolution, weights: jax.Array, grad: jax.Array) -> jax.Array:
    """Spreads `grad` out by the strides, and correlates it with the mirrored weights."""
    if conv.output_channels > conv.groups and _groups_on_a_mesh(conv, grad):
        return by_tap.input_gradient(conv, weights, grad)
    windows, layout = conv.windows, conv.layout
    padding = [
        (extent - 1 - before, extent - 1 - after)
        for extent, (before, after) in zip(windows.extents, windows.reached_pads, strict=True)
    ]
    for i, (axis, (before, after)) in enumerate(zip(layout.spatial_axes, padding)):
        if versions.CROPPING_OVERRUNS and before < 0 < after and windows.strides[i] == 1:
            grad, padding[i] = jax.lax.slice_in_dim(grad, -before, None, axis=axis), (0, after)
    return _correlate(
        grad,
        jnp.flip(_groups_on_inputs(weights, conv.groups), range(layout.spatial_rank)),
        conv.input_shape,
        layout.join(spec_of(grad)[0], layout.spatial(spec_of(grad)), spec_of(weights)[-2]),
        window_strides=(1,) * layout.spatial_rank,
        padding=padding,
        lhs_dilation=windows.strides,
        rhs_dilation=windows.dilations,
        dimension_numbers=(_image(layout, "NC"), _filter(layout, "OI"), _image(layout, "NC")),
        feature_group_count=conv.groups,
    )


def filter_gradient(conv: Convolution, x: jax.Array, grad: jax.Array) -> jax.Array:
    """dw[j] = sum over the batch and i of x[i * stride + j * dilation - pad] * grad[i]."""
    whole = functools.partial(_filter_gradient_at_once, conv)
    if 0 in (*x.shape, *grad.shape):
        return whole(x, grad)
    if _groups_on_a_mesh(conv, x, grad, least_axes=2):
        return by_tap.filter_gradient(conv, x, grad)
    if versions.SPLIT_IMAGES_OVERCOUNT and len(mesh_axes(x, grad)) > 1:
        return whole(with_whole_images(conv.layout, x), with_whole_images(conv.layout, grad))
    if jax.export.is_symbolic_dim(conv.batch) or split_arrays(x, grad):
        return whole(x, grad)
    # The blocks are unrolled, since XLA's convolution is many times slower inside a loop.
    images = max(
        _BLOCK_TERMS // math.prod(conv.windows.output_sizes), -(-conv.batch // _MOST_BLOCKS)
    )
    if conv.batch < 2 * images:
        return whole(x, grad)

    def in_blocks(*arrays: jax.Array, results: Any) -> jax.Array:
        return _filter_gradient_in_blocks(conv, images, *arrays)

    suits_kernel = _native.serves(x) and conv.layout.spatial_rank > 1 and conv.output_channels > 1
    has_kernel = suits_kernel and _native.instruction_sets()
    # It counts as a kernel, since slices of a batch that jit has split would be gathered.
    blocks = Form(
        "blocks", [] if has_kernel else [CPU], in_blocks, is_kernel=True, elsewhere=in_blocks
    )
    return in_best_form(whole, x, grad, forms=[blocks])


def _filter_gradient_at_once(conv: Convolution, x: jax.Array, grad: jax.Array) -> jax.Array:
    """Correlates `x` with `grad`: batch and channels swap roles, as do strides and dilations."""
    windows, layout = conv.windows, conv.layout
    return _correlate(
        x,
        grad,
        conv.filter_shape,
        (*[None] * (layout.rank - 1), spec_of(grad)[layout.channel_axis]),
        window_strides=windows.dilations,
        padding=windows.reached_pads,
        rhs_dilation=windows.strides,
        dimension_numbers=(_image(layout, "CN"), _image(layout, "IO"), _filter(layout, "NC")),
        batch_group_count=conv.groups,
    )


def _filter_gradient_in_blocks(
    conv: Convolution, images: int, x: jax.Array, grad: jax.Array
) -> jax.Array:
    """Sums so many images at a time. On CPU, XLA adds term after term, and loses digits."""

    blocks = [
        _filter_gradient_at_once(
            conv, *(widened(array[start : start + images]) for array in (x, grad))
        )
        for start in range(0, conv.batch, images)
    ]
    return sum(blocks[1:], blocks[0]).astype(x.dtype)


def _groups_on_a_mesh(conv: Convolution, *operands: jax.Array, least_axes: int = 1) -> bool:
    empty = 0 in (*conv.input_shape, *conv.output_shape)
    return conv.groups > 1 and not empty and len(mesh_axes(*operands)) >= least_axes


def reshaped_filter(weights: jax.Array, shape: Shape) -> jax.Array:
    """Goes between the grouped form of a filter and the depthwise one."""
    return weights if weights.shape == shape else split_only_on(weights, 0).reshape(shape)


def _groups_on_inputs(weights: jax.Array, groups: int) -> jax.Array:
    """From (..., inputs per group, all outputs) to (..., all inputs, outputs per group)."""
    if groups == 1:
        return weights
    *window, inputs, outputs = weights.shape
    by_group = split_only_on(weights, 0).reshape(*window, inputs, groups, outputs // groups)
    return by_group.swapaxes(-3, -2).reshape(*window, groups * inputs, outputs // groups)


def _image(layout: Layout, roles: str) -> str:
    """XLA's labels for an image, given those of its batch and channel axes."""
    return "".join(layout.join(roles[0], "012"[: layout.spatial_rank], roles[1]))


def _filter(layout: Layout, roles: str) -> str:
    """XLA's labels for a filter, given those of its last two axes."""
    return "012"[: layout.spatial_rank] + roles


def _correlate(
    lhs: jax.Array, rhs: jax.Array, shape: Shape, spec: Sequence[Any], **geometry: Any
) -> jax.Array:
    sharding = result_sharding(shape, spec, lhs, rhs)
    if 0 in (*lhs.shape, *rhs.shape, *shape):  # The padding arithmetic needs at least one window.
        zeros = jnp.zeros(shape, lhs.dtype, out_sharding=sharding)
        return tracing.vary_over(zeros, tracing.varying_axes(jax.typeof(lhs)))

    def convolve(lhs: jax.Array, rhs: jax.Array) -> jax.Array:
        return jax.lax.conv_general_dilated(lhs, rhs, out_sharding=sharding, **geometry)

    # As a stand-in, it keeps its kernels in whatever JAX's own rules make of it, as under vmap.
    return _WITH_KERNELS.call(convolve, lhs, rhs) if _native.are_on_offer() else convolve(lhs, rhs)
