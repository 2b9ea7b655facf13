"""TensorFlow's gradient ops for JAX."""

import importlib as _importlib

from tfgrads import (
    _catalog,
    _exports,
    _stored,
    bitwise as bitwise,
    debugging as debugging,
    dtypes as dtypes,
    image as image,
    linalg as linalg,
    math as math,
    nn as nn,
    quantization as quantization,
    random as random,
    raw_ops as raw_ops,
    rules as rules,
    saliency as saliency,
    signal as signal,
    sparse as sparse,
    test as test,
    train as train,
)
from tfgrads._core import Operation as Operation
from tfgrads._core.op import define_op as define_op
from tfgrads._core.overrides import gradient_override_map as gradient_override_map
from tfgrads._core.registry import (
    RegisterGradient as RegisterGradient,
    get_gradient_function as get_gradient_function,
    list_ops as list_ops,
    no_gradient as no_gradient,
)
from tfgrads._forms.settings import pallas_kernels as pallas_kernels
from tfgrads._importer.from_tf import from_tf as from_tf
from tfgrads._importer.imported import ImportedFunction as ImportedFunction
from tfgrads._importer.load import load as load
from tfgrads._native.dispatch import native_kernels as native_kernels
from tfgrads._ops._common.containers import IndexedSlices as IndexedSlices
from tfgrads._ops._common.sparse_tensor import SparseTensor as SparseTensor
from tfgrads._ops.array.blocks import (
    batch_to_space as batch_to_space,
    required_space_to_batch_paddings as required_space_to_batch_paddings,
    space_to_batch as space_to_batch,
)
from tfgrads._ops.array.boolean_mask import boolean_mask as boolean_mask
from tfgrads._ops.array.constants import constant as constant
from tfgrads._ops.array.filling import (
    eye as eye,
    fill as fill,
    one_hot as one_hot,
    ones as ones,
    ones_like as ones_like,
    sequence_mask as sequence_mask,
    zeros as zeros,
    zeros_like as zeros_like,
)
from tfgrads._ops.array.gather import gather as gather
from tfgrads._ops.array.identity import identity as identity, stop_gradient as stop_gradient
from tfgrads._ops.array.joining import (
    concat as concat,
    parallel_stack as parallel_stack,
    split as split,
    stack as stack,
    unstack as unstack,
)
from tfgrads._ops.array.padding import pad as pad
from tfgrads._ops.array.partition import dynamic_partition as dynamic_partition
from tfgrads._ops.array.patches import extract_volume_patches as extract_volume_patches
from tfgrads._ops.array.ranges import linspace as linspace, range as range
from tfgrads._ops.array.reordering import (
    reverse as reverse,
    reverse_sequence as reverse_sequence,
    roll as roll,
)
from tfgrads._ops.array.reshaping import (
    ensure_shape as ensure_shape,
    expand_dims as expand_dims,
    identity_n as identity_n,
    reshape as reshape,
    squeeze as squeeze,
    transpose as transpose,
)
from tfgrads._ops.array.scatter import (
    gather_nd as gather_nd,
    scatter_nd as scatter_nd,
    tensor_scatter_nd_add as tensor_scatter_nd_add,
    tensor_scatter_nd_max as tensor_scatter_nd_max,
    tensor_scatter_nd_min as tensor_scatter_nd_min,
    tensor_scatter_nd_sub as tensor_scatter_nd_sub,
    tensor_scatter_nd_update as tensor_scatter_nd_update,
)
from tfgrads._ops.array.sets import unique as unique, unique_with_counts as unique_with_counts
from tfgrads._ops.array.shapes import (
    broadcast_dynamic_shape as broadcast_dynamic_shape,
    broadcast_static_shape as broadcast_static_shape,
    rank as rank,
    shape as shape,
    shape_n as shape_n,
    size as size,
)
from tfgrads._ops.array.slicing import slice as slice, strided_slice as strided_slice
from tfgrads._ops.array.stitch import dynamic_stitch as dynamic_stitch
from tfgrads._ops.array.tiling import (
    broadcast_to as broadcast_to,
    meshgrid as meshgrid,
    repeat as repeat,
    tile as tile,
)
from tfgrads._ops.linalg.eigen import eig as eig, eigvals as eigvals
from tfgrads._ops.linalg.square_root import sqrtm as matrix_square_root
from tfgrads._ops.math.arithmetic import (
    add as add,
    multiply as multiply,
    negative as negative,
    subtract as subtract,
)
from tfgrads._ops.math.assertions import (
    Assert as Assert,
    assert_equal as assert_equal,
    assert_greater as assert_greater,
    assert_less as assert_less,
)
from tfgrads._ops.math.bins import (
    histogram_fixed_width as histogram_fixed_width,
    searchsorted as searchsorted,
)
from tfgrads._ops.math.casts import bitcast as bitcast
from tfgrads._ops.math.clamping import (
    clip_by_value as clip_by_value,
    maximum as maximum,
    minimum as minimum,
)
from tfgrads._ops.math.comparisons import (
    equal as equal,
    greater as greater,
    greater_equal as greater_equal,
    less as less,
    less_equal as less_equal,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    not_equal as not_equal,
)
from tfgrads._ops.math.complex_numbers import abs as abs, sign as sign
from tfgrads._ops.math.division import (
    divide as divide,
    realdiv as realdiv,
    truediv as truediv,
    truncatediv as truncatediv,
    truncatemod as truncatemod,
)
from tfgrads._ops.math.einsum import einsum as einsum, tensordot as tensordot
from tfgrads._ops.math.exponentials import exp as exp, sigmoid as sigmoid, tanh as tanh
from tfgrads._ops.math.matmul import matmul as matmul
from tfgrads._ops.math.norms import norm as norm
from tfgrads._ops.math.powers import pow as pow, sqrt as sqrt, square as square
from tfgrads._ops.math.reduction_functions import (
    argmax as argmax,
    argmin as argmin,
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_sum as reduce_sum,
)
from tfgrads._ops.math.rounding import floor as floor, round as round
from tfgrads._ops.math.scans import cumsum as cumsum
from tfgrads._ops.math.sorting import argsort as argsort, sort as sort
from tfgrads._ops.math.static_assertions import (
    assert_rank as assert_rank,
)
from tfgrads._ops.math.statistics import reduce_logsumexp as reduce_logsumexp
from tfgrads._ops.math.trigonometric import (
    acos as acos,
    acosh as acosh,
    asin as asin,
    asinh as asinh,
    atan as atan,
    atan2 as atan2,
    atanh as atanh,
    cos as cos,
    cosh as cosh,
    sin as sin,
    sinh as sinh,
    tan as tan,
)
from tfgrads._ops.math.where import where as where
from tfgrads._ops.sparse.indexed_slices import (
    add_n as add_n,
    convert_to_tensor as convert_to_tensor,
    scalar_mul as scalar_mul,
)
from tfgrads._tools.checking.compare import compare as compare
from tfgrads._tools.memory.recompute import recompute_grad as recompute_grad
from tfgrads._tools.memory.reversible import rev_block as rev_block
from tfgrads._tools.scopes import name_scope as name_scope
from tfgrads._tools.sparse_gradients.clipping import (
    clip_by_global_norm as clip_by_global_norm,
    clip_by_norm as clip_by_norm,
)
from tfgrads._tools.surgery import (
    custom_gradient as custom_gradient,
    flip_gradient as flip_gradient,
    grad_pass_through as grad_pass_through,
    scale_gradient as scale_gradient,
)
from tfgrads._transforms.accelerate import accelerate as accelerate
from tfgrads._transforms.explain import explain as explain
from tfgrads._transforms.gradients import gradients as gradients
from tfgrads._transforms.override_gradients import override_gradients as override_gradients
from tfgrads.dtypes import *  # noqa: F403 (TensorFlow has all of them here too.)

space_to_batch_nd = space_to_batch
newaxis = None
__version__ = "0.3.0"  # The newest heading of CHANGELOG.md.


def __getattr__(name: str) -> object:
    if name in ("flax", "linen", "optimizers"):  # They need extras, so they load on first use.
        return _importlib.import_module(f"tfgrads.{name}")
    raise _exports.no_such_name(__name__, name)


_exports.publish(__name__)

from tfgrads import compat as compat  # noqa: E402 (It derives from all of the above.)

_exports.publish(__name__)
_stored.lead_old_paths_on()
