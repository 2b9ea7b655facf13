"""Sums, maxima and minima of two sparse tensors, with an entry wherever either has one."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp

from tfgrads._core import Operation, OpFunction, gradient_of
from tfgrads._core.arguments import checks, freeze
from tfgrads._core.operation import derived_gradient
from tfgrads._ops._common.numerics import widened
from tfgrads._ops._common.sparse_tensor import Shape, is_inside
from tfgrads._ops.math.clamping import maximum, minimum
from tfgrads._ops.sparse.definitions import Arguments, rearranging_op
from tfgrads._ops.sparse.entries import (
    Entries,
    compacted,
    is_allowed,
    placed,
    shared_slots,
    spoiled_unless,
    totals,
)

_TENSORS = ("a_indices a_values a_shape", "b_indices b_values b_shape")


@dataclasses.dataclass
class _Union:
    """The sorted indices of a and b together, and the value of each there."""

    indices: jax.Array
    a: jax.Array
    b: jax.Array
    in_both: jax.Array
    is_valid: jax.Array


def _union(a: Entries, b: Entries, shape: Shape) -> _Union:
    checks.same_dtype(a_values=a[1], b_values=b[1])
    both = jnp.concatenate([a[0], b[0]])
    slots = jnp.where(is_inside(both, shape), shared_slots(a[0], b[0]), -1)
    a_slots, b_slots = slots[: a[0].shape[0]], slots[a[0].shape[0] :]
    in_a, in_b = (totals(slots.shape, jnp.ones_like(s), s) > 0 for s in (a_slots, b_slots))
    return _Union(
        placed(slots, both, shape),
        totals(slots.shape, widened(a[1]), a_slots),
        totals(slots.shape, widened(b[1]), b_slots),
        in_a & in_b,
        is_allowed(both, shape).all(),
    )


def _common_shape(arguments: Arguments) -> Shape:
    a, b = arguments["a_shape"], arguments["b_shape"]
    if a != b:
        raise checks.BadValue(f"a and b must have the same shape, got {a} and {b}.")
    return a


@rearranging_op(
    "SparseAdd",
    *_TENSORS,
    outputs=("sum_indices", "sum_values", "sum_shape"),
    shape=_common_shape,
    reads_values=lambda arguments: freeze("thresh", arguments["thresh"]) != 0,
    static_inputs=("thresh",),
)
def add_op(
    a_indices: jax.Array,
    a_values: jax.Array,
    a_shape: Shape,
    b_indices: jax.Array,
    b_values: jax.Array,
    b_shape: Shape,
    thresh: Any,
) -> Entries:
    """a + b in row-major order. Where both have an entry, a sum below `thresh` in size goes."""
    checks.numeric("a_values", a_values)
    checks.number("thresh", thresh)
    shape = _common_shape(locals())
    union = _union((a_indices, a_values), (b_indices, b_values), shape)
    indices, values = union.indices, (union.a + union.b).astype(a_values.dtype)
    if thresh > 0:
        is_small = union.in_both & (jnp.abs(values) < thresh)
        indices, values = compacted(~is_small, indices, values, shape)
    return spoiled_unless(union.is_valid, indices, values)


@gradient_of("SparseAdd")
def _add_gradient(op: Operation, *grads: jax.Array | None) -> list[Any]:
    """Each value gets the gradient of the sum that it went into, and `thresh` gets none."""
    return [*derived_gradient(op, *grads)[:-1], None]


def _define(kind: str, choose: Callable[..., jax.Array]) -> OpFunction:
    def forward(
        a_indices: jax.Array,
        a_values: jax.Array,
        a_shape: Shape,
        b_indices: jax.Array,
        b_values: jax.Array,
        b_shape: Shape,
    ) -> Entries:
        checks.real("a_values", a_values)
        union = _union((a_indices, a_values), (b_indices, b_values), _common_shape(locals()))
        values = choose(union.a, union.b).astype(a_values.dtype)
        return spoiled_unless(union.is_valid, union.indices, values)

    forward.__doc__ = f"{kind} of a and b, in row-major order. At a tie a takes the gradient."
    outputs = ("output_indices", "output_values")
    return rearranging_op(
        f"SparseSparse{kind}", *_TENSORS, outputs=outputs, shape=_common_shape, gradient="derived"
    )(forward)


maximum_op = _define("Maximum", maximum)
minimum_op = _define("Minimum", minimum)
