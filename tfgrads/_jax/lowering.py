"""What a primitive may ask about the program that is being lowered, and what it may put there."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import numpy as np
from jax.extend.mlir import ir
from jax.extend.mlir.dialects import stablehlo
from jax.interpreters import mlir


class Lowering(NamedTuple):
    """One call of a primitive, on the `values` of StableHLO."""

    context: Any
    values: Sequence[Any]

    @property
    def input_types(self) -> Sequence[Any]:
        return self.context.avals_in

    @property
    def is_export(self) -> bool:
        return self.context.module_context.lowering_parameters.for_export

    @property
    def devices(self) -> int | None:
        """Within a `shard_map` that leaves no axis to the compiler, a program is on one device."""
        axes = self.context.module_context.axis_context
        if hasattr(axes, "manual_axes"):
            return math.prod(n for a, n in axes.mesh.shape.items() if a not in axes.manual_axes)
        return getattr(axes, "num_devices", None)

    def of(self, function: Callable[..., Sequence[jax.Array]]) -> Any:
        return mlir.lower_fun(function, multiple_results=True)(self.context, *self.values)

    def of_untyped(self, function: Callable[..., Sequence[jax.Array]]) -> Any:
        """`of`, but spared the rules of explicit sharding and of `shard_map`'s varying axes."""
        inputs, results = self.input_types, self.context.avals_out
        if meshes := [x.sharding.mesh for x in inputs if x.sharding.mesh.explicit_axes]:
            shardings = [jax.NamedSharding(meshes[0], y.sharding.spec) for y in results]
            axes = meshes[0].explicit_axes
            function = jax.sharding.auto_axes(function, axes=axes, out_sharding=shardings)
        unvarying = [jax.core.ShapedArray(x.shape, x.dtype, sharding=x.sharding) for x in inputs]
        return Lowering(self.context.replace(avals_in=unvarying), self.values).of(function)

    def in_x64_mode(self, function: Callable[..., Sequence[jax.Array]]) -> Any:
        """An export's symbolic sizes widen too, so no function that takes them can be shared."""
        context = self.context
        if context.dim_var_values:
            wide = tensor_type((), np.dtype(np.int64))
            sizes = tuple(stablehlo.convert(wide, size) for size in context.dim_var_values)
            module = context.module_context.replace(
                lowering_cache={}, cached_primitive_lowerings={}
            )
            context = context.replace(dim_var_values=sizes, module_context=module)
        with jax.enable_x64():
            return Lowering(context, self.values).of(function)

    def select_and_scatter(self, window: Any) -> Any:
        """XLA's op for maxima, given (sizes, strides, pads). It sums in the dtype of the result."""
        (sizes, strides, pads), [sums] = window, self.context.avals_out
        op = stablehlo.SelectAndScatterOp(
            tensor_type(self.values[0].type.shape, sums.dtype),
            *self.values,
            window_dimensions=ir.DenseI64ArrayAttr.get(sizes),
            window_strides=ir.DenseI64ArrayAttr.get(strides),
            padding=ir.DenseIntElementsAttr.get(np.array(pads, np.int64).data),
        )
        self._fill(op.select, jax.lax.ge, self.input_types[0].dtype, np.bool_)
        self._fill(op.scatter, jax.lax.add, sums.dtype, sums.dtype)
        return op.results

    def _fill(self, region: Any, function: Any, dtype: Any, result_dtype: Any) -> None:
        scalar, result = (jax.core.ShapedArray((), t) for t in (dtype, result_dtype))
        block = region.blocks.append(*[tensor_type((), dtype)] * 2)
        with ir.InsertionPoint(block):
            inner = self.context.replace(primitive=None, avals_in=[scalar] * 2, avals_out=[result])
            stablehlo.return_(mlir.lower_fun(function, False)(inner, *block.arguments))


def tensor_type(shape: Any, dtype: np.dtype) -> Any:
    return ir.RankedTensorType.get(shape, mlir.dtype_to_ir_type(dtype))
