"""The parts of a number: real and imaginary, or size and sign."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, OpFunction, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, as_arrays, checks
from tfgrads._ops._common.angles import atan2
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.elementwise import Formula, Pair, check_operands, elementwise
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.poles import over, pointwise, times
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops.math.trigonometric import atan2_slopes


@builtin_op("Complex")
def complex_op(real: jax.Array, imag: jax.Array, *, Tout: Any = np.complex64) -> jax.Array:
    """real + i imag, with broadcasting, in the dtype `Tout`."""
    check_operands(checks.floating, real=real, imag=imag)
    dtype = jax_dtype("Tout", Tout)
    if dtype.kind != "c":
        raise checks.BadType(f"Tout must be a complex dtype, got {dtype}.")
    return jax.lax.complex(*jnp.broadcast_arrays(widened(real), widened(imag))).astype(dtype)


@gradient_of("Complex")
def _complex_gradient(op: Operation, grad: jax.Array) -> Pair:
    real, imag = op.inputs
    return summed_to(grad.real, real.shape), summed_to(grad.imag, imag.shape)


def _part(formula: Formula, argument: str, z: jax.Array, Tout: Any) -> jax.Array:
    dtype = jax_dtype("Tout", Tout)
    if not jnp.iscomplexobj(z):
        raise checks.BadType(f"{argument} must have a complex dtype, got {z.dtype}.")
    if not jnp.issubdtype(dtype, jnp.floating):
        raise checks.BadType(f"Tout must be a floating-point dtype, got {dtype}.")
    return formula(z).astype(dtype)


@builtin_op("Real")
def real_op(input: jax.Array, *, Tout: Any = np.float32) -> jax.Array:
    """The real part of complex numbers, in the dtype `Tout`."""
    return _part(jnp.real, "input", input, Tout)


@gradient_of("Real")
def _real_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad


@builtin_op("Imag")
def imag_op(input: jax.Array, *, Tout: Any = np.float32) -> jax.Array:
    """The imaginary part of complex numbers, in the dtype `Tout`."""
    return _part(jnp.imag, "input", input, Tout)


@gradient_of("Imag")
def _imag_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    grad = widened(grad)
    return jax.lax.complex(jnp.zeros_like(grad), grad)


@builtin_op("Angle")
def angle_op(input: jax.Array, *, Tout: Any = np.float32) -> jax.Array:
    """The angle of complex numbers, in [-π, π] and in the dtype `Tout`."""
    return _part(lambda z: atan2(z.imag, z.real), "input", input, Tout)


@gradient_of("Angle")
def _angle_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    z = op.inputs[0]
    by_imag, by_real = pointwise(atan2_slopes, z.imag, z.real)
    grad = grad.astype(z.real.dtype)
    return jax.lax.complex(times(grad, by_real), times(grad, by_imag))


@builtin_op("Conj")
def conj_op(input: jax.Array) -> jax.Array:
    """The complex conjugate."""
    checks.numeric("input", input)
    return jnp.conj(input)


@gradient_of("Conj")
def _conj_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return jnp.conj(grad)


@elementwise("Abs", check=checks.real, keeps_zeros=True)
def _real_abs(x: jax.Array) -> jax.Array:
    """|x| of real numbers. The gradient at 0 is 0."""
    return jnp.abs(x)


@builtin_op("ComplexAbs")
def complex_abs(x: jax.Array, *, Tout: Any = np.float32) -> jax.Array:
    """|x| of complex numbers, in the dtype `Tout`. The gradient at 0 is 0."""
    return _part(jnp.abs, "x", x, Tout)


@gradient_of("Abs", "ComplexAbs")
def _abs_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x = op.inputs[0]
    return times(grad, sign(x) if jnp.iscomplexobj(x) else jax.lax.sign(x))


@elementwise("Sign", check=checks.numeric, keeps_zeros=True)
def sign(x: jax.Array) -> jax.Array:
    """x / |x|, and 0 at 0. The gradient is 0, except for complex numbers other than 0.

    Args:
        x: Numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return jax.lax.sign(x)


@gradient_of("Sign")
def _sign_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    x, direction = op.inputs[0], op.outputs[0]
    if not jnp.iscomplexobj(x):
        return jnp.zeros_like(x)
    turn = times(grad, direction).imag  # The result can only move round the unit circle.
    return times(over(turn, abs(jnp.where(x == 0, 1, x))), 1j * jnp.conj(direction))


def _of_any_number(complex_op: OpFunction, formula: Formula, argument: str, x: Any) -> jax.Array:
    """The op for complex numbers, in their own precision, and `formula` for real ones."""
    x = as_array(argument, x)
    checks.numeric(argument, x)
    return complex_op(x, Tout=jnp.finfo(x.dtype).dtype) if jnp.iscomplexobj(x) else formula(x)


@checks.public
def abs(x: TensorLike, name: str | None = None) -> jax.Array:
    """|x|, which is real even for complex x. The gradient at 0 is 0.

    Args:
        x: Numbers of any shape.

    Returns:
        Real numbers, in the shape and the precision of the input.
    """
    return _of_any_number(complex_abs, _real_abs, "x", x)


@checks.public
def real(input: TensorLike, name: str | None = None) -> jax.Array:
    """The real part; of a real number, itself.

    Args:
        input: Numbers of any shape.

    Returns:
        Real numbers, in the shape and the precision of the input.
    """
    return _of_any_number(real_op, jnp.real, "input", input)


@checks.public
def imag(input: TensorLike, name: str | None = None) -> jax.Array:
    """The imaginary part; of a real number, 0.

    Args:
        input: Numbers of any shape.

    Returns:
        Real numbers, in the shape and the precision of the input.
    """
    return _of_any_number(imag_op, jnp.zeros_like, "input", input)


@checks.public
def angle(input: TensorLike, name: str | None = None) -> jax.Array:
    """The angle in the complex plane, in [-π, π]; of a float, π if it is negative, or else 0.

    Args:
        input: Floats or complex numbers of any shape.

    Returns:
        Real numbers, in the shape and the precision of the input.
    """

    def of_real(x: jax.Array) -> jax.Array:
        checks.inexact("input", x)
        return jnp.where(x < 0, np.pi, jnp.zeros_like(x))

    return _of_any_number(angle_op, of_real, "input", input)


def conj(x: TensorLike, name: str | None = None) -> jax.Array:
    """The complex conjugate; of a real number, itself.

    Args:
        x: Numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return conj_op(x, name=name)


@checks.public
def complex(real: TensorLike, imag: TensorLike, name: str | None = None) -> jax.Array:
    """real + i imag, with broadcasting: complex128 from float64, and otherwise complex64.

    Args:
        real, imag: Floats of one dtype, which broadcast together.

    Returns:
        Complex numbers, in the shape that the parts broadcast to.
    """
    real, imag = as_arrays(real=real, imag=imag)
    return complex_op(real, imag, Tout=np.complex128 if real.dtype == np.float64 else np.complex64)
