"""Lets a convolution after a batch norm and a ReLU apply them as it reads.

Their result is then never stored, which halves the memory of a network such as MobileNet. It is
still an input here, and defines the derivatives. XLA drops it wherever the kernels run.
"""

from collections.abc import Sequence
from typing import Any

import jax
import numpy as np

from tfgrads import _native
from tfgrads._core import registry
from tfgrads._core.forms import Form, in_best_form
from tfgrads._core.labels import label_of
from tfgrads._core.op import builtin_op
from tfgrads._core.operation import Operation
from tfgrads._core.registry import gradient_of
from tfgrads._core.rewriting import Equation
from tfgrads._core.splicing import Graph, Splice
from tfgrads._core.stand_ins import FUSIONS
from tfgrads._ops._common.windows import Layout
from tfgrads._ops.nn.convolution.kernels import FILTER_GRADIENT, FORWARD, Axis, Pass
from tfgrads._ops.nn.convolution.shapes import Convolution, Names
from tfgrads._ops.nn.convolution.updates import in_order
from tfgrads._ops.nn.fused_batch_norm.forms import ACTIVATIONS
from tfgrads._ops.nn.fused_batch_norm.ops import activated_batch_norm

_TYPES = ("Conv2D", "DepthwiseConv2dNative")
_GEOMETRY = ("strides", "padding", "explicit_paddings", "dilations")
_SETTINGS = dict(is_read=True, is_training=True, adds_side=False, data_format="NHWC")
Geometry = tuple[tuple[str, Any], ...]


def _pass(name: str, op_type: str, geometry: Geometry, y: Any, filter: Any) -> Pass:
    options: dict[str, Any] = dict(geometry, depthwise=op_type != "Conv2D")
    conv = Convolution.of(Layout(2), Names(), y.shape, filter.shape, **options)
    w, pads = conv.windows, [before for before, _ in conv.windows.pads]
    axes = list(map(Axis, w.input_sizes, w.output_sizes, w.sizes, w.strides, w.dilations, pads))
    return Pass(name, conv.batch, conv.input_channels, conv.output_channels, conv.groups, axes)


def _kernels(of: Pass, activation: str) -> list[Form]:
    """They take x, the filter or the gradient, and the batch norm's vectors. Last comes y."""
    ceiling = ACTIVATIONS[activation][0]
    return _native.kernel_forms(of.kernel, sizes=of.sizes, numbers=[ceiling], reads=-1)


@builtin_op("_ConvOfBatchNorm", list_inputs=["vectors"], listed=False)
def _convolve(
    y: jax.Array,
    filter: jax.Array,
    x: jax.Array,
    vectors: list[jax.Array],
    *,
    op_type: str,
    geometry: Geometry,
    activation: str,
) -> jax.Array:
    def definition(_: jax.Array, filter: jax.Array, *rest: jax.Array) -> jax.Array:
        return registry.OPS[op_type](rest[-1], filter, **dict(geometry))

    forms = _kernels(_pass(FORWARD, op_type, geometry, y, filter), activation)
    return in_best_form(definition, x, filter, *vectors, y, forms=forms, op=op_type)


@gradient_of("_ConvOfBatchNorm")
def _convolve_gradient(op: Operation, grad: jax.Array) -> tuple[Any, ...]:
    y, filter, x, *vectors = op.inputs
    op_type, geometry = op.attrs["op_type"], op.attrs["geometry"]

    def definition(_: jax.Array, grad: jax.Array, *rest: jax.Array) -> jax.Array:
        return registry.OPS[f"{op_type}BackpropFilter"](
            rest[-1], filter.shape, grad, **dict(geometry)
        )

    forms = _kernels(_pass(FILTER_GRADIENT, op_type, geometry, y, filter), op.attrs["activation"])
    grads = in_order(
        registry.OPS[f"{op_type}BackpropInput"](y.shape, filter, grad, **dict(geometry)),
        in_best_form(definition, x, grad, *vectors, y, forms=forms, op=f"{op_type}BackpropFilter"),
        has_channels_last=True,
    )
    return *grads, None, *[None] * len(vectors)


def _fusion(graph: Graph, last: Equation) -> Splice | None:
    label = label_of(last)
    if not label or label.type not in _TYPES or label.static["data_format"] != "NHWC":
        return None
    norm = graph.sole_source(last.invars[0])
    before = norm and label_of(norm)
    if not norm or not before or before.type != activated_batch_norm.__name__:
        return None
    y, filter = (atom.aval for atom in last.invars)
    if not _SETTINGS.items() <= before.static.items() or not _suits(y, filter):
        return None
    geometry = tuple((name, label.static[name]) for name in _GEOMETRY)
    conv = _pass(FORWARD, label.type, geometry, y, filter)
    # The other kernels read each pixel several times, and are not held up by memory.
    if not conv.has_kernel or not (conv.is_depthwise or filter.shape[:2] == (1, 1)):
        return None
    statistics = [i for i, v in enumerate(norm.outvars) if i and graph.is_read(v)]

    def function(filter: jax.Array, *arrays: jax.Array) -> Sequence[jax.Array]:
        given: dict[str, Any] = (
            before.static | dict(zip(before.dynamic, arrays)) | {"is_read": False}
        )
        outputs = activated_batch_norm(**given)
        vectors = [v.astype(np.float32) for v in (given["scale"], given["offset"], *outputs[-3:])]
        options = dict(op_type=label.type, geometry=geometry, activation=given["activation"])
        result = _convolve(outputs[0], filter, given["x"], vectors, **options)
        return result, *(outputs[i].copy() for i in statistics)

    results = [last.outvars[0], *(norm.outvars[i] for i in statistics)]
    return Splice([norm, last], [last.invars[1], *norm.invars], results, function)


def _suits(y: Any, filter: Any) -> bool:
    return _native.serves(y, filter) and y.dtype == np.float32 and y.size >= _native.LEAST_SIZE


FUSIONS.append(_fusion)
