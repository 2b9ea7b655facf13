"""The BatchNorm layer."""

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
from flax import nnx

from tfgrads._core import checks
from tfgrads._core.arguments import as_array
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.nn.channels import Channels
from tfgrads._ops.nn.fused_batch_norm.functions import fused_batch_norm


class BatchNorm(nnx.BatchNorm):
    """`nnx.BatchNorm` on the fused op, with TensorFlow's epsilon and moving averages.

    It has the arguments and variables of Flax's layer, and follows `train()` and `eval()`. The
    moving variance takes each batch's with Bessel's correction, as TensorFlow's fused layer does.
    With `mask` or `axis_index_groups`, which the op lacks, plain JAX finds the statistics. A
    channel with no elements leaves its averages as they are.

    Args:
        num_features: The size of the channel axis.
        epsilon: Added to the variance. Flax's default is 1e-5.
        use_fast_variance: Has no effect, since the variance always keeps its digits.
        bessel_correction: False averages the biased variance, as Flax and Keras 3 do.
        **kwargs: The other arguments of `nnx.BatchNorm`.
    """

    def __init__(
        self,
        num_features: int,
        *,
        epsilon: float = 1e-3,
        use_fast_variance: bool = False,
        bessel_correction: bool = True,
        **kwargs: Any,
    ) -> None:
        with checks.errors_named("BatchNorm"):
            checks.whole_number("num_features", num_features, 0)
            checks.number("epsilon", epsilon, 0)
            checks.flags(bessel_correction=bessel_correction)
        super().__init__(
            num_features, epsilon=epsilon, use_fast_variance=use_fast_variance, **kwargs
        )
        self.bessel_correction = bessel_correction

    def __call__(
        self, x: Any, use_running_average: bool | None = None, *, mask: jax.Array | None = None
    ) -> jax.Array:
        frozen = self.use_running_average if use_running_average is None else use_running_average
        with checks.errors_named("BatchNorm"):
            checks.flags(use_running_average=frozen)
            x = as_array("x", x)
            given = self.axis
            given = given[0] if isinstance(given, Sequence) and len(given) == 1 else given
            axis = checks.axis("axis", given, x.ndim)
            if x.shape[axis] != self.num_features:
                raise checks.BadValue(
                    f"x must have {self.num_features} features on axis {self.axis}, got {x.shape}."
                )
            if mask is not None:
                mask = as_array("mask", mask, bool)
                checks.broadcasts_to("mask", mask, "x", x.shape)

        mean, var = self.mean[...], self.var[...]
        scale = jnp.ones_like(mean) if self.scale is None else self.scale[...]
        bias = jnp.zeros_like(mean) if self.bias is None else self.bias[...]
        x = self.promote_dtype((x, mean, scale, bias), dtype=self.dtype)[0]
        if mask is not None or self.axis_index_groups is not None:
            if frozen:
                return super().__call__(x, True)
            return self._unfused(x, Channels(x.shape, axis), scale, bias, mask)

        before, after = x.shape[:axis] or (1,), x.shape[axis + 1 :]
        images, data_format = _as_images(x, before, after)
        y, batch_mean, batch_var = fused_batch_norm(
            images,
            scale,
            bias,
            mean,
            var,
            self.epsilon,
            data_format,
            is_training=not frozen,
            axis_name=None if frozen else self.axis_name,
        )
        if not frozen and x.size:
            if not self.bessel_correction:
                devices = 1 if self.axis_name is None else jax.lax.axis_size(self.axis_name)
                batch_var /= _bessel(jnp.asarray(math.prod(before + after), var.dtype) * devices)
            self._move_averages(batch_mean, batch_var)
        return y.reshape(x.shape)

    def _move_averages(self, mean: jax.Array, var: jax.Array, where: Any = True) -> None:
        for variable, value in ((self.mean, mean), (self.var, var)):
            old = variable[...]
            new = jnp.where(where, self.momentum * old + (1 - self.momentum) * value, old)
            variable[...] = jax.lax.stop_gradient(new).astype(old.dtype)

    def _unfused(
        self, x: jax.Array, channels: Channels, scale: jax.Array, bias: jax.Array, mask: Any
    ) -> jax.Array:
        """Sums are shared rather than means, since the devices' counts differ."""
        wide, spread = widened(x), channels.spread

        def counted(values: jax.Array) -> jax.Array:
            return values if mask is None else jnp.where(mask, values, 0)

        def total(values: jax.Array) -> jax.Array:
            own = values.sum(channels.others)
            if self.axis_name is None:
                return own
            return jax.lax.psum(own, self.axis_name, axis_index_groups=self.axis_index_groups)

        count = total(counted(jnp.ones_like(wide.real)))
        mean = total(counted(wide)) / jnp.maximum(count, 1)
        centred = wide - spread(mean)
        var = total((counted(centred) * counted(centred).conj()).real) / jnp.maximum(count, 1)
        self._move_averages(
            mean, var * _bessel(count) if self.bessel_correction else var, count > 0
        )
        y = centred * spread(scale / jnp.sqrt(var + self.epsilon)) + spread(bias)
        return y.astype(x.dtype)


def _bessel(count: jax.Array) -> jax.Array:
    return count / jnp.maximum(count - 1, 1)


def _as_images(
    x: jax.Array, before: tuple[int, ...], after: tuple[int, ...]
) -> tuple[jax.Array, str]:
    """x with rank 4, in a layout that the op takes. A sharded batch axis stays as it is."""
    channels = x.shape[-len(after) - 1]
    if after:
        return x.reshape(math.prod(before), channels, after[0], math.prod(after[1:])), "NCHW"
    return x.reshape(before[0], math.prod(before[1:2]), math.prod(before[2:]), channels), "NHWC"
