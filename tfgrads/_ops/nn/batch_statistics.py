"""The arithmetic of batch normalisation: statistics that keep their digits, and the gradient."""

import dataclasses
from collections.abc import Hashable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._ops.nn.channels import Channels


class Standardiser(NamedTuple):
    """Per channel, what maps x to zero mean and unit variance."""

    mean: jax.Array
    mean_remainder: jax.Array  # What rounding took from `mean`. It matters when |mean| >> spread.
    inverse_deviation: jax.Array  # Finite even where the variance overflows.

    @classmethod
    def given(cls, mean: jax.Array, variance: jax.Array, epsilon: float) -> "Standardiser":
        return cls(mean, jnp.zeros_like(mean), 1 / jnp.sqrt(variance + epsilon))


@dataclasses.dataclass(frozen=True)
class Batch:
    """The elements that share statistics: a channel of x, on all devices along `axis_name`."""

    channels: Channels
    epsilon: float
    axis_name: Hashable | None

    def count(self, dtype: jax.typing.DTypeLike) -> jax.Array:
        devices = 1 if self.axis_name is None else jax.lax.axis_size(self.axis_name)
        return jnp.asarray(self.channels.elements, dtype) * devices

    def averages(self, *sums: jax.Array) -> jax.Array:
        """Turns this device's sums into the whole batch's averages, in one all-reduce."""
        stacked = jnp.stack(sums)
        if self.axis_name is not None:
            stacked = jax.lax.psum(stacked, self.axis_name)
        return stacked / jnp.maximum(self.count(stacked.dtype), 1)

    def standardised(self, x: jax.Array, by: Standardiser) -> jax.Array:
        mean, remainder, inverse_deviation = map(self.channels.spread, by)
        return ((x - mean) - remainder) * inverse_deviation


def normalise(
    batch: Batch, x: jax.Array, scale: jax.Array, offset: jax.Array, by: Standardiser
) -> jax.Array:
    spread = batch.channels.spread
    return (batch.standardised(x, by) * spread(scale) + spread(offset)).astype(x.dtype)


def normalise_by_own_statistics(
    batch: Batch, x: jax.Array, scale: jax.Array, offset: jax.Array
) -> tuple[jax.Array, Standardiser, jax.Array]:
    """Returns y, the standardiser and the biased variance."""

    def definition(
        x: jax.Array, scale: jax.Array, offset: jax.Array
    ) -> tuple[jax.Array, Standardiser, jax.Array]:
        by, variance = _statistics(batch, x.astype(scale.dtype))
        return normalise(batch, x, scale, offset, by), by, variance

    return _native.accelerated(
        "batch_norm",
        definition,
        x,
        scale,
        offset,
        sizes=batch.channels.sizes,
        numbers=[batch.epsilon],
        when=batch.axis_name is None,
    )


def _rough_mean(batch: Batch, x: jax.Array) -> jax.Array:
    """The mean of a sixteenth of the rows, which saves a pass over x.

    Even for the worst input it is within four standard deviations of the true mean, so moments
    about it cancel by no more than four bits.
    """
    rows = batch.channels.others[1]
    is_split = jax.typeof(x).sharding.spec[rows] is not None  # Then it cannot be sliced.
    sample = x if is_split else jax.lax.slice_in_dim(x, 0, -(-x.shape[rows] // 16), axis=rows)
    batch = dataclasses.replace(batch, channels=Channels(sample.shape, batch.channels.axis))
    count = jnp.maximum(batch.count(x.dtype), 1)
    return batch.averages(batch.channels.sum(sample / count))[0] * count


def _statistics(batch: Batch, x: jax.Array) -> tuple[Standardiser, jax.Array]:
    total, spread = batch.channels.sum, batch.channels.spread
    # Sums of shrunken values stand in for sums that overflow. The barrier stops XLA from moving the
    # factor outside the square.
    shrink = jax.lax.optimization_barrier(jnp.asarray(2.0 ** -(jnp.finfo(x.dtype).maxexp * 5 // 8)))
    rough = _rough_mean(batch, x)
    centred = x - spread(rough)
    shift, square, shrunken_square = batch.averages(
        total(centred), total(centred * centred), total(jnp.square(centred * shrink))
    )
    overflowed = jnp.isinf(square)
    unit = jnp.where(overflowed, shrink, 1).astype(x.dtype)
    square = jnp.where(overflowed, shrunken_square, square)
    variance = jnp.maximum(square - jnp.square(shift * unit), 0)
    inverse_deviation = unit / jnp.sqrt(variance + batch.epsilon * unit * unit)
    mean = rough + shift
    remainder = (rough - mean) + shift
    return Standardiser(mean, remainder, inverse_deviation), variance / unit / unit


def backward(
    batch: Batch,
    is_training: bool,
    grad: jax.Array,
    x: jax.Array,
    scale: jax.Array,
    by: Standardiser,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Returns the gradients of x, scale and offset."""

    def definition(grad: jax.Array, x: jax.Array, scale: jax.Array, *stats: jax.Array) -> tuple:
        by = Standardiser(*stats)
        z = batch.standardised(x, by)
        return _formula(batch, is_training, grad, z, scale * by.inverse_deviation)

    return _native.accelerated(
        "batch_norm_backward",
        definition,
        grad,
        x,
        scale,
        *by,
        sizes=(*batch.channels.sizes, is_training),
        when=batch.axis_name is None,
    )


def differentiable_backward(
    batch: Batch,
    is_training: bool,
    grad: jax.Array,
    x: jax.Array,
    scale: jax.Array,
    by: Standardiser,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """`backward` with the statistics as functions of x, so that JAX's derivatives of it are right.

    Standardising z again changes no value. It restores the dependence, in units where nothing
    overflows or cancels.
    """
    total, spread = batch.channels.sum, batch.channels.spread
    z, r = batch.standardised(x, by), by.inverse_deviation
    if is_training and x.size:
        z = z - spread(batch.averages(total(z))[0])
        stretch = 1 / jnp.sqrt(batch.averages(total(z * z))[0] + batch.epsilon * r * r)
        z, r = z * spread(stretch), r * stretch
    return _formula(batch, is_training, grad, z, scale * r)


def _formula(
    batch: Batch, is_training: bool, grad: jax.Array, z: jax.Array, gain: jax.Array
) -> tuple[jax.Array, jax.Array, jax.Array]:
    total, spread = batch.channels.sum, batch.channels.spread
    g = grad.astype(z.dtype)
    scale_grad, offset_grad = total(g * z), total(g)
    if is_training:
        mean_gz, mean_g = batch.averages(scale_grad, offset_grad)
        g = g - spread(mean_g) - z * spread(mean_gz)
    return (spread(gain) * g).astype(grad.dtype), scale_grad, offset_grad
