"""Notes which form each op takes while a program is lowered, for `explain`."""

import contextlib
import contextvars
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import jax

from tfgrads._core.operation import set_to
from tfgrads._stored import lasting

# As a user context, it is part of every jit cache key: a report's traces keep more than others.
_is_open = jax.make_user_context(False)
_rows: contextvars.ContextVar[list["Row"]] = contextvars.ContextVar("rows")


@lasting
class Row(NamedTuple):
    """One op at one size. `reason` says why it is not in its fastest form, or is empty."""

    op: str
    inputs: str
    form: str
    reason: str

    @classmethod
    def of(cls, op: str, arrays: Sequence[Any], form: str, reason: str) -> "Row":
        """Shows the first array, and others of its rank that have another shape."""
        shapes = dict.fromkeys(x.shape for x in arrays if x.ndim == arrays[0].ndim)
        listed = ", ".join("x".join(map(str, shape)) or "scalar" for shape in shapes)
        return cls(op, f"{arrays[0].dtype} {listed}", form, reason)


@contextlib.contextmanager
def opened() -> Iterator[list[Row]]:
    with _is_open(True), set_to(_rows, []) as rows:
        yield rows


def closed() -> contextlib.AbstractContextManager[None]:
    return _is_open(False)


def is_open() -> bool:
    return _is_open.value


def add(row: Row) -> None:
    _rows.get([]).append(row)
