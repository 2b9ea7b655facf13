"""The functions of `tf.compat.v1.math`."""

from tfgrads._ops.array.shapes import invert_permutation
from tfgrads._ops.math.arithmetic import accumulate_n, polyval, subtract
from tfgrads._ops.math.comparisons import (
    equal,
    greater,
    greater_equal,
    is_finite,
    is_inf,
    is_nan,
    less,
    less_equal,
    logical_and,
    logical_not,
    logical_or,
    logical_xor,
    not_equal,
)
from tfgrads._ops.math.division import floordiv, truediv, xdivy
from tfgrads._ops.math.exponentials import tanh, xlog1py, xlogy
from tfgrads._ops.math.powers import pow
from tfgrads._ops.math.reduction_functions import (
    argmax_v1 as argmax,
    argmin_v1 as argmin,
    count_nonzero_v1 as count_nonzero,
    reduce_all_v1 as reduce_all,
    reduce_any_v1 as reduce_any,
    reduce_euclidean_norm,
    reduce_logsumexp_v1 as reduce_logsumexp,
    reduce_max_v1 as reduce_max,
    reduce_mean_v1 as reduce_mean,
    reduce_min_v1 as reduce_min,
    reduce_prod_v1 as reduce_prod,
    reduce_sum_v1 as reduce_sum,
)
from tfgrads._ops.math.rounding import nextafter
from tfgrads._ops.math.scans import cumprod, cumsum, cumulative_logsumexp
from tfgrads._ops.math.segments.functions import (
    segment_max,
    segment_mean,
    segment_min,
    segment_prod,
    segment_sum,
    unsorted_segment_max,
    unsorted_segment_mean,
    unsorted_segment_min,
    unsorted_segment_prod,
    unsorted_segment_sqrt_n,
    unsorted_segment_sum,
)
from tfgrads._ops.math.special.gamma import lbeta, polygamma
from tfgrads._ops.math.special.incomplete_beta import betainc
from tfgrads._ops.math.special.incomplete_gamma import igamma, igammac
from tfgrads._ops.math.special.zeta import zeta
from tfgrads._ops.math.statistics import reduce_std, reduce_variance
from tfgrads._ops.math.trigonometric import atan2

__all__ = [
    "accumulate_n",
    "argmax",
    "argmin",
    "atan2",
    "betainc",
    "count_nonzero",
    "cumprod",
    "cumsum",
    "cumulative_logsumexp",
    "equal",
    "floordiv",
    "greater",
    "greater_equal",
    "igamma",
    "igammac",
    "invert_permutation",
    "is_finite",
    "is_inf",
    "is_nan",
    "lbeta",
    "less",
    "less_equal",
    "logical_and",
    "logical_not",
    "logical_or",
    "logical_xor",
    "nextafter",
    "not_equal",
    "polygamma",
    "polyval",
    "pow",
    "reduce_all",
    "reduce_any",
    "reduce_euclidean_norm",
    "reduce_logsumexp",
    "reduce_max",
    "reduce_mean",
    "reduce_min",
    "reduce_prod",
    "reduce_std",
    "reduce_sum",
    "reduce_variance",
    "segment_max",
    "segment_mean",
    "segment_min",
    "segment_prod",
    "segment_sum",
    "subtract",
    "tanh",
    "truediv",
    "unsorted_segment_max",
    "unsorted_segment_mean",
    "unsorted_segment_min",
    "unsorted_segment_prod",
    "unsorted_segment_sqrt_n",
    "unsorted_segment_sum",
    "xdivy",
    "xlog1py",
    "xlogy",
    "zeta",
]
