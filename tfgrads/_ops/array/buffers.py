"""The ops with which a graph asks for memory and writes into it. JAX's arrays never change."""

from __future__ import annotations

from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import builtin_op
from tfgrads._core.arguments import checks, shape_of
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.indexing import as_indices
from tfgrads._ops._common.shapes import Sizes, as_shape
from tfgrads._ops.array.nd_indices import write_slices


@builtin_op("DeepCopy", gradient="transpose")
def _deep_copy(x: jax.Array) -> jax.Array:
    """Returns x."""
    return x


@builtin_op("Empty", static_inputs=("shape",), gradient="none")
def _empty(shape: Sizes, *, dtype: Any, init: bool = False) -> jax.Array:
    """Zeros, with or without `init`."""
    checks.flags(init=init)
    return jnp.zeros(as_shape("shape", shape), jax_dtype("dtype", dtype))


def _check_rows(arguments: dict[str, Any]) -> None:
    if shape := shape_of(arguments["x"]):
        checks.indices_in_range("i", arguments["i"], shape[0])


def _define_write(op_type: str, method: str, summary: str) -> None:
    def forward(x: jax.Array, i: jax.Array, v: jax.Array) -> jax.Array:
        checks.min_rank("x", x, 1)
        checks.rank("i", i, 1)
        checks.same_dtype(x=x, v=v)
        checks.shape("v", v, (*i.shape, *x.shape[1:]), "a row of x for each of i")
        return write_slices(x, as_indices("i", i)[:, None], v, method, False)

    forward.__doc__ = f"A copy of x, with its rows i {summary} v."
    builtin_op(op_type, own_dtype=("i",), prepare=_check_rows, gradient="transpose")(forward)


_define_write("InplaceUpdate", "set", "replaced by")
_define_write("InplaceAdd", "add", "increased by")
