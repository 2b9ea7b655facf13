"""What differs in `tf.compat.v1`. The rest is as in v2."""

from tfgrads import _exports
from tfgrads._core.registry import no_gradient as NoGradient, no_gradient as NotDifferentiable
from tfgrads._ops._common.keys import set_seed as set_random_seed
from tfgrads._ops.array.band_part import band_part as matrix_band_part
from tfgrads._ops.array.blocks import (
    batch_to_space as batch_to_space_nd,
    batch_to_space_v1 as batch_to_space,
    depth_to_space_v1 as depth_to_space,
    space_to_batch_v1 as space_to_batch,
    space_to_depth_v1 as space_to_depth,
)
from tfgrads._ops.array.boolean_mask import boolean_mask_v1 as boolean_mask
from tfgrads._ops.array.check_numerics import (
    assert_all_finite_v1 as verify_tensor_all_finite,
    check_numerics as check_numerics,
)
from tfgrads._ops.array.constants import constant_v1 as constant
from tfgrads._ops.array.dequantize import dequantize as dequantize
from tfgrads._ops.array.diagonals import (
    diag as matrix_diag,
    diag_part as matrix_diag_part,
    set_diag as matrix_set_diag,
)
from tfgrads._ops.array.fake_quant import (
    fake_quant_with_min_max_args as fake_quant_with_min_max_args,
    fake_quant_with_min_max_args_gradient as fake_quant_with_min_max_args_gradient,
    fake_quant_with_min_max_vars as fake_quant_with_min_max_vars,
    fake_quant_with_min_max_vars_gradient as fake_quant_with_min_max_vars_gradient,
    fake_quant_with_min_max_vars_per_channel as fake_quant_with_min_max_vars_per_channel,
    fake_quant_with_min_max_vars_per_channel_gradient as fake_quant_with_min_max_vars_per_channel_gradient,  # noqa: E501
)
from tfgrads._ops.array.filling import ones_like_v1 as ones_like, zeros_like_v1 as zeros_like
from tfgrads._ops.array.gather import gather_v1 as gather
from tfgrads._ops.array.padding import pad_v1 as pad
from tfgrads._ops.array.patches import extract_image_patches as extract_image_patches
from tfgrads._ops.array.ranges import linspace as lin_space
from tfgrads._ops.array.reordering import (
    reverse as reverse_v2,
    reverse_sequence_v1 as reverse_sequence,
)
from tfgrads._ops.array.reshaping import (
    expand_dims_v1 as expand_dims,
    matrix_transpose as matrix_transpose,
    squeeze_v1 as squeeze,
    transpose_v1 as transpose,
)
from tfgrads._ops.array.scatter import (
    gather_nd_v1 as gather_nd,
    tensor_scatter_nd_add as tensor_scatter_add,
    tensor_scatter_nd_sub as tensor_scatter_sub,
    tensor_scatter_nd_update as tensor_scatter_update,
)
from tfgrads._ops.array.sets import setdiff1d as setdiff1d
from tfgrads._ops.array.shapes import (
    invert_permutation as invert_permutation,
    shape_v1 as shape,
    size_v1 as size,
)
from tfgrads._ops.array.tensor_diagonal import tensor_diag as diag, tensor_diag_part as diag_part
from tfgrads._ops.linalg.determinants import det as matrix_determinant
from tfgrads._ops.linalg.eigen import eigh as self_adjoint_eig, eigvalsh as self_adjoint_eigvals
from tfgrads._ops.linalg.least_squares import lstsq as matrix_solve_ls
from tfgrads._ops.linalg.lu import inv as matrix_inverse, solve as matrix_solve
from tfgrads._ops.linalg.qr import qr as qr
from tfgrads._ops.linalg.svd import svd as svd
from tfgrads._ops.linalg.triangular import (
    cholesky as cholesky,
    cholesky_solve as cholesky_solve,
    triangular_solve as matrix_triangular_solve,
)
from tfgrads._ops.math.arithmetic import accumulate_n as accumulate_n
from tfgrads._ops.math.assertions import (
    Assert as Assert,
    assert_equal_v1 as assert_equal,
    assert_greater_equal_v1 as assert_greater_equal,
    assert_greater_v1 as assert_greater,
    assert_less_equal_v1 as assert_less_equal,
    assert_less_v1 as assert_less,
    assert_near_v1 as assert_near,
    assert_negative_v1 as assert_negative,
    assert_non_negative_v1 as assert_non_negative,
    assert_non_positive_v1 as assert_non_positive,
    assert_none_equal_v1 as assert_none_equal,
    assert_positive_v1 as assert_positive,
)
from tfgrads._ops.math.bins import bincount_v1 as bincount
from tfgrads._ops.math.casts import (
    to_bfloat16 as to_bfloat16,
    to_complex64 as to_complex64,
    to_complex128 as to_complex128,
    to_double as to_double,
    to_float as to_float,
    to_int32 as to_int32,
    to_int64 as to_int64,
)
from tfgrads._ops.math.comparisons import (
    is_finite as is_finite,
    is_inf as is_inf,
    is_nan as is_nan,
    logical_xor as logical_xor,
)
from tfgrads._ops.math.complex_numbers import (
    angle as angle,
    conj as conj,
    imag as imag,
    real as real,
)
from tfgrads._ops.math.division import (
    div as div,
    divide_no_nan as div_no_nan,
    floordiv as floor_div,
    floordiv as floordiv,
    floormod as floormod,
    floormod as mod,
)
from tfgrads._ops.math.exponentials import expm1 as expm1, log as log, log1p as log1p
from tfgrads._ops.math.matmul import cross as cross, sparse_matmul as sparse_matmul, trace as trace
from tfgrads._ops.math.norms import norm_v1 as norm
from tfgrads._ops.math.powers import (
    reciprocal as reciprocal,
    rsqrt as rsqrt,
    squared_difference as squared_difference,
)
from tfgrads._ops.math.reduction_functions import (
    argmax_v1 as argmax,
    argmin_v1 as argmin,
    count_nonzero_v1 as count_nonzero,
    reduce_all_v1 as reduce_all,
    reduce_any_v1 as reduce_any,
    reduce_logsumexp_v1 as reduce_logsumexp,
    reduce_max_v1 as reduce_max,
    reduce_mean_v1 as reduce_mean,
    reduce_min_v1 as reduce_min,
    reduce_prod_v1 as reduce_prod,
    reduce_sum_v1 as reduce_sum,
)
from tfgrads._ops.math.rounding import ceil as ceil, rint as rint
from tfgrads._ops.math.scans import cumprod as cumprod
from tfgrads._ops.math.segments.functions import (
    segment_max as segment_max,
    segment_mean as segment_mean,
    segment_min as segment_min,
    segment_prod as segment_prod,
    segment_sum as segment_sum,
    unsorted_segment_max as unsorted_segment_max,
    unsorted_segment_mean as unsorted_segment_mean,
    unsorted_segment_min as unsorted_segment_min,
    unsorted_segment_prod as unsorted_segment_prod,
    unsorted_segment_sqrt_n as unsorted_segment_sqrt_n,
    unsorted_segment_sum as unsorted_segment_sum,
)
from tfgrads._ops.math.segments.sparse import (
    segment_mean_v1 as sparse_segment_mean,
    segment_sqrt_n_v1 as sparse_segment_sqrt_n,
    segment_sum_v1 as sparse_segment_sum,
)
from tfgrads._ops.math.special.error_function import erf as erf, erfc as erfc
from tfgrads._ops.math.special.gamma import (
    digamma as digamma,
    lbeta as lbeta,
    lgamma as lgamma,
    polygamma as polygamma,
)
from tfgrads._ops.math.special.incomplete_beta import betainc as betainc
from tfgrads._ops.math.special.incomplete_gamma import igamma as igamma, igammac as igammac
from tfgrads._ops.math.special.zeta import zeta as zeta
from tfgrads._ops.math.static_assertions import (
    assert_integer as assert_integer,
    assert_proper_iterable as assert_proper_iterable,
    assert_rank_at_least_v1 as assert_rank_at_least,
    assert_rank_in_v1 as assert_rank_in,
    assert_rank_v1 as assert_rank,
    assert_same_float_dtype as assert_same_float_dtype,
    assert_scalar_v1 as assert_scalar,
    assert_type as assert_type,
)
from tfgrads._ops.math.where import where as where_v2, where_v1 as where
from tfgrads._ops.nn.activations import log_sigmoid as log_sigmoid
from tfgrads._ops.random.stateful import (
    gamma as random_gamma,
    multinomial as multinomial,
    normal as random_normal,
    poisson_v1 as random_poisson,
    shuffle as random_shuffle,
    truncated_normal as truncated_normal,
    uniform as random_uniform,
)
from tfgrads._ops.signal.fourier_functions import (
    fft as fft,
    fft2d as fft2d,
    fft3d as fft3d,
    ifft as ifft,
    ifft2d as ifft2d,
    ifft3d as ifft3d,
)
from tfgrads._ops.sparse.conversions import (
    merge as sparse_merge,
    sparse_to_dense as sparse_to_dense,
    to_dense as sparse_tensor_to_dense,
    to_indicator as sparse_to_indicator,
)
from tfgrads._ops.sparse.functions import (
    maximum as sparse_maximum,
    minimum as sparse_minimum,
    softmax as sparse_softmax,
    sparse_dense_matmul as sparse_tensor_dense_matmul,
)
from tfgrads._ops.sparse.indexed_slices import convert_to_tensor_v1 as convert_to_tensor
from tfgrads._ops.sparse.layout_functions import (
    fill_empty_rows as sparse_fill_empty_rows,
    mask as sparse_mask,
    reorder as sparse_reorder,
    reset_shape as sparse_reset_shape,
    reshape as sparse_reshape,
    retain as sparse_retain,
    slice as sparse_slice,
    transpose as sparse_transpose,
)
from tfgrads._ops.sparse.v1 import (
    sparse_add as sparse_add,
    sparse_concat as sparse_concat,
    sparse_reduce_max as sparse_reduce_max,
    sparse_reduce_max_sparse as sparse_reduce_max_sparse,
    sparse_reduce_sum as sparse_reduce_sum,
    sparse_reduce_sum_sparse as sparse_reduce_sum_sparse,
    sparse_split as sparse_split,
)
from tfgrads._tools.scopes import name_scope_v1 as name_scope
from tfgrads._tools.sparse_gradients.clipping import global_norm as global_norm
from tfgrads.compat.v1 import (
    debugging as debugging,
    image as image,
    linalg as linalg,
    manip as manip,
    math as math,
    nn as nn,
    random as random,
    sparse as sparse,
    spectral as spectral,
    test as test,
)

__getattr__ = _exports.inherit(__name__)
