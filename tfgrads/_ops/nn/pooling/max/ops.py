"""MaxPool in its 2-D, V2 and 3-D forms, each with its Grad and GradGrad op."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax

from tfgrads._core import Operation, WithSaved, builtin_op, gradient_of, saved_by, taking
from tfgrads._core.arguments import checks
from tfgrads._ops._common.windows import Windows
from tfgrads._ops.nn.pooling.geometry import Padded, Planar, Volumetric, check_pooled, pool_windows
from tfgrads._ops.nn.pooling.max import winners

Sizes = tuple[int, ...]


def _windows(argument: str, x: jax.Array, spatial_rank: int, **attrs: Any) -> Windows:
    checks.real(argument, x)
    checks.rank(argument, x, spatial_rank + 2)
    return pool_windows(x.shape, spatial_rank, **attrs)


def _windows_of(op: Operation) -> Windows:
    attrs = dict(op.attrs)
    if "ksize" not in attrs:  # The V2 ops take these as inputs.
        attrs["ksize"], attrs["strides"] = (tuple(sizes.tolist()) for sizes in op.inputs[-2:])
    return pool_windows(op.inputs[0].shape, op.inputs[0].ndim - 2, **attrs)


def _only(op: Operation, position: int, grad: jax.Array) -> list[jax.Array | None]:
    return [grad if i == position else None for i in range(len(op.inputs))]


def _pool(x: jax.Array, spatial_rank: int, **attrs: Any) -> WithSaved:
    maxima, offsets = winners.find_winners(x, _windows("input", x, spatial_rank, **attrs))
    return WithSaved(maxima, [offsets])


@gradient_of("MaxPool", "MaxPoolV2", "MaxPool3D")
def _pool_gradient(op: Operation, grad: jax.Array) -> list[jax.Array | None]:
    [offsets] = saved_by(op)
    return _only(op, 0, winners.max_pool_gradient(grad, offsets, op.inputs[0], _windows_of(op)))


def _find_again(
    x: jax.Array, y: jax.Array, spatial_rank: int, **attrs: Any
) -> tuple[jax.Array, Windows]:
    windows = _windows("orig_input", x, spatial_rank, **attrs)
    checks.same_dtype(orig_input=x, orig_output=y)
    check_pooled("orig_output", y, windows, x.shape)
    return winners.find_winners(x, windows)[1], windows


def _grad(
    x: jax.Array, y: jax.Array, grad: jax.Array, spatial_rank: int, **attrs: Any
) -> WithSaved:
    offsets, windows = _find_again(x, y, spatial_rank, **attrs)
    checks.shape("grad", grad, y.shape, "like orig_output")
    return WithSaved(winners.route(grad, offsets, windows, x), [offsets])


@gradient_of("MaxPoolGrad", "MaxPoolGradV2", "MaxPool3DGrad")
def _grad_gradient(op: Operation, grad: jax.Array) -> list[jax.Array | None]:
    return _only(op, 2, winners.at_winners(grad, *saved_by(op), windows=_windows_of(op)))


def _grad_grad(
    x: jax.Array, y: jax.Array, grad: jax.Array, spatial_rank: int, **attrs: Any
) -> WithSaved:
    checks.same_dtype(orig_input=x, grad=grad)
    offsets, windows = _find_again(x, y, spatial_rank, **attrs)
    checks.shape("grad", grad, x.shape, "like orig_input")
    return WithSaved(winners.pick(grad, offsets, windows), [offsets])


@gradient_of("MaxPoolGradGrad", "MaxPoolGradGradV2", "MaxPool3DGradGrad")
def _grad_grad_gradient(op: Operation, grad: jax.Array) -> list[jax.Array | None]:
    return _only(op, 2, winners.to_winners(grad, *saved_by(op), windows=_windows_of(op)))


@builtin_op("MaxPool")
@taking(Padded)
def max_pool_op(input: jax.Array, **attrs: Any) -> WithSaved:
    """The maximum of each window of a batch of images. NaN counts as the largest value.

    `ksize` and `strides` have one entry per axis, and may pool across the channels. `padding` is
    "SAME", "VALID" or "EXPLICIT", for which `explicit_paddings` has two entries per axis. The
    gradient goes to a window's first maximum in row-major order, and never to padding.
    """
    return _pool(input, 2, **attrs)


@builtin_op("MaxPoolGrad", linear_in=["grad"])
@taking(Padded)
def max_pool_grad(
    orig_input: jax.Array, orig_output: jax.Array, grad: jax.Array, **attrs: Any
) -> WithSaved:
    """The gradient of MaxPool: adds each entry of `grad` to the winner of its window.

    The winners are found in `orig_input`; only the shape of `orig_output` matters.
    """
    checks.same_dtype(orig_input=orig_input, grad=grad)
    return _grad(orig_input, orig_output, grad, 2, **attrs)


@builtin_op("MaxPoolGradGrad", linear_in=["grad"])
@taking(Planar)
def max_pool_grad_grad(
    orig_input: jax.Array, orig_output: jax.Array, grad: jax.Array, **attrs: Any
) -> WithSaved:
    """The transpose of MaxPoolGrad: reads `grad` at the winner of each window of `orig_input`."""
    return _grad_grad(orig_input, orig_output, grad, 2, **attrs)


class _Rest(NamedTuple):
    padding: str
    data_format: str = "NHWC"


@builtin_op("MaxPoolV2", static_inputs=["ksize", "strides"])
@taking(_Rest)
def max_pool_v2_op(input: jax.Array, ksize: Sizes, strides: Sizes, **attrs: Any) -> WithSaved:
    """MaxPool with `ksize` and `strides` as inputs, which must be concrete."""
    return _pool(input, 2, ksize=ksize, strides=strides, **attrs)


@builtin_op("MaxPoolGradV2", static_inputs=["ksize", "strides"], linear_in=["grad"])
@taking(_Rest)
def max_pool_grad_v2(
    orig_input: jax.Array,
    orig_output: jax.Array,
    grad: jax.Array,
    ksize: Sizes,
    strides: Sizes,
    **attrs: Any,
) -> WithSaved:
    """MaxPoolGrad with `ksize` and `strides` as inputs, which must be concrete."""
    checks.same_dtype(orig_input=orig_input, grad=grad)
    return _grad(orig_input, orig_output, grad, 2, ksize=ksize, strides=strides, **attrs)


@builtin_op("MaxPoolGradGradV2", static_inputs=["ksize", "strides"], linear_in=["grad"])
@taking(_Rest)
def max_pool_grad_grad_v2(
    orig_input: jax.Array,
    orig_output: jax.Array,
    grad: jax.Array,
    ksize: Sizes,
    strides: Sizes,
    **attrs: Any,
) -> WithSaved:
    """MaxPoolGradGrad with `ksize` and `strides` as inputs, which must be concrete."""
    return _grad_grad(orig_input, orig_output, grad, 2, ksize=ksize, strides=strides, **attrs)


@builtin_op("MaxPool3D")
@taking(Volumetric)
def max_pool_3d_op(input: jax.Array, **attrs: Any) -> WithSaved:
    """MaxPool over volumes. At a tie, the first maximum takes the whole gradient."""
    return _pool(input, 3, **attrs)


@builtin_op("MaxPool3DGrad", linear_in=["grad"])
@taking(Volumetric)
def max_pool_3d_grad(
    orig_input: jax.Array, orig_output: jax.Array, grad: jax.Array, **attrs: Any
) -> WithSaved:
    """MaxPoolGrad over volumes. `grad`, and so the result, may have a dtype of its own."""
    checks.real("grad", grad)
    return _grad(orig_input, orig_output, grad, 3, **attrs)


@builtin_op("MaxPool3DGradGrad", linear_in=["grad"])
@taking(Volumetric)
def max_pool_3d_grad_grad(
    orig_input: jax.Array, orig_output: jax.Array, grad: jax.Array, **attrs: Any
) -> WithSaved:
    """The transpose of MaxPool3DGrad: reads `grad` at the winner of each window."""
    return _grad_grad(orig_input, orig_output, grad, 3, **attrs)
