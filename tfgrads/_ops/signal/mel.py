"""Mel filter banks and cepstral coefficients."""

from __future__ import annotations

import functools
import math
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze, limits
from tfgrads._ops._common.dtypes import FLOATS, jax_dtype
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops.signal.cosine import check_fixed, cosine_transform
from tfgrads._ops.signal.frames import fixed_size

_BREAK_HERTZ = 700  # The mel scale is a multiple of log(1 + hertz / 700).


def triangles(hertz: Any, lower: Any, upper: Any, count: int) -> Any:
    """[frequencies, count]: filters that each rise from the last one's peak and fall to the next's.

    The peaks are evenly spaced in mels between `lower` and `upper`. NumPy input stays on the host.
    """
    xp: Any = np if isinstance(hertz, np.ndarray) else jnp
    position, span = (xp.log1p((f - lower) / (_BREAK_HERTZ + lower)) for f in (hertz, upper))
    peaks = np.arange(1, count + 1).astype(hertz.dtype)
    past_peak = (position / span * (count + 1))[:, None] - peaks
    height = 1 + xp.where(past_peak <= 0, past_peak, -past_peak)  # With TensorFlow's ties.
    return xp.where(height <= 0, 0, height)


def _weights(count: int, bins: int, rate: Any, lower: Any, upper: Any) -> Any:
    hertz = rate / 2 * np.linspace(0, 1, bins).astype(rate.dtype)
    return triangles(hertz, lower, upper, count) * (hertz > 0)[:, None]


@functools.partial(jax.jit, static_argnums=(0, 1))
@one_step
def _traced_weights(count: int, bins: int, rate: Any, lower: Any, upper: Any) -> jax.Array:
    is_valid = (lower >= 0) & (lower < upper) & (upper <= rate / 2)
    return jnp.where(is_valid, _weights(count, bins, rate, lower, upper), jnp.nan)


@checks.public
def linear_to_mel_weight_matrix(
    num_mel_bins: int = 20,
    num_spectrogram_bins: int = 129,
    sample_rate: TensorLike = 8000,
    lower_edge_hertz: TensorLike = 125.0,
    upper_edge_hertz: TensorLike = 3800.0,
    dtype: Any = np.float32,
    name: str | None = None,
) -> jax.Array:
    """The matrix that takes a spectrogram to the mel scale.

    Its columns are triangles of height 1, evenly spaced in mels between the two edges. The rate and
    the edges may be traced, and then give NaN if they are out of range.

    Args:
        num_mel_bins: How many bands the result has.
        num_spectrogram_bins: How many frequencies the spectrogram has, which is fft_length // 2 +
            1.
        sample_rate: The signal's samples per second.
        lower_edge_hertz, upper_edge_hertz: They must satisfy 0 <= lower < upper <= sample_rate / 2.
        dtype: The result's float dtype.

    Returns:
        A matrix of shape [num_spectrogram_bins, num_mel_bins].
    """
    dtype = jax_dtype("dtype", dtype, *FLOATS)
    count = fixed_size("num_mel_bins", num_mel_bins)
    bins = fixed_size("num_spectrogram_bins", num_spectrogram_bins)
    limits.check("num_mel_bins times num_spectrogram_bins", [count * bins], limits.ELEMENTS)
    given: dict[str, Any] = {
        "sample_rate": sample_rate,
        "lower_edge_hertz": lower_edge_hertz,
        "upper_edge_hertz": upper_edge_hertz,
    }
    for argument, value in given.items():
        if checks.are_unknown(value):
            checks.real(argument, as_array(argument, value))
            checks.rank(argument, as_array(argument, value), 0)
        else:
            checks.number(argument, freeze(argument, value), 0)
    if checks.are_unknown(given):
        scalars = [jnp.asarray(value, accumulator(dtype)) for value in given.values()]
        return _traced_weights(count, bins, *scalars).astype(dtype)
    rate, lower, upper = map(np.float64, given.values())
    if not lower < upper <= rate / 2 < math.inf:
        raise checks.BadValue(
            "lower_edge_hertz < upper_edge_hertz <= sample_rate / 2 must hold, "
            f"got {lower}, {upper} and {rate} / 2."
        )
    return jnp.asarray(_weights(count, bins, rate, lower, upper), dtype)


@jax.jit
@one_step
def cepstrum(log_mels: jax.Array) -> jax.Array:
    y = cosine_transform(widened(log_mels), 2) / math.sqrt(2 * log_mels.shape[-1])
    return y.astype(log_mels.dtype)


@checks.public
def mfccs_from_log_mel_spectrograms(
    log_mel_spectrograms: TensorLike, name: str | None = None
) -> jax.Array:
    """All the mel-frequency cepstral coefficients: `dct` over the N mel bins, over sqrt(2N).

    Args:
        log_mel_spectrograms: Floats, with the N mel bins along the last axis.

    Returns:
        Floats of the same shape. Most programs keep only the first few along the last axis.
    """
    x = as_array("log_mel_spectrograms", log_mel_spectrograms)
    checks.floating("log_mel_spectrograms", x)
    if x.ndim == 0 or x.shape[-1] == 0:
        raise checks.BadValue(f"log_mel_spectrograms must have a mel bin or more, got {x.shape}.")
    check_fixed("log_mel_spectrograms", x)
    return cepstrum(x)
