"""Sums the gradient of a bfloat16 bias in float32, which on a CPU is many times quicker."""

from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads import _native
from tfgrads._forms.stand_ins import Offer, StandIns
from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._ops.nn.channels import Channels
from tfgrads._transforms.offering import is_plain

_LEAST_TERMS, _LEAST_SIZE = 32, 2**14


def _sum_offer(x: Any, result: Any, *, axes: Sequence[int], **_: Any) -> Offer:
    def by_kernel(instruction_set: str, x: jax.Array) -> jax.Array:
        rows = x.reshape(-1, result.size)
        sums = jax.ShapeDtypeStruct((result.size,), np.float32)
        sizes = Channels.of(rows, "NHWC").sizes
        total = _native.call(instruction_set, "channel_sum", sums, [rows], sizes)
        return total.reshape(result.shape).astype(result.dtype)

    is_of_rows = sorted(axes) == [*range(len(axes))]
    return Offer("", _native.forms_around_kernels(by_kernel, _LEAST_SIZE) if is_of_rows else [])


_STAND_INS = StandIns({"reduce_sum": _sum_offer, "add": lambda *_, **__: Offer("", [])})


def of_halves(graph: Graph, step: Equation) -> Splice | None:
    if step.primitive.name not in _STAND_INS.offers or graph.is_eager:
        return None
    types = [atom.aval for atom in (*step.invars, *step.outvars)]
    if types[-1].dtype != jnp.bfloat16 or not is_plain(*step.invars):
        return None
    least, most = (pick(x.size for x in types) for pick in (min, max))
    return (
        _STAND_INS(graph, step)
        if most >= max(_LEAST_TERMS * least, _LEAST_SIZE) and least > 1
        else None
    )
