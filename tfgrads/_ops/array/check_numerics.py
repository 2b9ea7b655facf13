"""Checking that values and their gradients are finite."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, OpFunction, builtin_op, registry
from tfgrads._core.arguments import TensorLike, as_array, checks, either, freeze
from tfgrads._core.reverse_mode import differentiable
from tfgrads._jax import tracing

_KINDS = {
    "CheckNumerics": {"Inf": "isinf", "NaN": "isnan"},
    "CheckNumericsV2": {"-Inf": "isneginf", "+Inf": "isposinf", "NaN": "isnan"},
}


def report_to_checkify(holds: jax.Array, text: str) -> None:
    from jax.experimental import checkify

    checkify.debug_check(holds, text.replace("{", "{{").replace("}", "}}"))


def _check(op_type: str, tensor: Any, message: str) -> None:
    values = checks.concrete(tensor)
    module, values = (jnp, tensor) if values is None else (np, values)
    finite = module.isfinite(values).all()
    if checks.concrete(finite) is None:
        report_to_checkify(finite, f"{op_type}: {message}: the tensor has Inf or NaN values.")
    elif not finite:
        found = [k for k, test in _KINDS[op_type].items() if getattr(module, test)(values).any()]
        raise checks.BadValue(f"{message}: the tensor has {' and '.join(found)} values.")


def _checked_gradient(op_type: str, message: str, grad: jax.Array) -> jax.Array:
    return registry.OPS[op_type](grad, message=f"in the gradient of {message!r}")


@functools.lru_cache(maxsize=256)
def _eager_gradient_check(op_type: str, message: str) -> Callable[..., Any]:
    """An identity whose gradient is not compiled, as an op's is, and so sees concrete values."""
    return differentiable(
        op_type,
        lambda x: ((x,), ()),
        lambda inputs, results, grads: [_checked_gradient(op_type, message, grads[0])],
    )


def _define(op_type: str, doc: str) -> OpFunction:
    def prepare(arguments: dict[str, Any]) -> None:
        given, message = arguments["tensor"], freeze("message", arguments["message"])
        if not isinstance(message, str):
            raise checks.BadType(f"message must be a string, got {message!r}.")
        tensor = as_array("tensor", given)
        checks.floating("tensor", tensor)
        _check(op_type, tensor if checks.concrete(given) is None else given, message)
        if isinstance(tensor, tracing.Tracer) and not tracing.is_compiling():
            arguments["tensor"] = _eager_gradient_check(op_type, message)(tensor)[0][0]

    def forward(tensor: jax.Array, *, message: str) -> jax.Array:
        return tensor

    forward.__doc__ = doc
    return builtin_op(op_type, prepare=prepare)(forward)


_check_numerics = _define(
    "CheckNumerics",
    "Returns `tensor`, and reports Inf or NaN in it or its gradient; see `check_numerics`.",
)
_define("CheckNumericsV2", "As CheckNumerics, but its error tells -Inf from +Inf.")


@registry.gradient_of(*_KINDS)
def _check_numerics_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return _checked_gradient(op.type, op.attrs["message"], grad)


def check_numerics(tensor: TensorLike, message: str, name: str | None = None) -> jax.Array:
    """Returns `tensor`, and raises ValueError with `message` if it or its gradient is not finite.

    Only concrete values can raise, as in eager code and under an eager `jax.grad`. Under `jax.jit`,
    `jax.vmap`, `gradients` or a loop, the check does nothing unless the whole function, with any
    `jax.grad`, is wrapped in `jax.experimental.checkify.checkify`, which returns the error. JAX can
    serialize an exported function only if it is so wrapped.

    Args:
        tensor: Floats.
        message: The start of the error's text.

    Returns:
        `tensor`, unchanged.
    """
    return _check_numerics(tensor, message=message, name=name)


@checks.public
def assert_all_finite(x: TensorLike, message: str, name: str | None = None) -> jax.Array:
    """As `check_numerics`, but the gradient is not checked.

    Args:
        x: Floats.
        message: The start of the error's text.

    Returns:
        `x`, unchanged.
    """
    array = as_array("x", x)
    checks.floating("x", array)
    _check("CheckNumerics", array if checks.concrete(x) is None else x, message)
    return array


@checks.public
def assert_all_finite_v1(
    t: Any = None, msg: Any = None, name: str | None = None, x: Any = None, message: Any = None
) -> jax.Array:
    """As `assert_all_finite`, where `t` and `msg` are old names for `x` and `message`."""
    return assert_all_finite(either(x=x, t=t), either(message=message, msg=msg))
