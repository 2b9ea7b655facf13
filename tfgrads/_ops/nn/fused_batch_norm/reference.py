"""The arithmetic of batch normalisation: statistics that keep their digits, and the gradient."""

import dataclasses
import functools
import math
from collections.abc import Callable, Hashable
from typing import NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops.nn.channels import Channels

# Every device gets every part's statistics, so past this many a second all-reduce is used instead.
_MOST_PARTS = 64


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

    @property
    def devices(self) -> int:
        return 1 if self.axis_name is None else jax.lax.axis_size(self.axis_name)

    def count(self, dtype: jax.typing.DTypeLike) -> jax.Array:
        return jnp.asarray(self.channels.elements, dtype) * self.devices

    def summed(self, x: jax.Array) -> jax.Array:
        """The sum of this device's `x` and the others'."""
        return x if self.axis_name is None else jax.lax.psum(x, self.axis_name)

    def averages(self, *sums: jax.Array) -> jax.Array:
        """Turns this device's sums into the whole batch's averages, in one all-reduce."""
        return self.summed(jnp.stack(sums)) / jnp.maximum(self.count(sums[0].dtype), 1)

    def standardised(self, x: jax.Array, by: Standardiser) -> jax.Array:
        mean, remainder, inverse_deviation = map(self.channels.spread, by)
        return ((x - mean) - remainder) * inverse_deviation


def normalise(
    batch: Batch, x: jax.Array, scale: jax.Array, offset: jax.Array, by: Standardiser
) -> jax.Array:
    spread = batch.channels.spread
    return (batch.standardised(x, by) * spread(scale) + spread(offset)).astype(x.dtype)


def _rough_mean(batch: Batch, x: jax.Array) -> jax.Array:
    """The mean of a sixteenth of the rows, which saves a pass over x.

    Even for the worst input it is within four standard deviations of the true mean, so moments
    about it cancel by no more than four bits.
    """
    rows = batch.channels.others[1]
    is_split = jax.typeof(x).sharding.spec[rows] is not None  # Then it cannot be sliced.
    sample = x if is_split else jax.lax.slice_in_dim(x, 0, -(-x.shape[rows] // 16), axis=rows)
    batch = dataclasses.replace(batch, channels=Channels(sample.shape, batch.channels.axis))
    count = jnp.maximum(batch.count(accumulator(x.dtype)), 1)
    # The sum comes last. A last product could be fused, unrounded, into some of its uses only.
    return batch.summed(batch.channels.sum(widened(sample) / count))


def statistics(
    batch: Batch, x: jax.Array, of_whole: Callable[..., tuple] | None = None
) -> tuple[Standardiser, jax.Array]:
    """On several devices, each finds the statistics of its own part, and one all-reduce follows."""
    shards, of_whole = _shards(x), of_whole or statistics_of_whole
    count = shards * batch.devices
    if (count == 1 and batch.axis_name is None) or count > _MOST_PARTS or x.size == 0:
        return of_whole(batch, x)
    x = x.reshape(shards, x.shape[0] // shards, *x.shape[1:])
    part = Batch(Channels(x.shape[1:], batch.channels.axis), batch.epsilon, None)
    by, variance = jax.vmap(functools.partial(of_whole, part))(x)
    first = 0 if batch.axis_name is None else shards * jax.lax.axis_index(batch.axis_name)
    is_own = first + jnp.arange(shards)[:, None, None, None] == jnp.arange(count)[:, None]
    table = jnp.where(is_own, jnp.stack([*by, variance], 1)[:, :, None], 0).sum(0)
    return _merged(*batch.summed(table))


def _shards(x: jax.Array) -> int:
    """Into how many equal parts jit may have split the first axis."""
    sharding = jax.typeof(x).sharding
    explicit = jax.tree.leaves(sharding.spec[0])
    devices = math.prod(sharding.mesh.shape[axis] for axis in (*explicit, *sharding.mesh.auto_axes))
    return math.gcd(devices, x.shape[0]) if isinstance(x.shape[0], int) else 1


def _merged(
    means: jax.Array, remainders: jax.Array, inverse_deviations: jax.Array, variances: jax.Array
) -> tuple[Standardiser, jax.Array]:
    """The statistics of equally large parts together. Each argument has a row per part."""
    offsets = (means - means[0]) + remainders
    shift = offsets.mean(0)
    offsets -= shift
    mean = means[0] + shift
    deviations = jnp.hypot(1 / inverse_deviations, offsets)
    unit = jnp.maximum(deviations.max(0), jnp.finfo(mean.dtype).tiny)  # Or squares could overflow.
    inverse_deviation = 1 / (unit * jnp.sqrt(jnp.square(deviations / unit).mean(0)))
    by = Standardiser(mean, (means[0] - mean) + shift, inverse_deviation)
    return by, (variances + offsets * offsets).mean(0)


def statistics_of_whole(batch: Batch, x: jax.Array) -> tuple[Standardiser, jax.Array]:
    total, spread = batch.channels.sum, batch.channels.spread
    rough, x = _rough_mean(batch, x), widened(x)
    # Sums of shrunken values stand in for sums that overflow. The barrier stops XLA from moving the
    # factor outside the square.
    shrink = jax.lax.optimization_barrier(jnp.asarray(2.0 ** -(jnp.finfo(x.dtype).maxexp * 5 // 8)))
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
    totals = gradient_sums(batch, grad, z)
    return gradient_of_input(batch, is_training, grad, z, scale * r, *totals), *totals


def gradient_sums(batch: Batch, grad: jax.Array, z: jax.Array) -> tuple[jax.Array, jax.Array]:
    """This device's gradients of scale and offset."""
    total, g = batch.channels.sum, grad.astype(z.dtype)
    offset_grad, scale_grad = total(g), total(g * z)  # In this order a TPU sums both in one pass.
    return scale_grad, offset_grad


def gradient_of_input(
    batch: Batch,
    is_training: bool,
    grad: jax.Array,
    z: jax.Array,
    gain: jax.Array,
    *sums: jax.Array,
) -> jax.Array:
    spread, g = batch.channels.spread, grad.astype(z.dtype)
    if is_training:
        mean_gz, mean_g = batch.averages(*sums)
        g = g - spread(mean_g) - z * spread(mean_gz)
    return (spread(gain) * g).astype(grad.dtype)
