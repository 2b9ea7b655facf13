"""The functions of `tf.math`."""

from tfgrads import _exports
from tfgrads._ops.array.shapes import invert_permutation as invert_permutation
from tfgrads._ops.math.arithmetic import (
    accumulate_n as accumulate_n,
    add as add,
    multiply as multiply,
    multiply_no_nan as multiply_no_nan,
    negative as negative,
    polyval as polyval,
    subtract as subtract,
)
from tfgrads._ops.math.bins import bincount as bincount
from tfgrads._ops.math.clamping import maximum as maximum, minimum as minimum
from tfgrads._ops.math.comparisons import (
    equal as equal,
    greater as greater,
    greater_equal as greater_equal,
    is_finite as is_finite,
    is_inf as is_inf,
    is_nan as is_nan,
    less as less,
    less_equal as less_equal,
    logical_and as logical_and,
    logical_not as logical_not,
    logical_or as logical_or,
    logical_xor as logical_xor,
    not_equal as not_equal,
)
from tfgrads._ops.math.complex_numbers import (
    abs as abs,
    angle as angle,
    conj as conj,
    imag as imag,
    real as real,
    sign as sign,
)
from tfgrads._ops.math.division import (
    divide as divide,
    divide_no_nan as divide_no_nan,
    floordiv as floordiv,
    floormod as floormod,
    reciprocal_no_nan as reciprocal_no_nan,
    truediv as truediv,
    xdivy as xdivy,
)
from tfgrads._ops.math.exponentials import (
    exp as exp,
    expm1 as expm1,
    log as log,
    log1p as log1p,
    sigmoid as sigmoid,
    tanh as tanh,
    xlog1py as xlog1py,
    xlogy as xlogy,
)
from tfgrads._ops.math.powers import (
    pow as pow,
    reciprocal as reciprocal,
    rsqrt as rsqrt,
    sqrt as sqrt,
    square as square,
    squared_difference as squared_difference,
)
from tfgrads._ops.math.reduction_functions import (
    argmax as argmax,
    argmin as argmin,
    count_nonzero as count_nonzero,
    reduce_all as reduce_all,
    reduce_any as reduce_any,
    reduce_euclidean_norm as reduce_euclidean_norm,
    reduce_max as reduce_max,
    reduce_mean as reduce_mean,
    reduce_min as reduce_min,
    reduce_prod as reduce_prod,
    reduce_sum as reduce_sum,
)
from tfgrads._ops.math.rounding import (
    ceil as ceil,
    floor as floor,
    nextafter as nextafter,
    rint as rint,
    round as round,
)
from tfgrads._ops.math.scans import (
    cumprod as cumprod,
    cumsum as cumsum,
    cumulative_logsumexp as cumulative_logsumexp,
)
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
from tfgrads._ops.math.special.bessel import (
    bessel_i0 as bessel_i0,
    bessel_i0e as bessel_i0e,
    bessel_i1 as bessel_i1,
    bessel_i1e as bessel_i1e,
)
from tfgrads._ops.math.special.error_function import (
    erf as erf,
    erfc as erfc,
    erfcinv as erfcinv,
    erfinv as erfinv,
    ndtri as ndtri,
)
from tfgrads._ops.math.special.gamma import (
    digamma as digamma,
    lbeta as lbeta,
    lgamma as lgamma,
    polygamma as polygamma,
)
from tfgrads._ops.math.special.incomplete_beta import betainc as betainc
from tfgrads._ops.math.special.incomplete_gamma import igamma as igamma, igammac as igammac
from tfgrads._ops.math.special.zeta import zeta as zeta
from tfgrads._ops.math.statistics import (
    reduce_logsumexp as reduce_logsumexp,
    reduce_std as reduce_std,
    reduce_variance as reduce_variance,
)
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
from tfgrads._ops.nn.activations import (
    log_sigmoid as log_sigmoid,
    softplus as softplus,
    softsign as softsign,
)
from tfgrads._ops.nn.in_top_k import in_top_k as in_top_k
from tfgrads._ops.nn.l2 import l2_normalize as l2_normalize
from tfgrads._ops.nn.softmax.functions import log_softmax as log_softmax, softmax as softmax
from tfgrads._ops.nn.top_k import (
    approx_max_k as approx_max_k,
    approx_min_k as approx_min_k,
    top_k as top_k,
)
from tfgrads._ops.sparse.indexed_slices import add_n as add_n, scalar_mul as scalar_mul
from tfgrads.math import special as special

mod = floormod

_exports.publish(__name__)
