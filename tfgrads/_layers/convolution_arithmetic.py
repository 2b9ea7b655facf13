"""What the convolution layers of NNX and Linen compute: Flax's results, by tfgrads' ops."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import checks
from tfgrads._ops._common.shapes import padded
from tfgrads._ops.nn.bias_add import bias_add
from tfgrads._ops.nn.convolution.functions import conv_transpose, convolution

Pads = Sequence[tuple[int, int]]


def can_transpose(layer: Any, rank: int, padding: str | Pads) -> bool:
    """Whether the ops have all that a ConvTranspose layer asks for."""
    is_plain = layer.precision is None and layer.preferred_element_type is None and rank <= 3
    return is_plain and (not isinstance(padding, str) or padding in ("SAME", "VALID"))


def transposed_layer(
    layer: Any, padding: str | Pads, x: jax.Array, kernel: jax.Array, bias: jax.Array | None
) -> jax.Array:
    """What a ConvTranspose layer returns. Its `promote_dtype` has seen the arrays."""
    rank = kernel.ndim - 2
    if not layer.transpose_kernel:
        kernel = jnp.flip(kernel, range(rank)).swapaxes(-1, -2)
    batch = x.shape[: -rank - 1]
    x = x.reshape(math.prod(batch), *x.shape[len(batch) :])
    strides, dilations = _per_axis(layer.strides, rank), _per_axis(layer.kernel_dilation, rank)
    y = _transposed(x, kernel, strides, padding, dilations)
    y = y if bias is None else bias_add(y, bias)
    return y.reshape(*batch, *y.shape[1:])


def masked(kernel: jax.Array, mask: Any) -> jax.Array:
    if mask is None:
        return kernel
    with checks.errors_named("ConvTranspose"):
        checks.shape("mask", mask, kernel.shape, "like the kernel")
    return kernel * mask


def _per_axis(value: int | Sequence[int] | None, rank: int) -> tuple[int, ...]:
    return tuple(value) if isinstance(value, Sequence) else (value or 1,) * rank


def conv_general_dilated(
    x: jax.Array, kernel: jax.Array, strides: Sequence[int], padding: str | Pads, **options: Any
) -> jax.Array:
    """`jax.lax.conv_general_dilated`, as Flax's `Conv` calls it."""
    unusual = [
        options.get(name) for name in ("precision", "preferred_element_type", "out_sharding")
    ]
    if any(o is not None for o in unusual) or max(options["lhs_dilation"]) > 1 or x.ndim > 5:
        return jax.lax.conv_general_dilated(x, kernel, strides, padding, **options)
    dilations = options["rhs_dilation"]
    padding = padding.upper() if isinstance(padding, str) else padding
    if padding == "SAME_LOWER":
        spans = [(k - 1) * d + 1 for k, d in zip(kernel.shape, dilations)]
        padding = jax.lax.padtype_to_pads(x.shape[1:-1], spans, strides, padding)
    if isinstance(padding, str):
        return convolution(x, kernel, strides, padding, dilations=dilations)
    if x.ndim == 5 or min(map(min, padding)) < 0:
        return convolution(_padded(x, padding), kernel, strides, "VALID", dilations=dilations)
    return convolution(x, kernel, strides, [(0, 0), *padding, (0, 0)], dilations=dilations)


# Layers hold it, so pickles need a public path to it.
conv_general_dilated.__module__ = "tfgrads.linen"
conv_general_dilated.__qualname__ = "Conv.conv_general_dilated"


def _transposed(
    x: jax.Array,
    kernel: jax.Array,
    strides: Sequence[int],
    padding: str | Pads,
    dilations: Sequence[int],
) -> jax.Array:
    """The transposed convolution, with the output sizes of `jax.lax.conv_transpose`."""
    spans = [(k - 1) * d + 1 for k, d in zip(kernel.shape, dilations)]
    axes = list(zip(x.shape[1:-1], strides, spans))

    def of_size(sizes: Sequence[int], padding: str) -> jax.Array:
        shape = (x.shape[0], *sizes, kernel.shape[-2])
        return conv_transpose(x, kernel, shape, strides, padding, dilations=dilations)

    if padding == "SAME":
        return of_size([size * stride for size, stride, _ in axes], "SAME")
    if isinstance(padding, str):
        return of_size(
            [(size - 1) * stride + max(span, stride) for size, stride, span in axes], padding
        )
    # JAX's pairs pad the spread input, and span - 1 of them on each side give the whole result.
    whole = of_size([(size - 1) * stride + span for size, stride, span in axes], "VALID")
    return _padded(whole, [(a + 1 - span, b + 1 - span) for (a, b), span in zip(padding, spans)])


def _padded(x: jax.Array, pads: Pads) -> jax.Array:
    """Pads the spatial axes with zeros, or crops them by a negative amount."""
    return padded(x, [*pads, (0, 0)])
