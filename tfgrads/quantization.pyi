# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.array.dequantize import dequantize as dequantize
from tfgrads._ops.array.fake_quant import fake_quant_with_min_max_args as fake_quant_with_min_max_args
from tfgrads._ops.array.fake_quant import fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient
from tfgrads._ops.array.fake_quant import fake_quant_with_min_max_vars as fake_quant_with_min_max_vars
from tfgrads._ops.array.fake_quant import fake_quant_with_min_max_vars_gradient as fake_quant_with_min_max_vars_gradient
from tfgrads._ops.array.fake_quant import fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel
from tfgrads._ops.array.fake_quant import fake_quant_with_min_max_vars_per_channel_gradient as fake_quant_with_min_max_vars_per_channel_gradient
def quantize_and_dequantize(input: TensorLike, input_min: TensorLike, input_max: TensorLike, signed_input: builtins.bool = ..., num_bits: int = ..., range_given: builtins.bool = ..., round_mode: str = ..., name: str | None = ..., narrow_range: builtins.bool = ..., axis: int | None = ...) -> jax.Array:
    r"""Rounds to integers of `num_bits` bits times a step. The gradient is the identity's.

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
    """
def quantize_and_dequantize_v2(input: TensorLike, input_min: TensorLike, input_max: TensorLike, signed_input: builtins.bool = ..., num_bits: int = ..., range_given: builtins.bool = ..., round_mode: str = ..., name: str | None = ..., narrow_range: builtins.bool = ..., axis: int | None = ...) -> jax.Array:
    r"""As `quantize_and_dequantize`, but no gradient flows outside [input_min, input_max].

    As in TensorFlow, that holds even when `range_given` is False.

    Returns:
        The rounded values, as floats like `input`.
    """

__all__ = ['dequantize', 'fake_quant_with_min_max_args', 'fake_quant_with_min_max_args_gradient',
    'fake_quant_with_min_max_vars', 'fake_quant_with_min_max_vars_gradient',
    'fake_quant_with_min_max_vars_per_channel', 'fake_quant_with_min_max_vars_per_channel_gradient',
    'quantize_and_dequantize', 'quantize_and_dequantize_v2']
