"""The axes of a reduction."""

from typing import Any

from tfgrads._core import checks
from tfgrads._core.arguments import freeze


def reduction_axes(argument: str, value: Any, rank: int) -> tuple[int, ...]:
    """One axis, several, or None for all, as distinct axes counted from the front."""
    if value is None:
        return tuple(range(rank))
    given = freeze(argument, list(value) if isinstance(value, range) else value)
    listed = given if isinstance(given, tuple) else (given,)
    axes = tuple(checks.axis(argument, axis, rank) for axis in listed)
    if len(set(axes)) < len(axes):
        raise checks.BadValue(f"{argument} must not name an axis twice, got {given}.")
    return axes
