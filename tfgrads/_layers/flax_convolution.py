"""The convolution layers: Flax's own, with tfgrads' ops doing the arithmetic."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx
from flax.nnx.nn.linear import canonicalize_padding

from tfgrads._core.arguments import checks
from tfgrads._layers.convolution_arithmetic import (
    can_transpose,
    conv_general_dilated,
    masked,
    transposed_layer,
)


class Conv(nnx.Conv):
    """`nnx.Conv` on tfgrads' convolution ops, with the same arguments, variables and results.

    `jax.lax` runs what the ops lack: `input_dilation`, `precision`, `preferred_element_type`,
    `out_sharding`, and more than three spatial axes.

    Example:
        >>> from flax import nnx
        >>> tfgrads.flax.Conv(3, 8, (3, 3), rngs=nnx.Rngs(0))(jnp.ones((2, 9, 9, 3))).shape
        (2, 9, 9, 8)
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"conv_general_dilated": conv_general_dilated} | kwargs)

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

    Example:
        >>> from flax import nnx
        >>> layer = tfgrads.flax.DepthwiseConv(3, (3, 3), depth_multiplier=2, rngs=nnx.Rngs(0))
        >>> layer(jnp.ones((2, 9, 9, 3))).shape
        (2, 9, 9, 6)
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

    Example:
        >>> from flax import nnx
        >>> layer = tfgrads.flax.ConvTranspose(3, 8, (3, 3), (2, 2), rngs=nnx.Rngs(0))
        >>> layer(jnp.ones((2, 9, 9, 3))).shape
        (2, 18, 18, 8)
    """

    def __call__(self, inputs: jax.Array) -> jax.Array:
        _check_inputs(self, inputs)
        rank = len(self.kernel_size)
        padding = canonicalize_padding(self.padding, rank)
        if not can_transpose(self, rank, padding):
            return super().__call__(inputs)
        kernel, bias = (
            masked(self.kernel[...], self.mask),
            None if self.bias is None else self.bias[...],
        )
        arrays = self.promote_dtype((inputs, kernel, bias), dtype=self.dtype)
        return transposed_layer(self, padding, *arrays)


def _check_inputs(layer: Any, inputs: jax.Array) -> None:
    rank, shape = len(layer.kernel_size), jnp.shape(inputs)
    if len(shape) <= rank or shape[-1] != layer.in_features:
        raise ValueError(
            f"{type(layer).__name__}: inputs must end with {rank} spatial axes and "
            f"{layer.in_features} features, got shape {shape}."
        )
