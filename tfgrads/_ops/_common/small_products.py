"""Products of many small matrices. On a CPU, XLA pays for a call of its library for each."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._forms import CPU, Form
from tfgrads._forms.stand_ins import Offer, StandInEditor, StandIns
from tfgrads._ops._common.numerics import widened

_LONGEST_SIDE = 8


def matmul(a: jax.Array, b: jax.Array, dtype: Any = None) -> jax.Array:
    """`jnp.matmul`. Small matrices keep their form under vmap, and in the derivatives."""
    product = functools.partial(jnp.matmul, preferred_element_type=dtype)
    return _EDITOR.call(product, a, b) if _are_short(a.shape[-2:] + b.shape[-2:]) else product(a, b)


def _are_short(sides: Sequence[Any]) -> bool:
    return all(isinstance(n, int) and 0 < n <= _LONGEST_SIDE for n in sides)


def _offer(a: Any, b: Any, result: Any, *, dimension_numbers: Any, **_: Any) -> Offer:
    summed, batch = dimension_numbers
    rank = len(batch[0])
    sides = [*result.shape[rank:], *(a.shape[axis] for axis in summed[0])]
    suits = rank and len(summed[0]) == 1 and len(sides) <= 3 and _are_short(sides)
    if not suits or not jnp.issubdtype(result.dtype, jnp.floating):
        return Offer("", [])

    def terms(x: jax.Array, side: int, spare: Sequence[int]) -> Sequence[jax.Array]:
        x = jnp.moveaxis(x, (*summed[side], *batch[side]), range(rank + 1))
        return [jnp.expand_dims(term, spare) for term in widened(x.astype(result.dtype))]

    def run(a: jax.Array, b: jax.Array) -> jax.Array:
        rows, columns = range(rank, a.ndim - 1), range(a.ndim - 1, result.ndim)
        products = map(jnp.multiply, terms(a, 0, columns), terms(b, 1, rows))
        return functools.reduce(jnp.add, products).astype(result.dtype)

    return Offer("MatMul", [Form("unrolled", [CPU], run, least_size=256)])


_EDITOR = StandInEditor(StandIns({"dot_general": _offer}))
