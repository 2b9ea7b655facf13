"""Sums of squares that neither overflow nor vanish, from which every Euclidean norm is made."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, builtin_op, gradient_of
from tfgrads._forms import CPU, Form, guarded, in_best_form
from tfgrads._ops._common.numerics import shrink_factor, shrunk

_LEAST_SUM = 2.0**-80  # Above this, the squares that have vanished do not count.


@builtin_op(
    "_Squares",
    listed=False,
    list_inputs=["arrays"],
    own_dtype=["arrays"],
    outputs=("sum", "shrink"),
)
def shrunk_squares(
    arrays: Sequence[jax.Array], *, axes: tuple[int, ...] | None
) -> tuple[jax.Array, jax.Array]:
    """Σ |x shrink|² over all the arrays, and `shrink`: a power of two that brings it near 1.

    The axes are kept, unless they are None. A result made of the two must not depend on which power
    it is, for that is a constant.
    """
    options: dict[str, Any] = {"axis": axes, "keepdims": axes is not None}

    def total(arrays: Sequence[jax.Array]) -> Any:
        return sum((x * jnp.conj(x)).real.sum(**options) for x in arrays)

    def by_largest(*arrays: jax.Array) -> tuple[jax.Array, jax.Array]:
        sizes = [jnp.abs(x).max(**options, initial=0) for x in arrays]
        shrink = shrink_factor(functools.reduce(jnp.maximum, sizes))
        return total([shrunk(x, shrink) for x in arrays]), shrink

    def in_one_pass(*arrays: jax.Array) -> tuple[jax.Array, jax.Array]:
        squares = total(arrays)
        shrink = shrink_factor(jnp.sqrt(squares))
        is_safe = (squares > _LEAST_SUM) & (squares < 1 / _LEAST_SUM)
        return guarded(is_safe, (squares * shrink * shrink, shrink), by_largest, *arrays)

    form = Form("one_pass", [CPU], in_one_pass, least_size=2**12)
    return in_best_form(by_largest, *arrays, forms=[form])


@gradient_of("_Squares")
def _squares_gradient(op: Operation, grad: jax.Array | None, _: Any) -> list[Any]:
    shrink = op.outputs[1]
    return [None if grad is None else shrunk(x, shrink) * (2 * grad) * shrink for x in op.inputs]
