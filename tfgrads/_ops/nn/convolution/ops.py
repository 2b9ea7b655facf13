"""The 2-D, 3-D and depthwise convolution ops. In each trio, every op is the others' gradient."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import jax

from tfgrads._core import Operation, OpFunction, builtin_op, conjugate, gradient_of, taking
from tfgrads._core.arguments import checks
from tfgrads._ops._common.shapes import integer_list
from tfgrads._ops._common.windows import Layout
from tfgrads._ops.nn.convolution import passes
from tfgrads._ops.nn.convolution.shapes import Convolution, Names, Shape, input_shape_from
from tfgrads._ops.nn.convolution.updates import in_order


def _define(op_type: str, attributes: type, doc: str) -> tuple[OpFunction, ...]:
    """A convolution, and the ops for the gradients of its input and of its filter."""
    spatial_rank, version = (3, "V2") if attributes is _Volumetric else (2, "")

    def checked(names: Names, *shapes: Shape, data_format: str, **attrs: Any) -> Convolution:
        attrs.pop("use_cudnn_on_gpu", None)
        attrs.setdefault("explicit_paddings", None)
        layout = Layout.of_op(data_format, spatial_rank)
        return Convolution.of(layout, names, *shapes, depthwise=attributes is _Depthwise, **attrs)

    def convolve(input: jax.Array, filter: jax.Array, **attrs: Any) -> jax.Array:
        checks.numeric("input", input)
        checks.same_dtype(input=input, filter=filter)
        conv = checked(Names(), input.shape, filter.shape, **attrs)
        return passes.forward(conv, input, passes.reshaped_filter(filter, conv.filter_shape))

    def backprop_input(
        input_sizes: Sequence[int], filter: jax.Array, out_backprop: jax.Array, **attrs: Any
    ) -> jax.Array:
        layout, grad = Layout.of_op(attrs["data_format"], spatial_rank), out_backprop
        if attributes is _Planar and isinstance(input_sizes, tuple) and len(input_sizes) == 2:
            checks.rank("filter", filter, 4)
            checks.rank("out_backprop", grad, 4)
            input_sizes = layout.join(grad.shape[0], input_sizes, filter.shape[2])
        checks.numeric("filter", filter)
        checks.same_dtype(filter=filter, out_backprop=grad)
        shape = input_shape_from("input_sizes", input_sizes, layout)
        conv = checked(Names(input="input_sizes"), shape, filter.shape, grad.shape, **attrs)
        return passes.input_gradient(conv, passes.reshaped_filter(filter, conv.filter_shape), grad)

    def backprop_filter(
        input: jax.Array, filter_sizes: Sequence[int], out_backprop: jax.Array, **attrs: Any
    ) -> jax.Array:
        checks.numeric("input", input)
        checks.same_dtype(input=input, out_backprop=out_backprop)
        reason = "one per axis of the filter"
        shape = integer_list("filter_sizes", filter_sizes, spatial_rank + 2, 0, reason)
        conv = checked(
            Names(filter="filter_sizes"), input.shape, shape, out_backprop.shape, **attrs
        )
        return passes.reshaped_filter(passes.filter_gradient(conv, input, out_backprop), shape)

    def op(suffix: str, formula: OpFunction, doc: str, *static_inputs: str) -> OpFunction:
        formula.__doc__ = doc
        define = builtin_op(op_type + suffix, static_inputs=static_inputs, multilinear=True)
        return define(taking(attributes)(formula))

    of_input = f"The gradient of {op_type}'s input, whose concrete shape is `input_sizes`."
    of_input += " Without groups, that may be just its (height, width)." * (attributes is _Planar)
    of_filter = f"The gradient of {op_type}'s filter, whose concrete shape is `filter_sizes`."
    trio = (
        op("", convolve, doc),
        op(f"BackpropInput{version}", backprop_input, of_input, "input_sizes"),
        op(f"BackpropFilter{version}", backprop_filter, of_filter, "filter_sizes"),
    )
    _register_gradients(*trio)
    return trio


def _register_gradients(
    convolve: OpFunction, backprop_input: OpFunction, backprop_filter: OpFunction
) -> None:
    """The three are the partial derivatives of one trilinear form, sum(convolve(x, w) * dy)."""

    @gradient_of(convolve.__name__)
    def convolution_gradient(op: Operation, dy: jax.Array) -> Sequence[jax.Array]:
        x, w = map(conjugate, op.inputs)
        return in_order(
            backprop_input(x.shape, w, dy, **op.attrs),
            backprop_filter(x, w.shape, dy, **op.attrs),
            has_channels_last=op.attrs["data_format"] == "NHWC",
        )

    @gradient_of(backprop_input.__name__)
    def backprop_input_gradient(op: Operation, x: jax.Array) -> tuple[Any, ...]:
        w, dy = map(conjugate, op.inputs[1:])
        return None, backprop_filter(x, w.shape, dy, **op.attrs), convolve(x, w, **op.attrs)

    @gradient_of(backprop_filter.__name__)
    def backprop_filter_gradient(op: Operation, w: jax.Array) -> tuple[Any, ...]:
        x, dy = map(conjugate, op.inputs[::2])
        return backprop_input(x.shape, w, dy, **op.attrs), None, convolve(x, w, **op.attrs)


class _Planar(NamedTuple):
    strides: Sequence[int]
    padding: str
    use_cudnn_on_gpu: bool = True
    explicit_paddings: Sequence[int] = ()
    data_format: str = "NHWC"
    dilations: Sequence[int] = (1, 1, 1, 1)


class _Volumetric(NamedTuple):
    strides: Sequence[int]
    padding: str
    data_format: str = "NDHWC"
    dilations: Sequence[int] = (1, 1, 1, 1, 1)


class _Depthwise(NamedTuple):
    strides: Sequence[int]
    padding: str
    explicit_paddings: Sequence[int] = ()
    data_format: str = "NHWC"
    dilations: Sequence[int] = (1, 1, 1, 1)


conv2d_op, conv2d_backprop_input_op, conv2d_backprop_filter_op = _define(
    "Conv2D",
    _Planar,
    """Cross-correlates images with a filter of shape (height, width, inputs, outputs).

    If `input` has n times the filter's input channels, the convolution has n groups. `strides` and
    `dilations` have an entry per axis of `data_format`. `padding` is "SAME", "VALID" or "EXPLICIT",
    for which `explicit_paddings` lists the zeros before and after each axis. `use_cudnn_on_gpu` has
    no effect: XLA chooses the kernel.
    """,
)
conv3d_op, conv3d_backprop_input_op, conv3d_backprop_filter_op = _define(
    "Conv3D",
    _Volumetric,
    """Cross-correlates volumes with a filter of shape (depth, height, width, inputs, outputs).

    Groups, strides and dilations are as in Conv2D. `padding` is "SAME" or "VALID".
    """,
)
depthwise_op, depthwise_backprop_input_op, depthwise_backprop_filter_op = _define(
    "DepthwiseConv2dNative",
    _Depthwise,
    """Filters each channel on its own, with a filter of shape (height, width, channels, copies).

    Output channel `c * copies + m` is input channel c, cross-correlated with `filter[:, :, c, m]`.
    The attributes are as in Conv2D.
    """,
)
