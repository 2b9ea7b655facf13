"""An op's signature: what a type checker sees, what its family shares, and its named results."""

import collections
import functools
import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, overload

import jax

from tfgrads._core.arguments import TensorLike
from tfgrads._stored import lasting

OpFunction = Callable[..., Any]
P = ParamSpec("P")


class Op(Protocol[P]):
    """A formula sees arrays and frozen attributes, but its op converts what it is given."""

    __name__: str

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> Any: ...
    @overload
    def __call__(self, *args: Any, name: str | None = None, **kwargs: Any) -> Any: ...


class Function(Protocol[P]):
    """TensorFlow's function over an op, which takes its inputs and `name`."""

    __name__: str

    @overload
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> jax.Array: ...
    @overload
    def __call__(self, x: TensorLike, /, *more: Any, name: str | None = None) -> jax.Array: ...
    @overload
    def __call__(self, *inputs: TensorLike, name: str | None, **more: Any) -> jax.Array: ...


class OpMaker(Protocol):
    def __call__(self, forward: Callable[P, Any], /) -> Op[P]: ...


def taking(shared: type) -> Callable[[Callable[P, Any]], Callable[P, Any]]:
    """Declares that a formula's `*inputs` or `**attrs` are the fields of a family's class."""
    fields = inspect.signature(shared).parameters.values()

    def spelled_out(p: inspect.Parameter) -> list[inspect.Parameter]:
        kind = p.KEYWORD_ONLY if p.kind == p.VAR_KEYWORD else p.POSITIONAL_OR_KEYWORD
        is_starred = p.kind in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
        return [field.replace(kind=kind) for field in fields] if is_starred else [p]

    def declare(formula: Any) -> Any:
        signature = inspect.signature(formula)
        parameters = [q for p in signature.parameters.values() for q in spelled_out(p)]
        formula.__signature__ = signature.replace(parameters=parameters)
        return formula

    return declare


@functools.cache
def output_tuple(*fields: str) -> Any:
    """One type for all ops whose outputs have these names. It can be pickled and exported."""
    make: Any = collections.namedtuple
    kind = make("Outputs", fields)
    kind.__reduce__ = lambda self: (_restored, (fields, tuple(self)))
    name = f"tfgrads.Outputs({', '.join(fields)})"
    return jax.export.register_namedtuple_serialization(kind, serialized_name=name)


@lasting
def _restored(fields: tuple[str, ...], values: tuple[Any, ...]) -> Any:
    return output_tuple(*fields)(*values)
