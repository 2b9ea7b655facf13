# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads._ops.math.assertions import Assert as Assert
from tfgrads._importer.imported import ImportedFunction as ImportedFunction
from tfgrads._ops._common.containers import IndexedSlices as IndexedSlices
from tfgrads._core import Operation as Operation
from tfgrads._core.registry import RegisterGradient as RegisterGradient
from tfgrads._ops._common.sparse_tensor import SparseTensor as SparseTensor
from tfgrads.math import abs as abs
from tfgrads._transforms.accelerate import accelerate as accelerate
from tfgrads.math import acos as acos
from tfgrads.math import acosh as acosh
from tfgrads.math import add as add
from tfgrads._ops.sparse.indexed_slices import add_n as add_n
from tfgrads.math import argmax as argmax
from tfgrads.math import argmin as argmin
from tfgrads._ops.math.sorting import argsort as argsort
from tfgrads._ops.array.dtype_names import as_dtype as as_dtype
from tfgrads.math import asin as asin
from tfgrads.math import asinh as asinh
def assert_equal(x: TensorLike, y: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x == y` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x, y: Arrays that broadcast together.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
def assert_greater(x: TensorLike, y: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x > y` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x, y: Arrays that broadcast together.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
def assert_less(x: TensorLike, y: TensorLike, message: typing.Any = ..., summarize: int | None = ..., name: str | None = ...) -> None:
    r"""Checks that `x < y` for every entry.

    Under `jax.jit` or `jax.vmap` it does nothing, unless the function is wrapped in
    `jax.experimental.checkify.checkify`.

    Args:
        x, y: Arrays that broadcast together.
        message: The start of the error's text.
        summarize: How many entries the error shows.

    Raises:
        ValueError: Some entry fails the check.
    """
from tfgrads._ops.math.static_assertions import assert_rank as assert_rank
from tfgrads.math import atan as atan
from tfgrads.math import atan2 as atan2
from tfgrads.math import atanh as atanh
from tfgrads._ops.array.blocks import batch_to_space as batch_to_space
bfloat16: typing.Any
from tfgrads._ops.math.casts import bitcast as bitcast
from tfgrads import bitwise as bitwise
bool: typing.Any
from tfgrads._ops.array.boolean_mask import boolean_mask as boolean_mask
from tfgrads._ops.array.shapes import broadcast_dynamic_shape as broadcast_dynamic_shape
from tfgrads._ops.array.shapes import broadcast_static_shape as broadcast_static_shape
def broadcast_to(input: TensorLike, shape: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Copies `input` along new leading axes, and along its axes of size 1, to fill `shape`.

    Args:
        input: An array of any dtype.
        shape: The result's shape, which must be concrete.

    Returns:
        An array of that shape.
    """
from tfgrads._ops.math.casts import cast as cast
from tfgrads._tools.sparse_gradients.clipping import clip_by_global_norm as clip_by_global_norm
from tfgrads._tools.sparse_gradients.clipping import clip_by_norm as clip_by_norm
from tfgrads._ops.math.clamping import clip_by_value as clip_by_value
from tfgrads._tools.checking.compare import compare as compare
from tfgrads import compat as compat
from tfgrads._ops.math.complex_numbers import complex as complex
complex128: typing.Any
complex64: typing.Any
from tfgrads._ops.array.joining import concat as concat
from tfgrads._ops.array.constants import constant as constant
from tfgrads._ops.sparse.indexed_slices import convert_to_tensor as convert_to_tensor
from tfgrads.math import cos as cos
from tfgrads.math import cosh as cosh
from tfgrads.math import cumsum as cumsum
from tfgrads._tools.surgery import custom_gradient as custom_gradient
from tfgrads import debugging as debugging
from tfgrads._core.op import define_op as define_op
from tfgrads.math import divide as divide
double: typing.Any
from tfgrads import dtypes as dtypes
from tfgrads._ops.array.partition import dynamic_partition as dynamic_partition
from tfgrads._ops.array.stitch import dynamic_stitch as dynamic_stitch
from tfgrads.linalg import eig as eig
from tfgrads.linalg import eigvals as eigvals
from tfgrads._ops.math.einsum import einsum as einsum
from tfgrads._ops.array.reshaping import ensure_shape as ensure_shape
from tfgrads.math import equal as equal
from tfgrads.math import exp as exp
def expand_dims(input: TensorLike, axis: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Inserts an axis of size 1, which becomes axis `axis` of the result.

    Args:
        input: An array of any dtype.
        axis: The position of the new axis. A negative one counts from the end of the result.

    Returns:
        The same elements, with one more axis.
    """
from tfgrads._transforms.explain import explain as explain
from tfgrads._ops.array.patches import extract_volume_patches as extract_volume_patches
from tfgrads._ops.array.filling import eye as eye
from tfgrads._ops.array.filling import fill as fill
from tfgrads._tools.surgery import flip_gradient as flip_gradient
float16: typing.Any
float32: typing.Any
float64: typing.Any
from tfgrads.math import floor as floor
from tfgrads._importer.from_tf import from_tf as from_tf
from tfgrads._ops.array.gather import gather as gather
from tfgrads._ops.array.scatter import gather_nd as gather_nd
from tfgrads._core.registry import get_gradient_function as get_gradient_function
from tfgrads._tools.surgery import grad_pass_through as grad_pass_through
from tfgrads._core.overrides import gradient_override_map as gradient_override_map
from tfgrads._transforms.gradients import gradients as gradients
from tfgrads.math import greater as greater
from tfgrads.math import greater_equal as greater_equal
half: typing.Any
from tfgrads._ops.math.bins import histogram_fixed_width as histogram_fixed_width
def identity(input: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Returns `input`. It is the usual place to attach an override.

    Args:
        input: An array of any dtype.

    Returns:
        The same values.
    """
from tfgrads._ops.array.reshaping import identity_n as identity_n
from tfgrads import image as image
int16: typing.Any
int32: typing.Any
int64: typing.Any
int8: typing.Any
from tfgrads.math import less as less
from tfgrads.math import less_equal as less_equal
from tfgrads import linalg as linalg
from tfgrads._ops.array.ranges import linspace as linspace
from tfgrads._core.registry import list_ops as list_ops
from tfgrads._importer.load import load as load
from tfgrads.math import logical_and as logical_and
from tfgrads.math import logical_not as logical_not
from tfgrads.math import logical_or as logical_or
from tfgrads import math as math
from tfgrads._ops.math.matmul import matmul as matmul
from tfgrads.linalg import sqrtm as matrix_square_root
from tfgrads.math import maximum as maximum
from tfgrads._ops.array.tiling import meshgrid as meshgrid
from tfgrads.math import minimum as minimum
from tfgrads.math import multiply as multiply
from tfgrads._tools.scopes import name_scope as name_scope
from tfgrads._native.dispatch import native_kernels as native_kernels
from tfgrads.math import negative as negative
newaxis: None
from tfgrads import nn as nn
from tfgrads._core.registry import no_gradient as no_gradient
from tfgrads._ops.math.norms import norm as norm
from tfgrads.math import not_equal as not_equal
from tfgrads._ops.array.filling import one_hot as one_hot
from tfgrads._ops.array.filling import ones as ones
from tfgrads._ops.array.filling import ones_like as ones_like
from tfgrads._transforms.override_gradients import override_gradients as override_gradients
from tfgrads._ops.array.padding import pad as pad
from tfgrads._forms.settings import pallas_kernels as pallas_kernels
from tfgrads._ops.array.joining import parallel_stack as parallel_stack
from tfgrads.math import pow as pow
from tfgrads import quantization as quantization
from tfgrads import random as random
from tfgrads._ops.array.ranges import range as range
from tfgrads._ops.array.shapes import rank as rank
from tfgrads import raw_ops as raw_ops
def realdiv(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x / y, with broadcasting. A quotient of integers is rounded towards zero.

    Args:
        x, y: Numbers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
from tfgrads._tools.memory.recompute import recompute_grad as recompute_grad
from tfgrads.math import reduce_all as reduce_all
from tfgrads.math import reduce_any as reduce_any
from tfgrads.math import reduce_logsumexp as reduce_logsumexp
from tfgrads.math import reduce_max as reduce_max
from tfgrads.math import reduce_mean as reduce_mean
from tfgrads.math import reduce_min as reduce_min
from tfgrads.math import reduce_prod as reduce_prod
from tfgrads.math import reduce_sum as reduce_sum
from tfgrads._ops.array.tiling import repeat as repeat
from tfgrads._ops.array.blocks import required_space_to_batch_paddings as required_space_to_batch_paddings
def reshape(tensor: TensorLike, shape: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The elements of `tensor`, in row-major order, in a new shape.

    Args:
        tensor: An array of any dtype.
        shape: The concrete new shape. One size may be -1, which is then inferred.

    Returns:
        An array of that shape.
    """
from tfgrads._tools.memory.reversible import rev_block as rev_block
def reverse(tensor: TensorLike, axis: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Reverses the listed axes.

    Args:
        tensor: An array of any dtype.
        axis: A list of the axes to reverse.

    Returns:
        An array like `tensor`.
    """
from tfgrads._ops.array.reordering import reverse_sequence as reverse_sequence
from tfgrads._ops.array.reordering import roll as roll
from tfgrads.math import round as round
from tfgrads import rules as rules
from tfgrads import saliency as saliency
from tfgrads._ops.math.casts import saturate_cast as saturate_cast
from tfgrads._ops.sparse.indexed_slices import scalar_mul as scalar_mul
from tfgrads._tools.surgery import scale_gradient as scale_gradient
from tfgrads._ops.array.scatter import scatter_nd as scatter_nd
from tfgrads._ops.math.bins import searchsorted as searchsorted
from tfgrads._ops.array.filling import sequence_mask as sequence_mask
from tfgrads._ops.array.shapes import shape as shape
from tfgrads._ops.array.shapes import shape_n as shape_n
from tfgrads.math import sigmoid as sigmoid
from tfgrads.math import sign as sign
from tfgrads import signal as signal
from tfgrads.math import sin as sin
from tfgrads.math import sinh as sinh
from tfgrads._ops.array.shapes import size as size
from tfgrads._ops.array.slicing import slice as slice
from tfgrads._ops.math.sorting import sort as sort
from tfgrads._ops.array.blocks import space_to_batch as space_to_batch
from tfgrads import space_to_batch as space_to_batch_nd
from tfgrads import sparse as sparse
from tfgrads._ops.array.joining import split as split
from tfgrads.math import sqrt as sqrt
from tfgrads.math import square as square
from tfgrads._ops.array.reshaping import squeeze as squeeze
from tfgrads._ops.array.joining import stack as stack
def stop_gradient(input: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Returns `input`, through which no gradient flows.

    Args:
        input: An array of any dtype.

    Returns:
        The same values.

    Example:
        >>> print(jax.grad(lambda x: x * tfgrads.stop_gradient(x))(3.0))
        3.0
    """
from tfgrads._ops.array.slicing import strided_slice as strided_slice
from tfgrads.math import subtract as subtract
from tfgrads.math import tan as tan
from tfgrads.math import tanh as tanh
def tensor_scatter_nd_add(tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` increased by `updates`.

    Every update counts, even at a repeated index.

    Args:
        tensor, indices: As for `tensor_scatter_nd_update`.
        updates: A slice for each index vector.
        bad_indices_policy: "IGNORE" drops the slices that are out of range.

    Returns:
        A new array like `tensor`.
    """
def tensor_scatter_nd_max(tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` raised to at least `updates`.

    Tied values share the gradient equally. A NaN wins, and takes the gradient.

    Args:
        tensor, indices: As for `tensor_scatter_nd_update`.
        updates: A slice for each index vector.
        bad_indices_policy: "IGNORE" drops the slices that are out of range.

    Returns:
        A new array like `tensor`.
    """
def tensor_scatter_nd_min(tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` lowered to at most `updates`.

    Tied values share the gradient equally. A NaN wins, and takes the gradient.

    Args:
        tensor, indices: As for `tensor_scatter_nd_update`.
        updates: A slice for each index vector.
        bad_indices_policy: "IGNORE" drops the slices that are out of range.

    Returns:
        A new array like `tensor`.
    """
def tensor_scatter_nd_sub(tensor: TensorLike, indices: TensorLike, updates: TensorLike, bad_indices_policy: str = ..., name: str | None = ...) -> jax.Array:
    r"""`tensor`, with its slices at `indices` decreased by `updates`.

    Every update counts, even at a repeated index.

    Args:
        tensor, indices: As for `tensor_scatter_nd_update`.
        updates: A slice for each index vector.
        bad_indices_policy: "IGNORE" drops the slices that are out of range.

    Returns:
        A new array like `tensor`.
    """
from tfgrads._ops.array.scatter import tensor_scatter_nd_update as tensor_scatter_nd_update
from tfgrads._ops.math.einsum import tensordot as tensordot
from tfgrads import test as test
def tile(input: TensorLike, multiples: TensorLike, name: str | None = ...) -> jax.Array:
    r"""Lays `multiples[i]` copies of `input` end to end along each axis `i`.

    Args:
        input: An array of any dtype.
        multiples: A concrete count for each axis.

    Returns:
        An array whose axis `i` is `multiples[i]` times as long.
    """
from tfgrads import train as train
from tfgrads._ops.array.reshaping import transpose as transpose
from tfgrads.math import truediv as truediv
def truncatediv(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""x / y rounded towards zero, with broadcasting. It has no gradient.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
def truncatemod(x: TensorLike, y: TensorLike, name: str | None = ...) -> jax.Array:
    r"""The remainder of x / y that has the sign of x, with broadcasting.

    Args:
        x, y: Floats or integers of one dtype, which broadcast together.

    Returns:
        An array of their dtype, in the shape that they broadcast to.
    """
uint16: typing.Any
uint32: typing.Any
uint64: typing.Any
uint8: typing.Any
from tfgrads._ops.array.sets import unique as unique
from tfgrads._ops.array.sets import unique_with_counts as unique_with_counts
from tfgrads._ops.array.joining import unstack as unstack
from tfgrads._ops.math.where import where as where
from tfgrads._ops.array.filling import zeros as zeros
from tfgrads._ops.array.filling import zeros_like as zeros_like
from tfgrads import flax as flax
from tfgrads import linen as linen
from tfgrads import optimizers as optimizers
__version__: str

__all__ = ['Assert', 'ImportedFunction', 'IndexedSlices', 'Operation', 'RegisterGradient',
    'SparseTensor', 'abs', 'accelerate', 'acos', 'acosh', 'add', 'add_n', 'argmax', 'argmin',
    'argsort', 'as_dtype', 'asin', 'asinh', 'assert_equal', 'assert_greater', 'assert_less',
    'assert_rank', 'atan', 'atan2', 'atanh', 'batch_to_space', 'bfloat16', 'bitcast', 'bitwise',
    'bool', 'boolean_mask', 'broadcast_dynamic_shape', 'broadcast_static_shape', 'broadcast_to',
    'cast', 'clip_by_global_norm', 'clip_by_norm', 'clip_by_value', 'compare', 'compat', 'complex',
    'complex128', 'complex64', 'concat', 'constant', 'convert_to_tensor', 'cos', 'cosh', 'cumsum',
    'custom_gradient', 'debugging', 'define_op', 'divide', 'double', 'dtypes', 'dynamic_partition',
    'dynamic_stitch', 'eig', 'eigvals', 'einsum', 'ensure_shape', 'equal', 'exp', 'expand_dims',
    'explain', 'extract_volume_patches', 'eye', 'fill', 'flip_gradient', 'float16', 'float32',
    'float64', 'floor', 'from_tf', 'gather', 'gather_nd', 'get_gradient_function',
    'grad_pass_through', 'gradient_override_map', 'gradients', 'greater', 'greater_equal', 'half',
    'histogram_fixed_width', 'identity', 'identity_n', 'image', 'int16', 'int32', 'int64', 'int8',
    'less', 'less_equal', 'linalg', 'linspace', 'list_ops', 'load', 'logical_and', 'logical_not',
    'logical_or', 'math', 'matmul', 'matrix_square_root', 'maximum', 'meshgrid', 'minimum',
    'multiply', 'name_scope', 'native_kernels', 'negative', 'newaxis', 'nn', 'no_gradient', 'norm',
    'not_equal', 'one_hot', 'ones', 'ones_like', 'override_gradients', 'pad', 'pallas_kernels',
    'parallel_stack', 'pow', 'quantization', 'random', 'range', 'rank', 'raw_ops', 'realdiv',
    'recompute_grad', 'reduce_all', 'reduce_any', 'reduce_logsumexp', 'reduce_max', 'reduce_mean',
    'reduce_min', 'reduce_prod', 'reduce_sum', 'repeat', 'required_space_to_batch_paddings',
    'reshape', 'rev_block', 'reverse', 'reverse_sequence', 'roll', 'round', 'rules', 'saliency',
    'saturate_cast', 'scalar_mul', 'scale_gradient', 'scatter_nd', 'searchsorted', 'sequence_mask',
    'shape', 'shape_n', 'sigmoid', 'sign', 'signal', 'sin', 'sinh', 'size', 'slice', 'sort',
    'space_to_batch', 'space_to_batch_nd', 'sparse', 'split', 'sqrt', 'square', 'squeeze', 'stack',
    'stop_gradient', 'strided_slice', 'subtract', 'tan', 'tanh', 'tensor_scatter_nd_add',
    'tensor_scatter_nd_max', 'tensor_scatter_nd_min', 'tensor_scatter_nd_sub',
    'tensor_scatter_nd_update', 'tensordot', 'test', 'tile', 'train', 'transpose', 'truediv',
    'truncatediv', 'truncatemod', 'uint16', 'uint32', 'uint64', 'uint8', 'unique',
    'unique_with_counts', 'unstack', 'where', 'zeros', 'zeros_like', 'flax', 'linen', 'optimizers']
