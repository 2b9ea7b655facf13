"""Transforms of a signal's windowed frames, and their inverses."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.dtypes import FLOATS, jax_dtype
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops.signal.cosine import check_fixed, dct
from tfgrads._ops.signal.fourier_functions import irfft, rfft
from tfgrads._ops.signal.frames import fixed_size, frame, overlap_and_add
from tfgrads._ops.signal.transforms import resized
from tfgrads._ops.signal.windows import hann_window, vorbis_window

WindowFn = Callable[..., TensorLike] | None


def power_of_two_from(length: int) -> int:
    return 1 << (length - 1).bit_length()


def _lengths(frame_length: Any, frame_step: Any, fft_length: Any) -> tuple[int, int, int]:
    length = fixed_size("frame_length", frame_length)
    points = power_of_two_from(length) if fft_length is None else fft_length
    return length, fixed_size("frame_step", frame_step), fixed_size("fft_length", points)


def _floats(argument: str, value: TensorLike, least_rank: int) -> jax.Array:
    x = as_array(argument, value)
    checks.floating(argument, x)
    checks.min_rank(argument, x, least_rank)
    return x


def _window(argument: str, window_fn: WindowFn, length: int, dtype: np.dtype) -> jax.Array:
    if not callable(window_fn):
        raise checks.BadType(
            f"{argument} must be a function of a length and `dtype`, got {window_fn!r:.80}."
        )
    window = as_array(f"the result of {argument}", window_fn(length, dtype=dtype))
    checks.real(f"the result of {argument}", window)
    checks.broadcasts_to(f"the result of {argument}", window, "a frame's shape", (length,))
    return jnp.broadcast_to(window.astype(dtype), (length,))


def _windowed(frames: jax.Array, window_fn: WindowFn) -> jax.Array:
    if window_fn is None:
        return frames
    window = _window("window_fn", window_fn, frames.shape[-1], frames.dtype)
    return frames * jax.lax.broadcast_to_rank(window, frames.ndim)


@checks.public
def stft(
    signals: TensorLike,
    frame_length: int,
    frame_step: int,
    fft_length: int | None = None,
    window_fn: WindowFn = hann_window,
    pad_end: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The short-time Fourier transform, along the last axis.

    Args:
        signals: Floats.
        frame_length: The samples in a frame.
        frame_step: The samples from one frame's start to the next's.
        fft_length: What each windowed frame is cropped or padded to. By default, the least power of
            two that holds it.
        window_fn: Called as `window_fn(frame_length, dtype=dtype)`; None for no window.
        pad_end: Whether to keep the frames that run past the end, filled with zeros.

    Returns:
        Complex numbers of shape [..., frames, fft_length // 2 + 1].
    """
    length, step, points = _lengths(frame_length, frame_step, fft_length)
    frames = frame(widened(_floats("signals", signals, 1)), length, step, pad_end)
    return rfft(_windowed(frames, window_fn), [points])


@checks.public
def inverse_stft(
    stfts: TensorLike,
    frame_length: int,
    frame_step: int,
    fft_length: int | None = None,
    window_fn: WindowFn = hann_window,
    name: str | None = None,
) -> jax.Array:
    """Transforms each frame back, applies the window, and adds up the frames.

    That undoes `stft` if `window_fn` is from `inverse_stft_window_fn`, except in the first and last
    frame_length - frame_step samples.

    Args:
        stfts: Complex numbers of shape [..., frames, fft_length // 2 + 1].
        frame_length, frame_step, fft_length, window_fn: As for `stft`.

    Returns:
        Signals of (frames - 1) * frame_step + frame_length samples.
    """
    spectra = as_array("stfts", stfts)
    checks.inexact("stfts", spectra)
    checks.min_rank("stfts", spectra, 2)
    length, step, points = _lengths(frame_length, frame_step, fft_length)
    return overlap_and_add(_windowed(resized(irfft(spectra, [points]), [length]), window_fn), step)


@checks.public
def inverse_stft_window_fn(
    frame_step: int, forward_window_fn: WindowFn = hann_window, name: str | None = None
) -> Callable[..., jax.Array]:
    """The `window_fn` with which `inverse_stft` undoes an `stft` that used `forward_window_fn`.

    It is the forward window over the sum of its overlapping squares, or 0 where that is 0.

    Args:
        frame_step, forward_window_fn: The `frame_step` and `window_fn` of that `stft`.

    Returns:
        A function of `frame_length` and `dtype`, which gives the window.
    """
    step = fixed_size("frame_step", frame_step)

    def window_fn(frame_length: int, dtype: Any = np.float32) -> jax.Array:
        with checks.errors_named("inverse_stft_window_fn"):
            length = fixed_size("frame_length", frame_length)
            dtype = jax_dtype("dtype", dtype, *FLOATS)
            window = jnp.ones(length, accumulator(dtype))
            if forward_window_fn is not None:
                window = _window("forward_window_fn", forward_window_fn, length, window.dtype)
        blocks = frame(window, min(step, length), step, pad_end=True)
        energy = jnp.sum(blocks * blocks, 0, keepdims=True)
        inverse = jnp.where(energy == 0, 0, blocks / jnp.where(energy == 0, 1, energy))
        return inverse.ravel()[:length].astype(dtype)

    return window_fn


@checks.public
def mdct(
    signals: TensorLike,
    frame_length: int,
    window_fn: WindowFn = vorbis_window,
    pad_end: bool = False,
    norm: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """The modified discrete cosine transform, along the last axis.

    Args:
        signals: Floats.
        frame_length: A multiple of 4. Frames overlap by half.
        window_fn: As for `stft`, but None is a constant 1 / √2. For `inverse_mdct` to undo this,
            the squares of the window's two halves must add up to 1.
        pad_end: Whether to keep the frames that run past the end, filled with zeros.
        norm: None or "ortho", as for `dct`.

    Returns:
        Floats of shape [..., frames, frame_length / 2].
    """
    x, length = _floats("signals", signals, 1), fixed_size("frame_length", frame_length)
    checks.one_of("norm", norm, (None, "ortho"))
    if length % 4:
        raise checks.BadValue(f"frame_length must be a multiple of 4, got {length}.")
    frames = _windowed(frame(widened(x), length, length // 2, pad_end), _or_flat(window_fn))
    a, b, c, d = jnp.split(frames, 4, -1)
    folded = jnp.concatenate([-jnp.flip(c, -1) - d, a - jnp.flip(b, -1)], -1)
    return dct(folded, 4, norm=norm).astype(x.dtype)


@checks.public
def inverse_mdct(
    mdcts: TensorLike,
    window_fn: WindowFn = vorbis_window,
    norm: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """Undoes `mdct` with the same `window_fn` and `norm`, except in half a frame at each end.

    Args:
        mdcts: What `mdct` returned, [..., frames, frame_length / 2].
        window_fn, norm: As for `mdct`.

    Returns:
        Signals of shape [..., samples].
    """
    y = _floats("mdcts", mdcts, 2)
    checks.one_of("norm", norm, (None, "ortho"))
    check_fixed("mdcts", y)
    if (half := y.shape[-1]) % 2 or half == 0:
        raise checks.BadValue(f"the last axis of mdcts must be even and not 0, got {y.shape}.")
    folded = dct(widened(y), 4, norm=norm)
    u, v = jnp.split(folded if norm else folded / (2 * half), 2, -1)
    frames = jnp.concatenate([v, -jnp.flip(v, -1), -jnp.flip(u, -1), -u], -1)
    return overlap_and_add(_windowed(frames, _or_flat(window_fn)), half).astype(y.dtype)


def _or_flat(window_fn: WindowFn) -> WindowFn:
    return (lambda length, dtype: math.sqrt(0.5)) if window_fn is None else window_fn
