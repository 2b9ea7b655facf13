"""Wraps a function. If that is a layer, a model that holds the wrapper still finds its weights."""

import functools
import sys
from collections.abc import Callable
from typing import Any

import jax

from tfgrads._stored import lasting


def wrapped(function: Callable[..., Any], around: Callable[..., Any], *options: Any) -> Any:
    """What is called like `function`, and returns `around(*options, function, args, kwargs)`."""
    if is_nnx_object(function) or not jax.tree_util.all_leaves([function]):
        return WrappedTree(function, around, options)
    if hasattr(type(function), "trainable_weights"):
        return WrappedLayer(function, around, options)

    @functools.wraps(function, updated=())
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return around(*options, function, args, kwargs)

    return wrapper


def is_nnx_object(x: Any) -> bool:
    """There are none unless the caller has imported Flax."""
    nnx = sys.modules.get("flax.nnx")
    return nnx is not None and isinstance(x, nnx.Pytree | nnx.Variable)


class _Wrapped:
    def __init__(self, function: Any, around: Callable[..., Any], options: tuple) -> None:
        vars(self).update(__wrapped__=function, _around=around, _options=options)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        return self._around(*self._options, self.__wrapped__, args, kwargs)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return type(self), (self.__wrapped__, self._around, self._options)

    def __repr__(self) -> str:
        return f"{self._around.__name__.lstrip('_')}({self.__wrapped__!r})"

    __wrapped__: Any
    _around: Callable[..., Any]
    _options: tuple


@lasting
@jax.tree_util.register_pytree_with_keys_class
class WrappedTree(_Wrapped):
    """For NNX, Equinox and any other pytree: a node whose one child is the module."""

    def __init__(self, function: Any, around: Callable[..., Any], options: tuple) -> None:
        super().__init__(function, around, options)
        if nnx := sys.modules.get("flax.nnx"):  # Or a module would take it for static.
            nnx.register_data_type(WrappedTree)

    def tree_flatten_with_keys(self) -> tuple[Any, Any]:
        child = jax.tree_util.GetAttrKey("__wrapped__"), self.__wrapped__
        return [child], (self._around, self._options)

    @classmethod
    def tree_unflatten(cls, static: Any, children: Any) -> "WrappedTree":
        return cls(*children, *static)


@lasting
class WrappedLayer(_Wrapped):
    """Keras finds a model's layers by their class, so this passes for the layer itself."""

    __class__ = property(lambda self: type(self.__wrapped__))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.__wrapped__, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(self.__wrapped__, name, value)

    def __dir__(self) -> list[str]:
        return dir(self.__wrapped__)
