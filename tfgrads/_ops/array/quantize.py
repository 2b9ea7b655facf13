"""Rounding to a grid of integers times a step, with a gradient that passes straight through."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, OpFunction, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks, freeze, shape_of
from tfgrads._ops._common.numerics import accumulator, widened

_RANGE = ("input_min", "input_max")


def round_half_up(x: jax.Array) -> jax.Array:
    below = jnp.floor(x)
    return jnp.where(x - below >= 0.5, below + 1, below)


_ROUNDINGS: dict[str, Callable[..., Any]] = {"HALF_TO_EVEN": jnp.round, "HALF_UP": round_half_up}


def _most_bits(signed_input: bool) -> int:
    return 61 if signed_input else 62


def _check_concrete(arguments: dict[str, Any]) -> None:
    bits, most = checks.concrete(arguments["num_bits"]), _most_bits(arguments["signed_input"])
    if bits is not None and (bits.dtype.kind not in "iu" or bits.ndim or not 1 <= bits <= most):
        raise checks.BadValue(f"num_bits must be an integer in [1, {most}], got {bits}.")
    low, high = (checks.concrete(arguments[argument]) for argument in _RANGE)
    if low is None or high is None or low.shape != high.shape:
        return
    if freeze("range_given", arguments["range_given"]) and (low > high).any():
        raise checks.BadValue(f"input_min must not exceed input_max, got {low} and {high}.")


def _other_axes(input: jax.Array, axis: int) -> tuple[int, ...]:
    """The axes that share one range."""
    checks.whole_number("axis", axis, least=-1)
    if axis != -1:
        checks.axis("axis", axis, input.ndim)
    return tuple(i for i in range(input.ndim) if i != axis)


def _given_range(input: jax.Array, low: jax.Array, high: jax.Array, axis: int) -> list[jax.Array]:
    """The two ends, shaped to broadcast against `input`."""
    others = _other_axes(input, axis)
    checks.same_dtype(input=input, input_min=low, input_max=high)
    for argument, end in zip(_RANGE, (low, high)):
        if end.ndim:
            expected = () if axis == -1 else (input.shape[axis],)
            checks.shape(argument, end, expected, f"for input {input.shape} and axis {axis}")
    return [widened(jnp.expand_dims(end, others) if end.ndim else end) for end in (low, high)]


def _quantize(
    input: jax.Array,
    input_min: Any,
    input_max: Any,
    num_bits: Any,
    signed_input: bool,
    range_given: bool,
    round_mode: str = "HALF_TO_EVEN",
    narrow_range: bool = False,
    axis: int = -1,
) -> jax.Array:
    checks.floating("input", input)
    checks.flags(signed_input=signed_input, range_given=range_given, narrow_range=narrow_range)
    checks.one_of("round_mode", round_mode, _ROUNDINGS)
    x = widened(input)
    if range_given:
        low, high = _given_range(input, input_min, input_max, axis)
    else:
        others, numbers = _other_axes(input, axis), jnp.where(jnp.isnan(x), 0, x)
        low, high = (end(numbers, others, keepdims=True, initial=0) for end in (jnp.min, jnp.max))

    bits = jnp.asarray(num_bits, np.int32)
    # A power of two from its bits, since `exp2` is not exact.
    count = ((bits - int(signed_input) + 127) << 23).view(np.float32).astype(x.dtype)
    bottom, top = (int(narrow_range) - count) * int(signed_input), count - 1
    # XLA would divide by a constant through its reciprocal, which can move a value across a tie.
    bottom, top = jax.lax.optimization_barrier((bottom, top))
    low_scale = jnp.where(bottom * low > 0, bottom / low, np.inf)
    high_scale = jnp.where(top * high > 0, top / high, np.inf)
    low_limits, scale = low_scale < high_scale, jnp.minimum(low_scale, high_scale)
    step = jnp.where(low_limits, low / bottom, high / top)
    scale, step = (jnp.where(scale == np.inf, 0, value) for value in (scale, step))
    if range_given:
        x = jnp.clip(
            x, jnp.where(low_limits, low, bottom * step), jnp.where(low_limits, top * step, high)
        )
    is_valid = (low <= high) & (bits >= 1) & (bits <= _most_bits(signed_input))
    step = jnp.where(is_valid, step, np.nan)
    return (_ROUNDINGS[round_mode](x * scale) * step).astype(input.dtype)


@builtin_op("QuantizeAndDequantize", prepare=_check_concrete)
def _v1(
    input: jax.Array,
    *,
    signed_input: bool = True,
    num_bits: int = 8,
    range_given: bool = False,
    input_min: float = 0,
    input_max: float = 0,
) -> jax.Array:
    """As QuantizeAndDequantizeV2, with the range in attributes."""
    checks.floating("input", input)
    checks.number("input_min", input_min)
    checks.number("input_max", input_max)
    low, high = (jnp.asarray(end, accumulator(input.dtype)) for end in (input_min, input_max))
    result = _quantize(widened(input), low, high, num_bits, signed_input, range_given)
    return result.astype(input.dtype)


def _op_with_range(op_type: str, doc: str) -> OpFunction:
    def forward(
        input: jax.Array,
        input_min: jax.Array,
        input_max: jax.Array,
        *,
        signed_input: bool = True,
        num_bits: int = 8,
        range_given: bool = False,
        round_mode: str = "HALF_TO_EVEN",
        narrow_range: bool = False,
        axis: int = -1,
    ) -> jax.Array:
        grid = num_bits, signed_input, range_given, round_mode, narrow_range
        return _quantize(input, input_min, input_max, *grid, axis)

    forward.__doc__ = doc
    return builtin_op(op_type, constants=_RANGE, prepare=_check_concrete)(forward)


_v2 = _op_with_range(
    "QuantizeAndDequantizeV2",
    "Rounds to `num_bits` of precision; see `quantize_and_dequantize`. An `axis` of -1 means none.",
)
_v4 = _op_with_range(
    "QuantizeAndDequantizeV4",
    "As QuantizeAndDequantizeV2, but no gradient flows outside [input_min, input_max].",
)


@builtin_op(
    "QuantizeAndDequantizeV3", own_dtype=("num_bits",), constants=_RANGE, prepare=_check_concrete
)
def _v3(
    input: jax.Array,
    input_min: jax.Array,
    input_max: jax.Array,
    num_bits: jax.Array,
    *,
    signed_input: bool = True,
    range_given: bool = True,
    narrow_range: bool = False,
    axis: int = -1,
) -> jax.Array:
    """As QuantizeAndDequantizeV2, with `num_bits` as an input, which may be traced."""
    checks.integer("num_bits", num_bits)
    checks.rank("num_bits", num_bits, 0)
    grid = num_bits, signed_input, range_given
    return _quantize(input, input_min, input_max, *grid, narrow_range=narrow_range, axis=axis)


@gradient_of("QuantizeAndDequantize", "QuantizeAndDequantizeV2", "QuantizeAndDequantizeV3")
def _straight_through(op: Operation, grad: jax.Array) -> list[Any]:
    return [grad, *[None] * (len(op.inputs) - 1)]


@builtin_op(
    "QuantizeAndDequantizeV4Grad",
    outputs=("input_backprop", "input_min_backprop", "input_max_backprop"),
    constants=_RANGE,
)
def _v4_grad(
    gradients: jax.Array,
    input: jax.Array,
    input_min: jax.Array,
    input_max: jax.Array,
    *,
    axis: int = -1,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """`gradients` where `input` is in [input_min, input_max], and zeros for the two ends."""
    checks.floating("input", input)
    checks.same_dtype(input=input, gradients=gradients)
    checks.shape("gradients", gradients, input.shape, "like input")
    low, high = _given_range(input, input_min, input_max, axis)
    passed = jnp.where((input >= low) & (input <= high), gradients, 0)
    return passed, jnp.zeros_like(input_min), jnp.zeros_like(input_max)


@gradient_of("QuantizeAndDequantizeV4", "QuantizeAndDequantizeV4Grad")
def _within_range(op: Operation, grad: jax.Array | None, *of_zeros: Any) -> list[Any]:
    passed = None if grad is None else _v4_grad(grad, *op.inputs[-3:], axis=op.attrs["axis"])[0]
    return [passed, *[None] * (len(op.inputs) - 1)]


def _function(op: OpFunction, function_name: str, doc: str) -> Callable[..., jax.Array]:
    def function(
        input: TensorLike,
        input_min: TensorLike,
        input_max: TensorLike,
        signed_input: bool = True,
        num_bits: int = 8,
        range_given: bool = False,
        round_mode: str = "HALF_TO_EVEN",
        name: str | None = None,
        narrow_range: bool = False,
        axis: int | None = None,
    ) -> jax.Array:
        return op(
            input,
            input_min,
            input_max,
            signed_input=signed_input,
            num_bits=num_bits,
            range_given=range_given,
            round_mode=round_mode,
            narrow_range=narrow_range,
            axis=-1
            if axis is None
            else checks.axis("axis", freeze("axis", axis), len(shape_of(input))),
        )

    function.__name__ = function_name
    function.__doc__ = doc
    return checks.public(function)


quantize_and_dequantize = _function(
    _v2,
    "quantize_and_dequantize",
    """Rounds to integers of `num_bits` bits times a step. The gradient is the identity's.

    The step is the smallest with which those integers cover the range.

    Args:
        input: Floats.
        input_min: The range's lower end: a scalar, or a vector along `axis`.
        input_max: Its upper end. One below `input_min` raises if concrete, and gives NaN if traced.
        signed_input: Whether the integers may be negative.
        num_bits: Their width.
        range_given: True clips `input` to what the integers cover. False takes the range from
            `input` instead.
        round_mode: "HALF_TO_EVEN" or "HALF_UP".
        narrow_range: Leaves out the lowest signed integer, so that they are symmetric.
        axis: Gives each slice along this axis a range of its own.

    Returns:
        The rounded values, as floats like `input`.
    """,
)
quantize_and_dequantize_v2 = _function(
    _v4,
    "quantize_and_dequantize_v2",
    """As `quantize_and_dequantize`, but no gradient flows outside [input_min, input_max].

    As in TensorFlow, that holds even when `range_given` is False.

    Returns:
        The rounded values, as floats like `input`.
    """,
)
