# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads import Assert as Assert
from tfgrads import ImportedFunction as ImportedFunction
from tfgrads import IndexedSlices as IndexedSlices
from tfgrads import no_gradient as NoGradient
from tfgrads import no_gradient as NotDifferentiable
from tfgrads import Operation as Operation
from tfgrads import RegisterGradient as RegisterGradient
from tfgrads import SparseTensor as SparseTensor
from tfgrads.math import abs as abs
from tfgrads import accelerate as accelerate
from tfgrads.math import accumulate_n as accumulate_n
from tfgrads.math import acos as acos
from tfgrads.math import acosh as acosh
from tfgrads.math import add as add
from tfgrads import add_n as add_n
from tfgrads.math import angle as angle
from tfgrads.compat.v1.math import argmax as argmax
from tfgrads.compat.v1.math import argmin as argmin
from tfgrads import argsort as argsort
from tfgrads import as_dtype as as_dtype
from tfgrads.math import asin as asin
from tfgrads.math import asinh as asinh
def assert_equal(x: typing.Any, y: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_equal`. `data` stands in for `message`. """
def assert_greater(x: typing.Any, y: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_greater`. `data` stands in for `message`. """
def assert_greater_equal(x: typing.Any, y: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_greater_equal`. `data` stands in for `message`. """
from tfgrads.debugging import assert_integer as assert_integer
def assert_less(x: typing.Any, y: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_less`. `data` stands in for `message`. """
def assert_less_equal(x: typing.Any, y: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_less_equal`. `data` stands in for `message`. """
from tfgrads._ops.math.assertions import assert_near_v1 as assert_near
def assert_negative(x: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_negative`. `data` stands in for `message`. """
def assert_non_negative(x: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_non_negative`. `data` stands in for `message`. """
def assert_non_positive(x: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_non_positive`. `data` stands in for `message`. """
def assert_none_equal(x: typing.Any, y: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_none_equal`. `data` stands in for `message`. """
def assert_positive(x: typing.Any, data: typing.Any = ..., summarize: typing.Any = ..., message: typing.Any = ..., name: str | None = ...) -> None:
    r"""As `debugging.assert_positive`. `data` stands in for `message`. """
from tfgrads.debugging import assert_proper_iterable as assert_proper_iterable
from tfgrads._ops.math.static_assertions import assert_rank_v1 as assert_rank
from tfgrads._ops.math.static_assertions import assert_rank_at_least_v1 as assert_rank_at_least
from tfgrads._ops.math.static_assertions import assert_rank_in_v1 as assert_rank_in
from tfgrads.debugging import assert_same_float_dtype as assert_same_float_dtype
from tfgrads._ops.math.static_assertions import assert_scalar_v1 as assert_scalar
from tfgrads.debugging import assert_type as assert_type
from tfgrads.math import atan as atan
from tfgrads.math import atan2 as atan2
from tfgrads.math import atanh as atanh
from tfgrads._ops.array.blocks import batch_to_space_v1 as batch_to_space
from tfgrads import batch_to_space as batch_to_space_nd
from tfgrads.math import betainc as betainc
bfloat16: typing.Any
from tfgrads.compat.v1.math import bincount as bincount
from tfgrads import bitcast as bitcast
from tfgrads import bitwise as bitwise
bool: typing.Any
from tfgrads._ops.array.boolean_mask import boolean_mask_v1 as boolean_mask
from tfgrads import broadcast_dynamic_shape as broadcast_dynamic_shape
from tfgrads import broadcast_static_shape as broadcast_static_shape
from tfgrads import broadcast_to as broadcast_to
from tfgrads import cast as cast
from tfgrads.math import ceil as ceil
from tfgrads.debugging import check_numerics as check_numerics
from tfgrads.linalg import cholesky as cholesky
from tfgrads.linalg import cholesky_solve as cholesky_solve
from tfgrads import clip_by_global_norm as clip_by_global_norm
from tfgrads import clip_by_norm as clip_by_norm
from tfgrads import clip_by_value as clip_by_value
from tfgrads import compare as compare
from tfgrads import complex as complex
complex128: typing.Any
complex64: typing.Any
from tfgrads import concat as concat
from tfgrads.math import conj as conj
from tfgrads._ops.array.constants import constant_v1 as constant
from tfgrads._ops.sparse.indexed_slices import convert_to_tensor_v1 as convert_to_tensor
from tfgrads.math import cos as cos
from tfgrads.math import cosh as cosh
from tfgrads.compat.v1.math import count_nonzero as count_nonzero
from tfgrads.linalg import cross as cross
from tfgrads.math import cumprod as cumprod
from tfgrads.math import cumsum as cumsum
from tfgrads import custom_gradient as custom_gradient
from tfgrads.compat.v1 import debugging as debugging
from tfgrads import define_op as define_op
from tfgrads._ops.array.blocks import depth_to_space_v1 as depth_to_space
from tfgrads.quantization import dequantize as dequantize
from tfgrads.linalg import tensor_diag as diag
from tfgrads.linalg import tensor_diag_part as diag_part
from tfgrads.math import digamma as digamma
from tfgrads._ops.math.division import div as div
from tfgrads.math import divide_no_nan as div_no_nan
from tfgrads.math import divide as divide
double: typing.Any
from tfgrads import dtypes as dtypes
from tfgrads import dynamic_partition as dynamic_partition
from tfgrads import dynamic_stitch as dynamic_stitch
from tfgrads.linalg import eig as eig
from tfgrads.linalg import eigvals as eigvals
from tfgrads import einsum as einsum
from tfgrads import ensure_shape as ensure_shape
from tfgrads.math import equal as equal
from tfgrads.math import erf as erf
from tfgrads.math import erfc as erfc
from tfgrads.math import exp as exp
from tfgrads._ops.array.reshaping import expand_dims_v1 as expand_dims
from tfgrads import explain as explain
from tfgrads.math import expm1 as expm1
from tfgrads._ops.array.patches import extract_image_patches as extract_image_patches
from tfgrads import extract_volume_patches as extract_volume_patches
from tfgrads import eye as eye
from tfgrads.quantization import fake_quant_with_min_max_args as fake_quant_with_min_max_args
from tfgrads.quantization import fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient
from tfgrads.quantization import fake_quant_with_min_max_vars as fake_quant_with_min_max_vars
from tfgrads.quantization import fake_quant_with_min_max_vars_gradient as fake_quant_with_min_max_vars_gradient
from tfgrads.quantization import fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel
from tfgrads.quantization import fake_quant_with_min_max_vars_per_channel_gradient as fake_quant_with_min_max_vars_per_channel_gradient
from tfgrads.signal import fft as fft
from tfgrads.signal import fft2d as fft2d
from tfgrads.signal import fft3d as fft3d
from tfgrads import fill as fill
from tfgrads import flip_gradient as flip_gradient
float16: typing.Any
float32: typing.Any
float64: typing.Any
from tfgrads.math import floor as floor
from tfgrads.math import floordiv as floor_div
from tfgrads.math import floordiv as floordiv
from tfgrads.math import floormod as floormod
from tfgrads import from_tf as from_tf
from tfgrads._ops.array.gather import gather_v1 as gather
from tfgrads._ops.array.scatter import gather_nd_v1 as gather_nd
from tfgrads import get_gradient_function as get_gradient_function
from tfgrads.linalg import global_norm as global_norm
from tfgrads import grad_pass_through as grad_pass_through
from tfgrads import gradient_override_map as gradient_override_map
from tfgrads import gradients as gradients
from tfgrads.math import greater as greater
from tfgrads.math import greater_equal as greater_equal
half: typing.Any
from tfgrads import histogram_fixed_width as histogram_fixed_width
from tfgrads import identity as identity
from tfgrads import identity_n as identity_n
from tfgrads.signal import ifft as ifft
from tfgrads.signal import ifft2d as ifft2d
from tfgrads.signal import ifft3d as ifft3d
from tfgrads.math import igamma as igamma
from tfgrads.math import igammac as igammac
from tfgrads.math import imag as imag
from tfgrads.compat.v1 import image as image
int16: typing.Any
int32: typing.Any
int64: typing.Any
int8: typing.Any
from tfgrads.math import invert_permutation as invert_permutation
from tfgrads.math import is_finite as is_finite
from tfgrads.math import is_inf as is_inf
from tfgrads.math import is_nan as is_nan
from tfgrads.math import lbeta as lbeta
from tfgrads.math import less as less
from tfgrads.math import less_equal as less_equal
from tfgrads.math import lgamma as lgamma
from tfgrads import linspace as lin_space
from tfgrads.compat.v1 import linalg as linalg
from tfgrads import linspace as linspace
from tfgrads import list_ops as list_ops
from tfgrads import load as load
from tfgrads.math import log as log
from tfgrads.math import log1p as log1p
from tfgrads.math import log_sigmoid as log_sigmoid
from tfgrads.math import logical_and as logical_and
from tfgrads.math import logical_not as logical_not
from tfgrads.math import logical_or as logical_or
from tfgrads.math import logical_xor as logical_xor
from tfgrads.compat.v1 import manip as manip
from tfgrads.compat.v1 import math as math
from tfgrads import matmul as matmul
from tfgrads.linalg import band_part as matrix_band_part
from tfgrads.linalg import det as matrix_determinant
from tfgrads.linalg import diag as matrix_diag
from tfgrads.linalg import diag_part as matrix_diag_part
from tfgrads.linalg import inv as matrix_inverse
from tfgrads.linalg import set_diag as matrix_set_diag
from tfgrads.linalg import solve as matrix_solve
from tfgrads.linalg import lstsq as matrix_solve_ls
from tfgrads.linalg import sqrtm as matrix_square_root
from tfgrads.linalg import matrix_transpose as matrix_transpose
from tfgrads.linalg import triangular_solve as matrix_triangular_solve
from tfgrads.math import maximum as maximum
from tfgrads import meshgrid as meshgrid
from tfgrads.math import minimum as minimum
from tfgrads.math import floormod as mod
from tfgrads.compat.v1.random import multinomial as multinomial
from tfgrads.math import multiply as multiply
from tfgrads._tools.scopes import name_scope_v1 as name_scope
from tfgrads import native_kernels as native_kernels
from tfgrads.math import negative as negative
newaxis: None
from tfgrads.compat.v1 import nn as nn
from tfgrads import no_gradient as no_gradient
from tfgrads._ops.math.norms import norm_v1 as norm
from tfgrads.math import not_equal as not_equal
from tfgrads import one_hot as one_hot
from tfgrads import ones as ones
from tfgrads._ops.array.filling import ones_like_v1 as ones_like
from tfgrads import override_gradients as override_gradients
from tfgrads._ops.array.padding import pad_v1 as pad
from tfgrads import pallas_kernels as pallas_kernels
from tfgrads import parallel_stack as parallel_stack
from tfgrads.math import polygamma as polygamma
from tfgrads.math import pow as pow
from tfgrads.linalg import qr as qr
from tfgrads import quantization as quantization
from tfgrads.compat.v1 import random as random
from tfgrads.random import gamma as random_gamma
from tfgrads.random import normal as random_normal
from tfgrads.compat.v1.random import poisson as random_poisson
from tfgrads.random import shuffle as random_shuffle
from tfgrads.random import uniform as random_uniform
from tfgrads import range as range
from tfgrads import rank as rank
from tfgrads import raw_ops as raw_ops
from tfgrads.math import real as real
from tfgrads import realdiv as realdiv
from tfgrads.math import reciprocal as reciprocal
from tfgrads import recompute_grad as recompute_grad
from tfgrads.compat.v1.math import reduce_all as reduce_all
from tfgrads.compat.v1.math import reduce_any as reduce_any
from tfgrads.compat.v1.math import reduce_logsumexp as reduce_logsumexp
from tfgrads.compat.v1.math import reduce_max as reduce_max
from tfgrads.compat.v1.math import reduce_mean as reduce_mean
from tfgrads.compat.v1.math import reduce_min as reduce_min
from tfgrads.compat.v1.math import reduce_prod as reduce_prod
from tfgrads.compat.v1.math import reduce_sum as reduce_sum
from tfgrads import repeat as repeat
from tfgrads import required_space_to_batch_paddings as required_space_to_batch_paddings
from tfgrads import reshape as reshape
from tfgrads import rev_block as rev_block
from tfgrads import reverse as reverse
from tfgrads._ops.array.reordering import reverse_sequence_v1 as reverse_sequence
from tfgrads import reverse as reverse_v2
from tfgrads.math import rint as rint
from tfgrads import roll as roll
from tfgrads.math import round as round
from tfgrads.math import rsqrt as rsqrt
from tfgrads import rules as rules
from tfgrads import saliency as saliency
from tfgrads import saturate_cast as saturate_cast
from tfgrads import scalar_mul as scalar_mul
from tfgrads import scale_gradient as scale_gradient
from tfgrads import scatter_nd as scatter_nd
from tfgrads import searchsorted as searchsorted
from tfgrads.math import segment_max as segment_max
from tfgrads.math import segment_mean as segment_mean
from tfgrads.math import segment_min as segment_min
from tfgrads.math import segment_prod as segment_prod
from tfgrads.math import segment_sum as segment_sum
from tfgrads.linalg import eigh as self_adjoint_eig
from tfgrads.linalg import eigvalsh as self_adjoint_eigvals
from tfgrads import sequence_mask as sequence_mask
from tfgrads.random import set_seed as set_random_seed
from tfgrads._ops.array.sets import setdiff1d as setdiff1d
from tfgrads._ops.array.shapes import shape_v1 as shape
from tfgrads import shape_n as shape_n
from tfgrads.math import sigmoid as sigmoid
from tfgrads.math import sign as sign
from tfgrads import signal as signal
from tfgrads.math import sin as sin
from tfgrads.math import sinh as sinh
from tfgrads._ops.array.shapes import size_v1 as size
from tfgrads import slice as slice
from tfgrads import sort as sort
from tfgrads._ops.array.blocks import space_to_batch_v1 as space_to_batch
from tfgrads import space_to_batch as space_to_batch_nd
from tfgrads._ops.array.blocks import space_to_depth_v1 as space_to_depth
from tfgrads.compat.v1 import sparse as sparse
from tfgrads._ops.sparse.v1 import sparse_add as sparse_add
from tfgrads._ops.sparse.v1 import sparse_concat as sparse_concat
from tfgrads.sparse import fill_empty_rows as sparse_fill_empty_rows
from tfgrads.sparse import mask as sparse_mask
from tfgrads._ops.math.matmul import sparse_matmul as sparse_matmul
from tfgrads.sparse import maximum as sparse_maximum
from tfgrads.compat.v1.sparse import merge as sparse_merge
from tfgrads.sparse import minimum as sparse_minimum
def sparse_reduce_max(sp_input: typing.Any, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., reduction_axes: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> typing.Any:
    r"""`sparse.reduce_max` as an array, with `reduction_axes` and `keep_dims` as old names for `axis` and `keepdims`. """
def sparse_reduce_max_sparse(sp_input: typing.Any, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., reduction_axes: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> typing.Any:
    r"""`sparse.reduce_max` as a SparseTensor, with `reduction_axes` and `keep_dims` as old names for `axis` and `keepdims`. """
def sparse_reduce_sum(sp_input: typing.Any, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., reduction_axes: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> typing.Any:
    r"""`sparse.reduce_sum` as an array, with `reduction_axes` and `keep_dims` as old names for `axis` and `keepdims`. """
def sparse_reduce_sum_sparse(sp_input: typing.Any, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., reduction_axes: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> typing.Any:
    r"""`sparse.reduce_sum` as a SparseTensor, with `reduction_axes` and `keep_dims` as old names for `axis` and `keepdims`. """
from tfgrads.sparse import reorder as sparse_reorder
from tfgrads.sparse import reset_shape as sparse_reset_shape
from tfgrads.sparse import reshape as sparse_reshape
from tfgrads.sparse import retain as sparse_retain
def sparse_segment_mean(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, name: str | None = ..., num_segments: int | None = ..., sparse_gradient: builtins.bool = ...) -> jax.Array:
    r"""As `sparse.segment_mean`, with TensorFlow 1's order of arguments. """
def sparse_segment_sqrt_n(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, name: str | None = ..., num_segments: int | None = ..., sparse_gradient: builtins.bool = ...) -> jax.Array:
    r"""As `sparse.segment_sqrt_n`, with TensorFlow 1's order of arguments. """
def sparse_segment_sum(data: TensorLike, indices: TensorLike, segment_ids: TensorLike, name: str | None = ..., num_segments: int | None = ..., sparse_gradient: builtins.bool = ...) -> jax.Array:
    r"""As `sparse.segment_sum`, with TensorFlow 1's order of arguments. """
from tfgrads.sparse import slice as sparse_slice
from tfgrads.sparse import softmax as sparse_softmax
from tfgrads._ops.sparse.v1 import sparse_split as sparse_split
from tfgrads.sparse import sparse_dense_matmul as sparse_tensor_dense_matmul
from tfgrads.sparse import to_dense as sparse_tensor_to_dense
from tfgrads._ops.sparse.conversions import sparse_to_dense as sparse_to_dense
from tfgrads.sparse import to_indicator as sparse_to_indicator
from tfgrads.sparse import transpose as sparse_transpose
from tfgrads.compat.v1 import spectral as spectral
from tfgrads import split as split
from tfgrads.math import sqrt as sqrt
from tfgrads.math import square as square
from tfgrads.math import squared_difference as squared_difference
from tfgrads._ops.array.reshaping import squeeze_v1 as squeeze
from tfgrads import stack as stack
from tfgrads import stop_gradient as stop_gradient
from tfgrads import strided_slice as strided_slice
from tfgrads.math import subtract as subtract
from tfgrads.linalg import svd as svd
from tfgrads.math import tan as tan
from tfgrads.math import tanh as tanh
from tfgrads import tensor_scatter_nd_add as tensor_scatter_add
from tfgrads import tensor_scatter_nd_add as tensor_scatter_nd_add
from tfgrads import tensor_scatter_nd_max as tensor_scatter_nd_max
from tfgrads import tensor_scatter_nd_min as tensor_scatter_nd_min
from tfgrads import tensor_scatter_nd_sub as tensor_scatter_nd_sub
from tfgrads import tensor_scatter_nd_update as tensor_scatter_nd_update
from tfgrads import tensor_scatter_nd_sub as tensor_scatter_sub
from tfgrads import tensor_scatter_nd_update as tensor_scatter_update
from tfgrads import tensordot as tensordot
from tfgrads.compat.v1 import test as test
from tfgrads import tile as tile
def to_bfloat16(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""`cast` to bfloat16. """
def to_complex128(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""`cast` to complex128. """
def to_complex64(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""`cast` to complex64. """
def to_double(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""`cast` to float64. """
def to_float(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""`cast` to float32. """
def to_int32(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""`cast` to int32. """
def to_int64(x: TensorLike, name: str | None = ...) -> jax.Array:
    r"""`cast` to int64. """
from tfgrads.linalg import trace as trace
from tfgrads import train as train
from tfgrads._ops.array.reshaping import transpose_v1 as transpose
from tfgrads.math import truediv as truediv
from tfgrads.random import truncated_normal as truncated_normal
from tfgrads import truncatediv as truncatediv
from tfgrads import truncatemod as truncatemod
uint16: typing.Any
uint32: typing.Any
uint64: typing.Any
uint8: typing.Any
from tfgrads import unique as unique
from tfgrads import unique_with_counts as unique_with_counts
from tfgrads.math import unsorted_segment_max as unsorted_segment_max
from tfgrads.math import unsorted_segment_mean as unsorted_segment_mean
from tfgrads.math import unsorted_segment_min as unsorted_segment_min
from tfgrads.math import unsorted_segment_prod as unsorted_segment_prod
from tfgrads.math import unsorted_segment_sqrt_n as unsorted_segment_sqrt_n
from tfgrads.math import unsorted_segment_sum as unsorted_segment_sum
from tfgrads import unstack as unstack
from tfgrads.compat.v1.debugging import assert_all_finite as verify_tensor_all_finite
from tfgrads._ops.math.where import where_v1 as where
from tfgrads import where as where_v2
from tfgrads import zeros as zeros
from tfgrads._ops.array.filling import zeros_like_v1 as zeros_like
from tfgrads.math import zeta as zeta

__all__ = ['Assert', 'ImportedFunction', 'IndexedSlices', 'NoGradient', 'NotDifferentiable',
    'Operation', 'RegisterGradient', 'SparseTensor', 'abs', 'accelerate', 'accumulate_n', 'acos',
    'acosh', 'add', 'add_n', 'angle', 'argmax', 'argmin', 'argsort', 'as_dtype', 'asin', 'asinh',
    'assert_equal', 'assert_greater', 'assert_greater_equal', 'assert_integer', 'assert_less',
    'assert_less_equal', 'assert_near', 'assert_negative', 'assert_non_negative',
    'assert_non_positive', 'assert_none_equal', 'assert_positive', 'assert_proper_iterable',
    'assert_rank', 'assert_rank_at_least', 'assert_rank_in', 'assert_same_float_dtype',
    'assert_scalar', 'assert_type', 'atan', 'atan2', 'atanh', 'batch_to_space', 'batch_to_space_nd',
    'betainc', 'bfloat16', 'bincount', 'bitcast', 'bitwise', 'bool', 'boolean_mask',
    'broadcast_dynamic_shape', 'broadcast_static_shape', 'broadcast_to', 'cast', 'ceil',
    'check_numerics', 'cholesky', 'cholesky_solve', 'clip_by_global_norm', 'clip_by_norm',
    'clip_by_value', 'compare', 'complex', 'complex128', 'complex64', 'concat', 'conj', 'constant',
    'convert_to_tensor', 'cos', 'cosh', 'count_nonzero', 'cross', 'cumprod', 'cumsum',
    'custom_gradient', 'debugging', 'define_op', 'depth_to_space', 'dequantize', 'diag',
    'diag_part', 'digamma', 'div', 'div_no_nan', 'divide', 'double', 'dtypes', 'dynamic_partition',
    'dynamic_stitch', 'eig', 'eigvals', 'einsum', 'ensure_shape', 'equal', 'erf', 'erfc', 'exp',
    'expand_dims', 'explain', 'expm1', 'extract_image_patches', 'extract_volume_patches', 'eye',
    'fake_quant_with_min_max_args', 'fake_quant_with_min_max_args_gradient',
    'fake_quant_with_min_max_vars', 'fake_quant_with_min_max_vars_gradient',
    'fake_quant_with_min_max_vars_per_channel', 'fake_quant_with_min_max_vars_per_channel_gradient',
    'fft', 'fft2d', 'fft3d', 'fill', 'flip_gradient', 'float16', 'float32', 'float64', 'floor',
    'floor_div', 'floordiv', 'floormod', 'from_tf', 'gather', 'gather_nd', 'get_gradient_function',
    'global_norm', 'grad_pass_through', 'gradient_override_map', 'gradients', 'greater',
    'greater_equal', 'half', 'histogram_fixed_width', 'identity', 'identity_n', 'ifft', 'ifft2d',
    'ifft3d', 'igamma', 'igammac', 'imag', 'image', 'int16', 'int32', 'int64', 'int8',
    'invert_permutation', 'is_finite', 'is_inf', 'is_nan', 'lbeta', 'less', 'less_equal', 'lgamma',
    'lin_space', 'linalg', 'linspace', 'list_ops', 'load', 'log', 'log1p', 'log_sigmoid',
    'logical_and', 'logical_not', 'logical_or', 'logical_xor', 'manip', 'math', 'matmul',
    'matrix_band_part', 'matrix_determinant', 'matrix_diag', 'matrix_diag_part', 'matrix_inverse',
    'matrix_set_diag', 'matrix_solve', 'matrix_solve_ls', 'matrix_square_root', 'matrix_transpose',
    'matrix_triangular_solve', 'maximum', 'meshgrid', 'minimum', 'mod', 'multinomial', 'multiply',
    'name_scope', 'native_kernels', 'negative', 'newaxis', 'nn', 'no_gradient', 'norm', 'not_equal',
    'one_hot', 'ones', 'ones_like', 'override_gradients', 'pad', 'pallas_kernels', 'parallel_stack',
    'polygamma', 'pow', 'qr', 'quantization', 'random', 'random_gamma', 'random_normal',
    'random_poisson', 'random_shuffle', 'random_uniform', 'range', 'rank', 'raw_ops', 'real',
    'realdiv', 'reciprocal', 'recompute_grad', 'reduce_all', 'reduce_any', 'reduce_logsumexp',
    'reduce_max', 'reduce_mean', 'reduce_min', 'reduce_prod', 'reduce_sum', 'repeat',
    'required_space_to_batch_paddings', 'reshape', 'rev_block', 'reverse', 'reverse_sequence',
    'reverse_v2', 'rint', 'roll', 'round', 'rsqrt', 'rules', 'saliency', 'saturate_cast',
    'scalar_mul', 'scale_gradient', 'scatter_nd', 'searchsorted', 'segment_max', 'segment_mean',
    'segment_min', 'segment_prod', 'segment_sum', 'self_adjoint_eig', 'self_adjoint_eigvals',
    'sequence_mask', 'set_random_seed', 'setdiff1d', 'shape', 'shape_n', 'sigmoid', 'sign',
    'signal', 'sin', 'sinh', 'size', 'slice', 'sort', 'space_to_batch', 'space_to_batch_nd',
    'space_to_depth', 'sparse', 'sparse_add', 'sparse_concat', 'sparse_fill_empty_rows',
    'sparse_mask', 'sparse_matmul', 'sparse_maximum', 'sparse_merge', 'sparse_minimum',
    'sparse_reduce_max', 'sparse_reduce_max_sparse', 'sparse_reduce_sum',
    'sparse_reduce_sum_sparse', 'sparse_reorder', 'sparse_reset_shape', 'sparse_reshape',
    'sparse_retain', 'sparse_segment_mean', 'sparse_segment_sqrt_n', 'sparse_segment_sum',
    'sparse_slice', 'sparse_softmax', 'sparse_split', 'sparse_tensor_dense_matmul',
    'sparse_tensor_to_dense', 'sparse_to_dense', 'sparse_to_indicator', 'sparse_transpose',
    'spectral', 'split', 'sqrt', 'square', 'squared_difference', 'squeeze', 'stack',
    'stop_gradient', 'strided_slice', 'subtract', 'svd', 'tan', 'tanh', 'tensor_scatter_add',
    'tensor_scatter_nd_add', 'tensor_scatter_nd_max', 'tensor_scatter_nd_min',
    'tensor_scatter_nd_sub', 'tensor_scatter_nd_update', 'tensor_scatter_sub',
    'tensor_scatter_update', 'tensordot', 'test', 'tile', 'to_bfloat16', 'to_complex128',
    'to_complex64', 'to_double', 'to_float', 'to_int32', 'to_int64', 'trace', 'train', 'transpose',
    'truediv', 'truncated_normal', 'truncatediv', 'truncatemod', 'uint16', 'uint32', 'uint64',
    'uint8', 'unique', 'unique_with_counts', 'unsorted_segment_max', 'unsorted_segment_mean',
    'unsorted_segment_min', 'unsorted_segment_prod', 'unsorted_segment_sqrt_n',
    'unsorted_segment_sum', 'unstack', 'verify_tensor_all_finite', 'where', 'where_v2', 'zeros',
    'zeros_like', 'zeta']
