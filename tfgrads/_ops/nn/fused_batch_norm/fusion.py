"""Finds a batch norm, perhaps a residual sum, and a ReLU in a program, to run them as one."""

from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core import overrides, rewriting
from tfgrads._core.labels import label_of
from tfgrads._core.rewriting import Equation
from tfgrads._core.splicing import Graph, Splice
from tfgrads._core.stand_ins import FUSIONS
from tfgrads._ops.nn.fused_batch_norm.forms import ACTIVATIONS
from tfgrads._ops.nn.fused_batch_norm.ops import activated_batch_norm

_OUTPUTS = 6  # What follows them is for the gradient. Once that is taken, it is too late to fuse.
_IN_JAX = {jax.nn.relu: "Relu", jax.nn.relu6: "Relu6"}


def _activation(equation: Equation) -> str | None:
    if label := label_of(equation):
        return label.type if label.type in ACTIVATIONS else None
    called = rewriting.signature(equation)
    return next((name for f, name in _IN_JAX.items() if rewriting.signature_of(f) == called), None)


def _batch_norm_behind(graph: Graph, atom: Any) -> list[Equation]:
    """The batch norm that makes this variable, and the reshape between them if there is one."""
    norm, between = graph.sole_source(atom), []
    if norm and norm.primitive.name == "reshape" and norm.params["dimensions"] is None:
        norm, between = graph.sole_source(norm.invars[0]), [norm]
    label = norm and label_of(norm)
    if (
        not norm
        or not label
        or label.type != "FusedBatchNormV3"
        or label.static["axis_name"] is not None
    ):
        return []
    return [] if any(map(graph.is_read, norm.outvars[_OUTPUTS:])) else [norm, *between]


def _fusion(graph: Graph, last: Equation) -> Splice | None:
    activation = _activation(last)
    if activation is None or overrides.active.value:  # An override must still find JAX's ReLU.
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
    label = label_of(norm)
    assert label
    statistics = norm.outvars[1:_OUTPUTS]

    def function(*arrays: jax.Array) -> Sequence[jax.Array]:
        given = label.static | dict(zip(label.dynamic, arrays))
        side = arrays[-1].reshape(given["x"].shape) if sides else given["x"]
        outputs = activated_batch_norm(
            **given, side_input=side, adds_side=bool(sides), is_read=True, activation=activation
        )
        return outputs[0].reshape(result.aval.shape), *(y.copy() for y in outputs[1:_OUTPUTS])

    return Splice([*steps, last], [*norm.invars, *sides], [result, *statistics], function)


FUSIONS.append(_fusion)
