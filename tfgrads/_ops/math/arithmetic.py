"""Sums, differences and products."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, as_arrays, checks, freeze
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.elementwise import Pair, check_operands, elementwise
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.poles import product_of_nonzeros, times


@elementwise("AddV2", "Add", check=checks.numeric, keeps_zeros=True)
def add(x: jax.Array, y: jax.Array) -> jax.Array:
    """x + y, with broadcasting.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x + y


@gradient_of("AddV2", "Add")
def _add_gradient(op: Operation, grad: jax.Array) -> Pair:
    return grad, grad


@elementwise("Sub", check=checks.numeric, keeps_zeros=True)
def subtract(x: jax.Array, y: jax.Array) -> jax.Array:
    """x - y, with broadcasting.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x - y


@gradient_of("Sub")
def _subtract_gradient(op: Operation, grad: jax.Array) -> Pair:
    return grad, -grad


@elementwise("Neg", check=checks.numeric, keeps_zeros=True)
def negative(x: jax.Array) -> jax.Array:
    """The negative of each entry, -x.

    Args:
        x: Numbers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
    return -x


@gradient_of("Neg")
def _negative_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return -grad


@elementwise("Mul", check=checks.numeric, keeps_zeros=True)
def multiply(x: jax.Array, y: jax.Array) -> jax.Array:
    """x * y, with broadcasting.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return x * y


@gradient_of("Mul")
def _multiply_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return grad * y, grad * x  # It has no pole, and `times` would keep XLA from fusing a sum.


@elementwise("MulNoNan", check=checks.numeric, linear_in=["x", "y"], keeps_zeros=True)
def multiply_no_nan(x: jax.Array, y: jax.Array) -> jax.Array:
    """x * y, with broadcasting, but 0 wherever y is 0, even if x is infinite or NaN.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
    return jnp.where(y == 0, 0, x * y)


@gradient_of("MulNoNan")
def _multiply_no_nan_gradient(op: Operation, grad: jax.Array) -> Pair:
    x, y = op.inputs
    return product_of_nonzeros(grad, y), times(grad, x)


def check_terms(inputs: Sequence[jax.Array]) -> None:
    named = {f"inputs[{i}]": x for i, x in enumerate(inputs)}
    checks.numeric("inputs[0]", inputs[0])
    checks.same_dtype(**named)
    for argument, x in named.items():
        checks.shape(argument, x, inputs[0].shape, "like inputs[0]")


def _sum(inputs: list[jax.Array]) -> jax.Array:
    check_terms(inputs)
    return functools.reduce(jax.lax.add, map(widened, inputs)).astype(inputs[0].dtype)


@builtin_op("AddN", list_inputs=("inputs",))
def add_n_op(inputs: list[jax.Array]) -> jax.Array:
    """The sum of a list of arrays of one shape and dtype."""
    return _sum(inputs)


def _check_partial_shape(total: jax.Array, shape: Any) -> None:
    sizes = total.shape if shape is None else freeze("shape", shape)
    if not (
        isinstance(sizes, tuple)
        and len(sizes) == total.ndim
        and all(size in (None, -1, actual) for size, actual in zip(sizes, total.shape))
    ):
        raise checks.BadValue(f"shape must be that of the inputs, {total.shape}, got {shape}.")


@builtin_op("AccumulateNV2", list_inputs=("inputs",))
def _accumulate_n(inputs: list[jax.Array], *, shape: Any) -> jax.Array:
    """As AddN, for arrays of this shape. None stands for any size, or any shape."""
    _check_partial_shape(inputs[0], shape)
    return _sum(inputs)


@gradient_of("AddN", "AccumulateNV2")
def _add_n_gradient(op: Operation, grad: jax.Array) -> list[jax.Array]:
    return [grad] * len(op.inputs)


@checks.public
def accumulate_n(
    inputs: Sequence[TensorLike],
    shape: Sequence[int | None] | None = None,
    tensor_dtype: Any = None,
    name: str | None = None,
) -> jax.Array:
    """The sum of a list of arrays.

    Args:
        inputs: Arrays of one shape and dtype.
        shape: If given, the inputs must have it. None in it stands for any size.
        tensor_dtype: If given, the inputs must have it.

    Returns:
        An array like each of the inputs.
    """
    total = add_n_op(inputs)
    _check_partial_shape(total, shape)
    if tensor_dtype is not None and jax_dtype("tensor_dtype", tensor_dtype) != total.dtype:
        raise checks.BadType(
            f"tensor_dtype must be that of the inputs, {total.dtype}, got {tensor_dtype}."
        )
    return total


@checks.public
def polyval(coeffs: Sequence[TensorLike], x: TensorLike, name: str | None = None) -> jax.Array:
    """The value of a polynomial at each entry of `x`.

    Args:
        coeffs: A list of numbers or arrays, with the highest power first.
        x: Numbers.

    Returns:
        An array in the shape that the coefficients and `x` broadcast to.
    """
    if not isinstance(coeffs, list | tuple):
        raise checks.BadValue(f"coeffs must be a list, got {coeffs!r:.80}.")
    named = {"x": x} | {f"coeffs[{i}]": coefficient for i, coefficient in enumerate(coeffs)}
    arrays = as_arrays(**named)
    check_operands(checks.numeric, **dict(zip(named, arrays)))
    point, *coefficients = map(widened, arrays)
    total = jnp.zeros_like(point)
    for i, coefficient in enumerate(coefficients):
        total = add(multiply(total, point) if i else total, coefficient)
    return total.astype(arrays[0].dtype)
