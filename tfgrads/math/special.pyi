# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.math import bessel_i0 as bessel_i0
from tfgrads.math import bessel_i0e as bessel_i0e
from tfgrads.math import bessel_i1 as bessel_i1
from tfgrads.math import bessel_i1e as bessel_i1e
def bessel_j0(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The Bessel function of the first kind of order 0.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_j1(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The Bessel function of the first kind of order 1.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_k0(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The modified Bessel function of the second kind of order 0. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_k0e(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""exp(x) K0(x), which does not underflow. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_k1(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The modified Bessel function of the second kind of order 1. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_k1e(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""exp(x) K1(x), which does not underflow. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_y0(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The Bessel function of the second kind of order 0. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def bessel_y1(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The Bessel function of the second kind of order 1. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def dawsn(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Dawson's integral: exp(-x²) times the integral of exp(t²) from 0 to x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def expint(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The exponential integral Ei: that of exp(t) / t up to x. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def fresnel_cos(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The integral of cos(πt²/2) from 0 to x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def fresnel_sin(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The integral of sin(πt²/2) from 0 to x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def spence(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Spence's integral of log(t) / (1 - t) from 1 to x: the dilogarithm of 1 - x.

    NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """

__all__ = ['bessel_i0', 'bessel_i0e', 'bessel_i1', 'bessel_i1e', 'bessel_j0', 'bessel_j1',
    'bessel_k0', 'bessel_k0e', 'bessel_k1', 'bessel_k1e', 'bessel_y0', 'bessel_y1', 'dawsn',
    'expint', 'fresnel_cos', 'fresnel_sin', 'spence']
