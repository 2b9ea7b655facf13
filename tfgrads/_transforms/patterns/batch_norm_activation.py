"""Finds a batch norm, perhaps a residual sum, and a ReLU in a program, to run them as one."""

from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core import overrides
from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation
from tfgrads._ops.nn.fused_batch_norm.forms import ACTIVATIONS
from tfgrads._ops.nn.fused_batch_norm.ops import activated_batch_norm
from tfgrads._transforms.recognition import op_of

_OUTPUTS = 6  # What follows them is for the gradient. Once that is taken, it is too late to fuse.


def _batch_norm_behind(graph: Graph, atom: Any) -> list[Equation]:
    """The batch norm that makes this variable, and the reshape between them if there is one."""
    norm, between = graph.sole_source(atom), []
    if norm and norm.primitive.name == "reshape" and norm.params["dimensions"] is None:
        norm, between = graph.sole_source(norm.invars[0]), [norm]
    if not norm or not (label := op_of(norm)) or label.type != "FusedBatchNormV3":
        return []
    if not label.dynamic or label.static["axis_name"] is not None:
        return []
    return [] if any(map(graph.is_read, norm.outvars[_OUTPUTS:])) else [norm, *between]


def fused(graph: Graph, last: Equation) -> Splice | None:
    activation = op_of(last)
    if not activation or not activation.dynamic or activation.type not in ACTIVATIONS:
        return None
    if overrides.active.value:  # An override must still find JAX's ReLU.
        return None
    source, sides = graph.sole_source(last.invars[0]), []
    steps = _batch_norm_behind(graph, last.invars[0])
    if source and source.primitive.name == "add" and len({x.aval for x in source.invars}) == 1:
        for term, side in (source.invars, source.invars[::-1]):
            if found := _batch_norm_behind(graph, term):
                steps, sides = [*found, source], [side]
                break
    if not steps:
        return None
    norm, result = steps[0], last.outvars[0]
    label = op_of(norm)
    assert label
    statistics = norm.outvars[1:_OUTPUTS]

    def function(*arrays: jax.Array) -> Sequence[jax.Array]:
        given: dict[str, Any] = label.static | dict(zip(label.dynamic, arrays))
        side = arrays[-1].reshape(given["x"].shape) if sides else given["x"]
        outputs = activated_batch_norm(
            **given,
            side_input=side,
            adds_side=bool(sides),
            is_read=True,
            activation=activation.type,
        )
        return outputs[0].reshape(result.aval.shape), *outputs[1:][: len(statistics)]

    return Splice([*steps, last], [*norm.invars, *sides], [result, *statistics], function)
