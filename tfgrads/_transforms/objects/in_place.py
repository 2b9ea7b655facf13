"""Traces a call on the caller's own objects, so that it returns and changes what it would have."""

import contextlib
import dataclasses
from collections.abc import Callable, Sequence
from typing import Any

import jax

from tfgrads._core.arguments import checks
from tfgrads._jax.tracing import Tracer, current_trace, is_of_this_trace
from tfgrads._transforms.objects.places import Place, places

# Takes a function that returns a list of arrays, traces it once, and returns their values.
Transform = Callable[[Callable[[], list[Any]]], Sequence[Any]]
_ARRAYS = (jax.Array, Tracer)


def call_in_place(
    name: str, transform: Transform, function: Callable[..., Any], args: Any, kwargs: Any
) -> Any:
    """`function(*args, **kwargs)`, with its arrays computed by `transform`.

    The function gets the arguments as they are. Whatever traced arrays it leaves in its result, its
    arguments or itself are then exchanged for their values. If it fails, they get their old ones.
    """
    root: list[Any] = [None, function, args, kwargs]
    outer = current_trace()

    # An NNX object may change only in the trace that it is marked with. So the mark follows us.
    def is_mark(x: Any) -> bool:
        return type(x) is type(outer)

    before = places(root, lambda x: is_mark(x) or issubclass(type(x), _ARRAYS))
    marks = [place for place in before if is_mark(place.value) and place.value == outer]
    left: list[Place] = []

    def arrays() -> list[Any]:
        inner, is_ours = current_trace(), is_of_this_trace()
        try:
            for place in marks:
                place.set(inner)
            root[0] = function(*args, **kwargs)
        finally:
            after = places(root, lambda x: is_ours(x) or (is_mark(x) and x == inner))
            for place in (*marks, *(place for place in after if is_mark(place.value))):
                place.set(outer)
            left.extend(place for place in after if not is_mark(place.value))
        tracers = {id(x): x for place in left for x in place.items() if is_ours(x)}
        # No tracer may outlive its trace, or JAX's check for leaks would fail.
        pending = {key: _Pending(i) for i, key in enumerate(tracers)}
        with checks.errors_named(name):
            left[:] = [place.exchanged(lambda x: pending.get(id(x), x)) for place in left]
        return list(tracers.values())

    try:
        values = list(map(_as_array, transform(arrays)))
    except BaseException:
        old = {place.id: place.value for place in before}
        for place in left:
            if place.id in old:
                with contextlib.suppress(checks.BadType):
                    place.set(old[place.id])
        raise
    for place in left:
        place.exchanged(lambda x: values[x.position] if type(x) is _Pending else x)
    return root[0]


@dataclasses.dataclass
class _Pending:
    """Stands for an array until it has been computed."""

    position: int


def traced_within(value: Any) -> list[Any]:
    """The arrays of the current trace that `value` holds, in any kind of object."""
    is_ours = is_of_this_trace()
    return [x for place in places([value], is_ours) for x in place.items() if is_ours(x)]


def _as_array(value: Any) -> Any:
    """A constant comes back from a traced program bare."""
    is_bare = not isinstance(value, jax.Array) and jax.typeof(value).dtype != jax.dtypes.float0
    return jax.numpy.asarray(value) if is_bare else value
