"""MaxPoolWithArgmax, and the Grad ops that follow its flat indices."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from tfgrads._core import Operation, WithSaved, builtin_op, gradient_of, saved_by, taking
from tfgrads._core.arguments import checks, freeze
from tfgrads._ops._common.dtypes import jax_dtype
from tfgrads._ops._common.shapes import along
from tfgrads._ops._common.sharding import regrouped
from tfgrads._ops._common.windows import Layout, Windows
from tfgrads._ops.nn.pooling import taps
from tfgrads._ops.nn.pooling.geometry import check_pooled
from tfgrads._ops.nn.pooling.max import winners

Sizes = tuple[int, ...]
_NHWC = Layout(2)


def _windows(
    x: jax.Array, ksize: Sizes, strides: Sizes, padding: str, include_batch_in_index: bool
) -> Windows:
    checks.real("input", x)
    checks.rank("input", x, 4)
    checks.flags(include_batch_in_index=include_batch_in_index)
    sizes = _NHWC.spatial_attribute("ksize", ksize)
    return Windows.of(_NHWC, x.shape, sizes, strides=strides, padding=padding)


def _image_starts(x: jax.Array, dtype: Any, include_batch_in_index: bool) -> Any:
    """The flat index of the first element of each image."""
    indexed = math.prod(x.shape[0 if include_batch_in_index else 1 :])
    if isinstance(indexed, int) and indexed - 1 > np.iinfo(dtype).max:
        raise checks.BadValue(
            f"argmax needs int64, and so JAX's x64 mode, for an input {x.shape}, got {dtype}."
        )
    if not include_batch_in_index:
        return 0
    return along(jnp.arange(x.shape[0], dtype=dtype) * math.prod(x.shape[1:]), 0, 4)


@builtin_op("MaxPoolWithArgmax", outputs=["output", "argmax"])
def max_pool_with_argmax_op(
    input: jax.Array,
    *,
    ksize: Sizes,
    strides: Sizes,
    padding: str,
    Targmax: Any = np.int64,
    include_batch_in_index: bool = False,
) -> WithSaved:
    """MaxPool of NHWC images, and where each maximum lies.

    The index of `input[b, y, x, c]` is `(y * width + x) * channels + c`, plus the size of `b`
    images with `include_batch_in_index`. `Targmax` is int32, or int64 as far as JAX allows it.
    """
    windows = _windows(input, ksize, strides, padding, include_batch_in_index)
    dtype = jax_dtype("Targmax", Targmax, "int32", "int64")
    starts = _image_starts(input, dtype, include_batch_in_index)
    maxima, offsets = winners.find_winners(input, windows)
    row, column = taps.coordinates_of(offsets.astype(dtype), windows, 4)
    channel = along(jnp.arange(input.shape[3], dtype=dtype), 3, 4)
    argmax = starts + taps.ravel((row, column, channel), input.shape[1:])
    return WithSaved((maxima, argmax), [offsets])


@gradient_of("MaxPoolWithArgmax")
def _with_argmax_gradient(op: Operation, grad: jax.Array, _: None) -> jax.Array:
    attrs = {name: value for name, value in op.attrs.items() if name != "Targmax"}
    x, [offsets] = op.inputs[0], saved_by(op)
    return winners.max_pool_gradient(grad, offsets, x, _windows(x, **attrs))


class _GradAttributes(NamedTuple):
    ksize: Sizes
    strides: Sizes
    padding: str
    include_batch_in_index: bool = False


def _check_concrete_argmax(arguments: dict[str, Any]) -> None:
    argmax = checks.concrete(arguments["argmax"])
    if argmax is None or argmax.dtype.kind not in "iu" or argmax.ndim != 4:
        return
    shape = np.shape(arguments["input"])
    if len(shape) != 4 or not isinstance(size := math.prod(shape[1:]), int):
        return
    if not freeze("include_batch_in_index", arguments["include_batch_in_index"]):
        return checks.indices_in_range("argmax", argmax, size)
    starts = np.arange(len(argmax)).reshape(-1, 1, 1, 1) * size
    for where in np.argwhere((argmax < starts) | (argmax >= starts + size))[:1].tolist():
        raise checks.BadValue(
            f"argmax must point into its own image, [{where[0] * size}, {(where[0] + 1) * size}), "
            f"got {argmax[tuple(where)]} at position {where}."
        )


def _positions(x: jax.Array, grad: jax.Array, argmax: jax.Array, **attrs: Any) -> jax.Array:
    """Checks a Grad op's arguments. Returns a row of indices per image, with -1 for a bad one."""
    windows = _windows(x, **attrs)
    checks.same_dtype(input=x, grad=grad)
    checks.integer("argmax", argmax)
    check_pooled("argmax", argmax, windows, x.shape)
    argmax = argmax.astype(jnp.int32 if argmax.dtype.itemsize <= 4 else jnp.int64)
    positions = argmax - _image_starts(x, argmax.dtype, attrs["include_batch_in_index"])
    inside = (positions >= 0) & (positions < math.prod(x.shape[1:]))
    return _rows(jnp.where(inside, positions, -1))


def _rows(x: jax.Array) -> jax.Array:
    return regrouped(x, 1, 4, [math.prod(x.shape[1:])])


def _nan_where(bad: jax.Array, x: jax.Array) -> jax.Array:
    return jnp.where(bad, jnp.nan, x) if jnp.issubdtype(x.dtype, jnp.floating) else x


@builtin_op(
    "MaxPoolGradWithArgmax",
    own_dtype=["argmax"],
    prepare=_check_concrete_argmax,
    linear_in=["grad"],
)
@taking(_GradAttributes)
def max_pool_grad_with_argmax(
    input: jax.Array, grad: jax.Array, argmax: jax.Array, **attrs: Any
) -> jax.Array:
    """Adds each entry of `grad` at its index in `argmax`, in an array shaped like `input`.

    An index may point anywhere in its own image. Any other is an error if it is concrete. If it is
    traced, it makes that image NaN, or is ignored for zeros and integers.
    """
    positions = _positions(input, grad, argmax, **attrs)
    checks.shape("grad", grad, argmax.shape, "like argmax")
    total = winners.add_along_axis(_rows(grad), positions, 1, math.prod(input.shape[1:]))
    total = _nan_where(jnp.any((positions < 0) & (_rows(grad) != 0), 1, keepdims=True), total)
    return regrouped(total, 1, 2, input.shape[1:])


@gradient_of("MaxPoolGradWithArgmax")
def _grad_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array, None]:
    # `grad` stands in for the input, whose shape alone matters, so that the input is not kept.
    return None, max_pool_grad_grad_with_argmax(grad, grad, op.inputs[2], **op.attrs), None


@builtin_op(
    "MaxPoolGradGradWithArgmax",
    own_dtype=["argmax"],
    prepare=_check_concrete_argmax,
    linear_in=["grad"],
)
@taking(_GradAttributes)
def max_pool_grad_grad_with_argmax(
    input: jax.Array, grad: jax.Array, argmax: jax.Array, **attrs: Any
) -> jax.Array:
    """The transpose of MaxPoolGradWithArgmax: reads `grad`, shaped like `input`, at `argmax`.

    An index outside its own image is an error if it is concrete. If it is traced, it reads NaN, or
    0 for integers.
    """
    positions = _positions(input, grad, argmax, **attrs)
    checks.shape("grad", grad, input.shape, "like input")
    if 0 in argmax.shape:
        return jnp.zeros_like(argmax, grad.dtype)
    picked = winners.read_along_axis(_rows(grad), positions, 1)
    return regrouped(_nan_where(positions < 0, picked), 1, 2, argmax.shape[1:])


@gradient_of("MaxPoolGradGradWithArgmax")
def _grad_grad_gradient(op: Operation, grad: jax.Array) -> tuple[None, jax.Array, None]:
    x, _, argmax = op.inputs
    return None, max_pool_grad_with_argmax(jnp.zeros_like(x), grad, argmax, **op.attrs), None
