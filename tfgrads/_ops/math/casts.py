"""Changing the dtype of an array, keeping either its values or its bits."""

from __future__ import annotations

import functools
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, builtin_op, dispatched, gradient_of
from tfgrads._core.arguments import TensorLike, as_array, checks
from tfgrads._ops._common.dtypes import host_dtype, jax_dtype, numeric_dtype
from tfgrads._ops._common.elementwise import Formula, by_parts
from tfgrads._ops.math.clamping import clip_by_value_op


def _truncated(dtype: np.dtype, x: jax.Array) -> jax.Array:
    """Clears the bits of the mantissa that a narrower `dtype` has no room for."""
    source, target = jnp.finfo(x.dtype), jnp.finfo(dtype)
    if source.bits <= target.bits:
        return x
    spare = source.nmant - target.nmant
    bits = jax.lax.bitcast_convert_type(x, np.dtype(f"uint{source.bits}"))
    cleared = jax.lax.bitcast_convert_type(bits >> spare << spare, x.dtype)
    return jnp.where(jnp.isnan(x), x, cleared)


@builtin_op("Cast")
def cast_op(x: jax.Array, *, DstT: Any, Truncate: bool = False) -> jax.Array:
    """x in the dtype `DstT`; see `cast`. `Truncate` narrows floats by rounding towards zero."""
    dtype = jax_dtype("DstT", DstT)
    checks.flags(Truncate=Truncate)
    if dtype == np.bool_:
        return x != 0
    if jnp.iscomplexobj(x) and dtype.kind != "c":
        x = x.real
    if Truncate and all(jnp.issubdtype(t, jnp.inexact) for t in (x.dtype, dtype)):
        x = by_parts(functools.partial(_truncated, dtype), x)
    return x.astype(dtype)


@gradient_of("Cast")
def _cast_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return grad  # Every gradient is brought to its input's dtype.


@dispatched("x")
@checks.public
def cast(x: TensorLike, dtype: Any, name: str | None = None) -> jax.Array:
    """x in another dtype. The gradient passes between floating-point and complex dtypes.

    Floats become integers by rounding towards zero; they stop at the integers' limits, and NaN
    gives 0. Complex numbers become real by losing their imaginary part. 64-bit dtypes mean 32-bit
    ones unless JAX's x64 mode is on.

    Args:
        x: Numbers or booleans.
        dtype: The new dtype.

    Returns:
        An array of that dtype, in the shape of `x`.
    """
    target = jax_dtype("dtype", dtype)
    x = as_array("x", x)
    return x if x.dtype == target and not x.weak_type else cast_op(x, DstT=target)


def _limits(dtype: np.dtype) -> tuple[int, int]:
    limits: Any = jnp.finfo(dtype) if jnp.issubdtype(dtype, jnp.inexact) else jnp.iinfo(dtype)
    return int(limits.min), int(limits.max)


def _towards_zero(limit: int, dtype: np.dtype) -> Any:
    """The nearest value of `dtype` that is no larger in size; in both parts, if it is complex."""
    if not jnp.issubdtype(dtype, jnp.inexact):
        return np.array(limit, dtype)
    spare = max(abs(limit).bit_length() - jnp.finfo(dtype).nmant - 1, 0)
    value = float(abs(limit) >> spare << spare) * (-1 if limit < 0 else 1)
    return np.array(complex(value, value) if dtype.kind == "c" else value, dtype)


@checks.public
def saturate_cast(value: TensorLike, dtype: Any, name: str | None = None) -> jax.Array:
    """As `cast`, after clipping `value` to the finite range of `dtype`.

    Args:
        value: Numbers.
        dtype: The new dtype.

    Returns:
        An array of that dtype, in the shape of `value`.
    """
    x, target = as_array("value", value), numeric_dtype("dtype", dtype)
    checks.numeric("value", x)
    lows, highs = zip(_limits(x.dtype), _limits(target))
    low, high = (_towards_zero(limit, x.dtype) for limit in (max(lows), min(highs)))
    return cast(clip_by_value_op(x, low, high), target)


def _cast_to(dtype: str, suffix: str) -> Formula:
    def function(x: TensorLike, name: str | None = f"To{suffix}") -> jax.Array:
        return cast(x, dtype, name)

    function.__name__ = f"to_{suffix.lower()}"
    function.__doc__ = f"`cast` to {dtype}."
    return function


to_bfloat16 = _cast_to("bfloat16", "BFloat16")
to_complex64 = _cast_to("complex64", "Complex64")
to_complex128 = _cast_to("complex128", "Complex128")
to_double = _cast_to("float64", "Double")
to_float = _cast_to("float32", "Float")
to_int32 = _cast_to("int32", "Int32")
to_int64 = _cast_to("int64", "Int64")


def _viewed(x: jax.Array, dtype: np.dtype) -> jax.Array:
    if dtype.kind != "c":
        return x.view(dtype)
    parts = x.view(jnp.finfo(dtype).dtype)  # A complex view would turn infinities into NaN.
    return jax.lax.complex(parts[..., ::2], parts[..., 1::2])


@builtin_op("Bitcast", gradient="none")
def bitcast_op(input: jax.Array, *, type: Any) -> jax.Array:
    """The bits of `input`, read as another dtype. It has no gradient.

    A narrower dtype adds a last axis for the pieces, and a wider one uses up the last axis.
    """
    checks.numeric("input", input)
    dtype = host_dtype("type", type)
    if dtype != numeric_dtype("type", type):  # Narrowing it would change the shape.
        raise checks.BadType(f"type {dtype} needs JAX's x64 mode.")
    pieces = dtype.itemsize // input.dtype.itemsize
    if pieces <= 1:
        return _viewed(input if pieces else input[..., None], dtype)
    checks.shape("input", input, (*input.shape[:-1], pieces), f"to fill one {dtype} with each row")
    return _viewed(input, dtype)[..., 0]


def bitcast(input: TensorLike, type: Any, name: str | None = None) -> jax.Array:
    """The bits of `input`, read as another dtype.

    Args:
        input: Numbers. For a wider dtype, the last axis must hold the parts of one new number.
        type: The new dtype.

    Returns:
        An array of that dtype. A narrower one gains a last axis, and a wider one loses it.
    """
    return bitcast_op(input, type=type, name=name)
