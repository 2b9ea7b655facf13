"""The three passes of a convolution, each one XLA convolution of arrays that are already checked.

Half precision goes to XLA as it is: XLA accumulates it in float32 and rounds once, whereas asking
for a float32 result would widen the operands on GPU.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from jax.sharding import NamedSharding, PartitionSpec

from tfgrads._core import tracing
from tfgrads._ops.nn.convolution_shapes import Convolution, Shape
from tfgrads._ops.nn.windows import Layout


def forward(conv: Convolution, x: jax.Array, weights: jax.Array) -> jax.Array:
    """y[i] = sum over j of x[i * stride + j * dilation - pad] * weights[j]."""
    windows, layout = conv.windows, conv.layout
    return _correlate(
        x,
        weights,
        conv.output_shape,
        layout.join(_spec(x)[0], layout.spatial(_spec(x)), _spec(weights)[-1]),
        window_strides=windows.strides,
        padding=windows.pads,
        rhs_dilation=windows.dilations,
        dimension_numbers=(_image(layout, "NC"), _filter(layout, "IO"), _image(layout, "NC")),
        feature_group_count=conv.groups,
    )


def input_gradient(conv: Convolution, weights: jax.Array, grad: jax.Array) -> jax.Array:
    """Spreads `grad` out by the strides, and correlates it with the mirrored weights."""
    windows, layout = conv.windows, conv.layout
    return _correlate(
        grad,
        jnp.flip(_groups_on_inputs(weights, conv.groups), range(layout.spatial_rank)),
        conv.input_shape,
        layout.join(_spec(grad)[0], layout.spatial(_spec(grad)), _spec(weights)[-2]),
        window_strides=(1,) * layout.spatial_rank,
        padding=[
            (extent - 1 - before, extent - 1 - after)
            for extent, (before, after) in zip(windows.extents, windows.reached_pads, strict=True)
        ],
        lhs_dilation=windows.strides,
        rhs_dilation=windows.dilations,
        dimension_numbers=(_image(layout, "NC"), _filter(layout, "OI"), _image(layout, "NC")),
        feature_group_count=conv.groups,
    )


def filter_gradient(conv: Convolution, x: jax.Array, grad: jax.Array) -> jax.Array:
    """Correlates `x` with `grad`: batch and channels swap roles, as do strides and dilations."""
    windows, layout = conv.windows, conv.layout
    return _correlate(
        x,
        grad,
        conv.filter_shape,
        (*[None] * (layout.rank - 1), _spec(grad)[layout.channel_axis]),
        window_strides=windows.dilations,
        padding=windows.reached_pads,
        rhs_dilation=windows.strides,
        dimension_numbers=(_image(layout, "CN"), _image(layout, "IO"), _filter(layout, "NC")),
        batch_group_count=conv.groups,
    )


def _groups_on_inputs(weights: jax.Array, groups: int) -> jax.Array:
    """From (..., inputs per group, all outputs) to (..., all inputs, outputs per group)."""
    if groups == 1:
        return weights
    *window, inputs, outputs = weights.shape
    by_group = weights.reshape(*window, inputs, groups, outputs // groups)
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
    sharding = _sharding(shape, spec, lhs, rhs)
    if 0 in (*lhs.shape, *rhs.shape, *shape):  # The padding arithmetic needs at least one window.
        zeros = jnp.zeros(shape, lhs.dtype, out_sharding=sharding)
        return tracing.vary_together([zeros, lhs])[0]
    return jax.lax.conv_general_dilated(lhs, rhs, out_sharding=sharding, **geometry)


def _spec(x: jax.Array) -> tuple[Any, ...]:
    """The explicit mesh axes over which each axis is split."""
    return tuple(jax.typeof(x).sharding.spec)


def _sharding(shape: Shape, spec: Sequence[Any], *operands: jax.Array) -> NamedSharding | None:
    """The result's sharding: each entry of `spec` that divides its axis and is not yet taken."""
    split = [x for x in operands if any(_spec(x))]
    if not split:
        return None
    mesh = jax.typeof(split[0]).sharding.mesh
    entries: list[Any] = []
    taken: set[str] = set()
    for size, entry in zip(shape, spec, strict=True):
        axes = (entry,) if isinstance(entry, str) else entry or ()
        fits = taken.isdisjoint(axes) and size % math.prod(mesh.shape[a] for a in axes) == 0
        entries.append(entry if fits else None)
        taken.update(axes if fits else ())
    return NamedSharding(mesh, PartitionSpec(*entries))
