"""The ops and the gradient functions, each under its TensorFlow name."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from tfgrads._core.definition import Definition

GradientFunction = Callable[..., Any]
_Gradient = TypeVar("_Gradient", bound=GradientFunction)

OPS: dict[str, Callable[..., Any]] = {}
DEFINITIONS: dict[str, Definition] = {}  # Also of the helper ops that `OPS` leaves out.
_gradients: dict[str, GradientFunction | None] = {}
_builtin_gradients: set[GradientFunction] = set()


class RegisterGradient:
    """Decorator that registers `gradient(op, *grads)` under a name.

    The function gets one gradient per output of `op` (None for an integer output) and returns one
    per input (None for no gradient). It reads `op.inputs`, `op.outputs` and `op.get_attr`.

    Args:
        op_type: The name of an op, or a new name for use in `gradient_override_map`.

    Raises:
        KeyError: The name already has a gradient.

    Example:
        >>> @tfgrads.RegisterGradient("HalvedInExample")
        ... def halved(op, grad):
        ...     return grad / 2
        >>> with tfgrads.gradient_override_map({"Identity": "HalvedInExample"}):
        ...     print(jax.grad(tfgrads.identity)(3.0))
        0.5
    """

    def __init__(self, op_type: str) -> None:
        self._op_type = _checked_name("RegisterGradient", op_type)

    def __call__(self, f: _Gradient) -> _Gradient:
        if not callable(f):
            raise TypeError(f"RegisterGradient: f must be a function, got {f!r}.")
        _register(self._op_type, f)
        return f


def no_gradient(op_type: str) -> None:
    """Declares that no gradient flows through the op of this name.

    Args:
        op_type: The name of an op that has no registered gradient yet.

    Example:
        >>> level = tfgrads.define_op("LevelInExample", lambda x: 2 * x)
        >>> tfgrads.no_gradient("LevelInExample")
        >>> print(jax.grad(level)(1.0))
        0.0
    """
    _register(_checked_name("no_gradient", op_type), None)


def get_gradient_function(op: Any) -> GradientFunction | None:
    """Looks up a registered gradient, so that an override can build on it.

    Args:
        op: A name, or the `Operation` that a gradient function was given.

    Returns:
        The function `gradient(op, *grads)`, or None if the op was given `no_gradient`.

    Raises:
        LookupError: Nothing is registered under the name.

    Example:
        >>> def doubled(op, grad):
        ...     return tfgrads.get_gradient_function(op)(op, 2 * grad)
        >>> with tfgrads.gradient_override_map({"Square": doubled}):
        ...     print(jax.grad(tfgrads.square)(3.0))
        12.0
    """
    name = _checked_name("get_gradient_function", getattr(op, "type", op))
    if name not in _gradients:
        hint = "" if name in OPS else suggestion(name, _gradients)
        raise LookupError(
            f"No gradient is registered under {name!r}.{hint} "
            "Register one with RegisterGradient, or declare no_gradient."
        )
    return _gradients[name]


def list_ops() -> list[str]:
    """The names of all the ops in `raw_ops`, with any that you have defined.

    Returns:
        A sorted list of names.

    Example:
        >>> "FusedBatchNormV3" in tfgrads.list_ops()
        True
    """
    return sorted(OPS)


def gradient_of(*op_types: str) -> Callable[[_Gradient], _Gradient]:
    """Registers one of the library's own gradients.

    It must be linear in the incoming gradients. If the op has several outputs, it gets None rather
    than zeros for each one that is unused, so that it can skip that work.
    """

    def register(gradient: _Gradient) -> _Gradient:
        for op_type in op_types:
            around = DEFINITIONS[op_type].around_rule if op_type in DEFINITIONS else None
            rule = around(gradient) if around else gradient
            _register(op_type, rule)
            _builtin_gradients.add(rule)
        return gradient

    return register


def has_gradient_named(name: str) -> bool:
    return name in _gradients


def is_builtin(gradient: GradientFunction | None) -> bool:
    return gradient is None or gradient in _builtin_gradients


def suggestion(name: str, known: Iterable[str]) -> str:
    """Returns ' Did you mean ...?' for the nearest known name, or nothing."""
    by_lower_case = {candidate.lower(): candidate for candidate in known}
    nearest = difflib.get_close_matches(name.lower().replace("_", ""), by_lower_case, n=1)
    return f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""


def _register(name: str, gradient: GradientFunction | None) -> None:
    if name in _gradients:
        raise KeyError(f"A gradient is already registered under {name!r}.")
    _gradients[name] = gradient


def _checked_name(caller: str, name: object) -> str:
    if not isinstance(name, str):
        raise TypeError(f"{caller}: op_type must be a string, got {name!r}.")
    return name
