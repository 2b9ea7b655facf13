"""The convolution layers: Flax's own, with tfgrads' ops doing the arithmetic."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from flax.nnx.nn.linear import canonicalize_padding

from tfgrads._core import checks
from tfgrads._ops._common.shapes import padded
from tfgrads._ops.nn.bias_add import bias_add
from tfgrads._ops.nn.convolution.functions import conv_transpose, convolution

Pads = Sequence[tuple[int, int]]


class Conv(nnx.Conv):
    """`nnx.Conv` on tfgrads' convolution ops, with the same arguments, variables and results.

    `jax.lax` runs what the ops lack: `input_dilation`, `precision`, `preferred_element_type`,
    `out_sharding`, and more than three spatial axes.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"conv_general_dilated": _conv_general_dilated} | kwargs)

    def __call__(self, inputs: jax.Array, *args: Any, **kwargs: Any) -> jax.Array:
        _check_inputs(self, inputs)
        return super().__call__(inputs, *args, **kwargs)


class DepthwiseConv(Conv):
    """Convolves each channel with `depth_multiplier` filters of its own.

    It is `Conv` with a group per channel, and has that layer's variables. So TensorFlow's kernel,
    of shape (..., channels, multiplier), loads after a reshape to (..., 1, channels * multiplier).

    Args:
        in_features: The number of channels.
        kernel_size, strides, **kwargs: As for `nnx.Conv`.
        depth_multiplier: The number of outputs for each channel.
    """

    def __init__(
        self,
        in_features: int,
        kernel_size: int | Sequence[int],
        strides: int | Sequence[int] | None = 1,
        *,
        depth_multiplier: int = 1,
        **kwargs: Any,
    ) -> None:
        with checks.errors_named("DepthwiseConv"):
            checks.whole_number("in_features", in_features, 1)
            checks.whole_number("depth_multiplier", depth_multiplier, 1)
        out_features = in_features * depth_multiplier
        super().__init__(
            in_features,
            out_features,
            kernel_size,
            strides,
            feature_group_count=in_features,
            **kwargs,
        )


class ConvTranspose(nnx.ConvTranspose):
    """`nnx.ConvTranspose` on tfgrads' ops, with the same arguments, variables and results.

    Flax's default does not mirror the kernel. For TensorFlow's kernels and results, pass
    `transpose_kernel=True`. `jax.lax` runs what the ops lack: "CIRCULAR" padding, `precision`,
    `preferred_element_type`, and more than three spatial axes.
    """

    def __call__(self, inputs: jax.Array) -> jax.Array:
        _check_inputs(self, inputs)
        rank = len(self.kernel_size)
        padding = canonicalize_padding(self.padding, rank)
        is_plain = self.precision is None and self.preferred_element_type is None and rank <= 3
        if not is_plain or (isinstance(padding, str) and padding not in ("SAME", "VALID")):
            return super().__call__(inputs)

        kernel, bias = self.kernel[...], None if self.bias is None else self.bias[...]
        if self.mask is not None:
            with checks.errors_named("ConvTranspose"):
                checks.shape("mask", self.mask, kernel.shape, "like the kernel")
            kernel = kernel * self.mask
        x, kernel, bias = self.promote_dtype((inputs, kernel, bias), dtype=self.dtype)
        if not self.transpose_kernel:
            kernel = jnp.flip(kernel, range(rank)).swapaxes(-1, -2)
        batch = x.shape[: -rank - 1]
        x = x.reshape(math.prod(batch), *x.shape[len(batch) :])
        strides, dilations = _per_axis(self.strides, rank), _per_axis(self.kernel_dilation, rank)
        y = _transposed(x, kernel, strides, padding, dilations)
        y = y if bias is None else bias_add(y, bias)
        return y.reshape(*batch, *y.shape[1:])


def _check_inputs(layer: Any, inputs: jax.Array) -> None:
    rank, shape = len(layer.kernel_size), jnp.shape(inputs)
    if len(shape) <= rank or shape[-1] != layer.in_features:
        raise ValueError(
            f"{type(layer).__name__}: inputs must end with {rank} spatial axes and "
            f"{layer.in_features} features, got shape {shape}."
        )


def _per_axis(value: int | Sequence[int] | None, rank: int) -> tuple[int, ...]:
    return tuple(value) if isinstance(value, Sequence) else (value or 1,) * rank


def _conv_general_dilated(
    x: jax.Array, kernel: jax.Array, strides: Sequence[int], padding: str | Pads, **options: Any
) -> jax.Array:
    """`jax.lax.conv_general_dilated`, as `nnx.Conv` calls it."""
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
