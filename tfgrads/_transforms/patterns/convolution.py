"""Gives convolutions the C++ kernels, and lets one of ours take over the batch norm before it."""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads import _native
from tfgrads._jax.editor import Graph, Splice
from tfgrads._jax.jaxprs import Equation, all_equations
from tfgrads._ops.nn.convolution.kernels import Pass
from tfgrads._ops.nn.convolution.of_batch_norm import convolve_batch_norm
from tfgrads._ops.nn.convolution.reading import Spelling, stand_ins
from tfgrads._ops.nn.fused_batch_norm.ops import activated_batch_norm
from tfgrads._transforms.recognition import op_of

STAND_INS = stand_ins(transposes_by_kernel=False)

_TYPES = ("Conv2D", "DepthwiseConv2dNative")
_GEOMETRY = ("strides", "padding", "explicit_paddings", "dilations")
_SETTINGS = dict(is_read=True, is_training=True, adds_side=False, data_format="NHWC")


def after_batch_norm(graph: Graph, last: Equation) -> Splice | None:
    label = op_of(last)
    if not label or label.type not in _TYPES or label.static.get("data_format") != "NHWC":
        return None
    norm = graph.sole_source(last.invars[0])
    before = norm and op_of(norm)
    if not norm or not before or before.type != activated_batch_norm.__name__:
        return None
    y, filter = (atom.aval for atom in last.invars)
    if not _SETTINGS.items() <= before.static.items() or not _suits(y, filter):
        return None
    geometry = tuple((name, label.static[name]) for name in _GEOMETRY)
    conv = _pass_within(last)
    # The other kernels read each pixel several times, and are not held up by memory.
    if not conv or not conv.has_kernel or not (conv.is_depthwise or filter.shape[:2] == (1, 1)):
        return None
    statistics = [i for i, v in enumerate(norm.outvars) if i and graph.is_read(v)]

    def function(filter: jax.Array, *arrays: jax.Array) -> Sequence[jax.Array]:
        given: dict[str, Any] = (
            before.static | dict(zip(before.dynamic, arrays)) | {"is_read": False}
        )
        outputs = activated_batch_norm(**given)
        vectors = [v.astype(np.float32) for v in (given["scale"], given["offset"], *outputs[-3:])]
        options = dict(op_type=label.type, geometry=geometry, activation=given["activation"])
        result = convolve_batch_norm(outputs[0], filter, given["x"], vectors, of=conv, **options)
        return result, *(outputs[i] for i in statistics)

    results = [last.outvars[0], *(norm.outvars[i] for i in statistics)]
    return Splice([norm, last], [last.invars[1], *norm.invars], results, function)


def _suits(y: Any, filter: Any) -> bool:
    return _native.serves(y, filter) and y.dtype == np.float32 and y.size >= _native.LEAST_SIZE


def _pass_within(op: Equation) -> Pass | None:
    for step in all_equations([op], into_calls=True):
        if step.primitive.name in STAND_INS.offers:
            lhs, rhs, result = (atom.aval for atom in (*step.invars, *step.outvars))
            reading = Spelling.of(lhs, rhs, result, step.params).reading()
            return reading.of if reading else None
    return None
