"""The Fourier ops: complex and real, forward and inverse, over the last axes or over any."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, OpFunction, builtin_op, gradient_of
from tfgrads._core.arguments import checks
from tfgrads._ops._common.dtypes import FLOATS, jax_dtype
from tfgrads._ops._common.shapes import Sizes, integer_list, reduction_axes
from tfgrads._ops.signal import transforms

Transform = Callable[[jax.Array, Sizes, Sequence[int]], jax.Array]


def last_axes(input: jax.Array, rank: int) -> tuple[int, ...]:
    checks.min_rank("input", input, rank)
    return tuple(range(-rank, 0))


def given_axes(axes: Any, rank: int) -> tuple[int, ...]:
    """One or more distinct axes; for None, all."""
    if not (found := reduction_axes("axes", axes, rank)):
        raise checks.BadValue(f"axes must name an axis or more of an input of rank {rank}.")
    return found


def given_lengths(fft_length: Any, axes: Sequence[int]) -> Sizes:
    lengths = integer_list("fft_length", fft_length, len(axes), 0, "one for each transformed axis")
    if any(map(jax.export.is_symbolic_dim, lengths)):
        raise checks.BadValue(f"the transformed axes must have fixed sizes, got {lengths}.")
    return lengths


def _complex(transform: Transform, input: jax.Array, fft_length: Any, axes: Any) -> jax.Array:
    checks.numeric("input", input)
    return transform(input, given_lengths(fft_length, axes), axes)


def _from_real(input: jax.Array, fft_length: Any, axes: Any, Tcomplex: Any) -> jax.Array:
    checks.real("input", input)
    dtype = jax_dtype("Tcomplex", Tcomplex, "complex64", "complex128")
    wide = input.astype(jnp.promote_types(input.dtype, jnp.finfo(dtype).dtype))
    return transforms.rfft(wide, given_lengths(fft_length, axes), axes).astype(dtype)


def _to_real(input: jax.Array, fft_length: Any, axes: Any, Treal: Any) -> jax.Array:
    checks.numeric("input", input)
    dtype, lengths = jax_dtype("Treal", Treal, *FLOATS), given_lengths(fft_length, axes)
    if lengths[-1] == 0 and 0 not in input.shape:
        raise checks.BadValue(
            f"the last entry of fft_length must be positive for input of shape {input.shape}."
        )
    wide = input.astype(jnp.promote_types(input.dtype, dtype))
    return transforms.irfft(wide, lengths, axes).astype(dtype)


def _fourier_op(
    op_type: str, adjoint: Transform, *static_inputs: str, rank: int | None = None
) -> Callable[[Callable[..., Any]], OpFunction]:
    """Defines an op over the last `rank` axes, or over its input `axes`."""

    @gradient_of(op_type)
    def gradient(op: Operation, grad: jax.Array) -> list[Any]:
        x, *static = op.inputs
        axes = last_axes(x, rank) if rank else given_axes(static[1], x.ndim)
        sizes = [x.shape[axis] for axis in axes]
        lengths = static[0].tolist() if static else sizes
        return [
            transforms.resized(adjoint(grad, lengths, axes), sizes, axes),
            *[None] * len(static),
        ]

    return builtin_op(op_type, static_inputs=static_inputs, linear_in=("input",))


def _ops_of_rank(rank: int, suffix: str) -> tuple[OpFunction, ...]:
    def fft(input: jax.Array) -> jax.Array:
        """The discrete Fourier transform over the last axes, as many as the name says."""
        return _complex(transforms.fft, input, input.shape[-rank:], last_axes(input, rank))

    def ifft(input: jax.Array) -> jax.Array:
        """The inverse Fourier transform over the last axes, as many as the name says."""
        return _complex(transforms.ifft, input, input.shape[-rank:], last_axes(input, rank))

    def rfft(input: jax.Array, fft_length: Any, *, Tcomplex: Any = np.complex64) -> jax.Array:
        """The half spectrum of real input, with its last axes cropped or padded to `fft_length`."""
        return _from_real(input, fft_length, last_axes(input, rank), Tcomplex)

    def irfft(input: jax.Array, fft_length: Any, *, Treal: Any = np.float32) -> jax.Array:
        """The real signal with this half spectrum, whose last axes have the sizes `fft_length`."""
        return _to_real(input, fft_length, last_axes(input, rank), Treal)

    return (
        _fourier_op(f"FFT{suffix}", transforms.fft_adjoint, rank=rank)(fft),
        _fourier_op(f"IFFT{suffix}", transforms.ifft_adjoint, rank=rank)(ifft),
        _fourier_op(f"RFFT{suffix}", transforms.rfft_adjoint, "fft_length", rank=rank)(rfft),
        _fourier_op(f"IRFFT{suffix}", transforms.irfft_adjoint, "fft_length", rank=rank)(irfft),
    )


fft_op, ifft_op, rfft_op, irfft_op = _ops_of_rank(1, "")
fft2d_op, ifft2d_op, rfft2d_op, irfft2d_op = _ops_of_rank(2, "2D")
fft3d_op, ifft3d_op, rfft3d_op, irfft3d_op = _ops_of_rank(3, "3D")


@_fourier_op("FFTND", transforms.fft_adjoint, "fft_length", "axes")
def fftnd_op(input: jax.Array, fft_length: Any, axes: Any) -> jax.Array:
    """The discrete Fourier transform over `axes`, cropped or padded to `fft_length` first."""
    return _complex(transforms.fft, input, fft_length, given_axes(axes, input.ndim))


@_fourier_op("IFFTND", transforms.ifft_adjoint, "fft_length", "axes")
def ifftnd_op(input: jax.Array, fft_length: Any, axes: Any) -> jax.Array:
    """The inverse Fourier transform over `axes`, cropped or padded to `fft_length` first."""
    return _complex(transforms.ifft, input, fft_length, given_axes(axes, input.ndim))


@_fourier_op("RFFTND", transforms.rfft_adjoint, "fft_length", "axes")
def rfftnd_op(
    input: jax.Array, fft_length: Any, axes: Any, *, Tcomplex: Any = np.complex64
) -> jax.Array:
    """FFTND of real input, without the negative frequencies along the last of `axes`."""
    return _from_real(input, fft_length, given_axes(axes, input.ndim), Tcomplex)


@_fourier_op("IRFFTND", transforms.irfft_adjoint, "fft_length", "axes")
def irfftnd_op(
    input: jax.Array, fft_length: Any, axes: Any, *, Treal: Any = np.float32
) -> jax.Array:
    """The inverse of RFFTND: a real signal with the sizes `fft_length` along `axes`."""
    return _to_real(input, fft_length, given_axes(axes, input.ndim), Treal)
