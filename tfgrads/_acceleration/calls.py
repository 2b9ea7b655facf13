"""Traces a call whose arguments and results may be anything, such as a model that changes."""

import sys
import types
from collections.abc import Callable
from typing import Any

import jax

from tfgrads._core import checks
from tfgrads._core.tracing import replaced


def check_function(function: Any) -> None:
    if not callable(function):
        raise checks.BadType(f"function must be callable, got {function!r}.")


def as_tree(function: Callable[..., Any], args: tuple, kwargs: dict[str, Any]) -> tuple:
    """A call as a pytree for `called`. It shows the object of a method, which may be a model."""
    if isinstance(function, types.MethodType):
        return function.__func__, (function.__self__, *args), kwargs
    return function, args, kwargs


def called(call: tuple) -> Any:
    function, args, kwargs = call
    return function(*args, **kwargs)


def through(transform: Callable[[Callable[[], list]], list], call: tuple) -> Any:
    """Makes the call by `transform`, which takes a function that returns a list of arrays."""

    def traced(function: Callable[[], Any]) -> Any:
        found = []

        def arrays() -> list[jax.Array]:
            leaves, tree = jax.tree.flatten(function())
            positions = [i for i, leaf in enumerate(leaves) if isinstance(leaf, jax.core.Tracer)]
            found.append((tree, replaced(leaves, positions, [None] * len(positions)), positions))
            return [leaves[i] for i in positions]

        results = [jax.numpy.asarray(y) for y in transform(arrays)]  # Constants come back bare.
        ((tree, leaves, positions),) = found
        return jax.tree.unflatten(tree, replaced(leaves, positions, results))

    if "flax.nnx" not in sys.modules:
        return traced(lambda: called(call))
    from tfgrads._extras.flax_state import keeping_changes

    return keeping_changes(traced, called, call)
