"""Replaces the gradients of ops within a `with` block."""

from __future__ import annotations

import contextlib
from collections.abc import Collection, Iterator, Mapping

import jax

from tfgrads._core import registry
from tfgrads._core.registry import GradientFunction

# A user context is local to its thread and part of every jit cache key, so an override also reaches
# a function that was compiled without it.
active = jax.make_user_context(())


@contextlib.contextmanager
def gradient_override_map(op_type_map: Mapping[str, str | GradientFunction]) -> Iterator[None]:
    """Gives the ops called inside the block other gradients.

    An override binds when the op is called, so the block goes round the forward computation. Maps
    nest, the inner entry winning, and each thread has its own.

    Args:
        op_type_map: From an op's name to a registered gradient's name or a `gradient(op, *grads)`.

    Returns:
        A context manager.

    Raises:
        LookupError: An op or a gradient of that name does not exist.

    Example:
        >>> with tfgrads.gradient_override_map({"Relu": tfgrads.rules.pass_through}):
        ...     print(jax.grad(nn.relu)(-1.0))
        1.0
    """
    merged = dict(active.value) | resolve("gradient_override_map", op_type_map)
    with active(tuple(sorted(merged.items()))):
        yield


def resolve(
    caller: str,
    op_type_map: Mapping[str, str | GradientFunction],
    op_types: Collection[str] = registry.OPS.keys(),
) -> dict[str, GradientFunction | None]:
    """Checks a map of overrides, and turns the names of gradients into functions."""
    if not isinstance(op_type_map, Mapping):
        raise TypeError(f"{caller}: the overrides must be a dict, got {op_type_map!r}.")
    resolved = {}
    for op_type, rule in op_type_map.items():
        if not isinstance(op_type, str):
            raise TypeError(f"{caller}: each key must be the name of an op, got {op_type!r}.")
        if op_type not in op_types:
            hint = registry.suggestion(op_type, op_types)
            raise LookupError(f"{caller}: there is no op named {op_type!r}.{hint}")
        if not (isinstance(rule, str) or callable(rule)):
            raise TypeError(f"{caller}: {op_type!r} must map to a name or function, got {rule!r}.")
        resolved[op_type] = registry.get_gradient_function(rule) if isinstance(rule, str) else rule
    return resolved
