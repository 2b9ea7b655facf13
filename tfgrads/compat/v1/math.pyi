# `make docs` writes this stub from the module beside it.
import builtins
import typing
from collections.abc import Sequence

import jax

from tfgrads._core.arguments import TensorLike

from tfgrads.math import abs as abs
from tfgrads.math import accumulate_n as accumulate_n
from tfgrads.math import acos as acos
from tfgrads.math import acosh as acosh
from tfgrads.math import add as add
from tfgrads import add_n as add_n
from tfgrads.math import angle as angle
from tfgrads.nn import approx_max_k as approx_max_k
from tfgrads.nn import approx_min_k as approx_min_k
from tfgrads._ops.math.reduction_functions import argmax_v1 as argmax
from tfgrads._ops.math.reduction_functions import argmin_v1 as argmin
from tfgrads.math import asin as asin
from tfgrads.math import asinh as asinh
from tfgrads.math import atan as atan
from tfgrads.math import atan2 as atan2
from tfgrads.math import atanh as atanh
from tfgrads.math import bessel_i0 as bessel_i0
from tfgrads.math import bessel_i0e as bessel_i0e
from tfgrads.math import bessel_i1 as bessel_i1
from tfgrads.math import bessel_i1e as bessel_i1e
from tfgrads.math import betainc as betainc
from tfgrads._ops.math.bins import bincount_v1 as bincount
from tfgrads.math import ceil as ceil
from tfgrads.math import conj as conj
from tfgrads.math import cos as cos
from tfgrads.math import cosh as cosh
from tfgrads._ops.math.reduction_functions import count_nonzero_v1 as count_nonzero
from tfgrads.math import cumprod as cumprod
from tfgrads.math import cumsum as cumsum
from tfgrads.math import cumulative_logsumexp as cumulative_logsumexp
from tfgrads.math import digamma as digamma
from tfgrads.math import divide as divide
from tfgrads.math import divide_no_nan as divide_no_nan
from tfgrads.math import equal as equal
from tfgrads.math import erf as erf
from tfgrads.math import erfc as erfc
from tfgrads.math import erfcinv as erfcinv
from tfgrads.math import erfinv as erfinv
from tfgrads.math import exp as exp
from tfgrads.math import expm1 as expm1
from tfgrads.math import floor as floor
from tfgrads.math import floordiv as floordiv
from tfgrads.math import floormod as floormod
from tfgrads.math import greater as greater
from tfgrads.math import greater_equal as greater_equal
from tfgrads.math import igamma as igamma
from tfgrads.math import igammac as igammac
from tfgrads.math import imag as imag
from tfgrads.compat.v1.nn import in_top_k as in_top_k
from tfgrads.math import invert_permutation as invert_permutation
from tfgrads.math import is_finite as is_finite
from tfgrads.math import is_inf as is_inf
from tfgrads.math import is_nan as is_nan
from tfgrads.nn import l2_normalize as l2_normalize
from tfgrads.math import lbeta as lbeta
from tfgrads.math import less as less
from tfgrads.math import less_equal as less_equal
from tfgrads.math import lgamma as lgamma
from tfgrads.math import log as log
from tfgrads.math import log1p as log1p
from tfgrads.math import log_sigmoid as log_sigmoid
from tfgrads.compat.v1.nn import log_softmax as log_softmax
from tfgrads.math import logical_and as logical_and
from tfgrads.math import logical_not as logical_not
from tfgrads.math import logical_or as logical_or
from tfgrads.math import logical_xor as logical_xor
from tfgrads.math import maximum as maximum
from tfgrads.math import minimum as minimum
from tfgrads.math import floormod as mod
from tfgrads.math import multiply as multiply
from tfgrads.math import multiply_no_nan as multiply_no_nan
from tfgrads.math import ndtri as ndtri
from tfgrads.math import negative as negative
from tfgrads.math import nextafter as nextafter
from tfgrads.math import not_equal as not_equal
from tfgrads.math import polygamma as polygamma
from tfgrads.math import polyval as polyval
from tfgrads.math import pow as pow
from tfgrads.math import real as real
from tfgrads.math import reciprocal as reciprocal
from tfgrads.math import reciprocal_no_nan as reciprocal_no_nan
def reduce_all(input_tensor: TensorLike, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., name: str | None = ..., reduction_indices: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> jax.Array:
    r"""`reduce_all`, with `reduction_indices` and `keep_dims` as old names for `axis` and `keepdims`. """
def reduce_any(input_tensor: TensorLike, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., name: str | None = ..., reduction_indices: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> jax.Array:
    r"""`reduce_any`, with `reduction_indices` and `keep_dims` as old names for `axis` and `keepdims`. """
from tfgrads.math import reduce_euclidean_norm as reduce_euclidean_norm
def reduce_logsumexp(input_tensor: TensorLike, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., name: str | None = ..., reduction_indices: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> jax.Array:
    r"""`reduce_logsumexp`, with `reduction_indices` and `keep_dims` as old names for `axis` and `keepdims`. """
def reduce_max(input_tensor: TensorLike, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., name: str | None = ..., reduction_indices: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> jax.Array:
    r"""`reduce_max`, with `reduction_indices` and `keep_dims` as old names for `axis` and `keepdims`. """
def reduce_mean(input_tensor: TensorLike, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., name: str | None = ..., reduction_indices: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> jax.Array:
    r"""`reduce_mean`, with `reduction_indices` and `keep_dims` as old names for `axis` and `keepdims`. """
def reduce_min(input_tensor: TensorLike, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., name: str | None = ..., reduction_indices: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> jax.Array:
    r"""`reduce_min`, with `reduction_indices` and `keep_dims` as old names for `axis` and `keepdims`. """
def reduce_prod(input_tensor: TensorLike, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., name: str | None = ..., reduction_indices: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> jax.Array:
    r"""`reduce_prod`, with `reduction_indices` and `keep_dims` as old names for `axis` and `keepdims`. """
from tfgrads.math import reduce_std as reduce_std
def reduce_sum(input_tensor: TensorLike, axis: typing.Any = ..., keepdims: builtins.bool | None = ..., name: str | None = ..., reduction_indices: typing.Any = ..., keep_dims: builtins.bool | None = ...) -> jax.Array:
    r"""`reduce_sum`, with `reduction_indices` and `keep_dims` as old names for `axis` and `keepdims`. """
from tfgrads.math import reduce_variance as reduce_variance
from tfgrads.math import rint as rint
from tfgrads.math import round as round
from tfgrads.math import rsqrt as rsqrt
from tfgrads import scalar_mul as scalar_mul
from tfgrads.math import segment_max as segment_max
from tfgrads.math import segment_mean as segment_mean
from tfgrads.math import segment_min as segment_min
from tfgrads.math import segment_prod as segment_prod
from tfgrads.math import segment_sum as segment_sum
from tfgrads.math import sigmoid as sigmoid
from tfgrads.math import sign as sign
from tfgrads.math import sin as sin
from tfgrads.math import sinh as sinh
from tfgrads.compat.v1.nn import softmax as softmax
from tfgrads.nn import softplus as softplus
from tfgrads.nn import softsign as softsign
from tfgrads.math import special as special
from tfgrads.math import sqrt as sqrt
from tfgrads.math import square as square
from tfgrads.math import squared_difference as squared_difference
from tfgrads.math import subtract as subtract
from tfgrads.math import tan as tan
from tfgrads.math import tanh as tanh
from tfgrads.nn import top_k as top_k
from tfgrads.math import truediv as truediv
from tfgrads.math import unsorted_segment_max as unsorted_segment_max
from tfgrads.math import unsorted_segment_mean as unsorted_segment_mean
from tfgrads.math import unsorted_segment_min as unsorted_segment_min
from tfgrads.math import unsorted_segment_prod as unsorted_segment_prod
from tfgrads.math import unsorted_segment_sqrt_n as unsorted_segment_sqrt_n
from tfgrads.math import unsorted_segment_sum as unsorted_segment_sum
from tfgrads.math import xdivy as xdivy
from tfgrads.math import xlog1py as xlog1py
from tfgrads.math import xlogy as xlogy
from tfgrads.math import zeta as zeta

__all__ = ['abs', 'accumulate_n', 'acos', 'acosh', 'add', 'add_n', 'angle', 'approx_max_k',
    'approx_min_k', 'argmax', 'argmin', 'asin', 'asinh', 'atan', 'atan2', 'atanh', 'bessel_i0',
    'bessel_i0e', 'bessel_i1', 'bessel_i1e', 'betainc', 'bincount', 'ceil', 'conj', 'cos', 'cosh',
    'count_nonzero', 'cumprod', 'cumsum', 'cumulative_logsumexp', 'digamma', 'divide',
    'divide_no_nan', 'equal', 'erf', 'erfc', 'erfcinv', 'erfinv', 'exp', 'expm1', 'floor',
    'floordiv', 'floormod', 'greater', 'greater_equal', 'igamma', 'igammac', 'imag', 'in_top_k',
    'invert_permutation', 'is_finite', 'is_inf', 'is_nan', 'l2_normalize', 'lbeta', 'less',
    'less_equal', 'lgamma', 'log', 'log1p', 'log_sigmoid', 'log_softmax', 'logical_and',
    'logical_not', 'logical_or', 'logical_xor', 'maximum', 'minimum', 'mod', 'multiply',
    'multiply_no_nan', 'ndtri', 'negative', 'nextafter', 'not_equal', 'polygamma', 'polyval', 'pow',
    'real', 'reciprocal', 'reciprocal_no_nan', 'reduce_all', 'reduce_any', 'reduce_euclidean_norm',
    'reduce_logsumexp', 'reduce_max', 'reduce_mean', 'reduce_min', 'reduce_prod', 'reduce_std',
    'reduce_sum', 'reduce_variance', 'rint', 'round', 'rsqrt', 'scalar_mul', 'segment_max',
    'segment_mean', 'segment_min', 'segment_prod', 'segment_sum', 'sigmoid', 'sign', 'sin', 'sinh',
    'softmax', 'softplus', 'softsign', 'special', 'sqrt', 'square', 'squared_difference',
    'subtract', 'tan', 'tanh', 'top_k', 'truediv', 'unsorted_segment_max', 'unsorted_segment_mean',
    'unsorted_segment_min', 'unsorted_segment_prod', 'unsorted_segment_sqrt_n',
    'unsorted_segment_sum', 'xdivy', 'xlog1py', 'xlogy', 'zeta']
