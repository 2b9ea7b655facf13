"""The Bessel functions I, J, K and Y of orders 0 and 1: series near 0, expansions in 1/x beyond."""

from __future__ import annotations

import functools
import math
from decimal import Decimal

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, gradient_of
from tfgrads._ops._common.approximation import (
    ASYMPTOTIC,
    exact_pi,
    fitted,
    gaussian_mean,
    hypergeometric,
    power_series,
)
from tfgrads._ops._common.numerics import times_exp
from tfgrads._ops.math.special import special_op

_I_FAR, _K_FAR, _WAVE_FAR = 4, 1, 2  # Where the expansions take over.


def _exact_i_excess(order: int, w: Decimal) -> Decimal:
    """The p in I(x) = exp(x) (1 + p / x) / sqrt(2πx), at w = 1/x."""
    x = 1 / w
    if x > ASYMPTOTIC:
        return (hypergeometric([0.5 + order, 0.5 - order], [], w / 2) - 1) * x
    value = (x / 2) ** order * hypergeometric([], [order + 1], x * x / 4)
    return (value * (-x).exp() * (2 * exact_pi() * x).sqrt() - 1) * x


def _exact_k_excess(order: int, w: Decimal) -> Decimal:
    """The p in K(x) = exp(-x) (1 + p / x) sqrt(π / 2x), at w = 1/x."""
    mean = gaussian_mean(lambda t: (t * (2 + t * w) if order else 1) / (1 + t * w / 2).sqrt())
    return (mean - 1) / w


def _exact_hankel(order: int, imaginary: bool, w: Decimal) -> Decimal:
    """Hankel's P, or x times his Q, at w = 1/x: the integral for K along the imaginary axis."""

    def integrand(t: Decimal) -> Decimal:
        modulus = (1 + (t * w / 2) ** 2).sqrt()
        real = ((modulus + 1) / 2).sqrt()  # Of sqrt(1 + itw/2).
        part = (2 * order - 1) * t / (4 * real) if imaginary else real
        return 2 * t * part if order else part / modulus

    return gaussian_mean(integrand)


_I_EXCESS = [fitted(functools.partial(_exact_i_excess, n), 0, 1 / 16, 1 / _I_FAR) for n in (0, 1)]
_K_EXCESS = [fitted(functools.partial(_exact_k_excess, n), 0, 1 / _K_FAR) for n in (0, 1)]
_P = [fitted(functools.partial(_exact_hankel, n, False), 0, 1 / _WAVE_FAR) for n in (0, 1)]
_Q = [fitted(functools.partial(_exact_hankel, n, True), 0, 1 / _WAVE_FAR) for n in (0, 1)]


def _coefficient(order: int, k: int) -> float:
    return 1 / (math.factorial(k) * math.factorial(k + order))


def _regular(order: int, x: jax.Array, sign: int, reach: float = 2) -> jax.Array:
    """I (sign 1) or J (sign -1) divided by (x/2)^order, for |x| <= reach."""
    return power_series(functools.partial(_coefficient, order), sign * x * x / 4, reach**2 / 4)


def _singular(order: int, x: jax.Array, sign: int) -> jax.Array:
    """±K (sign 1) or πY/2 (sign -1), for x <= 2."""

    def coefficient(k: int) -> float:
        harmonic = math.fsum(1 / j for n in (k, k + order) for j in range(1, n + 1)) / 2
        return (harmonic + math.log(2) - np.euler_gamma) * _coefficient(order, k)

    series = jnp.log(x) * _regular(order, x, sign) - power_series(coefficient, sign * x * x / 4, 1)
    return sign / jnp.abs(x) + jnp.where(x == 0, 0, x / 2 * series) if order else series


def _i(order: int, x: jax.Array, scaled: bool) -> jax.Array:
    size = jnp.abs(x)
    near = _regular(order, x, 1, _I_FAR) * (size / 2) ** order
    far = (1 + _I_EXCESS[order](1 / size) / size) / (math.sqrt(2 * math.pi) * jnp.sqrt(size))
    if scaled:
        near *= jnp.exp(-size)
    else:
        far = jnp.where(jnp.isinf(x), jnp.inf, times_exp(far, size))
    value = jnp.where(size < _I_FAR, near, far)
    return jnp.copysign(value, x) if order else value


def _k(order: int, x: jax.Array, scaled: bool) -> jax.Array:
    near = (2 * order - 1) * _singular(order, x, 1)
    far = (1 + _K_EXCESS[order](1 / x) / x) * math.sqrt(math.pi / 2) / jnp.sqrt(x)
    if scaled:
        return jnp.where(x < _K_FAR, near * jnp.exp(x), far)
    return jnp.where(x < _K_FAR, near, far * jnp.exp(-x))


def _waves(order: int, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """J and Y for large x. The phase is shifted after sin and cos, which reduce x exactly."""
    sin, cos = jnp.sin(x), jnp.cos(x)
    sin, cos = (-sin - cos, sin - cos) if order else (sin - cos, sin + cos)
    p, q = _P[order](1 / x), _Q[order](1 / x) / x
    envelope = 1 / (math.sqrt(math.pi) * jnp.sqrt(x))
    j, y = p * cos - q * sin, p * sin + q * cos
    return jnp.where(x == jnp.inf, 0, envelope * j), jnp.where(x == jnp.inf, 0, envelope * y)


def _j(order: int, x: jax.Array) -> jax.Array:
    far = _waves(order, jnp.abs(x))[0] * jnp.sign(x) ** order
    return jnp.where(jnp.abs(x) < _WAVE_FAR, _regular(order, x, -1) * (x / 2) ** order, far)


def _y(order: int, x: jax.Array) -> jax.Array:
    return jnp.where(x < _WAVE_FAR, 2 / math.pi * _singular(order, x, -1), _waves(order, x)[1])


def _over_x(value: jax.Array, x: jax.Array, sign: int, scaled: bool = False) -> jax.Array:
    """I1(x) / x or J1(x) / x from the function's value, with every derivative at 0."""
    near = jnp.abs(x) < 1
    small = jnp.where(near, x, 0)
    series = _regular(1, small, sign) / 2 * (jnp.exp(-jnp.sign(x) * small) if scaled else 1)
    return jnp.where(near, series, value / jnp.where(near, 1, x))


def _scaled_slope(order: int, x: jax.Array, sign: int, near: jax.Array) -> jax.Array:
    """The slope of a scaled I (sign 1) or K (sign -1). Far out, the terms of `near` cancel."""
    excess, start = (_I_EXCESS, _I_FAR) if sign > 0 else (_K_EXCESS, _K_FAR)
    far = (jnp.abs(x) if sign > 0 else x) > start
    w = 1 / jnp.where(far, jnp.abs(x), start)
    own, other = excess[order](w), excess[1 - order](w)
    slope = (sign * (other - own) - order * (1 + w * own)) * w * jnp.sqrt(w)
    slope *= 1 / math.sqrt(2 * math.pi) if sign > 0 else math.sqrt(math.pi / 2)
    return jnp.where(far, slope if order else jnp.sign(x) * slope, near)


@special_op("BesselI0")
def bessel_i0(x: jax.Array) -> jax.Array:
    """The modified Bessel function of the first kind of order 0.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _i(0, x, scaled=False)


@gradient_of("BesselI0")
def _bessel_i0_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * bessel_i1(op.inputs[0])


@special_op("BesselI0e")
def bessel_i0e(x: jax.Array) -> jax.Array:
    """exp(-|x|) I0(x), which does not overflow.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _i(0, x, scaled=True)


@gradient_of("BesselI0e")
def _bessel_i0e_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * _scaled_slope(0, x, 1, bessel_i1e(x) - jnp.sign(x) * bessel_i0e(x))


@special_op("BesselI1")
def bessel_i1(x: jax.Array) -> jax.Array:
    """The modified Bessel function of the first kind of order 1.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _i(1, x, scaled=False)


@gradient_of("BesselI1")
def _bessel_i1_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    i0 = bessel_i0(x)
    return grad * jnp.where(jnp.isinf(i0), i0, i0 - _over_x(bessel_i1(x), x, 1))


@special_op("BesselI1e")
def bessel_i1e(x: jax.Array) -> jax.Array:
    """exp(-|x|) I1(x), which does not overflow.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _i(1, x, scaled=True)


@gradient_of("BesselI1e")
def _bessel_i1e_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    y = bessel_i1e(x)
    return grad * _scaled_slope(1, x, 1, bessel_i0e(x) - jnp.sign(x) * y - _over_x(y, x, 1, True))


@special_op("BesselJ0")
def bessel_j0(x: jax.Array) -> jax.Array:
    """The Bessel function of the first kind of order 0.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _j(0, x)


@gradient_of("BesselJ0")
def _bessel_j0_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * -bessel_j1(op.inputs[0])


@special_op("BesselJ1")
def bessel_j1(x: jax.Array) -> jax.Array:
    """The Bessel function of the first kind of order 1.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _j(1, x)


@gradient_of("BesselJ1")
def _bessel_j1_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * (bessel_j0(x) - _over_x(bessel_j1(x), x, -1))


@special_op("BesselK0")
def bessel_k0(x: jax.Array) -> jax.Array:
    """The modified Bessel function of the second kind of order 0. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _k(0, x, scaled=False)


@gradient_of("BesselK0")
def _bessel_k0_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * -bessel_k1(op.inputs[0])


@special_op("BesselK0e")
def bessel_k0e(x: jax.Array) -> jax.Array:
    """exp(x) K0(x), which does not underflow. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _k(0, x, scaled=True)


@gradient_of("BesselK0e")
def _bessel_k0e_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    near = jnp.where(x == 0, -jnp.inf, bessel_k0e(x) - bessel_k1e(x))
    return grad * _scaled_slope(0, x, -1, near)


@special_op("BesselK1")
def bessel_k1(x: jax.Array) -> jax.Array:
    """The modified Bessel function of the second kind of order 1. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _k(1, x, scaled=False)


@gradient_of("BesselK1")
def _bessel_k1_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * (-bessel_k0(x) - bessel_k1(x) / jnp.abs(x))


@special_op("BesselK1e")
def bessel_k1e(x: jax.Array) -> jax.Array:
    """exp(x) K1(x), which does not underflow. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _k(1, x, scaled=True)


@gradient_of("BesselK1e")
def _bessel_k1e_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * _scaled_slope(1, x, -1, bessel_k1e(x) * (1 - 1 / jnp.abs(x)) - bessel_k0e(x))


@special_op("BesselY0")
def bessel_y0(x: jax.Array) -> jax.Array:
    """The Bessel function of the second kind of order 0. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _y(0, x)


@gradient_of("BesselY0")
def _bessel_y0_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad * -bessel_y1(op.inputs[0])


@special_op("BesselY1")
def bessel_y1(x: jax.Array) -> jax.Array:
    """The Bessel function of the second kind of order 1. NaN for negative x.

    Args:
        x: Floats of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return _y(1, x)


@gradient_of("BesselY1")
def _bessel_y1_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return grad * jnp.where(x == 0, jnp.inf, bessel_y0(x) - bessel_y1(x) / x)
