"""Keeps the memory that loading takes in proportion to the size of the files."""

import functools
from collections.abc import Callable

from tfgrads._core.arguments import checks

MOST_BYTES = 2**31  # Of a constant or a graph. No protobuf can hold more.
_FREE_BYTES = 2**25  # What a file of any size may ask for.


class Allowance:
    """Counts the memory that a file asks for, before it is taken.

    Args:
        size: Gives the bytes that the file holds. It is called only once much has been asked for.
        ratio: The bytes of memory that each of them earns.
    """

    def __init__(self, size: Callable[[], int] = int, ratio: int = 8) -> None:
        self._size, self._ratio, self._spent = functools.cache(size), ratio, 0

    def spend(self, count: int, purpose: str) -> None:
        self._spent += count
        if self._spent <= _FREE_BYTES:
            return
        if self._spent > MOST_BYTES:
            raise checks.BadValue(f"{purpose} would take memory past the limit of 2 GiB.")
        if self._spent > _FREE_BYTES + self._ratio * self._size():
            raise checks.BadValue(
                f"{purpose} would take memory past the limit of 32 MiB plus {self._ratio} times "
                f"the {self._size()} bytes that are stored."
            )
