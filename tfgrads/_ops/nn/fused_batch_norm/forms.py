"""The two passes of batch normalisation, each in its best form."""

import dataclasses
import functools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads import _native
from tfgrads._forms import GPU, LARGE, TPU, Form, guarded, in_best_form
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.nn.activations import relu6_grad, relu_grad
from tfgrads._ops.nn.fused_batch_norm.reference import (
    Batch,
    Standardiser,
    gradient_of_input,
    gradient_sums,
    normalise,
    statistics,
    statistics_of_whole,
)

_MOST_CANCELLED = 4  # The mean square over the variance, in the quick statistics: two bits.
# Those that the kernels can apply, each with the ceiling of its results and its Grad op.
ACTIVATIONS = {"Relu": (math.inf, relu_grad), "Relu6": (6, relu6_grad)}


def _kernels(
    batch: Batch, kernel: str, numbers: Mapping[str, float] = {}, **options: Any
) -> list[Form]:
    """Statistics that devices share interrupt a pass. Then the sums alone have kernels."""
    numbers = {**batch.channels.sizes, "epsilon": batch.epsilon, **numbers}
    return _native.kernel_forms(kernel, numbers, **options) if batch.axis_name is None else []


def _statistics_of_part(batch: Batch, x: jax.Array) -> tuple[Standardiser, jax.Array]:
    forms = _kernels(batch, "batch_statistics")
    return in_best_form(functools.partial(statistics_of_whole, batch), x, forms=forms)


def normalise_by_own_statistics(
    batch: Batch, x: jax.Array, scale: jax.Array, offset: jax.Array, guess: jax.Array
) -> tuple[jax.Array, Standardiser, jax.Array]:
    """Returns y, the standardiser and the biased variance. A good `guess` at the mean is quick."""

    def definition(x: jax.Array, scale: jax.Array, offset: jax.Array, _: jax.Array) -> tuple:
        by, variance = statistics(batch, x, _statistics_of_part if is_shared else None)
        return normalise(batch, x, scale, offset, by), by, variance

    def one_pass(
        pixels_first: bool, x: jax.Array, scale: jax.Array, offset: jax.Array, guess: jax.Array
    ) -> tuple:
        by, variance = _quick_statistics(batch, x, guess, pixels_first)
        # With three vectors rather than five, XLA is readier to fuse this into the next op.
        gain, spread = by.inverse_deviation * scale, batch.channels.spread
        y = (x - spread(by.mean)) * spread(gain) + spread(offset - by.mean_remainder * gain)
        return y.astype(x.dtype), by, variance

    is_shared = batch.axis_name is not None
    forms = _kernels(batch, "batch_norm", reads=3)
    for name, platform in (("one_pass", GPU), ("one_pass_tpu", TPU)):
        run = functools.partial(one_pass, platform == TPU)
        forms.append(Form(name, [platform], run, least_size=LARGE))
    return in_best_form(definition, x, scale, offset, guess, forms=forms)


def normalise_frozen(
    batch: Batch, x: jax.Array, scale: jax.Array, offset: jax.Array, by: Standardiser
) -> jax.Array:
    """For a step that takes the gradient. In inference XLA does better, by fusing what follows."""

    def definition(
        x: jax.Array, scale: jax.Array, offset: jax.Array, *stats: jax.Array
    ) -> jax.Array:
        return normalise(batch, x, scale, offset, Standardiser(*stats))

    return in_best_form(
        definition, x, scale, offset, *by, forms=_kernels(batch, "batch_norm_frozen")
    )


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
        alone = dataclasses.replace(batch, axis_name=None)
        kernels = [] if batch.axis_name is None else _kernels(alone, "batch_norm_sums")
        totals = in_best_form(sums, grad, x, *by, forms=kernels) if kernels else sums(grad, x, *by)
        z, gain = batch.standardised(x, by), scale * by.inverse_deviation
        return gradient_of_input(batch, is_training, grad, z, gain, *totals), *totals

    def sums(grad: jax.Array, x: jax.Array, *stats: jax.Array) -> tuple:
        return gradient_sums(batch, grad, batch.standardised(x, Standardiser(*stats)))

    forms = _kernels(batch, "batch_norm_backward", {"is_training": is_training})
    return in_best_form(definition, grad, x, scale, *by, forms=forms)


def activated(y: jax.Array, sides: Sequence[jax.Array], activation: str) -> jax.Array:
    ceiling, y = ACTIVATIONS[activation][0], jnp.maximum(sum(sides, y), 0)
    return y if math.isinf(ceiling) else jnp.minimum(y, ceiling)


def normalise_and_activate(
    batch: Batch, sides: Sequence[jax.Array], activation: str, is_read: bool, *arrays: jax.Array
) -> tuple[jax.Array, Standardiser, jax.Array]:
    """`normalise_by_own_statistics` of the arrays, with y `activated`.

    If on CPU y will not be read, a kernel finds only the statistics, and XLA drops the rest.
    """

    def definition(x: jax.Array, scale: jax.Array, offset: jax.Array, *rest: jax.Array) -> tuple:
        y, by, variance = normalise_by_own_statistics(batch, x, scale, offset, rest[-1])
        return activated(y, rest[:-1], activation), by, variance

    numbers = {"ceiling": ACTIVATIONS[activation][0]}

    def without_y(kernel: Callable[..., Any]) -> Callable[..., tuple]:
        def run(x: jax.Array, scale: jax.Array, offset: jax.Array, _: Any, results: Any) -> tuple:
            *stats, variance = kernel(x, results=results[1:])
            y = normalise(batch, x, scale, offset, Standardiser(*stats))
            return activated(y, (), activation), *stats, variance

        return run

    if is_read:
        forms = _kernels(batch, "batch_norm_activated", numbers, reads=-1)
    else:
        forms = [f.wrapped(without_y) for f in _kernels(batch, "batch_statistics")]
    return in_best_form(definition, *arrays[:3], *sides, arrays[3], forms=forms)


def backward_through_activation(
    batch: Batch,
    is_training: bool,
    has_side: bool,
    activation: str,
    of_batch_norm: Callable[..., tuple],
    *arrays: jax.Array,
) -> tuple[jax.Array, ...]:
    """The gradients of x, scale, offset and a side input.

    The arrays are what the op `of_batch_norm` takes, then the offset and the activated output.
    """
    ceiling, of_activation = ACTIVATIONS[activation]

    def definition(grad: jax.Array, *arrays: jax.Array) -> tuple:
        grad = of_activation(grad, arrays[-1])
        return *of_batch_norm(grad, *arrays[:-2]), *[grad] * has_side

    # If the kernel made the output from x alone, it can tell from x where that was clipped.
    reads = -1 if is_training and not has_side else None
    numbers = {"is_training": is_training, "ceiling": ceiling}
    options = dict(reads=reads, in_place={0: 3 if has_side else 0})
    forms = _kernels(batch, "batch_norm_activated_backward", numbers, **options)
    return in_best_form(definition, *arrays, forms=forms)
