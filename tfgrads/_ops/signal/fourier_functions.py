"""The Fourier functions of `tf.signal`, which work out their ops' lengths and dtypes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import OpFunction
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.shapes import Sizes, reduction_axes
from tfgrads._ops.array.reordering import roll
from tfgrads._ops.signal import fourier

Axes = int | Sequence[int] | None
Lengths = int | Sizes | None

# The power of the number of points that each `norm` moves from the inverse transform to the other.
_NORMS = {None: 0, "backward": 0, "ortho": 0.5, "forward": 1}


def _transformed(
    op: OpFunction, input_tensor: Any, fft_length: Lengths, axes: Axes, norm: str | None = None
) -> jax.Array:
    x, op_type = as_array("input_tensor", input_tensor), op.__name__
    checks.one_of("norm", norm, _NORMS)
    if isinstance(axes, range):
        checks.min_rank("input_tensor", x, len(axes))
    axes = fourier.given_axes(axes, x.ndim)
    given: Any = freeze("fft_length", fft_length)
    if given is None:
        *outer, last = (x.shape[axis] for axis in axes)
        given = (*outer, 2 * (last - 1) if op_type.startswith("IRFFT") and last != 0 else last)
    lengths = fourier.given_lengths(given if isinstance(given, tuple) else (given,), axes)

    checks.numeric("input_tensor", x)
    dtype = np.dtype(np.complex128 if x.dtype in (np.float64, np.complex128) else np.complex64)
    arguments: dict[str, Any] = {"axes": axes} if op_type.endswith("ND") else {}
    if op_type.startswith("RFFT"):
        arguments["Tcomplex"] = dtype
    if op_type.startswith("IRFFT"):
        arguments["Treal"] = jnp.finfo(dtype).dtype
    y = op(x, lengths, **arguments)
    power = _NORMS[norm] if op_type.startswith("I") else -_NORMS[norm]
    return y * max(math.prod(lengths), 1) ** power if power else y


def fft(input: TensorLike, name: str | None = None) -> jax.Array:
    """The discrete Fourier transform over the last axis: y[k] = Σ x[n] exp(-2πi kn / N).

    Args:
        input: Complex numbers. Any axes before the transformed ones are a batch.

    Returns:
        Complex numbers in the shape of `input`.
    """
    return fourier.fft_op(input, name=name)


def fft2d(input: TensorLike, name: str | None = None) -> jax.Array:
    """`fft` over the last two axes.

    Args:
        input: Complex numbers. Any axes before the transformed ones are a batch.

    Returns:
        Complex numbers in the shape of `input`.
    """
    return fourier.fft2d_op(input, name=name)


def fft3d(input: TensorLike, name: str | None = None) -> jax.Array:
    """`fft` over the last three axes.

    Args:
        input: Complex numbers. Any axes before the transformed ones are a batch.

    Returns:
        Complex numbers in the shape of `input`.
    """
    return fourier.fft3d_op(input, name=name)


def ifft(input: TensorLike, name: str | None = None) -> jax.Array:
    """The inverse of `fft`: x[n] = Σ y[k] exp(2πi kn / N) / N.

    Args:
        input: Complex numbers. Any axes before the transformed ones are a batch.

    Returns:
        Complex numbers in the shape of `input`.
    """
    return fourier.ifft_op(input, name=name)


def ifft2d(input: TensorLike, name: str | None = None) -> jax.Array:
    """`ifft` over the last two axes.

    Args:
        input: Complex numbers. Any axes before the transformed ones are a batch.

    Returns:
        Complex numbers in the shape of `input`.
    """
    return fourier.ifft2d_op(input, name=name)


def ifft3d(input: TensorLike, name: str | None = None) -> jax.Array:
    """`ifft` over the last three axes.

    Args:
        input: Complex numbers. Any axes before the transformed ones are a batch.

    Returns:
        Complex numbers in the shape of `input`.
    """
    return fourier.ifft3d_op(input, name=name)


@checks.public
def rfft(
    input_tensor: TensorLike, fft_length: Lengths = None, name: str | None = None
) -> jax.Array:
    """The frequencies of a real signal's `fft` that are not negative.

    Args:
        input_tensor: Floats, with the samples along the last axis.
        fft_length: [N], by default the size of that axis. It is first cropped, or padded with
            zeros, to N.

    Returns:
        Complex numbers, with N // 2 + 1 along the last axis.
    """
    return _transformed(fourier.rfft_op, input_tensor, fft_length, range(-1, 0))


@checks.public
def rfft2d(
    input_tensor: TensorLike, fft_length: Lengths = None, name: str | None = None
) -> jax.Array:
    """`rfft` over the last axis, and `fft` over the one before.

    Args:
        input_tensor: Floats.
        fft_length: The sizes that those axes are first cropped or padded to. By default, their own.

    Returns:
        Complex numbers. A last axis of N samples gives N // 2 + 1 frequencies.
    """
    return _transformed(fourier.rfft2d_op, input_tensor, fft_length, range(-2, 0))


@checks.public
def rfft3d(
    input_tensor: TensorLike, fft_length: Lengths = None, name: str | None = None
) -> jax.Array:
    """`rfft` over the last axis, and `fft` over the two before.

    Args:
        input_tensor: Floats.
        fft_length: The sizes that those axes are first cropped or padded to. By default, their own.

    Returns:
        Complex numbers. A last axis of N samples gives N // 2 + 1 frequencies.
    """
    return _transformed(fourier.rfft3d_op, input_tensor, fft_length, range(-3, 0))


@checks.public
def irfft(
    input_tensor: TensorLike, fft_length: Lengths = None, name: str | None = None
) -> jax.Array:
    """The inverse of `rfft`, which gives a real signal.

    Args:
        input_tensor: Complex numbers. The last axis is first cropped, or padded with zeros, to N //
            2 + 1.
        fft_length: [N]. By default N is even, so it must be given for an odd length.

    Returns:
        Floats, with N samples along the last axis.
    """
    return _transformed(fourier.irfft_op, input_tensor, fft_length, range(-1, 0))


@checks.public
def irfft2d(
    input_tensor: TensorLike, fft_length: Lengths = None, name: str | None = None
) -> jax.Array:
    """The inverse of `rfft2d`.

    Args:
        input_tensor: Complex numbers.
        fft_length: The last two sizes of the result. By default the last is even, as for `irfft`.

    Returns:
        A real signal with those sizes.
    """
    return _transformed(fourier.irfft2d_op, input_tensor, fft_length, range(-2, 0))


@checks.public
def irfft3d(
    input_tensor: TensorLike, fft_length: Lengths = None, name: str | None = None
) -> jax.Array:
    """The inverse of `rfft3d`.

    Args:
        input_tensor: Complex numbers.
        fft_length: The last three sizes of the result. By default the last is even, as for `irfft`.

    Returns:
        A real signal with those sizes.
    """
    return _transformed(fourier.irfft3d_op, input_tensor, fft_length, range(-3, 0))


@checks.public
def fftnd(
    input_tensor: TensorLike,
    fft_length: Lengths = None,
    axes: Axes = None,
    norm: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """`fft` over any axes.

    Args:
        input_tensor: Complex or real numbers.
        fft_length: A size for each of `axes`, which is cropped or padded to it first.
        axes: By default, all.
        norm: Which transform is divided by the number of points: the "backward" one, which is the
            default, or the "forward" one. "ortho" divides each by its root.

    Returns:
        Complex numbers, with the sizes `fft_length` along `axes`.
    """
    return _transformed(fourier.fftnd_op, input_tensor, fft_length, axes, norm)


@checks.public
def ifftnd(
    input_tensor: TensorLike,
    fft_length: Lengths = None,
    axes: Axes = None,
    norm: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """The inverse of `fftnd`, with the same arguments.

    Args:
        input_tensor, fft_length, axes, norm: As for `fftnd`.

    Returns:
        Complex numbers, with the sizes `fft_length` along `axes`.
    """
    return _transformed(fourier.ifftnd_op, input_tensor, fft_length, axes, norm)


@checks.public
def rfftnd(
    input_tensor: TensorLike,
    fft_length: Lengths = None,
    axes: Axes = None,
    norm: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """`fftnd` of real input, without the negative frequencies along the last of `axes`.

    Args:
        input_tensor: Floats.
        fft_length, axes, norm: As for `fftnd`.

    Returns:
        Complex numbers. N samples along the last of `axes` give N // 2 + 1 frequencies.
    """
    return _transformed(fourier.rfftnd_op, input_tensor, fft_length, axes, norm)


@checks.public
def irfftnd(
    input_tensor: TensorLike,
    fft_length: Lengths = None,
    axes: Axes = None,
    norm: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """The inverse of `rfftnd`.

    Args:
        input_tensor: Complex numbers.
        fft_length: The sizes of the result along `axes`.
        axes, norm: As for `fftnd`.

    Returns:
        A real signal with those sizes.
    """
    return _transformed(fourier.irfftnd_op, input_tensor, fft_length, axes, norm)


def _shifted(x: TensorLike, axes: Axes, sign: int) -> jax.Array:
    array = as_array("x", x)
    found = reduction_axes("axes", axes, array.ndim)
    if not found:
        return array
    return roll(array, [sign * (array.shape[axis] // 2) for axis in found], found)


@checks.public
def fftshift(x: TensorLike, axes: Axes = None, name: str | None = None) -> jax.Array:
    """Moves frequency 0 to the middle of each of `axes`; by default, of all.

    Args:
        x: A spectrum.
        axes: An axis or a list of them. By default, all.

    Returns:
        An array like `x`.
    """
    return _shifted(x, axes, 1)


@checks.public
def ifftshift(x: TensorLike, axes: Axes = None, name: str | None = None) -> jax.Array:
    """The inverse of `fftshift`, from which it differs along axes of odd size.

    Args:
        x: A spectrum.
        axes: An axis or a list of them. By default, all.

    Returns:
        An array like `x`.
    """
    return _shifted(x, axes, -1)
