"""Rounding to evenly spaced levels that include zero, as quantisation-aware training does."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, OpFunction, builtin_op, gradient_of
from tfgrads._core.arguments import TensorLike, checks
from tfgrads._ops._common.numerics import accumulator, widened
from tfgrads._ops._common.shapes import summed_to
from tfgrads._ops.array.quantize import round_half_up


class _Levels(NamedTuple):
    """Evenly spaced values from `low` to `high`. If the range was [0, 0], only zero."""

    low: jax.Array
    high: jax.Array
    step: jax.Array
    per_unit: jax.Array
    is_unset: jax.Array

    def nearest(self, inputs: jax.Array, divide: bool = False) -> jax.Array:
        """TensorFlow's kernels differ on whether to `divide`, which decides near-ties."""
        above_low = jnp.maximum(jnp.minimum(widened(inputs), self.high), self.low) - self.low
        steps = above_low / self.step if divide else above_low * self.per_unit
        zero = round_half_up(-self.low * self.per_unit)
        # `steps` is not negative, but `abs` keeps its product from fusing with the subtraction.
        return (jnp.floor(jnp.abs(steps) - zero + 0.5) * self.step).astype(inputs.dtype)

    def regions(self, inputs: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Where the inputs are within, below and above the levels."""
        x, is_set = widened(inputs), ~self.is_unset
        within = self.is_unset | ((x >= self.low) & (x <= self.high))
        return within, is_set & (x < self.low), is_set & (x > self.high)


def _levels(min: jax.Array, max: jax.Array, num_bits: int, narrow_range: bool) -> _Levels:
    """Shifts the range by the least that makes zero a level."""
    checks.whole_number("num_bits", num_bits)
    if not 2 <= num_bits <= 16:
        raise checks.BadValue(f"num_bits must be in [2, 16], got {num_bits}.")
    checks.flags(narrow_range=narrow_range)
    first, last = int(narrow_range), 2**num_bits - 1
    min, max, is_unset = widened(min), widened(max), (min == 0) & (max == 0)
    # A symmetric range puts zero at a tie, which the last bit of each division decides. The
    # barriers keep XLA from rearranging them.
    barrier = jax.lax.optimization_barrier
    width, gaps = barrier((jnp.where(is_unset, 1, max - min), jnp.full_like(min, last - first)))
    step = barrier(width / gaps)
    zero = round_half_up(jnp.clip(first - min / step, first, last))
    high = jnp.where(is_unset, 0, (last - zero) * step)
    return barrier(_Levels((first - zero) * step, high, step, gaps / width, is_unset))


def _fixed_levels(inputs: jax.Array, min: float, max: float, *bits: Any) -> _Levels:
    checks.floating("inputs", inputs)
    checks.number("min", min)
    checks.number("max", max)
    if min >= max:
        raise checks.BadValue(f"min must be less than max, got {min} and {max}.")
    dtype = accumulator(inputs.dtype)
    return _levels(jnp.asarray(min, dtype), jnp.asarray(max, dtype), *bits)


def _check_gradients(gradients: jax.Array, inputs: jax.Array) -> None:
    checks.same_dtype(inputs=inputs, gradients=gradients)
    checks.shape("gradients", gradients, inputs.shape, "like inputs")


@builtin_op("FakeQuantWithMinMaxArgs")
def _args(
    inputs: jax.Array,
    *,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> jax.Array:
    """Rounds to levels that span a fixed range; see `fake_quant_with_min_max_args`."""
    return _fixed_levels(inputs, min, max, num_bits, narrow_range).nearest(inputs)


@builtin_op("FakeQuantWithMinMaxArgsGradient")
def _args_grad(
    gradients: jax.Array,
    inputs: jax.Array,
    *,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
) -> jax.Array:
    """`gradients` where `inputs` lie within the levels, and 0 elsewhere."""
    _check_gradients(gradients, inputs)
    within, _, _ = _fixed_levels(inputs, min, max, num_bits, narrow_range).regions(inputs)
    return jnp.where(within, gradients, 0)


@gradient_of("FakeQuantWithMinMaxArgs", "FakeQuantWithMinMaxArgsGradient")
def _args_gradient(op: Operation, grad: jax.Array) -> list[Any]:
    return [_args_grad(grad, op.inputs[-1], **op.attrs), None][: len(op.inputs)]


def _vars_ops(op_type: str, per_channel: bool) -> tuple[OpFunction, OpFunction]:
    """Registers an op whose range is an input, and its Gradient op."""

    def levels(inputs: jax.Array, min: jax.Array, max: jax.Array, *bits: Any) -> _Levels:
        checks.floating("inputs", inputs)
        checks.same_dtype(inputs=inputs, min=min, max=max)
        checks.min_rank("inputs", inputs, int(per_channel))
        for argument, end in {"min": min, "max": max}.items():
            if per_channel:
                checks.shape(argument, end, inputs.shape[-1:], "like the last axis of inputs")
            else:
                checks.rank(argument, end, 0)
        return _levels(min, max, *bits)

    def forward(
        inputs: jax.Array,
        min: jax.Array,
        max: jax.Array,
        *,
        num_bits: int = 8,
        narrow_range: bool = False,
    ) -> jax.Array:
        """Rounds to levels that span a trainable range; see `fake_quant_with_min_max_vars`."""
        return levels(inputs, min, max, num_bits, narrow_range).nearest(inputs, not per_channel)

    def backward(
        gradients: jax.Array,
        inputs: jax.Array,
        min: jax.Array,
        max: jax.Array,
        *,
        num_bits: int = 8,
        narrow_range: bool = False,
    ) -> tuple[jax.Array, ...]:
        """`gradients` where `inputs` lie within the levels, and their sums below and above."""
        _check_gradients(gradients, inputs)
        regions = levels(inputs, min, max, num_bits, narrow_range).regions(inputs)
        return tuple(
            summed_to(jnp.where(region, widened(gradients), 0), x.shape).astype(x.dtype)
            for region, x in zip(regions, (inputs, min, max))
        )

    outputs = ("backprops_wrt_input", "backprop_wrt_min", "backprop_wrt_max")
    grad_op = builtin_op(f"{op_type}Gradient", outputs=outputs)(backward)

    @gradient_of(op_type)
    def gradient(op: Operation, grad: jax.Array) -> Any:
        return grad_op(grad, *op.inputs, **op.attrs)

    return builtin_op(op_type)(forward), grad_op


@gradient_of("FakeQuantWithMinMaxVarsGradient", "FakeQuantWithMinMaxVarsPerChannelGradient")
def _vars_grad_gradient(op: Operation, *grads: jax.Array | None) -> list[Any]:
    _, inputs, min, max = op.inputs
    regions = _levels(min, max, **op.attrs).regions(inputs)
    parts = [jnp.where(region, grad, 0) for region, grad in zip(regions, grads) if grad is not None]
    return [sum(parts), None, None, None]


_vars, _vars_grad = _vars_ops("FakeQuantWithMinMaxVars", per_channel=False)
_channels, _channels_grad = _vars_ops("FakeQuantWithMinMaxVarsPerChannel", per_channel=True)


def fake_quant_with_min_max_args(
    inputs: TensorLike,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> jax.Array:
    """Rounds to the nearest of 2^num_bits evenly spaced levels, or one fewer with `narrow_range`.

    The levels span [min, max], shifted by the least that makes zero one of them. The gradient is 1
    within the levels and 0 outside.

    Args:
        inputs: Floats.
        min, max: The concrete ends of the range.
        num_bits: There are 2^num_bits levels.
        narrow_range: Leaves out one level, so that their number is odd.

    Returns:
        The rounded values, as floats like `inputs`.
    """
    return _args(inputs, min=min, max=max, num_bits=num_bits, narrow_range=narrow_range, name=name)


def fake_quant_with_min_max_args_gradient(
    gradients: TensorLike,
    inputs: TensorLike,
    min: float = -6,
    max: float = 6,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> jax.Array:
    """The gradient of `fake_quant_with_min_max_args`, given that of its result.

    Args:
        gradients: The gradient of the result, in the shape of `inputs`.
        inputs, min, max, num_bits, narrow_range: Those of the forward call.

    Returns:
        The gradient of `inputs`.
    """
    return _args_grad(
        gradients, inputs, min=min, max=max, num_bits=num_bits, narrow_range=narrow_range, name=name
    )


def fake_quant_with_min_max_vars(
    inputs: TensorLike,
    min: TensorLike,
    max: TensorLike,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> jax.Array:
    """As `fake_quant_with_min_max_args`, with scalars `min` and `max` that can be trained.

    Each gets the gradients of the inputs beyond it. If both are 0, the result is 0 and the whole
    gradient goes to `inputs`.

    Args:
        inputs: Floats.
        min, max: The ends of the range, as scalars.
        num_bits: There are 2^num_bits levels.
        narrow_range: Leaves out one level, so that their number is odd.

    Returns:
        The rounded values, as floats like `inputs`.
    """
    return _vars(inputs, min, max, num_bits=num_bits, narrow_range=narrow_range, name=name)


def fake_quant_with_min_max_vars_gradient(
    gradients: TensorLike,
    inputs: TensorLike,
    min: TensorLike,
    max: TensorLike,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The three gradients of `fake_quant_with_min_max_vars`, given that of its result.

    Args:
        gradients: The gradient of the result, in the shape of `inputs`.
        inputs, min, max, num_bits, narrow_range: Those of the forward call.

    Returns:
        The gradients of `inputs`, `min` and `max`.
    """
    return _vars_grad(
        gradients, inputs, min, max, num_bits=num_bits, narrow_range=narrow_range, name=name
    )


def fake_quant_with_min_max_vars_per_channel(
    inputs: TensorLike,
    min: TensorLike,
    max: TensorLike,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> jax.Array:
    """As `fake_quant_with_min_max_vars`, with a range for each position along the last axis.

    Args:
        inputs: Floats.
        min, max: Vectors, with an entry for each position along the last axis.
        num_bits: There are 2^num_bits levels.
        narrow_range: Leaves out one level, so that their number is odd.

    Returns:
        The rounded values, as floats like `inputs`.
    """
    return _channels(inputs, min, max, num_bits=num_bits, narrow_range=narrow_range, name=name)


def fake_quant_with_min_max_vars_per_channel_gradient(
    gradients: TensorLike,
    inputs: TensorLike,
    min: TensorLike,
    max: TensorLike,
    num_bits: int = 8,
    narrow_range: bool = False,
    name: str | None = None,
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The three gradients of `fake_quant_with_min_max_vars_per_channel`, given its result's.

    Args:
        gradients: The gradient of the result, in the shape of `inputs`.
        inputs, min, max, num_bits, narrow_range: Those of the forward call.

    Returns:
        The gradients of `inputs`, `min` and `max`.
    """
    return _channels_grad(
        gradients, inputs, min, max, num_bits=num_bits, narrow_range=narrow_range, name=name
    )
