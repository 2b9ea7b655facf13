"""What the BatchNorm layers of NNX and Linen compute."""

import dataclasses
import math
from collections.abc import Hashable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core.arguments import as_array, checks
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.nn.channels import Channels
from tfgrads._ops.nn.fused_batch_norm.functions import fused_batch_norm


class Averages(NamedTuple):
    mean: jax.Array
    var: jax.Array


def checked_mask(mask: Any, x: jax.Array) -> jax.Array | None:
    if mask is not None:
        mask = as_array("mask", mask, bool)
        checks.broadcasts_to("mask", mask, "x", x.shape)
    return mask


@dataclasses.dataclass(frozen=True)
class Normaliser:
    """A layer's settings. Both libraries call them by these names."""

    momentum: float
    epsilon: float
    bessel_correction: bool
    axis_name: Hashable | None
    axis_index_groups: Any

    @classmethod
    def of(cls, layer: Any) -> "Normaliser":
        return cls(*(getattr(layer, field.name) for field in dataclasses.fields(cls)))

    def __call__(
        self,
        x: jax.Array,
        axis: int,
        scale: jax.Array,
        bias: jax.Array,
        old: Averages,
        frozen: bool,
        mask: jax.Array | None,
    ) -> tuple[jax.Array, Averages]:
        """Returns y and the moving averages."""
        if not frozen and (mask is not None or self.axis_index_groups is not None):
            return self._unfused(x, Channels(x.shape, axis), scale, bias, old, mask)
        before, after = x.shape[:axis] or (1,), x.shape[axis + 1 :]
        images, data_format = _as_images(x, before, after)
        y, mean, var = fused_batch_norm(
            images,
            scale,
            bias,
            *old,
            self.epsilon,
            data_format,
            is_training=not frozen,
            axis_name=None if frozen else self.axis_name,
        )
        if frozen or not x.size:
            return y.reshape(x.shape), old
        if not self.bessel_correction:
            devices = 1 if self.axis_name is None else jax.lax.axis_size(self.axis_name)
            var /= _bessel(jnp.asarray(math.prod(before + after), old.var.dtype) * devices)
        return y.reshape(x.shape), self._moved(old, Averages(mean, var))

    def _moved(self, old: Averages, batch: Averages, where: Any = True) -> Averages:
        def moved(average: jax.Array, value: jax.Array) -> jax.Array:
            new = jnp.where(where, self.momentum * average + (1 - self.momentum) * value, average)
            return jax.lax.stop_gradient(new).astype(average.dtype)

        return Averages(*map(moved, old, batch))

    def _unfused(
        self,
        x: jax.Array,
        channels: Channels,
        scale: jax.Array,
        bias: jax.Array,
        old: Averages,
        mask: Any,
    ) -> tuple[jax.Array, Averages]:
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
        batch = Averages(mean, var * _bessel(count) if self.bessel_correction else var)
        y = centred * spread(scale / jnp.sqrt(var + self.epsilon)) + spread(bias)
        return y.astype(x.dtype), self._moved(old, batch, count > 0)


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
