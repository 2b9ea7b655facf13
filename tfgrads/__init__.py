"""TensorFlow's gradient ops for JAX."""

import importlib as _importlib

from tfgrads import (
    _catalog,  # noqa: F401
    _moved,  # noqa: F401
    compat,
    debugging,
    image,
    linalg,
    math,
    nn,
    quantization,
    raw_ops,
    rules,
    saliency,
    sparse,
    test,
)
from tfgrads._core.forms import pallas_kernels
from tfgrads._core.op import define_op
from tfgrads._core.operation import Operation
from tfgrads._core.overrides import gradient_override_map
from tfgrads._core.registry import RegisterGradient, get_gradient_function, list_ops, no_gradient
from tfgrads._importer.compare import compare
from tfgrads._importer.from_tf import from_tf
from tfgrads._native.dispatch import native_kernels
from tfgrads._ops._common.containers import IndexedSlices
from tfgrads._ops.array.blocks import (
    batch_to_space,
    required_space_to_batch_paddings,
    space_to_batch,
    space_to_batch as space_to_batch_nd,
)
from tfgrads._ops.array.boolean_mask import boolean_mask
from tfgrads._ops.array.filling import (
    fill,
    one_hot,
    ones,
    ones_like,
    sequence_mask,
    zeros,
    zeros_like,
)
from tfgrads._ops.array.gather import gather
from tfgrads._ops.array.identity import identity, stop_gradient
from tfgrads._ops.array.joining import concat, parallel_stack, split, stack, unstack
from tfgrads._ops.array.padding import pad
from tfgrads._ops.array.patches import extract_volume_patches
from tfgrads._ops.array.ranges import linspace, range
from tfgrads._ops.array.reordering import reverse, reverse_sequence, roll
from tfgrads._ops.array.reshaping import (
    ensure_shape,
    expand_dims,
    identity_n,
    reshape,
    squeeze,
    transpose,
)
from tfgrads._ops.array.scatter import (
    gather_nd,
    scatter_nd,
    tensor_scatter_nd_add,
    tensor_scatter_nd_max,
    tensor_scatter_nd_min,
    tensor_scatter_nd_sub,
    tensor_scatter_nd_update,
)
from tfgrads._ops.array.shapes import broadcast_dynamic_shape, rank, shape, shape_n, size
from tfgrads._ops.array.slicing import slice, strided_slice
from tfgrads._ops.array.stitch import dynamic_stitch
from tfgrads._ops.array.tiling import broadcast_to, meshgrid, repeat, tile
from tfgrads._ops.math.arithmetic import add, multiply, negative, subtract
from tfgrads._ops.math.casts import cast, saturate_cast
from tfgrads._ops.math.clamping import clip_by_value, maximum, minimum
from tfgrads._ops.math.comparisons import (
    equal,
    greater,
    greater_equal,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    not_equal,
)
from tfgrads._ops.math.complex_numbers import abs, complex, sign
from tfgrads._ops.math.division import divide, realdiv, truediv, truncatediv, truncatemod
from tfgrads._ops.math.einsum import einsum, tensordot
from tfgrads._ops.math.exponentials import exp, sigmoid, tanh
from tfgrads._ops.math.matmul import matmul
from tfgrads._ops.math.norms import norm
from tfgrads._ops.math.powers import pow, sqrt, square
from tfgrads._ops.math.reduction_functions import (
    argmax,
    argmin,
    reduce_all,
    reduce_any,
    reduce_max,
    reduce_mean,
    reduce_min,
    reduce_prod,
    reduce_sum,
)
from tfgrads._ops.math.rounding import floor, round
from tfgrads._ops.math.scans import cumsum
from tfgrads._ops.math.sorting import argsort, sort
from tfgrads._ops.math.statistics import reduce_logsumexp
from tfgrads._ops.math.trigonometric import (
    acos,
    acosh,
    asin,
    asinh,
    atan,
    atan2,
    atanh,
    cos,
    cosh,
    sin,
    sinh,
    tan,
)
from tfgrads._ops.math.where import where
from tfgrads._tools.clipping import clip_by_global_norm, clip_by_norm
from tfgrads._tools.gradients import gradients
from tfgrads._tools.indexed_slices import add_n, convert_to_tensor, scalar_mul
from tfgrads._tools.override_gradients import override_gradients
from tfgrads._tools.recompute import recompute_grad
from tfgrads._tools.reversible import rev_block
from tfgrads._tools.surgery import custom_gradient, flip_gradient, grad_pass_through, scale_gradient

__version__ = "0.1.0"


def __getattr__(name: str) -> object:
    if name in ("flax", "optimizers"):  # They need extras, so they load on first use.
        return _importlib.import_module(f"tfgrads.{name}")
    raise AttributeError(f"module 'tfgrads' has no attribute {name!r}")


__all__ = [
    "IndexedSlices",
    "Operation",
    "RegisterGradient",
    "abs",
    "acos",
    "acosh",
    "add",
    "add_n",
    "argmax",
    "argmin",
    "argsort",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "batch_to_space",
    "boolean_mask",
    "broadcast_dynamic_shape",
    "broadcast_to",
    "cast",
    "clip_by_global_norm",
    "clip_by_norm",
    "clip_by_value",
    "compare",
    "compat",
    "complex",
    "concat",
    "convert_to_tensor",
    "cos",
    "cosh",
    "cumsum",
    "custom_gradient",
    "debugging",
    "define_op",
    "divide",
    "dynamic_stitch",
    "einsum",
    "ensure_shape",
    "equal",
    "exp",
    "expand_dims",
    "extract_volume_patches",
    "fill",
    "flip_gradient",
    "floor",
    "from_tf",
    "gather",
    "gather_nd",
    "get_gradient_function",
    "grad_pass_through",
    "gradient_override_map",
    "gradients",
    "greater",
    "greater_equal",
    "identity",
    "identity_n",
    "image",
    "less",
    "less_equal",
    "linalg",
    "linspace",
    "list_ops",
    "logical_and",
    "logical_not",
    "logical_or",
    "math",
    "matmul",
    "maximum",
    "meshgrid",
    "minimum",
    "multiply",
    "native_kernels",
    "negative",
    "nn",
    "no_gradient",
    "norm",
    "not_equal",
    "one_hot",
    "ones",
    "ones_like",
    "override_gradients",
    "pad",
    "pallas_kernels",
    "parallel_stack",
    "pow",
    "quantization",
    "range",
    "rank",
    "raw_ops",
    "realdiv",
    "recompute_grad",
    "reduce_all",
    "reduce_any",
    "reduce_logsumexp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_sum",
    "repeat",
    "required_space_to_batch_paddings",
    "reshape",
    "rev_block",
    "reverse",
    "reverse_sequence",
    "roll",
    "round",
    "rules",
    "saliency",
    "saturate_cast",
    "scalar_mul",
    "scale_gradient",
    "scatter_nd",
    "sequence_mask",
    "shape",
    "shape_n",
    "sigmoid",
    "sign",
    "sin",
    "sinh",
    "size",
    "slice",
    "sort",
    "space_to_batch",
    "space_to_batch_nd",
    "sparse",
    "split",
    "sqrt",
    "square",
    "squeeze",
    "stack",
    "stop_gradient",
    "strided_slice",
    "subtract",
    "tan",
    "tanh",
    "tensor_scatter_nd_add",
    "tensor_scatter_nd_max",
    "tensor_scatter_nd_min",
    "tensor_scatter_nd_sub",
    "tensor_scatter_nd_update",
    "tensordot",
    "test",
    "tile",
    "transpose",
    "truediv",
    "truncatediv",
    "truncatemod",
    "unstack",
    "where",
    "zeros",
    "zeros_like",
]
