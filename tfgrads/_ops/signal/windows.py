"""Window functions. What depends only on the length is computed on the host, in float64."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import one_step
from tfgrads._core.arguments import TensorLike, as_array, checks, freeze, limits
from tfgrads._ops._common.dtypes import FLOATS, jax_dtype
from tfgrads._ops._common.numerics import accumulator
from tfgrads._ops.math.special.bessel import bessel_i0e
from tfgrads._ops.signal.frames import fixed_size


def _checked(window_length: Any, dtype: Any) -> tuple[int, np.dtype]:
    length = fixed_size("window_length", window_length, 0)
    limits.check("window_length", [length], limits.ELEMENTS)
    return length, jax_dtype("dtype", dtype, *FLOATS)


def squared_sine(positions: np.ndarray, period: int) -> np.ndarray:
    """sin²(π positions / period), exactly symmetric and exactly 0 at both ends."""
    return np.sin(np.pi * np.minimum(positions, period - positions) / period) ** 2


def _raised_cosine(window_length: Any, periodic: Any, dtype: Any, edge: float) -> jax.Array:
    length, dtype = _checked(window_length, dtype)
    checks.flags(periodic=freeze("periodic", periodic))
    if length <= 1:
        return jnp.ones(length, dtype)
    period = length if periodic and length % 2 == 0 else length - 1
    return jnp.asarray(edge + (1 - edge) * squared_sine(np.arange(length), period), dtype)


@checks.public
def hann_window(
    window_length: int, periodic: bool = True, dtype: Any = np.float32, name: str | None = None
) -> jax.Array:
    """0.5 - 0.5 cos(2πn / N).

    N is `window_length` if that is even and the window `periodic`, and otherwise one less. So, as
    in TensorFlow and unlike in SciPy, a window of odd length is always symmetric.

    Args:
        window_length: The concrete number of samples.
        periodic: True suits a spectrum, and False makes the window symmetric.
        dtype: The result's float dtype.

    Returns:
        A vector of `window_length` weights.
    """
    return _raised_cosine(window_length, periodic, dtype, 0)


@checks.public
def hamming_window(
    window_length: int, periodic: bool = True, dtype: Any = np.float32, name: str | None = None
) -> jax.Array:
    """0.54 - 0.46 cos(2πn / N), with N as for `hann_window`.

    Args:
        window_length: The concrete number of samples.
        periodic: True suits a spectrum, and False makes the window symmetric.
        dtype: The result's float dtype.

    Returns:
        A vector of `window_length` weights.
    """
    return _raised_cosine(window_length, periodic, dtype, 0.08)


@checks.public
def vorbis_window(
    window_length: int, dtype: Any = np.float32, name: str | None = None
) -> jax.Array:
    """sin(π/2 sin²(π (n + ½) / window_length)), with which `inverse_mdct` undoes `mdct`.

    Args:
        window_length: The concrete number of samples.
        dtype: The result's float dtype.

    Returns:
        A vector of `window_length` weights.
    """
    length, dtype = _checked(window_length, dtype)
    return jnp.asarray(np.sin(np.pi / 2 * squared_sine(np.arange(length) + 0.5, length)), dtype)


def _beta(beta: TensorLike, dtype: np.dtype) -> jax.Array:
    value = as_array("beta", beta)
    checks.real("beta", value)
    checks.rank("beta", value, 0)
    return value.astype(accumulator(dtype))


@functools.partial(jax.jit, static_argnums=0)
@one_step
def _kaiser(length: int, beta: jax.Array) -> jax.Array:
    position = np.linspace(-1, 1, length) if length > 1 else np.zeros(length)
    height = np.sqrt((1 - position) * (1 + position))
    drop = (position**2 / (1 + height)).astype(beta.dtype)  # 1 - height, without cancelling.
    beta *= jnp.sign(beta)  # The window is even in beta, so its slope at 0 is 0.
    scaled = bessel_i0e(beta * np.append(height, 1).astype(beta.dtype))
    return scaled[:-1] / scaled[-1] * jnp.exp(-beta * drop)


@checks.public
def kaiser_window(
    window_length: int, beta: TensorLike = 12.0, dtype: Any = np.float32, name: str | None = None
) -> jax.Array:
    """I₀(β sqrt(1 - x²)) / I₀(β), for x from -1 to 1. `beta` may be traced, and has a gradient.

    Args:
        window_length: The concrete number of samples.
        beta: The larger it is, the narrower the window.
        dtype: The result's float dtype.

    Returns:
        A vector of `window_length` weights.
    """
    length, dtype = _checked(window_length, dtype)
    return _kaiser(length, _beta(beta, dtype)).astype(dtype)


@functools.partial(jax.jit, static_argnums=0)
@one_step
def _kaiser_bessel_derived(half: int, beta: jax.Array) -> jax.Array:
    sums = jnp.cumsum(_kaiser(half + 1, beta))
    rising = safe_root(sums[:-1] / sums[-1])
    return jnp.concatenate([rising, rising[::-1]])


def safe_root(x: jax.Array) -> jax.Array:
    """The square root, with a slope of 0 at 0."""
    return jnp.where(x == 0, 0, jnp.sqrt(jnp.where(x == 0, 1, x)))


@checks.public
def kaiser_bessel_derived_window(
    window_length: int, beta: TensorLike = 12.0, dtype: Any = np.float32, name: str | None = None
) -> jax.Array:
    """The root of a Kaiser window's running share, and then its mirror image: a window for `mdct`.

    As in TensorFlow, an odd `window_length` is rounded down.

    Args:
        window_length: The concrete number of samples.
        beta: That of the Kaiser window.
        dtype: The result's float dtype.

    Returns:
        A vector of weights, of even length.
    """
    length, dtype = _checked(window_length, dtype)
    return _kaiser_bessel_derived(length // 2, _beta(beta, dtype)).astype(dtype)
