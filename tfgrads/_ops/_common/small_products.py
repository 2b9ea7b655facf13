"""Products of many small matrices. On a CPU, XLA pays for a call of its library for each."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._forms import CPU, Form
from tfgrads._forms.stand_ins import Offer, StandInEditor, StandIns
from tfgrads._ops._common.numerics import widened

_LONGEST_SIDE = 8
_LEAST = 32  # Matrices. A checkpoint policy cannot see the product of so many.


def matmul(a: jax.Array, b: jax.Array, dtype: Any = None) -> jax.Array:
    """`jnp.matmul`. A batch of small matrices keeps its form in the derivatives."""
    product = functools.partial(jnp.matmul, preferred_element_type=dtype)
    are_many = all(isinstance(x.size, int) and math.prod(x.shape[:-2]) >= _LEAST for x in (a, b))
    if are_many and _are_short(a.shape[-2:] + b.shape[-2:]):
        return _EDITOR.call(product, a, b)
    return product(a, b)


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

    return Offer("MatMul", [Form("unrolled", [CPU], run)])


_EDITOR = StandInEditor(StandIns({"dot_general": _offer}))
