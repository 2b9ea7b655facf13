"""XLA's select-and-scatter with float32 sums of half precision, for which JAX has no function."""

from collections.abc import Callable, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.extend.core import Primitive
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import batching, mlir


def add_at_maxima(
    source: jax.Array,
    operand: jax.Array,
    sizes: tuple[int, ...],
    strides: tuple[int, ...],
    pads: tuple[tuple[int, int], ...],
) -> jax.Array:
    """Zeros like `operand`, with each entry of `source` added at the first maximum of its window.

    A window with a NaN has no set winner, and XLA cannot partition any rule that would give it one.
    This has no derivative: use it in forms.
    """
    zero = np.zeros((), source.dtype)
    sums = _primitive.bind(operand, source, zero, window=(sizes, strides, pads))
    return sums.astype(source.dtype)


def _batch(args: Sequence[Any], dims: Sequence[Any], *, window: Any) -> Any:
    size = next(x.shape[dim] for x, dim in zip(args, dims) if dim is not None)
    arrays = [batching.bdim_at_front(x, dim, size) for x, dim in zip(args[:2], dims)]
    window = tuple((first, *rest) for first, rest in zip((1, 1, (0, 0)), window))
    return _primitive.bind(*arrays, args[2], window=window), 0


def _lower(ctx: Any, *args: Any, window: Any) -> Any:
    def fill(region: Any, function: Callable[..., Any], dtype: Any, result_dtype: Any) -> None:
        scalar, result = (jax.core.ShapedArray((), t) for t in (dtype, result_dtype))
        block = region.blocks.append(*[tensor(scalar)] * 2)
        with ir.InsertionPoint(block):
            inner = ctx.replace(primitive=None, avals_in=[scalar] * 2, avals_out=[result])
            stablehlo.return_(mlir.lower_fun(function, False)(inner, *block.arguments))

    def tensor(x: Any) -> Any:
        return ir.RankedTensorType.get(x.shape, mlir.dtype_to_ir_type(x.dtype))

    (sizes, strides, pads), [sums] = window, ctx.avals_out
    element = mlir.dtype_to_ir_type(sums.dtype)
    op = stablehlo.SelectAndScatterOp(
        ir.RankedTensorType.get(args[0].type.shape, element),
        *args,
        window_dimensions=ir.DenseI64ArrayAttr.get(sizes),
        window_strides=ir.DenseI64ArrayAttr.get(strides),
        padding=ir.DenseIntElementsAttr.get(np.array(pads, np.int64).data),
    )
    fill(op.select, jax.lax.ge, ctx.avals_in[0].dtype, np.bool_)
    fill(op.scatter, jax.lax.add, sums.dtype, sums.dtype)
    return op.results


def _padded_first(*arrays: jax.Array, window: Any) -> jax.Array:
    """Off a TPU, XLA breaks ties in another order if the op itself pads."""
    sizes, strides, pads = window
    operand, source, zero = (x.astype(jnp.promote_types(x.dtype, np.float32)) for x in arrays)
    padded = jnp.pad(operand, pads, constant_values=-np.inf)
    sums = _primitive.bind(padded, source, zero, window=(sizes, strides, ((0, 0),) * len(pads)))
    for axis, ((low, _), size) in enumerate(zip(pads, operand.shape)):
        before, sums = (
            jax.lax.slice_in_dim(sums, *ends, axis=axis) for ends in [(0, low), (low, low + size)]
        )
        if low:  # The padding wins only a window of -inf, whose first element should.
            is_first = jax.lax.broadcasted_iota(np.int32, sums.shape, axis) == 0
            sums += jnp.where(is_first, before.sum(axis, keepdims=True), 0)
    return sums


def _lower_off_tpu(ctx: Any, *args: Any, window: Any) -> Any:
    lower = mlir.lower_fun(_padded_first, multiple_results=False) if np.any(window[2]) else _lower
    return lower(ctx, *args, window=window)


_primitive = Primitive("tfgrads_select_and_scatter")
_primitive.def_abstract_eval(
    lambda x, *_, **__: x.update(dtype=jnp.promote_types(x.dtype, np.float32))
)
batching.primitive_batchers[_primitive] = _batch
mlir.register_lowering(_primitive, _lower_off_tpu)
mlir.register_lowering(_primitive, _lower, platform="tpu")
