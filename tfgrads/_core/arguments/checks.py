"""Argument checks. The op or function that runs one puts its own name before the message."""

import contextlib
import contextvars
import functools
import inspect
import math
import numbers
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import Any, ParamSpec, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._jax.tracing import Tracer, any_traced

_Parameters = ParamSpec("_Parameters")
_Result = TypeVar("_Result")
_values_required = contextvars.ContextVar("values_required", default=False)


class BadValue(ValueError):
    """Reaches the user as a ValueError that names the op."""


class BadType(TypeError):
    """Reaches the user as a TypeError that names the op."""


class ValueRequired(Exception):
    """A step would have looked at a value that is traced; see `values_required`."""


def named_error(name: str, error: BadValue | BadType) -> Exception:
    return (ValueError if isinstance(error, BadValue) else TypeError)(f"{name}: {error}")


@contextlib.contextmanager
def errors_named(name: str) -> Iterator[None]:
    try:
        yield
    except (BadValue, BadType) as error:
        raise named_error(name, error) from None


def public(function: Callable[_Parameters, _Result]) -> Callable[_Parameters, _Result]:
    """Marks a function of the API: its checks name it, and its `name` becomes a named scope."""
    parameters = inspect.getargs(function.__code__).args
    position = parameters.index("name") if "name" in parameters else math.inf

    @functools.wraps(function)
    def wrapper(*args: _Parameters.args, **kwargs: _Parameters.kwargs) -> _Result:
        name = args[int(position)] if len(args) > position else kwargs.get("name")
        try:
            if not name:
                return function(*args, **kwargs)
            with jax.named_scope(str(name)):
                return function(*args, **kwargs)
        except (BadValue, BadType) as error:
            raise named_error(function.__name__, error) from None

    return wrapper


def floating(argument: str, x: jax.Array) -> None:
    _kind(argument, x, (jnp.floating,), "a floating-point")


def inexact(argument: str, x: jax.Array) -> None:
    _kind(argument, x, (jnp.inexact,), "a floating-point or complex")


def integer(argument: str, x: jax.Array | np.ndarray) -> None:
    _kind(argument, x, (jnp.integer,), "an integer")


def real(argument: str, x: jax.Array) -> None:
    _kind(argument, x, (jnp.floating, jnp.integer), "a floating-point or integer")


def numeric(argument: str, x: jax.Array) -> None:
    _kind(argument, x, (jnp.number,), "a numeric")


def _kind(argument: str, x: jax.Array | np.ndarray, kinds: tuple[type, ...], expected: str) -> None:
    if not any(jnp.issubdtype(x.dtype, kind) for kind in kinds):
        raise BadType(f"{argument} must have {expected} dtype, got {x.dtype}.")


def same_dtype(**arrays: jax.Array) -> None:
    (first, reference), *others = arrays.items()
    for argument, x in others:
        if x.dtype != reference.dtype:
            raise BadType(
                f"{argument} must have the dtype of {first}, {reference.dtype}, got {x.dtype}."
            )


def rank(argument: str, x: jax.Array, expected: int) -> None:
    if x.ndim != expected:
        raise BadValue(f"{argument} must have rank {expected}, got shape {x.shape}.")


def min_rank(argument: str, x: jax.Array, least: int) -> None:
    if x.ndim < least:
        raise BadValue(f"{argument} must have rank {least} or more, got shape {x.shape}.")


def shape(argument: str, x: jax.Array, expected: Sequence[int], reason: str) -> None:
    """`reason` says where the expected shape comes from, such as 'like x'."""
    if x.shape != tuple(expected):
        raise BadValue(f"{argument} must have shape {tuple(expected)}, {reason}, got {x.shape}.")


def broadcasts_to(argument: str, x: jax.Array, owner: str, target: Sequence[int]) -> None:
    if x.ndim > len(target) or any(n not in (1, m) for n, m in zip(x.shape[::-1], target[::-1])):
        raise BadValue(f"{argument} must broadcast to {owner} {target}, got shape {x.shape}.")


def one_of(argument: str, value: object, choices: Collection[object]) -> None:
    if value not in tuple(choices):
        listed = ", ".join(map(repr, choices))
        raise BadValue(f"{argument} must be one of {listed}, got {value!r}.")


def flags(**values: object) -> None:
    for argument, value in values.items():
        if value not in (True, False):
            raise BadType(f"{argument} must be True or False, got {value!r}.")


def number(argument: str, value: Any, least: float = -math.inf) -> None:
    if not isinstance(value, numbers.Real):
        raise BadType(f"{argument} must be a number, got {value!r}.")
    _at_least(argument, value, least)


def whole_number(argument: str, value: Any, least: float = -math.inf) -> None:
    if not isinstance(value, numbers.Integral) or isinstance(value, bool):
        raise BadType(f"{argument} must be an integer, got {value!r}.")
    _at_least(argument, value, least)


def _at_least(argument: str, value: Any, least: float) -> None:
    if not value >= least:
        expected = "a number" if least == -math.inf else f"at least {least}"
        raise BadValue(f"{argument} must be {expected}, got {value!r}.")


def axis(argument: str, value: Any, rank: int) -> int:
    """Returns the axis counted from the front."""
    whole_number(argument, value)
    if not -rank <= value < rank:
        raise BadValue(f"{argument} must be in [{-rank}, {rank}) for rank {rank}, got {value}.")
    return int(value) % rank


def concrete(value: Any) -> np.ndarray | None:
    """Returns the value on the host, or None if it is traced or lies on other hosts."""
    if isinstance(value, Tracer) or not getattr(value, "is_fully_addressable", True):
        return unknown()
    try:
        return np.asarray(value)
    except jax.errors.TracerArrayConversionError:
        return unknown()


def unknown() -> Any:
    """None, for a value that cannot be looked at."""
    if _values_required.get():
        raise ValueRequired


def are_unknown(values: Any) -> bool:
    """Whether some of these values are traced, asked by a step that would check them."""
    if is_traced := any_traced(values):
        unknown()
    return is_traced


@contextlib.contextmanager
def values_required(are_required: bool) -> Iterator[None]:
    """For tracing in place of an eager call, where no check of a value may be passed over."""
    token = _values_required.set(are_required)
    try:
        yield
    finally:
        _values_required.reset(token)


def indices_in_range(argument: str, indices: Any, size: int) -> None:
    """Raises for a concrete index outside [0, size). The op itself deals with traced ones."""
    values = concrete(indices)
    if values is None or not values.size or values.dtype.kind not in "iu":
        return
    if isinstance(size, int) and (values.min() < 0 or values.max() >= size):
        where = np.argwhere((values < 0) | (values >= size))[0].tolist()
        raise BadValue(
            f"{argument} must be in [0, {size}), got {values[tuple(where)]} at position {where}."
        )
