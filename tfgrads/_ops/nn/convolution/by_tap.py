"""Grouped convolutions as one matrix product per tap of the filter, for a batch on several devices.

XLA's partitioner gathers the whole batch for a convolution whose groups read more than one channel.
In jaxlib 0.10 it also multiplies a grouped filter gradient by the size of any mesh axis that the
batch is not split over. It has no such trouble with matrix products.
"""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops.nn.convolution.shapes import Convolution, Shape
from tfgrads._ops.nn.convolution.sharding import result_sharding, split_only_on


def forward(conv: Convolution, x: jax.Array, weights: jax.Array) -> jax.Array:
    """The output: each tap mixes the channels of the pixels under it."""
    by_tap = _weights_by_group(conv, weights)
    terms = [_mix("...gi,igo->...go", under, by_tap[tap]) for tap, under in _under_taps(conv, x)]
    return _ungrouped(conv, sum(terms[1:], terms[0]).astype(x.dtype))


def input_gradient(conv: Convolution, weights: jax.Array, grad: jax.Array) -> jax.Array:
    """The input's gradient: each tap sends its share back to the pixels under it."""
    windows, by_tap, grad = conv.windows, _weights_by_group(conv, weights), _by_group(conv, grad)
    terms = []
    for tap in np.ndindex(windows.sizes):
        share = _mix("...go,igo->...gi", grad, by_tap[tap])
        axes = zip(_spans(conv, tap), windows.input_sizes, windows.pads, strict=True)
        placed = [
            (start - before, size + before - stop, stride - 1)
            for (start, stop, stride), size, (before, _) in axes
        ]
        kept = (0, 0, 0)
        terms.append(jax.lax.pad(share, np.zeros((), share.dtype), [kept, *placed, kept, kept]))
    return _ungrouped(conv, sum(terms[1:], terms[0]).astype(grad.dtype))


def filter_gradient(conv: Convolution, x: jax.Array, grad: jax.Array) -> jax.Array:
    """The filter's gradient: each tap pairs the pixels under it with their outputs' gradients."""
    grad = _by_group(conv, grad)
    pixels, group = tuple(range(grad.ndim - 2)), (grad.ndim - 2,)
    taps = [
        jax.lax.dot_general(
            under,
            grad,
            ((pixels, pixels), (group, group)),
            preferred_element_type=accumulator(x.dtype),
            out_sharding=result_sharding((), (), x, grad),
        )
        for _, under in _under_taps(conv, x)
    ]
    return jnp.stack(taps).swapaxes(1, 2).reshape(conv.filter_shape).astype(x.dtype)


def _mix(equation: str, image: jax.Array, weights: jax.Array) -> jax.Array:
    return jnp.einsum(equation, image, weights, preferred_element_type=accumulator(image.dtype))


def _spans(conv: Convolution, tap: Shape) -> list[tuple[int, int, int]]:
    """The start, stop and step of the padded pixels that a tap sees, along each axis."""
    windows = conv.windows
    axes = zip(tap, windows.dilations, windows.output_sizes, windows.strides, strict=True)
    return [(j * gap, j * gap + (count - 1) * step + 1, step) for j, gap, count, step in axes]


def _under_taps(conv: Convolution, x: jax.Array) -> Iterator[tuple[Shape, jax.Array]]:
    padded = jnp.pad(_by_group(conv, x), ((0, 0), *conv.windows.pads, (0, 0), (0, 0)))
    for tap in np.ndindex(conv.windows.sizes):
        under = padded
        for axis, span in enumerate(_spans(conv, tap), 1):
            under = jax.lax.slice_in_dim(under, *span, axis=axis)
        yield tap, under


def _weights_by_group(conv: Convolution, weights: jax.Array) -> jax.Array:
    return split_only_on(weights, 0).reshape(*weights.shape[:-1], conv.groups, -1)


def _by_group(conv: Convolution, image: jax.Array) -> jax.Array:
    """From the op's layout to (batch, *spatial, groups, channels per group)."""
    image = jnp.moveaxis(split_only_on(image, 1), conv.layout.channel_axis, -1)
    return image.reshape(*image.shape[:-1], conv.groups, image.shape[-1] // conv.groups)


def _ungrouped(conv: Convolution, image: jax.Array) -> jax.Array:
    return jnp.moveaxis(jax.lax.collapse(image, -2), -1, conv.layout.channel_axis)
