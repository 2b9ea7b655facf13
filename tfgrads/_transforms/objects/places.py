"""Finds where an object keeps values of some kind, at any depth, so that they can be exchanged.

Unlike `jax.tree`, this sees into every object and closure, and copies nothing but tuples. So order,
identity and sharing survive. It does not enter classes, modules or a function's globals.
"""

import collections
import functools
import gc
import operator
import types
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from tfgrads._core.arguments import checks
from tfgrads._jax.tracing import Tracer

_SCALARS = (types.NoneType, str, bytes, int, float, np.generic)
_CLOSED = (*_SCALARS, type, types.ModuleType, Tracer, jax.Array)
_FIELDS = ("__dict__", "__defaults__", "__kwdefaults__", "cell_contents")
_GLOBALS = ("__globals__", "__builtins__")


class Place(NamedTuple):
    """An item or a field of `owner`. `put(owner, key, new)` changes it, if anything can."""

    owner: Any
    key: Any
    value: Any
    put: Callable[[Any, Any, Any], None] | None

    @property
    def id(self) -> tuple[int, Any]:
        return id(self.owner), self.key

    def items(self) -> Iterator[Any]:
        """The value, or what its tuples hold."""
        return _items(self.value)

    def set(self, value: Any) -> None:
        try:
            if self.put:
                return self.put(self.owner, self.key, value)
        except AttributeError:
            pass
        raise checks.BadType(
            f"the function leaves an array in a {type(self.owner).__name__}, which cannot be "
            "changed. Use a list, a dict or an object with attributes."
        )

    def exchanged(self, change: Callable[[Any], Any]) -> "Place":
        """Sets each of its items to `change(item)`, and returns the place as it is then."""
        self.set(value := _changed(self.value, change))
        return self._replace(value=value)


def places(root: list[Any], is_wanted: Callable[[Any], bool]) -> list[Place]:
    """The places within `root` that hold a wanted value, by itself or in tuples."""
    found, pending, seen = [], [root], {id(root): root}
    while pending:
        owner = pending.pop()
        for key, value, put in _contents(owner):
            is_found = False
            for item in _items(value):
                if is_wanted(item):
                    is_found = True
                elif id(item) not in seen and not issubclass(type(item), _CLOSED):
                    seen[id(item)] = item
                    pending.append(item)
            if is_found:
                found.append(Place(owner, key, value, put))
    return found


def _items(value: Any) -> Any:
    if not issubclass(type(value), tuple):  # `isinstance` would wake a lazy proxy.
        return (value,)
    return (item for part in value for item in _items(part))


def _changed(value: Any, change: Callable[[Any], Any]) -> Any:
    if not issubclass(type(value), tuple):
        return change(value)
    parts = [_changed(part, change) for part in value]
    return value if all(map(operator.is_, parts, value)) else tuple.__new__(type(value), parts)


def _contents(owner: Any) -> Iterator[tuple[Any, Any, Any]]:
    kind: Any = type(owner)
    if issubclass(kind, dict):  # The base's methods, since a subclass may be frozen.
        yield from ((key, x, dict.__setitem__) for key, x in list(dict.items(owner)))
    elif issubclass(kind, list):
        yield from ((i, x, list.__setitem__) for i, x in enumerate(list.copy(owner)))
    elif issubclass(kind, collections.deque):
        yield from ((i, x, operator.setitem) for i, x in enumerate(list(owner)))
    elif issubclass(kind, np.ndarray) and owner.dtype == object:
        yield from ((i, x, operator.setitem) for i, x in np.ndenumerate(owner))
    elif kind.__module__ in ("builtins", "itertools") and issubclass(kind, Iterable):
        # An iterator or a view shows what it holds in no other way.
        yield from ((None, x, None) for x in gc.get_referents(owner))
    for field in _fields(kind):
        try:
            value = field.__get__(owner)
        except (AttributeError, ValueError):  # An empty slot or cell.
            continue
        yield field, value, _put_field


def _put_field(owner: Any, field: Any, value: Any) -> None:
    if field is functools.partial.args:
        owner.__setstate__((owner.func, value, owner.keywords, vars(owner)))
    else:
        field.__set__(owner, value)


@functools.lru_cache(maxsize=1024)
def _fields(kind: type) -> list[Any]:
    """Those that are stored. A property would run the user's code."""
    return [
        field
        for base in kind.__mro__
        for name, field in vars(base).items()
        if (type(field) is types.MemberDescriptorType and name not in _GLOBALS)
        or (type(field) is types.GetSetDescriptorType and name in _FIELDS)
    ]
