"""The 2-D, 3-D and depthwise convolution ops. In each trio, every op is the others' gradient."""

import dataclasses
from collections.abc import Sequence
from typing import Any

import jax

from tfgrads._core import checks
from tfgrads._core.op import OpFunction, builtin_op
from tfgrads._core.operation import Operation, conjugate
from tfgrads._core.registry import gradient_of
from tfgrads._ops._common.shapes import integer_list
from tfgrads._ops._common.windows import Layout
from tfgrads._ops.nn.convolution import passes
from tfgrads._ops.nn.convolution.shapes import Convolution, Names, Shape, input_shape_from
from tfgrads._ops.nn.convolution.updates import in_order


@dataclasses.dataclass(frozen=True)
class _Attributes:
    """An op's attributes, and the three ops that they can describe."""

    spatial_rank: int
    strides: Sequence[int]
    padding: str
    explicit_paddings: Sequence[int] | None
    data_format: str
    dilations: Sequence[int]
    depthwise: bool = False

    def forward(self, input: jax.Array, filter: jax.Array) -> jax.Array:
        checks.numeric("input", input)
        checks.same_dtype(input=input, filter=filter)
        conv = self._checked(Names(), input.shape, filter.shape)
        return passes.forward(conv, input, passes.reshaped_filter(filter, conv.filter_shape))

    def backprop_input(self, input_sizes: Any, filter: jax.Array, grad: jax.Array) -> jax.Array:
        checks.numeric("filter", filter)
        checks.same_dtype(filter=filter, out_backprop=grad)
        input_shape = input_shape_from("input_sizes", input_sizes, self.layout)
        conv = self._checked(Names(input="input_sizes"), input_shape, filter.shape, grad.shape)
        return passes.input_gradient(conv, passes.reshaped_filter(filter, conv.filter_shape), grad)

    def backprop_filter(self, input: jax.Array, filter_sizes: Any, grad: jax.Array) -> jax.Array:
        checks.numeric("input", input)
        checks.same_dtype(input=input, out_backprop=grad)
        integer_list(
            "filter_sizes", filter_sizes, self.layout.rank, 0, "one per axis of the filter"
        )
        conv = self._checked(Names(filter="filter_sizes"), input.shape, filter_sizes, grad.shape)
        return passes.reshaped_filter(passes.filter_gradient(conv, input, grad), filter_sizes)

    @property
    def layout(self) -> Layout:
        return Layout.of_op(self.data_format, self.spatial_rank)

    def _checked(self, names: Names, *shapes: Shape) -> Convolution:
        return Convolution.of(
            self.layout,
            names,
            *shapes,
            depthwise=self.depthwise,
            strides=self.strides,
            padding=self.padding,
            explicit_paddings=self.explicit_paddings,
            dilations=self.dilations,
        )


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


@builtin_op("Conv2D", multilinear=True)
def conv2d_op(
    input: jax.Array,
    filter: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    use_cudnn_on_gpu: bool = True,
    explicit_paddings: Sequence[int] = (),
    data_format: str = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> jax.Array:
    """Cross-correlates images with a filter of shape (height, width, inputs, outputs).

    If `input` has n times the filter's input channels, the convolution has n groups. `strides` and
    `dilations` have an entry per axis of `data_format`. `padding` is "SAME", "VALID" or "EXPLICIT",
    for which `explicit_paddings` lists the zeros before and after each axis. `use_cudnn_on_gpu` has
    no effect: XLA chooses the kernel.
    """
    attrs = _Attributes(2, strides, padding, explicit_paddings, data_format, dilations)
    return attrs.forward(input, filter)


@builtin_op("Conv2DBackpropInput", static_inputs=["input_sizes"], multilinear=True)
def conv2d_backprop_input_op(
    input_sizes: Sequence[int],
    filter: jax.Array,
    out_backprop: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    use_cudnn_on_gpu: bool = True,
    explicit_paddings: Sequence[int] = (),
    data_format: str = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> jax.Array:
    """The gradient of Conv2D's input, also known as a transposed convolution.

    `input_sizes` is the input's shape or, without groups, just its (height, width). It must be
    concrete, and Conv2D must turn it into the shape of `out_backprop`.
    """
    attrs = _Attributes(2, strides, padding, explicit_paddings, data_format, dilations)
    if isinstance(input_sizes, tuple) and len(input_sizes) == 2:
        checks.rank("filter", filter, 4)
        checks.rank("out_backprop", out_backprop, 4)
        input_sizes = attrs.layout.join(out_backprop.shape[0], input_sizes, filter.shape[2])
    return attrs.backprop_input(input_sizes, filter, out_backprop)


@builtin_op("Conv2DBackpropFilter", static_inputs=["filter_sizes"], multilinear=True)
def conv2d_backprop_filter_op(
    input: jax.Array,
    filter_sizes: Sequence[int],
    out_backprop: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    use_cudnn_on_gpu: bool = True,
    explicit_paddings: Sequence[int] = (),
    data_format: str = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> jax.Array:
    """The gradient of Conv2D's filter, whose concrete shape is `filter_sizes`."""
    attrs = _Attributes(2, strides, padding, explicit_paddings, data_format, dilations)
    return attrs.backprop_filter(input, filter_sizes, out_backprop)


@builtin_op("Conv3D", multilinear=True)
def conv3d_op(
    input: jax.Array,
    filter: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    data_format: str = "NDHWC",
    dilations: Sequence[int] = (1, 1, 1, 1, 1),
) -> jax.Array:
    """Cross-correlates volumes with a filter of shape (depth, height, width, inputs, outputs).

    Groups, strides and dilations are as in Conv2D. `padding` is "SAME" or "VALID".
    """
    attrs = _Attributes(3, strides, padding, None, data_format, dilations)
    return attrs.forward(input, filter)


@builtin_op("Conv3DBackpropInputV2", static_inputs=["input_sizes"], multilinear=True)
def conv3d_backprop_input_op(
    input_sizes: Sequence[int],
    filter: jax.Array,
    out_backprop: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    data_format: str = "NDHWC",
    dilations: Sequence[int] = (1, 1, 1, 1, 1),
) -> jax.Array:
    """The gradient of Conv3D's input, whose concrete shape is `input_sizes`."""
    attrs = _Attributes(3, strides, padding, None, data_format, dilations)
    return attrs.backprop_input(input_sizes, filter, out_backprop)


@builtin_op("Conv3DBackpropFilterV2", static_inputs=["filter_sizes"], multilinear=True)
def conv3d_backprop_filter_op(
    input: jax.Array,
    filter_sizes: Sequence[int],
    out_backprop: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    data_format: str = "NDHWC",
    dilations: Sequence[int] = (1, 1, 1, 1, 1),
) -> jax.Array:
    """The gradient of Conv3D's filter, whose concrete shape is `filter_sizes`."""
    attrs = _Attributes(3, strides, padding, None, data_format, dilations)
    return attrs.backprop_filter(input, filter_sizes, out_backprop)


@builtin_op("DepthwiseConv2dNative", multilinear=True)
def depthwise_op(
    input: jax.Array,
    filter: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int] = (),
    data_format: str = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> jax.Array:
    """Filters each channel on its own, with a filter of shape (height, width, channels, copies).

    Output channel `c * copies + m` is input channel c, cross-correlated with `filter[:, :, c, m]`.
    The attributes are as in Conv2D.
    """
    attrs = _Attributes(
        2, strides, padding, explicit_paddings, data_format, dilations, depthwise=True
    )
    return attrs.forward(input, filter)


@builtin_op("DepthwiseConv2dNativeBackpropInput", static_inputs=["input_sizes"], multilinear=True)
def depthwise_backprop_input_op(
    input_sizes: Sequence[int],
    filter: jax.Array,
    out_backprop: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int] = (),
    data_format: str = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> jax.Array:
    """The gradient of DepthwiseConv2dNative's input, whose concrete shape is `input_sizes`."""
    attrs = _Attributes(
        2, strides, padding, explicit_paddings, data_format, dilations, depthwise=True
    )
    return attrs.backprop_input(input_sizes, filter, out_backprop)


@builtin_op("DepthwiseConv2dNativeBackpropFilter", static_inputs=["filter_sizes"], multilinear=True)
def depthwise_backprop_filter_op(
    input: jax.Array,
    filter_sizes: Sequence[int],
    out_backprop: jax.Array,
    *,
    strides: Sequence[int],
    padding: str,
    explicit_paddings: Sequence[int] = (),
    data_format: str = "NHWC",
    dilations: Sequence[int] = (1, 1, 1, 1),
) -> jax.Array:
    """The gradient of DepthwiseConv2dNative's filter, whose concrete shape is `filter_sizes`."""
    attrs = _Attributes(
        2, strides, padding, explicit_paddings, data_format, dilations, depthwise=True
    )
    return attrs.backprop_filter(input, filter_sizes, out_backprop)


_register_gradients(conv2d_op, conv2d_backprop_input_op, conv2d_backprop_filter_op)
_register_gradients(conv3d_op, conv3d_backprop_input_op, conv3d_backprop_filter_op)
_register_gradients(depthwise_op, depthwise_backprop_input_op, depthwise_backprop_filter_op)
