"""The four Fourier transforms over any axes, in plain JAX, and their adjoints.

Each takes the signal's `lengths` along `axes`, and first crops its input or pads it with zeros.
"""

import math
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import FftType

from tfgrads._forms import CPU, Form, in_best_form
from tfgrads._ops._common.shapes import Sizes, along, has_entries, padded

_MOST_AXES = 3  # That XLA transforms at once.


def resized(x: jax.Array, sizes: Sizes, axes: Sequence[int] = (-1,)) -> jax.Array:
    """Crops the end of each of the axes, or pads it with zeros."""
    widths = [(0, 0)] * x.ndim
    for axis, size in zip(axes, sizes, strict=True):
        widths[axis] = (0, size - x.shape[axis])
    return x if all(after == 0 for _, after in widths) else padded(x, widths)


def _half_spectrum(lengths: Sizes) -> Sizes:
    """The sizes of a real signal's spectrum, without the frequencies that mirror others."""
    *outer, last = lengths
    return (*outer, 0 if last == 0 else last // 2 + 1)


def _multiplicity(spectrum: jax.Array, length: int, axis: int) -> jax.Array:
    """How often each frequency of a half spectrum occurs in the whole: 0 and Nyquist's once."""
    frequency = along(jnp.arange(spectrum.shape[axis]), axis % spectrum.ndim, spectrum.ndim)
    is_own_mirror = (frequency == 0) | (2 * frequency == length)
    return jnp.where(is_own_mirror, 1, 2).astype(jnp.finfo(spectrum.dtype).dtype)


def _over(kind: FftType, x: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    last = tuple(range(-len(axes), 0))
    y = jax.lax.fft(jnp.moveaxis(x, axes, last), kind, tuple(lengths))
    return jnp.moveaxis(y, last, axes)


def _complex_to_complex(
    kind: FftType, x: jax.Array, lengths: Sizes, axes: Sequence[int]
) -> jax.Array:
    x = resized(x, lengths, axes).astype(jnp.promote_types(x.dtype, np.complex64))
    for start in range(0, 0 if 0 in x.shape else len(axes), _MOST_AXES):
        some = slice(start, start + _MOST_AXES)
        x = _over(kind, x, lengths[some], axes[some])
    return x


def fft(x: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    return _complex_to_complex(FftType.FFT, x, lengths, axes)


def ifft(x: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    return _complex_to_complex(FftType.IFFT, x, lengths, axes)


def rfft(x: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    x = resized(x, lengths, axes).astype(jnp.promote_types(x.dtype, np.float32))
    if 0 in x.shape:
        return fft(x, _half_spectrum(lengths), axes)
    half = _over(FftType.RFFT, x, lengths[-_MOST_AXES:], axes[-_MOST_AXES:])
    return fft(half, lengths[:-_MOST_AXES], axes[:-_MOST_AXES])


def irfft(x: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    x = resized(x, _half_spectrum(lengths), axes).astype(jnp.promote_types(x.dtype, np.complex64))

    def last_axis_apart(x: jax.Array) -> jax.Array:
        x = ifft(x, lengths[:-1], axes[:-1])
        if 0 in x.shape:
            return resized(x.real, lengths, axes)
        # These imaginary parts have no effect, but cuFFT's result is undefined unless they are 0.
        imag = jnp.where(_multiplicity(x, lengths[-1], axes[-1]) == 1, 0, x.imag)
        return _over(FftType.IRFFT, jax.lax.complex(x.real, imag), lengths[-1:], axes[-1:])

    def serves(x: jax.Array) -> bool:
        return has_entries(x) and len(axes) <= _MOST_AXES

    form = Form("at_once", [CPU], lambda x: _over(FftType.IRFFT, x, lengths, axes), serves)
    return in_best_form(last_axis_apart, x, forms=[form])


# In TensorFlow's convention a linear map's gradient is its adjoint. The transform F of N points has
# F* = N F⁻¹ by Parseval's theorem, in which a half spectrum counts with its multiplicities. These
# are the gradients of TensorFlow's signal/fft_ops.py, for any axes and lengths.


def _points(lengths: Sizes) -> float:
    return 1.0 if 0 in lengths else float(math.prod(lengths))


def fft_adjoint(grad: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    return ifft(grad, lengths, axes) * _points(lengths)


def ifft_adjoint(grad: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    return fft(grad, lengths, axes) * (1 / _points(lengths))


def rfft_adjoint(grad: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    weights = _points(lengths) / _multiplicity(grad, lengths[-1], axes[-1])
    return irfft(grad * weights, lengths, axes)


def irfft_adjoint(grad: jax.Array, lengths: Sizes, axes: Sequence[int]) -> jax.Array:
    spectrum = rfft(grad, lengths, axes)
    return spectrum * (_multiplicity(spectrum, lengths[-1], axes[-1]) / _points(lengths))
