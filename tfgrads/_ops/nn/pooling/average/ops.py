"""AvgPool and AvgPool3D. Each is linear, so it and its Grad op are each other's gradient."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

import jax

from tfgrads._core import Operation, builtin_op, gradient_of, taking
from tfgrads._core.arguments import checks
from tfgrads._forms import Form
from tfgrads._ops._common.shapes import integer_list
from tfgrads._ops._common.windows import Windows
from tfgrads._ops.nn.pooling import kernels, taps, volumes
from tfgrads._ops.nn.pooling.average.forms import average, share_out
from tfgrads._ops.nn.pooling.geometry import Planar, Volumetric, check_pooled, pool_windows

Sizes = tuple[int, ...]


def _in_two_steps(run: Callable[..., Any], windows: Windows, like: jax.Array) -> list[Form]:
    forms = volumes.forms(run, windows, like)
    # XLA sums windows that do not overlap in one quick pass.
    return forms if forms and taps.overlap(windows) > 1 else []


def _averaged(windows: Windows, x: jax.Array) -> jax.Array:
    def of_volume(within: Windows, across: Windows, x: jax.Array) -> jax.Array:
        means = volumes.in_planes(partial(_averaged, within), x)
        return volumes.across_planes(partial(_averaged, across), means)

    forms = _in_two_steps(of_volume, windows, x)
    return kernels.pooled("average_pool", lambda x: average(x, windows), windows, x, forms=forms)


def _shared(windows: Windows, grad: jax.Array) -> jax.Array:
    def of_volume(within: Windows, across: Windows, grad: jax.Array) -> jax.Array:
        shares = volumes.across_planes(partial(_shared, across), grad)
        return volumes.in_planes(partial(_shared, within), shares)

    forms, definition = _in_two_steps(of_volume, windows, grad), partial(share_out, windows=windows)
    return kernels.pooled("average_pool_backward", definition, windows, grad, forms=forms)


def _pool(argument: str, x: jax.Array, spatial_rank: int, **attrs: Any) -> jax.Array:
    checks.inexact(argument, x)
    checks.rank(argument, x, spatial_rank + 2)
    return _averaged(pool_windows(x.shape, spatial_rank, **attrs), x)


def _grad(shape: Sizes, grad: jax.Array, spatial_rank: int, **attrs: Any) -> jax.Array:
    checks.inexact("grad", grad)
    integer_list("orig_input_shape", shape, spatial_rank + 2, 0, "one per axis of the input")
    windows = pool_windows(shape, spatial_rank, **attrs)
    check_pooled("grad", grad, windows, shape)
    return _shared(windows, grad)


@builtin_op("AvgPool", linear_in=["value"])
@taking(Planar)
def avg_pool_op(value: jax.Array, **attrs: Any) -> jax.Array:
    """The mean of each window of a batch of images. Padding does not count towards it.

    `ksize` and `strides` have one entry per axis, and `padding` is "SAME" or "VALID".
    """
    return _pool("value", value, 2, **attrs)


@gradient_of("AvgPool")
def _avg_pool_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return avg_pool_grad(op.inputs[0].shape, grad, **op.attrs)


@builtin_op("AvgPoolGrad", static_inputs=["orig_input_shape"], linear_in=["grad"])
@taking(Planar)
def avg_pool_grad(orig_input_shape: Sizes, grad: jax.Array, **attrs: Any) -> jax.Array:
    """The gradient of AvgPool: shares each entry of `grad` equally among its window's elements."""
    return _grad(orig_input_shape, grad, 2, **attrs)


@gradient_of("AvgPoolGrad")
def _avg_pool_grad_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array]:
    return None, avg_pool_op(grad, **op.attrs)


@builtin_op("AvgPool3D", linear_in=["input"])
@taking(Volumetric)
def avg_pool_3d_op(input: jax.Array, **attrs: Any) -> jax.Array:
    """The mean of each window of a batch of volumes. Padding does not count towards it."""
    return _pool("input", input, 3, **attrs)


@gradient_of("AvgPool3D")
def _avg_pool_3d_gradient(op: Operation, grad: jax.Array) -> jax.Array:
    return avg_pool_3d_grad(op.inputs[0].shape, grad, **op.attrs)


@builtin_op("AvgPool3DGrad", static_inputs=["orig_input_shape"], linear_in=["grad"])
@taking(Volumetric)
def avg_pool_3d_grad(orig_input_shape: Sizes, grad: jax.Array, **attrs: Any) -> jax.Array:
    """The gradient of AvgPool3D: shares each entry of `grad` equally within its window."""
    return _grad(orig_input_shape, grad, 3, **attrs)


@gradient_of("AvgPool3DGrad")
def _avg_pool_3d_grad_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array]:
    return None, avg_pool_3d_op(grad, **op.attrs)
