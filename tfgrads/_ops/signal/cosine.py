"""The four discrete cosine transforms."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze
from tfgrads._ops._common.numerics import widened
from tfgrads._ops.signal.fourier import fft_op, rfft_op
from tfgrads._ops.signal.transforms import resized

_OFFSETS = {1: (0, 0), 2: (0.5, 0), 3: (0, 0.5), 4: (0.5, 0.5)}
_INVERSES = {1: 1, 2: 3, 3: 2, 4: 4}


def cosine_transform(x: jax.Array, type: int, is_ortho: bool = False) -> jax.Array:
    """y[k] = Σ w[n] x[n] cos(π (n + a)(k + b) / M), with the type's offsets a and b.

    Multiplied out, that is the real part of a Fourier transform of 2M points between two phases.
    """
    size, (a, b) = x.shape[-1], _OFFSETS[type]
    if size == 0:
        return x
    index, period = np.arange(size), size - 1 if type == 1 else size
    # A sample on an axis of symmetry counts once, and the others twice.
    before = np.where((index + a) % period == 0, 1.0, 2.0)
    after = np.exp(-1j * np.pi * a * (index + b) / period)
    if is_ortho:
        before = np.sqrt(before / size)
        after[0] *= np.sqrt(0.5) if type == 2 else 1
    dtype = jnp.promote_types(x.dtype, np.complex64)
    if b == 0:
        spectrum = rfft_op(x * before.astype(x.dtype), [2 * period], Tcomplex=dtype)
    else:
        turned = x * (before * np.exp(-1j * np.pi * b * index / period)).astype(dtype)
        spectrum = fft_op(resized(turned, [2 * period]))
    return (resized(spectrum, [size]) * after.astype(dtype)).real


@functools.partial(jax.jit, static_argnums=(1, 2, 3, 4))
@one_step
def _along_axis(x: jax.Array, type: int, size: int, axis: int, is_ortho: bool) -> jax.Array:
    y = cosine_transform(resized(jnp.moveaxis(widened(x), axis, -1), [size]), type, is_ortho)
    return jnp.moveaxis(y, -1, axis).astype(x.dtype)


def check_fixed(argument: str, x: jax.Array, axis: int = -1) -> None:
    if jax.export.is_symbolic_dim(x.shape[axis]):
        raise checks.BadValue(f"axis {axis} of {argument} must have a fixed size, got {x.shape}.")


def _dct(input: Any, type: Any, n: Any, axis: Any, norm: Any, is_inverse: bool) -> jax.Array:
    x, type, n = as_array("input", input), freeze("type", type), freeze("n", n)
    checks.floating("input", x)
    checks.min_rank("input", x, 1)
    checks.one_of("type", type, _OFFSETS)
    checks.one_of("norm", norm, (None, "ortho"))
    axis = checks.axis("axis", freeze("axis", axis), x.ndim)
    if n is None:
        check_fixed("input", x, axis)
        n = x.shape[axis]
    else:
        checks.whole_number("n", n, 1)
    if type == 1 and (norm or n < 2):
        raise checks.BadValue(f"type 1 needs norm=None and 2 samples or more, got {norm!r}, {n}.")
    return _along_axis(x, _INVERSES[type] if is_inverse else type, n, axis, bool(norm))


@checks.public
def dct(
    input: TensorLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """The discrete cosine transform. Type 2 is y[k] = 2 Σ x[n] cos(π (n + ½) k / N).

    Args:
        input: Floats.
        type: 1, 2, 3 or 4.
        n: The size that the axis is cropped, or padded with zeros, to first.
        axis: The axis to transform.
        norm: "ortho" makes the transform orthogonal. Type 1 does not take it.

    Returns:
        Floats like `input`, with `n` entries along `axis` if that is given.
    """
    return _dct(input, type, n, axis, norm, is_inverse=False)


@checks.public
def idct(
    input: TensorLike,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    name: str | None = None,
) -> jax.Array:
    """The inverse of `dct` with the same arguments, if `norm` is "ortho".

    Otherwise, as in TensorFlow, it is 2N times the inverse, or 2(N - 1) times for type 1.

    Args:
        input, type, n, axis, norm: As for `dct`.

    Returns:
        Floats like `input`, with `n` entries along `axis` if that is given.
    """
    return _dct(input, type, n, axis, norm, is_inverse=True)
