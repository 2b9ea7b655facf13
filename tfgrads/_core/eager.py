"""Sends an eager call straight to a compiled program.

The Python that binds, converts and checks the arguments then runs once, while it is traced, and
JAX's own dispatch finds the program again.
"""

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any, TypeVar

import jax

from tfgrads._core import overrides
from tfgrads._core.arguments import checks
from tfgrads._jax.tracing import is_untransformed

_Function = TypeVar("_Function", bound=Callable[..., Any])
_NONE = type(None)


def dispatched(*operands: str) -> Callable[[_Function], _Function]:
    """For a function of its arguments alone, which returns JAX's arrays.

    The `operands` are arrays or numbers, and the other arguments are attributes. A call that looks
    at an operand's value, as `checks.concrete` does, takes the usual way.
    """

    def decorate(function: Any) -> Any:
        routes: dict[tuple[Any, ...], _Route | None] = {}

        @functools.wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            if overrides.active.value or not is_untransformed():
                return function(*args, **kwargs)
            kinds: tuple[Any, ...] = tuple(map(type, args))
            if kwargs:
                kinds = (*kinds, *kwargs, *map(type, kwargs.values()))
            try:
                route = routes[kinds]
            except KeyError:
                route = routes[kinds] = _route(function, operands, args, kwargs)
            if route is None or (route.refused and _dtypes(args, kwargs) in route.refused):
                return function(*args, **kwargs)
            try:
                return route.run(*args, **kwargs)
            except Exception:  # If the input is bad, the usual way has the better message.
                pass
            result = function(*args, **kwargs)
            route.refused.add(_dtypes(args, kwargs))
            return result

        return call

    return decorate


class _Route:
    """The programs for arguments of one set of Python types, and the dtypes that have none."""

    def __init__(self, run: Callable[..., Any]) -> None:
        self.run, self.refused = run, set[tuple[Any, ...]]()


def _route(function: Any, operands: Collection[str], args: Any, kwargs: Any) -> _Route | None:
    names = [*inspect.signature(function).parameters][: len(args)]
    given = dict(zip(names, args)) | kwargs
    kinds = {name: type(x) for name, x in given.items()}
    if len(given) < len(args) + len(kwargs) or kinds.get("name", _NONE) is not _NONE:
        return None
    for name, x in given.items():
        if name in operands and not (
            isinstance(x, jax.Array) or kinds[name] in (float, int, _NONE)
        ):
            return None
        if (
            name not in operands
            and hasattr(x, "shape")
            and not isinstance(x, type | jax.numpy.dtype)
        ):
            return None
    has_int = any(kinds.get(name) is int for name in operands)

    def traced(*args: Any, **kwargs: Any) -> Any:
        arrays = [x for x in (*args, *kwargs.values()) if isinstance(x, jax.Array)]
        if has_int and any(x.dtype.kind in "iu" and not x.weak_type for x in arrays):
            raise checks.ValueRequired  # The int may not fit.
        with checks.values_required(True):
            return function(*args, **kwargs)

    traced.__name__ = function.__name__
    run = jax.jit(
        traced,
        static_argnums=[i for i, name in enumerate(names) if name not in operands],
        static_argnames=[name for name in kwargs if name not in operands],
    )
    if list not in kinds.values():
        return _Route(run)
    return _Route(
        lambda *args, **kwargs: run(
            *map(_hashable, args), **{name: _hashable(x) for name, x in kwargs.items()}
        )
    )


def _hashable(value: Any) -> Any:
    return (*map(_hashable, value),) if type(value) is list else value


def _dtypes(args: Any, kwargs: Any) -> tuple[Any, ...]:
    return (*[getattr(x, "dtype", None) for x in (*args, *kwargs.values())],)
