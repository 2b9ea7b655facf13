# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

def bitwise_and(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x & y, with broadcasting.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def bitwise_or(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x | y, with broadcasting.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def bitwise_xor(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x ^ y, with broadcasting.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def invert(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""~x: every bit flipped.

    Args:
        x: Integers of any shape.

    Returns:
        An array of the shape and dtype of `x`.
    """
def left_shift(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x << y, with broadcasting. A y below 0 or beyond the width shifts every bit out.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def right_shift(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x >> y, with broadcasting, keeping any sign. A y out of range shifts every bit out.

    Args:
        x, y: Integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """

__all__ = ['bitwise_and', 'bitwise_or', 'bitwise_xor', 'invert', 'left_shift', 'right_shift']
