"""Asks XLA for a dense layer's products in the ways that it is quick at.

A weights' gradient sums along the first axes of both its factors. XLA would transpose the larger
one, or leave its quicker library aside.
"""

import math
from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads import _native
from tfgrads._forms import CPU, Form
from tfgrads._forms.stand_ins import Offer, StandIns
from tfgrads._jax import versions
from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._ops._common.numerics import widened
from tfgrads._transforms.matrices import FIRST_TURNED, by_kernel
from tfgrads._transforms.offering import is_plain, report
from tfgrads._transforms.terms import FLOATS

# Without such instructions, XLA is quicker when it widens the factors, as it does unasked.
HAS_BFLOAT16 = np._core._multiarray_umath.__cpu_features__.get("AVX512BF16", False)  # type: ignore[attr-defined]
_LEAST_SIDE = 32
LEAST_TERMS = 2**24
_PLAIN = ((1,), (0,)), ((), ())


def _sides(a: Any, b: Any, summed: Sequence[Sequence[int]]) -> tuple[int, int, int]:
    depth = math.prod(a.shape[axis] for axis in summed[0])
    return a.size // depth, depth, b.size // depth


def _in_float32(a: jax.Array, b: jax.Array, axes: Any, dtype: Any) -> jax.Array:
    """XLA would fold a bare cast back into the product."""
    y = jax.lax.dot_general(a, b, axes, preferred_element_type=np.float32)
    return y if dtype == np.float32 else jax.lax.reduce_precision(y, 8, 7).astype(dtype)


def _offer(a: Any, b: Any, result: Any, *, dimension_numbers: Any, **_: Any) -> Offer:
    summed = dimension_numbers[0]
    rows, depth, columns = _sides(a, b, summed)
    keeps_halves = HAS_BFLOAT16 and a.dtype == b.dtype != np.float32

    def turned(instruction_set: str, x: jax.Array) -> jax.Array:
        return _native.transposed(instruction_set, x[None], (0, 2, 1))[0]

    def of_rows(instruction_set: str, a: jax.Array, b: jax.Array) -> jax.Array:
        a, b = (x.reshape(depth, -1) for x in (a, b))
        small, large = (a, b) if rows <= columns else (b, a)
        if keeps_halves:
            y = _in_float32(turned(instruction_set, small), large, _PLAIN, result.dtype)
        else:
            y = by_kernel(FIRST_TURNED, instruction_set, widened(small), widened(large))
        return (y if rows <= columns else y.T).reshape(result.shape).astype(result.dtype)

    def of_columns(instruction_set: str, a: jax.Array, b: jax.Array) -> jax.Array:
        """XLA has no bfloat16 product that sums along the last axes of both factors."""
        a, b = (x.reshape(-1, depth) for x in (a, b))
        return _in_float32(a, turned(instruction_set, b), _PLAIN, result.dtype).reshape(
            result.shape
        )

    is_of_rows = all([*axes] == [*range(len(axes))] for axes in summed)
    # With fewer rows, XLA's copy of a factor is small beside the product.
    if is_of_rows and (keeps_halves or depth >= 2 * max(min(rows, columns), 128)):
        return Offer("Product", _native.forms_around_kernels(of_rows))
    ends = ([*range(x.ndim - len(axes), x.ndim)] for x, axes in zip((a, b), summed))
    if keeps_halves and all([*axes] == last for axes, last in zip(summed, ends)):
        return Offer("Product", _native.forms_around_kernels(of_columns))
    if keeps_halves and versions.HALF_PRODUCTS_WIDEN:
        form = Form(
            "halves", [CPU], lambda a, b: _in_float32(a, b, dimension_numbers, result.dtype)
        )
        return Offer("Product", [form])
    return Offer("Product", [])


_STAND_INS = StandIns({"dot_general": _offer})


def dense(graph: Graph, step: Equation) -> Splice | None:
    if step.primitive.name != "dot_general" or graph.is_eager or not is_plain(*step.invars):
        return None
    (summed, batch), (a, b) = step.params["dimension_numbers"], (x.aval for x in step.invars)
    sides, precision = _sides(a, b, summed), step.params["precision"]
    are_floats = {a.dtype, b.dtype, step.outvars[0].aval.dtype} <= {*FLOATS}
    is_large = min(sides) >= _LEAST_SIDE and math.prod(sides) >= LEAST_TERMS
    if batch[0] or not is_large:
        return None
    if not are_floats or not (precision is None or isinstance(precision, tuple)):
        report(
            "Product", step.invars, reason="it needs float32 or bfloat16, and no named algorithm"
        )
        return None
    if not _STAND_INS.offer_for(step).forms:
        report("Product", step.invars)
    return _STAND_INS(graph, step)
