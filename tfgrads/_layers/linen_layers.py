"""The layers of `tfgrads.flax` for Linen. Here are their variables; they share the arithmetic."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
from flax import linen
from flax.linen.dtypes import canonicalize_dtype
from flax.linen.linear import canonicalize_padding

from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._layers.batch_norm_arithmetic import Averages, Normaliser, checked_mask
from tfgrads._layers.convolution_arithmetic import (
    can_transpose,
    conv_general_dilated,
    masked,
    transposed_layer,
)
from tfgrads._ops.nn.fractional.arguments import four_ratios
from tfgrads._ops.nn.fractional.functions import fractional_avg_pool, fractional_max_pool
from tfgrads._tools.surgery import flip_gradient


class BatchNorm(linen.BatchNorm):
    """TensorFlow's fused batch norm layer, with its epsilon and moving averages.

    It has the arguments, collections and variables of `linen.BatchNorm`, but other defaults and so
    other results: those of `tfgrads.flax.BatchNorm`.

    Attributes:
        epsilon: Added to the variance. Linen's default is 1e-5.
        use_fast_variance: Has no effect, since the variance always keeps its digits.
        force_float32_reductions: Sets only the averages' dtype. The sums are in float32 or better.
        bessel_correction: False averages the biased variance, as Linen and Keras 3 do.

    Example:
        >>> layer, x = tfgrads.linen.BatchNorm(False, momentum=0.5), jnp.array([[1.0], [3.0]])
        >>> y, moved = layer.apply(layer.init(jax.random.key(0), x), x, mutable="batch_stats")
        >>> print(y.ravel(), moved["batch_stats"]["var"])
        [-1.  1.] [1.5]
    """

    epsilon: float = 1e-3
    use_fast_variance: bool = False
    bessel_correction: bool = True

    @linen.compact
    def __call__(
        self, x: Any, use_running_average: bool | None = None, *, mask: jax.Array | None = None
    ) -> jax.Array:
        frozen = linen.merge_param(
            "use_running_average", self.use_running_average, use_running_average
        )
        with checks.errors_named("BatchNorm"):
            checks.flags(use_running_average=frozen, bessel_correction=self.bessel_correction)
            checks.number("epsilon", self.epsilon, 0)
            x = as_array("x", x)
            given = self.axis if isinstance(self.axis, Sequence) else [self.axis]
            axes = sorted({checks.axis("axis", axis, x.ndim) for axis in given})
            mask = checked_mask(mask, x)

        shape = tuple(x.shape[axis] for axis in axes)
        stored = jnp.float32 if self.force_float32_reductions else self.param_dtype
        mean = self.variable("batch_stats", "mean", jnp.zeros, shape, stored)
        var = self.variable("batch_stats", "var", jnp.ones, shape, stored)
        scale = self._optional(self.use_scale, "scale", self.scale_init, shape)
        bias = self._optional(self.use_bias, "bias", self.bias_init, shape)
        dtype = canonicalize_dtype(x, scale, bias, dtype=self.dtype)

        normaliser = Normaliser.of(self)
        if self.is_initializing():  # `init` need not be called with the axis bound.
            normaliser = dataclasses.replace(normaliser, axis_name=None)
        old = Averages(mean.value.ravel(), var.value.ravel())
        vectors = (
            jnp.ones_like(old.mean) if scale is None else scale.ravel(),
            jnp.zeros_like(old.mean) if bias is None else bias.ravel(),
        )
        x = x.astype(jnp.promote_types(x.dtype, dtype))
        if len(axes) == 1:
            y, new = normaliser(x, axes[0], *vectors, old, frozen, mask)
        else:
            last = range(-len(axes), 0)
            moved = jnp.moveaxis(x, axes, last)
            rows = (*moved.shape[: x.ndim - len(axes)], old.mean.size)
            if mask is not None:
                mask = jnp.moveaxis(jnp.broadcast_to(mask, x.shape), axes, last).reshape(rows)
            y, new = normaliser(moved.reshape(rows), len(rows) - 1, *vectors, old, frozen, mask)
            y = jnp.moveaxis(y.reshape(moved.shape), last, axes)
        if not frozen and not self.is_initializing():
            mean.value, var.value = (average.reshape(shape) for average in new)
        return y.astype(dtype)

    @linen.nowrap
    def _optional(self, is_used: bool, name: str, init: Any, shape: Sequence[int]) -> Any:
        return self.param(name, init, shape, self.param_dtype) if is_used else None


class Conv(linen.Conv):
    """`linen.Conv` on tfgrads' convolution ops, with the same arguments, variables and results.

    `jax.lax` runs what the ops lack: `input_dilation`, `precision`, and more than three spatial
    axes.

    Example:
        >>> layer, x = tfgrads.linen.Conv(8, (3, 3)), jnp.ones((2, 9, 9, 3))
        >>> layer.apply(layer.init(jax.random.key(0), x), x).shape
        (2, 9, 9, 8)
    """

    conv_general_dilated: Any = conv_general_dilated

    def __call__(self, inputs: jax.Array) -> jax.Array:
        _rank(self, inputs)
        return super().__call__(inputs)


class DepthwiseConv(linen.Module):
    """Convolves each channel with `depth_multiplier` filters of its own.

    It has the variables of a `Conv` with a group per channel. So TensorFlow's kernel, of shape
    (..., channels, multiplier), loads after a reshape to (..., 1, channels * multiplier).

    Attributes:
        depth_multiplier: The number of outputs for each channel. The rest are as for `linen.Conv`.

    Example:
        >>> layer = tfgrads.linen.DepthwiseConv((3, 3), depth_multiplier=2)
        >>> x = jnp.ones((2, 9, 9, 3))
        >>> layer.apply(layer.init(jax.random.key(0), x), x).shape
        (2, 9, 9, 6)
    """

    kernel_size: int | Sequence[int]
    strides: int | Sequence[int] | None = 1
    padding: Any = "SAME"
    input_dilation: int | Sequence[int] | None = 1
    kernel_dilation: int | Sequence[int] | None = 1
    depth_multiplier: int = 1
    use_bias: bool = True
    mask: Any = None
    dtype: Any = None
    param_dtype: Any = jnp.float32
    precision: Any = None
    kernel_init: Any = linen.linear.default_kernel_init
    bias_init: Any = linen.initializers.zeros_init()
    promote_dtype: Any = linen.dtypes.promote_dtype

    @linen.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        with checks.errors_named("DepthwiseConv"):
            checks.whole_number("depth_multiplier", self.depth_multiplier, 1)
        _rank(self, inputs)
        names = {field.name for field in dataclasses.fields(self)}
        options = {n: getattr(self, n) for n in names - {"depth_multiplier", "parent", "name"}}
        channels = inputs.shape[-1]
        conv = Conv(channels * self.depth_multiplier, feature_group_count=channels, **options)
        linen.share_scope(self, conv)
        return conv(inputs)


class ConvTranspose(linen.ConvTranspose):
    """`linen.ConvTranspose` on tfgrads' ops, with the same arguments, variables and results.

    Linen's default does not mirror the kernel. For TensorFlow's kernels and results, pass
    `transpose_kernel=True`. `jax.lax` runs what the ops lack: "CIRCULAR" padding, `precision`,
    `preferred_element_type`, and more than three spatial axes.

    Example:
        >>> layer, x = tfgrads.linen.ConvTranspose(8, (3, 3), (2, 2)), jnp.ones((2, 9, 9, 3))
        >>> layer.apply(layer.init(jax.random.key(0), x), x).shape
        (2, 18, 18, 8)
    """

    @linen.compact
    def __call__(self, inputs: jax.Array) -> jax.Array:
        rank = _rank(self, inputs)
        padding = canonicalize_padding(self.padding, rank)
        if not can_transpose(self, rank, padding):
            return super().__call__(inputs)
        channels = inputs.shape[-1], self.features
        shape = (*_window(self), *(channels[::-1] if self.transpose_kernel else channels))
        kernel = masked(self.param("kernel", self.kernel_init, shape, self.param_dtype), self.mask)
        bias = None
        if self.use_bias:
            bias = self.param("bias", self.bias_init, (self.features,), self.param_dtype)
        arrays = self.promote_dtype(inputs, kernel, bias, dtype=self.dtype)
        return transposed_layer(self, padding, *arrays)


def _window(layer: Any) -> tuple[int, ...]:
    size = layer.kernel_size
    return (size,) if isinstance(size, int) else tuple(size)


def _rank(layer: Any, inputs: jax.Array) -> int:
    """The number of spatial axes, which the inputs must have."""
    rank, shape = len(_window(layer)), jnp.shape(inputs)
    if len(shape) <= rank:
        raise ValueError(
            f"{type(layer).__name__}: inputs must end with {rank} spatial axes and the features, "
            f"got shape {shape}."
        )
    return rank


class _FractionalPool(linen.Module):
    pooling_ratio: float | Sequence[float]
    pseudo_random: bool = False
    overlapping: bool = False
    rng_collection: str = "pooling"

    _pool: ClassVar[Callable[..., Any]]

    def __call__(self, x: TensorLike, rng: jax.Array | None = None) -> jax.Array:
        """Pools images of shape [batch, height, width, channels] over newly drawn regions.

        `rng` is a key to use in place of the collection's. The same key gives the same regions.
        """
        with checks.errors_named(type(self).__name__):
            ratios = four_ratios(self.pooling_ratio)
            checks.flags(pseudo_random=self.pseudo_random, overlapping=self.overlapping)
        key = self.make_rng(self.rng_collection) if rng is None else rng
        return type(self)._pool(x, ratios, self.pseudo_random, self.overlapping, key=key)[0]


class FractionalMaxPool(_FractionalPool):
    """Max pooling over regions that each call draws anew.

    Its formula and gradient are those of `nn.fractional_max_pool`. `layer(x, rng=key)` fixes the
    regions.

    Attributes:
        pooling_ratio, pseudo_random, overlapping: As for `nn.fractional_max_pool`.
        rng_collection: The entry of `apply`'s `rngs` that the keys come from.

    Example:
        >>> layer, x = tfgrads.linen.FractionalMaxPool(1.5), jnp.ones((2, 9, 9, 3))
        >>> layer.apply({}, x, rngs={"pooling": jax.random.key(0)}).shape
        (2, 6, 6, 3)
    """

    _pool = staticmethod(fractional_max_pool)


class FractionalAvgPool(_FractionalPool):
    """Average pooling over random regions, with the arguments of `FractionalMaxPool`.

    Its formula and gradient are those of `nn.fractional_avg_pool`.

    Example:
        >>> layer, x = tfgrads.linen.FractionalAvgPool(1.5), jnp.ones((2, 9, 9, 3))
        >>> layer.apply({}, x, rngs={"pooling": jax.random.key(0)}).shape
        (2, 6, 6, 3)
    """

    _pool = staticmethod(fractional_avg_pool)


class GradientReversal(linen.Module):
    """Returns its input, and turns its gradient round. It has no variables.

        dx = -strength * dy

    Args:
        strength: A number. For a schedule, give it to each call instead, as `layer(x, strength)`.
            There it may be traced, so nothing recompiles.

    Example:
        >>> print(jax.grad(lambda x: tfgrads.linen.GradientReversal(0.5).apply({}, x))(3.0))
        -0.5
    """

    strength: float = 1.0

    def __call__(self, x: TensorLike, strength: TensorLike | None = None) -> jax.Array:
        return flip_gradient(x, self.strength if strength is None else strength)
