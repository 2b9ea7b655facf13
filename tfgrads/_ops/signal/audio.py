"""The two ops with which keyword-spotting graphs turn samples into features."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import builtin_op
from tfgrads._core.arguments import checks, freeze, shape_of
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.signal import transforms
from tfgrads._ops.signal.cosine import check_fixed
from tfgrads._ops.signal.frames import framed
from tfgrads._ops.signal.mel import cepstrum, triangles
from tfgrads._ops.signal.short_time import power_of_two_from
from tfgrads._ops.signal.windows import safe_root, squared_sine

_LEAST_BAND = 1e-12  # Keeps the logarithm of silence finite.


@builtin_op("AudioSpectrogram", gradient="derived")
def audio_spectrogram(
    input: jax.Array, *, window_size: int, stride: int, magnitude_squared: bool = False
) -> jax.Array:
    """The magnitudes of [samples, channels] under a Hann window, as [channels, frames, bins].

    Frames are padded to a power of two. The window is periodic even if its size is odd.
    """
    checks.floating("input", input)
    checks.rank("input", input, 2)
    checks.whole_number("window_size", window_size, 2)
    checks.whole_number("stride", stride, 1)
    checks.flags(magnitude_squared=magnitude_squared)
    frames = framed(widened(input).T, window_size, stride)
    if frames.shape[1] != 0:
        frames *= squared_sine(np.arange(window_size), window_size).astype(frames.dtype)
    z = transforms.rfft(frames, [power_of_two_from(window_size)], [-1])
    return (z.real**2 + z.imag**2 if magnitude_squared else jnp.abs(z)).astype(input.dtype)


def _covers(rate: Any, bins: int, upper: float) -> Any:
    """Whether the spectrogram has every bin up to the frequency `upper`."""
    return rate / 2 * bins > upper * (bins - 1)


def _check_rate(values: dict[str, Any]) -> None:
    rate, shape = checks.concrete(values["sample_rate"]), shape_of(values["spectrogram"])
    upper: Any = freeze("upper_frequency_limit", values["upper_frequency_limit"])
    checks.number("upper_frequency_limit", upper, 0)
    if rate is None or rate.ndim or rate.dtype.kind not in "iu" or len(shape) != 3:
        return
    if isinstance(bins := shape[-1], int) and bins > 1 and not _covers(rate, bins, upper):
        raise checks.BadValue(
            f"sample_rate must be at least twice upper_frequency_limit, {upper}, got {rate}."
        )


@builtin_op("Mfcc", gradient="derived", own_dtype=("sample_rate",), prepare=_check_rate)
def mfcc(
    spectrogram: jax.Array,
    sample_rate: jax.Array,
    *,
    upper_frequency_limit: float = 4000,
    lower_frequency_limit: float = 20,
    filterbank_channel_count: int = 40,
    dct_coefficient_count: int = 13,
) -> jax.Array:
    """Mel-frequency cepstral coefficients of squared magnitudes, [channels, frames, bins].

    A traced `sample_rate` that is too low for `upper_frequency_limit` gives NaN.
    """
    upper, lower = upper_frequency_limit, lower_frequency_limit
    checks.floating("spectrogram", spectrogram)
    checks.rank("spectrogram", spectrogram, 3)
    check_fixed("spectrogram", spectrogram)
    checks.whole_number("the size of spectrogram's last axis", bins := spectrogram.shape[-1], 2)
    checks.integer("sample_rate", sample_rate)
    checks.rank("sample_rate", sample_rate, 0)
    checks.number("lower_frequency_limit", lower, 0)
    if upper <= lower:
        raise checks.BadValue(f"upper_frequency_limit must be above {lower}, got {upper}.")
    checks.whole_number("dct_coefficient_count", dct_coefficient_count, 1)
    checks.whole_number("filterbank_channel_count", filterbank_channel_count, dct_coefficient_count)

    power = widened(spectrogram)
    rate, index = sample_rate.astype(power.dtype), jnp.arange(bins, dtype=power.dtype)
    hertz = index * rate / (2 * (bins - 1))
    # TensorFlow leaves out the bins up to the one that is nearest the lower limit.
    is_used = ((2 * index - 1) * rate > 4 * lower * (bins - 1)) & (hertz <= upper)
    weights = triangles(hertz, lower, upper, filterbank_channel_count)
    weights = jnp.where(_covers(rate, bins, upper), weights, jnp.nan)
    bands = jnp.matmul(safe_root(jnp.where(is_used, power, 0)), weights, precision="highest")
    coefficients = cepstrum(jnp.log(jnp.where(bands < _LEAST_BAND, _LEAST_BAND, bands)))
    return coefficients[..., :dct_coefficient_count].astype(spectrogram.dtype)
