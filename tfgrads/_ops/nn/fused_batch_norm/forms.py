"""The two passes of batch normalisation, each in its best form."""

import functools

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._core.forms import GPU, LARGE, TPU, Form, guarded, in_best_form
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.nn.fused_batch_norm.reference import (
    Batch,
    Standardiser,
    gradients,
    normalise,
    statistics,
)

_MOST_CANCELLED = 4  # The mean square over the variance, in the quick statistics: two bits.


def normalise_by_own_statistics(
    batch: Batch, x: jax.Array, scale: jax.Array, offset: jax.Array, guess: jax.Array
) -> tuple[jax.Array, Standardiser, jax.Array]:
    """Returns y, the standardiser and the biased variance. A good `guess` at the mean is quick."""

    def definition(x: jax.Array, scale: jax.Array, offset: jax.Array, _: jax.Array) -> tuple:
        by, variance = statistics(batch, x)
        return normalise(batch, x, scale, offset, by), by, variance

    def one_pass(
        pixels_first: bool, x: jax.Array, scale: jax.Array, offset: jax.Array, guess: jax.Array
    ) -> tuple:
        by, variance = _quick_statistics(batch, x, guess, pixels_first)
        # With three vectors rather than five, XLA is readier to fuse this into the next op.
        gain, spread = by.inverse_deviation * scale, batch.channels.spread
        y = (x - spread(by.mean)) * spread(gain) + spread(offset - by.mean_remainder * gain)
        return y.astype(x.dtype), by, variance

    forms = _native.kernel_forms(
        "batch_norm",
        sizes=batch.channels.sizes,
        numbers=[batch.epsilon],
        when=batch.axis_name is None,
        reads=3,
    )
    for name, platform in (("one_pass", GPU), ("one_pass_tpu", TPU)):
        run = functools.partial(one_pass, platform == TPU)
        forms.append(Form(name, [platform], run, least_size=LARGE))
    return in_best_form(definition, x, scale, offset, guess, forms=forms)


def _quick_statistics(
    batch: Batch, x: jax.Array, guess: jax.Array, pixels_first: bool
) -> tuple[Standardiser, jax.Array]:
    """Moments about a point known beforehand, so the op that writes x can sum them as it goes."""

    def of_whole(batch: Batch, x: jax.Array) -> tuple[Standardiser, jax.Array]:
        # Devices that sum their moments need the same point.
        pivot = guess if batch.axis_name is None else jnp.zeros_like(guess)
        centred, total = widened(x) - batch.channels.spread(pivot), batch.channels.sum
        shift, square = batch.averages(total(centred), total(centred * centred))
        variance, mean = square - shift * shift, pivot + shift
        by = Standardiser(mean, (pivot - mean) + shift, 1 / jnp.sqrt(variance + batch.epsilon))
        is_safe = jnp.isfinite(square) & (square / _MOST_CANCELLED <= variance)
        # In any order but the one that it is stored in, x may be copied for the conditional.
        place = x.ndim - 2 if pixels_first and batch.channels.axis > 1 else 0
        return guarded(
            is_safe,
            (by, variance),
            lambda x: statistics(batch, jnp.moveaxis(x, place, 0)),
            jnp.moveaxis(x, 0, place),
        )

    return of_whole(batch, x) if batch.axis_name is None else statistics(batch, x, of_whole)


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
        return gradients(batch, is_training, grad, z, scale * by.inverse_deviation)

    sizes = (*batch.channels.sizes, is_training)
    forms = _native.kernel_forms("batch_norm_backward", sizes=sizes, when=batch.axis_name is None)
    return in_best_form(definition, grad, x, scale, *by, forms=forms)
