"""The length of a result that its data decide: counted if they are known, and otherwise `size=`."""

from collections.abc import Callable
from typing import Any

import jax

from tfgrads._core import default_modes
from tfgrads._core.arguments import checks
from tfgrads._core.constants import computed
from tfgrads._jax import tracing
from tfgrads._ops._common.shapes import integer


def counted(count: Callable[..., Any], *values: Any) -> int | None:
    """`count(*values)`, or None if one is traced. Outside jit, jax.grad traces known values."""
    plain = jax.tree.map(lambda x: jax.lax.stop_gradient(x) if tracing.any_traced(x) else x, values)
    if checks.are_unknown(plain):
        return None
    with default_modes():
        return computed(lambda: int(count(*plain)))


def settled_size(size: Any, count: int | None, cause: str) -> Any:
    """`size`, which must be able to hold a known count, or by default that count."""
    if size is not None:
        return integer("size", size, least=count or 0)
    if count is None:
        raise checks.BadType(
            f"the result's length depends on the values of {cause}, which are traced. "
            "Pass size=, the longest that it can be."
        )
    return count
