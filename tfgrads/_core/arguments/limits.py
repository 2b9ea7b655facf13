"""Bounds on sizes and attributes, far above what models use. docs/differences.md lists them."""

from collections.abc import Iterable
from typing import Any

from tfgrads._core.arguments.checks import BadValue

ELEMENTS = 2**40  # Of one result. XLA aborts the process when its count of bytes overflows.
OVERHANG = 2**20  # By how much a stride, a window or its padding may exceed the input's size.
IMAGE_SIDE = 2**24  # Coordinates are float32, which cannot tell more pixels apart.


def check(argument: str, values: Iterable[Any], limit: int) -> None:
    """Symbolic sizes pass."""
    for value in values:
        if isinstance(value, int) and value > limit:
            raise BadValue(f"{argument} must be at most {limit}, tfgrads' limit, got {value}.")
