"""What the special functions share: their definition as ops, and some careful arithmetic."""

import functools
import inspect
import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import checks
from tfgrads._core.arguments import TensorLike
from tfgrads._core.op import OpFunction, builtin_op
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.shapes import common_shape, summed_to
from tfgrads._ops.math.special.approximation import power_series

Formula = Callable[..., Any]


def special_op(op_type: str, listed: bool = True) -> Callable[[Formula], OpFunction]:
    """Makes an op of an elementwise formula, which gets arrays of one shape in float32 or wider."""

    def define(formula: Formula) -> OpFunction:
        @functools.wraps(formula)
        def forward(*inputs: jax.Array, **attrs: Any) -> jax.Array:
            named = dict(zip(inspect.signature(formula).parameters, inputs))
            for argument, x in named.items():
                checks.floating(argument, x)
            checks.same_dtype(**named)
            common_shape(**{argument: x.shape for argument, x in named.items()})
            wide = [widened(x) for x in inputs]
            if len(wide) > 1:  # Adding, unlike broadcasting, also gives them one sharding.
                zeros = jnp.zeros_like(functools.reduce(jnp.add, wide))
                wide = [x + zeros for x in wide]
            return formula(*wide, **attrs).astype(inputs[0].dtype)

        return builtin_op(op_type, listed=listed)(forward)

    return define


def slope_of(op_type: str) -> Callable[[Formula], Formula]:
    """Registers a gradient from the op's derivative, or a tuple with one or None for each input."""

    def register(formula: Formula) -> Formula:
        @gradient_of(op_type)
        def gradient(op: Operation, grad: jax.Array) -> list[jax.Array | None]:
            slopes = formula(*map(widened, op.inputs), **op.attrs)
            return [
                None if slope is None else summed_to(widened(grad) * slope, x.shape)
                for x, slope in zip(op.inputs, slopes if isinstance(slopes, tuple) else [slopes])
            ]

        return formula

    return register


def function_of(op: OpFunction, public_name: str, module: str) -> Callable[..., jax.Array]:
    """The function of `tf.math` for an op of one input."""

    def function(x: TensorLike, name: str | None = None) -> jax.Array:
        return op(x, name=name)

    function.__name__ = function.__qualname__ = public_name
    function.__module__, function.__doc__ = module, op.__doc__  # Where `pickle` looks for it.
    return function


def split(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Two parts that sum to x, each so short that their squares and product are exact."""
    info = jnp.finfo(x.dtype)
    high = jax.lax.reduce_precision(jax.lax.stop_gradient(x), info.nexp, (info.nmant - 1) // 2)
    return high, x - high


def times_exp(factor: jax.Array, x: jax.Array) -> jax.Array:
    """factor * exp(x), also where exp(x) alone is out of range."""
    half = jnp.exp(x / 2)
    return (factor * half) * half


def sin_cos_pi(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """sin(πx) and cos(πx), with exact zeros."""
    quarters = jnp.round(2 * x)
    angle = math.pi * (x - quarters / 2)
    sin = angle * power_series(lambda k: 1 / math.factorial(2 * k + 1), -angle * angle, 0.62)
    cos = power_series(lambda k: 1 / math.factorial(2 * k), -angle * angle, 0.62)
    quadrant = quarters - 4 * jnp.floor(quarters / 4)
    odd, sign = (quadrant == 1) | (quadrant == 3), jnp.where(quadrant < 2, 1, -1)
    return sign * jnp.where(odd, cos, sin), sign * jnp.where(odd, -sin, cos)
